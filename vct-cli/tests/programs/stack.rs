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

fn check(build: Build, compiler: &str, is_cross: bool, folder: &Path) -> Result<()> {
    let (fibre, compiler) = (folder.join("fibre.o"), (!compiler.is_empty()).then(|| format!("-cc={compiler}")));
    let gcc = if is_cross { Tool::CrossGcc } else { Tool::Gcc };
    gcc.command()?.args(["-O1", "-c", "-o"]).arg(&fibre).arg(fixture("stack/fibre.c")).read()?;
    let fibre = fibre.to_string_lossy();
    let flags: Vec<_> =
        [Some(&*fibre), compiler.as_deref(), is_cross.then_some(TARGET)].into_iter().flatten().collect();
    let program = build.executable(&fixture("stack/frames.vct"), &flags, folder)?;
    let mut command = if is_cross { emulated(&program)? } else { with_time_limit(&program)? };
    command.check_output(&fixture("stack/frames.out"))
}

pub fn trials() -> Vec<Trial> {
    let by_default = Build::all().map(|build| (build, ""));
    let builds: Vec<_> = by_default.chain(Build::at(Level::O2).map(|build| (build, "clang-15"))).collect();
    let on = |target: &'static str, is_cross| {
        builds.iter().map(move |&(build, compiler)| {
            let name = format!("stack::{target}::{build}::{}", if compiler.is_empty() { "default" } else { compiler });
            trial(name, move |folder| check(build, compiler, is_cross, folder))
        })
    };
    on("x86_64", false).chain(on("aarch64", true)).collect()
}
