//! Finds the `vct` to measure.

use std::path::{self, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use vct_fixtures::paths;
use vct_fixtures::process::Run;

/// The absolute path of the `vct` that the user has named, or else of a fresh release build of this checkout.
pub fn named_or_built(named: Option<PathBuf>) -> Result<PathBuf> {
    if let Some(named) = named {
        ensure!(named.is_file(), "--vct names {}, which is not a file", named.display());
        return Ok(path::absolute(named)?);
    }
    let arguments = ["build", "--release", "--package", "vct-cli"];
    Command::new(env!("CARGO")).current_dir(paths::workspace()).args(arguments).run()?;
    Ok(paths::target("release/vct"))
}
