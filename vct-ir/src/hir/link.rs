//! Completes the items that libraries and instantiation add, as far as the module uses them.
//!
//! A linked item is declared when it is first named. A record gets its fields as soon as all that it holds has a size.
//! Anything else gets its body only once the module's own code is found to reach it.

use rustc_hash::FxHashMap;

use super::digests::Digests;
use super::generics::Substitution;
use super::imports::{Import, Stored};
use super::module::{Blame, Outcome, Progress};
use super::stored::Library;
use super::tables::{ItemId, Member, MembersId, NameId, TypeId, TypeKind};
use super::{ItemKind, Module, replay};
use crate::diag::{Code, Diagnostic};
use crate::support::lock::locked;
use crate::support::table::{Id, descend};

#[derive(Default)]
pub(super) struct Links {
    /// What the module may import.
    pub available: Vec<Library>,
    /// Each after those that it needs.
    pub imports: Vec<Import>,
    pub stored: FxHashMap<ItemId, Stored>,
    /// What libraries hold for the linker or the loader, and so is used whatever the module says.
    pub roots: Vec<ItemId>,
    pub instances: FxHashMap<(ItemId, MembersId), ItemId>,
    /// By `instance` key, in order of declaration.
    pub twins: FxHashMap<NameId, Vec<ItemId>>,
    /// How many instances lead to each.
    pub depths: FxHashMap<ItemId, u32>,
    /// Whether a limit on instances has been reported.
    pub has_run_away: bool,
    pub digests: Digests,
    /// The records that may be ready for their fields.
    pub unsettled: Vec<ItemId>,
    /// From a record to the one whose fields it needs first, and the reverse.
    blockers: FxHashMap<ItemId, ItemId>,
    waiters: FxHashMap<ItemId, Vec<ItemId>>,
}

impl Links {
    pub fn new(available: Vec<Library>) -> Links {
        Links { available, ..Links::default() }
    }

    fn wait(&mut self, record: ItemId, blocker: ItemId) {
        self.blockers.insert(record, blocker);
        self.waiters.entry(blocker).or_default().push(record);
    }

    /// Notes that a record has its fields.
    pub fn wake(&mut self, record: ItemId) {
        for waiter in self.waiters.remove(&record).unwrap_or_default() {
            self.blockers.remove(&waiter);
            self.unsettled.push(waiter);
        }
    }
}

impl Module {
    /// Gives each linked record its fields, unless it waits for one that has none yet.
    pub(super) fn settle_records(&self) {
        let next = || self.links().unsettled.pop();
        while let Some(record) = next() {
            self.on_linked(record, || self.settle(record));
        }
    }

    fn settle(&self, record: ItemId) -> Outcome<()> {
        let (head, types) = (&self.tables.items[record], &self.tables.types);
        let fields: Vec<Member> = match head.generic.some() {
            Some(generic) if types.try_layout(self.tables.items[generic].ty).is_none() => {
                self.links().wait(record, generic);
                return Ok(());
            }
            Some(generic) => {
                let mut substitution = self.substitution(record);
                types
                    .fields(self.tables.items[generic].ty)
                    .iter()
                    .map(|field| substitution.member(field))
                    .collect::<Outcome<_>>()?
            }
            None => self.loader_of(record).fields(record)?,
        };
        match fields.iter().find_map(|field| self.first_without_fields(field.ty)) {
            Some(blocker) => self.links().wait(record, blocker),
            None => self.lay_out_record(record, &fields)?,
        }
        Ok(())
    }

    fn first_without_fields(&self, mut ty: TypeId) -> Option<ItemId> {
        let types = &self.tables.types;
        loop {
            ty = match types.kind(ty) {
                _ if types.try_layout(ty).is_some() => return None,
                TypeKind::Record { item, .. } => return Some(item),
                TypeKind::Array { element, .. } => element,
                TypeKind::Tuple(members) => {
                    types.members(members).iter().find(|it| types.try_layout(it.ty).is_none())?.ty
                }
                _ => return None,
            };
        }
    }

