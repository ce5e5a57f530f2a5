//! Counts the instructions of the programs of `fixtures/language`, against those of their twins in C.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use vct_benches::comparison::Comparison;
use vct_benches::instructions;
use vct_fixtures::paths;
use vct_fixtures::process::{Run, in_parallel};
use vct_fixtures::tool::Tool;

use crate::options::Options;
use crate::table::{MEAN, OwnRows};

/// As their front end generates them.
pub fn unchanged(options: &Options) -> Result<OwnRows> {
    let mut rows = in_parallel(&["interp", "trees", "nbody"], |name| compare(name, name, options))?;
    rows.push((MEAN.into(), Comparison::mean(rows.iter().map(|row| row.1))));
    Ok(rows)
}

pub fn with_hir_abi(options: &Options) -> Result<OwnRows> {
    Ok(vec![compare("interp-hir-abi", "interp", options)?])
}

pub fn generator(options: &Options) -> Result<OwnRows> {
    Ok(vec![compare("generator", "generator", options)?])
}

/// `NAME.vct` against `TWIN.c`, which must both print `TWIN.out`.
fn compare(name: &str, twin: &str, options: &Options) -> Result<(String, Comparison)> {
    eprintln!("{name}: counting instructions against its twin");
    let sources = paths::fixture("language");
    let twin = sources.join(twin);
    let count = |side: &str, compiler: &mut Command| {
        let folder = paths::target("bench/language").join(name).join(side);
        fs::create_dir_all(&folder)?;
        let program = folder.join("program");
        compiler.arg(sources.join("runtime.c")).args(["-lm", "-o"]).arg(&program).read()?;
        instructions::counting(&program, &folder)?.check_output(&twin.with_extension("out"))?;
        instructions::total_in(&folder)
    };
    let mut vct = Command::new(&options.vct);
    vct.args(["-O2", "-backend=c", &format!("-cc={}", Tool::Gcc.name())])
        .args(&options.vct_flags)
        .arg(sources.join(name).with_extension("vct"));
    let ours = count("ours", &mut vct).context(name.to_owned())?;
    let peer =
        count("twin", Tool::Gcc.command()?.args(["-O2", "-w", "-fno-strict-aliasing"]).arg(twin.with_extension("c")))?;
    Ok((name.into(), Comparison::exact(ours as f64, peer as f64)))
}
