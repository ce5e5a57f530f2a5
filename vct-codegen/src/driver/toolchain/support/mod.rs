//! Supplies, as C, what a system's own libraries lack or get wrong.

use std::fs;
use std::path::PathBuf;

use vct_ir::diag::Diagnostic;

use super::Toolchain;
use crate::driver::files::output::cannot_write;

#[derive(Clone, Copy)]
pub(super) enum Support {
    /// For WASI. Debian builds clang's own library with canaries, so even a division of 128 bits may need this.
    Canary,
    /// For a DLL.
    ThreadLocals,
}

impl Toolchain<'_> {
    /// `objects`, and after them one that has the support.
    pub(super) fn with_support(&self, objects: &[PathBuf], support: Support) -> Result<Vec<PathBuf>, Diagnostic> {
        let (name, text) = match support {
            Support::Canary => ("canary.c", include_str!("canary.c")),
            Support::ThreadLocals => ("thread_locals.c", include_str!("thread_locals.c")),
        };
        let source = self.scratch.join(name);
        fs::write(&source, text).map_err(|error| cannot_write("a temporary file", &error))?;
        let (mut command, object) = (self.command(), source.with_extension("o"));
        command.args(["-c", "-O2", "-w"]).arg(&source);
        self.run(command, &object, &format!("compiling `{name}`"))?;
        Ok([objects, &[object]].concat())
    }
}
