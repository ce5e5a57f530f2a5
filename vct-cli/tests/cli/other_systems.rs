//! Windows, macOS and WebAssembly: their names, their widths, and what they refuse. The conformance suite runs programs.

use vct_fixtures::platform::Platform;
use vct_fixtures::turns::take_turns;

use crate::sandbox::{Ran, Sandbox};

const WINDOWS: &str = "x86_64-windows-gnu";
const WASM: &str = "wasm32-wasi";
const ARM_MAC: &str = "aarch64-apple-darwin";
const INTEL_MAC: &str = "x86_64-apple-darwin";

#[test]
fn each_has_its_usual_spellings() {
    let sandbox = Sandbox::new();
    sandbox.module("m", "pub fn one() -> usize { return 1; }");
    for (spellings, triple) in [
        (
            "x86_64-windows-gnu x86_64-pc-windows-gnu x86_64-w64-mingw32 x86_64-w64-windows-gnu",
            "x86_64-w64-windows-gnu",
        ),
        ("wasm32-wasi wasm32-wasip1 wasm32-unknown-wasi", "wasm32-unknown-wasi"),
        ("aarch64-apple-darwin arm64-apple-darwin23.1.0 arm64-apple-macosx aarch64-macos", "arm64-apple-macosx11.0.0"),
        ("x86_64-apple-darwin x86_64-apple-macos", "x86_64-apple-macosx11.0.0"),
    ] {
        for spelling in spellings.split(' ') {
            let text = sandbox.run(&format!("-target {spelling} -llvm -S m.vct -o -")).succeeds();
            assert!(text.contains(&format!("target triple = \"{triple}\"")), "{spelling}: {text}");
        }
    }
    for other in ["x86_64-windows", "wasm32-unknown-unknown", "wasm64-wasi", "arm64-apple-ios", "aarch64-w64-mingw32"] {
        sandbox.run(&format!("-target {other} -S m.vct")).ends(2, &[other, WASM]);
    }
}

#[test]
fn usize_is_as_wide_as_a_pointer_unless_the_module_has_its_own() {
    let sandbox = Sandbox::new();
    let main =
        "fn main() -> i32 { @print(@size_of(usize), @size_of(ptr), -1 as isize, @size_of((u8, str))); return 0; }";
    sandbox.module("m", main);
    assert_eq!(sandbox.run(&format!("-target {WASM} -interpret m.vct")).succeeds(), "4 4 -1 8\n");
    assert_eq!(sandbox.run(&format!("-target {WINDOWS} -interpret m.vct")).succeeds(), "8 8 -1 16\n");
    sandbox.module("m", &format!("struct usize {{ bytes: [3]u8; }}\n{main}"));
    assert_eq!(sandbox.run("-interpret m.vct").succeeds(), "3 8 -1 16\n");
    sandbox.module("m", "pub fn same(n: usize) -> u64 {\nreturn n; }");
    sandbox.run("-fsyntax-only m.vct").succeeds();
    sandbox.run(&format!("-target {WASM} -fsyntax-only m.vct")).ends(1, &["m.vct:3:", "`u32`"]);
    sandbox.module("m", "const N: usize = 1usize;");
    sandbox.run("-fsyntax-only m.vct").ends(1, &["write `as usize`"]);
}

#[test]
fn evaluation_checks_narrow_addresses_too() {
    let sandbox = Sandbox::new();
    for (items, complaint) in [
        (
            "fn f() -> i32 { var a: [2]i32; var b: [2]i32; let p = &a[0]; return p[2]; }",
            "out of bounds: 4 bytes at offset 8",
        ),
        ("fn gone() -> *i32 { var a: i32; return &a; } fn f() -> i32 { return *gone(); }", "a dangling pointer"),
        ("fn f() -> i32 { return *(4 as *i32); }", "a null pointer"),
        ("global g: i32; fn f() -> i32 { return (&g as usize >> 12) as i32; }", "depends on an address"),
        ("global g: i32; fn f() -> i32 { return (&g as usize % 251) as i32; }", "depends on an address"),
        ("fn f() -> i32 { var a: i32; return &a as isize; }", "escape"),
    ] {
        sandbox.module("m", &format!("{items}\npub const N: i32 = f();"));
        sandbox.run(&format!("-target {WASM} -S m.vct")).ends(1, &[complaint]);
    }
}

