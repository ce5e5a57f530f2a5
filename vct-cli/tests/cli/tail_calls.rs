//! The `must(tail_call)`s that are no loops. Each chain is far too long for the stack.

use crate::sandbox::Sandbox;

const BUILDS: [&str; 7] = [
    "-O0 -g",
    "-O2 -backend=native",
    "-O0 -g -backend=c",
    "-O2 -backend=c",
    "-O0 -g -llvm",
    "-O2 -llvm",
    "-O0 -cc=clang-15",
];

/// A chain through a table for each way that a result travels. One has arguments on the stack, and one ends in a panic.
const THREADED: &str = "
    struct Pair { a: i64; b: f64; }
    struct Large { words: [40]i64; }
    global steps: [2]fn(i64, i64) -> i64 = [advance, stop];
    fn advance(n: i64, total: i64) -> i64 {
        var buffer: [8]i64;
        buffer[n & 7] = 3;
        return #[must(tail_call)] turn(n - 1, @add_checked(total, buffer[n & 7]));
    }
    fn turn(n: i64, total: i64) -> i64 { return #[must(tail_call)] steps[n > 0 ? 0 : 1](n, total); }
    #[inline] fn stop(n: i64, total: i64) -> i64 { return total; }

    global next_pair: fn(i64, Pair) -> Pair = pair;
    fn pair(n: i64, p: Pair) -> Pair { return n == 0 ? p : #[must(tail_call)] next_pair(n - 1, Pair { a: p.a + 2 }); }
    fn filled(n: i64) -> Large { var it: Large; it.words[39] = 7 / (n + 1); return it; }
    global next_own: fn #[hir_abi] (i64, i32) -> i32 = own;
    #[hir_abi] fn own(n: i64, d: i32) -> i32 { return n == 0 ? -8 / d : #[must(tail_call)] next_own(n - 1, d); }
    global next_large: fn(i64) -> Large = large;
    fn large(n: i64) -> Large { return n == 0 ? #[must(tail_call)] filled(n) : #[must(tail_call)] next_large(n - 1); }
    global next_many: fn(i64, i64, i64, i64, i64, i64, i64, i64, i64, i8) = many;
    fn many(n: i64, a: i64, b: i64, c: i64, d: i64, e: i64, f: i64, g: i64, h: i64, i: i8) {
        if (n == 0) { @print(a, g, h, i); return; }
        (#[must(tail_call)] next_many(n - 1, a, b, c, d, e, f, h, g, -i));
    }

    fn main() -> i32 {
        @print(advance(TURNS, 0), pair(TURNS, Pair {}).a, large(TURNS).words[39]);
        many(TURNS + 1, 1, 2, 3, 4, 5, 6, 7, 8, 9);
        try { advance(2 * TURNS, 9_223_372_036_854_775_807 - 3 * TURNS); } catch e { @print(\"caught\"); }
        try { own(TURNS, 0); } catch e { @print(own(TURNS, 2)); }
        return 0;
    }";

#[test]
fn calls_through_pointers_use_no_stack_and_pass_on_results_and_panics() {
    let sandbox = Sandbox::new();
    let interpreted = [("-interpret", 200_000)];
    for (flags, turns) in BUILDS.map(|flags| (flags, 2_000_000)).into_iter().chain(interpreted) {
        sandbox.module("threaded", &format!("const TURNS: i64 = {turns}; {THREADED}"));
        let mode = if flags == "-interpret" { "" } else { "-run" };
        let printed = sandbox.run(&format!("{flags} {mode} threaded.vct")).succeeds();
        assert_eq!(printed, format!("{} {} 7\n1 8 7 -9\ncaught\n-4\n", 3 * turns, 2 * turns), "{flags}");
    }
}

#[test]
fn calls_cross_modules_and_back_ends() {
    let sandbox = Sandbox::new();
    let half = |own: &str, other: &str| {
        format!(
            "extern fn {other}(n: i64, d: i64) -> i64;
             pub fn {own}(n: i64, d: i64) -> i64 {{ return n == 0 ? 42 / d : #[must(tail_call)] {other}(n - 1, d); }}"
        )
    };
    let main =
        "fn main() -> i32 { try { ping(3_000_001, 0); } catch e { return ping(3_000_000, 1) as i32; } return 0; }";
    sandbox.module("first", &(half("ping", "pong") + main));
    sandbox.module("second", &half("pong", "ping"));
    sandbox.run("-O0 -llvm -c second.vct").succeeds();
    sandbox.run("-O2 -run first.vct second.o").ends(42, &[]);
}

#[test]
fn a_panic_does_not_reach_c_through_a_call_that_was_handed_over() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", "int share(int); int main(void) { return share(2) + share(0); }");
    sandbox.module(
        "m",
        "fn divide(d: i32) -> i32 { return 8 / d; } pub fn share(d: i32) -> i32 { return #[must(tail_call)] divide(d); }",
    );
    sandbox.run("-O2 -run main.c m.vct").ends(101, &["division by zero"]);
}

#[test]
fn musttail_is_imported() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "chain.ll",
        "@next = global ptr @step
define internal { i64, i64 } @step(i64 %n) {
  %done = icmp eq i64 %n, 0\n  br i1 %done, label %stop, label %go
stop:\n  ret { i64, i64 } { i64 1, i64 42 }
go:\n  %f = load volatile ptr, ptr @next\n  %m = sub i64 %n, 1
  %r = musttail call { i64, i64 } %f(i64 %m)\n  ret { i64, i64 } %r\n}
define i32 @main() {
  %r = call { i64, i64 } @step(i64 3000000)\n  %b = extractvalue { i64, i64 } %r, 1
  %s = trunc i64 %b to i32\n  ret i32 %s\n}\n",
    );
    for flags in ["-O0", "-O0 -backend=c", "-O0 -llvm"] {
        sandbox.run(&format!("{flags} -run chain.ll")).ends(42, &[]);
    }
}

#[test]
fn a_compiler_without_the_attribute_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.module("m", "extern fn g(); pub fn f() { (#[must(tail_call)] g()); }");
    sandbox.compiler("gcc", "__GNUC__ 14", "exit 1");
    for flags in ["-backend=c", "-cc=gcc"] {
        sandbox
            .run_with_fakes(&format!("{flags} -c m.vct"))
            .ends(1, &["gcc 15 or later", "is gcc 14", "install clang"]);
    }
}
