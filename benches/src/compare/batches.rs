//! Thousands of small modules in one process.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use vct_benches::comparison::Comparison;
use vct_benches::sample::{Clock, Pairs, Side, Usage, median};
use vct_fixtures::paths;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::options::Options;
use crate::table::OwnRows;

const MODULES: usize = 2000;
/// The name of a row against a peer, unless the batch is shrunk.
pub const FULL_SIZE: &str = "2000 modules";
const QUICK_SAMPLE: usize = 200;
const TO_C_TEXT: [&str; 2] = ["-backend=c", "-S"];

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
    vct.current_dir(folder()).args(["-j2", "-out-dir", "out"]).args(flags).args(&options.vct_flags);
    Ok(vct)
}

pub fn against_opt(options: &Options) -> Result<OwnRows> {
    against(options, (Tool::Opt, "-S"), TO_C_TEXT)
}

pub fn against_clang(options: &Options) -> Result<OwnRows> {
    let rows = against(options, (Tool::Clang, "-c"), ["-backend=native", "-c"])?;
    Tool::Gcc.command()?.current_dir(folder()).args(["out/m0.o", "-lm", "-o", "program"]).read()?;
    with_time_limit(&folder().join("program"))?.check_output(&paths::fixture("samples/tour.out"))?;
    Ok(rows)
}

/// One batch against a process of the peer for each module, two at a time.
fn against(options: &Options, (peer, product): (Tool, &str), route: [&str; 2]) -> Result<OwnRows> {
    eprintln!("timing a batch against {}", peer.name());
    let modules = MODULES / options.shrink;
    // The modules are alike and the peer shares nothing between them, so a sample gives its time for them all.
    let sample = if options.is_quick { modules.min(QUICK_SAMPLE) } else { modules };
    vct(options, &["-O0", "-S", "-llvm", &write_modules(sample)?])?.read()?;
    let compile = |number| {
        let files = [format!("out/m{number}.ll"), "-o".into(), format!("out/m{number}.peer")];
        peer.command()?.current_dir(folder()).args(["-O2", product]).args(files).read().map(drop)
    };
    let start = Instant::now();
    std::thread::scope(|scope| {
        let halves = [0, 1].map(|first| scope.spawn(move || (first..sample).step_by(2).try_for_each(compile)));
        halves.into_iter().try_for_each(|half| half.join().expect("running a process does not panic"))
    })?;
    let peer = start.elapsed().as_secs_f64() * modules as f64 / sample as f64;
    let flags = ["-O2", route[0], route[1], &write_modules(modules)?];
    // The peer's time is elapsed time, whatever the clock.
    let ours = (0..options.compile_pairs).map(|_| Ok(Usage::of(vct(options, &flags)?)?.seconds(Clock::Elapsed)));
    Ok(vec![(format!("{modules} modules"), Comparison::exact(median(ours.collect::<Result<_>>()?), peer))])
}

fn growth(options: &Options, pairs: usize, figure: impl Fn(&Usage) -> f64) -> Result<OwnRows> {
    eprintln!("measuring the growth of a batch");
    let modules = MODULES / options.shrink;
    let (large, small) = (write_modules(modules * 10)?, write_modules(modules)?);
    let command =
        |side| vct(options, &["-O2", TO_C_TEXT[0], TO_C_TEXT[1], if side == Side::Ours { &large } else { &small }]);
    Ok(vec![("tour".into(), Pairs::run(pairs, command)?.compare(figure))])
}

pub fn time(options: &Options) -> Result<OwnRows> {
    growth(options, options.gcc_pairs, |usage| usage.seconds(options.clock))
}

pub fn memory(options: &Options) -> Result<OwnRows> {
    growth(options, 1, |usage| usage.peak_bytes as f64)
}