#[test]
fn what_a_target_cannot_do_is_refused_at_its_place() {
    let sandbox = Sandbox::new();
    let distance = "global a: i32; global b: i32;\npub global d: isize = &a as isize - &b as isize;";
    for (target, items, phrase) in [
        (WINDOWS, "\npub fn f(x: f128) {}", "has no `f128`"),
        (INTEL_MAC, "\npub fn f(x: f128) {}", "use `f80`"),
        (ARM_MAC, "\npub fn f(x: f80) {}", "use `f64`"),
        (WASM, "\npub fn f(x: f80) {}", "use `f128`"),
        (WINDOWS, "\npub fn f(#[by_value(24, 8)] x: ptr) {}", "has no `by_value`"),
        (WINDOWS, "\n#[align(16384)] pub global g: i32;", "alignment of over 8192"),
        (ARM_MAC, "\n#[section(\"table\")] pub global g: i32;", "`__DATA,__table`"),
        (ARM_MAC, "\n#[safeguards(landing_pads)] pub fn f() {}", "has no `landing_pads`"),
        (WASM, "pub fn f() -> ptr {\nreturn @return_address(0); }", "has no `@return_address`"),
        (WASM, "pub fn f() -> ptr {\nreturn @frame_address(1); }", "of a caller"),
        (WASM, "#[returns_twice] extern fn setjmp(b: ptr) -> i32; pub fn f(b: ptr) {\nsetjmp(b); }", "`returns_twice`"),
        (WASM, "pub fn f(p: ptr) {\n@asm((), \"\", \"*m\", p); }", "means nothing on this target"),
        (WINDOWS, "pub fn f(x: f80) -> f80 {\nreturn @fma(x, x, x); }", "`@fma` of `long double`"),
        (WASM, "pub fn f(x: f128) -> f128 {\nreturn @fma(x, x, x); }", "`@fma` of `long double`"),
        (
            WASM,
            "pub fn f(g: *fn(ptr) -> i128) -> i128 { return h(g); } fn h(g: ptr) -> i128 {\nreturn #[must(tail_call)] (*(g as *fn(ptr) -> i128))(g); }",
            "in memory",
        ),
        (WASM, "\npub fn close() {}", "hides the C library's"),
        (WINDOWS, "\npub fn signal() {}", "hides the C library's"),
        (
            "x86_64-linux-gnu",
            "#[section(\"s\")] pub global a: i32 = 1;\n#[section(\"s\"), thread_local] pub global b: i32 = 2;",
            "both thread-locals",
        ),
        (WASM, distance, "distance between two symbols"),
        (WASM, "fn f() {}\npub global tagged: usize = f as usize + 1;", "a function's address plus a number"),
        (WASM, "\nextern fn malloc(bytes: u64) -> ptr;", "another type elsewhere"),
        (
            WASM,
            "extern fn abs(n: i32) -> i32;\n#[link_name(\"abs\")] extern fn idle(n: i32);",
            "another type elsewhere",
        ),
    ] {
        sandbox.module("m", items);
        for back_end in ["c", "llvm"] {
            sandbox.run(&format!("-target {target} -backend={back_end} -S m.vct")).ends(1, &["m.vct:3:", phrase]);
        }
    }
    sandbox.write("m.ll", "\ndefine i32 @main(i32 %count, ptr %arguments, ptr %environment) {\n  ret i32 0\n}\n");
    sandbox.run(&format!("-target {WASM} -S m.ll")).ends(1, &["m.ll:2:", "`main` of this type"]);
    sandbox.module("m", "pub fn f() {}");
    for target in [WINDOWS, WASM, ARM_MAC, INTEL_MAC] {
        sandbox.run(&format!("-target {target} -backend=native -c m.vct")).ends(1, &["does not make code for"]);
        sandbox.run(&format!("-target {target} -fcf-protection -S m.vct")).ends(1, &["only Linux has this"]);
    }
}

