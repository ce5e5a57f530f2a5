//! Finds the code that runs with no `try` or `defer` above it, where a panic can end the program on the spot.
//!
//! That is `main`, if it has neither, and all that it reaches through functions that have neither. Such code is
//! *unwatched*, and tests nothing after its calls. A function that may also run beneath a `try`, a `defer` or C gets a
//! twin for that, which unwinds as usual. A direct call names the right one of the two. A function that has its address
//! taken, or that another object can call, chooses on entry by the word of `function/crossing.rs`, so nothing has to be
//! known about where its address goes. Where twins are not wanted, such a function stays as it is.

use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Contents, Definition, ItemId, KindSet, Snapshot, TypeKind, Uses, View};
use vct_ir::support::graph::Edges;
use vct_ir::support::table::{Id, List};
use vct_ir::traits::TraitKind;

use super::panics::{find_addressed, find_exposed, is_main};
use crate::lower::abi::Convention;

/// Who waits for a function's panics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    /// Some caller may.
    Possible,
    Nobody,
    /// Nobody, once the function has passed every other caller on to this twin.
    NobodyBesideTwin(ItemId),
    /// The callers that this function has passed on. They know only its address.
    CallersOf(ItemId),
}

/// By item.
pub(crate) struct Unwatched {
    pub is_unwatched: List<bool>,
    /// Whether it has other callers too.
    pub needs_twin: List<bool>,
}

/// Gives nothing if the module has no unwatched code. `can_be_copied` is asked once for each function that is reached.
pub(crate) fn find(
    module: &Snapshot<'_>,
    conventions: &[Convention],
    is_outermost: &[bool],
    wants_twins: bool,
    can_be_copied: impl Fn(ItemId) -> bool,
) -> Option<Unwatched> {
    let is_boundary = |item: ItemId| conventions[item.index()] == Convention::Boundary;
    let main = module.items().find(|&item| is_boundary(item) && is_outermost[item.index()] && is_main(module, item))?;
    let mut is_unwatched = reach(module, conventions, main, can_be_copied);
    if !is_unwatched[main.index()] {
        return None;
    }

    let (arena, count) = (&module.tables.arena, module.items().len());
    let functions = || module.items().filter_map(|item| Some((item, function(module, item)?)));
    let flagged_calls = || {
        let calls = functions().flat_map(|(caller, definition)| callees(definition).map(move |to| (caller, to)));
        calls.filter(|&(_, callee)| conventions[callee.index()] == Convention::Flagged)
    };
    let is_watched = |&item: &ItemId| !is_unwatched[item.index()] || is_boundary(item) && item != main;
    let may_be_watched =
        Edges::new(arena, flagged_calls()).reachable(count, functions().map(|(item, _)| item).filter(is_watched));
    let gains_by_twin = wants_twins.then(|| {
        // A second copy of any other function would save only the test of a register.
        let uses_word = |(_, definition): &(ItemId, &Definition)| {
            calls_through_word(module, definition)
                || callees(definition).any(|callee| is_boundary(callee) && module.definition(callee).is_some())
        };
        Edges::new(arena, flagged_calls().map(|(caller, callee)| (callee, caller)))
            .reachable(count, functions().filter(uses_word).map(|(item, _)| item))
    });
    for item in module.items().filter(|&item| may_be_watched[item.index()]) {
        is_unwatched[item.index()] &= gains_by_twin.as_ref().is_some_and(|it| is_boundary(item) || it[item.index()]);
    }
    let needs_twin = module.items().map(|item| is_unwatched[item.index()] && may_be_watched[item.index()]);
    Some(Unwatched { needs_twin: List::collected(arena, needs_twin), is_unwatched })
}

/// By item, whether `main` reaches it with nothing that could tell unwinding from exiting.
fn reach(
    module: &Snapshot<'_>,
    conventions: &[Convention],
    main: ItemId,
    can_be_copied: impl Fn(ItemId) -> bool,
) -> List<bool> {
    use TraitKind::*;
    // Others rely on what these say about the function's code, which would be untrue of one copy or the other.
    const PROMISES: KindSet = KindSet::of(&[Pure, ReadOnly, InlineOnly, Section, OnPanic, OnUncaught, Init, Finalize]);
    let (arena, is_exposed) = (&module.tables.arena, find_exposed(module));
    let qualifies = |item: ItemId, definition: &Definition| {
        let kinds = module.tables.traits.kinds(module.head(item).traits);
        let suits_convention = match conventions[item.index()] {
            Convention::Abort | Convention::Plain => false,
            Convention::Flagged => !is_exposed[item.index()],
            Convention::Boundary => !kinds.has(Inline) && !definition.contents.contains(Contents::QUESTION),
        };
        suits_convention
            && !definition.contents.intersects(Contents::DEFER | Contents::TRY)
            && kinds.intersection(PROMISES).is_empty()
            && can_be_copied(item)
    };
    let [mut is_met, mut is_unwatched] = [(); 2].map(|()| List::filled(arena, module.items().len(), false));
    let (mut pending, mut has_met_pointer) = (vec![main], false);
    while let Some(item) = pending.pop() {
        let is_new = !std::mem::replace(&mut is_met[item.index()], true);
        let Some(definition) = function(module, item).filter(|it| is_new && qualifies(item, it)) else { continue };
        is_unwatched[item.index()] = true;
        pending.extend(callees(definition));
        if !has_met_pointer && calls_through_word(module, definition) {
            has_met_pointer = true;
            let is_addressed = find_addressed(module);
            pending.extend(module.items().filter(|item| is_addressed[item.index()]));
        }
    }
    is_unwatched
}

fn function<'a>(module: &'a Snapshot<'_>, item: ItemId) -> Option<&'a Definition> {
    module.definition(item).filter(|_| module.head(item).kind == ItemKind::Function)
}

fn callees(definition: &Definition) -> impl Iterator<Item = ItemId> {
    let called = definition.references.iter().filter(|reference| reference.uses.contains(Uses::CALLED));
    called.map(|reference| reference.item)
}

/// Whether it calls a pointer to a function that has the C ABI and may panic.
fn calls_through_word(module: &Snapshot<'_>, Definition { body, contents, .. }: &Definition) -> bool {
    contents.contains(Contents::INDIRECT_CALL)
        && body.calls().any(|call| {
            let View::Call { callee, .. } = body.view(call) else { return false };
            let kind = module.tables.types.kind(body.types[callee]);
            matches!(kind, TypeKind::Function { no_panic: false, hir_abi: false, .. })
                && !matches!(body.view(callee), View::Item(item) if module.head(item).kind == ItemKind::Function)
        })
}
