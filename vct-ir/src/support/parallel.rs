//! Runs numbered jobs on up to `-j` threads.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::support::lock::locked;
use crate::support::table::sort_by_key;

/// Calls `job(worker, index)` for every index below `count`, and returns the workers.
///
/// Jobs start in index order, so a job may wait for the result of an earlier one. Each thread has one worker, the
/// scratch state that it reuses; what a job produces must not depend on which worker it got. After a panic no new
/// job starts, and the panic resumes here.
pub fn for_each<W: Send>(
    threads: NonZeroUsize,
    count: usize,
    new_worker: impl Fn() -> W + Sync,
    job: impl Fn(&mut W, usize) + Sync,
) -> Vec<W> {
    struct StopOthers<'a>(&'a AtomicUsize, usize);
    impl Drop for StopOthers<'_> {
        fn drop(&mut self) {
            self.0.fetch_max(self.1, Ordering::Relaxed);
        }
    }

    let (next, workers) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    on_threads(threads.get().min(count), &|| {
        let _on_exit = StopOthers(&next, count);
        let mut worker = new_worker();
        loop {
            match next.fetch_add(1, Ordering::Relaxed) {
                index if index < count => job(&mut worker, index),
                _ => return locked(&workers).push(worker),
            }
        }
    });
    workers.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` here, and on other threads up to that many in all. It is not generic, since spawning takes much code.
fn on_threads(threads: usize, work: &(dyn Fn() + Sync)) {
    if threads <= 1 {
        return work();
    }
    std::thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let helpers: Vec<_> =
            (1..threads).map_while(|_| std::thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        work();
        for helper in helpers {
            helper.join().unwrap_or_else(|panic| resume_unwind(panic));
        }
    });
}

/// Like [`for_each`], but returns what the jobs return, in index order.
pub fn map<W: Send, T: Send>(
    threads: NonZeroUsize,
    count: usize,
    new_worker: impl Fn() -> W + Sync,
    job: impl Fn(&mut W, usize) -> T + Sync,
) -> Vec<T> {
    let workers = for_each(
        threads,
        count,
        || (new_worker(), Vec::new()),
        |(worker, results), index| results.push((index, job(worker, index))),
    );
    let mut results: Vec<_> = workers.into_iter().flat_map(|(_, results)| results).collect();
    sort_by_key(&mut results, |&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
