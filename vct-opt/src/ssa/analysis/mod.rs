//! What passes ask about a function and the module round it. An answer about the function is scratch that a worker
//! keeps, and is recomputed when stale.

mod alias;
mod checked_functions;
mod constants;
mod dominators;
mod escapes;
mod evaluate;
mod functions;
mod induction;
mod inlinings;
mod loops;
mod order;
mod world;

pub(crate) use alias::{Aliasing, Base, Location, object_of, split_offset};
pub(crate) use checked_functions::{CheckedFunction, Written};
pub(crate) use constants::{Constant, constant_at, constant_string};
pub use dominators::Dominators;
pub(crate) use escapes::{Escapes, SlotEscapes};
pub(crate) use evaluate::{evaluate_pure, evaluate_word};
pub(crate) use functions::{Effects, Entry, Functions, Summary};
pub use induction::{Canonical, Counter, Evolution, Evolutions, Recurrence, Terms};
pub use inlinings::Inlinings;
pub use loops::{Loop, Loops};
pub use order::Order;
use vct_ir::support::arena::Arena;
use vct_ir::support::table::{Guarded, Id};
use vct_ir::vir::Block;
pub(crate) use world::{LibraryFunction, World};

use crate::ssa::graph::Graph;

/// The analyses of one graph's shape.
pub struct Analyses {
    order: Guarded<Order>,
    dominators: Guarded<Dominators>,
    loops: Guarded<Loops>,
    pruned: Guarded<()>,
}

impl Analyses {
    pub fn new(arena: &Arena) -> Analyses {
        Analyses {
            order: Guarded::new(Order::new(arena)),
            dominators: Guarded::new(Dominators::new(arena)),
            loops: Guarded::new(Loops::new(arena)),
            pruned: Guarded::new(()),
        }
    }

    pub fn order(&mut self, graph: &Graph) -> &Order {
        self.order.get(graph.shape(), |order| order.compute(graph))
    }

    pub fn dominators(&mut self, graph: &Graph) -> &Dominators {
        let order = self.order.get(graph.shape(), |order| order.compute(graph));
        self.dominators.get(graph.shape(), |dominators| dominators.compute(graph, order))
    }

    /// Removes the blocks that cannot be reached, and returns the dominators and the loops of the rest.
    pub fn loops(&mut self, graph: &mut Graph) -> (&Dominators, &Loops) {
        self.prune(graph);
        let order = self.order.get(graph.shape(), |order| order.compute(graph));
        let dominators = self.dominators.get(graph.shape(), |dominators| dominators.compute(graph, order));
        (dominators, self.loops.get(graph.shape(), |loops| loops.compute(graph, dominators)))
    }

    /// Removes the blocks that cannot be reached, and returns the order of the rest.
    pub fn prune(&mut self, graph: &mut Graph) -> &Order {
        let order = self.order.get(graph.shape(), |order| order.compute(graph));
        self.pruned.get(graph.shape(), |()| {
            for block in Block::range(graph.block_count()) {
                if !order.is_reachable(block) && !graph.is_empty(block) {
                    graph.remove_block(block);
                }
            }
        });
        // The order only ever described reachable blocks, so it still holds.
        self.pruned.get(graph.shape(), |()| {});
        self.order.get(graph.shape(), |_| {})
    }

    /// Removes the blocks that cannot be reached, and returns the dominators of the rest.
    pub fn pruned_dominators(&mut self, graph: &mut Graph) -> &Dominators {
        self.prune(graph);
        self.dominators(graph)
    }
}
