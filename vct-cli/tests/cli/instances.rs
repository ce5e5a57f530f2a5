//! `instance`: one item, however many libraries and objects have a copy.

use crate::sandbox::Sandbox;

/// What each user of a `Box<i64>` makes for itself.
const BOX: &str = r#"
    #[instance("Box<i64>")] pub struct Box { value: i64; next: *Box; }
    #[instance("Box<i64>.uses")] global uses: i32;
    #[instance("open<i64>")] pub fn open(box: Box) -> i64 {
        global calls: i64;
        calls = calls + 100;
        uses = uses + 1;
        return calls + 84 / box.value;
    }
    #[instance("idle<i64>")] pub fn idle() {}"#;

#[test]
fn libraries_and_objects_share_one_type_one_function_and_one_global() {
    let sandbox = Sandbox::new();
    sandbox.module("maker", &format!("{BOX} pub fn make(value: i64) -> Box {{ return Box {{ value: value }}; }}"));
    sandbox.module("reader", &format!("{BOX} pub fn read(box: Box) -> i64 {{ return open(box); }}"));
    sandbox.module(
        "other",
        &format!(
            "{BOX} pub fn elsewhere(value: i64) -> i64 {{ return open(Box {{ value: value }}); }}
             pub fn address() -> fn(Box) -> i64 {{ return open; }}"
        ),
    );
    let shared = "let box: Box = maker::make(2); @print(reader::read(box), maker::open(box), open(box), uses);
        try { reader::read(maker::make(0)); } catch e { @print(uses); }";
    sandbox.module("alone", &format!("import maker; import reader; {BOX} fn main() -> i32 {{ {shared} return 0; }}"));
    sandbox.module(
        "app",
        &format!(
            "import maker; import reader; {BOX} extern fn elsewhere(value: i64) -> i64;
             extern fn address() -> fn(Box) -> i64;
             fn main() -> i32 {{ {shared} @print(elsewhere(4), uses, address() == reader::open); return 0; }}"
        ),
    );
    sandbox.run("-emit-library maker.vct reader.vct").succeeds();
    let libraries = "maker.vctlib reader.vctlib";
    assert_eq!(sandbox.run(&format!("-interpret alone.vct {libraries}")).succeeds(), "142 242 342 3\n4\n");
    for flags in ["-O0", "-O2", "-O2 -llvm"] {
        let printed = sandbox.run(&format!("{flags} -run app.vct other.vct {libraries}")).succeeds();
        assert_eq!(printed, "142 242 342 3\n4\n521 5 true\n", "{flags}");
    }
    sandbox.module(
        "turns",
        r#"#[instance("turn"), coroutine] fn turn() { @suspend(); }
           pub fn size() -> u64 { return @coroutine_size(turn); }
           pub fn begin(frame: ptr) { @coroutine_start(frame, turn); }"#,
    );
    assert!(!sandbox.run("-O0 -S turns.vct -o -").succeeds().contains("vct..instance"));
    assert!(!sandbox.run("-O0 -S other.vct -o -").succeeds().contains("idle"));
}

#[test]
fn copies_that_differ_are_refused() {
    for (one, other, what) in [
        ("struct It { a: i64; }", "struct It { a: i32; }", "different fields"),
        ("struct It { a: i64; }", "union It { a: i64; }", "different kinds"),
        ("fn It(a: i64) {}", "fn It(a: i32) {}", "different types"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.module("one", &format!("#[instance(\"key\")] pub {one}"));
        sandbox.module("other", &format!("#[instance(\"key\")] pub {other}"));
        let uses = match one.starts_with("fn") {
            true => "fn f() { one::It(1); other::It(1); }",
            false => "fn f(a: one::It, b: other::It) {}",
        };
        sandbox.module("app", &format!("import one; import other; {uses}"));
        sandbox.run("-emit-library one.vct other.vct").succeeds();
        sandbox.run("-fsyntax-only app.vct one.vctlib other.vctlib").ends(1, &["the instance `key`", what]);
    }
    crate::requests::check("", "#[instance(\"key\"), weak] fn f() {}").ends(1, &["both an `instance` and `weak`"]);
}

#[test]
fn what_llvm_defines_once_is_inlined_shared_and_dropped_when_unused() {
    const SHARED: &str = "$bump = comdat any\n$count = comdat any\n@count = linkonce_odr global i32 0, comdat
@kept = weak_odr global i32 1
define linkonce_odr i32 @bump() comdat {
  %1 = load i32, ptr @count\n  %2 = add i32 %1, 21\n  store i32 %2, ptr @count\n  ret i32 %2\n}
define linkonce_odr void @idle() {\n  ret void\n}
define weak_odr void @offered() {\n  ret void\n}\n";
    let sandbox = Sandbox::new();
    sandbox.write("one.ll", &format!("{SHARED}define i32 @one() {{\n  %1 = call i32 @bump()\n  ret i32 %1\n}}\n"));
    let main =
        "declare i32 @one()\ndefine i32 @main() {\n  call i32 @one()\n  %2 = call i32 @bump()\n  ret i32 %2\n}\n";
    sandbox.write("main.ll", &format!("{SHARED}{main}"));
    for flags in ["-O0", "-O2 -llvm"] {
        sandbox.run(&format!("{flags} -Werror -run main.ll one.ll")).ends(42, &[]);
    }
    let text = sandbox.run("-O2 -llvm -S one.ll -o -").succeeds();
    assert!(text.contains("@offered") && !text.contains("@bump") && !text.contains("@idle"), "{text}");
}
