//! Where a C library keeps its globals, and what that asks of each of its functions.

use vct_ir::hir::tables::ItemId;
use vct_ir::vir::SymbolId;

pub(crate) const RECURSION_WORDS: u32 = 4;

/// The stack that every check leaves for the C library, the host's callbacks, signals, and raising the panic.
pub(crate) const STACK_RESERVE: u64 = 32 << 10;

/// The bytes of stack that must be left.
#[derive(Default)]
pub(crate) struct StackNeeds {
    /// By item, on entry to a function that may recur: enough to reach the next check.
    pub on_entry: Vec<u64>,
    /// The functions whose callers check for them, in order.
    pub large: Vec<LargeCallee>,
}

/// A function that may take too much stack to check in time for itself.
pub(crate) struct LargeCallee {
    /// As a call names it.
    pub item: ItemId,
    /// What its callees may take before the next check.
    pub beneath: u64,
}

impl StackNeeds {
    /// The function's place in `large`.
    pub fn find_large(&self, item: ItemId) -> Option<usize> {
        self.large.binary_search_by_key(&item, |callee| callee.item).ok()
    }
}

pub(crate) struct Instances {
    /// The thread's current instance.
    pub current: SymbolId,
    /// What the thread knows of its recursion: [`RECURSION_WORDS`] words, which `function/recursion.rs` describes.
    pub depth: SymbolId,
    pub stack_needs: StackNeeds,
    /// A `u64` for each large callee, which `finish/stack_needs.rs` fills in.
    pub call_needs: SymbolId,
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
        /// It measures the stack before each `@alloca`, and each call of a function that needs much.
        const CHECKS_GROWTH = 1 << 5;
    }
}
