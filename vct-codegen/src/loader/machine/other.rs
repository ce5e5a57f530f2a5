//! A host on which no JIT is made.

use super::{OwnWords, STUB_SIZE, Strings};

pub const IS_SUPPORTED: bool = false;

fn absent() -> ! {
    unreachable!("no JIT is made on this architecture")
}

pub fn thread_pointer() -> usize {
    absent()
}

pub fn own_words() -> OwnWords {
    absent()
}

pub unsafe fn enter(_: i32, _: Strings, _: Strings, _: usize) -> i32 {
    absent()
}

pub fn stub(_: usize, _: Option<(usize, usize)>) -> [u8; STUB_SIZE] {
    absent()
}

pub fn publish_code(_: &[u8]) {
    absent()
}
