//! Operators, with the checks and the masks that give them a meaning for every operand.

use vct_ir::hir::tables::{KindSet, NodeId};
use vct_ir::hir::{BinaryOp, UnaryOp};
use vct_ir::traits::TraitKind;
use vct_ir::vir::constant::Panic;
use vct_ir::vir::{Domain, Op, Predicate, Promises, RowFlags, Ty, Value};

use super::Lowering;

pub(super) const OVERFLOW: &str = Panic::Overflow.message();

/// `flag` if `kinds` has `kind`.
#[inline]
pub(super) fn promise<F: RowFlags>(kinds: KindSet, kind: TraitKind, flag: F) -> F {
    if kinds.has(kind) { flag } else { F::empty() }
}

#[inline]
pub(super) fn no_wrap(domain: Domain) -> Promises {
    if domain == Domain::Signed { Promises::NO_SIGNED_WRAP } else { Promises::NO_UNSIGNED_WRAP }
}

#[inline]
fn wrap_promise(kinds: KindSet, domain: Domain) -> Promises {
    promise(kinds, TraitKind::NoWrap, no_wrap(domain))
}

impl Lowering<'_> {
    pub(super) fn float_flags(&self, node: NodeId) -> Promises {
        promise(self.kinds(node), TraitKind::FastMath, Promises::FAST_MATH)
    }

    /// `-`, `!` or `~`.
    pub(super) fn unary(&mut self, node: NodeId, op: UnaryOp, operand: NodeId) -> Value {
        let value = self.value(operand);
        let ty = self.graph.ty(value);
        self.at(node);
        match op {
            UnaryOp::Negate if ty.lane().is_float() => self.apply_with(Op::FNeg, [value], self.float_flags(node)),
            UnaryOp::Negate => {
                let zero = self.constant(ty, 0);
                self.apply_with(Op::Sub, [zero, value], wrap_promise(self.kinds(node), self.domain(node)))
            }
            _ => self.apply_constant(Op::Xor, value, u128::MAX),
        }
    }

    /// Any operator but `&&` and `||`.
    #[inline]
    pub(super) fn binary(&mut self, node: NodeId, op: BinaryOp, left: NodeId, right: NodeId) -> Value {
        use BinaryOp::*;
        let mut operands = [self.value(left), self.value(right)];
        let (ty, is_signed) = (self.graph.ty(operands[0]), self.is_signed(left));
        self.at(node);
        if op.is_comparison() {
            return self.comparison(node, op, operands, is_signed);
        }
        let (kinds, domain) = (self.kinds(node), Domain::of(ty, is_signed));
        let flags = match op {
            _ if domain == Domain::Float => self.float_flags(node),
            Divide | Remainder => return self.divide(node, op, operands, is_signed),
            Add | Subtract | Multiply | ShiftLeft => wrap_promise(kinds, domain),
            ShiftRight => promise(kinds, TraitKind::Exact, Promises::EXACT),
            _ => Promises::empty(),
        };
        if matches!(op, ShiftLeft | ShiftRight) {
            operands[1] = self.shift_count(operands[1], ty, kinds.has(TraitKind::InRange));
        }
        self.apply_with(domain.operator(op), operands, flags)
    }

    #[inline]
    pub(super) fn comparison(&mut self, node: NodeId, op: BinaryOp, operands: [Value; 2], is_signed: bool) -> Value {
        let ty = self.graph.ty(operands[0]);
        let flags = if ty.lane().is_float() { self.float_flags(node) } else { Promises::empty() };
        self.compare_with(Domain::of(ty, is_signed).predicate(op), operands, flags)
    }

    /// `count`, read as unsigned, modulo the width of `ty` and with that type.
    pub(super) fn shift_count(&mut self, count: Value, ty: Ty, is_in_range: bool) -> Value {
        let (width, given) = (u128::from(ty.bits()), self.graph.ty(count));
        if let Some(bits) = self.graph.wide_constant(self.pools, count) {
            return self.constant(ty, bits % width);
        }
        let narrow = ty.with_lanes(given.lanes());
        let count = if is_in_range {
            self.resize(count, narrow, false)
        } else if width.is_power_of_two() {
            let count = self.resize(count, narrow, false);
            self.apply_constant(Op::And, count, width - 1)
        } else {
            let count = self.resize(count, if given.bits() > ty.bits() { given } else { narrow }, false);
            let count = self.apply_constant(Op::URem, count, width);
            self.resize(count, narrow, false)
        };
        if given.is_vector() { count } else { self.splat(count, ty.lanes()) }
    }

    fn divide(&mut self, node: NodeId, op: BinaryOp, [dividend, divisor]: [Value; 2], is_signed: bool) -> Value {
        let (ty, kinds, is_checked) = (self.graph.ty(dividend), self.kinds(node), self.is_checked(node));
        let (known, minus_one) = (self.graph.wide_constant(self.pools, divisor), u128::MAX >> (128 - ty.bits()));
        if is_checked && known.is_none_or(|bits| bits == 0) {
            let is_zero = self.compare_constant(Predicate::EQ, divisor, 0);
            self.panic_if(is_zero, node, Panic::DivisionByZero.message());
        }
        let may_overflow = is_signed && known.is_none_or(|bits| bits == minus_one);
        if op == BinaryOp::Divide {
            if may_overflow && is_checked {
                let is_minus_one = self.compare_constant(Predicate::EQ, divisor, minus_one);
                let is_smallest = self.compare_constant(Predicate::EQ, dividend, 1 << (ty.bits() - 1));
                let overflows = self.apply(Op::And, [is_minus_one, is_smallest]);
                self.panic_if(overflows, node, OVERFLOW);
            }
            let flags = promise(kinds, TraitKind::Exact, Promises::EXACT);
            return self.apply_with(Domain::of(ty, is_signed).operator(op), [dividend, divisor], flags);
        }
        if !is_signed || ty.bits() == 1 {
            return self.apply(Op::URem, [dividend, divisor]);
        }
        if !may_overflow || !is_checked && kinds.has(TraitKind::NoWrap) {
            return self.apply(Op::SRem, [dividend, divisor]);
        }
        // Dividing by one leaves the same remainder as dividing by minus one, and cannot overflow.
        let (is_minus_one, one) = (self.compare_constant(Predicate::EQ, divisor, minus_one), self.constant(ty, 1));
        let divisor = self.select(is_minus_one, one, divisor);
        self.apply(Op::SRem, [dividend, divisor])
    }
}
