//! Modules: making, reading, checking and printing them.

use std::ffi::c_void;
use std::ptr::NonNull;

use vct_codegen::diag::{Diagnostic, Diagnostics};
use vct_codegen::hir::Module;

use crate::boundary::{Fallback, guard, inject_fault};
use crate::context::with_context;
use crate::owned::Owned;
use crate::strings::Writer;
use crate::{vct_builder, vct_context, vct_status, vct_string, vct_write_fn};

/// A unit of compilation, in an arena of its own. Declare its items from one thread, since their order shows in the
/// output.
pub struct vct_module {
    /// Before the module, which they borrow.
    pub(crate) builders: Owned<vct_builder>,
    pub(crate) inner: Module,
    context: NonNull<vct_context>,
}

impl vct_module {
    fn context(&self) -> &vct_context {
        // SAFETY: a context outlives its modules.
        unsafe { self.context.as_ref() }
    }

    #[inline]
    pub(crate) fn inject_fault(&self, family: &str) {
        inject_fault(self.context().inner.config(), family);
    }

    pub(crate) fn status_of(module: &Module) -> vct_status {
        module.first_error().map_or(vct_status::VCT_OK, vct_status::of_error)
    }
}

/// Runs the body of an entry point whose errors the module keeps until it is verified.
#[inline]
pub(crate) fn with_module<'a, T: Fallback>(
    module: Option<&'a vct_module>,
    call: impl FnOnce(&'a Module) -> Result<T, Diagnostic>,
) -> T {
    let Some(module @ vct_module { inner, .. }) = module else { return T::fallback(vct_status::VCT_MISUSE) };
    let call = || {
        module.inject_fault("module");
        Ok(call(inner)?)
    };
    guard(call, |errors| errors.into_iter().for_each(|error| inner.add_error(error)))
}

pub(crate) fn with_module_status<'a>(
    module: Option<&'a vct_module>,
    call: impl FnOnce(&'a Module) -> Result<(), Diagnostic>,
) -> vct_status {
    with_module(module, |module| call(module).map(|()| vct_module::status_of(module)))
}

/// Runs the body of an entry point whose errors go straight to the context.
fn reporting(module: Option<&vct_module>, call: impl FnOnce(&Module) -> Result<(), Diagnostics>) -> vct_status {
    let Some(module) = module else { return vct_status::VCT_MISUSE };
    module.context().call(|| call(&module.inner).map(|()| vct_status::VCT_OK))
}

fn create(
    context: Option<&vct_context>,
    make: impl FnOnce(&vct_context) -> Result<Module, Diagnostics>,
) -> *mut vct_module {
    with_context(context, |context| {
        let module = vct_module { builders: Owned::default(), inner: make(context)?, context: context.into() };
        Ok(context.modules.adopt(module))
    })
}

/// Starts an empty module. On failure it returns null, and the context has a diagnostic.
///
/// The name is copied. The context owns the module, until `vct_module_destroy` or `vct_context_reset`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_module_create(context: Option<&vct_context>, name: vct_string) -> *mut vct_module {
    create(context, |context| context.inner.module(name.text("the module's name")?))
}

/// Reads a module from HIR text, which diagnostics and panics call `name`. On failure it returns null, and the context
/// has the diagnostics.
///
/// The strings are copied. The context owns the module, until `vct_module_destroy` or `vct_context_reset`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_module_parse(
    context: Option<&vct_context>,
    name: vct_string,
    text: vct_string,
) -> *mut vct_module {
    create(context, |context| context.inner.parse(name.text("the text's name")?, text.bytes("the text")?.to_vec()))
}

/// Like `vct_module_parse`, for the textual LLVM IR that clang writes for C.
///
/// The strings are copied. The context owns the module, until `vct_module_destroy` or `vct_context_reset`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_module_import_llvm(
    context: Option<&vct_context>,
    name: vct_string,
    text: vct_string,
) -> *mut vct_module {
    create(context, |context| {
        context.inner.import_llvm(name.text("the text's name")?, text.bytes("the text")?.to_vec())
    })
}

/// Destroys a module and its unfinished builders, and resets its arena for reuse. Null is ignored.
///
/// Its handles go stale. A build that it was added to must not be run again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_module_destroy(module: *mut vct_module) {
    // SAFETY: the module is null or alive, and a context outlives its modules.
    let context = unsafe { module.as_ref().map(|module| module.context.as_ref()) };
    with_context(context, |context| {
        // SAFETY: the caller gives the module up.
        drop(unsafe { context.modules.release(module) });
        Ok(())
    });
}

/// The module's name. The string lasts as long as the module.
#[unsafe(no_mangle)]
pub extern "C" fn vct_module_name(module: Option<&vct_module>) -> vct_string<'_> {
    with_module(module, |module| Ok(vct_string::new(module.name())))
}

/// `VCT_OK` until a call on the module or one of its builders fails, and then the status of that call, for as long as
/// the module keeps its error. The diagnostics reach the context when the module is verified or built, or its errors are
/// taken. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_module_status(module: Option<&vct_module>) -> vct_status {
    with_module_status(module, |_| Ok(()))
}

/// Checks that the module is whole. A build does this too.
///
/// The context gains, and owns, a diagnostic for each error made in building it and each item that lacks a definition.
#[unsafe(no_mangle)]
pub extern "C" fn vct_module_verify(module: Option<&vct_module>) -> vct_status {
    reporting(module, Module::verify)
}

/// Takes the errors that calls have made so far, so that the module can be used again, as a REPL needs. Returns their
/// status. A declaration that failed has declared nothing. An item whose builder failed still lacks its definition, and
/// can be started again. Exhausted memory and internal errors are given too, but also stay.
///
/// The context gains, and owns, a diagnostic for each error.
#[unsafe(no_mangle)]
pub extern "C" fn vct_module_take_errors(module: Option<&vct_module>) -> vct_status {
    reporting(module, |module| {
        let errors = module.take_errors();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    })
}

/// Verifies the module and writes it as HIR text.
///
/// `user` is borrowed for the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_module_print(
    module: Option<&vct_module>,
    write: vct_write_fn,
    user: *mut c_void,
) -> vct_status {
    reporting(module, |module| module.print(&mut Writer::new(write, user)?))
}
