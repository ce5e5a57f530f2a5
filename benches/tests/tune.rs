//! Runs the tuner on a small program.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use vct_fixtures::paths;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;

static VCT: LazyLock<PathBuf> = LazyLock::new(|| paths::built_vct().unwrap());

/// The output of a run that succeeds, or else the output and the errors.
fn tune(vct: &Path, arguments: &str) -> Result<String, String> {
    let mut tune = Command::new(env!("CARGO_BIN_EXE_tune"));
    tune.current_dir(paths::fixture("tuning")).env("VCT", &*VCT).args(["--pairs", "1", "--vct"]).arg(vct);
    let output = tune.args(arguments.split(' ')).output().unwrap();
    let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(printed) } else { Err(printed + &errors) }
}

fn row<'a>(report: &'a str, flags: &str) -> &'a str {
    report.lines().find(|line| line.ends_with(&format!("  {flags}"))).expect(report)
}

#[test]
fn inlining_is_found_to_pay_and_the_rest_not_to() {
    let arguments = "steps.vct --arg x --goal instructions -f -fno-inline -v inline -v comptime-steps=1,1000000";
    let report = tune(&VCT, arguments).unwrap();
    assert!(report.ends_with("best for instructions: -O2 -llvm -fno-inline -finline\n"), "{report}");
    assert!(row(&report, "-fcomptime-steps=1").contains("refused"), "{report}");
    assert!(row(&report, "-fcomptime-steps=1000000").contains("same code"), "{report}");
}

#[test]
fn flags_that_change_the_output_fail_the_run() {
    let scratch = tempfile::tempdir().unwrap();
    let faulty = scratch.path().join("vct");
    Tool::Gcc.command().unwrap().arg(paths::fixture("tuning/miscompile.c")).arg("-o").arg(&faulty).read().unwrap();
    let report = tune(&faulty, "steps.vct --arg x --through-c -v inline").unwrap_err();
    assert!(row(&report, "-fno-inline").contains("WRONG"), "{report}");
    assert!(report.contains("-fno-inline on steps.vct: line 1 differs"), "{report}");
    assert!(report.contains("best for run-time: -O2 -backend=c (nothing is clearly better)"), "{report}");
}

#[test]
fn bad_usage_is_explained() {
    for (arguments, message) in [
        ("steps.vct", "say what to vary"),
        ("steps.vct -v inlien", "cannot vary `inlien`"),
        ("steps.vct -v inline --goal speed", "no goal is called `speed`"),
        ("steps.vct -v inline", "steps.vct must exit with status 0"),
        ("missing.ll -v inline", "there is no file missing.ll"),
        ("miscompile.c -v inline", "neither a .ll nor a .vct file"),
        ("lz4 -v inline --arg x", "--arg is for your own programs"),
    ] {
        let errors = tune(&VCT, arguments).unwrap_err();
        assert!(errors.contains(message), "{arguments}: {errors}");
    }
}
