//! Turns a panic inside libVCT into a diagnostic.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::support::arena::OutOfMemory;
use vct_ir::support::fault::Fault;

/// Runs `work`, reporting an exhausted arena as `Code::OutOfMemory` and any other panic as `Code::Internal`.
pub fn catch_faults<T>(work: impl FnOnce() -> Result<T, Diagnostics>) -> Result<T, Diagnostics> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(describe(payload)))
}

#[cold]
fn describe(payload: Box<dyn Any + Send>) -> Diagnostics {
    if payload.is::<OutOfMemory>() {
        return Diagnostic::error(Code::OutOfMemory, "out of memory")
            .with_remedy("allow more memory, use fewer threads, or split the module")
            .into();
    }
    Diagnostic::from(Fault::of_panic(payload)).into()
}
