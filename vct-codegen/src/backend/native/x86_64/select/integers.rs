//! Arithmetic on integers. One of 8 or 16 bits is worked on as 32 wherever its upper bits do not matter.

use vct_ir::target::features::Extensions;
use vct_ir::vir::{Op, Predicate, Properties, Row, Ty, Value};

use super::super::forms::Form;
use super::super::names::{BELOW, RAX, RCX, RDX};
use super::Chooser;
use crate::backend::native::code::{Address, Class, Inst, Size, Virtual};

/// The forms of an operation on a register, with an immediate, and on memory.
pub(super) fn forms_of(op: Op) -> Option<[Form; 3]> {
    Some(match op {
        Op::Add => [Form::Add, Form::AddImmediate, Form::AddTo],
        Op::Sub => [Form::Sub, Form::SubImmediate, Form::SubFrom],
        Op::And => [Form::And, Form::AndImmediate, Form::AndTo],
        Op::Or => [Form::Or, Form::OrImmediate, Form::OrTo],
        Op::Xor => [Form::Xor, Form::XorImmediate, Form::XorTo],
        _ => return None,
    })
}

impl Chooser<'_, '_> {
    /// A constant that an instruction of its size can hold.
    #[inline(always)]
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        let constant = self.signed_constant(value)?;
        if self.body.ty(value) == Ty::BOOL { Some(constant as i32 & 1) } else { constant.try_into().ok() }
    }

    /// The operands of a row, with a constant or a load second if they commute.
    #[inline]
    pub(super) fn operands(&self, row: Row) -> (Value, Value) {
        let (left, right) = (row.operand(0), row.operand(1));
        let is_better_second = |value| self.body.op(value) == Op::Const || self.foldable_load(value).is_some();
        let commutes = row.op().has(Properties::COMMUTES);
        if commutes && is_better_second(left) && !is_better_second(right) { (right, left) } else { (left, right) }
    }

    /// One of the operations of [`forms_of`], or a multiplication, that sets the flags.
    pub(super) fn arithmetic(&mut self, op: Op, size: Size, left: Value, right: Value) -> Inst<Virtual> {
        let [plain, with_immediate, _] =
            forms_of(op).unwrap_or([Form::Multiply, Form::MultiplyImmediate, Form::Nothing]);
        match self.immediate(right) {
            Some(factor) if op == Op::Mul => self.with_source(with_immediate.row(size).with_immediate(factor), left),
            Some(immediate) => with_immediate.row(size).first(self.register(left)).with_immediate(immediate),
            None => {
                let row = plain.row(size).first(self.register(left));
                self.with_source(row, right)
            }
        }
    }

    #[inline]
    pub(super) fn integer(&mut self, result: Virtual, row: Row) {
        let (op, exact) = (row.op(), Size::of(row.ty()));
        let (size, operand) = (exact.widened(), row.operand(0));
        let instruction = match op {
            Op::ZExt | Op::SExt => return self.extend(result, operand, op == Op::SExt, size),
            Op::Trunc => Form::AndImmediate.row(Size::Bits32).first(self.register(operand)).with_immediate(1),
            Op::Add => return self.add(result, size, row),
            Op::Sub => return self.subtract(result, size, row),
            Op::And => self.and(size, row),
            Op::Xor if self.immediate(row.operand(1)) == Some(-1) => Form::Not.row(size).first(self.register(operand)),
            Op::Or | Op::Xor | Op::Mul => {
                let (left, right) = self.operands(row);
                if let Some(factor) = self.signed_constant(right).filter(|_| op == Op::Mul) {
                    let left = self.register(left);
                    return self.multiply_by(result, left, size, factor);
                }
                self.arithmetic(op, size, left, right)
            }
            Op::Shl | Op::LShr | Op::AShr | Op::FunnelLeft | Op::FunnelRight => return self.shift(result, exact, row),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => return self.divide(result, size, row),
            Op::UMulHigh | Op::SMulHigh => {
                let form = if op == Op::UMulHigh { Form::MultiplyWide } else { Form::MultiplyWideSigned };
                return self.multiply_wide(form.row(size), row, [Virtual::NONE, result]);
            }
            Op::Clz if self.has.contains(Extensions::LZCNT) => self.with_source(Form::LeadingZeros.row(size), operand),
            Op::Clz => {
                let highest = self.with_source(Form::HighestBit.row(size), operand);
                let highest = self.make(Class::GENERAL, highest);
                Form::XorImmediate.row(size).first(highest).with_immediate(size.bits() as i32 - 1)
            }
            Op::Ctz => self.with_source(Form::TrailingZeros.row(size), operand),
            Op::Popcount => self.with_source(Form::CountOnes.row(size), operand),
            Op::Bswap => Form::SwapBytes.row(size).first(self.register(operand)),
            _ => unreachable!("`{}` on {} is not legal", op.name(), row.ty()),
        };
        self.emit(instruction.giving(result));
    }

    pub(super) fn extend(&mut self, result: Virtual, value: Value, is_signed: bool, size: Size) {
        let row = match (self.body.ty(value), is_signed) {
            (Ty::BOOL, true) => Form::Negate.row(size).first(self.register(value)),
            (Ty::I8, true) => self.with_source(Form::SignExtend8.row(size), value),
            (Ty::I16, true) => self.with_source(Form::SignExtend16.row(size), value),
            (_, true) => self.with_source(Form::SignExtend32.row(size), value),
            (Ty::I8, false) => Form::ZeroExtend8.row(Size::Bits32).second(self.register(value)),
            (Ty::I16, false) => Form::ZeroExtend16.row(Size::Bits32).second(self.register(value)),
            (_, false) => Form::Load.row(Size::Bits32).second(self.register(value)),
        };
        self.emit(row.giving(result));
    }

    pub(super) fn add_constant(&mut self, result: Virtual, value: Virtual, size: Size, addend: i64) {
        let small = if size == Size::Bits64 { addend.try_into().ok() } else { Some(addend as i32) };
        let row = match small {
            Some(small) => Form::SumImmediate.row(size).with_immediate(small),
            None => Form::Sum.row(size).second(self.constant(addend as u64)),
        };
        self.emit(row.first(value).giving(result));
    }

    /// A shift that an address can do: what it shifts, and how far.
    fn scaled(&self, value: Value) -> Option<(Value, u8)> {
        let shift = self.foldable(value, Op::Shl)?;
        Some((shift.operand(0), self.body.constant(shift.operand(1)).filter(|count| (1..=3).contains(count))? as u8))
    }

    /// The test behind `value`, if that is its carry as a number.
    fn carry(&self, value: Value) -> Option<Value> {
        let bit = self.foldable(value, Op::ZExt)?.operand(0);
        let test = self.body.row(bit);
        let is_carry = match test.op() {
            Op::UAddOverflows | Op::USubOverflows => true,
            Op::Compare => {
                test.predicate() == Predicate::ULT && !matches!(self.body.op(test.operand(0)), Op::Const | Op::Load)
            }
            _ => false,
        };
        (is_carry && self.is_in_block(bit)).then_some(bit)
    }

    fn with_carry(&mut self, form: Form, result: Virtual, size: Size, left: Value, bit: Value) {
        let left = self.register(left);
        let condition = self.test(self.body.row(bit));
        assert!(condition == BELOW, "the test gives its answer in the carry flag");
        self.emit(form.row(size).first(left).giving(result));
    }

    fn add(&mut self, result: Virtual, size: Size, row: Row) {
        let (left, right) = self.operands(row);
        let is_plain = |this: &Self, value| this.body.op(value) != Op::Const && this.foldable_load(value).is_none();
        let address = if let Some(addend) = self.signed_constant(right) {
            let sum = self.foldable(left, Op::Add).map(|sum| (sum.operand(0), sum.operand(1)));
            match (sum.filter(|&(one, other)| is_plain(self, one) && is_plain(self, other)), self.immediate(right)) {
                (Some((one, other)), Some(addend)) => self.sum_as_address(one, other).plus(addend),
                _ => {
                    let left = self.register(left);
                    return self.add_constant(result, left, size, addend);
                }
            }
        } else if let Some(bit) = self.carry(right) {
            return self.with_carry(Form::AddCarry, result, size, left, bit);
        } else if self.scaled(left).or(self.scaled(right)).is_some() {
            self.sum_as_address(left, right)
        } else {
            let form = if self.foldable_load(right).is_some() { Form::Add } else { Form::Sum };
            let row = form.row(size).first(self.register(left)).giving(result);
            let row = self.with_source(row, right);
            return self.emit(row);
        };
        self.emit(Form::Address.row(size).at(address).giving(result));
    }

    fn sum_as_address(&mut self, one: Value, other: Value) -> Address<Virtual> {
        let (base, (index, scale)) = match (self.scaled(one), self.scaled(other)) {
            (Some(scaled), None) => (other, scaled),
            (_, scaled) => (one, scaled.unwrap_or((other, 0))),
        };
        Address::based(self.register(base)).indexed(self.register(index), scale)
    }

    fn subtract(&mut self, result: Virtual, size: Size, row: Row) {
        let (left, right) = (row.operand(0), row.operand(1));
        let row = if let Some(amount) = self.signed_constant(right) {
            let left = self.register(left);
            return self.add_constant(result, left, size, amount.wrapping_neg());
        } else if let Some(bit) = self.carry(right) {
            return self.with_carry(Form::SubBorrow, result, size, left, bit);
        } else if self.body.constant(left) == Some(0) {
            Form::Negate.row(size).first(self.register(right))
        } else {
            self.arithmetic(Op::Sub, size, left, right)
        };
        self.emit(row.giving(result));
    }

    fn and(&mut self, size: Size, row: Row) -> Inst<Virtual> {
        let (left, right) = if self.body.op(row.operand(1)) == Op::Const {
            (row.operand(0), row.operand(1))
        } else {
            self.operands(row)
        };
        let form = match self.body.constant(right) {
            Some(0xff) => Form::ZeroExtend8,
            Some(0xffff) => Form::ZeroExtend16,
            Some(0xffff_ffff) => Form::Load,
            Some(mask @ ..=0xffff_ffff) => {
                return Form::AndImmediate.row(Size::Bits32).first(self.register(left)).with_immediate(mask as i32);
            }
            _ => return self.arithmetic(Op::And, size, left, right),
        };
        form.row(Size::Bits32).second(self.register(left))
    }

    pub(super) fn multiply_by(&mut self, result: Virtual, value: Virtual, size: Size, factor: i64) {
        let zeros = factor.trailing_zeros();
        let by_address =
            |odd: i64| Form::Address.row(size).at(Address::based(value).indexed(value, (odd - 1).ilog2() as u8));
        let shifted = |value| Form::ShiftLeftImmediate.row(size).first(value).with_immediate(zeros as i32);
        let row = match factor.unbounded_shr(zeros) {
            1 if zeros == 1 => Form::Sum.row(size).first(value).second(value),
            1 if zeros > 0 => shifted(value),
            odd @ (3 | 5 | 9) if zeros == 0 => by_address(odd),
            odd @ (3 | 5 | 9) => shifted(self.make(Class::GENERAL, by_address(odd))),
            _ => match i32::try_from(factor) {
                Ok(small) => Form::MultiplyImmediate.row(size).second(value).with_immediate(small),
                Err(_) => Form::Multiply.row(size).first(value).second(self.constant(factor as u64)),
            },
        };
        self.emit(row.giving(result));
    }

    /// `halves` are for the lower and the upper half of the product.
    pub(super) fn multiply_wide(&mut self, instruction: Inst<Virtual>, row: Row, halves: [Virtual; 2]) {
        // A constant is made in `rax` at no extra cost.
        let (left, right) = self.operands(row);
        let (left, right) = if self.body.op(right) == Op::Const { (right, left) } else { (left, right) };
        let left = self.register(left);
        let instruction = self.with_source(instruction, right);
        self.emit_pinned(instruction, &[(left, RAX)], &[(halves[0], RAX), (halves[1], RDX)]);
    }

    fn divide(&mut self, result: Virtual, size: Size, row: Row) {
        let is_signed = matches!(row.op(), Op::SDiv | Op::SRem);
        let Some(twin) = self.with_twin_division(result, row) else { return };
        let [dividend, divisor] = [0, 1].map(|index| self.extended(row.operand(index), is_signed, size));
        let instruction = if is_signed { Form::DivideSigned } else { Form::Divide }.row(size).second(divisor);
        let (wanted, other) = if matches!(row.op(), Op::UDiv | Op::SDiv) { (RAX, RDX) } else { (RDX, RAX) };
        self.emit_pinned(instruction, &[(dividend, RAX)], &[(result, wanted), (twin, other)]);
    }

    fn shift(&mut self, result: Virtual, exact: Size, row: Row) {
        use Form::*;
        let (op, operand) = (row.op(), row.operand(0));
        let is_funnel = matches!(op, Op::FunnelLeft | Op::FunnelRight);
        let (count, is_rotation) = (row.operand(1 + usize::from(is_funnel)), is_funnel && operand == row.operand(1));
        let size = if op == Op::Shl || op == Op::LShr && self.is_extended(operand) { exact.widened() } else { exact };
        let (by_constant, by_register, by_any) = match op {
            Op::Shl => (ShiftLeftImmediate, ShiftLeft, Some(ShiftLeftByAny)),
            Op::LShr => (ShiftRightImmediate, ShiftRight, Some(ShiftRightByAny)),
            Op::AShr => (ShiftSignedImmediate, ShiftSigned, Some(ShiftSignedByAny)),
            Op::FunnelLeft if is_rotation => (RotateLeftImmediate, RotateLeft, None),
            Op::FunnelRight if is_rotation => (RotateRightImmediate, RotateRight, None),
            Op::FunnelLeft => (FunnelLeftImmediate, FunnelLeft, None),
            _ => (FunnelRightImmediate, FunnelRight, None),
        };
        let (shifted, filler) = match op {
            _ if !is_funnel || is_rotation => (self.register(operand), Virtual::NONE),
            Op::FunnelLeft => (self.register(operand), self.register(row.operand(1))),
            _ => (self.register(row.operand(1)), self.register(operand)),
        };
        let with_operands = |form: Form| form.row(size).first(shifted).second(filler).giving(result);
        if let Some(count) = self.body.constant(count).map(|count| count % u64::from(exact.bits())) {
            return match count {
                1 if op == Op::Shl => self.multiply_by(result, shifted, size, 2),
                _ => self.emit(with_operands(by_constant).with_immediate(count as i32)),
            };
        }
        let count = self.unmasked_count(count, size);
        let count = self.register(count);
        match by_any.filter(|_| self.has.contains(Extensions::BMI2) && size >= Size::Bits32) {
            Some(form) => self.emit(form.row(size).first(count).second(shifted).giving(result)),
            None => self.emit_pinned(with_operands(by_register), &[(count, RCX)], &[]),
        }
    }
}
