//! Settings.

use std::num::NonZeroUsize;

use vct_codegen::config::{CompilerArgument, Config};
use vct_codegen::diag::Diagnostic;

use crate::boundary::{Fallback, array, guard, inject_fault, misuse};
use crate::enumerations::{
    CompilerArgumentKind, vct_backend, vct_code, vct_compiler_argument, vct_control_flow_protection,
    vct_frame_pointers, vct_level, vct_panic_strategy, vct_stack_protector, vct_target, vct_warning_level,
};
use crate::{vct_diagnostic, vct_status, vct_string};

/// Every setting that affects output. A setter that fails changes nothing, and `vct_config_error` says why. A getter
/// that is given null returns zero.
pub struct vct_config {
    pub(crate) inner: Config,
    error: Option<vct_diagnostic>,
}

fn create(inner: Config) -> *mut vct_config {
    Box::into_raw(Box::new(vct_config { inner, error: None }))
}

fn set(
    config: Option<&mut vct_config>,
    set: impl FnOnce(&mut Config) -> Result<&mut Config, Diagnostic>,
) -> vct_status {
    let Some(vct_config { inner, error }) = config else { return vct_status::VCT_MISUSE };
    *error = None;
    guard(
        || {
            inject_fault(inner, "config");
            Ok(set(inner).map(|_| vct_status::VCT_OK)?)
        },
        |errors| *error = errors.into_iter().next().map(|inner| vct_diagnostic { inner }),
    )
}

fn get<'a, T: Fallback>(config: Option<&'a vct_config>, get: impl FnOnce(&'a Config) -> T) -> T {
    config.map_or_else(|| T::fallback(vct_status::VCT_MISUSE), |config| get(&config.inner))
}

/// Makes the default settings: `-O0`, the C back end and one thread.
///
/// The caller owns them, until `vct_config_destroy`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_create() -> *mut vct_config {
    create(Config::new())
}

/// Copies settings, or returns null for null.
///
/// The caller owns the copy, until `vct_config_destroy`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_clone(config: Option<&vct_config>) -> *mut vct_config {
    get(config, |config| create(config.clone()))
}

/// Destroys settings. Null is ignored.
///
/// Contexts and builds have copies of their own, so they are not affected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_config_destroy(config: *mut vct_config) {
    if !config.is_null() {
        // SAFETY: it came from `create`, and the caller gives it up.
        drop(unsafe { Box::from_raw(config) });
    }
}

/// Why the last setter failed, or null if it succeeded.
///
/// The config owns the diagnostic, until its next setter.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_error(config: Option<&vct_config>) -> Option<&vct_diagnostic> {
    config?.error.as_ref()
}

/// Applies flags as `vct` spells them, such as `-O2` or `-fno-inline`. Every setting has one. Inputs, and flags that
/// are not settings (such as `-o`), are errors.
///
/// The flags are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_config_apply_flags(
    config: Option<&mut vct_config>,
    flags: *const vct_string,
    count: usize,
) -> vct_status {
    set(config, |config| {
        // SAFETY: the caller's promise about arrays.
        let flags = unsafe { array(flags, count, "the array of flags") }?;
        config.apply_flags(flags.iter().map(|flag| flag.os("a flag")).collect::<Result<Vec<_>, _>>()?)
    })
}

/// Sets the optimisation level. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_level(config: Option<&mut vct_config>, level: vct_level) -> vct_status {
    set(config, |config| Ok(config.set_level(level.get()?)))
}

/// Returns the optimisation level. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_level(config: Option<&vct_config>) -> vct_level {
    get(config, |config| config.level().into())
}

/// Sets the back end. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_backend(config: Option<&mut vct_config>, backend: vct_backend) -> vct_status {
    set(config, |config| Ok(config.set_backend(backend.get()?)))
}

/// Returns the back end. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_backend(config: Option<&vct_config>) -> vct_backend {
    get(config, |config| config.backend().into())
}

/// Sets the machine to generate code for. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_target(config: Option<&mut vct_config>, target: vct_target) -> vct_status {
    set(config, |config| Ok(config.set_target(target.get()?)))
}

/// Returns the machine to generate code for. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_target(config: Option<&vct_config>) -> vct_target {
    get(config, |config| config.target().into())
}

/// Sets which functions check a canary before they return. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_stack_protector(
    config: Option<&mut vct_config>,
    which: vct_stack_protector,
) -> vct_status {
    set(config, |config| Ok(config.set_stack_protector(which.get()?)))
}

/// Returns which functions check a canary before they return. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_stack_protector(config: Option<&vct_config>) -> vct_stack_protector {
    get(config, |config| config.stack_protector().into())
}

/// Sets which transfers of control the processor checks. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_control_flow_protection(
    config: Option<&mut vct_config>,
    which: vct_control_flow_protection,
) -> vct_status {
    set(config, |config| Ok(config.set_control_flow_protection(which.get()?)))
}

