//! Rules for conversions.

use vct_ir::vir::{Op, Promises, Row, Ty, Value};

use super::{Folded, Walk, to};

impl Walk<'_> {
    pub(super) fn fold_resize(&mut self, row: Row) -> Option<Folded> {
        let (op, ty, operand) = (row.op(), row.ty(), row.operand(0));
        let inner = self.graph.row(operand);
        match (op, inner.op()) {
            (Op::ZExt | Op::SExt, Op::ZExt) | (Op::SExt, Op::SExt) | (Op::Trunc, Op::Trunc) => {
                return to(Row::new(inner.op(), ty, [inner.operand(0)]));
            }
            (Op::Trunc, Op::ZExt | Op::SExt) => return to(self.resized(inner.operand(0), ty, inner.op())),
            _ if !ty.is_narrow_int() || !inner.ty().is_narrow_int() => return None,
            (Op::Trunc, _) => return self.fold_truncation(ty, operand),
            _ => {}
        }
        if let Some(wide) = self.untruncated(operand, ty, op) {
            return to(wide);
        }
        if op == Op::SExt && self.is_natural(operand) {
            return to(Row::new(Op::ZExt, ty, [operand]));
        }
        match inner.op() {
            Op::Trunc if op == Op::ZExt && self.graph.ty(inner.operand(0)) == ty => {
                to(self.with_constant(Op::And, inner.operand(0), inner.ty().mask()))
            }
            // Arithmetic on a counter that has been widened is done wide too.
            Op::Add | Op::Sub | Op::Mul | Op::Shl => {
                let extension = self.commuting_extension(op, inner, operand)?;
                let operands = [inner.operand(0), inner.operand(1)];
                operands.iter().find_map(|&operand| self.untruncated(operand, ty, extension))?;
                let operands = operands.map(|operand| self.emit(Row::new(extension, ty, [operand])));
                to(Row::new(inner.op(), ty, operands).with_flags(Promises::NO_SIGNED_WRAP))
            }
            _ => None,
        }
    }

    /// An extension that can be applied to the operands of `arithmetic` in place of applying `extension` to `result`.
    pub(super) fn commuting_extension(&mut self, extension: Op, arithmetic: Row, result: Value) -> Option<Op> {
        if arithmetic.promises().contains(Promises::NO_SIGNED_WRAP)
            && (extension == Op::SExt || self.is_natural(result))
        {
            return Some(Op::SExt);
        }
        (extension == Op::ZExt
            && arithmetic.promises().contains(Promises::NO_UNSIGNED_WRAP)
            && arithmetic.op() == Op::Add)
            .then_some(Op::ZExt)
    }

    /// The value of type `ty` that `value` was cut from, if `extension` would give it back.
    pub(super) fn untruncated(&mut self, value: Value, ty: Ty, extension: Op) -> Option<Value> {
        let truncation = self.as_op(value, Op::Trunc).filter(|row| self.graph.ty(row.operand(0)) == ty)?;
        let (wide, flags) = (truncation.operand(0), truncation.promises());
        let fits_unsigned =
            flags.contains(Promises::NO_UNSIGNED_WRAP) || self.possible_ones(wide) <= truncation.ty().mask();
        let fits_signed = flags.contains(Promises::NO_SIGNED_WRAP);
        let fits = if extension == Op::ZExt { fits_unsigned } else { fits_signed };
        (fits || (fits_signed || fits_unsigned) && self.is_natural(value) || fits_signed && self.is_natural(wide))
            .then_some(wide)
    }

    fn fold_truncation(&mut self, ty: Ty, operand: Value) -> Option<Folded> {
        let needed = self.only_for_bits(operand, ty.mask());
        if needed != operand {
            return to(Row::new(Op::Trunc, ty, [needed]));
        }
        if self.possible_ones(operand) & ty.mask() == 0 {
            return to(self.constant(ty, 0));
        }
        let inner = self.graph.row(operand);
        // trunc(c ? zext(a) : 0) => c ? a : 0, as when a truth value has been through memory
        let was_narrow = |arm| match self.graph.op(arm) {
            Op::ZExt => self.graph.ty(self.graph.operand(arm, 0)) == ty,
            op => op == Op::Const,
        };
        if inner.op() == Op::Select && ty == Ty::BOOL && was_narrow(inner.operand(1)) && was_narrow(inner.operand(2)) {
            let [then, otherwise] = [1, 2].map(|arm| self.emit(Row::new(Op::Trunc, ty, [inner.operand(arm)])));
            return to(Row::new(Op::Select, ty, [inner.operand(0), then, otherwise]));
        }
        // trunc(ext(a) op b) => a op trunc(b), which is C's promotion undone
        if !matches!(inner.op(), Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor) {
            return None;
        }
        let operands = [inner.operand(0), inner.operand(1)];
        let is_promoted = |value| {
            matches!(self.graph.op(value), Op::ZExt | Op::SExt) && self.graph.ty(self.graph.operand(value, 0)) == ty
        };
        if !operands.into_iter().any(is_promoted) {
            return None;
        }
        to(Row::new(inner.op(), ty, operands.map(|operand| self.emit(Row::new(Op::Trunc, ty, [operand])))))
    }

    pub(super) fn fold_conversion(&mut self, row: Row) -> Option<Folded> {
        let (ty, operand) = (row.ty(), row.operand(0));
        let inner = self.graph.row(operand);
        match (row.op(), inner.op()) {
            (Op::Bitcast, _) if inner.ty() == ty => to(operand),
            (Op::Bitcast, Op::Bitcast) => to(Row::new(Op::Bitcast, ty, [inner.operand(0)])),
            (Op::PtrToInt, Op::IntToPtr) | (Op::IntToPtr, Op::PtrToInt) => to(inner.operand(0)),
            (Op::Freeze, Op::Freeze | Op::Address | Op::Slot) => to(operand),
            (Op::Extract, Op::BuildVector) => {
                let lane = usize::try_from(self.graph.constant_bits(row.operand(1))?).ok()?;
                to(*self.graph.operands(operand).get(lane)?)
            }
            (Op::Extract, Op::Insert) if inner.operand(2) == row.operand(1) => to(inner.operand(1)),
            (Op::Extract, Op::Insert) => {
                self.graph.constant_bits(row.operand(1)).and(self.graph.constant_bits(inner.operand(2)))?;
                to(Row::new(Op::Extract, ty, [inner.operand(0), row.operand(1)]))
            }
            _ => None,
        }
    }
}
