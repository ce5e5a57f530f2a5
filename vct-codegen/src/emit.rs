//! One call from a module to a back end's text.

use std::io::Write;

use crate::config::{Backend, Config};
use crate::diag::Diagnostics;
use crate::driver::{Build, Product, Report};
use crate::hir::Module;

/// The C back end. It writes GNU C11 that needs no header and no flag.
pub mod c {
    use super::*;

    /// Compiles `module` and writes it as one C file, whichever back end `config` names.
    ///
    /// # Errors
    ///
    /// The module's errors, in which case nothing is written, or that of `out`.
    pub fn emit(module: &Module, config: &Config, out: &mut dyn Write) -> Result<Report, Diagnostics> {
        write_text(module, config, Backend::C, out)
    }
}

/// The LLVM IR back end. It writes the textual subset that LLVM 15 to 22 all accept.
pub mod llvm {
    use super::*;

    /// Compiles `module` and writes it as one LLVM module, whichever back end `config` names.
    ///
    /// # Errors
    ///
    /// The module's errors, in which case nothing is written, or that of `out`.
    pub fn emit(module: &Module, config: &Config, out: &mut dyn Write) -> Result<Report, Diagnostics> {
        write_text(module, config, Backend::Llvm, out)
    }
}

fn write_text(module: &Module, config: &Config, backend: Backend, out: &mut dyn Write) -> Result<Report, Diagnostics> {
    let mut config = config.clone();
    Build::new(config.set_backend(backend)).module(module).write_to(Product::Text, out)
}
