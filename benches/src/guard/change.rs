//! Sets the present figures beside the recorded ones.

use std::fmt::{self, Display, Formatter};

use anyhow::{Result, ensure};

use crate::UPDATE;
use crate::baseline::Baseline;

pub const TOLERANCE_PERCENT: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Worse,
    WithinTolerance,
    Better,
}

/// One figure of one case.
#[derive(Debug)]
pub struct Change<'a> {
    case: &'a str,
    figure: &'static str,
    recorded: u64,
    present: u64,
}

impl Change<'_> {
    pub fn outcome(&self) -> Outcome {
        if self.present.abs_diff(self.recorded) <= self.recorded.saturating_mul(TOLERANCE_PERCENT) / 100 {
            Outcome::WithinTolerance
        } else if self.present > self.recorded {
            Outcome::Worse
        } else {
            Outcome::Better
        }
    }
}

impl Display for Change<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self { case, figure, recorded, present } = *self;
        let percent = 100.0 * (present as f64 / recorded as f64 - 1.0);
        let remark = match self.outcome() {
            Outcome::Worse => "  WORSE",
            Outcome::WithinTolerance => "",
            Outcome::Better => "  better",
        };
        write!(out, "{case:<20}{figure:<18}{recorded:>14}{present:>14}{percent:>+9.2}%{remark}")
    }
}

/// Every figure. A case that only one side has is an error, since it would go unguarded.
pub fn between<'a>(recorded: &'a Baseline, present: &Baseline) -> Result<Vec<Change<'a>>> {
    ensure!(
        recorded.cases.keys().eq(present.cases.keys()),
        "the baseline has other cases than the guard; run {UPDATE}"
    );
    let changes = recorded.cases.iter().flat_map(|(case, recorded)| {
        let (change, now) =
            (|figure, recorded, present| Change { case, figure, recorded, present }, present.cases[case]);
        [
            change("instructions", recorded.instructions, now.instructions),
            change("peak arena bytes", recorded.peak_arena_bytes, now.peak_arena_bytes),
        ]
    });
    Ok(changes.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_gain_is_told_from_a_small_one() {
        let recorded = Baseline::of("a", 1000, 1000);
        let changes = between(&recorded, &Baseline::of("a", 969, 970)).unwrap();
        let outcomes: Vec<_> = changes.iter().map(Change::outcome).collect();
        assert_eq!(outcomes, [Outcome::Better, Outcome::WithinTolerance]);
    }

    #[test]
    fn a_case_without_a_baseline_is_an_error() {
        assert!(between(&Baseline::of("a", 1, 1), &Baseline::of("b", 1, 1)).is_err());
    }
}
