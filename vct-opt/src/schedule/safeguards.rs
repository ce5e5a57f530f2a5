//! Keeps inlining from taking a function's safeguards away.
//!
//! The inliner leaves a call alone if the callee has safeguards that the caller lacks, unless it is asked to inline it.
//! Then the caller gains them. A call that stays is closed to the system compiler's inliner, which knows no such rule.

use vct_ir::support::table::Id;
use vct_ir::target::safeguards::Safeguards;
use vct_ir::vir::{Facts, Op, SymbolId};

use crate::hir::inlined_callees;
use crate::lower::Plan;

pub(crate) fn settle(plan: &mut Plan<'_>) {
    let program = &plan.program;
    let functions = || SymbolId::range(program.symbols.len()).filter(|&id| program.body(id).is_some());
    let mut all = functions().map(|id| program.symbol(id).safeguards | program.safeguards);
    if all.next().is_none_or(|first| all.all(|other| other == first)) {
        return;
    }
    let mut callers = vec![Vec::new(); program.symbols.len()];
    for (caller, item) in functions().filter_map(|id| Some((id, plan.item(id)?))) {
        inlined_callees(plan.module, item)
            .into_iter()
            .for_each(|callee| callers[plan.symbol(callee).index()].push(caller));
    }
    let mut pending: Vec<_> = functions().collect();
    let symbols = &mut plan.program.symbols;
    while let Some(callee) = pending.pop() {
        for &caller in &callers[callee.index()] {
            let (gained, own) = (symbols[callee.index()].safeguards, &mut symbols[caller.index()].safeguards);
            let before = std::mem::replace(own, own.join(gained - Safeguards::NO_STACK_PROTECTOR));
            pending.extend((*own != before).then_some(caller));
        }
    }
    let program = &mut plan.program;
    for (caller, body) in program.bodies.iter().enumerate().filter_map(|(index, body)| Some((index, body.as_ref()?))) {
        let held = program.symbols[caller].safeguards.join(program.safeguards);
        for callee in body.values().filter(|&value| body.op(value) == Op::Call).filter_map(|call| body.callee(call)) {
            let callee = &mut program.symbols[callee.index()];
            if !held.contains(callee.safeguards.join(program.safeguards)) {
                callee.facts |= Facts::NO_INLINE;
            }
        }
    }
}
