//! The command line of the tuner.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;
use std::str::FromStr;

use anyhow::{Result, ensure};
use vct_benches::sample::Clock;
use vct_benches::vct;

use crate::knob::{Catalogue, Knob};
use crate::program::Source;

/// The figure to make least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    RunTime,
    Instructions,
    Size,
    CompileTime,
}

impl Goal {
    const ALL: [Self; 4] = [Self::RunTime, Self::Instructions, Self::Size, Self::CompileTime];

    pub fn name(self) -> &'static str {
        match self {
            Self::RunTime => "run-time",
            Self::Instructions => "instructions",
            Self::Size => "size",
            Self::CompileTime => "compile-time",
        }
    }
}

impl FromStr for Goal {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|goal| goal.name() == name);
        found.ok_or_else(|| format!("no goal is called `{name}`; choose from {}", Self::ALL.map(Self::name).join(", ")))
    }
}

pub struct Options {
    pub sources: Vec<Source>,
    pub knobs: Vec<Knob>,
    pub goal: Goal,
    pub pairs: usize,
    pub clock: Clock,
    pub vct: PathBuf,
    /// What every variant starts from.
    pub base_flags: Vec<String>,
}

impl Options {
    /// Reads the arguments, and builds `vct` unless they name one.
    pub fn from_command_line() -> Result<Self> {
        let flags = xflags::parse_or_exit! {
            /// Your own .ll or .vct files, each a whole program, or the programs and groups that bench takes. The
            /// default is the corpus.
            repeated programs: String
            /// What to vary; may be repeated. A pass is switched. BUDGET=A,B,C tries those values, and BUDGET alone
            /// half and twice its own. `passes` and `budgets` stand for all of them.
            repeated -v, --vary knob: String
            /// What to make least: run-time (the default), instructions, size or compile-time.
            optional -g, --goal name: Goal
            /// An argument for your own programs; may be repeated.
            repeated -a, --arg argument: OsString
            /// A flag for every variant, after -O2, such as -Oz or -lpthread; may be repeated.
            repeated -f, --flag flag: String
            /// Go through C and the system compiler's optimiser. The default is LLVM IR.
            optional --through-c
            /// How many back-to-back pairs to take the median of. The default is 5.
            optional -p, --pairs count: NonZeroUsize
            /// Measure processor time, not elapsed time. It drifts less on a busy machine.
            optional --cpu-time
            /// The vct to tune. The default is a release build of this checkout.
            optional --vct path: PathBuf
        };
        ensure!(
            !flags.vary.is_empty(),
            "say what to vary, such as `--vary inline-threshold=25,100`, `--vary licm` or `--vary passes`"
        );
        let sources = Source::select(&flags.programs, &flags.arg)?;
        let defaults = ["-O2", if flags.through_c { "-backend=c" } else { "-llvm" }].into_iter();
        let base_flags: Vec<_> = defaults.map(String::from).chain(flags.flag).collect();
        let vct = vct::named_or_built(flags.vct)?;
        Ok(Self {
            sources,
            knobs: Catalogue::of(&vct, &base_flags)?.select(&flags.vary)?,
            goal: flags.goal.unwrap_or(Goal::RunTime),
            pairs: flags.pairs.map_or(5, NonZeroUsize::get),
            clock: if flags.cpu_time { Clock::Processor } else { Clock::Elapsed },
            vct,
            base_flags,
        })
    }

    /// A command that runs `vct` on one thread, with the base flags and then `flags`.
    pub fn vct(&self, flags: &[String]) -> Command {
        let mut vct = Command::new(&self.vct);
        vct.arg("-j1").args(&self.base_flags).args(flags);
        vct
    }
}
