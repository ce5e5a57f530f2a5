//! Comparisons and tests for overflow. Each is made again just before the row that reads its flags.

use vct_ir::vir::{Op, Predicate, Row, Ty, Value};

use super::super::forms::Form;
use super::super::names::*;
use super::operands::{CHECKING_SUM, COMPARING, Modified, TESTING};
use super::{Chooser, LONG, WORD};
use crate::backend::native::code::{Class, Condition, Inst, Role, Size, Virtual};
use crate::backend::native::select::{Junction, condition_of, is_test};

/// The most conditional comparisons that follow one another.
const LONGEST_CHAIN: u32 = 3;

pub(super) fn on_flags(condition: Condition) -> Inst<Virtual> {
    Form::Branch.row(LONG).in_role(Role::Branch).when(condition)
}

/// `bit` is the one that is tested, or the highest of those that are.
pub(super) fn on_register(subject: Virtual, condition: Condition, bit: u32) -> Inst<Virtual> {
    Form::BranchOnRegister.row(LONG).in_role(Role::Branch).first(subject).when(condition).with_immediate(bit as i32)
}

fn integer_condition(predicate: Predicate) -> Condition {
    condition_of(predicate, EQUAL, GREATER, LESS, HIGHER, LOWER)
}

/// An unordered comparison sets the carry and overflow flags. For `NE`, it must have been made to look like an equal one.
fn float_condition(predicate: Predicate) -> Condition {
    match predicate {
        _ if predicate.contains(Predicate::UNORDERED) => float_condition(predicate.inverted_float()).inverted(),
        Predicate::EQ => EQUAL,
        Predicate::NE => NOT_EQUAL,
        Predicate::UGT => GREATER,
        Predicate::UGE => GREATER_OR_EQUAL,
        Predicate::ULT => MINUS,
        Predicate::ULE => LOWER_OR_SAME,
        _ => OVERFLOW.inverted(),
    }
}

impl Chooser<'_, '_> {
    pub(super) fn branch_on(&mut self, bit: Value) -> Inst<Virtual> {
        let row = self.body.row(bit);
        if let Some(result) = self.take_checked_operation(bit) {
            return on_flags(self.overflow(row, result));
        }
        let (subject, is_near) = (row.operand(0), self.is_tested_again(bit));
        match row.op() {
            Op::Compare if is_near => self.branch_on_register(row).unwrap_or_else(|| on_flags(self.compare(row))),
            op if is_near && is_test(op) => on_flags(self.test(row)),
            Op::Freeze if is_near && !self.is_asked_for(bit) => self.branch_on(subject),
            Op::Trunc if is_near => on_register(self.register(subject), BIT_IS_SET, 0),
            Op::Load if self.foldable_load(bit).is_some() => {
                let byte = self.accessing(Form::Load.row(Size::Bits8), subject);
                on_register(self.general(byte), BIT_IS_SET, 0)
            }
            _ => on_register(self.register(bit), IS_NOT_ZERO, 31),
        }
    }

    /// For a comparison that asks only whether a value is zero, or has one bit.
    fn branch_on_register(&mut self, comparison: Row) -> Option<Inst<Virtual>> {
        let (left, right, predicate) = self.comparands(comparison);
        let bits = self.body.ty(left).bits();
        let (subject, bit, is_set) = match (predicate, self.signed_constant(right).filter(|_| bits > 1)?) {
            (Predicate::SLT, 0) | (Predicate::SLE, -1) => (left, bits - 1, true),
            (Predicate::SGE, 0) | (Predicate::SGT, -1) => (left, bits - 1, false),
            (Predicate::EQ | Predicate::NE, 0) => match self.foldable(left, Op::And) {
                Some(and) => {
                    let mask = self.body.constant(and.operand(1)).filter(|mask| mask.is_power_of_two())?;
                    (and.operand(0), mask.ilog2(), predicate == Predicate::NE)
                }
                None => {
                    let condition = if predicate == Predicate::NE { IS_NOT_ZERO } else { IS_ZERO };
                    return Some(on_register(self.extended(left, false, WORD), condition, bits.max(32) - 1));
                }
            },
            _ => return None,
        };
        Some(on_register(self.register(subject), if is_set { BIT_IS_SET } else { BIT_IS_CLEAR }, bit))
    }

    /// Whether a bit is a test that only the root needs.
    pub(super) fn is_own_test(&self, bit: Value) -> bool {
        is_test(self.body.op(bit)) && self.uses(bit) == 1 && self.is_in_block(bit)
    }

    /// The junction that a row is, with a comparison of integers that only it needs as the second part.
    fn chain_of(&self, row: Row) -> Option<Junction> {
        let junction = self.junction_of(row)?;
        let is_fit = |bit| self.body.op(bit) == Op::Compare && self.is_own_test(bit);
        let reversed = Junction { first: junction.second, second: junction.first, ..junction };
        [junction, reversed].into_iter().find(|junction| is_fit(junction.second))
    }

