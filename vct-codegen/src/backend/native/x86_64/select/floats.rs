//! Arithmetic on scalar floats, and conversions.

use vct_ir::vir::{Op, Row, Ty};

use super::super::forms::Form;
use super::Chooser;
use crate::backend::native::code::{Class, Inst, Size, Virtual};

/// The immediate of a rounding instruction. Only `RoundEven` follows the current mode, and may signal.
pub(super) fn rounding_mode(op: Op) -> Option<i32> {
    match op {
        Op::Floor => Some(9),
        Op::Ceil => Some(10),
        Op::FTrunc => Some(11),
        Op::RoundEven => Some(4),
        _ => None,
    }
}

impl Chooser<'_, '_> {
    pub(super) fn float(&mut self, result: Virtual, row: Row) {
        let (op, ty, operand) = (row.op(), row.ty(), row.operand(0));
        let (size, is_single) = (Size::of(ty), ty == Ty::F32);
        let form = match op {
            Op::FNeg | Op::FAbs | Op::CopySign => return self.change_sign(result, row),
            _ if ty == Ty::F80 => return self.x87_arithmetic(result, row),
            Op::FAdd => Form::AddScalar,
            Op::FSub => Form::SubScalar,
            Op::FMul => Form::MultiplyScalar,
            Op::FDiv => Form::DivideScalar,
            Op::Sqrt => {
                let root = self.with_source(Form::RootScalar.row(size), operand);
                return self.emit(root.giving(result));
            }
            Op::Fma => return self.fuse(if is_single { Form::FusedSingle } else { Form::FusedDouble }, result, row),
            _ => {
                let (form, mode) = (if is_single { Form::RoundSingle } else { Form::RoundDouble }, rounding_mode(op));
                let round = form.row(Size::Bits32).second(self.register(operand)).giving(result);
                return self.emit(round.with_immediate(mode.expect("the legaliser leaves no other operation")));
            }
        };
        let (left, right) =
            if self.body.op(row.operand(1)) == Op::Const { (operand, row.operand(1)) } else { self.operands(row) };
        let instruction = form.row(size).first(self.register(left)).giving(result);
        let instruction = self.with_source(instruction, right);
        self.emit(instruction);
    }

    pub(super) fn fuse(&mut self, form: Form, result: Virtual, row: Row) {
        let [left, right, addend] = [0, 1, 2].map(|index| self.register(row.operand(index)));
        self.emit(form.row(Size::of(row.ty())).first(left).second(addend).third(right).giving(result));
    }

    pub(super) fn with_mask(&mut self, form: Form, value: Virtual, mask: u128) -> Inst<Virtual> {
        let recipe = self.recipe_of_bytes(&mask.to_le_bytes());
        form.row(Size::Bits128).first(value).second(self.by_recipe(Class::VECTOR, recipe))
    }

    fn change_sign(&mut self, result: Virtual, row: Row) {
        let (sign, operand) = (1 << (row.ty().bits() - 1), self.register(row.operand(0)));
        let instruction = match row.op() {
            Op::FNeg => self.with_mask(Form::XorFloats, operand, sign),
            Op::FAbs => self.with_mask(Form::AndFloats, operand, sign - 1),
            _ => {
                let donor = self.register(row.operand(1));
                let [magnitude, sign] = [(operand, sign - 1), (donor, sign)].map(|(value, mask)| {
                    let masked = self.with_mask(Form::AndFloats, value, mask);
                    self.make(Class::VECTOR, masked)
                });
                Form::OrFloats.row(Size::Bits128).first(magnitude).second(sign)
            }
        };
        self.emit(instruction.giving(result));
    }

    pub(super) fn convert(&mut self, result: Virtual, row: Row) {
        let (operand, to) = (row.operand(0), row.ty());
        let from = self.body.ty(operand);
        let instruction = match row.op() {
            Op::Bitcast if from.is_int() => Form::ToVector.row(Size::of(from)),
            Op::Bitcast => {
                let operand = self.register(operand);
                return self.emit(Form::FromVector.row(Size::of(to)).first(operand).giving(result));
            }
            _ if from == Ty::F80 || to == Ty::F80 => return self.x87_conversion(result, row),
            Op::FResize => Form::ResizeScalar.row(Size::of(from)),
            Op::SToF if to == Ty::F32 => Form::IntegerToSingle.row(Size::of(from)),
            Op::SToF => Form::IntegerToDouble.row(Size::of(from)),
            _ if from == Ty::F32 => Form::SingleToInteger.row(Size::of(to)),
            _ => Form::DoubleToInteger.row(Size::of(to)),
        };
        let instruction = self.with_source(instruction, operand);
        self.emit(instruction.giving(result));
    }
}
