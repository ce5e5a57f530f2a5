//! Storage that starts as zero, for the objects of a program that runs at compile time.

#![allow(unsafe_code, reason = "it owns a raw buffer")]

use std::alloc::{self, Layout};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::support::arena::{Arena, OutOfMemory};

/// More than this comes from the global heap, which can give zeros that take no room until they are touched, and can
/// take them back. An arena can do neither, and a large array is often nearly unused.
const LARGEST_IN_ARENA: usize = 256 << 10;

/// Bytes whose number is set all at once. Running out of them is [`OutOfMemory`], wherever they come from.
pub struct ZeroedBytes {
    start: NonNull<u8>,
    len: usize,
    capacity: usize,
    arena: Arena,
}

// SAFETY: it owns its buffer, as a `Vec` does.
unsafe impl Send for ZeroedBytes {}

fn heap_layout(size: usize) -> Layout {
    Layout::array::<u8>(size).unwrap_or_else(|_| OutOfMemory::raise())
}

impl ZeroedBytes {
    pub fn new(arena: &Arena) -> ZeroedBytes {
        ZeroedBytes { start: NonNull::dangling(), len: 0, capacity: 0, arena: arena.clone() }
    }

    /// Makes this `len` zeros.
    #[inline]
    pub fn reset(&mut self, len: usize) {
        if len > LARGEST_IN_ARENA {
            self.release();
            // SAFETY: the size is not zero.
            let start = NonNull::new(unsafe { alloc::alloc_zeroed(heap_layout(len)) });
            (self.start, self.capacity) = (start.unwrap_or_else(|| OutOfMemory::raise()), len);
        } else {
            if len > self.capacity {
                self.release();
                // Only a power of two is found again by the next request of its size.
                let capacity = len.next_power_of_two();
                (self.start, self.capacity) = (self.arena.take(capacity), capacity);
            }
            // SAFETY: the buffer holds at least `len` bytes.
            unsafe { self.start.write_bytes(0, len) };
        }
        self.len = len;
    }

    /// Makes this empty, and keeps its buffer unless that has more than `kept` bytes.
    #[inline]
    pub fn clear(&mut self, kept: usize) {
        self.len = 0;
        if self.capacity > kept {
            self.release();
        }
    }

    fn release(&mut self) {
        let (start, capacity) = (self.start, self.capacity);
        (self.start, self.len, self.capacity) = (NonNull::dangling(), 0, 0);
        match capacity {
            0 => {}
            // SAFETY: `reset` took it from the arena with this size, and the pointer has been forgotten.
            1..=LARGEST_IN_ARENA => unsafe { self.arena.give_back(start, capacity) },
            // SAFETY: `reset` took it from the heap with this layout, and the pointer has been forgotten.
            _ => unsafe { alloc::dealloc(start.as_ptr(), heap_layout(capacity)) },
        }
    }
}

impl Drop for ZeroedBytes {
    fn drop(&mut self) {
        self.release();
    }
}

impl Deref for ZeroedBytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: `reset` has initialised the first `len` bytes.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for ZeroedBytes {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: `reset` has initialised the first `len` bytes, and this value owns them.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn used_bytes_are_zero_again_at_every_size() {
        let mut bytes = ZeroedBytes::new(&Arena::default());
        for len in [0, 3, 100, 7, LARGEST_IN_ARENA, LARGEST_IN_ARENA + 1, LARGEST_IN_ARENA + 1, 100] {
            bytes.reset(len);
            assert!(bytes.len() == len && bytes.iter().all(|&byte| byte == 0));
            bytes.fill(1);
        }
    }
}
