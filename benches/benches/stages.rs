//! The time that each stage of the compiler takes on a real program, on one thread at `-O2`.
//!
//! A pass means something only on the code that the passes before it leave. So each measurement compiles the whole
//! program, and reads one stage's share from the time report. Name stages to measure only those:
//! `cargo bench -p vct-benches --bench stages -- pass/inline`.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use anyhow::Result;
use criterion::{Criterion, SamplingMode};
use vct_codegen::config::{Backend, Config, Level};
use vct_codegen::driver::{Build, Product};
use vct_fixtures::corpus;
use vct_ir::support::timing::Stage;

const PROGRAM: &str = "zlib";

/// The program in one of the input formats, which the name's extension tells.
struct Source {
    name: &'static str,
    text: Arc<[u8]>,
}

impl Source {
    fn build<'a>(&self, config: &'a Config) -> Build<'a> {
        let mut build = Build::new(config);
        build.source(self.name, self.text.clone());
        build
    }

    fn time_in(&self, stage: Stage, product: Product, config: &Config) -> Duration {
        let build = self.build(config);
        let report = if stage == Stage::Parse { build.check() } else { build.write_to(product, &mut io::sink()) };
        let report = report.expect("the program compiles");
        let (_, usage) = report.times().iter().find(|&(timed, _)| timed == stage).expect("the stage runs");
        usage.time
    }
}

fn config_for(backend: Backend) -> Config {
    let mut config = Config::new();
    config
        .set_level(Level::O2)
        .set_backend(backend)
        .set_jobs(NonZeroUsize::MIN)
        .apply_flags(["-ftime-report"])
        .unwrap();
    config
}

fn measure(criterion: &mut Criterion, [group, name]: [&str; 2], source: &Source, stage: Stage, backend: Backend) {
    let config = config_for(backend);
    let product = if backend == Backend::Native { Product::Object } else { Product::Text };
    criterion.benchmark_group(group).sampling_mode(SamplingMode::Flat).bench_function(name, |bencher| {
        bencher.iter_custom(|iterations| (0..iterations).map(|_| source.time_in(stage, product, &config)).sum());
    });
}

fn main() -> Result<()> {
    let program = corpus::select(&[PROGRAM.to_owned()])?[0].build()?;
    let llvm = Source { name: "program.ll", text: fs::read(program.llvm_ir())?.into() };
    let mut printed = Vec::new();
    llvm.build(&Config::new()).write_to(Product::Hir, &mut printed)?;
    let hir = Source { name: "program.vct", text: printed.into() };

    let criterion = &mut Criterion::default().sample_size(20).configure_from_args();
    measure(criterion, ["parse", "hir"], &hir, Stage::Parse, Backend::C);
    measure(criterion, ["parse", "llvm"], &llvm, Stage::Parse, Backend::C);
    for stage in [Stage::Check, Stage::Plan, Stage::Lower, Stage::Analyse] {
        measure(criterion, ["stage", stage.name()], &llvm, stage, Backend::C);
    }
    // The passes that a report does not list are part of `stage/plan` or `stage/analyse`.
    for (stage, _) in llvm.build(&config_for(Backend::C)).write_to(Product::Text, &mut io::sink())?.times().iter() {
        if let Stage::Pass(pass) = stage {
            measure(criterion, ["pass", pass.name], &llvm, stage, Backend::C);
        }
    }
    measure(criterion, ["emit", "c"], &llvm, Stage::Emit, Backend::C);
    measure(criterion, ["emit", "llvm"], &llvm, Stage::Emit, Backend::Llvm);
    for stage in [Stage::Legalise, Stage::Select, Stage::Allocate, Stage::Place, Stage::Encode] {
        measure(criterion, ["native", stage.name()], &llvm, stage, Backend::Native);
    }
    measure(criterion, ["emit", "object"], &llvm, Stage::Emit, Backend::Native);
    criterion.final_summary();
    Ok(())
}
