//! What HIR's operators, conversions and built-ins give for constant scalars.
//!
//! Array lengths, initialisers and the HIR systems differ in what they know of an expression's leaves, so each walks
//! the tree itself and asks here for one node at a time. The opcodes are those that lowering emits, and the arithmetic
//! is [`evaluate`]'s.

use super::{Domain, Op, Row, Ty, evaluate, scalar_type, sign_extend};
use crate::hir::tables::{Body, NodeId, TypeId, Types, View};
use crate::hir::{BinaryOp, Builtin, Class, Effect, UnaryOp, Yields};

/// Why a node has no constant value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// It is not an operation on scalars, or only the target can compute it.
    Unknown,
    Panics(Panic),
}

/// The ways in which arithmetic panics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panic {
    DivisionByZero,
    Overflow,
}

impl Panic {
    pub const fn message(self) -> &'static str {
        match self {
            Panic::DivisionByZero => "division by zero",
            Panic::Overflow => "integer overflow",
        }
    }
}

/// A scalar type, as arithmetic sees it.
#[derive(Clone, Copy)]
pub struct ScalarType {
    ty: Ty,
    domain: Domain,
}

impl ScalarType {
    #[inline]
    pub fn of(types: &Types, ty: TypeId) -> Result<ScalarType, NoValue> {
        let scalar = scalar_type(types, ty).ok_or(NoValue::Unknown)?;
        Ok(ScalarType { ty: scalar, domain: Domain::of(scalar, types.is_signed(ty)) })
    }

    /// Applies an operator to two values, of which the left has this type.
    pub fn binary(self, op: BinaryOp, left: u128, right: u128) -> Result<u128, NoValue> {
        let row = match self.domain.operator(op) {
            compare if op.is_comparison() => Row::new(compare, Ty::BOOL, []).with_predicate(self.domain.predicate(op)),
            other => Row::new(other, self.ty, []),
        };
        // Only the divisions can have no result.
        match evaluate(row, self.ty, [left, right, 0]) {
            Some(bits) => Ok(bits),
            None if right == 0 => Err(NoValue::Panics(Panic::DivisionByZero)),
            None if op == BinaryOp::Remainder => Ok(0),
            None => Err(NoValue::Panics(Panic::Overflow)),
        }
    }

    /// `bits as to`, for a value of this type.
    pub fn cast(self, bits: u128, to: ScalarType) -> Result<u128, NoValue> {
        if self.ty == to.ty { Ok(bits) } else { self.apply(self.domain.conversion(to.domain), to.ty, [bits, 0, 0]) }
    }

    /// The wrapped result of a built-in that adds, subtracts or multiplies, and whether it overflowed.
    pub fn overflowing(self, builtin: Builtin, left: u128, right: u128) -> Result<(u128, bool), NoValue> {
        let (op, operands) = (self.domain.builtin(builtin).ok_or(NoValue::Unknown)?, [left, right, 0]);
        Ok((self.apply(op, self.ty, operands)?, self.apply(self.domain.overflow_test(op), Ty::BOOL, operands)? == 1))
    }

    fn unary(self, op: UnaryOp, bits: u128) -> Result<u128, NoValue> {
        match op {
            UnaryOp::Negate if self.domain == Domain::Float => self.apply(Op::FNeg, self.ty, [bits, 0, 0]),
            UnaryOp::Negate => self.apply(Op::Sub, self.ty, [0, bits, 0]),
            _ => self.apply(Op::Xor, self.ty, [bits, u128::MAX, 0]),
        }
    }

    fn builtin(self, builtin: Builtin, op: Op, operands @ [first, second, _]: [u128; 3]) -> Result<u128, NoValue> {
        match builtin {
            Builtin::Rotl | Builtin::Rotr => self.apply(op, self.ty, [first, first, second]),
            Builtin::MulSaturating => match self.overflowing(builtin, first, second)? {
                (product, false) => Ok(product),
                _ if self.domain == Domain::Signed => {
                    let sign_bit = 1 << (self.ty.bits() - 1);
                    Ok(if sign_extend(first ^ second, self.ty.bits()) < 0 { sign_bit } else { sign_bit - 1 })
                }
                _ => Ok(u128::MAX >> (128 - self.ty.bits())),
            },
            _ if builtin.effect() == Effect::Checks => match self.overflowing(builtin, first, second)? {
                (result, false) => Ok(result),
                (_, true) => Err(NoValue::Panics(Panic::Overflow)),
            },
            _ => self.apply(op, self.ty, operands),
        }
    }

    fn apply(self, op: Op, result: Ty, operands: [u128; 3]) -> Result<u128, NoValue> {
        evaluate(Row::new(op, result, []), self.ty, operands).ok_or(NoValue::Unknown)
    }
}

/// The zero-extended bits of a scalar `node`, given those of its operands, which `operand` is asked for at most once
/// each and in the order that the program evaluates them.
#[inline]
pub fn value_of<E: From<NoValue>>(
    types: &Types,
    body: &Body,
    node: NodeId,
    mut operand: impl FnMut(NodeId) -> Result<u128, E>,
) -> Result<u128, E> {
    let type_of = |node| ScalarType::of(types, body.types[node]);
    Ok(match body.view(node) {
        View::Literal(bits) => bits,
        View::Unary(op @ (UnaryOp::Negate | UnaryOp::Not | UnaryOp::Complement), inner) => {
            let bits = operand(inner)?;
            type_of(node)?.unary(op, bits)?
        }
        View::Binary(op, left, right) => match (op, operand(left)?) {
            (BinaryOp::And, decided @ 0) | (BinaryOp::Or, decided @ 1) => decided,
            (_, bits) => type_of(left)?.binary(op, bits, operand(right)?)?,
        },
        View::Cast(inner) => {
            let bits = operand(inner)?;
            type_of(inner)?.cast(bits, type_of(node)?)?
        }
        View::Conditional { condition, then, otherwise } => {
            let chosen = if operand(condition)? != 0 { then } else { otherwise };
            operand(chosen)?
        }
        View::Builtin(builtin, arguments) => match (builtin, arguments) {
            (Builtin::Zero, _) => 0,
            (Builtin::SizeOf, &[of]) => types.layout(body.types[of]).size.into(),
            (Builtin::AlignOf, &[of]) => types.layout(body.types[of]).align.into(),
            (Builtin::OffsetOf, &[of, field]) => types.offsets(body.types[of])[operand(field)? as usize].into(),
            (Builtin::Bitcast, &[_, value]) if type_of(value)?.ty.bits() == type_of(node)?.ty.bits() => operand(value)?,
            _ => {
                let typing = builtin.typing();
                if typing.yields != Yields::T || typing.class == Class::Atomic {
                    return Err(NoValue::Unknown.into());
                }
                let ty = type_of(node)?;
                let (op, mut operands) = (ty.domain.builtin(builtin).ok_or(NoValue::Unknown)?, [0; 3]);
                for (bits, &argument) in operands.iter_mut().zip(arguments) {
                    *bits = operand(argument)?;
                }
                ty.builtin(builtin, op, operands)?
            }
        },
        _ => return Err(NoValue::Unknown.into()),
    })
}
