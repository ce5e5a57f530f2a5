//! Type parameters, generic items and their instances.

use vct_codegen::diag::Diagnostic;
use vct_codegen::hir::{Declaration, Item, Module, Type};

use crate::boundary::array;
use crate::enumerations::vct_type_class;
use crate::items::declaration_of;
use crate::module::with_module;
use crate::{vct_declaration, vct_item, vct_module, vct_signature, vct_string, vct_type};

/// # Safety
///
/// As for [`array`].
unsafe fn types(first: *const vct_type, count: usize) -> Result<Vec<Type>, Diagnostic> {
    // SAFETY: the caller's promise.
    unsafe { array(first, count, "the array of types") }?.iter().map(|ty| ty.get()).collect()
}

/// # Safety
///
/// As for [`array`].
unsafe fn declare_generic(
    module: Option<&vct_module>,
    declaration: Option<&vct_declaration>,
    (type_parameters, count): (*const vct_type, usize),
    declare: impl FnOnce(&Module, Declaration) -> Result<Item, Diagnostic>,
) -> vct_item {
    with_module(module, |module| {
        // SAFETY: the caller's promise.
        let parameters = unsafe { types(type_parameters, count) }?;
        declare(module, declaration_of(declaration)?.generic(&parameters)).map(Into::into)
    })
}

/// A new type parameter, for one generic item. That item, and what is declared inside it, may use it as a type.
///
/// The name is copied, and the module owns the type.
#[unsafe(no_mangle)]
pub extern "C" fn vct_type_parameter(
    module: Option<&vct_module>,
    name: vct_string,
    of_class: vct_type_class,
) -> vct_type {
    with_module(module, |module| Ok(module.type_parameter(name.text("the name")?, of_class.get()?).into()))
}

/// Like `vct_declare_function`, for one that is generic over `type_parameters`.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_declare_generic_function(
    module: Option<&vct_module>,
    declaration: Option<&vct_declaration>,
    type_parameters: *const vct_type,
    count: usize,
    signature: Option<&vct_signature>,
) -> vct_item {
    // SAFETY: the caller's promise about arrays.
    unsafe {
        declare_generic(module, declaration, (type_parameters, count), |module, declaration| {
            vct_signature::with(signature, |signature| module.declare_function(declaration, signature))
        })
    }
}

/// Like `vct_declare_struct`, for one that is generic over `type_parameters`.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_declare_generic_struct(
    module: Option<&vct_module>,
    declaration: Option<&vct_declaration>,
    type_parameters: *const vct_type,
    count: usize,
) -> vct_item {
    // SAFETY: the caller's promise about arrays.
    unsafe {
        declare_generic(module, declaration, (type_parameters, count), |module, it| Ok(module.declare_struct(it)))
    }
}

/// Like `vct_declare_union`, for one that is generic over `type_parameters`.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_declare_generic_union(
    module: Option<&vct_module>,
    declaration: Option<&vct_declaration>,
    type_parameters: *const vct_type,
    count: usize,
) -> vct_item {
    // SAFETY: the caller's promise about arrays.
    unsafe { declare_generic(module, declaration, (type_parameters, count), |module, it| Ok(module.declare_union(it))) }
}

/// `generic::<arguments>`. Equal arguments give the same item, and `vct_module_find` gives its members.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_module_instantiate(
    module: Option<&vct_module>,
    generic: vct_item,
    arguments: *const vct_type,
    count: usize,
) -> vct_item {
    // SAFETY: the caller's promise about arrays.
    with_module(module, |module| Ok(module.instantiate(generic.get()?, &unsafe { types(arguments, count) }?).into()))
}
