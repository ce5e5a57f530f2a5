//! Items that have the same `instance` key, and so are one item.
//!
//! Each twin stays a declaration of its own, with its own name and members. The first to be declared stands for them all:
//! later records take its type, and a mention of a later function or global becomes a mention of it.

use super::Module;
use super::digests::binding_traits;
use super::module::{Outcome, fail};
use super::tables::{ItemHead, ItemId, KindSet, Member, NameId, TraitSetId};
use crate::diag::{Code, Diagnostic};
use crate::traits::TraitKind::{self, *};

/// The traits that need a definition that is always there, or only there once.
const UNSHARED: KindSet = KindSet::of(&[AliasOf, Binding, ExportC, Finalize, Init, InlineOnly, Weak]);

/// The traits, beside those that bind any declaration, that decide how a twin is reached.
const AGREED: KindSet = KindSet::of(&[ReadOnly, ReturnsTwice, ThreadLocal]);

impl Module {
    #[inline]
    pub(super) fn instance_key(&self, head: &ItemHead) -> Option<NameId> {
        let traits = &self.tables.traits;
        traits.kinds(head.traits).has(TraitKind::Instance).then(|| traits.text(head.traits, TraitKind::Instance))?
    }

    /// The items that have been declared with the key of this one, in order.
    pub(super) fn twins(&self, head: &ItemHead) -> Vec<ItemId> {
        self.instance_key(head).and_then(|key| self.links().twins.get(&key).cloned()).unwrap_or_default()
    }

    /// The item that stands for all with the key of this one.
    #[inline]
    pub(super) fn first_twin(&self, head: &ItemHead) -> Option<ItemId> {
        self.instance_key(head).and_then(|key| self.links().twins.get(&key)?.first().copied())
    }

    pub(super) fn add_twin(&self, item: ItemId) {
        if let Some(key) = self.instance_key(&self.tables.items[item]) {
            self.links().twins.entry(key).or_default().push(item);
        }
    }

    /// Checks a new item, and compares it with the first that has its key, if there is one.
    pub(super) fn match_twin(&self, head: &ItemHead, first: Option<ItemId>) -> Outcome<()> {
        let (tables, traits) = (&self.tables, &self.tables.traits);
        let kinds = traits.kinds(head.traits);
        if !kinds.has(TraitKind::Instance) {
            return Ok(());
        }
        let unshared = TraitKind::ALL.iter().find(|&&kind| kinds.intersection(UNSHARED).has(kind));
        if let Some(word) = unshared.map(|kind| kind.name()).or(head.is_extern.then_some("extern")) {
            let name = &tables.names[head.name];
            return fail(Code::InvalidTrait, format!("`{name}` cannot be both an `instance` and `{word}`"));
        }
        let Some(first) = first else { return Ok(()) };
        let other = &tables.items[first];
        let agreed = |set: TraitSetId| {
            (traits.kinds(set).intersection(AGREED), traits.text(set, LinkName), binding_traits(tables, set))
        };
        if head.kind != other.kind {
            Err(self.differs(head, first, "kinds of item").into())
        } else if head.ty != other.ty {
            Err(self.differs(head, first, "types").into())
        } else if agreed(head.traits) != agreed(other.traits) {
            Err(self.differs(head, first, "traits").into())
        } else {
            Ok(())
        }
    }

    /// Checks the fields of a record whose type a twin has already laid out.
    pub(super) fn match_fields(&self, record: ItemId, fields: &[Member]) -> Outcome<()> {
        let (tables, head) = (&self.tables, &self.tables.items[record]);
        let placed = |field: &Member| {
            let is_volatile = tables.traits.kinds(field.traits).has(Volatile);
            (field.name, field.ty, is_volatile, binding_traits(tables, field.traits))
        };
        if fields.iter().map(placed).eq(tables.types.fields(head.ty).iter().map(placed)) {
            return Ok(());
        }
        let other = self.twins(head).into_iter().find(|&twin| twin != record).unwrap_or(record);
        Err(self.differs(head, other, "fields").into())
    }

    fn differs(&self, head: &ItemHead, other: ItemId, what: &str) -> Diagnostic {
        let tables = &self.tables;
        let key = self.instance_key(head).map_or("", |key| &tables.names[key]);
        let outer = head.parent.some().map(|parent| tables.qualified_name(parent) + "::").unwrap_or_default();
        let (name, other) = (&tables.names[head.name], tables.qualified_name(other));
        let message = format!("`{outer}{name}` and `{other}` are both the instance `{key}`, but have different {what}");
        Diagnostic::error(Code::IncompatibleLibrary, message)
            .with_remedy("give each a key of its own, or rebuild the one that is out of date")
    }
}
