//! The tables of libVCT, and everything that fills them. Front ends depend on `vct-codegen`, which re-exports
//! the public parts.

#![deny(missing_docs)]

#[doc(hidden)]
pub mod arena;
#[doc(hidden)]
pub mod assembly;
pub mod config;
pub mod container;
pub mod context;
pub mod diag;
#[doc(hidden)]
pub mod fault;
#[doc(hidden)]
pub mod features;
#[doc(hidden)]
pub mod float_mode;
pub mod hir;
#[doc(hidden)]
pub mod import;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod parallel;
#[doc(hidden)]
pub mod safeguards;
#[doc(hidden)]
pub mod table;
#[doc(hidden)]
pub mod target;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod timing;
pub mod traits;
#[doc(hidden)]
pub mod vir;
