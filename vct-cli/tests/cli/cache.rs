//! Parts, and the cache that keeps them.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use crate::sandbox::{SPLIT, Sandbox, many_functions};

const FUNCTIONS: usize = 80;

fn program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.module("m", &many_functions(FUNCTIONS));
    sandbox
}

/// Builds `m.vct`, and returns the names of the parts that the system compiler was given.
fn compiled(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let ran = sandbox.run(&format!("-v {SPLIT} m.vct {flags}"));
    ran.ends(0, &[]);
    let name = |line: &str| Some(line.split_once(" -c ")?.1.split_once("/1-")?.1.split_once('\'')?.0.to_owned());
    ran.stderr().lines().filter_map(name).collect()
}

fn entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    let all = fs::read_dir(sandbox.path("cache")).unwrap().map(|entry| entry.unwrap().path());
    all.filter(|path| path.extension().is_some_and(|extension| extension == "vct-entry")).collect()
}

#[test]
fn outputs_are_the_same_bytes_at_every_j_with_or_without_the_cache() {
    let sandbox = Sandbox::new();
    sandbox.module("m", &(many_functions(FUNCTIONS) + "#[export_c] fn walk() -> i32 { return step0(1); }"));
    for (flags, output) in [
        ("-O2 -backend=c", "a.out"),
        ("-O2 -llvm", "a.out"),
        ("-backend=c -c", "m.o"),
        ("-O1 -llvm -lib-static", "libm.a"),
        ("-g -llvm", "a.out"),
        ("-backend=c -g -c", "m.o"),
    ] {
        let parts = compiled(&sandbox, &format!("{flags} -j1")).len();
        assert!(parts > 2, "{flags}: {parts}");
        let first = sandbox.bytes(output);
        for (more, expected) in [("-j5 -cache-dir=cache", parts), ("-j2 -cache-dir cache", 0)] {
            assert_eq!(compiled(&sandbox, &format!("{flags} {more}")).len(), expected, "{flags} {more}");
            assert!(sandbox.bytes(output) == first, "{flags} {more}");
        }
        assert_eq!(sandbox.run_program("a.out"), format!("{FUNCTIONS}\n"));
    }
}

#[test]
fn a_change_to_one_function_recompiles_its_part_alone() {
    let sandbox = program();
    for flags in ["-O2 -backend=c -cache-dir=cache", "-O2 -llvm -cache-dir=cache"] {
        sandbox.module("m", &many_functions(FUNCTIONS));
        let all = compiled(&sandbox, flags);
        sandbox.module("m", &many_functions(FUNCTIONS).replace("step41(n + 1)", "step41(n + 100)"));
        let again = compiled(&sandbox, flags);
        assert!(again.len() == 1 && all.contains(&again[0]), "{again:?} after {all:?}");
        assert_eq!(sandbox.run_program("a.out"), format!("{}\n", FUNCTIONS + 99));
    }
}

#[test]
fn under_g_an_edit_recompiles_only_the_parts_whose_code_or_lines_it_changes() {
    let (sandbox, text) = (Sandbox::new(), many_functions(FUNCTIONS));
    for flags in ["-g -backend=c -cache-dir=cache", "-g -O2 -llvm -cache-dir=cache"] {
        sandbox.module("m", &text);
        let all = compiled(&sandbox, flags);
        // A new item, a new type and a new file each renumber what the module has of those.
        let local = "#[loc(\"other.src\", 1, 1)] var pair: Pair; pair.x = 100; return step41(n + pair.x as i32); }";
        let edited = text.replace("return step41(n + 1); }", &format!("{local} struct Pair {{ x: i16; y: f32; }}"));
        sandbox.module("m", &edited);
        let again = compiled(&sandbox, flags);
        assert!((1..=2).contains(&again.len()) && all.len() > 4, "{again:?} after {all:?}");
        sandbox.module("m", &edited.replace("fn main()", "\nfn main()"));
        assert_eq!(compiled(&sandbox, flags).len(), 1);
        assert_eq!(sandbox.run_program("a.out"), format!("{}\n", FUNCTIONS + 99));
    }
}

#[test]
fn split_modules_keep_their_private_names_apart() {
    let sandbox = program();
    sandbox.module("other", &many_functions(FUNCTIONS - 1).replace("fn main()", "pub fn other_main()"));
    sandbox.write(
        "m.vct",
        &sandbox.read("m.vct").replace("return 0; }", "return other_main(); } extern fn other_main() -> i32;"),
    );
    for back_end in ["-backend=c", "-llvm"] {
        assert_eq!(sandbox.run(&format!("{SPLIT} {back_end} -run m.vct other.vct")).succeeds(), "80\n79\n");
    }
}

#[test]
fn whatever_changes_the_program_misses() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        "import numbers; option N: i32 = 1; fn unused() {} fn main() -> i32 { return N + numbers::get(); }",
    );
    let run = |flags: &str| sandbox.run(&format!("-cache-dir=cache -run m.vct numbers.vctlib {flags}"));
    for number in [10, 20] {
        sandbox.module("numbers", &format!("pub fn get() -> i32 {{ return {number}; }}"));
        sandbox.run("-emit-library numbers.vct").succeeds();
        for _ in 0..2 {
            run("").ends(number + 1, &[]);
            run("-DN=2").ends(number + 2, &[]);
            run("-Wall").ends(number + 1, &["`unused`"]);
            run("-DM=2").ends(1, &["there is no option `M`"]);
        }
    }
    for upgrade in ["", " # A newer one."] {
        sandbox.tool("compiler", &format!("echo \"$1\" >> log; exec gcc \"$@\"{upgrade}"));
        sandbox.write("log", "");
        (0..2).for_each(|_| run("-cc=../bin/compiler").ends(21, &[]));
        assert_eq!(sandbox.read("log").matches("-c\n").count(), 1);
    }
}

