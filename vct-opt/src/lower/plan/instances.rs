//! Where a C library keeps its globals, and what that asks of each of its functions.

use vct_ir::vir::SymbolId;

pub(crate) const RECURSION_WORDS: u32 = 4;

pub(crate) struct Instances {
    /// The thread's current instance.
    pub current: SymbolId,
    /// What the thread knows of its recursion: [`RECURSION_WORDS`] words, which `function/recursion.rs` describes.
    pub depth: SymbolId,
    /// By item: the bytes of stack that the function and its callees may take before the stack is measured again.
    pub stack_needs: Vec<u64>,
    /// By symbol: where a global is in an instance.
    pub offsets: Vec<Option<u64>>,
    /// By item.
    pub duties: Vec<Duties>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub(crate) struct Duties: u8 {
        /// Its globals are the instance's. Without this, a global's name means the pattern for new instances.
        const LOADS_INSTANCE = 1;
        /// It may be called when no instance is current.
        const CHECKS_INSTANCE = 1 << 1;
        /// It may be part of a recursion.
        const COUNTS_DEPTH = 1 << 2;
        /// Every panic beneath it comes back as a result, so it can leave the thread's panic state alone.
        const IS_SEALED = 1 << 3;
        /// The host calls it, perhaps after leaving an earlier call by `longjmp`.
        const RESTARTS_DEPTH = 1 << 4;
    }
}
