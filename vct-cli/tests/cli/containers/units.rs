//! Compiled units.

use std::fs;

use serde_json::json;

use crate::sandbox::Sandbox;

const PROGRAM: &str = "option N: i32 = 6; #[binding] global gain: f32; struct Mixed { a: u8; b: f64; }
    #[export_c] fn scale(by: i32, mixed: *Mixed) -> i64 { return (by * N) as i64; }
    fn main() -> i32 { return N; }";

#[test]
fn a_unit_links_without_its_source() {
    let sandbox = Sandbox::new();
    for (flags, kind, encoding) in [("", "object", "binary"), ("-S", "c", "text"), ("-S -llvm", "llvm", "text")] {
        sandbox.module("m", PROGRAM);
        sandbox.run(&format!("-O2 -emit-unit {flags} m.vct -DN=9")).succeeds();
        fs::remove_file(sandbox.path("m.vct")).unwrap();
        let part = &sandbox.inspect("m.vctunit")["parts"][0];
        assert_eq!((&part["kind"], &part["encoding"]), (&json!(kind), &json!(encoding)));
        sandbox.run("-run m.vctunit").ends(9, &[]);
        sandbox.run("-c m.vctunit").succeeds();
        sandbox.run("-run m.o").ends(9, &[]);
    }
}

#[test]
fn the_key_follows_the_options_and_the_hash_the_source() {
    let sandbox = Sandbox::new();
    let marks = |items: &str, flags: &str| {
        sandbox.module("m", items);
        sandbox.run(&format!("-S -emit-unit m.vct {flags}")).succeeds();
        ["permutation_key", "source_hash"].map(|name| sandbox.inspect("m.vctunit")[name].clone())
    };
    let [key, hash] = marks(PROGRAM, "");
    assert_eq!(marks(PROGRAM, "-DN=0x6"), [key.clone(), hash.clone()]);
    let [other_key, same_hash] = marks(PROGRAM, "-DN=7");
    assert!(other_key != key && same_hash == hash);
    let [same_key, other_hash] = marks(&PROGRAM.replace("by * N", "by + N"), "");
    assert!(same_key == key && other_hash != hash);
}

#[test]
fn reflection_gives_exports_layouts_bindings_and_options() {
    let sandbox = Sandbox::new();
    sandbox.module("m", PROGRAM);
    sandbox.run("-S -emit-unit m.vct -DN=-4").succeeds();
    let unit = sandbox.inspect("m.vctunit");
    assert_eq!(unit["exports"][0]["name"], "scale");
    assert_eq!(unit["exports"][0]["parameters"][1]["type"], "*Mixed");
    assert_eq!((&unit["records"][0]["size"], &unit["records"][0]["fields"][1]["offset"]), (&json!(16), &json!(8)));
    assert_eq!(unit["bindings"][0]["type"], "f32");
    assert_eq!(unit["options"][0]["value"], "-4");
}

#[test]
fn a_c_library_can_be_linked_from_its_unit() {
    let sandbox = Sandbox::new();
    sandbox.module("m", "#[export_c] fn seven() -> i32 { return 7; }");
    sandbox.run("-emit-unit m.vct -o plain.vctunit").succeeds();
    sandbox.run("-lib plain.vctunit").ends(2, &["was not compiled as a C library"]);
    sandbox.run("-lib -emit-unit m.vct").succeeds();
    sandbox.write("host.c", "#include \"m.h\"\nint main(void) { return m_seven(m_create()); }");
    for (flag, library) in [("-lib-static", "libm.a"), ("-lib", "libm.so -Xcc -Wl,-rpath,.")] {
        sandbox.run(&format!("{flag} m.vctunit")).succeeds();
        sandbox.run(&format!("-run host.c {library}")).ends(7, &[]);
    }
}
