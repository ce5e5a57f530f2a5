//! What clang's attributes and `vct`'s own flags ask of the machine code is there, whichever compiler makes it.
//!
//! The programs are in `fixtures/safeguards/`. Their expected output is what they print when clang alone builds them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::trial;
use crate::vct::{Build, Level};

const AARCH64: &str = "--target=aarch64-linux-gnu";

/// A back end, and the compiler that takes its text.
#[derive(Clone, Copy)]
struct Route {
    build: Build,
    compiler: Tool,
}

type Check = fn(Route, &Path) -> Result<()>;

pub fn trials() -> Vec<Trial> {
    let checks: [(&str, Check); 6] = [
        ("imported", imported_attributes_hold),
        ("flags", flags_harden_hir),
        ("marks", objects_are_marked),
        ("linkage", linkages_hold),
        ("interposition", definitions_are_interposed),
        ("aarch64", aarch64_keeps_features_and_registers),
    ];
    let [c, llvm] = Build::at(Level::O2);
    let routes = [(c, Tool::Gcc), (c, Tool::OldestClang), (llvm, Tool::OldestClang), (llvm, Tool::Clang)];
    let mut trials = Vec::new();
    for (name, check) in checks {
        for (build, compiler) in routes {
            let title = format!("safeguards::{name}::{build}::{}", compiler.name());
            trials.push(trial(title, move |folder| check(Route { build, compiler }, folder)));
        }
    }
    trials.push(trial("safeguards::always-inline".to_owned(), always_inline_holds_unoptimised));
    trials.push(trial("safeguards::text".to_owned(), text_is_hardened_or_does_not_compile));
    trials.push(trial("safeguards::front-end-flags".to_owned(), front_end_flags_are_refused_for_llvm));
    trials
}

fn fixture(name: &str) -> PathBuf {
    paths::fixture("safeguards").join(name)
}

fn import(name: &str, flags: &[&str], folder: &Path) -> Result<PathBuf> {
    let output = folder.join(format!("{name}{}.ll", flags.len()));
    let mut clang = Tool::Clang.command()?;
    clang.args(["-O2", "-w", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]).args(flags);
    clang.arg(fixture(name)).arg("-o").arg(&output).read()?;
    Ok(output)
}

fn text_of(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(command.read()?)?)
}

impl Route {
    fn make(self, input: &Path, flags: &[&str], output: &Path) -> Result<()> {
        let mut vct = self.build.command(input)?;
        vct.arg(format!("-cc={}", self.compiler.name())).args(flags).arg("-o").arg(output).read().map(drop)
    }

    fn prints(self, input: &Path, flags: &[&str], folder: &Path) -> Result<Vec<u8>> {
        let program = folder.join("program");
        self.make(input, flags, &program)?;
        with_time_limit(&program)?.read()
    }
}

fn imported_attributes_hold(route: Route, folder: &Path) -> Result<()> {
    let flags = ["-fstack-protector-strong", "-fno-omit-frame-pointer", "-fno-delete-null-pointer-checks"];
    let printed = route.prints(&import("frames.c", &flags, folder)?, &[], folder)?;
    check_same(b"frames 1\ntail calls 1 1\nnull -1\nunguarded 0\ncanary checked\n", &printed)
}

fn flags_harden_hir(route: Route, folder: &Path) -> Result<()> {
    let own = ["-fstack-protector-all", "-fno-omit-frame-pointer"];
    for flags in [&own[..], &["-Xcc", own[0], "-Xcc", own[1]]] {
        check_same(b"frames true\ncanary checked\n", &route.prints(&fixture("frames.vct"), flags, folder)?)?;
    }
    Ok(())
}

/// The linker drops a protection from the whole program for one object that lacks the mark, even one with no code.
fn objects_are_marked(route: Route, folder: &Path) -> Result<()> {
    let object = folder.join("marked.o");
    let targets: [(&[&str], &[&str], _, _); 2] = [
        (&["-fcf-protection"], &[], "IBT, SHSTK", &[0xf3, 0x0f, 0x1e, 0xfa]),
        (
            &[AARCH64, "-mbranch-protection=bti+pac-ret"],
            &["-target", "aarch64-linux-gnu"],
            "BTI, PAC",
            &[0x3f, 0x23, 0x03, 0xd5],
        ),
    ];
    for (for_clang, for_vct, mark, first_instruction) in targets {
        let inputs = [
            (import("frames.c", &[for_clang, &["-DEMPTY"]].concat(), folder)?, None, false),
            (import("interposed.c", for_clang, folder)?, None, true),
            (fixture("frames.vct"), Some("-fcf-protection"), true),
        ];
        for (input, flag, has_code) in inputs {
            route.make(&input, &[&["-c"], for_vct, flag.as_slice()].concat(), &object)?;
            let notes = text_of(Tool::Readelf.command()?.arg("--notes").arg(&object))?;
            ensure!(notes.contains(mark), "{} is not marked {mark}:\n{notes}", input.display());
            let has_instruction = std::fs::read(&object)?.windows(4).any(|bytes| bytes == first_instruction);
            ensure!(has_instruction == has_code, "{} is marked {mark}, but its code disagrees", input.display());
        }
    }
    Ok(())
}

