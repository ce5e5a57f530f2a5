//! `-g`, in a real gdb.

use std::process::{Child, Stdio};
use std::{fs, thread};

use vct_fixtures::paths::fixture;
use vct_fixtures::platform::Platform;
use vct_fixtures::tool::Tool;

use crate::sandbox::{Ran, Sandbox};

const NATIVE: &str = "-backend=native";
const EMULATED: &str = "-backend=native -target aarch64-linux-gnu";
const BUILDS: [&str; 6] = [NATIVE, EMULATED, "-cc=gcc", "-cc=clang", "-llvm", "-llvm -cc=clang-15"];
const IN_PARTS: [&str; 2] = ["-cc=gcc -fpart-size=1", "-llvm -fpart-size=1"];

/// Starts the program under qemu, which holds it until gdb has come.
fn wait_for_gdb(sandbox: &Sandbox) -> Child {
    let mut qemu = Platform::Aarch64.with_time_limit(&sandbox.path("a.out")).unwrap();
    let socket = sandbox.path("gdb.socket");
    let mut qemu = qemu.env("QEMU_GDB", &socket).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !socket.exists() {
        assert!(qemu.try_wait().unwrap().is_none(), "qemu has ended");
        thread::yield_now();
    }
    qemu
}

/// Gives gdb each command, and checks that it then printed the text beside it.
fn check(file: &str, flags: &str, session: &[(&str, &str)]) {
    let (sandbox, text) = (Sandbox::new(), fs::read_to_string(fixture("debugging").join(file)).unwrap());
    sandbox.write(file, &text);
    sandbox.run(&format!("-g {flags} {file}")).succeeds();
    let marks = (1..).zip(text.lines()).filter_map(|(number, line)| Some((line.split_once(" // ")?.1, number)));
    let marks: Vec<(String, String)> = marks.map(|(mark, number)| (mark.to_uppercase(), format!("{number}"))).collect();
    let fill = |words: &str| marks.iter().fold(words.to_owned(), |words, (mark, line)| words.replace(mark, line));
    let emulator = flags.contains("aarch64").then(|| wait_for_gdb(&sandbox));
    let gdb = if emulator.is_some() { Tool::CrossGdb } else { Tool::Gdb };
    let mut gdb = sandbox.command(gdb.command().unwrap().get_program());
    gdb.args(["-nx", "-batch", "a.out"]).env_remove("DEBUGINFOD_URLS");
    if emulator.is_some() {
        gdb.args(["-ex", "set sysroot /usr/aarch64-linux-gnu", "-ex", "target remote gdb.socket"]);
    }
    for &(command, _) in session {
        gdb.args([
            "-ex",
            "echo <>",
            "-ex",
            &fill(if command == "run" && emulator.is_some() { "continue" } else { command }),
        ]);
    }
    let ran = Ran::of(&mut gdb);
    let printed = emulator.map_or(Vec::new(), |emulator| emulator.wait_with_output().unwrap().stdout);
    let answers = ran.stdout() + str::from_utf8(&printed).unwrap();
    assert_eq!(answers.matches("<>").count(), session.len());
    for ((command, expected), answer) in session.iter().zip(answers.split("<>").skip(1)) {
        assert!(answer.contains(&fill(expected)), "{flags}: `{command}` gave `{answer}`\n{}", ran.stderr());
    }
}

#[test]
fn breakpoints_stop_and_variables_have_their_own_names() {
    let session = [
        ("break shapes.vct:AREA", "line AREA"),
        ("break shapes.vct:LOOP", "line LOOP"),
        ("break front.src:42", "line 42"),
        ("run", "AREA\t    return shape.corner.x * v1"),
        ("backtrace", "#0  area ("),
        ("print shape.corner", "{x = 3, y = -2.5}"),
        ("print shape.kind", "Square"),
        ("print shape.next->sides", "{1, -2, 3}"),
        ("print shape.name", "\"tile\""),
        ("print v1 + a0", "= 246"),
        ("print pair", "{_0 = -4, _1 = true}"),
        ("print calls", "= -4"),
        ("print origin", "{x = -1, y = 0.5}"),
        ("continue", "shapes.vct:LOOP"),
        ("print i", "= 7"),
        ("print twice", "= 14"),
        ("set variable total = 1000", ""),
        ("continue", "front.src:42"),
        ("continue", "1014\n"),
    ];
    BUILDS.iter().chain(&IN_PARTS).for_each(|flags| check("shapes.vct", flags, &session));
}

