//! Inputs as other editors and systems name and save them.

use std::fs;

use crate::sandbox::Sandbox;

const LLVM: &str = "; A comment.\ndefine i32 @five() {\n  ret i32 5\n}\n";

#[test]
fn extensions_may_be_in_any_case() {
    let sandbox = Sandbox::new();
    sandbox.write("LIB.VCT", "vct 1; module lib; pub fn one() -> i32 { return 1; }");
    sandbox.write("FIVE.LL", LLVM);
    sandbox.write(
        "APP.Vct",
        "vct 1; module app; import lib; extern fn five() -> i32; fn main() -> i32 { return lib::one() + five(); }",
    );
    sandbox.run("-emit-library LIB.VCT -o LIB.VCTLIB").succeeds();
    sandbox.run("-emit-unit APP.Vct LIB.VCTLIB -o APP.VCTUNIT").succeeds();
    sandbox.run("-c FIVE.LL -o FIVE.O").succeeds();
    sandbox.run("-run APP.VCTUNIT FIVE.O").ends(6, &[]);
    sandbox.run("-lib-static FIVE.O LIB.VCT").succeeds();
    assert!(sandbox.path("libLIB.a").exists());
    sandbox.run("hello.C").ends(1, &["means C++"]);
}

#[test]
fn lines_may_end_in_any_way() {
    let sandbox = Sandbox::new();
    let program = "vct 1; // A comment.\nmodule m;\nfn main(count: i32, words: *str) -> i32 {\n\
        for (i: i32 in 1..count) { @print(words[i]); }\n  panic(\"end\");\n}\n";
    for ending in ["\n", "\r\n", "\r"] {
        sandbox.write("m.vct", &program.replace('\n', ending));
        let flags = "# It's a comment. \\\n-interpret \\\n  m.\\\nvct -- \\\n '' 'a\\\nb' \"c'\\\nd\" e\\\\\n f \\\n";
        sandbox.write("flags", &flags.replace('\n', ending));
        let ran = sandbox.run("@flags");
        ran.ends(101, &["m.vct:5:3: panic: end"]);
        assert_eq!(ran.stdout(), "\na\\\nb\nc'd\ne\\\nf\n");
    }
    sandbox.write("five.ll", &(LLVM.replace('\n', "\r") + "\n"));
    sandbox.run("-S five.ll").ends(1, &["carriage return"]);
}

#[test]
fn a_wide_encoding_is_named() {
    let sandbox = Sandbox::new();
    for (argument, text) in [("m.vct", "vct 1; module m;"), ("m.ll", LLVM), ("m", LLVM), ("@flags", "hello.c")] {
        for mark in ["", "\u{feff}"] {
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<_> = [mark, text].concat().encode_utf16().flat_map(order).collect();
                fs::write(sandbox.path(argument.trim_start_matches('@')), bytes).unwrap();
                sandbox.run(&format!("-fsyntax-only {argument}")).ends(1, &["is UTF-16", "save it as UTF-8"]);
            }
        }
    }
}
