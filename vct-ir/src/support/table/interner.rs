//! Gives equal slices equal ids, from any thread.
//!
//! Which id a slice gets depends on timing, so ids may be compared for equality but their order means nothing.

#![allow(unsafe_code, reason = "threads read its rows without a lock")]

use std::hash::Hasher;
use std::ops::Index;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;
use hashbrown::HashTable;
use rustc_hash::FxHasher;

use super::{Id, SharedColumn};
use crate::support::arena::{Arena, GRAIN};
use crate::support::lock::locked;

/// Even the smallest module has about this many of most things, and growing up to it would hash them all again.
const FIRST_CAPACITY: usize = 28;

/// The empty slice has id 0. Reading takes no lock, and an interner takes no memory until it has another.
pub struct Interner<I, T> {
    slices: SharedColumn<I, Stored<T>>,
    index: Mutex<HashTable<Entry<I>, Arena>>,
}

/// With the hash at hand, the index grows without reading slices that have long left the cache.
struct Entry<I> {
    id: I,
    hash: Hash,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Hash(u32);

impl Hash {
    fn of<T: Pod>(items: &[T]) -> Hash {
        let mut hasher = FxHasher::default();
        hasher.write(bytes(items));
        Hash(hasher.finish() as u32)
    }

    /// The table uses both ends of a word.
    fn widened(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}

struct Stored<T>(NonNull<[T]>);

// SAFETY: the slice is never written after it is stored, and the column keeps its arena alive.
unsafe impl<T: Sync> Send for Stored<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Stored<T> {}

impl<I: Id, T: Pod> Interner<I, T> {
    pub fn new(arena: &Arena) -> Self {
        const { assert!(align_of::<T>() <= GRAIN) };
        Interner { slices: SharedColumn::new(arena), index: Mutex::new(HashTable::new_in(arena.clone())) }
    }

    /// How many ids exist.
    pub fn count(&self) -> usize {
        self.slices.len().max(1)
    }

    pub fn intern(&self, items: &[T]) -> I {
        if items.is_empty() {
            return I::new(0);
        }
        let (hash, mut index) = (Hash::of(items), self.lock());
        if let Some(id) = self.find_in(&index, hash, items) {
            return id;
        }
        let copy = index.allocator().take(size_of_val(items)).cast::<T>();
        // SAFETY: the buffer is fresh, aligned and large enough.
        unsafe { copy.as_ptr().copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        if self.slices.is_empty() {
            index.reserve(FIRST_CAPACITY, |_| 0);
            self.slices.push(Stored(NonNull::slice_from_raw_parts(NonNull::dangling(), 0)));
        }
        let id = self.slices.push(Stored(NonNull::slice_from_raw_parts(copy, items.len())));
        index.insert_unique(hash.widened(), Entry { id, hash }, |entry| entry.hash.widened());
        id
    }

    /// Gives its memory back to the arena, for an interner that does not last as long as that. It has no ids afterwards.
    pub fn release(&mut self) {
        if self.slices.is_empty() {
            return;
        }
        let index = self.index.get_mut().unwrap_or_else(PoisonError::into_inner);
        index.clear();
        let slices = I::range(self.slices.len()).skip(1).map(|id| self.slices[id].0);
        // SAFETY: `intern` took each with that size, and nothing is borrowing one.
        unsafe { index.allocator().give_back_all(slices.map(|slice| (slice.cast(), slice.len() * size_of::<T>()))) };
        self.slices.release();
    }

    /// The id of `items`, if they have one.
    pub fn find(&self, items: &[T]) -> Option<I> {
        if items.is_empty() { Some(I::new(0)) } else { self.find_in(&self.lock(), Hash::of(items), items) }
    }

    fn find_in(&self, index: &HashTable<Entry<I>, Arena>, hash: Hash, items: &[T]) -> Option<I> {
        let is_equal = |entry: &Entry<I>| entry.hash == hash && bytes(&self[entry.id]) == bytes(items);
        index.find(hash.widened(), is_equal).map(|entry| entry.id)
    }

    fn lock(&self) -> MutexGuard<'_, HashTable<Entry<I>, Arena>> {
        locked(&self.index)
    }
}

impl<I: Id, T> Index<I> for Interner<I, T> {
    type Output = [T];

    #[inline]
    fn index(&self, id: I) -> &[T] {
        let Some(slice) = self.slices.get(id) else {
            assert_eq!(id.index(), 0, "an id of this interner");
            return &[];
        };
        // SAFETY: see `Stored`.
        unsafe { slice.0.as_ref() }
    }
}

fn bytes<T: Pod>(items: &[T]) -> &[u8] {
    bytemuck::cast_slice(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::id! { struct Word; }

    #[test]
    fn threads_agree_on_ids() {
        let words = Interner::<Word, u8>::new(&Arena::default());
        let intern_all = || (0..5000).map(|n| words.intern(n.to_string().as_bytes())).collect::<Vec<_>>();
        let (theirs, ours) = std::thread::scope(|scope| {
            let other = scope.spawn(intern_all);
            let ours = intern_all();
            (other.join().unwrap(), ours)
        });
        assert_eq!(theirs, ours);
        assert_eq!(&words[ours[4321]], b"4321");
        assert_eq!(words.count(), 5001);
    }
}
