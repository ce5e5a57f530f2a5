//! Inclusive ranges of integers, and what each operator does to them.
//!
//! Only a `u128` can exceed the bounds' own type, so an upper bound of `i128::MAX` stands for no bound at all.

use vct_ir::hir::BinaryOp;
use vct_ir::hir::tables::{TypeId, TypeKind, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub low: i128,
    pub high: i128,
}

const UNBOUNDED: i128 = i128::MAX;

impl Interval {
    pub const ANY: Interval = Interval::new(i128::MIN, UNBOUNDED);

    pub const fn new(low: i128, high: i128) -> Interval {
        Interval { low, high }
    }

    pub fn only(value: i128) -> Interval {
        Interval::new(value.min(UNBOUNDED - 1), value)
    }

    /// Every value of an integer type, an enum or `bool`.
    pub fn of_type(types: &Types, ty: TypeId) -> Option<Interval> {
        match types.kind(ty) {
            TypeKind::Bool => Some(Interval::new(0, 1)),
            TypeKind::Enum { base, .. } => Interval::of_type(types, base),
            TypeKind::Integer { signed: true, bits } => {
                Some(Interval::new(i128::MIN >> (128 - bits), i128::MAX >> (128 - bits)))
            }
            TypeKind::Integer { bits, .. } => Some(Interval::new(0, i128::MAX >> 127u32.saturating_sub(bits))),
            _ => None,
        }
    }

    /// The value of a literal of the type whose values are `self`.
    pub fn literal(self, bits: u128) -> Interval {
        if self.low < 0 {
            let spare = self.high.leading_zeros() - 1;
            return Interval::only((bits << spare).cast_signed() >> spare);
        }
        Interval::only(bits.try_into().unwrap_or(UNBOUNDED))
    }

    /// The literal for `value`, wrapped into the type whose values are `self`.
    pub fn bits_of(self, value: i128) -> u128 {
        value.cast_unsigned() & self.high.abs_diff(self.low)
    }

    pub fn single(self) -> Option<i128> {
        (self.low == self.high && self.is_bounded()).then_some(self.low)
    }

    pub fn is_bounded(self) -> bool {
        self.high != UNBOUNDED
    }

    pub fn has(self, value: i128) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn is_within(self, outer: Interval) -> bool {
        self.is_bounded() && outer.low <= self.low && self.high <= outer.high
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn meet(self, other: Interval) -> Option<Interval> {
        Some(Interval::new(self.low.max(other.low), self.high.min(other.high))).filter(|it| it.low <= it.high)
    }

    /// The numbers that are at least `gap` below some value of `self`.
    pub fn below(self, gap: i128) -> Interval {
        Interval::new(i128::MIN, if self.is_bounded() { self.high.saturating_sub(gap) } else { UNBOUNDED })
    }

    /// The numbers that are at least `gap` above some value of `self`.
    pub fn above(self, gap: i128) -> Interval {
        Interval::new(self.low.saturating_add(gap).min(UNBOUNDED - 1), UNBOUNDED)
    }

    /// What `left op right` can be, before it wraps into the type whose values are `whole`.
    pub fn exact(op: BinaryOp, left: Interval, right: Interval, whole: Interval) -> Option<Interval> {
        let corners = |right: Interval, apply: fn(i128, i128) -> Option<i128>| {
            let at = |first, second| apply(first, second).map(Interval::only);
            let with = |first| Some(at(first, right.low)?.hull(at(first, right.high)?));
            Some(with(left.low)?.hull(with(left.high)?)).filter(|_| left.is_bounded() && right.is_bounded())
        };
        let width = whole.high.abs_diff(whole.low).count_ones();
        let count = Some(right).filter(|count| count.is_within(Interval::new(0, i128::from(width) - 1)));
        let are_natural = left.low >= 0 && right.low >= 0;
        match (op, left.single().zip(right.single())) {
            (BinaryOp::Add, _) => corners(right, i128::checked_add),
            (BinaryOp::Subtract, _) => corners(right, i128::checked_sub),
            (BinaryOp::Multiply, _) => corners(right, i128::checked_mul),
            (BinaryOp::Divide, _) if right.low >= 0 => {
                corners(right.meet(Interval::new(1, UNBOUNDED))?, i128::checked_div)
            }
            (BinaryOp::Divide, _) if right.high < 0 => corners(right, i128::checked_div),
            (BinaryOp::ShiftLeft, _) => {
                corners(count?, |value, count| value.checked_mul(2i128.checked_pow(count as u32)?))
            }
            (BinaryOp::ShiftRight, _) => corners(count?, |value, count| Some(value >> count)),
            (BinaryOp::Remainder, Some((left, right))) => left.checked_rem(right).map(Interval::only),
            (BinaryOp::BitAnd, Some((left, right))) => Some(Interval::only(left & right)),
            (BinaryOp::BitOr, Some((left, right))) => Some(Interval::only(left | right)),
            (BinaryOp::BitXor, Some((left, right))) => Some(Interval::only(left ^ right)),
            (BinaryOp::Remainder, _) if right.is_bounded() => {
                let largest = (right.low.checked_abs()?.max(right.high) - 1).max(0);
                Some(Interval::new(left.low.clamp(-largest, 0), left.high.clamp(0, largest)))
            }
            (BinaryOp::BitAnd, _) => {
                let masks = [left, right].into_iter().filter(|mask| mask.low >= 0);
                masks.map(|mask| mask.high).min().map(|high| Interval::new(0, high))
            }
            (BinaryOp::BitOr | BinaryOp::BitXor, _) if are_natural => {
                let low = if op == BinaryOp::BitOr { left.low.max(right.low) } else { 0 };
                Some(Interval::new(low, UNBOUNDED >> (left.high.max(right.high).leading_zeros() - 1)))
            }
            _ => None,
        }
    }
}
