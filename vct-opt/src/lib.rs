//! From HIR to optimised VIR. Front ends depend on `vct-codegen`, which re-exports the one public type.
//!
//! Each module imports only those before it: `ssa`, `lower`, `comptime`, `hir`, `c_library`, `schedule`, `compilation`.

#![forbid(unsafe_code)]

// First, so that the others see its `scratch!`.
#[macro_use]
mod ssa;

mod c_library;
mod compilation;
mod comptime;
mod hir;
mod lower;
mod schedule;

pub use crate::hir::Outcome;

/// All that `vct-codegen`, the fuzzer and the benches use.
#[doc(hidden)]
pub mod internal {
    pub use crate::c_library::CLibrary;
    pub use crate::compilation::{Compiled, Extras, compile, prepare};
    pub use crate::comptime::Ending;
    pub use crate::hir::hooks::counts_users;
    pub use crate::hir::{Findings, Prepared};
    pub use crate::lower::finish::reservations::Reservation;
    pub use crate::lower::plan::locator::Locator;
    pub use crate::lower::plan::namesakes::PREFIX as NAMESAKE_PREFIX;
    pub use crate::lower::plan::residence::supplied_as;
    pub use crate::lower::plan::runtime;
    pub use crate::schedule::SpareBench;
    pub use crate::ssa::frame::{Frame, SMALLEST_SHARED_FRAME, hidden_bytes, may_pass_guard, slot_bytes};
    pub use crate::ssa::liveness::{for_each_referent, owner};
    pub use crate::ssa::passes::inline::{can_be_inlined, leaves_inlining_to_c};
}
