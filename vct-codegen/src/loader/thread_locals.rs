//! Finds a thread's copy of a variable, whether that belongs to a unit or to the host.
//!
//! The system's loader has no way to add thread-locals for a unit. So each thread makes its copy of a unit's block when it
//! first asks, and keeps it in a table of its own, which needs no lock. A copy whose unit has gone is freed when its table
//! next grows, or with its thread.

#![allow(unsafe_code, reason = "compiled code calls it, and it reads the system loader's tables")]

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::{ptr, slice};

use rustc_hash::FxHashMap;

use super::machine;
use super::process::Library;

/// What a unit's code finds a variable by. On x86-64 it passes this to `__tls_get_addr`, and on AArch64 to the first word.
#[repr(C)]
pub(super) struct Descriptor {
    offset_of: unsafe extern "C" fn(&Descriptor) -> usize,
    place: ThreadPlace,
}

impl Descriptor {
    pub fn new(place: ThreadPlace) -> Descriptor {
        Descriptor { offset_of: Descriptor::offset, place }
    }

    /// Stands in for `__tls_get_addr`.
    pub unsafe extern "C" fn address(&self) -> usize {
        // SAFETY: only a unit calls it, and that keeps what it uses.
        unsafe { find(&self.place) }
    }

    unsafe extern "C" fn offset(&self) -> usize {
        // SAFETY: as above.
        unsafe { self.address() }.wrapping_sub(machine::thread_pointer())
    }
}

#[derive(Clone, Copy)]
pub(super) enum ThreadPlace {
    /// At this distance from the thread pointer.
    Fixed(isize),
    /// At this offset in [`machine::own_words`].
    Own(isize),
    /// The system loader's number for a shared object, and an offset in that object's block.
    Loaded([usize; 2], Finder),
    /// The address of a [`Block`], and an offset in it.
    InUnit(usize, usize),
    /// A weak declaration that nothing defines.
    Nowhere,
}

/// The system's `__tls_get_addr`. It is looked up, since a static executable has none to link to.
type Finder = unsafe extern "C" fn(object_and_offset: &[usize; 2]) -> usize;

/// # Safety
///
/// The variable's unit or shared object must still be there.
pub(super) unsafe fn find(place: &ThreadPlace) -> usize {
    match *place {
        ThreadPlace::Fixed(offset) => machine::thread_pointer().wrapping_add_signed(offset),
        ThreadPlace::Own(offset) => machine::thread_pointer().wrapping_add_signed(machine::own_words().offset + offset),
        // SAFETY: the caller's promise.
        ThreadPlace::Loaded(ref index, finder) => unsafe { finder(index) },
        ThreadPlace::InUnit(block, offset) => {
            // SAFETY: only this thread uses its table.
            let known = unsafe { TABLE.get().as_ref() }.and_then(|table| table.copies.get(&block));
            // SAFETY: the caller's promise.
            known.map_or_else(|| unsafe { copy_of(&*ptr::with_exposed_provenance(block)) }, |copy| copy.start) + offset
        }
        ThreadPlace::Nowhere => 0,
    }
}

impl ThreadPlace {
    pub fn own(offset: isize) -> ThreadPlace {
        let words = machine::own_words();
        if words.offset == words.fixed_offset {
            ThreadPlace::Fixed(words.offset + offset)
        } else {
            ThreadPlace::Own(offset)
        }
    }

    /// The variable of the host whose copy for this thread is at `address`, if there is one.
    pub fn of_host(address: usize) -> Option<ThreadPlace> {
        struct Search {
            address: usize,
            finder: Option<Finder>,
            is_in_executable: bool,
            found: Option<ThreadPlace>,
        }
        unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
            // SAFETY: the loader describes an object, and hands on what it was given.
            let (object, search) = unsafe { (&*object, &mut *search.cast::<Search>()) };
            // SAFETY: as above.
            let headers = unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
            let size =
                headers.iter().find(|header| header.p_type == libc::PT_TLS).map_or(0, |header| header.p_memsz as usize);
            let is_executable = std::mem::take(&mut search.is_in_executable);
            if size == 0 {
                return 0;
            }
            // The loader may not have noted where the block is, for a thread that reached it by a fixed offset.
            let start = match (object.dlpi_tls_data.addr(), search.finder) {
                // SAFETY: the object is loaded, and has a block.
                (0, Some(finder)) => unsafe { finder(&[object.dlpi_tls_modid, 0]) },
                (start, _) => start,
            };
            let offset = search.address.wrapping_sub(start);
            search.found = (offset < size).then(|| match search.finder.filter(|_| !is_executable) {
                Some(finder) => ThreadPlace::Loaded([object.dlpi_tls_modid, offset], finder),
                None => ThreadPlace::Fixed(search.address.wrapping_sub(machine::thread_pointer()) as isize),
            });
            search.found.is_some().into()
        }
        let finder = Library::PROCESS.find(c"__tls_get_addr").map(ptr::with_exposed_provenance::<()>);
        // SAFETY: that is its type.
        let finder = finder.map(|finder| unsafe { std::mem::transmute::<*const (), Finder>(finder) });
        let mut search = Search { address, finder, is_in_executable: true, found: None };
        // SAFETY: `visit` takes a `Search`. The executable comes first.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        search.found
    }
}

