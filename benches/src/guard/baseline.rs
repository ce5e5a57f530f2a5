//! The figures that are guarded, and their file.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::UPDATE;
use crate::toolchain::Toolchain;

/// What one compilation costs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cost {
    pub peak_arena_bytes: u64,
    /// The instructions of each.
    pub stages: BTreeMap<String, u64>,
}

impl Cost {
    pub fn instructions(&self) -> u64 {
        self.stages.values().sum()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Baseline {
    pub toolchain: Toolchain,
    pub compilations: BTreeMap<String, Cost>,
    /// The instructions that each generated program executes.
    pub programs: BTreeMap<String, u64>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
        read().with_context(|| format!("cannot read the baseline {}, which {UPDATE} writes", path.display()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        fs::write(path, serde_json::to_string_pretty(self)? + "\n")
            .with_context(|| format!("cannot write {}", path.display()))
    }

    #[cfg(test)]
    pub fn of(case: &str, [parse, passes]: [u64; 2], peak_arena_bytes: u64, executed: u64) -> Self {
        let cost = Cost { peak_arena_bytes, stages: [("parse".into(), parse), ("passes".into(), passes)].into() };
        Self {
            toolchain: Toolchain::new(),
            compilations: [(case.into(), cost)].into(),
            programs: [(case.into(), executed)].into(),
        }
    }
}
