//! Tests of the text format.

mod built;
mod errors;
mod input;
mod literals;
mod llvm;
mod reference;
mod round_trip;

use std::path::Path;
use std::{env, fs};

use vct_ir::config::Config;
use vct_ir::context::Context;
use vct_ir::diag::Diagnostics;
use vct_ir::hir::Module;

/// Setting it makes the tests rewrite the files of expected text, for a person to review.
const UPDATE_VARIABLE: &str = "UPDATE_EXPECT";

const HEADER: &str = "vct 1;\nmodule test;\n";

fn context() -> Context {
    Context::new(Config::new())
}

fn parse(source: impl Into<Vec<u8>>) -> Result<Module, Diagnostics> {
    context().parse("test.vct", source.into())
}

#[track_caller]
fn parse_valid(source: impl Into<Vec<u8>>) -> Module {
    parse(source).unwrap_or_else(|errors| panic!("{errors}"))
}

fn print(module: &Module) -> String {
    let mut out = Vec::new();
    module.print(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// One line for each error, and one for its remedy.
fn errors_of(source: impl Into<Vec<u8>>) -> String {
    let Err(errors) = parse(source) else { panic!("the text has no error") };
    let lines = errors.iter().map(|error| {
        let remedy = error.remedy().map(|remedy| format!("    {remedy}\n")).unwrap_or_default();
        format!("{}: {}: {}\n{remedy}", error.location().unwrap(), error.code().name(), error.message())
    });
    lines.collect()
}

#[track_caller]
fn assert_file_holds(path: &Path, found: &str) {
    if env::var_os(UPDATE_VARIABLE).is_some() {
        fs::write(path, found).unwrap();
    }
    let expected = fs::read_to_string(path).unwrap_or_default();
    assert!(expected == found, "{} is out of date; set {UPDATE_VARIABLE}=1 to make it:\n{found}", path.display());
}
