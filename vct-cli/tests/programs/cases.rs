//! Each C program of `fixtures/cases/`, imported from the IR of the oldest and the newest clang, prints its `.out`.
//!
//! The newest clang's IR meets every build. The oldest's meets one, which turns from one program to the next, or all of
//! them under `VCT_FULL_TESTS`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;
use vct_fixtures::{FULL_TESTS_VARIABLE, paths};

use crate::vct::{Build, Level};
use crate::{name_of, trial};

pub fn trials() -> Result<Vec<Trial>> {
    let is_full = env::var_os(FULL_TESTS_VARIABLE).is_some();
    let (builds, mut trials): (Vec<_>, _) = (Build::all().collect(), Vec::new());
    for (index, source) in paths::files_in(&paths::fixture("cases"), "c")?.into_iter().enumerate() {
        let turn = if is_full { &builds[..] } else { &[builds[index % builds.len()]] };
        for (clang, builds) in [(Tool::Clang, &builds[..]), (Tool::OldestClang, turn)] {
            for &build in builds {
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
