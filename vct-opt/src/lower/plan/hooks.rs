//! Orders the `init` functions, or the `finalize` functions, which run last first.
//!
//! They go by priority, but a library comes before whatever imports it. So a library's function takes the priority of the
//! earliest one of its users if that is lower, which also places it among those of other objects.

use rustc_hash::FxHashMap;
use vct_ir::hir::tables::{ItemId, Snapshot};
use vct_ir::support::table::sort;
use vct_ir::traits::TraitKind;
use vct_ir::vir::SymbolId;

/// The priority of a function that states none.
const DEFAULT_PRIORITY: u16 = u16::MAX;

pub(super) fn in_order(module: &Snapshot<'_>, kind: TraitKind) -> Vec<(u16, SymbolId)> {
    let stated = |item: ItemId| {
        let priority = module.tables.traits.arguments(module.head(item).traits, kind)?.first();
        Some(priority.and_then(|priority| u16::try_from(priority.integer()).ok()).unwrap_or(DEFAULT_PRIORITY))
    };
    // The module's own have none.
    let library_of = |hook: ItemId| {
        let lineage = std::iter::successors(Some(hook), |&item| module.head(item).parent.some());
        lineage.last().filter(|_| module.head(hook).is_linked())
    };
    let hooks: Vec<_> = module.items().filter_map(|item| Some((stated(item)?, library_of(item), item))).collect();
    let lower = |priorities: &mut FxHashMap<_, u16>, library, to: u16| {
        priorities.entry(library).and_modify(|priority| *priority = to.min(*priority)).or_insert(to);
    };
    let of = |priorities: &FxHashMap<_, u16>, library| priorities.get(&library).copied().unwrap_or(DEFAULT_PRIORITY);
    let (mut earliest, mut of_users) = (FxHashMap::default(), FxHashMap::default());
    hooks.iter().for_each(|&(priority, library, _)| lower(&mut earliest, library, priority));
    for &(user, used) in module.library_imports.iter().rev() {
        let priority = of(&earliest, Some(user)).min(of(&of_users, Some(user)));
        lower(&mut of_users, Some(used), priority);
    }
    let key = |(stated, library, hook): (u16, Option<ItemId>, ItemId)| {
        let of_module = library.map_or(DEFAULT_PRIORITY, |_| of(&earliest, None));
        (stated.min(of(&of_users, library)).min(of_module), library.is_none(), library, stated, hook)
    };
    let mut keys: Vec<_> = hooks.into_iter().map(key).collect();
    sort(&mut keys);
    keys.into_iter().map(|(priority, .., hook)| (priority, SymbolId::from_word(hook.word()))).collect()
}
