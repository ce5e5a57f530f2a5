//! What passes ask about a function. Each answer is scratch that a worker keeps, and is recomputed when stale.

mod dominators;

pub use dominators::Dominators;
use vct_ir::arena::Arena;
use vct_ir::table::{Guarded, Id};
use vct_ir::vir::Block;

use crate::graph::Graph;

/// The analyses of one graph's shape.
pub struct Analyses {
    dominators: Guarded<Dominators>,
}

impl Analyses {
    pub fn new(arena: &Arena) -> Analyses {
        Analyses { dominators: Guarded::new(Dominators::new(arena)) }
    }

    pub fn dominators(&mut self, graph: &Graph) -> &Dominators {
        self.dominators.get(graph.shape(), |dominators| dominators.compute(graph))
    }

    /// Removes the blocks that cannot be reached, and returns the dominators of the rest.
    pub fn prune(&mut self, graph: &mut Graph) -> &Dominators {
        let dominators = self.dominators(graph);
        for block in Block::range(graph.block_count()) {
            if !dominators.is_reachable(block) && !graph.is_empty(block) {
                graph.remove_block(block);
            }
        }
        // The tree only ever described reachable blocks, so it still holds.
        self.dominators.get(graph.shape(), |_| {})
    }
}
