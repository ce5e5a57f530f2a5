//! Which bits of an integer may be set, and which parts of an expression matter to the bits that are wanted.

use vct_ir::vir::{Op, Row, Value};

use super::Walk;

/// All the bits up to the highest one of `bits`.
pub(super) fn smear(bits: u64) -> u64 {
    u64::MAX.unbounded_shr(bits.leading_zeros())
}

impl Walk<'_> {
    /// For an integer of up to 64 bits.
    #[inline(always)]
    pub(super) fn possible_ones(&self, value: Value) -> u64 {
        match self.graph.constant_bits(value) {
            Some(bits) => bits,
            None => self.scratch.possible_ones.get(value).map_or(u64::MAX, |&ones| ones) & self.graph.ty(value).mask(),
        }
    }

    pub(super) fn possible_ones_of_row(&self, row: Row) -> u64 {
        let (ty, first) = (row.ty(), row.operand(0));
        let source = self.graph.ty(first);
        if row.op() == Op::Select {
            return self.possible_ones(row.operand(1)) | self.possible_ones(row.operand(2));
        }
        if !source.is_narrow_int() {
            return u64::MAX;
        }
        let (left, right) = (self.possible_ones(first), || self.possible_ones(row.operand(1)));
        let count = || self.graph.constant_bits(row.operand(1)).filter(|&count| count < ty.bits().into());
        let above = |zeros: u32| u64::MAX.unbounded_shl(zeros);
        let bounded = |largest: Option<u64>| largest.map_or(u64::MAX, smear);
        let is_natural = |ones: u64| ones >> (source.bits() - 1) == 0;
        match row.op() {
            Op::ZExt | Op::Trunc => left,
            Op::SExt => {
                if is_natural(left) {
                    left
                } else {
                    left | !source.mask()
                }
            }
            Op::And => left & right(),
            Op::Or | Op::Xor | Op::UMax | Op::SMin | Op::SMax => left | right(),
            Op::UMin => smear(left.min(right())),
            Op::Add if left & right() == 0 => left | right(),
            Op::Add => bounded(left.checked_add(right())) & above((left | right()).trailing_zeros()),
            Op::Sub => above((left | right()).trailing_zeros()),
            Op::Mul => bounded(left.checked_mul(right())) & above(left.trailing_zeros() + right().trailing_zeros()),
            Op::Shl => count().map_or(above(left.trailing_zeros()), |count| left << count),
            Op::LShr => count().map_or(smear(left), |count| left >> count),
            Op::UDiv => smear(left / self.graph.constant_bits(row.operand(1)).unwrap_or(1).max(1)),
            Op::URem => smear(left.min(right().saturating_sub(1))),
            Op::Clz | Op::Ctz | Op::Popcount => smear(ty.bits().into()),
            _ => u64::MAX,
        }
    }

    /// Whether the sign bit is clear here.
    pub(super) fn is_natural(&mut self, value: Value) -> bool {
        self.possible_ones(value) >> (self.graph.ty(value).bits() - 1) == 0 || self.range(value).signed.0 >= 0
    }

    /// An existing value that agrees with `value` on the `wanted` bits, and is as early in its making as possible.
    pub(super) fn only_for_bits(&self, mut value: Value, wanted: u64) -> Value {
        for _ in 0..4 {
            let row = self.graph.row(value);
            let (left, right) = (row.operand(0), row.operand(1));
            value = match row.op() {
                Op::Or | Op::Xor if self.possible_ones(right) & wanted == 0 => left,
                Op::Or | Op::Xor if self.possible_ones(left) & wanted == 0 => right,
                Op::Add if self.possible_ones(right) & smear(wanted) == 0 => left,
                Op::And if self.graph.constant_bits(right).is_some_and(|mask| !mask & wanted == 0) => left,
                _ => break,
            };
        }
        value
    }
}
