//! The C that people read: its structure, its names and its prelude, each in a program that is also run.

use std::fs;

use vct_fixtures::paths;

use crate::sandbox::Sandbox;

const STRICT: &str = "-backend=c -Xcc -Wall -Xcc -Wextra -Xcc -Werror";

fn c_of(sandbox: &Sandbox, flags: &str) -> String {
    sandbox.run(&format!("{flags} -S -o m.c m.vct")).succeeds();
    sandbox.read("m.c")
}

#[test]
fn the_tour_is_structured_and_has_only_the_prelude_that_it_uses() {
    let (sandbox, read) = (Sandbox::new(), |name| fs::read_to_string(paths::fixture(name)).unwrap());
    sandbox.write("m.vct", &read("samples/tour.vct"));
    for level in ["-O0", "-O2"] {
        let text = c_of(&sandbox, level);
        assert!(text.matches("goto ").count() <= 5 && !text.contains("u128"), "{text}");
        assert_eq!(sandbox.run(&format!("{level} {STRICT} -run m.vct")).succeeds(), read("samples/tour.out"));
    }
    let text = c_of(&sandbox, "-O0");
    for line in [
        "static f64 perimeter_v(struct Point *corners, s32 count) {\n",
        "    f64 dx = a.x - b.x;\n",
        "    for (s32 n = 2; n < 1000; n++) {\n",
        "static s64_8 distances_taken_v = 0;\n",
        "    return n * n;\n",
    ] {
        assert!(text.contains(line), "no `{line}` in {text}");
    }
    let terse = c_of(&sandbox, "-O0 -mangled");
    assert!(!terse.contains("total") && !terse.contains("    "), "{terse}");
}

#[test]
fn effects_keep_their_order_and_names_never_collide() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "global count: i32;
        fn next() -> i32 { count = count + 1; return count; }
        fn digits(v1: i32, a0: i32, int: i32) -> i32 { return v1 * 100 + a0 * 10 + int; }
        fn main() -> i32 {
            @print(digits(next(), next(), next()), count - next(), next() - count, digits(count, next(), count));
            var x: i32 = next();
            var x_2: i32 = next();
            var UNLIKELY: i32 = next();
            for (turn: i32 in 0..4) {
                let `u32` = x;
                x = x_2;
                x_2 = UNLIKELY;
                UNLIKELY = `u32`;
            }
            @print(x, x_2, UNLIKELY);
            return 0;
        }",
    );
    for flags in ["-O0", "-O0 -g", "-O0 -cc=clang-15"] {
        assert_eq!(sandbox.run(&format!("{flags} {STRICT} -run m.vct")).succeeds(), "123 -1 0 566\n8 9 7\n");
    }
}

#[test]
fn nesting_stays_within_what_c_promises() {
    const LEVELS: usize = 60;
    let sandbox = Sandbox::new();
    let opening = |level| format!("for (k{level}: i32 in 0..one) {{ if (sum >= {level}) {{ sum = sum + one;");
    let (openings, closings) = ((0..LEVELS).map(opening).collect::<String>(), "} sum = sum + 1000; }".repeat(LEVELS));
    let chain = " * one + one".repeat(300);
    let body = format!("var sum: i32; {openings} {closings} return sum{chain};");
    sandbox.module("m", &format!("fn f(one: i32) -> i32 {{ {body} }} fn main() -> i32 {{ @print(f(1)); return 0; }}"));
    let depths = c_of(&sandbox, "-O0").into_bytes().into_iter().scan(0, |depth, byte| {
        *depth += i32::from(b"({".contains(&byte)) - i32::from(b")}".contains(&byte));
        Some(*depth)
    });
    assert!(depths.max().unwrap() < 63);
    assert_eq!(sandbox.run(&format!("-O0 {STRICT} -run m.vct")).succeeds(), format!("{}\n", LEVELS * 1001 + 300));
}

#[test]
fn clang_does_not_take_an_endless_loop_to_end() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "extern fn signal(number: i32, handler: fn(i32)) -> ptr;
        extern fn ualarm(microseconds: u32, interval: u32) -> u32;
        extern fn _exit(status: i32);
        #[volatile] global start: u32 = 2;
        fn interrupted(number: i32) { _exit(0); }
        fn main() -> i32 {
            signal(14, interrupted);
            ualarm(50000, 0);
            var even: u32 = start;
            while (even != 1) { even = even + 2; }
            return 1;
        }",
    );
    sandbox.run("-O0 -backend=c -cc=clang-15 -Xcc -O2 -run m.vct").succeeds();
}

#[test]
fn checks_that_share_a_call_keep_their_own_positions() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "fn f(a: i32, b: i32) -> i32 {
            #[loc(\"s\", 1, 1)] let c = @add_checked(a, 1);
            #[loc(\"s\", 2, 1)] let d = @add_checked(b, 1);
            #[loc(\"s\", 3, 1)] return @mul_checked(c, d);
        }
        fn show(a: i32, b: i32) { try { @print(f(a, b)); } catch message { @print(@panic_position().1, message); } }
        fn main() -> i32 { show(1, 2); show(2147483647, 0); show(0, 2147483647); show(65536, 65536); return 0; }",
    );
    assert_eq!(c_of(&sandbox, "-O0").matches("\"integer overflow\"").count(), 1);
    let expected = "6\n1 integer overflow\n2 integer overflow\n3 integer overflow\n";
    assert_eq!(sandbox.run(&format!("-O0 {STRICT} -run m.vct")).succeeds(), expected);
}

