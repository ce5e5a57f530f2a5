//! How many bits the integers of a loop need, and how many the values that they are made from have.

use rustc_hash::FxHashMap;
use vct_ir::vir::{Op, Ty, Value, sign_extend};

use super::survey::Survey;
use crate::ssa::analysis::{Evolution, Evolutions};
use crate::ssa::graph::Graph;

/// How far the making of a value from outside the loop is followed.
const OUTSIDE_DEPTH: u32 = 2;

/// Bounds on an integer that is read as signed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub fn of_signed(bits: u32) -> Range {
        Range { low: -1 << (bits - 1), high: (1 << (bits - 1)) - 1 }
    }

    pub fn of_unsigned(bits: u32) -> Range {
        Range { low: 0, high: (1 << bits) - 1 }
    }

    fn between(one: i128, other: i128) -> Range {
        Range { low: one.min(other), high: one.max(other) }
    }

    pub fn join(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn is_within(self, other: Range) -> bool {
        self.join(other) == other
    }

    /// The extension that gives every value back from this many bits.
    pub fn extension_from(self, bits: u32) -> Option<Op> {
        let fitting = [(Range::of_unsigned(bits), Op::ZExt), (Range::of_signed(bits), Op::SExt)];
        fitting.into_iter().find(|&(all, _)| self.is_within(all)).map(|(_, extension)| extension)
    }
}

/// The loads, and the like, that a value is made from. A constant or a counter can be had at any width, and is none.
#[derive(Clone, Copy)]
pub struct Sources {
    /// In bits. It is above `widest` if there are none.
    pub narrowest: u32,
    pub widest: u32,
    /// Whether a multiplication is on the way, which costs far less in narrow lanes.
    pub has_product: bool,
}

impl Sources {
    const NONE: Sources = Sources { narrowest: u32::MAX, widest: 8, has_product: false };

    pub fn join(self, other: Sources) -> Sources {
        Sources {
            narrowest: self.narrowest.min(other.narrowest),
            widest: self.widest.max(other.widest),
            has_product: self.has_product || other.has_product,
        }
    }
}

pub struct Widths<'a> {
    graph: &'a Graph,
    known: FxHashMap<Value, (Range, Sources)>,
}

impl<'a> Widths<'a> {
    pub fn of(graph: &'a Graph, survey: &Survey, evolutions: &Evolutions) -> Widths<'a> {
        let mut widths = Widths { graph, known: FxHashMap::default() };
        for value in survey.rows(graph).filter(|&value| graph.ty(value).is_narrow_int()) {
            let (bits, operands) = (graph.ty(value).bits(), graph.operands(value));
            let own = Sources { narrowest: bits, widest: bits, has_product: false };
            if graph.op(value) == Op::Phi && graph.block_of(value) == survey.header {
                let sources = if evolutions.of(value) == Evolution::Varying { own } else { Sources::NONE };
                widths.known.insert(value, (Range::of_signed(bits), sources));
                continue;
            }
            let of_operands = operands.iter().fold(Sources::NONE, |all, &operand| all.join(widths.sources(operand)));
            let sources = match graph.op(value) {
                _ if bits == 1 || matches!(evolutions.of(value), Evolution::Invariant | Evolution::Linear(_)) => {
                    Sources::NONE
                }
                Op::Load | Op::Trunc | Op::FToS | Op::FToU | Op::Bitcast => own,
                op => Sources { has_product: of_operands.has_product || op == Op::Mul, ..of_operands },
            };
            widths.known.insert(value, (widths.derive(value, OUTSIDE_DEPTH + 1), sources));
        }
        widths
    }

    pub fn sources(&self, value: Value) -> Sources {
        self.known.get(&value).map_or(Sources::NONE, |&(_, sources)| sources)
    }

    /// Of an integer of up to 64 bits.
    pub fn range(&self, value: Value) -> Range {
        self.range_within(value, OUTSIDE_DEPTH)
    }

    fn range_within(&self, value: Value, depth: u32) -> Range {
        self.known.get(&value).map_or_else(|| self.derive(value, depth), |&(range, _)| range)
    }

    /// No promise of a row is relied on, since a lane may be for a round that does not reach it.
    fn derive(&self, value: Value, depth: u32) -> Range {
        let (graph, row) = (self.graph, self.graph.row(value));
        let (bits, operands) = (row.ty().bits(), graph.operands(value));
        let all = Range::of_signed(bits);
        let of = |index: usize| self.range_within(operands[index], depth - 1);
        let constant = |index: usize| graph.constant_bits(operands[index]).map(|it| sign_extend(it.into(), bits));
        let shift = || constant(1).filter(|count| (0..bits.into()).contains(count));
        let natural = |index| Some(of(index)).filter(|range| range.low >= 0);
        let known = || {
            Some(match row.op() {
                Op::Const => Range::between(sign_extend(row.bits().into(), bits), sign_extend(row.bits().into(), bits)),
                _ if depth == 0 || operands.iter().any(|&operand| !graph.ty(operand).is_narrow_int()) => return None,
                Op::ZExt => natural(0)
                    .filter(|_| graph.ty(operands[0]) != Ty::BOOL)
                    .unwrap_or(Range::of_unsigned(graph.ty(operands[0]).bits())),
                Op::SExt | Op::Trunc => of(0),
                Op::Add => Range { low: of(0).low + of(1).low, high: of(0).high + of(1).high },
                Op::Sub => Range { low: of(0).low - of(1).high, high: of(0).high - of(1).low },
                Op::Mul => {
                    let by = |factor: i128| Range::between(of(0).low * factor, of(0).high * factor);
                    by(of(1).low).join(by(of(1).high))
                }
                Op::And => Range { low: 0, high: natural(0).into_iter().chain(natural(1)).map(|it| it.high).min()? },
                Op::Or | Op::Xor => Range::of_unsigned(128 - natural(0)?.join(natural(1)?).high.leading_zeros()),
                Op::Shl => shift().map(|count| Range { low: of(0).low << count, high: of(0).high << count })?,
                Op::AShr => shift().map(|count| Range { low: of(0).low >> count, high: of(0).high >> count })?,
                Op::LShr => Range { low: 0, high: natural(0).unwrap_or(Range::of_unsigned(bits)).high >> shift()? },
                Op::SDiv => {
                    constant(1).filter(|&by| by > 0).map(|by| Range { low: of(0).low / by, high: of(0).high / by })?
                }
                Op::UDiv => Range { low: 0, high: natural(0)?.high / constant(1).filter(|&by| by > 0)? },
                Op::URem => Range { low: 0, high: constant(1).filter(|&by| by > 0)? - 1 },
                Op::Abs => Range { low: 0, high: of(0).high.max(-of(0).low) },
                Op::SMin => Range { low: of(0).low.min(of(1).low), high: of(0).high.min(of(1).high) },
                Op::SMax => Range { low: of(0).low.max(of(1).low), high: of(0).high.max(of(1).high) },
                Op::UMin => Range { low: 0, high: natural(0).into_iter().chain(natural(1)).map(|it| it.high).min()? },
                Op::Select => of(1).join(of(2)),
                Op::Phi if operands.len() <= 4 => (0..operands.len()).map(of).reduce(Range::join)?,
                _ => return None,
            })
        };
        known().filter(|range| range.is_within(all)).unwrap_or(all)
    }
}
