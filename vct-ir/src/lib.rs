//! The tables of libVCT, and everything that fills them. Front ends depend on `vct-codegen`, which re-exports
//! the public parts.

#![deny(unsafe_code)]
#![deny(missing_docs)]

pub mod config;
pub mod context;
pub mod diag;
pub mod formats;
pub mod hir;
#[doc(hidden)]
pub mod support;
#[doc(hidden)]
pub mod target;
pub mod traits;
#[doc(hidden)]
pub mod vir;
