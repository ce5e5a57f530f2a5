//! Compares a call through a generated library's thunk with a plain call into a shared library.

use std::fs;
use std::process::Command;

use anyhow::Result;
use vct_benches::sample::{Pairs, Side};
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same};
use vct_fixtures::tool::Tool;

use crate::options::Options;
use crate::table::OwnRows;

/// The functions of `benches/thunk/add.vct`. The second needs a `try`, and the third its instance.
const THUNKS: [&str; 3] = ["add", "add_checked", "add_and_count"];

pub fn take(options: &Options) -> Result<OwnRows> {
    let (sources, folder) = (paths::workspace().join("benches/thunk"), paths::target("bench/thunk"));
    fs::create_dir_all(&folder)?;
    let mut vct = Command::new(&options.vct);
    vct.args(["-O2", "-backend=c", "-lib"])
        .args(&options.vct_flags)
        .arg(sources.join("add.vct"))
        .arg("-o")
        .arg(folder.join("thunked"))
        .read()?;
    let gcc = |source: &str, flags: &[&str]| {
        Tool::Gcc.command()?.current_dir(&folder).arg("-O2").arg(sources.join(source)).args(flags).read()
    };
    gcc("plain.c", &["-shared", "-fPIC", "-olibplain.so"])?;
    let host = |function: &str| {
        let flags =
            [&format!("-DADD={function}"), "-I.", "-L.", "-lthunked", "-lplain", "-Wl,-rpath,$ORIGIN", "-o", function];
        gcc("host.c", &flags).map(|_| folder.join(function))
    };
    let plain = host("plain")?;
    let compare = |name: &str| {
        eprintln!("{name}: timing a thunk");
        let thunked = host(&format!("thunked_{name}"))?;
        let program = |side| Command::new(if side == Side::Ours { &thunked } else { &plain });
        check_same(&program(Side::Peer).read()?, &program(Side::Ours).read()?)?;
        Ok((
            name.into(),
            Pairs::run(options.run_pairs, |side| Ok(program(side)))?.compare(|usage| usage.seconds(options.clock)),
        ))
    };
    THUNKS.into_iter().map(compare).collect()
}
