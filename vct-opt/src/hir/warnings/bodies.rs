//! Finds the locals and labels of a body that nothing uses, and reports the statements that control cannot reach.

use vct_ir::diag::{Code, Diagnostic};
use vct_ir::hir::tables::{ItemId, LabelId, LocalId, LocalKind, NodeId, Snapshot, View};
use vct_ir::support::table::{IdSet, List};

use super::unused;

pub(super) const CATEGORIES: [Code; 4] =
    [Code::UnusedVariable, Code::UnusedParameter, Code::UnusedLabel, Code::UnreachableCode];

pub(super) fn find(module: &Snapshot<'_>, item: ItemId) -> Vec<Diagnostic> {
    let Some(definition) = module.definition(item) else { return Vec::new() };
    let (body, arena) = (&definition.body, &module.tables.arena);
    let nodes = List::collected(&module.tables.arena, module.located_nodes(item));
    let (mut read, mut targeted, mut unreachable) =
        (IdSet::<LocalId>::new(arena), IdSet::<LabelId>::new(arena), IdSet::new(arena));
    body.unreachable.iter().for_each(|&node| _ = unreachable.insert(node));
    let mut overwritten = NodeId::NONE;
    for &(node, _) in nodes.iter() {
        match body.view(node) {
            View::Assign { place, .. } => overwritten = place,
            View::Local(local) if node != overwritten => _ = read.insert(local),
            View::Goto(label) | View::Continue(Some(label)) | View::Break { label: Some(label), .. } => {
                _ = targeted.insert(label)
            }
            _ => {}
        }
    }
    let unused_local = |category, what, local| {
        unused(category, what, body.name(body.locals[local].name)).filter(|_| !read.contains(local))
    };
    let parameters = body.locals.ids().take_while(|&local| body.locals[local].kind() == LocalKind::Parameter);
    let parameters = parameters.filter_map(|local| {
        Some(unused_local(Code::UnusedParameter, "parameter", local)?.at(module.locate_item(item)))
    });
    let statements = nodes.iter().filter_map(|&(node, traits)| {
        let warning = match body.view(node) {
            _ if unreachable.contains(node) => {
                Diagnostic::warning(Code::UnreachableCode, "this statement can never run")
            }
            View::Declare { local, .. } => unused_local(Code::UnusedVariable, "variable", local)?,
            View::Labeled { label, .. } if !targeted.contains(label) && body.labels[label].address_uses == 0 => {
                unused(Code::UnusedLabel, "label", &format!("'{}", body.name(body.labels[label].name)))?
            }
            _ => return None,
        };
        Some(warning.at(module.locate(traits, body.positions[node])))
    });
    parameters.chain(statements).collect()
}
