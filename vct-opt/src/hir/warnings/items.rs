//! Finds the items that nothing outside the module, and nothing that is itself used, refers to.

use vct_ir::diag::{Code, Diagnostic};
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{ItemId, KindSet, Snapshot, TypeId, TypeKind};
use vct_ir::support::table::{Id, IdSet, List};
use vct_ir::traits::TraitKind;

const KEEPS_ALIVE: KindSet = {
    use TraitKind::*;
    KindSet::of(&[ExportC, LinkName, Init, Finalize, Used, Binding, FileAssembly, InlineOnly, Instance])
};

pub(super) fn find_used(module: &Snapshot<'_>) -> IdSet<ItemId> {
    let tables = module.tables;
    let (mut used, mut seen_types) = (IdSet::new(&tables.arena), IdSet::<TypeId>::new(&tables.arena));
    let aliased: rustc_hash::FxHashSet<_> =
        module.items().filter_map(|item| tables.traits.text(module.head(item).traits, TraitKind::AliasOf)).collect();
    let is_root = |&item: &ItemId| {
        let head = module.head(item);
        head.is_pub && !head.is_linked()
            || head.is_extern
            || head.kind == ItemKind::Constant && tables.traits.find(head.traits, TraitKind::Safeguards).is_some()
            || !tables.traits.kinds(head.traits).intersection(KEEPS_ALIVE).is_empty()
            || head.parent == ItemId::NONE && (&tables.names[head.name] == "main" || aliased.contains(&head.name))
    };
    let roots = module.items().filter(is_root).chain(module.used_in_types.iter().copied());
    let (mut items, mut types) = (List::collected(&tables.arena, roots), List::new(&tables.arena));
    while let Some(item) = items.pop() {
        if !used.insert(item) {
            continue;
        }
        let head = module.head(item);
        items.extend(head.parent.some().into_iter().chain(head.generic.some()));
        types.extend(tables.types.members(head.type_arguments).iter().map(|argument| argument.ty).chain([head.ty]));
        if let Some(definition) = module.definition(item) {
            items.extend(definition.references.iter().map(|reference| reference.item));
            types.extend(definition.body.mentioned_types());
        }
        while let Some(ty) = types.pop() {
            match tables.types.kind(ty) {
                _ if !seen_types.insert(ty) => {}
                TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => {
                    items.push(item);
                    types.extend(tables.types.fields(ty).iter().map(|field| field.ty));
                }
                kind => tables.types.for_each_part(kind, |part| types.push(part)),
            }
        }
        if head.kind == ItemKind::Enum {
            // Members are declared after their enum, and what their values name is used with it.
            items.extend(module.items().skip(item.index() + 1).take_while(|&other| module.head(other).parent == item));
        }
    }
    used
}

pub(super) fn warn_if_unused(module: &Snapshot<'_>, used: &IdSet<ItemId>, item: ItemId) -> Option<Diagnostic> {
    let head = module.head(item);
    // One warning covers all that is inside an unused item.
    if used.contains(item) || head.parent.some().is_some_and(|parent| !used.contains(parent)) {
        return None;
    }
    let what = match head.kind {
        ItemKind::EnumMember => return None,
        ItemKind::Function => "function",
        ItemKind::Constant => "constant",
        kind => kind.spelling(),
    };
    Some(super::unused(Code::UnusedItem, what, &module.tables.qualified_name(item))?.at(module.locate_item(item)))
}
