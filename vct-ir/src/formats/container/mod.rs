//! Stored libraries and units. `docs/containers.md` gives their bytes.
//!
//! A library (`.vctlib`) holds declarations and checked bodies, and is given to a context with
//! [`Context::add_library`](crate::context::Context::add_library). A [`Unit`] (`.vctunit`) holds one compiled module.

mod inspect;
mod select;
mod unit;
mod write;

#[doc(hidden)]
pub use crate::hir::stored::frame::Kind;
#[doc(inline)]
pub use crate::hir::stored::frame::VERSION;
pub use inspect::inspect;
pub use unit::{Entry, Field, Part, PartKind, Section, Unit};
#[doc(hidden)]
pub use unit::{UnitHead, source_hash};
#[doc(hidden)]
pub use write::write_library;

use crate::diag::{Code, Diagnostic};
use crate::target::Target;

/// Checks that the container `name` was built for the target that is wanted.
#[doc(hidden)]
pub fn check_target(name: &str, triple: &str, wanted: Target) -> Result<(), Diagnostic> {
    if triple == wanted.triple() {
        return Ok(());
    }
    let message =
        format!("`{name}` is for the target `{}`, and this build is for `{}`", triple.escape_debug(), wanted.triple());
    Err(Diagnostic::error(Code::WrongTarget, message).with_remedy("build it again for this target"))
}
