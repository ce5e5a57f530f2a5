//! Decides how a panic leaves each function.
//!
//! "May panic" spreads from the functions that hold a check, a `panic` or an unknown call to their callers, in time
//! linear in the size of the call graph. If nothing could then tell unwinding from exiting on the spot, the whole
//! module exits on the spot.

use vct_ir::config::{Config, PanicStrategy};
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Contents, ItemId, KindSet, NameId, Snapshot, TraitSetId, TypeKind, Uses};
use vct_ir::support::graph::Edges;
use vct_ir::support::table::{Id, List, sort};
use vct_ir::traits::TraitKind;

use crate::lower::abi::Convention;

/// The convention of every item.
pub fn conventions(module: &Snapshot<'_>, config: &Config) -> List<Convention> {
    let all_abort = || List::filled(&module.tables.arena, module.items().len(), Convention::Abort);
    if config.panic_strategy() == PanicStrategy::Abort {
        return all_abort();
    }
    let (may_panic, is_exposed) = (find_panicking(module), find_exposed(module));
    let is_outermost = find_outermost(module, config);
    let observes_unwinding = |item: ItemId| {
        module.definition(item).is_some_and(|definition| {
            definition.contents.intersects(Contents::DEFER | Contents::TRY)
                || may_panic[item.index()] && is_exposed[item.index()] && !is_outermost[item.index()]
        })
    };
    const CROSSING: KindSet = KindSet::of(&[TraitKind::HirAbi, TraitKind::ResumesPanic]);
    let traits = &module.tables.traits;
    let asks_for_crossing = |set| !traits.kinds(set).intersection(CROSSING).is_empty();
    if !module.items().any(observes_unwinding) && !TraitSetId::range(traits.count()).any(asks_for_crossing) {
        return all_abort();
    }
    let convention = |item: ItemId| match (may_panic[item.index()], is_exposed[item.index()]) {
        (false, _) => Convention::Plain,
        (true, false) => Convention::Flagged,
        (true, true) if module.tables.types.has_hir_abi(module.head(item).ty) => Convention::Flagged,
        (true, true) => Convention::Boundary,
    };
    List::collected(&module.tables.arena, module.items().map(convention))
}

/// The traits that let another object call a function.
const VISIBLE: KindSet = KindSet::of(&[
    TraitKind::ExportC,
    TraitKind::InlineOnly,
    TraitKind::Instance,
    TraitKind::LinkName,
    TraitKind::OnPanic,
    TraitKind::OnUncaught,
    TraitKind::Used,
    TraitKind::Weak,
]);

/// By item, whether nothing can catch the function's panics: only the C run time calls it, or it is a hook for them.
/// A JIT is no such run time for its host.
pub(super) fn find_outermost(module: &Snapshot<'_>, config: &Config) -> List<bool> {
    let aliased_names = aliased_names(module);
    let has_no_outside_caller = |item| {
        let kinds = kinds_of(module, item);
        let is_hook = kinds.has(TraitKind::Init) || kinds.has(TraitKind::Finalize);
        !is_hook || !is_visible(module, item, &aliased_names)
    };
    let mut is_outermost = List::collected(
        &module.tables.arena,
        module.items().map(|item| !config.is_for_guest() && is_entry(module, item) && has_no_outside_caller(item)),
    );
    for definition in module.items().filter_map(|item| module.definition(item)) {
        definition.references.iter().for_each(|reference| is_outermost[reference.item.index()] = false);
    }
    module.items().filter(|&item| is_panic_hook(module, item)).for_each(|hook| is_outermost[hook.index()] = true);
    is_outermost
}

pub(crate) fn is_panic_hook(module: &Snapshot<'_>, item: ItemId) -> bool {
    let kinds = kinds_of(module, item);
    kinds.has(TraitKind::OnPanic) || kinds.has(TraitKind::OnUncaught)
}

