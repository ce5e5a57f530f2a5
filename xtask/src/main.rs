//! The project's development tasks, run as `cargo xtask TASK`.

#![forbid(unsafe_code)]

mod cross;
mod emulated_jit;
mod hosts;
mod installs;
mod packages;
mod tarball;

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use vct_fixtures::corpus::{self, Group};
use vct_fixtures::process::{Run, in_parallel};
use vct_fixtures::tool::Tool;
use vct_fixtures::{FULL_TESTS_VARIABLE, UPDATE_HEADER_VARIABLE, paths};
use xtask::{packaging, python};

const USAGE: &str = "\
usage: cargo xtask TASK

  test [--full]      Check formatting, run clippy, every test and the guard. --full adds the corpus at -O0, more
                     combinations of compilers and flags, `installs`, `emulated-jit` and `hosts`.
  installs           Install from git, from the packaged crates, from the tarball and with pip, and run a program
                     with each.
  emulated-jit       Build the command and the libraries for AArch64, and test the JIT there under qemu.
  hosts              Type-check the command and the libraries for macOS and Windows.
  dist               Write the command, the C libraries and their header to target/dist, and a tarball and the Python
                     wheel beside it.
  wheel [--debug]    Write just the wheel, and print its path. --debug builds its library in the dev profile.
  header             Rewrite vct-ffi/include/vctc.h from the C API's source, and the Python modules that follow from it.
  corpus [NAME...]   Build real C programs as LLVM IR under target/corpus. A name is a program, a group
                     (corpus, the default; held-out; vectorised) or all.
  bench [OPTION...]  Compare vct with its peers on those programs. See `cargo xtask bench --help`.
  tune OPTION...     Find the best budgets and passes for those programs or yours. See `cargo xtask tune --help`.
  guard [--update]   Fail if a stage's or a generated program's instructions, or memory, are over 3% above
                     benches/baseline.json, or rewrite that.
  fuzz [MODE...]     Look for faults with generated inputs. See `cargo xtask fuzz --help`.

Each task but `wheel` first installs the Debian packages that it lacks, or prints the command that does.";

#[derive(Clone, Copy, PartialEq)]
enum Suite {
    Usual,
    Full,
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["test"] => test(Suite::Usual),
        ["test", "--full"] => test(Suite::Full),
        ["dist"] => tarball::build().map(drop),
        ["wheel"] => wheel(packaging::release_libraries, ""),
        ["wheel", "--debug"] => wheel(packaging::debug_libraries, "debug"),
        ["installs"] => installs::check(),
        ["emulated-jit"] => emulated_jit::check(),
        ["hosts"] => hosts::check(),
        ["header"] => header(),
        ["corpus", ..] => build_corpus(&arguments[1..]),
        ["bench", ..] => measure("compare", &[Tool::FOR_DIST, Tool::FOR_BENCHMARKS].concat(), &arguments[1..]),
        ["tune", ..] => measure("tune", Tool::FOR_TUNING, &arguments[1..]),
        ["guard", ..] => guard(&arguments[1..]),
        ["fuzz", ..] => fuzz(&arguments[1..]),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments);
    command
}

fn test(suite: Suite) -> Result<()> {
    packages::install_missing(&[Tool::FOR_CORPUS, Tool::FOR_DIST, Tool::FOR_TESTS, Tool::FOR_GUARD].concat())?;
    env::set_current_dir(paths::workspace())?;
    cargo(&["fmt", "--all", "--check"]).run()?;
    // The release libraries keep to one core for minutes, so they fill the gaps of the rest. The guard reports their failure.
    let mut release = packaging::release_build().env("CARGO_TERM_QUIET", "true").spawn()?;
    let outcome = lint(suite).and_then(|()| run_tests_and_guard(suite));
    if outcome.is_err() {
        release.kill()?;
    }
    release.wait()?;
    outcome?;
    if suite == Suite::Full {
        installs::check()?;
        emulated_jit::check()?;
        hosts::check()?;
    }
    Ok(())
}

fn lint(suite: Suite) -> Result<()> {
    let mut clippy =
        cargo(&["clippy", "--locked", "--workspace", "--all-targets", "--features=vct-fuzz-parsers/targets"]);
    // Only two benchmarks need Cranelift, which takes long to check.
    clippy.args((suite == Suite::Full).then_some("--features=vct-benches/cranelift"));
    clippy.args(["--", "-D", "warnings"]).run()?;
    lint_python()?;
    lint_javascript()
}

