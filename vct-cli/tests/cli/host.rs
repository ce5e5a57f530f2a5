//! The state of the process that libVCT runs in changes nothing that it makes, and is left as it was.

use std::ffi::c_int;
use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::{env, mem, ptr};

use vct_codegen::config::{Backend, Config, Level};
use vct_codegen::driver::{Build, Product};

use crate::sandbox::{Ran, Sandbox};

/// Rounds upward, flushes tiny numbers to zero, and makes every exception trap where the processor can.
#[cfg(target_arch = "x86_64")]
mod floats {
    pub const ODD: u32 = 0xC040;

    pub fn exchange(mode: u32) -> u32 {
        let mut old = 0;
        // SAFETY: the test does no arithmetic of its own until it has put the old mode back.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &mode) };
        old
    }
}

#[cfg(target_arch = "aarch64")]
mod floats {
    pub const ODD: u64 = 1 << 24 | 1 << 22;

    pub fn exchange(mode: u64) -> u64 {
        let old;
        // SAFETY: the test does no arithmetic of its own until it has put the old mode back.
        unsafe { std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) mode) };
        old
    }
}

#[test]
fn the_float_mode_changes_no_constant() {
    let thirds = (0..200).map(|number| format!("pub fn third{number}() -> f64 {{ return inverse(3.0); }}"));
    let text = thirds.fold(
        "vct 1; module m; const TINY: f64 = 2.2250738585072014e-308 / 4.0;
        fn inverse(x: f64) -> f64 { return 1.0 / x; }
        pub fn small() -> f32 { return 1e-40f32; }
        fn main() -> i32 {
            @print(@bitcast(u64, TINY), 1e-310 > 0.0, @bitcast(u32, small()), @bitcast(u64, comptime inverse(3.0)));
            @print(@bitcast(u64, third199()), inverse(0.0));
            return 0;
        }"
        .to_owned(),
        |text, function| text + &function,
    );
    let mut config = Config::new();
    config.set_level(Level::O2).set_backend(Backend::Llvm).set_jobs(NonZeroUsize::new(3).unwrap());
    let mut build = Build::new(&config);
    build.source("m.vct", text);
    let texts = || {
        [Product::Hir, Product::Text].map(|product| {
            let mut text = Vec::new();
            build.write_to(product, &mut text).map(|_| text)
        })
    };
    let usual = floats::exchange(floats::ODD);
    let (made, program) = (texts(), build.executable());
    assert_eq!(floats::exchange(usual), floats::ODD);
    assert!(made.map(Result::unwrap) == texts().map(Result::unwrap));
    let printed = Ran::of(&mut program.unwrap().0.command()).succeeds();
    assert_eq!(printed, "1125899906842624 true 71362 4599676419421066581\n4599676419421066581 inf\n");
}

#[test]
fn the_command_works_with_child_signals_ignored() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.c", "int broken(");
    sandbox.write("../script", "#!/absent/interpreter\n");
    Ran::of(sandbox.command("install").args(["../script", "../bin/stranded"])).succeeds();
    let run = |arguments| {
        let ignore = || {
            // SAFETY: it is one system call.
            unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
            Ok(())
        };
        let mut command = sandbox.vct(arguments);
        // SAFETY: that call may be made between fork and exec.
        sandbox.run_command(unsafe { command.pre_exec(ignore) })
    };
    assert_eq!(run("-run hello.c").succeeds(), "hello\n");
    run("bad.c").ends(1, &["failed with status 1", "bad.c:1:"]);
    run("hello.c -cc=../bin/stranded").ends(1, &["cannot start", "No such file"]);
}

/// A disposition is the whole process's, so the test runs itself again alone.
#[test]
fn a_host_may_discard_or_collect_the_status_of_its_children() {
    const ALONE: &str = "VCT_TEST_IS_ALONE";
    if env::var_os(ALONE).is_none() {
        let (sandbox, name) = (Sandbox::new(), "host::a_host_may_discard_or_collect_the_status_of_its_children");
        let ran = Ran::of(sandbox.command(env::current_exe().unwrap()).args(["--exact", name]).env(ALONE, "1"));
        return assert!(ran.succeeds().contains("1 passed"));
    }
    extern "C" fn collect(_: c_int) {
        // SAFETY: a handler may call `waitpid`, and puts back the thread's `errno`.
        unsafe {
            let error = *libc::__errno_location();
            while libc::waitpid(-1, ptr::null_mut(), libc::WNOHANG) > 0 {}
            *libc::__errno_location() = error;
        }
    }
    let handler = collect as extern "C" fn(c_int) as libc::sighandler_t;
    for (handler, flags) in [(libc::SIG_IGN, 0), (libc::SIG_DFL, libc::SA_NOCLDWAIT), (handler, 0)] {
        // SAFETY: zeros are a valid `sigaction`.
        let mut action = libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..unsafe { mem::zeroed() } };
        // SAFETY: no other test is in this process.
        unsafe { libc::sigaction(libc::SIGCHLD, &action, ptr::null_mut()) };
        let config = Config::new();
        let ran = Build::new(&config).source("m.vct", "vct 1; module m; fn main() -> i32 { return 7; }").run(&[""; 0]);
        // SAFETY: this only reads.
        unsafe { libc::sigaction(libc::SIGCHLD, ptr::null(), &mut action) };
        assert_eq!((ran.unwrap().0, action.sa_sigaction, action.sa_flags & libc::SA_NOCLDWAIT), (7, handler, flags));
    }
}