fn linkages_hold(route: Route, folder: &Path) -> Result<()> {
    let other = import("linkage.c", &["-fcommon", "-DOTHER"], folder)?;
    let flags = [other.to_str().unwrap_or_default(), "-Xcc", "-Wl,--gc-sections"];
    let printed = route.prints(&import("linkage.c", &["-fcommon"], folder)?, &flags, folder)?;
    check_same(b"common 7 0\naliases 2 1 20 10\ncopy 1\n", &printed)?;
    let program = std::fs::read(folder.join("program"))?;
    ensure!(program.windows(14).any(|bytes| bytes == b"retained stamp"), "the linker dropped what was to be retained");
    Ok(())
}

fn definitions_are_interposed(route: Route, folder: &Path) -> Result<()> {
    let (object, library, program) = (folder.join("a.o"), folder.join("liba.so"), folder.join("program"));
    let modes: [(&[&str], &[u8]); 2] = [
        (&["-fPIC", "-DKEPT_APART=__attribute__((noinline))"], b"12 1 9 1\n"),
        (&["-fPIC", "-fsemantic-interposition", "-DKEPT_APART="], b"12 1 9 1\n"),
    ];
    for (flags, expected) in modes {
        route.make(&import("interposed.c", flags, folder)?, &["-c"], &object)?;
        let symbols = text_of(Tool::Nm.command()?.arg(&object))?;
        ensure!(!symbols.contains("__tls_get_addr"), "an initial-exec variable is found by a call");
        Tool::Gcc.command()?.arg("-shared").arg(&object).arg("-o").arg(&library).read()?;
        Tool::Gcc
            .command()?
            .arg("-DPROGRAM")
            .arg(fixture("interposed.c"))
            .arg(&library)
            .arg("-o")
            .arg(&program)
            .read()?;
        check_same(expected, &with_time_limit(&program)?.read()?)?;
    }
    Ok(())
}

fn aarch64_keeps_features_and_registers(route: Route, folder: &Path) -> Result<()> {
    let (input, program) = (import("aarch64.c", &[AARCH64, "-ffixed-x18"], folder)?, folder.join("program"));
    route.make(&input, &["-target", "aarch64-linux-gnu"], &program)?;
    let printed = Tool::Qemu.command()?.args(["-L", "/usr/aarch64-linux-gnu"]).arg(&program).read()?;
    check_same(b"12b5afee 5 1234\n", &printed)
}

fn always_inline_holds_unoptimised(folder: &Path) -> Result<()> {
    let input = import("always-inline.c", &[], folder)?;
    Build::at(Level::O0).into_iter().try_for_each(|build| {
        check_same(b"42 1 120\n", &with_time_limit(&build.executable(&input, &[], folder)?)?.read()?)
    })
}

/// Whoever takes the C of `-S` to a compiler of their own must not lose a protection unawares.
fn text_is_hardened_or_does_not_compile(folder: &Path) -> Result<()> {
    let ([c, _], text, program) = (Build::at(Level::O2), folder.join("a.c"), folder.join("program"));
    let flags = ["-S", "-fstack-protector-all", "-fno-omit-frame-pointer", "-o"];
    c.command(&fixture("frames.vct"))?.args(flags).arg(&text).read()?;
    let with_pragmas = (Tool::Gcc, &[][..]);
    for (compiler, flags) in [with_pragmas, (Tool::Clang, &["-fstack-protector-all"])] {
        compiler.command()?.arg("-O2").args(flags).arg(&text).arg("-o").arg(&program).read()?;
        check_same(b"frames true\ncanary checked\n", &with_time_limit(&program)?.read()?)?;
    }
    let refusal = Tool::Clang.command()?.arg("-fsyntax-only").arg(&text).output()?;
    ensure!(String::from_utf8(refusal.stderr)?.contains("this C needs -fstack-protector-all"), "clang took the text");
    Ok(())
}

fn front_end_flags_are_refused_for_llvm(folder: &Path) -> Result<()> {
    let [_, llvm] = Build::at(Level::O0);
    for flag in ["-fsanitize=address", "-pg", "-fzero-call-used-regs=all", "-mbranch-protection=pac-ret+leaf"] {
        let mut vct = llvm.command(&fixture("frames.vct"))?;
        let said = String::from_utf8(vct.args(["-Xcc", flag, "-o"]).arg(folder.join("program")).output()?.stderr)?;
        ensure!(said.contains(&format!("`-Xcc {flag}` cannot be honoured")), "{flag}: {said}");
    }
    ensure!(!folder.join("program").exists(), "a program was built without what was asked for");
    Ok(())
}
