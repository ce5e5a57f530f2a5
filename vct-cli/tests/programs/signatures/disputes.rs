//! The signatures on which a system compiler departs from the psABI, and so is no witness.

use super::generate::Signature;
use super::types::{Kind, Scalar, Type};
use crate::vct::Level;

pub fn gcc_departs(signature: &Signature, level: Level) -> bool {
    signature.values().any(|value| {
        is_tiny_vector(&value.ty)
            || has_one_lane_vector(&value.ty)
            || has_unaligned_element(&value.ty)
            || has_empty_array_in_word(&value.ty)
    }) || level == Level::O2 && signature.variadic.iter().any(|value| has_long_double_in_union(&value.ty))
}

pub fn clang_departs(signature: &Signature) -> bool {
    signature.values().any(|value| has_split_quad(&value.ty) || has_only_unaligned_records(&value.ty))
}

pub fn gcc_departs_on_aarch64(signature: &Signature) -> bool {
    signature.values().any(|value| is_tiny_vector(&value.ty))
}

pub fn clang_departs_on_aarch64(signature: &Signature) -> bool {
    signature.values().any(|value| has_empty_array_in_empty_record(&value.ty))
}

/// No ABI has a vector of under eight bytes. Imported code does as clang does.
fn is_tiny_vector(ty: &Type) -> bool {
    ty.is(Kind::MachineVector) && ty.size() < 8
}

/// gcc and clang each pass a vector of one `double` in their own way.
fn has_one_lane_vector(ty: &Type) -> bool {
    ty.has_part(0, &|_, part| {
        matches!(part, Type::Aggregate(vector) if vector.kind == Kind::MachineVector
            && matches!(vector.members[..], [Type::Scalar(Scalar::F64)]))
    })
}

/// An array of no elements keeps a record of floats out of the vector registers. clang overlooks one in a record of no
/// size, and libVCT sides with gcc.
fn has_empty_array_in_empty_record(ty: &Type) -> bool {
    let is_empty_array = |_, part: &Type| part.is(Kind::EmptyArray);
    ty.has_part(0, &|_, part| part.size() == 0 && !part.is(Kind::EmptyArray) && part.has_part(0, &is_empty_array))
}

/// An array of no elements has no class. gcc gives it that of its element, unless it starts an eightbyte.
fn has_empty_array_in_word(ty: &Type) -> bool {
    let is_within_word = |offset: u32, part: &Type| {
        part.is(Kind::EmptyArray) && !offset.is_multiple_of(8) && offset.is_multiple_of(part.align())
    };
    ty.size() <= 16 && ty.has_part(0, &is_within_word)
}

/// An unaligned field sends a value to memory, but gcc looks for one only in the first element of an array.
fn has_unaligned_element(ty: &Type) -> bool {
    let hides_one = |offset, part: &Type| {
        matches!(part, Type::Aggregate(array)
            if array.kind == Kind::Array && !array.members[0].has_part(offset, &is_unaligned_scalar))
            && part.has_part(offset, &is_unaligned_scalar)
    };
    ty.size() <= 16 && ty.has_part(0, &hides_one)
}

/// Such a union can travel in two integer registers. gcc 12 then optimises `va_arg` into an aligned 16-byte load from
/// where they were saved, which is only 8-byte aligned, and crashes even when gcc compiled the caller too.
fn has_long_double_in_union(ty: &Type) -> bool {
    let is_long_double = |_, part: &Type| matches!(part, Type::Scalar(Scalar::Float { bits: 80 }));
    let is_such_a_union = |_, part: &Type| {
        matches!(part, Type::Aggregate(union) if union.kind == Kind::Union) && part.has_part(0, &is_long_double)
    };
    ty.size() == 16 && ty.has_part(0, &is_such_a_union)
}

/// When a union lays smaller floats over both halves of an `f128`, each half is of class SSE. clang 22 passes the
/// lower one in an integer register.
fn has_split_quad(ty: &Type) -> bool {
    let is_quad = |_, part: &Type| matches!(part, Type::Scalar(Scalar::Float { bits: 128 }));
    let is_upper_float = |offset, part: &Type| offset >= 8 && matches!(part, Type::Scalar(Scalar::Float { .. }));
    ty.size() == 16 && ty.has_part(0, &is_quad) && ty.has_part(0, &is_upper_float)
}

/// The psABI does not say whether a record that is packed below its own alignment is an "unaligned field" when all its
/// scalars are aligned. clang says that it is, and libVCT sides with gcc.
fn has_only_unaligned_records(ty: &Type) -> bool {
    let is_unaligned = |offset: u32, part: &Type| !offset.is_multiple_of(part.align());
    ty.size() <= 16 && ty.has_part(0, &is_unaligned) && !ty.has_part(0, &is_unaligned_scalar)
}

fn is_unaligned_scalar(offset: u32, part: &Type) -> bool {
    matches!(part, Type::Scalar(_)) && !offset.is_multiple_of(part.size())
}
