//! Gives a part its own copies of the functions that the C compiler is to inline there, when that is left to it.
//!
//! A copy is an internal function of the part. So only a function whose address is never taken can have one.

use rustc_hash::FxHashSet;
use vct_ir::support::table::{Id, sort};
use vct_ir::vir::library::Family;
use vct_ir::vir::{Facts, Op, Program, SymbolId};
use vct_opt::internal::{can_be_inlined, for_each_referent, owner};

use super::Part;

/// In rows. Beside a function that is larger, its call costs little.
const LARGEST: usize = 120;
/// How many calls deep the copies go, apart from those that must be inlined.
const DEEPEST: u32 = 3;

/// Whether a function exists only as copies, since it must be inlined.
pub(super) fn is_forced(program: &Program, id: SymbolId) -> bool {
    program.debug_info.as_ref().and_then(|info| info.item(id)).is_some_and(|item| item.is_always_inlined)
}

pub(super) fn choose(program: &Program, parts: &mut [Part], homes: &[Option<usize>], is_optimised: bool) {
    let is_taken = taken_addresses(program);
    let is_worth_copying = |id: SymbolId| {
        let symbol = program.symbol(id);
        program.body(id).is_some_and(|body| body.row_count() <= LARGEST && can_be_inlined(body))
            && !is_taken[id.index()]
            && !symbol.facts.intersects(Facts::NO_INLINE | Facts::COLD | Facts::USED)
            && !symbol.linkage.is_replaceable()
            && Family::of(&symbol.name).is_none()
    };
    for part in parts {
        let (mut seen, mut users, mut depth) = (FxHashSet::default(), part.defined.clone(), 0);
        while !users.is_empty() {
            let first = part.copied.len();
            for user in users {
                for_each_referent(program.symbol(user), program.body(user), |referent| {
                    let is_wanted =
                        |id| is_forced(program, id) || is_optimised && depth < DEEPEST && is_worth_copying(id);
                    let other = owner(referent).filter(|id| homes[id.index()] != Some(part.name.position));
                    part.copied.extend(other.filter(|&id| is_wanted(id) && seen.insert(id)));
                });
            }
            (users, depth) = (part.copied[first..].to_vec(), depth + 1);
        }
        sort(&mut part.copied);
    }
}

/// By symbol: whether anything but a direct call names it.
pub(super) fn taken_addresses(program: &Program) -> Vec<bool> {
    let mut is_taken = vec![false; program.symbols.len()];
    let mut take = |id: SymbolId| is_taken[id.index()] = true;
    program.initializers.iter().chain(&program.finalizers).for_each(|&(_, hook)| take(hook));
    for &id in &program.live {
        let Some(body) = program.body(id) else {
            for_each_referent(program.symbol(id), None, |referent| owner(referent).into_iter().for_each(&mut take));
            continue;
        };
        for value in body.values() {
            let operands = body.operands(value).iter().skip(usize::from(body.op(value) == Op::Call));
            operands.filter(|&&it| body.op(it) == Op::Address).for_each(|&it| take(body.row(it).symbol().0));
        }
    }
    is_taken
}
