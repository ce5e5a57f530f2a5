//! The tests that `docs/hazards.md` needs beyond the cases.
//!
//! Each `.out` file of `fixtures/hazards/` is what the `.c` or `.ll` file beside it prints. `NAME.peer.c`, if there
//! is one, is built by gcc and linked in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::cases::unoptimised_ir;
use crate::generated_c::Check;
use crate::vct::{Build, Level};
use crate::{name_of, trial};

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for expected in paths::files_in(&paths::fixture("hazards"), "out")? {
        for build in Build::all() {
            let expected = expected.clone();
            let name = format!("hazards::{}::{build}", name_of(&expected));
            trials.push(trial(name, move |folder| prints(&expected, build, &[], folder)));
        }
    }
    for build in Build::at(Level::O2) {
        for program in ["cases/awkward-identifiers", "cases/sections-and-alignment", "hazards/linkage"] {
            let expected = paths::fixture(program).with_extension("out");
            let name = format!("hazards::mangled::{}::{build}", name_of(&expected));
            trials.push(trial(name, move |folder| prints(&expected, build, &["-mangled"], folder)));
        }
    }
    // Only at -O3 does LLVM's optimiser run, and act on what the text promises.
    for program in ["aliasing", "linkage", "poison-and-promises"] {
        let ([_, build], expected) =
            (Build::at(Level::O2), paths::fixture("hazards").join(program).with_extension("out"));
        trials.push(trial(format!("hazards::promises::{program}"), move |folder| {
            prints(&expected, build, &["-O3"], folder)
        }));
    }
    for build in Build::all() {
        trials.push(trial(format!("hazards::symbols::{build}"), move |folder| symbols_keep_their_kinds(build, folder)));
    }
    for level in [Level::O0, Level::O2] {
        trials.push(trial(format!("hazards::sanitized::{level:?}"), move |folder| {
            let input = paths::fixture("hazards/poison-and-promises.ll");
            Check::ALL[0].build(&input, level, &[], folder)?.check_output(&input.with_extension("out"))
        }));
    }
    trials.push(trial("hazards::sanitized::narrow-products".to_owned(), |folder| {
        let printed =
            Check::UNNARROWED.build(&paths::fixture("hazards/narrow-products.vct"), Level::O0, &[], folder)?.read()?;
        check_same(b"32769 1\n", &printed)
    }));
    trials.push(trial("hazards::sanitized::speculated-addresses".to_owned(), |folder| {
        let input = paths::fixture("hazards/speculated-addresses.vct");
        check_same(b"20\n21\n20\n10\n", &Check::ALL[0].build(&input, Level::O2, &[], folder)?.read()?)
    }));
    trials.push(trial("hazards::mangled::text".to_owned(), mangling_hides_internal_names));
    trials.push(trial("hazards::llvm_text".to_owned(), llvm_text_keeps_what_no_run_shows));
    Ok(trials)
}

fn input_for(expected: &Path, folder: &Path) -> Result<PathBuf> {
    let written = expected.with_extension("ll");
    if written.exists() {
        Ok(written)
    } else {
        unoptimised_ir(Tool::Clang, Level::O2, &expected.with_extension("c"), folder)
    }
}

fn prints(expected: &Path, build: Build, flags: &[&str], folder: &Path) -> Result<()> {
    let (peer, object, executable) = (expected.with_extension("peer.c"), folder.join("peer.o"), folder.join("program"));
    let mut command = build.command(&input_for(expected, folder)?)?;
    if peer.exists() {
        Tool::Gcc.command()?.arg("-c").arg(&peer).arg("-o").arg(&object).read()?;
        command.arg(&object);
    }
    command.args(flags).args(["-fverify-each", "-lm", "-lpthread", "-o"]).arg(&executable).read()?;
    with_time_limit(&executable)?.check_output(expected)
}

fn text_of(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(command.read()?)?)
}

fn attributes_ir(folder: &Path) -> Result<PathBuf> {
    unoptimised_ir(Tool::Clang, Level::O2, &paths::fixture("hazards/attributes.c"), folder)
}

