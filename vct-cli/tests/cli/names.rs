//! Files as people save and name them, and text that would mean something if it reached C, LLVM IR or assembly bare.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use vct_fixtures::paths::fixture;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;

use crate::sandbox::Sandbox;

/// Without line breaks, which the C back end refuses in a linker name.
const AWKWARD: &[&str] = &[
    "a\"b",
    "a\\",
    "\\n",
    "a'b",
    "f@4",
    "*/ x /*",
    "// x",
    "??/",
    "??=a",
    "%s%n",
    "%rax!",
    "$1",
    "${0}",
    "a b\tc\rd",
    "a,b;c#d",
    "{a|b}",
    "é日本\u{202e}",
    "\u{1}a",
    "llvm.trap",
    "*a",
    "1",
    "int",
    "`",
];

const MULTILINE: &str = "a\n#error line\n.error \"line\"\\\n";

/// Each back end and system compiler, with and without `-mangled`.
const BUILDS: [&str; 8] = [
    "-backend=native -O0 -g",
    "-cc=gcc -O0",
    "-cc=gcc -O2 -mangled -Xcc -g -Xcc -trigraphs",
    "-cc=clang-15 -O0 -mangled",
    "-cc=clang-22 -O2 -Xcc -g -Xcc -trigraphs",
    "-backend=native -O2 -mangled",
    "-llvm -cc=clang-15 -O0 -Xcc -g",
    "-llvm -cc=clang-22 -O2 -mangled",
];

/// What stands for `text` between quotes or backticks.
fn escaped(text: &str) -> String {
    text.bytes().map(|byte| format!("\\x{byte:02x}")).collect()
}

/// `template` for each text, with the text for `TEXT` and its index for `INDEX`.
fn for_each(texts: &[&str], template: &str) -> String {
    let fill =
        |(index, text): (usize, &&str)| template.replace("INDEX", &index.to_string()).replace("TEXT", &escaped(text));
    texts.iter().enumerate().map(fill).collect()
}

fn holds(sandbox: &Sandbox, file: &str, name: &str) -> bool {
    let wanted = format!("{name}\0");
    fs::read(sandbox.path(file)).unwrap().windows(wanted.len()).any(|bytes| bytes == wanted.as_bytes())
}

#[test]
fn names_strings_and_trait_texts_stay_data() {
    let texts = [AWKWARD, &[MULTILINE]].concat();
    let items = r#"
        struct `TEXT type` { `TEXT`: i32; pub global `TEXT`: i32; }
        #[section("TEXT data"), debug_name("TEXT"), meta("TEXT", "TEXT")] global `TEXT global`: str = "TEXT";
        #[no_inline, section("TEXT code"), loc("TEXT", 3, 4)] fn `TEXT`(`TEXT parameter`: i32) {
            #[debug_name("TEXT")] var `TEXT local`: `TEXT type` = `TEXT type` { `TEXT`: `TEXT parameter` };
            @print(`TEXT local`.`TEXT`, `TEXT global`, "TEXT");
            `TEXT global` = "";
            try { panic("TEXT"); } catch message { @print(message); }
        }"#;
    // A public member's linker name would hold the line break.
    let items = for_each(AWKWARD, items) + &for_each(&[MULTILINE], &items.replace("pub global", "global"));
    let (name, calls) = (escaped(&AWKWARD.concat()), for_each(&texts, "`TEXT`(INDEX);"));
    let ending = format!("#[loc(\"{}\", 5, 6)] panic(\"%s\");", escaped(&texts.concat()));
    let sandbox = Sandbox::new();
    sandbox.write("m.vct", &format!("vct 1; module `{name}`; {items} fn main() -> i32 {{ {calls} {ending} }}"));
    let expected: String = (0..).zip(&texts).map(|(index, text)| format!("{index} {text} {text}\n{text}\n")).collect();
    for build in BUILDS {
        let ran = sandbox.run(&format!("m.vct -run -o out {build}"));
        assert_eq!(ran.stderr(), format!("{}:5:6: panic: %s\n", texts.concat()), "{build}");
        assert_eq!((ran.0.status.code(), ran.stdout()), (Some(101), expected.clone()), "{build}");
        for section in texts.iter().flat_map(|text| [format!("{text} data"), format!("{text} code")]) {
            assert!(holds(&sandbox, "out", &section), "{build}: {section:?}");
        }
    }
}

/// The two sides come from different back ends, so they link only if each spelled every name exactly.
#[test]
fn linker_names_stay_data() {
    let definitions = r#"#[link_name("TEXT")] fn fINDEX() -> i32 { return INDEX; }
        #[link_name("TEXT=")] global gINDEX: i32 = INDEX;
        #[alias_of("fINDEX")] extern fn aliasINDEX() -> i32;
        pub global keptINDEX: ptr = aliasINDEX;"#;
    let declarations = r#"extern fn `TEXT`() -> i32; #[link_name("TEXT=")] extern global gINDEX: i32;"#;
    let (declarations, calls) = (for_each(AWKWARD, declarations), for_each(AWKWARD, "@print(`TEXT`(), gINDEX);"));
    let sandbox = Sandbox::new();
    sandbox.write("defines.vct", &format!("vct 1; module defines; {}", for_each(AWKWARD, definitions)));
    sandbox.write("uses.vct", &format!("vct 1; module uses; {declarations} fn main() -> i32 {{ {calls} return 0; }}"));
    let expected: String = (0..AWKWARD.len()).map(|index| format!("{index} {index}\n")).collect();
    for (defining, using) in BUILDS.iter().zip(BUILDS.iter().rev()) {
        sandbox.run(&format!("-c defines.vct {defining}")).succeeds();
        assert!(AWKWARD.iter().all(|name| holds(&sandbox, "defines.o", name)), "{defining}");
        assert_eq!(
            sandbox.run(&format!("-run uses.vct defines.o {using}")).succeeds(),
            expected,
            "{defining}, {using}"
        );
    }
}

