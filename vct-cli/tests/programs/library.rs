//! The system compilers know the C library by name, and must not act on that where it would change a program.
//!
//! Each `.out` file of `fixtures/library/` is what the `.c` or `.vct` file beside it prints. A C file that has a
//! `NAME.peer.c` is freestanding, and is linked with it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use vct_fixtures::paths::{files_in, fixture};
use vct_fixtures::process::{Run, check_same, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::aarch64::{TARGET, emulated};
use crate::vct::{Build, Level};
use crate::{name_of, trial};

/// Only at `-O3` does LLVM's optimiser see the LLVM back end's text.
const WAYS: [(&str, &[&str]); 8] = [
    ("gcc-O0", &["-O0", "-cc=gcc"]),
    ("gcc", &["-O2", "-cc=gcc"]),
    ("gcc-parts", &["-O2", "-cc=gcc", "-fpart-size=100"]),
    ("clang-15", &["-O2", "-cc=clang-15"]),
    ("clang-22", &["-O3", "-cc=clang-22"]),
    ("llvm-15", &["-O2", "-llvm", "-cc=clang-15"]),
    ("llvm-22", &["-O3", "-llvm", "-cc=clang-22"]),
    ("aarch64", &["-O2", TARGET]),
];

/// An item that hides a function of the C library, a statement that needs that function, and what the error says.
const CAPTURES: [(&str, &str, &str); 11] = [
    ("pub fn log(level: i32) {}", "q = @log(q);", "`log` hides the C library's function, which `@log` needs"),
    ("pub fn sin(x: f64) -> f64 { return x; }", "q = @sin(q);", "`sin`"),
    ("pub global fmodf: i32;", "q = @fmod(q as f32, 3.0) as f64;", "`fmodf`"),
    ("extern fn exp(level: i32);", "exp(1); q = @exp(q);", "`exp`"),
    ("#[link_name(\"cos\")] fn cosine(x: f64) -> f64 { return @cos(x); }", "", "in its own definition"),
    ("pub fn printf(x: i32) {}", "@print(q);", "`@print` needs"),
    ("pub fn _exit(x: i32) {}", "panic(\"no\");", "a panic needs"),
    ("pub fn strlen(x: i32) {}", "try { fail(); } catch message { q = 2.0; }", "`strlen`"),
    ("pub fn free(list: *f64) {}", "try { fail(); } catch message { q = 2.0; }", "`free`"),
    ("pub fn malloc(x: i32) {}", "", "every program needs"),
    ("pub fn memcpy(x: i32) {}", "", "every program needs"),
];

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for expected in files_in(&fixture("library"), "out")? {
        for (way, flags) in WAYS {
            let expected = expected.clone();
            let name = format!("library::{}::{way}", name_of(&expected));
            trials.push(trial(name, move |folder| prints(&expected, flags, folder)));
        }
    }
    trials.push(trial("library::errno::fast-maths".to_owned(), |folder| {
        prints(&fixture("library/errno.out"), &["-Ofast", "-cc=clang-22"], folder)
    }));
    trials.push(trial("library::captures".to_owned(), captures_are_refused));
    for build in Build::at(Level::O0) {
        trials
            .push(trial(format!("library::captures::linked::{build}"), move |folder| links_are_refused(build, folder)));
    }
    trials.push(trial("library::builtins".to_owned(), sound_builtins_stay));
    trials.push(trial("library::tables".to_owned(), tables_follow_what_they_point_to));
    Ok(trials)
}

fn vct(input: &Path) -> Result<Command> {
    Build::at(Level::O0)[0].command(input)
}

fn prints(expected: &Path, flags: &[&str], folder: &Path) -> Result<()> {
    let (source, peer, is_emulated) =
        (expected.with_extension("c"), expected.with_extension("peer.c"), flags.contains(&TARGET));
    let (mut inputs, executable) = (vec![expected.with_extension("vct")], folder.join("program"));
    if source.exists() {
        inputs[0] = folder.join("input.ll");
        let mut clang = Tool::Clang.command()?;
        clang.args(is_emulated.then_some("--target=aarch64-linux-gnu")).args(peer.exists().then_some("-ffreestanding"));
        clang
            .args(["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o"])
            .arg(&inputs[0])
            .arg(&source)
            .read()?;
    }
    if peer.exists() {
        inputs.push(folder.join("peer.o"));
        let gcc = if is_emulated { Tool::CrossGcc } else { Tool::Gcc };
        gcc.command()?.args(["-ffreestanding", "-c", "-o"]).arg(&inputs[1]).arg(&peer).read()?;
    }
    vct(&inputs[0])?.args(&inputs[1..]).args(flags).arg("-o").arg(&executable).read()?;
    if is_emulated { emulated(&executable)? } else { with_time_limit(&executable)? }.check_output(expected)
}

