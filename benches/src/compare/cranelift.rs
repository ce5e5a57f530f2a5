//! Runs the comparison with Cranelift, which is a program of its own so that nothing else has to build Cranelift.

use std::process::{Command, Stdio};

use anyhow::Result;
use vct_benches::sample::Pairs;
use vct_fixtures::paths;
use vct_fixtures::process::Run;

use crate::options::Options;
use crate::table::OwnRows;

pub fn take(options: &Options) -> Result<OwnRows> {
    eprintln!("generated functions: timing the two optimisers");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(paths::workspace()).stderr(Stdio::inherit());
    cargo.args(["run", "--release", "--package", "vct-benches", "--features", "cranelift", "--bin", "cranelift", "--"]);
    let report = cargo.arg(options.run_pairs.to_string()).args(&options.vct_flags).read()?;
    let rows: Vec<(String, String)> = serde_json::from_slice(&report)?;
    rows.into_iter().map(|(name, rounds)| Ok((name, Pairs::compare_reported(&rounds)?))).collect()
}
