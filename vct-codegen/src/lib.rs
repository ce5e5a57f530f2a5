//! libVCT is the middle and back of a compiler. A front end hands it typed, structured code, and it hands back
//! optimised C or LLVM IR, or drives the system compiler to an object or an executable.

#[doc(hidden)]
pub mod c;
pub mod driver;
#[doc(hidden)]
pub mod emit;
#[doc(hidden)]
pub mod llvm;

pub use vct_ir::{config, context, diag, hir, limits, traits};