/// Returns which transfers of control the processor checks. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_control_flow_protection(config: Option<&vct_config>) -> vct_control_flow_protection {
    get(config, |config| config.control_flow_protection().into())
}

/// Sets which functions keep a frame pointer. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_frame_pointers(
    config: Option<&mut vct_config>,
    which: vct_frame_pointers,
) -> vct_status {
    set(config, |config| Ok(config.set_frame_pointers(which.get()?)))
}

/// Returns which functions keep a frame pointer. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_frame_pointers(config: Option<&vct_config>) -> vct_frame_pointers {
    get(config, |config| config.frame_pointers().into())
}

/// Sets what a panic does. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_panic_strategy(
    config: Option<&mut vct_config>,
    strategy: vct_panic_strategy,
) -> vct_status {
    set(config, |config| Ok(config.set_panic_strategy(strategy.get()?)))
}

/// Returns what a panic does. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_panic_strategy(config: Option<&vct_config>) -> vct_panic_strategy {
    get(config, |config| config.panic_strategy().into())
}

/// Sets the most threads that a build uses, which never changes its output. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_jobs(config: Option<&mut vct_config>, jobs: usize) -> vct_status {
    let jobs = NonZeroUsize::new(jobs).ok_or_else(|| misuse("a build needs at least one thread".into()));
    set(config, |config| Ok(config.set_jobs(jobs?)))
}

/// Returns the most threads that a build uses. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_jobs(config: Option<&vct_config>) -> usize {
    get(config, |config| config.jobs().get())
}

/// Sets whether internal symbols and locals get short generated names. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_mangled(config: Option<&mut vct_config>, is_on: bool) -> vct_status {
    set(config, |config| Ok(config.set_mangled(is_on)))
}

/// Returns whether internal symbols and locals get short generated names. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_mangled(config: Option<&vct_config>) -> bool {
    get(config, Config::mangled)
}

/// Sets whether the optimiser checks its own work after every pass. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_verify_each(config: Option<&mut vct_config>, is_on: bool) -> vct_status {
    set(config, |config| Ok(config.set_verify_each(is_on)))
}

/// Returns whether the optimiser checks its own work after every pass. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_verify_each(config: Option<&vct_config>) -> bool {
    get(config, Config::verify_each)
}

/// Sets whether a C library also exports the `pub` functions that C can spell. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_library_exports_all(config: Option<&mut vct_config>, is_on: bool) -> vct_status {
    set(config, |config| Ok(config.set_library_exports_all(is_on)))
}

/// Returns whether a C library also exports the `pub` functions that C can spell. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_library_exports_all(config: Option<&vct_config>) -> bool {
    get(config, Config::library_exports_all)
}

/// Sets how deep recursion may go in a C library, in place of measuring its stack, or zero for no check. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_max_call_depth(config: Option<&mut vct_config>, depth: u32) -> vct_status {
    set(config, |config| Ok(config.set_max_call_depth(depth)))
}

/// Returns how deep recursion may go in a C library. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_max_call_depth(config: Option<&vct_config>) -> u32 {
    get(config, Config::max_call_depth)
}

/// Chooses what the names of a C library start with, in place of its module's name.
///
/// The string is copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_library_prefix(config: Option<&mut vct_config>, prefix: vct_string) -> vct_status {
    set(config, |config| Ok(config.set_library_prefix(prefix.text("the prefix")?)))
}

/// Returns the prefix that was chosen, or an empty string.
///
/// The config owns the string, until its next setter.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_library_prefix(config: Option<&vct_config>) -> vct_string<'_> {
    get(config, |config| vct_string::new(config.library_prefix().unwrap_or_default().as_bytes()))
}

/// Chooses the system compiler: `gcc`, `clang`, another command, or a path. Without one, a build tries `CC` and then
/// searches `PATH`.
///
/// The string is copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_system_compiler(config: Option<&mut vct_config>, command: vct_string) -> vct_status {
    set(config, |config| Ok(config.set_system_compiler(command.os("the command")?)))
}

/// Returns the system compiler that was chosen, or an empty string.
///
/// The config owns the string, until its next setter.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_system_compiler(config: Option<&vct_config>) -> vct_string<'_> {
    get(config, |config| vct_string::new(config.system_compiler().unwrap_or_default().as_encoded_bytes()))
}

/// Chooses the instruction set to use, as `-march=` does.
///
/// The string is copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_architecture(config: Option<&mut vct_config>, value: vct_string) -> vct_status {
    set(config, |config| Ok(config.set_architecture(value.text("the value")?)))
}

/// Returns what `vct_config_set_architecture` chose, or an empty string.
///
/// The config owns the string, until its next setter.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_architecture(config: Option<&vct_config>) -> vct_string<'_> {
    get(config, |config| vct_string::new(config.architecture().unwrap_or_default().as_bytes()))
}

/// Chooses the processor to generate code for, as `-mcpu=` does.
///
/// The string is copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_cpu(config: Option<&mut vct_config>, value: vct_string) -> vct_status {
    set(config, |config| Ok(config.set_cpu(value.text("the value")?)))
}

