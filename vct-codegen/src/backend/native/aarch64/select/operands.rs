//! Folds a constant, a shift or an extension into the second operand of an instruction.

use vct_ir::vir::{Op, Properties, Row, Ty, Value};

use super::super::forms::Form;
use super::super::immediates::{is_addend, logical, lowest};
use super::super::names::{SHIFT_LEFT, SHIFT_RIGHT, SHIFT_SIGNED, extension};
use super::{Chooser, WORD};
use crate::backend::native::code::{Class, Inst, Modifier, Size, Virtual};

/// The most that an extended operand may be shifted.
const LONGEST_EXTENDED_SHIFT: u8 = 4;

/// The forms of an addition or a subtraction.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    shifted: Form,
    extended: Form,
    /// For a constant, and for its negative.
    immediates: [Form; 2],
}

pub(super) const ADDING: Sum =
    Sum { shifted: Form::Add, extended: Form::AddExtended, immediates: [Form::AddImmediate, Form::SubImmediate] };
pub(super) const SUBTRACTING: Sum =
    Sum { shifted: Form::Sub, extended: Form::SubExtended, immediates: [Form::SubImmediate, Form::AddImmediate] };
/// These two set the flags, and need no result.
pub(super) const CHECKING_SUM: Sum = Sum {
    shifted: Form::AddFlags,
    extended: Form::AddExtendedFlags,
    immediates: [Form::AddImmediateFlags, Form::SubImmediateFlags],
};
pub(super) const COMPARING: Sum = Sum {
    shifted: Form::SubFlags,
    extended: Form::SubExtendedFlags,
    immediates: [Form::SubImmediateFlags, Form::AddImmediateFlags],
};

/// The forms of a bitwise operation.
#[derive(Clone, Copy)]
pub(super) struct Bitwise {
    shifted: Form,
    inverted: Option<Form>,
    immediate: Form,
}

pub(super) const AND: Bitwise =
    Bitwise { shifted: Form::And, inverted: Some(Form::AndNot), immediate: Form::AndImmediate };
pub(super) const OR: Bitwise = Bitwise { shifted: Form::Or, inverted: Some(Form::OrNot), immediate: Form::OrImmediate };
pub(super) const XOR: Bitwise =
    Bitwise { shifted: Form::Xor, inverted: Some(Form::XorNot), immediate: Form::XorImmediate };
pub(super) const TESTING: Bitwise =
    Bitwise { shifted: Form::AndFlags, inverted: None, immediate: Form::AndImmediateFlags };

/// A value, with what an instruction is to do to it first.
#[derive(Clone, Copy)]
pub(super) struct Modified {
    pub value: Value,
    pub modifier: Modifier,
    pub count: u8,
}

impl Modified {
    pub fn plain(value: Value) -> Modified {
        Modified { value, modifier: SHIFT_LEFT, count: 0 }
    }
}

impl Chooser<'_, '_> {
    /// Adds the row with a new value in a general register as its result, and returns that.
    #[inline]
    pub(super) fn general(&mut self, row: Inst<Virtual>) -> Virtual {
        self.make(Class::GENERAL, row)
    }

    /// For a place where an instruction has the zero register.
    #[inline]
    pub(super) fn register_or_zero(&mut self, value: Value) -> Virtual {
        if self.body.constant(value) == Some(0) { Virtual::NONE } else { self.register(value) }
    }

    /// The operand and the count of a shift by a constant that may be folded.
    #[inline]
    pub(super) fn shift_of(&self, value: Value, op: Op) -> Option<(Value, u8)> {
        let row = self.foldable(value, op)?;
        let count = self.body.constant(row.operand(1)).filter(|&count| count < row.ty().bits().into())?;
        Some((row.operand(0), count as u8))
    }

    /// A shift to the right brings down what is above a narrow integer.
    #[inline]
    pub(super) fn shifted(&self, value: Value) -> Option<Modified> {
        let (op, is_whole) = (self.body.op(value), self.body.ty(value).bits() >= 32);
        let modifier = match op {
            Op::Shl => SHIFT_LEFT,
            Op::LShr if is_whole || self.is_extended(self.body.operand(value, 0)) => SHIFT_RIGHT,
            Op::AShr if is_whole => SHIFT_SIGNED,
            _ => return None,
        };
        self.shift_of(value, op).map(|(value, count)| Modified { value, modifier, count })
    }