fn module(folder: &Path, name: &str, items: &str) -> Result<PathBuf> {
    let path = folder.join(name).with_extension("vct");
    fs::write(&path, format!("vct 1; module {name};\n{items}"))?;
    Ok(path)
}

fn text_of(input: &Path, flags: &[&str]) -> Result<String> {
    Ok(String::from_utf8(vct(input)?.args(flags).args(["-S", "-o", "-"]).read()?)?)
}

fn captures_are_refused(folder: &Path) -> Result<()> {
    for (item, statement, phrase) in CAPTURES {
        let rest = "pub global q: f64 = 1.0; fn fail() { panic(\"no\"); }";
        let input = module(folder, "m", &format!("{item}\n{rest} pub fn user() {{ {statement} }}"))?;
        let output = vct(&input)?.args(["-w", "-S", "-o", "-"]).output()?;
        let said = String::from_utf8(output.stderr)?;
        let is_explained = ["E0202", "m.vct:2:", phrase].iter().all(|part| said.contains(part));
        ensure!(output.status.code() == Some(1) && is_explained, "for `{item}`:\n{said}");
    }
    Ok(())
}

fn links_are_refused(build: Build, folder: &Path) -> Result<()> {
    let hider = module(folder, "hider", "pub fn log(level: i32) { @print(level); } pub fn puts(x: i32) {}")?;
    let needer = module(folder, "needer", "#[export_c] pub fn natural(x: f64) -> f64 { return @log(x); }")?;
    let user =
        module(folder, "user", "extern fn log(level: i32); fn main() -> i32 { @print(\"text\"); log(3); return 0; }")?;
    let (object, executable) = (folder.join("hider.o"), folder.join("program"));
    build.command(&hider)?.arg("-c").arg("-o").arg(&object).read()?;
    build.command(&user)?.arg(&object).args(["-O2", "-o"]).arg(&executable).read()?;
    check_same(b"text\n3\n", &with_time_limit(&executable)?.read()?)?;
    let main = module(folder, "start", "fn main() -> i32 { return 0; }")?;
    build.command(&needer)?.arg("-lib").current_dir(folder).read()?;
    for (inputs, phrase) in [
        ([&hider, &needer], "hider.vct:2:"),
        ([&object, &needer], "needs that function of the C library"),
        ([&hider, &folder.join("libneeder.so")], "libneeder.so` needs"),
    ] {
        let output = build.command(&main)?.args(inputs).arg("-o").arg(&executable).output()?;
        let said = String::from_utf8(output.stderr)?;
        ensure!(!output.status.success() && said.contains(phrase), "{said}");
    }
    Ok(())
}

fn sound_builtins_stay(folder: &Path) -> Result<()> {
    let items =
        "extern fn malloc(size: u64) -> *u8; extern fn strlen(text: *u8) -> u64; extern fn floor(x: f64) -> f64;
        pub fn f(text: *u8, x: f64) -> *u8 { return malloc(strlen(text) + floor(@sqrt(x)) as u64); }";
    let input = module(folder, "m", items)?;
    let text = text_of(&input, &["-O2"])?;
    for call in ["__builtin_malloc(v", "__builtin_strlen(v", "__builtin_floor(v", "__builtin_sqrt(v"] {
        ensure!(text.contains(call), "no `{call}` in:\n{text}");
    }
    let text = text_of(&input, &["-O2", "-llvm"])?;
    ensure!(!text.contains("builtin"), "{text}");
    Ok(())
}

/// Otherwise LLVM's parser takes quadratic time.
fn tables_follow_what_they_point_to(folder: &Path) -> Result<()> {
    let list = |entry: fn(usize) -> String| (0..100).map(entry).collect::<String>();
    let (texts, addresses) = (list(|n| format!("\"s{n}\",")), list(|n| format!("&g{n},")));
    let globals = list(|n| format!("global g{n}: i32;"));
    let items =
        format!("pub global texts: [100]str = [{texts}]; pub global cells: [100]*i32 = [{addresses}]; {globals}");
    let text = text_of(&module(folder, "m", &items)?, &["-llvm", "-g"])?;
    for (earlier, later) in [("c\"s99", "@texts ="), ("@g99_v =", "@cells ="), ("(name: \"g99\"", "globals: !{")] {
        ensure!(
            text.find(earlier).is_some_and(|at| Some(at) < text.find(later)),
            "`{earlier}` is not before `{later}`"
        );
    }
    Ok(())
}
