//! The programs of `fixtures/assembly/` print the same through either back end, whichever compiler reads its text.

use std::path::Path;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_codegen::config::Target;
use vct_fixtures::paths::fixture;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::vct::{Build, Level};
use crate::{aarch64, name_of, trial};

pub fn trials() -> Vec<Trial> {
    let on = |&target: &Target| {
        ["imported.c", "written.vct"].map(|file| {
            let source = fixture("assembly").join(target.processor()).join(file);
            let name = format!("assembly::{}::{}", target.processor(), name_of(&source));
            trial(name, move |folder| check(target, &source, folder))
        })
    };
    Target::ALL.iter().flat_map(on).collect()
}

fn check(target: Target, source: &Path, folder: &Path) -> Result<()> {
    let mut input = source.to_owned();
    if source.extension().is_some_and(|extension| extension == "c") {
        input = folder.join("input.ll");
        let flags = ["-target", target.triple(), "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o"];
        Tool::Clang.command()?.args(flags).arg(&input).arg(source).read()?;
    }
    let oldest = format!("-cc={}", Tool::OldestClang.name());
    let builds = Build::all().map(|build| (build, None));
    for (build, compiler) in builds.chain(Build::at(Level::O2).map(|build| (build, Some(&*oldest)))) {
        let flags: Vec<_> = ["-target", target.triple()].into_iter().chain(compiler).collect();
        let program = build.executable(&input, &flags, folder)?;
        let mut run =
            if target == Target::Aarch64Linux { aarch64::emulated(&program)? } else { with_time_limit(&program)? };
        run.check_output(&source.with_extension("out"))?;
    }
    Ok(())
}
