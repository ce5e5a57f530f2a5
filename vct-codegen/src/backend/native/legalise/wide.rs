//! Integers of 128 bits, as two halves.

use vct_ir::vir::{Op, Predicate, Row, Ty};

use super::Legaliser;
use super::scalars::Scalar;
use crate::backend::native::code::Helper;

impl Legaliser<'_> {
    pub(super) fn wide(&mut self, row: Row, a: Scalar, b: Scalar) -> Scalar {
        use Op::*;
        let (op, [a_low, a_high], [b_low, b_high]) = (row.op(), a.halves(), b.halves());
        let [low, high] = match op {
            Add | Sub => {
                let (low, high) = (self.binary(op, a_low, b_low), self.binary(op, a_high, b_high));
                let carry = match op {
                    Add => self.compare(Predicate::ULT, low, a_low),
                    _ => self.compare(Predicate::ULT, a_low, b_low),
                };
                let carry = self.resize(carry, Ty::I64, false);
                [low, self.binary(op, high, carry)]
            }
            Mul => [self.binary(Mul, a_low, b_low), self.upper_product(a, b)],
            Shl | LShr | AShr => self.wide_shift(op, a, b_low),
            UDiv | SDiv | URem | SRem => return self.wide_division(op, a, b),
            Compare => return self.wide_comparison(row.predicate(), a, b),
            Bswap | BitReverse => [a_high, a_low].map(|half| self.op(op, Ty::I64, &[half])),
            Popcount => {
                let [low, high] = [a_low, a_high].map(|half| self.op(op, Ty::I64, &[half]));
                [self.binary(Add, low, high), self.constant(Ty::I64, 0)]
            }
            Clz | Ctz => {
                let (near, far) = if op == Clz { (a_high, a_low) } else { (a_low, a_high) };
                let (in_near, in_far) = (self.count_in_nonzero(op, near), self.op(op, Ty::I64, &[far]));
                let (beyond, is_empty) =
                    (self.with_constant(Add, in_far, 64u32), self.compare_with(Predicate::EQ, near, 0));
                [self.select(is_empty, beyond, in_near), self.constant(Ty::I64, 0)]
            }
            _ => return self.wide_overflow(op, a, b),
        };
        Scalar::of_halves(low, high)
    }

    fn upper_product(&mut self, a: Scalar, b: Scalar) -> Scalar {
        let ([a_low, a_high], [b_low, b_high]) = (a.halves(), b.halves());
        let is_sign_of = |high: Scalar, low: Scalar| {
            let row = self.new.row(high.low);
            row.op() == Op::AShr && row.operand(0) == low.low && self.new.constant(row.operand(1)) == Some(63)
        };
        if is_sign_of(a_high, a_low) && is_sign_of(b_high, b_low) {
            return self.binary(Op::SMulHigh, a_low, b_low);
        }
        let carried = self.binary(Op::UMulHigh, a_low, b_low);
        [(a_high, b_low), (a_low, b_high)].into_iter().fold(carried, |sum, (left, right)| {
            let product = self.binary(Op::Mul, left, right);
            self.binary(Op::Add, sum, product)
        })
    }

    fn wide_shift(&mut self, op: Op, value: Scalar, count: Scalar) -> [Scalar; 2] {
        let ([low, high], within) = (value.halves(), self.with_constant(Op::And, count, 63u32));
        let (funnel, source) = if op == Op::Shl { (Op::FunnelLeft, low) } else { (Op::FunnelRight, high) };
        let (mixed, shifted) = (self.op(funnel, Ty::I64, &[high, low, within]), self.binary(op, source, within));
        let filler = if op == Op::AShr { self.with_constant(op, high, 63u32) } else { self.constant(Ty::I64, 0) };
        let beyond = self.with_constant(Op::And, count, 64u32);
        let is_far = self.compare_with(Predicate::NE, beyond, 0);
        let (leading, trailing) = (self.select(is_far, shifted, mixed), self.select(is_far, filler, shifted));
        if op == Op::Shl { [trailing, leading] } else { [leading, trailing] }
    }

    fn wide_division(&mut self, op: Op, a: Scalar, b: Scalar) -> Scalar {
        match (op, self.known(b).filter(|divisor| divisor.is_power_of_two())) {
            (Op::UDiv, Some(divisor)) => self.with_constant(Op::LShr, a, divisor.ilog2()),
            (Op::URem, Some(divisor)) => self.with_constant(Op::And, a, divisor - 1),
            _ => self.call_helper(Helper::Arithmetic(op, Ty::I128, Ty::I128), Ty::I128, &[a, b]),
        }
    }

    fn wide_comparison(&mut self, predicate: Predicate, a: Scalar, b: Scalar) -> Scalar {
        let ([a_low, a_high], [b_low, b_high]) = (a.halves(), b.halves());
        if predicate.is_equality() {
            let [low, high] = self.binary(Op::Xor, a, b).halves();
            let differences = self.binary(Op::Or, low, high);
            return self.compare_with(predicate, differences, 0);
        } else if predicate == Predicate::SLT && self.known(b) == Some(0) {
            return self.compare(predicate, a_high, b_high);
        }
        let (by_low, by_high) =
            (self.compare(predicate - Predicate::SIGNED, a_low, b_low), self.compare(predicate, a_high, b_high));
        let is_tied = self.compare(Predicate::EQ, a_high, b_high);
        self.select(is_tied, by_low, by_high)
    }

    fn wide_overflow(&mut self, op: Op, a: Scalar, b: Scalar) -> Scalar {
        use Op::*;
        match op {
            UAddOverflows => {
                let sum = self.binary(Add, a, b);
                self.compare(Predicate::ULT, sum, a)
            }
            USubOverflows => self.compare(Predicate::ULT, a, b),
            // The result's sign is not the first operand's, although the second's left no way to change it.
            SAddOverflows | SSubOverflows => {
                let result = self.binary(if op == SAddOverflows { Add } else { Sub }, a, b);
                let changed = self.binary(Xor, result, a);
                let impossible = self.binary(Xor, if op == SAddOverflows { result } else { a }, b);
                let both = self.binary(And, changed, impossible);
                self.compare_with(Predicate::SLT, both, 0)
            }
            UMulOverflows => {
                let ([a_low, a_high], [b_low, b_high]) = (a.halves(), b.halves());
                let [a_is_long, b_is_long] = [a_high, b_high].map(|high| self.compare_with(Predicate::NE, high, 0));
                let (carried, upper) = (self.binary(UMulHigh, a_low, b_low), self.upper_product(a, b));
                let causes = [
                    self.binary(And, a_is_long, b_is_long),
                    self.op(op, Ty::BOOL, &[a_high, b_low]),
                    self.op(op, Ty::BOOL, &[a_low, b_high]),
                    self.compare(Predicate::ULT, upper, carried),
                ];
                causes.into_iter().reduce(|any, cause| self.binary(Or, any, cause)).expect("there are causes")
            }
            SMulOverflows => {
                let [left, right] = [a, b].map(|value| self.op(Abs, Ty::I128, &[value]));
                let (magnitude, is_huge) =
                    (self.binary(Mul, left, right), self.op(UMulOverflows, Ty::BOOL, &[left, right]));
                let signs = self.binary(Xor, a, b);
                let is_negative = self.with_constant(LShr, signs, 127u32);
                let most = self.with_constant(Add, is_negative, u128::MAX >> 1);
                let is_over = self.compare(Predicate::UGT, magnitude, most);
                self.binary(Or, is_huge, is_over)
            }
            _ => unreachable!("`{}` is no operation on integers", op.name()),
        }
    }
}
