//! Where IR columns and optimiser scratch live.
//!
//! An [`Arena`] asks its [`ArenaAllocator`] for large chunks and carves them up. A column that outgrows its
//! buffer hands the old one back for another column to use, but nothing returns to the allocator until the whole
//! arena is reset.
//!
//! Exhaustion unwinds with an [`OutOfMemory`] payload, which the builder and the driver turn into a diagnostic.
//! That keeps `Result` out of every `push`, and it bypasses the panic hook, so nothing is printed.

#![allow(unsafe_code, reason = "it hands out raw memory")]

mod bump;
mod pool;

use std::alloc::Layout;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use allocator_api2::alloc::{AllocError, Allocator};

use crate::support::lock::locked;

pub use bump::BumpAllocator;
use bump::HUGE_PAGE;
pub(crate) use pool::{ArenaLease, ArenaPool};

/// A source of memory for one arena. libVCT asks for large chunks, one call at a time even under `-j`.
///
/// # Safety
///
/// `allocate` must return memory of the given size and alignment that nothing else uses until the next `reset` or
/// `destroy`.
pub unsafe trait ArenaAllocator: Send {
    /// Returns uninitialised memory, or `None` when there is no more.
    fn allocate(&mut self, size: usize, alignment: usize) -> Option<NonNull<u8>>;

    /// Takes back everything allocated so far. The allocator will be used again.
    fn reset(&mut self);

    /// Takes back everything allocated so far. This is the last call.
    fn destroy(&mut self);
}

/// The unwinding payload of an exhausted arena.
#[derive(Debug)]
pub struct OutOfMemory;

impl OutOfMemory {
    /// Runs `work`, stopping it if an arena runs out. Any other panic carries on.
    #[inline(always)]
    pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, OutOfMemory> {
        catch_unwind(AssertUnwindSafe(work)).map_err(OutOfMemory::from_payload)
    }

    #[cold]
    fn from_payload(payload: Box<dyn Any + Send>) -> OutOfMemory {
        *payload.downcast().unwrap_or_else(|other| resume_unwind(other))
    }

    #[cold]
    pub(crate) fn raise() -> ! {
        resume_unwind(Box::new(OutOfMemory))
    }
}

/// Every buffer has this alignment and a multiple of it as its size, so any buffer can serve any column.
pub(crate) const GRAIN: usize = 16;
const FIRST_CHUNK: usize = 64 << 10;
const LARGEST_CHUNK: usize = 4 << 20;
const LARGE_TABLE: usize = 4 << 10;
const MOST_SEARCHED: usize = 8;

/// A shared handle to one arena.
#[derive(Clone)]
pub struct Arena(Arc<Mutex<Chunks>>);

struct Chunks {
    allocator: Box<dyn ArenaAllocator>,
    cursor: NonNull<u8>,
    remaining: usize,
    next_chunk: usize,
    total: usize,
    /// `spare[n]` heads a list of unused buffers of at least `2^n` bytes.
    spare: [Option<NonNull<u8>>; usize::BITS as usize],
    /// The same for small buffers of just `n` grains, where that is no power of two. In `spare` they would be too small for
    /// the next request of their own size, so each compilation of a module would take more memory.
    made_to_measure: [Option<NonNull<u8>>; LARGE_TABLE / GRAIN],
}

/// The start of an unused buffer.
struct Spare {
    next: Option<NonNull<u8>>,
    size: usize,
}

// SAFETY: the pointers lead into memory that only this value hands out, and the allocator is `Send`.
unsafe impl Send for Chunks {}

impl Arena {
    pub fn new(allocator: Box<dyn ArenaAllocator>) -> Arena {
        Arena(Arc::new(Mutex::new(Chunks {
            allocator,
            cursor: NonNull::dangling(),
            remaining: 0,
            next_chunk: FIRST_CHUNK,
            total: 0,
            spare: [None; usize::BITS as usize],
            made_to_measure: [None; LARGE_TABLE / GRAIN],
        })))
    }