#[test]
fn a_damaged_entry_is_a_miss() {
    let sandbox = program();
    let parts = compiled(&sandbox, "-cache-dir=cache").len();
    let (expected, all) = (sandbox.bytes("a.out"), entries(&sandbox));
    let contents: Vec<_> = all.iter().map(|entry| fs::read(entry).unwrap()).collect();
    for (index, (entry, own)) in all.iter().zip(&contents).enumerate() {
        let mut flipped = own.clone();
        flipped[own.len() / 2] ^= 1;
        let damaged = [flipped, own[..own.len() / 2].to_vec(), Vec::new(), contents[(index + 1) % all.len()].clone()];
        fs::write(entry, &damaged[index % damaged.len()]).unwrap();
    }
    sandbox.write("cache/vct-total", "nonsense");
    assert_eq!(compiled(&sandbox, "-cache-dir=cache").len(), parts);
    assert!(sandbox.bytes("a.out") == expected && compiled(&sandbox, "-cache-dir=cache").is_empty());
}

#[test]
fn writers_may_race_and_be_killed() {
    let sandbox = program();
    compiled(&sandbox, "-o expected");
    fs::create_dir(sandbox.path("../killed")).unwrap();
    let start = |output: String| {
        let mut command = sandbox.vct(&format!("{SPLIT} -j2 m.vct -cache-dir=cache -o {output}"));
        command.env("TMPDIR", sandbox.path("../killed")).stderr(Stdio::null()).spawn().unwrap()
    };
    let survivors: Vec<_> = (0..3).map(|number| start(format!("out{number}"))).collect();
    for delay in [30, 100, 200] {
        let mut victim = start("../killed/out".into());
        std::thread::sleep(Duration::from_millis(delay));
        victim.kill().and_then(|()| victim.wait()).unwrap();
    }
    assert!(survivors.into_iter().all(|mut survivor| survivor.wait().unwrap().success()));
    assert!(compiled(&sandbox, "-cache-dir=cache -o out3").is_empty());
    assert!((0..4).all(|number| sandbox.bytes(&format!("out{number}")) == sandbox.bytes("expected")));
}

#[test]
fn the_entries_used_longest_ago_make_room() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("cache")).unwrap();
    sandbox.write("cache/mine", "not an entry");
    let build = |number: usize| {
        sandbox.module("m", &format!("fn main() -> i32 {{ return {number}; }}"));
        compiled(&sandbox, "-backend=c -c -cache-dir=cache -cache-size=12K").len()
    };
    for number in 0..10 {
        assert_eq!((build(number), build(0)), (1, 0));
        assert!(entries(&sandbox).iter().map(|entry| entry.metadata().unwrap().len()).sum::<u64>() <= 12 << 10);
    }
    assert_eq!((build(1), sandbox.read("cache/mine").as_str()), (1, "not an entry"));
    sandbox.run("m.vct -cache-dir=hello.c").ends(1, &["cannot write the cache `hello.c`"]);
}

#[test]
fn what_the_system_compiler_reads_for_itself_is_never_stale() {
    let sandbox = Sandbox::new();
    sandbox.module(
        "m",
        r#"extern global blob: [8]u8;
        #[file_assembly(".pushsection .rodata\n.globl blob\nblob: .INCBIN \"my data\"\n.byte 0\n.popsection")]
        const BLOB: i32 = 0;
        fn main() -> i32 { @print(&blob as str); return 0; }"#,
    );
    sandbox.module("n", "extern global NUMBER: i32; fn main() -> i32 { return NUMBER; }");
    for (number, text) in [(3, "old"), (4, "new")] {
        sandbox.write("my data", text);
        for flags in ["-cc-launcher=env", "-llvm"] {
            let printed = sandbox.run(&format!("{flags} -cache-dir=cache -MD -run m.vct -o m")).succeeds();
            assert_eq!((printed.trim_end(), &*sandbox.read("m.d")), (text, "m: \\\n m.vct \\\n my\\ data\n"));
        }
        sandbox.write("first.h", &format!("int own __asm__(\"NUMBER\") = {number};"));
        sandbox.run("-cache-dir=cache -run n.vct -Xcc -include -Xcc first.h").ends(number, &[]);
    }
}

#[test]
fn a_source_that_is_saved_during_a_build_is_taken_as_it_was_read() {
    let sandbox = Sandbox::new();
    let text = |status| format!("vct 1; module m; {} fn main() -> i32 {{ return {status}; }}", " ".repeat(1 << 20));
    // The compiler is first asked for its identity, after the source has been read and before it is parsed.
    sandbox.tool("saving", "if [ \"$1\" = -dM ]; then cat saved > m.vct; fi; exec gcc \"$@\"");
    for saved in [text(4), String::new()] {
        sandbox.write("m.vct", &text(3));
        sandbox.write("saved", &saved);
        sandbox.run("-cache-dir=cache -cc=../bin/saving -run m.vct").ends(3, &[]);
    }
}