/// Whether the C run time calls the function.
fn is_entry(module: &Snapshot<'_>, item: ItemId) -> bool {
    let kinds = kinds_of(module, item);
    kinds.has(TraitKind::Init) || kinds.has(TraitKind::Finalize) || is_main(module, item)
}

pub(crate) fn is_main(module: &Snapshot<'_>, item: ItemId) -> bool {
    let head = module.head(item);
    head.parent == ItemId::NONE && !head.is_linked() && &module.tables.names[head.name] == "main"
}

fn kinds_of(module: &Snapshot<'_>, item: ItemId) -> KindSet {
    module.tables.traits.kinds(module.head(item).traits)
}

/// By item.
pub(crate) fn find_panicking(module: &Snapshot<'_>) -> List<bool> {
    const ALWAYS_RETURNS: KindSet = KindSet::of(&[TraitKind::Pure, TraitKind::ReadOnly]);
    let arena = &module.tables.arena;
    let (mut pending, mut calls) = (List::new(arena), List::new(arena));
    for item in module.items().filter(|&item| module.head(item).kind == ItemKind::Function) {
        let kinds = kinds_of(module, item);
        match module.definition(item) {
            _ if kinds.has(TraitKind::NoPanic) => {}
            None if !kinds.intersection(ALWAYS_RETURNS).is_empty() => {}
            Some(definition)
                if !definition.contents.intersects(Contents::PANIC_SOURCE | Contents::INDIRECT_CALL)
                    && !kinds.has(TraitKind::Weak) =>
            {
                let called = definition.references.iter().filter(|reference| reference.uses.contains(Uses::CALLED));
                calls.extend(called.map(|reference| (reference.item, item)));
            }
            _ => pending.push(item),
        }
    }
    Edges::new(arena, calls.iter().copied()).reachable(module.items().len(), pending.iter().copied())
}

/// Sorted.
fn aliased_names(module: &Snapshot<'_>) -> Vec<NameId> {
    let aliased = |item| module.tables.traits.text(module.head(item).traits, TraitKind::AliasOf);
    let mut names: Vec<NameId> = module.items().filter_map(aliased).collect();
    sort(&mut names);
    names
}

/// Whether the linker lets anything call the function.
fn is_visible(module: &Snapshot<'_>, item: ItemId, aliased_names: &[NameId]) -> bool {
    let head = module.head(item);
    head.is_pub
        || head.is_extern
        || module.definition(item).is_none()
        || !kinds_of(module, item).intersection(VISIBLE).is_empty()
        || aliased_names.binary_search(&head.name).is_ok()
}

/// The functions that can be called other than directly from this module. A variadic one counts too, as it must keep its C
/// signature: given one more result, a C compiler may take a register for their address, and so move the unnamed arguments.
pub(crate) fn find_exposed(module: &Snapshot<'_>) -> List<bool> {
    let aliased_names = aliased_names(module);
    let is_variadic =
        |item| matches!(module.tables.types.kind(module.head(item).ty), TypeKind::Function { is_variadic: true, .. });
    let is_exposed = |(item, is_addressed)| {
        is_addressed
            || module.head(item).kind == ItemKind::Function
                && (is_visible(module, item, &aliased_names) || is_entry(module, item) || is_variadic(item))
            || module.definition(item).is_some_and(|it| it.contents.contains(Contents::HANDOVER))
    };
    List::collected(&module.tables.arena, module.items().zip(find_addressed(module).iter().copied()).map(is_exposed))
}

/// By item, whether its address becomes a value.
pub(super) fn find_addressed(module: &Snapshot<'_>) -> List<bool> {
    let mut is_addressed = List::filled(&module.tables.arena, module.items().len(), false);
    for definition in module.items().filter_map(|item| module.definition(item)) {
        for reference in definition.references.iter().filter(|reference| reference.uses.contains(Uses::ADDRESSED)) {
            is_addressed[reference.item.index()] = true;
        }
    }
    is_addressed
}