/// Returns what `vct_config_set_cpu` chose, or an empty string.
///
/// The config owns the string, until its next setter.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_cpu(config: Option<&vct_config>) -> vct_string<'_> {
    get(config, |config| vct_string::new(config.cpu().unwrap_or_default().as_bytes()))
}

/// Chooses a command, such as `distcc`, that each compilation by the system compiler goes through.
///
/// The string is copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_compiler_launcher(config: Option<&mut vct_config>, value: vct_string) -> vct_status {
    set(config, |config| Ok(config.set_compiler_launcher(value.os("the value")?)))
}

/// Returns what `vct_config_set_compiler_launcher` chose, or an empty string.
///
/// The config owns the string, until its next setter.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_compiler_launcher(config: Option<&vct_config>) -> vct_string<'_> {
    get(config, |config| {
        vct_string::new(
            config
                .compiler_launcher()
                .map_or(&[][..], |chosen| AsRef::<std::ffi::OsStr>::as_ref(chosen).as_encoded_bytes()),
        )
    })
}

/// Chooses the folder in which compiled units and parts are kept for later builds.
///
/// The string is copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_cache_folder(config: Option<&mut vct_config>, value: vct_string) -> vct_status {
    set(config, |config| Ok(config.set_cache_folder(value.os("the value")?)))
}

/// Returns what `vct_config_set_cache_folder` chose, or an empty string.
///
/// The config owns the string, until its next setter.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_cache_folder(config: Option<&vct_config>) -> vct_string<'_> {
    get(config, |config| {
        vct_string::new(
            config.cache_folder().map_or(&[][..], |chosen| AsRef::<std::ffi::OsStr>::as_ref(chosen).as_encoded_bytes()),
        )
    })
}

/// Sets the most bytes that the cache keeps. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_cache_size(config: Option<&mut vct_config>, bytes: u64) -> vct_status {
    set(config, |config| Ok(config.set_cache_size(bytes)))
}

/// Returns the most bytes that the cache keeps. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_cache_size(config: Option<&vct_config>) -> u64 {
    get(config, Config::cache_size)
}

/// Sets whether the code describes its source to a debugger. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_debug_info(config: Option<&mut vct_config>, is_on: bool) -> vct_status {
    set(config, |config| Ok(config.set_debug_info(is_on)))
}

/// Returns whether the code describes its source to a debugger. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_debug_info(config: Option<&vct_config>) -> bool {
    get(config, Config::debug_info)
}

/// Appends an argument for the system compiler.
///
/// The string is copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_add_compiler_argument(
    config: Option<&mut vct_config>,
    kind: vct_compiler_argument,
    argument: vct_string,
) -> vct_status {
    set(config, |config| {
        let argument = argument.os("the argument")?.to_owned();
        Ok(config.add_compiler_argument(match kind.get()? {
            CompilerArgumentKind::Verbatim => CompilerArgument::Verbatim(argument),
            CompilerArgumentKind::Library => CompilerArgument::Library(argument),
            CompilerArgumentKind::LibraryFolder => CompilerArgument::LibraryFolder(argument.into()),
        }))
    })
}

/// Overrides an `option`, as `-DNAME=VALUE` does.
///
/// The strings are copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_option(
    config: Option<&mut vct_config>,
    name: vct_string,
    value: vct_string,
) -> vct_status {
    set(config, |config| Ok(config.set_option(name.text("the name")?, value.text("the value")?)))
}

/// Chooses the warnings that are on unless `vct_config_set_warning` says otherwise. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_warning_level(
    config: Option<&mut vct_config>,
    level: vct_warning_level,
) -> vct_status {
    set(config, |config| Ok(config.set_warning_level(level.get()?)))
}

/// Switches the warnings with one code on or off. The code of an error is ignored. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_warning(
    config: Option<&mut vct_config>,
    category: vct_code,
    is_on: bool,
) -> vct_status {
    set(config, |config| Ok(config.set_warning(category.get()?, is_on)))
}

/// Says whether the warnings with one code are errors. Making them errors also switches them on. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_warning_is_error(
    config: Option<&mut vct_config>,
    category: vct_code,
    is_error: bool,
) -> vct_status {
    set(config, |config| Ok(config.set_warning_is_error(category.get()?, is_error)))
}

/// Makes warnings errors, as `-Werror` does. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_warnings_are_errors(config: Option<&mut vct_config>, are_errors: bool) -> vct_status {
    set(config, |config| Ok(config.set_warnings_are_errors(are_errors)))
}

/// Suppresses every warning, as `-w` does. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_set_silent(config: Option<&mut vct_config>, is_silent: bool) -> vct_status {
    set(config, |config| Ok(config.set_silent(is_silent)))
}

/// Returns whether the warnings with this code are given. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_config_warns(config: Option<&vct_config>, category: vct_code) -> bool {
    get(config, |config| category.get().is_ok_and(|category| config.warns(category)))
}
