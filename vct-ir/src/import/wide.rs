//! Integers of more than 128 bits, which clang uses to get at a long run of bit-fields.
//!
//! One is a struct of 64-bit limbs, lowest first, so loads, stores, phis and selects need nothing more. This file
//! has the operations that bit-field accesses are made of.

use super::cursor::{Cursor, Parsed};
use super::operations::{Arithmetic, Conversion, Flags};
use super::reader::{Reader, Value};
use super::types::Sign::{self, Signed, Unsigned};
use super::types::{Kind, Ty};
use crate::hir::BinaryOp::{self, BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight};
use crate::hir::Node;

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
        let count = self.types.count(left.ty) as usize;
        let limbs = match op {
            BitAnd | BitOr | BitXor => {
                let right = self.operand(left.ty)?;
                self.limb_by_limb(op, left, right)?
            }
            ShiftLeft | ShiftRight if self.text.peek().is_ascii_digit() => {
                let distance = self.text.natural()?.min(64 * count as u64) as isize;
                let source = self.limbs(left, sign.unwrap_or(Unsigned), 2 * count + 1)?;
                let lowest_bit = if op == ShiftRight { distance } else { -distance };
                (0..count as isize).map(|index| self.window(&source, lowest_bit + 64 * index)).collect()
            }
            _ => return Err(self.here().unsupported("arithmetic on an integer of more than 128 bits")),
        };
        Ok(self.of_limbs(&limbs, left.ty))
    }

    /// `zext`, `sext` or `trunc`, where either side is wide.
    pub fn wide_conversion(&mut self, conversion: Conversion, value: Value, ty: Ty) -> Parsed<Value> {
        let is_integer =
            |ty: Ty| self.types.is_wide_integer(ty) || matches!(ty, Ty { kind: Kind::Integer(_), lanes: 0 });
        let sign = match conversion {
            Conversion::From(sign) if is_integer(value.ty) && is_integer(ty) => sign,
            Conversion::Truncate if is_integer(value.ty) && is_integer(ty) => Unsigned,
            _ => return Err(self.here().unsupported("this conversion of an integer of more than 128 bits")),
        };
        let limbs = self.limbs(value, sign, (self.types.count(ty) as usize).max(2))?;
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

    fn limb_by_limb(&mut self, op: BinaryOp, left: Value, right: Value) -> Parsed<Vec<Value>> {
        let count = self.types.count(left.ty) as usize;
        let (left, right) = (self.limbs(left, Unsigned, count)?, self.limbs(right, Unsigned, count)?);
        Ok(left.into_iter().zip(right).map(|(left, right)| self.apply(op, left, right)).collect())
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
        let extension = match sign {
            Signed => self.shifted(ShiftRight, Signed, limbs[limbs.len() - 1], 63),
            Unsigned => Value::literal(Ty::I64, 0),
        };
        limbs.resize(count.max(limbs.len()), self.bind(extension));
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
    fn of_limbs(&mut self, limbs: &[Value], ty: Ty) -> Value {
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

    fn shifted(&mut self, op: BinaryOp, sign: Sign, value: Value, count: u128) -> Value {
        self.arithmetic(Arithmetic(op, Some(sign)), Flags::empty(), value, Value::literal(value.ty, count))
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
