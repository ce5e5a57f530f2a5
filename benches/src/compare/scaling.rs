//! Compares each shape that blows compilers up with the same shape at a tenth of the size.

#![allow(unsafe_code, reason = "it sets the limits of child processes")]

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use vct_benches::sample::{Pairs, Side, Usage};
use vct_fixtures::paths;
use vct_fixtures::process::Run;
use vct_fixtures::shapes::{self, Shape};

use crate::generator;
use crate::options::Options;
use crate::table::OwnRows;

const SMALL: usize = 10_000;
const STACK_BYTES: libc::rlim_t = 2 << 20;

/// One way through the compiler.
pub struct Route {
    flags: [&'static str; 3],
    /// By shape. Time and memory are read off the same runs.
    runs: OnceLock<Vec<Pairs>>,
}

pub static NATIVE_O2: Route = Route { flags: ["-O2", "-backend=native", "-c"], runs: OnceLock::new() };
pub static NATIVE_O0: Route = Route { flags: ["-O0", "-backend=native", "-c"], runs: OnceLock::new() };
pub static C_TEXT: Route = Route { flags: ["-O2", "-backend=c", "-S"], runs: OnceLock::new() };

impl Route {
    pub fn time(&self, options: &Options) -> Result<OwnRows> {
        self.rows(options, |usage| usage.seconds(options.clock))
    }

    pub fn memory(&self, options: &Options) -> Result<OwnRows> {
        self.rows(options, |usage| usage.peak_bytes as f64)
    }

    fn rows(&self, options: &Options, figure: impl Fn(&Usage) -> f64) -> Result<OwnRows> {
        let runs = match self.runs.get() {
            Some(runs) => runs,
            None => {
                let runs = shapes::ALL.iter().map(|shape| self.run(shape, options).context(shape.name));
                let runs = runs.collect::<Result<_>>()?;
                self.runs.get_or_init(|| runs)
            }
        };
        Ok(shapes::ALL.iter().zip(runs).map(|(shape, pairs)| (shape.name.into(), pairs.compare(&figure))).collect())
    }

    fn run(&self, shape: &Shape, options: &Options) -> Result<Pairs> {
        eprintln!("{}: measuring growth at {}", shape.name, self.flags.join(" "));
        let (folder, small) = (paths::target("bench/scaling"), SMALL / options.shrink);
        fs::create_dir_all(&folder)?;
        let input =
            |side| folder.join(if side == Side::Ours { "large" } else { "small" }).with_extension(shape.extension());
        for (side, size) in [(Side::Peer, small), (Side::Ours, small * 10)] {
            generator::command("shape")
                .args([shape.name, &size.to_string()])
                .stdout(File::create(input(side))?)
                .run()?;
        }
        Pairs::run(options.compile_pairs, |side| {
            let mut vct = Command::new(&options.vct);
            vct.args(self.flags).args(["-j1", "-o", "-"]).args(&options.vct_flags).arg(input(side));
            let limit = libc::rlimit { rlim_cur: STACK_BYTES, rlim_max: STACK_BYTES };
            // SAFETY: `setrlimit` is async-signal-safe, and only reads `limit`.
            unsafe { vct.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_STACK, &limit))) };
            Ok(vct)
        })
    }
}
