//! Linking for Windows, WebAssembly and macOS. Programs for macOS are linked against a stub of its library, and only read.

use std::fs;

use vct_fixtures::platform::Platform;
use vct_fixtures::tool::Tool;
use vct_fixtures::turns::take_turns;

use crate::sandbox::{Ran, SPLIT, Sandbox, many_functions};

const WINDOWS: &str = "-target=x86_64-windows-gnu";
const WASM: &str = "-target=wasm32-wasi";
const MACOS: &str = "-target=aarch64-apple-darwin";
const INTEL_MACOS: &str = "-target=x86_64-apple-darwin";
const SDK: &str = "-Xcc -isysroot -Xcc sdk";

/// Only what the tests' programs use.
const LIB_SYSTEM: &str = "--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos, x86_64-macos ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ arm64-macos, x86_64-macos ]
    symbols: [ ___cxa_atexit, ___stack_chk_fail, ___stack_chk_guard, __exit, __tlv_atexit, __tlv_bootstrap, _dprintf,
               _fflush, _free, _malloc, _memcpy, _memmove, _printf, _puts, _strlen, dyld_stub_binder ]
...
";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for tool in [Tool::MingwGcc, Tool::WasiClang, Tool::WasmBuiltins, Tool::WasmLd, Tool::Dwarfdump] {
        tool.command().unwrap();
    }
    fs::create_dir_all(sandbox.path("sdk/usr/lib")).unwrap();
    sandbox.write("sdk/usr/lib/libSystem.tbd", LIB_SYSTEM);
    sandbox
}

/// The first of `choices`, or in the full suite all of them.
fn some<T>(choices: &[T]) -> Vec<&T> {
    take_turns(choices, 1, 0)
}

impl Sandbox {
    /// Links a program, and returns what it prints if it can run here.
    fn link_for(&self, target: &str, arguments: &str) -> Option<String> {
        let platform = Platform::of_flags(&[target.to_owned()]);
        let (flags, name) = match platform {
            Platform::Windows => ("", "a.exe"),
            Platform::Wasm => ("", "a.wasm"),
            Platform::Host | Platform::Aarch64 => (SDK, "a.out"),
        };
        self.run(&format!("{target} {flags} {arguments}")).succeeds();
        assert!(self.path(name).is_file());
        (flags != SDK).then(|| {
            let printed = Ran::of(platform.with_time_limit(&self.path(name)).unwrap().current_dir(self.path("")));
            printed.succeeds().replace("\r\n", "\n")
        })
    }

    fn check_program(&self, target: &str, arguments: &str, expected: &str) {
        self.link_for(target, arguments)
            .iter()
            .for_each(|printed| assert_eq!(printed, expected, "{target} {arguments}"));
    }

    fn read_with(&self, tool: &str, arguments: &str) -> String {
        Ran::of(self.command(tool).args(arguments.split(' '))).succeeds()
    }
}

#[test]
fn objects_from_different_compilers_share_a_library_its_panics_and_a_hook() {
    let sandbox = sandbox();
    sandbox.module(
        "counter",
        r#"global count: i32 = 10; global zero: [5]i64; #[thread_local] global mine: i32;
        pub const STEPS: [2]fn() -> i32 = [next, calls::<u8>];
        #[init] fn start() { @print("start"); count = count + 5; }
        #[no_inline] pub fn next() -> i32 { count = count + 1; zero[4] = zero[4] + 1; mine = mine + 1; return count; }
        #[no_inline] pub fn calls<T: any>() -> i32 { global made: i32; made = made + 1; return made; }
        pub fn totals() { @print(zero[4], mine); }
        pub fn fail() { panic("from the library"); }"#,
    );
    sandbox.module(
        "one",
        r#"import counter;
        #[on_panic] fn see(message: str, file: str, line: u32, column: u32) { @print("saw", message); }
        pub fn other(i: i32) -> i32 { return counter::STEPS[i]() * 10 + counter::calls::<u8>(); }
        pub fn address() -> fn() -> i32 { return counter::next; }
        pub fn other_fails() { counter::fail(); }"#,
    );
    sandbox.module(
        "two",
        r#"import counter;
        extern fn other(i: i32) -> i32; extern fn address() -> fn() -> i32; extern fn other_fails();
        global which: i32;
        fn main() -> i32 {
            @print(other(0), counter::next(), counter::calls::<u8>(), address() == counter::STEPS[which]);
            counter::totals();
            try { other_fails(); } catch message { @print(message); }
            try { panic("here"); } catch message {}
            return 0;
        }"#,
    );
    let expected = "start\n161 17 2 true\n2 2\nsaw from the library\nfrom the library\nsaw here\n";
    let pairs = [
        ("-O2 -llvm", "-O0"),
        ("-O2 -g", "-O0 -llvm -g"),
        ("-O0 -g", "-O2"),
        ("-cc=clang-22 -g", "-O2"),
        ("-O0", "-O2 -cc=clang-15"),
        ("-llvm -cc=clang-15", "-cc=clang-22"),
    ];
    for target in [WINDOWS, WASM, MACOS] {
        sandbox.run(&format!("{target} -emit-library counter.vct")).succeeds();
        for (first, second) in some(&pairs) {
            sandbox.run(&format!("{target} {first} -c one.vct counter.vctlib -o one.obj")).succeeds();
            sandbox.run(&format!("{target} {second} -emit-unit two.vct counter.vctlib")).succeeds();
            for inputs in some(&["one.obj two.vctunit", "two.vctunit one.obj"]) {
                sandbox.check_program(target, inputs, expected);
            }
        }
    }
}