fn symbols_keep_their_kinds(build: Build, folder: &Path) -> Result<()> {
    let object = folder.join("attributes.o");
    build.command(&attributes_ir(folder)?)?.args(["-c", "-o"]).arg(&object).read()?;
    let table = text_of(Tool::Readelf.command()?.args(["--syms", "--wide"]).arg(&object))?;
    for (name, kind) in [
        ("hidden_function", ["FUNC", "GLOBAL", "HIDDEN"]),
        ("protected_data", ["OBJECT", "GLOBAL", "PROTECTED"]),
        ("weak_data", ["OBJECT", "WEAK", "DEFAULT"]),
        ("each_thread", ["TLS", "GLOBAL", "DEFAULT"]),
        ("only_used", ["FUNC", "LOCAL", "DEFAULT"]),
    ] {
        let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let found = rows.into_iter().any(|row| row.last() == Some(&name) && row[3..6] == kind);
        ensure!(found, "`{name}` is not {kind:?} in\n{table}");
    }
    Ok(())
}

fn mangling_hides_internal_names(folder: &Path) -> Result<()> {
    let input = attributes_ir(folder)?;
    for build in Build::at(Level::O0) {
        for (flags, shows) in [(&[][..], true), (&["-mangled"], false)] {
            let text = text_of(build.command(&input)?.args(flags).args(["-S", "-o", "-"]))?;
            ensure!(text.contains("private_helper") == shows && text.contains("only_used"), "with {flags:?}:\n{text}");
        }
    }
    Ok(())
}

/// On x86-64 a lost ordering or alignment seldom changes what a program prints.
fn llvm_text_keeps_what_no_run_shows(folder: &Path) -> Result<()> {
    let ([_, build], input) = (Build::at(Level::O2), attributes_ir(folder)?);
    let text = text_of(build.command(&input)?.args(["-S", "-o", "-"]))?;
    let has_line = |text: &str, parts: &[&str]| text.lines().any(|line| parts.iter().all(|part| line.contains(part)));
    for parts in [
        &["load volatile i16"][..],
        &["store volatile i16"],
        &["load atomic i32", "acquire"],
        &["store atomic i32", "release"],
        &["cmpxchg", "acq_rel monotonic"],
        &["fence seq_cst"],
        &["load i64", "align 1"],
        &["returns_twice"],
        &["br i1", "!prof"],
    ] {
        ensure!(has_line(&text, parts), "no line has {parts:?} in\n{text}");
    }
    for lost in ["llvm.expect", "llvm.objectsize", "llvm.is.constant", "llvm.threadlocal", "memory(", "captures("] {
        ensure!(!text.contains(lost), "`{lost}` is in\n{text}");
    }
    let smallest = text_of(build.command(&input)?.args(["-Oz", "-S", "-o", "-"]))?;
    ensure!(has_line(&smallest, &["minsize", "optsize"]), "-Oz does not ask for the least size in\n{smallest}");
    Ok(())
}

/// Checks that the last cell of each rule names tests or fixtures, and that each is one of `trials` or a file.
pub fn manual(trials: &[Trial]) -> Trial {
    let names: Vec<String> = trials.iter().map(|trial| format!("{}::", trial.name())).collect();
    trial("hazards::manual".to_owned(), move |_| {
        let text = fs::read_to_string(paths::workspace().join("docs/hazards.md"))?;
        let rules: Vec<_> = text
            .lines()
            .filter(|line| line.starts_with("| ") && !line.contains("Held by") && !line.starts_with("| -"))
            .collect();
        ensure!(!rules.is_empty(), "the manual has no rules");
        for rule in rules {
            let cell = rule.rsplit('|').nth(1).unwrap_or_default();
            ensure!(cell.contains('`'), "no test holds {rule}");
            for test in cell.split('`').skip(1).step_by(2) {
                let exists = match test.split_once(".rs: ") {
                    Some((file, function)) => fs::read_to_string(paths::workspace().join(format!("{file}.rs")))?
                        .contains(&format!("fn {function}(")),
                    None => names.iter().any(|name| name.starts_with(&format!("{test}::"))),
                };
                ensure!(exists, "there is no test `{test}`");
            }
        }
        Ok(())
    })
}
