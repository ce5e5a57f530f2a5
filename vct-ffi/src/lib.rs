//! The C API: a shim that marshals arguments, converts handles and translates errors.
//!
//! `include/vctc.h` is made from this crate by `cargo xtask header`, so the doc comments here are written for C
//! programmers. A pointer that may be null is an `Option` of a reference, and a string is a type whose validity the C
//! caller promises, which leaves `unsafe` to arrays, callbacks and the ends of lifetimes.

#![allow(non_camel_case_types, reason = "these are the names in the header")]
#![allow(clippy::missing_safety_doc, reason = "one contract, at the top of the header, covers every function")]

// The header lists the functions in this order.
mod boundary;
pub mod enumerations;
mod handles;
mod owned;
mod runtime;
mod strings;
mod version;

mod allocator;
mod config;
mod context;
mod diagnostics;
mod module;
mod traits;
mod types;

mod items;

mod generics;
mod reflection;

mod builder;
mod expressions;
mod statements;

mod build;
mod containers;
mod outcomes;

mod jit;

pub use allocator::*;
pub use boundary::vct_status;
pub use build::*;
pub use builder::*;
pub use config::*;
pub use containers::*;
pub use context::*;
pub use diagnostics::*;
pub use expressions::*;
pub use generics::*;
pub use handles::*;
pub use items::*;
pub use jit::*;
pub use module::*;
pub use outcomes::*;
pub use reflection::*;
pub use statements::*;
pub use strings::*;
pub use traits::*;
pub use types::*;
pub use version::*;
