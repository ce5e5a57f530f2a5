//! Compares `vct` with LLVM on real C programs, side by side in one run. `cargo xtask bench` runs this.
//!
//! Everything that may use all cores comes first: building, checking outputs and counting instructions. The timed
//! runs follow, one process at a time.

mod checked_loops;
mod comptime;
mod embedding;
mod measure;
mod options;
mod sample;
mod scaling;
mod subject;
mod table;
mod text;

use std::process::ExitCode;

use anyhow::{Context, Result};
use vct_fixtures::process::in_parallel;

use crate::measure::Measure;
use crate::options::Options;
use crate::subject::Subject;
use crate::table::Table;

fn main() -> ExitCode {
    match Options::from_command_line().and_then(|options| compare(&options)) {
        Ok(table) => {
            print!("{table}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn compare(options: &Options) -> Result<Table> {
    let needs_programs = options.measures.iter().any(|measure| measure.own().is_none());
    let subjects = in_parallel(if needs_programs { &options.programs } else { &[] }, |program| {
        let subject = Subject::new(program.build()?, options)?;
        measure::prepare(&subject, options).context(program.name)?;
        Ok(subject)
    })?;
    let mut rows = Vec::new();
    for subject in &subjects {
        rows.extend(measure::take(subject, options).context(subject.program().name)?);
    }
    let take_own = |&measure: &Measure| measure.own().map(|take| Ok((measure, take(options)?)));
    Ok(Table { clock: options.clock, rows, own: options.measures.iter().filter_map(take_own).collect::<Result<_>>()? })
}
