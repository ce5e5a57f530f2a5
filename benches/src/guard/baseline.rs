//! The figures that are guarded, and their file.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::UPDATE;
use crate::toolchain::Toolchain;

/// What one compilation costs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cost {
    pub instructions: u64,
    pub peak_arena_bytes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Baseline {
    pub toolchain: Toolchain,
    pub cases: BTreeMap<String, Cost>,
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
    pub fn of(case: &str, instructions: u64, peak_arena_bytes: u64) -> Self {
        Self { toolchain: Toolchain::new(), cases: [(case.into(), Cost { instructions, peak_arena_bytes })].into() }
    }
}
