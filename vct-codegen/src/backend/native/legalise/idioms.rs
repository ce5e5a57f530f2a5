//! Trees of rows on vectors that have one instruction, or a few, in narrower lanes.
//!
//! They are matched in the original body. The rows inside a tree have been legalised too, and the selector skips them.

use smallvec::SmallVec;
use vct_ir::vir::{Op, Properties, Row, Ty, Value, sign_extend};

use super::Legaliser;
use super::lanes::Packed;

impl Legaliser<'_> {
    pub(super) fn vector_idiom(&mut self, row: Row) -> Option<Packed> {
        match (row.op(), row.ty().lane()) {
            (Op::Mul, Ty::I32) => self.whole_products(row),
            (Op::Trunc, Ty::I8 | Ty::I16) => {
                self.average(row).or_else(|| self.upper_products(row)).or_else(|| self.saturated(row))
            }
            _ => None,
        }
    }

    fn old_row(&self, value: Value, op: Op) -> Option<Row> {
        (self.old.op(value) == op).then(|| self.old.row(value))
    }

    /// The constant in every lane, read as signed.
    fn old_splat(&self, value: Value) -> Option<i128> {
        let lanes = self.old_row(value, Op::BuildVector).map(|_| self.old.operands(value))?;
        let bits = self.old.constant(lanes[0]).filter(|_| lanes.iter().all(|&lane| lane == lanes[0]))?;
        Some(sign_extend(bits.into(), self.old.ty(value).bits()))
    }

    /// The other operand of a row that has this constant in every lane of one.
    fn old_beside(&self, value: Value, op: Op, constant: i128) -> Option<Value> {
        let row = self.old_row(value, op)?;
        let sides = if op.has(Properties::COMMUTES) { 0..2 } else { 1..2 };
        sides
            .into_iter()
            .find(|&side| self.old_splat(row.operand(side)) == Some(constant))
            .map(|side| row.operand(1 - side))
    }

    /// What a value has been extended from, if that has these lanes.
    fn old_extended(&mut self, value: Value, extension: Op, lane: Ty) -> Option<Packed> {
        let narrow = self.old_row(value, extension)?.operand(0);
        let narrow = (self.old.ty(narrow).lane() == lane).then(|| self.get(narrow))?;
        self.packed(narrow.vector())
    }

    /// The factors of 16 bits of a product of 32, and the operation that gives its upper half.
    fn short_factors(&mut self, product: Row) -> Option<([Packed; 2], Op)> {
        [(Op::SExt, Op::SMulHigh), (Op::ZExt, Op::UMulHigh)].into_iter().find_map(|(extension, high)| {
            let [left, right] = [0, 1].map(|index| self.old_extended(product.operand(index), extension, Ty::I16));
            Some(([left?, right?], high))
        })
    }

    /// Both halves of each product are made in narrow lanes, and then interleaved.
    fn whole_products(&mut self, product: Row) -> Option<Packed> {
        let ([left, right], high) = self.short_factors(product).filter(|_| self.legality.multiplies_words_slowly())?;
        let (upper, lower) = (self.combine(high, &left, &right)?, self.combine(Op::Mul, &left, &right)?);
        Some(self.interleave(&lower, &upper))
    }

    fn upper_products(&mut self, truncation: Row) -> Option<Packed> {
        let shifted = truncation.operand(0);
        let product = [Op::AShr, Op::LShr].into_iter().find_map(|shift| self.old_beside(shifted, shift, 16))?;
        let product = self
            .old_row(product, Op::Mul)
            .filter(|it| (it.ty().lane(), truncation.ty().lane()) == (Ty::I32, Ty::I16))?;
        let ([left, right], high) = self.short_factors(product)?;
        self.combine(high, &left, &right)
    }

    /// (a + b + 1) >> 1
    fn average(&mut self, truncation: Row) -> Option<Packed> {
        let shifted = truncation.operand(0);
        let sum = [Op::AShr, Op::LShr].into_iter().find_map(|shift| self.old_beside(shifted, shift, 1))?;
        let outer = self.old_row(sum, Op::Add)?;
        let side = (0..2).find(|&side| self.old.op(outer.operand(side)) == Op::Add)?;
        let inner = self.old.row(outer.operand(side));
        let mut terms: SmallVec<[Value; 3]> = [inner.operand(0), inner.operand(1), outer.operand(1 - side)].into();
        terms.remove(terms.iter().position(|&term| self.old_splat(term) == Some(1))?);
        let [left, right] = [0, 1].map(|index| self.old_extended(terms[index], Op::ZExt, truncation.ty().lane()));
        self.combine(Op::Average, &left?, &right?)
    }

    /// A truncation of what has been clamped to the range of its result.
    fn saturated(&mut self, truncation: Row) -> Option<Packed> {
        let (lane, clamped) = (truncation.ty().lane(), truncation.operand(0));
        let half = 1 << (lane.bits() - 1);
        let ranges = [(Op::NarrowSigned, -half, half - 1), (Op::NarrowUnsigned, 0, 2 * half - 1)];
        ranges.into_iter().find_map(|(last_step, low, high)| {
            let orders = [[(Op::SMin, high), (Op::SMax, low)], [(Op::SMax, low), (Op::SMin, high)]];
            let peel = |order: [(Op, i128); 2]| {
                order.into_iter().try_fold(clamped, |value, (op, bound)| self.old_beside(value, op, bound))
            };
            let wide = self.get(orders.into_iter().find_map(peel)?);
            let wide = self.packed(wide.vector())?;
            self.narrow_saturating(wide, lane, last_step)
        })
    }
}
