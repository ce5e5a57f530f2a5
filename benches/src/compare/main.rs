//! Compares `vct` with LLVM on real C programs, side by side in one run. `cargo xtask bench` runs this.
//!
//! Everything that may use all cores comes first: building, checking outputs and counting instructions. The timed
//! runs follow, one process at a time.

mod checked_loops;
mod comptime;
mod measure;
mod options;
mod sample;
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
    let needs_programs = options.measures.iter().any(|measure| !measure.has_own_programs());
    let subjects = in_parallel(if needs_programs { &options.programs } else { &[] }, |program| {
        let subject = Subject::new(program.build()?, options)?;
        measure::prepare(&subject, options).context(program.name)?;
        Ok(subject)
    })?;
    let mut rows = Vec::new();
    for subject in &subjects {
        rows.extend(measure::take(subject, options).context(subject.program().name)?);
    }
    let comptime = if options.wants(Measure::Comptime) { comptime::take(options)? } else { Vec::new() };
    let checked_loops = if options.wants(Measure::CheckedLoops) { checked_loops::take(options)? } else { Vec::new() };
    Ok(Table { clock: options.clock, rows, comptime, checked_loops })
}
