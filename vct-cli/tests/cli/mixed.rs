//! What the native back end cannot compile goes to the C compiler, with no more than must go with it.

use vct_fixtures::paths::fixture;

use crate::sandbox::{Ran, Sandbox, require};

/// Compiles `input`, and returns the names that `-remarks` sends to the C compiler, and all that it says.
fn divided(sandbox: &Sandbox, input: &str) -> (Vec<String>, String) {
    let ran = sandbox.run(&format!("-backend=native -remarks -c {input} -o divided.o"));
    ran.ends(0, &[]);
    let name = |line: &str| Some(line.split_once("remark: native: `")?.1.split_once("` goes to the C")?.0.to_owned());
    (ran.stderr().lines().filter_map(name).collect(), ran.stderr())
}

#[test]
fn only_what_is_tied_to_assembly_goes_to_c() {
    let (sandbox, source) = (Sandbox::new(), fixture("assembly/x86_64/divided.c"));
    Ran::of(sandbox.command("gcc").arg(&source)).succeeds();
    let expected = sandbox.run_program("a.out");
    Ran::of(sandbox.command(require("clang-22")).args(["-S", "-emit-llvm"]).arg(&source)).succeeds();
    let (names, remarks) = divided(&sandbox, "divided.ll");
    let functions = "assembly labels labels_alias renamed unexported kept defines_label uses_label";
    assert!(functions.split(' ').all(|name| names.contains(&format!("c_{name}"))), "{remarks}");
    assert!(!names.iter().any(|name| name.starts_with("native_") || name == "main"), "{remarks}");
    assert!(names.contains(&"other_entry".into()) && !remarks.contains("whole module"), "{remarks}");
    assert_eq!(sandbox.run("-run divided.o").succeeds(), expected);
    Ran::of(sandbox.command("gcc").args(["-shared", "divided.o", "-o", "divided.so"])).succeeds();
    assert_eq!(sandbox.run("-run ./divided.so").succeeds(), expected);
    for flags in ["-O0 -g", "-O1 -mangled", "-O2 -cc=clang-15", "-O0 -cache-dir=cache", "-O0 -cache-dir=cache"] {
        assert_eq!(sandbox.run(&format!("-backend=native {flags} -run divided.ll")).succeeds(), expected, "{flags}");
    }
}

#[test]
fn no_call_that_c_passes_otherwise_crosses() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        r#"#[volatile] global one: i64 = 1;
        #[no_inline] fn pair(n: i64) -> (i64, i64) { return (8 / n, n + 1); }
        #[no_inline] fn wide(v: vec<8, i32>) -> vec<8, i32> { return v + v; }
        #[no_inline] fn by_pointer(n: i64) -> (i64, i64) { return (9 / n, n); }
        #[no_inline] fn plain(n: i64) -> i64 { return 6 / n; }
        #[no_inline] fn middle() {
            @asm((), "nop", "");
            let n = one as i32;
            @print(pair(one).0, pair(one).1, wide([n, 2, 3, 4, 5, 6, 7, 8] as vec<8, i32>)[7], plain(one));
            try { plain(one - 1); } catch message { @print("caught"); }
            pair(one - 1);
        }
        fn main() -> i32 { try { middle(); } catch message { @print("caught again"); } return 0; }"#,
    );
    let (names, remarks) = divided(&sandbox, "m.vct");
    assert!(names.contains(&"middle".into()) && !names.contains(&"plain".into()), "{remarks}");
    assert!(remarks.contains("m.vct:7:") && remarks.contains("it has inline assembly"), "{remarks}");
    for level in ["-O0", "-O2"] {
        let printed = sandbox.run(&format!("-backend=native {level} -run m.vct")).succeeds();
        assert_eq!(printed, "8 2 16 6\ncaught\ncaught again\n");
    }
}

#[test]
fn a_vector_in_an_avx512_register_is_passed_by_c() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "v.c",
        "typedef int v __attribute__((vector_size(64)));
        v twice(v a) { return a + a; }
        int other(void) { return 1; }",
    );
    Ran::of(sandbox.command(require("clang-22")).args(["-S", "-emit-llvm", "-mavx512f", "v.c"])).succeeds();
    assert_eq!(divided(&sandbox, "v.ll").0, ["twice"]);
    assert!(Ran::of(sandbox.command("objdump").args(["-d", "divided.o"])).succeeds().contains("%zmm0"));
}

#[test]
fn a_module_that_cannot_be_divided_goes_whole_and_says_why() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "pasted",
        r#"#[file_assembly(".irp n,1\nlabel\\n: movl $7, %eax\nret\n.endr")] const TEXT: u8 = 0;
        extern fn label1() -> i32;
        fn main() -> i32 { return label1(); }"#,
    );
    assert!(divided(&sandbox, "pasted.vct").1.contains("the whole module goes to the C compiler: with `.irp`"));
    sandbox.run("-run divided.o").ends(7, &[]);
    sandbox.module(
        "nameless",
        r#"#[no_inline] fn say() { @print("said"); }
        #[init] fn start() { @asm((), "nop", ""); say(); }"#,
    );
    assert!(divided(&sandbox, "nameless.vct").1.contains("it defines no external symbol"));
    assert_eq!(sandbox.run("-run divided.o nameless.vct hello.c").succeeds(), "said\nsaid\nhello\n");
}
