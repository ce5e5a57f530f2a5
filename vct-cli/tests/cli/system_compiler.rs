//! Which compiler is chosen, and what it is told.

use std::fs;

use crate::sandbox::{Ran, Sandbox, require};

/// The name of the logging compiler that `command` used.
pub fn chosen(sandbox: &Sandbox, command: &mut std::process::Command) -> String {
    sandbox.write("log", "");
    sandbox.run_command(command.env("PATH", sandbox.bin())).succeeds();
    sandbox.read("log").split(' ').next().unwrap().to_owned()
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_search() {
    let sandbox = Sandbox::new();
    for name in ["gcc", "from-variable", "from-flag"] {
        sandbox.logging_compiler(name, "__GNUC__ 12");
    }
    sandbox.tool("wrapper", "name=$1; shift; exec \"../bin/$name\" \"$@\"");
    for (flag, variable, expected) in [
        ("", "", "gcc"),
        ("", "from-variable", "from-variable"),
        ("", "wrapper from-variable", "from-variable"),
        ("-cc=from-flag", "from-variable", "from-flag"),
        ("-cc=../bin/from-flag", "gone", "from-flag"),
    ] {
        assert_eq!(
            chosen(&sandbox, sandbox.vct("-c hello.c").args(flag.split_whitespace()).env("CC", variable)),
            expected
        );
    }
}

#[test]
fn the_search_passes_over_an_old_compiler_for_the_newest_versioned_one() {
    let sandbox = Sandbox::new();
    sandbox.logging_compiler("clang", "__clang_major__ 14");
    assert_eq!(chosen(&sandbox, &mut sandbox.vct("-c hello.c")), "clang");
    for version in [9, 16, 21] {
        sandbox.logging_compiler(&format!("clang-{version}"), &format!("__clang_major__ {version}"));
    }
    sandbox.write("../bin/clang-30", "not executable");
    assert_eq!(chosen(&sandbox, &mut sandbox.vct("-c hello.c")), "clang-21");
    assert_eq!(chosen(&sandbox, &mut sandbox.vct("-c hello.c -cc=clang")), "clang-21");
}

#[test]
fn with_no_compiler_the_message_says_what_to_install() {
    let sandbox = Sandbox::new();
    sandbox.run_with_fakes("hello.c").ends(1, &["E1103", "apt install gcc"]);
    sandbox.run_with_fakes("hello.c -cc=clang").ends(1, &["apt install clang"]);
    sandbox.run("hello.c -cc=./gone").ends(1, &["`./gone`, which `-cc` names"]);
    sandbox.run_command(sandbox.vct("hello.c").env("CC", "gone")).ends(1, &["`gone`, which `CC` names"]);
}

#[test]
fn the_level_reaches_the_compiler_but_never_the_link() {
    let sandbox = Sandbox::new();
    sandbox.logging_compiler("gcc", "__GNUC__ 12");
    sandbox.run_with_fakes("-Ofast -lz hello.c -Xcc -DX -L lib").succeeds();
    let log = sandbox.read("log");
    let (compile, link) = log.split_once('\n').unwrap();
    assert!(compile.contains(" -Ofast ") && compile.contains(" -DX ") && !compile.contains(" -lz "), "{compile}");
    assert!(link.contains("hello.o -lz -DX -Llib ") && !link.contains(" -O"), "{link}");
}

#[test]
fn objects_link_into_shared_libraries_and_the_maths_library_comes_when_needed() {
    let sandbox = Sandbox::new();
    sandbox.write("root.c", "double cbrt(double); double cube = 27; int root(void) { return cbrt(cube) + 0.5; }");
    sandbox.write("main.c", "int root(void); int main(void) { return root(); }");
    let needs_maths = || fs::read(sandbox.path("a.out")).unwrap().windows(8).any(|bytes| bytes == b"libm.so.");
    for compiler in ["gcc", "clang-15"] {
        require(compiler);
        sandbox.run(&format!("-cc={compiler} -O2 -c root.c -Xcc -Wl,-O1")).succeeds();
        Ran::of(sandbox.command("gcc").args(["-shared", "root.o", "-lm", "-o", "libroot.so.1"])).succeeds();
        sandbox.run(&format!("-cc={compiler} -run main.c ./libroot.so.1")).ends(3, &[]);
        sandbox.run(&format!("-cc={compiler} -j2 -run main.c root.c -o a.out")).ends(3, &[]);
        assert!(needs_maths());
        sandbox.run(&format!("-cc={compiler} hello.c")).succeeds();
        assert!(!needs_maths());
    }
}

#[test]
fn verbose_shows_commands_and_a_warning_is_passed_on() {
    let sandbox = Sandbox::new();
    sandbox.write("warns.c", "#warning mind the gap\n");
    sandbox.run("-c warns.c").ends(0, &["W0101", "mind the gap"]);
    sandbox.run("-v -c hello.c -ftime-report").ends(0, &[" -c -O0 -fPIC hello.c -o '", "system-compiler"]);
    sandbox.run("-c hello.c -ftime-report=json").ends(0, &["\"name\":\"system-compiler\""]);
}

#[test]
fn a_link_error_reads_the_same_on_every_run() {
    let sandbox = Sandbox::new();
    sandbox.write("calls.c", "int absent(void); int main(void) { return absent(); }");
    let first = sandbox.run("calls.c");
    first.ends(1, &["failed with status 1 while linking", "absent"]);
    assert_eq!(first.stderr(), sandbox.run("calls.c").stderr());
}

#[test]
fn a_lane_of_an_odd_width_is_chosen_at_run_time_by_the_oldest_clang() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "#[volatile] global one: u33 = 1;
        fn main() -> i32 {
            let lanes = [one, one + 1, one << 32] as vec<3, u33>;
            let changed = @with_lane(lanes, one, 7);
            @print(lanes[one], lanes[one + 1], changed[0], changed[1], changed[2]);
            return 0;
        }",
    );
    assert_eq!(sandbox.run("-O2 -llvm -cc=clang-15 -run m.vct").succeeds(), "2 4294967296 1 7 4294967296\n");
}

