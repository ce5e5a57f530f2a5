//! The ways of measuring that `cargo xtask bench`, `tune` and `guard` share.

#![deny(unsafe_code)]

pub mod comparison;
pub mod instructions;
pub mod sample;
pub mod text_size;
pub mod unit;
pub mod vct;

use std::process::ExitCode;

/// Ends a command, with its error if it has one.
pub fn exit(outcome: anyhow::Result<()>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
