//! The dominator tree, by the semi-NCA algorithm, with explicit stacks.
//!
//! The simpler iterative algorithm is quadratic on a long chain of blocks that all branch to one exit, which is what
//! error handling looks like.

use bytemuck::{Pod, Zeroable};
use vct_ir::support::arena::Arena;
use vct_ir::support::table::{Column, Id, List};
use vct_ir::vir::Block;

use super::order::{Order, Visit};
use crate::ssa::graph::Graph;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    parent: Block,
    /// In preorder, the block and all that it dominates are `number..number + size`. The size is zero for a block
    /// that cannot be reached.
    number: u32,
    size: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Search {
    /// The parent in the depth-first tree, and in the end the immediate dominator.
    dominator: Visit,
    ancestor: Visit,
    semi: Visit,
    /// The least semidominator on the path up to `ancestor`.
    least: Visit,
}

pub struct Dominators {
    nodes: Column<Block, Node>,
    reverse_postorder: List<Block>,
    preorder: List<Block>,
    search: Column<Visit, Search>,

    path: List<Visit>,
}

impl Dominators {
    pub(super) fn new(arena: &Arena) -> Dominators {
        Dominators {
            nodes: Column::new(arena),
            reverse_postorder: List::new(arena),
            preorder: List::new(arena),
            search: Column::new(arena),

            path: List::new(arena),
        }
    }

    /// The reachable blocks, each after its predecessors except along a cycle.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The tree in preorder, with children in reverse postorder, so this order too respects forward edges.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].size != 0
    }

    /// The immediate dominator, or `NONE` for the entry.
    #[inline]
    pub fn parent(&self, block: Block) -> Block {
        self.nodes[block].parent
    }

    /// The index of a block in [`Dominators::preorder`], or `u32::MAX` if it cannot be reached.
    #[inline]
    pub fn number(&self, block: Block) -> u32 {
        self.nodes[block].number
    }

    /// The number after those of all the blocks that `block` dominates.
    #[inline]
    pub fn end_number(&self, block: Block) -> u32 {
        self.nodes[block].number + self.nodes[block].size
    }

    /// A reachable block dominates itself. One that cannot be reached neither dominates nor is dominated.
    #[inline(always)]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let above = &self.nodes[above];
        self.nodes[below].number.wrapping_sub(above.number) < above.size
    }

    pub(super) fn compute(&mut self, graph: &Graph, order: &Order) {
        let (visits, discoveries) = (order.visits(), order.discoveries());
        let first = Visit::new(0);
        self.search.reset(discoveries.len(), Search { dominator: first, ancestor: first, semi: first, least: first });
        for (visit, discovery) in self.search.ids().zip(discoveries).skip(1).rev() {
            let (parent, predecessors) = (discovery.parent, graph.predecessors(discovery.block));
            let mut semi = parent;
            if predecessors.len() > 1 {
                for from in predecessors.iter().filter_map(|edge| visits[edge.block].some()) {
                    semi = semi.min(if from <= visit { from } else { self.least_above(from, visit) });
                }
            }
            self.search[visit] = Search { dominator: parent, ancestor: parent, semi, least: semi };
        }
        self.nodes.reset(graph.block_count(), Node { parent: Block::NONE, number: u32::MAX, size: 0 });
        self.nodes[Block::ENTRY].size = 1;
        for (visit, discovery) in self.search.ids().zip(discoveries).skip(1) {
            let Search { mut dominator, semi, .. } = self.search[visit];
            while dominator > semi {
                dominator = self.search[dominator].dominator;
            }
            self.search[visit].dominator = dominator;
            self.nodes[discovery.block] = Node { parent: discoveries[dominator.index()].block, number: 0, size: 1 };
        }
        self.reverse_postorder.clear();
        self.reverse_postorder.extend_from_slice(order.reverse_postorder());
        self.number_tree();
    }

    /// The least semidominator among `from` and its ancestors that were visited after `limit`.
    fn least_above(&mut self, from: Visit, limit: Visit) -> Visit {
        let mut top = from;
        while self.search[top].ancestor > limit {
            self.path.push(top);
            top = self.search[top].ancestor;
        }
        let Search { ancestor, mut least, .. } = self.search[top];
        while let Some(visit) = self.path.pop() {
            least = least.min(self.search[visit].least);
            (self.search[visit].ancestor, self.search[visit].least) = (ancestor, least);
        }
        least
    }

    fn number_tree(&mut self) {
        // In postorder, a block first gets its distance from the end of its parent's range.
        for &block in self.reverse_postorder[1..].iter().rev() {
            let Node { parent, size, .. } = self.nodes[block];
            self.nodes[parent].size += size;
            self.nodes[block].number = self.nodes[parent].size - 1;
        }
        self.nodes[Block::ENTRY].number = 0;
        self.preorder.reset(self.reverse_postorder.len(), Block::ENTRY);
        for &block in &self.reverse_postorder[1..] {
            let number = self.end_number(self.parent(block)) - self.nodes[block].number;
            self.nodes[block].number = number;
            self.preorder[number as usize] = block;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches_avoiding(graph: &Graph, goal: Block, avoided: Block) -> bool {
        let (mut seen, mut pending) = (vec![avoided], vec![Block::ENTRY]);
        while let Some(block) = pending.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                pending.extend(graph.successors(block).iter().map(|edge| edge.block));
            }
        }
        seen[1..].contains(&goal)
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let arena = Arena::default();
        let (mut graph, mut dominators, mut random) =
            (Graph::new(&arena), Dominators::new(&arena), fastrand::Rng::with_seed(1));
        let mut below = |limit| random.usize(..limit);
        for _ in 0..500 {
            graph.reset();
            let count = 2 + below(12);
            (1..count).for_each(|_| _ = graph.add_block());
            for _ in 0..below(3 * count) {
                graph.add_edge(Block::new(below(count)), Block::new(1 + below(count - 1)));
            }
            let mut order = Order::new(&arena);
            order.compute(&graph);
            dominators.compute(&graph, &order);
            for (above, block) in
                Block::range(count).flat_map(|above| Block::range(count).map(move |block| (above, block)))
            {
                let expected = reaches_avoiding(&graph, block, Block::NONE) && !reaches_avoiding(&graph, block, above);
                assert_eq!(dominators.dominates(above, block), expected);
            }
        }
    }
}
