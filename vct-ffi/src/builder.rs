//! Builders, and their locals and labels.

use std::ptr::NonNull;

use vct_codegen::diag::Diagnostic;
use vct_codegen::hir::Builder;

use crate::boundary::{Fallback, guard};
use crate::module::{with_module, with_module_status};
use crate::{vct_item, vct_label, vct_local, vct_module, vct_node, vct_status, vct_string, vct_traits, vct_type};

/// Makes the nodes of one function body or one value, from the leaves up, checking the types of each.
pub struct vct_builder {
    /// It borrows from `module`, which drops its builders first.
    inner: Builder<'static>,
    module: NonNull<vct_module>,
}

/// Runs the body of an entry point whose errors go to the builder's module.
#[inline]
pub(crate) fn with_builder<T: Fallback>(
    builder: Option<&mut vct_builder>,
    call: impl FnOnce(&mut Builder) -> Result<T, Diagnostic>,
) -> T {
    let Some(vct_builder { inner, module }) = builder else { return T::fallback(vct_status::VCT_MISUSE) };
    let mut errors = None;
    let call = || {
        // SAFETY: a module outlives its builders.
        unsafe { module.as_ref() }.inject_fault("builder");
        Ok(call(inner)?)
    };
    let result = guard(call, |found| errors = Some(found));
    if let Some(errors) = errors {
        errors.into_iter().for_each(|error| _ = inner.report(error));
    }
    result
}

pub(crate) fn with_builder_status(
    builder: Option<&mut vct_builder>,
    call: impl FnOnce(&mut Builder) -> Result<(), Diagnostic>,
) -> vct_status {
    with_builder(builder, |builder| call(builder).map(|()| vct_module::status_of(builder.module())))
}

/// Takes a builder back from C.
///
/// # Safety
///
/// The builder is null or alive, and nothing uses the pointer again.
unsafe fn release(builder: *mut vct_builder) -> Option<Box<vct_builder>> {
    // SAFETY: the caller's promise, and a module outlives its builders.
    unsafe { builder.as_ref()?.module.as_ref().builders.release(builder) }
}

/// Starts the body of a function, or the value of a global, constant, option or enum member. Several builders may be at
/// work at once, on any threads. If the item cannot be defined, that is the module's error, and every call on the
/// builder fails quietly.
///
/// The module owns the builder, until `vct_builder_finish` or `vct_builder_destroy`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_builder_create(module: Option<&vct_module>, item: vct_item) -> *mut vct_builder {
    let Some(owner) = module else { return std::ptr::null_mut() };
    // SAFETY: the module does not move, and drops its builders before itself.
    let owner: &'static vct_module = unsafe { &*std::ptr::from_ref(owner) };
    with_module(Some(owner), |module| {
        Ok(owner.builders.adopt(vct_builder { inner: module.builder(item.get()?), module: owner.into() }))
    })
}

/// Makes `root` the function's body (a block) or the item's value (an expression). Returns `vct_module_status`.
///
/// The builder is destroyed, even on failure. Its nodes stay valid, for queries, as long as the module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_builder_finish(builder: *mut vct_builder, root: vct_node) -> vct_status {
    // SAFETY: the caller gives the builder up.
    let Some(builder) = (unsafe { release(builder) }) else { return vct_status::VCT_MISUSE };
    let vct_builder { mut inner, module } = *builder;
    let root = root.get().unwrap_or_else(|error| inner.report(error));
    // SAFETY: a module outlives its builders.
    with_module_status(Some(unsafe { module.as_ref() }), |_| {
        inner.finish(root);
        Ok(())
    })
}

/// Abandons a builder, so that its item can be started again. The module forgets this builder's errors when that happens.
/// Null is ignored.
///
/// Its nodes, locals and labels go stale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_builder_destroy(builder: *mut vct_builder) {
    // SAFETY: the caller gives the builder up.
    drop(unsafe { release(builder) });
}

/// Gives the nodes made from now on, and errors in making them, a position in the front end's own source. Returns
/// `vct_module_status`.
///
/// The string is copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_builder_locate(
    builder: Option<&mut vct_builder>,
    file: vct_string,
    line: u32,
    column: u32,
) -> vct_status {
    with_builder_status(builder, |builder| file.text("the file's name").map(|file| builder.locate(file, line, column)))
}

/// Like `vct_builder_locate`, until the matching `vct_builder_pop_location`. A front end that puts the pair around each
/// node of its tree gives a parent its own position, and not that of its last child. Returns `vct_module_status`.
///
/// The string is copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_builder_push_location(
    builder: Option<&mut vct_builder>,
    file: vct_string,
    line: u32,
    column: u32,
) -> vct_status {
    with_builder_status(builder, |builder| {
        file.text("the file's name").map(|file| builder.push_location(file, line, column))
    })
}

/// Goes back to the position, or the lack of one, from before the matching `vct_builder_push_location`. Returns
/// `vct_module_status`. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_builder_pop_location(builder: Option<&mut vct_builder>) -> vct_status {
    with_builder_status(builder, |builder| {
        builder.pop_location();
        Ok(())
    })
}

/// Adds traits to a node, and returns the node. On a statement that only makes a call, or returns its result, a trait
/// such as `inline` goes to the call. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_builder_annotate(
    builder: Option<&mut vct_builder>,
    node: vct_node,
    traits: vct_traits,
) -> vct_node {
    with_builder(builder, |builder| Ok(builder.annotate(node.get()?, traits.get()?).into()))
}

/// The type of an expression. A statement has the unit type. The module owns the type.
#[unsafe(no_mangle)]
pub extern "C" fn vct_builder_type_of(builder: Option<&mut vct_builder>, node: vct_node) -> vct_type {
    with_builder(builder, |builder| Ok(builder.type_of(node.get()?).into()))
}

/// The function's parameter with this index. The module owns the local.
#[unsafe(no_mangle)]
pub extern "C" fn vct_builder_parameter(builder: Option<&mut vct_builder>, index: usize) -> vct_local {
    with_builder(builder, |builder| Ok(builder.parameter(index).into()))
}

/// A new immutable local, for `vct_stmt_declare`, `vct_stmt_for` or `vct_stmt_try`. The name, which may be empty, is
/// copied, and the module owns the local.
#[unsafe(no_mangle)]
pub extern "C" fn vct_builder_let(builder: Option<&mut vct_builder>, name: vct_string, ty: vct_type) -> vct_local {
    with_builder(builder, |builder| Ok(builder.new_let(name.text("the name")?, ty.get()?).into()))
}

/// A new variable, for `vct_stmt_declare`. The name, which may be empty, is copied, and the module owns the local.
#[unsafe(no_mangle)]
pub extern "C" fn vct_builder_var(builder: Option<&mut vct_builder>, name: vct_string, ty: vct_type) -> vct_local {
    with_builder(builder, |builder| Ok(builder.new_var(name.text("the name")?, ty.get()?).into()))
}

/// A new label, for `vct_stmt_labeled` or `vct_expr_block`. The name, which may be empty, is copied, and the module
/// owns the label.
#[unsafe(no_mangle)]
pub extern "C" fn vct_builder_label(builder: Option<&mut vct_builder>, name: vct_string) -> vct_label {
    with_builder(builder, |builder| Ok(builder.new_label(name.text("the name")?).into()))
}
