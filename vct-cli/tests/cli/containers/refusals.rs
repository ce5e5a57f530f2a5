//! What cannot go into a library, and libraries that do not fit together.

use std::fs;

use super::{LIBRARIES, packages};
use crate::sandbox::Sandbox;

#[test]
fn what_belongs_to_the_program_is_refused_with_its_chain() {
    let sandbox = Sandbox::new();
    let users = "fn inner() -> i32 { return LEVEL; } const HOOK: fn() -> i32 = inner;
        fn generic<T: any>() -> i32 { return HOOK(); } pub fn outer() -> i32 { return generic::<u8>(); }";
    for (item, code) in [("#[binding] global LEVEL: i32;", "E1211"), ("option LEVEL: i32 = 1;", "E1212")] {
        sandbox.module("m", &format!("{item} {users}"));
        let chain = [code, "`outer` reaches", "uses `HOOK`", "`HOOK` uses `inner`", "`inner` uses `LEVEL`"];
        sandbox.run("-emit-library m.vct").ends(1, &chain);
        assert!(!sandbox.path("m.vctlib").exists());
    }
    sandbox.run("-emit-library m.vct -DLEVEL=42").succeeds();
    sandbox.module("user", "import m; fn main() -> i32 { return m::outer(); }");
    sandbox.run("-run user.vct m.vctlib").ends(42, &[]);
    sandbox.library("unreached", "option LEVEL: i32 = 1; fn private() -> i32 { return LEVEL; } pub fn f() {}", "");
}

#[test]
fn main_is_left_out_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.module("m", "pub fn f() -> i32 { return 3; } fn main() -> i32 { return 1; }");
    sandbox.run("-emit-library m.vct").ends(0, &["W0209", "m.vct:2:"]);
    sandbox.module("user", "import m; fn main() -> i32 { return m::f(); }");
    sandbox.run("-run user.vct m.vctlib").ends(3, &[]);
}

#[test]
fn missing_duplicate_and_cyclic_dependencies() {
    let sandbox = packages();
    sandbox.module("m", "import flat;");
    sandbox.run("-S m.vct flat.vctlib").ends(1, &["E1206", "`base` is missing, and `flat` depends on it"]);
    fs::copy(sandbox.path("base.vctlib"), sandbox.path("copy.vctlib")).unwrap();
    sandbox.run(&format!("-S m.vct {LIBRARIES} copy.vctlib")).ends(1, &["E1207", "base.vctlib", "copy.vctlib"]);

    sandbox.library("a", "", "");
    sandbox.library("b", "import a;", "a.vctlib");
    sandbox.module("a", "import b;");
    sandbox.run("-emit-library a.vct b.vctlib").ends(1, &["E1208", "a -> b -> a"]);
}

#[test]
fn a_dependency_may_change_only_in_ways_that_its_users_cannot_see() {
    let sandbox = Sandbox::new();
    let first = "pub struct Inner { x: i32; } pub struct Outer { inner: Inner; } pub const SIZE: u64 = 2;
        pub const STEP: i32 = 1; pub fn get(outer: Outer) -> i32 { return outer.inner.x + 10; }";
    sandbox.library("low", first, "");
    let user = "import low; pub fn f() -> i32 { var all: [low::SIZE]low::Outer; return low::get(all[0]) + low::STEP; }";
    sandbox.library("high", user, "low.vctlib");
    sandbox.module("m", "import high; fn main() -> i32 { return high::f(); }");
    let after = |from: &str, to: &str| {
        sandbox.library("low", &first.replace(from, to), "");
        sandbox.run("-interpret m.vct high.vctlib low.vctlib")
    };
    after("+ 10", "+ 20").ends(21, &[]);
    after("i32 = 1", "i32 = 5").ends(15, &[]);
    after("pub struct Inner", "pub fn added() {} pub struct Inner").ends(11, &[]);
    for (from, to) in
        [("x: i32;", "y: u8; x: i32;"), ("fn get", "fn fetch"), ("Outer)", "Outer, y: u8)"), ("= 2", "= 3")]
    {
        after(from, to).ends(1, &["E1209", "`low.vctlib` is incompatible with `high.vctlib`"]);
    }
}
