//! Turns a function's tail calls of itself into a loop, and marks the other calls that need nothing of its frame.

use smallvec::SmallVec;
use vct_ir::support::table::Id;
use vct_ir::vir::{Block, CallFlags, Mode, Op, Row, Ty, Value};

use super::Changed;
use crate::ssa::analysis::World;
use crate::ssa::graph::Graph;

/// Whether no callee can have a pointer into this function's frame, or come back to it.
fn has_bare_frame(graph: &Graph, world: &World<'_>) -> bool {
    let signature = world.program.pools.signature(world.signature_of(world.function).expect("a function"));
    let has_slots = graph.floating_of_kind(Op::Slot).next().is_some();
    let uses_frame = |value: Value| match graph.op(value) {
        Op::StackAllocate | Op::VaStart | Op::FrameAddress | Op::ReturnAddress => true,
        Op::Call if graph.heads[value].returns_twice() => true,
        _ => has_slots && graph.operands(value).iter().any(|&operand| graph.op(operand) == Op::Slot),
    };
    signature.parameters.iter().all(|parameter| parameter.mode() != Mode::ByValue)
        && !graph.values().filter(|&value| graph.op(value).is_placed()).any(uses_frame)
}

/// The call at the end of a block whose result, or nothing, the function then returns.
fn final_call(graph: &Graph, block: Block) -> Option<Value> {
    let terminator = graph.terminator(block).some()?;
    let call = graph.previous(terminator).some().filter(|&call| graph.op(call) == Op::Call)?;
    let (exit, edge) = match (graph.op(terminator), graph.successors(block)) {
        (Op::Jump, &[edge]) => (graph.first_after_phis(edge.block), Some(edge)),
        _ => (terminator, None),
    };
    let on_this_path = |value: Value| match edge {
        Some(edge) if graph.op(value) == Op::Phi && graph.block_of(value) == edge.block => {
            graph.operands(value)[edge.index as usize]
        }
        _ => value,
    };
    (graph.op(exit) == Op::Return && graph.operands(exit).iter().all(|&result| on_this_path(result) == call))
        .then_some(call)
}

pub fn mark_tail_calls(graph: &mut Graph, world: &World<'_>) -> Changed {
    // On a call that must stay one, the mark would be a demand.
    let is_free = |&call: &Value| !graph.heads[call].call_flags().contains(CallFlags::NO_INLINE);
    let calls: SmallVec<[Value; 8]> =
        Block::range(graph.block_count()).filter_map(|block| final_call(graph, block)).filter(is_free).collect();
    if calls.is_empty() || !has_bare_frame(graph, world) {
        return Changed::No;
    }
    calls.into_iter().for_each(|call| graph.rows.heads[call].add_flags(CallFlags::TAIL));
    Changed::Yes
}

/// It leaves `Forward` operands.
pub fn loop_tail_recursion(graph: &mut Graph, world: &World<'_>) -> Changed {
    if !graph.has_floating(Row::address(world.function, 0)) {
        return Changed::No;
    }
    let is_recursive = |&call: &Value| world.exact_callee(graph, call) == Some(world.function);
    let calls: SmallVec<[Value; 4]> =
        Block::range(graph.block_count()).filter_map(|block| final_call(graph, block)).filter(is_recursive).collect();
    let is_replaceable = world.program.symbol(world.function).linkage.is_replaceable();
    if calls.is_empty() || is_replaceable || !has_bare_frame(graph, world) {
        return Changed::No;
    }
    let marker = graph.insert_before(graph.first(Block::ENTRY), Row::new(Op::Nop, Ty::VOID, []));
    let header = graph.split_after(marker);
    graph.remove(marker);
    graph.jump(Block::ENTRY, header);
    let parameters: SmallVec<[Value; 8]> = graph.floating_of_kind(Op::Parameter).collect();
    let phis: SmallVec<[(usize, Value); 8]> = (parameters.into_iter())
        .map(|parameter| {
            let (row, phi) = (graph.row(parameter), graph.add_phi(header, graph.ty(parameter)));
            graph.forward_unplaced(parameter, phi);
            let incoming = graph.floating(row);
            graph.rows.operands_mut(phi)[0] = incoming;
            (row.number(), phi)
        })
        .collect();
    for call in calls {
        let (block, arguments) = (graph.block_of(call), SmallVec::<[Value; 8]>::from_slice(&graph.operands(call)[1..]));
        graph.cut_off(call);
        graph.remove(graph.terminator(block));
        let edge = graph.jump(block, header);
        phis.iter().for_each(|&(index, phi)| graph.rows.operands_mut(phi)[edge] = arguments[index]);
    }
    Changed::Yes
}
