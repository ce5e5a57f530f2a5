//! Shuffles of two vectors of 128 bits, and the halves of a longer one.

use smallvec::SmallVec;
use vct_ir::target::features::Extensions;
use vct_ir::vir::Row;

use super::super::forms::Form;
use super::Chooser;
use crate::backend::native::code::{Class, Inst, Size, Virtual};
use crate::backend::native::legalise::ANY_LANE;

type Mask = SmallVec<[u8; 16]>;

/// How to do a shuffle. A number is that of an operand.
#[derive(Clone, Copy)]
pub enum Plan {
    Combine(Form, usize, usize),
    /// Any four lanes of 32 bits.
    Words([u8; 4]),
    /// Every other lane of both, of this many bits, from the even or the odd ones.
    Narrow {
        bits: u32,
        is_odd: bool,
    },
    /// The bytes of the first operand from this one on, and then those of the second.
    Across(u8),
    /// Moves the bytes of one operand down this far.
    Down(usize, u8),
    /// Any bytes.
    Bytes([u8; 16]),
}

fn fits(mask: &[u8], lane: impl Fn(usize) -> usize) -> bool {
    mask.iter().enumerate().all(|(index, &it)| it == ANY_LANE || usize::from(it) == lane(index))
}

/// The same shuffle in lanes of twice the width.
fn widened(mask: &[u8]) -> Option<Mask> {
    let join = |pair: &[u8]| match *pair {
        [ANY_LANE, ANY_LANE] => Some(ANY_LANE),
        [ANY_LANE, odd] => (odd % 2 == 1).then_some(odd / 2),
        [even, next] => (even % 2 == 0 && (next == even + 1 || next == ANY_LANE)).then_some(even / 2),
        _ => None,
    };
    mask.chunks(2).map(join).collect()
}

fn narrowed<const N: usize>(mask: &[u8]) -> [u8; N] {
    let ratio = N / mask.len();
    std::array::from_fn(|index| match mask[index / ratio] {
        ANY_LANE => ANY_LANE,
        lane => lane * ratio as u8 + (index % ratio) as u8,
    })
}

pub fn plan(has: Extensions, mask: &[u8]) -> Option<Plan> {
    use Form::*;
    let mut mask = Mask::from_slice(mask);
    while let Some(wider) = widened(&mask).filter(|_| mask.len() > 2) {
        mask = wider;
    }
    let (lanes, width) = (mask.len(), 4 - mask.len().ilog2() as usize);
    let is_of_one = |operand| mask.iter().all(|&lane| lane == ANY_LANE || usize::from(lane) / lanes == operand);
    if lanes <= 4 && (is_of_one(0) || is_of_one(1)) {
        return Some(Plan::Words(narrowed(&mask)));
    }
    let interleaves = [
        (0, [InterleaveLow8, InterleaveLow16, InterleaveLow32, InterleaveLow64][width]),
        (lanes / 2, [InterleaveHigh8, InterleaveHigh16, InterleaveHigh32, InterleaveHigh64][width]),
    ];
    for ((start, form), [even, odd]) in
        interleaves.into_iter().flat_map(|it| [[0, 1], [1, 0], [0, 0], [1, 1]].map(|by| (it, by)))
    {
        if fits(&mask, |index| start + index / 2 + lanes * [even, odd][index % 2]) {
            return Some(Plan::Combine(form, even, odd));
        }
    }
    let first = mask.iter().enumerate().find(|(_, lane)| **lane != ANY_LANE);
    let start = first.and_then(|(index, &lane)| usize::from(lane).checked_sub(index)).unwrap_or(0);
    if lanes <= 4 {
        Some(Plan::Words(narrowed(&mask)))
    } else if let Some(first) = (0..2).find(|first| fits(&mask, |index| 2 * index + first)) {
        Some(Plan::Narrow { bits: 8 << width, is_odd: first == 1 })
    } else if start < 2 * lanes && is_of_one(start / lanes) && fits(&mask, |index| start + index) {
        Some(Plan::Down(start / lanes, ((start % lanes) << width) as u8))
    } else if start < lanes && fits(&mask, |index| start + index) {
        Some(Plan::Across((start << width) as u8))
    } else {
        has.contains(Extensions::SSSE3).then(|| Plan::Bytes(narrowed(&mask)))
    }
}

fn selector_of(lanes: [u8; 4]) -> i32 {
    lanes.into_iter().rev().fold(0, |bits, lane| bits << 2 | i32::from(lane & 3))
}

impl Chooser<'_, '_> {
    pub(super) fn permute(&mut self, vector: Virtual, lanes: [u8; 4]) -> Virtual {
        self.make(Class::VECTOR, Form::Permute32.row(Size::Bits128).second(vector).with_immediate(selector_of(lanes)))
    }

