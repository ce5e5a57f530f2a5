//! The HIR systems: the proof of checks, unrolling, folding and pruning.

use crate::requests::{check, run};

const LEVELS: [&str; 2] = ["-O0", "-O2"];
const INDEX: &str = "may be out of bounds";
const DIVISION: &str = "may be by zero";
const OVERFLOW: &str = "may overflow";

/// One line that has `body` in a function with `traits`, with things to index and to index by.
fn function(traits: &str, body: &str) -> String {
    let parameters = "s: i32, u: u32, v: u32, byte: u8, #[range(0, 7)] small: i32, p: *u32";
    format!("global a: [8]i32; global wide: [256]i32; {traits} pub fn f({parameters}) {{ {body} }}")
}

#[test]
fn each_ground_proves_a_check_dead() {
    for body in [
        "let i = 3 + 4; a[i] = 1;",
        "wide[byte] = 1;",
        "wide[byte as u32 / 2 + 128] = 1;",
        "a[s & 7] = 1;",
        "a[u % 8] = 1;",
        "a[u >> 29] = 1;",
        "a[small] = 1;",
        "for (i: i32 in 0..8) { a[7 - i] = 1; }",
        "for (i: i32 in 0..small) { a[i + 1] = 1; }",
        "if (u < 8) { a[u] = 1; }",
        "if (s >= 0 && s < 8) { a[s] = 1; }",
        "if (s < 0 || s > 7) { return; } a[s] = 1;",
        "if (s >= 0) { a[s % 8] = 1; }",
        "@print(u < 8 ? a[u] : 0);",
        "var i: i32; while (i < 8) { a[i] = 1; } step { i = i + 1; }",
        "switch (s) { case 0..=7 { a[s] = 1; } }",
        "if (s != 0) { @print(100 / s); }",
        "if (u < v) { @print(@sub_checked(v, u)); }",
        "@print(@mul_checked(byte as i32, small));",
        "if (u < v) { @check(u < v, \"order\"); }",
    ] {
        for level in LEVELS {
            let ran = check(level, &function("#[must(no_checks)]", body));
            assert_eq!((ran.0.status.code(), ran.stderr().as_str()), (Some(0), ""), "{level} {body}");
        }
    }
}

#[test]
fn a_check_that_has_passed_proves_the_next() {
    for first in ["a[u] = 1;", "@check(u < 8, \"small\");"] {
        for level in LEVELS {
            check(level, &function("", &format!("{first} #[must(no_checks)] {{ a[u] = 2; }}"))).succeeds();
        }
    }
}

#[test]
fn a_check_that_can_fail_is_never_proved_dead() {
    for (body, reason) in [
        ("a[u] = 1;", INDEX),
        ("a[u & 8] = 1;", INDEX),
        ("a[u % 9] = 1;", INDEX),
        ("a[s % 8] = 1;", INDEX),
        ("if (s < 8) { a[s] = 1; }", INDEX),
        ("if (u <= 8) { a[u] = 1; }", INDEX),
        ("if (u < 8 || v < 8) { a[u] = 1; }", INDEX),
        ("for (i: i32 in 0..9) { a[i] = 1; }", INDEX),
        ("if (*p < 8) { a[*p] = 1; }", INDEX),
        // The variable changes after its test.
        ("var i: u32 = u; if (i < 8) { i = v; a[i] = 1; }", INDEX),
        ("var i: u32; while (i < v) { a[i] = 1; i = i + 1; }", INDEX),
        ("var i: u32 = u; let q = &i; if (i < 8) { *q = v; a[i] = 1; }", INDEX),
        ("var i: u32; 'again: a[i] = 1; i = i + 1; goto 'again;", INDEX),
        ("var i: u32 = u; if (v == 0) { goto 'store; } i = 0; 'store: a[i] = 1;", INDEX),
        ("var i: u32; defer { a[i] = 1; } i = u;", INDEX),
        ("var i: u32; { defer { i = u; } i = 0; } a[i] = 1;", INDEX),
        ("var i: u32; try { i = u; panic(\"no\"); } catch e { a[i] = 1; }", INDEX),
        // The arithmetic wraps.
        ("if (u + 1 < 8) { a[u] = 1; }", INDEX),
        ("if (u < 8) { a[u - 1] = 1; }", INDEX),
        ("if (s >= 0) { a[(s + 1) % 8] = 1; }", INDEX),
        ("if ((u as u8) < 8) { a[u] = 1; }", INDEX),
        ("a[@abs(s) % 8] = 1;", INDEX),
        ("@print(u / v);", DIVISION),
        ("if (s != 0) { @print((u as i32) / s); }", OVERFLOW),
        ("@print(@add_checked(u, 1));", OVERFLOW),
        ("@check(u < v, \"order\");", "may be false"),
    ] {
        for level in LEVELS {
            let ran = check(level, &function("#[must(no_checks)]", body));
            assert_eq!(ran.0.status.code(), Some(1), "{level} {body}");
            ran.ends(1, &["E0504", "`must(no_checks)` cannot be honoured", " at m.vct:2:", reason]);
        }
    }
}

