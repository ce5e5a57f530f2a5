//! Scratch sets and maps keyed by ids.

use std::marker::PhantomData;

use super::{Id, List};
use crate::support::arena::Arena;

/// A set of ids, one bit each. It grows as needed.
#[derive(Clone)]
pub struct IdSet<I> {
    words: List<u64>,
    id: PhantomData<I>,
}

impl<I: Id> IdSet<I> {
    pub fn new(arena: &Arena) -> Self {
        IdSet { words: List::new(arena), id: PhantomData }
    }

    pub fn clear(&mut self) {
        self.words.clear();
    }

    /// Empties it, and makes room for the first `count` ids.
    pub fn reset(&mut self, count: usize) {
        self.words.reset(count.div_ceil(64), 0);
    }

    /// Returns whether `id` is new.
    #[inline]
    pub fn insert(&mut self, id: I) -> bool {
        let (word, bit) = (id.index() / 64, 1 << (id.index() % 64));
        if word >= self.words.len() {
            self.words.resize(word + 1, 0);
        }
        let is_new = self.words[word] & bit == 0;
        self.words[word] |= bit;
        is_new
    }

    #[inline]
    pub fn remove(&mut self, id: I) {
        if let Some(word) = self.words.get_mut(id.index() / 64) {
            *word &= !(1 << (id.index() % 64));
        }
    }

    #[inline]
    pub fn contains(&self, id: I) -> bool {
        self.words.get(id.index() / 64).is_some_and(|word| word >> (id.index() % 64) & 1 == 1)
    }
}

/// A dense map from ids that empties in constant time, for a walk that runs many times in one function.
pub struct StampedMap<I, T: Copy> {
    entries: List<Option<(std::num::NonZeroU32, T)>>,
    stamp: std::num::NonZeroU32,
    id: PhantomData<I>,
}

impl<I: Id, T: Copy> StampedMap<I, T> {
    pub fn new(arena: &Arena) -> Self {
        StampedMap { entries: List::new(arena), stamp: std::num::NonZeroU32::MIN, id: PhantomData }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.stamp = self.stamp.checked_add(1).unwrap_or_else(|| {
            self.entries.clear();
            std::num::NonZeroU32::MIN
        });
    }

    #[inline]
    pub fn get(&self, id: I) -> Option<T> {
        match self.entries.get(id.index()) {
            Some(&Some((stamp, value))) if stamp == self.stamp => Some(value),
            _ => None,
        }
    }

    #[inline]
    pub fn contains(&self, id: I) -> bool {
        self.get(id).is_some()
    }

    /// Returns whether `id` is new. If it is not, its value stays.
    #[inline]
    pub fn insert_if_absent(&mut self, id: I, value: T) -> bool {
        !self.contains(id) && self.insert(id, value)
    }

    /// Returns whether `id` is new.
    #[inline]
    pub fn insert(&mut self, id: I, value: T) -> bool {
        if id.index() >= self.entries.len() {
            self.entries.resize(id.index() + 64, None);
        }
        let old = self.entries[id.index()].replace((self.stamp, value));
        old.is_none_or(|(stamp, _)| stamp != self.stamp)
    }
}
