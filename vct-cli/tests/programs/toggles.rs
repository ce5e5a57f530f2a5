//! No optional pass relies on another: a program does the same with any one of them off, or with that one alone on.

use std::path::Path;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_codegen::config::Pass;
use vct_fixtures::paths;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::cases::unoptimised_ir;
use crate::trial;
use crate::vct::{Build, Level};

const PROGRAMS: [&str; 2] = ["samples/tour.vct", "hazards/aliasing.c"];

pub fn trials() -> Vec<Trial> {
    let trials_of = |pass: &Pass| {
        [(Level::O2, format!("-fno-{}", pass.name())), (Level::O0, format!("-f{}", pass.name()))].map(
            |(level, flag)| {
                trial(format!("toggles::{}", &flag[2..]), move |folder| {
                    PROGRAMS
                        .iter()
                        .try_for_each(|program| prints_the_same(&paths::fixture(program), level, &flag, folder))
                })
            },
        )
    };
    Pass::ALL.iter().flat_map(trials_of).collect()
}

fn prints_the_same(source: &Path, level: Level, flag: &str, folder: &Path) -> Result<()> {
    let is_c = source.extension().is_some_and(|extension| extension == "c");
    let input = if is_c { unoptimised_ir(Tool::Clang, Level::O2, source, folder)? } else { source.to_owned() };
    let ([_, build], executable) = (Build::at(level), folder.join("program"));
    build.command(&input)?.args([flag, "-fverify-each", "-lpthread", "-o"]).arg(&executable).read()?;
    with_time_limit(&executable)?.check_output(&source.with_extension("out"))
}
