//! Memory for units, which is never writable and executable at once.
//!
//! A unit has two parts. Its *fixed* part, the code and the constants, takes whole pages, which are written and then sealed
//! while nothing runs in them. Its *variables* share pages with those of other units. Small units come from pools, each one
//! mapping with the fixed parts in front, so a unit costs one system call, and neighbours merge in the kernel's list of
//! mappings. A large unit has a pool to itself.

#![allow(unsafe_code, reason = "it maps and protects pages")]

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::{io, ptr, slice};

use super::{locked, machine};

const POOL: Sizes = Sizes { fixed: 3 << 20, variables: 1 << 20 };
const LARGEST_SHARING_UNIT: usize = 256 << 10;
const POPULATED_AT_ONCE: usize = 64 << 10;
/// The variables of two units are never in one line of the cache.
const GRAIN: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub fixed: usize,
    pub variables: usize,
}

/// The free ranges of an area, in order and apart.
struct Gaps(Vec<Range<usize>>);

impl Gaps {
    fn new(area: Range<usize>) -> Gaps {
        Gaps(vec![area])
    }

    fn take(&mut self, size: usize, align: usize) -> Option<Range<usize>> {
        if size == 0 {
            return Some(0..0);
        }
        let index = self.0.iter().position(|gap| gap.start.next_multiple_of(align) + size <= gap.end)?;
        let (gap, start) = (self.0[index].clone(), self.0[index].start.next_multiple_of(align));
        self.0.splice(index..=index, [gap.start..start, start + size..gap.end].into_iter().filter(|it| !it.is_empty()));
        Some(start..start + size)
    }

    fn give_back(&mut self, mut range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        let first = self.0.partition_point(|gap| gap.end < range.start);
        let touching = first..self.0.partition_point(|gap| gap.start <= range.end);
        for gap in &self.0[touching.clone()] {
            range = range.start.min(gap.start)..range.end.max(gap.end);
        }
        self.0.splice(touching, [range]);
    }
}

struct Pool {
    mapping: Range<usize>,
    /// For fixed parts, and for variables.
    gaps: Mutex<[Gaps; 2]>,
}

fn pointer(address: usize) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address)
}

impl Pool {
    /// `sizes` are whole pages.
    fn map(sizes: Sizes) -> io::Result<Arc<Pool>> {
        let (size, flags) = (sizes.fixed + sizes.variables, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the kernel chooses the place.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let (start, border) = (start.expose_provenance(), start.addr() + sizes.fixed);
        let gaps = Mutex::new([start..border, border..start + size].map(Gaps::new));
        Ok(Arc::new(Pool { mapping: start..start + size, gaps }))
    }

    fn take(self: &Arc<Pool>, sizes: Sizes, aligns: Sizes) -> Option<Memory> {
        let [for_fixed, for_variables] = &mut *locked(&self.gaps);
        let fixed = for_fixed.take(sizes.fixed, aligns.fixed)?;
        let Some(variables) = for_variables.take(sizes.variables, aligns.variables) else {
            for_fixed.give_back(fixed);
            return None;
        };
        Some(Memory { pool: self.clone(), fixed, variables, is_sealed: false })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: no unit is left in it.
        unsafe { libc::munmap(pointer(self.mapping.start).cast(), self.mapping.len()) };
    }
}

#[derive(Default)]
pub(super) struct Pools {
    /// The one that was used last is last.
    shared: Vec<Arc<Pool>>,
    /// The pages that were last asked for ahead of their use.
    populated: Range<usize>,
}

impl Pools {
    /// The variables are zeros, and the fixed part holds anything.
    pub fn allocate(&mut self, sizes: Sizes, aligns: Sizes) -> io::Result<Memory> {
        // SAFETY: it only asks.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let aligns = Sizes { fixed: aligns.fixed.max(page), variables: aligns.variables.max(GRAIN) };
        let sizes = Sizes {
            fixed: sizes.fixed.max(1).next_multiple_of(page),
            variables: sizes.variables.next_multiple_of(GRAIN),
        };
        let room = Sizes {
            fixed: sizes.fixed + aligns.fixed - page,
            variables: (sizes.variables + aligns.variables).next_multiple_of(page),
        };
        if room.fixed + room.variables > LARGEST_SHARING_UNIT {
            return Ok(Pool::map(room)?.take(sizes, aligns).expect("the pool was made to fit"));
        }
        let found =
            self.shared.iter().enumerate().rev().find_map(|(index, pool)| Some((index, pool.take(sizes, aligns)?)));
        let Some((index, mut memory)) = found else {
            let pool = Pool::map(POOL)?;
            // SAFETY: it changes no contents. A huge page would be cleared whole, and then split by the first seal.
            unsafe { libc::madvise(pointer(pool.mapping.start).cast(), pool.mapping.len(), libc::MADV_NOHUGEPAGE) };
            self.shared.push(pool);
            return Ok(self.shared[self.shared.len() - 1].take(sizes, aligns).expect("a small unit fits a new pool"));
        };
        self.shared[index..].rotate_left(1);
        self.populate_from(&memory);
        memory.parts()[1].fill(0);
        Ok(memory)
    }

