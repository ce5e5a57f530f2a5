//! The basic C ABI of WebAssembly: an aggregate that is just one scalar travels as that, and any other by address.

use smallvec::{SmallVec, smallvec};
use vct_ir::hir::tables::{TypeId, TypeKind, Types};
use vct_ir::vir::{Passing, Signature, Ty};

use super::{Cut, Piece, storage_type, value_type};

/// The scalar that fills `whole`. Members that have no bytes do not count.
pub(in crate::lower) fn only_scalar(types: &Types, whole: TypeId) -> Option<TypeId> {
    let (size, mut ty) = (types.layout(whole).size, whole);
    loop {
        ty = match types.kind(ty) {
            _ if types.layout(ty).size != size => return None,
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => element,
            _ if value_type(types, ty) != Ty::VOID => return Some(ty),
            _ => {
                let mut occupied = types.fields(ty).iter().filter(|field| types.layout(field.ty).size > 0);
                occupied.next().filter(|_| occupied.next().is_none())?.ty
            }
        };
    }
}

/// Whether an `in_registers` vector is too short for the C back end to pass as a vector.
pub(super) fn is_tiny_vector(ty: Ty) -> bool {
    ty.is_vector() && ty.bits() * ty.lanes() <= 32 && ty == storage_type(ty)
}

/// As LLVM does without SIMD: a parameter for each lane, and more than one result through memory.
pub(super) fn cut_into_lanes(types: &Types, ty: TypeId, is_result: bool) -> Cut {
    let vector = value_type(types, ty);
    if is_result && vector.lanes() > 1 {
        return Cut::by_address(types, ty);
    }
    let lane = |index| Piece { ty: vector.lane(), offset: index * vector.lane().store_size() };
    Cut::without_fillers((0..vector.lanes()).map(lane).collect())
}

pub(super) fn cut(types: &Types, ty: TypeId) -> Cut {
    match only_scalar(types, ty).map(|scalar| value_type(types, scalar)) {
        Some(Ty::BOOL) => Cut::without_fillers(smallvec![Piece { ty: Ty::BOOL, offset: 0 }]),
        Some(scalar) => Cut::without_fillers(smallvec![Piece { ty: storage_type(scalar), offset: 0 }]),
        None if types.layout(ty).size == 0 => Cut::without_fillers(SmallVec::new()),
        None => Cut::by_address(types, ty),
    }
}

/// Whether two signatures are one type to WebAssembly, where a call of any other type traps.
pub(in crate::lower) fn have_one_type(one: Signature<'_>, other: Signature<'_>) -> bool {
    let travelling = |passing: &Passing| match passing.ty {
        ty if ty.is_pointer() || ty.is_int() && ty.bits() <= 32 => Ty::I32,
        ty => storage_type(ty),
    };
    let agree = |one: &[Passing], other: &[Passing]| one.iter().map(travelling).eq(other.iter().map(travelling));
    one.fixed == other.fixed && agree(one.parameters, other.parameters) && agree(one.results, other.results)
}
