//! The tables of libVCT, and everything that fills them. Front ends depend on `vct-codegen`, which re-exports
//! the public parts.

pub mod config;
pub mod diag;
pub mod limits;
pub mod target;
#[doc(hidden)]
pub mod timing;
