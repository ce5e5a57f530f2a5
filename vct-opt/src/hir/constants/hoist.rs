//! Makes a constant of each `comptime` expression in a function.
//!
//! From then on it is evaluated once, when it is first needed, and a large result is data instead of code.

use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{
    Body, Contents, Definition, ItemHead, ItemId, LabelId, LocalId, NodeId, Reference, Snapshot, Tables, TraitSetId,
    Uses, View,
};
use vct_ir::support::table::{List, Map, descend, new_map};
use vct_ir::traits::TraitKind;

use crate::hir::copy::{Lists, renamed, with_children};
use crate::lower::locate_node;

pub fn hoist_comptime(module: &mut Snapshot<'_>) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::new();
    for function in module.items() {
        let is_function = module.head(function).kind == ItemKind::Function;
        let definition =
            module.definition(function).filter(|it| is_function && it.contents.contains(Contents::REQUEST));
        let Some(definition) = definition else { continue };
        let mut uses = new_map(&module.tables.arena);
        uses.extend(definition.references.iter().map(|reference| (reference.item, reference.uses)));
        let mut constants = Vec::new();
        for (node, location) in find_forced(module.tables, &definition.body, module.head(function).traits) {
            let mut copier = Copier::new(module.tables, definition, &uses);
            copier.copy.body.root = copier.node(node);
            if copier.has_label_address {
                let message = "the address of a label is a constant only in a static of its function";
                errors.push(Diagnostic::error(Code::NotConstant, message).at(locate_node(module, function, node)));
            }
            constants.push((
                node,
                constant_head(module.tables, function, &definition.body, node, location),
                copier.copy,
            ));
        }
        for (node, head, definition) in constants {
            let item = module.add(head, Some(definition));
            let tables = module.tables;
            let Some(Definition { body, references, .. }) = module.definition_mut(function) else { continue };
            body.replace(node, View::Item(item));
            body.traits.set(node, without_fold(tables, body.traits_of(node)));
            references.push(Reference { item, uses: Uses::READ, count: 1 });
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn without_fold(tables: &Tables, traits: TraitSetId) -> TraitSetId {
    tables.traits.filter(traits, |kind| kind != TraitKind::Fold)
}

fn constant_head(tables: &Tables, function: ItemId, body: &Body, node: NodeId, location: TraitSetId) -> ItemHead {
    ItemHead {
        parent: function,
        traits: tables.traits.filter(location, |kind| kind == TraitKind::Loc),
        position: body.positions[node],
        ..ItemHead::new(ItemKind::Constant, tables.names.intern("folded"), body.types[node])
    }
}

/// The outermost `must(fold)` nodes, in the order written, each with the traits that hold its nearest `loc`.
fn find_forced(tables: &Tables, body: &Body, location: TraitSetId) -> Vec<(NodeId, TraitSetId)> {
    let is_forced = |&traits: &TraitSetId| tables.traits.find(traits, TraitKind::Fold).is_some_and(|it| it.is_must());
    let mut pending = Vec::from_iter(body.traits.values().iter().any(is_forced).then_some((body.root, location)));
    let mut forced = Vec::new();
    while let Some((node, inherited)) = pending.pop() {
        let traits = body.traits_of(node);
        let location = if tables.traits.find(traits, TraitKind::Loc).is_some() { traits } else { inherited };
        if is_forced(&traits) {
            forced.push((node, location));
        } else {
            body.view(node).for_each_child(|child| pending.push((child, location)));
        }
    }
    forced.reverse();
    forced
}

/// Copies a tree that uses no local or label from outside itself into a definition of its own.
struct Copier<'a> {
    tables: &'a Tables,
    source: &'a Body,
    /// How the whole source uses each item, which includes how the tree does.
    uses: &'a Map<ItemId, Uses>,
    copy: Definition,
    locals: Map<LocalId, LocalId>,
    labels: Map<LabelId, LabelId>,
    references: Map<ItemId, usize>,
    has_label_address: bool,
}

impl<'a> Copier<'a> {
    fn new(tables: &'a Tables, source: &'a Definition, uses: &'a Map<ItemId, Uses>) -> Self {
        let arena = &tables.arena;
        Copier {
            tables,
            source: &source.body,
            uses,
            copy: Definition { body: Body::new(arena), references: List::new(arena), contents: source.contents },
            locals: new_map(arena),
            labels: new_map(arena),
            references: new_map(arena),
            has_label_address: false,
        }
    }

    fn local(&mut self, local: LocalId) -> LocalId {
        let (mut row, body) = (self.source.locals[local], &mut self.copy.body);
        *self.locals.entry(local).or_insert_with(|| {
            row.name = body.text.extend_from_slice(&self.source.text[row.name.range()]);
            body.locals.push(row)
        })
    }

    fn label(&mut self, label: LabelId) -> LabelId {
        let (mut row, body) = (self.source.labels[label], &mut self.copy.body);
        *self.labels.entry(label).or_insert_with(|| {
            row.name = body.text.extend_from_slice(&self.source.text[row.name.range()]);
            body.labels.push(row)
        })
    }

    fn item(&mut self, item: ItemId) -> ItemId {
        let references = &mut self.copy.references;
        let index = *self.references.entry(item).or_insert_with(|| {
            references.push(Reference { item, uses: self.uses[&item], count: 0 });
            references.len() - 1
        });
        references[index].count += 1;
        item
    }

    fn node(&mut self, node: NodeId) -> NodeId {
        let mut children = Vec::new();
        self.source.view(node).for_each_child(|child| children.push(descend(|| self.node(child))));
        let (original, mut lists) = (self.source.view(node), Lists::default());
        self.has_label_address |= matches!(original, View::LabelAddress(_));
        let view = match with_children(original, &children, &mut lists).unwrap_or(original) {
            View::Item(item) => View::Item(self.item(item)),
            view => renamed(view, self, Self::local, Self::label),
        };
        let copy = self.copy.body.push(view, self.source.types[node], self.source.positions[node]);
        if let Some(traits) = self.source.traits.get(node) {
            self.copy.body.traits.set(copy, without_fold(self.tables, traits));
        }
        copy
    }
}