    /// The record whose fields would let a linked one go on, which may be that one itself.
    pub(crate) fn awaited_record(&self, record: ItemId) -> ItemId {
        let links = self.links();
        let chain = std::iter::successors(Some(record), |record| links.blockers.get(record).copied());
        chain.take(links.blockers.len() + 1).last().unwrap_or(record)
    }

    fn substitution(&self, instance: ItemId) -> Substitution<'_> {
        let depth = self.links().depths[&instance];
        Substitution::new(self, &self.tables.items[instance], depth)
    }

    /// Gives a linked item its body or its value, if it has one and that is still to do.
    pub(crate) fn define_linked(&self, item: ItemId) {
        let head = &self.tables.items[item];
        if !head.is_linked() || !matches!(self.state().progress[item.index()], Progress::Declared) {
            return;
        }
        let Some(generic) = head.generic.some() else {
            return self.on_linked(item, || self.loader_of(item).define(item));
        };
        descend(|| self.define_linked(generic));
        if let Some(definition) = self.definition(generic) {
            self.on_linked(item, || replay::instantiate(&definition.body, item, self.substitution(item)));
        }
    }

    /// Runs `work` on a linked item, and makes its errors say how the item came to be.
    pub(super) fn on_linked(&self, item: ItemId, work: impl FnOnce() -> Outcome<()>) {
        let (head, earlier) = (&self.tables.items[item], self.state().errors.len());
        self.attempt(Blame::item(item, head), work);
        if self.state().errors.len() == earlier {
            return;
        }
        let name = self.tables.qualified_name(item);
        let explain: Box<dyn Fn(Diagnostic) -> Diagnostic> = if head.generic == ItemId::NONE {
            let library = self.loader_of(item).library;
            Box::new(move |error| match error.code() {
                Code::OutOfMemory | Code::InstantiationLimit | Code::MalformedContainer | Code::IncompatibleLibrary => {
                    error
                }
                _ => library.malformed(&format!("in `{name}`, {}", error.message())),
            })
        } else {
            let depth = self.links().depths[&item];
            let note = format!("in the generic instance `{name}`, at instantiation depth {depth}");
            Box::new(move |error| if error.notes().is_empty() { error.with_note(&note, None) } else { error })
        };
        self.state().errors.iter_mut().skip(earlier).for_each(|(_, error)| *error = explain(error.clone()));
    }

    /// Defines the linked items that the module's own code reaches, and returns the dormant items in order.
    pub(super) fn link(&self) -> Vec<ItemId> {
        let _linking = locked(&self.linking);
        let (items, types) = (&self.tables.items, &self.tables.types);
        if !types.has_parameters() && self.links().imports.is_empty() {
            return Vec::new();
        }
        let is_concrete = |item: ItemId| !types.has_dependent(items[item].type_arguments);
        let is_type = |item: ItemId| {
            matches!(items[item].kind, ItemKind::Struct | ItemKind::Union | ItemKind::Enum | ItemKind::Library)
        };
        let (mut is_reached, mut pending) = (Vec::new(), self.links().roots.clone());
        while !self.has_errors() {
            // Each new type is kept, as is all that the module's author has written.
            let known = is_reached.len();
            is_reached.resize(items.len(), false);
            let new = (known..is_reached.len()).rev().map(ItemId::new);
            pending.extend(new.filter(|&item| is_concrete(item) && (is_type(item) || !items[item].is_linked())));
            let Some(item) = pending.pop() else { break };
            if std::mem::replace(&mut is_reached[item.index()], true) {
                continue;
            }
            if items[item].kind == ItemKind::Enum && items[item].is_linked() {
                pending.extend(self.members(Some(self.item_handle(item))).iter().map(|member| member.id));
            } else if !is_type(item) {
                self.define_linked(item);
                pending.extend(items[item].parent.some());
                pending.extend(
                    self.definition(item).iter().flat_map(|it| it.references.iter().map(|reference| reference.item)),
                );
            }
        }
        ItemId::range(is_reached.len()).filter(|item| !is_reached[item.index()]).collect()
    }
}
