//! Integers of more than 128 bits: long runs of bit-fields, `_BitInt`, and steps that must not overflow.
//!
//! One is a struct of 64-bit limbs, lowest first, so loads, stores, phis and selects need nothing more. An operation
//! extends its operands to whole limbs, works on those, and cuts the result back.

use super::conversions::Conversion;
use super::cursor::{Cursor, Parsed};
use super::intrinsics::Intrinsic;
use super::limbs::limb;
use super::operations::Arithmetic;
use super::reader::{Reader, Value};
use super::types::Sign::{self, Signed, Unsigned};
use super::types::{Kind, Ty};
use crate::hir::BinaryOp::{self, Add, BitAnd, BitOr, BitXor, Divide, Multiply, ShiftLeft, ShiftRight, Subtract};
use crate::hir::{Builtin, Node};

/// The code of a product grows with the square of this.
const MOST_LIMBS_MULTIPLIED: usize = 64;

impl Reader<'_, '_> {
    /// Reads a decimal literal, and gives its limbs.
    pub fn wide_literal(&mut self, ty: Ty, sign: Sign) -> Parsed<Vec<Node>> {
        let limb_types = self.types.members(ty);
        let limbs = read_decimal(&mut self.text, limb_types.len())?;
        Ok(limb_types
            .iter()
            .zip(limbs)
            .map(|(&(ty, _), limb)| self.node(Value::literal(ty, limb.into()), sign))
            .collect())
    }

    /// Reads the right operand of `operation`.
    pub fn wide_arithmetic(&mut self, Arithmetic(op, sign): Arithmetic, left: Value) -> Parsed<Value> {
        let (ty, count, sign) = (left.ty, self.types.count(left.ty) as usize, sign.unwrap_or(Unsigned));
        let limbs = if matches!(op, ShiftLeft | ShiftRight) && self.text.peek().is_ascii_digit() {
            let distance = self.text.natural()?.min(64 * count as u64) as isize;
            let source = self.limbs(left, sign, 2 * count + 1)?;
            let lowest_bit = if op == ShiftRight { distance } else { -distance };
            (0..count as isize).map(|index| self.window(&source, lowest_bit + 64 * index)).collect()
        } else {
            let right = self.operand(ty)?;
            self.operate(op, sign, left, right, count)?
        };
        Ok(self.of_limbs(&limbs, ty))
    }

    fn operate(&mut self, op: BinaryOp, sign: Sign, left: Value, right: Value, count: usize) -> Parsed<Vec<Value>> {
        if op == Multiply && self.types.count(left.ty) as usize > MOST_LIMBS_MULTIPLIED {
            return Err(self
                .here()
                .unsupported(&format!("a product of more than {} bits", 64 * MOST_LIMBS_MULTIPLIED)));
        }
        let (left, right) = (self.limbs(left, sign, count)?, self.limbs(right, sign, count)?);
        Ok(match op {
            BitAnd | BitOr | BitXor => self.bitwise(op, &left, &right),
            Add | Subtract => self.carrying(op, &left, &right).0,
            Multiply => self.product(&left, &right),
            ShiftLeft | ShiftRight => {
                let fill = self.extension(&left, sign);
                self.barrel_shift(op, &left, right[0], fill)
            }
            _ => {
                let [(dividend, above), (divisor, below)] = [left, right].map(|limbs| self.magnitude(&limbs, sign));
                let (quotient, remainder) = self.long_division(&dividend, &divisor);
                let differ = self.bound(BitXor, above, below);
                if op == Divide { self.negated_by(&quotient, differ) } else { self.negated_by(&remainder, above) }
            }
        })
    }

