//! Operations on integers that have no instruction: done in a wider type, or spelt out in simpler ones.

use vct_ir::vir::{Op, Predicate, Promises, Row, Ty};

use super::Legaliser;
use super::scalars::{Scalar, container, ones};

/// The operation that a row saturates or tests, its test, and whether it is signed.
fn checked(op: Op) -> Option<(Op, Op, bool)> {
    use Op::*;
    Some(match op {
        SAddSat | SAddOverflows => (Add, SAddOverflows, true),
        UAddSat | UAddOverflows => (Add, UAddOverflows, false),
        SSubSat | SSubOverflows => (Sub, SSubOverflows, true),
        USubSat | USubOverflows => (Sub, USubOverflows, false),
        SMulOverflows => (Mul, SMulOverflows, true),
        UMulOverflows => (Mul, UMulOverflows, false),
        _ => return None,
    })
}

impl Legaliser<'_> {
    pub(super) fn integer(&mut self, row: Row, operands: &[Scalar]) -> Scalar {
        use Op::*;
        let (op, a) = (row.op(), operands[0]);
        let (ty, b) = (a.ty, operands.get(1).copied().unwrap_or(a));
        match op {
            SMin | SMax | UMin | UMax => {
                let order = if matches!(op, SMin | UMin) { Predicate::LESS } else { Predicate::GREATER };
                let is_first =
                    self.compare(if matches!(op, SMin | SMax) { order | Predicate::SIGNED } else { order }, a, b);
                self.select(is_first, a, b)
            }
            Abs => {
                let (negated, is_negative) = (self.negate(a), self.compare_with(Predicate::SLT, a, 0));
                self.select(is_negative, negated, a)
            }
            SAddSat | UAddSat | SSubSat | USubSat => self.saturate(op, a, b),
            FunnelLeft | FunnelRight => self.funnel(op, [a, b, operands[2]]),
            _ if container(ty) != ty => self.promote(row, a, b),
            _ if ty == Ty::I128 => self.wide(row, a, b),
            UDiv | SDiv | URem | SRem => self.divide_by_constant(row, a, b),
            Clz | Ctz => {
                let (count, is_zero) = (self.count_in_nonzero(op, a), self.compare_with(Predicate::EQ, a, 0));
                let width = self.constant(ty, ty.bits().into());
                self.select(is_zero, width, count)
            }
            Popcount => self.count_ones(a),
            BitReverse => {
                let bytes = self.op(Bswap, ty, &[a]);
                self.reverse_fields(bytes, [4, 2, 1].into_iter())
            }
            _ => unreachable!("every architecture has `{}` on {ty}", op.name()),
        }
    }

    /// The zeros at one end of a value that is not zero.
    pub(super) fn count_in_nonzero(&mut self, op: Op, value: Scalar) -> Scalar {
        self.apply(Row::new(op, value.ty, []).with_flags(Promises::ZERO_IS_POISON), &[value])
    }

    fn promote(&mut self, row: Row, a: Scalar, b: Scalar) -> Scalar {
        use Op::*;
        let (op, ty, wide) = (row.op(), a.ty, container(a.ty));
        let is_signed = match op {
            Compare => row.predicate().is_signed(),
            _ => matches!(op, SDiv | SRem | AShr | SAddOverflows | SSubOverflows | SMulOverflows),
        };
        let (spare, left) = (wide.bits() - ty.bits(), self.resize(a, wide, is_signed));
        let right = if a == b && op != AShr { left } else { self.resize(b, wide, is_signed && op != AShr) };
        let result = match (op, checked(op)) {
            (Compare, _) => return self.compare(row.predicate(), left, right),
            (_, Some((arithmetic, test, _))) => {
                let exact = self.binary(arithmetic, left, right);
                let wrapped = self.resize(exact, ty, false);
                let back = self.resize(wrapped, wide, is_signed);
                let differs = self.compare(Predicate::NE, exact, back);
                if arithmetic != Mul || spare >= ty.bits() {
                    return differs;
                }
                let overflows = self.op(test, Ty::BOOL, &[left, right]);
                return self.binary(Or, differs, overflows);
            }
            (Clz, _) => {
                let count = self.op(Clz, wide, &[left]);
                self.with_constant(Sub, count, spare)
            }
            (Ctz, _) => {
                let stopped = self.with_constant(Or, left, 1u128 << ty.bits());
                self.count_in_nonzero(Ctz, stopped)
            }
            (Popcount, _) => self.op(op, wide, &[left]),
            (Bswap | BitReverse, _) => {
                let reversed = self.op(op, wide, &[left]);
                self.with_constant(LShr, reversed, spare)
            }
            _ => self.binary(op, left, right),
        };
        self.resize(result, ty, false)
    }

    fn saturate(&mut self, op: Op, a: Scalar, b: Scalar) -> Scalar {
        let ((arithmetic, test, is_signed), bits) = (checked(op).expect("it saturates"), a.ty.bits());
        let bound = if is_signed {
            let sign = self.with_constant(Op::AShr, a, bits - 1);
            self.with_constant(Op::Xor, sign, ones(bits) >> 1)
        } else {
            self.constant(a.ty, if arithmetic == Op::Add { u128::MAX } else { 0 })
        };
        let (wrapped, overflows) = (self.binary(arithmetic, a, b), self.op(test, Ty::BOOL, &[a, b]));
        self.select(overflows, bound, wrapped)
    }

    /// The far operand is shifted in two steps, so that no count reaches the width.
    pub(super) fn funnel(&mut self, op: Op, [high, low, count]: [Scalar; 3]) -> Scalar {
        let bits = high.ty.bits();
        let count = match bits {
            1 => return if op == Op::FunnelLeft { high } else { low },
            _ if bits.is_power_of_two() => self.with_constant(Op::And, count, bits - 1),
            _ => self.with_constant(Op::URem, count, bits),
        };
        let last = self.constant(high.ty, (bits - 1).into());
        let rest = self.binary(Op::Sub, last, count);
        let (near, towards, far, away) = match op {
            Op::FunnelLeft => (high, Op::Shl, low, Op::LShr),
            _ => (low, Op::LShr, high, Op::Shl),
        };
        let near = self.binary(towards, near, count);
        let far = match self.known(count) {
            Some(count @ 1..) => self.with_constant(away, far, u128::from(bits) - count),
            _ => {
                let far = self.with_constant(away, far, 1u32);
                self.binary(away, far, rest)
            }
        };
        self.binary(Op::Or, near, far)
    }

    /// Exchanges neighbouring fields of each of these widths.
    pub(super) fn reverse_fields(&mut self, value: Scalar, widths: impl Iterator<Item = u32>) -> Scalar {
        widths.fold(value, |value, width| {
            let [high, low] = match 2 * width == value.ty.bits() {
                true => [self.with_constant(Op::LShr, value, width), value],
                false => self.fields(value, width),
            };
            let raised = self.with_constant(Op::Shl, low, width);
            self.binary(Op::Or, high, raised)
        })
    }

    /// The odd and the even fields of this width, each in the places of the even ones.
    fn fields(&mut self, value: Scalar, width: u32) -> [Scalar; 2] {
        let (mask, lowered) = (u128::MAX / ((1 << width) + 1), self.with_constant(Op::LShr, value, width));
        [lowered, value].map(|value| self.with_constant(Op::And, value, mask))
    }

    /// Sums ever wider fields up to bytes, which one product then sums in the highest.
    pub(super) fn count_ones(&mut self, value: Scalar) -> Scalar {
        let bytes = [1, 2, 4].into_iter().fold(value, |value, width| {
            let [odd, even] = self.fields(value, width);
            self.binary(Op::Add, odd, even)
        });
        let sums = self.with_constant(Op::Mul, bytes, u128::MAX / 255);
        self.with_constant(Op::LShr, sums, value.ty.bits() - 8)
    }
}
