//! What the measures should come to, and whether they do.

use std::fmt::{self, Display, Formatter};

use vct_fixtures::corpus::Group;

use crate::measure::Measure;
use crate::table::{self, Table};

/// A limit on our figure over the peer's.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    AtMost(f64),
    AtLeast(f64),
    TimesFaster(f64),
}

impl Bound {
    /// The ratio that just meets it.
    pub fn ratio(self) -> f64 {
        match self {
            Self::AtMost(ratio) | Self::AtLeast(ratio) => ratio,
            Self::TimesFaster(times) => times.recip(),
        }
    }

    /// Positive by as much as `ratio` misses it.
    fn shortfall(self, ratio: f64) -> f64 {
        if matches!(self, Self::AtLeast(_)) { self.ratio() - ratio } else { ratio - self.ratio() }
    }
}

impl Display for Bound {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::AtMost(ratio) => write!(out, "at most {ratio:.2}"),
            Self::AtLeast(ratio) => write!(out, "at least {ratio:.2}"),
            Self::TimesFaster(times) => write!(out, "at least {times} x"),
        }
    }
}

/// The figures that a bound holds for. The vectorised group has no targets.
#[derive(Clone, Copy, Debug)]
pub enum Scope {
    /// The geometric mean of a group.
    Mean,
    /// Every program of a group, or every row of a measure that has its own.
    Each,
    /// The program of this name.
    Only(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub scope: Scope,
    pub bound: Bound,
}

/// A target beside what was measured.
pub struct Verdict {
    pub measure: Measure,
    /// The programs that the ratio is of.
    pub subject: String,
    pub ratio: f64,
    pub bound: Bound,
}

impl Verdict {
    pub fn is_met(&self) -> bool {
        self.bound.shortfall(self.ratio) <= 0.0
    }

    /// The measure, the subject, the result in the bound's terms, the bound and the outcome.
    pub fn cells(&self) -> [String; 5] {
        let result = match self.bound {
            Bound::TimesFaster(_) => format!("{:.1} x", self.ratio.recip()),
            Bound::AtMost(_) | Bound::AtLeast(_) => format!("{:.3}", self.ratio),
        };
        let outcome = if self.is_met() { "met" } else { "MISSED" };
        [self.measure.name().into(), self.subject.clone(), result, self.bound.to_string(), outcome.into()]
    }
}

/// Judges every target for which the table has figures.
pub fn verdicts(table: &Table) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    for measure in table.measures() {
        let mut groups = table.groups(measure);
        groups.retain(|&(group, _)| group != Group::Vectorised);
        for &Target { scope, bound } in measure.targets() {
            let mut judge = |subject, ratio| verdicts.push(Verdict { measure, subject, ratio, bound });
            match scope {
                Scope::Only(name) => {
                    for row in table.rows_of(measure).filter(|row| row.name == name) {
                        judge(name.into(), row.comparison.ratio);
                    }
                }
                Scope::Mean => {
                    for (group, rows) in &groups {
                        judge(table::coverage(*group, rows), table::mean(rows).ratio);
                    }
                }
                Scope::Each => {
                    let own: Vec<_> = table.rows_of(measure).filter(|row| row.group.is_none()).collect();
                    for (set, rows) in groups.iter().map(|(group, rows)| (group.name(), rows)).chain([("all", &own)]) {
                        let ratios = rows.iter().map(|row| (&row.name, row.comparison.ratio));
                        let worst = ratios.max_by(|a, b| bound.shortfall(a.1).total_cmp(&bound.shortfall(b.1)));
                        if let Some((name, ratio)) = worst {
                            judge(format!("worst of {set}: {name}"), ratio);
                        }
                    }
                }
            }
        }
    }
    verdicts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_target_is_judged_on_its_own_programs() {
        let table = Table::of(&[
            (Measure::CompileTime, "lua", 1.0, 49.0),
            (Measure::CompileTime, "zstd", 1.0, 51.0),
            (Measure::RunTime, "lua", 1.2, 1.0),
            (Measure::RunTime, "zlib", 1.0, 1.2),
            (Measure::RunTime, "floats", 4.0, 1.0),
            (Measure::PeakMemory, "sqlite", 1.0, 2.0),
            (Measure::PeakMemory, "lua", 2.0, 1.0),
            (Measure::Threads, "sqlite", 1.6, 2.0),
            (Measure::ScalingTime, "block_chain", 10.0, 1.0),
            (Measure::ScalingTime, "loop_nest", 16.0, 1.0),
        ]);
        let lines: Vec<_> = verdicts(&table).iter().map(|verdict| verdict.cells().join(" | ")).collect();
        let expected = [
            "compile-time | corpus, 1 of 5 | 49.0 x | at least 50 x | MISSED",
            "compile-time | held-out, 1 of 5 | 51.0 x | at least 50 x | met",
            "run-time | corpus, 2 of 5 | 1.000 | at most 1.02 | met",
            "run-time | worst of corpus: lua | 1.200 | at most 1.15 | MISSED",
            "peak-memory | sqlite | 0.500 | at most 0.50 | met",
            "threads | sqlite | 0.800 | at least 0.85 | MISSED",
            "scaling-time | worst of all: loop_nest | 16.000 | at most 15.00 | MISSED",
        ];
        assert_eq!(lines, expected);
    }
}