#[test]
fn objects_that_must_not_meet_are_refused() {
    let sandbox = sandbox();
    let hook = "#[export_c] fn hook() -> i32 { return 1; }";
    sandbox.module("old", "import store; pub fn old() { store::table[0] = 1; }");
    sandbox.module("new", "import store; fn main() -> i32 { return store::table[0]; }");
    sandbox.module("own", hook);
    sandbox.write("rival.c", "int hook(void) { return 2; }");
    for target in [WINDOWS, WASM, MACOS] {
        for (first, second) in some(&[("-llvm", ""), ("", "-llvm")]) {
            for (length, module, back_end) in [(2, "old", first), (64, "new", second)] {
                sandbox.module("store", &format!("pub global table: [{length}]i32; {hook}"));
                sandbox.run(&format!("{target} -emit-library store.vct")).succeeds();
                sandbox.run(&format!("{target} {back_end} -c {module}.vct store.vctlib")).succeeds();
            }
            let link = |rival: &str| {
                sandbox.run(&format!("{target} {} new.o {rival} -o program", if target == MACOS { SDK } else { "" }))
            };
            link("old.o").ends(1, &["only_one_version_of.store", "different versions"]);
            link("own.vct").ends(1, &["only_one_definition_of.hook", "rename"]);
            link("rival.c")
                .ends(1, &[if target == WINDOWS { "definition of `hook'" } else { "`hook` is defined twice" }]);
            assert!(!sandbox.path("program").exists());
        }
    }
}

#[test]
fn a_weak_definition_serves_other_objects_on_windows_until_it_is_replaced() {
    let sandbox = sandbox();
    let items = "pub global first: i32 = 3; pub fn pad() -> i32 { return first; }
        #[weak] pub global level: i32 = 1; #[weak] pub fn get() -> i32 { return 1; }
        global pointer: fn() -> i32 = get;
        pub fn own() -> i32 { return pointer() * 100 + get() * 10 + level; }";
    sandbox.module("defaults", items);
    let items = "extern fn own() -> i32; extern fn get() -> i32; extern global level: i32;
        fn main() -> i32 { @print(own(), get(), level); return 0; }";
    sandbox.module("user", items);
    sandbox.write("strong.c", "int level = 2; int get(void) { return 2; }");
    for build in some(&["-O0", "-O2 -g", "-llvm", "-cc=clang-22"]) {
        sandbox.run(&format!("{WINDOWS} {build} -c user.vct defaults.vct")).succeeds();
        sandbox.check_program(WINDOWS, "user.o defaults.o", "111 1 1\n");
        sandbox.check_program(WINDOWS, "user.o defaults.o strong.c", "222 2 2\n");
    }
}

