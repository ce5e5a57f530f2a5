//! Compares the C API and the JIT with their peers, warm and in one process, on a module of ten functions.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Result;
use vct_benches::sample::Pairs;
use vct_fixtures::paths;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;
use xtask::packaging::{self, Linkage};

use crate::options::Options;
use crate::table::OwnRows;

/// Builds a C file of `benches/embedding` with libVCT and LLVM.
fn build(source: &str, output: &str, flags: &[&str]) -> Result<PathBuf> {
    let (dist, folder) = (packaging::release_libraries()?, paths::target("bench/embedding"));
    fs::create_dir_all(&folder)?;
    let llvm_flags = String::from_utf8(Tool::LlvmConfig.command()?.args(["--cflags", "--ldflags", "--libs"]).read()?)?;
    let (source, output) = (paths::workspace().join("benches/embedding").join(source), folder.join(output));
    let mut gcc = Tool::Gcc.command()?;
    gcc.args(["-O2", "-Wall", "-Wextra", "-Werror"]).args(flags).arg(source).args(dist.link(Linkage::Shared));
    gcc.args(llvm_flags.split_whitespace()).arg("-o").arg(&output).read()?;
    Ok(output)
}

pub fn take(options: &Options) -> Result<OwnRows> {
    let host = build("ten_functions.c", "ten_functions", &[])?;
    eprintln!("ten functions: timing the two C APIs");
    let rounds = Command::new(host).arg(options.run_pairs.to_string()).read()?;
    Ok(vec![("ten functions".into(), Pairs::compare_reported(str::from_utf8(&rounds)?)?)])
}

/// `start` gives the command that runs `jits.c`, without its arguments.
fn compare_jits(options: &Options, start: impl Fn() -> Command) -> Result<OwnRows> {
    let row = |(name, functions): (&str, &str)| {
        eprintln!("{name}: timing the two JITs");
        let rounds = start().arg(options.run_pairs.to_string()).arg(functions).read()?;
        Ok((name.into(), Pairs::compare_reported(str::from_utf8(&rounds)?)?))
    };
    [("ten functions", "10"), ("one line", "1")].into_iter().map(row).collect()
}

pub fn against_orc(options: &Options) -> Result<OwnRows> {
    let host = build("jits.c", "jits", &[])?;
    compare_jits(options, || Command::new(&host))
}

pub fn against_cranelift(options: &Options) -> Result<OwnRows> {
    let library = build("jits.c", "jits.so", &["-shared", "-fPIC"])?;
    compare_jits(options, || {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(paths::workspace()).stderr(Stdio::inherit());
        cargo.args([
            "run",
            "--release",
            "--package",
            "vct-benches",
            "--features",
            "cranelift",
            "--bin",
            "cranelift-jit",
        ]);
        cargo.arg("--").arg(&library);
        cargo
    })
}
