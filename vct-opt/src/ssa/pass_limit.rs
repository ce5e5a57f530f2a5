//! `-fpass-limit`: counts the runs of optional passes in one module, and refuses those past the limit.
//!
//! What happens up to a run does not depend on the limit, so a run has the same number under every limit that allows it.

use std::sync::{Mutex, MutexGuard};

use vct_ir::config::{Config, Pass};
use vct_ir::diag::{Code, Diagnostic};
use vct_ir::support::lock::locked;

/// Why a plain request is declined.
pub const REACHED: &str = "`-fpass-limit` is reached";

/// Without the flag it is empty.
pub struct PassLimit(Option<Mutex<Count>>);

struct Count {
    limit: u64,
    runs: u64,
    last: Option<(Pass, Option<String>)>,
    has_refused: bool,
}

impl PassLimit {
    pub fn new(config: &Config) -> Self {
        Self(config.pass_limit().map(|limit| Mutex::new(Count { limit, runs: 0, last: None, has_refused: false })))
    }

    fn count(&self) -> Option<MutexGuard<'_, Count>> {
        self.0.as_ref().map(locked)
    }

    /// Whether `pass` may now run on `function`, or on the whole module. If so, the run is counted.
    #[inline]
    pub fn admits(&self, config: &Config, pass: Pass, function: Option<&str>) -> bool {
        config.runs(pass) && (self.0.is_none() || self.take_turn(pass, function))
    }

    #[cold]
    fn take_turn(&self, pass: Pass, function: Option<&str>) -> bool {
        let Some(mut count) = self.count() else { return true };
        count.has_refused = count.runs == count.limit;
        if !count.has_refused {
            count.runs += 1;
            count.last = Some((pass, function.map(str::to_owned)));
        }
        !count.has_refused
    }

    pub fn has_refused(&self) -> bool {
        self.count().is_some_and(|count| count.has_refused)
    }

    /// Tells the user which run was the last.
    pub fn report(&self) -> Option<Diagnostic> {
        let count = self.count()?;
        let last = match &count.last {
            Some((pass, Some(function))) => format!("run {} is `{}` on function `{function}`", count.runs, pass.name()),
            Some((pass, None)) => format!("run {} is `{}` on the whole module", count.runs, pass.name()),
            None => "no optional pass runs".to_owned(),
        };
        let rest = if count.has_refused { "the rest are skipped" } else { "none is skipped" };
        Some(Diagnostic::warning(Code::PassLimit, format!("{last}; {rest}")))
    }
}
