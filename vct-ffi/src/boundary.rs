//! What every entry point shares: statuses, the values that mean failure, and the catching of panics.

use std::ptr;

use vct_codegen::config::Config;
use vct_codegen::diag::{Code, Diagnostic, Diagnostics, Severity};
use vct_codegen::driver::catch_faults;

/// How a call ended. Treat any value but `VCT_OK` as a failure, since a later release may add more.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum vct_status {
    /// It succeeded, perhaps with warnings.
    VCT_OK = 0,
    /// The program being compiled has an error, or a file or the system compiler failed.
    VCT_ERROR = 1,
    /// A pointer was null, a handle was stale or foreign, a string was not UTF-8 or an enum was out of range.
    VCT_MISUSE = 2,
    /// An arena's allocator had no more memory.
    VCT_OUT_OF_MEMORY = 3,
    /// libVCT found a fault in itself.
    VCT_INTERNAL_ERROR = 4,
    /// Code in a JIT panicked.
    VCT_PANICKED = 5,
}

impl vct_status {
    pub(crate) fn of_error(code: Code) -> Self {
        match code {
            Code::InvalidArgument | Code::InvalidHandle | Code::NodeReused => Self::VCT_MISUSE,
            Code::OutOfMemory => Self::VCT_OUT_OF_MEMORY,
            Code::Internal => Self::VCT_INTERNAL_ERROR,
            Code::Panicked => Self::VCT_PANICKED,
            _ => Self::VCT_ERROR,
        }
    }

    /// The status of the gravest error.
    pub(crate) fn of(diagnostics: &Diagnostics) -> Self {
        let errors = diagnostics.iter().filter(|diagnostic| diagnostic.severity() == Severity::Error);
        errors.map(|error| Self::of_error(error.code())).max().unwrap_or(Self::VCT_ERROR)
    }
}

/// What a function returns when it fails.
pub(crate) trait Fallback {
    fn fallback(status: vct_status) -> Self;
}

impl Fallback for vct_status {
    fn fallback(status: vct_status) -> Self {
        status
    }
}

impl<T> Fallback for *mut T {
    fn fallback(_: vct_status) -> Self {
        ptr::null_mut()
    }
}

impl<T> Fallback for Option<T> {
    fn fallback(_: vct_status) -> Self {
        None
    }
}

macro_rules! zero_fallbacks {
    ($($type:ty),+) => {$(
        impl Fallback for $type {
            fn fallback(_: vct_status) -> Self {
                Self::default()
            }
        }
    )+};
}

zero_fallbacks!((), bool, usize, u32, u64);

/// Runs the body of an entry point. A failure, or a panic, goes to `record`.
#[inline]
pub(crate) fn guard<T: Fallback>(call: impl FnOnce() -> Result<T, Diagnostics>, record: impl FnOnce(Diagnostics)) -> T {
    catch_faults(call).unwrap_or_else(|diagnostics| {
        let status = vct_status::of(&diagnostics);
        record(diagnostics);
        T::fallback(status)
    })
}

/// Panics if `-finject-fault=api:FAMILY` names this family of entry points, which has no stage to put a fault in.
#[inline]
pub(crate) fn inject_fault(config: &Config, family: &str) {
    debug_assert!(config.injected_fault() != Some(("api", family)), "an injected fault");
}

#[cold]
pub(crate) fn misuse(message: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidArgument, message)
}

/// What a pointer that must not be null points to.
pub(crate) fn required<T>(pointer: Option<T>, what: &str) -> Result<T, Diagnostic> {
    pointer.ok_or_else(|| misuse(format!("{what} is null")))
}

/// Stores as many of `values` as the C array has room for, and returns how many there are.
///
/// # Safety
///
/// Unless it is null, `first` points to room for `capacity` elements.
pub(crate) unsafe fn fill<T>(
    first: *mut T,
    capacity: usize,
    values: impl ExactSizeIterator<Item = T>,
) -> Result<usize, Diagnostic> {
    if first.is_null() && capacity > 0 {
        return Err(misuse(format!("the array to fill is null, but its capacity is {capacity}")));
    }
    let count = values.len();
    // SAFETY: the caller's promise.
    values.take(capacity).enumerate().for_each(|(index, value)| unsafe { first.add(index).write(value) });
    Ok(count)
}

/// A C array, which may be null if it is empty.
///
/// # Safety
///
/// Unless it is null, `first` points to `count` initialised elements that last for `'a`.
pub(crate) unsafe fn array<'a, T>(first: *const T, count: usize, what: &str) -> Result<&'a [T], Diagnostic> {
    if count == 0 {
        Ok(&[])
    } else if first.is_null() {
        Err(misuse(format!("{what} is null, but its length is {count}")))
    } else if count > isize::MAX as usize / size_of::<T>() {
        Err(misuse(format!("{what} cannot be {count} long")))
    } else {
        // SAFETY: the caller's promise.
        Ok(unsafe { std::slice::from_raw_parts(first, count) })
    }
}
