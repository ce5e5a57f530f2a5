//! Runs another program to its end, never through a shell, and keeps what it printed.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;

use super::stop::StopHandle;

/// The most output that is kept. One fault in a large generated file can draw megabytes of messages.
const MAX_OUTPUT_BYTES: u64 = 256 << 10;

pub(crate) type CommandObserver<'a> = &'a (dyn Fn(&Command) + Sync);

/// What every process of a build is started with.
#[derive(Clone, Default)]
pub(crate) struct Launcher<'a> {
    pub(crate) stop: StopHandle,
    pub(crate) observer: Option<CommandObserver<'a>>,
}

pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    /// Standard output and standard error together.
    pub(crate) output: String,
}

impl Launcher<'_> {
    pub(crate) fn run(&self, mut command: Command) -> io::Result<Finished> {
        if let Some(observer) = self.observer {
            observer(&command);
        }
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        thread::scope(|scope| {
            let output = thread::Builder::new().spawn_scoped(scope, || read_bounded(reader))?;
            let spawned = self.stop.spawn(&mut command);
            // The command holds the pipe's writing end, and the reader ends only when every copy is closed.
            drop(command);
            let mut process = spawned?;
            let status = process.child.wait()?;
            if !status.success() {
                process.kill_descendants();
            }
            let output = output.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(Finished { status, output })
        })
    }
}

fn read_bounded(mut reader: impl Read) -> io::Result<String> {
    let mut kept = Vec::new();
    reader.by_ref().take(MAX_OUTPUT_BYTES).read_to_end(&mut kept)?;
    if io::copy(&mut reader, &mut io::sink())? > 0 {
        kept.extend(b"\n(the rest is left out)");
    }
    Ok(String::from_utf8_lossy(&kept).into_owned())
}
