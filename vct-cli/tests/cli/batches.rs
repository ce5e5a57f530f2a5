//! Many inputs in one process.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};
use std::ptr::{null, null_mut};

use vct_codegen::config::Config;
use vct_codegen::driver::{Build, Product};

use crate::sandbox::Sandbox;

const COUNT: usize = 60;

/// Every seventh module has an error, and the others a warning under `-Wall`. The first is by far the slowest.
fn batch() -> Sandbox {
    let sandbox = Sandbox::new();
    for number in 0..COUNT {
        let slow = if number == 0 { crate::sandbox::many_functions(2000) } else { String::new() };
        let result = if number % 7 == 3 { "absent".to_owned() } else { number.to_string() };
        sandbox.module(
            &format!("m{number}"),
            &format!("fn unused() {{}} pub fn get() -> i32 {{ return {result}; }} {slow}"),
        );
    }
    sandbox.write("list", &(0..COUNT).map(|number| format!("m{number}.vct\n")).collect::<String>());
    sandbox
}

#[test]
fn diagnostics_keep_their_order_and_a_bad_input_fails_alone() {
    let sandbox = batch();
    let [alone, together] = [1, 8].map(|jobs| sandbox.run(&format!("-O2 -S -Wall -j{jobs} @list -out-dir out/{jobs}")));
    together.ends(1, &[]);
    assert_eq!(alone.stderr(), together.stderr());
    let stderr = together.stderr();
    let named = stderr.lines().filter_map(|line| line.split_once("--> m")?.1.split_once('.')?.0.parse::<usize>().ok());
    assert!(named.eq(0..COUNT) && !stderr.contains(['\r', '\x1b']), "{stderr}");
    for number in 0..COUNT {
        let [one, other] = [1, 8].map(|jobs| fs::read(sandbox.path(&format!("out/{jobs}/m{number}.c"))).ok());
        assert!(one == other && one.is_none() == (number % 7 == 3), "{number}");
    }
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let (sandbox, mut ends) = (batch(), [0; 2]);
    // SAFETY: the two descriptors are written on success, and nothing else owns them.
    let (mut screen, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut ends[0], &mut ends[1], null_mut(), null(), null()), 0);
        (File::from_raw_fd(ends[0]), OwnedFd::from_raw_fd(ends[1]))
    };
    let mut child = sandbox.vct("-S -w m0.vct m1.vct m2.vct").env("TERM", "xterm").stderr(terminal).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let mut shown = [0; 4096];
    // SAFETY: the descriptor is open. Without this, a terminal that was never written to would block the test.
    unsafe { libc::fcntl(ends[0], libc::F_SETFL, libc::O_NONBLOCK) };
    let length = screen.read(&mut shown).unwrap();
    assert!(String::from_utf8_lossy(&shown[..length]).contains("1/3"));
}

#[test]
fn every_kind_of_output_is_named_after_its_input() {
    let sandbox = Sandbox::new();
    sandbox.module("one", "option N: i32 = 1; fn main() -> i32 { return N; }");
    sandbox.module("two", "fn main() -> i32 { return 2; }");
    for (mode, name) in [
        ("", "two"),
        ("-c", "two.o"),
        ("-S -llvm", "two.ll"),
        ("-emit-hir", "two.vct"),
        ("-emit-unit", "two.vctunit"),
        ("-lib-static", "libtwo.a"),
    ] {
        sandbox.run(&format!("{mode} -w -DN=5 one.vct two.vct -out-dir out")).succeeds();
        assert!(sandbox.path("out").join(name).is_file(), "{mode}");
    }
    assert_eq!(sandbox.command(sandbox.path("out/one")).status().unwrap().code(), Some(5));
    sandbox.run("-S one.vct two.vct -DM=5").ends(1, &["there is no option `M`"]);
    sandbox.run("-emit-hir one.vct two.vct -out-dir .").ends(2, &["would overwrite the input `two.vct`"]);
    sandbox.run("-S one.vct out/one.vct -out-dir x").ends(2, &["would both write `x/one.c`"]);
    sandbox.run("-S one.vct -out-dir hello.c").ends(1, &["cannot write the folder `hello.c`"]);
}

#[test]
fn the_library_has_the_same_call() {
    let (sandbox, mut config, mut seen) = (Sandbox::new(), Config::new(), Vec::new());
    let mut build = Build::new(config.apply_flags(["-j3"]).unwrap());
    build
        .source("a.vct", "vct 1; module a;")
        .source("b.vct", "vct 1; module b; fn")
        .source("c.vct", "vct 1; module c;");
    let failures = build.write_each(Product::Text, sandbox.path("out"), |output, result| {
        seen.push((output.to_owned(), result.is_ok()))
    });
    assert_eq!(failures.unwrap(), 1);
    assert_eq!(
        seen,
        [("out/a.c", true), ("out/b.c", false), ("out/c.c", true)].map(|(name, is_ok)| (sandbox.path(name), is_ok))
    );
}
