//! Compares each shape that blows compilers up with the same shape at a tenth of the size.

#![allow(unsafe_code, reason = "it sets the limits of child processes")]

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use vct_benches::sample::{Pairs, Side, Usage};
use vct_fixtures::process::Run;
use vct_fixtures::{paths, shapes};

use crate::options::Options;
use crate::table::OwnRows;

const SMALL: usize = 10_000;
const STACK_BYTES: libc::rlim_t = 2 << 20;

pub fn time(options: &Options) -> Result<OwnRows> {
    take(options, options.compile_pairs, |usage| usage.seconds(options.clock))
}

pub fn memory(options: &Options) -> Result<OwnRows> {
    take(options, 1, |usage| usage.peak_bytes as f64)
}

fn take(options: &Options, pairs: usize, figure: impl Fn(&Usage) -> f64) -> Result<OwnRows> {
    let folder = paths::target("bench/scaling");
    fs::create_dir_all(&folder)?;
    let input = |side| folder.join(if side == Side::Ours { "large" } else { "small" });
    let mut rows = Vec::new();
    for shape in shapes::ALL {
        eprintln!("{}: measuring growth", shape.name);
        for (side, size) in [(Side::Peer, SMALL), (Side::Ours, SMALL * 10)] {
            // In another process, since a child's peak memory starts from its parent's.
            let mut generate = Command::new(env!("CARGO"));
            generate.current_dir(paths::workspace()).args(["run", "--quiet", "--bin", "shape", "--"]);
            generate.args([shape.name, &size.to_string()]).stdout(File::create(input(side))?).run()?;
        }
        let command = |side| {
            let mut vct = Command::new(&options.vct);
            vct.args(["-O2", "-j1", "-S", "-o", "-"]).args(&options.vct_flags).arg(input(side));
            let limit = libc::rlimit { rlim_cur: STACK_BYTES, rlim_max: STACK_BYTES };
            // SAFETY: `setrlimit` is async-signal-safe, and only reads `limit`.
            unsafe { vct.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_STACK, &limit))) };
            Ok(vct)
        };
        rows.push((shape.name.into(), Pairs::run(pairs, command).context(shape.name)?.compare(&figure)));
    }
    Ok(rows)
}
