//! Removes instructions whose results nothing needs.
//!
//! Liveness spreads backwards from effects, so a cycle of phis that only feeds itself dies too. Most rows are younger
//! than their operands, so one sweep down the columns settles them, and a worklist takes the rest. A lifetime marker
//! keeps nothing alive, and goes when its slot does. An assumption is the same.

use vct_ir::support::table::{Column, List};
use vct_ir::vir::{Facts, Op, Properties, Value};

use super::Changed;
use crate::ssa::analysis::World;
use crate::ssa::graph::Graph;
use crate::ssa::remarks::Remarks;

scratch! {
    pub struct Scratch {
        /// Zero or one.
        live: Column<Value, u8>,
        pending: List<Value>,
        /// The rows that nothing had needed when the sweep passed them.
        doubtful: List<Value>,
    }
}

pub fn remove_dead_code(graph: &mut Graph, world: &World<'_>, remarks: &mut Remarks, scratch: &mut Scratch) -> Changed {
    let Scratch { live, pending, doubtful } = scratch;
    live.reset(graph.row_count(), 0);
    doubtful.clear();
    for value in graph.values().rev().filter(|&value| graph.heads[value].is_placed()) {
        if live[value] == 0 && !has_effect(graph, world, value) {
            doubtful.push(value);
            continue;
        }
        live[value] = 1;
        let mut next = Some(value);
        while let Some(user) = next {
            for &operand in graph.operands(user) {
                if operand > value && live[operand] == 0 {
                    pending.push(operand);
                }
                live[operand] = 1;
            }
            next = pending.pop();
        }
    }
    let mut changed = Changed::No;
    for &value in doubtful.iter().filter(|&&value| live[value] == 0) {
        match graph.op(value) {
            Op::LifetimeStart | Op::LifetimeEnd if live[graph.operand(value, 0)] != 0 => continue,
            Op::Assume if graph.operands(value).iter().all(|&it| live[it] != 0 || is_given(graph, it)) => continue,
            Op::Call => remarks.note(graph.origins[value], || "removed a call: it has no effect or use".to_owned()),
            _ => {}
        }
        graph.remove(value);
        changed = Changed::Yes;
    }
    changed
}

fn is_given(graph: &Graph, value: Value) -> bool {
    matches!(graph.op(value), Op::Const | Op::Parameter)
}

#[inline]
pub fn has_effect(graph: &Graph, world: &World<'_>, value: Value) -> bool {
    match graph.op(value) {
        Op::Load => graph.row(value).is_volatile(),
        Op::Call => !world.call_facts(graph, value).contains(Facts::NO_WRITE | Facts::RETURNS),
        Op::LifetimeStart | Op::LifetimeEnd | Op::Assume => false,
        op => op.has(Properties::EFFECT),
    }
}
