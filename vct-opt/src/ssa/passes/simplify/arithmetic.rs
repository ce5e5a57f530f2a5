//! Rules for arithmetic on scalar integers of up to 64 bits, and the few that hold for floats.

use vct_ir::vir::{Op, Predicate, Promises, Row, Ty, Value};

use super::facts::signed;
use super::{Folded, Walk, to};

const NO_WRAP: Promises = Promises::NO_SIGNED_WRAP.union(Promises::NO_UNSIGNED_WRAP);

impl Walk<'_> {
    pub(super) fn fold_integer(&mut self, row: Row) -> Option<Folded> {
        match row.op() {
            Op::Add => self.fold_add(row),
            Op::Sub => self.fold_sub(row),
            Op::Mul => self.fold_mul(row),
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => self.fold_division(row),
            Op::And => self.fold_and(row),
            Op::Or => self.fold_or(row),
            Op::Xor => self.fold_xor(row),
            Op::Shl | Op::LShr | Op::AShr => self.fold_shift(row),
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => self.fold_extreme(row),
            Op::Bswap => to(self.as_op(row.operand(0), Op::Bswap)?.operand(0)),
            _ => None,
        }
    }

    fn fold_add(&mut self, row: Row) -> Option<Folded> {
        let (ty, left, right) = (row.ty(), row.operand(0), row.operand(1));
        if ty == Ty::BOOL {
            return to(Row::new(Op::Xor, ty, [left, right]));
        }
        let Some(constant) = self.graph.constant_bits(right) else {
            for (one, other) in [(left, right), (right, left)] {
                match self.as_op(one, Op::Sub) {
                    // (a - b) + b => a
                    Some(sub) if sub.operand(1) == other => return to(sub.operand(0)),
                    // (0 - a) + b => b - a
                    Some(sub) if self.graph.constant_bits(sub.operand(0)) == Some(0) => {
                        return to(Row::new(Op::Sub, ty, [other, sub.operand(1)]));
                    }
                    _ => {}
                }
            }
            return None;
        };
        if constant == 0 {
            return to(left);
        }
        // (x + a) + b => x + (a + b)
        if let Some((inner, first, flags)) = self.as_op_with_constant(left, Op::Add) {
            let sum = first.wrapping_add(constant) & ty.mask();
            let mut flags = flags & row.promises();
            if signed(first, ty).checked_add(signed(constant, ty)) != Some(signed(sum, ty)) {
                flags.remove(Promises::NO_SIGNED_WRAP);
            }
            return to(self.with_constant(Op::Add, inner, sum).with_flags(flags));
        }
        // (a - x) + b => (a + b) - x, where ~x is -1 - x
        if let Some((minuend, subtrahend)) = self.as_constant_minus(left) {
            return to(Row::new(Op::Sub, ty, [self.constant(ty, minuend.wrapping_add(constant)), subtrahend]));
        }
        if !row.promises().contains(NO_WRAP) && self.has_facts(left) {
            let proven = self.range(left).addition_flags(self.range(right), ty);
            if !row.promises().contains(proven) {
                return to(row.with_flags(row.promises() | proven));
            }
        }
        None
    }

    fn as_constant_minus(&self, value: Value) -> Option<(u64, Value)> {
        let row = self.graph.row(value);
        match row.op() {
            Op::Sub => Some((self.graph.constant_bits(row.operand(0))?, row.operand(1))),
            Op::Xor if self.graph.constant_bits(row.operand(1)) == Some(row.ty().mask()) => {
                Some((u64::MAX, row.operand(0)))
            }
            _ => None,
        }
    }

    fn fold_sub(&mut self, row: Row) -> Option<Folded> {
        let (ty, left, right) = (row.ty(), row.operand(0), row.operand(1));
        if left == right {
            return to(self.constant(ty, 0));
        }
        // x - c => x + -c
        if let Some(constant) = self.graph.constant_bits(right) {
            let is_smallest = constant == 1 << (ty.bits() - 1);
            let flags = if is_smallest { Promises::empty() } else { row.promises() & Promises::NO_SIGNED_WRAP };
            return to(self.with_constant(Op::Add, left, constant.wrapping_neg()).with_flags(flags));
        }
        let (minuend, subtrahend) = (self.graph.row(left), self.graph.row(right));
        match (minuend.op(), subtrahend.op()) {
            // (a + b) - b => a
            (Op::Add, _) if minuend.operand(1) == right => to(minuend.operand(0)),
            (Op::Add, _) if minuend.operand(0) == right => to(minuend.operand(1)),
            // (a + b) - (a + c) => b - c
            (Op::Add, Op::Add) if minuend.operand(0) == subtrahend.operand(0) => {
                to(Row::new(Op::Sub, ty, [minuend.operand(1), subtrahend.operand(1)]))
            }
            // a - (a - b) => b
            (_, Op::Sub) if subtrahend.operand(0) == left => to(subtrahend.operand(1)),
            // a - (0 - b) => a + b
            (_, Op::Sub) if self.graph.constant_bits(subtrahend.operand(0)) == Some(0) => {
                to(Row::new(Op::Add, ty, [left, subtrahend.operand(1)]))
            }
            // a - (a + b) => 0 - b
            (_, Op::Add) if subtrahend.operand(0) == left => {
                to(Row::new(Op::Sub, ty, [self.constant(ty, 0), subtrahend.operand(1)]))
            }
            // a - (x + b) => (a - b) - x
            (Op::Const, Op::Add) => {
                let difference = minuend.bits().wrapping_sub(self.graph.constant_bits(subtrahend.operand(1))?);
                to(Row::new(Op::Sub, ty, [self.constant(ty, difference), subtrahend.operand(0)]))
            }
            (Op::PtrToInt, Op::PtrToInt) => self.fold_distance(minuend.operand(0), subtrahend.operand(0)),
            _ => None,
        }
    }

    fn fold_mul(&mut self, row: Row) -> Option<Folded> {
        let (ty, left, right) = (row.ty(), row.operand(0), row.operand(1));
        match self.graph.constant_bits(right)? {
            0 => to(right),
            1 => to(left),
            factor if factor == ty.mask() => to(Row::new(Op::Sub, ty, [self.constant(ty, 0), left])),
            factor if factor.is_power_of_two() => {
                let flags = if signed(factor, ty) < 0 { Promises::empty() } else { row.promises() };
                to(self.with_constant(Op::Shl, left, factor.ilog2().into()).with_flags(flags))
            }
            factor => {
                // (x / c) * c => x, when the division is exact
                if let Some((dividend, divisor, Promises::EXACT)) = self.as_op_with_constant(left, Op::SDiv)
                    && divisor == factor
                {
                    return to(dividend);
                }
                let (inner, first, _) = self.as_op_with_constant(left, Op::Mul)?;
                to(self.with_constant(Op::Mul, inner, first.wrapping_mul(factor)))
            }
        }
    }

    fn fold_division(&mut self, row: Row) -> Option<Folded> {
        let (op, ty, left, right) = (row.op(), row.ty(), row.operand(0), row.operand(1));
        if matches!(op, Op::SDiv | Op::SRem) && self.is_natural(right) && self.is_natural(left) {
            let unsigned = if op == Op::SDiv { Op::UDiv } else { Op::URem };
            return to(Row::new(unsigned, ty, [left, right]).with_flags(row.promises()));
        }
        // x % (1 << n) => x & ((1 << n) - 1)
        if op == Op::URem
            && self.as_op(right, Op::Shl).is_some_and(|shift| self.graph.constant_bits(shift.operand(0)) == Some(1))
        {
            let mask = self.with_constant(Op::Add, right, u64::MAX);
            return to(Row::new(Op::And, ty, [left, self.emit(mask)]));
        }
        let divisor = self.graph.constant_bits(right).filter(|_| ty != Ty::BOOL)?;
        let is_exact_shift =
            divisor.is_power_of_two() && signed(divisor, ty) > 0 && row.promises().contains(Promises::EXACT);
        match op {
            Op::UDiv | Op::SDiv if divisor == 1 => to(left),
            Op::URem | Op::SRem if divisor == 1 => to(self.constant(ty, 0)),
            Op::UDiv if divisor.is_power_of_two() => {
                to(self.with_constant(Op::LShr, left, divisor.ilog2().into()).with_flags(row.promises()))
            }
            Op::SDiv if is_exact_shift => {
                to(self.with_constant(Op::AShr, left, divisor.ilog2().into()).with_flags(Promises::EXACT))
            }
            Op::URem if divisor.is_power_of_two() => to(self.with_constant(Op::And, left, divisor - 1)),
            Op::URem if self.range(left).unsigned.1 < divisor => to(left),
            Op::SDiv => match self.as_op_with_constant(left, Op::Mul)? {
                (inner, factor, flags) if factor == divisor && flags.contains(Promises::NO_SIGNED_WRAP) => to(inner),
                _ => None,
            },
            _ => None,
        }
    }

    fn fold_and(&mut self, row: Row) -> Option<Folded> {
        let (ty, left, right) = (row.ty(), row.operand(0), row.operand(1));
        let ones = self.possible_ones(left);
        if left == right {
            return to(left);
        }
        if ones & self.possible_ones(right) == 0 {
            return to(self.constant(ty, 0));
        }
        let Some(mask) = self.graph.constant_bits(right) else {
            return self.fold_joined_comparisons(Op::And, left, right);
        };
        if ones & !mask == 0 {
            return to(left);
        }
        let needed = self.only_for_bits(left, mask);
        if needed != left {
            return to(Row::new(Op::And, ty, [needed, right]));
        }
        let inner = self.graph.row(left);
        match inner.op() {
            Op::And => {
                let both = self.graph.constant_bits(inner.operand(1))? & mask;
                to(self.with_constant(Op::And, inner.operand(0), both))
            }
            Op::Or if self.graph.constant_bits(inner.operand(1))? & mask == mask => to(right),
            // The mask hides how the value was extended.
            Op::SExt if mask <= self.graph.ty(inner.operand(0)).mask() => {
                to(Row::new(Op::And, ty, [self.emit(Row::new(Op::ZExt, ty, [inner.operand(0)])), right]))
            }
            _ => None,
        }
    }

    fn fold_or(&mut self, row: Row) -> Option<Folded> {
        let (left, right) = (row.operand(0), row.operand(1));
        if left == right {
            return to(left);
        }
        let Some(set) = self.graph.constant_bits(right) else {
            return self.fold_joined_comparisons(Op::Or, left, right);
        };
        if set == 0 {
            return to(left);
        }
        if self.possible_ones(left) & !set == 0 {
            return to(right);
        }
        let needed = self.only_for_bits(left, !set & row.ty().mask());
        if needed != left {
            return to(Row::new(Op::Or, row.ty(), [needed, right]));
        }
        let (inner, first, _) = self.as_op_with_constant(left, Op::Or)?;
        to(self.with_constant(Op::Or, inner, first | set))
    }

    fn fold_xor(&mut self, row: Row) -> Option<Folded> {
        let (ty, left, right) = (row.ty(), row.operand(0), row.operand(1));
        if left == right {
            return to(self.constant(ty, 0));
        }
        let inner = self.graph.row(left);
        match (inner.op(), self.graph.constant_bits(right)?) {
            (_, 0) => to(left),
            (Op::Compare, _) => to(inner.with_predicate(inner.predicate().inverted())),
            (Op::FCompare, _) => to(inner.with_predicate(inner.predicate().inverted_float())),
            (Op::Xor, flipped) => {
                let both = self.graph.constant_bits(inner.operand(1))? ^ flipped;
                to(self.with_constant(Op::Xor, inner.operand(0), both))
            }
            (Op::ZExt, 1) if self.graph.ty(inner.operand(0)) == Ty::BOOL => {
                to(Row::new(Op::ZExt, ty, [self.not(inner.operand(0))]))
            }
            // ~(x + c) => ~c - x
            (Op::Add, flipped) if flipped == ty.mask() => {
                let minuend = !self.graph.constant_bits(inner.operand(1))?;
                to(Row::new(Op::Sub, ty, [self.constant(ty, minuend), inner.operand(0)]))
            }
            _ => None,
        }
    }

    fn fold_shift(&mut self, row: Row) -> Option<Folded> {
        let (op, ty, left, right) = (row.op(), row.ty(), row.operand(0), row.operand(1));
        if op == Op::AShr && self.is_natural(left) {
            return to(Row::new(Op::LShr, ty, [left, right]).with_flags(row.promises()));
        }
        if self.possible_ones(left) == 0 {
            return to(self.constant(ty, 0));
        }
        let (count, width) = (self.graph.constant_bits(right)?, u64::from(ty.bits()));
        if count == 0 {
            return to(left);
        }
        if count >= width {
            return to(self.constant(ty, 0));
        }
        let surviving = if op == Op::Shl { ty.mask() >> count } else { ty.mask() >> count << count };
        if self.possible_ones(left) & surviving == 0 {
            return to(self.constant(ty, 0));
        }
        let needed = self.only_for_bits(left, surviving);
        if needed != left {
            return to(Row::new(op, ty, [needed, right]));
        }
        let inner = self.graph.row(left);
        if !matches!(inner.op(), Op::Shl | Op::LShr | Op::AShr) {
            return None;
        }
        let (source, first) =
            (inner.operand(0), self.graph.constant_bits(inner.operand(1)).filter(|&first| first < width)?);
        match (inner.op(), op) {
            (Op::AShr, Op::AShr) => to(self.with_constant(op, source, (first + count).min(width - 1))),
            (earlier, _) if earlier == op => {
                to(self.with_constant(op, source, first + count).with_flags(inner.promises() & row.promises()))
            }
            _ if first != count => None,
            (Op::LShr | Op::AShr, Op::Shl) if inner.promises().contains(Promises::EXACT) => to(source),
            (Op::LShr | Op::AShr, Op::Shl) => to(self.with_constant(Op::And, source, u64::MAX << count)),
            (Op::Shl, Op::LShr) => to(self.with_constant(Op::And, source, ty.mask() >> count)),
            (Op::Shl, Op::AShr) if inner.promises().contains(Promises::NO_SIGNED_WRAP) => to(source),
            _ => None,
        }
    }

    fn fold_extreme(&mut self, row: Row) -> Option<Folded> {
        let (left, right) = (row.operand(0), row.operand(1));
        let outcomes = self.outcomes(left, right, matches!(row.op(), Op::SMin | Op::SMax));
        let left_is_smaller = match (outcomes.contains(Predicate::LESS), outcomes.contains(Predicate::GREATER)) {
            (true, true) => return None,
            (is_less, _) => is_less,
        };
        to(if left_is_smaller == matches!(row.op(), Op::SMin | Op::UMin) { left } else { right })
    }

    /// Only rules that give the very same bits.
    pub(super) fn fold_float(&mut self, row: Row) -> Option<Folded> {
        let (ty, left) = (row.ty(), row.operand(0));
        match row.op() {
            Op::FNeg => to(self.as_op(left, Op::FNeg)?.operand(0)),
            // x / 2^n => x * 2^-n
            Op::FDiv => {
                let (fraction_bits, bias) = [(23, 127), (52, 1023)][usize::from(ty == Ty::F64)];
                let divisor = self.graph.constant_bits(row.operand(1))?;
                let exponent = divisor >> fraction_bits;
                let has_exact_inverse = divisor.trailing_zeros() >= fraction_bits && (1..2 * bias).contains(&exponent);
                has_exact_inverse.then(|| {
                    self.with_constant(Op::FMul, left, (2 * bias - exponent) << fraction_bits)
                        .with_flags(row.promises())
                        .into()
                })
            }
            _ => None,
        }
    }
}
