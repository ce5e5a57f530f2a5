//! Replaces calls with the bodies of their callees.
//!
//! Callees are finished before their callers start, so what is copied is already optimised and its own calls have
//! been judged; they are not judged again, which is why inlining ends. A callee is first run on the call's constant
//! arguments, so that only the part that would survive is counted and copied.

mod cost;
mod foresee;
mod splice;

pub use cost::{can_be_inlined, cost_of_body};
use vct_ir::config::Budget;
use vct_ir::table::{IdSet, List};
use vct_ir::vir::{Block, Facts, Flags, Op, SymbolId, SymbolKind, Value};

use super::{Changed, Function, World};
use crate::graph::Graph;

scratch! {
    pub struct Scratch {
        calls: List<Value>,
        /// Calls that have been judged, here or in the callee that they were copied from.
        judged: IdSet<Value>,
        foresight: foresee::Foresight,
        splicer: splice::Splicer,
    }
}

/// Which calls to inline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Only those that the HIR stage has promised to inline.
    Required,
    Profitable,
}

impl Scratch {
    pub fn start_function(&mut self) {
        self.judged.clear();
    }
}

/// It leaves `Forward` operands.
pub fn inline_calls(function: &mut Function<'_>, scratch: &mut Scratch, scope: Scope) -> Changed {
    let Function { graph, analyses, world, .. } = function;
    let Scratch { calls, judged, foresight, splicer } = scratch;
    calls.clear();
    for &block in analyses.prune(graph).reverse_postorder() {
        calls
            .extend(graph.rows_of(block).filter(|&value| graph.op(value) == Op::Call && graph.callee(value).is_some()));
    }
    let (most_rows, mut changed) =
        (graph.row_count() + world.config.budget(Budget::InlineGrowth) as usize, Changed::No);
    // Last first, so that splitting a block moves each of its rows once.
    while let Some(call) = calls.pop() {
        let Some(callee) = world.exact_callee(graph, call).filter(|_| judged.insert(call)) else { continue };
        let Some(summary) = world.summary(callee).filter(|summary| summary.can_be_inlined) else { continue };
        let is_required = graph.heads[call].flags.contains(Flags::CALL_INLINE);
        let allowance = match scope {
            _ if is_required => u32::MAX,
            Scope::Profitable if graph.row_count() <= most_rows && has_features_for(world, callee) => {
                allowance(graph, world, call, callee)
            }
            _ => continue,
        };
        if allowance > 0 && foresight.fits(graph, call, summary, allowance) {
            splicer.splice(graph, world, call, &summary.body, foresight);
            // A call that has only now become direct has not been judged.
            splicer.direct_calls(&summary.body).for_each(|call| _ = judged.insert(call));
            changed = Changed::Yes;
        }
    }
    changed
}

/// The largest cost at which a call is inlined.
fn allowance(graph: &Graph, world: &World<'_>, call: Value, callee: SymbolId) -> u32 {
    let (flags, facts) = (graph.heads[call].flags, world.program.symbol(callee).facts);
    let budget = |budget| world.config.budget(budget).min(1 << 24) as u32;
    if flags.contains(Flags::CALL_NO_INLINE) || facts.contains(Facts::NO_INLINE) {
        return 0;
    }
    // The HIR stage has not promised this call: it was indirect then, or the request was declined, perhaps for a
    // size that constant arguments take most of away.
    if facts.contains(Facts::INLINE) {
        return budget(Budget::InlineGrowth);
    }
    let is_cold =
        flags.contains(Flags::CALL_COLD) || facts.contains(Facts::COLD) || is_cold_block(graph, graph.block_of(call));
    let threshold = match budget(Budget::InlineThreshold) {
        threshold if is_cold => threshold.min(2),
        threshold if facts.contains(Facts::INLINE_HINT) => threshold * 3 / 2,
        threshold => threshold,
    };
    let bonus = if world.schedule.has_one_use(callee) && !is_cold { budget(Budget::InlineOnlyCall) } else { 0 };
    threshold + bonus + cost::cost_of_call(graph.operands(call).len())
}

fn is_cold_block(graph: &Graph, block: Block) -> bool {
    let is_unlikely = |edge: &vct_ir::vir::Link| {
        let branch = graph.row(graph.terminator(edge.block));
        branch.op() == Op::Branch
            && branch.flags().contains(if edge.index == 0 { Flags::UNLIKELY } else { Flags::LIKELY })
    };
    graph.op(graph.terminator(block)) == Op::Unreachable
        || matches!(graph.predecessors(block), [edge] if is_unlikely(edge))
}

/// Whether the caller may use every processor feature that the callee may.
fn has_features_for(world: &World<'_>, callee: SymbolId) -> bool {
    let features = |symbol| match &world.program.symbol(symbol).kind {
        SymbolKind::Function { target_features: Some(features), .. } => features.as_str(),
        _ => "",
    };
    features(callee)
        .split_terminator(',')
        .all(|needed| features(world.function).split(',').any(|present| present == needed))
}
