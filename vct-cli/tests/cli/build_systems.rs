//! `vct` under make and ninja, and over distcc and ccache.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Command};
use std::time::{Duration, SystemTime};

use vct_fixtures::tool::Tool;

use crate::sandbox::{Ran, SPLIT, Sandbox, VCT, many_functions};

fn tool(sandbox: &Sandbox, tool: Tool) -> Command {
    let mut command = sandbox.command(tool.command().unwrap().get_program());
    command.env_remove("MAKEFLAGS").env("VCT", VCT);
    command
}

/// A program whose rules name only its sources. The library and the header are known through depfiles alone.
fn check_depfiles(sandbox: &Sandbox, mut build: Command, idle: &str) {
    const LIBRARY: &str = "my $lib #1.vctlib";
    let change_library = |number: i32| {
        sandbox.module("numbers", &format!("pub fn get() -> i32 {{ return {number}; }}"));
        sandbox.run_command(sandbox.vct("-emit-library numbers.vct -o").arg(LIBRARY)).succeeds();
    };
    sandbox.write("flags", &format!("'{LIBRARY}'"));
    sandbox.module(
        "m",
        "import numbers; extern fn extra() -> i32; fn main() -> i32 { @print(numbers::get(), extra()); return 0; }",
    );
    sandbox.write("extra.c", "#include \"my extra.h\"\nint extra(void) { return EXTRA; }");
    let mut expect = |printed: &str| {
        Ran::of(&mut build).succeeds();
        assert_eq!(sandbox.run_program("program"), printed);
        assert!(Ran::of(&mut build).succeeds().contains(idle));
        // A file that is written next must be newer, even where the clock is coarse.
        std::thread::sleep(Duration::from_millis(20));
    };
    change_library(1);
    sandbox.write("my extra.h", "#define EXTRA 5");
    expect("1 5\n");
    change_library(2);
    expect("2 5\n");
    sandbox.write("my extra.h", "#define EXTRA 6");
    expect("2 6\n");
}

#[test]
fn make_follows_depfiles() {
    let sandbox = Sandbox::new();
    let rules = "program: m.o extra.o\n\t\"$$VCT\" m.o extra.o -o $@\n%.o: %.vct\n\t\"$$VCT\" -c -MD $< @flags\n\
        %.o: %.c\n\t\"$$VCT\" -c -MD $<\n-include m.d extra.d\n";
    sandbox.write("Makefile", rules);
    check_depfiles(&sandbox, tool(&sandbox, Tool::Make), "is up to date");
}

#[test]
fn ninja_follows_depfiles() {
    let sandbox = Sandbox::new();
    let rules = "builddir = state\n\
        rule vct\n  command = \"$$VCT\" $in @flags -o $out -MD -MF $out.d\n  depfile = $out.d\n  deps = gcc\n\
        build program: vct m.vct extra.c\n";
    sandbox.write("build.ninja", rules);
    check_depfiles(&sandbox, tool(&sandbox, Tool::Ninja), "no work to do");
}

#[test]
fn both_tools_watch_names_that_make_would_expand() {
    const HEADERS: [&str; 3] = ["~", "a=b.h", "h[1] $#:.h"];
    let sandbox = Sandbox::new();
    sandbox.write("flags", "'a[1].vct' extra.c");
    sandbox.write("a[1].vct", "vct 1; module a; fn main() -> i32 { return 0; }");
    sandbox.write("extra.c", &HEADERS.map(|name| format!("#include \"{name}\"\n")).concat());
    HEADERS.iter().chain(&["a1.vct"]).for_each(|name| sandbox.write(name, ""));
    sandbox.write("Makefile", "made:\n\t\"$$VCT\" @flags -MD -o made\n-include made.d\n");
    let rule =
        "rule vct\n  command = \"$$VCT\" @flags -MD -o $out\n  depfile = $out.d\n  deps = gcc\nbuild built: vct\n";
    sandbox.write("build.ninja", &format!("builddir = state\n{rule}"));
    let date = |name: &str, time| File::open(sandbox.path(name)).unwrap().set_modified(time).unwrap();
    for (program, idle) in [(Tool::Make, "is up to date"), (Tool::Ninja, "no work to do")] {
        Ran::of(&mut tool(&sandbox, program)).succeeds();
        for name in HEADERS.into_iter().chain(["a[1].vct", "a1.vct"]) {
            date(name, SystemTime::now() + Duration::from_secs(1000));
            let plan = Ran::of(tool(&sandbox, program).arg("-n")).stdout();
            assert!(plan.contains(if name == "a1.vct" { idle } else { "@flags" }), "{name}: {plan}");
            date(name, SystemTime::now() - Duration::from_secs(1000));
        }
    }
}

#[test]
fn a_depfile_is_refused_if_it_would_do_harm() {
    let sandbox = Sandbox::new();
    sandbox.module("m", "");
    fs::copy(sandbox.path("m.vct"), sandbox.path("a;b.vct")).unwrap();
    sandbox.run("-S -MD a;b.vct -o out.c").ends(1, &["a depfile cannot name", "`;`"]);
    assert!(!sandbox.path("out.c").exists());
    sandbox.run("-S m.vct -MF m.vct").ends(2, &["the depfile would overwrite `m.vct`"]);
    sandbox.run("-S -MD m.vct -o -").ends(2, &["none is written"]);
    sandbox.run("-lib -MD m.vct").succeeds();
    assert_eq!(sandbox.read("m.d"), "libm.so: \\\n m.vct\n");
}

