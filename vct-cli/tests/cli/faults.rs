//! Faults around the command. None may leave a partial output, a temporary file or a child process.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use crate::sandbox::{Ran, Sandbox};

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

#[test]
fn a_signal_ends_the_command_and_everything_it_started() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let sandbox = Sandbox::new();
        sandbox.compiler("gcc", "__GNUC__ 12", &format!("{HALF_DONE}\nwait"));
        sandbox.write("hello.o", "older");
        let mut command = sandbox.vct("-c hello.c -cc=../bin/gcc");
        // SAFETY: `signal` may be called between fork and exec. The test runner may itself be ignoring SIGINT.
        unsafe {
            command.pre_exec(move || {
                libc::signal(signal, libc::SIG_DFL);
                Ok(())
            })
        };
        let vct = command.stderr(Stdio::piped()).spawn().unwrap();
        wait_until("the compiler has started", || sandbox.path("child").exists());
        // SAFETY: the process is our own child, and has not been waited for.
        unsafe { libc::kill(vct.id() as libc::pid_t, signal) };

        let ran = Ran(vct.wait_with_output().unwrap());
        assert_eq!(ran.0.status.signal(), Some(signal));
        assert!(ran.stderr().starts_with("error[E1106]: stopped by SIG") && ran.stderr().lines().count() == 1);
        assert_eq!(sandbox.read("hello.o"), "older");
        sandbox.assert_tidy();
        assert_child_is_gone(&sandbox);
    }
}

#[test]
fn a_full_disk_is_an_error() {
    Sandbox::new().run("-c hello.c -o /dev/full").ends(1, &["No space left", "free some disk space"]);
}

#[test]
fn a_closed_pipe_is_an_error_and_never_a_panic() {
    let sandbox = Sandbox::new();
    let closed = || {
        let (socket, _peer) = std::os::unix::net::UnixStream::pair().unwrap();
        // Unlike closing a pipe's reader, this holds even while another test's fork has a copy of the peer.
        socket.shutdown(std::net::Shutdown::Write).unwrap();
        std::os::fd::OwnedFd::from(socket)
    };
    for arguments in ["--help", "-c hello.c -o -"] {
        let broken_pipe = io::Error::from_raw_os_error(libc::EPIPE).to_string();
        sandbox.run_command(sandbox.vct(arguments).stdout(closed())).ends(1, &[&broken_pipe]);
    }
    sandbox.run_command(sandbox.vct("-nonsense").stderr(closed())).ends(2, &[]);
}

#[test]
fn an_input_past_the_limit_is_refused_without_reading_it() {
    let sandbox = Sandbox::new();
    fs::File::create(sandbox.path("huge.ll")).unwrap().set_len((1 << 30) + 1).unwrap();
    sandbox.run("-S huge.ll").ends(1, &["E0902", "`huge.ll`", "limit of 1 GiB"]);
}
