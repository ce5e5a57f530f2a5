//! `half`, which HIR does not have.
//!
//! One is held as its 16 bits. An operation widens them to a `double`, which holds every `half` and is precise enough
//! that rounding its result again changes nothing.

use super::conversions::Conversion;
use super::cursor::Parsed;
use super::reader::{Reader, Value};
use super::types::Sign::{Signed, Unsigned};
use super::types::{Kind, Ty};
use crate::hir::BinaryOp::{self, Add, BitAnd, BitOr, Greater, Less, Multiply, Subtract};
use crate::hir::FloatType;

pub(super) const DOUBLE: Ty = Ty::scalar(Kind::Float(FloatType::F64));
const BITS: Ty = Ty::integer(16);

const SIGN: u128 = 0x8000;
const INFINITY: u128 = 0x7c00;
const QUIET: u128 = 0x200;
const LEAST_NORMAL: u128 = 0x400;
/// How many more bits of fraction a `double` has.
const EXTRA_BITS: u128 = 52 - 10;
/// The difference of the exponents' biases, in a `double`'s exponent field.
const EXTRA_BIAS: u128 = (1023 - 15) << 52;
const DOUBLE_INFINITY: u128 = 0x7ff << 52;

/// The bits of a `double`.
const fn power_of_two(exponent: i32) -> u128 {
    ((1023 + exponent) as u128) << 52
}

impl Ty {
    /// The type that operations on this one are carried out in.
    pub fn working(self) -> Ty {
        if self.kind == Kind::Half { self.of(DOUBLE) } else { self }
    }
}

impl Reader<'_, '_> {
    /// Any conversion but a `bitcast`, where either side is `half`.
    pub fn half_conversion(&mut self, conversion: Conversion, value: Value, ty: Ty) -> Parsed<Value> {
        let value = match value.ty.kind {
            Kind::Float(FloatType::F80 | FloatType::F128) => self.round_to_odd(value)?,
            _ => self.widen(value)?,
        };
        let converted = self.convert(conversion, value, ty.working())?;
        self.narrow(converted, ty)
    }

    /// The same number in its working type.
    pub fn widen(&mut self, value: Value) -> Parsed<Value> {
        if value.ty.kind != Kind::Half {
            return Ok(value);
        }
        let (double, integer) = (self.working_type(value.ty)?, value.ty.of(Ty::I64));
        let bits = self.cast(bits_of(value), Unsigned, integer, Unsigned);
        let bits = self.bind(bits);
        let magnitude = self.with_literal(BitAnd, bits, SIGN - 1);
        let placed = self.shifted(BinaryOp::ShiftLeft, Unsigned, magnitude, EXTRA_BITS);
        let placed = self.bind(placed);
        let (normal, special) =
            (self.with_literal(Add, placed, EXTRA_BIAS), self.with_literal(BitOr, placed, DOUBLE_INFINITY));
        let units = self.cast(magnitude, Signed, double, Signed);
        let subnormal = self.with_literal(Multiply, units, power_of_two(-24));
        let subnormal = self.bitcast(subnormal, integer)?;
        let large = self.select_by(Less, magnitude, INFINITY, normal, special);
        let unsigned = self.select_by(Less, magnitude, LEAST_NORMAL, subnormal, large);
        let sign = self.with_literal(BitAnd, bits, SIGN);
        let sign = self.shifted(BinaryOp::ShiftLeft, Unsigned, sign, 48);
        let whole = self.apply(BitOr, unsigned, sign);
        self.bitcast(whole, double)
    }

