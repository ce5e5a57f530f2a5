//! Scalars of any type, and the one way in to all operations on them.
//!
//! An integer of an odd width is kept in one of 32 or 64 bits, or in two of 64, with zeros above it.

use smallvec::SmallVec;
use vct_ir::vir::{Op, Predicate, Row, Ty, Value, evaluate};

use super::{Legal, Legaliser, Parts, is_legal, is_legal_type};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Scalar {
    pub ty: Ty,
    pub low: Value,
    /// Only an integer of over 64 bits has one.
    pub high: Value,
}

/// The integer in which one of this type is worked on, if it has no instructions of its own.
pub(super) fn container(ty: Ty) -> Ty {
    Ty::int(ty.bits().next_power_of_two().max(32))
}

pub(super) fn part_types(ty: Ty) -> impl Iterator<Item = Ty> {
    match is_legal_type(ty) {
        true => std::iter::repeat_n(ty, 1),
        false => std::iter::repeat_n(container(ty).min(Ty::I64), ty.bits().div_ceil(64) as usize),
    }
}

pub(super) fn ones(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

impl Scalar {
    pub fn new(ty: Ty, value: Value) -> Scalar {
        Scalar { ty, low: value, high: Value::NONE }
    }

    pub fn of_parts(ty: Ty, parts: &[Value]) -> Scalar {
        Scalar { ty, low: parts[0], high: parts.get(1).copied().unwrap_or(Value::NONE) }
    }

    pub fn of_halves(low: Scalar, high: Scalar) -> Scalar {
        Scalar { ty: Ty::I128, low: low.low, high: high.low }
    }

    pub fn parts(self) -> impl Iterator<Item = Value> {
        [self.low, self.high].into_iter().filter_map(Value::some)
    }

    pub fn halves(self) -> [Scalar; 2] {
        [self.low, self.high].map(|half| Scalar::new(Ty::I64, half))
    }

    /// The same bits, as the type that they are kept in.
    pub fn in_container(self) -> Scalar {
        if is_legal_type(self.ty) { self } else { Scalar { ty: container(self.ty), ..self } }
    }
}

impl Legaliser<'_> {
    /// The low bits of `bits`.
    pub(super) fn constant(&mut self, ty: Ty, bits: u128) -> Scalar {
        let bits = bits & ones(ty.bits());
        if ty.is_vector() {
            let lane = self.constant(ty.lane(), bits);
            return self.hold(self.of_lanes(ty, smallvec::smallvec![lane; ty.lanes() as usize]));
        }
        if ty.is_float() && ty.bits() > 64 {
            return Scalar::new(ty, self.emit(Row::wide_constant(ty, self.pools.bytes.intern(&bits.to_le_bytes()))));
        }
        let halves = part_types(ty).zip([bits as u64, (bits >> 64) as u64]);
        let parts: Parts = halves.map(|(ty, half)| self.emit(Row::constant(ty, half))).collect();
        Scalar::of_parts(ty, &parts)
    }

    pub(super) fn known(&self, scalar: Scalar) -> Option<u128> {
        if scalar.ty.is_vector() {
            return self.common_constant(self.held(scalar).lanes.as_ref()?);
        }
        let high = scalar.high.some().map_or(Some(0), |high| self.new.constant(high))?;
        Some(self.new.wide_constant(self.pools, scalar.low)? | u128::from(high) << 64)
    }

    /// Does what a pure row does, whatever its types. Its own operands are ignored.
    pub(super) fn apply(&mut self, row: Row, operands: &[Scalar]) -> Scalar {
        let (op, ty, first) = (row.op(), row.ty(), operands[0]);
        if let Some(result) = self.fold(row, operands) {
            return result;
        } else if first.ty.is_vector() {
            let vectors: SmallVec<[_; 3]> = operands.iter().map(|&it| Legal::Vector(self.held(it).clone())).collect();
            let result = self.vector_row(row, &vectors);
            return self.hold(result.vector().clone());
        }
        let legal = operands.iter().enumerate().fold(row, |row, (index, operand)| row.with_operand(index, operand.low));
        if operands.iter().all(|operand| is_legal_type(operand.ty))
            && is_legal(self.subject, self.legality, self.new, legal)
        {
            return Scalar::new(ty, self.emit(legal));
        }
        match op {
            Op::Freeze => first,
            Op::ZExt | Op::SExt | Op::Trunc => self.resize(first, ty, op == Op::SExt),
            Op::And | Op::Or | Op::Xor | Op::Select => self.on_each_part(row, operands),
            Op::Bitcast => self.reinterpret(first, ty),
            _ if ty.is_float() || first.ty.is_float() => self.float(row, operands),
            _ => self.integer(row, operands),
        }
    }

    /// Expansions meet many constants, such as the upper half of what has been extended.
    fn fold(&mut self, row: Row, operands: &[Scalar]) -> Option<Scalar> {
        let (op, known) = (row.op(), [0, 1, 2].map(|index| operands.get(index).map_or(Some(0), |&it| self.known(it))));
        match (op, known) {
            // Floats are left to the processor, whose modes and NaNs may be other than the folder's.
            _ if op.is_on_floats() || matches!(op, Op::FResize | Op::SToF | Op::UToF) => None,
            (_, [Some(a), Some(b), Some(c)]) => {
                evaluate(row, operands[0].ty, [a, b, c]).map(|bits| self.constant(row.ty(), bits))
            }
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, [_, Some(0), _]) => {
                Some(operands[0])
            }
            (Op::Add | Op::Or | Op::Xor, [Some(0), ..]) | (Op::Mul | Op::And, [_, Some(0), _]) => Some(operands[1]),
            (Op::Mul | Op::And | Op::Shl | Op::LShr, [Some(0), ..]) => Some(operands[0]),
            (Op::Select, [Some(bit), ..]) => Some(operands[2 - bit as usize]),
            _ => None,
        }
    }

    fn on_each_part(&mut self, row: Row, operands: &[Scalar]) -> Scalar {
        let mut parts = Parts::new();
        for (index, ty) in part_types(row.ty()).enumerate() {
            let part = |operand: &Scalar| match operand.ty == row.ty() {
                true => Scalar::new(ty, [operand.low, operand.high][index]),
                false => *operand,
            };
            parts.push(self.op(row.op(), ty, &operands.iter().map(part).collect::<SmallVec<[_; 3]>>()).low);
        }
        Scalar::of_parts(row.ty(), &parts)
    }

    pub(super) fn op(&mut self, op: Op, ty: Ty, operands: &[Scalar]) -> Scalar {
        self.apply(Row::new(op, ty, []), operands)
    }

    pub(super) fn binary(&mut self, op: Op, left: Scalar, right: Scalar) -> Scalar {
        self.op(op, left.ty, &[left, right])
    }

    pub(super) fn with_constant(&mut self, op: Op, left: Scalar, right: impl Into<u128>) -> Scalar {
        let right = self.constant(left.ty, right.into());
        self.binary(op, left, right)
    }

    pub(super) fn compare(&mut self, predicate: Predicate, left: Scalar, right: Scalar) -> Scalar {
        let op = if left.ty.is_float() { Op::FCompare } else { Op::Compare };
        self.apply(Row::new(op, Ty::BOOL, []).with_predicate(predicate), &[left, right])
    }

    pub(super) fn compare_with(&mut self, predicate: Predicate, left: Scalar, right: u128) -> Scalar {
        let right = self.constant(left.ty, right);
        self.compare(predicate, left, right)
    }

    pub(super) fn select(&mut self, bit: Scalar, then: Scalar, otherwise: Scalar) -> Scalar {
        self.op(Op::Select, then.ty, &[bit, then, otherwise])
    }

    pub(super) fn negate(&mut self, value: Scalar) -> Scalar {
        let zero = self.constant(value.ty, 0);
        self.binary(Op::Sub, zero, value)
    }

    /// Extends or truncates an integer, or leaves it alone.
    pub(super) fn resize(&mut self, value: Scalar, to: Ty, is_signed: bool) -> Scalar {
        let (from, held) = (value.ty, value.in_container());
        if from == to {
            value
        } else if is_legal_type(from) && is_legal_type(to) {
            let op = if to < from {
                Op::Trunc
            } else if is_signed {
                Op::SExt
            } else {
                Op::ZExt
            };
            self.op(op, to, &[value])
        } else if held.ty != from && is_signed && to > from {
            let spare = held.ty.bits() - from.bits();
            let raised = self.with_constant(Op::Shl, held, spare);
            let extended = self.with_constant(Op::AShr, raised, spare);
            self.resize(extended, to, true)
        } else if !is_legal_type(to) && to != Ty::I128 {
            let wide = self.resize(value, container(to), is_signed);
            let is_clean = to > from && !is_signed;
            Scalar { ty: to, ..if is_clean { wide } else { self.with_constant(Op::And, wide, ones(to.bits())) } }
        } else if held.ty != from {
            self.resize(held, to, false)
        } else if from == Ty::I128 {
            self.resize(value.halves()[0], to, false)
        } else {
            let low = self.resize(value, Ty::I64, is_signed);
            let high = if is_signed { self.with_constant(Op::AShr, low, 63u32) } else { self.constant(Ty::I64, 0) };
            Scalar::of_halves(low, high)
        }
    }

    /// Between an integer and a float of more than 64 bits.
    fn reinterpret(&mut self, value: Scalar, to: Ty) -> Scalar {
        let pair = Ty::I64.with_lanes(2);
        if value.ty == to {
            return value;
        } else if to.is_float() {
            let vector = self.emit_with_list(Row::new(Op::BuildVector, pair, []), &[value.low, value.high]);
            return Scalar::new(to, self.emit(Row::new(Op::Bitcast, to, [vector])));
        }
        let vector = self.emit(Row::new(Op::Bitcast, pair, [value.low]));
        let [low, high] = [0, 1].map(|lane| self.extract(vector, lane));
        self.resize(Scalar::of_halves(low, high), to, false)
    }
}
