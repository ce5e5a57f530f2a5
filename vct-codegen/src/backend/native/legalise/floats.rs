//! Operations on floats that have no instruction.

use vct_ir::vir::{Op, Predicate, Row, Ty, evaluate};

use super::Legaliser;
use super::scalars::{Scalar, container, ones};
use crate::backend::native::code::Helper;

impl Legaliser<'_> {
    pub(super) fn float(&mut self, row: Row, operands: &[Scalar]) -> Scalar {
        use Op::*;
        let (op, ty, a) = (row.op(), row.ty(), operands[0]);
        match op {
            SToF | UToF => self.integer_to_float(op, ty, a),
            FToS | FToU => self.float_to_integer(op, ty, a),
            FToSSat | FToUSat => self.clamp_to_integer(op == FToSSat, ty, a),
            FMin | FMax => {
                let b = operands[1];
                let is_second = self.compare(if op == FMin { Predicate::LESS } else { Predicate::GREATER }, b, a);
                let (better, is_missing) = (self.select(is_second, b, a), self.compare(Predicate::UNORDERED, a, a));
                self.select(is_missing, b, better)
            }
            FCompare => self.compare_in_software(row.predicate(), a, operands[1]),
            FAdd | FSub | FMul | FDiv | FResize => self.call_helper(Helper::Arithmetic(op, a.ty, ty), ty, operands),
            _ => self.call_helper(Helper::Maths(op, ty), ty, operands),
        }
    }

    /// It is infinite if the format does not reach that far.
    fn power_of_two(&mut self, ty: Ty, exponent: u32, is_negative: bool) -> Scalar {
        let exactly = |op, operand, a, b| evaluate(Row::new(op, ty, []), operand, [a, b, 0]).expect("it has a value");
        let bits = match exactly(Op::UToF, Ty::I128, 1 << exponent.min(127), 0) {
            half if exponent == 128 => exactly(Op::FAdd, ty, half, half),
            bits => bits,
        };
        self.constant(ty, bits | u128::from(is_negative) << (ty.bits() - 1))
    }

    fn integer_to_float(&mut self, op: Op, ty: Ty, value: Scalar) -> Scalar {
        let (is_signed, bits) = (op == Op::SToF, value.ty.bits());
        let wide = container(Ty::int((bits + u32::from(!is_signed)).min(128)));
        if bits > 64 || ty == Ty::F128 {
            let extended = self.resize(value, container(value.ty).max(Ty::I64), is_signed);
            return self.call_helper(Helper::Arithmetic(op, extended.ty, ty), ty, &[extended]);
        } else if wide != Ty::I128 {
            let extended = self.resize(value, wide, is_signed);
            return self.op(Op::SToF, ty, &[extended]);
        }
        let (as_signed, is_large) = (self.op(Op::SToF, ty, &[value]), self.compare_with(Predicate::SLT, value, 0));
        let large = if ty == Ty::F80 {
            let range = self.power_of_two(ty, 64, false);
            self.binary(Op::FAdd, as_signed, range)
        } else {
            // The bit that is shifted out still decides how the rest rounds.
            let (half, odd) = (self.with_constant(Op::LShr, value, 1u32), self.with_constant(Op::And, value, 1u32));
            let half = self.binary(Op::Or, half, odd);
            let half = self.op(Op::SToF, ty, &[half]);
            self.binary(Op::FAdd, half, half)
        };
        self.select(is_large, large, as_signed)
    }

    fn float_to_integer(&mut self, op: Op, ty: Ty, value: Scalar) -> Scalar {
        let wide = container(Ty::int((ty.bits() + u32::from(op == Op::FToU)).min(128)));
        let result = if ty.bits() > 64 || value.ty == Ty::F128 {
            let wide = container(ty).max(Ty::I64);
            self.call_helper(Helper::Arithmetic(op, value.ty, wide), wide, &[value])
        } else if wide != Ty::I128 {
            self.op(Op::FToS, wide, &[value])
        } else {
            let (half, zero) = (self.power_of_two(value.ty, 63, false), self.constant(value.ty, 0));
            let is_large = self.compare(Predicate::UGE, value, half);
            let excess = self.select(is_large, half, zero);
            let rest = self.binary(Op::FSub, value, excess);
            let (rest, top) = (self.op(Op::FToS, Ty::I64, &[rest]), self.resize(is_large, Ty::I64, false));
            let top = self.with_constant(Op::Shl, top, 63u32);
            self.binary(Op::Xor, rest, top)
        };
        self.resize(result, ty, false)
    }

    fn clamp_to_integer(&mut self, is_signed: bool, ty: Ty, value: Scalar) -> Scalar {
        let (magnitude, most) = (ty.bits() - u32::from(is_signed), ones(ty.bits()) >> u32::from(is_signed));
        let converted = self.op(if is_signed { Op::FToS } else { Op::FToU }, ty, &[value]);
        let floor = if is_signed { self.power_of_two(value.ty, magnitude, true) } else { self.constant(value.ty, 0) };
        let ceiling = self.power_of_two(value.ty, magnitude, false);
        let cases = [(Predicate::UGE, ceiling, most), (Predicate::ULE, floor, !most), (Predicate::UNORDERED, value, 0)];
        cases.into_iter().fold(converted, |so_far, (predicate, bound, result)| {
            let (holds, result) = (self.compare(predicate, value, bound), self.constant(ty, result));
            self.select(holds, result, so_far)
        })
    }

    fn compare_in_software(&mut self, predicate: Predicate, a: Scalar, b: Scalar) -> Scalar {
        let (asked, answer) = match predicate {
            _ if predicate.contains(Predicate::UNORDERED) => {
                let opposite = self.compare(predicate.inverted_float(), a, b);
                return self.with_constant(Op::Xor, opposite, 1u32);
            }
            Predicate::NE => {
                let [less, greater] = [Predicate::LESS, Predicate::GREATER].map(|order| self.compare(order, a, b));
                return self.binary(Op::Or, less, greater);
            }
            Predicate::ORDERED => (Predicate::UNORDERED, Predicate::EQ),
            Predicate::EQ => (predicate, predicate),
            _ => (predicate, predicate | Predicate::SIGNED),
        };
        let outcome = self.call_helper(Helper::Comparison(asked), Ty::I32, &[a, b]);
        self.compare_with(answer, outcome, 0)
    }
}
