//! What the inliners need to know so that a program takes little more stack for being optimised.
//!
//! An inlined callee's variables stay on the stack during all the caller's other calls. That costs their size once, or
//! in a recursion once for each level.

use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Contents, ItemId, Snapshot, Uses, View};
use vct_ir::support::graph::Edges;
use vct_ir::support::table::{Id, List};

use super::calls::call_cycles;

/// By item: whether a function may be called again while it runs. Any call through a pointer may do that, and so may
/// whoever is handed the address of a function.
pub(crate) fn may_recur(module: &Snapshot<'_>) -> List<bool> {
    let is_function = |item| module.head(item).kind == ItemKind::Function;
    let functions = || module.items().filter(|&item| is_function(item));
    let references = |function| {
        let all = module.definition(function).into_iter().flat_map(|definition| definition.references.iter());
        all.filter(|reference| is_function(reference.item))
    };
    let calls_unknown = |&function: &ItemId| {
        module.definition(function).is_some_and(|definition| definition.contents.contains(Contents::INDIRECT_CALL))
            || references(function).any(|reference| reference.uses != Uses::CALLED)
    };
    let callers = functions().flat_map(|caller| references(caller).map(move |callee| (callee.item, caller)));
    let mut may_recur =
        Edges::new(&module.tables.arena, callers).reachable(module.items().len(), functions().filter(calls_unknown));
    let cycles = call_cycles(module);
    for function in functions() {
        may_recur[function.index()] |=
            references(function).any(|callee| cycles[callee.item.index()] == cycles[function.index()]);
    }
    may_recur
}

/// The size of the largest variable, temporary or argument that a function keeps on the stack.
pub(super) fn largest_object(module: &Snapshot<'_>, function: ItemId) -> u64 {
    let Some(body) = module.definition(function).map(|definition| &definition.body) else { return 0 };
    let size = |ty| module.tables.types.try_layout(ty).map_or(0, |layout| layout.size);
    let size_of_object = |node| match body.view_inlined(node) {
        View::Declare { local, .. } => size(body.locals[local].ty),
        View::Call { arguments, .. } => {
            arguments.iter().fold(size(body.types[node]), |most, &argument| most.max(size(body.types[argument])))
        }
        _ => 0,
    };
    body.nodes().map(size_of_object).max().unwrap_or(0)
}
