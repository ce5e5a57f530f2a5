//! What the branches above a block say about values, and the ranges that follow.
//!
//! Each value heads a list of the comparisons known to hold for it. A fact whose block does not dominate the current
//! one never will again, so it is dropped when next seen and nothing needs undoing on the way out of a subtree.

use bytemuck::{Pod, Zeroable};
use vct_ir::support::table::{Column, Id};
use vct_ir::vir::{Block, Op, Predicate, Promises, Ty, Value};

use super::Walk;
use crate::ssa::analysis::{Counter, Recurrence};
use crate::ssa::graph::Graph;

/// How many of a value's latest facts one question looks at.
const FACTS_READ: usize = 8;
/// How many rows back a range is worked out.
const RANGE_DEPTH: u32 = 3;

vct_ir::id! { struct FactId; }

/// In `block` and below, the value stands in relation `predicate` to `other`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Fact {
    block: Block,
    predicate: u32,
    other: Value,
    earlier: FactId,
}

scratch! {
    pub struct Scratch {
        latest: Column<Value, FactId>,
        facts: Column<FactId, Fact>,
    }
}

impl Scratch {
    pub(super) fn reset(&mut self, graph: &Graph) {
        self.latest.reset(graph.row_count(), FactId::NONE);
        self.facts.clear();
    }
}

/// Inclusive bounds on an integer of up to 64 bits, read both ways.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub unsigned: (u64, u64),
    pub signed: (i64, i64),
}

pub(super) fn signed(bits: u64, ty: Ty) -> i64 {
    (bits << (64 - ty.bits())) as i64 >> (64 - ty.bits())
}

impl Range {
    fn full(ty: Ty) -> Range {
        let largest = (ty.mask() >> 1) as i64;
        Range { unsigned: (0, ty.mask()), signed: (!largest, largest) }
    }

    fn exactly(bits: u64, ty: Ty) -> Range {
        Range { unsigned: (bits, bits), signed: (signed(bits, ty), signed(bits, ty)) }
    }

    fn meet_unsigned(&mut self, low: u64, high: u64) {
        self.unsigned = (self.unsigned.0.max(low), self.unsigned.1.min(high));
    }

    fn meet_signed(&mut self, low: i64, high: i64) {
        self.signed = (self.signed.0.max(low), self.signed.1.min(high));
    }

    /// Lets each reading tighten the other, where it does not straddle the point at which they differ.
    fn reconcile(&mut self, ty: Ty) {
        let (low, high) = (signed(self.unsigned.0, ty), signed(self.unsigned.1, ty));
        if (low < 0) == (high < 0) {
            self.meet_signed(low, high);
        }
        if (self.signed.0 < 0) == (self.signed.1 < 0) {
            self.meet_unsigned(self.signed.0 as u64 & ty.mask(), self.signed.1 as u64 & ty.mask());
        }
    }

    fn restrict(&mut self, predicate: Predicate, other: Range) {
        let strict = u8::from(!predicate.contains(Predicate::EQUAL));
        let (is_below, is_above) = (!predicate.contains(Predicate::GREATER), !predicate.contains(Predicate::LESS));
        if predicate == Predicate::NE && other.unsigned.0 == other.unsigned.1 {
            self.unsigned.0 = self.unsigned.0.saturating_add((self.unsigned.0 == other.unsigned.0).into());
            self.unsigned.1 = self.unsigned.1.saturating_sub((self.unsigned.1 == other.unsigned.0).into());
            self.signed.0 = self.signed.0.saturating_add((self.signed.0 == other.signed.0).into());
            self.signed.1 = self.signed.1.saturating_sub((self.signed.1 == other.signed.0).into());
        }
        if predicate.is_signed() || predicate == Predicate::EQ {
            let low = if is_above { other.signed.0.saturating_add(strict.into()) } else { i64::MIN };
            self.meet_signed(low, if is_below { other.signed.1.saturating_sub(strict.into()) } else { i64::MAX });
        }
        if !predicate.is_signed() {
            let low = if is_above { other.unsigned.0.saturating_add(strict.into()) } else { 0 };
            self.meet_unsigned(low, if is_below { other.unsigned.1.saturating_sub(strict.into()) } else { u64::MAX });
        }
    }

    /// The outcomes that comparing a value in this range with one in `other` can have.
    fn outcomes(self, other: Range, is_signed: bool) -> Predicate {
        fn of<T: Ord>(left: (T, T), right: (T, T)) -> Predicate {
            let mut outcomes = Predicate::empty();
            outcomes.set(Predicate::LESS, left.0 < right.1);
            outcomes.set(Predicate::GREATER, left.1 > right.0);
            outcomes.set(Predicate::EQUAL, left.0 <= right.1 && right.0 <= left.1);
            outcomes
        }
        let (unsigned, signed) = (of(self.unsigned, other.unsigned), of(self.signed, other.signed));
        (if is_signed { signed } else { unsigned } & Predicate::NE) | unsigned & signed & Predicate::EQUAL
    }

