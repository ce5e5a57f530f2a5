//! The blocks that can be reached, in depth-first order. Many passes need no more, and it costs a third of what
//! dominators do.

use vct_ir::support::arena::Arena;
use vct_ir::support::table::{Column, Id, List};
use vct_ir::vir::Block;

use crate::ssa::graph::Graph;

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

const UNFINISHED: u32 = u32::MAX;

pub struct Order {
    visits: Column<Block, Visit>,
    discoveries: Column<Visit, Discovery>,
    /// Each block's index in postorder.
    finishes: Column<Block, u32>,
    reverse_postorder: List<Block>,
    has_cycle: bool,
}

impl Order {
    pub(super) fn new(arena: &Arena) -> Order {
        Order {
            visits: Column::new(arena),
            discoveries: Column::new(arena),
            finishes: Column::new(arena),
            reverse_postorder: List::new(arena),
            has_cycle: false,
        }
    }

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

    pub fn has_cycle(&self) -> bool {
        self.has_cycle
    }

    pub(super) fn visits(&self) -> &Column<Block, Visit> {
        &self.visits
    }

    pub(super) fn discoveries(&self) -> &[Discovery] {
        self.discoveries.rows()
    }

    pub(super) fn compute(&mut self, graph: &Graph) {
        let Order { visits, discoveries, finishes, reverse_postorder, has_cycle } = self;
        *has_cycle = false;
        visits.reset(graph.block_count(), Visit::NONE);
        finishes.reset(graph.block_count(), UNFINISHED);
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
                } else {
                    *has_cycle |= finishes[last.block] == UNFINISHED;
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