    /// Gives nothing for an intrinsic that has no wide form.
    pub fn wide_intrinsic(&mut self, intrinsic: Intrinsic, values: &[Value], ty: Ty) -> Parsed<Option<Value>> {
        use Builtin::{Abs, AddOverflow, Bswap, Clz, Max, Min, Popcount, SubOverflow};
        let values: Vec<_> = values.iter().map(|&value| self.bind(value)).collect();
        let (wide, count) = (values[0].ty, self.types.count(values[0].ty) as usize);
        let spare_bits = 64 * count as u128 - u128::from(self.wide_bits(wide));
        Ok(Some(match (intrinsic, &values[..]) {
            (Intrinsic::Overflow(builtin, sign), &[left, right]) if right.ty == wide => {
                let (op, room) = match builtin {
                    AddOverflow => (Add, count + 1),
                    SubOverflow => (Subtract, count + 1),
                    _ => (Multiply, 2 * count),
                };
                let exact = self.operate(op, sign, left, right, room)?;
                let wrapped = self.of_limbs(&exact, wide);
                let wrapped = self.bind(wrapped);
                let kept = self.limbs(wrapped, sign, room)?;
                let lost = self.bitwise(BitXor, &exact, &kept).into_iter();
                let lost = lost.fold(limb(0), |all, one| self.bound(BitOr, all, one));
                let overflowed = self.compare_as(BinaryOp::NotEqual, Unsigned, lost, limb(0));
                self.assemble_values(ty, &[wrapped, overflowed])
            }
            (Intrinsic::Plain(builtin @ (Min | Max), sign, _), &[left, right]) if right.ty == wide => {
                let is_less = self.wide_comparison(BinaryOp::Less, sign, left, right)?;
                if builtin == Min { self.select(is_less, left, right) } else { self.select(is_less, right, left) }
            }
            (Intrinsic::ThreeWayCompare(sign), &[left, right]) if right.ty == wide => {
                let above = self.wide_comparison(BinaryOp::Greater, sign, left, right)?;
                let below = self.wide_comparison(BinaryOp::Less, sign, left, right)?;
                let [above, below] = [above, below].map(|holds| self.cast(holds, Unsigned, ty, Signed));
                self.apply(Subtract, above, below)
            }
            (Intrinsic::Plain(Abs, ..), &[value, ..]) => {
                let (limbs, _) = self.limbs(value, Signed, count).map(|limbs| self.magnitude(&limbs, Signed))?;
                self.of_limbs(&limbs, wide)
            }
            (Intrinsic::Plain(Bswap, ..), &[value]) => {
                let limbs = self.limbs(value, Unsigned, count)?.into_iter().rev();
                let swapped: Vec<_> = limbs.map(|one| self.on_limbs(Bswap, &[one])).chain([limb(0)]).collect();
                let lowest_bits = (0..count).map(|index| spare_bits as isize + 64 * index as isize);
                let limbs: Vec<_> = lowest_bits.map(|lowest_bit| self.window(&swapped, lowest_bit)).collect();
                self.of_limbs(&limbs, wide)
            }
            (Intrinsic::CountZeros(builtin) | Intrinsic::Plain(builtin @ Popcount, ..), &[value, ..]) => {
                let total = self.limbs(value, Unsigned, count).map(|limbs| self.count_bits(builtin, &limbs))?;
                let total = match builtin {
                    Clz => self.with_literal(Subtract, total, spare_bits),
                    _ => self.on_limbs(Min, &[total, limb(self.wide_bits(wide).into())]),
                };
                return self.wide_conversion(Conversion::From(Unsigned), total, wide).map(Some);
            }
            (Intrinsic::IsConstant, _) => Value::literal(ty, 0),
            _ => return Ok(None),
        }))
    }

    /// A conversion of which either side is wide.
    pub fn wide_conversion(&mut self, conversion: Conversion, value: Value, ty: Ty) -> Parsed<Value> {
        let is_integer =
            |ty: Ty| self.types.is_wide_integer(ty) || matches!(ty, Ty { kind: Kind::Integer(_), lanes: 0 });
        let is_float = |ty: Ty| matches!(ty, Ty { kind: Kind::Float(_), lanes: 0 });
        let fills_limbs = |vector: Ty, wide: Ty| {
            vector.is_vector()
                && vector.bits() == self.wide_bits(wide)
                && !vector.is_bit_packed()
                && vector.bits() <= 64 * 128
        };
        let count = self.types.count(ty).max(2) as usize;
        let limbs = match conversion {
            Conversion::From(sign) if is_integer(value.ty) && is_integer(ty) => self.limbs(value, sign, count)?,
            Conversion::Truncate if is_integer(value.ty) && is_integer(ty) => self.limbs(value, Unsigned, count)?,
            Conversion::From(sign) if is_float(ty) => {
                let (limbs, mask) = self.limbs(value, sign, 0).map(|limbs| self.magnitude(&limbs, sign))?;
                let positive = self.float_of_limbs(&limbs, ty);
                let (is_negative, negative) =
                    (self.compare_as(BinaryOp::NotEqual, Unsigned, mask, limb(0)), self.negate(positive));
                return Ok(self.select(is_negative, negative, positive));
            }
            Conversion::FloatToInteger(_) if is_float(value.ty) && self.has_statements => {
                let value = self.bind(value);
                let is_negative = self.compare_as(BinaryOp::Less, Signed, value, Value::literal(value.ty, 0));
                let (mask, positive) = (self.cast(is_negative, Signed, Ty::I64, Signed), self.float_magnitude(value));
                let (mask, limbs) = (self.bind(mask), self.limbs_of_float(positive, count));
                self.negated_by(&limbs, mask)
            }
            Conversion::Bits if fills_limbs(value.ty, ty) => {
                let padded = self.resize(value, value.ty.lanes.next_power_of_two());
                let words = Ty { lanes: (padded.ty.bits() / 64) as u8, ..Ty::I64 };
                let words = self.bitcast(padded, words).map(|words| self.bind(words))?;
                (0..count as u8).map(|index| self.lane(words, index)).collect()
            }
            Conversion::Bits if fills_limbs(ty, value.ty) => {
                let padded = Ty { lanes: ty.lanes.next_power_of_two(), ..ty };
                let words = Ty { lanes: (padded.bits() / 64) as u8, ..Ty::I64 };
                let words =
                    self.limbs(value, Unsigned, words.lanes.into()).map(|all| self.assemble_values(words, &all))?;
                return self.bitcast(words, padded).map(|padded| self.resize(padded, ty.lanes));
            }
            _ => return Err(self.here().unsupported("this conversion of an integer of more than 128 bits")),
        };
        Ok(self.of_limbs(&limbs, ty))
    }

