//! What the systems that change calls share: finding calls, their cycles, and editing a definition.

use vct_ir::hir::tables::{
    Body, Contents, Definition, ItemHead, ItemId, LocalId, LocalKind, LocalRow, Member, NodeId, Reference, Snapshot,
    TraitSetId, TypeKind, Uses, View,
};
use vct_ir::hir::{Builtin, ItemKind};
use vct_ir::support::graph::Edges;
use vct_ir::support::table::{Id, List};
use vct_ir::traits::TraitKind;

/// The function that a node calls by name.
pub(crate) fn direct_callee(module: &Snapshot<'_>, body: &Body, node: NodeId) -> Option<ItemId> {
    let View::Call { callee, .. } = body.view_inlined(node) else { return None };
    let View::Item(item) = body.view(callee) else { return None };
    (module.head(item).kind == ItemKind::Function).then_some(item)
}

pub(crate) fn function_definition<'a>(module: &'a Snapshot<'_>, item: ItemId) -> Option<&'a Definition> {
    module.definition(item).filter(|_| module.head(item).kind == ItemKind::Function)
}

/// Whether `traits` hold the request and, if so, whether as a `must`.
pub(super) fn request(module: &Snapshot<'_>, traits: TraitSetId, kind: TraitKind) -> Option<bool> {
    module.tables.traits.find(traits, kind).map(|row| row.is_must())
}

/// Whether `traits` hold an `inline` and, if so, whether one that is served at every level.
pub(super) fn inline_request(module: &Snapshot<'_>, traits: TraitSetId) -> Option<bool> {
    let is_always = || module.tables.traits.text(traits, TraitKind::Inline).is_some();
    request(module, traits, TraitKind::Inline).map(|is_must| is_must || is_always())
}

/// The calls in a function that have a request of this kind, or whose callee has.
pub(super) fn requested_calls(module: &Snapshot<'_>, function: ItemId, kinds: &[TraitKind]) -> Vec<NodeId> {
    let Some(Definition { body, references, contents }) = function_definition(module, function) else {
        return Vec::new();
    };
    let asks = |traits| kinds.iter().any(|&kind| request(module, traits, kind).is_some());
    let callee_asks = |item| asks(module.head(item).traits);
    if !contents.contains(Contents::REQUEST) && !references.iter().any(|reference| callee_asks(reference.item)) {
        return Vec::new();
    }
    body.nodes()
        .filter(|&node| matches!(body.view_inlined(node), View::Call { .. }))
        .filter(|&call| asks(body.traits_of(call)) || direct_callee(module, body, call).is_some_and(callee_asks))
        .collect()
}

pub(super) fn name_of<'a>(module: &'a Snapshot<'_>, item: ItemId) -> &'a str {
    &module.tables.names[module.head(item).name]
}

/// Why the body of a function cannot stand in for a call of it.
pub(super) fn why_opaque(module: &Snapshot<'_>, function: ItemId) -> Option<String> {
    let (head, name) = (module.head(function), name_of(module, function));
    let kinds = module.tables.traits.kinds(head.traits);
    let fault = if module.definition(function).is_none() {
        "has no body in this module"
    } else if kinds.has(TraitKind::Weak) {
        "is `weak`, so another definition may replace it"
    } else if kinds.has(TraitKind::ReturnsTwice) {
        "returns twice"
    } else if matches!(module.tables.types.kind(head.ty), TypeKind::Function { is_variadic: true, .. }) {
        "is variadic"
    } else {
        return None;
    };
    Some(format!("`{name}` {fault}"))
}

pub(super) fn why_handing_over(module: &Snapshot<'_>, function: ItemId) -> String {
    format!("`{}` hands its frame over with a `must(tail_call)`", name_of(module, function))
}

/// Why a body means something else in any frame but its own.
pub(super) fn why_tied_to_frame(module: &Snapshot<'_>, function: ItemId) -> Option<String> {
    let Definition { body, contents, .. } = module.definition(function)?;
    if contents.contains(Contents::HANDOVER) {
        return Some(why_handing_over(module, function));
    }
    let returns_twice = |traits| module.tables.traits.find(traits, TraitKind::ReturnsTwice).is_some();
    let is_always_inlined = module.tables.traits.text(module.head(function).traits, TraitKind::Inline).is_some();
    let fault_of = |node| match body.view_inlined(node) {
        View::Builtin(Builtin::FrameAddress | Builtin::ReturnAddress, _) if is_always_inlined => None,
        View::Builtin(Builtin::FrameAddress | Builtin::ReturnAddress | Builtin::VaStart, _) => {
            Some("looks at its own frame")
        }
        View::Call { .. } => (returns_twice(body.traits_of(node))
            || direct_callee(module, body, node).is_some_and(|callee| returns_twice(module.head(callee).traits)))
        .then_some("calls a function that returns twice"),
        _ => None,
    };
    let has_label_addresses =
        contents.contains(Contents::GOTO_INDIRECT) || body.labels.ids().any(|it| body.labels[it].address_uses > 0);
    let fault = if has_label_addresses {
        "uses the addresses of labels"
    } else {
        // The columns are quicker to read than the tree, and nearly always show that there is nothing to find.
        let builtins = body.uses_of([Builtin::FrameAddress, Builtin::ReturnAddress, Builtin::VaStart]);
        body.calls().chain(builtins).find_map(fault_of)?;
        body.nodes().find_map(fault_of)?
    };
    Some(format!("`{}` {fault}", name_of(module, function)))
}