    pub(super) fn shuffle(&mut self, result: Virtual, row: Row) {
        let mask = &self.subject.program.pools.bytes[row.shuffle_mask()];
        let operand = |this: &mut Self, index| this.register(row.operand(index));
        let shuffled = match (Size::of(self.body.ty(row.operand(0))), Size::of(row.ty())) {
            (Size::Bits256, _) if mask[0] == 0 => Form::MoveVector.row(Size::Bits128).second(operand(self, 0)),
            (Size::Bits256, _) => Form::ExtractHalf.row(Size::Bits256).first(operand(self, 0)).with_immediate(1),
            (_, Size::Bits256) => {
                Form::InsertHalf.row(Size::Bits256).first(operand(self, 0)).second(operand(self, 1)).with_immediate(1)
            }
            _ => match plan(self.has, mask).expect("the legaliser leaves only shuffles that have a plan") {
                Plan::Combine(form, first, second) => {
                    form.row(Size::Bits128).first(operand(self, first)).second(operand(self, second))
                }
                Plan::Words(lanes) => self.shuffle_words(row, lanes),
                Plan::Narrow { bits, is_odd } => {
                    // The packing instructions saturate, so each lane is first made a small signed number.
                    let (shifts, pack) = match bits {
                        8 => ([Form::ShiftLeft16, Form::ShiftSigned16], Form::Pack16),
                        _ => ([Form::ShiftLeft32, Form::ShiftSigned32], Form::Pack32),
                    };
                    let small = |this: &mut Self, index| {
                        shifts[usize::from(is_odd)..].iter().fold(operand(this, index), |vector, form| {
                            this.make(Class::VECTOR, form.row(Size::Bits128).first(vector).with_immediate(bits as i32))
                        })
                    };
                    let low = small(self, 0);
                    let high = if operand(self, 0) == operand(self, 1) { low } else { small(self, 1) };
                    pack.row(Size::Bits128).first(low).second(high)
                }
                Plan::Across(bytes) => {
                    let [low, high] = [(Form::ShiftBytesDown, 0, bytes), (Form::ShiftBytesUp, 1, 16 - bytes)].map(
                        |(form, index, by)| {
                            let shifted = form.row(Size::Bits128).first(operand(self, index));
                            self.make(Class::VECTOR, shifted.with_immediate(by.into()))
                        },
                    );
                    Form::OrBits.row(Size::Bits128).first(low).second(high)
                }
                Plan::Down(index, bytes) => {
                    Form::ShiftBytesDown.row(Size::Bits128).first(operand(self, index)).with_immediate(bytes.into())
                }
                Plan::Bytes(bytes) => self.shuffle_bytes(row, bytes),
            },
        };
        self.emit(shuffled.giving(result));
    }

    /// `shufps` takes its lower half from one register and its upper half from another. A half that needs both operands
    /// is first gathered in a third.
    fn shuffle_words(&mut self, row: Row, lanes: [u8; 4]) -> Inst<Virtual> {
        let known = |lanes: &[u8]| lanes.iter().copied().find(|&lane| lane != ANY_LANE);
        let filler = |half: usize| known(&lanes[half..half + 2]).or(known(&lanes)).unwrap_or(0);
        let lanes: [u8; 4] = std::array::from_fn(|index| known(&lanes[index..=index]).unwrap_or(filler(index & 2)));
        let source = |this: &mut Self, lane: u8| this.register(row.operand(usize::from(lane / 4)));
        let pick = |first, second, lanes| {
            Form::Shuffle32.row(Size::Bits128).first(first).second(second).with_immediate(selector_of(lanes))
        };
        if lanes.iter().all(|lane| lane / 4 == lanes[0] / 4) {
            return Form::Permute32
                .row(Size::Bits128)
                .second(source(self, lanes[0]))
                .with_immediate(selector_of(lanes));
        }
        let [(low, [first, second]), (high, [third, fourth])] = [0, 2].map(|half| {
            let [one, other] = [lanes[half], lanes[half + 1]];
            let [first, second] = [one, other].map(|lane| source(self, lane));
            if one / 4 == other / 4 {
                (first, [one, other])
            } else {
                (self.make(Class::VECTOR, pick(first, second, [one, one, other, other])), [0, 2])
            }
        });
        pick(low, high, [first, second, third, fourth])
    }

    fn shuffle_bytes(&mut self, row: Row, bytes: [u8; 16]) -> Inst<Virtual> {
        const ZERO: u8 = 0x80;
        let parts = [0, 1].map(|index| {
            let mask = bytes.map(|byte| if byte / 16 == index { byte % 16 } else { ZERO });
            (mask != [ZERO; 16]).then(|| {
                let operand = self.register(row.operand(index.into()));
                self.with_mask(Form::Permute8, operand, u128::from_le_bytes(mask))
            })
        });
        match parts {
            [Some(one), Some(other)] => Form::OrBits
                .row(Size::Bits128)
                .first(self.make(Class::VECTOR, one))
                .second(self.make(Class::VECTOR, other)),
            [one, other] => one.or(other).expect("a lane is known"),
        }
    }
}
