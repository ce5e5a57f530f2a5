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
    final_row(graph, block, |op| op == Op::Call)
}

/// The bits that an operation leaves alone, if the order in which it gathers integers does not matter.
fn neutral_of(op: Op) -> Option<u64> {
    match op {
        Op::Add | Op::Or | Op::Xor => Some(0),
        Op::Mul => Some(1),
        Op::And => Some(u64::MAX),
        _ => None,
    }
}

/// A call whose result is combined with an earlier value and then returned, with the row that combines them.
fn gathered_call(graph: &Graph, block: Block) -> Option<(Value, Value)> {
    let last = final_row(graph, block, |op| neutral_of(op).is_some()).filter(|&last| graph.ty(last).is_narrow_int())?;
    let call = graph.previous(last).some().filter(|&call| graph.op(call) == Op::Call)?;
    (graph.operands(last).iter().filter(|&&operand| operand == call).count() == 1).then_some((call, last))
}

/// The row at the end of a block whose value, or nothing, the function then returns.
fn final_row(graph: &Graph, block: Block, is_wanted: impl Fn(Op) -> bool) -> Option<Value> {
    let terminator = graph.terminator(block).some()?;
    let last = graph.previous(terminator).some().filter(|&last| is_wanted(graph.op(last)))?;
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
    (graph.op(exit) == Op::Return && graph.operands(exit).iter().all(|&result| on_this_path(result) == last))
        .then_some(last)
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

/// A result that is only added to, or the like, is gathered on the way down instead. It leaves `Forward` operands.
pub fn loop_tail_recursion(graph: &mut Graph, world: &World<'_>) -> Changed {
    if !graph.has_floating(Row::address(graph.pointer, world.function, 0)) {
        return Changed::No;
    }
    let is_recursive = |&call: &Value| world.exact_callee(graph, call) == Some(world.function);
    let blocks = Block::range(graph.block_count());
    let plain = blocks.clone().filter_map(|block| Some((final_call(graph, block)?, Value::NONE)));
    let mut gathered: SmallVec<[_; 4]> = blocks.filter_map(|block| gathered_call(graph, block)).collect();
    gathered.retain(|(call, _)| is_recursive(call) && graph.ty(*call) != Ty::VOID);
    let gathering = gathered.first().map(|&(_, last)| Row::new(graph.op(last), graph.ty(last), []));
    gathered.retain(|(_, last)| Some(graph.op(*last)) == gathering.map(|row| row.op()));
    let calls: SmallVec<[_; 4]> = plain.filter(|(call, _)| is_recursive(call)).chain(gathered).collect();
    let has_handover = || graph.values().any(|value| graph.heads[value].is_handover());
    let is_replaceable = world.program.symbol(world.function).linkage.is_replaceable();
    if calls.is_empty() || is_replaceable || !has_bare_frame(graph, world) || gathering.is_some() && has_handover() {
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
    let total = gathering.map(|row| {
        let (phi, neutral) =
            (graph.add_phi(header, row.ty()), graph.constant(row.ty(), neutral_of(row.op()).unwrap_or(0)));
        graph.rows.operands_mut(phi)[0] = neutral;
        (phi, row.with_operand(0, phi))
    });
    for (call, last) in calls {
        let (block, arguments) = (graph.block_of(call), SmallVec::<[Value; 8]>::from_slice(&graph.operands(call)[1..]));
        let so_far = total.map(|(phi, gather)| {
            let other =
                last.some().and_then(|last| graph.operands(last).iter().copied().find(|&operand| operand != call));
            (phi, other.map_or(phi, |other| graph.insert_before(call, gather.with_operand(1, other))))
        });
        graph.cut_off(call);
        graph.remove(graph.terminator(block));
        let edge = graph.jump(block, header);
        let passed = phis.iter().map(|&(index, phi)| (phi, arguments[index]));
        passed.chain(so_far).for_each(|(phi, value)| graph.rows.operands_mut(phi)[edge] = value);
    }
    if let Some((_, gather)) = total {
        gather_at_returns(graph, gather);
    }
    Changed::Yes
}

/// `gather` lacks its second operand.
fn gather_at_returns(graph: &mut Graph, gather: Row) {
    for block in Block::range(graph.block_count()) {
        if let Some(exit) = graph.terminator(block).some().filter(|&exit| graph.op(exit) == Op::Return) {
            graph.origin = graph.origins[exit];
            let result = graph.insert_before(exit, gather.with_operand(1, graph.operands(exit)[0]));
            graph.rows.operands_mut(exit)[0] = result;
        }
    }
}
