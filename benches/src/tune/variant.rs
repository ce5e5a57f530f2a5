//! One program, built with some flags and checked.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;
use vct_benches::{instructions, text_size};
use vct_fixtures::process::Run;

use crate::options::{Goal, Options};
use crate::program::Program;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Symptom {
    /// `vct` gave an error, as it does when a budget is too small for a constant or a `must` request.
    Refused,
    /// The program failed, or printed something else.
    Wrong,
}

/// Why some flags are of no use.
pub struct Failure {
    pub symptom: Symptom,
    pub detail: String,
}

pub struct Variant {
    pub executable: PathBuf,
    pub text_bytes: u64,
    /// Counted only if they are the goal.
    pub instructions: Option<u64>,
    _folder: TempDir,
}

impl Variant {
    /// The inner error is the fault of the flags, and the outer one ends the tuning.
    pub fn new(
        program: &Program,
        flags: &[String],
        options: &Options,
        scratch: &Path,
    ) -> Result<Result<Self, Failure>> {
        let folder = tempfile::tempdir_in(scratch)?;
        let executable = folder.path().join("program");
        let failure =
            |symptom, error: anyhow::Error| Failure { symptom, detail: format!("{}: {error:#}", program.name) };
        if let Err(error) = options
            .vct(flags)
            .arg(&program.input)
            .args(program.front_end.build_flags()?)
            .arg("-o")
            .arg(&executable)
            .read()
        {
            return Ok(Err(failure(Symptom::Refused, error)));
        }
        if let Err(error) = program.check(&executable) {
            return Ok(Err(failure(Symptom::Wrong, error)));
        }
        let count = || {
            instructions::counting(&executable, folder.path())?.args(&program.arguments).read()?;
            instructions::total_in(folder.path())
        };
        let instructions = (options.goal == Goal::Instructions).then(count).transpose()?;
        Ok(Ok(Self { text_bytes: text_size::of(&executable)?, executable, instructions, _folder: folder }))
    }
}