    /// What `value` is an extension of and whether that is signed, if it would otherwise take an instruction.
    #[inline]
    pub(super) fn extension_of(&self, value: Value) -> Option<(Value, bool)> {
        let op = Some(self.body.op(value)).filter(|op| matches!(op, Op::ZExt | Op::SExt))?;
        let narrow = self.body.operand(value, 0);
        let is_free = match op {
            Op::ZExt => self.is_extended(narrow),
            _ => self.body.op(narrow) == Op::Load && self.uses(narrow) == 1,
        };
        (!is_free && self.body.ty(narrow) != Ty::BOOL && !self.is_asked_for(value) && self.is_in_loop(value))
            .then_some((narrow, op == Op::SExt))
    }

    /// `value` shifted left by `count`, with as much folded in as an addition can do.
    pub(super) fn scaled(&self, value: Value, count: u8) -> Modified {
        match self.extension_of(value).filter(|_| count <= LONGEST_EXTENDED_SHIFT) {
            Some((value, is_signed)) => {
                Modified { value, modifier: extension(is_signed, self.body.ty(value).bits()), count }
            }
            None => Modified { count, ..Modified::plain(value) },
        }
    }

    #[inline]
    fn term(&self, value: Value) -> Modified {
        match self.shifted(value) {
            Some(shift) if shift.modifier == SHIFT_LEFT => self.scaled(shift.value, shift.count),
            Some(shift) => shift,
            None => self.scaled(value, 0),
        }
    }

    /// The operands of a row, with what can be folded second if they commute.
    #[inline]
    pub(super) fn operands(&self, row: Row) -> (Value, Value) {
        let (left, right) = (row.operand(0), row.operand(1));
        if row.op().has(Properties::COMMUTES) && self.is_better_second(left, right) {
            (right, left)
        } else {
            (left, right)
        }
    }

    #[inline]
    pub(super) fn is_better_second(&self, first: Value, second: Value) -> bool {
        let folds = |value| {
            self.body.op(value) == Op::Const || self.term(value).value != value || self.inverse_of(value).is_some()
        };
        folds(first) && !folds(second)
    }

    /// What `value` has the opposite bits of.
    #[inline]
    pub(super) fn inverse_of(&self, value: Value) -> Option<Value> {
        let row = self.foldable(value, Op::Xor).filter(|row| row.ty() != Ty::BOOL)?;
        (self.signed_constant(row.operand(1)) == Some(-1)).then(|| row.operand(0))
    }

    pub(super) fn with_term(&mut self, sum: Sum, size: Size, left: Virtual, term: Modified) -> Inst<Virtual> {
        let form =
            if matches!(term.modifier, SHIFT_LEFT | SHIFT_RIGHT | SHIFT_SIGNED) { sum.shifted } else { sum.extended };
        form.row(size).first(left).second(self.register(term.value)).modified(term.modifier, term.count)
    }

    pub(super) fn with_constant(&mut self, sum: Sum, size: Size, left: Virtual, constant: i64) -> Inst<Virtual> {
        let signed = if size == WORD { (constant as i32).into() } else { constant };
        match is_addend(signed.unsigned_abs()) {
            true => sum.immediates[usize::from(signed < 0)].row(size).first(left).with_immediate(signed.abs() as i32),
            false => sum.shifted.row(size).first(left).second(self.constant(lowest(constant as u64, size))),
        }
    }

    #[inline]
    pub(super) fn sum(&mut self, sum: Sum, size: Size, left: Value, right: Value) -> Inst<Virtual> {
        let left = self.register(left);
        match self.signed_constant(right) {
            Some(constant) => self.with_constant(sum, size, left, constant),
            None => self.with_term(sum, size, left, self.term(right)),
        }
    }

    pub(super) fn with_mask(&mut self, forms: Bitwise, size: Size, left: Virtual, mask: u64) -> Inst<Virtual> {
        match logical(mask, size) {
            Some(mask) => forms.immediate.row(size).first(left).with_immediate(mask),
            None => forms.shifted.row(size).first(left).second(self.constant(lowest(mask, size))),
        }
    }

    /// `left` may be the zero register, unless `right` is a constant.
    pub(super) fn bitwise(&mut self, forms: Bitwise, size: Size, left: Virtual, right: Value) -> Inst<Virtual> {
        if let Some(mask) = self.body.constant(right) {
            return self.with_mask(forms, size, left, mask);
        }
        let (form, right) = forms.inverted.zip(self.inverse_of(right)).unwrap_or((forms.shifted, right));
        self.with_shifted(form.row(size).first(left), right)
    }

    pub(super) fn with_shifted(&mut self, row: Inst<Virtual>, right: Value) -> Inst<Virtual> {
        let Modified { value, modifier, count } = self.shifted(right).unwrap_or(Modified::plain(right));
        row.second(self.register(value)).modified(modifier, count)
    }
}