#[test]
fn on_windows_a_weak_function_may_be_missing_or_come_with_a_library() {
    let sandbox = sandbox();
    sandbox.module("base", "#[weak] pub fn hook() -> i32 { return 1; }");
    sandbox.module("one", "import base; pub fn other() -> i32 { return base::hook(); }");
    let items = "import base; extern fn other() -> i32; #[weak] extern fn missing();
        fn main() -> i32 { @print(other(), base::hook(), missing as ptr == null); return 0; }";
    sandbox.module("two", items);
    sandbox.run(&format!("{WINDOWS} -emit-library base.vct")).succeeds();
    for build in some(&["-O0", "-O2", "-llvm"]) {
        sandbox.check_program(WINDOWS, &format!("{build} one.vct two.vct base.vctlib"), "1 1 true\n");
    }
}

/// clang makes one of a `switch` that chooses a string.
#[test]
fn a_table_of_distances_goes_through_c() {
    let sandbox = sandbox();
    let entry = |name| {
        format!("i32 trunc (i64 sub (i64 ptrtoint (ptr @{name} to i64), i64 ptrtoint (ptr @table to i64)) to i32)")
    };
    let [one, two] = ["one", "two"].map(entry);
    let text = format!(
        r#"@one = private constant [4 x i8] c"one\00"
        @two = private constant [4 x i8] c"two\00"
        @table = private constant [2 x i32] [{one}, {two}]
        declare ptr @llvm.load.relative.i32(ptr, i32)
        declare i32 @puts(ptr)
        define i32 @main(i32 %count, ptr %arguments) {{
          %offset = shl i32 %count, 2
          %name = call ptr @llvm.load.relative.i32(ptr @table, i32 %offset)
          %status = call i32 @puts(ptr %name)
          ret i32 0
        }}"#
    );
    sandbox.write("m.ll", &text.replace("\n        ", "\n"));
    for target in [WINDOWS, INTEL_MACOS] {
        for build in some(&["-O0", "-O2", "-cc=clang-22"]) {
            sandbox.check_program(target, &format!("{build} m.ll"), "two\n");
        }
    }
}

#[test]
fn a_dll_gives_back_its_thread_locals_and_has_a_header_that_follows_windows_h() {
    let sandbox = sandbox();
    let items = "pub struct Camera { near: i32; far: i32; } #[thread_local] global calls: i32 = 10;
        #[export_c] fn depth(interface: Camera) -> i32 { calls = calls + 1; return interface.far - interface.near + calls; }";
    sandbox.module("view", items);
    let host = r#"#include <windows.h>
        #include "view.h"
        int printf(const char *, ...);
        #define FIND(name) ((__typeof__(&name))(void *)GetProcAddress(library, #name))
        static DWORD WINAPI use(void *library) {
            void *view = FIND(view_create)();
            int depth = FIND(view_depth)(view, &(view_Camera){.near_ = 1, .far_ = 3});
            FIND(view_destroy)(view);
            return depth;
        }
        int main(void) {
            DWORD sum = 0, found;
            for (int turn = 0; turn < 1200; turn++) {
                HMODULE library = LoadLibraryA("view.dll");
                sum += use(library);
                if (turn < 3) {
                    HANDLE thread = CreateThread(0, 0, use, library, 0, 0);
                    WaitForSingleObject(thread, INFINITE);
                    GetExitCodeThread(thread, &found);
                    sum += found;
                }
                FreeLibrary(library);
            }
            printf("%lu\n", sum);
        }"#;
    sandbox.write("host.c", host);
    for build in some(&["-O0", "-llvm"]) {
        sandbox.run(&format!("{WINDOWS} {build} -lib view.vct")).succeeds();
        sandbox.check_program(WINDOWS, "host.c", &format!("{}\n", 13 * 1203));
    }
}

#[test]
fn a_c_library_exports_its_own_names_for_what_was_dllexport() {
    let sandbox = sandbox();
    sandbox.write("api.ll", "define dllexport i32 @seven() {\n  ret i32 7\n}\n");
    sandbox.write("host.c", "#include \"api.h\"\nint main(void) { return api_seven(api_create()) - 7; }");
    for (product, library) in some(&[("-lib", "api.dll"), ("-lib-static", "libapi.a")]) {
        sandbox.run(&format!("{WINDOWS} {product} -lib-export-all api.ll")).succeeds();
        sandbox.check_program(WINDOWS, &format!("host.c {library}"), "");
    }
}

