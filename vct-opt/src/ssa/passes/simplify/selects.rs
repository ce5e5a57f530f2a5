//! Rules for `Select`.

use vct_ir::vir::{Op, Predicate, Row, Ty, Value, sign_extend};

use super::{Folded, Walk, to};

impl Walk<'_> {
    pub(super) fn fold_select(&mut self, row: Row) -> Option<Folded> {
        let (ty, [condition, then, otherwise]) = (row.ty(), [0, 1, 2].map(|index| row.operand(index)));
        if then == otherwise {
            return to(then);
        }
        if self.graph.ty(condition).is_vector() {
            return self.fold_vector(row);
        }
        if let Some(truth) = self.known_constant(condition) {
            return to(if truth != 0 { then } else { otherwise });
        }
        if let Some((inverse, ..)) = self.as_op_with_constant(condition, Op::Xor) {
            return to(Row::new(Op::Select, ty, [inverse, otherwise, then]));
        }
        for arm in [1, 2] {
            // c ? (c ? a : b) : d => c ? a : d
            if let Some(inner) = self.as_op(row.operand(arm), Op::Select).filter(|inner| inner.operand(0) == condition)
            {
                return to(row.with_operand(arm, inner.operand(arm)));
            }
        }
        if !ty.is_narrow_int() {
            return None;
        }
        match (self.graph.constant_bits(then), self.graph.constant_bits(otherwise)) {
            (Some(1), Some(0)) => to(self.resized(condition, ty, Op::ZExt)),
            (Some(0), Some(1)) => {
                let inverse = self.not(condition);
                to(self.resized(inverse, ty, Op::ZExt))
            }
            // Both sides compare one value, so if the second is poison the first is too.
            (_, Some(0)) if ty == Ty::BOOL => self.fold_joined_comparisons(Op::And, condition, then),
            (Some(1), _) if ty == Ty::BOOL => self.fold_joined_comparisons(Op::Or, condition, otherwise),
            _ => {
                let comparison = self.as_op(condition, Op::Compare)?;
                self.fold_chosen_operand(comparison, then, otherwise)
                    .or_else(|| self.fold_clamp(comparison, then, otherwise))
            }
        }
    }

    /// x < low ? low : min(x, high) => max(min(x, high), low), and its mirror image
    fn fold_clamp(&mut self, comparison: Row, then: Value, otherwise: Value) -> Option<Folded> {
        let (ty, subject) = (self.graph.ty(then), comparison.operand(0));
        let (predicate, bound, rest) = match self.graph.op(then) {
            Op::Const => (comparison.predicate(), then, otherwise),
            _ => (comparison.predicate().inverted(), otherwise, then),
        };
        (predicate.is_signed() && self.graph.ty(subject) == ty).then_some(())?;
        let signed = |value| self.graph.constant_bits(value).map(|bits| sign_extend(bits.into(), ty.bits()));
        let (op, inner, inwards) =
            if predicate.contains(Predicate::LESS) { (Op::SMax, Op::SMin, 1) } else { (Op::SMin, Op::SMax, -1) };
        // The last value that is replaced must be the bound, or the one just outside it.
        let last = signed(comparison.operand(1))? - if predicate.contains(Predicate::EQUAL) { 0 } else { inwards };
        let limit = signed(bound).filter(|&limit| last == limit || last == limit - inwards)?;
        // What is left may have been made unsigned, where it was known to be natural.
        let other =
            self.as_op(rest, inner).or_else(|| self.as_op(rest, Op::UMin).filter(|_| inwards == 1 && limit >= 0));
        let Some(other) = other else { return (rest == subject).then(|| Row::new(op, ty, [subject, bound]).into()) };
        (other.operand(0) == subject && (signed(other.operand(1))? - limit) * inwards >= 0).then_some(())?;
        let halfway = self.emit(Row::new(inner, ty, [subject, other.operand(1)]));
        to(Row::new(op, ty, [halfway, bound]))
    }

    /// A select between the very values that its condition compares.
    fn fold_chosen_operand(&mut self, comparison: Row, then: Value, otherwise: Value) -> Option<Folded> {
        let (ty, left, right) = (self.graph.ty(then), comparison.operand(0), comparison.operand(1));
        let (predicate, other) = match (then == left, otherwise == left) {
            (true, _) => (comparison.predicate(), otherwise),
            (_, true) => (comparison.predicate().inverted(), then),
            _ => return None,
        };
        if let Some(negation) = self.as_op(other, Op::Sub)
            && (self.graph.constant_bits(negation.operand(0)), negation.operand(1)) == (Some(0), left)
            && matches!((predicate, self.graph.constant_bits(right)), (Predicate::SGT | Predicate::SGE, Some(0)))
        {
            return to(Row::new(Op::Abs, ty, [left]));
        }
        if other != right {
            return None;
        }
        let op = match (predicate.contains(Predicate::LESS), predicate.is_signed()) {
            _ if predicate.is_equality() => return to(if predicate == Predicate::EQ { right } else { left }),
            (true, true) => Op::SMin,
            (true, false) => Op::UMin,
            (false, true) => Op::SMax,
            (false, false) => Op::UMax,
        };
        to(Row::new(op, ty, [left, right]))
    }
}
