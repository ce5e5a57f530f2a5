//! The limits as the importer meets them.

use super::{ABSURD_DEPTH, CHAIN, DEEPEST, Input, chain, check_nesting};

/// A module whose `main` goes on with `rest`.
pub(super) fn module(rest: &str) -> Input {
    Input::new("m.ll", &format!("define i32 @main() {{\n{rest}"))
}

fn with_main(entities: &str) -> Input {
    module(&format!("ret i32 7\n}}\n{entities}\n"))
}

#[test]
fn nesting() {
    let shapes = [
        (2, "@g = global «[1 x ¦i8¦]» zeroinitializer"),
        (2, "@g = global «{¦i8¦}» zeroinitializer"),
        (2, "@g = global «<{¦i8¦}>» zeroinitializer"),
        (1, "@g = global i8 «add (i8 1, i8 ¦1¦)»"),
        (1, "@g = global ptr «getelementptr (i8, ptr ¦@g¦, i64 1)»"),
        (0, "!0 = «!{¦¦}»"),
        (0, "!named = «!{¦¦}»"),
        (0, "define void @f() {\nstore i8 0, ptr null, !annotation «!{¦¦}»\nret void\n}"),
    ];
    check_nesting(with_main, &shapes);
}

#[test]
fn nesting_through_named_types() {
    let named = |depth| {
        with_main(&format!(
            "{}%t{depth} = type {{ i8 }}\n@g = global %t0 zeroinitializer",
            chain(depth, "%t# = type { %t^ }\n")
        ))
    };
    named(DEEPEST / 2 - 1).is_accepted();
    named(DEEPEST / 2).is_refused("nesting limit of 2048");
    named(ABSURD_DEPTH).is_refused("nesting limit of 2048");
}

#[test]
fn chains_are_not_nesting() {
    let sums = chain(CHAIN, "%v^ = xor i32 %v#, 1\n");
    module(&format!("%v0 = load i32, ptr @g\n{sums}ret i32 %v{CHAIN}\n}}\n@g = global i32 7\n")).is_accepted();
    module(&format!("{}b{CHAIN}:\nret i32 7\n}}\n", chain(CHAIN, "b#:\nbr label %b^\n"))).is_accepted();
    with_main(&format!("{}@g{CHAIN} = global i8 1", chain(CHAIN, "@g# = alias i8, ptr @g^\n"))).is_accepted();
    let access = "define i8 @f(ptr %p) {\n%v = load i8, ptr %p, !tbaa !30000\nret i8 %v\n}";
    let types = chain(CHAIN, "!# = !{!\"t\", !^, i64 0}\n");
    with_main(&format!("{access}\n{types}!30000 = !{{!0, !0, i64 0}}")).is_accepted();
}

#[test]
fn sizes() {
    let object_size = "object size limit of 2147483647";
    let function = |body: &str| format!("define void @f(ptr %p) {{\n{body}\nret void\n}}");
    for (entity, largest, next, limit) in [
        ("@g = global [? x i8] zeroinitializer", "2147483647", "2147483648", object_size),
        ("@g = global { [? x i8], i8 } zeroinitializer", "2147483646", "2147483647", object_size),
        ("@g = global [? x i64] zeroinitializer", "1", "18446744073709551615", object_size),
        (&function("%a = alloca i64, i64 ?\nstore ptr %a, ptr %p"), "268435455", "268435456", object_size),
        ("@g = global i8 0, align ?", "268435456", "536870912", "limit of 268435456"),
        (&function("store <? x i8> zeroinitializer, ptr %p"), "128", "129", "limit of 128 lanes"),
        (&function("store [? x i8] zeroinitializer, ptr %p"), "255", "256", "limit of 256 parts"),
    ] {
        with_main(&entity.replace('?', largest)).is_accepted();
        with_main(&entity.replace('?', next)).is_refused(limit);
    }
}

#[test]
fn a_large_zero_or_sparse_global_costs_nothing() {
    let globals = "@zero = global HUGE zeroinitializer
@unset = global HUGE undef
@ends = constant <{ i8, HUGE, ptr }> <{ i8 1, HUGE zeroinitializer, ptr @zero }>
@empty = global [2000000000 x [2000000000 x {}]] zeroinitializer";
    with_main(&globals.replace("HUGE", "[2000000000 x i8]")).costs_nothing();
}
