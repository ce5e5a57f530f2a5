//! Runs the `vct` under test.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use vct_fixtures::process::{Run, with_time_limit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    O0,
    O2,
}

impl Level {
    /// The flag, which clang spells the same.
    pub fn flag(self) -> &'static str {
        match self {
            Self::O0 => "-O0",
            Self::O2 => "-O2",
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum BackEnd {
    C,
    Llvm,
}

/// One way to compile a program.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub level: Level,
    back_end: BackEnd,
}

impl Build {
    /// Both back ends at one level.
    pub fn at(level: Level) -> [Self; 2] {
        [BackEnd::C, BackEnd::Llvm].map(|back_end| Self { level, back_end })
    }

    /// Both back ends, with and without optimisation.
    pub fn all() -> impl Iterator<Item = Self> {
        [Level::O0, Level::O2].into_iter().flat_map(Self::at)
    }

    /// The start of a command line that compiles `input` this way.
    pub fn command(self, input: &Path) -> Result<Command> {
        let mut command = with_time_limit(Path::new(env!("CARGO_BIN_EXE_vct")))?;
        command.env_remove("CC").arg(self.level.flag()).arg(input);
        if let BackEnd::Llvm = self.back_end {
            command.arg("-emit-llvm");
        }
        Ok(command)
    }

    /// Builds `input` into an executable in `folder`, with the verifier run after each pass.
    pub fn executable(self, input: &Path, flags: &[&str], folder: &Path) -> Result<PathBuf> {
        let executable = folder.join("program");
        self.command(input)?.arg("-fverify-each").arg("-o").arg(&executable).args(flags).read()?;
        Ok(executable)
    }
}

/// Its part of a test's name.
impl Display for Build {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let back_end = match self.back_end {
            BackEnd::C => "c",
            BackEnd::Llvm => "llvm",
        };
        write!(out, "{:?}::{back_end}", self.level)
    }
}