    pub(super) fn is_chain(&self, row: Row) -> bool {
        self.chain_of(row).is_some_and(|junction| self.is_own_test(junction.first))
    }

    /// Gives the bit of a test or a chain.
    pub(super) fn set(&mut self, row: Row) -> Inst<Virtual> {
        let condition = match self.chain_of(row) {
            Some(junction) => self.chain(junction, 0),
            None => self.test(row),
        };
        Form::SelectIncremented.row(WORD).when(condition.inverted())
    }

    /// Sets the flags so that the condition holds if the bit is set.
    pub(super) fn condition(&mut self, bit: Value) -> Condition {
        self.condition_within(bit, 0)
    }

    fn condition_within(&mut self, bit: Value, links: u32) -> Condition {
        let (row, is_near) = (self.body.row(bit), self.is_tested_again(bit));
        let is_own = is_near && self.uses(bit) == 1 && links < LONGEST_CHAIN;
        if let Some(junction) = is_own.then(|| self.chain_of(row)).flatten() {
            return self.chain(junction, links);
        }
        let tested = match row.op() {
            op if is_near && is_test(op) => return self.test(row),
            Op::Xor if is_own && self.body.constant(row.operand(1)) == Some(1) => {
                return self.condition_within(row.operand(0), links + 1).inverted();
            }
            Op::Freeze if is_own => return self.condition_within(row.operand(0), links + 1),
            Op::Trunc if is_near => self.register(row.operand(0)),
            _ => self.register(bit),
        };
        let instruction = self.with_mask(TESTING, WORD, tested, 1);
        self.emit(instruction);
        NOT_EQUAL
    }

    /// Where the first part settles the answer, the second is not compared, and the flags are made to give that answer.
    fn chain(&mut self, Junction { first, second, goes_on }: Junction, links: u32) -> Condition {
        let (left, right, predicate) = self.comparands(self.body.row(second));
        let (size, condition) = (Size::of(self.body.ty(left)).widened(), integer_condition(predicate));
        let instruction = match self.comparand_constant(right, predicate) {
            Some(small @ 0..32) => Form::CompareImmediateIf.row(size).with_immediate(small as i32),
            _ => Form::CompareIf.row(size).second(self.extended(right, predicate.is_signed(), size)),
        };
        let instruction = instruction.first(self.extended(left, predicate.is_signed(), size));
        let earlier = self.condition_within(first, links + 1);
        let (compares, settled) =
            if goes_on { (earlier, condition.inverted()) } else { (earlier.inverted(), condition) };
        self.emit(Inst { scale: flags_for(settled), ..instruction.when(compares) });
        condition
    }

    /// A comparison or a test for overflow.
    fn test(&mut self, row: Row) -> Condition {
        match row.op() {
            Op::Compare => self.compare(row),
            Op::FCompare => self.compare_floats(row),
            _ => self.overflow(row, Virtual::NONE),
        }
    }

    /// `result` may be absent.
    fn overflow(&mut self, test: Row, result: Virtual) -> Condition {
        let (size, (left, right)) = (Size::of(self.body.ty(test.operand(0))), self.operands(test));
        let (sum, condition) = match test.op() {
            Op::SAddOverflows => (CHECKING_SUM, OVERFLOW),
            Op::UAddOverflows => (CHECKING_SUM, HIGHER_OR_SAME),
            Op::SSubOverflows => (COMPARING, OVERFLOW),
            Op::USubOverflows => (COMPARING, LOWER),
            _ => return self.product_overflow(test, size, result),
        };
        let instruction = self.sum(sum, size, left, right);
        self.emit(instruction.giving(result));
        condition
    }

    /// The whole product must be what its lower half extends to.
    fn product_overflow(&mut self, test: Row, size: Size, result: Virtual) -> Condition {
        let (is_signed, factors) =
            (test.op() == Op::SMulOverflows, self.on_operands(Form::MultiplyAdd.row(size), test));
        let with_form = |form: Form| Inst { form: form.id(), ..factors };
        let comparison = if size == WORD {
            let whole =
                self.general(with_form(if is_signed { Form::MultiplyAddSigned } else { Form::MultiplyAddUnsigned }));
            if let Some(result) = result.some() {
                self.emit(Form::Or.row(WORD).second(whole).giving(result));
            }
            Form::SubExtendedFlags.row(LONG).first(whole).second(whole).modified(extension(is_signed, 32), 0)
        } else {
            let upper = self.general(with_form(if is_signed { Form::MultiplyHighSigned } else { Form::MultiplyHigh }));
            let lower = result.some().or_else(|| is_signed.then(|| self.temporary(Class::GENERAL)));
            if let Some(lower) = lower {
                self.emit(factors.giving(lower));
            }
            Form::SubFlags
                .row(LONG)
                .first(upper)
                .second(lower.filter(|_| is_signed).unwrap_or(Virtual::NONE))
                .modified(SHIFT_SIGNED, 63)
        };
        self.emit(comparison);
        NOT_EQUAL
    }