/// The components of the graph of direct calls.
pub(super) fn call_cycles(module: &Snapshot<'_>) -> List<u32> {
    let edges = module.items().flat_map(|caller| {
        let references = function_definition(module, caller).map_or(&[][..], |it| &it.references);
        references.iter().filter(|it| it.uses.contains(Uses::CALLED)).map(move |it| (caller, it.item))
    });
    Edges::new(&module.tables.arena, edges).components(module.items().len())
}

/// Makes `parameters` the first locals and the only parameters. Those that were parameters become `let`s.
pub(super) fn set_parameters(body: &mut Body, parameters: &[LocalId]) {
    let mut new_ids = List::filled(body.text.arena(), body.locals.len(), LocalId::NONE);
    let old_rows = List::collected(body.text.arena(), body.locals.rows().iter().copied());
    body.locals.clear();
    for local in parameters {
        let row = old_rows[local.index()];
        new_ids[local.index()] = body.locals.push(LocalRow::new(row.name, row.ty, LocalKind::Parameter));
    }
    for (id, &row) in new_ids.iter_mut().zip(old_rows.iter()).filter(|(id, _)| **id == LocalId::NONE) {
        let was_parameter = row.kind() == LocalKind::Parameter;
        *id = body.locals.push(if was_parameter { LocalRow::new(row.name, row.ty, LocalKind::Let) } else { row });
    }
    let new = |local: LocalId| new_ids[local.index()];
    for node in NodeId::range(body.node_count()) {
        let view = match body.view(node) {
            View::Local(local) => View::Local(new(local)),
            View::Declare { local, value } => View::Declare { local: new(local), value },
            View::For { counter, low, high, body } => View::For { counter: new(counter), low, high, body },
            View::Try { body, message, handler } => View::Try { body, message: new(message), handler },
            _ => continue,
        };
        body.replace(node, view);
    }
}

/// Whether a trait on a function decides what its code means.
pub(super) fn shapes_code(kind: TraitKind) -> bool {
    use TraitKind::*;
    matches!(
        kind,
        Unchecked
            | NoWrap
            | InRange
            | Exact
            | FastMath
            | TargetFeatures
            | Safeguards
            | NoBuiltin
            | NoPanic
            | Cold
            | Loc
            | NoChecks
    )
}

/// The head of an internal function that is made from `original`, with the traits that decide what its code means.
/// `members` are its result and parameters.
pub(super) fn derived_head(module: &Snapshot<'_>, original: ItemId, role: &str, members: &[Member]) -> ItemHead {
    let (tables, head) = (module.tables, module.head(original));
    let traits = tables.traits.filter(head.traits, shapes_code);
    let unnamed = |member: &Member| Member {
        traits: tables.traits.filter(member.traits, TraitKind::shapes_calls),
        ..Member::unnamed(member.ty)
    };
    let unnamed = tables.types.intern_members(&members.iter().map(unnamed).collect::<Vec<_>>());
    let no_panic = tables.traits.find(traits, TraitKind::NoPanic).is_some();
    let name = tables.names.intern(&format!("{}.{role}{}", name_of(module, original), module.items().len()));
    let ty = tables.types.intern(TypeKind::Function { members: unnamed, is_variadic: false, no_panic, hir_abi: false });
    ItemHead {
        signature: tables.types.intern_members(members),
        traits,
        position: head.position,
        ..ItemHead::new(head.kind, name, ty)
    }
}

/// Brings the references up to date after mentions of items have come and gone. `added` says how the new ones are used.
pub(super) fn recount_references(definition: &mut Definition, added: impl IntoIterator<Item = (ItemId, Uses)>) {
    let Definition { body, references, .. } = definition;
    let mut mentions = std::collections::BTreeMap::<ItemId, Reference>::new();
    for (item, uses) in references.iter().map(|it| (it.item, it.uses)).chain(added) {
        mentions.entry(item).or_insert(Reference { item, uses, count: 0 }).uses |= uses;
    }
    let mut in_order = Vec::new();
    for node in body.nodes() {
        if let View::Item(item) = body.view(node) {
            let reference = mentions.get_mut(&item).expect("an old mention or an added one");
            in_order.extend((reference.count == 0).then_some(item));
            reference.count += 1;
        }
    }
    references.clear();
    references.extend(in_order.iter().map(|item| mentions[item]));
}
