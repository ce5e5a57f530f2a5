//! The passes over natural loops, and the shape that they rely on.

pub mod hoist;
pub mod reduce_strength;
pub mod rotate;
pub mod unroll;
pub mod vectorise;
pub mod widen;

use smallvec::SmallVec;
use vct_ir::vir::{Block, Link, Op, Value};

use crate::ssa::analysis::{Analyses, Loop, Loops};
use crate::ssa::graph::Graph;

/// Gives every loop one entry edge, from a block that does nothing but jump there, and removes the phis that choose
/// nothing. It accepts and leaves `Forward` operands.
pub fn prepare_loops(graph: &mut Graph, analyses: &mut Analyses) {
    let (dominators, loops) = analyses.loops(graph);
    for &block in dominators.reverse_postorder() {
        graph.for_each_phi(block, remove_if_trivial);
    }
    // Outer loops first: a block added for one is then never inside a loop that is still to come.
    for this in loops.all().rev().filter(|&this| preheader(graph, loops, this).is_none()).collect::<SmallVec<[_; 8]>>()
    {
        add_preheader(graph, loops, this);
    }
}

/// Rotation and threading leave such a phi in a block whose other entries they have taken away. It would hide a
/// counter's step, and make what passes through it seem to change in the loop.
fn remove_if_trivial(graph: &mut Graph, phi: Value) {
    let mut operands = graph.operands(phi).iter().map(|&operand| graph.resolve(operand));
    if let Some(first) = operands.next()
        && operands.all(|operand| operand == first)
    {
        graph.replace(phi, first);
    }
}

fn add_preheader(graph: &mut Graph, loops: &Loops, of: Loop) {
    match *entries(graph, loops, of) {
        [only] => _ = graph.split_edge(only.block, only.index as usize),
        ref several => _ = gather(graph, loops.header(of), several),
    }
}

/// Routes `edges`, which lead to `target`, through a new block.
fn gather(graph: &mut Graph, target: Block, edges: &[Link]) -> Block {
    let (block, phis): (_, SmallVec<[Value; 8]>) = (graph.add_block(), graph.phis(target).collect());
    let index = graph.jump(block, target);
    for &phi in phis.iter().rev() {
        let gathered = graph.add_phi(block, graph.ty(phi));
        graph.rows.operands_mut(phi)[index] = gathered;
    }
    for &edge in edges {
        let (mut phis, old) = (phis.iter(), graph.successors(edge.block)[edge.index as usize].index as usize);
        graph.redirect_with(edge, block, |graph, _| graph.operands(*phis.next().expect("one for each phi"))[old]);
    }
    block
}

/// The edges that enter a loop from outside.
fn entries(graph: &Graph, loops: &Loops, of: Loop) -> SmallVec<[Link; 4]> {
    graph.predecessors(loops.header(of)).iter().copied().filter(|edge| !loops.contains(of, edge.block)).collect()
}

fn preheader(graph: &Graph, loops: &Loops, of: Loop) -> Option<Block> {
    match *entries(graph, loops, of) {
        [only] if graph.op(graph.terminator(only.block)) == Op::Jump => Some(only.block),
        _ => None,
    }
}

fn is_exiting(graph: &Graph, loops: &Loops, of: Loop, block: Block) -> bool {
    graph.successors(block).iter().any(|edge| !loops.contains(of, edge.block))
}
