//! Faults around the command. None may leave a partial output, a temporary file or a child process.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use crate::sandbox::{Ran, Resource, Sandbox, VCT, limit};

const MODULE: &str = "vct 1; module m; fn main() -> i32 { @print(\"hello\"); return 0; }";

/// Each way to make a file from a module.
const MODES: [&str; 6] = ["-S", "-S -llvm", "-emit-hir", "-c", "-c -llvm", ""];

/// A sandbox with `m.vct`, and an `out` from an earlier build.
fn with_older_output() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("m.vct", MODULE);
    sandbox.write("out", "older");
    sandbox
}

/// Writes half an output and a temporary file, and starts a child that outlives it, as gcc starts `cc1`.
const HALF_DONE: &str = "for last; do :; done; echo partial > \"$last\"; : > \"$TMPDIR/part\"
sleep 600 & echo $! > starting; mv starting child";

fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

fn assert_child_is_gone(sandbox: &Sandbox) {
    let status = format!("/proc/{}/status", sandbox.read("child").trim());
    wait_until("the compiler's child is gone", || {
        fs::read_to_string(&status).map_or(true, |text| text.contains("zombie"))
    });
}

#[test]
fn a_compiler_that_fails_or_is_killed_harms_no_older_output() {
    for (ending, expected) in [("echo 'no luck' >&2; exit 3", "no luck"), ("kill -9 $$", "killed by signal 9")] {
        let sandbox = Sandbox::new();
        sandbox.compiler("gcc", "__GNUC__ 12", &format!("{HALF_DONE}\n{ending}"));
        sandbox.write("hello.o", "older");
        sandbox.run_with_fakes("-c hello.c").ends(1, &["E1104", expected]);
        assert_eq!(sandbox.read("hello.o"), "older");
        assert_child_is_gone(&sandbox);
    }
}

#[test]
fn a_compiler_that_writes_nothing_has_failed() {
    let sandbox = Sandbox::new();
    sandbox.run("hello.c -cc=true").ends(1, &["wrote no output"]);
    sandbox.run("hello.c -cc=false").ends(1, &["failed with status 1"]);
    assert!(!sandbox.path("a.out").exists());
}

/// Starts a command that heeds `signal`, which the test runner may itself be ignoring.
fn start(command: &mut Command, signal: libc::c_int) -> Child {
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::signal(signal, libc::SIG_DFL);
            Ok(())
        })
    };
    command.stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn assert_stops(vct: Child, signal: libc::c_int) {
    // SAFETY: the process is our own child, and has not been waited for.
    unsafe { libc::kill(vct.id() as libc::pid_t, signal) };
    let ran = Ran(vct.wait_with_output().unwrap());
    assert_eq!(ran.0.status.signal(), Some(signal));
    assert!(ran.stderr().starts_with("error[E1106]: stopped by SIG") && ran.stderr().lines().count() == 1);
}

#[test]
fn a_signal_ends_the_command_and_everything_it_started() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let sandbox = Sandbox::new();
        sandbox.compiler("gcc", "__GNUC__ 12", &format!("{HALF_DONE}\nwait"));
        sandbox.write("hello.o", "older");
        let vct = start(&mut sandbox.vct("-c hello.c -cc=../bin/gcc"), signal);
        wait_until("the compiler has started", || sandbox.path("child").exists());
        assert_stops(vct, signal);
        assert_eq!(sandbox.read("hello.o"), "older");
        sandbox.assert_tidy();
        assert_child_is_gone(&sandbox);
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let sandbox = with_older_output();
    for mode in MODES {
        sandbox.run(&format!("m.vct {mode} -o /dev/full")).ends(1, &["No space left", "free some disk space"]);
    }
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    sandbox.run_command(sandbox.vct("-interpret m.vct").stdout(full)).ends(1, &["E1102", "No space left"]);
}

#[test]
fn a_closed_pipe_is_an_error_and_never_a_panic() {
    let sandbox = with_older_output();
    let closed = || {
        let (socket, _peer) = std::os::unix::net::UnixStream::pair().unwrap();
        // Unlike closing a pipe's reader, this holds even while another test's fork has a copy of the peer.
        socket.shutdown(std::net::Shutdown::Write).unwrap();
        std::os::fd::OwnedFd::from(socket)
    };
    for arguments in
        ["--help", "-c hello.c -o -", "-S m.vct -o -", "-S -llvm m.vct -o -", "-emit-hir m.vct", "-interpret m.vct"]
    {
        let broken_pipe = io::Error::from_raw_os_error(libc::EPIPE).to_string();
        sandbox.run_command(sandbox.vct(arguments).stdout(closed())).ends(1, &[&broken_pipe]);
    }
    sandbox.run_command(sandbox.vct("-nonsense").stderr(closed())).ends(2, &[]);
}

