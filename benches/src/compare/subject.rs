//! One program as each optimiser builds it, kept under `target/bench/PROGRAM/`.
//!
//! Both optimisers write LLVM IR, and the same `llc` turns it into machine code, so only the optimiser differs.
//! LLVM's executable is kept until the program or LLVM changes, and ours until `vct` writes different IR.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use vct_fixtures::cache::{self, Fingerprint};
use vct_fixtures::corpus::{Built, Program};
use vct_fixtures::paths;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;

use crate::options::Options;

const OPT_FLAGS: [&str; 2] = ["-O2", "-S"];
const VCT_FLAGS: [&str; 4] = ["-O2", "-j1", "-S", "-emit-llvm"];
const LLC_FLAGS: [&str; 3] = ["-O2", "-relocation-model=pic", "-filetype=obj"];

/// Whose optimiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Ours,
    Peer,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Ours, Self::Peer];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ours => "vct",
            Self::Peer => "llvm",
        }
    }
}

/// A program under comparison.
pub struct Subject<'a> {
    built: Built,
    options: &'a Options,
    folder: PathBuf,
}

impl<'a> Subject<'a> {
    pub fn new(built: Built, options: &'a Options) -> Result<Self> {
        let folder = paths::target("bench").join(built.program.name);
        fs::create_dir_all(&folder)?;
        Ok(Self { built, options, folder })
    }

    pub fn program(&self) -> &'static Program {
        self.built.program
    }

    fn optimised_ir(&self, side: Side) -> PathBuf {
        self.folder.join(side.name()).with_extension("ll")
    }

    fn build_folder(&self, side: Side) -> PathBuf {
        self.folder.join(side.name())
    }

    fn executable(&self, side: Side) -> PathBuf {
        self.build_folder(side).join("program")
    }

    /// The command that optimises the program.
    pub fn optimiser(&self, side: Side) -> Result<Command> {
        let mut command = match side {
            Side::Ours => Command::new(&self.options.vct),
            Side::Peer => Tool::Opt.command()?,
        };
        match side {
            Side::Ours => command.args(VCT_FLAGS).args(&self.options.vct_flags),
            Side::Peer => command.args(OPT_FLAGS),
        };
        command.arg(self.built.llvm_ir()).arg("-o").arg(self.optimised_ir(side));
        Ok(command)
    }

    /// The command that runs the program, once it is built.
    pub fn workload(&self, side: Side) -> Command {
        let mut command = Command::new(self.executable(side));
        command.args(self.built.arguments());
        command
    }

    /// Brings the executable up to date. One that does not print what gcc's does is an error.
    pub fn build(&self, side: Side) -> Result<()> {
        let inputs = self.built.inputs.clone().with((Tool::Llc.version()?, LLC_FLAGS));
        match side {
            Side::Ours => {
                self.optimiser(side)?.read()?;
                let inputs = inputs.with_file(&self.optimised_ir(side))?;
                cache::refresh(&self.build_folder(side), &inputs, || self.generate_code(side))
            }
            Side::Peer => cache::refresh(&self.build_folder(side), &inputs.with(OPT_FLAGS), || {
                self.optimiser(side)?.read()?;
                self.generate_code(side)
            }),
        }
    }

    fn generate_code(&self, side: Side) -> Result<()> {
        eprintln!("{}: generating code for {}", self.program().name, side.name());
        let executable = self.executable(side);
        let object = executable.with_extension("o");
        Tool::Llc.command()?.args(LLC_FLAGS).arg(self.optimised_ir(side)).arg("-o").arg(&object).read()?;
        Tool::Gcc.command()?.arg(&object).arg("-lm").arg("-o").arg(&executable).read()?;
        self.built.check(&executable)
    }

    /// How many instructions the built program executes.
    ///
    /// The profile stays beside the executable until that is rebuilt, and `cg_annotate` shows it by function.
    pub fn count_instructions(&self, side: Side) -> Result<u64> {
        let folder = self.build_folder(side).join("profile");
        cache::refresh(&folder, &Fingerprint::default().with(Tool::Valgrind.version()?), || {
            eprintln!("{}: counting instructions for {}", self.program().name, side.name());
            Tool::Valgrind
                .command()?
                .current_dir(&folder)
                .args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=cachegrind.out"])
                .arg(self.executable(side))
                .args(self.built.arguments())
                .check_output(&self.built.expected_output())
        })?;
        total_of(&folder.join("cachegrind.out"))
    }
}

fn total_of(profile: &Path) -> Result<u64> {
    let text = fs::read_to_string(profile)?;
    let total = text.lines().rev().find_map(|line| line.strip_prefix("summary:"));
    Ok(total.with_context(|| format!("{} has no summary", profile.display()))?.trim().parse()?)
}