#[test]
fn text_that_has_not_changed_is_left_untouched() {
    let sandbox = Sandbox::new();
    let stamps = |items: &str| {
        sandbox.module("m", items);
        ["-S -MD", "-lib -o lib"].iter().for_each(|mode| _ = sandbox.run(&format!("{mode} m.vct")).succeeds());
        ["m.c", "m.d", "lib.h"].map(|name| {
            let is_fresh = fs::metadata(sandbox.path(name)).unwrap().mtime() > 0;
            File::open(sandbox.path(name)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
            is_fresh
        })
    };
    assert_eq!(stamps("#[export_c] fn f() -> i32 { return 1; }"), [true; 3]);
    assert_eq!(stamps("#[export_c] fn f() -> i32 { return 1; } // A comment."), [false; 3]);
    assert_eq!(stamps("#[export_c] fn f() -> i32 { return 2; }"), [true, false, false]);
}

#[test]
fn the_jobserver_bounds_the_compilers_of_every_vct_together() {
    let sandbox = Sandbox::new();
    // Each compilation waits a little for company, so that all that may run at once do.
    let script = "echo + >> log; sleep 0.2; echo - >> log; for last; do :; done; : > \"$last\"";
    sandbox.compiler("slow", "__GNUC__ 12", script);
    sandbox.module("m", &many_functions(60));
    (0..4).for_each(|number| sandbox.module(&format!("small{number}"), ""));
    let most_at_once = |mark: &str, flags: &str, goals: &str| {
        let rule = |name, inputs| format!("{name}:\n\t{mark}\"$$VCT\" {flags} {SPLIT} -cc=../bin/slow -c {inputs}\n");
        sandbox.write("Makefile", &(rule("parts", "m.vct") + &rule("batch", "small?.vct")));
        sandbox.write("log", "");
        Ran::of(tool(&sandbox, Tool::Make).arg("-j3").args(goals.split(' '))).succeeds();
        let log = sandbox.read("log");
        log.lines()
            .scan(0, |running, line| Some(*running + if line == "+" { 1 } else { -1 }).inspect(|&now| *running = now))
            .max()
    };
    for goals in ["parts", "batch", "parts batch"] {
        assert_eq!(most_at_once("+", "-j16", goals), Some(3), "{goals}");
    }
    assert_eq!(most_at_once("", "", "batch"), Some(1));
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        // SAFETY: the process is this test's child, and has not been waited for.
        unsafe { libc::kill(self.0.id() as libc::pid_t, libc::SIGTERM) };
        self.0.wait().unwrap();
    }
}

#[test]
fn distcc_compiles_the_parts() {
    let (sandbox, farm) = (Sandbox::new(), tempfile::tempdir().unwrap());
    // Started by root, the server changes to a user of its own.
    fs::set_permissions(farm.path(), fs::Permissions::from_mode(0o777)).unwrap();
    let (log, port) =
        (farm.path().join("log"), TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port());
    let mut server = tool(&sandbox, Tool::Distccd);
    server.args(["--daemon", "--no-detach", "--listen=127.0.0.1", "--allow=127.0.0.1", "--jobs=2", "--log-level=info"]);
    server
        .arg(format!("--port={port}"))
        .arg("--log-file")
        .arg(&log)
        .env("TMPDIR", farm.path())
        .current_dir(farm.path());
    let server = Server(std::os::unix::process::CommandExt::process_group(&mut server, 0).spawn().unwrap());
    let is_listening = |_| {
        TcpStream::connect((Ipv4Addr::LOCALHOST, port))
            .inspect_err(|_| std::thread::sleep(Duration::from_millis(20)))
            .is_ok()
    };
    assert!((0..500).any(is_listening), "distccd did not start");

    fs::create_dir(farm.path().join("client")).unwrap();
    sandbox.module("m", &many_functions(60));
    let mut vct = sandbox.vct(&format!("-O2 -j2 -v {SPLIT} -cc=gcc -cc-launcher=distcc m.vct"));
    vct.env("DISTCC_HOSTS", format!("127.0.0.1:{port}"))
        .env("DISTCC_FALLBACK", "0")
        .env("DISTCC_DIR", farm.path().join("client"));
    let ran = sandbox.run_command(&mut vct);
    ran.ends(0, &[]);
    drop(server);
    let (parts, log) = (ran.stderr().matches("distcc gcc -c").count(), fs::read_to_string(log).unwrap());
    assert!(parts > 2 && log.matches("COMPILE_OK").count() == parts, "{parts} parts:\n{log}");
    assert_eq!(sandbox.run_program("a.out"), "60\n");
}

#[test]
fn ccache_finds_the_parts_again() {
    let sandbox = Sandbox::new();
    sandbox.module("m", "fn main() -> i32 { return 4; }");
    let mut statistics = tool(&sandbox, Tool::Ccache);
    for _ in 0..2 {
        sandbox
            .run_command(sandbox.vct("-run -cc-launcher=ccache m.vct").env("CCACHE_DIR", sandbox.path("ccache")))
            .ends(4, &[]);
    }
    let printed = Ran::of(statistics.arg("--print-stats").env("CCACHE_DIR", sandbox.path("ccache"))).succeeds();
    assert!(printed.lines().any(|line| line == "cache_miss\t1") && printed.contains("cache_hit\t1"), "{printed}");
    sandbox.run("m.vct -cc-launcher=absent").ends(1, &["`absent`, which `-cc-launcher` names"]);
}
