//! Times the VIR systems and Cranelift's optimiser on the same generated functions, on one thread and in one process.
//!
//! `cargo xtask bench -m cranelift` runs this with a number of rounds and any flags for libVCT. It prints a JSON list
//! of rows, each a name and a text with a line for each round: Cranelift's seconds, ours, and ours again.

#![deny(unsafe_code)]

mod clif;
mod generate;
mod hir;
mod tree;

use std::env;
use std::fmt::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use vct_fixtures::process::check_same;

const SEED: u64 = 1;
const FUNCTIONS: usize = 200;

/// The arguments of the calls by which the two sides are shown to agree.
const CALLS: [[u64; 2]; 4] = [[0, 0], [1, u64::MAX], [0x9E37_79B9_7F4A_7C15, 12345], [1 << 63, 0xFFFF_FFFF]];

/// What one side took for all the functions.
#[derive(Clone, Copy, Default)]
struct Times {
    /// Building SSA form. Ours folds as it goes, so the comparison is also made with this counted in.
    ssa: Duration,
    optimiser: Duration,
}

fn main() -> ExitCode {
    vct_benches::exit(compare())
}

fn compare() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let rounds = arguments.next().and_then(|text| text.parse::<usize>().ok());
    let rounds = rounds.context("usage: cranelift ROUNDS [VCT-FLAG...]")?;
    let functions = generate::functions(SEED, FUNCTIONS);
    let ours = hir::Compiler::new(&functions, &arguments.collect::<Vec<_>>())?;
    let mut peer = clif::Compiler::new(&functions)?;
    check_same(peer.results()?.as_bytes(), &ours.results()?).context("the two sides compute different results")?;

    let (mut alone, mut with_ssa) = (String::new(), String::new());
    for round in 0..rounds {
        // Every other round goes backwards, so that going first favours nobody.
        let times = if round % 2 == 0 {
            [peer.time()?, ours.time()?, ours.time()?]
        } else {
            let [ours_again, ours, peer] = [ours.time()?, ours.time()?, peer.time()?];
            [peer, ours, ours_again]
        };
        let line = |figure: fn(Times) -> Duration| times.map(|one| figure(one).as_secs_f64().to_string()).join(" ");
        writeln!(alone, "{}", line(|times| times.optimiser))?;
        writeln!(with_ssa, "{}", line(|times| times.ssa + times.optimiser))?;
    }
    println!("{}", serde_json::to_string(&[("optimiser alone", alone), ("with SSA construction", with_ssa)])?);
    Ok(())
}