/// A limit on the size of files fails a write halfway, as a disk that fills up does.
#[test]
fn a_write_that_fails_halfway_harms_no_older_output() {
    let sandbox = with_older_output();
    let runs = MODES.map(|mode| (format!("m.vct {mode}"), 40, "E1102"));
    // With room for our text, it is the linker that runs out.
    for (arguments, room, code) in runs.into_iter().chain([("m.vct -llvm".to_owned(), 8000, "E1104")]) {
        let mut command = sandbox.vct(&format!("{arguments} -o out"));
        sandbox.run_command(limit(&mut command, Resource::FileSize, room)).ends(1, &[code]);
        assert_eq!(sandbox.read("out"), "older");
    }
}

#[test]
fn a_program_that_prints_for_ever_ends_when_its_reader_does() {
    let sandbox = Sandbox::new();
    sandbox.write("m.vct", "vct 1; module m; fn main() -> i32 { while (true) { @print(1); } return 0; }");
    let mut command = sandbox.vct("-interpret m.vct");
    let mut vct =
        limit(&mut command, Resource::Seconds, 10).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    vct.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    Ran(vct.wait_with_output().unwrap()).ends(1, &["E1102", "Broken pipe"]);
}

#[test]
fn an_unwritable_folder_is_named() {
    let sandbox = with_older_output();
    fs::create_dir(sandbox.path("locked")).unwrap();
    sandbox.write("locked/out", "older");
    let set_mode = |name, mode| fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(mode)).unwrap();
    set_mode("locked", 0o555);
    let vct = |arguments: &str| {
        // Root may write anywhere, until it gives up the capability to.
        // SAFETY: `geteuid` has no conditions.
        let mut command = sandbox.command(if unsafe { libc::geteuid() } == 0 { "setpriv" } else { "env" });
        let is_root = command.get_program() == "setpriv";
        command.args(["--bounding-set=-dac_override", "--inh-caps=-dac_override"].iter().filter(|_| is_root));
        command.arg(VCT).args(arguments.split_whitespace());
        command
    };
    for mode in MODES {
        let ran = sandbox.run_command(&mut vct(&format!("m.vct {mode} -o locked/out")));
        ran.ends(1, &["cannot write `locked/out`", "Permission denied", "a folder that you may write to"]);
    }
    sandbox.run_command(vct("m.vct -o out").env("TMPDIR", "locked")).ends(1, &["in `locked`", "set TMPDIR"]);
    assert_eq!((sandbox.read("out").as_str(), sandbox.read("locked/out").as_str()), ("older", "older"));
    assert_eq!(fs::read_dir(sandbox.path("locked")).unwrap().count(), 1);
    set_mode("locked", 0o755);
}

#[test]
fn a_module_whose_compiler_is_missing_or_whose_link_dies_leaves_nothing() {
    let sandbox = with_older_output();
    sandbox.run_with_fakes("m.vct -o out").ends(1, &["E1103", "apt install gcc"]);
    sandbox.run_with_fakes("m.vct -llvm -o out").ends(1, &["E1103", "apt install clang"]);
    let compiles = "case \"$1\" in -c) for last; do :; done; : > \"$last\"; exit; esac";
    sandbox.compiler("gcc", "__GNUC__ 12", &format!("{compiles}\n{HALF_DONE}\nkill -9 $$"));
    sandbox.run_with_fakes("m.vct -o out").ends(1, &["E1104", "killed by signal 9 while linking"]);
    assert_eq!(sandbox.read("out"), "older");
    assert_child_is_gone(&sandbox);
}

#[test]
fn no_output_replaces_any_input_of_the_command() {
    let sandbox = with_older_output();
    for mode in MODES {
        sandbox.run(&format!("m.vct {mode} -o ./m.vct")).ends(2, &["would overwrite the input `m.vct`"]);
    }
    sandbox.run("-S -llvm m.vct").succeeds();
    let generated = sandbox.read("m.ll");
    sandbox.write("hello.o", "older");
    sandbox.run("-c hello.c hello.o").ends(2, &["would overwrite the input `hello.o`"]);
    assert_eq!(sandbox.read("hello.o"), "older");
    sandbox.run("-S -llvm m.ll").ends(2, &["would overwrite the input `m.ll`"]);
    sandbox.write("arguments", "-S m.vct -o arguments");
    sandbox.run("@arguments").ends(2, &["would overwrite the input `@arguments`"]);
    assert_eq!([sandbox.read("m.vct"), sandbox.read("m.ll")], [MODULE.to_owned(), generated]);
    assert_eq!(sandbox.read("arguments"), "-S m.vct -o arguments");
}

#[test]
fn a_signal_ends_the_command_while_it_waits_or_computes() {
    let endless = "vct 1; module m; fn f() -> i32 { while (true) {} return 0; } const C: i32 = f();";
    for is_input_whole in [false, true] {
        let sandbox = with_older_output();
        let mut command = sandbox.vct("- -o out -fcomptime-steps=1000000000000");
        let mut vct = start(command.stdin(Stdio::piped()), libc::SIGINT);
        let mut input = vct.stdin.take().unwrap();
        // This is more than a pipe holds, so the command has started to read by the time that it is written.
        input.write_all((" ".repeat(2 << 20) + endless).as_bytes()).unwrap();
        let _held_open = (!is_input_whole).then_some(input);
        assert_stops(vct, libc::SIGINT);
        assert_eq!(sandbox.read("out"), "older");
        sandbox.assert_tidy();
    }
}
