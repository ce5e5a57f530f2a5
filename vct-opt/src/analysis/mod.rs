//! What passes ask about a function. Each answer is scratch that a worker keeps, and is recomputed when stale.

mod alias;
mod constants;
mod dominators;
mod escapes;
mod loops;

pub(crate) use alias::{Aliasing, Base, Location, object_of, split_offset};
pub(crate) use constants::{Constant, constant_at, constant_string};
pub use dominators::Dominators;
pub(crate) use escapes::Escapes;
pub use loops::{Loop, Loops};
use vct_ir::arena::Arena;
use vct_ir::table::{Guarded, Id};
use vct_ir::vir::Block;

use crate::graph::Graph;

/// The analyses of one graph's shape.
pub struct Analyses {
    dominators: Guarded<Dominators>,
    loops: Guarded<Loops>,
}

impl Analyses {
    pub fn new(arena: &Arena) -> Analyses {
        Analyses { dominators: Guarded::new(Dominators::new(arena)), loops: Guarded::new(Loops::new(arena)) }
    }

    pub fn dominators(&mut self, graph: &Graph) -> &Dominators {
        self.dominators.get(graph.shape(), |dominators| dominators.compute(graph))
    }

    /// Removes the blocks that cannot be reached, and returns the dominators and the loops of the rest.
    pub fn loops(&mut self, graph: &mut Graph) -> (&Dominators, &Loops) {
        self.prune(graph);
        let dominators = self.dominators.get(graph.shape(), |dominators| dominators.compute(graph));
        (dominators, self.loops.get(graph.shape(), |loops| loops.compute(graph, dominators)))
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
