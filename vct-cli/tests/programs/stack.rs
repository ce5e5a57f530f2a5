//! Frames stay small, and one that is too large stops at the guard page.

use std::path::Path;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::paths::fixture;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::aarch64::{TARGET, emulated};
use crate::trial;
use crate::vct::{Build, Level};

fn check(build: Build, flags: &[&str], folder: &Path) -> Result<()> {
    let (fibre, is_cross) = (folder.join("fibre.o"), flags.contains(&TARGET));
    let gcc = if is_cross { Tool::CrossGcc } else { Tool::Gcc };
    gcc.command()?.args(["-O1", "-c", "-o"]).arg(&fibre).arg(fixture("stack/fibre.c")).read()?;
    let fibre = fibre.to_string_lossy();
    let program = build.executable(&fixture("stack/frames.vct"), &[flags, &[&fibre]].concat(), folder)?;
    let mut command = if is_cross { emulated(&program)? } else { with_time_limit(&program)? };
    command.check_output(&fixture("stack/frames.out"))
}

pub fn trials() -> Vec<Trial> {
    // clang 15 cannot probe on AArch64, and `-g` keeps variables where a debugger can find them.
    let variants: [(&str, &[Level], &'static [&'static str]); 5] = [
        ("x86_64", &[Level::O0, Level::O2], &[]),
        ("x86_64::clang-15", &[Level::O2], &["-cc=clang-15"]),
        ("aarch64", &[Level::O0, Level::O2], &[TARGET]),
        ("aarch64::clang-15", &[Level::O2], &[TARGET, "-cc=clang-15"]),
        ("aarch64::clang-15", &[Level::O0], &[TARGET, "-cc=clang-15", "-g"]),
    ];
    let trials = variants.into_iter().flat_map(|(name, levels, flags)| {
        let builds = levels.iter().copied().flat_map(Build::at);
        builds.map(move |build| trial(format!("stack::{name}::{build}"), move |folder| check(build, flags, folder)))
    });
    trials.collect()
}
