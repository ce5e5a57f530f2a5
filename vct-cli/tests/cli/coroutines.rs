//! Coroutines and `@keep_alive` beside other objects and C. `fixtures/samples/` has what one module can show.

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
