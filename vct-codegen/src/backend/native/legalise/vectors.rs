//! Operations on vectors: on whole registers where the processor allows, and otherwise lane by lane.

use smallvec::SmallVec;
use vct_ir::vir::{Op, Predicate, Row, Ty};

use super::lanes::{Filler, Packed, Vector};
use super::scalars::Scalar;
use super::{Legal, Legaliser, Parts};

pub(super) fn integer_like(lane: Ty) -> Ty {
    Ty::int(lane.bits())
}

impl Legaliser<'_> {
    pub(super) fn vector_row(&mut self, row: Row, operands: &[Legal]) -> Legal {
        let ty = row.ty();
        Legal::Vector(match row.op() {
            Op::Freeze => return operands[0].clone(),
            Op::Bitcast => return self.recast(&operands[0], ty),
            Op::Extract => return Legal::Scalar(self.pick_lane(operands[0].vector(), operands[1].scalar())),
            Op::BuildVector => self.of_lanes(ty, operands.iter().map(Legal::scalar).collect()),
            Op::Insert => self.replace_lane(operands[0].vector(), operands[1].scalar(), operands[2].scalar()),
            Op::Shuffle => {
                self.rearrange(ty, [0, 1].map(|it| operands[it].vector()), &self.pools.bytes[row.shuffle_mask()])
            }
            _ => match self.in_registers(row, operands) {
                Some(packed) => packed.into_vector(ty),
                None => self.lane_by_lane(row, operands),
            },
        })
    }

    fn lane_by_lane(&mut self, mut row: Row, operands: &[Legal]) -> Vector {
        let ty = row.ty();
        row.head.ty = ty.lane();
        let lanes = (0..ty.lanes()).map(|index| {
            let lanes = operands.iter().map(|operand| match operand {
                Legal::Scalar(scalar) => *scalar,
                Legal::Vector(vector) => self.lane(vector, index),
            });
            let lanes: SmallVec<[Scalar; 3]> = lanes.collect();
            self.apply(row, &lanes)
        });
        let lanes = lanes.collect();
        self.of_lanes(ty, lanes)
    }

    /// One instruction for each register, or for each half of one. The row's type is that of a lane of the result.
    fn each_part(&mut self, row: Row, operands: &[&Packed], count: Option<Scalar>) -> Option<Packed> {
        let (first, lane) = (operands[0], row.ty());
        let typed = |operand: Ty| {
            let mut row = row;
            row.head.ty = lane.with_lanes(operand.lanes());
            self.legality.has_vector(row, operand, count.is_some()).then_some(row)
        };
        let whole = typed(self.new.ty(first.parts[0]));
        let row = whole.or_else(|| typed(first.lane.with_lanes(first.per_half())))?;
        let lists = operands.iter().map(|&it| if whole.is_some() { it.parts.clone() } else { self.halves(it) });
        let lists: SmallVec<[Parts; 3]> = lists.collect();
        let parts = (0..lists[0].len()).map(|index| {
            let operands = lists.iter().map(|list| list[index]).chain(count.map(|count| count.low));
            self.emit(operands.enumerate().fold(row, |row, (position, operand)| row.with_operand(position, operand)))
        });
        let parts: Parts = parts.collect();
        Some(if whole.is_some() {
            Packed { lane, count: first.count, parts }
        } else {
            self.join(lane, first.count, &parts)
        })
    }

    fn combine(&mut self, op: Op, left: &Packed, right: &Packed) -> Option<Packed> {
        self.each_part(Row::new(op, left.lane, []), &[left, right], None)
    }

    fn combine_with(&mut self, op: Op, left: &Packed, bits: u128) -> Option<Packed> {
        let right = self.splat(left, bits);
        self.combine(op, left, &right)
    }

    /// A mask of the negative lanes.
    pub(super) fn signs(&mut self, packed: &Packed) -> Packed {
        let zeros = self.splat(packed, 0);
        self.compare_lanes(Predicate::SGT, &zeros, packed).expect("every architecture compares narrow lanes")
    }

    fn compare_lanes(&mut self, predicate: Predicate, left: &Packed, right: &Packed) -> Option<Packed> {
        let is_float = left.lane.is_float();
        let row = Row::new(if is_float { Op::FCompare } else { Op::Compare }, integer_like(left.lane), []);
        let direct = |this: &mut Self, predicate: Predicate| {
            let mut attempt =
                |predicate, operands: [&Packed; 2]| this.each_part(row.with_predicate(predicate), &operands, None);
            attempt(predicate, [left, right]).or_else(|| attempt(predicate.swapped(), [right, left]))
        };
        if let Some(mask) = direct(self, predicate) {
            return Some(mask);
        } else if let Some(opposite) =
            direct(self, if is_float { predicate.inverted_float() } else { predicate.inverted() })
        {
            return self.combine_with(Op::Xor, &opposite, u128::MAX);
        } else if is_float || predicate.is_signed() || predicate.is_equality() {
            return None;
        }
        let [left, right] = [left, right].map(|it| self.combine_with(Op::Xor, it, 1 << (it.lane.bits() - 1)));
        self.compare_lanes(predicate | Predicate::SIGNED, &left?, &right?)
    }

    /// Takes each bit from `then` where the mask has it.
    pub(super) fn blend(&mut self, mask: &Packed, then: &Packed, otherwise: &Packed) -> Option<Packed> {
        let [chosen, other] = [then, otherwise].map(|it| self.view_all(it, mask.lane));
        let differences = self.combine(Op::Xor, &chosen, &other)?;
        let changes = self.combine(Op::And, &differences, mask)?;
        let blended = self.combine(Op::Xor, &changes, &other)?;
        Some(self.view_all(&blended, then.lane))
    }

    fn in_registers(&mut self, row: Row, operands: &[Legal]) -> Option<Packed> {
        use Op::*;
        let (op, last) = (row.op(), operands[operands.len() - 1].vector());
        let (lane, is_mask) = (self.packed_lane(row.ty())?, last.ty.lane() == Ty::BOOL);
        let b = self.packed(last)?;
        let a = self.packed_as(operands[usize::from(op == Select)].vector(), b.lane);
        let typed = |lane| {
            let mut row = row;
            row.head.ty = lane;
            row
        };
        match op {
            And | Or | Xor => self.combine(op, &a, &b),
            Select => match &operands[0] {
                Legal::Vector(mask) => {
                    let mask = self.packed_as(mask, integer_like(b.lane));
                    self.blend(&mask, &a, &b)
                }
                Legal::Scalar(bit) => {
                    let pairs = a.parts.iter().zip(&b.parts);
                    let parts = pairs.map(|(&a, &b)| self.emit(Row::new(Select, self.new.ty(a), [bit.low, a, b])));
                    Some(Packed { parts: parts.collect(), ..a })
                }
            },
            SExt if is_mask => Some(self.packed_as(last, lane)),
            ZExt if is_mask => {
                let wide = self.packed_as(last, lane);
                self.combine_with(And, &wide, 1)
            }
            _ if is_mask => None,
            Trunc if row.ty().lane() == Ty::BOOL => {
                let (bits, zeros) = (self.combine_with(And, &a, 1)?, self.splat(&a, 0));
                self.combine(Sub, &zeros, &bits)
            }
            ZExt | Trunc => Some(self.change_width(a, lane, Filler::Zeros)),
            SExt => Some(self.change_width(a, lane, Filler::Signs)),
            PtrToInt | IntToPtr => Some(a),
            Compare | FCompare => self.compare_lanes(row.predicate(), &a, &b),
            _ if row.ty().lane() == Ty::BOOL || lane.bits() != a.lane.bits() => None,
            FNeg | FAbs | CopySign => {
                let (bits, sign) = (self.view_all(&a, integer_like(lane)), 1 << (lane.bits() - 1));
                let changed = match op {
                    FNeg => self.combine_with(Xor, &bits, sign)?,
                    FAbs => self.combine_with(And, &bits, sign - 1)?,
                    _ => {
                        let signs = self.splat(&bits, sign);
                        self.blend(&signs, &b, &a)?
                    }
                };
                Some(self.view_all(&changed, lane))
            }
            Shl | LShr | AShr if last.lanes.as_ref().is_some_and(|it| self.common_constant(it).is_some()) => {
                let count = self.common_constant(last.lanes.as_ref()?)? % u128::from(lane.bits());
                self.shift_lanes(op, &a, count as u32)
            }
            _ => {
                let middle = (operands.len() == 3).then(|| self.packed_as(operands[1].vector(), b.lane));
                let list: SmallVec<[_; 3]> =
                    [Some(&a), middle.as_ref(), (operands.len() > 1).then_some(&b)].into_iter().flatten().collect();
                self.each_part(typed(lane), &list, None).or_else(|| self.by_comparison(op, &a, &b))
            }
        }
    }

    fn common_constant(&self, lanes: &[Scalar]) -> Option<u128> {
        self.known(lanes[0]).filter(|&first| lanes.iter().all(|&lane| self.known(lane) == Some(first)))
    }

    /// Bytes are shifted in pairs, and what has crossed from a neighbour is cleared.
    fn shift_lanes(&mut self, op: Op, packed: &Packed, count: u32) -> Option<Packed> {
        let by = self.constant(Ty::I32, count.into());
        if let Some(shifted) = self.each_part(Row::new(op, packed.lane, []), &[packed], Some(by)) {
            return Some(shifted);
        } else if op == Op::AShr {
            let (shifted, sign) = (self.shift_lanes(Op::LShr, packed, count)?, 1 << (packed.lane.bits() - 1 - count));
            let flipped = self.combine_with(Op::Xor, &shifted, sign)?;
            return self.combine_with(Op::Sub, &flipped, sign);
        }
        let pairs = Some(packed).filter(|it| it.lane == Ty::I8).map(|it| self.view_all(it, Ty::I16))?;
        let shifted = self.shift_lanes(op, &pairs, count)?;
        let bytes = Packed { count: packed.count, ..self.view_all(&shifted, Ty::I8) };
        self.combine_with(Op::And, &bytes, if op == Op::Shl { 0xff << count } else { 0xff >> count })
    }

    fn by_comparison(&mut self, op: Op, a: &Packed, b: &Packed) -> Option<Packed> {
        let predicate = match op {
            Op::SMin => Predicate::SLT,
            Op::SMax => Predicate::SGT,
            Op::UMin | Op::FMin => Predicate::LESS,
            Op::UMax | Op::FMax => Predicate::GREATER,
            Op::Abs => {
                let zeros = self.splat(a, 0);
                let negated = self.combine(Op::Sub, &zeros, a)?;
                return self.by_comparison(Op::SMax, a, &negated);
            }
            _ => return None,
        };
        let mut is_second = self.compare_lanes(predicate, b, a)?;
        if a.lane.is_float() {
            let is_missing = self.compare_lanes(Predicate::UNORDERED, a, a)?;
            is_second = self.combine(Op::Or, &is_second, &is_missing)?;
        }
        self.blend(&is_second, b, a)
    }
}
