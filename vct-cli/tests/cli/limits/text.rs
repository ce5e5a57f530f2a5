//! The limits as the text format meets them.

use super::{CHAIN, DEEPEST, Input, chain, check_nesting, nest};

const MAIN: &str = "fn main() -> i32 { return 7; }";

pub(super) fn module(items: &str) -> Input {
    Input::new("m.vct", &format!("vct 1; module m; {items}"))
}

fn with_main(items: &str) -> Input {
    module(&format!("{MAIN} {items}"))
}

/// A module that returns what `body` makes of an `x` of 7, which the optimiser cannot see.
fn function(body: &str) -> Input {
    let helpers = "pub global seven: i32 = 7; fn same(x: i32) -> i32 { return x; }";
    module(&format!("pub fn f(x: i32) -> i32 {{ {body} }} fn main() -> i32 {{ return f(seven); }} {helpers}"))
}

#[test]
fn nesting_of_expressions() {
    let shapes = [
        (0, "return «(¦x¦)»;"),
        (1, "return «0 + (¦x¦)»;"),
        (1, "return «same(¦x¦)»;"),
        (1, "let y = «~¦x¦»; return x;"),
        (2, "return «x > 0 ? ¦x¦ : 0»;"),
        (1, "return «@abs(¦x¦)»;"),
        (1, "let t = «(¦x¦,)»; return x;"),
        (1, "let a = «[¦x¦]»; return x;"),
        (0, "return «comptime ¦7¦»;"),
    ];
    check_nesting(function, &shapes);
}

#[test]
fn nesting_of_blocks() {
    let shapes = [
        (1, "«{¦¦}» return x;"),
        (1, "«if (x > 0) {¦return x;¦}» return 0;"),
        (1, "«while (x > 0) {¦return x;¦}» return 0;"),
        (1, "«switch (x) { default {¦¦} }» return x;"),
        (1, "«defer {¦¦}» return x;"),
        (1, "«try {¦¦} catch e {}» return x;"),
    ];
    check_nesting(function, &shapes);
}

#[test]
fn nesting_of_types_and_constants() {
    let shapes = [
        (0, "pub global g: «*¦u8¦»;"),
        (0, "pub global g: «[1]¦u8¦»;"),
        (0, "pub global g: «(¦u8¦,)»;"),
        (0, "pub global g: «fn(¦u8¦)»;"),
        (0, "«struct S {¦global g: u8;¦}»"),
        (1, "pub global g: i32 = «~¦1¦»;"),
        (0, "pub global g: [«(¦1¦)»]u8;"),
    ];
    check_nesting(with_main, &shapes);
    with_main(&format!("pub global g: {}u8 = {};", "[1]".repeat(DEEPEST - 1), nest("«[¦1¦]»", DEEPEST - 1)))
        .is_accepted();
}

/// No trait nests more than twice, so the limit only has to stop the parser.
#[test]
fn nesting_of_traits() {
    let traits = |depth| with_main(&nest("#[«must(¦inline¦)»] fn f() {}", depth));
    traits(1).is_accepted();
    traits(super::ABSURD_DEPTH).is_refused("nesting limit of 2048");
}

#[test]
fn chains_are_not_nesting() {
    for body in [
        format!("return x{};", " + x - 7".repeat(CHAIN / 2)),
        format!("return x{};", " as u8 as i32".repeat(CHAIN / 2)),
        format!("return {}true ? x : 0;", chain(CHAIN, "x != -^ && ")),
        format!("return {}x;", chain(CHAIN, "x == -^ ? # : ")),
        format!("{}{{ return x; }}", chain(CHAIN, "if (x == -^) { return #; } else ")),
        format!("var n: ptr; n = &n; return {} == null ? 0 : x;", "n".to_owned() + &" as *u8 as ptr".repeat(CHAIN / 2)),
    ] {
        function(&body).is_accepted();
    }
    for items in [
        format!(
            "{} struct S{CHAIN} {{ a: u8; }} pub fn f(s: S0) -> S0 {{ return s; }}",
            chain(CHAIN, "struct S# { a: S^; }")
        ),
        format!("struct S {{ next: *S; }} pub fn f(s: *S) -> *S {{ return s{}; }}", ".next".repeat(CHAIN)),
        format!("{} const C{CHAIN}: u8 = 1; pub global g: u8 = C0;", chain(CHAIN, "const C#: u8 = C^;")),
        format!(
            "{} pub global g{CHAIN}: u8;",
            chain(CHAIN, "@[alias_of(\"g^\")] extern global g#: u8;").replace('@', "#")
        ),
    ] {
        with_main(&items).is_accepted();
    }
}

#[test]
fn a_type_that_doubles_at_each_level_costs_its_text() {
    for (kind, fields) in [("union", "a: u8;"), ("struct", "")] {
        let types = chain(100, &format!("{kind} T# {{ a: T^; b: T^; }}"));
        with_main(&format!("{types} {kind} T100 {{ {fields} }} pub fn f(t: T0) -> T0 {{ return t; }}")).is_accepted();
    }
}

