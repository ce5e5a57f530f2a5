//! Builds a large, language-shaped program natively, against gcc on its twin in C.

use std::fs;
use std::process::Command;

use anyhow::Result;
use vct_benches::sample::{Pairs, Side};
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::generator;
use crate::options::Options;
use crate::table::OwnRows;

const LINES: usize = 200_000;
/// The name of the row, unless the program is shrunk.
pub const FULL_SIZE: &str = "200000 lines";

pub fn for_debugging(options: &Options) -> Result<OwnRows> {
    take(options, &["-O0", "-g"])
}

pub fn optimised(options: &Options) -> Result<OwnRows> {
    take(options, &["-O2"])
}

fn take(options: &Options, flags: &[&str]) -> Result<OwnRows> {
    let (folder, lines) = (paths::target("bench/large-program"), LINES / options.shrink);
    eprintln!("timing {lines} lines at {}", flags.join(" "));
    fs::create_dir_all(&folder)?;
    generator::command("large-program").arg(lines.to_string()).arg(folder.join("large")).run()?;
    let executable = |side| folder.join(if side == Side::Ours { "ours" } else { "twin" });
    let command = |side| {
        if executable(side).exists() {
            fs::remove_file(executable(side))?;
        }
        let mut command = if side == Side::Ours { Command::new(&options.vct) } else { Tool::Gcc.command()? };
        command.current_dir(&folder).args(flags).args(["-w", "-o"]).arg(executable(side));
        match side {
            Side::Ours => command.args(["-j1", "-backend=native"]).args(&options.vct_flags).arg("large.vct"),
            Side::Peer => command.arg("large.c"),
        };
        Ok(command)
    };
    let comparison = Pairs::run(options.gcc_pairs, command)?.compare(|usage| usage.seconds(options.clock));
    let output = |side| with_time_limit(&executable(side))?.read();
    check_same(&output(Side::Peer)?, &output(Side::Ours)?)?;
    Ok(vec![(format!("{lines} lines"), comparison)])
}