#[test]
fn fields_have_their_names_and_memory_still_has_no_type() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "struct Node { next: *Node; value: i64; int: u8; unix: [2]i32; after: i32; }
        struct Reals { next: ptr; value: f64; }
        struct Head { node: Node; }
        #[packed] struct Odd { tag: u8; node: Node; }
        union Either { whole: u32; halves: [2]u16; }
        global shared: Node;
        #[no_inline] fn pun(list: *Node, reals: *Reals) -> i64 {
            list.next.value = 1;
            reals.value = 2.0;
            return list.next.value >> 60;
        }
        #[no_inline] fn beyond(node: *Node, index: i32) -> i32 {
            node.after = 5;
            #[unchecked] node.unix[index] = 6;
            return node.after;
        }
        #[no_inline] fn is_null(node: *Node) -> bool { return node == null; }
        #[no_inline] fn heads_nothing(head: *Head) -> bool { return is_null(head as *Node); }
        #[no_inline] fn misaligned(odd: *Odd) -> i64 { odd.node.value = 7; return odd.node.value + odd.tag as i64; }
        fn main() -> i32 {
            var first: Node;
            var odd: Odd;
            var either: Either;
            first.next = &shared;
            either.whole = 0x90008;
            @print(pun(&first, &shared as *Reals), beyond(&first, 2), heads_nothing(null), misaligned(&odd), either.halves[1]);
            return 0;
        }",
    );
    let text = c_of(&sandbox, "-O0");
    for line in ["    struct Node *next;\n", "    list->next->value = 1;\n", "    first.next = &shared_v;\n"] {
        assert!(text.contains(line), "no `{line}` in {text}");
    }
    let sanitised = "-Xcc -fsanitize=undefined -Xcc -fno-sanitize-recover=all";
    for flags in [sanitised, "-Xcc -O2", "-Xcc -O2 -cc=clang-22", "-O2"] {
        assert_eq!(sandbox.run(&format!("{flags} {STRICT} -run m.vct")).succeeds(), "4 6 true 7 9\n", "{flags}");
    }
}

#[test]
fn an_object_may_be_smaller_than_its_record_and_records_may_nest_without_end() {
    let sandbox = Sandbox::new();
    let chain: String = (1..8000).map(|level| format!("struct S{level} {{ inner: S{}; }}\n", level - 1)).collect();
    let items = "extern fn malloc(bytes: usize) -> ptr;
        struct S0 { tag: i32; } struct Variant { head: S0; rest: [8]i64; }
        global deep: S7999; global objects: [3]Variant; global scale: f32 = 0.1;
        #[no_inline] fn distance(from: *S0, to: *S0) -> usize { return to as usize - from as usize; }
        fn main(argc: i32, argv: *str) -> i32 {
            let small = malloc(4) as *Variant;
            small.head.tag = argc;
            let end = (#[in_range] @stride(&objects as *Variant, argc + 2, 72)) as *S0;
            @print(small.head.tag, distance(&objects as *S0, end), *(&deep as *i32), scale == 0.1);
            return 0;
        }";
    sandbox.module("m", &(chain + items));
    let flags = "-Xcc -O2 -cc=clang-22 -Xcc -fsanitize=undefined -Xcc -fsanitize-trap=all";
    assert_eq!(sandbox.run(&format!("{flags} {STRICT} -run m.vct")).succeeds(), "1 216 0 true\n");
}

#[test]
fn gcc_keeps_the_sign_of_zero_and_the_order_of_an_overlapping_copy() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "#[no_inline] pub fn from_zero(n: i32) -> f64 { return 0.0 - n as f64; }
        #[no_inline] pub fn plus_zero(n: i32) -> f32 { return -(n as f32) + 0.0; }
        #[no_inline] pub fn spread(a: *i32, rounds: i64) {
            for (i: i64 in 0..rounds) { a[i * 3 + 4] = a[i * 3]; a[i * 3 + 5] = a[i * 3 + 1]; a[i * 3 + 6] = a[i * 3 + 2]; }
        }
        fn main(argc: i32, argv: *str) -> i32 {
            var numbers: [200]i32;
            var sum: i32;
            for (i: i32 in 0..4) { numbers[i] = i + 1; }
            spread(&numbers[0], argc as i64 + 59);
            for (i: i32 in 0..200) { sum = sum + numbers[i]; }
            @print(1.0 / from_zero(argc - 1), 1.0 / plus_zero(argc - 1), sum);
            return 0;
        }",
    );
    for level in ["-O0", "-O3"] {
        assert_eq!(sandbox.run(&format!("{level} {STRICT} -cc=gcc -run m.vct")).succeeds(), "inf inf 460\n");
    }
}
