//! Sets the present figures beside the recorded ones.

use std::fmt::{self, Display, Formatter};

use anyhow::{Result, ensure};

use crate::UPDATE;
use crate::baseline::Baseline;

pub const TOLERANCE_PERCENT: u64 = 3;

/// A stage may also grow by this many ten-thousandths of its compilation, so that a tiny one does not fail for a trifle.
const STAGE_SLACK: u64 = 5;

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
    figure: &'a str,
    recorded: u64,
    present: u64,
    slack: u64,
}

impl Change<'_> {
    pub fn outcome(&self) -> Outcome {
        let tolerance = (self.recorded.saturating_mul(TOLERANCE_PERCENT) / 100).max(self.slack);
        if self.present.abs_diff(self.recorded) <= tolerance {
            Outcome::WithinTolerance
        } else if self.present > self.recorded {
            Outcome::Worse
        } else {
            Outcome::Better
        }
    }

    /// There are many stages, so they are listed only when they have moved.
    pub fn is_worth_showing(&self) -> bool {
        self.slack == 0 || self.outcome() != Outcome::WithinTolerance
    }
}

impl Display for Change<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self { case, figure, recorded, present, .. } = *self;
        let percent = 100.0 * (present as f64 / recorded as f64 - 1.0);
        let remark = match self.outcome() {
            Outcome::Worse => "  WORSE",
            Outcome::WithinTolerance => "",
            Outcome::Better => "  better",
        };
        write!(out, "{case:<24}{figure:<22}{recorded:>14}{present:>14}{percent:>+9.2}%{remark}")
    }
}

/// Every figure. A case that only one side has is an error, since it would go unguarded. A new stage counts from zero.
pub fn between<'a>(recorded: &'a Baseline, present: &'a Baseline) -> Result<Vec<Change<'a>>> {
    ensure!(
        recorded.compilations.keys().eq(present.compilations.keys())
            && recorded.programs.keys().eq(present.programs.keys()),
        "the baseline has other cases than the guard; run {UPDATE}"
    );
    let mut changes = Vec::new();
    for ((case, recorded), now) in recorded.compilations.iter().zip(present.compilations.values()) {
        let mut add =
            |figure, recorded, present, slack| changes.push(Change { case, figure, recorded, present, slack });
        add("instructions", recorded.instructions(), now.instructions(), 0);
        let slack = (recorded.instructions() * STAGE_SLACK).div_ceil(10_000);
        for (stage, &count) in &now.stages {
            add(stage, recorded.stages.get(stage).copied().unwrap_or(0), count, slack);
        }
        add("peak arena bytes", recorded.peak_arena_bytes, now.peak_arena_bytes, 0);
    }
    for ((case, &recorded), &present) in recorded.programs.iter().zip(present.programs.values()) {
        changes.push(Change { case, figure: "instructions executed", recorded, present, slack: 0 });
    }
    Ok(changes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_gain_is_told_from_a_small_one() {
        let (recorded, present) = (Baseline::of("a", [600, 400], 1000, 1000), Baseline::of("a", [600, 369], 970, 900));
        let outcomes: Vec<_> = between(&recorded, &present).unwrap().iter().map(Change::outcome).collect();
        let (better, same) = (Outcome::Better, Outcome::WithinTolerance);
        assert_eq!(outcomes, [better, same, better, same, better]);
    }

    #[test]
    fn a_case_without_a_baseline_is_an_error() {
        assert!(between(&Baseline::of("a", [1, 1], 1, 1), &Baseline::of("b", [1, 1], 1, 1)).is_err());
    }
}
