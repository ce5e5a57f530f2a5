//! Requests on calls: what they do to the code, why they are declined, and what the library reports of them.

use vct_codegen::config::{Config, Level};
use vct_codegen::context::Context;
use vct_codegen::diag::Code;
use vct_codegen::driver::Build;
use vct_codegen::hir::Signature;
use vct_codegen::traits::TraitKind::{self, Inline, NoPanic, NoReturn, Pure, ReadOnly};

use crate::sandbox::{Ran, Sandbox};

pub fn check(flags: &str, items: &str) -> Ran {
    run(&format!("-fsyntax-only {flags}"), items)
}

/// Runs `vct` on a module whose `items` start on line 2 of `m.vct`.
pub fn run(flags: &str, items: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("m.vct", &format!("vct 1; module m;\n{items}\n"));
    sandbox.run(&format!("m.vct {flags}"))
}

#[test]
fn a_must_that_cannot_be_met_says_why_at_every_level() {
    for (items, reason) in [
        ("#[must(inline)] fn f() { g(); } #[must(inline)] fn g() { f(); }", "is recursive"),
        ("fn f(g: fn()) { (#[must(inline)] g()); }", "the call is indirect"),
        ("extern fn g(); fn f() { (#[must(inline)] g()); }", "`g` has no body"),
        ("#[weak, must(inline)] fn f() {}", "`f` is `weak`"),
        ("#[must(inline)] fn f(n: i32, ...) {}", "`f` is variadic"),
        ("#[returns_twice] extern fn g(); #[must(inline)] fn f() { g(); }", "calls a function that returns twice"),
        ("#[must(inline)] fn f() { goto *&'end; 'end: return; }", "addresses of labels"),
        ("#[must(no_inline)] fn g() {} fn f() { (#[must(inline)] g()); }", "`inline` overrides it"),
        ("fn f(n: i32) -> i32 { return 1 + #[must(tail_call)] f(n); }", "not the last thing"),
        ("fn f() -> i32 { defer {} return #[must(tail_call)] f(); }", "a `defer` has to run"),
        ("fn f() -> i32 { try { return #[must(tail_call)] f(); } catch e { return 0; } }", "inside a `try`"),
        ("fn f(p: *i32) { var x: i32; let q = &x; (#[must(tail_call)] f(q)); }", "address of a local"),
        ("fn g(n: i32) {} fn f() { (#[must(tail_call)] g(1)); }", "`f` is a `fn()` but its callee a `fn(i32)`"),
        ("extern fn g(n: i32, ...); fn f(n: i32, ...) { (#[must(tail_call)] g(n)); }", "`f` is variadic"),
        ("extern fn g(a: [9]i64); fn f(a: [9]i64) { (#[must(tail_call)] g(a)); }", "in memory"),
        ("#[resumes_panic] extern fn g(); fn f() { (#[must(tail_call)] g()); }", "`resumes_panic` needs the frame"),
        ("extern fn g(); #[must(inline)] fn f() { (#[must(tail_call)] g()); }", "hands its frame over"),
        ("fn f(n: i32) { (#[must(specialize)] f(n)); }", "no argument is a literal"),
    ] {
        for level in ["-O0", "-O3"] {
            check(level, items).ends(1, &["E0504", reason, "m.vct:2:"]);
        }
    }
}

#[test]
fn growth_is_bounded_by_budgets() {
    let doubling = |n| format!("#[must(inline)] fn g{}() {{ g{n}(); g{n}(); }}", n + 1);
    let items: String = (0..70).map(doubling).chain(["fn g0() {}".to_owned()]).collect();
    check("-O0", &items).ends(1, &["-fmust-inline-growth=1000000"]);
    let items = "fn g(n: i32) { @print(n); } fn f() { (#[must(specialize)] g(1)); }";
    check("-fspecialize-growth=1", items).ends(1, &["-fspecialize-growth=1"]);
}

#[test]
fn a_plain_request_that_is_declined_is_a_warning() {
    let items = "#[inline] fn g() {} pub fn f() { g(); }";
    check("-O0 -Wall", items).ends(0, &["W0201", "inlining is off"]);
    check("-O2 -Wall", items).succeeds();
}

