//! Finds dominance frontiers on demand, since storing them takes quadratic space in a deep nest of loops.
//!
//! The edges into joins are listed by the preorder number of their source, so those that leave the blocks that `x`
//! dominates are one run of the list. Such an edge puts its target in the frontier of `x` if the target's immediate
//! dominator comes before `x`. A tree of minima finds those edges without looking at the others.

use vct_ir::support::table::{Column, List};
use vct_ir::vir::Block;

use crate::ssa::analysis::Dominators;
use crate::ssa::graph::Graph;

/// A run of up to this many edges is quicker to read than to search.
const SHORT_RUN: u32 = 16;
const TAKEN: u32 = u32::MAX;

scratch! {
    pub(super) struct Frontiers {
        targets: List<Block>,
        /// By preorder number, and one past the last: where that block's edges start.
        starts: List<u32>,
        /// A binary heap whose second half is the edges. An edge counts for the blocks whose numbers are above its
        /// key, which also hides all but the first edge to one target from any subtree.
        keys: List<u32>,
        taken: List<(u32, u32)>,
        latest_source: Column<Block, u32>,
        /// By preorder number: no block with a higher number than this leads back to that one.
        horizons: List<u32>,
    }
}

impl Frontiers {
    pub(super) fn compute(&mut self, graph: &Graph, dominators: &Dominators) {
        let Frontiers { targets, starts, keys, taken, latest_source, horizons } = self;
        [&mut *starts, keys, horizons].into_iter().for_each(List::clear);
        targets.clear();
        taken.clear();
        latest_source.reset(graph.block_count(), 0);
        for (number, &block) in (0..).zip(dominators.preorder()) {
            starts.push(targets.len() as u32);
            horizons.push(number);
            for edge in graph.successors(block).iter().filter(|edge| dominators.parent(edge.block) != block) {
                let earlier_source = std::mem::replace(&mut latest_source[edge.block], number);
                targets.push(edge.block);
                keys.push(earlier_source.max(dominators.number(dominators.parent(edge.block))));
                if let Some(horizon) = horizons.get_mut(dominators.number(edge.block) as usize) {
                    *horizon = number;
                }
            }
        }
        let count = targets.len();
        starts.push(count as u32);
        keys.resize(2 * count, TAKEN);
        keys.copy_within(..count, count);
        (1..count).rev().for_each(|node| keys[node] = keys[2 * node].min(keys[2 * node + 1]));
        join_overlapping_cycles(horizons);
    }

    pub(super) fn horizon(&self, number: u32) -> u32 {
        self.horizons[number as usize]
    }

    /// Calls `visit` with the frontier of `block`. It may leave out what it has given since [`Frontiers::restore`].
    #[inline]
    pub(super) fn take(&mut self, dominators: &Dominators, block: Block, mut visit: impl FnMut(Block)) {
        let (number, count) = (dominators.number(block), self.targets.len() as u32);
        let (start, end) = (self.starts[number as usize], self.starts[dominators.end_number(block) as usize]);
        if end - start <= SHORT_RUN {
            let edges = (start..end).filter(|&edge| self.keys[(count + edge) as usize] < number);
            return edges.for_each(|edge| visit(self.targets[edge as usize]));
        }
        let (mut low, mut high) = (count + start, count + end);
        while low < high {
            if low % 2 == 1 {
                self.take_below(low, number, &mut visit);
            }
            if high % 2 == 1 {
                self.take_below(high - 1, number, &mut visit);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
    }

    fn take_below(&mut self, node: u32, number: u32, visit: &mut dyn FnMut(Block)) {
        let key = self.keys[node as usize];
        if key >= number {
            return;
        }
        self.taken.push((node, key));
        self.keys[node as usize] = match (node as usize).checked_sub(self.targets.len()) {
            Some(edge) => {
                visit(self.targets[edge]);
                TAKEN
            }
            None => {
                self.take_below(2 * node, number, visit);
                self.take_below(2 * node + 1, number, visit);
                self.keys[2 * node as usize].min(self.keys[2 * node as usize + 1])
            }
        };
    }

    pub(super) fn restore(&mut self) {
        while let Some((node, key)) = self.taken.pop() {
            self.keys[node as usize] = key;
        }
    }
}

fn join_overlapping_cycles(horizons: &mut [u32]) {
    let mut start = 0;
    while start < horizons.len() {
        let (mut end, mut next) = (horizons[start], start);
        while next <= end as usize {
            end = end.max(horizons[next]);
            next += 1;
        }
        horizons[start..next].fill(end);
        start = next;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use vct_ir::support::arena::Arena;
    use vct_ir::support::table::Id;

    use super::*;
    use crate::ssa::analysis::Analyses;

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let (arena, mut random) = (Arena::default(), fastrand::Rng::with_seed(1));
        let (mut graph, mut analyses, mut frontiers) =
            (Graph::new(&arena), Analyses::new(&arena), Frontiers::new(&arena));
        for _ in 0..300 {
            graph.reset();
            let count = random.usize(2..80);
            for block in 1..count {
                graph.add_block();
                graph.add_edge(Block::new(random.usize(block.saturating_sub(2)..block)), Block::new(block));
            }
            for _ in 0..random.usize(..count) {
                let target = random.usize(1..count);
                graph.add_edge(Block::new(random.usize(target.saturating_sub(3)..count)), Block::new(target));
            }
            let dominators = analyses.dominators(&graph);
            frontiers.compute(&graph, dominators);
            let (mut expected, mut found) = (BTreeSet::new(), BTreeSet::new());
            for block in Block::range(count).filter(|_| random.u8(..4) == 0) {
                expected.extend(Block::range(count).filter(|&join| {
                    graph.predecessors(join).iter().any(|edge| dominators.dominates(block, edge.block))
                        && (join == block || !dominators.dominates(block, join))
                }));
                frontiers.take(dominators, block, |join| _ = found.insert(join));
                assert_eq!(found, expected);
                if block.index() % 3 == 0 {
                    frontiers.restore();
                    (expected, found) = Default::default();
                }
            }
        }
    }
}
