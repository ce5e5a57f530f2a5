//! Arithmetic on integers. One of 8 or 16 bits is worked on as 32 wherever its upper bits do not matter.

use vct_ir::vir::{Op, Row, Ty, Value};

use super::super::forms::Form;
use super::super::immediates::{is_addend, lowest};
use super::super::names::SHIFT_LEFT;
use super::bit_fields::shifted_left;
use super::operands::{ADDING, AND, OR, SUBTRACTING, XOR};
use super::{Chooser, LONG, WORD};
use crate::backend::native::code::{Class, Inst, Size, Virtual};

/// Whether shifts and one addition give the product sooner than a multiplication does.
fn is_simple_factor(factor: u64) -> bool {
    [factor, factor.wrapping_sub(1)].iter().any(|it| it.is_power_of_two())
}

impl Chooser<'_, '_> {
    #[inline]
    pub(super) fn integer(&mut self, row: Row) -> Inst<Virtual> {
        let (op, size, operand) = (row.op(), Size::of(row.ty()).widened(), row.operand(0));
        let form = match op {
            Op::ZExt | Op::SExt => return self.extend(operand, op == Op::SExt, size),
            Op::Trunc => {
                let operand = self.register(operand);
                return self.with_mask(AND, WORD, operand, 1);
            }
            Op::Add => return self.add(size, row),
            Op::Sub => return self.subtract(size, row),
            Op::Mul => return self.multiply(size, row),
            Op::And | Op::Or | Op::Xor => return self.logic(size, row),
            Op::Shl | Op::LShr | Op::AShr => return self.shift(size, row),
            Op::FunnelLeft | Op::FunnelRight => return self.funnel(size, row),
            Op::UMulHigh | Op::SMulHigh => {
                let form = if op == Op::UMulHigh { Form::MultiplyHigh } else { Form::MultiplyHighSigned };
                return self.on_operands(form.row(size), row);
            }
            Op::Popcount => return self.count_ones(size, operand),
            Op::Ctz => {
                let reversed = Form::ReverseBits.row(size).first(self.register(operand));
                return Form::LeadingZeros.row(size).first(self.general(reversed));
            }
            Op::Clz => Form::LeadingZeros,
            Op::BitReverse => Form::ReverseBits,
            Op::Bswap if size == LONG => Form::ReverseLong,
            Op::Bswap => Form::ReverseWord,
            _ => unreachable!("`{}` on {} is not legal", op.name(), row.ty()),
        };
        form.row(size).first(self.register(operand))
    }

    /// The instruction, with the first two operands of a row as they are.
    pub(super) fn on_operands(&mut self, instruction: Inst<Virtual>, row: Row) -> Inst<Virtual> {
        instruction.first(self.register(row.operand(0))).second(self.register(row.operand(1)))
    }

    /// A loop keeps a large constant in a register. Elsewhere two additions are shorter.
    pub(super) fn add_constant(&mut self, mut value: Virtual, size: Size, addend: i64) -> Inst<Virtual> {
        let mut addend = if size == WORD { (addend as i32).into() } else { addend };
        if !is_addend(addend.unsigned_abs()) && addend.unsigned_abs() >> 24 == 0 && !self.is_root_in_loop() {
            let upper = self.with_constant(ADDING, size, value, addend - addend % 4096);
            (value, addend) = (self.general(upper), addend % 4096);
        }
        self.with_constant(ADDING, size, value, addend)
    }

    fn product_of(&self, value: Value) -> Option<Row> {
        self.foldable(value, Op::Mul).filter(|row| !self.body.constant(row.operand(1)).is_some_and(is_simple_factor))
    }

    fn add(&mut self, size: Size, row: Row) -> Inst<Virtual> {
        let (left, right) = self.operands(row);
        if let Some(addend) = self.signed_constant(right) {
            let left = self.register(left);
            return self.add_constant(left, size, addend);
        }
        for (addend, other) in [(left, right), (right, left)] {
            if let Some(product) = self.product_of(other) {
                return self.with_product(size, product, false).third(self.register(addend));
            } else if let Some(bit) =
                self.foldable(other, Op::ZExt).map(|it| it.operand(0)).filter(|&it| self.is_own_test(it))
            {
                let addend = self.register(addend);
                return Form::SelectIncremented
                    .row(size)
                    .first(addend)
                    .second(addend)
                    .when(self.condition(bit).inverted());
            }
        }
        self.sum(ADDING, size, left, right)
    }

    fn subtract(&mut self, size: Size, row: Row) -> Inst<Virtual> {
        let (left, right) = (row.operand(0), row.operand(1));
        if let Some(product) = self.product_of(right) {
            self.with_product(size, product, true).third(self.register_or_zero(left))
        } else if self.body.constant(left) == Some(0) {
            self.with_shifted(Form::Sub.row(size), right)
        } else {
            self.sum(SUBTRACTING, size, left, right)
        }
    }

    fn multiply(&mut self, size: Size, row: Row) -> Inst<Virtual> {
        let (left, right) = self.operands(row);
        let Some(factor) = self.body.constant(right).filter(|&factor| is_simple_factor(factor)) else {
            return self.with_product(size, row, false);
        };
        let (left, count) = (self.register(left), factor.ilog2() as u8);
        match factor.is_power_of_two() {
            true => shifted_left(Form::UnsignedField.row(size).first(left), size.bits() as u8, count),
            false => Form::Add.row(size).first(left).second(left).modified(SHIFT_LEFT, count),
        }
    }

