//! Operators, casts and pure built-ins on the scalars of an initialiser. The arithmetic itself is [`evaluate`]'s.

use vct_ir::hir::tables::{NodeId, TypeId, Types};
use vct_ir::hir::{BinaryOp, Builtin, UnaryOp};
use vct_ir::vir::{Op, Row, Ty, evaluate, row_of, sign_extend};

use super::{Folder, Scalar, Tree, read_scalar, scalar_type};

fn apply(op: Op, ty: Ty, operands: [u128; 3]) -> Option<u128> {
    evaluate(Row::new(op, ty, []), ty, operands)
}

/// Picks the opcode for a float, a signed integer or an unsigned one.
fn by_class(ty: Ty, is_signed: bool, [float, signed, unsigned]: [Op; 3]) -> Op {
    match (ty.is_float(), is_signed) {
        (true, _) => float,
        (false, true) => signed,
        (false, false) => unsigned,
    }
}

pub(super) fn unary(op: UnaryOp, ty: Ty, bits: u128) -> Option<u128> {
    match op {
        UnaryOp::Negate if ty.is_float() => apply(Op::FNeg, ty, [bits, 0, 0]),
        UnaryOp::Negate => apply(Op::Sub, ty, [0, bits, 0]),
        _ => apply(Op::Xor, ty, [bits, u128::MAX, 0]),
    }
}

pub(super) fn cast(types: &Types, value: Scalar, from: TypeId, to: TypeId) -> Option<Scalar> {
    let (source, target) = (scalar_type(types, from)?, scalar_type(types, to)?);
    let fits = match value {
        Scalar::Bits(_) => source == target,
        Scalar::Address { .. } => target.bits() == 64,
        Scalar::Distance { .. } => matches!(target.bits(), 8 | 16 | 32 | 64) && target.bits() <= source.bits(),
    };
    if fits && !target.is_float() || source == target {
        return Some(value);
    }
    let op = match target.is_float() {
        true => by_class(source, types.is_signed(from), [Op::FResize, Op::SToF, Op::UToF]),
        false => {
            let saturate = if types.is_signed(to) { Op::FToSSat } else { Op::FToUSat };
            by_class(source, types.is_signed(from), [saturate, Op::SExt, Op::ZExt])
        }
    };
    evaluate(Row::new(op, target, []), source, [value.bits()?, 0, 0]).map(Scalar::Bits)
}

/// The sums and differences that a linker can work out.
fn relocatable(op: BinaryOp, ty: Ty, left: Scalar, right: Scalar) -> Option<Scalar> {
    let signed = |bits| sign_extend(bits, ty.bits()) as i64;
    match (op, left, right) {
        (BinaryOp::Add, base, Scalar::Bits(bytes)) | (BinaryOp::Add, Scalar::Bits(bytes), base) => {
            Some(base.moved(signed(bytes)))
        }
        (BinaryOp::Subtract, base, Scalar::Bits(bytes)) => Some(base.moved(signed(bytes).wrapping_neg())),
        (BinaryOp::Subtract, Scalar::Address { of: to, offset: end }, Scalar::Address { of: from, offset: start }) => {
            let difference = if to == from { Scalar::Bits(0) } else { Scalar::Distance { to, from, offset: 0 } };
            Some(difference.moved(end.wrapping_sub(start)))
        }
        _ => None,
    }
}

/// The opcodes of a built-in whose operands and result have one type, as for [`by_class`].
fn builtin_opcodes(builtin: Builtin) -> Option<[Op; 3]> {
    let op = match builtin {
        Builtin::Min => return Some([Op::FMin, Op::SMin, Op::UMin]),
        Builtin::Max => return Some([Op::FMax, Op::SMax, Op::UMax]),
        Builtin::Abs => return Some([Op::FAbs, Op::Abs, Op::Freeze]),
        Builtin::Clz => Op::Clz,
        Builtin::Ctz => Op::Ctz,
        Builtin::Popcount => Op::Popcount,
        Builtin::Bswap => Op::Bswap,
        Builtin::BitReverse => Op::BitReverse,
        Builtin::Sqrt => Op::Sqrt,
        Builtin::Floor => Op::Floor,
        Builtin::Ceil => Op::Ceil,
        Builtin::Trunc => Op::FTrunc,
        Builtin::CopySign => Op::CopySign,
        Builtin::Fmod => Op::FRem,
        Builtin::Freeze => Op::Freeze,
        _ => return None,
    };
    Some([op; 3])
}

impl<'a> Folder<'a> {
    pub(super) fn binary(&mut self, tree: Tree<'a>, op: BinaryOp, left: NodeId, right: NodeId) -> Option<Scalar> {
        let operand_type = tree.body.types[left];
        let (ty, is_signed) = (scalar_type(self.types, operand_type)?, self.types.is_signed(operand_type));
        match (op, self.scalar(tree, left)?) {
            (BinaryOp::And, decided @ Scalar::Bits(0)) | (BinaryOp::Or, decided @ Scalar::Bits(1)) => Some(decided),
            (_, left) => match (left, self.scalar(tree, right)?) {
                (Scalar::Bits(left), Scalar::Bits(right)) => {
                    evaluate(row_of(op, ty, is_signed), ty, [left, right, 0]).map(Scalar::Bits)
                }
                (left, right) if ty.is_int() => relocatable(op, ty, left, right),
                _ => None,
            },
        }
    }

    pub(super) fn builtin(
        &mut self,
        tree: Tree<'a>,
        node: NodeId,
        builtin: Builtin,
        arguments: &[NodeId],
    ) -> Option<Scalar> {
        let (types, result) = (self.types, tree.body.types[node]);
        let ty = scalar_type(types, result)?;
        let bits = match (builtin, arguments) {
            (Builtin::Zero | Builtin::Undefined, _) => 0,
            (Builtin::SizeOf, &[of]) => types.layout(tree.body.types[of]).size.into(),
            (Builtin::AlignOf, &[of]) => types.layout(tree.body.types[of]).align.into(),
            (Builtin::OffsetOf, &[of, field]) => {
                types.offsets(tree.body.types[of])[self.bits(tree, field)? as usize].into()
            }
            (Builtin::Bitcast, &[_, value]) => return read_scalar(&self.contents(tree, value)?, 0, ty.bits()),
            (Builtin::Offset, &[base, bytes]) => {
                return Some(self.scalar(tree, base)?.moved(self.integer(tree, bytes)? as i64));
            }
            (Builtin::Stride, &[base, steps, stride]) => {
                let bytes = self.integer(tree, steps)?.wrapping_mul(self.integer(tree, stride)?);
                return Some(self.scalar(tree, base)?.moved(bytes as i64));
            }
            (Builtin::Select, &[condition, then, otherwise]) => {
                let choices = [self.scalar(tree, otherwise)?, self.scalar(tree, then)?];
                return Some(choices[usize::from(self.bits(tree, condition)? != 0)]);
            }
            _ => {
                let op = by_class(ty, types.is_signed(result), builtin_opcodes(builtin)?);
                let mut operands = [0; 3];
                for (operand, &argument) in operands.iter_mut().zip(arguments) {
                    *operand = self.bits(tree, argument)?;
                }
                apply(op, ty, operands)?
            }
        };
        Some(Scalar::Bits(bits))
    }
}
