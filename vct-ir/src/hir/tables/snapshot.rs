//! A module as one compilation sees it.

use std::sync::Arc;

use super::{Definition, ItemHead, ItemId, Tables, TraitSetId, TypeId};
use crate::diag::Location;
use crate::diag::source::{Position, SourceMap};
use crate::hir::ItemKind;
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
    pub(in crate::hir) epoch: Epoch,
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

    /// Where the `loc` in `traits` points or, without one, `position`.
    pub fn locate(&self, traits: TraitSetId, position: Position) -> Option<Location> {
        self.tables.front_end_location(traits).or_else(|| self.sources.locate(position))
    }

    pub fn locate_item(&self, item: ItemId) -> Option<Location> {
        self.locate(self.head(item).traits, self.head(item).position)
    }
}
