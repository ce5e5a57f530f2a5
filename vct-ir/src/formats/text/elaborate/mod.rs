//! Turns syntax into calls of the builder.
//!
//! Items may be written in any order, so each step for an item (declaring it, laying out its fields, building its
//! value) is taken when it is first needed, and a step that needs itself is an error. Whatever fails becomes an
//! invalid handle, which everything passes on in silence, so one mistake gives one message.

mod builtins;
mod constants;
mod expressions;
mod items;
mod literals;
mod paths;
mod statements;
mod traits;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{ItemIndex, Symbol, SyntaxId, Tree};
use crate::config::Config;
use crate::diag::Diagnostic;
use crate::diag::source::Position;
use crate::hir::tables::{ItemId, TraitSetId, TypeId, TypeKind};
use crate::hir::{Blame, Builder, Item, Label, Local, Module, Node, TraitSet, Type};
use crate::support::table::Id;

/// Each search for a similar name reads every name, so only the first errors get one.
const MAX_SUGGESTIONS: u32 = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Waiting,
    Started,
    Done,
}

#[derive(Clone)]
struct ItemState {
    handle: Item,
    declaration: Step,
    /// Of a record's fields, or of a value.
    definition: Step,
    type_parameters: Vec<Type>,
}

struct Elaborator<'a> {
    tree: &'a Tree<'a>,
    module: &'a Module,
    config: &'a Config,
    start: Position,
    items: Vec<ItemState>,
    /// The row of each item that is written here.
    indices: FxHashMap<ItemId, ItemIndex>,
    imports: FxHashMap<Symbol, Item>,
    /// What [`Elaborator::value_of`] has started, and what it has found.
    values: FxHashMap<ItemId, (Step, Option<constants::Value>)>,
    members: FxHashMap<(ItemIndex, Symbol), ItemIndex>,
    fields: FxHashMap<(TypeId, Symbol), u32>,
    /// Records that lack a field because it had an error.
    damaged_records: FxHashSet<TypeId>,
    /// Each slot's local, and the item whose body it is in.
    locals: Vec<(ItemIndex, Local)>,
    /// With the type of the block expression that each names.
    labels: FxHashMap<(ItemIndex, Symbol), (Label, Option<Type>)>,
    /// The item being worked on.
    item: ItemIndex,
    /// The traits that hold the nearest `loc`.
    location: TraitSetId,
    suggestions: u32,
}

/// Elaborates one body, one initialiser or one array length.
struct Body<'outer, 'a> {
    outer: &'outer mut Elaborator<'a>,
    tree: &'a Tree<'a>,
    module: &'a Module,
    builder: Builder<'a>,
    /// `NONE` in an array length.
    owner: ItemIndex,
    /// What `return` gives.
    result: Option<Type>,
}

/// Adds the tree's items to `module`, and records errors there. `start` is the position of the text.
pub(super) fn elaborate(tree: &Tree<'_>, module: &Module, config: &Config, start: Position) {
    let waiting = Step::Waiting;
    let state =
        ItemState { handle: Item::INVALID, declaration: waiting, definition: waiting, type_parameters: Vec::new() };
    let mut elaborator = Elaborator {
        tree,
        module,
        config,
        start,
        items: vec![state; tree.items.len()],
        indices: FxHashMap::with_capacity_and_hasher(tree.items.len(), Default::default()),
        imports: FxHashMap::default(),
        values: FxHashMap::default(),
        members: FxHashMap::with_capacity_and_hasher(tree.items.len(), Default::default()),
        fields: FxHashMap::default(),
        damaged_records: FxHashSet::default(),
        locals: vec![(ItemIndex::NONE, Local::INVALID); tree.slots.len()],
        labels: FxHashMap::default(),
        item: ItemIndex::NONE,
        location: TraitSetId::EMPTY,
        suggestions: 0,
    };
    elaborator.all_items();
}

impl<'a> Elaborator<'a> {
    fn position(&self, offset: u32) -> Position {
        self.start.advanced(offset as usize)
    }

    fn kind(&self, ty: Type) -> Option<TypeKind> {
        ty.is_valid().then(|| self.module.tables().types.kind(ty.id()))
    }

    fn describe(&self, ty: Type) -> String {
        self.module.tables().describe_type(ty.id())
    }

    #[cold]
    fn report(&self, offset: u32, error: Diagnostic) {
        self.module.report(self.blame(offset), error);
    }

    fn blame(&self, offset: u32) -> Blame {
        Blame { position: self.position(offset), traits: self.location, item: ItemId::NONE }
    }

    /// Makes the `loc` of `traits`, if it has one, the place of errors.
    fn enter_location(&mut self, traits: Option<TraitSet>) {
        let has_location =
            |set: &TraitSetId| self.module.tables().traits.kinds(*set).has(crate::traits::TraitKind::Loc);
        self.location = traits.map(TraitSet::id).filter(has_location).unwrap_or(self.location);
    }

    /// Reports a name that means nothing, with the most similar candidate as its remedy.
    #[cold]
    fn report_unknown<'n>(
        &mut self,
        offset: u32,
        error: Diagnostic,
        name: &str,
        candidates: impl Iterator<Item = &'n str>,
    ) {
        const LONGEST_COMPARED: usize = 100;
        self.suggestions += 1;
        let is_worth_comparing = |one: &str| one != name && one.len().max(name.len()) <= LONGEST_COMPARED;
        let nearest = (candidates.take_while(|_| self.suggestions <= MAX_SUGGESTIONS))
            .filter(|candidate| is_worth_comparing(candidate))
            .map(|candidate| (strsim::osa_distance(&name.to_lowercase(), &candidate.to_lowercase()), candidate))
            .filter(|&(distance, _)| distance <= (name.len() + 1) / 3)
            .min();
        match nearest {
            Some((_, nearest)) => self.report(offset, error.with_remedy(format!("did you mean `{nearest}`?"))),
            None => self.report(offset, error),
        }
    }
}

impl<'outer, 'a> Body<'outer, 'a> {
    fn new(outer: &'outer mut Elaborator<'a>, mut builder: Builder<'a>, owner: ItemIndex) -> Self {
        builder.blame_on(outer.location);
        Body { tree: outer.tree, module: outer.module, outer, builder, owner, result: None }
    }

    /// The builder, set to the position of `row`.
    #[inline]
    fn at(&mut self, row: SyntaxId) -> &mut Builder<'a> {
        self.builder.at(self.outer.position(self.tree[row].offset))
    }

    #[cold]
    fn fail(&mut self, row: SyntaxId, error: Diagnostic) -> Node {
        self.outer.report(self.tree[row].offset, error);
        Node::INVALID
    }

    fn kind(&self, ty: Option<Type>) -> Option<TypeKind> {
        self.outer.kind(ty?)
    }

    fn bind(&mut self, slot: super::syntax::Slot, local: Local) -> Local {
        self.outer.locals[slot.index()] = (self.owner, local);
        local
    }
}
