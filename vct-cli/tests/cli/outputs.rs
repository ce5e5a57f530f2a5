//! Where outputs go, and what becomes of what was there.

use std::fs::{self, File};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

use crate::sandbox::{HELLO_C, Sandbox, VCT};

fn mode(sandbox: &Sandbox, name: &str) -> u32 {
    fs::metadata(sandbox.path(name)).unwrap().permissions().mode() & 0o777
}

#[test]
fn default_names_and_permissions_are_those_of_gcc() {
    let sandbox = Sandbox::new();
    let script = "umask 027 && \"$0\" -c hello.c && \"$0\" hello.o";
    sandbox.run_command(sandbox.command("sh").args(["-c", script, VCT])).succeeds();
    assert_eq!((mode(&sandbox, "hello.o"), mode(&sandbox, "a.out")), (0o640, 0o750));
    assert_eq!(sandbox.run_program("a.out"), "hello\n");
}

#[test]
fn a_private_output_stays_private_and_a_link_stays_a_link() {
    let sandbox = Sandbox::new();
    sandbox.write("real", "older");
    fs::set_permissions(sandbox.path("real"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("real", sandbox.path("link")).unwrap();
    sandbox.run("hello.c -o link").succeeds();
    assert!(sandbox.path("link").is_symlink());
    assert_eq!((mode(&sandbox, "real"), sandbox.run_program("real").as_str()), (0o700, "hello\n"));
}

#[test]
fn devices_and_descriptors_are_written_and_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.run("hello.c -o /dev/null").succeeds();
    assert!(fs::metadata("/dev/null").unwrap().file_type().is_char_device());
    assert!(sandbox.run("-c hello.c -o -").succeeds().starts_with("\x7fELF"));

    sandbox.write("log", "older");
    let log = File::options().append(true).open(sandbox.path("log")).unwrap();
    sandbox.run_command(sandbox.vct("-c hello.c -o /dev/stdout").stdout(log)).succeeds();
    assert!(fs::read(sandbox.path("log")).unwrap().starts_with(b"older\x7fELF"));
}

#[test]
fn an_output_that_is_an_input_is_refused_under_any_name() {
    let sandbox = Sandbox::new();
    symlink("hello.c", sandbox.path("soft")).unwrap();
    fs::hard_link(sandbox.path("hello.c"), sandbox.path("hard")).unwrap();
    for output in ["hello.c", "../work/hello.c", "soft", "hard"] {
        sandbox.run(&format!("hello.c -o {output}")).ends(2, &["would overwrite the input `hello.c`"]);
    }
    let input = File::open(sandbox.path("hello.c")).unwrap();
    sandbox.run_command(sandbox.vct("-S - -o hello.c").stdin(input)).ends(2, &["the input `<stdin>`"]);
    sandbox.run("-S hello.ll").ends(2, &["`hello.c`, which vct did not write"]);
    assert_eq!(sandbox.read("hello.c"), HELLO_C);
}

#[test]
fn an_impossible_output_is_named() {
    let sandbox = Sandbox::new();
    sandbox.run("hello.c -o gone/out").ends(1, &["cannot write `gone/out`", "create its folder"]);
    sandbox.run("hello.c -o gone/").ends(1, &["cannot write `gone/`"]);
    sandbox.run("hello.c -o .").ends(1, &["is a directory"]);
    sandbox.run("hello.c -o hello.c/out").ends(1, &["Not a directory"]);
    sandbox.run_command(sandbox.vct("hello.c").env("TMPDIR", "gone")).ends(1, &["set TMPDIR"]);
}

#[test]
fn one_bad_input_fails_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.c", "int broken(");
    sandbox.run("-c bad.c hello.c").ends(1, &["while compiling `bad.c`", "bad.c:1:"]);
    assert!(sandbox.path("hello.o").exists() && !sandbox.path("bad.o").exists());
}

#[test]
fn an_output_that_is_not_named_replaces_only_its_own_kind() {
    let sandbox = Sandbox::new();
    sandbox.module("m", "fn main() -> i32 { return 0; }");
    fs::create_dir(sandbox.path("out")).unwrap();
    for (flags, output) in [
        ("-lib -o meter", "meter.h"),
        ("-lib -o meter", "libmeter.so"),
        ("-lib-static -o libmeter.a", "meter.h"),
        ("", "a.out"),
        ("-c", "m.o"),
        ("-S -MD", "m.d"),
        ("-w -emit-library", "m.vctlib"),
        ("-out-dir out", "out/m"),
        ("-emit-hir -out-dir out", "out/m.vct"),
    ] {
        let arguments = format!("{flags} m.vct");
        sandbox.write(output, "private:\nmine\n");
        sandbox.run(&arguments).ends(2, &[&format!("`{output}`, which vct did not write")]);
        assert_eq!(sandbox.read(output), "private:\nmine\n");
        fs::remove_file(sandbox.path(output)).unwrap();
        (0..2).for_each(|_| _ = sandbox.run(&arguments).succeeds());
    }
    sandbox.write("named", "mine");
    sandbox.run("-S m.vct -o named").succeeds();
}
