//! The oldest and the newest LLVM both turn the LLVM back end's text into a program that agrees with gcc.
//!
//! `fixtures/llvm/operations.ll` holds the operations that versions of LLVM treat differently or that have no direct
//! spelling. `check.c`, built by gcc, calls each one and compares it with the same thing written in C.

use std::path::Path;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::paths;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::trial;
use crate::vct::{Build, Level};

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for clang in [Tool::Clang, Tool::OldestClang] {
        for level in [Level::O0, Level::O2] {
            let name = format!("llvm_versions::{}::{level:?}", clang.name());
            trials.push(trial(name, move |folder| agrees_with_gcc(clang, level, folder)));
        }
    }
    trials
}

fn agrees_with_gcc(clang: Tool, level: Level, folder: &Path) -> Result<()> {
    let (fixtures, object, executable) = (paths::fixture("llvm"), folder.join("operations.o"), folder.join("check"));
    let [_, build] = Build::at(level);
    let compiler = format!("-cc={}", clang.name());
    build.command(&fixtures.join("operations.ll"))?.args([&compiler, "-c", "-o"]).arg(&object).read()?;
    Tool::Gcc.command()?.arg(fixtures.join("check.c")).arg(&object).args(["-lm", "-o"]).arg(&executable).read()?;
    with_time_limit(&executable)?.read().map(drop)
}
