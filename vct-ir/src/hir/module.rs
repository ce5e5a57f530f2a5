//! A module: its tables, its bodies, and the errors made while building it.

use std::sync::{Arc, Mutex, MutexGuard};

use slotmap::SlotMap;

use super::builder::Scratch;
use super::handles::{BodyKey, Owner};
use super::link::Links;
use super::stored::Library;
use super::tables::{Definition, ItemHead, ItemId, LabelId, NameId, Snapshot, Tables, TraitSetId, TypeId};
use super::{Item, ItemKind, Node, TraitSet, Type};
use crate::diag::source::{Position, SourceMap, SourceText};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::support::arena::{ArenaLease, OutOfMemory};
use crate::support::lock::locked;
use crate::support::table::{Epoch, Id, Map, OwningList, new_map, sort_by_key};
use crate::target::Target;
use crate::traits::{Places, Trait, TraitKind, check};

/// A unit of compilation, made by [`Context::module`](crate::context::Context::module).
///
/// Declare items first, in any order, then define each with a [`Builder`](super::Builder). A call that fails records
/// a diagnostic and returns an invalid handle, so it is enough to call [`Module::verify`] once at the end. Several
/// threads may build different bodies at once; declare items from one thread, since their order shows in the output.
pub struct Module {
    pub(super) owner: Owner,
    name: String,
    pub(super) tables: Box<Tables>,
    state: Mutex<State>,
    links: Mutex<Links>,
    /// Held while linked items get their bodies, since several compilations may want that at once.
    pub(super) linking: Mutex<()>,
    /// Last, so that it is dropped after everything that lives in the arena.
    _lease: ArenaLease,
}

pub(super) struct State {
    /// The item that each builder, finished or still at work, was started for.
    pub bodies: SlotMap<BodyKey, ItemId>,
    pub progress: Vec<Progress>,
    pub scopes: Map<(ItemId, NameId), ItemId>,
    /// The labels of functions whose addresses their statics take.
    pub static_labels: Vec<(ItemId, LabelId)>,
    pub idle_scratch: Vec<Scratch>,
    used_in_types: Vec<ItemId>,
    pub sources: SourceMap,
    pub errors: Vec<(Blame, Diagnostic)>,
    /// The items, or none, for which a call was given an invalid handle that no error explained.
    given_invalid: Vec<ItemId>,
}

impl State {
    pub fn note_invalid_handle(&mut self, item: ItemId) {
        if self.errors.is_empty() && self.given_invalid.last() != Some(&item) {
            self.given_invalid.push(item);
        }
    }

    pub fn forget_errors_of(&mut self, item: ItemId) {
        self.errors.retain(|(blame, error)| blame.item != item || is_lasting(error));
        self.given_invalid.retain(|&other| other != item);
    }

    fn unexplained_handle(&self) -> Option<Diagnostic> {
        let message = "a call was given an invalid handle that no call on this module returned";
        (self.errors.is_empty() && !self.given_invalid.is_empty())
            .then(|| Diagnostic::error(Code::InvalidHandle, message))
    }
}

/// Whether the call that made this error may have left the module's tables half changed.
fn is_lasting(error: &Diagnostic) -> bool {
    matches!(error.code(), Code::OutOfMemory | Code::Internal)
}

fn in_order(mut errors: Vec<(Blame, Diagnostic)>, snapshot: &Snapshot<'_>) -> Diagnostics {
    sort_by_key(&mut errors, |(blame, _)| (blame.position, blame.item));
    let mut diagnostics = Diagnostics::new();
    diagnostics.extend(errors.into_iter().map(|(blame, error)| match error.location() {
        Some(_) => error,
        None => error.at(snapshot.locate(blame.traits, blame.position)),
    }));
    diagnostics
}

#[derive(Clone)]
pub(super) enum Progress {
    Declared,
    Building,
    /// An error has been reported for it.
    Failed,
    /// The same, but its builder was given up, so the errors last only until the next one starts.
    Abandoned,
    Defined(Arc<Definition>),
}

/// Where an error is reported.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blame {
    pub position: Position,
    /// A `loc` here wins over the position.
    pub traits: TraitSetId,
    /// Orders errors that have no position, whichever thread made them.
    pub item: ItemId,
}

impl Blame {
    pub(crate) const NOWHERE: Blame = Blame { position: Position::NONE, traits: TraitSetId::EMPTY, item: ItemId::NONE };

