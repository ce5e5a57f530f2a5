//! Help, bad usage, argument files and `-run`.

use std::os::unix::process::ExitStatusExt;

use crate::sandbox::{HELLO_C, Sandbox};

#[test]
fn the_manual_covers_every_flag_in_the_help() {
    let help = Sandbox::new().run("--help").succeeds();
    let manual = include_str!("../../../docs/command-line.md");
    let flags: Vec<_> = help.lines().filter(|line| line.starts_with("  -")).collect();
    assert!(flags.len() > 20, "{help}");
    for line in flags {
        let flag = line.trim_start().split([' ', ',']).next().unwrap();
        assert!(manual.contains(&format!("`{flag}")), "docs/command-line.md does not mention {flag}");
    }
}

#[test]
fn every_listed_pass_and_budget_is_a_flag() {
    let sandbox = Sandbox::new();
    let rows = |arguments: &str| -> Vec<(String, String)> {
        let listing = sandbox.run(arguments).succeeds();
        let columns = listing.lines().map(|line| line.split_whitespace().map(String::from));
        columns.map(|mut words| (words.next().unwrap(), words.next().unwrap())).collect()
    };
    for (list, before, after, expected) in [
        ("-print-passes", "-fno-", "", "off"),
        ("-print-passes", "-f", "", "on"),
        ("-print-budgets", "-f", "=77", "77"),
    ] {
        let flags: Vec<_> = rows(list).iter().map(|(name, _)| format!("{before}{name}{after}")).collect();
        assert!(!flags.is_empty());
        assert!(rows(&format!("{list} {}", flags.join(" "))).iter().all(|(_, state)| state == expected));
    }
}

#[test]
fn the_version_comes_first() {
    assert!(Sandbox::new().run("--version").succeeds().starts_with(concat!("vct ", env!("CARGO_PKG_VERSION"), "\n")));
}

#[test]
fn bad_usage_exits_2_and_bad_input_exits_1() {
    let sandbox = Sandbox::new();
    sandbox.run("").ends(2, &["no input files"]);
    sandbox.run("hello.c -backend=gcc").ends(2, &["`native`, `c`, `llvm` or `auto`"]);
    sandbox.run("hello.c -emit-lvm").ends(2, &["E1001", "did you mean `-emit-llvm`?"]);
    sandbox.run("-c a/x.c b/x.c").ends(2, &["`a/x.c` and `b/x.c` would both write `x.o`"]);
    sandbox.run("-c -").ends(2, &["name the output with `-o`"]);
    sandbox.run("-fsyntax-only hello.c").ends(2, &["`hello.c` is for the system compiler"]);
    sandbox
        .run("gone.vct gone.o notes.txt x.bc")
        .ends(1, &["`gone.vct`: No such", "`gone.o`", ".vct, .ll", "llvm-dis"]);
    assert!(!sandbox.path("a.out").exists());
}

#[test]
fn argument_files_nest_and_may_be_saved_on_windows() {
    let sandbox = Sandbox::new();
    sandbox.write("my hello.c", HELLO_C);
    sandbox.write("outer", "\u{feff}-O1\r\n@inner\r\n-o\r\n'my program'\r\n");
    sandbox.write("inner", "\"my hello.c\"");
    sandbox.run("@outer").succeeds();
    assert_eq!(sandbox.run_program("my program"), "hello\n");
}

#[test]
fn bad_argument_files_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("loop", "@loop @loop");
    sandbox.write("open", "'hello.c");
    sandbox.run("@loop").ends(2, &["includes itself"]);
    sandbox.run("@open").ends(2, &["inside a quotation"]);
    sandbox.run("@gone").ends(1, &["cannot read `@gone`"]);
    sandbox.run("@/dev/zero").ends(1, &["limit of 16 MiB"]);
}

#[test]
fn run_hands_over_arguments_input_and_status() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "echo.c",
        "#include <stdio.h>\nint main(int count, char **words) { while (*words) puts(*words++); putchar(getchar()); return count; }",
    );
    let input = std::fs::File::open(sandbox.path("echo.c")).unwrap();
    let ran = sandbox.run_command(sandbox.vct("-run echo.c -- -O2 @x").arg("a b").stdin(input));
    ran.ends(4, &[]);
    assert_eq!(ran.stdout(), "echo\n-O2\n@x\na b\n#");
    assert!(!sandbox.path("a.out").exists());

    assert_eq!(sandbox.run("-run hello.c -o kept").succeeds(), "hello\n");
    assert_eq!(sandbox.run_program("kept"), "hello\n");
}

#[test]
fn a_program_under_run_has_ordinary_signals() {
    let sandbox = Sandbox::new();
    sandbox.write("pipe.c", "#include <signal.h>\nint main(void) { raise(SIGPIPE); }");
    assert_eq!(sandbox.run("-run pipe.c").0.status.signal(), Some(libc::SIGPIPE));
}
