//! The programs of `fixtures/intrinsics/` check what LLVM's intrinsics mean. Each prints `done` and nothing else.

use std::path::Path;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::paths::fixture;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::aarch64::{TARGET, emulated};
use crate::trial;
use crate::vct::{Build, Level};

/// The first with an atomic load of 16 bytes.
const AARCH64: &[&str] = &["--target=aarch64-linux-gnu", "-march=armv8.4-a"];

/// A program, its clang and that one's flags, and the level that it is built at.
const RUNS: [(&str, Tool, &[&str], Level); 8] = [
    ("fortified", Tool::Clang, &["-D_FORTIFY_SOURCE=3"], Level::O2),
    ("fortified", Tool::OldestClang, &["-D_FORTIFY_SOURCE=1"], Level::O2),
    ("questions", Tool::Clang, &[], Level::O2),
    ("questions", Tool::OldestClang, &[], Level::O2),
    ("machine", Tool::Clang, &[], Level::O0),
    ("machine", Tool::Clang, &[], Level::O2),
    ("machine", Tool::Clang, AARCH64, Level::O2),
    ("x86", Tool::Clang, &["-mavx"], Level::O2),
];

pub fn trials() -> Vec<Trial> {
    let trials = RUNS.into_iter().flat_map(|(name, clang, flags, level)| {
        Build::at(level).map(|build| {
            let title = format!("intrinsics::{name}::{}{}::{build}", clang.name(), flags.concat());
            trial(title, move |folder| check(name, clang, flags, build, folder))
        })
    });
    trials.collect()
}

fn check(name: &str, clang: Tool, flags: &[&str], build: Build, folder: &Path) -> Result<()> {
    let (fixtures, input) = (fixture("intrinsics"), folder.join("input.ll"));
    let mut command = clang.command()?;
    command.args(["-O2", "-w", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]).args(flags);
    command.arg(fixtures.join(name).with_extension("c")).arg("-o").arg(&input).read()?;
    let mut program = if flags == AARCH64 {
        emulated(&build.executable(&input, &[TARGET, "-lm"], folder)?)?
    } else {
        with_time_limit(&build.executable(&input, &["-lm"], folder)?)?
    };
    program.check_output(&fixtures.join("done.out"))
}
