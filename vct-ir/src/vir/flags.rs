//! The flags of a row. They share one byte, and each family of opcodes reads that byte through a type of its own.

use super::{Op, Properties};
use crate::hir::Ordering;

/// The flags of one family of opcodes.
pub trait RowFlags: bitflags::Flags<Bits = u8> + Copy {
    /// Whether rows with this opcode have flags of this type. Debug builds check it at every read and write.
    fn belong_to(op: Op) -> bool;
}

bitflags::bitflags! {
    /// What a pure row promises about its operands. A broken promise gives poison, so dropping one is always right.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Promises: u8 {
        const NO_SIGNED_WRAP = 1;
        const NO_UNSIGNED_WRAP = 1 << 1;
        const EXACT = 1 << 2;
        const ZERO_IS_POISON = 1 << 3;
        const FAST_MATH = 1 << 4;
        const IN_BOUNDS = 1 << 5;
    }

    /// Of a load, a store, a bulk or atomic operation, a fence or inline assembly. The other bits hold the alignment
    /// of a bulk operation, or the orderings of an atomic one.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemoryFlags: u8 {
        const VOLATILE = 1;
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct CallFlags: u8 {
        /// The call returns and touches no memory.
        const PURE = 1;
        /// The call returns and writes no memory.
        const READ_ONLY = 1 << 1;
        const COLD = 1 << 2;
        const RETURNS_TWICE = 1 << 3;
        const INLINE = 1 << 4;
        const NO_INLINE = 1 << 5;
        const NO_BUILTIN = 1 << 6;
        /// The callee cannot reach the caller's stack, as LLVM's `tail` promises.
        const TAIL = 1 << 7;
        /// The callee takes over the caller's frame and returns in its place, so the rest of the block never runs. Such a
        /// call has the caller's signature, and neither it nor its function is ever inlined.
        const MUST_TAIL = Self::TAIL.bits() | Self::NO_INLINE.bits();
    }

    /// Whether a `Branch` is expected to go to its first successor.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct BranchHint: u8 {
        const LIKELY = 1;
        const UNLIKELY = 1 << 1;
    }
}

impl RowFlags for Promises {
    fn belong_to(op: Op) -> bool {
        op.has(Properties::PURE)
    }
}

impl RowFlags for MemoryFlags {
    fn belong_to(op: Op) -> bool {
        (Op::Load..=Op::SignalFence).contains(&op) || op == Op::Asm
    }
}

impl RowFlags for CallFlags {
    fn belong_to(op: Op) -> bool {
        op == Op::Call
    }
}

impl RowFlags for BranchHint {
    fn belong_to(op: Op) -> bool {
        op == Op::Branch
    }
}

impl BranchHint {
    /// The hint for the opposite condition.
    #[inline]
    pub fn inverted(self) -> BranchHint {
        if self.is_empty() { self } else { self ^ BranchHint::all() }
    }
}

impl MemoryFlags {
    /// For a `Copy`, `Move` or `Fill` whose addresses all have this alignment.
    pub fn with_alignment(self, align: u64) -> MemoryFlags {
        MemoryFlags::from_bits_retain(self.bits() & 1 | (align.ilog2().min(7) as u8) << 1)
    }

    pub fn alignment(self) -> u64 {
        1 << (self.bits() >> 1 & 7)
    }

    /// For an atomic operation. Only `CompareExchange` uses the second ordering.
    pub fn for_atomic(ordering: Ordering, on_failure: Ordering) -> MemoryFlags {
        MemoryFlags::from_bits_retain((ordering as u8) << 1 | (on_failure as u8) << 4)
    }

    pub fn ordering(self) -> Ordering {
        Ordering::ALL[usize::from(self.bits() >> 1 & 7)]
    }

    pub fn failure_ordering(self) -> Ordering {
        Ordering::ALL[usize::from(self.bits() >> 4 & 7)]
    }
}
