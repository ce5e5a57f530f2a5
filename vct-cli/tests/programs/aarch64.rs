//! Programs and libraries for AArch64 run under qemu. `signatures` checks its C ABI.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::paths::{files_in, fixture};
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::vct::{Build, Level};
use crate::{name_of, trial};

pub const TARGET: &str = "-target=aarch64-linux-gnu";

/// The programs of `fixtures/cases` that have most to do with the ABI, and print the same on both targets.
const CASES: [&str; 6] = [
    "atomic-operations",
    "computed-goto",
    "int128-arithmetic",
    "large-aggregates",
    "struct-by-value-abi",
    "thread-local-storage",
];

pub fn emulated(program: &Path) -> Result<Command> {
    Tool::Qemu.command()?;
    let mut command = with_time_limit(Path::new(Tool::Qemu.name()))?;
    command.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program);
    Ok(command)
}

fn check(build: Build, flags: &[&str], input: &Path, expected: &Path, folder: &Path) -> Result<()> {
    Tool::CrossGcc.command()?;
    emulated(&build.executable(input, &[&[TARGET], flags].concat(), folder)?)?.check_output(expected)
}

fn check_sample(expected: &Path, folder: &Path) -> Result<()> {
    // The target has no `f80`, and no sample prints enough digits to tell it from `f128`.
    let (text, source) = (fs::read_to_string(expected.with_extension("vct"))?, folder.join("sample.vct"));
    fs::write(&source, text.replace("f80", "f128"))?;
    Build::all().try_for_each(|build| check(build, &[], &source, expected, folder))?;
    Build::at(Level::O2)
        .into_iter()
        .try_for_each(|build| check(build, &["-cc=clang-15"], &source, expected, folder))?;
    if text.contains("extern ") {
        Ok(())
    } else {
        Build::at(Level::O0)[0].command(&source)?.args([TARGET, "-interpret"]).check_output(expected)
    }
}

fn check_case(name: &str, folder: &Path) -> Result<()> {
    let (source, input) = (fixture("cases").join(name).with_extension("c"), folder.join("input.ll"));
    let flags = ["--target=aarch64-linux-gnu", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o"];
    Tool::Clang.command()?.args(flags).arg(&input).arg(&source).read()?;
    Build::at(Level::O2)
        .into_iter()
        .try_for_each(|build| check(build, &[], &input, &source.with_extension("out"), folder))
}

fn check_library(build: Build, folder: &Path) -> Result<()> {
    for (flag, library) in [("-lib", "libgeometry.so"), ("-lib-static", "libgeometry.a")] {
        build.command(&fixture("c-libraries/geometry.vct"))?.args([TARGET, flag]).current_dir(folder).read()?;
        let mut gcc = Tool::CrossGcc.command()?;
        gcc.current_dir(folder).args(["-Wall", "-Werror", "-I."]).arg(fixture("c-libraries/host.c"));
        gcc.args([library, "-Wl,-rpath,$ORIGIN", "-ohost"]).read()?;
        emulated(&folder.join("host"))?.check_output(&fixture("c-libraries/host.out"))?;
    }
    Ok(())
}

pub fn trials() -> Result<Vec<Trial>> {
    let samples = files_in(&fixture("samples"), "out")?.into_iter();
    let samples = samples.map(|expected| {
        trial(format!("aarch64::samples::{}", name_of(&expected)), move |folder| check_sample(&expected, folder))
    });
    let cases = CASES.map(|name| trial(format!("aarch64::cases::{name}"), move |folder| check_case(name, folder)));
    let libraries = Build::at(Level::O2)
        .map(|build| trial(format!("aarch64::library::{build}"), move |folder| check_library(build, folder)));
    Ok(samples.chain(cases).chain(libraries).collect())
}
