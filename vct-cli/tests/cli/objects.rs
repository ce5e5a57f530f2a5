//! Objects link wherever position-independent code can go.

use crate::sandbox::{Ran, Sandbox};

#[test]
fn an_object_goes_into_a_shared_library_and_shares_its_variables() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "#[local] pub global count: i32; #[local] extern global outside: i32; #[local] extern fn work();
        #[local, no_inline] pub fn bump() { count = count + outside; }
        #[no_inline] pub fn chosen() -> fn() { return count < 0 ? work : bump; }
        fn main() -> i32 { try { work(); } catch message { return 1; } return 0; }",
    );
    sandbox.write(
        "host.c",
        "extern int count; int outside = 2; void work(void) {} void (*chosen(void))(void);
        int main(void) { count = 40; chosen()(); return count; }",
    );
    for flags in ["-O0 -llvm", "-O2 -llvm -fpart-size=1", "-O2 -backend=c", "-O0", "-O2 -backend=native"] {
        sandbox.run(&format!("{flags} -c m.vct")).succeeds();
        Ran::of(sandbox.command("gcc").args(["-shared", "m.o", "-o", "m.so"])).succeeds();
        sandbox.run("-run host.c ./m.so").ends(42, &[]);
    }
}

#[test]
fn a_part_may_lose_its_only_use_of_a_thread_local() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "#[thread_local] global depth: i32;
        #[export_c] fn enter() { depth = depth + 1; }
        #[export_c] fn idle() { let saved = depth; depth = saved; }
        fn main() -> i32 { enter(); idle(); return depth + 6; }",
    );
    for flags in ["-O2 -llvm", "-O2 -cc=clang"] {
        sandbox.run(&format!("{flags} -fpart-size=1 -run m.vct")).ends(7, &[]);
        sandbox.run(&format!("{flags} -fpart-size=1 -lib m.vct -o made")).succeeds();
    }
}

#[test]
fn a_plugin_with_large_thread_locals_is_opened() {
    let sandbox = Sandbox::new();
    sandbox.module("plugin", "pub fn share(n: i32) -> i32 { return 8 / n; }");
    sandbox.write("large.c", "__thread char room[100000];");
    sandbox.run("-O2 -c plugin.vct").succeeds();
    Ran::of(sandbox.command("gcc").args(["-shared", "-fPIC", "plugin.o", "large.c", "-o", "plugin.so"])).succeeds();
    sandbox.module(
        "m",
        r#"extern fn dlopen(path: str, flags: i32) -> ptr;
        fn main() -> i32 { return dlopen("./plugin.so", 2) == null ? 1 : 0; }"#,
    );
    sandbox.write(
        "host.c",
        r#"#include <dlfcn.h>
        __thread long vct_panic_state_v2[2];
        int main(void) { return !dlopen("./plugin.so", RTLD_NOW); }"#,
    );
    for host in ["m.vct", "-O2 -backend=c m.vct", "-O2 -llvm m.vct", "host.c"] {
        sandbox.run(&format!("-run {host}")).succeeds();
    }
}