    /// The bytes taken from the allocator since the last reset.
    pub fn bytes_reserved(&self) -> usize {
        self.chunks().total
    }

    /// The bytes that columns have ever filled at once, give or take the buffers that wait to be used again.
    pub fn bytes_used(&self) -> usize {
        let chunks = self.chunks();
        chunks.total - chunks.remaining
    }

    /// Frees everything, unless another handle (and so perhaps a column) is alive. Returns whether it did.
    pub(crate) fn reset_if_unused(&mut self) -> bool {
        let Some(chunks) = Arc::get_mut(&mut self.0) else { return false };
        let chunks = chunks.get_mut().unwrap_or_else(PoisonError::into_inner);
        chunks.allocator.reset();
        (chunks.remaining, chunks.next_chunk, chunks.total) = (0, FIRST_CHUNK, 0);
        chunks.spare.fill(None);
        chunks.made_to_measure.fill(None);
        true
    }

    /// Returns `size` uninitialised bytes aligned to [`GRAIN`].
    pub(crate) fn take(&self, size: usize) -> NonNull<u8> {
        let buffer = self.chunks().take(size);
        buffer.unwrap_or_else(|| OutOfMemory::raise())
    }

    /// # Safety
    ///
    /// `buffer` came from `self.take(size)` and is not used again.
    pub(crate) unsafe fn give_back(&self, buffer: NonNull<u8>, size: usize) {
        // SAFETY: `take` rounded the size up in the same way, and the caller gives the buffer up.
        unsafe { self.chunks().add_spare(buffer, size.max(1).next_multiple_of(GRAIN)) }
    }

    /// # Safety
    ///
    /// As for [`Arena::give_back`], for each buffer and its size.
    pub(crate) unsafe fn give_back_all(&self, buffers: impl Iterator<Item = (NonNull<u8>, usize)>) {
        let mut chunks = self.chunks();
        // SAFETY: as in `give_back`.
        buffers.for_each(|(buffer, size)| unsafe { chunks.add_spare(buffer, size.max(1).next_multiple_of(GRAIN)) });
    }

    fn chunks(&self) -> MutexGuard<'_, Chunks> {
        locked(&self.0)
    }
}

impl Default for Arena {
    fn default() -> Arena {
        Arena::new(Box::new(BumpAllocator::default()))
    }
}

impl Chunks {
    fn take(&mut self, size: usize) -> Option<NonNull<u8>> {
        let size = size.max(1).checked_next_multiple_of(GRAIN)?;
        let class = size.checked_next_power_of_two()?.ilog2() as usize;
        if size >= LARGE_TABLE
            && let Some(buffer) = self.take_exact(size)
        {
            return Some(buffer);
        }
        let list = self.made_to_measure.get_mut(size / GRAIN).filter(|list| list.is_some());
        let list = list.unwrap_or(&mut self.spare[class]);
        if let Some(buffer) = *list {
            // SAFETY: `add_spare` wrote the link there.
            *list = unsafe { buffer.cast::<Spare>().read().next };
            return Some(buffer);
        }
        if size > self.remaining {
            if size >= self.next_chunk {
                return self.request(size);
            }
            self.start_chunk()?;
        }
        let buffer = self.cursor;
        // SAFETY: at least `size` bytes remain in the chunk.
        self.cursor = unsafe { buffer.add(size) };
        self.remaining -= size;
        Some(buffer)
    }

    /// A large table that was made to measure waits among the buffers that are too small for its size. Finding it there
    /// lets a module be compiled again and again in the same memory.
    #[cold]
    fn take_exact(&mut self, size: usize) -> Option<NonNull<u8>> {
        let mut link = &mut self.spare[size.ilog2() as usize];
        for _ in 0..MOST_SEARCHED {
            let buffer = (*link)?;
            // SAFETY: `add_spare` wrote it there, and nothing else uses the buffer.
            let spare = unsafe { buffer.cast::<Spare>().as_mut() };
            if spare.size == size {
                *link = spare.next;
                return Some(buffer);
            }
            link = &mut spare.next;
        }
        None
    }

