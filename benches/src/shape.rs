//! Prints one of the scaling benchmark's programs, for profiling: `cargo run --bin shape -- NAME SIZE`.

#![forbid(unsafe_code)]

use std::env;

use anyhow::{Context, Result};
use vct_fixtures::shapes;

fn main() -> Result<()> {
    let names: Vec<_> = shapes::ALL.iter().map(|shape| shape.name).collect();
    let usage = || format!("usage: shape NAME SIZE, where NAME is one of {}", names.join(" "));
    let (name, size) = env::args().nth(1).zip(env::args().nth(2)).with_context(usage)?;
    let shape = shapes::ALL.iter().find(|shape| shape.name == name).with_context(usage)?;
    print!("{}", (shape.generate)(size.parse()?));
    Ok(())
}
