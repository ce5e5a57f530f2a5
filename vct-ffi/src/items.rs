//! The calls that declare items.

use smallvec::SmallVec;
use vct_codegen::diag::Diagnostic;
use vct_codegen::hir::{Declaration, Member, Signature};

use crate::boundary::{array, misuse, required};
use crate::module::{with_module, with_module_status};
use crate::{vct_item, vct_module, vct_status, vct_string, vct_traits, vct_type};

/// The item is `pub`.
pub const VCT_PUBLIC: u32 = 1;
/// The function or global is `extern`: known to the system linker, and defined elsewhere unless it is defined here.
pub const VCT_EXTERN: u32 = 2;

/// What every item has. Only the name is needed; leave the rest zero for a private item at the top of the module.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct vct_declaration<'a> {
    pub name: vct_string<'a>,
    /// The record or enum that it is a member of, or the function that it is a static or constant of.
    pub parent: vct_item,
    pub traits: vct_traits,
    /// `VCT_PUBLIC` and `VCT_EXTERN`, joined with `|`.
    pub flags: u32,
}

/// A field or a parameter. A parameter's name may be empty, and the traits may be zero.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct vct_member<'a> {
    pub name: vct_string<'a>,
    pub r#type: vct_type,
    pub traits: vct_traits,
}

/// The parameters and result of a function or a function type. All zero is `fn()`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct vct_signature<'a> {
    pub parameters: *const vct_member<'a>,
    pub parameter_count: usize,
    pub result: vct_type,
    pub result_traits: vct_traits,
    /// The traits of a function type. Those of a function go in its declaration.
    pub traits: vct_traits,
    /// Whether it takes further arguments, as C's `...` does.
    pub is_variadic: bool,
}

pub(crate) fn declaration_of<'a>(declaration: Option<&vct_declaration<'a>>) -> Result<Declaration<'a>, Diagnostic> {
    let &vct_declaration { name, parent, traits, flags } = required(declaration, "the declaration")?;
    if flags & !(VCT_PUBLIC | VCT_EXTERN) != 0 {
        return Err(misuse(format!("{flags:#x} holds an unknown flag of a declaration")));
    }
    let declaration = Declaration::new(name.text("the name")?);
    let declaration = parent.optional().map_or(declaration, |parent| declaration.inside(parent));
    let declaration = traits.optional().map_or(declaration, |traits| declaration.traits(traits));
    let declaration = if flags & VCT_PUBLIC != 0 { declaration.public() } else { declaration };
    Ok(if flags & VCT_EXTERN != 0 { declaration.external() } else { declaration })
}

fn with_traits(member: Member<'_>, traits: vct_traits) -> Member<'_> {
    traits.optional().map_or(member, |traits| member.traits(traits))
}

fn members_of<'a>(members: &[vct_member<'a>]) -> Result<SmallVec<[Member<'a>; 8]>, Diagnostic> {
    let convert = |member: &vct_member<'a>| {
        Ok(with_traits(Member::new(member.name.text("a member's name")?, member.r#type.get()?), member.traits))
    };
    members.iter().map(convert).collect()
}

impl vct_signature<'_> {
    /// # Safety
    ///
    /// The parameters are an array of the given length.
    pub(crate) unsafe fn with<T>(this: Option<&Self>, call: impl FnOnce(&Signature) -> T) -> Result<T, Diagnostic> {
        let this = required(this, "the signature")?;
        // SAFETY: the caller's promise.
        let parameters =
            members_of(unsafe { array(this.parameters, this.parameter_count, "the array of parameters") }?)?;
        let mut signature = Signature::new(&parameters);
        if this.result.optional().is_some() || this.result_traits.optional().is_some() {
            signature = signature.result(with_traits(this.result.get()?.into(), this.result_traits));
        }
        let signature = this.traits.optional().map_or(signature, |traits| signature.traits(traits));
        Ok(call(&if this.is_variadic { signature.variadic() } else { signature }))
    }
}

/// Declares a function. Unless it is external, give it a body with `vct_builder_create`.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_declare_function(
    module: Option<&vct_module>,
    declaration: Option<&vct_declaration>,
    signature: Option<&vct_signature>,
) -> vct_item {
    with_module(module, |module| {
        let declaration = declaration_of(declaration)?;
        // SAFETY: the caller's promise about arrays.
        unsafe { vct_signature::with(signature, |signature| module.declare_function(declaration, signature).into()) }
    })
}

