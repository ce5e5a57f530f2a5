//! Changes the signatures of the functions that only their own module calls, and only by name.

use rustc_hash::FxHashMap;
use vct_ir::support::table::Id;
use vct_ir::vir::{Facts, Linkage, Op, Program, SignatureId, SymbolId, SymbolKind};

use crate::ssa::liveness::{for_each_referent, owner};

/// Gives each such function, and its calls, the signature that `change` makes of its own. Returns those functions.
pub(crate) fn change_private_signatures(
    program: &mut Program,
    change: &dyn Fn(&Program, SymbolId, SignatureId) -> Option<SignatureId>,
) -> Vec<SymbolId> {
    let candidate = |&function: &SymbolId| {
        let symbol = program.symbol(function);
        let SymbolKind::Function { signature: old, .. } = symbol.kind else { return None };
        let is_internal = symbol.linkage == Linkage::Internal && !symbol.facts.contains(Facts::USED);
        let new = change(program, function, old).filter(|_| is_internal && program.body(function).is_some())?;
        (program.pools.signature(old).fixed.is_none() && !program.hands_over(function))
            .then_some((function, (old, new)))
    };
    let mut changes: FxHashMap<_, _> = program.live.iter().filter_map(candidate).collect();
    if changes.is_empty() {
        return Vec::new();
    }
    program.initializers.iter().chain(&program.finalizers).for_each(|(_, hook)| _ = changes.remove(hook));
    for &symbol in &program.live {
        for_each_referent(program.symbol(symbol), None, |referent| _ = owner(referent).map(|it| changes.remove(&it)));
        let Some(body) = program.body(symbol) else { continue };
        for user in body.values() {
            for (index, &operand) in body.operands(user).iter().enumerate().filter(|it| body.op(*it.1) == Op::Address) {
                let (named, offset) = body.row(operand).symbol();
                let is_call_as = |old| index == 0 && body.op(user) == Op::Call && body.row(user).signature() == old;
                let is_handover = body.heads[user].is_handover();
                if changes.get(&named).is_some_and(|&(old, _)| offset != 0 || is_handover || !is_call_as(old)) {
                    changes.remove(&named);
                }
            }
        }
    }
    for &symbol in &program.live {
        if let (Some(&(_, new)), SymbolKind::Function { signature, .. }) =
            (changes.get(&symbol), &mut program.symbols[symbol.index()].kind)
        {
            *signature = new;
        }
        let Some(body) = &mut program.bodies[symbol.index()] else { continue };
        for value in body.values() {
            if body.op(value) == Op::Call
                && let Some(&(_, new)) = body.callee(value).and_then(|callee| changes.get(&callee))
            {
                body.rows.set_row(value, body.row(value).with_signature(new));
            }
        }
    }
    changes.into_keys().collect()
}
