//! The measures: what each one means, and how it is taken.

use std::str::FromStr;

use anyhow::Result;

use crate::options::Options;
use crate::sample::Pairs;
use crate::subject::{Side, Subject};
use crate::table::{Comparison, OwnRows, Row};
use crate::{checked_loops, comptime, embedding, scaling};

/// What a measure counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Seconds,
    Bytes,
    Instructions,
}

/// Takes a measure that has programs of its own in place of the chosen ones.
type Take = fn(&Options) -> Result<OwnRows>;

macro_rules! measures {
    ($($variant:ident $name:literal, $unit:ident against $peer:literal, $own:expr, $description:literal;)+) => {
        /// Something that is measured. Less is better in all of them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Measure { $($variant,)+ }

        impl Measure {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            pub fn unit(self) -> Unit {
                match self { $(Self::$variant => Unit::$unit,)+ }
            }

            pub fn peer(self) -> &'static str {
                match self { $(Self::$variant => $peer,)+ }
            }

            pub fn own(self) -> Option<Take> {
                match self { $(Self::$variant => $own,)+ }
            }

            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description,)+ }
            }
        }
    };
}

measures! {
    CompileTime "compile-time", Seconds against "llvm", None,
        "vct -O2 -j1 -S -emit-llvm against opt-22 -O2 -S, whole processes";
    PeakMemory "peak-memory", Bytes against "llvm", None, "the largest resident size of the two optimisers";
    RunTime "run-time", Seconds against "llvm", None, "the optimised programs, both through llc-22 -O2";
    Instructions "instructions", Instructions against "llvm", None,
        "executed by the optimised programs, counted by valgrind";
    Comptime "comptime", Seconds against "python", Some(comptime::take),
        "evaluating a constant against python3 on the same program, whole processes";
    CheckedLoops "checked-loops", Seconds against "c", Some(checked_loops::take),
        "HIR with checks on against unchecked C, both through gcc -O2";
    Embedding "embedding", Seconds against "llvm", Some(embedding::take),
        "builder calls to optimised C text, against LLVM's C API and default<O2>, warm and in process";
    ScalingTime "scaling-time", Seconds against "tenth", Some(scaling::time),
        "vct -O2 -S on 100,000 statements against 10,000, on a 2 MiB stack";
    ScalingMemory "scaling-memory", Bytes against "tenth", Some(scaling::memory), "the peak memory of the same";
}

impl FromStr for Measure {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().copied().find(|measure| measure.name() == name);
        let names: Vec<_> = Self::ALL.iter().map(|measure| measure.name()).collect();
        found.ok_or_else(|| format!("no measure is called `{name}`; choose from {}", names.join(", ")))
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
