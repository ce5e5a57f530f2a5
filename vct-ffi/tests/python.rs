//! The Python package, as a wheel in a fresh virtual environment, and the pages about it.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use vct_fixtures::process::{Run, check_same};
use xtask::packaging;
use xtask::python::{self, Environment, blocks_of};

fn install(folder: &Path) -> Result<Environment> {
    Environment::with_wheel(folder.join("environment"), &python::write_wheel(&packaging::for_tests()?, folder)?)
}

#[test]
fn the_generated_modules_are_current() -> Result<()> {
    python::tool("generate.py")?.arg("--check").read().map(drop)
}

#[test]
fn the_package_passes_its_tests() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut tests = install(folder.path())?.python();
    tests.args(["-X", "faulthandler", "-m", "unittest", "discover", "--start-directory"]);
    tests.arg(python::folder().join("tests")).read().map(drop)
}

#[test]
fn the_pages_do_what_they_say() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let environment = install(folder.path())?;
    environment.python().arg("-c").arg(blocks_of("python.md", "python")?.concat()).read()?;

    environment.runs_the_tutorials_repl()?;
    let [source, program] = ["primes.tally", "primes"].map(|name| folder.path().join(name));
    fs::write(&source, blocks_of("tutorial.md", "tally")?.concat())?;
    environment.python().arg(environment.write_tutorial()?).arg(source).arg(&program).read()?;
    check_same(blocks_of("tutorial.md", "output")?.concat().as_bytes(), &Command::new(program).read()?)
}
