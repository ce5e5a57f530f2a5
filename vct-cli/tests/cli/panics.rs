//! A panic is caught or reported, whatever lies between where it starts and where it ends.

use std::fs;

use vct_fixtures::paths::fixture;

use crate::sandbox::{Ran, Sandbox};

const CROSSINGS: &str = "20
linked: division by zero
25
opened: division by zero
-50 true false 25.5 25 calm
division by zero
left the plugin
failed
failed true plug:in.lang 12 345
callback 0
C got -100
callback 1
C got 0
C got 0
resumed: division by zero true
handler: division by zero
fibre: division by zero
7
";
const PARKED: &str = "callback 0\nC got -100\ncallback 1\nC got 0\nC got 0\nfatal: division by zero 1\n";

/// The program's argument, its status, and what it writes to each stream.
const ENDINGS: [(&str, i32, &str, &str); 7] = [
    ("crossings", 0, CROSSINGS, ""),
    ("jump", 101, "callback 0\nC got -100\ncallback 1\nfatal: division by zero 1\n", ""),
    ("process", 101, PARKED, ""),
    ("other thread", 101, PARKED, ""),
    ("thread", 101, PARKED, ""),
    ("exit handler", 101, "fatal: too late 1\n", ""),
    ("hook", 101, "fatal: first 1\n", "hook:1:2: panic: in the hook\n"),
];

#[test]
fn they_cross_shared_objects_and_back_ends_but_not_c() {
    let sandbox = Sandbox::new();
    for name in ["program.vct", "plugin.vct", "support.c"] {
        sandbox.write(name, &fs::read_to_string(fixture("panics").join(name)).unwrap());
    }
    sandbox.run("-c support.c").succeeds();
    sandbox.run("-O2 -c program.vct").succeeds();
    // With this much of its own, a module reaches the thread's state through a call.
    let large = sandbox.read("program.vct") + "#[thread_local, used] global room: [4096]u8;";
    sandbox.write("large.vct", &large);
    for (program, plugin) in [
        ("-O2 program.vct", "-O0 -llvm"),
        ("-O2 -llvm -fpart-size=300 program.vct", "-O2"),
        ("-O0 program.vct", "-O2 -llvm"),
        ("-O2 large.vct", "-O0"),
        ("program.o", "-O2"),
    ] {
        sandbox.run(&format!("{plugin} -c plugin.vct")).succeeds();
        for name in ["linked.so", "opened.so"] {
            Ran::of(sandbox.command("gcc").args(["-shared", "plugin.o", "-o", name])).succeeds();
        }
        sandbox.run(&format!("{program} support.o ./linked.so -o program")).succeeds();
        for (argument, status, output, report) in ENDINGS {
            let ran = Ran::of(sandbox.command(sandbox.path("program")).arg(argument));
            assert_eq!((ran.stdout().as_str(), ran.stderr().as_str()), (output, report), "{program}: {argument}");
            ran.ends(status, &[]);
        }
    }
}

const WATCHED: &str = "61 51 200 -6 7 111 61 25
61 51
relay: division by zero
200
countdown: division by zero
left 1
tidy: division by zero
-6 7 111
wide
61
forwards: division by zero
block
after a defer: division by zero
61 -1 -1 -1
";

#[test]
fn code_with_no_try_above_it_shares_its_functions_with_code_that_has_one() {
    let sandbox = Sandbox::new();
    for name in ["unwatched.vct", "plugin.vct", "support.c"] {
        sandbox.write(name, &fs::read_to_string(fixture("panics").join(name)).unwrap());
    }
    sandbox.run("-c support.c").succeeds();
    sandbox.run("-c plugin.vct").succeeds();
    Ran::of(sandbox.command("gcc").args(["-shared", "plugin.o", "-o", "opened.so"])).succeeds();
    for flags in ["-O0", "-O2 -g", "-O2 -g -llvm -fpart-size=100"] {
        sandbox.run(&format!("{flags} -fverify-each unwatched.vct support.o ./opened.so -o program")).succeeds();
        // The argument, the output, and whether C is what stops the panic.
        for (argument, output, meets_c) in [
            ("watched", WATCHED, false),
            ("defer", "left 1\n", false),
            ("callback", "C got -89\n", true),
            ("pointer to C", "C got -89\n", true),
            ("thread", "", true),
            ("resumed", "C got -89\nC got 0\nC got 0\n", false),
        ] {
            let ran = Ran::of(sandbox.command(sandbox.path("program")).arg(argument));
            let names_trait = ran.stderr().contains("resumes_panic");
            assert_eq!((ran.stdout().as_str(), names_trait), (output, meets_c), "{flags}: {argument}");
            ran.ends(101, &["divide:1:2: panic: division by zero"]);
        }
    }
}

