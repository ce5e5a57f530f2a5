//! The blocks that can be reached, in depth-first order. Many passes need no more, and it costs a third of what
//! dominators do.

use vct_ir::table::{Column, Id, List};
use vct_ir::vir::Block;

use crate::graph::Graph;

vct_ir::id! {
    /// A block's place in the order in which the search first meets them.
    pub(super) struct Visit;
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Discovery {
    pub block: Block,
    pub parent: Visit,
    /// How many successors the search has yet to follow.
    remaining: u32,
}

scratch! {
    pub struct Order {
        visits: Column<Block, Visit>,
        discoveries: Column<Visit, Discovery>,
        /// Each block's index in postorder.
        finishes: Column<Block, u32>,
        reverse_postorder: List<Block>,
    }
}

impl Order {
    /// The reachable blocks, each after its predecessors except along a cycle.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.visits[block] != Visit::NONE
    }

    /// Whether an edge between these reachable blocks closes a cycle, natural or not.
    #[inline]
    pub fn goes_back(&self, from: Block, to: Block) -> bool {
        self.finishes[from] <= self.finishes[to]
    }

    pub fn has_cycle(&self, graph: &Graph) -> bool {
        let closes_cycle = |&from: &Block| graph.successors(from).iter().any(|edge| self.goes_back(from, edge.block));
        self.reverse_postorder.iter().any(closes_cycle)
    }

    pub(super) fn visits(&self) -> &Column<Block, Visit> {
        &self.visits
    }

    pub(super) fn discoveries(&self) -> &[Discovery] {
        self.discoveries.rows()
    }

    pub(super) fn compute(&mut self, graph: &Graph) {
        let Order { visits, discoveries, finishes, reverse_postorder } = self;
        visits.reset(graph.block_count(), Visit::NONE);
        finishes.reset(graph.block_count(), 0);
        discoveries.clear();
        reverse_postorder.clear();
        visits[Block::ENTRY] = discoveries.push(Discovery { block: Block::ENTRY, parent: Visit::NONE, remaining: 0 });
        // The links to parents are the stack.
        let (mut visit, mut block, mut successors) = (Visit::new(0), Block::ENTRY, graph.successors(Block::ENTRY));
        loop {
            // Last first, so that a branch's first successor comes first in reverse postorder.
            if let [rest @ .., last] = successors {
                successors = rest;
                if visits[last.block] == Visit::NONE {
                    discoveries[visit].remaining = rest.len() as u32;
                    visit = discoveries.push(Discovery { block: last.block, parent: visit, remaining: 0 });
                    (block, successors, visits[last.block]) = (last.block, graph.successors(last.block), visit);
                }
                continue;
            }
            finishes[block] = reverse_postorder.len() as u32;
            reverse_postorder.push(block);
            visit = discoveries[visit].parent;
            let Some(parent) = discoveries.get(visit) else { break };
            block = parent.block;
            successors =
                if parent.remaining == 0 { &[] } else { &graph.successors(block)[..parent.remaining as usize] };
        }
        reverse_postorder.reverse();
    }
}