#[test]
fn a_static_library_for_webassembly_needs_nothing_of_its_host() {
    let sandbox = sandbox();
    sandbox.module("wide", "#[export_c] fn rest(a: u128, b: u128) -> u128 { return a % b; }");
    sandbox.write("host.c", "#include \"wide.h\"\nint main(void) { return wide_rest(wide_create(), 6, 3); }");
    sandbox.run(&format!("{WASM} -lib-static wide.vct")).succeeds();
    let mut clang = Platform::Wasm.c_compiler().unwrap();
    Ran::of(clang.current_dir(sandbox.path("")).args(["host.c", "libwide.a", "-o", "host.wasm"])).succeeds();
    Ran::of(&mut Platform::Wasm.with_time_limit(&sandbox.path("host.wasm")).unwrap()).succeeds();
}

#[test]
fn a_batch_names_its_programs_as_their_system_does_and_macos_has_a_version() {
    let sandbox = sandbox();
    sandbox.module("m", "fn main() -> i32 { return 0; }");
    for (target, name) in [(WINDOWS, "out/m.exe"), (WASM, "out/m.wasm")] {
        sandbox.run(&format!("{target} -out-dir=out m.vct")).succeeds();
        assert!(sandbox.path(name).is_file());
    }
    for back_end in some(&["-llvm", "-backend=c"]) {
        for (flag, version) in [("", "minos 11.0"), ("-Xcc -mmacosx-version-min=14", "minos 14.0")] {
            sandbox.run(&format!("{MACOS} {back_end} {flag} -c m.vct")).succeeds();
            assert!(sandbox.read_with("llvm-otool-22", "-l m.o").contains(version));
        }
    }
}

#[test]
fn thread_locals_are_shared_with_c() {
    let sandbox = sandbox();
    let items = "#[thread_local] extern global theirs: i32; #[thread_local] pub global ours: [2]i64 = [4, 5];
        #[thread_local, align(64)] global own: i32 = 6; extern fn add();
        fn main() -> i32 { add(); own = own + 1; @print(theirs, ours[1], own, &own as usize % 64); return 0; }";
    sandbox.module("m", items);
    sandbox.write(
        "add.c",
        "__thread int theirs = 2; extern __thread long long ours[2]; void add(void) { ours[1] += theirs++; }",
    );
    for target in some(&[WINDOWS, WASM, MACOS]) {
        for build in some(&["-O2 -g", "-O0", "-llvm", "-cc=clang-22 -g"]) {
            sandbox.run(&format!("{target} {build} -c m.vct")).succeeds();
            sandbox.check_program(target, "m.o add.c", "3 7 7 0\n");
        }
    }
}

#[test]
fn a_large_module_makes_a_program_or_one_object() {
    let sandbox = sandbox();
    sandbox.module("m", &many_functions(20));
    for target in [WINDOWS, WASM, MACOS] {
        for build in some(&["-llvm", "-O2", "-cache-dir=cache"]) {
            sandbox.run(&format!("{target} {build} {SPLIT} -c m.vct")).succeeds();
            for inputs in some(&["m.o", "m.vct"]) {
                sandbox.check_program(target, &format!("{build} {SPLIT} {inputs}"), "20\n");
            }
        }
    }
}

