//! End-to-end tests: the real `vct` builds programs, which then run and must print what is expected.
//!
//! The tests come from the folders of `fixtures/`, so adding a program there adds its tests. Their names can be
//! filtered: `cargo test -p vct-cli --test programs -- cases::computed-goto`.

mod aarch64;
mod assembly;
mod c_libraries;
mod cases;
mod clang_flags;
mod corpus;
mod determinism;
mod generated_c;
mod hazards;
mod intrinsics;
mod library;
mod llvm_versions;
mod operations;
mod parts;
mod passes;
mod safeguards;
mod samples;
mod signatures;
mod stack;
mod toggles;
mod uncaught;
mod vct;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};

fn main() -> Result<ExitCode> {
    // The slowest come first, so that the threads finish together.
    let suites = [
        corpus::trials(),
        signatures::trials(),
        aarch64::trials()?,
        assembly::trials(),
        parts::trials()?,
        c_libraries::trials(),
        samples::trials()?,
        cases::trials()?,
        clang_flags::trials()?,
        hazards::trials()?,
        safeguards::trials(),
        intrinsics::trials(),
        stack::trials(),
        library::trials()?,
        passes::trials()?,
        toggles::trials(),
        uncaught::trials(),
        llvm_versions::trials(),
        operations::trials(),
        generated_c::trials()?,
    ];
    let mut trials: Vec<_> = suites.into_iter().flatten().collect();
    trials.push(hazards::manual(&trials));
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

/// A test that works in an empty folder of its own.
fn trial(name: String, test: impl FnOnce(&Path) -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test(tempfile::tempdir()?.path()).map_err(|error| format!("{error:#}").into()))
}

/// The name of a fixture, without its folder and extension.
fn name_of(fixture: &Path) -> String {
    fixture.file_stem().unwrap_or_default().display().to_string()
}
