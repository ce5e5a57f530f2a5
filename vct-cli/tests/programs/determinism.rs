//! The text that a back end writes is the same bytes on every run and at every `-j`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use vct_fixtures::process::{Run, check_same};

use crate::trial;
use crate::vct::{Build, Level};

/// The runs that are compared with a first one at `-j1`.
const THREAD_COUNTS: [u32; 7] = [1, 2, 3, 4, 8, 16, 16];

/// A test for each back end. `input` is called only when one runs, since making the file may be slow.
pub fn trials(name: &str, input: impl Fn() -> Result<PathBuf> + Clone + Send + 'static) -> [Trial; 2] {
    Build::at(Level::O2).map(|build| {
        let input = input.clone();
        trial(format!("determinism::{name}::{build}"), move |folder| check(build, &input()?, folder))
    })
}

fn check(build: Build, input: &Path, folder: &Path) -> Result<()> {
    let output = folder.join("output");
    let text_at = |threads: u32| -> Result<Vec<u8>> {
        build.command(input)?.arg(format!("-j{threads}")).arg("-S").arg("-o").arg(&output).read()?;
        let text = fs::read(&output)?;
        fs::remove_file(&output)?;
        Ok(text)
    };
    let first = text_at(1)?;
    ensure!(!first.is_empty(), "the output is empty");
    for threads in THREAD_COUNTS {
        check_same(&first, &text_at(threads)?).with_context(|| format!("-j{threads} differs from the first run"))?;
    }
    Ok(())
}
