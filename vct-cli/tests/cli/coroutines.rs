//! Coroutines and `@keep_alive` beside other objects and C. `fixtures/samples/` has what one module can show.

use std::fs;

use vct_fixtures::paths::fixture;
use vct_fixtures::tool::Tool;

use crate::sandbox::Sandbox;

fn example_in(page: &str) -> &str {
    page.split("```").find_map(|block| block.strip_prefix("vct\n")).expect("the page has an example")
}

#[test]
fn the_manual_has_working_examples() {
    let sandbox = Sandbox::new();
    sandbox.write("squares.vct", example_in(include_str!("../../../docs/coroutines.md")));
    assert_eq!(sandbox.run("-interpret squares.vct").succeeds(), "0\n1\n4\n9\nclosed\n");
    sandbox.write("shadow.vct", example_in(include_str!("../../../docs/collectors.md")));
    sandbox.run("-fsyntax-only shadow.vct").succeeds();
}

#[test]
fn a_frame_is_resumed_by_an_object_from_the_other_back_end() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "maker.vct",
        r#"vct 1; module maker;
        #[coroutine] fn twice() { defer { @print("closed"); } @suspend(); @suspend(); panic("over"); }
        pub fn make(frame: ptr) { @coroutine_start(frame, twice); }"#,
    );
    sandbox.write(
        "user.vct",
        r#"vct 1; module user;
        extern fn make(frame: ptr);
        fn main() -> i32 {
            var frame: [2]u128;
            make(&frame);
            try { while (@coroutine_resume(&frame)) { @print("step"); } } catch e { @print(e); }
            return 0;
        }"#,
    );
    sandbox.run("-O2 -llvm -c maker.vct -o maker.o").succeeds();
    assert_eq!(sandbox.run("-run user.vct maker.o").succeeds(), "step\nstep\nclosed\nover\n");
}

#[test]
fn each_instance_of_a_c_library_has_its_own_coroutine() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "m.vct",
        "vct 1; module m;
        global total: i32;
        global frame: [4]u128;
        #[coroutine] fn count() {
            defer { total = total + 100; }
            for (i: i32 in 0..5) { total = total + 12 / (2 - i); @suspend(); }
        }
        #[export_c] fn begin() { @coroutine_start(&frame, count); }
        #[export_c] fn advance() -> i32 { @coroutine_resume(&frame); return total; }",
    );
    sandbox.write(
        "host.c",
        r#"#include <stdio.h>
        #include "m.h"
        int main(void) {
            m_instance *one = m_create(), *other = m_create();
            m_begin(one);
            m_begin(other);
            for (int round = 0; round < 4; round++) {
                int total = m_advance(one);
                printf("%d %d\n", total, m_last_error(one) != NULL);
            }
            printf("%d\n", m_advance(other));
        }"#,
    );
    sandbox.run("-O2 -lib-static m.vct").succeeds();
    assert_eq!(sandbox.run("-run host.c libm.a").succeeds(), "6 0\n18 0\n0 1\n118 0\n6\n");
}

#[test]
fn the_printed_module_compiles_and_behaves_the_same() {
    let sandbox = Sandbox::new();
    sandbox.write("sample.vct", &fs::read_to_string(fixture("samples").join("coroutines.vct")).unwrap());
    let expected = fs::read_to_string(fixture("samples").join("coroutines.out")).unwrap();
    sandbox.write("printed.vct", &sandbox.run("-O2 -emit-hir sample.vct").succeeds());
    assert_eq!(sandbox.run("-interpret printed.vct").succeeds(), expected);

    sandbox.module("stored", "fn secret() { @print(1); } #[coroutine] pub fn work() { @suspend(); secret(); }");
    sandbox.module(
        "m",
        "import stored;
        #[coroutine] fn own(n: i32) { @suspend(); @print(n); }
        #[coroutine] fn show<T: int>(n: T) { global calls: i32; @suspend(); calls = calls + 1; @print(n, calls); }
        fn finish(frame: ptr) { while (@coroutine_resume(frame)) {} @coroutine_destroy(frame); }
        fn start<T: int>(frame: ptr, n: T) { @coroutine_start(frame, own, n as i32); }
        fn main() -> i32 {
            let frame = @alloca(@coroutine_size(show::<i64>));
            @coroutine_start(frame, stored::work); finish(frame);
            start::<u8>(frame, 2); finish(frame);
            @coroutine_start(frame, show::<i64>, 3); finish(frame);
            return 0;
        }",
    );
    sandbox.run("-emit-library stored.vct").succeeds();
    sandbox.write("printed.vct", &sandbox.run("-emit-hir m.vct stored.vctlib").succeeds());
    assert_eq!(sandbox.run("-interpret printed.vct stored.vctlib").succeeds(), "1\n2\n3 1\n");
}

