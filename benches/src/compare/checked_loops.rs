//! Compares HIR that checks its indices with the same programs in C, which does not.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use vct_benches::comparison::Comparison;
use vct_benches::sample::{Pairs, Side};
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same};
use vct_fixtures::tool::Tool;

use crate::options::Options;
use crate::table::OwnRows;

/// Each is in `fixtures/checked-loops`, as `NAME.vct` and `NAME.c`.
const PROGRAMS: [&str; 3] = ["sieve", "matrix", "sort"];

/// Times each program, after checking that both versions give the same answer.
pub fn take(options: &Options) -> Result<OwnRows> {
    PROGRAMS.into_iter().map(|name| Ok((name.into(), compare(name, options).context(name)?))).collect()
}

fn compare(name: &str, options: &Options) -> Result<Comparison> {
    eprintln!("{name}: timing checked loops");
    let (source, folder) = (paths::fixture("checked-loops").join(name), paths::target("bench/checked-loops"));
    fs::create_dir_all(&folder)?;
    let [checked, unchecked] = ["checked", "unchecked"].map(|kind| folder.join(format!("{name}-{kind}")));
    let mut vct = Command::new(&options.vct);
    vct.args(["-O2", "-backend=c", &format!("-cc={}", Tool::Gcc.name())]).args(&options.vct_flags);
    vct.arg(source.with_extension("vct")).arg("-o").arg(&checked).read()?;
    Tool::Gcc.command()?.arg("-O2").arg(source.with_extension("c")).arg("-o").arg(&unchecked).read()?;

    let program = |side| Command::new(if side == Side::Ours { &checked } else { &unchecked });
    check_same(&program(Side::Peer).read()?, &program(Side::Ours).read()?)?;
    Ok(Pairs::run(options.run_pairs, |side| Ok(program(side)))?.compare(|usage| usage.seconds(options.clock)))
}
