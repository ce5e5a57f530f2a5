//! The objects that C holds by pointer, and that go when their owner does.

use std::sync::Mutex;

use rustc_hash::FxHashSet;
use vct_ir::support::lock::locked;

pub(crate) struct Owned<T>(Mutex<FxHashSet<*mut T>>);

impl<T> Default for Owned<T> {
    fn default() -> Self {
        Owned(Mutex::default())
    }
}

impl<T> Owned<T> {
    pub(crate) fn adopt(&self, object: T) -> *mut T {
        let pointer = Box::into_raw(Box::new(object));
        locked(&self.0).insert(pointer);
        pointer
    }

    /// Gives an object up, if it is one of these.
    ///
    /// # Safety
    ///
    /// Nothing uses the pointer again.
    pub(crate) unsafe fn release(&self, object: *mut T) -> Option<Box<T>> {
        // SAFETY: it came from `adopt`, and leaves the set just once.
        locked(&self.0).take(&object).map(|object| unsafe { Box::from_raw(object) })
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: each came from `adopt`, and the header says that it does not outlive its owner.
        locked(&self.0).drain().for_each(|object| drop(unsafe { Box::from_raw(object) }));
    }
}
