//! Ends the command cleanly on a signal: children die, temporary files go, and then the signal takes its course.

#![allow(unsafe_code, reason = "it asks how signals are handled")]

use std::ffi::c_int;
use std::{io, mem, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use vct_codegen::diag::{Code, Diagnostic};
use vct_codegen::driver::StopHandle;

use crate::terminal;

pub(crate) fn stop_on_signals(stop: &StopHandle) -> Result<(), Diagnostic> {
    watch(stop.clone())
        .map_err(|error| Diagnostic::error(Code::CannotRun, format!("cannot watch for signals: {error}")))
}

fn watch(stop: StopHandle) -> io::Result<()> {
    // SIGXFSZ is caught only so that a write past the file size limit fails like any other.
    let wanted = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ];
    let mut signals = Signals::new(wanted.into_iter().filter(|&signal| !is_ignored(signal)))?;
    thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            stop.stop();
            terminal::show_interruption(signal);
            // Dying by the signal, and not by a status, is what makes a shell script or `make` stop too.
            let _ = emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// A signal that `nohup` or a shell set to be ignored stays so.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Once a signal has stopped the build, waits for it to end the process, so that no exit overtakes the clean-up.
pub(crate) fn yield_to_signal(stop: &StopHandle) {
    while stop.is_stopped() {
        thread::park();
    }
}
