//! Starts a program and learns how it ended, whatever the host does with `SIGCHLD`.
//!
//! A host that ignores the signal has the system discard each child's status, and one that handles it may collect the
//! status first. Its choice is not ours to change. So there the child is a go-between, which starts the program as a child
//! of its own and reports through a pipe.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, c_char, c_int};
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitStatus};
use std::{env, iter, mem, ptr};

use super::kernel;

pub(crate) struct Child {
    process: process::Child,
    /// It gives the program's status, or minus the error that kept it from starting.
    report: Option<PipeReader>,
}

impl Child {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<Child> {
        if status_is_ours() {
            return Ok(Child { process: command.spawn()?, report: None });
        }
        let (report, writer) = io::pipe()?;
        // A copy never has the number of a standard stream, which the child is about to replace.
        let writer = writer.try_clone()?;
        let (program, descriptor) = (Program::of(command)?, writer.as_raw_fd());
        // SAFETY: `run_and_report` is made for the time between a fork and an exec, and the pipe outlasts the spawn.
        let process = unsafe { command.pre_exec(move || program.run_and_report(descriptor)) }.spawn()?;
        Ok(Child { process, report: Some(report) })
    }

    pub(super) fn id(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn wait(&mut self) -> io::Result<ExitStatus> {
        let Some(report) = &mut self.report else { return self.process.wait() };
        let mut bytes = [0; size_of::<c_int>()];
        // A go-between blocks every signal that it can, so one that says nothing was killed.
        let outcome = report.read_exact(&mut bytes).map_or(libc::SIGKILL, |()| c_int::from_ne_bytes(bytes));
        let _ = self.process.wait();
        if outcome < 0 { Err(io::Error::from_raw_os_error(-outcome)) } else { Ok(ExitStatus::from_raw(outcome)) }
    }
}

/// A host that blocks the signal may be reading it from a descriptor.
fn status_is_ours() -> bool {
    // SAFETY: zeros are valid for both records, and with no new value each call only fills in the old one.
    unsafe {
        let (mut action, mut blocked): (libc::sigaction, libc::sigset_t) = (mem::zeroed(), mem::zeroed());
        libc::sigaction(libc::SIGCHLD, ptr::null(), &mut action);
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut blocked);
        action.sa_sigaction == libc::SIG_DFL
            && action.sa_flags & libc::SA_NOCLDWAIT == 0
            && libc::sigismember(&blocked, libc::SIGCHLD) == 0
    }
}

/// A list of C strings that ends in null.
struct Words {
    _strings: Vec<CString>,
    pointers: Vec<*const c_char>,
}

// SAFETY: the pointers are into the strings, which are owned and never changed.
unsafe impl Send for Words {}
// SAFETY: as above.
unsafe impl Sync for Words {}

impl Words {
    fn new(words: impl Iterator<Item = impl Into<Vec<u8>>>) -> io::Result<Words> {
        let strings = words.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = strings.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
        Ok(Words { _strings: strings, pointers })
    }
}

/// The standard library cannot do the exec, since after a failed one it panics unless it can wait for the child.
struct Program {
    arguments: Words,
    environment: Words,
}

impl Program {
    fn of(command: &Command) -> io::Result<Program> {
        let mut variables = BTreeMap::new();
        variables.extend(env::vars_os().map(|(name, value)| (name, Some(value))));
        variables.extend(command.get_envs().map(|(name, value)| (name.to_owned(), value.map(OsStr::to_owned))));
        let settings = variables
            .iter()
            .filter_map(|(name, value)| Some([name.as_bytes(), value.as_ref()?.as_bytes()].join(&b'=')));
        let arguments = iter::once(command.get_program()).chain(command.get_args()).map(OsStr::as_bytes);
        Ok(Program { arguments: Words::new(arguments)?, environment: Words::new(settings)? })
    }

    /// The whole life of the go-between. It takes no lock and allocates nothing.
    ///
    /// # Safety
    ///
    /// Only a child that has just been forked may call it.
    unsafe fn run_and_report(&self, report: RawFd) -> ! {
        let error = || -io::Error::last_os_error().raw_os_error().unwrap_or(libc::EIO);
        // SAFETY: these are system calls on this function's own records, in a process that runs nothing else.
        unsafe {
            let end = |descriptor, outcome: c_int| -> ! {
                libc::write(descriptor, ptr::from_ref(&outcome).cast(), size_of::<c_int>());
                libc::_exit(0)
            };
            let (mut all, mut blocked): (libc::sigset_t, libc::sigset_t) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&mut all);
            libc::sigprocmask(libc::SIG_SETMASK, &all, &mut blocked);
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            let program = kernel::fork_again();
            if program == 0 {
                libc::sigdelset(&mut blocked, libc::SIGCHLD);
                libc::sigprocmask(libc::SIG_SETMASK, &blocked, ptr::null_mut());
                kernel::exec(&self.arguments.pointers, &self.environment.pointers);
            }
            if program <= 0 {
                end(report, error());
            }
            // The spawn returns only once its own pipe is closed here, and no file of the host's should be held open.
            libc::dup2(report, 0);
            kernel::close_all_but_first();
            let mut status = 0;
            let has_ended = libc::waitpid(program, &mut status, 0) > 0;
            end(0, if has_ended { status } else { error() })
        }
    }
}