#[test]
fn a_checked_loop_with_a_stride_reads_nothing_past_its_last_element() {
    let items = r#"extern fn mmap(at: ptr, size: u64, access: i32, flags: i32, file: i32, offset: i64) -> ptr;
        extern fn mprotect(at: ptr, size: u64, access: i32) -> i32;
        #[no_inline] pub fn weigh(pairs: *f32, weights: *[41]f32, trips: u16, count: i64) {
            var i: u16 = 1;
            while (i <= trips) {
                let at = (i - 1) as i64;
                let weight = (*weights)[at + 1];
                @check((at as u64) < (count as u64), "out of bounds");
                let odd = pairs[at * 2 + 1];
                pairs[at * 2] = odd * weight * (weight + 3.0) + (odd >= weight ? odd : weight);
                i = i + 1;
            }
        }
        fn main() -> i32 {
            let pages = mmap(null, 8192, 3, 34, -1, 0) as *f32;
            let status = mprotect(&pages[1024] as ptr, 4096, 0);
            pages[1023] = 78.0;
            try { weigh(&pages[1024 - 32], pages as *[41]f32, 30, 16); }
            catch message { @print("stopped", status, pages[1022] as i32); }
            return 0;
        }"#;
    let sandbox = Sandbox::new();
    sandbox.module("m", items);
    for flags in ["-O3 -llvm", "-O3 -llvm -cc=clang-15", "-O2 -cc=clang-22", "-O3 -cc=clang-22 -Xcc -Werror"] {
        assert_eq!(sandbox.run(&format!("{flags} -run m.vct")).succeeds(), "stopped 0 78\n");
    }
}