    pub fn wide_comparison(&mut self, op: BinaryOp, sign: Sign, left: Value, right: Value) -> Parsed<Value> {
        let count = self.types.count(left.ty) as usize;
        let (left, right) = (self.limbs(left, sign, count)?, self.limbs(right, sign, count)?);
        let mut verdict = self.compare_as(op, Unsigned, left[0], right[0]);
        for index in 1..count {
            let ties = self.compare_as(BinaryOp::Equal, Unsigned, left[index], right[index]);
            let here = self.compare_as(op, if index + 1 == count { sign } else { Unsigned }, left[index], right[index]);
            verdict = self.select(ties, verdict, here);
        }
        Ok(verdict)
    }

    fn wide_bits(&self, ty: Ty) -> u32 {
        self.types.members(ty).iter().map(|(limb, _)| limb.bits()).sum()
    }

    /// The limb that would come next: all ones for a negative number, and otherwise zero.
    fn extension(&mut self, limbs: &[Value], sign: Sign) -> Value {
        let next = if sign == Signed { self.shifted(ShiftRight, Signed, limbs[limbs.len() - 1], 63) } else { limb(0) };
        self.bind(next)
    }

    /// The absolute value, and the [`Reader::extension`].
    fn magnitude(&mut self, limbs: &[Value], sign: Sign) -> (Vec<Value>, Value) {
        let mask = self.extension(limbs, sign);
        (if sign == Signed { self.negated_by(limbs, mask) } else { limbs.to_vec() }, mask)
    }

    /// An integer of any width as at least `count` limbs of 64 bits, each of which can be used many times.
    fn limbs(&mut self, value: Value, sign: Sign, count: usize) -> Parsed<Vec<Value>> {
        if !self.has_statements {
            return Err(self.here().unsupported("a constant expression of more than 128 bits"));
        }
        let (value, mut limbs) = (self.bind(value), Vec::new());
        if self.types.is_wide_integer(value.ty) {
            (0..self.types.count(value.ty))
                .try_for_each(|index| self.extract(value, index).map(|limb| limbs.push(limb)))?;
        } else {
            limbs.push(value);
            limbs.extend((value.ty.bits() > 64).then(|| self.shifted(ShiftRight, sign, value, 64)));
        }
        for limb in &mut limbs {
            let whole = self.cast(*limb, sign, Ty::I64, Unsigned);
            *limb = self.bind(whole);
        }
        let extension = self.extension(&limbs, sign);
        limbs.resize(count.max(limbs.len()), extension);
        Ok(limbs)
    }

    /// The 64 bits from `lowest_bit` up. Below bit 0 there are zeros.
    fn window(&mut self, limbs: &[Value], lowest_bit: isize) -> Value {
        let limb = |index: isize| usize::try_from(index).map_or(Value::literal(Ty::I64, 0), |index| limbs[index]);
        let (index, offset) = (lowest_bit.div_euclid(64), lowest_bit.rem_euclid(64) as u128);
        if offset == 0 {
            return limb(index);
        }
        let low = self.shifted(ShiftRight, Unsigned, limb(index), offset);
        let high = self.shifted(ShiftLeft, Unsigned, limb(index + 1), 64 - offset);
        self.apply(BitOr, low, high)
    }

    /// The low bits of `limbs`, as an integer of any width.
    pub fn of_limbs(&mut self, limbs: &[Value], ty: Ty) -> Value {
        if self.types.is_wide_integer(ty) {
            let members = self.types.members(ty).into_iter().zip(limbs).map(|((ty, _), &limb)| {
                let member = self.cast(limb, Unsigned, ty, Signed);
                self.node(member, Signed)
            });
            let members: Vec<_> = members.collect();
            return self.assemble(ty, &members);
        }
        let low = self.cast(limbs[0], Unsigned, ty, Unsigned);
        if ty.bits() <= 64 {
            return low;
        }
        let high = self.cast(limbs[1], Unsigned, ty, Unsigned);
        let high = self.shifted(ShiftLeft, Unsigned, high, 64);
        self.apply(BitOr, low, high)
    }
}

/// A decimal integer, as `count` limbs of two's complement.
fn read_decimal(text: &mut Cursor<'_>, count: usize) -> Parsed<Vec<u64>> {
    let is_negative = text.peek() == b'-';
    let digits = text.rest()[usize::from(is_negative)..].iter().take_while(|digit| digit.is_ascii_digit());
    let (mut limbs, mut length) = (vec![0_u64; count], 0);
    for digit in digits {
        let digit = i128::from(digit - b'0');
        let mut carry = if is_negative { -digit } else { digit };
        for limb in &mut limbs {
            carry += i128::from(*limb) * 10;
            (*limb, carry) = (carry as u64, carry >> 64);
        }
        length += 1;
    }
    if length == 0 {
        return Err(text.expected("an integer"));
    }
    text.skip(length + usize::from(is_negative));
    Ok(limbs)
}
