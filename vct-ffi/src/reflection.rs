//! Imports, and the calls that walk declarations and types.

use std::mem::MaybeUninit;

use vct_codegen::diag::Diagnostic;
use vct_codegen::hir::{Member, Module, Type, TypeShape};

use crate::boundary::{fill, required};
use crate::enumerations::{ShapeKind, vct_item_kind, vct_shape, vct_type_class};
use crate::module::{with_module, with_module_status};
use crate::{vct_item, vct_member, vct_module, vct_status, vct_string, vct_traits, vct_type};

/// What `vct_item_describe` says of an item.
#[repr(C)]
pub struct vct_item_info<'a> {
    pub name: vct_string<'a>,
    pub kind: vct_item_kind,
    /// The record, enum, function or library that it is declared in, or zero.
    pub parent: vct_item,
    /// The generic item that it is an instance of, or zero.
    pub generic: vct_item,
}

/// What `vct_type_describe` says of a type. What does not apply to its shape is zero.
#[repr(C)]
pub struct vct_type_info {
    pub shape: vct_shape,
    /// The class of a type parameter.
    pub of_class: vct_type_class,
    /// The bits of a number, the length of an array or the lanes of a vector.
    pub count: u64,
    /// What a pointer points to, an element, the result of a function type, or the integer type of an enum.
    pub inner: vct_type,
    /// What declares a record or an enum.
    pub item: vct_item,
}

impl From<TypeShape> for vct_type_info {
    fn from(shape: TypeShape) -> Self {
        let (kind, count, inner): (_, u64, Option<Type>) = match shape {
            TypeShape::Bool => (ShapeKind::Bool, 0, None),
            TypeShape::Signed(bits) => (ShapeKind::Signed, bits.into(), None),
            TypeShape::Unsigned(bits) => (ShapeKind::Unsigned, bits.into(), None),
            TypeShape::Float(format) => (ShapeKind::Float, format.bits().into(), None),
            TypeShape::Str => (ShapeKind::Str, 0, None),
            TypeShape::Ptr => (ShapeKind::Ptr, 0, None),
            TypeShape::Pointer(to) => (ShapeKind::Pointer, 0, Some(to)),
            TypeShape::ConstPointer(to) => (ShapeKind::ConstPointer, 0, Some(to)),
            TypeShape::Array(element, length) => (ShapeKind::Array, length, Some(element)),
            TypeShape::Vector(element, lanes) => (ShapeKind::Vector, lanes.into(), Some(element)),
            TypeShape::Tuple => (ShapeKind::Tuple, 0, None),
            TypeShape::Function(result) => (ShapeKind::Function, 0, Some(result)),
            TypeShape::VariadicFunction(result) => (ShapeKind::VariadicFunction, 0, Some(result)),
            TypeShape::Record(_) => (ShapeKind::Record, 0, None),
            TypeShape::Enum(_, base) => (ShapeKind::Enum, 0, Some(base)),
            TypeShape::Parameter(_) => (ShapeKind::Parameter, 0, None),
            other => unreachable!("the C API has no {other:?}"),
        };
        let of_class = if let TypeShape::Parameter(class) = shape { class.into() } else { vct_type_class(0) };
        let item = if let TypeShape::Record(item) | TypeShape::Enum(item, _) = shape {
            item.into()
        } else {
            vct_item::default()
        };
        vct_type_info { shape: kind.into(), of_class, count, inner: inner.map(Into::into).unwrap_or_default(), item }
    }
}

/// # Safety
///
/// As for [`fill`].
unsafe fn list<'a>(
    module: Option<&'a vct_module>,
    (members, capacity): (*mut vct_member<'a>, usize),
    find: impl FnOnce(&'a Module) -> Result<Vec<Member<'a>>, Diagnostic>,
) -> usize {
    let convert = |member: Member<'a>| vct_member {
        name: vct_string::new(member.name()),
        r#type: member.ty().into(),
        traits: vct_traits::default(),
    };
    // SAFETY: the caller's promise.
    with_module(module, |module| unsafe { fill(members, capacity, find(module)?.into_iter().map(convert)) })
}

/// `import name;`. The result is the parent of the `pub` items of a library that the module's context had when the module
/// was made. The module owns the item.
#[unsafe(no_mangle)]
pub extern "C" fn vct_module_import(module: Option<&vct_module>, name: vct_string) -> vct_item {
    with_module(module, |module| Ok(module.import(name.text("the name")?).into()))
}

/// Lists what `vct_module_find` can find in `parent`, in the order of declaration. It stores up to `capacity` items and
/// returns how many there are. The module owns the items.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_module_members(
    module: Option<&vct_module>,
    parent: vct_item,
    items: *mut vct_item,
    capacity: usize,
) -> usize {
    // SAFETY: the caller's promise about arrays.
    with_module(module, |module| unsafe {
        fill(items, capacity, module.members(parent.optional()).into_iter().map(Into::into))
    })
}

/// Describes an item, and returns `vct_module_status`. The name lasts as long as the module.
#[unsafe(no_mangle)]
pub extern "C" fn vct_item_describe<'a>(
    module: Option<&'a vct_module>,
    item: vct_item,
    info: Option<&mut MaybeUninit<vct_item_info<'a>>>,
) -> vct_status {
    with_module_status(module, |module| {
        let (item, info) = (item.get()?, required(info, "the result")?);
        if let Some(kind) = module.item_kind(item) {
            let [parent, generic] =
                [module.item_parent(item), module.item_generic(item)].map(|it| it.map(Into::into).unwrap_or_default());
            info.write(vct_item_info {
                name: vct_string::new(module.item_name(item)),
                kind: kind.into(),
                parent,
                generic,
            });
        }
        Ok(())
    })
}

/// Lists the parameters of a function, without their traits. It stores up to `capacity` and returns how many there are.
/// The names last as long as the module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_item_parameters<'a>(
    module: Option<&'a vct_module>,
    function: vct_item,
    members: *mut vct_member<'a>,
    capacity: usize,
) -> usize {
    // SAFETY: the caller's promise about arrays.
    unsafe { list(module, (members, capacity), |module| Ok(module.parameters(function.get()?))) }
}

/// Like `vct_item_parameters`, for the type parameters of a generic item or the arguments of an instance. The names
/// last as long as the module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_item_type_arguments<'a>(
    module: Option<&'a vct_module>,
    item: vct_item,
    members: *mut vct_member<'a>,
    capacity: usize,
) -> usize {
    // SAFETY: the caller's promise about arrays.
    unsafe { list(module, (members, capacity), |module| Ok(module.type_arguments(item.get()?))) }
}

/// Describes a type, one level deep, and returns `vct_module_status`. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_type_describe(
    module: Option<&vct_module>,
    ty: vct_type,
    info: Option<&mut MaybeUninit<vct_type_info>>,
) -> vct_status {
    with_module_status(module, |module| {
        let info = required(info, "the result")?;
        if let Some(shape) = module.type_shape(ty.get()?) {
            info.write(shape.into());
        }
        Ok(())
    })
}

/// Like `vct_item_parameters`, for the fields of a record, the elements of a tuple or the parameters of a function type.
/// The names last as long as the module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_type_members<'a>(
    module: Option<&'a vct_module>,
    ty: vct_type,
    members: *mut vct_member<'a>,
    capacity: usize,
) -> usize {
    // SAFETY: the caller's promise about arrays.
    unsafe { list(module, (members, capacity), |module| Ok(module.type_members(ty.get()?))) }
}
