//! Moves a loop's test from its top to its bottom, by copying the header for the way in.
//!
//! Each round then takes one branch instead of two, and the body is known to run once the loop is entered, which is
//! what lets loads leave it.

use smallvec::SmallVec;
use vct_ir::config::Budget;
use vct_ir::vir::Op;

use super::{add_preheader, entries, is_exiting, preheader};
use crate::ssa::analysis::{Analyses, World};
use crate::ssa::form::{Duplicator, Variables, cost_of_copy};
use crate::ssa::graph::Graph;
use crate::ssa::passes::Changed;

/// It leaves `Forward` operands.
pub fn rotate_loops(
    graph: &mut Graph,
    analyses: &mut Analyses,
    variables: &mut Variables,
    duplicator: &mut Duplicator,
    world: &World<'_>,
) -> Changed {
    let (_, loops) = analyses.loops(graph);
    let limit = world.config.budget(Budget::RotateSize) as u32;
    let is_candidate = |&this: &_| {
        let header = loops.header(this);
        let mut latches = graph.predecessors(header).iter().filter(|edge| loops.contains(this, edge.block));
        graph.op(graph.terminator(header)) == Op::Branch
            && is_exiting(graph, loops, this, header)
            && !latches.all(|latch| is_exiting(graph, loops, this, latch.block))
            && graph.successors(header).iter().all(|edge| edge.block != header)
            && cost_of_copy(graph, header, limit).is_some()
    };
    // Outer and earlier loops first: a block added for one is then never inside a loop that is still to come.
    let plans: SmallVec<[_; 8]> = loops.all().rev().map(|this| (this, is_candidate(&this))).collect();
    for &(this, rotates) in &plans {
        // Giving each loop its preheader here lets the passes that follow share the dominators that the repair needs.
        if !rotates {
            if preheader(graph, loops, this).is_none() {
                add_preheader(graph, loops, this);
            }
            continue;
        }
        let header = loops.header(this);
        let inside = usize::from(!loops.contains(this, graph.successors(header)[0].block));
        if graph.predecessors(graph.successors(header)[inside].block).len() > 1 {
            graph.split_edge(header, inside);
        }
        let entries = entries(graph, loops, this);
        let guard = duplicator.copy_block(graph, header, &entries, None);
        graph.split_edge(guard, inside);
    }
    duplicator.repair(graph, analyses, variables, &world.program.pools);
    plans.iter().any(|&(_, rotates)| rotates).into()
}