#[test]
fn hooks_and_payloads_work_from_a_library_and_in_the_interpreter() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "errors",
        r#"#[on_panic] fn trace(message: str, file: str, line: u32, column: u32) { @print("raised", file, line, column); }
        #[on_uncaught] fn report(message: str, file: str, line: u32, column: u32) { @print("fatal", message, line); }
        pub fn apply(function: fn #[hir_abi] (i32) -> f32, n: i32) -> f32 { return function(n); }"#,
    );
    sandbox.module(
        "m",
        r#"import errors;
        global code: i32 = 7;
        #[hir_abi] fn check(n: i32) -> f32 { if (n > 0) { return 1.5; } #[loc("a", 3, 4)] { @throw("bad", &code); } }
        fn quiet() -> i32 { try { panic("at compile time"); } catch _message {} return 2; }
        const QUIET: i32 = quiet();
        fn main() -> i32 {
            defer { @print("left"); }
            try { @print(errors::apply(check, QUIET)); errors::apply(check, 0); } catch message {
                @print(*(@panic_payload() as *i32), @panic_position().0, @panic_position().2);
                @rethrow();
            }
            return 0;
        }"#,
    );
    sandbox.run("-emit-library errors.vct").succeeds();
    for way in ["-interpret", "-O2 -run", "-llvm -run"] {
        let ran = sandbox.run(&format!("{way} m.vct errors.vctlib"));
        assert_eq!(
            (ran.stdout().as_str(), ran.stderr().as_str()),
            ("1.5\nraised a 3 4\n7 a 4\nleft\nfatal bad 3\n", "")
        );
        ran.ends(101, &[]);
    }
}

#[test]
fn a_caught_panic_runs_the_hook_even_where_its_call_could_be_folded() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        r#"#[on_panic] fn hook(message: str, file: str, line: u32, column: u32) { @print("hook"); }
        fn caught() -> i32 { try { panic("x"); } catch message { return 1; } return 0; }
        fn main() -> i32 { @print(caught()); return 0; }"#,
    );
    assert_eq!(sandbox.run("-O2 -run m.vct").succeeds(), "hook\n1\n");
}

#[test]
fn a_c_library_survives_longjmp_and_large_frames() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "global raised: i32;
        #[on_panic] fn count(message: str, file: str, line: u32, column: u32) { raised = raised + 1; }
        #[export_c] fn panics() -> i32 { return raised; }
        #[export_c] fn walk(n: i32, then: fn()) -> i32 {
            #[volatile, uninit] var room: [300000]u8;
            room[n & 1023] = 1;
            if (n == 0) { then(); return 0; }
            return walk(n - 1, then) + room[n & 1023] as i32;
        }",
    );
    sandbox.write(
        "host.c",
        r#"#include <setjmp.h>
        #include <stdio.h>
        #include "m.h"
        static jmp_buf mark;
        static void jump(void) { longjmp(mark, 1); }
        static void stay(void) {}
        int main(void) {
            m_instance *instance = m_create();
            for (volatile int round = 0; round < 5; round++) if (!setjmp(mark)) m_walk(instance, 3, jump);
            printf("%d\n", m_walk(instance, 3, stay));
            m_walk(instance, 1 << 30, stay);
            puts(m_last_error(instance));
            printf("%d\n", m_panics(instance));
        }"#,
    );
    for (flags, reason) in [
        ("-O1", "exhausted the stack"),
        ("-O2", "exhausted the stack"),
        ("-llvm", "exhausted the stack"),
        ("-fmax-call-depth=5", "limit of 5"),
    ] {
        sandbox.run(&format!("{flags} -lib-static m.vct")).succeeds();
        let printed = sandbox.run("-run host.c libm.a").succeeds();
        assert!(printed.starts_with("3\n") && printed.ends_with(&format!("{reason}\n1\n")), "{flags}: {printed}");
    }
}

#[test]
fn misuse_is_refused() {
    let sandbox = Sandbox::new();
    for (items, reason) in [
        ("fn f() { @rethrow(); }", "only be used in a `catch`"),
        ("#[on_panic] fn f(message: str) {}", "is a hook for panics"),
        ("#[hir_abi, export_c] fn f() {}", "cannot be `hir_abi`"),
        ("#[resumes_panic] fn f() {}", "must be `extern`"),
        ("#[hir_abi] fn f() {} global g: fn() = f;", "fn #[hir_abi] ()"),
    ] {
        sandbox.module("m", items);
        sandbox.run("-c m.vct").ends(1, &[reason]);
    }
    sandbox.write("old.c", "__thread char vct_panic_state_v1[16];");
    sandbox.module("m", "extern fn rand(); fn main() -> i32 { try { rand(); } catch _message {} return 0; }");
    sandbox.run("m.vct old.c").ends(1, &["rebuild the older objects"]);
}

#[test]
fn a_variadic_function_that_may_panic_finds_its_arguments() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        r#"struct Pair { a: i64; b: i64; }
        #[no_inline] fn show(count: i32, ...) -> i128 {
            var list: [4]u64;
            @va_start(&list);
            @va_arg(i32, &list);
            for (i: i32 in 0..3) { let pair = @va_arg(Pair, &list); @print(pair.a, pair.b); }
            if (count == 1) { panic("one"); }
            return 0;
        }
        fn main(count: i32, arguments: *str) -> i32 {
            try { show(count, 9, Pair { a: 1, b: 2 }, Pair { a: 3, b: 4 }, Pair { a: 5, b: 6 }); } catch why { @print(why); }
            return 0;
        }"#,
    );
    for backend in ["c", "llvm", "native"] {
        assert_eq!(sandbox.run(&format!("-O2 -backend={backend} -run m.vct")).succeeds(), "1 2\n3 4\n5 6\none\n");
    }
}
