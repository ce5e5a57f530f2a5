//! Gives every initialiser its value, and puts literals where bodies need them.

mod hoist;

pub(crate) use hoist::hoist_comptime;
use vct_ir::diag::{Code, Diagnostics};
use vct_ir::hir::tables::{Contents, ItemId, NodeId, Snapshot, Uses, View};
use vct_ir::hir::{ItemKind, UnaryOp};
use vct_ir::support::table::{Id, List};

use crate::comptime::Evaluator;
use crate::lower::Outline;
use crate::lower::data::{Folder, data_of, literal_of};

pub(crate) fn resolve(evaluator: &mut Evaluator<'_, '_>) -> Result<(), Diagnostics> {
    let (module, outline) = evaluator.parts();
    let unresolved = fold_initializers(module, outline);
    // Doing this first too makes the code that the engine runs faster.
    replace_scalar_constants(module, outline);
    if unresolved.is_empty() {
        return Ok(());
    }
    let mut errors = Diagnostics::new();
    for error in unresolved.into_iter().filter_map(|item| evaluator.resolve(item)) {
        // Each further endless loop would take as long again.
        let is_last = error.code() == Code::BudgetExhausted;
        errors.push(error);
        if is_last {
            break;
        }
    }
    let (module, outline) = evaluator.parts();
    replace_scalar_constants(module, outline);
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// Gives the simple initialisers their data, and returns the items that need more.
fn fold_initializers(module: &Snapshot<'_>, outline: &mut Outline) -> Vec<ItemId> {
    let mut folder = Folder::new(module, &mut outline.program, &outline.columns.symbols);
    let needs_more = |&item: &ItemId| match (module.head(item).kind, module.definition(item)) {
        (_, None) => false,
        (ItemKind::Function, Some(definition)) => definition.contents.contains(Contents::COMPUTED_CASE),
        _ => folder.item(item).is_none(),
    };
    module.items().filter(needs_more).collect()
}

fn replace_scalar_constants(module: &mut Snapshot<'_>, outline: &Outline) {
    let value_of = |item: ItemId| {
        let head = module.head(item);
        let data = data_of(&outline.program, outline.columns.symbols[item.index()]);
        literal_of(&module.tables.types, head.ty, data.filter(|_| head.kind != ItemKind::Global)?)
    };
    let arena = &module.tables.arena;
    let (values, mut is_addressed) = (List::collected(arena, module.items().map(value_of)), List::new(arena));
    if values.iter().all(Option::is_none) {
        return;
    }
    for item in module.items() {
        if module.head(item).kind != ItemKind::Function {
            continue;
        }
        let references = module.definition(item).map_or(&[][..], |definition| &definition.references);
        if !references.iter().any(|it| it.uses.contains(Uses::READ) && values[it.item.index()].is_some()) {
            continue;
        }
        let Some(definition) = module.definition_mut(item) else { continue };
        let body = &mut definition.body;
        is_addressed.reset(body.node_count(), false);
        for node in NodeId::range(body.node_count()) {
            if let View::Unary(UnaryOp::AddressOf, place) = body.view(node) {
                is_addressed[place.index()] = true;
            }
        }
        for node in NodeId::range(body.node_count()).filter(|node| !is_addressed[node.index()]) {
            if let View::Item(constant) = body.view(node)
                && let Some(bits) = values[constant.index()]
            {
                body.replace(node, View::Literal(bits));
            }
        }
    }
}
