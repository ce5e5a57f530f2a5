//! Apple's ABI for AArch64. It classifies as the AAPCS64 does, and differs in what lies on the stack.
//!
//! There a scalar takes only its own size, so each word of a composite is passed whole, however little of it is used.
//! The arguments for a `...` are all on the stack, in words.

use smallvec::{SmallVec, smallvec};
use vct_ir::hir::tables::{TypeId, Types};
use vct_ir::target::CAbi;
use vct_ir::vir::Ty;
use vct_ir::vir::locations::{Bank, Placer};

use super::aarch64::{Class, classify, homogeneous_pieces, words};
use super::{Cut, Piece, for_each_piece};

pub(super) fn cut(placer: &Placer, types: &Types, ty: TypeId) -> Cut {
    let layout = types.layout(ty);
    match classify(types, ty, CAbi::AppleArm64) {
        Class::Indirect => Cut::by_address(types, ty),
        Class::General(2) if layout.align >= 16 => Cut::without_fillers(smallvec![Piece { ty: Ty::I128, offset: 0 }]),
        Class::General(_) => together(placer, Bank::General, words(layout.size, |_, _| Ty::I64)),
        Class::Floats(float, count) => {
            let pieces = (0..count).map(|index| Piece { ty: float, offset: index * float.store_size() });
            cut_homogeneous(placer, pieces.collect(), layout.size)
        }
    }
}

/// Cuts an aggregate that is `in_registers`.
pub(super) fn cut_as_it_is(placer: &Placer, types: &Types, ty: TypeId) -> Cut {
    if let Some(pieces) = homogeneous_pieces(types, ty) {
        return cut_homogeneous(placer, pieces, types.layout(ty).size);
    }
    let mut pieces = SmallVec::new();
    for_each_piece(types, ty, 0, &mut |piece| pieces.push(piece));
    together(placer, Bank::General, pieces)
}

fn cut_homogeneous(placer: &Placer, pieces: SmallVec<[Piece; 2]>, size: u64) -> Cut {
    let fills_words = pieces.iter().all(|piece| piece.ty.store_size() >= 8);
    together(
        placer,
        Bank::Vector,
        if placer.is_unnamed() && !fills_words { words(size, |_, _| Ty::I64) } else { pieces },
    )
}

/// If some of the pieces would find no register, none gets one.
fn together(placer: &Placer, bank: Bank, pieces: SmallVec<[Piece; 2]>) -> Cut {
    let skipped = if pieces.len() as u32 <= placer.free(bank) { 0 } else { placer.free(bank) };
    let filler = if bank == Bank::General { Ty::I64 } else { Ty::F64 };
    Cut::Pieces { fillers: SmallVec::from_elem(filler, skipped as usize), pieces }
}