#[test]
fn what_must_be_inlined_leaves_no_function_behind() {
    for level in [Level::O0, Level::O2] {
        let (mut config, mut text) = (Config::new(), Vec::new());
        config.set_level(level);
        let mut build = Build::new(&config);
        build.source("m.vct", include_str!("../../../fixtures/samples/call-requests.vct"));
        let report = build.write_to(vct_codegen::driver::Product::Text, &mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        assert!(!text.contains("inlined_") && text.contains("kept_tiny") && text.contains("repeat_for"), "{text}");
        let declined = report.outcomes().filter(|outcome| !outcome.is_honoured());
        assert_eq!(declined.count(), usize::from(level == Level::O0));
    }
}

#[test]
fn outcomes_are_found_by_handle() {
    let config = Config::new();
    let context = Context::new(config.clone());
    let [module, other] = ["m", "other"].map(|name| context.module(name).unwrap());
    let [caller, callee] = ["caller", "callee"].map(|name| module.declare_function(name, &Signature::new(&[])));
    let foreign = other.declare_function("caller", &Signature::new(&[]));
    let stale = module.builder(caller).block(&[]);
    let mut builder = module.builder(callee);
    let empty = builder.block(&[]);
    builder.finish(empty);
    let mut builder = module.builder(caller);
    let plain = vct_codegen::traits::Trait::new(Inline);
    let calls = [plain.clone().must(), plain].map(|request| {
        let function = builder.item(callee);
        let call = builder.call(function, &[]);
        builder.annotate(call, module.traits(&[request]))
    });
    let statements = calls.map(|call| builder.evaluate(call));
    let root = builder.block(&statements);
    builder.finish(root);

    let mut at_o0 = config.clone();
    at_o0.set_level(Level::O0);
    let report = Build::new(&at_o0).module(&module).check().unwrap();
    let [must, plain] = calls.map(|call| &report.node_outcomes(call).unwrap()[0]);
    assert_eq!((must.request(), must.is_honoured(), must.node(), must.item()), (Inline, true, Some(calls[0]), caller));
    assert!(plain.reason().unwrap().contains("inlining is off"));
    assert!(report.node_outcomes(root).unwrap().is_empty() && report.item_outcomes(caller).unwrap().is_empty());
    assert_eq!(report.node_outcomes(stale).unwrap_err().code(), Code::InvalidHandle);
    assert_eq!(report.inferred_attributes(foreign).unwrap_err().code(), Code::InvalidHandle);
}

#[test]
fn attributes_are_inferred_from_bodies() {
    let cases: &[(&str, &[TraitKind])] = &[
        (
            "fn a(x: i32) -> i32 { var y: i32; for (i: i32 in 0..x) { y = y + i; } return y; }",
            &[Pure, ReadOnly, NoPanic],
        ),
        ("fn b(p: *i32) -> i32 { return a(*p); }", &[ReadOnly, NoPanic]),
        ("fn c(p: *i32) { *p = 1; }", &[NoPanic]),
        ("fn d(x: i32) -> i32 { return 1 / x; }", &[]),
        ("fn e() { panic(\"no\"); }", &[NoReturn]),
        ("fn f() { e(); }", &[NoReturn]),
        ("fn g(x: i32) -> i32 { return g(x); }", &[NoPanic]),
        ("fn h() { @print(1); }", &[NoPanic]),
    ];
    let text: String = ["vct 1; module m;"].into_iter().chain(cases.iter().map(|case| case.0)).collect();
    let config = Config::new();
    let context = Context::new(config.clone());
    let module = context.parse("m.vct", text).unwrap();
    let report = Build::new(&config).module(&module).check().unwrap();
    for (source, expected) in cases {
        let function = module.find(None, &source[3..4]).unwrap();
        assert_eq!(&report.inferred_attributes(function).unwrap(), expected, "{source}");
    }
}

#[test]
fn the_manual_lists_the_whole_vocabulary() {
    let rows = include_str!("../../../docs/traits.md").lines().filter(|line| line.starts_with("| `"));
    let expected = TraitKind::ALL.iter().map(|kind| format!("| `{}` | {} |", kind.name(), kind.meaning()));
    assert_eq!(rows.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
}
