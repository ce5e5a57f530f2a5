//! Fails when `vct` does more work or needs more memory than its baseline says. `cargo xtask guard` runs this.

mod baseline;
mod cases;
mod change;
mod toolchain;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use vct_benches::vct;
use vct_fixtures::paths;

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
        /// The vct to measure. The default is a release build of this checkout.
        optional --vct path: PathBuf
    };
    let path = flags.baseline.unwrap_or_else(|| paths::workspace().join("benches/baseline.json"));
    let recorded = (!flags.update).then(|| Baseline::read(&path)).transpose()?;
    let present =
        Baseline { toolchain: toolchain::describe()?, cases: cases::measure(&vct::named_or_built(flags.vct)?)? };
    match recorded {
        Some(recorded) => check(&recorded, &present),
        None => present.write(&path).inspect(|()| println!("wrote {}", path.display())),
    }
}

fn check(recorded: &Baseline, present: &Baseline) -> Result<()> {
    let changes = change::between(recorded, present)?;
    println!("{:<20}{:<18}{:>14}{:>14}{:>10}", "case", "figure", "baseline", "now", "change");
    changes.iter().for_each(|change| println!("{change}"));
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
        "vct is more than {TOLERANCE_PERCENT}% above its baseline\n`cg_annotate {}` shows where the instructions go. \
         If the cost is meant, run {UPDATE} and commit the baseline.",
        cases::folder().join("CASE/cachegrind.out").display()
    );
    if any(Outcome::Better) {
        eprintln!("\nnote: vct is more than {TOLERANCE_PERCENT}% below its baseline; run {UPDATE} to guard the gain");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rise_past_the_tolerance_fails() {
        let passes =
            |instructions, bytes| check(&Baseline::of("a", 1000, 100), &Baseline::of("a", instructions, bytes));
        assert!(passes(1030, 103).is_ok());
        assert!(passes(500, 50).is_ok());
        assert!(passes(1031, 50).is_err());
        assert!(passes(500, 104).is_err());
    }

    #[test]
    fn other_tools_do_not_excuse_a_rise() {
        let mut present = Baseline::of("a", 1100, 100);
        present.toolchain.insert("rustc".into(), "2.0.0".into());
        assert!(check(&Baseline::of("a", 1000, 100), &present).is_err());
    }
}
