//! The warning categories, their flags, and JSON diagnostics.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const UNTIDY: &str = r#"vct 1;
module untidy;
const LENGTH: u64 = 2;
struct Inner { x: i32; }
struct Outer { inner: *Inner; }
struct Spare { x: i32; fn member() {} }
fn ping() { pong(); }
fn pong() { ping(); }
fn _kept() {}
fn twice(a: i32, b: i32) -> i32 { return a + a; }
fn main() -> i32 {
    var values: [LENGTH]Outer;
    var written: i32;
    written = 1;
    #[loc("front.lang", 70, 3)] {
        'never: values[0].inner = null;
    }
    return twice(0, 1);
    @print("late");
    @print("later");
}
"#;

/// The status, and `severity name line` for each diagnostic.
fn summarise(source: &str, flags: &str) -> (i32, Vec<String>) {
    let sandbox = Sandbox::new();
    sandbox.write("input.vct", source);
    let ran = sandbox.run(&format!("-S input.vct -o output.c -fdiagnostics-format=json {flags}"));
    let status = ran.0.status.code().unwrap();
    assert_eq!(sandbox.path("output.c").exists(), status == 0);
    let line = |line| {
        let diagnostic: Value = serde_json::from_str(line).unwrap();
        format!("{} {} {}", diagnostic["severity"], diagnostic["name"], diagnostic["line"]).replace('"', "")
    };
    (status, ran.stderr().lines().map(line).collect())
}

#[track_caller]
fn check(flags: &str, status: i32, expected: &[&str]) {
    assert_eq!(summarise(UNTIDY, flags), (status, expected.iter().map(|&line| line.to_owned()).collect()));
}

#[test]
fn each_category_finds_its_faults_and_no_others_at_any_level() {
    for level in ["-O0", "-O2"] {
        check(level, 0, &[]);
        let items = ["warning unused-item 6", "warning unused-item 7", "warning unused-item 8"];
        let in_main = ["warning unused-variable 13", "warning unused-label 70", "warning unreachable-code 19"];
        check(&format!("{level} -Wall"), 0, &[items, in_main].concat());
        check(&format!("{level} -Wextra -Wall"), 0, &[&items[..], &["warning unused-parameter 10"], &in_main].concat());
    }
}

#[test]
fn a_flag_about_one_category_wins_in_any_order() {
    check("-Wno-unused -Wall", 0, &["warning unreachable-code 19"]);
    check("-Werror=unused-label", 1, &["error unused-label 70"]);
    check("-Wno-error=unused-label -Wunused-label -Werror", 0, &["warning unused-label 70"]);
    check("-Wunused-label -Werror -Wno-error", 0, &["warning unused-label 70"]);
    check("-Wunreachable-code -Werror", 1, &["error unreachable-code 19"]);
    check("-w -Wall -Werror", 0, &[]);
}

#[test]
fn text_names_the_flag_and_an_unknown_category_gets_a_suggestion() {
    let sandbox = Sandbox::new();
    sandbox.write("input.vct", UNTIDY);
    sandbox.run("-fsyntax-only -Wunused-label input.vct").ends(0, &["[-Wunused-label]", "front.lang:70:3"]);
    sandbox.run("-fsyntax-only -Wunused-lable input.vct").ends(2, &["the nearest is `unused-label`"]);
}

#[test]
fn json_covers_several_errors_and_bad_usage() {
    let source = "vct 1;\nmodule m;\nfn f() { g(); }\nfn h() -> i32 { return true; }\n";
    assert_eq!(summarise(source, ""), (1, vec!["error unknown-name 3".to_owned(), "error type-mismatch 4".to_owned()]));
    let ran = Sandbox::new().run("--hepl -fdiagnostics-format=json");
    let expected = json!({
        "severity": "error", "code": "E1001", "name": "unknown-flag", "message": "unknown flag `--hepl`",
        "file": null, "line": null, "column": null, "remedy": "did you mean `--help`?", "notes": [],
    });
    assert_eq!((ran.0.status.code(), serde_json::from_str::<Value>(&ran.stderr()).unwrap()), (Some(2), expected));
}
