//! The files that a module is read from and written to.

pub mod container;
#[doc(hidden)]
pub mod llvm;
#[doc(hidden)]
pub mod text;

use crate::config::Config;
use crate::diag::Diagnostics;
use crate::hir::Module;

/// What a reader needs of a context.
#[doc(hidden)]
pub trait ModuleMaker {
    fn config(&self) -> &Config;

    fn module(&self, name: &str) -> Result<Module, Diagnostics>;
}
