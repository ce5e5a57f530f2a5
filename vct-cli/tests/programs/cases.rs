//! Each C program of `fixtures/cases/`, imported from the IR of the oldest and the newest clang, prints its `.out`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::paths;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::vct::{Build, Level};
use crate::{name_of, trial};

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for source in paths::files_in(&paths::fixture("cases"), "c")? {
        for clang in [Tool::Clang, Tool::OldestClang] {
            for build in Build::all() {
                let source = source.clone();
                trials.push(trial(format!("cases::{}::{}::{build}", name_of(&source), clang.name()), move |folder| {
                    let input = unoptimised_ir(clang, build.level, &source, folder)?;
                    let executable = build.executable(&input, &["-lm", "-lpthread"], folder)?;
                    with_time_limit(&executable)?.check_output(&source.with_extension("out"))
                }));
            }
        }
    }
    Ok(trials)
}

/// The level matters even with LLVM's passes off: only above `-O0` does clang write lifetimes and alias metadata.
pub fn unoptimised_ir(clang: Tool, level: Level, source: &Path, folder: &Path) -> Result<PathBuf> {
    let output = folder.join("input.ll");
    let flags = ["-std=gnu11", level.flag(), "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"];
    clang.command()?.args(flags).arg(source).arg("-o").arg(&output).read()?;
    Ok(output)
}
