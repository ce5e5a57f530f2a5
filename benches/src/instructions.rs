//! Counts the instructions that a process executes. Unlike its time, that does not depend on what else runs.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use vct_fixtures::tool::Tool;

const PROFILE: &str = "cachegrind.out";

/// A command that runs `program`, and leaves a profile in `folder` that `cg_annotate` shows by function.
pub fn counting(program: &Path, folder: &Path) -> Result<Command> {
    let mut valgrind = Tool::Valgrind.command()?;
    // Valgrind expands `%` in the name.
    let profile = folder.join(PROFILE).to_string_lossy().replace('%', "%%");
    valgrind.args(["--tool=cachegrind", "--cache-sim=no", &format!("--cachegrind-out-file={profile}")]).arg(program);
    Ok(valgrind)
}

/// The total of the profile in `folder`.
pub fn total_in(folder: &Path) -> Result<u64> {
    let profile = folder.join(PROFILE);
    let text = fs::read_to_string(&profile).with_context(|| format!("cannot read {}", profile.display()))?;
    let total = text.lines().rev().find_map(|line| line.strip_prefix("summary:"));
    Ok(total.with_context(|| format!("{} has no summary", profile.display()))?.trim().parse()?)
}