/// What `docs/targets.md` says is at least compiled, where no other test has it.
#[test]
fn the_rarer_features_compile_for_every_target() {
    let sandbox = Sandbox::new();
    sandbox.module("store", "pub fn twice(n: usize) -> usize { return n * 2; }");
    let shared = "import store;
        #[export_c] fn barrier(n: usize) -> usize { return store::twice(@asm(usize, \"\", \"=r,0\", n)); }";
    let on_a_stack = "#[returns_twice] extern fn save(place: ptr) -> i32;
        pub fn caller(place: ptr) -> ptr { save(place); return @return_address(0); }";
    let copied = "pub fn first(#[by_value(24, 8)] record: ptr) -> u8 { return *(record as *u8); }";
    for (turn, (target, more)) in [
        ("aarch64-linux-gnu", [on_a_stack, ""]),
        (WINDOWS, [on_a_stack, ""]),
        (WASM, [copied, ""]),
        (ARM_MAC, [on_a_stack, ""]),
        (INTEL_MAC, [on_a_stack, copied]),
    ]
    .into_iter()
    .enumerate()
    {
        sandbox.module("m", &[shared, &more.concat()].concat());
        sandbox.run(&format!("-target {target} -emit-library store.vct")).succeeds();
        for back_end in take_turns(["c", "llvm"], 1, turn) {
            let flags = format!("-target {target} -backend={back_end} -g -fstack-protector-all m.vct store.vctlib");
            for product in ["-emit-unit", "-lib -emit-unit"] {
                sandbox.run(&format!("{flags} {product}")).succeeds();
            }
        }
    }
}

#[test]
fn a_program_keeps_its_names_its_tail_calls_and_its_sections() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        r#"#[section("mixed")] pub const FIRST: [2]i32 = [1, 2];
        #[section("mixed"), volatile] global second: i32 = 2;
        #[volatile] global onward: fn(i32) -> i32 = down;
        pub fn writev() -> i32 { return 1; }
        pub fn close() -> i32 { return 2; }
        pub fn localeconv() -> i32 { return 3; }
        fn down(n: i32) -> i32 { if (n == 0) { return 7; } return #[must(tail_call)] onward(n - 1); }
        fn main() -> i32 {
            let WIN32 = writev() + close() + localeconv();
            second = second + FIRST[second - 2];
            @print(1.5, WIN32, second, down(1000000));
            return 0;
        }"#,
    );
    sandbox.write("expected", "1.5 6 3 7\n");
    for platform in [Platform::Windows, Platform::Wasm] {
        platform.c_compiler().unwrap();
        for back_end in ["c", "llvm"] {
            sandbox.run(&format!("-target {} -backend={back_end} -g m.vct -o m.exe", platform.triple())).succeeds();
            platform.check_output(&sandbox.path("m.exe"), &sandbox.path("expected")).unwrap();
        }
    }
}

#[test]
fn a_canary_stops_a_webassembly_program() {
    let sandbox = Sandbox::new();
    Platform::Wasm.c_compiler().unwrap();
    sandbox.module(
        "m",
        "extern fn fflush(stream: ptr) -> i32;
        #[no_inline] fn fill(size: u64) { var bytes: [16]u8; @memset(&bytes, 1, size); @print(bytes[0]); fflush(null); }
        fn main() -> i32 { fill(16); fill(32); @print(2); return 0; }",
    );
    sandbox.run(&format!("-target {WASM} -llvm -fstack-protector-all m.vct")).succeeds();
    let ran = Ran::of(&mut Platform::Wasm.with_time_limit(&sandbox.path("a.wasm")).unwrap());
    assert_eq!(ran.stdout(), "1\n1\n");
    ran.ends(1, &["__stack_chk_fail"]);
}

#[test]
fn a_wrong_declaration_does_not_link_for_webassembly() {
    let sandbox = Sandbox::new();
    Platform::Wasm.c_compiler().unwrap();
    sandbox.module("m", "extern fn atoi(text: u64) -> i32; fn main() -> i32 { return atoi(1); }");
    sandbox.run(&format!("-target {WASM} m.vct")).ends(1, &["atoi", "`size_t` is `usize`"]);
}

#[test]
fn an_alloca_that_is_too_large_for_an_address_traps() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "#[volatile] global size: u64 = 16;
        #[no_inline] fn touch() { #[volatile] *(@alloca(size) as *u8) = 1; }
        fn main(argc: i32, argv: *str) -> i32 { size = size + (argc as u64 - 1 << 32); touch(); return 0; }",
    );
    for back_end in take_turns(["c", "llvm"], 1, 0) {
        sandbox.run(&format!("-target {WASM} -backend={back_end} -O2 m.vct -o m.exe")).succeeds();
        let mut run = Platform::Wasm.with_time_limit(&sandbox.path("m.exe")).unwrap();
        Ran::of(&mut run).succeeds();
        assert!(Ran::of(run.arg("more")).stderr().contains("unreachable"));
    }
}
