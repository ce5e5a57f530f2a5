//! HIR and LLVM IR inputs, through every mode and every back end.

use std::fs::{self, File};

use crate::sandbox::{Ran, Sandbox, VCT, require};
use crate::system_compiler::chosen;

const ANSWER_HIR: &str = "// The answer.\nvct 1; module answer; fn main() -> i32 { return 6 * 7; }\n";
const ANSWER_LLVM: &str = "define i32 @main() {\n  %1 = mul i32 6, 7\n  ret i32 %1\n}\n";
const BACKENDS: [&str; 3] = ["-backend=c", "-llvm", "-backend=native"];

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("answer.vct", ANSWER_HIR);
    sandbox.write("imported.ll", ANSWER_LLVM);
    sandbox
}

#[test]
fn modules_of_both_formats_link_with_c() {
    let sandbox = sandbox();
    sandbox.write("main.c", "int six(void), seven(void); int main(void) { return six() * seven(); }");
    sandbox.write("six.vct", "vct 1; module six; pub fn six() -> i32 { return 6; }");
    sandbox.write("seven.ll", "define i32 @seven() {\n  ret i32 7\n}\n");
    for backend in BACKENDS {
        sandbox.run(&format!("{backend} -O2 -run main.c six.vct seven.ll")).ends(42, &[]);
    }
}

#[test]
fn standard_input_is_told_by_its_first_token() {
    let sandbox = sandbox();
    for text in [ANSWER_HIR, ANSWER_LLVM] {
        sandbox.write("piped", &format!("\u{feff}\r\n{text}"));
        sandbox.run_command(sandbox.vct("-run -").stdin(File::open(sandbox.path("piped")).unwrap())).ends(42, &[]);
    }
}

#[test]
fn a_large_file_reads_like_a_small_one() {
    let sandbox = sandbox();
    sandbox.write("large.ll", &("; padding\n".repeat(50_000) + ANSWER_LLVM));
    sandbox.run("-run large.ll").ends(42, &[]);
}

#[test]
fn text_needs_no_compiler_and_may_replace_earlier_text() {
    let sandbox = sandbox();
    for (backend, text, compiler) in [("", "answer.c", "gcc"), ("-llvm", "answer.ll", "clang-15")] {
        for _ in 0..2 {
            sandbox.run_with_fakes(&format!("{backend} -S answer.vct")).succeeds();
        }
        assert_eq!(sandbox.run(&format!("{backend} -S answer.vct -o -")).succeeds(), sandbox.read(text));
        Ran::of(sandbox.command(require(compiler)).args(["-w", text])).succeeds();
        Ran::of(&mut sandbox.command(sandbox.path("a.out"))).ends(42, &[]);
    }
}

#[test]
fn listings_are_printed_and_checking_writes_nothing() {
    let sandbox = sandbox();
    sandbox.write("printed.vct", &sandbox.run("-emit-hir imported.ll").succeeds());
    sandbox.run("-run printed.vct").ends(42, &[]);
    assert!(sandbox.run("-O2 -emit-vir answer.vct").succeeds().contains("42"));
    assert_eq!(sandbox.run_with_fakes("-fsyntax-only answer.vct imported.ll -o out").succeeds(), "");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn bad_input_shows_its_position_and_harms_no_output() {
    let sandbox = sandbox();
    sandbox.write("bad.vct", "vct 1; module bad;\nfn main() -> i32 { return absent; }\n");
    sandbox.write("out", "older");
    for mode in ["", "-S", "-c", "-run", "-emit-hir", "-fsyntax-only"] {
        sandbox.run(&format!("{mode} bad.vct -o out")).ends(1, &["E0201", "bad.vct:2:27", "return absent;"]);
        assert_eq!(sandbox.read("out"), "older");
    }
}

#[test]
fn a_write_that_fails_midway_harms_no_output() {
    let sandbox = sandbox();
    sandbox.write("out", "older");
    let script = "ulimit -f 0 && exec \"$0\" -S answer.vct -o out";
    sandbox.run_command(sandbox.command("sh").args(["-c", script, VCT])).ends(1, &["`out`: File too large"]);
    assert_eq!(sandbox.read("out"), "older");
}

#[test]
fn no_temporary_path_reaches_a_binary() {
    let sandbox = sandbox();
    for flags in ["", "-c", "-Xcc -g", "-llvm", "-llvm -c"] {
        let [first, second] = ["-j1", "-j4"].map(|jobs| {
            sandbox.run(&format!("{flags} {jobs} answer.vct -o out")).succeeds();
            fs::read(sandbox.path("out")).unwrap()
        });
        assert!(first == second, "two builds with `{flags}` differ");
    }
}

#[test]
fn llvm_ir_goes_to_the_newest_clang_with_its_optimiser_off_below_o3() {
    let sandbox = sandbox();
    sandbox.logging_compiler("gcc", "__GNUC__ 12");
    sandbox.run_with_fakes("-llvm answer.vct").ends(1, &["needs clang 15 or later", "apt install clang"]);
    sandbox.logging_compiler("clang", "__clang_major__ 14");
    sandbox.run_with_fakes("-llvm answer.vct").ends(1, &["is clang 14"]);
    sandbox.logging_compiler("clang-19", "__clang_major__ 19");
    sandbox.run_with_fakes("-llvm answer.vct -cc=gcc").ends(1, &["is gcc 12"]);

    assert_eq!(chosen(&sandbox, sandbox.vct("-llvm -c -O2 answer.vct").env("CC", "gcc")), "clang-19");
    assert!(sandbox.read("log").contains(" -O2 -Xclang -disable-llvm-passes "));
    sandbox.logging_compiler("clang", "__clang_major__ 20");
    assert_eq!(chosen(&sandbox, &mut sandbox.vct("-llvm -c -O3 answer.vct")), "clang");
    assert!(!sandbox.read("log").contains("-disable-llvm-passes"));
}

#[test]
fn a_function_that_starts_or_ends_the_program_unwinds_when_it_is_called() {
    let sandbox = Sandbox::new();
    let items = r#"global calls: i32;
        #[init] fn load() { @print("load"); calls = calls + 1; if (calls > 1) { panic("loaded"); } }
        #[init] fn later() { @print("later"); }
        #[finalize] fn end() { panic("ended"); }
        fn main() -> i32 {
            if (calls > 1) { panic("again"); }
            let pointer = end;
            try { load(); } catch message { @print(message); }
            try { pointer(); } catch message { @print(message); }
            try { main(); } catch message { @print(message); }
            return 0;
        }"#;
    sandbox.module("m", items);
    for mode in ["-run", "-O2 -llvm -run", "-interpret"] {
        let ran = sandbox.run(&format!("{mode} m.vct"));
        ran.ends(101, &["panic: ended"]);
        assert_eq!(ran.stdout(), "load\nlater\nload\nloaded\nended\nagain\n", "{mode}");
    }
    sandbox.module("end", r#"#[finalize] pub fn end() { panic("ended"); }"#);
    sandbox.module(
        "m",
        "extern fn end(); extern fn exit(status: i32);
        fn main() -> i32 { try { end(); } catch message { @print(message); } try { exit(0); } catch message {} return 1; }",
    );
    let ran = sandbox.run("-run m.vct end.vct");
    ran.ends(101, &["panic: ended"]);
    assert_eq!(ran.stdout(), "ended\n");
}
