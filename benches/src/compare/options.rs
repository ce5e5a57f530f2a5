//! The command line of the comparison.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use vct_benches::sample::Clock;
use vct_benches::unit::Unit;
use vct_benches::vct;
use vct_fixtures::corpus::{self, Group, Program};
use vct_fixtures::paths;

use crate::measure::{Choice, Measure};

/// What to compare, and how.
pub struct Options {
    /// Only those to which some chosen measure applies.
    pub programs: Vec<&'static Program>,
    pub measures: Vec<Measure>,
    pub compile_pairs: usize,
    /// For a peer that both optimises and generates code, which takes up to a minute.
    pub gcc_pairs: usize,
    pub run_pairs: usize,
    pub is_quick: bool,
    /// What the sizes of generated inputs are divided by.
    pub shrink: usize,
    pub clock: Clock,
    pub vct: PathBuf,
    pub vct_flags: Vec<String>,
    pub report_folder: PathBuf,
}

impl Options {
    /// Reads the arguments, and builds `vct` unless they name one.
    pub fn from_command_line() -> Result<Self> {
        let flags = xflags::parse_or_exit! {
            /// Programs, or groups of them: corpus, held-out, vectorised, modern, all. The default is the corpus, and
            /// any other group that a chosen measure is only for.
            repeated programs: String
            /// A measure, such as compile-time, or a family: loops, native, scaling; may be repeated. The default is all, and
            /// a wrong name lists them.
            repeated -m, --measure name: Choice
            /// How many back-to-back pairs to take the median of. The default is 5 to compile (1 against a whole
            /// optimising compiler) and 9 to run.
            optional -p, --pairs count: NonZeroUsize
            /// Take 1 pair to compile and 3 to run, time a batch's peer on a sample, and count no instructions unless
            /// such a measure is named.
            optional -q, --quick
            /// Divide the sizes of the shapes, the batches and the large program by this, up to 20.
            optional --shrink factor: NonZeroUsize
            /// Measure processor time, not elapsed time. It drifts less on a busy machine.
            optional --cpu-time
            /// The vct to measure. The default is a release build of this checkout.
            optional --vct path: PathBuf
            /// One more flag for vct, such as -fno-inline; may be repeated.
            repeated -f, --flag flag: String
            /// Where to write the JSON, the HTML and the plot. The default is target/bench.
            optional -o, --output folder: PathBuf
        };
        let shrink = flags.shrink.map_or(1, NonZeroUsize::get);
        ensure!(shrink <= 20, "--shrink is at most 20, below which some shapes are empty");
        let is_named = |measure: &Measure| flags.measure.iter().any(|choice| choice.0 == [*measure]);
        let is_chosen = |measure: &Measure| {
            let is_included = flags.measure.is_empty() || flags.measure.iter().any(|choice| choice.0.contains(measure));
            is_named(measure) || is_included && !(flags.quick && measure.unit() == Unit::Instructions)
        };
        let measures: Vec<_> = Measure::ALL.iter().copied().filter(is_chosen).collect();
        let mut programs = corpus::select(&flags.programs)?;
        for group in Group::ALL.into_iter().filter(|_| flags.programs.is_empty()) {
            if measures.iter().any(|measure| measure.method().group() == Some(group)) {
                programs.extend(group.programs());
            }
        }
        programs.retain(|program| measures.iter().any(|measure| measure.on(program).is_some()));
        for measure in measures.iter().filter(|measure| is_named(measure)) {
            if let Some(group) = measure.method().group().map(Group::name) {
                let applies = programs.iter().any(|program| measure.on(program).is_some());
                ensure!(applies, "{} is only for the group `{group}`; add it to the programs", measure.name());
            }
        }
        Ok(Self {
            programs,
            measures,
            compile_pairs: flags.pairs.map_or(if flags.quick { 1 } else { 5 }, NonZeroUsize::get),
            gcc_pairs: flags.pairs.map_or(1, NonZeroUsize::get),
            run_pairs: flags.pairs.map_or(if flags.quick { 3 } else { 9 }, NonZeroUsize::get),
            is_quick: flags.quick,
            shrink,
            clock: if flags.cpu_time { Clock::Processor } else { Clock::Elapsed },
            vct: vct::named_or_built(flags.vct)?,
            vct_flags: flags.flag,
            report_folder: flags.output.unwrap_or_else(|| paths::target("bench")),
        })
    }
}
