//! Removes instructions whose results nothing needs.
//!
//! Liveness spreads backwards from effects, so a cycle of phis that only feeds itself dies too. Most rows are younger
//! than their operands, so one sweep down the columns settles them, and a worklist takes the rest. A lifetime marker
//! keeps nothing alive, and goes when its slot does. An assumption is the same.

use vct_ir::support::table::{Id, List};
use vct_ir::vir::{Facts, Op, Properties, Value};

use super::Changed;
use crate::ssa::analysis::World;
use crate::ssa::graph::Graph;
use crate::ssa::remarks::Remarks;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unused,
    Used,
    /// Nothing had needed it when the sweep passed it, or has since.
    Doubtful,
}

scratch! {
    pub struct Scratch {
        /// By value.
        states: List<State>,
        pending: List<Value>,
        /// The rows that nothing had needed when the sweep passed them.
        doubtful: List<Value>,
    }
}

pub fn remove_dead_code(graph: &mut Graph, world: &World<'_>, remarks: &mut Remarks, scratch: &mut Scratch) -> Changed {
    let Scratch { states, pending, doubtful } = scratch;
    // One more row stands for the operands that others lack.
    let spare = graph.heads.next_id();
    states.reset(graph.row_count() + 1, State::Unused);
    let states = &mut **states;
    doubtful.clear();
    for value in graph.values().rev() {
        let row = graph.row(value);
        if (states[value.index()] == State::Unused) & MAY_GO[row.op() as usize] && !has_effect(graph, world, value) {
            states[value.index()] = State::Doubtful;
            doubtful.push(value);
            continue;
        }
        if let Some([first, second]) = row.two_operands(spare)
            && states[first.index()] != State::Doubtful
            && states[second.index()] != State::Doubtful
        {
            (states[first.index()], states[second.index()]) = (State::Used, State::Used);
            continue;
        }
        let mut next = Some(value);
        while let Some(user) = next {
            for &operand in graph.operands(user) {
                if std::mem::replace(&mut states[operand.index()], State::Used) == State::Doubtful {
                    pending.push(operand);
                }
            }
            next = pending.pop();
        }
    }
    let is_live = |graph: &Graph, value: Value| match states[value.index()] {
        State::Unused => graph.heads[value].is_placed(),
        state => state == State::Used,
    };
    let mut changed = Changed::No;
    for &value in doubtful.iter().filter(|&&value| states[value.index()] == State::Doubtful) {
        match graph.op(value) {
            Op::LifetimeStart | Op::LifetimeEnd if is_live(graph, graph.operand(value, 0)) => continue,
            Op::Assume if graph.operands(value).iter().all(|&it| is_live(graph, it) || is_given(graph, it)) => continue,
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
        op => op.has(Properties::EFFECT) && !MAY_GO[op as usize],
    }
}

/// By opcode, whether a row is placed and may be without an effect.
static MAY_GO: [bool; Op::ALL.len()] = {
    let (mut may_go, mut index) = ([false; Op::ALL.len()], 0);
    while index < may_go.len() {
        may_go[index] = match Op::ALL[index] {
            Op::Load | Op::Call | Op::LifetimeStart | Op::LifetimeEnd | Op::Assume => true,
            op => op.is_placed() && !op.properties().contains(Properties::EFFECT),
        };
        index += 1;
    }
    may_go
};
