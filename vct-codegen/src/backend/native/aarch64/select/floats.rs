//! Arithmetic on scalar floats, and conversions.

use vct_ir::vir::{Op, Row, Ty};

use super::super::forms::Form;
use super::Chooser;
use crate::backend::native::code::{Class, Inst, Size, Virtual};

/// The instruction for a scalar, and the one for each lane of a vector.
pub(super) fn float_forms(op: Op) -> Option<[Form; 2]> {
    use Form::*;
    Some(match op {
        Op::FAdd => [AddFloat, AddFloats],
        Op::FSub => [SubFloat, SubFloats],
        Op::FMul => [MultiplyFloat, MultiplyFloats],
        Op::FDiv => [DivideFloat, DivideFloats],
        Op::Fma => [FuseFloat, FuseFloats],
        Op::Sqrt => [RootFloat, RootFloats],
        Op::Ceil => [CeilFloat, CeilFloats],
        Op::Floor => [FloorFloat, FloorFloats],
        Op::FTrunc => [TruncateFloat, TruncateFloats],
        Op::Round => [RoundFloat, RoundFloats],
        Op::RoundEven => [RoundEvenFloat, RoundEvenFloats],
        _ => return None,
    })
}

impl Chooser<'_, '_> {
    /// The instruction, with all the operands of the root as they are.
    pub(super) fn on_all_operands(&mut self, mut instruction: Inst<Virtual>) -> Inst<Virtual> {
        let operands = self.body.operands(self.root);
        instruction.inputs.iter_mut().zip(operands).for_each(|(input, &operand)| *input = self.register(operand));
        instruction
    }

    pub(super) fn float(&mut self, row: Row) -> Inst<Virtual> {
        let form = match row.op() {
            Op::FNeg if row.ty() != Ty::F128 => Form::NegateFloat,
            Op::FAbs if row.ty() != Ty::F128 => Form::AbsoluteFloat,
            Op::FNeg | Op::FAbs | Op::CopySign => return self.change_sign(row),
            op => float_forms(op).expect("the legaliser leaves no other operation")[0],
        };
        self.on_all_operands(form.row(Size::of(row.ty())))
    }

    fn change_sign(&mut self, row: Row) -> Inst<Virtual> {
        let (class, bytes) = (Class::of(row.ty()), (1u128 << (row.ty().bits() - 1)).to_le_bytes());
        let recipe = self.recipe_of_bytes(&bytes[..class.size.bytes() as usize]);
        let (sign, operand) = (self.by_recipe(class, recipe), self.register(row.operand(0)));
        match row.op() {
            Op::FNeg => Form::XorBits.row(Size::Bits8).first(operand).second(sign),
            Op::FAbs => Form::AndNotBits.row(Size::Bits8).first(operand).second(sign),
            _ => Form::Blend.row(Size::Bits8).first(sign).second(self.register(row.operand(1))).third(operand),
        }
    }

    /// The conversions to integers saturate, and give zero for a NaN.
    pub(super) fn convert(&mut self, row: Row) -> Inst<Virtual> {
        use Form::*;
        let (from, to) = (self.body.ty(row.operand(0)), row.ty());
        let (integer, float) = if from.is_int() { (from, to) } else { (to, from) };
        let forms = match row.op() {
            Op::Bitcast if from.is_int() => [ToVector; 2],
            Op::Bitcast => [FromVector; 2],
            Op::FResize => [SingleToDouble, DoubleToSingle],
            Op::SToF => [SignedToSingle, SignedToDouble],
            Op::UToF => [UnsignedToSingle, UnsignedToDouble],
            Op::FToS | Op::FToSSat => [SingleToSigned, DoubleToSigned],
            _ => [SingleToUnsigned, DoubleToUnsigned],
        };
        self.on_all_operands(forms[usize::from(float == Ty::F64)].row(Size::of(integer)))
    }
}
