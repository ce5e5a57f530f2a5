//! `switch`: one `Switch` row for the values that can be listed, and a tree of comparisons for the rest.

use smallvec::SmallVec;
use vct_ir::hir::tables::{CasePattern, NodeId};
use vct_ir::support::table::{Span, sort_by_key};
use vct_ir::vir::{Block, BranchHint, Case, Op, Predicate, Row, Ty, Value};

use super::Lowering;

/// A range of more values than this stays a range.
const LISTED_VALUES: u128 = 64;

/// Inclusive bounds, in unsigned order.
#[derive(Clone, Copy)]
struct Range {
    low: u128,
    high: u128,
    /// The index of its case.
    case: usize,
}

type Ranges = SmallVec<[Range; 16]>;

fn cases(patterns: &[CasePattern]) -> impl Iterator<Item = &[CasePattern]> {
    patterns.chunk_by(|one, next| one.body == next.body)
}

impl Lowering<'_> {
    #[inline(never)]
    pub(super) fn switch(&mut self, subject: NodeId, patterns: &[CasePattern], default: Option<NodeId>) {
        let value = self.value(subject);
        let bodies = || cases(patterns).map(|case| Some(case[0].body)).chain([default]);
        let mut entries = SmallVec::<[Block; 16]>::new();
        for body in bodies() {
            entries.push(body.and_then(|body| self.shortcut(body)).unwrap_or_else(|| self.graph.add_block()));
        }
        let (&no_match, case_entries) = entries.split_last().expect("the default is last");
        match self.sorted_ranges(patterns, self.graph.ty(value)) {
            Some(ranges) => self.dispatch_ranges(value, ranges, case_entries, no_match),
            None => self.test_in_order(value, patterns, case_entries, no_match),
        }
        let mut join = if default.is_none() { no_match } else { Block::NONE };
        for (body, &entry) in bodies().zip(&entries) {
            if let Some(body) = body.filter(|&body| self.shortcut(body).is_none()) {
                self.arm(entry, body, &mut join);
            }
        }
        self.resume_at_join(join);
    }

    /// `None` while the cases have not been evaluated and checked, which is so only at compile time.
    fn sorted_ranges(&self, patterns: &[CasePattern], ty: Ty) -> Option<Ranges> {
        let mut ranges = Ranges::new();
        for (case, patterns) in cases(patterns).enumerate() {
            for pattern in patterns {
                let (low, high) =
                    (self.literal(pattern.low)?, self.literal(pattern.high.some().unwrap_or(pattern.low))?);
                if low <= high {
                    ranges.push(Range { low, high, case });
                } else {
                    // It runs from a negative number through zero.
                    ranges.extend([
                        Range { low: 0, high, case },
                        Range { low, high: u128::MAX >> (128 - ty.bits()), case },
                    ]);
                }
            }
        }
        sort_by_key(&mut ranges, |range| range.low);
        ranges.windows(2).all(|pair| pair[0].high < pair[1].low).then_some(ranges)
    }

    fn dispatch_ranges(&mut self, value: Value, mut ranges: Ranges, entries: &[Block], no_match: Block) {
        let ty = self.graph.ty(value);
        let is_listed = |range: &Range| ty.is_narrow_int() && ty != Ty::BOOL && range.high - range.low < LISTED_VALUES;
        if ranges.iter().any(is_listed) {
            let rest = if ranges.iter().all(is_listed) { no_match } else { self.graph.add_block() };
            self.list_cases(value, ranges.iter().copied().filter(is_listed), entries, rest);
            if rest == no_match {
                return;
            }
            ranges.retain(|range| !is_listed(range));
            self.block = rest;
        }
        self.search(value, &ranges, entries, no_match);
    }

    fn list_cases(&mut self, value: Value, ranges: impl Iterator<Item = Range>, entries: &[Block], rest: Block) {
        let (block, start) = (self.block, self.graph.cases.len());
        let mut successors: SmallVec<[Option<usize>; 16]> = smallvec::smallvec![None; entries.len()];
        self.graph.add_edge(block, rest);
        for Range { low, high, case } in ranges {
            let successor = *successors[case].get_or_insert_with(|| {
                self.graph.add_edge(block, entries[case]);
                self.graph.successors(block).len() - 1
            });
            (low..=high).for_each(|bits| self.graph.rows.cases.push(Case::new(bits as u64, successor)));
        }
        let cases = Span { start: start as u32, len: (self.graph.cases.len() - start) as u32 };
        self.end_block(Row::new(Op::Switch, Ty::VOID, [value]).with_case_list(cases));
    }

    fn search(&mut self, value: Value, ranges: &[Range], entries: &[Block], no_match: Block) {
        match *ranges {
            [] => self.jump(no_match),
            [Range { low, high, case }] => {
                let bounds = [low, high].map(|bits| self.constant(self.graph.ty(value), bits));
                let matches = self.is_between(value, bounds);
                self.branch(matches, BranchHint::empty(), entries[case], no_match);
            }
            _ => {
                let (lower, upper) = ranges.split_at(ranges.len() / 2);
                let blocks = [self.graph.add_block(), self.graph.add_block()];
                let is_lower = self.compare_constant(Predicate::ULT, value, upper[0].low);
                self.branch(is_lower, BranchHint::empty(), blocks[0], blocks[1]);
                for (block, half) in blocks.into_iter().zip([lower, upper]) {
                    self.block = block;
                    self.search(value, half, entries, no_match);
                }
            }
        }
    }

    fn test_in_order(&mut self, value: Value, patterns: &[CasePattern], entries: &[Block], no_match: Block) {
        for (case, &entry) in cases(patterns).zip(entries) {
            for pattern in case {
                let low = self.value(pattern.low);
                let high = pattern.high.some().map_or(low, |high| self.value(high));
                let (matches, next) = (self.is_between(value, [low, high]), self.graph.add_block());
                self.branch(matches, BranchHint::empty(), entry, next);
                self.block = next;
            }
        }
        self.jump(no_match);
    }

    /// Measuring from the lower bound makes this right for either sign.
    fn is_between(&mut self, value: Value, [low, high]: [Value; 2]) -> Value {
        if low == high {
            return self.compare(Predicate::EQ, value, low);
        }
        let (distance, width) = (self.apply(Op::Sub, [value, low]), self.apply(Op::Sub, [high, low]));
        self.compare(Predicate::ULE, distance, width)
    }
}