    /// The promises that adding values of these ranges keeps.
    pub(super) fn addition_flags(self, other: Range, ty: Ty) -> Promises {
        let full = Range::full(ty);
        let mut flags = Promises::empty();
        flags.set(
            Promises::NO_UNSIGNED_WRAP,
            self.unsigned.1.checked_add(other.unsigned.1).is_some_and(|sum| sum <= ty.mask()),
        );
        flags.set(
            Promises::NO_SIGNED_WRAP,
            self.signed.0.checked_add(other.signed.0).is_some_and(|sum| sum >= full.signed.0)
                && self.signed.1.checked_add(other.signed.1).is_some_and(|sum| sum <= full.signed.1),
        );
        flags
    }
}

impl Walk<'_> {
    /// Records what is known from the one edge that enters the current block.
    pub(super) fn learn_from_entry(&mut self) {
        let &[edge] = self.graph.predecessors(self.block) else { return };
        let terminator = self.graph.terminator(edge.block);
        match self.graph.op(terminator) {
            Op::Branch => self.assume(self.graph.operand(terminator, 0), edge.index == 0, 0),
            Op::Switch if edge.index != 0 && self.graph.cases_of(terminator).len() <= 2 * FACTS_READ => {
                let mut cases = self.graph.cases_of(terminator).iter().filter(|case| case.successor == edge.index);
                if let (Some(case), None) = (cases.next().copied(), cases.next()) {
                    let subject = self.graph.operand(terminator, 0);
                    let constant = self.constant(self.graph.ty(subject), case.value());
                    self.add_fact(subject, Predicate::EQ, constant);
                }
            }
            _ => {}
        }
    }

    fn assume(&mut self, condition: Value, truth: bool, depth: u32) {
        let (row, constant) = (self.graph.row(condition), self.boolean(truth));
        self.add_fact(condition, Predicate::EQ, constant);
        let parts = match row.op() {
            Op::Compare => {
                let predicate = if truth { row.predicate() } else { row.predicate().inverted() };
                self.add_fact(row.operand(0), predicate, row.operand(1));
                return self.add_fact(row.operand(1), predicate.swapped(), row.operand(0));
            }
            Op::And if truth => [0, 1],
            Op::Or if !truth => [0, 1],
            Op::Select if truth && self.graph.constant_bits(row.operand(2)) == Some(0) => [0, 1],
            Op::Select if !truth && self.graph.constant_bits(row.operand(1)) == Some(1) => [0, 2],
            _ => return,
        };
        if depth < RANGE_DEPTH {
            parts.into_iter().for_each(|part| self.assume(row.operand(part), truth, depth + 1));
        }
    }

    pub(super) fn add_fact(&mut self, value: Value, predicate: Predicate, other: Value) {
        if self.graph.op(value) != Op::Const {
            let earlier = self.latest_fact(value);
            let Scratch { latest, facts } = &mut self.scratch.facts;
            latest.grow_to(value.index() + 1, FactId::NONE);
            latest[value] = facts.push(Fact { block: self.block, predicate: predicate.bits(), other, earlier });
        }
    }

    #[inline]
    fn latest_fact(&mut self, value: Value) -> FactId {
        let Scratch { latest, facts } = &mut self.scratch.facts;
        let Some(latest) = latest.rows_mut().get_mut(value.index()) else { return FactId::NONE };
        while let Some(fact) = facts.get(*latest).filter(|fact| !self.dominators.dominates(fact.block, self.block)) {
            *latest = fact.earlier;
        }
        *latest
    }

    #[inline]
    fn facts_from(&self, latest: FactId) -> impl Iterator<Item = (Predicate, Value)> {
        let facts = &self.scratch.facts.facts;
        std::iter::successors(facts.get(latest), |fact| facts.get(fact.earlier))
            .take(FACTS_READ)
            .map(|fact| (Predicate::from_bits_retain(fact.predicate), fact.other))
    }

    /// The constant that `value` is known to equal here.
    #[inline]
    pub(super) fn known_constant(&mut self, value: Value) -> Option<u64> {
        self.graph.constant_bits(value).or_else(|| {
            let latest = self.latest_fact(value);
            let mut equals = self.facts_from(latest).filter(|&(predicate, _)| predicate == Predicate::EQ);
            equals.find_map(|(_, other)| self.graph.constant_bits(other))
        })
    }

    /// The outcomes that comparing two scalars can have here.
    pub(super) fn outcomes(&mut self, left: Value, right: Value, is_signed: bool) -> Predicate {
        let mut outcomes = if left == right { Predicate::EQUAL } else { Predicate::ORDERED };
        let (latest, mut in_other_order) = (self.latest_fact(left), Predicate::ORDERED);
        for (predicate, _) in self.facts_from(latest).filter(|&(_, other)| other == right) {
            if predicate.is_equality() || predicate.is_signed() == is_signed {
                outcomes &= predicate;
            } else {
                in_other_order &= predicate;
                outcomes &= predicate | Predicate::NE;
            }
        }
        if self.graph.ty(left).is_narrow_int() {
            let (left, right) = (self.range(left), self.range(right));
            // Values of one sign are in the same order either way, and a natural number is below only natural ones.
            let is_below = !in_other_order.contains(Predicate::GREATER);
            if left.signed.0 >= 0 && right.signed.0 >= 0 || is_below && !is_signed && left.signed.0 >= 0 {
                outcomes &= in_other_order;
            }
            outcomes &= left.outcomes(right, is_signed);
        }
        outcomes
    }

    /// The range here of an integer of up to 64 bits.
    #[inline]
    pub(super) fn range(&mut self, value: Value) -> Range {
        self.range_within(value, RANGE_DEPTH)
    }

    fn range_within(&mut self, value: Value, depth: u32) -> Range {
        let ty = self.graph.ty(value);
        if let Some(bits) = self.graph.constant_bits(value) {
            return Range::exactly(bits, ty);
        }
        let mut range = Range::full(ty);
        range.unsigned.1 = self.possible_ones(value);
        if depth > 0 {
            self.restrict_by_row(&mut range, value, depth - 1);
        }
        let latest = self.latest_fact(value);
        for (predicate, other) in self.facts_from(latest) {
            let bounds = self.graph.constant_bits(other).map_or_else(
                || {
                    let mut bounds = Range { unsigned: (0, self.possible_ones(other)), ..Range::full(ty) };
                    bounds.reconcile(ty);
                    bounds
                },
                |bits| Range::exactly(bits, ty),
            );
            range.restrict(predicate, bounds);
        }
        // Contradictory facts mean that this code never runs, and then no range is wrong but an empty one misleads.
        if range.unsigned.0 > range.unsigned.1 || range.signed.0 > range.signed.1 {
            return Range::full(ty);
        }
        range.reconcile(ty);
        range
    }

    #[inline]
    fn restrict_by_row(&mut self, range: &mut Range, value: Value, depth: u32) {
        let row = self.graph.row(value);
        let ty = row.ty();
        match row.op() {
            Op::ZExt => {
                let (low, high) = self.range_within(row.operand(0), depth).unsigned;
                range.meet_unsigned(low, high);
            }
            Op::SExt => {
                let (low, high) = self.range_within(row.operand(0), depth).signed;
                range.meet_signed(low, high);
            }
            Op::Add => {
                let [left, right] = [0, 1].map(|index| self.range_within(row.operand(index), depth));
                let flags = row.promises() | left.addition_flags(right, ty);
                if flags.contains(Promises::NO_SIGNED_WRAP) {
                    range.meet_signed(
                        left.signed.0.saturating_add(right.signed.0),
                        left.signed.1.saturating_add(right.signed.1),
                    );
                }
                if flags.contains(Promises::NO_UNSIGNED_WRAP) {
                    range.meet_unsigned(
                        left.unsigned.0.saturating_add(right.unsigned.0),
                        left.unsigned.1.saturating_add(right.unsigned.1),
                    );
                }
            }
            Op::Trunc if self.graph.ty(row.operand(0)).is_narrow_int() => {
                let (low, high) = self.range_within(row.operand(0), depth).unsigned;
                if high <= ty.mask() {
                    range.meet_unsigned(low, high);
                }
            }
            Op::URem => range.meet_unsigned(0, self.possible_ones(row.operand(1)).saturating_sub(1)),
            Op::SMax => range.meet_signed(self.range_within(row.operand(1), 0).signed.0, i64::MAX),
            Op::SMin => range.meet_signed(i64::MIN, self.range_within(row.operand(1), 0).signed.1),
            Op::UMin => range.meet_unsigned(0, self.possible_ones(row.operand(1))),
            Op::Phi => self.restrict_counter(range, value),
            _ => {}
        }
    }

    /// A counter that starts at a constant and moves one way without wrapping stays on that side of its start.
    fn restrict_counter(&self, range: &mut Range, phi: Value) {
        let &[first, second] = self.graph.operands(phi) else { return };
        for (start, next) in [(first, second), (second, first)] {
            if let Some(bits) = self.graph.constant_bits(start)
                && let Some(counter) =
                    Counter::of(self.graph, Recurrence { phi, start, next: self.graph.resolve(next) })
            {
                let first = signed(bits, self.graph.ty(phi));
                match (counter.promises.contains(Promises::NO_SIGNED_WRAP), counter.step > 0) {
                    (true, true) => range.meet_signed(first, i64::MAX),
                    (true, false) => range.meet_signed(i64::MIN, first),
                    (false, _) => {}
                }
                if counter.promises.contains(Promises::NO_UNSIGNED_WRAP) {
                    range.meet_unsigned(bits, u64::MAX);
                }
            }
        }
    }

    /// Whether a branch above has said anything about `value`.
    #[inline]
    pub(super) fn has_facts(&mut self, value: Value) -> bool {
        self.latest_fact(value) != FactId::NONE
    }
}
