//! The importer takes what clang writes with its own passes on, at each level and with the flags that builds add.
//!
//! Each program of `fixtures/cases/` meets one cell of the matrix under each clang, and the cells rotate from one
//! program to the next. `VCT_FULL_TESTS` runs every cell, and the corpus after LLVM's optimiser.

use std::env;
use std::path::Path;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::corpus::Group;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;
use vct_fixtures::{FULL_TESTS_VARIABLE, paths};

use crate::vct::{Build, Level};
use crate::{name_of, trial};

const LEVELS: [&str; 6] = ["-O0", "-O1", "-O2", "-O3", "-Os", "-Oz"];
const EXTRAS: [&[&str]; 5] = [
    &[],
    &["-g"],
    &["-fPIC", "-fstack-protector-strong", "-D_FORTIFY_SOURCE=2"],
    &["-march=native", "-g"],
    &[FAST_MATH],
];
const FAST_MATH: &str = "-ffast-math";

/// Cells that always run, because only they make the vectoriser write masked accesses and vectors of library calls.
const VECTORISED: [(&str, &str, &[&str]); 2] =
    [("vectorised-loops", "-O3", &["-march=native"]), ("vectorised-loops", "-O3", &[FAST_MATH, "-mavx2"])];

pub fn trials() -> Result<Vec<Trial>> {
    let is_full = env::var_os(FULL_TESTS_VARIABLE).is_some();
    let (builds, mut trials): (Vec<_>, _) = (Build::all().collect(), Vec::new());
    let cells = LEVELS.len() * EXTRAS.len();
    for source in paths::files_in(&paths::fixture("cases"), "c")? {
        let name = name_of(&source);
        // It comes from the name, so that adding a program moves no other.
        let position: usize = name.bytes().map(usize::from).sum();
        for (clang, start) in [(Tool::Clang, position), (Tool::OldestClang, position + cells / 2 + 1)] {
            // The two lengths have no common factor, so counting goes through every pair.
            let turns = start..start + if is_full { cells } else { 1 };
            let rotating = turns.map(|turn| (LEVELS[turn % LEVELS.len()], EXTRAS[turn % EXTRAS.len()]));
            let fixed = VECTORISED.iter().filter(|cell| cell.0 == name).map(|&(_, level, extras)| (level, extras));
            for (turn, (level, extras)) in (start..).zip(rotating.chain(fixed)) {
                let (source, build) = (source.clone(), builds[(turn + turn / cells) % builds.len()]);
                let title = format!("clang_flags::{name}::{}{level}{}::{build}", clang.name(), extras.concat());
                trials.push(trial(title, move |folder| check(clang, level, extras, build, &source, folder)));
            }
        }
    }
    for program in Group::Corpus.programs().filter(|_| is_full) {
        for (level, build) in ["-O2", "-O3"].into_iter().zip(Build::at(Level::O2)) {
            trials.push(trial(format!("clang_flags::{}::{level}::{build}", program.name), move |folder| {
                let (built, input) = (program.build()?, folder.join("input.ll"));
                let mut clang = Tool::Clang.command()?;
                clang.args([level, "-S", "-emit-llvm"]).arg(built.llvm_ir()).arg("-o").arg(&input).read()?;
                built.check(&build.executable(&input, &["-lm"], folder)?)
            }));
        }
    }
    Ok(trials)
}

fn check(clang: Tool, level: &str, extras: &[&str], build: Build, source: &Path, folder: &Path) -> Result<()> {
    let input = folder.join("input.ll");
    let mut command = clang.command()?;
    command.args(["-std=gnu11", "-S", "-emit-llvm", level]).args(extras).arg(source).arg("-o").arg(&input).read()?;
    let executable = build.executable(&input, &["-lm", "-lpthread"], folder)?;
    // Fast maths leaves a program no one right output, so there it only has to compile and link.
    if extras.contains(&FAST_MATH) {
        return Ok(());
    }
    with_time_limit(&executable)?.check_output(&source.with_extension("out"))
}
