//! Each real program of the corpus prints what its gcc build prints.

use std::env;

use libtest_mimic::Trial;
use vct_fixtures::FULL_TESTS_VARIABLE;
use vct_fixtures::corpus::Group;

use crate::vct::{Build, Level};
use crate::{determinism, trial};

pub fn trials() -> Vec<Trial> {
    let is_full = env::var_os(FULL_TESTS_VARIABLE).is_some();
    let mut trials = Vec::new();
    for program in Group::Corpus.programs() {
        for build in Build::all().filter(|build| is_full || build.level == Level::O2) {
            trials.push(trial(format!("corpus::{}::{build}", program.name), move |folder| {
                let built = program.build()?;
                built.check(&build.executable(&built.llvm_ir(), &["-lm"], folder)?)
            }));
        }
        trials.extend(determinism::trials(program.name, || Ok(program.build()?.llvm_ir())));
    }
    trials
}