#[test]
fn the_interpreter_says_where_a_failing_coroutine_was_resumed() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "m.vct",
        "vct 1; module m; extern fn abs(n: i32) -> i32;
        #[coroutine] fn work() { abs(1); }
        fn main() -> i32 { var frame: [2]u128; @coroutine_start(&frame, work); @coroutine_resume(&frame); return 0; }",
    );
    let report = sandbox.run("-interpret m.vct").stderr();
    assert_eq!(report.matches("called here").count(), 1, "{report}");
    assert!(report.contains("in `work`, called here") && report.contains("m.vct:3:"), "{report}");
}

/// Each `churn` reuses whatever the collector has freed. There are more throws than the table of payloads has slots.
#[test]
fn boehms_collector_keeps_a_payload_until_its_catch_ends() {
    let sandbox = Sandbox::new();
    Tool::BoehmCollector.command().unwrap();
    sandbox.module(
        "m",
        r#"#[no_panic] extern fn GC_init();
        #[no_panic] extern fn GC_gcollect();
        #[no_panic] extern fn GC_malloc(bytes: u64) -> ptr;
        #[resumes_panic] extern fn call_both(first: fn(), second: fn());
        #[no_inline] fn raise() { let error = GC_malloc(64) as *i64; error[3] = 42; @throw("e", error); }
        #[no_inline] fn wipe() { var below: [512]u64; @keep_alive(&below); }
        #[no_inline] fn churn() { wipe(); GC_gcollect(); for (i: i32 in 0..9000) { (GC_malloc(64) as *i64)[3] = 7; } }
        #[no_panic] fn calm_churn() { churn(); }
        fn throw_many() { for (i: i32 in 0..5000) { try { defer { raise(); } raise(); } catch _message {} } }
        fn in_defer() { defer { throw_many(); churn(); } raise(); }
        fn rethrown() { defer { churn(); } try { raise(); } catch _message { @rethrow(); } }
        fn parked() { call_both(raise, calm_churn); }
        fn main() -> i32 {
            GC_init();
            let ways: [4]fn() = [raise, in_defer, rethrown, parked];
            for (way: u32 in 0..4) { try { ways[way](); } catch _message { churn(); @print((@panic_payload() as *i64)[3]); } }
            return 0;
        }"#,
    );
    sandbox.write("both.c", "void call_both(void (*first)(void), void (*second)(void)) { first(); second(); }");
    for flags in ["-O0", "-O2", "-O2 -llvm"] {
        assert_eq!(sandbox.run(&format!("{flags} -run m.vct both.c -lgc")).succeeds(), "42\n42\n42\n42\n", "{flags}");
    }
}

/// The scan knows the pointer only by its complement, so the one that it finds is the program's.
#[test]
fn a_conservative_scan_finds_a_pointer_that_is_kept_alive() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "collector.c",
        r#"#include <stdint.h>
        #include <stdio.h>
        void work(void);
        static volatile uintptr_t hidden = ~(uintptr_t)0x5eed12340;
        static uintptr_t *base;
        void *allocate(void) { return (void *)~hidden; }
        __attribute__((noinline)) static int scan(void) {
            for (uintptr_t *word = __builtin_frame_address(0); word < base; word++)
                if (~*word == hidden) return 1;
            return 0;
        }
        void collect(void) { __builtin_unwind_init(); printf("%d\n", scan()); }
        int main(void) { base = __builtin_frame_address(0); work(); }"#,
    );
    sandbox.write(
        "work.vct",
        "vct 1; module work;
        #[no_panic] extern fn allocate() -> ptr;
        #[no_panic] extern fn collect();
        pub fn work() { let object = allocate(); collect(); @keep_alive(object); }",
    );
    for backend in ["c", "llvm"] {
        assert_eq!(sandbox.run(&format!("-O2 -backend={backend} -run work.vct collector.c")).succeeds(), "1\n");
    }
}
