//! A column that several threads read while one at a time appends.

#![allow(unsafe_code, reason = "threads read its rows without a lock")]

use std::marker::PhantomData;
use std::ops::Index;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::Id;
use crate::support::arena::{Arena, GRAIN};
use crate::support::lock::locked;

const FIRST_BUCKET: usize = 32;

/// Rows sit in buckets of doubling size and never move, so reading takes no lock. They are never dropped.
pub struct SharedColumn<I, T> {
    buckets: [AtomicPtr<T>; 28],
    len: AtomicUsize,
    appender: Mutex<Arena>,
    marker: PhantomData<(I, T)>,
}

impl<I: Id, T> SharedColumn<I, T> {
    pub fn new(arena: &Arena) -> Self {
        const { assert!(align_of::<T>() <= GRAIN) };
        SharedColumn {
            buckets: std::array::from_fn(|_| AtomicPtr::new(ptr::null_mut())),
            len: AtomicUsize::new(0),
            appender: Mutex::new(arena.clone()),
            marker: PhantomData,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len.load(Ordering::Acquire)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn push(&self, row: T) -> I {
        let arena = locked(&self.appender);
        let index = self.len.load(Ordering::Relaxed);
        let (bucket, offset) = locate(index);
        if offset == 0 {
            let rows = arena.take((FIRST_BUCKET << bucket) * size_of::<T>());
            self.buckets[bucket].store(rows.as_ptr().cast(), Ordering::Relaxed);
        }
        // SAFETY: the bucket has room for `offset`, and no reader looks past `len`.
        unsafe { self.buckets[bucket].load(Ordering::Relaxed).add(offset).write(row) };
        self.len.store(index + 1, Ordering::Release);
        I::new(index)
    }

    /// Empties it, and gives its memory back to the arena.
    pub fn release(&mut self) {
        *self.len.get_mut() = 0;
        let buckets = self.buckets.iter_mut().map_while(|rows| ptr::NonNull::new(std::mem::take(rows.get_mut())));
        let buffers =
            buckets.enumerate().map(|(bucket, rows)| (rows.cast(), (FIRST_BUCKET << bucket) * size_of::<T>()));
        // SAFETY: `push` took each with that size, and nothing is borrowing a row.
        unsafe { self.appender.get_mut().unwrap_or_else(PoisonError::into_inner).give_back_all(buffers) };
    }

    #[inline]
    pub fn get(&self, id: I) -> Option<&T> {
        let (bucket, offset) = locate(id.index());
        // SAFETY: a row below `len` was written, with its bucket, before `len` was released.
        (id.index() < self.len()).then(|| unsafe { &*self.buckets[bucket].load(Ordering::Relaxed).add(offset) })
    }
}

impl<I: Id, T> Index<I> for SharedColumn<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        self.get(id).expect("an id of this column")
    }
}

#[inline]
fn locate(index: usize) -> (usize, usize) {
    let shifted = index + FIRST_BUCKET;
    let bucket = (shifted.ilog2() - FIRST_BUCKET.ilog2()) as usize;
    (bucket, shifted - (FIRST_BUCKET << bucket))
}
