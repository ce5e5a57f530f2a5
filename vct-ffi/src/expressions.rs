//! The calls that make expressions.

use smallvec::SmallVec;
use vct_codegen::diag::Diagnostic;

use crate::boundary::array;
use crate::builder::with_builder;
use crate::enumerations::{vct_binary_op, vct_builtin, vct_ordering, vct_unary_op};
use crate::handles::nodes;
use crate::{vct_builder, vct_item, vct_label, vct_local, vct_node, vct_string, vct_type};

/// The value of one field of a record.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct vct_field_value {
    pub index: u32,
    pub value: vct_node,
}

/// `true` or `false`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_bool(builder: Option<&mut vct_builder>, value: bool) -> vct_node {
    with_builder(builder, |builder| Ok(builder.boolean(value).into()))
}

/// A literal of an integer type, which it must fit. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_integer(builder: Option<&mut vct_builder>, ty: vct_type, value: i64) -> vct_node {
    with_builder(builder, |builder| Ok(builder.integer(ty.get()?, value.into()).into()))
}

/// The same, for values up to `UINT64_MAX`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_unsigned(builder: Option<&mut vct_builder>, ty: vct_type, value: u64) -> vct_node {
    with_builder(builder, |builder| Ok(builder.integer(ty.get()?, value.into()).into()))
}

/// A literal of a float type, rounded to nearest. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_float(builder: Option<&mut vct_builder>, ty: vct_type, value: f64) -> vct_node {
    with_builder(builder, |builder| Ok(builder.float(ty.get()?, value).into()))
}

/// The integer or float whose representation is the low bits of a 128-bit number. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_bits(builder: Option<&mut vct_builder>, ty: vct_type, low: u64, high: u64) -> vct_node {
    with_builder(builder, |builder| Ok(builder.from_bits(ty.get()?, u128::from(high) << 64 | u128::from(low)).into()))
}

/// The null value of `ptr`, `str`, a pointer type or a function type. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_null(builder: Option<&mut vct_builder>, ty: vct_type) -> vct_node {
    with_builder(builder, |builder| Ok(builder.null(ty.get()?).into()))
}

/// A `str` literal: a copy of the bytes, with a NUL added. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_string(builder: Option<&mut vct_builder>, bytes: vct_string) -> vct_node {
    with_builder(builder, |builder| Ok(builder.string(bytes.bytes("the string")?).into()))
}

/// Names a local. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_local(builder: Option<&mut vct_builder>, local: vct_local) -> vct_node {
    with_builder(builder, |builder| Ok(builder.local(local.get()?).into()))
}

/// Names a function, global, constant, option or enum member. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_item(builder: Option<&mut vct_builder>, item: vct_item) -> vct_node {
    with_builder(builder, |builder| Ok(builder.item(item.get()?).into()))
}

/// `&'label`, a `ptr`. In the value of a function's static, the label is one of that function's. The module owns the
/// node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_label_address(builder: Option<&mut vct_builder>, label: vct_label) -> vct_node {
    with_builder(builder, |builder| Ok(builder.label_address(label.get()?).into()))
}

/// Applies a prefix operator. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_unary(builder: Option<&mut vct_builder>, op: vct_unary_op, operand: vct_node) -> vct_node {
    with_builder(builder, |builder| Ok(builder.unary(op.get()?, operand.get()?).into()))
}

/// Applies an infix operator. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_binary(
    builder: Option<&mut vct_builder>,
    op: vct_binary_op,
    left: vct_node,
    right: vct_node,
) -> vct_node {
    with_builder(builder, |builder| Ok(builder.binary(op.get()?, left.get()?, right.get()?).into()))
}

/// `condition ? then : otherwise`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_conditional(
    builder: Option<&mut vct_builder>,
    condition: vct_node,
    then: vct_node,
    otherwise: vct_node,
) -> vct_node {
    with_builder(builder, |builder| Ok(builder.conditional(condition.get()?, then.get()?, otherwise.get()?).into()))
}

/// `operand as T`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_cast(builder: Option<&mut vct_builder>, operand: vct_node, ty: vct_type) -> vct_node {
    with_builder(builder, |builder| Ok(builder.cast(operand.get()?, ty.get()?).into()))
}

