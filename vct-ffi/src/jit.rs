//! JITs: modules that run in the host's own process.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use vct_codegen::diag::Diagnostics;
use vct_codegen::driver::{Jit, JitUnit};

use crate::boundary::{Fallback, required};
use crate::context::with_context;
use crate::{vct_config, vct_context, vct_module, vct_status, vct_string};

/// Runs modules in this process. Each module becomes a unit, which later units may use. Any thread may use a JIT, and may
/// run its code while another adds a unit. Its diagnostics go to its context.
pub struct vct_jit {
    context: NonNull<vct_context>,
    inner: Jit,
}

/// A module that a JIT has loaded.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct vct_jit_unit {
    bits: u64,
}

/// A compiled `fn(ptr)`, or a function of the host.
pub type vct_jit_fn = Option<unsafe extern "C" fn(data: *mut c_void)>;

impl vct_jit {
    fn context(&self) -> &vct_context {
        // SAFETY: a context outlives its JITs.
        unsafe { self.context.as_ref() }
    }
}

fn with_jit<T: Fallback>(jit: Option<&vct_jit>, call: impl FnOnce(&vct_jit) -> Result<T, Diagnostics>) -> T {
    jit.map_or_else(|| T::fallback(vct_status::VCT_MISUSE), |jit| jit.context().call(|| call(jit)))
}

/// Makes a JIT with a copy of `config`, or with the context's settings if that is null. It opens the config's libraries.
/// Returns null if that fails, or if the config names another machine or a back end that is not the native one.
///
/// The context owns the JIT, until `vct_jit_destroy`. It outlasts `vct_context_reset`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_jit_create(context: Option<&vct_context>, config: Option<&vct_config>) -> *mut vct_jit {
    with_context(context, |context| {
        let inner = Jit::new(config.map_or(context.inner.config(), |config| &config.inner))?;
        Ok(context.jits.adopt(vct_jit { context: context.into(), inner }))
    })
}

/// Removes every unit, newest first, and destroys the JIT. A panic in a `finalize` function becomes a diagnostic. Null is
/// ignored.
///
/// Every address in its units dangles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_jit_destroy(jit: *mut vct_jit) {
    // SAFETY: the JIT is null or alive, a context outlives its JITs, and the caller gives this one up.
    unsafe {
        with_jit(jit.as_ref(), |jit| jit.inner.clear());
        drop(jit.as_ref().map(|alive| alive.context).map(|context| context.as_ref().jits.release(jit)));
    }
}

/// Gives an `extern` its address, in the units that are added from now on. For a thread-local, that is the address of this
/// thread's copy.
///
/// The name is copied. What is at the address must last as long as the units that use it.
#[unsafe(no_mangle)]
pub extern "C" fn vct_jit_define(jit: Option<&vct_jit>, name: vct_string, address: *mut c_void) -> vct_status {
    with_jit(jit, |jit| {
        jit.inner.define(name.text("the name")?, required(NonNull::new(address), "the address")?.as_ptr());
        Ok(vct_status::VCT_OK)
    })
}

/// Compiles and links a module, and runs its `init` functions. An `extern` means the newest unit's `pub` item of that name,
/// or else what `vct_jit_define` gave, or else a symbol of the config's libraries or of the process. On failure the JIT is
/// as it was, and the status is `VCT_PANICKED` if an `init` function panicked. `added` may be null.
///
/// The JIT owns the unit, until `vct_jit_remove`. The module may be destroyed at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_jit_add(
    jit: Option<&vct_jit>,
    module: Option<&vct_module>,
    added: Option<&mut MaybeUninit<vct_jit_unit>>,
) -> vct_status {
    let added = added.map(|added| added.write(vct_jit_unit::default()));
    with_jit(jit, |jit| {
        // SAFETY: running the module is what the caller asks for.
        let (unit, report) = unsafe { jit.inner.add(&required(module, "the module")?.inner) }?;
        jit.context().record(report.warnings().iter().cloned());
        if let Some(added) = added {
            added.bits = unit.bits();
        }
        Ok(vct_status::VCT_OK)
    })
}

/// The address of the newest `pub` function or global of this name, or null. For a thread-local, it is that of this
/// thread's copy. A panic that leaves the function is uncaught, unless `vct_jit_call` is under way.
///
/// The address lasts until its unit is removed.
#[unsafe(no_mangle)]
pub extern "C" fn vct_jit_lookup(jit: Option<&vct_jit>, name: vct_string) -> *mut c_void {
    with_jit(jit, |jit| Ok(jit.inner.lookup(name.text("the name")?).map_or(ptr::null_mut(), NonNull::as_ptr)))
}

/// Calls `function` with `data`. A panic gives `VCT_PANICKED` and a diagnostic at its position, and the JIT stays usable.
///
/// It may also be a function of the host that calls compiled ones, of any type. The one that panics then returns zero, as do
/// those after it that can panic, until `function` returns. It must return on this thread. Nothing changes hands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_jit_call(jit: Option<&vct_jit>, function: vct_jit_fn, data: *mut c_void) -> vct_status {
    with_jit(jit, |jit| {
        // SAFETY: the caller's promise.
        unsafe { jit.inner.call(required(function, "the function")?, data) }.map(|()| vct_status::VCT_OK)
    })
}

/// Runs a unit's `finalize` functions, and frees its code and its globals. It is refused while a later unit uses this one.
/// After `VCT_PANICKED`, from a `finalize` function, the unit is gone all the same.
///
/// Nothing may be running its code, and every address in it dangles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_jit_remove(jit: Option<&vct_jit>, unit: vct_jit_unit) -> vct_status {
    // SAFETY: the caller's promise.
    with_jit(jit, |jit| unsafe { jit.inner.remove(JitUnit::from_bits(unit.bits)) }.map(|()| vct_status::VCT_OK))
}
