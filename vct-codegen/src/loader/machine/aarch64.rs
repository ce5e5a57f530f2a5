//! An AArch64 host.

use std::arch::{asm, naked_asm};
use std::ffi::c_int;

use super::{OwnWords, STUB_SIZE, Strings};

#[inline]
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, nomem, preserves_flags)) };
    pointer
}

/// The descriptor's second word is the offset, if that is fixed. In an executable, the linker takes the call out, which leaves
/// the link register as it was.
#[unsafe(naked)]
pub extern "C" fn own_words() -> OwnWords {
    naked_asm!(
        ".pushsection .tbss.vct_jit, \"awT\", @nobits",
        ".balign 8",
        ".type vct_jit_words, @tls_object",
        "vct_jit_words: .zero 32",
        ".popsection",
        ".cfi_startproc",
        "hint #34",
        "str x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x30, -16",
        "mov x30, #0",
        "adrp x0, :tlsdesc:vct_jit_words",
        "ldr x2, [x0, :tlsdesc_lo12:vct_jit_words]",
        "add x0, x0, :tlsdesc_lo12:vct_jit_words",
        "mov x3, x0",
        ".tlsdesccall vct_jit_words",
        "blr x2",
        "mov x1, x0",
        "cbz x30, 2f",
        "ldr x1, [x3, #8]",
        "2: ldr x30, [sp], #16",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn enter(count: c_int, arguments: Strings, environment: Strings, function: usize) -> c_int {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined x30",
        "hint #34",
        "str x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        "blr x3",
        "ldr x30, [sp], #16",
        ".cfi_def_cfa_offset 0",
        "ret",
        ".cfi_endproc",
    )
}

/// Four instructions, and then the two words that they load.
pub fn stub(function: usize, argument: Option<(usize, usize)>) -> [u8; STUB_SIZE] {
    const LANDING_PAD: u32 = 0xd503_245f;
    const NO_OPERATION: u32 = 0xd503_201f;
    const JUMP_THROUGH_X16: u32 = 0xd61f_0200;
    let load = |register: usize, words_ahead: u32| 0x5800_0000 | words_ahead << 5 | register as u32;
    let load_argument = argument.map_or(NO_OPERATION, |(position, _)| load(position, 3));
    let code = [LANDING_PAD, load_argument, load(16, 4), JUMP_THROUGH_X16];
    bytemuck::cast([code, bytemuck::cast([argument.map_or(0, |(_, value)| value as u64), function as u64])])
}

/// The instruction cache does not follow stores, and another processor may have fetched what an earlier unit had here.
pub fn publish_code(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    const SYNCHRONISE_CORES: c_int = 1 << 5;
    const REGISTER_FOR_THAT: c_int = 1 << 6;
    // SAFETY: no call changes any memory. A kernel without the barrier refuses both commands.
    unsafe {
        __clear_cache(code.as_ptr_range().start, code.as_ptr_range().end);
        let membarrier = |command: c_int| libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0;
        // The barrier is refused until the process has registered, which it then need not do again.
        if !membarrier(SYNCHRONISE_CORES) && membarrier(REGISTER_FOR_THAT) {
            membarrier(SYNCHRONISE_CORES);
        }
    }
}
