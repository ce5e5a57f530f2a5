//! Division of 32 or 64 bits, or of lanes of 16 or 32, by a constant, as a product with its reciprocal.
//!
//! The method is from Granlund and Montgomery, "Division by invariant integers using multiplication".

use vct_ir::vir::{Body, Op, Predicate, Promises, Row, Ty, sign_extend};

use super::Legaliser;
use super::scalars::Scalar;
use crate::backend::native::subject::Subject;

pub(super) fn is_by_constant(subject: Subject, body: &Body, division: Row) -> bool {
    let is_worth_it = |divisor: u64| divisor.is_power_of_two() || divisor != 0 && !subject.favours_size();
    body.constant(division.operand(1)).is_some_and(is_worth_it)
}

/// The smallest `shift`, with its `factor`, for which `x * factor >> (bits + shift)` is `x / divisor` for every `x` of
/// `precision` bits. The divisor is below `2^(bits - 1)`, and no power of two.
fn reciprocal(divisor: u128, bits: u32, precision: u32) -> (u128, u32) {
    let attempt = |shift: u32| {
        let (whole, factor) = (1 << (bits + shift), (1 << (bits + shift)) / divisor + 1);
        (factor * divisor - whole <= 1 << (bits + shift - precision)).then_some((factor, shift))
    };
    (0..bits).find_map(attempt).expect("the divisor's own width is enough")
}

/// The number that gives 1 when an odd one is multiplied by it. Each round doubles the bits that are right.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Legaliser<'_> {
    pub(super) fn divide_by_constant(&mut self, row: Row, dividend: Scalar, divisor: Scalar) -> Scalar {
        let (op, known) = (row.op(), self.known(divisor).expect("any other division is legal"));
        let (is_signed, is_quotient) = (matches!(op, Op::SDiv | Op::SRem), matches!(op, Op::SDiv | Op::UDiv));
        let signed = sign_extend(known, dividend.ty.bits());
        let magnitude = if is_signed { signed.unsigned_abs() } else { known };
        let quotient = if is_quotient && row.promises().contains(Promises::EXACT) {
            let zeros = magnitude.trailing_zeros();
            let shifted = self.with_constant(if is_signed { Op::AShr } else { Op::LShr }, dividend, zeros);
            if magnitude.is_power_of_two() {
                shifted
            } else {
                self.with_constant(Op::Mul, shifted, inverse((magnitude >> zeros) as u64))
            }
        } else if op == Op::URem && magnitude.is_power_of_two() {
            return self.with_constant(Op::And, dividend, magnitude - 1);
        } else {
            self.quotient(dividend, magnitude, is_signed)
        };
        if is_quotient {
            return if is_signed && signed < 0 { self.negate(quotient) } else { quotient };
        }
        let whole = self.with_constant(Op::Mul, quotient, magnitude);
        self.binary(Op::Sub, dividend, whole)
    }

    /// A remainder is most often wanted beside its quotient, so the last one of the block is remembered.
    fn quotient(&mut self, dividend: Scalar, divisor: u128, is_signed: bool) -> Scalar {
        let question = (dividend, divisor, is_signed);
        let known = self.last_quotient.filter(|&(last, _)| last == question).map(|(_, quotient)| quotient);
        let quotient = known.unwrap_or_else(|| match is_signed {
            true => self.signed_quotient(dividend, divisor),
            false => self.unsigned_quotient(dividend, divisor),
        });
        self.last_quotient.insert((question, quotient)).1
    }

    /// The upper half of the product with a factor of as many bits, shifted right.
    fn scaled(&mut self, value: Scalar, is_signed: bool, factor: u128, shift: u32) -> Scalar {
        let down = if is_signed { Op::AShr } else { Op::LShr };
        if value.ty == Ty::I32 {
            let wide = self.resize(value, Ty::I64, is_signed);
            let product = self.with_constant(Op::Mul, wide, factor);
            let shifted = self.with_constant(down, product, 32 + shift);
            return self.resize(shifted, Ty::I32, false);
        }
        let upper = self.with_constant(if is_signed { Op::SMulHigh } else { Op::UMulHigh }, value, factor);
        // The signed product has taken such a factor for a negative one.
        let upper =
            if is_signed && factor >> (value.ty.bits() - 1) == 1 { self.binary(Op::Add, upper, value) } else { upper };
        self.with_constant(down, upper, shift)
    }

    fn unsigned_quotient(&mut self, dividend: Scalar, divisor: u128) -> Scalar {
        let bits = dividend.ty.bits();
        if divisor.is_power_of_two() {
            return self.with_constant(Op::LShr, dividend, divisor.ilog2());
        } else if divisor >> (bits - 1) == 1 {
            let fits = self.compare_with(Predicate::UGE, dividend, divisor);
            return self.resize(fits, dividend.ty, false);
        }
        let (factor, shift) = reciprocal(divisor, bits, bits);
        if factor >> bits == 0 {
            return self.scaled(dividend, false, factor, shift);
        } else if let zeros @ 1.. = divisor.trailing_zeros() {
            // With fewer bits in the dividend, a factor that fits is precise enough.
            let (factor, shift) = reciprocal(divisor >> zeros, bits, bits - zeros);
            let shorter = self.with_constant(Op::LShr, dividend, zeros);
            return self.scaled(shorter, false, factor, shift);
        }
        // The factor has one bit too many, whose share is added in a way that cannot overflow.
        let rest = self.scaled(dividend, false, factor - (1 << bits), 0);
        let difference = self.binary(Op::Sub, dividend, rest);
        let half = self.with_constant(Op::LShr, difference, 1u32);
        let mean = self.binary(Op::Add, half, rest);
        self.with_constant(Op::LShr, mean, shift - 1)
    }

    /// Shifting rounds down, so a negative dividend needs a correction.
    fn signed_quotient(&mut self, dividend: Scalar, divisor: u128) -> Scalar {
        let bits = dividend.ty.bits();
        if divisor == 1 {
            return dividend;
        } else if divisor.is_power_of_two() {
            let sign = if divisor == 2 { dividend } else { self.with_constant(Op::AShr, dividend, bits - 1) };
            let bias = self.with_constant(Op::LShr, sign, bits - divisor.ilog2());
            let biased = self.binary(Op::Add, dividend, bias);
            return self.with_constant(Op::AShr, biased, divisor.ilog2());
        }
        let (factor, shift) = reciprocal(divisor, bits, bits - 1);
        let (floor, is_negative) =
            (self.scaled(dividend, true, factor, shift), self.with_constant(Op::LShr, dividend, bits - 1));
        self.binary(Op::Add, floor, is_negative)
    }
}
