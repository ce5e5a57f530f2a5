//! Evaluation at compile time: each way that it fails, options, and `-interpret`.

use crate::sandbox::{Ran, Sandbox};

/// Runs `vct` on a module whose `items` start on line 2 of `m.vct`.
fn run(flags: &str, items: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("m.vct", &format!("vct 1; module m;\n{items}\n"));
    sandbox.run(&format!("m.vct {flags}"))
}

/// Evaluates a constant that calls `f`, whose `body` is on line 2.
fn evaluate(flags: &str, body: &str, items: &str) -> Ran {
    run(&format!("-fsyntax-only {flags}"), &format!("fn f() -> i64 {{ {body} }}\nconst C: i64 = f();\n{items}"))
}

#[test]
fn the_default_budgets_stop_what_is_endless() {
    evaluate("", "while (true) {} return 0;", "").ends(1, &["E0603", "`-fcomptime-steps`", "endless loop", "m.vct:2:"]);
    evaluate("", "return f() + 1;", "").ends(1, &["`-fcomptime-depth`", "endless recursion", "more frames", "`C`"]);
    evaluate("", "var big: [2_000_000_000]u8; big[g()] = 1; return big[g()] as i64;", "fn g() -> i32 { return 1; }")
        .ends(1, &["`-fcomptime-memory`"]);
}

#[test]
fn each_budget_has_its_flag() {
    let items = "fn down(n: i64) -> i64 { var pad: [100]i64; pad[n] = n; return n == 0 ? 0 : down(n - 1) + pad[n]; }";
    for (too_small, enough) in
        [("steps=200", "steps=100000"), ("depth=51", "depth=52"), ("memory=20000", "memory=99999")]
    {
        let (flag, amount) = too_small.split_once('=').unwrap();
        evaluate(&format!("-fcomptime-{too_small}"), "return down(50);", items)
            .ends(1, &[&format!("more than {amount} "), &format!("`-fcomptime-{flag}`")]);
        evaluate(&format!("-fcomptime-{enough}"), "return down(50);", items).succeeds();
    }
}

#[test]
fn a_panic_shows_its_message_and_the_call_chain() {
    let phrases = ["E0604", "panicked: division by zero", "m.vct:4:", "in `g`, called here", "m.vct:2:", "`C`"];
    for body in ["return g(0);", "defer { g(1); } return g(0);"] {
        evaluate("", body, "fn g(n: i64) -> i64 { return 1 / n; }").ends(1, &phrases);
    }
    run("-fsyntax-only", "const C: i32 = 1 / 0;").ends(1, &["division by zero", "m.vct:2:"]);
    run("-fsyntax-only", "fn f() -> i32 { return comptime (1 / 0); }").ends(1, &["a `comptime` expression"]);
}

#[test]
fn each_misuse_of_memory_is_named() {
    let items = "const K: i64 = 1; global g: i64; fn leak() -> *i64 { var x: i64; return &x; }";
    for (body, phrase) in [
        ("return *(0 as *i64);", "read through a null pointer"),
        ("*(0x12345678 as *i64) = 1; return 0;", "wrote through a wild pointer"),
        ("return *leak();", "dangling pointer"),
        ("let p = leak(); var other: i64; let q = leak(); return *p + *&other;", "dangling pointer"),
        ("var a: [2]i64; let p = &a[0]; return p[2];", "8 bytes at offset 16 of an object of 16"),
        ("var a: [2]i64; let p = &a[0]; return p[-1];", "out of bounds: 8 bytes at offset -8"),
        ("*(&K as *i64) = 2; return 0;", "wrote to a constant"),
        ("*(\"text\" as *u8) = 2; return 0;", "wrote to a constant"),
        ("return g;", "read the mutable global `g`"),
        ("g = 1; return 0;", "wrote the mutable global `g`"),
        ("return (0 as fn() -> i64)();", "called a null pointer"),
        ("return (&K as fn() -> i64)();", "called a wild pointer"),
        ("return (f as fn() -> f32)() as i64;", "through a pointer of another type"),
    ] {
        evaluate("", body, items).ends(1, &[phrase, "m.vct:2:", "while evaluating `C`"]);
    }
}

#[test]
fn what_belongs_to_run_time_is_refused() {
    let items = "extern fn free(p: ptr); extern global errno: i64; global g: i64; #[thread_local] global t: i64;
        #[weak] extern fn maybe();";
    for (body, phrase) in [
        ("free(null); return 0;", "cannot use `free`, which is `extern`"),
        ("return errno;", "cannot use `errno`, which is `extern`"),
        ("@print(1); return 0;", "cannot print"),
        ("unreachable;", "reached `unreachable`"),
        ("@trap();", "reached a trap"),
        ("var x: i64; return &x as i64;", "pointer to one of its own variables escape"),
        ("return &g as i64 / 3;", "depends on an address"),
        ("return &g as i64 & 15;", "depends on an address"),
        ("return maybe as i64 == 0 ? 1 : 2;", "depends on an address"),
        ("return &t as i64;", "differs from thread to thread"),
    ] {
        evaluate("", body, items).ends(1, &[phrase]);
    }
}