/// The thread-locals of one unit.
pub(super) struct Block {
    itself: Weak<Block>,
    layout: Layout,
    /// Where the bytes that a copy starts with are. The rest is zeros.
    pattern: std::ops::Range<usize>,
}

impl Block {
    pub fn new(layout: Layout, pattern: std::ops::Range<usize>) -> Arc<Block> {
        Arc::new_cyclic(|itself| Block { itself: itself.clone(), layout, pattern })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: only this thread uses its table.
        unsafe { TABLE.get().as_mut() }.map(|table| table.copies.remove(&self.itself.as_ptr().addr()));
    }
}

struct BlockCopy {
    /// It also keeps any other block from having the same address.
    of: Weak<Block>,
    start: usize,
    layout: Layout,
}

impl Drop for BlockCopy {
    fn drop(&mut self) {
        // SAFETY: `copy_of` allocated it so.
        unsafe { alloc::dealloc(ptr::with_exposed_provenance_mut(self.start), self.layout) };
    }
}

#[derive(Default)]
struct Table {
    /// By the address of their block.
    copies: FxHashMap<usize, BlockCopy>,
    /// How many rounds of destructors its thread has been through.
    rounds: u32,
}

thread_local! {
    /// It has no destructor, since `finalize` functions and the destructors of keys run after those of thread-locals.
    static TABLE: Cell<*mut Table> = const { Cell::new(ptr::null_mut()) };
}

#[cold]
fn copy_of(block: &Block) -> usize {
    if TABLE.get().is_null() {
        TABLE.set(Box::into_raw(Box::default()));
        free_with_thread();
    }
    // SAFETY: only this thread uses its table. A block is not empty, and its pattern is no longer than it is.
    let (table, start) = unsafe {
        let start = alloc::alloc_zeroed(block.layout);
        if start.is_null() {
            alloc::handle_alloc_error(block.layout);
        }
        start.copy_from_nonoverlapping(ptr::with_exposed_provenance(block.pattern.start), block.pattern.len());
        (&mut *TABLE.get(), start.expose_provenance())
    };
    if table.copies.len() == table.copies.capacity() {
        table.copies.retain(|_, copy| copy.of.strong_count() > 0);
        table.copies.reserve(table.copies.len());
    }
    table
        .copies
        .insert(block.itself.as_ptr().addr(), BlockCopy { of: block.itself.clone(), start, layout: block.layout });
    start
}

fn free_with_thread() {
    /// POSIX promises this many, and the program's own destructors may use thread-locals in each.
    const ROUNDS: u32 = 4;
    /// One more than the key, or zero.
    static KEY: AtomicU32 = AtomicU32::new(0);
    unsafe extern "C" fn end_round(table: *mut c_void) {
        // SAFETY: it is this thread's table, which came from a box.
        let mut table = unsafe { Box::from_raw(table.cast::<Table>()) };
        table.rounds += 1;
        if table.rounds < ROUNDS {
            TABLE.set(Box::into_raw(table));
            free_with_thread();
        } else {
            TABLE.set(ptr::null_mut());
        }
    }
    let mut key = 0;
    // SAFETY: the key's values are tables. If no key is left, they outlive their threads.
    unsafe {
        if KEY.load(Ordering::Acquire) == 0
            && libc::pthread_key_create(&mut key, Some(end_round)) == 0
            && KEY.compare_exchange(0, key + 1, Ordering::AcqRel, Ordering::Acquire).is_err()
        {
            libc::pthread_key_delete(key);
        }
        KEY.load(Ordering::Acquire).checked_sub(1).map(|key| libc::pthread_setspecific(key, TABLE.get().cast()));
    }
}
