//! The measures: what each one means, and how it is taken.

use std::str::FromStr;

use anyhow::Result;

use crate::options::Options;
use crate::sample::Pairs;
use crate::subject::{Side, Subject};
use crate::table::{Comparison, Row};

/// Something that is measured for each program. Less is better in all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    CompileTime,
    PeakMemory,
    RunTime,
    Instructions,
    Comptime,
    CheckedLoops,
}

/// What a measure counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Seconds,
    Bytes,
    Instructions,
}

impl Measure {
    pub const ALL: [Self; 6] =
        [Self::CompileTime, Self::PeakMemory, Self::RunTime, Self::Instructions, Self::Comptime, Self::CheckedLoops];

    pub fn name(self) -> &'static str {
        match self {
            Self::CompileTime => "compile-time",
            Self::PeakMemory => "peak-memory",
            Self::RunTime => "run-time",
            Self::Instructions => "instructions",
            Self::Comptime => "comptime",
            Self::CheckedLoops => "checked-loops",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::CompileTime => "vct -O2 -j1 -S -emit-llvm against opt-22 -O2 -S, whole processes",
            Self::PeakMemory => "the largest resident size of the two optimisers",
            Self::RunTime => "the optimised programs, both through llc-22 -O2",
            Self::Instructions => "executed by the optimised programs, counted by valgrind",
            Self::Comptime => "evaluating a constant against python3 on the same program, whole processes",
            Self::CheckedLoops => "HIR with checks on against unchecked C, both through gcc -O2",
        }
    }

    /// Whether it has programs of its own in place of the chosen ones.
    pub fn has_own_programs(self) -> bool {
        matches!(self, Self::Comptime | Self::CheckedLoops)
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::CompileTime | Self::RunTime | Self::Comptime | Self::CheckedLoops => Unit::Seconds,
            Self::PeakMemory => Unit::Bytes,
            Self::Instructions => Unit::Instructions,
        }
    }
}

impl FromStr for Measure {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|measure| measure.name() == name);
        found.ok_or_else(|| {
            format!("no measure is called `{name}`; choose from {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

/// Does the slow work that the chosen measures need and that other work on the machine cannot disturb.
pub fn prepare(subject: &Subject, options: &Options) -> Result<()> {
    for side in Side::BOTH {
        if options.wants(Measure::RunTime) || options.wants(Measure::Instructions) {
            subject.build(side)?;
        }
        if options.wants(Measure::Instructions) {
            subject.count_instructions(side)?;
        }
    }
    Ok(())
}

/// Takes the chosen measures of a prepared program.
pub fn take(subject: &Subject, options: &Options) -> Result<Vec<Row>> {
    let program = subject.program();
    let mut results = Vec::new();
    if options.wants(Measure::CompileTime) || options.wants(Measure::PeakMemory) {
        eprintln!("{}: timing the optimisers", program.name);
        let pairs = Pairs::run(options.compile_pairs, |side| subject.optimiser(side))?;
        results.push((Measure::CompileTime, pairs.compare(|usage| usage.seconds(options.clock))));
        results.push((Measure::PeakMemory, pairs.compare(|usage| usage.peak_bytes as f64)));
    }
    if options.wants(Measure::RunTime) {
        eprintln!("{}: timing the programs", program.name);
        let pairs = Pairs::run(options.run_pairs, |side| Ok(subject.workload(side)))?;
        results.push((Measure::RunTime, pairs.compare(|usage| usage.seconds(options.clock))));
    }
    if options.wants(Measure::Instructions) {
        let (ours, peer) = (subject.count_instructions(Side::Ours)?, subject.count_instructions(Side::Peer)?);
        results.push((Measure::Instructions, Comparison::exact(ours as f64, peer as f64)));
    }
    results.retain(|&(measure, _)| options.wants(measure));
    Ok(results.into_iter().map(|(measure, comparison)| Row { measure, program, comparison }).collect())
}
