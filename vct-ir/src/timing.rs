//! Where a compilation's time went, for `-ftime-report`.
//!
//! Each worker fills a report of its own and the reports are merged, so the figures are sums over threads.

use std::fmt;
use std::time::{Duration, Instant};

use crate::config::Pass;

/// A part of the compilation that is timed on its own. Reports list the stages in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Reading input files.
    Read,
    /// Parsing HIR text or importing LLVM IR.
    Parse,
    /// Checking HIR.
    Check,
    /// Declaring symbols and evaluating constants.
    Plan,
    /// Running a program in the compile-time engine, which no report includes.
    Interpret,
    /// Lowering HIR to VIR.
    Lower,
    /// Building the call graph, and other analyses that no single pass owns.
    Analyse,
    /// One optional pass.
    Pass(Pass),
    /// Verifying VIR, under `-fverify-each`.
    Verify,
    /// Writing the back end's text.
    Emit,
    /// Waiting for the system compiler.
    SystemCompiler,
}

impl Stage {
    /// The stage's name in a report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Parse => "parse",
            Self::Check => "check",
            Self::Plan => "plan",
            Self::Interpret => "interpret",
            Self::Lower => "lower",
            Self::Analyse => "analyse",
            Self::Pass(pass) => pass.name(),
            Self::Verify => "verify",
            Self::Emit => "emit",
            Self::SystemCompiler => "system-compiler",
        }
    }
}

/// The time spent in each stage that ran. It displays as a table.
#[derive(Clone, Debug, Default)]
pub struct TimeReport {
    /// Sorted by stage.
    entries: Vec<(Stage, Duration)>,
}

impl TimeReport {
    /// Charges `elapsed` to `stage`.
    pub fn add(&mut self, stage: Stage, elapsed: Duration) {
        match self.entries.binary_search_by_key(&stage, |entry| entry.0) {
            Ok(index) => self.entries[index].1 += elapsed,
            Err(index) => self.entries.insert(index, (stage, elapsed)),
        }
    }

    /// Runs `work` and charges its time, and any panic, to `stage`.
    pub fn time<T>(&mut self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = crate::fault::during(stage, work);
        self.add(stage, start.elapsed());
        result
    }

    /// Adds another worker's times to these.
    pub fn merge(&mut self, other: &TimeReport) {
        other.iter().for_each(|(stage, elapsed)| self.add(stage, elapsed));
    }

    /// Each stage that ran, with its time.
    pub fn iter(&self) -> impl Iterator<Item = (Stage, Duration)> + '_ {
        self.entries.iter().copied()
    }
}

impl fmt::Display for TimeReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.iter().map(|(_, elapsed)| elapsed).sum();
        writeln!(out, "{:<20} {:>10} {:>7}", "stage", "ms", "share")?;
        for (name, elapsed) in self.iter().map(|(stage, elapsed)| (stage.name(), elapsed)).chain([("total", total)]) {
            let share = 100.0 * elapsed.div_duration_f64(total.max(Duration::from_nanos(1)));
            writeln!(out, "{name:<20} {:>10.2} {share:>6.1}%", elapsed.as_secs_f64() * 1e3)?;
        }
        Ok(())
    }
}
