//! Removes instructions whose results nothing needs.
//!
//! Liveness spreads backwards from effects, so a cycle of phis that only feeds itself dies too. A lifetime marker
//! keeps nothing alive, and goes when its slot does.

use vct_ir::table::{Id, IdSet, List};
use vct_ir::vir::{Block, Facts, Op, Properties, Value};

use super::{Changed, Function, World};
use crate::graph::Graph;

scratch! {
    pub struct Scratch {
        live: IdSet<Value>,
        pending: List<Value>,
        /// The rows that have no effect of their own.
        doubtful: List<Value>,
    }
}

pub fn remove_dead_code(Function { graph, world, .. }: &mut Function<'_>, scratch: &mut Scratch) -> Changed {
    let Scratch { live, pending, doubtful } = scratch;
    live.clear();
    doubtful.clear();
    for value in Block::range(graph.block_count()).flat_map(|block| graph.rows_of(block)) {
        if !has_effect(graph, world, value) {
            doubtful.push(value);
        } else if live.insert(value) {
            pending.push(value);
            while let Some(user) = pending.pop() {
                pending.extend(graph.operands(user).iter().copied().filter(|&operand| live.insert(operand)));
            }
        }
    }
    let mut changed = Changed::No;
    for &value in doubtful.iter().filter(|&&value| !live.contains(value)) {
        if !matches!(graph.op(value), Op::LifetimeStart | Op::LifetimeEnd) || !live.contains(graph.operand(value, 0)) {
            graph.remove(value);
            changed = Changed::Yes;
        }
    }
    changed
}

#[inline]
pub fn has_effect(graph: &Graph, world: &World<'_>, value: Value) -> bool {
    match graph.op(value) {
        Op::Load => graph.row(value).is_volatile(),
        Op::Call => !world.call_facts(graph, value).contains(Facts::NO_WRITE | Facts::RETURNS),
        Op::LifetimeStart | Op::LifetimeEnd => false,
        op => op.has(Properties::EFFECT),
    }
}
