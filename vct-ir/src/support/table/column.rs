//! Growable arrays of plain data in an arena.

#![allow(unsafe_code, reason = "its rows are in raw memory")]

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::ptr::NonNull;

use bytemuck::Pod;

use super::{Id, Span};
use crate::support::arena::{Arena, GRAIN, OutOfMemory};

/// A pool, stack or worklist: like a `Vec` of plain data, but in an arena and at most `u32::MAX` long.
pub struct List<T: Copy> {
    start: NonNull<T>,
    len: usize,
    capacity: usize,
    arena: Arena,
}

// SAFETY: a list owns its buffer, as a `Vec` does.
unsafe impl<T: Copy + Send> Send for List<T> {}
// SAFETY: shared access only reads.
unsafe impl<T: Copy + Sync> Sync for List<T> {}

impl<T: Copy> List<T> {
    pub fn new(arena: &Arena) -> Self {
        const { assert!(align_of::<T>() <= GRAIN && size_of::<T>() > 0) };
        List { start: NonNull::dangling(), len: 0, capacity: 0, arena: arena.clone() }
    }

    /// A copy of `items` with no room to spare.
    pub fn copied(arena: &Arena, items: &[T]) -> Self {
        let mut list = List::new(arena);
        if !items.is_empty() {
            list.move_to_buffer(items.len());
            list.extend_from_slice(items);
        }
        list
    }

    /// `len` copies of `filler`.
    pub fn filled(arena: &Arena, len: usize, filler: T) -> Self {
        let mut list = List::new(arena);
        list.resize(len, filler);
        list
    }

    pub fn collected(arena: &Arena, items: impl IntoIterator<Item = T>) -> Self {
        let (mut list, items) = (List::new(arena), items.into_iter());
        list.reserve(items.size_hint().0);
        list.extend(items);
        list
    }

    pub fn arena(&self) -> &Arena {
        &self.arena
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        if self.len == self.capacity {
            self.grow(1);
        }
        // SAFETY: there is room for one more.
        unsafe { self.start.add(self.len).write(item) };
        self.len += 1;
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let last = *self.last()?;
        self.len -= 1;
        Some(last)
    }

    /// Appends `items` and says where they are.
    #[inline]
    pub fn extend_from_slice(&mut self, items: &[T]) -> Span {
        self.reserve(items.len());
        let span = Span { start: self.len as u32, len: items.len() as u32 };
        // SAFETY: room was reserved, and `items` cannot borrow from `self`.
        unsafe {
            let end = self.start.add(self.len).as_ptr();
            // Most lists are this short, and a call would cost more than the copy.
            match *items {
                [] => {}
                [first] => end.write(first),
                [first, second] => end.cast::<[T; 2]>().write([first, second]),
                _ => end.copy_from_nonoverlapping(items.as_ptr(), items.len()),
            }
        }
        self.len += items.len();
        span
    }

    #[inline]
    pub fn resize(&mut self, len: usize, filler: T) {
        self.reserve(len.saturating_sub(self.len));
        for index in self.len..len {
            // SAFETY: room was reserved.
            unsafe { self.start.add(index).write(filler) };
        }
        self.len = len;
    }

    /// Makes this `len` copies of `filler`.
    pub fn reset(&mut self, len: usize, filler: T) {
        self.clear();
        self.resize(len, filler);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        let mut kept = 0;
        for index in 0..self.len {
            if keep(&self[index]) {
                self[kept] = self[index];
                kept += 1;
            }
        }
        self.len = kept;
    }

    #[inline]
    pub fn reserve(&mut self, more: usize) {
        if more > self.capacity - self.len {
            self.grow(more);
        }
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        // Ids and spans are 32 bits wide, and the last id is `NONE`.
        let needed = self.len.saturating_add(more);
        if needed > u32::MAX as usize / 4 {
            OutOfMemory::raise();
        }
        let bytes = (needed * size_of::<T>()).max(256).next_power_of_two();
        self.move_to_buffer(bytes / size_of::<T>());
    }

    fn move_to_buffer(&mut self, capacity: usize) {
        let start = self.arena.take(capacity * size_of::<T>()).cast::<T>();
        // SAFETY: the new buffer is distinct and holds at least `len` items.
        unsafe { start.copy_from_nonoverlapping(self.start, self.len) };
        self.release_buffer();
        (self.start, self.capacity) = (start, capacity);
    }

    fn release_buffer(&mut self) {
        if self.capacity > 0 {
            // SAFETY: taken with this size in `move_to_buffer`; both callers then forget the pointer.
            unsafe { self.arena.give_back(self.start.cast(), self.capacity * size_of::<T>()) };
        }
    }
}

impl<T: Copy> Drop for List<T> {
    fn drop(&mut self) {
        self.release_buffer();
    }
}

impl<T: Copy> Clone for List<T> {
    fn clone(&self) -> Self {
        List::copied(&self.arena, self)
    }
}

impl<T: Copy> Deref for List<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` items are initialised.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T: Copy> DerefMut for List<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` items are initialised, and the list owns them.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<'a, T: Copy> IntoIterator for &'a List<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: Copy + fmt::Debug> fmt::Debug for List<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(formatter)
    }
}

impl<T: Copy> Extend<T> for List<T> {
    #[inline]
    fn extend<Items: IntoIterator<Item = T>>(&mut self, items: Items) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

/// One property of every row of the table that `I` indexes.
#[derive(Clone)]
pub struct Column<I: Id, T: Pod> {
    rows: List<T>,
    id: PhantomData<I>,
}

impl<I: Id, T: Pod> Column<I, T> {
    pub fn new(arena: &Arena) -> Self {
        Column { rows: List::new(arena), id: PhantomData }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows.len == 0
    }

    #[inline]
    pub fn next_id(&self) -> I {
        I::new(self.rows.len)
    }

    /// The ids of the rows that exist now. The iterator does not borrow the column.
    #[inline]
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone + use<I, T> {
        I::range(self.rows.len)
    }

    #[inline]
    pub fn push(&mut self, row: T) -> I {
        let id = self.next_id();
        self.rows.push(row);
        id
    }

    #[inline]
    pub fn get(&self, id: I) -> Option<&T> {
        self.rows.get(id.index())
    }

    #[inline]
    pub fn rows(&self) -> &[T] {
        &self.rows
    }

    #[inline]
    pub fn rows_mut(&mut self) -> &mut [T] {
        &mut self.rows
    }

    pub fn extend_from_slice(&mut self, rows: &[T]) {
        self.rows.extend_from_slice(rows);
    }

    pub fn clear(&mut self) {
        self.rows.clear();
    }

    /// Makes this `len` copies of `filler`.
    pub fn reset(&mut self, len: usize, filler: T) {
        self.rows.reset(len, filler);
    }

    /// Lengthens the column to at least `len` rows.
    #[inline]
    pub fn grow_to(&mut self, len: usize, filler: T) {
        if len > self.rows.len {
            self.rows.resize(len, filler);
        }
    }
}

impl<I: Id, T: Pod> Index<I> for Column<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.rows[id.index()]
    }
}

impl<I: Id, T: Pod> IndexMut<I> for Column<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.rows[id.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_keep_their_items_while_sharing_outgrown_buffers() {
        let arena = Arena::default();
        let (mut words, mut triples) = (List::new(&arena), List::new(&arena));
        for index in 0..100_000u32 {
            words.push(index);
            triples.push([index; 3]);
        }
        words.retain(|word| word % 2 == 1);
        assert!(words.iter().copied().eq((1..100_000).step_by(2)));
        assert!(triples.clone().iter().copied().eq((0..100_000).map(|index| [index; 3])));
    }
}
