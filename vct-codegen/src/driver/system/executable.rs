//! An executable that exists only as an open file, so that running it leaves nothing to clean up.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::Command;

/// A linked program with no name in the file system. It is gone once this is dropped and it has stopped running.
#[derive(Debug)]
pub struct Executable(pub(crate) File);

impl Executable {
    /// A command that starts the program. It works for as long as `self` is alive.
    pub fn command(&self) -> Command {
        Command::new(format!("/proc/self/fd/{}", self.0.as_raw_fd()))
    }
}
