//! Thousands of small modules in one process.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use vct_benches::comparison::Comparison;
use vct_benches::sample::{Pairs, Side, Usage, median};
use vct_fixtures::paths;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;

use crate::options::Options;
use crate::table::OwnRows;

const MODULES: usize = 2000;

fn folder() -> PathBuf {
    paths::target("bench/batches")
}

/// Writes `count` copies of the tour, each with a name of its own, and returns the argument that lists them.
fn write_modules(count: usize) -> Result<String> {
    fs::create_dir_all(folder().join("in"))?;
    let tour = fs::read_to_string(paths::fixture("samples/tour.vct"))?;
    let mut list = BufWriter::new(File::create(folder().join(count.to_string()))?);
    for number in 0..count {
        fs::write(
            folder().join(format!("in/m{number}.vct")),
            tour.replace("module tour", &format!("module m{number}")),
        )?;
        writeln!(list, "in/m{number}.vct")?;
    }
    list.flush()?;
    Ok(format!("@{count}"))
}

/// A batch into an empty folder.
fn vct(options: &Options, flags: &[&str]) -> Result<Command> {
    if folder().join("out").exists() {
        fs::remove_dir_all(folder().join("out"))?;
    }
    let mut vct = Command::new(&options.vct);
    vct.current_dir(folder()).args(["-j2", "-S", "-out-dir", "out"]).args(flags).args(&options.vct_flags);
    Ok(vct)
}

pub fn against_opt(options: &Options) -> Result<OwnRows> {
    eprintln!("timing a batch");
    let list = write_modules(MODULES)?;
    vct(options, &["-O0", "-llvm", &list])?.read()?;
    let optimise = |number| {
        let files = [format!("out/m{number}.ll"), format!("-o=out/m{number}.opt")];
        Tool::Opt.command()?.current_dir(folder()).args(["-O2", "-S"]).args(files).run()
    };
    let start = Instant::now();
    std::thread::scope(|scope| {
        let halves = [0, 1].map(|first| scope.spawn(move || (first..MODULES).step_by(2).try_for_each(optimise)));
        halves.into_iter().try_for_each(|half| half.join().expect("running a process does not panic"))
    })?;
    let peer = start.elapsed().as_secs_f64();
    let ours =
        (0..options.compile_pairs).map(|_| Ok(Usage::of(vct(options, &["-O2", &list])?)?.seconds(options.clock)));
    Ok(vec![("tour".into(), Comparison::exact(median(ours.collect::<Result<_>>()?), peer))])
}

fn growth(options: &Options, pairs: usize, figure: impl Fn(&Usage) -> f64) -> Result<OwnRows> {
    eprintln!("measuring the growth of a batch");
    let (large, small) = (write_modules(MODULES * 10)?, write_modules(MODULES)?);
    let command = |side| vct(options, &["-O2", if side == Side::Ours { &large } else { &small }]);
    Ok(vec![("tour".into(), Pairs::run(pairs, command)?.compare(figure))])
}

pub fn time(options: &Options) -> Result<OwnRows> {
    growth(options, options.gcc_pairs, |usage| usage.seconds(options.clock))
}

pub fn memory(options: &Options) -> Result<OwnRows> {
    growth(options, 1, |usage| usage.peak_bytes as f64)
}
