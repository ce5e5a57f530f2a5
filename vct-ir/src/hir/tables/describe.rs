//! Names types and items for diagnostics.

use smallvec::SmallVec;

use super::{ItemId, Member, NameId, Tables, TraitSetId, TypeId};
use crate::diag::Location;
use crate::diag::source::Place;
use crate::hir::SpellTypes;
use crate::traits::TraitKind;

/// A message shows this many levels of a type, since a type that doubles at each level has no short spelling.
const SHOWN_LEVELS: u32 = 6;

impl Tables {
    /// The item's name, after those of the items that it is declared in.
    pub fn qualified_name(&self, item: ItemId) -> String {
        self.describe(|description| description.path(item))
    }

    /// The item and those around it, innermost first.
    pub fn lineage(&self, item: ItemId) -> impl Iterator<Item = ItemId> {
        std::iter::successors(Some(item), |&item| self.items[item].parent.some())
    }

    /// Those that follow its own name, and not that of an item around it.
    pub fn own_type_arguments(&self, item: ItemId) -> &[Member] {
        let Some(head) = self.items.get(item) else { return &[] };
        let outer = head.parent.some().map_or(0, |parent| self.types.members(self.items[parent].type_arguments).len());
        &self.types.members(head.type_arguments)[outer..]
    }

    pub fn describe_type(&self, ty: TypeId) -> String {
        self.describe(|description| description.ty(ty))
    }

    fn describe(&self, write: impl FnOnce(&mut Description<'_>)) -> String {
        let mut description = Description { tables: self, out: String::new(), levels_left: SHOWN_LEVELS };
        write(&mut description);
        description.out
    }

    /// Where the `loc` trait of `traits` points, if there is one.
    pub fn front_end_location(&self, traits: TraitSetId) -> Option<Location> {
        self.front_end_place(traits).map(|(file, (line, column))| Location::new(file, line, column))
    }

    /// The same as a file, a line and a column.
    pub fn front_end_place(&self, traits: TraitSetId) -> Option<(&str, Place)> {
        let [file, line, column] = self.traits.arguments(traits, TraitKind::Loc)? else { return None };
        Some((&self.names[file.text], (line.integer() as u32, column.integer() as u32)))
    }
}

struct Description<'a> {
    tables: &'a Tables,
    out: String,
    levels_left: u32,
}

impl<'a> SpellTypes<'a> for Description<'a> {
    const IS_SOURCE: bool = false;

    fn tables(&self) -> &'a Tables {
        self.tables
    }

    fn out(&mut self) -> &mut String {
        &mut self.out
    }

    fn path(&mut self, item: ItemId) {
        let lineage: SmallVec<[ItemId; 4]> = self.tables.lineage(item).collect();
        for (index, &item) in lineage.iter().rev().enumerate() {
            self.text(if index == 0 { "" } else { "::" });
            self.text(&self.tables.names[self.tables.items[item].name]);
            self.type_arguments(item);
        }
    }

    fn type_parameter(&mut self, _: TypeId, name: NameId) {
        self.text(&self.tables.names[name]);
    }

    fn inner(&mut self, ty: TypeId, _: TraitSetId) {
        if self.levels_left == 0 {
            return self.text("..");
        }
        self.levels_left -= 1;
        self.ty(ty);
        self.levels_left += 1;
    }
}
