//! The command line of the comparison.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use vct_benches::sample::Clock;
use vct_benches::vct;
use vct_fixtures::corpus::{self, Group, Program};
use vct_fixtures::paths;

use crate::measure::{Measure, Method};

/// What to compare, and how.
pub struct Options {
    /// Only those to which some chosen measure applies.
    pub programs: Vec<&'static Program>,
    pub measures: Vec<Measure>,
    pub compile_pairs: usize,
    /// For compiling all the way to an executable, which takes up to a minute.
    pub gcc_pairs: usize,
    pub run_pairs: usize,
    pub clock: Clock,
    pub vct: PathBuf,
    pub vct_flags: Vec<String>,
    pub report_folder: PathBuf,
}

impl Options {
    /// Reads the arguments, and builds `vct` unless they name one.
    pub fn from_command_line() -> Result<Self> {
        let flags = xflags::parse_or_exit! {
            /// Programs, or groups of them: corpus, held-out, vectorised, all. The default is the corpus, and the
            /// vectorised group too if a measure is only for that.
            repeated programs: String
            /// A measure, such as compile-time; may be repeated. The default is all, and a wrong name lists them.
            repeated -m, --measure name: Measure
            /// How many back-to-back pairs to take the median of. The default is 5 to compile (1 against gcc) and 9
            /// to run.
            optional -p, --pairs count: NonZeroUsize
            /// Measure processor time, not elapsed time. It drifts less on a busy machine.
            optional --cpu-time
            /// The vct to measure. The default is a release build of this checkout.
            optional --vct path: PathBuf
            /// One more flag for vct, such as -fno-inline; may be repeated.
            repeated -f, --flag flag: String
            /// Where to write the JSON, the HTML and the plot. The default is target/bench.
            optional -o, --output folder: PathBuf
        };
        let is_chosen = |measure: &Measure| flags.measure.is_empty() || flags.measure.contains(measure);
        let measures: Vec<_> = Measure::ALL.iter().copied().filter(is_chosen).collect();
        let mut programs = corpus::select(&flags.programs)?;
        if flags.programs.is_empty() && measures.iter().any(|one| matches!(one.method(), Method::Vectorised(..))) {
            programs.extend(Group::Vectorised.programs());
        }
        programs.retain(|program| measures.iter().any(|measure| measure.on(program).is_some()));
        for measure in flags.measure.iter().filter(|measure| matches!(measure.method(), Method::Vectorised(..))) {
            let applies = programs.iter().any(|program| measure.on(program).is_some());
            ensure!(applies, "{} is only for the group `vectorised`; add it to the programs", measure.name());
        }
        Ok(Self {
            programs,
            measures,
            compile_pairs: flags.pairs.map_or(5, NonZeroUsize::get),
            gcc_pairs: flags.pairs.map_or(1, NonZeroUsize::get),
            run_pairs: flags.pairs.map_or(9, NonZeroUsize::get),
            clock: if flags.cpu_time { Clock::Processor } else { Clock::Elapsed },
            vct: vct::named_or_built(flags.vct)?,
            vct_flags: flags.flag,
            report_folder: flags.output.unwrap_or_else(|| paths::target("bench")),
        })
    }
}
