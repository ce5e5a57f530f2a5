//! Compares the C API with LLVM's, both warm and in one process, on a module of ten functions.

use std::fs;
use std::process::Command;

use anyhow::Result;
use vct_benches::sample::Pairs;
use vct_fixtures::paths;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;
use xtask::packaging::{self, Linkage};

use crate::options::Options;
use crate::table::OwnRows;

pub fn take(options: &Options) -> Result<OwnRows> {
    let (dist, folder) = (packaging::release_libraries()?, paths::target("bench/embedding"));
    fs::create_dir_all(&folder)?;
    let llvm_flags = String::from_utf8(Tool::LlvmConfig.command()?.args(["--cflags", "--ldflags", "--libs"]).read()?)?;
    let (source, host) = (paths::workspace().join("benches/embedding/ten_functions.c"), folder.join("ten_functions"));
    let mut gcc = Tool::Gcc.command()?;
    gcc.args(["-O2", "-Wall", "-Wextra", "-Werror"]).arg(source).args(dist.link(Linkage::Shared));
    gcc.args(llvm_flags.split_whitespace()).arg("-o").arg(&host).read()?;

    eprintln!("ten functions: timing the two C APIs");
    let rounds = Command::new(host).arg(options.run_pairs.to_string()).read()?;
    Ok(vec![("ten functions".into(), Pairs::compare_reported(str::from_utf8(&rounds)?)?)])
}
