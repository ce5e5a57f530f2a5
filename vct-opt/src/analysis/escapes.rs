//! Which stack objects and pointer parameters have their address kept somewhere that cannot be followed.
//!
//! An address that goes into a phi, a select or an integer counts as escaping, so any pointer to an object that does
//! not escape is visibly made from it by offsets alone.

use vct_ir::table::{Column, IdSet};
use vct_ir::vir::{Op, ParameterFacts, Ty, Value};

use super::Dominators;
use crate::graph::Graph;
use crate::passes::World;

scratch! {
    pub struct Escapes {
        /// The slot or parameter that an address is made from.
        roots: Column<Value, Value>,
        escaped: IdSet<Value>,
    }
}

impl Escapes {
    /// Whether a slot, or a parameter if those were followed, was seen and does not escape.
    #[inline]
    pub fn is_private(&self, root: Value) -> bool {
        self.roots.get(root) == Some(&root) && !self.escaped.contains(root)
    }

    /// Follows the slots.
    pub fn find(&mut self, graph: &Graph, dominators: &Dominators, world: &World<'_>) {
        self.follow(graph, dominators, world, Op::Slot);
    }

    /// Follows the floating pointers with opcode `kind`.
    pub fn follow(&mut self, graph: &Graph, dominators: &Dominators, world: &World<'_>, kind: Op) {
        self.escaped.clear();
        self.roots.clear();
        let mut roots = graph.floating_of_kind(kind).filter(|&value| graph.ty(value) == Ty::PTR).peekable();
        if roots.peek().is_none() {
            return;
        }
        self.roots.reset(graph.row_count(), Value::NONE);
        roots.for_each(|root| self.roots[root] = root);
        let mut has_phis = false;
        for value in dominators.preorder().iter().flat_map(|&block| graph.rows_of(block)) {
            let op = graph.op(value);
            has_phis |= op == Op::Phi;
            for (index, &operand) in graph.operands(value).iter().enumerate() {
                let Some(root) = self.roots[graph.resolve(operand)].some() else { continue };
                let is_harmless = match op {
                    Op::Offset | Op::Index => {
                        self.roots[value] = root;
                        true
                    }
                    Op::Store => index == 0,
                    Op::Load
                    | Op::Copy
                    | Op::Move
                    | Op::Fill
                    | Op::LifetimeStart
                    | Op::LifetimeEnd
                    | Op::Prefetch
                    | Op::Compare => true,
                    Op::Call => {
                        index > 0 && world.argument_facts(graph, value, index - 1).contains(ParameterFacts::NO_ESCAPE)
                    }
                    _ => false,
                };
                if !is_harmless {
                    self.escaped.insert(root);
                }
            }
        }
        // A phi may name an address that comes later in the walk.
        for phi in dominators.preorder().iter().filter(|_| has_phis).flat_map(|&block| graph.phis(block)) {
            for root in graph.operands(phi).iter().filter_map(|&operand| self.roots[graph.resolve(operand)].some()) {
                self.escaped.insert(root);
            }
        }
    }
}
