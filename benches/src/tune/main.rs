//! Finds the budgets and passes that suit some programs. `cargo xtask tune` runs this.
//!
//! Each setting is tried alone against the base flags, which shows what it is worth. Settings interact, so the best of
//! every knob are then tried together, and the flags that are advised have always been measured as a whole.

#![forbid(unsafe_code)]

mod knob;
mod options;
mod program;
mod report;
mod trial;
mod variant;

use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::options::Options;
use crate::report::Report;
use crate::trial::Base;
use crate::variant::Symptom;

fn main() -> ExitCode {
    vct_benches::exit(Options::from_command_line().and_then(|options| tune(&options)))
}

fn tune(options: &Options) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let base = Base::new(options, scratch.path())?;
    let (mut trials, mut winners) = (Vec::new(), Vec::new());
    for knob in &options.knobs {
        let tried = knob.settings.iter().map(|flag| base.try_flags(vec![flag.clone()])).collect::<Result<Vec<_>>>()?;
        winners.extend(trial::best(&tried, options.goal).map(|trial| trial.flags[0].clone()));
        trials.extend(tried);
    }
    if winners.len() > 1 {
        trials.push(base.try_flags(winners)?);
    }
    print!("{}", Report { options, trials: &trials });
    let is_wrong =
        trials.iter().any(|trial| trial.outcome.as_ref().is_err_and(|failure| failure.symptom == Symptom::Wrong));
    ensure!(!is_wrong, "some flags change what a program does: either it has undefined behaviour, or vct has a fault");
    Ok(())
}
