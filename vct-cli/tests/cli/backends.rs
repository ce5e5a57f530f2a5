//! Which back end runs, and that the native one makes every product.

use std::fs;

use crate::sandbox::{Ran, Sandbox, many_functions, require};

fn program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.module("m", "#[export_c] fn answer() -> i32 { return 42; } fn main() -> i32 { return answer(); }");
    sandbox
}

fn tool(sandbox: &Sandbox, line: &str) -> String {
    let mut words = line.split_whitespace();
    Ran::of(sandbox.command(require(words.next().unwrap())).args(words)).succeeds()
}

#[test]
fn auto_is_native_unless_something_needs_a_c_compiler() {
    let sandbox = program();
    let is_native = |flags: &str, variable: &str| {
        let mut command = sandbox.vct(&format!("-c m.vct {flags}"));
        let ran = sandbox.run_command(command.env("PATH", sandbox.bin()).env("CC", variable));
        assert!(ran.0.status.success() || ran.stderr().contains("E1103"), "{}", ran.stderr());
        ran.0.status.success()
    };
    for flags in [
        "",
        "-O1",
        "-O2",
        "-g",
        "-march=x86-64-v3",
        "-march=native",
        "-mcpu=znver2",
        "-lm -L.",
        "-O3 -backend=native",
        "-target aarch64-linux-gnu",
        "-O1 -target aarch64-linux-gnu -mcpu=neoverse-n1+nocrypto",
    ] {
        assert!(is_native(flags, ""), "{flags}");
    }
    let for_c =
        "-O3,-Ofast,-Oz,-cc=gcc,-Xcc -DX,-cc-launcher=env,-march=future,-mcpu=future,-O2 -target aarch64-linux-gnu";
    for flags in for_c.split(',') {
        assert!(!is_native(flags, ""), "{flags}");
    }
    assert!(["gcc", "cc", "clang"].iter().all(|variable| is_native("", variable)));
    assert!(!["gcc -fsanitize=address", "afl-gcc", "ccache gcc"].iter().any(|variable| is_native("", variable)));
    assert!(sandbox.run("-S m.vct -o -").succeeds().starts_with("/* Generated"));
}

#[test]
fn native_refuses_what_it_cannot_honour() {
    let sandbox = program();
    sandbox.run("-c m.vct").succeeds();
    let run = |flags: &str| sandbox.run(&format!("-backend=native m.vct {flags}"));
    for flags in ["-S", "-S -o -", "-S -o m.s", "-S -emit-unit"] {
        run(flags).ends(2, &["objdump"]);
    }
    run("-c -march=future").ends(1, &["does not know the processor `future`"]);
    run("-run -march=haswell -mcpu=future").ends(1, &["does not know the processor `future`"]);
    run("-c -target aarch64-linux-gnu -march=armv8-a+nosimd")
        .ends(1, &["does not know the processor `armv8-a+nosimd`"]);
    for flag in ["-fsanitize=address", "-mavx2", "-mno-red-zone", "-pg", "--coverage", "-fcf-protection=check", "-O2"] {
        run(&format!("-Xcc {flag}")).ends(1, &[&format!("`-Xcc {flag}` cannot be honoured"), "-backend=c"]);
    }
    for flag in ["-fsanitize=address", "-fstack-protector"] {
        let mut command = sandbox.vct("-backend=native m.vct");
        sandbox.run_command(command.env("CC", format!("gcc {flag}"))).ends(1, &[flag, "in the compiler's command"]);
    }
    run("-run -Xcc -DX -Xcc -pthread -Xcc -fstack-protector-all -Xcc -Xlinker -Xcc -O1").ends(42, &[]);
}

#[test]
fn an_object_needs_no_program_and_no_temporary_folder() {
    let sandbox = program();
    sandbox.module("n", "pub fn other() {}");
    for arguments in ["-c m.vct", "-c m.vct -o -", "-c m.vct n.vct -MD -out-dir objects"] {
        let ran = Ran::of(sandbox.vct(arguments).env("PATH", "").env("TMPDIR", sandbox.path("gone")));
        ran.succeeds();
        assert!(ran.0.stdout.is_empty() || ran.0.stdout == sandbox.bytes("m.o"));
    }
    assert_eq!(sandbox.read("objects/m.d"), "objects/m.o: \\\n m.vct\n");
    let ran = sandbox.run("-v objects/m.o n.vct");
    assert_eq!(ran.stderr().lines().count(), 1, "{}", ran.stderr());
    sandbox.write("n.o", "somebody's notes");
    sandbox.run("-c n.vct").ends(2, &["did not write"]);
}