#[test]
fn a_loop_that_cannot_be_unrolled_says_why() {
    const NOT_CONSTANT: &str = "the number of iterations is not a constant";
    for (body, reason) in [
        ("#[must(unroll)] for (i: i32 in 0..s) {}", NOT_CONSTANT),
        ("var i: i32; #[must(unroll)] while (i < 4) { i = i + s; }", NOT_CONSTANT),
        ("var i: i32; let q = &i; #[must(unroll)] while (i < 4) { *q = 0; i = i + 1; }", NOT_CONSTANT),
        ("#[must(unroll)] for (i: i64 in 0..1_000_000_000_000) {}", "exceed `-funroll-growth`"),
        ("#[must(unroll(65_535))] for (i: i32 in 0..s) { a[i] = 1; }", "exceed `-funroll-growth`"),
        ("#[must(unroll(2))] while (s < 4) {} step { continue; }", "its `step` has a `continue`"),
        ("#[must(unroll)] for (i: i32 in 0..2) { goto *&'on; 'on: a[i] = 1; }", "the address of a label"),
    ] {
        for level in LEVELS {
            check(level, &function("", body)).ends(1, &["E0504", "`must(unroll)`", reason, "m.vct:2:"]);
        }
    }
}

#[test]
fn specialising_does_not_decide_a_must() {
    // Without the arguments the loop would fit a smaller budget.
    let items = "#[specialize] fn g(a: i32, b: i32, c: i32) { @print(a, b, c); }
        pub fn f() { #[must(unroll)] for (i: i32 in 0..10) { g(1, 2, 3); } }";
    let statuses = (100..200).step_by(20).map(|budget| {
        let [low, high] = LEVELS.map(|level| check(&format!("{level} -funroll-growth={budget}"), items).0.status);
        assert_eq!(low, high, "at a budget of {budget}");
        low.success()
    });
    let statuses: Vec<_> = statuses.collect();
    assert!(statuses.contains(&true) && statuses.contains(&false));
    check("-O2 -Wall", items).ends(0, &["W0201", "`f` has a `must(unroll)`"]);

    // The proof can order two locals, but not a local and so large a constant.
    let items = "#[specialize] fn g(x: u128, y: u128) { #[must(no_checks)] if (x < y) { @print(@sub_checked(y, x)); } }
        pub fn f(x: u128) { g(x, 0xffff_ffff_ffff_ffff_ffff_ffff_ffff_fff0); }";
    for level in LEVELS {
        check(level, items).succeeds();
    }
}

#[test]
fn the_proof_follows_a_function_into_its_loop_or_clone() {
    for call in ["#[tail_call] g(0, 1)", "#[tail_call] h(0)", "1 + #[must(specialize)] g(i, 1)"] {
        let items = |index| {
            format!(
                "global a: [8]i32; fn h(i: i32) -> i32 {{ a[i] = 0; return g(i & 7, 2); }}
                #[must(no_checks)] pub fn g(#[range(0, 7)] i: i32, n: i32) -> i32 {{ a[{index}] = n; return {call}; }}"
            )
        };
        for level in LEVELS {
            check(level, &items("i")).succeeds();
            check(level, &items("i + 1")).ends(1, &["E0504", INDEX]);
        }
    }
}

#[test]
fn each_system_changes_the_code_unless_it_is_off() {
    const MARK: &str = "extern fn mark(n: i32);";
    // The items, a text, and how often the code has it without the system and with it.
    for (toggle, items, needle, counts) in [
        ("prune-branches", "const ON: bool = false; pub fn f() { if (ON) { mark(4321); } }", "4321", [1, 0]),
        ("unroll", "pub fn f() { #[unroll] for (i: i32 in 0..3) { mark(4321); } }", "4321", [1, 3]),
        ("fold-calls", "fn g(n: i32) -> i32 { return n * n; } pub fn f() { mark(g(111)); }", "12321", [0, 1]),
        ("dead-checks", "global a: [8]i32; pub fn f(i: u32) { mark(a[i % 8]); }", "#[unchecked]", [0, 1]),
    ] {
        let items = format!("{MARK} {items}");
        let count = |flags: String| run(&format!("-emit-hir {flags}"), &items).succeeds().matches(needle).count();
        assert_eq!([format!("-O2 -fno-{toggle}"), "-O2".to_owned()].map(count), counts, "{toggle}");
        assert_eq!(["-O0".to_owned(), format!("-O0 -f{toggle}")].map(count), counts, "{toggle}");
    }
}

#[test]
fn a_check_that_always_fails_is_a_warning_unless_it_is_caught() {
    for (body, message) in [
        ("a[small + 8] = 1;", "this index is always out of bounds"),
        ("if (u == 0) { @print(v / u); }", "this division is always by zero"),
        ("@print(@add_checked(byte | 128, 200));", "this operation always overflows"),
        ("@check(small > 7, \"large\");", "the condition of this `@check` is always false"),
    ] {
        for level in LEVELS {
            check(&format!("{level} -Wall"), &function("", body)).ends(0, &["check-always-fails", message, "m.vct:2:"]);
        }
        check("", &function("", body)).succeeds();
        for quiet in [format!("try {{ {body} }} catch _e {{}}"), format!("if (small > 7) {{ {body} }}")] {
            check("-Wcheck-always-fails", &function("", &quiet)).succeeds();
        }
    }
}
