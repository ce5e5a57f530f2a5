//! Gives every initialiser its value, and puts literals where bodies need them.

use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::hir::tables::{Contents, ItemId, NodeId, Snapshot, Uses, View, case_ranges};
use vct_ir::hir::{ItemKind, UnaryOp};
use vct_ir::table::Id;
use vct_ir::vir::Data;

use crate::lower::data::{Folder, data_of, read_scalar, scalar_type};
use crate::lower::{Outline, locate_node};

pub(crate) fn resolve(module: &mut Snapshot<'_>, outline: &mut Outline) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::new();
    let mut folder = Folder::new(module, &mut outline.program, &outline.columns.symbols);
    let mut bounds = Vec::new();
    for item in module.items() {
        let Some(definition) = module.definition(item) else { continue };
        if module.head(item).kind != ItemKind::Function && folder.item(item).is_none() {
            errors.push(not_constant(module, item, definition.body.root));
        }
        for node in computed_bounds(module, item) {
            match folder.expression(item, node).and_then(|data| literal(module, item, node, &data)) {
                Some(bits) => bounds.push((item, node, bits)),
                None => errors.push(not_constant(module, item, node)),
            }
        }
    }
    for (item, node, bits) in bounds {
        if let Some(definition) = module.definition_mut(item) {
            definition.body.replace(node, View::Literal(bits));
        }
    }
    if errors.is_empty() {
        errors.extend(module.items().flat_map(|item| check_switches(module, item)));
        replace_scalar_constants(module, outline);
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn not_constant(module: &Snapshot<'_>, item: ItemId, node: NodeId) -> Diagnostic {
    Diagnostic::error(Code::NotConstant, "this cannot be evaluated at compile time").at(locate_node(module, item, node))
}

fn literal(module: &Snapshot<'_>, item: ItemId, node: NodeId, data: &Data) -> Option<u128> {
    let ty = scalar_type(&module.tables.types, module.definition(item)?.body.types[node])?;
    read_scalar(data, 0, ty.bits())?.bits()
}

/// The switches of an item that had a `case` that was not a literal.
fn switches(module: &Snapshot<'_>, item: ItemId) -> Vec<NodeId> {
    let Some(definition) = module.definition(item) else { return Vec::new() };
    let (body, mut switches) = (&definition.body, Vec::new());
    let mut pending = Vec::from_iter(definition.contents.contains(Contents::COMPUTED_CASE).then_some(body.root));
    while let Some(node) = pending.pop() {
        switches.extend(matches!(body.view(node), View::Switch { .. }).then_some(node));
        body.view(node).for_each_child(|child| pending.push(child));
    }
    switches.sort_unstable();
    switches
}

fn computed_bounds(module: &Snapshot<'_>, item: ItemId) -> Vec<NodeId> {
    let mut bounds = Vec::new();
    for switch in switches(module, item) {
        if let Some(definition) = module.definition(item)
            && let View::Switch { patterns, .. } = definition.body.view(switch)
        {
            let all = patterns.iter().flat_map(|pattern| [pattern.low].into_iter().chain(pattern.high.some()));
            bounds.extend(all.filter(|&bound| !matches!(definition.body.view(bound), View::Literal(_))));
        }
    }
    bounds
}

fn check_switches(module: &Snapshot<'_>, item: ItemId) -> Vec<Diagnostic> {
    let check = |switch| {
        let body = &module.definition(item)?.body;
        let View::Switch { value, patterns, .. } = body.view(switch) else { return None };
        let (node, error) = case_ranges(&module.tables.types, body, body.types[value], patterns).err()?;
        Some(error.at(locate_node(module, item, node)))
    };
    switches(module, item).into_iter().filter_map(check).collect()
}

fn replace_scalar_constants(module: &mut Snapshot<'_>, outline: &Outline) {
    let value_of = |item: ItemId| {
        let head = module.head(item);
        let ty = scalar_type(&module.tables.types, head.ty).filter(|_| head.kind != ItemKind::Global)?;
        read_scalar(data_of(&outline.program, outline.columns.symbols[item.index()])?, 0, ty.bits())?.bits()
    };
    let values: Vec<_> = module.items().map(value_of).collect();
    if values.iter().all(Option::is_none) {
        return;
    }
    for item in module.items().filter(|&item| module.head(item).kind == ItemKind::Function).collect::<Vec<_>>() {
        let references = module.definition(item).map_or(&[][..], |definition| &definition.references);
        if !references.iter().any(|it| it.uses.contains(Uses::READ) && values[it.item.index()].is_some()) {
            continue;
        }
        let Some(definition) = module.definition_mut(item) else { continue };
        let body = &mut definition.body;
        let mut is_addressed = vec![false; body.node_count()];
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