#[test]
fn every_product_is_the_same_bytes_at_every_j_and_from_the_cache() {
    let sandbox = Sandbox::new();
    sandbox.module("m", &(many_functions(600) + "#[export_c] fn walk() -> i32 { return step0(1); }"));
    let products = [("", "a.out"), ("-c -O1", "m.o"), ("-lib", "libm.so"), ("-lib-static", "libm.a")];
    for (flags, output) in products.into_iter().chain([("-emit-unit -g", "m.vctunit")]) {
        let build = |more: &str| {
            let _ = fs::remove_file(sandbox.path(output));
            let times = sandbox.run(&format!("-backend=native -ftime-report m.vct {flags} {more}")).stderr();
            (sandbox.bytes(output), times.contains("allocate"))
        };
        let (first, _) = build("-j1");
        assert!(build("-j4 -cache-dir=cache") == (first.clone(), true), "{flags}");
        assert!(build("-j2 -cache-dir=cache") == (first, false), "{flags}");
    }
    assert_eq!([sandbox.run_program("a.out"), sandbox.run("-run m.vctunit").succeeds()], ["600\n"; 2]);
}

#[test]
fn objects_of_all_back_ends_link_together_with_every_linker() {
    let sandbox = Sandbox::new();
    let module = |name: &str, next: &str, rest: &str| {
        let items = format!(
            "extern global total: i32; #[thread_local] extern global depth: i32; extern fn {next}(n: i32) -> i32;
            #[thread_local] global own: i32 = 1; #[weak] extern fn absent();
            global onward: fn(i32) -> i32 = {next}; #[init] fn start() {{ total = total + 1; }}
            pub fn {name}(n: i32) -> i32 {{
                defer {{ @print(\"{name}\"); }}
                depth = depth + own + (absent as ptr == null ? 0 : 100);
                return onward(n) + 1;
            }} {rest}"
        );
        sandbox.module(name, &items);
    };
    module("first", "second", "");
    module("second", "third", "");
    module("third", "last", "");
    sandbox.module(
        "end",
        "pub global total: i32; #[thread_local] pub global depth: i32; pub fn last(n: i32) -> i32 { return 8 / n; }",
    );
    sandbox.module(
        "m",
        r#"extern global total: i32; #[thread_local] extern global depth: i32; extern fn first(n: i32) -> i32;
        fn main() -> i32 { @print(first(2)); try { first(0); } catch message { @print(total, depth); } return 0; }"#,
    );
    for line in ["first.vct -backend=c", "second.vct -O1", "third.vct -llvm", "end.vct", "m.vct"] {
        sandbox.run(&format!("-c {line}")).succeeds();
    }
    let (objects, unwound) = ("first.o second.o third.o end.o", "third\nsecond\nfirst\n");
    require("ld.lld");
    require("mold");
    for linker in ["bfd", "lld", "mold"] {
        let link = |rest: &str| tool(&sandbox, &format!("gcc -fuse-ld={linker} -Wl,--fatal-warnings,-z,text {rest}"));
        link(&format!("-shared {objects} -o all.so"));
        for rest in [
            "-pie OBJECTS",
            "-no-pie -Wl,--gc-sections OBJECTS",
            "-static OBJECTS",
            "-pie ./all.so",
            "-no-pie ./all.so",
        ] {
            link(&format!("m.o {}", rest.replace("OBJECTS", objects)));
            assert_eq!(sandbox.run_program("a.out"), format!("{unwound}7\n{unwound}3 6\n"), "{linker} {rest}");
            let headers = tool(&sandbox, "readelf -lW a.out");
            assert!(headers.lines().any(|line| line.contains("GNU_STACK") && line.contains(" RW ")), "{headers}");
        }
    }
}

#[test]
fn protections_reach_both_parts_of_an_object() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        r#"extern fn fill(room: *[8]u8);
        pub fn own() { var room: [8]u8; fill(&room); }
        pub fn assembled() { var room: [8]u8; @asm((), "nop", ""); fill(&room); }"#,
    );
    let marks = ["endbr64", "%fs:0x28", "mov    %rsp,%rbp"];
    for (flags, is_asked) in [("", false), ("-fcf-protection -fstack-protector -fno-omit-frame-pointer", true)] {
        sandbox.run(&format!("-backend=native -O1 -c m.vct {flags}")).succeeds();
        for function in ["own", "assembled"] {
            let code = tool(&sandbox, &format!("objdump --disassemble={function} m.o"));
            assert!(marks.iter().all(|mark| code.contains(mark) == is_asked), "{code}");
        }
        assert_eq!(tool(&sandbox, "readelf -n m.o").contains("IBT, SHSTK"), is_asked);
    }
}
