//! The default arena allocator: bumps through blocks from the global heap, and keeps them across a reset.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use super::ArenaAllocator;

pub(super) const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4096;
/// A request this large shows that the module is large enough to fill huge pages.
const HUGE_REQUEST: usize = 512 << 10;

/// The allocator that a context uses unless it is given another.
#[derive(Default)]
pub struct BumpAllocator {
    blocks: Vec<Block>,
    /// Blocks before this one are taken to be full.
    current: usize,
}

struct Block {
    start: NonNull<u8>,
    layout: Layout,
    used: usize,
}

// SAFETY: a block owns its memory.
unsafe impl Send for Block {}

impl Block {
    fn new(size: usize, alignment: usize) -> Option<Block> {
        let page = if size >= HUGE_REQUEST { HUGE_PAGE } else { PAGE };
        let layout = Layout::from_size_align(size.max(1), alignment.max(page)).ok()?.pad_to_align();
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) })?;
        #[cfg(target_os = "linux")]
        if page == HUGE_PAGE {
            // Faulting in 4 KiB pages one by one costs more than filling them.
            // SAFETY: advice about memory that this block owns; failure changes nothing.
            unsafe { libc::madvise(start.as_ptr().cast(), layout.size(), libc::MADV_HUGEPAGE) };
        }
        Some(Block { start, layout, used: 0 })
    }

    fn bump(&mut self, size: usize, alignment: usize) -> Option<NonNull<u8>> {
        let base = self.start.addr().get();
        let offset = (base + self.used).checked_next_multiple_of(alignment)? - base;
        self.used = offset.checked_add(size).filter(|&end| end <= self.layout.size())?;
        // SAFETY: the offset lies within the block.
        Some(unsafe { self.start.add(offset) })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

// SAFETY: each range of a block is handed out once between resets.
unsafe impl ArenaAllocator for BumpAllocator {
    fn allocate(&mut self, size: usize, alignment: usize) -> Option<NonNull<u8>> {
        // No block would ever serve it.
        if !alignment.is_power_of_two() {
            return None;
        }
        loop {
            if self.current == self.blocks.len() {
                self.blocks.push(Block::new(size, alignment)?);
            }
            if let Some(memory) = self.blocks[self.current].bump(size, alignment) {
                return Some(memory);
            }
            self.current += 1;
        }
    }

    fn reset(&mut self) {
        // Keeping only what the last module touched stops a run of differently shaped modules from piling up blocks.
        self.blocks.retain_mut(|block| std::mem::take(&mut block.used) > 0);
        self.current = 0;
    }

    fn destroy(&mut self) {
        *self = BumpAllocator::default();
    }
}
