//! Writes the language-shaped program as `STEM.vct` and `STEM.c`: `cargo run --bin large-program -- LINES STEM [SEED]`.

#![forbid(unsafe_code)]

use std::{env, fs};

use anyhow::{Context, Result};
use vct_fixtures::large_program;

fn main() -> Result<()> {
    let (lines, stem) = env::args().nth(1).zip(env::args().nth(2)).context("usage: large-program LINES STEM [SEED]")?;
    let seed = env::args().nth(3).map_or(Ok(0), |seed| seed.parse())?;
    let program = large_program::generate(lines.parse()?, seed);
    fs::write(format!("{stem}.vct"), program.hir)?;
    Ok(fs::write(format!("{stem}.c"), program.c)?)
}