    /// Of a factor of 64 bits: the value or the constant whose lowest 32 bits give it when they are extended in this way.
    pub(super) fn short_factor(&self, factor: Value, is_signed: bool) -> Option<Value> {
        let fits =
            |constant: i64| if is_signed { i32::try_from(constant).is_ok() } else { u32::try_from(constant).is_ok() };
        let narrow =
            self.extension_of(factor).filter(|&(narrow, sign)| sign == is_signed && self.body.ty(narrow) == Ty::I32);
        narrow.map(|(narrow, _)| narrow).or(self.signed_constant(factor).filter(|&it| fits(it)).map(|_| factor))
    }

    /// It lacks only what the product is added to or taken from.
    fn with_product(&mut self, size: Size, product: Row, is_subtracted: bool) -> Inst<Virtual> {
        let long_forms = [
            (true, [Form::MultiplyAddSigned, Form::MultiplySubSigned]),
            (false, [Form::MultiplyAddUnsigned, Form::MultiplySubUnsigned]),
        ];
        let long = long_forms.into_iter().filter(|_| size == LONG).find_map(|(is_signed, forms)| {
            Some((
                forms,
                [self.short_factor(product.operand(0), is_signed)?, self.short_factor(product.operand(1), is_signed)?],
            ))
        });
        let (forms, [left, right]) =
            long.unwrap_or(([Form::MultiplyAdd, Form::MultiplySub], [product.operand(0), product.operand(1)]));
        forms[usize::from(is_subtracted)].row(size).first(self.register(left)).second(self.register(right))
    }

    pub(super) fn divide(&mut self, result: Virtual, row: Row) {
        let (size, is_signed) = (Size::of(row.ty()).widened(), matches!(row.op(), Op::SDiv | Op::SRem));
        let Some(twin) = self.with_twin_division(result, row) else { return };
        let (quotient, remainder) =
            if matches!(row.op(), Op::UDiv | Op::SDiv) { (result, twin) } else { (twin, result) };
        let quotient = quotient.some().unwrap_or_else(|| self.temporary(Class::GENERAL));
        let [dividend, divisor] = [0, 1].map(|index| self.extended(row.operand(index), is_signed, size));
        let form = if is_signed { Form::DivideSigned } else { Form::Divide };
        self.emit(form.row(size).first(dividend).second(divisor).giving(quotient));
        if remainder != Virtual::NONE {
            self.emit(Form::MultiplySub.row(size).first(quotient).second(divisor).third(dividend).giving(remainder));
        }
    }

    fn logic(&mut self, size: Size, row: Row) -> Inst<Virtual> {
        let ((left, right), op) = (self.operands(row), row.op());
        let special = match op {
            _ if row.ty() == Ty::BOOL => self.is_chain(row).then(|| self.set(row)),
            Op::And => self.masked_field(size, left, right),
            Op::Or => self.inserted_field(size, left, right).or_else(|| self.inserted_field(size, right, left)),
            _ => (self.signed_constant(right) == Some(-1)).then(|| self.with_shifted(Form::OrNot.row(size), left)),
        };
        special.unwrap_or_else(|| {
            let (forms, left) = (
                if op == Op::And {
                    AND
                } else if op == Op::Or {
                    OR
                } else {
                    XOR
                },
                self.register(left),
            );
            self.bitwise(forms, size, left, right)
        })
    }

    fn funnel(&mut self, size: Size, row: Row) -> Inst<Virtual> {
        let ([high, low], is_left) =
            ([0, 1].map(|index| self.register(row.operand(index))), row.op() == Op::FunnelLeft);
        let by = |count: u64| Form::Funnel.row(size).first(high).second(low).with_immediate(count as i32);
        let width = u64::from(size.bits());
        match self.body.constant(row.operand(2)).map(|count| count % width) {
            Some(0) if is_left => return by(0).second(high),
            Some(count) => return by(if is_left { width - count } else { count }),
            None => {}
        }
        let count = self.count_register(row.operand(2), size);
        if high == low {
            let count = if is_left { self.general(Form::Sub.row(WORD).second(count)) } else { count };
            return Form::Rotate.row(size).first(high).second(count);
        }
        // The far operand is shifted in two steps, so that no count reaches the width.
        let ([near, far], [towards, away]) = if is_left {
            ([high, low], [Form::ShiftLeft, Form::ShiftRight])
        } else {
            ([low, high], [Form::ShiftRight, Form::ShiftLeft])
        };
        let once = Form::UnsignedField.row(size).first(far);
        let once = if is_left {
            super::bit_fields::field(once, 1, size.bits() as u8 - 1)
        } else {
            shifted_left(once, size.bits() as u8, 1)
        };
        let (once, rest) = (self.general(once), self.general(Form::OrNot.row(WORD).second(count)));
        let far = self.general(away.row(size).first(once).second(rest));
        Form::Or.row(size).first(self.general(towards.row(size).first(near).second(count))).second(far)
    }

    fn count_ones(&mut self, size: Size, operand: Value) -> Inst<Virtual> {
        let (class, mut value) = (Class::of(Ty::F64), self.register(operand));
        for step in [Form::ToVector.row(size), Form::CountOnes.row(Size::Bits8), Form::SumBytes.row(Size::Bits8)] {
            value = self.make(class, step.first(value));
        }
        Form::FromVector.row(WORD).first(value)
    }

    /// A constant for an instruction of this size.
    pub(super) fn sized_constant(&mut self, bits: i64, size: Size) -> Virtual {
        self.constant(lowest(bits as u64, size))
    }
}