    /// With what can be folded second.
    fn comparands(&self, row: Row) -> (Value, Value, Predicate) {
        let (left, right, predicate) = (row.operand(0), row.operand(1), row.predicate());
        if self.is_better_second(left, right) { (right, left, predicate.swapped()) } else { (left, right, predicate) }
    }

    /// As it is when a narrow integer has been extended for this comparison.
    fn comparand_constant(&self, value: Value, predicate: Predicate) -> Option<i64> {
        if predicate.is_signed() {
            self.signed_constant(value)
        } else {
            self.body.constant(value).map(|bits| bits as i64)
        }
    }

    fn compare(&mut self, row: Row) -> Condition {
        let (left, right, predicate) = self.comparands(row);
        let (ty, is_signed, constant) =
            (self.body.ty(left), predicate.is_signed(), self.comparand_constant(right, predicate));
        let size = Size::of(ty).widened();
        let is_exact = |and: &Row| {
            ty.bits() >= 32 || self.is_extended(and.operand(1)) && self.body.op(and.operand(1)) == Op::Const
        };
        let masked =
            self.foldable(left, Op::And).filter(|and| predicate.is_equality() && constant == Some(0) && is_exact(and));
        let instruction = if let Some((left, right)) = masked.map(|and| self.operands(and)) {
            let left = self.register(left);
            self.bitwise(TESTING, size, left, right)
        } else if ty.bits() >= 32 {
            self.sum(COMPARING, size, left, right)
        } else {
            let left = self.extended(left, is_signed, size);
            let modifier = if ty == Ty::BOOL { SHIFT_LEFT } else { extension(is_signed, ty.bits()) };
            match constant {
                Some(constant) => self.with_constant(COMPARING, size, left, constant),
                None => self.with_term(COMPARING, size, left, Modified { modifier, ..Modified::plain(right) }),
            }
        };
        self.emit(instruction);
        integer_condition(predicate)
    }

    fn compare_floats(&mut self, row: Row) -> Condition {
        let (size, predicate) = (Size::of(self.body.ty(row.operand(0))), row.predicate());
        let is_twofold = predicate == Predicate::NE || predicate == Predicate::NE.inverted_float();
        let instruction = match self.body.constant(row.operand(1)) {
            Some(0) if !is_twofold => Form::CompareFloatWithZero.row(size).first(self.register(row.operand(0))),
            _ => self.on_operands(Form::CompareFloats.row(size), row),
        };
        self.emit(instruction);
        if is_twofold {
            let again = self.on_operands(Form::CompareFloatsIf.row(size), row).when(OVERFLOW.inverted());
            self.emit(Inst { scale: flags_for(EQUAL), ..again });
        }
        float_condition(predicate)
    }

    /// The form that gives `value` as its second choice, and what from. That is absent for the zero register.
    fn second_choice(&self, value: Value) -> Option<(Form, Option<Value>)> {
        let with = |op, index, constant| {
            let row =
                self.foldable(value, op).filter(|row| self.signed_constant(row.operand(index)) == Some(constant))?;
            Some(row.operand(1 - index))
        };
        match self.body.constant(value) {
            Some(1) => Some((Form::SelectIncremented, None)),
            Some(_) => (self.signed_constant(value) == Some(-1)).then_some((Form::SelectInverted, None)),
            None => (with(Op::Add, 1, 1).map(|source| (Form::SelectIncremented, Some(source))))
                .or_else(|| Some((Form::SelectNegated, Some(with(Op::Sub, 0, 0)?))))
                .or_else(|| Some((Form::SelectInverted, Some(self.inverse_of(value)?)))),
        }
    }

    /// By one bit.
    pub(super) fn select(&mut self, row: Row) -> Inst<Virtual> {
        let (ty, bit, arms) = (row.ty(), row.operand(0), [row.operand(1), row.operand(2)]);
        if Class::of(ty) != Class::GENERAL {
            let [then, otherwise] = arms.map(|arm| self.register(arm));
            let instruction = match Size::of(ty) {
                Size::Bits128 => Form::MoveVectorIf.row(Size::Bits128).first(otherwise).second(then),
                size => Form::SelectFloat.row(size).first(then).second(otherwise),
            };
            return instruction.when(self.condition(bit));
        } else if ty == Ty::BOOL && self.is_chain(row) {
            return self.set(row);
        }
        let special = [1, 0].into_iter().find_map(|side| Some((side, self.second_choice(arms[side])?)));
        let (side, (form, second)) = special.unwrap_or((1, (Form::Select, Some(arms[1]))));
        let instruction = form.row(Size::of(ty).widened()).first(self.register_or_zero(arms[1 - side]));
        let instruction = instruction.second(second.map_or(Virtual::NONE, |second| self.register_or_zero(second)));
        let condition = self.condition(bit);
        instruction.when(if side == 1 { condition } else { condition.inverted() })
    }
}
