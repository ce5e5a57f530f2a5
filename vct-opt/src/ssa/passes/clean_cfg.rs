//! Tidies the control-flow graph: skips blocks that only jump, simplifies branches, and merges straight lines.

use vct_ir::support::table::{List, Span, StampedMap};
use vct_ir::vir::{Block, Link, Op, Predicate, Row, Ty, Value};

use super::Changed;
use crate::ssa::analysis::{Analyses, Order};
use crate::ssa::graph::Graph;

/// Skipping a block gives each phi of its target an operand for each of its predecessors. This bounds the product.
const MOST_NEW_OPERANDS: usize = 256;

scratch! {
    pub struct Scratch {
        first_edge_to: StampedMap<Block, u32>,
        /// For each successor of a switch, its index once the redundant ones are gone.
        renumbered: List<u32>,
        is_kept: List<bool>,
    }
}

/// It leaves `Forward` operands.
pub fn clean_cfg(graph: &mut Graph, analyses: &mut Analyses, scratch: &mut Scratch) -> Changed {
    let before = graph.shape();
    let order = analyses.prune(graph);
    // Backwards, so that an edge goes straight to the end of a chain of empty blocks.
    for &block in order.reverse_postorder().iter().rev() {
        match graph.op(graph.terminator(block)) {
            Op::Branch => simplify_branch(graph, block),
            Op::Switch => simplify_switch(graph, block, scratch),
            _ => {}
        }
        skip_if_empty(graph, order, block);
    }
    for &block in &order.reverse_postorder()[1..] {
        if graph.predecessors(block).is_empty() {
            graph.remove_block(block);
        }
    }
    for &block in order.reverse_postorder() {
        while let &[Link { block: next, .. }] = graph.successors(block)
            && next != block
            && graph.predecessors(next).len() == 1
            && graph.op(graph.terminator(block)) == Op::Jump
            && !order.goes_back(block, next)
        {
            graph.merge_with_successor(block);
        }
    }
    (graph.shape() != before).into()
}

/// Whether two edges out of one block do the same thing.
fn are_alike(graph: &Graph, one: Link, other: Link) -> bool {
    one.block == other.block
        && graph
            .phis(one.block)
            .all(|phi| graph.operands(phi)[one.index as usize] == graph.operands(phi)[other.index as usize])
}

#[inline]
pub(super) fn is_dead_end(graph: &Graph, block: Block) -> bool {
    graph.op(graph.terminator(block)) == Op::Unreachable && graph.first_after_phis(block) == graph.terminator(block)
}

fn simplify_branch(graph: &mut Graph, block: Block) {
    let (then, otherwise) = (graph.successors(block)[0], graph.successors(block)[1]);
    if are_alike(graph, then, otherwise) || is_dead_end(graph, otherwise.block) {
        graph.fold_to_jump(block, 0);
    } else if is_dead_end(graph, then.block) {
        graph.fold_to_jump(block, 1);
    }
}

fn simplify_switch(graph: &mut Graph, block: Block, scratch: &mut Scratch) {
    let (Scratch { first_edge_to, renumbered, is_kept }, switch) = (scratch, graph.terminator(block));
    first_edge_to.clear();
    renumbered.clear();
    is_kept.clear();
    let (edges, mut kept) = (graph.successors(block), 0);
    for (index, &edge) in edges.iter().enumerate() {
        let twin = first_edge_to.get(edge.block).filter(|&first| are_alike(graph, edges[first as usize], edge));
        first_edge_to.insert_if_absent(edge.block, index as u32);
        renumbered.push(twin.map_or(kept, |twin| renumbered[twin as usize]));
        is_kept.push(twin.is_none());
        kept += u32::from(twin.is_none());
    }
    let (row, mut length) = (graph.row(switch), 0);
    let start = row.case_list().start;
    for index in row.case_list().range() {
        let mut case = graph.cases[index];
        case.successor = renumbered[case.successor as usize];
        if case.successor != 0 {
            graph.rows.cases[start as usize + length] = case;
            length += 1;
        }
    }
    graph.rows.set_row(switch, row.with_case_list(Span { start, len: length as u32 }));
    if is_kept.contains(&false) {
        graph.retain_successors(block, |index| is_kept[index]);
    }
    match *graph.cases_of(switch) {
        [] => graph.fold_to_jump(block, 0),
        [only] if kept == 2 => {
            graph.origin = graph.origins[switch];
            let constant = graph.constant(graph.ty(row.operand(0)), only.value());
            let differs = graph.insert_before(switch, Row::compare(Predicate::NE, row.operand(0), constant));
            graph.rows.set_row(switch, Row::new(Op::Branch, Ty::VOID, [differs]));
            simplify_branch(graph, block);
        }
        // The default cannot be taken, so one test tells the two cases apart.
        [first, _] if kept == 3 && is_dead_end(graph, graph.successors(block)[0].block) => {
            graph.origin = graph.origins[switch];
            let constant = graph.constant(graph.ty(row.operand(0)), first.value());
            let predicate = if first.successor == 1 { Predicate::EQ } else { Predicate::NE };
            let is_first = graph.insert_before(switch, Row::compare(predicate, row.operand(0), constant));
            graph.retain_successors(block, |index| index > 0);
            graph.rows.set_row(switch, Row::new(Op::Branch, Ty::VOID, [is_first]));
        }
        _ => {}
    }
}

/// Sends the predecessors of a block that has nothing but phis and a jump straight to its target.
fn skip_if_empty(graph: &mut Graph, order: &Order, block: Block) {
    let &[Link { block: target, .. }] = graph.successors(block) else { return };
    if block == Block::ENTRY || target == block || graph.op(graph.first_after_phis(block)) != Op::Jump {
        return;
    }
    let predecessors = graph.predecessors(block).len();
    // If there is another way to its one successor, a block has no users of its phis but the phis there.
    let is_other_entry = |edge: &Link| edge.block != block && !order.goes_back(edge.block, target);
    if graph.has_phis(block) && !graph.predecessors(target).iter().take(4).any(is_other_entry) {
        return;
    }
    let joins_edges_to_loop =
        || graph.predecessors(target).iter().take(4).any(|edge| order.goes_back(edge.block, target));
    if predecessors > 1 && (joins_edges_to_loop() || graph.phis(target).count() * predecessors > MOST_NEW_OPERANDS) {
        return;
    }
    while let Some(&edge) = graph.predecessors(block).last() {
        let (own, old) = (graph.predecessors(block).len() - 1, graph.successors(block)[0].index as usize);
        let through = |graph: &Graph, value: Value| match graph.op(value) {
            Op::Phi if graph.block_of(value) == block => graph.operands(value)[own],
            _ => value,
        };
        graph.redirect_with(edge, target, |graph, phi| through(graph, graph.operands(phi)[old]));
    }
    graph.retain_successors(block, |_| false);
}
