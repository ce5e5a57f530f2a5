//! The VIR that each of HIR's binary operators stands for.

use super::{Op, Predicate, Row, Ty};
use crate::hir::BinaryOp;

/// The predicate of a comparison of values of type `ty`.
#[inline]
pub fn predicate_of(op: BinaryOp, ty: Ty, is_signed: bool) -> Predicate {
    let outcomes = match op {
        BinaryOp::Equal => Predicate::EQ,
        BinaryOp::NotEqual => Predicate::NE,
        BinaryOp::Less => Predicate::ULT,
        BinaryOp::LessEqual => Predicate::ULE,
        BinaryOp::Greater => Predicate::UGT,
        _ => Predicate::UGE,
    };
    match ty.lane().is_float() {
        true if op == BinaryOp::NotEqual => outcomes | Predicate::UNORDERED,
        false if is_signed && !outcomes.is_equality() => outcomes | Predicate::SIGNED,
        _ => outcomes,
    }
}

/// A row with no operands, for [`evaluate`](super::evaluate) to apply to two scalars of type `ty`.
pub fn row_of(op: BinaryOp, ty: Ty, is_signed: bool) -> Row {
    let [signed, unsigned, float] = match op {
        BinaryOp::Add => [Op::Add, Op::Add, Op::FAdd],
        BinaryOp::Subtract => [Op::Sub, Op::Sub, Op::FSub],
        BinaryOp::Multiply => [Op::Mul, Op::Mul, Op::FMul],
        BinaryOp::Divide => [Op::SDiv, Op::UDiv, Op::FDiv],
        BinaryOp::Remainder => [Op::SRem, Op::URem, Op::FRem],
        BinaryOp::ShiftLeft => [Op::Shl; 3],
        BinaryOp::ShiftRight => [Op::AShr, Op::LShr, Op::LShr],
        BinaryOp::BitAnd | BinaryOp::And => [Op::And; 3],
        BinaryOp::BitOr | BinaryOp::Or => [Op::Or; 3],
        BinaryOp::BitXor => [Op::Xor; 3],
        _ => {
            let compare = if ty.is_float() { Op::FCompare } else { Op::Compare };
            return Row::new(compare, Ty::BOOL, []).with_predicate(predicate_of(op, ty, is_signed));
        }
    };
    let integer = if is_signed { signed } else { unsigned };
    Row::new(if ty.is_float() { float } else { integer }, ty, [])
}