    fn start_chunk(&mut self) -> Option<()> {
        let chunk = self.request(self.next_chunk)?;
        if self.remaining > 0 {
            // SAFETY: the tail of the old chunk was never handed out, and is a multiple of the grain.
            unsafe { self.add_spare(self.cursor, self.remaining) };
        }
        (self.cursor, self.remaining) = (chunk, self.next_chunk);
        // The default allocator has cleared a whole huge page for this chunk, so the next one takes the other half.
        let fills_page = self.next_chunk == HUGE_PAGE / 2 && self.total < HUGE_PAGE;
        self.next_chunk = if fills_page { self.next_chunk } else { (self.next_chunk * 4).min(LARGEST_CHUNK) };
        Some(())
    }

    fn request(&mut self, size: usize) -> Option<NonNull<u8>> {
        let chunk = self.allocator.allocate(size, GRAIN)?;
        self.total += size;
        Some(chunk)
    }

    /// # Safety
    ///
    /// `buffer` is `size >= GRAIN` unused bytes of this arena.
    unsafe fn add_spare(&mut self, buffer: NonNull<u8>, size: usize) {
        let list = self.made_to_measure.get_mut(size / GRAIN).filter(|_| !size.is_power_of_two());
        let next = list.unwrap_or(&mut self.spare[size.ilog2() as usize]).replace(buffer);
        // SAFETY: a grain has the room and the alignment.
        unsafe { buffer.cast::<Spare>().write(Spare { next, size }) };
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        self.allocator.destroy();
    }
}

// SAFETY: buffers stay valid while any clone of the handle lives, since only the last one can reset the arena.
unsafe impl Allocator for Arena {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        assert!(layout.align() <= GRAIN, "arena buffers are aligned to {GRAIN} bytes");
        Ok(NonNull::slice_from_raw_parts(self.take(layout.size()), layout.size()))
    }

    unsafe fn deallocate(&self, buffer: NonNull<u8>, layout: Layout) {
        // SAFETY: the trait's contract is the same as that of `give_back`.
        unsafe { self.give_back(buffer, layout.size()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Exhausted;

    // SAFETY: it never returns memory.
    unsafe impl ArenaAllocator for Exhausted {
        fn allocate(&mut self, _: usize, _: usize) -> Option<NonNull<u8>> {
            None
        }
        fn reset(&mut self) {}
        fn destroy(&mut self) {}
    }

    #[test]
    fn exhaustion_is_recoverable() {
        let arena = Arena::new(Box::new(Exhausted));
        assert!(OutOfMemory::catch(|| arena.take(8)).is_err());
        assert_eq!(arena.bytes_reserved(), 0);
    }

    #[test]
    fn an_outgrown_buffer_is_used_again() {
        let arena = Arena::default();
        let first = arena.take(256);
        // SAFETY: just taken, with this size.
        unsafe { arena.give_back(first, 256) };
        assert_ne!(arena.take(300), first);
        assert_eq!(arena.take(200), first);
    }

    #[test]
    fn tables_are_found_again_by_their_sizes() {
        let (arena, sizes) = (Arena::default(), [48, 208, 5008, 6000, 7008]);
        let first = sizes.map(|size| arena.take(size));
        // SAFETY: just taken, with these sizes.
        first.into_iter().zip(sizes).for_each(|(buffer, size)| unsafe { arena.give_back(buffer, size) });
        assert_eq!(sizes.map(|size| arena.take(size)), first);
    }

    #[test]
    fn an_arena_in_use_is_not_reset() {
        let mut arena = Arena::default();
        let user = arena.clone();
        assert!(!arena.reset_if_unused());
        drop(user);
        assert!(arena.reset_if_unused());
    }
}
