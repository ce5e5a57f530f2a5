//! Contexts: the owners of modules, builds and diagnostics.

use std::ffi::c_void;
use std::sync::Mutex;
use std::{mem, ptr};

use vct_codegen::config::Config;
use vct_codegen::context::Context;
use vct_codegen::diag::{Diagnostic, Diagnostics};
use vct_ir::support::lock::locked;

use crate::allocator::Factory;
use crate::boundary::{Fallback, guard};
use crate::owned::Owned;
use crate::runtime::keep_main_thread_reachable;
use crate::{vct_allocator_factory, vct_build, vct_config, vct_diagnostic, vct_jit, vct_module, vct_status};

/// Owns arenas, modules, builds, JITs and a list of diagnostics. Contexts share nothing with each other.
pub struct vct_context {
    /// First, since their `finalize` functions may use the rest.
    pub(crate) jits: Owned<vct_jit>,
    /// Before the modules, which they refer to.
    pub(crate) builds: Owned<vct_build>,
    pub(crate) modules: Owned<vct_module>,
    pub(crate) inner: Context,
    #[allow(clippy::vec_box, reason = "C holds pointers to them while the list grows")]
    diagnostics: Mutex<Vec<Box<vct_diagnostic>>>,
}

impl vct_context {
    fn create(inner: Context) -> *mut vct_context {
        keep_main_thread_reachable();
        let (jits, builds, modules, diagnostics) = Default::default();
        Box::into_raw(Box::new(vct_context { jits, builds, modules, inner, diagnostics }))
    }

    pub(crate) fn record(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        locked(&self.diagnostics).extend(diagnostics.into_iter().map(|inner| Box::new(vct_diagnostic { inner })));
    }

    /// Runs the body of an entry point whose diagnostics go to this context.
    pub(crate) fn call<T: Fallback>(&self, call: impl FnOnce() -> Result<T, Diagnostics>) -> T {
        guard(call, |diagnostics| self.record(diagnostics))
    }
}

pub(crate) fn with_context<'a, T: Fallback>(
    context: Option<&'a vct_context>,
    call: impl FnOnce(&'a vct_context) -> Result<T, Diagnostics>,
) -> T {
    context.map_or_else(|| T::fallback(vct_status::VCT_MISUSE), |context| context.call(|| call(context)))
}

fn settings(config: Option<&vct_config>) -> Config {
    config.map(|config| config.inner.clone()).unwrap_or_default()
}

/// Makes a context with a copy of `config`, or with the default settings if that is null.
///
/// The caller owns the context, until `vct_context_destroy`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_context_create(config: Option<&vct_config>) -> *mut vct_context {
    vct_context::create(Context::new(settings(config)))
}

/// Like `vct_context_create`, but each arena gets its memory from an allocator that `factory` fills in. Returns null if
/// `factory` is null.
///
/// The caller owns the context, until `vct_context_destroy`. `user` must last as long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_context_create_with_allocator(
    config: Option<&vct_config>,
    factory: vct_allocator_factory,
    user: *mut c_void,
) -> *mut vct_context {
    let Some(factory) = factory.map(|fill| Factory { fill, user }) else { return ptr::null_mut() };
    vct_context::create(Context::with_allocator(settings(config), move || factory.make()))
}

/// Destroys the context's modules, builders, builds and diagnostics, and resets their arenas for reuse.
///
/// The context stays the caller's, and so do its JITs and their units. Every other pointer into it dangles, and every
/// other handle is stale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_context_reset(context: *mut vct_context) -> vct_status {
    // SAFETY: no other call is using the context, and what points back to it is not read while it is dropped.
    let Some(context) = (unsafe { context.as_mut() }) else { return vct_status::VCT_MISUSE };
    let owned = (mem::take(&mut context.builds), mem::take(&mut context.modules));
    locked(&context.diagnostics).clear();
    context.call(|| {
        drop(owned);
        Ok(vct_status::VCT_OK)
    })
}

/// Destroys the context, all that it owns and its allocators. Null is ignored.
///
/// Every pointer into it dangles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_context_destroy(context: *mut vct_context) {
    if !context.is_null() {
        // SAFETY: it came from `create`, and the caller gives it up.
        let context = unsafe { Box::from_raw(context) };
        let destroy = || {
            drop(context);
            Ok(())
        };
        guard(destroy, drop);
    }
}

/// How many diagnostics the context has gathered since they were last cleared. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_context_diagnostic_count(context: Option<&vct_context>) -> usize {
    with_context(context, |context| Ok(locked(&context.diagnostics).len()))
}

/// The diagnostic with this index, oldest first, or null past the last.
///
/// The context owns it, until its diagnostics are cleared or it is reset.
#[unsafe(no_mangle)]
pub extern "C" fn vct_context_diagnostic(context: Option<&vct_context>, index: usize) -> *const vct_diagnostic {
    let find = |context: &vct_context| locked(&context.diagnostics).get(index).map(|boxed| &raw const **boxed);
    context.and_then(find).unwrap_or(ptr::null())
}

/// Empties the context's list of diagnostics.
///
/// Pointers to them, and their strings, dangle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_context_clear_diagnostics(context: Option<&vct_context>) -> vct_status {
    with_context(context, |context| {
        locked(&context.diagnostics).clear();
        Ok(vct_status::VCT_OK)
    })
}