    /// Rounds a value of the working type of `ty` to `ty`.
    pub fn narrow(&mut self, value: Value, ty: Ty) -> Parsed<Value> {
        if ty.kind != Kind::Half {
            return Ok(value);
        }
        let (double, integer) = (self.working_type(ty)?, ty.of(Ty::I64));
        let bits = self.bitcast(value, integer).map(|bits| self.bind(bits))?;
        let magnitude = self.with_literal(BitAnd, bits, u128::from(u64::MAX >> 1));
        let kept = self.shifted(BinaryOp::ShiftRight, Unsigned, magnitude, EXTRA_BITS);
        let kept = self.bind(kept);
        // Just under half a unit is added, and a tie is tipped over by the last bit that is kept.
        let (tip, rebiased) = (self.with_literal(BitAnd, kept, 1), self.with_literal(Subtract, magnitude, EXTRA_BIAS));
        let raised = self.with_literal(Add, rebiased, (1 << (EXTRA_BITS - 1)) - 1);
        let raised = self.apply(Add, raised, tip);
        let normal = self.shifted(BinaryOp::ShiftRight, Unsigned, raised, EXTRA_BITS);
        // The last place of 2^28 is the least `half`, so the addition does the rounding.
        let positive = self.bitcast(magnitude, double)?;
        let sum = self.with_literal(Add, positive, power_of_two(28));
        let subnormal = self.bitcast(sum, integer)?;
        let payload = self.with_literal(BitAnd, kept, LEAST_NORMAL - 1);
        let nan = self.with_literal(BitOr, payload, INFINITY | QUIET);
        let special = self.select_by(Greater, magnitude, DOUBLE_INFINITY, nan, Value::literal(integer, INFINITY));
        let large = self.select_by(Less, magnitude, power_of_two(16), normal, special);
        let unsigned = self.select_by(Less, magnitude, power_of_two(-14), subnormal, large);
        let top = self.shifted(BinaryOp::ShiftRight, Unsigned, bits, 48);
        let sign = self.with_literal(BitAnd, top, SIGN);
        let whole = self.apply(BitOr, unsigned, sign);
        Ok(self.half_of(whole))
    }

    pub fn negate_half(&mut self, value: Value) -> Value {
        let bits = self.with_literal(BinaryOp::BitXor, bits_of(value), SIGN);
        self.half_of(bits)
    }

    /// `fabs`, or `copysign`. Neither may make a NaN quiet, as widening it would.
    pub fn half_with_sign(&mut self, value: Value, sign_of: Option<Value>) -> Value {
        let mut bits = self.with_literal(BitAnd, bits_of(value), SIGN - 1);
        if let Some(other) = sign_of {
            let sign = self.with_literal(BitAnd, bits_of(other), SIGN);
            bits = self.apply(BitOr, bits, sign);
        }
        self.half_of(bits)
    }

    /// A longer float as a `double` whose last bit says whether anything was lost, so that it can be rounded again.
    fn round_to_odd(&mut self, value: Value) -> Parsed<Value> {
        let (value, double, integer) = (self.bind(value), value.ty.of(DOUBLE), value.ty.of(Ty::I64));
        let nearest = self.cast(value, Signed, double, Signed);
        let nearest = self.bind(nearest);
        let back = self.cast(nearest, Signed, value.ty, Signed);
        let [exact, rounded] = [value, back].map(|number| self.float_magnitude(number));
        let [grew, shrank] = [Greater, Less].map(|op| {
            let holds = self.compare_as(op, Signed, rounded, exact);
            let holds = self.cast(holds, Unsigned, integer, Signed);
            self.bind(holds)
        });
        let bits = self.bitcast(nearest, integer)?;
        let (truncated, is_inexact) = (self.apply(Subtract, bits, grew), self.apply(BitOr, grew, shrank));
        let odd = self.apply(BitOr, truncated, is_inexact);
        self.bitcast(odd, double)
    }

    /// The steps of a conversion use their operands many times, which needs statements.
    fn working_type(&self, ty: Ty) -> Parsed<Ty> {
        let refusal = || self.here().unsupported("a constant expression of `half`");
        self.has_statements.then(|| ty.working()).ok_or_else(refusal)
    }

    fn select_by(&mut self, op: BinaryOp, subject: Value, bound: u128, then: Value, otherwise: Value) -> Value {
        let holds = self.compare_as(op, Unsigned, subject, Value::literal(subject.ty, bound));
        self.select(holds, then, otherwise)
    }

    pub fn half_of(&mut self, bits: Value) -> Value {
        let low = self.cast(bits, Unsigned, bits.ty.of(BITS), Signed);
        Value { ty: bits.ty.of(Ty::HALF), ..low }
    }
}

pub(super) fn bits_of(half: Value) -> Value {
    Value { ty: half.ty.of(BITS), sign: Signed, ..half }
}