    pub(super) fn item(item: ItemId, head: &ItemHead) -> Blame {
        Blame { position: head.position, traits: head.traits, item }
    }
}

/// Why a call gives an invalid handle.
pub(super) enum Failure {
    /// It was given one, so the cause has been reported.
    Inherited,
    New(Box<Diagnostic>),
}

impl From<Diagnostic> for Failure {
    #[cold]
    fn from(error: Diagnostic) -> Failure {
        Failure::New(Box::new(error))
    }
}

pub(super) type Outcome<T> = Result<T, Failure>;

#[cold]
pub(super) fn fail<T>(code: Code, message: impl Into<String>) -> Outcome<T> {
    Err(Diagnostic::error(code, message).into())
}

#[cold]
pub(super) fn bad_handle<T>(owner: Owner, what: &str) -> Outcome<T> {
    if owner == Owner::NOBODY {
        return Err(Failure::Inherited);
    }
    fail(Code::InvalidHandle, format!("this {what} is stale, or belongs to another module or body"))
}

impl From<OutOfMemory> for Diagnostic {
    fn from(_: OutOfMemory) -> Diagnostic {
        Diagnostic::error(Code::OutOfMemory, "out of memory: the arena's allocator has no more")
    }
}

impl Module {
    pub(crate) fn new(
        name: &str,
        target: Target,
        libraries: Vec<Library>,
        lease: ArenaLease,
    ) -> Result<Module, Diagnostics> {
        let tables = OutOfMemory::catch(|| Box::new(Tables::new(target, lease.arena()))).map_err(Diagnostic::from)?;
        let state = State {
            bodies: SlotMap::with_key(),
            progress: Vec::new(),
            scopes: new_map(lease.arena()),
            static_labels: Vec::new(),
            idle_scratch: Vec::new(),
            used_in_types: Vec::new(),
            sources: SourceMap::default(),
            errors: Vec::new(),
            given_invalid: Vec::new(),
        };
        Ok(Module {
            owner: Owner::fresh(),
            name: name.to_owned(),
            tables,
            state: Mutex::new(state),
            links: Mutex::new(Links::new(libraries)),
            linking: Mutex::new(()),
            _lease: lease,
        })
    }

    /// The name that the module was made with.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Checks the arguments of some traits and makes them a set. Where a trait is repeated, the last one counts.
    pub fn traits(&self, traits: &[Trait]) -> TraitSet {
        self.traits_at(Position::NONE, traits)
    }

    #[doc(hidden)]
    pub fn traits_at(&self, position: Position, traits: &[Trait]) -> TraitSet {
        let set = self.attempt(Blame { position, ..Blame::NOWHERE }, || {
            traits.iter().try_for_each(check::check_arguments)?;
            Ok(self.tables.traits.encode(&self.tables.names, traits))
        });
        set.map_or(TraitSet::INVALID, |id| TraitSet { owner: self.owner, id })
    }

    /// What [`Module::traits_at`] makes of one `loc`.
    pub(crate) fn location_at(&self, position: Position, file: &str, line: u32, column: u32) -> TraitSet {
        let encode = || Ok(self.tables.traits.encode_location(self.tables.names.intern(file), line, column));
        let set = self.attempt(Blame { position, ..Blame::NOWHERE }, encode);
        set.map_or(TraitSet::INVALID, |id| TraitSet { owner: self.owner, id })
    }

    /// The traits of both sets. Where both have one, that of `second` counts.
    pub fn join_traits(&self, first: TraitSet, second: TraitSet) -> TraitSet {
        let join = || Ok(self.tables.traits.merge(self.trait_set_id(first)?, self.trait_set_id(second)?));
        self.attempt(Blame::NOWHERE, join).map_or(TraitSet::INVALID, |id| TraitSet { owner: self.owner, id })
    }

    /// The traits that an item was declared with.
    pub fn item_traits(&self, item: Item) -> Vec<Trait> {
        let traits = self.attempt(Blame::NOWHERE, || Ok(self.item_head(item)?.traits));
        self.tables.traits.decode(&self.tables.names, traits.unwrap_or(TraitSetId::EMPTY))
    }

    /// The traits of a node of a finished body.
    pub fn node_traits(&self, node: Node) -> Vec<Trait> {
        let traits = self.attempt(Blame::NOWHERE, || Ok(self.finished_node(node)?.1.body.traits_of(node.id)));
        self.tables.traits.decode(&self.tables.names, traits.unwrap_or(TraitSetId::EMPTY))
    }