#[test]
fn a_program_links_with_a_dll_that_is_the_same_on_every_build() {
    let sandbox = sandbox();
    sandbox.module(
        "sum",
        "#[export_c] fn add(a: i32, b: i32) -> i32 { var cells: [8]i32; cells[a] = b; return a + cells[a]; }",
    );
    let host = "#include \"sum.h\"\nint printf(const char *, ...);
        int main(void) { printf(\"%d\\n\", sum_add(sum_create(), 2, 3)); }";
    sandbox.write("host.c", host);
    sandbox.run(&format!("{WINDOWS} -fstack-protector-all -lib -emit-unit sum.vct")).succeeds();
    let [first, second] = ["sum", "sum.dll"].map(|output| {
        sandbox.run(&format!("{WINDOWS} -lib sum.vctunit -MD -o {output}")).succeeds();
        ["sum.dll", "libsum.dll.a"].map(|name| sandbox.bytes(name))
    });
    assert!(first == second);
    assert_eq!(sandbox.read("sum.d"), "sum.dll: \\\n sum.vctunit\n");
    for library in some(&["sum.dll", "libsum.dll.a"]) {
        sandbox.check_program(WINDOWS, &format!("host.c {library}"), "5\n");
    }
    sandbox.write("libsum.dll.a", "notes");
    sandbox.run(&format!("{WINDOWS} -lib sum.vctunit")).ends(2, &["would overwrite `libsum.dll.a`"]);
    sandbox.run(&format!("{WINDOWS} -lib sum.vctunit -o a\"b")).ends(2, &["cannot have", "in its name"]);
    sandbox.module("open", "extern fn host(); #[export_c] fn call() { host(); }");
    sandbox.run(&format!("{WINDOWS} -lib open.vct")).ends(1, &["a DLL cannot leave a name for its host"]);
    assert!(["open.dll", "libopen.dll.a", "open.h"].iter().all(|name| !sandbox.path(name).exists()));
}

#[test]
fn a_library_for_macos_has_its_exports_its_name_and_its_debug_information() {
    let sandbox = sandbox();
    sandbox.module("sum", "#[export_c] fn f(`two words`: i32) -> i32 { return 8 / `two words`; }");
    sandbox.write("extra.c", "int extra(void) { return 1; }");
    sandbox.write("host.c", "int sum_f(void *, int); int main(void) { return sum_f(0, 1); }");
    for build in
        some(&[MACOS.to_owned(), format!("{MACOS} -llvm"), INTEL_MACOS.to_owned(), format!("{INTEL_MACOS} -llvm")])
    {
        let [first, second] = [(); 2].map(|()| {
            sandbox.run(&format!("{build} {SDK} -g -lib sum.vct extra.c")).succeeds();
            sandbox.bytes("libsum.dylib")
        });
        assert!(first == second);
        let exports = sandbox.read_with("llvm-nm-22", "-gUj libsum.dylib");
        assert_eq!(exports, "_sum_create\n_sum_destroy\n_sum_f\n_sum_last_error\n");
        assert!(sandbox.read_with(Tool::Dwarfdump.name(), "libsum.dylib.dSYM").contains("(\"two words\")"));
        sandbox.run(&format!("{build} {SDK} host.c libsum.dylib")).succeeds();
        assert!(sandbox.read_with("llvm-otool-22", "-L a.out").contains("\t@rpath/libsum.dylib "));
        sandbox.run(&format!("{build} -lib-static sum.vct")).succeeds();
        assert!(sandbox.read_with("llvm-nm-22", "--print-armap libsum.a").contains("_sum_f in "));
    }
}

#[test]
fn debug_information_has_the_names_of_the_source() {
    let sandbox = sandbox();
    sandbox.module("m", "pub fn f(`two words`: i32) -> i32 { return `two words`; }");
    for target in [WINDOWS, WASM] {
        sandbox.run(&format!("{target} -cc=clang-22 -g -c m.vct")).succeeds();
        assert!(sandbox.read_with(Tool::Dwarfdump.name(), "m.o").contains("(\"two words\")"), "{target}");
    }
}

#[test]
fn what_is_missing_or_foreign_is_named() {
    let sandbox = sandbox();
    sandbox.module("m", "fn main() -> i32 { return 0; }");
    sandbox.run("-c m.vct").succeeds();
    for (arguments, status, phrase) in [
        (format!("{WINDOWS} m.o"), 1, "`m.o` was built for Linux"),
        (format!("{WASM} m.vct -Xcc --sysroot=sdk"), 1, "apt install wasi-libc"),
        (format!("{WASM} m.vct -Xcc -resource-dir=sdk"), 1, "-dev-wasm32"),
        (format!("{MACOS} m.vct"), 1, "-Xcc -isysroot"),
        (format!("{WASM} -run m.vct"), 2, "cannot start a program for `wasm32-wasi`"),
        (format!("{WINDOWS} -jit m.vct"), 1, "the JIT cannot run code for"),
    ] {
        sandbox.run(&arguments).ends(status, &[phrase]);
    }
    sandbox
        .module("m", "#[thread_local] pub global g: i32;\n#[thread_local, alias_of(\"g\")] pub extern global h: i32;");
    for target in [WINDOWS, WASM] {
        sandbox.run(&format!("{target} -llvm -S m.vct")).ends(1, &["m.vct:3:", "has no alias of a thread-local"]);
    }
    sandbox.module("m", "global first: [1500000000]u8;\nglobal second: [1500000000]u8;");
    sandbox.run(&format!("{WASM} -lib m.vct")).ends(1, &["m.vct:3:", "too large for `wasm32-wasi`"]);
}
