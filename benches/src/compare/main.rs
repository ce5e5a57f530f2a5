//! Compares `vct` with its peers on real C programs, side by side in one run. `cargo xtask bench` runs this.
//!
//! Everything that may use all cores comes first: building, checking outputs and counting instructions. The timed
//! runs follow, one process at a time.

#![deny(unsafe_code)]

mod batches;
mod builds;
mod checked_loops;
mod comptime;
mod cranelift;
mod embedding;
mod language;
mod library;
mod measure;
mod options;
mod pipeline;
mod report;
mod scaling;
mod subject;
mod table;
mod take;
mod target;
mod threads;
mod thunk;

use std::process::ExitCode;

use anyhow::{Context, Result};
use vct_fixtures::process::in_parallel;

use crate::measure::Method;
use crate::options::Options;
use crate::subject::Subject;
use crate::table::Table;

fn main() -> ExitCode {
    vct_benches::exit(Options::from_command_line().and_then(|options| {
        let table = compare(&options)?;
        print!("{table}");
        report::write_files(&table, &options.report_folder)
    }))
}

fn compare(options: &Options) -> Result<Table> {
    let subjects = in_parallel(&options.programs, |program| {
        let subject = Subject::new(program.build()?, options)?;
        take::prepare(&subject, options).context(program.name)?;
        Ok(subject)
    })?;
    let mut table = Table { clock: options.clock, vct_flags: options.vct_flags.clone(), rows: Vec::new() };
    for subject in &subjects {
        table.rows.extend(take::measures(subject, options).context(subject.program().name)?);
    }
    for &measure in &options.measures {
        if let Method::Own(_, take) = measure.method() {
            table.add_own(measure, take(options).context(measure.name())?);
        }
    }
    Ok(table)
}