#[test]
fn a_breakpoint_on_a_function_shows_its_arguments_under_their_debug_names() {
    let session = [
        ("break checked", "Breakpoint 1"),
        ("break 'List.push'", "Breakpoint 2"),
        ("break 'List.pop'", "Breakpoint 3"),
        ("run", "checked (j=4, k=-5)"),
        ("continue", "List.push ("),
        (
            "info args",
            "the point = {x-y = 3, y = -2.5}\na2 = -7\nwide = {cells = {1, 2, 3, 4, 5}}\nint = Round\nflag = true",
        ),
        ("whatis 'the point'", "struct Geo.Point"),
        ("continue", "List.pop (scale=0.5)"),
        ("next", ""),
        ("info locals", "half-way = 1.5"),
        ("print 'List.count'", "= 11"),
        ("print 'List.limit'", "= 12"),
        ("continue", "-20 4 1.5\n"),
    ];
    BUILDS
        .iter()
        .chain(&IN_PARTS)
        .chain(&["-cc=gcc -mangled"])
        .for_each(|flags| check("arguments.vct", flags, &session));
}

#[test]
fn optimised_code_keeps_its_lines() {
    for flags in BUILDS {
        check(
            "shapes.vct",
            &format!("-O2 {flags}"),
            &[("break front.src:42", "front.src"), ("run", "front.src:42"), ("print origin.x", "= -1")],
        );
    }
}

#[test]
fn a_backtrace_shows_inlined_calls() {
    let session = [
        ("break abort", "Breakpoint 1"),
        ("run", "Breakpoint 1"),
        ("up", "frames.vct:ABORT"),
        ("frame", " leaf ("),
        ("up", "front.src:7"),
        ("frame", " List.walk ("),
        ("info frame", "inlined into frame"),
        ("up", "frames.vct:MIDDLE"),
        ("frame", " middle ("),
        ("up", "frames.vct:ENTRY"),
        ("frame", " main ("),
    ];
    for flags in BUILDS.iter().chain(&IN_PARTS) {
        for level in ["-O0", "-O2"] {
            check("frames.vct", &format!("{level} -Werror -Xcc -Wall {flags}"), &session);
        }
    }
    check("frames.vct", &format!("-O1 {NATIVE}"), &session);
}

#[test]
fn stepping_visits_the_lines_that_run_and_no_others() {
    let mut session = vec![
        ("break drain", "line DRAINING"),
        ("break walk", "line START"),
        ("break stepping.vct:LEAVE", "line LEAVE"),
        ("run", "drain ("),
        ("continue", "walk (limit=5)"),
    ];
    session
        .extend(["COUNT\t", "ONCE\t", "AGAIN\t", "COUNT\t", "ONCE\t", "BELOW\t", "GROW\t"].map(|line| ("next", line)));
    session.extend([("step", "twice (n=2)"), ("finish", "Value returned is $1 = 4")]);
    session.extend(["COUNT\t", "ONCE\t", "BELOW\t", "LEAVE\t", "FINISH\t", "main ("].map(|line| ("next", line)));
    check("stepping.vct", NATIVE, &session);
}

#[test]
fn a_variable_is_found_wherever_it_is_and_hides_another_once_it_is_declared() {
    let session = [
        ("break stepping.vct:OUTER", "line OUTER"),
        ("run", "hide (x=1, size=10000)"),
        ("print page", "= {5, 6}"),
        ("print (long) &page % 4096", "= 0"),
        ("print *room", "= 7 "),
        ("print sign", "= Minus"),
        ("print/x either", "{whole = 0x1020304, bytes = {0x4, 0x3, 0x2, 0x1}}"),
        ("print extended", "= 1.25"),
        ("print wide", "= -3"),
        ("print first * 100 + second", "= 809"),
        ("advance HIDDEN", "HIDDEN\t"),
        ("print x", "= 101"),
        ("next", "LAST\t"),
        ("print x", "= true"),
        ("next", "AFTER\t"),
        ("print x", "= 1\n"),
    ];
    [NATIVE, "-llvm"].iter().for_each(|flags| check("stepping.vct", flags, &session));
}