#[test]
fn a_cycle_is_reported_once() {
    for (items, phrase) in [
        ("const A: i32 = B + 1; const B: i32 = A;", "`A` depends on itself"),
        ("const A: i32 = f(); fn f() -> i32 { return A; } const B: i32 = A;", "`A` depends on itself"),
        ("fn f() -> i32 { switch (1) { case f() {} } return 1; }", "a `case` of `f` depends on itself"),
    ] {
        let ran = run("-fsyntax-only", items);
        ran.ends(1, &["E0602", phrase]);
        assert_eq!(ran.stderr().matches("error[").count(), 1, "{}", ran.stderr());
    }
}

#[test]
fn computed_cases_must_not_overlap() {
    let items = "fn two() -> i32 { return 2; } fn f(n: i32) { switch (n) { case 1..=3 {} case two() {} } }";
    run("-fsyntax-only", items).ends(1, &["overlaps"]);
}

#[test]
fn a_long_chain_of_constants_needs_no_host_stack() {
    const LENGTH: usize = 5000;
    let chain: String = (0..LENGTH).map(|n| format!("const C{n}: i32 = next(C{});\n", n + 1)).collect();
    let rest = "fn next(n: i32) -> i32 { return n + 1; } fn main() -> i32 { @print(C0); return 0; }";
    let printed = run("-interpret", &format!("{chain}const C{LENGTH}: i32 = 0; {rest}")).succeeds();
    assert_eq!(printed, format!("{LENGTH}\n"));
}

const OPTIONS: &str = "enum Mode: u8 { Slow = 1, Fast = 2 }
    option N: u32 = 2; option SIGN: i8 = 1; option ON: bool = false; option SCALE: f32 = 1; option NAME: str = \"a\";
    option MODE: Mode = Mode::Slow; option PAIR: (u8, u8) = (1, 2); const TWICE: u32 = N * 2;
    fn main() -> i32 { @print(@size_of([TWICE]u8), @size_of([MODE as u8]u8), TWICE, SIGN, ON, SCALE, NAME); return 0; }";

#[test]
fn options_are_overridden_everywhere() {
    assert_eq!(run("-interpret", OPTIONS).succeeds(), "4 1 4 1 false 1 a\n");
    let flags = "-DN=1 -DN=0x1_0 -D SIGN=-128 -DON=true -DSCALE=2.5 -DNAME=x=é -DMODE=Fast";
    for mode in ["-interpret", "-run"] {
        assert_eq!(run(&format!("{mode} {flags}"), OPTIONS).succeeds(), "32 2 32 -128 true 2.5 x=é\n");
    }
}

#[test]
fn a_bad_option_is_explained() {
    for (flag, status, phrase) in [
        ("-DNAMES=1", 1, "did you mean `NAME`?"),
        ("-DTWICE=1", 1, "no option `TWICE`"),
        ("-DN=-1", 1, "needs an integer that fits `u32`"),
        ("-DN=1.5", 1, "needs an integer"),
        ("-DSIGN=128", 1, "fits `i8`"),
        ("-DON=1", 1, "`true` or `false`"),
        ("-DMODE=Quick", 1, "`Slow`, `Fast`"),
        ("-DPAIR=1", 1, "cannot be set"),
        ("-DN", 2, "NAME=VALUE"),
    ] {
        run(&format!("-fsyntax-only {flag}"), OPTIONS).ends(status, &[phrase]);
    }
}

#[test]
fn interpreting_gives_globals_hooks_arguments_and_the_status() {
    let items = "global total: i32 = 1;
        #[init(2)] fn second() { total = total * 10; } #[init(1)] fn first() { total = total + 2; }
        #[finalize] fn last() { @print(\"last\"); } #[finalize] fn earlier() { @print(\"earlier\"); }
        fn main(argc: i32, argv: *str) -> i32 {
            for (n: i32 in 0..1000) { total = total + 0 * n; }
            @print(argc, argv[0], argv[2], argv[3] == null);
            return total;
        }";
    let ran = run("-interpret -fcomptime-steps=100 -- one -two", items);
    ran.ends(30, &[]);
    assert_eq!(ran.stdout(), "3 m -two true\nearlier\nlast\n");
}

#[test]
fn an_interpreted_program_fails_clearly() {
    let ran = run("-interpret", "fn main() -> i32 { defer { @print(\"deferred\"); } panic(\"no\"); }");
    ran.ends(101, &["m.vct:2:50: panic: no\n"]);
    assert_eq!(ran.stdout(), "deferred\n");
    let calls_c = "extern fn printf(format: str, ...) -> i32; fn main() -> i32 { return printf(\"%d\"); }";
    run("-interpret", calls_c).ends(1, &["the interpreted program cannot use `printf`"]);
    run("-interpret", "fn f() {}").ends(1, &["no `main`"]);
    run("-interpret -o out", "").ends(2, &["writes no file"]);
}
