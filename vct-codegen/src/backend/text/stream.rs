//! Prints numbered items on several threads and writes their texts in order.
//!
//! Items are grouped into batches of about equal work. A thread that is ahead of the writer waits for it, so at most
//! two batches a thread are in memory.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use super::Buffer;

/// The work in a batch, in rows: enough to hide the cost of a hand-over, and little enough to stay in the cache.
const BATCH_WEIGHT: usize = 4096;

/// Calls `print(worker, index, buffer)` for every index below `count`, writes what it appends to `out` in index
/// order, and returns the workers.
///
/// `weight` is about the number of rows in an item. What `print` appends must not depend on which worker it got. The
/// error returned is that of the earliest item that has one.
pub fn in_order<W: Send, E: From<io::Error> + Send>(
    threads: NonZeroUsize,
    count: usize,
    weight: impl Fn(usize) -> usize,
    new_worker: impl Fn() -> W + Sync,
    print: impl Fn(&mut W, usize, &mut Buffer) -> Result<(), E> + Sync,
    out: &mut dyn Write,
) -> Result<Vec<W>, E> {
    let batches = &batches(count, weight);
    let lanes = threads.get().min(batches.len()).max(1);
    let print_batch = &|worker: &mut W, batch: &Range<usize>, buffer: &mut Buffer| {
        batch.clone().try_for_each(|index| print(worker, index, buffer))
    };
    let new_worker = &new_worker;
    thread::scope(|scope| {
        // Lane `n` has every `lanes`-th batch from `n` on. This thread takes lane 0, and any that gets no thread.
        let (mut helpers, mut inboxes) = (Vec::new(), Vec::<Receiver<Result<Buffer, E>>>::new());
        for lane in 1..lanes {
            let (outbox, inbox) = sync_channel(1);
            let work = move || {
                let mut worker = new_worker();
                for batch in batches[lane..].iter().step_by(lanes) {
                    let mut buffer = Buffer::new();
                    if outbox.send(print_batch(&mut worker, batch, &mut buffer).map(|()| buffer)).is_err() {
                        break;
                    }
                }
                worker
            };
            let Ok(helper) = thread::Builder::new().spawn_scoped(scope, work) else { break };
            helpers.push(helper);
            inboxes.push(inbox);
        }
        let (mut worker, mut buffer) = (new_worker(), Buffer::new());
        for (number, batch) in batches.iter().enumerate() {
            match (number % lanes).checked_sub(1).and_then(|helper| inboxes.get(helper)).map(Receiver::recv) {
                Some(Ok(text)) => out.write_all(&text?)?,
                // The helper has panicked, and joining it resumes that.
                Some(Err(_)) => break,
                None => {
                    buffer.clear();
                    print_batch(&mut worker, batch, &mut buffer)?;
                    out.write_all(&buffer)?;
                }
            }
        }
        drop(inboxes);
        let join = |helper: thread::ScopedJoinHandle<W>| helper.join().unwrap_or_else(|panic| resume_unwind(panic));
        Ok([worker].into_iter().chain(helpers.into_iter().map(join)).collect())
    })
}

fn batches(count: usize, weight: impl Fn(usize) -> usize) -> Vec<Range<usize>> {
    let (mut batches, mut start, mut total) = (Vec::new(), 0, 0);
    for index in 0..count {
        total += weight(index).max(1);
        if total >= BATCH_WEIGHT || index + 1 == count {
            batches.push(start..index + 1);
            (start, total) = (index + 1, 0);
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(threads: usize, first_failure: usize) -> io::Result<Vec<u8>> {
        let print = |(): &mut (), index: usize, buffer: &mut Buffer| {
            crate::put!(buffer, index, " ");
            if index < first_failure { Ok(()) } else { Err(io::Error::other(index.to_string())) }
        };
        let mut out = Vec::new();
        in_order(NonZeroUsize::new(threads).unwrap(), 1000, |index| index, || (), print, &mut out).map(|_| out)
    }

    #[test]
    fn text_and_errors_do_not_depend_on_the_threads() {
        let expected: String = (0..1000).map(|index| format!("{index} ")).collect();
        for threads in [1, 2, 7] {
            assert_eq!(numbers(threads, usize::MAX).unwrap(), expected.as_bytes());
            assert_eq!(numbers(threads, 500).unwrap_err().to_string(), "500");
        }
    }
}
