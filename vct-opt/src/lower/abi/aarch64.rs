//! The AAPCS64, the ABI for AArch64: homogeneous aggregates and small composites.
//!
//! A composite travels wholly in registers or wholly on the stack, and may start at an even register. A list of scalars
//! can say both: fillers use up the registers that it skips, after which its pieces fall on the stack in eight-byte slots.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vct_ir::hir::tables::{TypeId, TypeKind, Types};
use vct_ir::target::CAbi;
use vct_ir::vir::Ty;
use vct_ir::vir::locations::{Bank, Placer};

use super::{Cut, Piece, for_each_empty_array, for_each_member, for_each_piece, storage_type, value_type};

const MOST_FLOATS: u64 = 4;
const LARGEST_IN_REGISTERS: u64 = 16;

#[derive(Clone, Copy)]
pub(in crate::lower) enum Class {
    /// So many general registers.
    General(u32),
    /// So many floats of one type, each in a register of its own.
    Floats(Ty, u32),
    /// The address of a copy.
    Indirect,
}

pub(in crate::lower) fn classify(types: &Types, ty: TypeId, abi: CAbi) -> Class {
    let size = types.layout(ty).size;
    let may_be_floats = (1..=MOST_FLOATS * 16).contains(&size);
    match may_be_floats.then(|| only_float(types, ty, abi, &mut FxHashMap::default())).flatten() {
        Some(float) if size <= MOST_FLOATS * u64::from(float.store_size()) => {
            Class::Floats(float, size as u32 / float.store_size())
        }
        _ if size <= LARGEST_IN_REGISTERS => Class::General(size.div_ceil(8) as u32),
        _ => Class::Indirect,
    }
}

/// The one float type that fills `ty`, with no padding and no array of no elements at any level. Unions of unions repeat
/// types, so they are `settled` once.
fn only_float(types: &Types, ty: TypeId, abi: CAbi, settled: &mut FxHashMap<TypeId, Option<Ty>>) -> Option<Ty> {
    let scalar = value_type(types, ty);
    if scalar != Ty::VOID {
        return scalar.lane().is_float().then_some(scalar.lane());
    } else if let Some(&known) = settled.get(&ty) {
        return known;
    }
    let is_union = matches!(types.kind(ty), TypeKind::Record { is_union: true, .. });
    let (mut floats, mut filled) = (SmallVec::<[_; 4]>::new(), 0);
    for_each_member(types, ty, 0, &mut |member, _| {
        floats.push(only_float(types, member, abi, settled));
        let size = types.layout(member).size;
        filled = if is_union { size.max(filled) } else { size + filled };
    });
    match abi {
        // clang decides there, and it does not look inside a record that has no bytes.
        CAbi::AppleArm64 => {
            floats.extend(types.fields(ty).iter().any(|field| has_no_elements(types, field.ty)).then_some(None));
        }
        CAbi::Aapcs64 | CAbi::SystemV | CAbi::Win64 | CAbi::Wasm => {
            for_each_empty_array(types, ty, 0, &mut |_, _| floats.push(None));
        }
    }
    floats.dedup();
    let only = if let [only] = floats[..] { only.filter(|_| filled == types.layout(ty).size) } else { None };
    settled.insert(ty, only);
    only
}

fn has_no_elements(types: &Types, mut ty: TypeId) -> bool {
    while let TypeKind::Array { element, length } = types.kind(ty) {
        if length == 0 {
            return true;
        }
        ty = element;
    }
    false
}

/// The members of an aggregate that is `in_registers`, if they are a few floats, or vectors, of one size.
pub(super) fn homogeneous_pieces(types: &Types, ty: TypeId) -> Option<SmallVec<[Piece; 2]>> {
    let mut pieces = SmallVec::<[Piece; 2]>::new();
    for_each_piece(types, ty, 0, &mut |piece| pieces.push(piece));
    let shape = |piece: &Piece| (piece.ty.is_vector(), piece.ty.is_float(), register_size(piece.ty));
    let first @ (is_vector, is_float, size) = shape(pieces.first()?);
    let is_homogeneous = (is_vector || is_float) && pieces.iter().all(|piece| shape(piece) == first);
    (is_homogeneous && size <= 16 && pieces.len() as u64 <= MOST_FLOATS).then_some(pieces)
}

