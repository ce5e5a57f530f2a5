//! Objects that must not be linked together.

use crate::sandbox::{Ran, Sandbox};

#[test]
fn objects_share_state_only_with_the_same_version_of_a_library() {
    let sandbox = Sandbox::new();
    let build = |length: u32, module: &str, flags: &str| {
        let items = format!("global table: [{length}]i64; pub fn fill() {{ table[{length} - 1] = 7; }}");
        sandbox.library("store", &items, "");
        sandbox.library("pure", &format!("pub fn get() -> i32 {{ return {length}; }}"), "");
        sandbox.run(&format!("{flags} {module}.vct store.vctlib pure.vctlib")).succeeds();
    };
    sandbox.module("old", "import store; pub fn old() { store::fill(); }");
    sandbox.module("new", "import store; fn main() -> i32 { store::fill(); return 0; }");
    build(2, "old", "-emit-unit -fpart-size=1");
    build(2, "old", "-c -llvm");
    build(64, "new", "-c");
    sandbox.run("old.vctunit new.o").ends(1, &["only_one_version_of.store", "different versions"]);
    Ran::of(sandbox.command("gcc").args(["old.o", "new.o"])).ends(1, &["only_one_version_of.store"]);

    sandbox.module("old", "import pure; pub fn old() -> i32 { return pure::get(); }");
    sandbox.module("new", "import pure; extern fn old() -> i32; fn main() -> i32 { return pure::get() + old(); }");
    build(2, "old", "-c");
    build(64, "new", "-c");
    sandbox.run("-run old.o new.o").ends(66, &[]);
}

#[test]
fn an_export_of_a_library_has_one_definition() {
    let sandbox = Sandbox::new();
    let hook = "#[export_c] fn hook() -> i32 { return 1; }";
    sandbox.library("first", &format!("{hook} #[link_name(\"level\")] global level: i32;"), "");
    sandbox.library("second", hook, "");
    sandbox.module("app", "import first; extern fn hook() -> i32; fn main() -> i32 { return hook() + 4; }");
    sandbox.module("same", "import first;");
    sandbox.module("other", "import second;");
    sandbox.module("own", hook);
    sandbox.module("variable", "pub global level: i64;");
    sandbox.write("own.c", "int hook(void) { return 2; }");
    sandbox.run("-c app.vct first.vctlib").succeeds();
    sandbox.run("-llvm -c same.vct other.vct own.vct first.vctlib second.vctlib").succeeds();
    sandbox.run("-run app.o same.o").ends(5, &[]);
    for rival in ["other.o", "own.o"] {
        Ran::of(sandbox.command("gcc").args(["app.o", rival])).ends(1, &["only_one_definition_of.hook"]);
    }
    sandbox.run("app.o own.c").ends(1, &["`hook` is defined twice"]);
    sandbox.run("variable.vct app.o").ends(1, &["`level` is defined twice"]);
    assert!(!sandbox.path("a.out").exists());
}

#[test]
fn modules_that_print_and_share_a_library_survive_link_time_optimisation() {
    let sandbox = Sandbox::new();
    sandbox.library("store", "pub global count: i32;", "");
    sandbox.module("x", "import store; pub fn x() { store::count = 4; @print(1); }");
    sandbox.module("y", "import store; extern fn x(); fn main() -> i32 { x(); @print(store::count); return 0; }");
    for flags in ["-cc=clang-22 -Xcc -flto", "-cc=clang-22 -Xcc -flto=thin", "-cc=gcc -Xcc -flto"] {
        assert_eq!(sandbox.run(&format!("-O2 {flags} -run x.vct y.vct store.vctlib")).succeeds(), "1\n4\n", "{flags}");
    }
}
