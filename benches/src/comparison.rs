//! Two figures and their ratio.

use serde::Serialize;

/// Our figure beside the peer's, in the unit of a measure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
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

    /// The geometric mean of each figure.
    pub fn mean(all: impl IntoIterator<Item = Self>) -> Self {
        let all: Vec<_> = all.into_iter().collect();
        let mean_of = |figure: fn(&Self) -> f64| geometric_mean(all.iter().map(figure));
        let is_sampled = all.iter().any(|one| one.noise.is_some());
        Self {
            ours: mean_of(|one| one.ours),
            peer: mean_of(|one| one.peer),
            ratio: mean_of(|one| one.ratio),
            noise: is_sampled.then(|| mean_of(|one| one.noise.unwrap_or(1.0))),
        }
    }
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}
