//! All that the loader knows of the host's architecture: fields, stubs, the thread pointer and the instruction cache.

#![allow(unsafe_code, reason = "it reads the thread pointer")]

use crate::backend::resident::Field;

/// What a field is worked out from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Address,
    /// The address of a function, or of a stub that leads there.
    Callee,
    /// A table's entry that holds the address.
    Entry,
    /// One that holds a thread-local's offset from the thread pointer.
    OffsetEntry,
    /// One that `__tls_get_addr` takes.
    Descriptor,
}

/// Code and the data that it names must be within this many bytes of each other.
pub(super) const REACH: usize = 1 << 31;
pub(super) const STUB_SIZE: usize = 32;

pub(super) fn need_of(field: Field) -> Need {
    match field {
        Field::Absolute32 | Field::Absolute64 | Field::Relative32 | Field::Relative64 => Need::Address,
        Field::Call => Need::Callee,
        Field::GotEntry | Field::GotLoad => Need::Entry,
        Field::ThreadEntry => Need::OffsetEntry,
        Field::ThreadDescriptor => Need::Descriptor,
        Field::ThreadOffset | Field::ThreadBlockOffset => unreachable!("no loaded section of a unit has {field:?}"),
    }
}

/// Makes the field at the start of `bytes`, whose address is `at`, refer to `target`. It fails if that is too far.
pub(super) fn fill(field: Field, bytes: &mut [u8], at: usize, target: usize) -> Option<()> {
    let distance = target.wrapping_sub(at) as i64;
    match field {
        Field::Absolute64 | Field::ThreadBlockOffset => bytes[..8].copy_from_slice(&target.to_le_bytes()),
        Field::Relative64 => bytes[..8].copy_from_slice(&distance.to_le_bytes()),
        Field::Absolute32 | Field::ThreadOffset => {
            bytes[..4].copy_from_slice(&u32::try_from(target).ok()?.to_le_bytes())
        }
        Field::Relative32
        | Field::Call
        | Field::GotEntry
        | Field::GotLoad
        | Field::ThreadEntry
        | Field::ThreadDescriptor => bytes[..4].copy_from_slice(&i32::try_from(distance).ok()?.to_le_bytes()),
    }
    Some(())
}

/// Code that jumps to `function`, perhaps with a value as its argument at one of the first five positions.
pub(super) fn stub(function: usize, argument: Option<(usize, usize)>) -> [u8; STUB_SIZE] {
    const LANDING_PAD: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
    const LOAD_ARGUMENT: [[u8; 2]; 5] = [[0x48, 0xbf], [0x48, 0xbe], [0x48, 0xba], [0x48, 0xb9], [0x49, 0xb8]];
    const JUMP_THROUGH_NEXT_WORD: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];
    const TRAP: u8 = 0xcc;
    let (mut code, mut length) = ([TRAP; STUB_SIZE], 0);
    let mut put = |bytes: &[u8]| {
        code[length..][..bytes.len()].copy_from_slice(bytes);
        length += bytes.len();
    };
    if let Some((position, value)) = argument {
        put(&LANDING_PAD);
        put(&LOAD_ARGUMENT[position]);
        put(&value.to_le_bytes());
    }
    put(&JUMP_THROUGH_NEXT_WORD);
    put(&function.to_le_bytes());
    code
}

/// Makes the processors see code that has just been written. On x86-64 they do already.
pub(super) fn publish_code(_: &[u8]) {}

/// C strings, and then a null.
pub(super) type Strings = *mut *mut std::ffi::c_char;

pub(super) use host::*;

#[cfg(target_arch = "x86_64")]
mod host {
    use std::arch::{asm, naked_asm};
    use std::ffi::c_int;

    use super::Strings;

    pub const IS_SUPPORTED: bool = true;

    #[inline]
    pub fn thread_pointer() -> usize {
        let pointer;
        // SAFETY: the first word of a thread's block holds its address.
        unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
        pointer
    }

    #[repr(C)]
    pub struct OwnWords {
        /// From the thread pointer.
        pub offset: isize,
        /// It equals `offset` just if that is the same in every thread.
        pub fixed_offset: isize,
    }

    /// Finds 32 bytes of this thread that start as zeros.
    ///
    /// They are reached through a TLS descriptor, so the system's loader gives them a fixed offset whenever it has room, but
    /// never refuses to load libVCT for want of it. The descriptor's second word is then that offset. In an executable, the
    /// linker puts the offset, which is negative, in place of the descriptor's address.
    #[unsafe(naked)]
    pub extern "C" fn own_words() -> OwnWords {
        naked_asm!(
            ".pushsection .tbss.vct_jit, \"awT\", @nobits",
            ".balign 8",
            "vct_jit_words: .zero 32",
            ".popsection",
            ".cfi_startproc",
            "push %rbx",
            ".cfi_adjust_cfa_offset 8",
            ".cfi_offset %rbx, -16",
            "lea vct_jit_words@tlsdesc(%rip), %rax",
            "mov %rax, %rbx",
            "call *vct_jit_words@tlscall(%rax)",
            "mov %rbx, %rdx",
            "test %rbx, %rbx",
            "js 2f",
            "mov 8(%rbx), %rdx",
            "2: pop %rbx",
            ".cfi_adjust_cfa_offset -8",
            ".cfi_restore %rbx",
            "ret",
            ".cfi_endproc",
            options(att_syntax)
        )
    }

    /// Calls `function` from a frame that unwinders take for the outermost, so that `pthread_exit` never meets one of Rust's.
    #[unsafe(naked)]
    pub unsafe extern "C" fn enter(count: c_int, arguments: Strings, environment: Strings, function: usize) -> c_int {
        naked_asm!(".cfi_startproc", ".cfi_undefined rip", "push rax", "call rcx", "pop rcx", "ret", ".cfi_endproc")
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod host {
    pub const IS_SUPPORTED: bool = false;

    pub struct OwnWords {
        pub offset: isize,
        pub fixed_offset: isize,
    }

    pub unsafe fn enter(_: i32, _: super::Strings, _: super::Strings, _: usize) -> i32 {
        unreachable!("no JIT is made on this architecture")
    }

    pub fn thread_pointer() -> usize {
        unreachable!("no JIT is made on this architecture")
    }

    pub fn own_words() -> OwnWords {
        unreachable!("no JIT is made on this architecture")
    }
}
