//! Choosing a target and a processor. The conformance suite runs what comes of it.

use vct_fixtures::tool::Tool;

use crate::sandbox::{Ran, Sandbox};

const ITEMS: &str = "pub fn count(x: u64) -> u64 { return @popcount(x); }
    pub fn bump(p: *u32) -> u32 { return @atomic_add(p, 1, relaxed); }";

#[test]
fn the_processor_reaches_every_back_end() {
    let sandbox = Sandbox::new();
    sandbox.module("m", ITEMS);
    Tool::CrossGcc.command().unwrap();
    let code = |flags: &str, objdump: &str| {
        sandbox.run(&format!("-O2 -c m.vct {flags}")).succeeds();
        Ran::of(sandbox.command(objdump).args(["-d", "m.o"])).succeeds()
    };
    for back_end in ["-backend=native", "-cc=gcc", "-cc=clang", "-llvm"] {
        for flags in [
            "",
            "-march=x86-64-v2",
            "-mcpu=haswell",
            "-march=native",
            "-mcpu=native -cache-dir=cache",
            "-march=x86-64-v3 -mcpu=znver2",
        ] {
            assert_eq!(
                code(&format!("{back_end} {flags}"), "objdump").contains("\tpopcnt"),
                !flags.is_empty(),
                "{back_end} {flags}"
            );
        }
        for flags in ["", "-march=armv8.1-a", "-mcpu=neoverse-n1", "-march=armv8-a+lse -mcpu=cortex-a72"] {
            let code = code(&format!("-target aarch64-linux-gnu {back_end} {flags}"), "aarch64-linux-gnu-objdump");
            assert_eq!(code.contains("\tldadd"), !flags.is_empty(), "{back_end} {flags}");
        }
        sandbox.run(&format!("-c m.vct {back_end} -march=toaster")).ends(1, &["toaster"]);
    }
}

#[test]
fn what_does_not_suit_the_target_is_named() {
    let sandbox = Sandbox::new();
    let cross = |arguments: &str| sandbox.run(&format!("-target aarch64-unknown-linux-gnu {arguments}"));
    sandbox
        .run("-target wasm32-wasi hello.c")
        .ends(2, &["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "not `wasm32-wasi`"]);
    sandbox.module("m", "pub fn f(x: f64) -> f64 {\nreturn x as f80 as f64; }");
    cross("-S m.vct").ends(1, &["m.vct:3:", "has no `f80`", "use `f128`"]);
    sandbox.module("m", "");
    for (mode, file) in [("-emit-library", "m.vctlib"), ("-emit-unit -S", "m.vctunit")] {
        sandbox.run(&format!("{mode} m.vct")).succeeds();
        cross(&format!("hello.c {file}")).ends(1, &["E1210", file, "x86_64"]);
    }
    sandbox.write("other.ll", "target triple = \"aarch64-unknown-linux-gnu\"\n");
    sandbox.run("-S other.ll").ends(1, &["give `-target aarch64-unknown-linux-gnu`"]);
    cross("-c m.vct -cc=/usr/bin/gcc").ends(1, &["does not compile for", "apt install gcc-aarch64-linux-gnu"]);
    sandbox.run_with_fakes("-target aarch64-linux -c m.vct").ends(1, &["apt install gcc-aarch64-linux-gnu"]);
    sandbox.run_command(sandbox.vct("-target aarch64-linux -c m.vct").env("CC", "/usr/bin/gcc")).succeeds();
}