fn run_tests_and_guard(suite: Suite) -> Result<()> {
    // The tests would build the corpus themselves, but with all their threads waiting for one program at a time.
    in_parallel(&Group::Corpus.programs().collect::<Vec<_>>(), |program| program.build())?;
    let tests = || cargo(&["test", "--locked", "--workspace", "--no-fail-fast"]);
    tests().arg("--no-run").run()?;
    // That has built the guard too. It counts instructions and not time, so it can use the cores that tests leave idle.
    let mut guard = Command::new("nice");
    guard.arg("-19").arg(paths::target("debug/guard"));
    thread::scope(|scope| {
        let guard = scope.spawn(|| guard.output());
        let tested = tests().envs((suite == Suite::Full).then_some((FULL_TESTS_VARIABLE, "1"))).run();
        let guarded = guard.join().expect("waiting cannot panic").context("cannot start the guard")?;
        io::stdout().write_all(&guarded.stdout)?;
        io::stderr().write_all(&guarded.stderr)?;
        tested?;
        ensure!(guarded.status.success(), "the guard failed ({})", guarded.status);
        Ok(())
    })
}

fn lint_python() -> Result<()> {
    let mut scripts = paths::files_in(&paths::fixture("embedding"), "py")?;
    scripts.push(python::folder());
    Tool::Flake8.command()?.arg("--max-line-length=120").args(&scripts).run()?;
    Tool::Mypy.command()?.args(["--strict", "--cache-dir"]).arg(paths::target("mypy")).args(&scripts).run()
}

fn lint_javascript() -> Result<()> {
    let mut tsc = Tool::Tsc.command()?;
    tsc.args(["--allowJs", "--checkJs", "--strict", "--noEmit", "--skipLibCheck", "--target", "es2022"]);
    tsc.args(["--module", "node16"]).arg(paths::fixture("hosts/node.d.ts"));
    for folder in ["hosts", "c-libraries"] {
        tsc.args(paths::files_in(&paths::fixture(folder), "mjs")?);
    }
    tsc.run()
}

/// The test that finds the header stale is also what rewrites it, so the two cannot disagree.
fn header() -> Result<()> {
    cargo(&["test", "--quiet", "--workspace", "--test", "header"]).env(UPDATE_HEADER_VARIABLE, "1").run()?;
    python::tool("generate.py")?.run()
}

/// The Python package's build backend runs this, on a machine where it has no business installing anything.
fn wheel(libraries: fn() -> Result<packaging::Dist>, folder: &str) -> Result<()> {
    println!("{}", python::write_wheel(&libraries()?, &paths::target(folder))?.display());
    Ok(())
}

fn build_corpus(names: &[String]) -> Result<()> {
    let programs = corpus::select(names)?;
    packages::install_missing(Tool::FOR_CORPUS)?;
    for built in in_parallel(&programs, |program| program.build())? {
        println!("{}", built.llvm_ir().display());
    }
    Ok(())
}

/// Runs a program of `benches/`. It explains its own failures, so it takes this process's place.
fn measure(program: &str, tools: &[Tool], options: &[String]) -> Result<()> {
    packages::install_missing(&[Tool::FOR_CORPUS, tools].concat())?;
    Err(cargo(&["run", "--quiet", "--package", "vct-benches", "--bin", program, "--"]).args(options).exec().into())
}

fn guard(options: &[String]) -> Result<()> {
    run_beside_vct("guard", &[Tool::FOR_DIST, Tool::FOR_GUARD].concat(), options)
}

fn fuzz(options: &[String]) -> Result<()> {
    run_beside_vct("vct-fuzz", Tool::FOR_TESTS, options)
}

/// Builds `program` and `vct` in the dev profile, and has `program` take this process's place.
fn run_beside_vct(program: &str, tools: &[Tool], options: &[String]) -> Result<()> {
    packages::install_missing(&[Tool::FOR_CORPUS, tools].concat())?;
    env::set_current_dir(paths::workspace())?;
    // Naming a test gives dependencies the features that they have under `cargo test`, so nothing is built twice.
    cargo(&["build", "--quiet", "--workspace", "--bin", program, "--bin", "vct", "--test", "fuzz"]).run()?;
    Err(Command::new(paths::target("debug").join(program)).args(options).exec().into())
}