/// The field with this index of a record or a tuple, or of one that `base` points to. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_field(builder: Option<&mut vct_builder>, base: vct_node, index: u32) -> vct_node {
    with_builder(builder, |builder| Ok(builder.field(base.get()?, index).into()))
}

/// The field with this name of a record, or of one that `base` points to. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_field_named(
    builder: Option<&mut vct_builder>,
    base: vct_node,
    name: vct_string,
) -> vct_node {
    with_builder(builder, |builder| Ok(builder.field_named(base.get()?, name.text("the name")?).into()))
}

/// `base[index]`, of an array, a vector or a `*T`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_index(builder: Option<&mut vct_builder>, base: vct_node, index: vct_node) -> vct_node {
    with_builder(builder, |builder| Ok(builder.index(base.get()?, index.get()?).into()))
}

/// Calls a function or a pointer to one. The array is copied. The module owns the node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_expr_call(
    builder: Option<&mut vct_builder>,
    callee: vct_node,
    arguments: *const vct_node,
    count: usize,
) -> vct_node {
    with_builder(builder, |builder| {
        // SAFETY: the caller's promise about arrays.
        let arguments = unsafe { nodes(arguments, count) }?;
        Ok(builder.call(callee.get()?, &arguments).into())
    })
}

/// An array or a vector of type `ty`. Missing trailing elements are zero. The array is copied. The module owns the
/// node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_expr_array(
    builder: Option<&mut vct_builder>,
    ty: vct_type,
    elements: *const vct_node,
    count: usize,
) -> vct_node {
    with_builder(builder, |builder| {
        // SAFETY: the caller's promise about arrays.
        let elements = unsafe { nodes(elements, count) }?;
        Ok(builder.array(ty.get()?, &elements).into())
    })
}

/// A tuple of these values. The array is copied. The module owns the node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_expr_tuple(
    builder: Option<&mut vct_builder>,
    elements: *const vct_node,
    count: usize,
) -> vct_node {
    with_builder(builder, |builder| {
        // SAFETY: the caller's promise about arrays.
        let elements = unsafe { nodes(elements, count) }?;
        Ok(builder.tuple(&elements).into())
    })
}

/// A record, whose fields are evaluated in the order given. Missing fields are zero. The array is copied. The module
/// owns the node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_expr_record(
    builder: Option<&mut vct_builder>,
    ty: vct_type,
    fields: *const vct_field_value,
    count: usize,
) -> vct_node {
    with_builder(builder, |builder| {
        // SAFETY: the caller's promise about arrays.
        let fields = unsafe { array(fields, count, "the array of fields") }?.iter();
        let fields: Result<SmallVec<[_; 8]>, Diagnostic> =
            fields.map(|field| Ok((field.index, field.value.get()?))).collect();
        Ok(builder.record(ty.get()?, &fields?).into())
    })
}

/// `'label: T { .. }`: a block that is left by a `vct_stmt_break` with a value. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_block(
    builder: Option<&mut vct_builder>,
    label: vct_label,
    ty: vct_type,
    body: vct_node,
) -> vct_node {
    with_builder(builder, |builder| Ok(builder.block_value(label.get()?, ty.get()?, body.get()?).into()))
}

/// `@builtin(arguments)`. A field, as `@offset_of` takes, is an integer literal of its index. The array is copied. The
/// module owns the node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_expr_builtin(
    builder: Option<&mut vct_builder>,
    builtin: vct_builtin,
    arguments: *const vct_node,
    count: usize,
) -> vct_node {
    with_builder(builder, |builder| {
        // SAFETY: the caller's promise about arrays.
        let arguments = unsafe { nodes(arguments, count) }?;
        Ok(builder.builtin(builtin.get()?, &arguments).into())
    })
}

/// A type, as an argument of a built-in. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_type(builder: Option<&mut vct_builder>, ty: vct_type) -> vct_node {
    with_builder(builder, |builder| Ok(builder.type_argument(ty.get()?).into()))
}

/// A memory ordering, as an argument of a built-in. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_expr_ordering(builder: Option<&mut vct_builder>, ordering: vct_ordering) -> vct_node {
    with_builder(builder, |builder| Ok(builder.ordering(ordering.get()?).into()))
}
