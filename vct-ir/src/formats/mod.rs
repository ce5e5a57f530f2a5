//! The files that a module is read from and written to.

pub mod container;
#[doc(hidden)]
pub mod llvm;
#[doc(hidden)]
pub mod text;