    /// Asking for several pages at once is quicker than a fault for each.
    fn populate_from(&mut self, Memory { fixed, pool, .. }: &Memory) {
        let is_at_frontier = locked(&pool.gaps)[0].0.last().is_some_and(|gap| gap.start == fixed.end);
        if is_at_frontier && !self.populated.contains(&fixed.start) {
            self.populated = fixed.start..(fixed.start + POPULATED_AT_ONCE).min(pool.mapping.end);
            // SAFETY: it changes no contents. An older kernel just refuses it, as any does for a page that is sealed.
            unsafe { libc::madvise(pointer(fixed.start).cast(), self.populated.len(), libc::MADV_POPULATE_WRITE) };
        }
    }

    /// Unmaps the pools that hold no unit, but for the one that the next unit would take.
    pub fn release(&mut self, memory: Memory) {
        let is_last_unit = Arc::strong_count(&memory.pool) == 2;
        if is_last_unit && let Some((_, others)) = self.shared.split_last() {
            others.iter().position(|pool| Arc::ptr_eq(pool, &memory.pool)).map(|index| self.shared.remove(index));
        }
    }
}

/// That of one unit.
pub(super) struct Memory {
    pool: Arc<Pool>,
    pub fixed: Range<usize>,
    pub variables: Range<usize>,
    is_sealed: bool,
}

impl Memory {
    /// The fixed part, and the variables.
    pub fn parts(&mut self) -> [&mut [u8]; 2] {
        assert!(!self.is_sealed);
        [&self.fixed, &self.variables].map(|part| match part.len() {
            0 => &mut [],
            // SAFETY: both are mapped and writable, and no code has their addresses yet.
            length => unsafe { slice::from_raw_parts_mut(pointer(part.start), length) },
        })
    }

    /// Makes the fixed part executable, and no longer writable.
    pub fn seal(&mut self) -> io::Result<()> {
        machine::publish_code(self.parts()[0]);
        self.protect(libc::PROT_EXEC).map(|()| self.is_sealed = true)
    }

    fn protect(&self, besides_reading: i32) -> io::Result<()> {
        // SAFETY: the pages are this unit's alone, and nothing is using them.
        match unsafe {
            libc::mprotect(pointer(self.fixed.start).cast(), self.fixed.len(), libc::PROT_READ | besides_reading)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if Arc::strong_count(&self.pool) == 1 {
            return;
        }
        // The kernel may refuse to split a mapping. Those pages then wait for the end of their pool.
        let is_writable = !self.is_sealed || self.protect(libc::PROT_WRITE).is_ok();
        let [for_fixed, for_variables] = &mut *locked(&self.pool.gaps);
        for_fixed.give_back(if is_writable { self.fixed.clone() } else { 0..0 });
        for_variables.give_back(self.variables.clone());
    }
}
