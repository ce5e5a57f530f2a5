//! Moves a vector's lanes to another width.

use vct_ir::vir::{Op, Promises, Row, Ty, Value};

use super::lanes::Packed;
use super::scalars::ones;
use super::{ANY_LANE, Legaliser, Parts};

impl Legaliser<'_> {
    /// A mask keeps its meaning at any width.
    pub(super) fn resize_mask(&mut self, mut mask: Packed, lane: Ty) -> Packed {
        while mask.lane < lane {
            mask = self.interleave(&mask, &mask);
        }
        self.narrow(mask, lane, Promises::NO_SIGNED_WRAP)
    }

    /// `extension` is `ZExt` or `SExt`.
    pub(super) fn widen(&mut self, mut packed: Packed, lane: Ty, extension: Op) -> Packed {
        while packed.lane < lane {
            let next = Ty::int(2 * packed.lane.bits());
            packed = self.convert_up(extension, &packed, next).unwrap_or_else(|| {
                let upper = if extension == Op::SExt { self.signs(&packed) } else { self.splat(&packed, 0) };
                self.interleave(&packed, &upper)
            });
        }
        packed
    }

    /// Lanes of twice the width, from their two halves.
    pub(super) fn interleave(&mut self, lower: &Packed, upper: &Packed) -> Packed {
        let (per_half, next) = (lower.per_half() as u8, Ty::int(2 * lower.lane.bits()));
        let made = (0..lower.count.div_ceil(u32::from(per_half) / 2)).map(|index| {
            let start = (index % 2) as u8 * per_half / 2;
            let mask: Vec<_> = (0..per_half).map(|lane| start + lane / 2 + lane % 2 * per_half).collect();
            let pair = [lower, upper].map(|packed| self.half(packed, index / 2));
            let mixed = self.shuffle(pair, &mask);
            self.view(mixed, next)
        });
        let made: Parts = made.collect();
        self.join(next, lower.count, &made)
    }

    /// A conversion to lanes of twice the width. Its instruction reads as many of the lowest lanes of 16 bytes as fill its result.
    pub(super) fn convert_up(&mut self, op: Op, packed: &Packed, lane: Ty) -> Option<Packed> {
        let (part, per_half) = (self.part_type(lane, packed.count), packed.per_half());
        self.legality.has_vector(Row::new(op, part, []), packed.lane.with_lanes(per_half), false).then_some(())?;
        let parts = (0..packed.count).step_by(part.lanes() as usize).map(|first| {
            let (mut source, skipped) = (self.half(packed, first / per_half), (first % per_half) as u8);
            if skipped > 0 {
                let mask: Vec<_> =
                    (0..per_half as u8).map(|lane| if lane < skipped { lane + skipped } else { ANY_LANE }).collect();
                source = self.shuffle([source; 2], &mask);
            }
            self.emit(Row::new(op, part, [source]))
        });
        Some(Packed { lane, count: packed.count, parts: parts.collect() })
    }

    /// A conversion from lanes of 64 bits to lanes of 32. Its instruction fills the lowest lanes of 16 bytes.
    pub(super) fn convert_down(&mut self, op: Op, packed: &Packed, lane: Ty) -> Option<Packed> {
        let (row, part) = (Row::new(op, lane.with_lanes(4), []), self.new.ty(packed.parts[0]));
        self.legality.has_vector(row, part, false).then_some(())?;
        let mut halves: Parts = packed.parts.iter().map(|&part| self.emit(row.with_operand(0, part))).collect();
        if part.lanes() == 2 {
            let join = |pair: &[Value]| {
                if let &[low, high] = pair { self.shuffle([low, high], &[0, 1, 4, 5]) } else { pair[0] }
            };
            halves = halves.chunks(2).map(join).collect();
        }
        Some(self.join(lane, packed.count, &halves))
    }

    /// Keeps the low bits of each lane. `promises` say how those may be read as the whole.
    pub(super) fn narrow(&mut self, mut packed: Packed, lane: Ty, promises: Promises) -> Packed {
        while packed.lane > lane {
            if packed.lane < Ty::I64 && !self.legality.truncates_lanes() {
                let packs =
                    [(Promises::NO_SIGNED_WRAP, Op::NarrowSigned), (Promises::NO_UNSIGNED_WRAP, Op::NarrowUnsigned)];
                let mut fitting = packs.into_iter().filter(|&(promise, _)| promises.contains(promise));
                let narrowed =
                    fitting.find_map(|(_, pack)| self.narrow_saturating(packed.clone(), lane, pack)).or_else(|| {
                        let low_bits = self.combine_with(Op::And, &packed, ones(lane.bits()))?;
                        self.narrow_saturating(low_bits, lane, Op::NarrowUnsigned)
                    });
                if let Some(narrowed) = narrowed {
                    return narrowed;
                }
            }
            packed = self.halve(&packed, |this, pair, next| {
                let (count, known) = (128 / next.bits() as u8, (128 / next.bits() as u8) * pair.len() as u8);
                let mask: Vec<_> = (0..count).map(|lane| if 2 * lane < known { 2 * lane } else { ANY_LANE }).collect();
                let pair = [pair[0], pair[pair.len() - 1]].map(|half| this.view(half, next));
                this.shuffle(pair, &mask)
            });
        }
        packed
    }

    /// Clamps signed lanes to the range of `lane`, which `last_step` makes signed or unsigned.
    pub(super) fn narrow_saturating(&mut self, mut packed: Packed, lane: Ty, last_step: Op) -> Option<Packed> {
        while packed.lane > lane {
            let next = Ty::int(packed.lane.bits() / 2);
            let row = Row::new(
                if next == lane { last_step } else { Op::NarrowSigned },
                next.with_lanes(2 * packed.per_half()),
                [],
            );
            self.legality.has_vector(row, packed.lane.with_lanes(packed.per_half()), false).then_some(())?;
            packed = self.halve(&packed, |this, pair, _| {
                this.emit(row.with_operand(0, pair[0]).with_operand(1, pair[pair.len() - 1]))
            });
        }
        Some(packed)
    }

    /// `step` makes 16 bytes of the narrower lanes that it is given, from twice 16 bytes or from the last 16.
    fn halve(&mut self, packed: &Packed, mut step: impl FnMut(&mut Self, &[Value], Ty) -> Value) -> Packed {
        let next = Ty::int(packed.lane.bits() / 2);
        let made: Parts = self.halves(packed).chunks(2).map(|pair| step(self, pair, next)).collect();
        self.join(next, packed.count, &made)
    }
}
