//! Arena allocators that are written in C.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use vct_codegen::context::ArenaAllocator;

/// The source of memory for one arena. libVCT asks for large chunks, one call at a time, but from any of its threads.
#[repr(C)]
pub struct vct_allocator {
    /// Passed to each of the functions.
    pub state: *mut c_void,
    /// Returns uninitialised memory that lasts until the next `reset` or `destroy`, or null when there is no more.
    pub allocate: Option<unsafe extern "C" fn(state: *mut c_void, size: usize, alignment: usize) -> *mut c_void>,
    /// Takes back everything allocated so far. The allocator will be used again. May be null.
    pub reset: Option<unsafe extern "C" fn(state: *mut c_void)>,
    /// Takes back everything allocated so far. This is the last call. May be null.
    pub destroy: Option<unsafe extern "C" fn(state: *mut c_void)>,
}

/// Fills in `allocator`, which starts zeroed, for a new arena. Leaving `allocate` null means that there is no memory.
pub type vct_allocator_factory = Option<unsafe extern "C" fn(user: *mut c_void, allocator: *mut vct_allocator)>;

/// One that a factory has filled in. Safe code can fill in a `vct_allocator` too, so that alone promises nothing.
struct Filled(vct_allocator);

// SAFETY: the header says that its functions are called from any thread.
unsafe impl Send for Filled {}

// SAFETY: the header asks of `allocate` what the trait does.
unsafe impl ArenaAllocator for Filled {
    fn allocate(&mut self, size: usize, alignment: usize) -> Option<NonNull<u8>> {
        // SAFETY: the factory gave this function for this state.
        let memory = unsafe { (self.0.allocate?)(self.0.state, size, alignment) };
        NonNull::new(memory.cast::<u8>()).filter(|memory| memory.addr().get().is_multiple_of(alignment))
    }

    fn reset(&mut self) {
        // SAFETY: as in `allocate`.
        self.0.reset.inspect(|reset| unsafe { reset(self.0.state) });
    }

    fn destroy(&mut self) {
        // SAFETY: as in `allocate`.
        self.0.destroy.inspect(|destroy| unsafe { destroy(self.0.state) });
    }
}

pub(crate) struct Factory {
    pub(crate) fill: unsafe extern "C" fn(*mut c_void, *mut vct_allocator),
    pub(crate) user: *mut c_void,
}

// SAFETY: it is called only by the threads that the C caller uses its context on.
unsafe impl Send for Factory {}
// SAFETY: as for `Send`.
unsafe impl Sync for Factory {}

impl Factory {
    pub(crate) fn make(&self) -> Box<dyn ArenaAllocator> {
        let mut allocator = vct_allocator { state: ptr::null_mut(), allocate: None, reset: None, destroy: None };
        // SAFETY: the C caller gave this function for this `user`.
        unsafe { (self.fill)(self.user, &raw mut allocator) };
        if allocator.allocate.is_none() {
            (allocator.reset, allocator.destroy) = (None, None);
        }
        Box::new(Filled(allocator))
    }
}
