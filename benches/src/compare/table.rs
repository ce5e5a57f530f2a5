//! The results of a run, apart from how they are shown.

use vct_fixtures::corpus::{Group, Program};

use crate::measure::Measure;
use crate::sample::Clock;

/// Our figure beside the peer's, in the unit of a measure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    pub ours: f64,
    pub peer: f64,
    /// Ours over the peer's. For sampled figures it is the median over pairs, so it may differ from `ours / peer`.
    pub ratio: f64,
    /// The same ratio for ours against itself, where runs differ.
    pub noise: Option<f64>,
}

impl Comparison {
    /// Compares figures that are the same on every run.
    pub fn exact(ours: f64, peer: f64) -> Self {
        Self { ours, peer, ratio: ours / peer, noise: None }
    }

    /// The geometric mean of each figure over some rows.
    pub fn mean(rows: &[&Row]) -> Self {
        let figures = || rows.iter().map(|row| row.comparison);
        Self {
            ours: geometric_mean(figures().map(|row| row.ours)),
            peer: geometric_mean(figures().map(|row| row.peer)),
            ratio: geometric_mean(figures().map(|row| row.ratio)),
            noise: figures()
                .map(|row| row.noise)
                .collect::<Option<Vec<_>>>()
                .map(|all| geometric_mean(all.into_iter())),
        }
    }
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

/// One measure of one program.
#[derive(Debug)]
pub struct Row {
    pub measure: Measure,
    pub program: &'static Program,
    pub comparison: Comparison,
}

/// The results of a measure that has programs of its own, by name.
pub type OwnRows = Vec<(String, Comparison)>;

/// Everything that one run measured.
#[derive(Debug)]
pub struct Table {
    pub clock: Clock,
    pub rows: Vec<Row>,
    pub own: Vec<(Measure, OwnRows)>,
}

impl Table {
    /// The rows of a measure, for each group of programs that has any. Groups are never averaged together.
    pub fn groups(&self, measure: Measure) -> Vec<(Group, Vec<&Row>)> {
        let rows_of = |group| self.rows.iter().filter(move |row| row.measure == measure && row.program.group == group);
        let groups = Group::ALL.into_iter().map(|group| (group, rows_of(group).collect::<Vec<_>>()));
        groups.filter(|(_, rows)| !rows.is_empty()).collect()
    }
}