#[test]
fn other_tools_read_a_native_program_whose_objects_share_an_instance() {
    let sandbox = Sandbox::new();
    let shared = "#[must(inline)] fn scale(x: i32) -> i32 { return x * factor; }
        #[instance(\"shared\"), no_inline] fn shared(x: i32) -> i32 { return scale(x); }
        #[instance(\"factor\")] global factor: i32 = 3;";
    let other = "#[cold] pub fn other(x: i32) -> i32 { factor = x; return shared(x); }";
    let main = "extern fn other(x: i32) -> i32; fn main() -> i32 { @print(other(2), shared(5)); return 0; }";
    sandbox.write("one.vct", &format!("vct 1; module one;\n{shared}\n{other}"));
    sandbox.write("two.vct", &format!("vct 1; module two;\n{shared}\n{main}"));
    let read = |tool: Tool, arguments: &[&str]| {
        sandbox.run_command(sandbox.command(tool.command().unwrap().get_program()).args(arguments)).succeeds()
    };
    for level in ["-O0", "-O2"] {
        for file in ["one", "two"] {
            sandbox.run(&format!("-g {level} {NATIVE} -c {file}.vct -o {file}.o")).succeeds();
            read(Tool::Dwarfdump, &["--verify", &format!("{file}.o")]);
            let (object, folder) = (sandbox.bytes(&format!("{file}.o")), sandbox.path("").display().to_string());
            assert!(!String::from_utf8_lossy(&object).contains(folder.trim_end_matches('/')));
        }
        read(Tool::Gcc, &["one.o", "two.o"]);
        assert_eq!(sandbox.run_program("a.out"), "4 10\n");
        read(Tool::Dwarfdump, &["--verify", "a.out"]);
        let symbols = read(Tool::Nm, &["a.out"]);
        let start = symbols.lines().find(|line| line.contains("shared")).unwrap().split(' ').next().unwrap();
        let start = u64::from_str_radix(start, 16).unwrap();
        let addresses: Vec<_> = (start..start + 16).map(|address| format!("{address:x}")).collect();
        let arguments: Vec<_> = ["-i", "-f", "-p", "-s"].into_iter().chain(addresses.iter().map(|it| &**it)).collect();
        let frames = read(Tool::Addr2line, &arguments).replace("two.vct", "one.vct");
        assert!(frames.contains("scale at one.vct:2\n (inlined by) shared at one.vct:3\n"), "{level}: {frames}");
    }
}

#[test]
fn the_names_that_a_debugger_shows_hide_nothing() {
    let text = "vct 1; module names;
        enum Kind: u8 { Round = 1 }
        global Kind_Round: Kind = Kind::Round;
        global v1: i32 = 2; global COPY: i32 = 3; global int: i32 = 4; global printf: i32 = 5; global y1: i32 = 6;
        #[align(16)] global low: u128 = 7;
        #[thread_local] global own: i32 = 8;
        fn free(x: i32) -> i32 { return x + own; }
        fn abs(x: i32) -> i32 { return x + 11; }
        fn twice(x: i32) -> i32 { return x * 2; }
        fn main() -> i32 {
            let twice = twice(v1);
            let old = @atomic_add(&low, 1, seq_cst);
            @print(Kind_Round as u8, twice, COPY, int, printf, y1, old, low, free(1), abs(-1));
            return 0;
        }";
    let sandbox = Sandbox::new();
    sandbox.write("names.vct", text);
    for flags in BUILDS.into_iter().filter(|&flags| flags != EMULATED) {
        let ran = sandbox.run(&format!("-g {flags} -Xcc -Wall -Xcc -Werror -run names.vct"));
        assert_eq!(ran.succeeds(), "1 4 3 4 5 6 7 8 9 10\n", "{flags}");
    }
}

#[test]
fn a_coroutine_points_to_its_variables_and_a_hook_has_a_breakpoint() {
    let session = [
        ("break coroutine.vct:RESUMED", "line RESUMED"),
        ("run", "counter ("),
        ("print *total", "= 40"),
        ("print *limit", "= 2"),
        ("print *i_2", "= 5"),
    ];
    [NATIVE, "-cc=gcc", "-llvm"].iter().for_each(|flags| check("coroutine.vct", flags, &session));
    for flags in ["-O2 -backend=native", "-O2 -cc=clang", "-O2 -llvm"] {
        check("coroutine.vct", flags, &[("break hook", "Breakpoint 1"), ("run", "Breakpoint 1, hook (")]);
    }
}
