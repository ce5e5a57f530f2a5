//! Where a C library keeps its globals, and what that asks of each of its functions.

use vct_ir::vir::SymbolId;

pub(crate) struct Instances {
    /// The thread's current instance.
    pub current: SymbolId,
    /// How many calls that count are under way on the thread.
    pub depth: SymbolId,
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
    }
}
