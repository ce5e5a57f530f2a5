//! What figures count, and how they are written.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    Seconds,
    Bytes,
    Instructions,
    /// Work done in a given time, over that of one thread.
    SpeedUp,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        const KIB: f64 = 1024.0;
        match self {
            Self::Seconds if value < 1e-5 => format!("{:.2} ns", value * 1e9),
            Self::Seconds if value < 0.1 => format!("{:.3} ms", value * 1e3),
            Self::Seconds => format!("{value:.3} s"),
            Self::Bytes if value < 4.0 * KIB => format!("{value:.0} B"),
            Self::Bytes if value < 4.0 * KIB * KIB => format!("{:.1} KiB", value / KIB),
            Self::Bytes => format!("{:.1} MiB", value / KIB / KIB),
            Self::Instructions => format!("{:.1} M", value / 1e6),
            Self::SpeedUp => format!("{value:.2} x"),
        }
    }
}
