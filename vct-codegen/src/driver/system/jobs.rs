//! Shares the machine with the rest of a `make`, through its jobserver.
//!
//! A process has one job by right, and needs a token for each other thread or compiler that it keeps busy.

#![allow(unsafe_code, reason = "it adopts make's descriptors")]

use std::thread;
use std::time::Duration;

use jobserver::{Acquired, Client, FromEnvErrorKind};

/// A blocking wait could not be given up when the work runs out, so a helper asks this often.
const ASKING_INTERVAL: Duration = Duration::from_millis(5);

/// The jobserver that this process was started under, if any.
#[derive(Clone, Default)]
pub struct Jobserver(Option<Client>);

/// The right to run one more job, until it is dropped.
pub(crate) struct Token(#[expect(dead_code, reason = "dropping it gives it back")] Option<Acquired>);

impl Jobserver {
    /// `None` if there is a jobserver that cannot be reached, as under a rule that `make` was not told is recursive.
    ///
    /// # Safety
    ///
    /// The process must not have opened a file yet, since the environment names the jobserver by descriptors.
    pub unsafe fn from_environment() -> Option<Jobserver> {
        // SAFETY: the caller's promise.
        match unsafe { Client::from_env_ext(true) }.client {
            Ok(client) => Some(Jobserver(Some(client))),
            Err(error) => matches!(error.kind(), FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver)
                .then(Jobserver::default),
        }
    }

    pub(crate) fn is_present(&self) -> bool {
        self.0.is_some()
    }

    /// If another process takes the token first, this waits for the next, which that one will give back.
    pub(crate) fn take_if_free(&self) -> Option<Token> {
        let Some(client) = &self.0 else { return Some(Token(None)) };
        client.available().ok().filter(|&count| count > 0)?;
        client.acquire().ok().map(|token| Token(Some(token)))
    }

    pub(crate) fn wait_while(&self, has_work: impl Fn() -> bool) -> Option<Token> {
        while has_work() {
            match self.take_if_free() {
                None => thread::sleep(ASKING_INTERVAL),
                token => return token,
            }
        }
        None
    }
}
