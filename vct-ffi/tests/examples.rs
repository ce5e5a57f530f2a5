//! The front ends of `docs/embedding.md` do what it says.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use anyhow::Result;
use vct_fixtures::paths;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;
use xtask::packaging::{self, Linkage};

fn pebble_folder() -> PathBuf {
    paths::fixture("embedding/pebble")
}

/// Compiles `source`, in Pebble's own folder, to `program`.
fn pebble(source: impl AsRef<Path>, program: &Path, flags: &[&str]) -> Result<Output> {
    static COMPILER: LazyLock<Result<PathBuf>> = LazyLock::new(|| {
        let compiler = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pebble");
        let mut gcc = Tool::Gcc.command()?;
        gcc.args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-fsanitize=address,undefined"]);
        gcc.arg(pebble_folder().join("pebble.c")).args(packaging::for_tests()?.link(Linkage::Static));
        gcc.arg("-o").arg(&compiler).read().map(|_| compiler)
    });
    let mut command = Command::new(COMPILER.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))?);
    Ok(command.current_dir(pebble_folder()).arg(source.as_ref()).arg(program).args(flags).output()?)
}

fn failure(output: &Output) -> (Option<i32>, &str) {
    (output.status.code(), str::from_utf8(&output.stderr).unwrap_or_default())
}

#[test]
fn pebble_builds_a_program_through_both_back_ends() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("primes");
    for flags in [&["-Wall"][..], &["-O2", "-llvm"]] {
        assert_eq!(failure(&pebble("primes.peb", &program, flags)?), (Some(0), ""));
        Command::new(&program).check_output(&pebble_folder().join("primes.out"))?;
    }
    Ok(())
}

#[test]
fn errors_and_panics_point_into_pebble_source() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("program");
    let expected = "\
mistakes.peb:4:32: error: `Point` has no field `z`
    return p.x * p.x + p.y * p.z;
                               ^
mistakes.peb:9:5: error: a condition must be `bool`, but this is `i64`
    if norm(p) { print \"far\"; }
    ^
";
    assert_eq!(failure(&pebble("mistakes.peb", &program, &[])?), (Some(1), expected));
    assert!(!program.exists());

    assert!(pebble("overrun.peb", &program, &["-O2"])?.status.success());
    let panic = "overrun.peb:3:30: panic: index out of bounds\n";
    assert_eq!(failure(&Command::new(&program).output()?), (Some(101), panic));
    Ok(())
}

#[test]
fn pebble_refuses_every_truncation_of_a_program_with_a_position() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (text, source) = (fs::read(pebble_folder().join("primes.peb"))?, folder.path().join("cut.peb"));
    for length in (0..text.len() - 2).step_by(17) {
        fs::write(&source, &text[..length])?;
        let output = pebble(&source, &folder.path().join("program"), &[])?;
        let (status, errors) = failure(&output);
        assert!(status == Some(1) && errors.starts_with(&format!("{}:", source.display())), "{length}: {errors}");
    }
    Ok(())
}

#[test]
fn the_guide_quotes_pebble_exactly() -> Result<()> {
    let guide = fs::read_to_string(paths::workspace().join("docs/embedding.md"))?;
    let source = fs::read_to_string(pebble_folder().join("pebble.c"))?;
    let quotations: Vec<_> = guide.split("```").filter_map(|block| block.strip_prefix("c\n")).collect();
    assert!(!quotations.is_empty());
    for quotation in quotations {
        assert!(source.contains(quotation), "{quotation}");
    }
    Ok(())
}

#[test]
fn python_builds_and_calls_a_function() -> Result<()> {
    let (script, library) = (paths::fixture("embedding/cube.py"), packaging::for_tests()?.library(Linkage::Shared));
    assert_eq!(Tool::Python.command()?.arg(script).arg(library).read()?, b"1000000000000000000\n");
    Ok(())
}
