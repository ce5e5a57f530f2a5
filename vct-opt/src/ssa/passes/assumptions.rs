//! Makes a last use of the `Assume` rows and removes them. Only inlining and the passes just after it know them.

use vct_ir::support::table::Id;
use vct_ir::vir::{Block, Op, Properties, Row, Ty, Value, evaluate};

use crate::ssa::graph::Graph;

pub fn has_assumptions(graph: &Graph) -> bool {
    graph.may_assume && graph.heads.rows().iter().any(|head| head.op() == Op::Assume)
}

pub fn drop_assumptions(graph: &mut Graph) {
    for value in Value::range(graph.row_count()) {
        if graph.op(value) == Op::Assume {
            graph.remove(value);
        }
    }
}

/// Sends to `Unreachable` each edge that gives a phi a constant which its block goes on to rule out.
pub fn cut_contradicted_edges(graph: &mut Graph) {
    graph.resolve_all();
    for block in Block::range(graph.block_count()) {
        let mut next = if graph.has_phis(block) { graph.first_after_phis(block) } else { Value::NONE };
        // Whatever has an effect may stop the program before it comes to the assumption.
        while let Some(row) = next.some().map(|value| graph.row(value))
            && (row.op() == Op::Assume || !row.op().has(Properties::EFFECT | Properties::TRAPS))
        {
            if row.op() == Op::Assume {
                graph.origin = graph.origins[next];
                cut_edges_against(graph, block, row);
            }
            next = graph.next(next);
        }
    }
}

fn cut_edges_against(graph: &mut Graph, block: Block, assumption: Row) {
    let (phi, bound) = (assumption.operand(0), assumption.operand(1));
    let Some(bits) = graph.constant_bits(bound).filter(|_| graph.op(phi) == Op::Phi && graph.block_of(phi) == block)
    else {
        return;
    };
    let comparison = Row::compare(assumption.predicate(), phi, bound);
    // Backwards, since the last edge takes the place of one that goes.
    for index in (0..graph.predecessors(block).len()).rev() {
        let (edge, arriving) = (graph.predecessors(block)[index], graph.constant_bits(graph.operands(phi)[index]));
        if arriving.and_then(|it| evaluate(comparison, graph.ty(phi), [it.into(), bits.into(), 0])) == Some(0)
            && graph.op(graph.terminator(edge.block)) != Op::IndirectJump
        {
            let dead_end = graph.add_block();
            graph.append(dead_end, Row::new(Op::Unreachable, Ty::VOID, []));
            graph.redirect(edge.block, edge.index as usize, dead_end);
        }
    }
}
