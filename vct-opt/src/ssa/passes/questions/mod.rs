//! Answers what a program asks of its compiler: `IsConstant` and `ObjectSize`.
//!
//! "I do not know" is always a right answer, but a wrapper only learns the real one once it is inlined. So a function
//! first answers what it can, and keeps a copy with the other questions still open for its callers to inline. Its own
//! code then gets the final answers. That happens at every level, since no back end has these opcodes.
//!
//! The arm that an answer rules out may call a function that does not exist, or give a variable to assembly that wants
//! a literal. So the branches that the answers decide are folded here, and not left to a pass that may be off.

mod object_size;

use vct_ir::vir::{Block, Op, Row, Ty, Value};

use super::Changed;
use crate::ssa::analysis::evaluate_word;
use crate::ssa::analysis::{Analyses, World};
use crate::ssa::graph::Graph;

/// What becomes of a question that has no sure answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    StaysOpen,
    IsSettled,
}

pub fn has_questions(graph: &Graph) -> bool {
    // Nothing stops early, so that the test is made on many rows at once.
    graph.heads.rows().iter().fold(false, |found, head| found | matches!(head.op(), Op::IsConstant | Op::ObjectSize))
}

/// Returns whether any was answered. It accepts and leaves `Forward` operands.
pub fn answer_questions(graph: &mut Graph, analyses: &mut Analyses, world: &World<'_>, doubt: Doubt) -> Changed {
    let mut changed = Changed::No;
    for &block in analyses.prune(graph).reverse_postorder() {
        if block != Block::ENTRY && graph.predecessors(block).is_empty() {
            graph.remove_block(block);
        }
        let mut next = graph.first(block);
        while let Some(value) = next.some() {
            graph.resolve_operands(value);
            graph.origin = graph.origins[value];
            if !matches!(graph.op(value), Op::IsConstant | Op::ObjectSize) {
                fold(graph, block, value);
            } else if let Some(answer) = answer(graph, world, value, doubt) {
                graph.replace(value, answer);
                changed = Changed::Yes;
            }
            next = graph.next(value);
        }
    }
    analyses.prune(graph);
    graph.note_address_flow();
    changed
}

fn answer(graph: &mut Graph, world: &World<'_>, question: Value, doubt: Doubt) -> Option<Value> {
    let row = graph.row(question);
    let known = match row.op() {
        Op::IsConstant => is_literal(graph, row.operand(0)).then(|| graph.constant(Ty::BOOL, 1)),
        _ => object_size::answer(graph, world, question, doubt),
    };
    known.or_else(|| (doubt == Doubt::IsSettled).then(|| graph.constant(row.ty(), row.answer_if_unknown())))
}

fn is_literal(graph: &Graph, value: Value) -> bool {
    match graph.op(value) {
        Op::BuildVector => graph.operands(value).iter().all(|&lane| is_literal(graph, lane)),
        op => matches!(op, Op::Const | Op::WideConst),
    }
}

/// Carries the answers as far as the branches that they decide.
fn fold(graph: &mut Graph, block: Block, value: Value) {
    let row = graph.row(value);
    let first = graph.operands(value).first().copied();
    let Some((first, bits)) = first.and_then(|first| Some((first, graph.constant_bits(first)?))) else { return };
    match row.op() {
        Op::Branch => graph.fold_to_jump(block, usize::from(bits == 0)),
        Op::Switch => graph.fold_to_jump(block, graph.successor_for(value, bits)),
        Op::Select => graph.replace(value, row.operand(if bits == 0 { 2 } else { 1 })),
        Op::Phi if graph.operands(value).iter().all(|&operand| operand == first) => graph.replace(value, first),
        _ => {
            if let Some(bits) = integer_result(graph, row) {
                let constant = graph.constant(row.ty(), bits);
                graph.replace(value, constant);
            }
        }
    }
}

fn integer_result(graph: &Graph, row: Row) -> Option<u64> {
    let bits_of = |index| {
        Some(row.operand(index)).filter(|&it| graph.ty(it).is_narrow_int()).and_then(|it| graph.constant_bits(it))
    };
    row.ty().is_narrow_int().then(|| evaluate_word(graph, row, bits_of))?
}
