//! A module as one compilation sees it.

use std::sync::Arc;

use super::{Definition, ItemHead, ItemId, Tables, TraitSetId, TypeId, View};
use crate::diag::Location;
use crate::diag::source::{Place, Position, SourceMap};
use crate::hir::{Builtin, ItemKind};
use crate::support::table::{Epoch, Id, OwningList};

/// The items of a verified module. A compilation replaces definitions and adds items here, and leaves the module
/// as it was, so that it can be compiled again with other settings.
#[derive(Clone)]
pub struct Snapshot<'module> {
    pub name: &'module str,
    pub tables: &'module Tables,
    pub sources: SourceMap,
    /// The constants and types that array lengths were worked out from, which no node names.
    pub used_in_types: Vec<ItemId>,
    /// Each library with one that it imports. A library has a higher number than those, and its pairs come after theirs.
    pub library_imports: Vec<(ItemId, ItemId)>,
    pub(in crate::hir) items: OwningList<(ItemHead, Option<Arc<Definition>>)>,
    /// The items that no code is made from: generic ones, and linked ones that nothing uses.
    pub(in crate::hir) dormant: Vec<ItemId>,
    pub(in crate::hir) hidden: Vec<(ItemHead, Option<Arc<Definition>>)>,
    /// Both of the functions in each were added after those of the one before.
    pub state_machines: Vec<StateMachine>,
    pub(in crate::hir) epoch: Epoch,
}

/// A coroutine that the compilation has rewritten, and the functions that it has added for it.
#[derive(Clone)]
pub struct StateMachine {
    pub coroutine: ItemId,
    pub written: (ItemHead, Arc<Definition>),
    pub resume: ItemId,
    pub start: ItemId,
}

impl Snapshot<'_> {
    /// It moves whenever an item may have changed.
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub fn items(&self) -> impl DoubleEndedIterator<Item = ItemId> + ExactSizeIterator + Clone + use<> {
        ItemId::range(self.items.len())
    }

    #[inline]
    pub fn head(&self, item: ItemId) -> &ItemHead {
        &self.items[item.index()].0
    }

    pub fn head_mut(&mut self, item: ItemId) -> &mut ItemHead {
        self.epoch.bump();
        &mut self.items[item.index()].0
    }

    /// A function's body or another item's initialiser.
    #[inline]
    pub fn definition(&self, item: ItemId) -> Option<&Definition> {
        self.items[item.index()].1.as_deref()
    }

    /// The definition as it is now, whatever becomes of the item.
    pub fn keep_definition(&self, item: ItemId) -> Option<Arc<Definition>> {
        self.items[item.index()].1.clone()
    }

    /// Copies the definition if it is still the module's own.
    pub fn definition_mut(&mut self, item: ItemId) -> Option<&mut Definition> {
        self.epoch.bump();
        self.items[item.index()].1.as_mut().map(Arc::make_mut)
    }

    pub fn add(&mut self, head: ItemHead, definition: Option<Definition>) -> ItemId {
        self.epoch.bump();
        self.items.push((head, definition.map(Arc::new)));
        ItemId::new(self.items.len() - 1)
    }

    /// Leaves only what is to be compiled. An empty record takes the place of each dormant item, and nothing linked is
    /// `pub` any more.
    pub fn hide_dormant(&mut self) {
        self.epoch.bump();
        self.items.iter_mut().for_each(|(head, _)| head.is_pub &= !head.is_linked());
        for item in &self.dormant {
            let row = &mut self.items[item.index()];
            let inert = ItemHead { parent: row.0.parent, ..ItemHead::new(ItemKind::Struct, row.0.name, TypeId::UNIT) };
            self.hidden.push(std::mem::replace(row, (inert, None)));
        }
    }

    /// The module's own, whether or not they are hidden.
    pub fn generic_functions(&self) -> impl Iterator<Item = ItemId> {
        let is_own_function = |head: &ItemHead| head.kind == ItemKind::Function && !head.is_linked();
        self.dormant.iter().copied().filter(move |&item| is_own_function(&self.tables.items[item]))
    }

    /// Brings the dormant items back, for printing.
    pub fn reveal_dormant(&mut self) {
        self.epoch.bump();
        self.dormant.iter().zip(self.hidden.drain(..)).for_each(|(item, row)| self.items[item.index()] = row);
    }

    /// The coroutine that `function` was added to start or to resume.
    pub fn coroutine_entered_by(&self, function: ItemId) -> Option<ItemId> {
        let machine = self.state_machines.get(self.state_machines.partition_point(|it| it.start < function))?;
        [machine.resume, machine.start].contains(&function).then_some(machine.coroutine)
    }

    /// Brings the coroutines back as they were written, for printing. Their state machines could not be read again,
    /// since generic functions and libraries still name the coroutines, and a machine may name what is private to one.
    pub fn restore_coroutines(&mut self) {
        for item in self.items().filter(|_| !self.state_machines.is_empty()).collect::<Vec<_>>() {
            let Some(Definition { body, .. }) = self.definition(item) else { continue };
            let as_written = |call| {
                let View::Call { callee, arguments } = body.view(call) else { return None };
                let View::Item(function) = body.view(callee) else { return None };
                let coroutine = self.coroutine_entered_by(function)?;
                Some((call, coroutine, [&arguments[..1], &[callee], &arguments[1..]].concat()))
            };
            for (call, coroutine, arguments) in body.calls().filter_map(as_written).collect::<Vec<_>>() {
                let body = &mut self.definition_mut(item).expect("it has a call").body;
                body.replace(arguments[1], View::Item(coroutine));
                body.replace(call, View::Builtin(Builtin::CoroutineStart, &arguments));
            }
        }
        for machine in &self.state_machines {
            let (head, definition) = machine.written.clone();
            self.items[machine.coroutine.index()] = (head, Some(definition));
        }
    }

    /// Where the `loc` in `traits` points or, without one, `position`.
    pub fn locate(&self, traits: TraitSetId, position: Position) -> Option<Location> {
        self.tables.front_end_location(traits).or_else(|| self.sources.locate(position))
    }

    /// Like [`Snapshot::locate`], for a debugger, which needs no text.
    pub fn place(&self, traits: TraitSetId, position: Position) -> Option<(&str, Place)> {
        self.tables.front_end_place(traits).or_else(|| self.sources.place(position))
    }

    pub fn locate_item(&self, item: ItemId) -> Option<Location> {
        self.locate(self.head(item).traits, self.head(item).position)
    }
}
