//! The command line of the comparison.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use vct_fixtures::corpus::{self, Program};
use vct_fixtures::paths;
use vct_fixtures::process::Run;

use crate::measure::Measure;
use crate::sample::Clock;

/// What to compare, and how.
pub struct Options {
    pub programs: Vec<&'static Program>,
    pub measures: Vec<Measure>,
    pub compile_pairs: usize,
    pub run_pairs: usize,
    pub clock: Clock,
    pub vct: PathBuf,
    pub vct_flags: Vec<OsString>,
}

impl Options {
    /// Reads the arguments, and builds `vct` unless they name one.
    pub fn from_command_line() -> Result<Self> {
        let flags = xflags::parse_or_exit! {
            /// Programs, or groups of them: corpus (the default), held-out, vectorised, all.
            repeated programs: String
            /// A measure, such as compile-time; may be repeated. The default is all, and a wrong name lists them.
            repeated -m, --measure name: Measure
            /// How many back-to-back pairs to take the median of. The default is 5 to compile and 9 to run.
            optional -p, --pairs count: NonZeroUsize
            /// Measure processor time, not elapsed time. It drifts less on a busy machine.
            optional --cpu-time
            /// The vct to measure. The default is a release build of this checkout.
            optional --vct path: PathBuf
            /// One more flag for vct, such as -fno-inline; may be repeated.
            repeated -f, --flag flag: OsString
        };
        Ok(Self {
            programs: corpus::select(&flags.programs)?,
            measures: if flags.measure.is_empty() { Measure::ALL.to_vec() } else { flags.measure },
            compile_pairs: flags.pairs.map_or(5, NonZeroUsize::get),
            run_pairs: flags.pairs.map_or(9, NonZeroUsize::get),
            clock: if flags.cpu_time { Clock::Processor } else { Clock::Elapsed },
            vct: flags.vct.map_or_else(build_vct, Ok)?,
            vct_flags: flags.flag,
        })
    }

    pub fn wants(&self, measure: Measure) -> bool {
        self.measures.contains(&measure)
    }
}

fn build_vct() -> Result<PathBuf> {
    Command::new(env!("CARGO"))
        .current_dir(paths::workspace())
        .args(["build", "--release", "--package", "vct-cli"])
        .run()?;
    Ok(paths::target("release/vct"))
}
