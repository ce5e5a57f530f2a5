//! What a module gets from its libraries.

use super::{BUILDS, LIBRARIES, packages};
use crate::sandbox::Sandbox;

#[test]
fn the_packages_run_without_their_sources() {
    let sandbox = packages();
    for mode in BUILDS.map(|build| format!("{build} -fverify-each -run")).into_iter().chain(["-interpret".into()]) {
        assert_eq!(sandbox.run(&format!("{mode} app.vct {LIBRARIES}")).succeeds(), sandbox.read("app.out"));
    }
}

#[test]
fn a_small_function_leaves_no_call_and_an_unused_one_no_code() {
    let sandbox = Sandbox::new();
    let items = r#"pub fn thrice(x: i32) -> i32 { return x * 3; } pub fn unused() { @print("never"); }"#;
    sandbox.library("maths", items, "");
    sandbox.module("m", "import maths; pub fn f(x: i32) -> i32 { return maths::thrice(x); }");
    let text = |level| sandbox.run(&format!("{level} -llvm -S -o - m.vct maths.vctlib")).succeeds();
    let (plain, optimised) = (text("-O0"), text("-O2"));
    assert!(plain.contains("thrice") && plain.contains("call "), "{plain}");
    assert!(!optimised.contains("thrice") && !optimised.contains("call "), "{optimised}");
    assert!(![plain, optimised].iter().any(|text| text.contains("unused") || text.contains("never")));
}

#[test]
fn separate_objects_share_globals_addresses_and_one_start() {
    let sandbox = Sandbox::new();
    let items = r#"global count: i32 = 10;
        #[init] fn start() { @print("start"); count = count + 5; }
        #[finalize] fn end() { @print("end", count); }
        pub fn next() -> i32 { count = count + 1; return count; }
        pub fn calls<T: any>() -> i32 { global made: i32; made = made + 1; return made; }
        pub fn fail() { panic("from the library"); }"#;
    sandbox.library("counter", items, "");
    sandbox.module(
        "one",
        "import counter;
        pub fn other() -> i32 { return counter::next() * 10 + counter::calls::<u8>(); }
        pub fn address() -> fn() -> i32 { return counter::next; }
        pub fn other_fails() { counter::fail(); }",
    );
    sandbox.module(
        "two",
        "import counter;
        extern fn other() -> i32; extern fn address() -> fn() -> i32; extern fn other_fails();
        fn main() -> i32 {
            @print(other(), counter::next(), counter::calls::<u8>(), counter::calls::<i8>(), address() == counter::next);
            try { other_fails(); } catch message { @print(message); }
            return 0;
        }",
    );
    for (first, second) in BUILDS.into_iter().zip(BUILDS.into_iter().rev()) {
        sandbox.run(&format!("{first} -c one.vct counter.vctlib")).succeeds();
        sandbox.run(&format!("{second} -c two.vct counter.vctlib")).succeeds();
        let printed = sandbox.run("-run one.o two.o").succeeds();
        assert_eq!(printed, "start\n161 17 2 1 true\nfrom the library\nend 17\n", "{first} and {second}");
    }
}

#[test]
fn only_what_a_library_declared_as_pub_can_be_named() {
    let sandbox = packages();
    for (items, phrase) in [
        ("import base; fn f() -> i32 { return base::issued; }", "issued"),
        ("import flat; fn f() { base::fresh(); }", "base"),
        ("import flat; fn f() { flat::base::fresh(); }", "base"),
        ("import flat; import solid; fn f() -> flat::Shape { return solid::make(1); }", "`solid::Shape`"),
    ] {
        sandbox.module("m", items);
        sandbox.run(&format!("-fsyntax-only m.vct {LIBRARIES}")).ends(1, &["m.vct:2:", phrase]);
    }
}

#[test]
fn a_panic_points_into_the_source_of_its_library() {
    let sandbox = Sandbox::new();
    sandbox.library("maths", "pub fn ratio(a: i32, b: i32) -> i32 {\n    return a / b;\n}", "");
    sandbox.module("m", "import maths; fn main() -> i32 { return maths::ratio(1, 0); }");
    sandbox.run("-O2 -run m.vct maths.vctlib").ends(101, &["maths.vct:3:", "panic: division by zero"]);
}

#[test]
fn declarations_are_flat_and_refer_by_key() {
    let library = packages().inspect("flat.vctlib");
    let (shape, corner) = (&library["types"][0], &library["types"][1]);
    assert_eq!(library["dependencies"][0], "base");
    assert_eq!(library["types"].as_array().unwrap().len(), 2);
    assert_eq!(shape["fields"][0]["type"], "base::Id");
    assert_eq!(shape["properties"][0]["name"], "size");
    assert_eq!(shape["methods"][0]["result"], "flat::Shape::Corner");
    assert_eq!(corner["container"], "flat::Shape");
}

#[test]
fn a_library_ends_after_every_module_that_uses_it() {
    let sandbox = Sandbox::new();
    let ends = |name: &str| format!("#[finalize] fn end() {{ @print(\"{name}\"); }}");
    sandbox.library("base", &ends("base"), "");
    sandbox.library("middle", &format!("import base; {}", ends("middle")), "base.vctlib");
    sandbox.module("p", &format!("import base; {}", ends("p")));
    sandbox.module("q", &format!("import middle; {} fn main() -> i32 {{ return 0; }}", ends("q")));
    sandbox.run("-O2 -c p.vct base.vctlib").succeeds();
    sandbox.run("-llvm -c q.vct base.vctlib middle.vctlib").succeeds();
    assert_eq!(sandbox.run("-run p.o q.o").succeeds(), "q\nmiddle\np\nbase\n");
    assert_eq!(sandbox.run("-run q.o p.o").succeeds(), "p\nq\nmiddle\nbase\n");
}

#[test]
fn a_library_outlasts_its_users_whatever_their_priorities() {
    let sandbox = Sandbox::new();
    let hooks = |name: &str, priority: &str| {
        format!(
            "#[init{priority}] fn up() {{ @print(\"+{name}\"); }} #[finalize{priority}] fn down() {{ @print(\"-{name}\"); }}"
        )
    };
    sandbox.library("apart", &hooks("apart", "(400)"), "");
    sandbox.library("base", &hooks("base", ""), "");
    sandbox.library("middle", &format!("import base; {}", hooks("middle", "(300)")), "base.vctlib");
    sandbox.module("p", &format!("import base; {}", hooks("p", "(200)")));
    sandbox.module("q", &format!("import apart; import middle; {} fn main() -> i32 {{ return 0; }}", hooks("q", "")));
    let alone = "+base +middle +apart +q -q -apart -middle -base ";
    let together = "+base +p +middle +apart +q -q -apart -middle -p -base ";
    for (inputs, expected) in [("-interpret q.vct", alone), ("-run q.vct", alone), ("-llvm -run q.vct p.vct", together)]
    {
        let printed = sandbox.run(&format!("{inputs} apart.vctlib base.vctlib middle.vctlib")).succeeds();
        assert_eq!(printed.replace('\n', " "), expected, "{inputs}");
    }
}
