//! Fails when a stage of libVCT, or a program that it generates, does more work than the baseline says, or when a
//! compilation needs more memory. `cargo xtask guard` runs this.

#![forbid(unsafe_code)]

mod baseline;
mod change;
mod compilations;
mod programs;
mod stages;
mod toolchain;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use vct_fixtures::paths;
use xtask::packaging;

use crate::baseline::Baseline;
use crate::change::{Outcome, TOLERANCE_PERCENT};

const UPDATE: &str = "`cargo xtask guard --update`";

fn main() -> ExitCode {
    vct_benches::exit(guard())
}

fn guard() -> Result<()> {
    let flags = xflags::parse_or_exit! {
        /// Write the present figures as the baseline.
        optional --update
        /// The baseline to read or write. The default is benches/baseline.json.
        optional --baseline path: PathBuf
    };
    let path = flags.baseline.unwrap_or_else(|| paths::workspace().join("benches/baseline.json"));
    let recorded = (!flags.update).then(|| Baseline::read(&path)).transpose()?;
    // The library is what ships, so it is what is counted. The command gives the same code and the same arena in any build.
    let (library, vct) = (packaging::release_libraries()?, paths::built_vct()?);
    let compilations = compilations::measure(&library, &vct)?;
    let present = Baseline { toolchain: toolchain::describe()?, compilations, programs: programs::measure(&vct)? };
    match recorded {
        Some(recorded) => check(&recorded, &present),
        None => present.write(&path).inspect(|()| println!("wrote {}", path.display())),
    }
}

fn check(recorded: &Baseline, present: &Baseline) -> Result<()> {
    let changes = change::between(recorded, present)?;
    println!("{:<24}{:<22}{:>14}{:>14}{:>10}", "case", "figure", "baseline", "now", "change");
    changes.iter().filter(|change| change.is_worth_showing()).for_each(|change| println!("{change}"));
    let differences = toolchain::differences(&recorded.toolchain, &present.toolchain);
    if !differences.is_empty() {
        eprintln!(
            "\nwarning: the baseline was recorded with other tools, which may cause or hide a change:\n  {}\n\
             To judge a change with these tools, run {UPDATE} on the commit before it, and the guard on the change.\n\
             Commit that baseline only if CI has moved to these tools too.",
            differences.join("\n  ")
        );
    }
    let any = |outcome| changes.iter().any(|change| change.outcome() == outcome);
    ensure!(
        !any(Outcome::Worse),
        "a figure is more than {TOLERANCE_PERCENT}% above its baseline\nThe profiles in {} show where the instructions go. \
         If the cost is meant, run {UPDATE} and commit the baseline.",
        compilations::folder().display()
    );
    if any(Outcome::Better) {
        eprintln!(
            "\nnote: a figure is more than {TOLERANCE_PERCENT}% below its baseline; run {UPDATE} to guard the gain"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rise_past_the_tolerance_fails() {
        let recorded = Baseline::of("a", [600, 400], 100, 100);
        let passes = |stages, bytes, executed| check(&recorded, &Baseline::of("a", stages, bytes, executed)).is_ok();
        assert!(passes([618, 412], 103, 103));
        assert!(passes([300, 200], 50, 50));
        assert!(!passes([500, 413], 100, 100), "a gain in one stage hides a loss in another");
        assert!(!passes([600, 400], 104, 100));
        assert!(!passes([600, 400], 100, 104));
    }

    #[test]
    fn other_tools_do_not_excuse_a_rise() {
        let mut present = Baseline::of("a", [700, 400], 100, 100);
        present.toolchain.insert("rustc".into(), "2.0.0".into());
        assert!(check(&Baseline::of("a", [600, 400], 100, 100), &present).is_err());
    }
}
