//! Operations on vectors: on whole registers where the processor allows, and otherwise lane by lane.

use smallvec::SmallVec;
use vct_ir::support::table::Id;
use vct_ir::vir::{Op, Predicate, Row, Ty, Value};

use super::lanes::{Packed, Vector};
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
                None => self.in_simpler_rows(row, operands).unwrap_or_else(|| self.lane_by_lane(row, operands)),
            },
        })
    }

    /// Uses the expansion that a scalar has, where all of its steps are on whole registers.
    fn in_simpler_rows(&mut self, row: Row, operands: &[Legal]) -> Option<Vector> {
        use Op::*;
        let (ty, last) = (row.ty(), operands[operands.len() - 1].vector());
        let constant = last.lanes.as_ref().and_then(|lanes| self.common_constant(lanes));
        let is_fit = match row.op() {
            UDiv | URem => constant.is_some_and(|by| by != 0 && by >> (ty.bits() - 1) == 0) && ty.bits() > 8,
            SDiv | SRem => constant.is_some_and(|by| by != 0) && ty.bits() > 8,
            FunnelLeft | FunnelRight => constant.is_some(),
            op => matches!(op, Popcount | Bswap),
        };
        (is_fit && matches!(ty.lane(), Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64)).then_some(())?;
        let needs_product = match row.op() {
            UDiv | URem | SDiv | SRem => constant.is_some_and(|by| !by.is_power_of_two()),
            op => op == Popcount,
        };
        (!needs_product || ty.bits() < 64).then_some(())?;
        let held: SmallVec<[Scalar; 3]> = operands.iter().map(|operand| self.hold(operand.vector().clone())).collect();
        let result = match row.op() {
            FunnelLeft | FunnelRight => self.funnel(row.op(), [held[0], held[1], held[2]]),
            Popcount => self.count_ones(held[0]),
            Bswap => self.reverse_fields(held[0], (3..ty.bits().ilog2()).map(|shift| 1 << shift)),
            _ => self.divide_by_constant(row, held[0], held[1]),
        };
        Some(self.held(result).clone())
    }

    /// Lets a vector stand where an expansion expects a scalar.
    pub(super) fn hold(&mut self, vector: Vector) -> Scalar {
        let held = Scalar { ty: vector.ty, low: Value::new(self.scratch.vectors.len()), high: Value::NONE };
        self.scratch.vectors.push((vector, Parts::new()));
        held
    }

    pub(super) fn held(&self, held: Scalar) -> &Vector {
        &self.scratch.vectors[held.low.index()].0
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

    pub(super) fn combine(&mut self, op: Op, left: &Packed, right: &Packed) -> Option<Packed> {
        self.each_part(Row::new(op, left.lane, []), &[left, right], None)
    }

    pub(super) fn combine_with(&mut self, op: Op, left: &Packed, bits: u128) -> Option<Packed> {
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
        let [left, right] = [left, right].map(|it| self.flip_signs(it));
        self.compare_lanes(predicate | Predicate::SIGNED, &left?, &right?)
    }

    fn flip_signs(&mut self, packed: &Packed) -> Option<Packed> {
        let size = packed.lane.store_size() as usize;
        if packed.parts.iter().any(|&part| self.new.op(part) != Op::WideConst) {
            return self.combine_with(Op::Xor, packed, 1 << (8 * size - 1));
        }
        let parts = packed.parts.iter().map(|&part| {
            let mut bytes = self.pools.bytes[self.new.row(part).bytes()].to_vec();
            bytes.chunks_mut(size).for_each(|lane| lane[size - 1] ^= 0x80);
            self.emit(Row::wide_constant(self.new.ty(part), self.pools.bytes.intern(&bytes)))
        });
        Some(Packed { parts: parts.collect(), ..*packed })
    }

    /// Takes each bit from `then` where the mask has it.
    pub(super) fn blend(&mut self, mask: &Packed, then: &Packed, otherwise: &Packed) -> Option<Packed> {
        let [chosen, other] = [then, otherwise].map(|it| self.view_all(it, mask.lane));
        let blended = self.each_part(Row::new(Op::Select, mask.lane, []), &[mask, &chosen, &other], None)?;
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
            Trunc => Some(self.narrow(a, lane, row.promises())),
            ZExt | SExt => Some(self.widen(a, lane, op)),
            PtrToInt | IntToPtr => Some(a),
            Compare | FCompare => self.compare_lanes(row.predicate(), &a, &b),
            _ if row.ty().lane() == Ty::BOOL => None,
            FResize | SToF if (a.lane.bits(), lane.bits()) == (32, 64) => self.convert_up(op, &a, lane).or_else(|| {
                let wide = (op == SToF).then(|| self.widen(a, Ty::I64, SExt))?;
                self.each_part(typed(lane), &[&wide], None)
            }),
            FResize | FToS if (a.lane.bits(), lane.bits()) == (64, 32) => {
                self.convert_down(op, &a, lane).or_else(|| {
                    let wide = (op == FToS).then(|| self.each_part(typed(Ty::I64), &[&a], None))??;
                    Some(self.narrow(wide, lane, row.promises()))
                })
            }
            _ if lane.bits() != a.lane.bits() => None,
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
            Shl | LShr | AShr if last.lanes.as_ref().is_some_and(|it| it.iter().all(|&lane| lane == it[0])) => {
                let count = self.resize(last.lanes.as_ref()?[0], Ty::I32, false);
                self.each_part(typed(lane), &[&a], Some(count)).or_else(|| self.each_part(typed(lane), &[&a, &b], None))
            }
            _ => {
                let middle = (operands.len() == 3).then(|| self.packed_as(operands[1].vector(), b.lane));
                let list: SmallVec<[_; 3]> =
                    [Some(&a), middle.as_ref(), (operands.len() > 1).then_some(&b)].into_iter().flatten().collect();
                self.each_part(typed(lane), &list, None).or_else(|| self.without_instruction(op, &a, &b))
            }
        }
    }

    pub(super) fn common_constant(&self, lanes: &[Scalar]) -> Option<u128> {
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

    fn without_instruction(&mut self, op: Op, a: &Packed, b: &Packed) -> Option<Packed> {
        match op {
            Op::Abs => {
                let zeros = self.splat(a, 0);
                let negated = self.combine(Op::Sub, &zeros, a)?;
                self.combine(Op::SMax, a, &negated).or_else(|| self.combine(Op::UMin, a, &negated)).or_else(|| {
                    let signs = self.shift_lanes(Op::AShr, a, a.lane.bits() - 1)?;
                    let flipped = self.combine(Op::Xor, a, &signs)?;
                    self.combine(Op::Sub, &flipped, &signs)
                })
            }
            Op::UMin | Op::UMax => match self.combine(Op::USubSat, a, b) {
                Some(excess) if op == Op::UMin => self.combine(Op::Sub, a, &excess),
                Some(excess) => self.combine(Op::Add, b, &excess),
                None => self.by_comparison(op, a, b),
            },
            // The odd bytes and the even ones are multiplied apart, in pairs.
            Op::Mul if a.lane == Ty::I8 => {
                let [left, right] = [a, b].map(|it| self.view_all(it, Ty::I16));
                let (lowered, upper) =
                    (self.shift_lanes(Op::LShr, &left, 8)?, self.combine_with(Op::And, &right, 0xff00)?);
                let (odd, mixed) = (self.combine(op, &lowered, &upper)?, self.combine(op, &left, &right)?);
                let even = self.combine_with(Op::And, &mixed, 0xff)?;
                let both = self.combine(Op::Or, &odd, &even)?;
                Some(Packed { count: a.count, ..self.view_all(&both, Ty::I8) })
            }
            // Read as unsigned, a negative factor has added the other to the upper half.
            Op::SMulHigh => {
                [[a, b], [b, a]].into_iter().try_fold(self.combine(Op::UMulHigh, a, b)?, |high, [one, other]| {
                    let signs = self.signs(one);
                    let excess = self.combine(Op::And, &signs, other)?;
                    self.combine(Op::Sub, &high, &excess)
                })
            }
            _ => self.by_comparison(op, a, b),
        }
    }

    fn by_comparison(&mut self, op: Op, a: &Packed, b: &Packed) -> Option<Packed> {
        let predicate = match op {
            Op::SMin => Predicate::SLT,
            Op::SMax => Predicate::SGT,
            Op::UMin | Op::FMin => Predicate::LESS,
            Op::UMax | Op::FMax => Predicate::GREATER,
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