    /// Checks that the module is whole.
    ///
    /// # Errors
    ///
    /// Every error made while building it, and each item that still lacks its definition.
    pub fn verify(&self) -> Result<(), Diagnostics> {
        self.snapshot().map(drop)
    }

    /// Takes the errors that calls have made so far, so that the module can be used again, as a REPL needs.
    ///
    /// A declaration that failed has declared nothing. An item whose builder failed still lacks its definition, and
    /// can be started again. Exhausted memory and internal errors are given too, but also stay.
    pub fn take_errors(&self) -> Diagnostics {
        let mut state = self.state();
        let mut errors = state.errors.clone();
        errors.extend(state.unexplained_handle().map(|error| (Blame::NOWHERE, error)));
        state.errors.retain(|(_, error)| is_lasting(error));
        state.given_invalid.clear();
        in_order(errors, &self.without_items(&state))
    }

    fn without_items(&self, state: &State) -> Snapshot<'_> {
        Snapshot {
            name: &self.name,
            tables: &self.tables,
            sources: state.sources.clone(),
            items: OwningList::new_in(self.tables.arena.clone()),
            used_in_types: state.used_in_types.clone(),
            library_imports: Default::default(),
            dormant: Vec::new(),
            hidden: Vec::new(),
            state_machines: Vec::new(),
            epoch: Epoch::default(),
        }
    }

    /// The module as it is now, if it verifies.
    #[doc(hidden)]
    pub fn snapshot(&self) -> Result<Snapshot<'_>, Diagnostics> {
        let library_imports = self.library_imports();
        let dormant = self.link();
        let state = self.state();
        let mut errors = state.errors.clone();
        if let Some(error) = state.unexplained_handle() {
            return Err(error.into());
        }
        let reserve = || OwningList::with_capacity_in(state.progress.len(), self.tables.arena.clone());
        let mut snapshot = Snapshot {
            items: OutOfMemory::catch(reserve).map_err(Diagnostic::from)?,
            library_imports,
            dormant,
            ..self.without_items(&state)
        };
        for (item, progress) in ItemId::range(state.progress.len()).zip(&state.progress) {
            let head = self.tables.items[item];
            let definition = if let Progress::Defined(definition) = progress { Some(definition.clone()) } else { None };
            snapshot.items.push((head, definition));
            // After an error, a front end has usually stopped before defining the rest.
            let is_unused = head.is_linked() && snapshot.dormant.binary_search(&item).is_ok();
            if state.errors.is_empty() && !is_unused && self.lacks_definition(&head, progress) {
                let message = format!("`{}` is declared but never defined", self.tables.qualified_name(item));
                errors.push((Blame::item(item, &head), Diagnostic::error(Code::MissingDefinition, message)));
            }
        }
        if errors.is_empty() {
            let finished = OutOfMemory::catch(|| super::verify::finish_module(&mut snapshot, &state.static_labels));
            errors = finished.map_err(Diagnostic::from)?;
        }
        if errors.is_empty() { Ok(snapshot) } else { Err(in_order(errors, &snapshot)) }
    }

    fn lacks_definition(&self, head: &ItemHead, progress: &Progress) -> bool {
        match (head.kind, progress) {
            (_, Progress::Defined(_)) | (ItemKind::Enum | ItemKind::Global | ItemKind::Library, Progress::Declared) => {
                false
            }
            // A record without fields is opaque: it can only be pointed to.
            (ItemKind::Struct | ItemKind::Union, _) => false,
            (_, Progress::Failed | Progress::Abandoned) => true,
            _ => !head.is_extern,
        }
    }

    #[doc(hidden)]
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// How many nodes the finished bodies and initialisers have.
    #[doc(hidden)]
    pub fn node_count(&self) -> usize {
        let count = |progress: &Progress| if let Progress::Defined(it) = progress { it.body.node_count() } else { 0 };
        self.state().progress.iter().map(count).sum()
    }

    /// Keeps a source text for diagnostics, and returns the position of its first byte.
    #[doc(hidden)]
    pub fn add_source(&self, name: &str, text: SourceText) -> Result<Position, Diagnostic> {
        self.state().sources.add(name, text)
    }

    /// Records that an array length was worked out from this item.
    #[doc(hidden)]
    pub fn note_use_in_type(&self, item: ItemId) {
        self.state().used_in_types.push(item);
    }

    /// Records an error that a reader of text has found.
    #[doc(hidden)]
    pub fn report_at(&self, position: Position, error: Diagnostic) {
        self.report(Blame { position, ..Blame::NOWHERE }, error);
    }

    /// Records a misuse of the C API.
    #[doc(hidden)]
    pub fn add_error(&self, error: Diagnostic) {
        self.report(Blame::NOWHERE, error);
    }

    /// The code of the first call that failed, if one has. [`Module::verify`] gives all the errors in full.
    pub fn first_error(&self) -> Option<Code> {
        let state = self.state();
        state.errors.first().map(|(_, error)| error.code()).or_else(|| Some(state.unexplained_handle()?.code()))
    }

    #[doc(hidden)]
    pub fn has_errors(&self) -> bool {
        !self.state().errors.is_empty()
    }

    pub(crate) fn report(&self, blame: Blame, error: Diagnostic) {
        let errors = &mut self.state().errors;
        let repeats_exhaustion = error.code() == Code::OutOfMemory
            && errors.last().is_some_and(|(_, earlier)| earlier.code() == Code::OutOfMemory);
        if !repeats_exhaustion {
            errors.push((blame, error));
        }
    }

    /// Runs the body of a public call, recording why it failed if it did.
    #[inline]
    pub(super) fn attempt<T>(&self, blame: Blame, call: impl FnOnce() -> Outcome<T>) -> Option<T> {
        match OutOfMemory::catch(call) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(Failure::Inherited)) => self.state().note_invalid_handle(blame.item),
            Ok(Err(Failure::New(error))) => self.report(blame, *error),
            Err(exhausted) => self.report(blame, exhausted.into()),
        }
        None
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    pub(super) fn links(&self) -> MutexGuard<'_, Links> {
        locked(&self.links)
    }

    /// The handle of a type of this module's tables.
    #[doc(hidden)]
    #[inline]
    pub fn type_handle(&self, id: TypeId) -> Type {
        Type { owner: self.owner, id }
    }

    #[inline]
    pub(super) fn type_id(&self, ty: Type) -> Outcome<TypeId> {
        let is_ours = ty.owner == self.owner && (ty.id.is_fixed() || ty.id.index() < self.tables.types.count());
        if is_ours { Ok(ty.id) } else { bad_handle(ty.owner, "type") }
    }

    #[inline]
    pub(super) fn item_head(&self, item: Item) -> Outcome<&ItemHead> {
        match self.tables.items.get(item.id) {
            Some(head) if item.owner == self.owner => Ok(head),
            _ => bad_handle(item.owner, "item"),
        }
    }

    #[inline]
    pub(super) fn trait_set_id(&self, set: TraitSet) -> Outcome<TraitSetId> {
        let is_ours = set.owner == self.owner && set.id.index() < self.tables.traits.count();
        if is_ours { Ok(set.id) } else { bad_handle(set.owner, "trait set") }
    }

    /// The id of a set whose traits may all stand on `place`.
    #[inline]
    pub(super) fn placed_traits(&self, set: Option<TraitSet>, place: Places) -> Outcome<TraitSetId> {
        let Some(set) = set else { return Ok(TraitSetId::EMPTY) };
        let id = self.trait_set_id(set)?;
        let misplaced = |kind: &TraitKind| !kind.places().intersects(place);
        match self.tables.traits.rows(id).iter().map(|row| row.kind()).find(misplaced) {
            Some(kind) => Err(check::misplaced(kind, place).into()),
            None => Ok(id),
        }
    }

    /// The body or the initialiser of an item, once it is finished.
    pub(crate) fn definition(&self, item: ItemId) -> Option<Arc<Definition>> {
        match self.state().progress.get(item.index())? {
            Progress::Defined(definition) => Some(definition.clone()),
            _ => None,
        }
    }

    fn finished_node(&self, node: Node) -> Outcome<(ItemId, Arc<Definition>)> {
        let state = self.state();
        if node.owner == self.owner
            && let Some(&item) = state.bodies.get(node.body.key())
            && let Progress::Defined(definition) = &state.progress[item.index()]
            && node.id.index() < definition.body.node_count()
        {
            return Ok((item, definition.clone()));
        }
        bad_handle(node.owner, "node")
    }
}