#[test]
fn sizes() {
    let object_size = "object size limit of 2147483647";
    for (items, largest, next, limit) in [
        ("pub global g: [?]u8;", "2147483647", "2147483648", object_size),
        ("pub global g: [?]u64;", "268435455", "268435456", object_size),
        ("struct S { a: [?]u8; b: u8; } pub global g: S;", "2147483646", "2147483647", object_size),
        ("pub fn f(i: u64) -> u8 { var a: [?]u8; return a[i]; }", "2147483647", "2147483648", object_size),
        ("pub global g: [?]u64;", "1", "18446744073709551615", object_size),
        ("pub global g: [?][2147483647]u8;", "1", "2147483647", object_size),
        ("#[align(?)] pub global g: u8;", "268435456", "536870912", "alignment limit of 268435456"),
        ("pub fn f(v: *vec<?, u8>) { *v = *v + *v; }", "128", "129", "limit of 128"),
        ("pub fn f(#[in_registers] a: [?]u8) {}", "255", "256", "limit of 256 parts"),
        ("pub fn f(#[in_registers] a: S) {} struct S { a: [?]u8; }", "254", "2000000000", "limit of 256 parts"),
        ("extern fn f(a: [?]S); struct S { a: u64; }", "268435455", "268435456", object_size),
        ("pub global g: f64 = 0.?;", &"3".repeat(2046), &"3".repeat(2047), "limit of 2048 characters"),
    ] {
        with_main(&items.replace('?', largest)).is_accepted();
        with_main(&items.replace('?', next)).is_refused(limit);
    }
}

#[test]
fn a_large_zero_or_sparse_global_costs_nothing() {
    let items = "fn one() -> u8 { return 1; }
        struct Ends { first: u8; gap: HUGE; last: (u8, ptr); }
        const SPARSE: HUGE = [1, 2];
        pub global unset: HUGE;
        pub global zero: HUGE = @zero(HUGE);
        pub global copy: HUGE = SPARSE;
        pub global ends: Ends = Ends { first: 1, last: (2, &unset) };
        pub global computed: Ends = Ends { last: (one(), &unset), gap: [0, one()] };
        pub fn at(index: u64) -> u8 { return SPARSE[index] + SPARSE[1_999_999_999]; }";
    module(&items.replace("HUGE", "[2_000_000_000]u8")).costs_nothing();

    let main = "fn main() -> i32 {
        @print(computed.first, computed.gap[0], computed.gap[1], computed.gap[2], computed.last.0);
        @print(computed.last.1 == &unset as ptr);
        return 0;
    }";
    let small = module(&(items.replace("HUGE", "[300_000]u8").replace("1_999_999_999", "9") + main));
    assert_eq!(small.sandbox.run("-run m.vct").succeeds(), "0 0 1 0 1\ntrue\n");
}

#[test]
fn the_default_depth_and_memory_of_evaluation() {
    let down = |calls: u32| {
        let down = "fn down(n: u32) -> i32 { return n == 0 ? 7 : down(n - 1) + 0; }";
        module(&format!("{down} const C: i32 = down({calls}); fn main() -> i32 {{ return C; }}"))
    };
    // There is one more call, for zero.
    down(99_999).is_accepted();
    down(100_000).is_refused("more than 100000 nested calls");

    let fill = |bytes: u32| {
        let fill = format!("fn fill(i: u32) -> i32 {{ var a: [{bytes}]u8; a[i] = 7; return a[1] as i32; }}");
        module(&format!("{fill} const C: i32 = fill(1); fn main() -> i32 {{ return C; }}"))
    };
    fill((1 << 30) - 4096).is_accepted();
    fill(1 << 30).is_refused("more than 1073741824 bytes of memory");
}

#[test]
fn variables_in_one_evaluation() {
    let allocate = |count: u32| {
        with_main(&format!(
            "fn f() -> i32 {{ for (i: u32 in 0..{count}) {{ let p = @alloca(0); }} return 0; }} const C: i32 = f();"
        ))
    };
    allocate(4_194_000).run("-fsyntax-only").succeeds();
    allocate(4_194_305).is_refused("limit of 4194304 variables");
}

#[test]
fn generic_instances() {
    let deepest = vct_ir::support::limits::MAX_INSTANTIATION_DEPTH as usize;
    let needing = |depth: usize| {
        let links = chain(depth - 1, "fn g#<T: any>() -> i32 { return g^::<T>(); }");
        let last = format!("fn g{}<T: any>() -> i32 {{ return 7; }}", depth - 1);
        module(&format!("{links} {last} fn main() -> i32 {{ return g0::<u8>(); }}"))
    };
    needing(deepest).is_accepted();
    needing(deepest + 1).is_refused("instantiation depth limit of 1024");
    with_main("struct S<T: any> { next: *S::<*T>; } global s: S::<u8>;").is_refused("limit of 1024");

    let doubling = |levels: usize| {
        let links = chain(levels, "fn g#<T: any>() { g^::<*T>(); g^::<*const T>(); }");
        with_main(&format!("{links} fn g{levels}<T: any>() {{}} pub fn g() {{ g0::<u8>(); }}"))
    };
    doubling(16).run("-fsyntax-only").succeeds();
    doubling(60).is_refused("limit of 250000 instances");
}
