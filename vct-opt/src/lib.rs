//! From HIR to optimised VIR. Front ends depend on `vct-codegen`, which re-exports the one public type.
//!
//! Each module imports only those before it: `ssa`, `lower`, `comptime`, `hir`, `c_library`, `schedule`, `compilation`.

#![forbid(unsafe_code)]

/// Declares a struct of scratch tables, each of which starts empty in an arena.
macro_rules! scratch {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident { $($(#[$doc:meta])* $field:ident: $ty:ty,)+ }) => {
        $(#[$attribute])*
        $visibility struct $name { $($(#[$doc])* $field: $ty,)+ }

        impl $name {
            $visibility fn new(arena: &vct_ir::support::arena::Arena) -> $name {
                $name { $($field: <$ty>::new(arena),)+ }
            }
        }
    };
}

mod c_library;
mod compilation;
mod comptime;
mod hir;
mod lower;
mod schedule;
mod ssa;

pub use crate::hir::Outcome;

/// All that `vct-codegen`, the fuzzer and the benches use.
#[doc(hidden)]
pub mod internal {
    pub use crate::c_library::CLibrary;
    pub use crate::compilation::{Compiled, Extras, compile, prepare};
    pub use crate::comptime::Ending;
    pub use crate::hir::{Findings, Prepared};
    pub use crate::lower::finish::reservations::Reservation;
    pub use crate::lower::plan::locator::Locator;
    pub use crate::ssa::frame::{Frame, SMALLEST_SHARED_FRAME, hidden_bytes, may_pass_guard, slot_bytes};
    pub use crate::ssa::liveness::{for_each_referent, owner};
}
