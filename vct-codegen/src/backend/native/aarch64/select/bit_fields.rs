//! Shifts, extensions and masks, of which one instruction can often do two.

use vct_ir::vir::{Op, Row, Ty, Value};

use super::super::forms::Form;
use super::super::immediates::lowest;
use super::{Chooser, LONG, WORD};
use crate::backend::native::code::{Inst, Size, Virtual};

/// The instruction that brings `width` bits from `start` on down to the bottom.
pub(super) fn field(instruction: Inst<Virtual>, start: u8, width: u8) -> Inst<Virtual> {
    Inst { scale: start, ..instruction.with_immediate(i32::from(start + width) - 1) }
}

/// The one that takes the lowest `width` bits, or as many as will fit, up by `count`.
pub(super) fn shifted_left(instruction: Inst<Virtual>, width: u8, count: u8) -> Inst<Virtual> {
    let bits = instruction.size.bits() as u8;
    Inst { scale: (bits - count) % bits, ..instruction.with_immediate(i32::from(width.min(bits - count)) - 1) }
}

fn field_form(is_signed: bool) -> Form {
    if is_signed { Form::SignedField } else { Form::UnsignedField }
}

/// How many bits a mask has, if they are the lowest.
fn low_mask_width(mask: u64) -> Option<u8> {
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then_some(mask.count_ones() as u8)
}

impl Chooser<'_, '_> {
    pub(super) fn extend(&mut self, value: Value, is_signed: bool, size: Size) -> Inst<Virtual> {
        let (ty, size) = (self.body.ty(value), if is_signed { size } else { WORD });
        if let Some(load) = self.foldable_load(value).filter(|_| is_signed && ty != Ty::BOOL) {
            let form = if size == LONG { Form::LoadSignedLong } else { Form::LoadSignedWord };
            return self.accessing(form.row(Size::of(ty)), load.operand(0));
        } else if ty == Ty::BOOL && self.is_own_test(value) {
            return Form::SelectInverted.row(size).when(self.condition(value).inverted());
        }
        self.field_of(value, ty.bits() as u8, is_signed, size)
    }

    /// The lowest `width` bits of `value`, extended. They may come from further up in a wider value.
    fn field_of(&mut self, value: Value, width: u8, is_signed: bool, size: Size) -> Inst<Virtual> {
        let whole = self.foldable(value, Op::Trunc).filter(|_| width > 1).map_or(value, |it| it.operand(0));
        let shift = self.shift_of(whole, Op::LShr).or_else(|| self.shift_of(whole, Op::AShr));
        let fits = |&(_, count): &(Value, u8)| {
            u32::from(count + width) <= self.body.ty(whole).bits().min(if is_signed { size.bits() } else { 64 })
        };
        let (source, start) = shift.filter(fits).unwrap_or((value, 0));
        let size = if start + width > 32 { LONG } else { size };
        field(field_form(is_signed).row(size).first(self.register(source)), start, width)
    }

    /// For `value & mask`.
    pub(super) fn masked_field(&mut self, size: Size, value: Value, mask: Value) -> Option<Inst<Virtual>> {
        let mask = self.body.constant(mask)?;
        if let Some((source, count)) = self.shift_of(value, Op::Shl) {
            let width = low_mask_width(mask >> count)?;
            return Some(shifted_left(Form::UnsignedField.row(size).first(self.register(source)), width, count));
        }
        low_mask_width(mask).map(|width| self.field_of(value, width, false, size))
    }

    /// The value and the width of a row that keeps the lowest bits of that value.
    fn low_bits_of(&self, value: Value) -> Option<(Value, u8)> {
        let mask = self.foldable(value, Op::And)?;
        Some((mask.operand(0), low_mask_width(self.body.constant(mask.operand(1))?)?))
    }

    /// For `kept | new`, where the first has just the bits cleared that the second may have set.
    pub(super) fn inserted_field(&mut self, size: Size, kept: Value, new: Value) -> Option<Inst<Virtual>> {
        let kept = self.foldable(kept, Op::And)?;
        let cleared = lowest(!self.body.constant(kept.operand(1))?, Size::of(kept.ty()));
        let (low, count) = self.shift_of(new, Op::Shl).unwrap_or((new, 0));
        let (source, width) = self.low_bits_of(low)?;
        (u128::from(cleared) == ((1 << width) - 1) << count).then(|| {
            let instruction = Form::InsertField.row(size).first(self.register(kept.operand(0)));
            shifted_left(instruction.second(self.register(source)), width, count)
        })
    }

    pub(super) fn shift(&mut self, size: Size, row: Row) -> Inst<Virtual> {
        let (op, operand, bits) = (row.op(), row.operand(0), row.ty().bits() as u8);
        let Some(count) = self.body.constant(row.operand(1)).map(|count| (count % u64::from(bits)) as u8) else {
            let (form, shifted) = match op {
                Op::Shl => (Form::ShiftLeft, self.register(operand)),
                Op::LShr => (Form::ShiftRight, self.extended(operand, false, size)),
                _ => (Form::ShiftSigned, self.extended(operand, true, size)),
            };
            return form.row(size).first(shifted).second(self.count_register(row.operand(1), size));
        };
        if op == Op::Shl {
            let extended =
                self.extension_of(operand).map(|(it, is_signed)| (it, self.body.ty(it).bits() as u8, is_signed));
            let masked = || self.low_bits_of(operand).map(|(source, width)| (source, width, false));
            let (source, width, is_signed) = extended.or_else(masked).unwrap_or((operand, size.bits() as u8, false));
            return shifted_left(field_form(is_signed).row(size).first(self.register(source)), width, count);
        }
        if let Some((narrow, is_signed)) = self.extension_of(operand)
            && let width = self.body.ty(narrow).bits() as u8
            && count < width
            && (op == Op::AShr || !is_signed)
        {
            return field(field_form(is_signed).row(size).first(self.register(narrow)), count, width - count);
        }
        let (source, raised) =
            self.shift_of(operand, Op::Shl).filter(|&(_, raised)| raised <= count).unwrap_or((operand, 0));
        field(field_form(op == Op::AShr).row(size).first(self.register(source)), count - raised, bits - count)
    }

    /// The processor masks the count of a shift itself.
    pub(super) fn count_register(&mut self, count: Value, size: Size) -> Virtual {
        let count = self.unmasked_count(count, size);
        self.register(count)
    }
}