/// Declares a global, which starts as zero unless it is given a value with `vct_builder_create`.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub extern "C" fn vct_declare_global(
    module: Option<&vct_module>,
    declaration: Option<&vct_declaration>,
    ty: vct_type,
) -> vct_item {
    with_module(module, |module| Ok(module.declare_global(declaration_of(declaration)?, ty.get()?).into()))
}

/// Declares a constant. Give it its value with `vct_builder_create`.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub extern "C" fn vct_declare_constant(
    module: Option<&vct_module>,
    declaration: Option<&vct_declaration>,
    ty: vct_type,
) -> vct_item {
    with_module(module, |module| Ok(module.declare_constant(declaration_of(declaration)?, ty.get()?).into()))
}

/// Declares an option: a constant whose value the settings may override.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub extern "C" fn vct_declare_option(
    module: Option<&vct_module>,
    declaration: Option<&vct_declaration>,
    ty: vct_type,
) -> vct_item {
    with_module(module, |module| Ok(module.declare_option(declaration_of(declaration)?, ty.get()?).into()))
}

/// Declares a struct, which can be pointed to at once and used by value after `vct_define_record`.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub extern "C" fn vct_declare_struct(module: Option<&vct_module>, declaration: Option<&vct_declaration>) -> vct_item {
    with_module(module, |module| Ok(module.declare_struct(declaration_of(declaration)?).into()))
}

/// Declares a union, which can be pointed to at once and used by value after `vct_define_record`.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub extern "C" fn vct_declare_union(module: Option<&vct_module>, declaration: Option<&vct_declaration>) -> vct_item {
    with_module(module, |module| Ok(module.declare_union(declaration_of(declaration)?).into()))
}

/// Declares an enum that is held in the integer type `base`.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub extern "C" fn vct_declare_enum(
    module: Option<&vct_module>,
    declaration: Option<&vct_declaration>,
    base: vct_type,
) -> vct_item {
    with_module(module, |module| Ok(module.declare_enum(declaration_of(declaration)?, base.get()?).into()))
}

/// Declares a member of an enum. Give it its value, of the enum's integer type, with `vct_builder_create`.
///
/// The arguments are copied, and the module owns the item.
#[unsafe(no_mangle)]
pub extern "C" fn vct_declare_enum_member(
    module: Option<&vct_module>,
    of: vct_item,
    declaration: Option<&vct_declaration>,
) -> vct_item {
    with_module(module, |module| Ok(module.declare_enum_member(of.get()?, declaration_of(declaration)?).into()))
}

/// Gives a struct or a union its fields. Each record that it holds by value must have been defined. Returns
/// `vct_module_status`.
///
/// The fields are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_define_record(
    module: Option<&vct_module>,
    record: vct_item,
    fields: *const vct_member,
    count: usize,
) -> vct_status {
    with_module_status(module, |module| {
        // SAFETY: the caller's promise about arrays.
        module.define_record(record.get()?, &members_of(unsafe { array(fields, count, "the array of fields") }?)?);
        Ok(())
    })
}

/// The item with this name among the members of `parent`, or at the top of the module if that is zero. If there is none
/// the result is zero, which is no error. Of a library's items, only those that are `pub` are found. The module owns the
/// item.
#[unsafe(no_mangle)]
pub extern "C" fn vct_module_find(module: Option<&vct_module>, parent: vct_item, name: vct_string) -> vct_item {
    with_module(module, |module| {
        Ok(module.find(parent.optional(), name.text("the name")?).map(Into::into).unwrap_or_default())
    })
}