fn register_size(ty: Ty) -> u32 {
    storage_type(ty).store_size().next_power_of_two()
}

/// The eight-byte words of an image, the last of which may be short.
pub(super) fn words(size: u64, type_of: impl Fn(u32, u32) -> Ty) -> SmallVec<[Piece; 2]> {
    let piece = |offset| Piece { ty: type_of(offset, (size as u32 - offset).min(8)), offset };
    (0..size as u32).step_by(8).map(piece).collect()
}

/// Whether it starts at an even register or stack slot. Its members decide that, and not a record's own `align`.
pub(in crate::lower) fn is_pair_aligned(types: &Types, ty: TypeId) -> bool {
    types.natural_align(ty) >= 16
}

/// The offsets of the eight-byte words that hold a pointer, as bits.
fn pointer_words(types: &Types, ty: TypeId, offset: u64, settled: &mut FxHashMap<(TypeId, u64), u8>) -> u8 {
    match value_type(types, ty) {
        Ty::PTR64 if offset.is_multiple_of(8) => 1 << (offset / 8),
        Ty::VOID => settled.get(&(ty, offset)).copied().unwrap_or_else(|| {
            let mut words = 0;
            for_each_member(types, ty, offset, &mut |member, at| words |= pointer_words(types, member, at, settled));
            settled.insert((ty, offset), words);
            words
        }),
        _ => 0,
    }
}

pub(super) fn cut(placer: &Placer, types: &Types, ty: TypeId) -> Cut {
    let (size, is_paired) = (types.layout(ty).size, is_pair_aligned(types, ty));
    match classify(types, ty, CAbi::Aapcs64) {
        Class::Indirect => Cut::by_address(types, ty),
        Class::General(count) => {
            let skipped = u32::from(is_paired && count > 0 && placer.taken(Bank::General) % 2 == 1);
            let fits = skipped + count <= placer.free(Bank::General);
            let skipped = if fits { skipped } else { fillers_to_the_stack(placer, Bank::General, is_paired) };
            let pointers = pointer_words(types, ty, 0, &mut FxHashMap::default());
            let word = |offset, bytes| if pointers >> (offset / 8) & 1 == 1 { Ty::PTR64 } else { Ty::int(bytes * 8) };
            Cut::Pieces { fillers: SmallVec::from_elem(Ty::I64, skipped as usize), pieces: words(size, word) }
        }
        Class::Floats(float, count) => {
            let pieces = (0..count).map(|index| Piece { ty: float, offset: index * float.store_size() });
            cut_homogeneous(placer, pieces.collect(), size, is_paired)
        }
    }
}

/// Cuts an aggregate that is `in_registers`. clang writes one for a C type, which is still kept together. On the stack
/// it has the alignment that is stated, or else that of a C vector or float as large as its members.
pub(super) fn cut_as_it_is(placer: &Placer, types: &Types, ty: TypeId, stack_align: Option<u64>) -> Cut {
    let Some(pieces) = homogeneous_pieces(types, ty) else { return cut(placer, types, ty) };
    let align = stack_align.unwrap_or(register_size(pieces[0].ty).into());
    cut_homogeneous(placer, pieces, types.layout(ty).size, align >= 16)
}

fn cut_homogeneous(placer: &Placer, pieces: SmallVec<[Piece; 2]>, size: u64, is_paired: bool) -> Cut {
    if pieces.len() as u32 <= placer.free(Bank::Vector) {
        return Cut::without_fillers(pieces);
    }
    let word = |_, bytes| match bytes {
        8 => Ty::F64,
        4 => Ty::F32,
        2 | 6 => Ty::I16.with_lanes(bytes / 2),
        _ => Ty::I8.with_lanes(bytes),
    };
    let fillers = SmallVec::from_elem(Ty::F64, fillers_to_the_stack(placer, Bank::Vector, is_paired) as usize);
    Cut::Pieces { fillers, pieces: words(size, word) }
}

/// How many use up a bank, and then align the stack.
fn fillers_to_the_stack(placer: &Placer, bank: Bank, is_paired: bool) -> u32 {
    placer.free(bank) + u32::from(is_paired && !placer.stack_size().is_multiple_of(16))
}
