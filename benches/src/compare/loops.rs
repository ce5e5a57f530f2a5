//! Times each loop of the program `loops` alone, so that no slow one hides behind the others.

use anyhow::{Context, Result};
use vct_benches::comparison::Comparison;
use vct_benches::sample::{Pairs, Side};
use vct_fixtures::corpus;

use crate::options::Options;
use crate::pipeline::{Level, Pipeline};
use crate::subject::Subject;
use crate::table::{MEAN, OwnRows};

const PEER: Pipeline = Pipeline::Clang(Level::O2);

pub fn natively(options: &Options) -> Result<OwnRows> {
    take(Pipeline::Native(Level::O2), options)
}

pub fn through_llvm(options: &Options) -> Result<OwnRows> {
    take(Pipeline::VctClang(Level::O2), options)
}

fn take(ours: Pipeline, options: &Options) -> Result<OwnRows> {
    let built = corpus::select(&["loops".into()])?[0].build()?;
    // It has a line for each loop, in order, which starts with its name.
    let expected = std::fs::read_to_string(built.expected_output())?;
    let subject = Subject::new(built, options)?;
    [ours, PEER].into_iter().try_for_each(|pipeline| subject.build(pipeline))?;
    let mut rows = OwnRows::new();
    for (number, line) in expected.lines().enumerate() {
        let (name, _) = line.split_once(' ').context("a loop has no checksum")?;
        eprintln!("{name}: timing the loops of {ours} and {PEER}");
        let pairs = Pairs::run(options.run_pairs, |side| {
            let mut command = subject.workload(if side == Side::Ours { ours } else { PEER });
            command.arg(number.to_string());
            Ok(command)
        })?;
        rows.push((name.into(), pairs.compare(|usage| usage.seconds(options.clock))));
    }
    rows.push((MEAN.into(), Comparison::mean(rows.iter().map(|(_, comparison)| *comparison))));
    Ok(rows)
}