#[test]
fn a_linker_name_that_cannot_be_spelled_is_refused() {
    let sandbox = Sandbox::new();
    let write = |traits: &str| {
        let main = "fn main() -> i32 { return f(); }";
        sandbox.write("m.vct", &format!("vct 1; module m;\n{main}\n#[{traits}] fn f() -> i32 {{ return 7; }}"));
    };
    for (traits, reason) in [
        (r#"link_name("a\nb")"#, "a line break"),
        (r#"link_name("%rax")"#, "a register"),
        (r#"weak, link_name("a,b")"#, "weak"),
    ] {
        write(traits);
        sandbox.run("-backend=c m.vct").ends(1, &["E0901", "m.vct:3:", reason, "try another back end"]);
        sandbox.run("-backend=native -run m.vct").ends(7, &[]);
        sandbox.run("-backend=llvm -run m.vct").ends(7, &[]);
    }
    for traits in [r#"link_name("")"#, r#"section("")"#] {
        write(traits);
        sandbox.run("-llvm m.vct").ends(1, &["E0503", "not empty", "m.vct:3:"]);
    }
}

#[test]
fn file_names_stay_data() {
    let sandbox = Sandbox::new();
    let awkward = "my \"é\" 'x' \\ ??= %s $HOME\n#error *";
    fs::create_dir(sandbox.path(awkward)).unwrap();
    let stem = format!("{awkward}/{awkward}");
    sandbox.write(&format!("{stem}.vct"), "vct 1; module m; fn main() -> i32 {\npanic(\"here\"); }");
    sandbox.write(&format!("{stem}.ll"), "define i32 @f() {\n  ret i32 0\n}\n");
    for build in BUILDS {
        let mut command = sandbox.vct(&format!("-run {build}"));
        command.args([format!("{stem}.vct"), format!("{stem}.ll"), "-o".to_owned(), stem.clone()]);
        sandbox.run_command(&mut command).ends(101, &[&format!("{stem}.vct:2:1: panic: here\n")]);
    }
    let latin_1 = OsStr::from_bytes(b"caf\xe9.ll");
    fs::copy(sandbox.path(&format!("{stem}.ll")), sandbox.path("").join(latin_1)).unwrap();
    sandbox.run_command(sandbox.vct("-c").arg(latin_1)).succeeds();
    assert!(sandbox.path("").join(latin_1).with_extension("o").exists());
}

/// The ways that an editor may save `text`, whose comments start with `comment`.
fn as_saved(text: &str, comment: &str) -> [String; 6] {
    let windows = text.replace('\n', "\r\n");
    [
        format!("\u{feff}{text}"),
        text.replace("\n  ", "\n\t").replace(" = ", "\t=\t"),
        text.trim_end().to_owned(),
        text.replace('\n', &format!(" {comment} é \"日本 {{\n")),
        format!("\u{feff}\r\n{}", windows.trim_end()),
        windows,
    ]
}

#[test]
fn how_a_module_is_saved_does_not_change_its_code() {
    let mut clang = Tool::Clang.command().unwrap();
    let imported =
        clang.args(["-O1", "-g", "-S", "-emit-llvm", "-o", "-"]).arg(fixture("llvm/saved.c")).read().unwrap();
    let written =
        "vct 1;\nmodule `é`;\nfn main() -> i32 {\n  let `ü` = \"größe\";\n  @print(`ü`, 42);\n  return 0;\n}\n";
    let sandbox = Sandbox::new();
    for (name, comment, text) in [("my é.ll", ";", str::from_utf8(&imported).unwrap()), ("my é.vct", "//", written)] {
        let run = |text: &str, flags| {
            sandbox.write(name, text);
            let from_input = fs::File::open(sandbox.path(name)).unwrap();
            sandbox.run_command(sandbox.vct(flags).stdin(from_input)).succeeds()
        };
        assert_eq!(run(text, "-O2 -run -"), "größe 42\n");
        let clean = run(text, "-O2 -S -");
        for saved in as_saved(text, comment) {
            assert!(run(&saved, "-O2 -S -") == clean, "{saved}");
            sandbox.run_command(sandbox.vct("-fsyntax-only").arg(name)).succeeds();
        }
    }
}

#[test]
fn a_comment_never_swallows_lines_that_end_in_a_carriage_return_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("m.vct", "vct 1;\rmodule m;\r// note\rfn main() -> i32 { return 7; }\r");
    sandbox.run("-interpret m.vct").ends(7, &[]);
    sandbox.write("m.ll", "; note\rdefine i32 @main() {\r  ret i32 7\r}\r");
    sandbox.run("-S m.ll").ends(1, &["m.ll:1:1", "carriage return", "LF or CRLF"]);
}

#[test]
fn how_an_argument_file_is_saved_does_not_change_its_words() {
    let sandbox = Sandbox::new();
    sandbox.write("my é.vct", "vct 1; module m; option N: i32 = 0; fn main() -> i32 { return N; }");
    for saved in as_saved("-interpret\n  -DN=7\n  'my é.vct'\n", "#") {
        sandbox.write("my arguments", &saved);
        sandbox.run_command(sandbox.vct("").arg("@my arguments")).ends(7, &[]);
    }
}
