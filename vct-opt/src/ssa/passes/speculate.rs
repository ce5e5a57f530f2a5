//! Turns a branch whose arms do little, and meet again at once, into selects.

use vct_ir::vir::{Block, Link, Op, Properties, Row, Value};

use super::Changed;
use super::sink_stores::sink_stores;
use crate::ssa::analysis::Analyses;
use crate::ssa::graph::Graph;

/// The most rows that both arms together may have.
const MOST_ROWS: usize = 3;
/// The most rows and selects together.
const MOST_WORK: usize = 5;

/// One way from the branch to the join.
#[derive(Clone, Copy)]
struct Arm {
    /// `None` where the branch leads straight to the join.
    block: Option<Block>,
    exit: Link,
    rows: usize,
}

/// It leaves `Forward` operands.
pub fn form_selects(graph: &mut Graph, analyses: &mut Analyses) -> Changed {
    let mut changed = Changed::No;
    let order = analyses.prune(graph).reverse_postorder();
    order.iter().for_each(|&block| changed |= sink_stores(graph, block).is_some().into());
    // Backwards, so that an inner choice is a select by the time the outer one is considered.
    for &block in order.iter().rev() {
        if !graph.is_empty(block) && graph.op(graph.terminator(block)) == Op::Branch {
            changed |= flatten(graph, block).is_some().into();
        }
    }
    changed
}

fn flatten(graph: &mut Graph, block: Block) -> Option<()> {
    let branch = graph.terminator(block);
    let [then, otherwise] = [0, 1].map(|index| arm(graph, graph.successors(block)[index]));
    let direct = |index: usize| Arm { block: None, exit: graph.successors(block)[index], rows: 0 };
    let candidates = [
        then.zip(otherwise),
        then.map(|then| (then, direct(1))),
        otherwise.map(|otherwise| (direct(0), otherwise)),
        Some((direct(0), direct(1))),
    ];
    let (then, otherwise) =
        candidates.into_iter().flatten().find(|(then, otherwise)| then.exit.block == otherwise.exit.block)?;
    let (join, rows) = (then.exit.block, then.rows + otherwise.rows);
    let choices = |graph: &Graph, phi: Value| {
        [then, otherwise].map(|arm| graph.resolve(graph.operands(phi)[arm.exit.index as usize]))
    };
    let mut work = rows;
    for phi in graph.phis(join).filter(|&phi| choices(graph, phi)[0] != choices(graph, phi)[1]) {
        let ty = graph.ty(phi);
        work += if ty.is_narrow_int() || ty.is_pointer() { 1 } else { 2 };
        if work > MOST_WORK || ty.is_vector() || ty.bits() > 64 {
            return None;
        }
    }
    // A hint says that the branch predicts well.
    if rows > MOST_ROWS || join == block || work > 0 && !graph.heads[branch].hint().is_empty() {
        return None;
    }
    for arm in [then, otherwise].into_iter().filter_map(|arm| arm.block) {
        while graph.first(arm) != graph.terminator(arm) {
            graph.speculate_before(graph.first(arm), branch);
        }
    }
    graph.origin = graph.origins[branch];
    graph.for_each_phi(join, |graph, phi| {
        let [first, second] = choices(graph, phi);
        if first != second {
            let select = graph
                .insert_before(branch, Row::new(Op::Select, graph.ty(phi), [graph.operand(branch, 0), first, second]));
            graph.rows.operands_mut(phi)[then.exit.index as usize] = select;
        }
    });
    graph.fold_to_jump(block, 0);
    if let Some(arm) = otherwise.block {
        graph.remove_block(arm);
    }
    if then.block.is_some() {
        graph.merge_with_successor(block);
    }
    if graph.predecessors(join).len() == 1 && graph.rows_of(join).nth(2 * MOST_WORK).is_none() {
        graph.merge_with_successor(block);
    }
    Some(())
}

/// The arm that starts with `edge`, if its rows can run whether or not the edge is taken.
fn arm(graph: &Graph, edge: Link) -> Option<Arm> {
    let &[exit] = graph.successors(edge.block) else { return None };
    if graph.predecessors(edge.block).len() != 1 {
        return None;
    }
    let mut rows = 0;
    for value in graph.rows_of(edge.block).take(3 * MOST_ROWS) {
        rows += match graph.op(value) {
            Op::Jump => return Some(Arm { block: Some(edge.block), exit, rows }),
            Op::Trunc | Op::PtrToInt | Op::IntToPtr => 0,
            op if is_cheap(op) && graph.ty(value).bits() <= 64 && !graph.ty(value).is_vector() => 1,
            _ => return None,
        };
    }
    None
}

fn is_cheap(op: Op) -> bool {
    let is_slow = op.has(Properties::TRAPS) || (Op::FDiv..=Op::Pow).contains(&op) && !matches!(op, Op::FNeg | Op::FAbs);
    op.has(Properties::PURE) && !is_slow && !matches!(op, Op::Popcount | Op::BitReverse | Op::FToSSat | Op::FToUSat)
}
