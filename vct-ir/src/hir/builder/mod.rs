//! Builds one function body or one initialiser, checking the types of each node as it is made.
//!
//! Nodes go into scratch columns that the module keeps for the next builder. `finish` verifies what only the whole
//! tree shows (scopes and jumps) and stores a copy of exactly the right size.

mod annotations;
mod assembly;
mod builtins;
mod expressions;
mod operands;
mod statements;

use std::mem::ManuallyDrop;
use std::sync::Arc;

pub use statements::Case;

use super::handles::{BodyBits, Owner};
use super::module::{Blame, Failure, Outcome, Progress, fail};
use super::tables::{
    Body, ItemHead, ItemId, LabelRow, LocalId, LocalKind, LocalRow, NodeId, TraitSetId, TypeId, TypeKind, Types, View,
};
use super::verify::Verifier;
use super::{Item, ItemKind, Label, Local, Module, Node, Type};
use crate::diag::source::Position;
use crate::diag::{Code, Diagnostic};
use crate::support::arena::{Arena, OutOfMemory};
use crate::support::table::{Column, Id, IdSet, List};
use crate::traits::Places;

/// Makes the nodes of one function body or one initialiser. See [`Module::builder`].
///
/// Expressions and statements are both [`Node`]s, built from the leaves up. Each can be used once. Nothing takes
/// effect until the root is given to [`Builder::finish`]. If the builder is dropped instead, its item can be started
/// again, and the module then forgets the errors of this attempt.
pub struct Builder<'module> {
    module: &'module Module,
    /// `NOBODY` if the builder could not start, so that every call passes through.
    owner: Owner,
    key: BodyBits,
    item: ItemId,
    /// What `return`, or an initialiser's root, must give.
    result: TypeId,
    blame: Blame,
    /// The `loc` that [`Builder::locate`] puts on new nodes.
    location: TraitSetId,
    /// What [`Builder::pop_location`] goes back to.
    outer_locations: Vec<(TraitSetId, TraitSetId)>,
    has_failed: bool,
    was_given_root: bool,
    scratch: ManuallyDrop<Scratch>,
}

const CHECKS_REMEMBERED: usize = 256;

pub(super) struct Scratch {
    body: Body,
    has_parent: IdSet<NodeId>,
    /// Dense while building, since a front end may annotate in any order. It ends at the last annotated node.
    traits: Column<NodeId, TraitSetId>,
    /// The children of the node being made.
    children: List<NodeId>,
    /// The statements of the open blocks, and where each of those starts.
    open_statements: List<NodeId>,
    open_blocks: List<usize>,
    /// Sets that were found to suit a place and a type.
    checked: Box<[Option<(TraitSetId, Places, TypeId)>; CHECKS_REMEMBERED]>,
    verifier: Verifier,
}

impl Scratch {
    fn new(arena: &Arena) -> Scratch {
        Scratch {
            body: Body::new(arena),
            has_parent: IdSet::new(arena),
            traits: Column::new(arena),
            children: List::new(arena),
            open_statements: List::new(arena),
            open_blocks: List::new(arena),
            checked: Box::new([None; CHECKS_REMEMBERED]),
            verifier: Verifier::new(arena),
        }
    }

    fn clear(&mut self) {
        self.body.clear();
        self.has_parent.clear();
        self.traits.clear();
        self.open_statements.clear();
        self.open_blocks.clear();
    }
}

impl Module {
    /// Starts the body of a function, or the initialiser of a global, constant, option or enum member.
    pub fn builder(&self, item: Item) -> Builder<'_> {
        if self.item_head(item).is_ok_and(ItemHead::is_linked) {
            self.add_error(Diagnostic::error(
                Code::InvalidItem,
                "an instance or a library's item cannot be given a body",
            ));
            return self.idle_builder(item.id);
        }
        self.unchecked_builder(item)
    }

    /// The same, even for a linked item.
    pub(super) fn unchecked_builder(&self, item: Item) -> Builder<'_> {
        let mut builder = self.idle_builder(item.id);
        if let Some(head) = self.attempt(Blame::NOWHERE, || self.item_head(item)) {
            builder.blame = Blame::item(item.id, head);
            builder.has_failed = self.attempt(builder.blame, || builder.start(head)).is_none();
        }
        builder
    }

    /// A builder that belongs to no item, for typing an expression without statements or labels. It cannot finish.
    pub(crate) fn detached_builder(&self) -> Builder<'_> {
        let mut builder = self.idle_builder(ItemId::NONE);
        builder.owner = self.owner;
        builder
    }

    fn idle_builder(&self, item: ItemId) -> Builder<'_> {
        let scratch = self.state().idle_scratch.pop();
        Builder {
            module: self,
            owner: Owner::NOBODY,
            key: Node::INVALID.body,
            item,
            result: TypeId::UNIT,
            blame: Blame::NOWHERE,
            location: TraitSetId::EMPTY,
            outer_locations: Vec::new(),
            has_failed: false,
            was_given_root: false,
            scratch: ManuallyDrop::new(scratch.unwrap_or_else(|| Scratch::new(&self.tables.arena))),
        }
    }
}

impl<'module> Builder<'module> {
    fn start(&mut self, head: &ItemHead) -> Outcome<()> {
        let (module, types) = (self.module, self.types());
        let name = &module.tables.names[head.name];
        if matches!(head.kind, ItemKind::Struct | ItemKind::Union | ItemKind::Enum) {
            return fail(Code::InvalidItem, format!("`{name}` is a type, so it has no body or value"));
        }
        let mut state = module.state();
        if matches!(state.progress[self.item.index()], Progress::Building | Progress::Defined(_)) {
            return fail(Code::DuplicateName, format!("`{name}` is defined twice"));
        }
        if let Progress::Abandoned = std::mem::replace(&mut state.progress[self.item.index()], Progress::Building) {
            state.forget_errors_of(self.item);
        }
        (self.owner, self.key) = (module.owner, BodyBits::of(state.bodies.insert(self.item)));
        drop(state);
        self.result = module.complete(match (head.kind, types.kind(head.ty)) {
            (ItemKind::Function, _) => types.members(head.signature)[0].ty,
            (ItemKind::EnumMember, TypeKind::Enum { base, .. }) => base,
            _ => head.ty,
        })?;
        if head.kind == ItemKind::Function {
            for parameter in &types.members(head.signature)[1..] {
                self.add_local(&module.tables.names[parameter.name], parameter.ty, LocalKind::Parameter)?;
            }
        }
        Ok(())
    }

    /// The module, for making types and declaring further items.
    #[inline]
    pub fn module(&self) -> &'module Module {
        self.module
    }

    /// Gives the nodes made from now on, and errors in making them, a position in the front end's own source.
    pub fn locate(&mut self, file: &str, line: u32, column: u32) {
        let traits = self.module.location_at(Position::NONE, file, line, column);
        if traits.is_valid() {
            (self.location, self.blame.traits) = (traits.id, traits.id);
        }
    }

    /// Like [`locate`](Self::locate), until the matching [`pop_location`](Self::pop_location). A front end that puts
    /// the pair around each node of its tree gives a parent its own position, and not that of its last child.
    pub fn push_location(&mut self, file: &str, line: u32, column: u32) {
        self.outer_locations.push((self.location, self.blame.traits));
        self.locate(file, line, column);
    }

    /// Goes back to the position, or the lack of one, from before the matching [`push_location`](Self::push_location).
    pub fn pop_location(&mut self) {
        match self.outer_locations.pop() {
            Some(outer) => (self.location, self.blame.traits) = outer,
            None => _ = self.report(Diagnostic::error(Code::InvalidArgument, "no location has been pushed")),
        }
    }

    /// Sets the position in the module's source text of the nodes made from now on.
    #[doc(hidden)]
    #[inline]
    pub fn at(&mut self, position: Position) -> &mut Self {
        self.blame.position = position;
        self
    }

    /// Reports errors at the `loc` of `traits` from now on, and returns the set that had that role.
    #[doc(hidden)]
    pub fn blame_on(&mut self, traits: TraitSetId) -> TraitSetId {
        std::mem::replace(&mut self.blame.traits, traits)
    }

    /// Records an error at the current position.
    #[doc(hidden)]
    pub fn report(&mut self, error: Diagnostic) -> Node {
        self.record_failure(error.into());
        Node::INVALID
    }

    /// The nodes made so far.
    #[doc(hidden)]
    #[inline]
    pub fn body(&self) -> &Body {
        &self.scratch.body
    }

    /// The type of an expression. A statement has the unit type.
    #[inline]
    pub fn type_of(&mut self, node: Node) -> Type {
        let ty = self.attempt(|this| Ok(this.scratch.body.types[this.node_id(node)?]));
        ty.map_or(Type::INVALID, |ty| self.module.type_handle(ty))
    }

    /// The function's parameter with this index.
    pub fn parameter(&mut self, index: usize) -> Local {
        self.make_local(|this| match this.scratch.body.locals.rows().get(index) {
            Some(local) if local.kind() == LocalKind::Parameter => Ok(LocalId::new(index)),
            _ => fail(Code::ArgumentCount, format!("there is no parameter with index {index}")),
        })
    }

    /// A new immutable local, for a [`declare`](Self::declare), a `for` or a `catch`. Its name may be empty.
    #[inline]
    pub fn new_let(&mut self, name: &str, ty: Type) -> Local {
        self.make_local(|this| this.add_local(name, this.module.type_id(ty)?, LocalKind::Let))
    }

    /// A new variable, for a [`declare`](Self::declare). Its name may be empty.
    #[inline]
    pub fn new_var(&mut self, name: &str, ty: Type) -> Local {
        self.make_local(|this| this.add_local(name, this.module.type_id(ty)?, LocalKind::Var))
    }

    /// A new label, for [`labeled`](Self::labeled) or [`block_value`](Self::block_value). Its name may be empty.
    #[inline]
    pub fn new_label(&mut self, name: &str) -> Label {
        let id = self.attempt(|this| {
            let name = this.scratch.body.text.extend_from_slice(name.as_bytes());
            Ok(this.scratch.body.labels.push(LabelRow { name, address_uses: 0, is_addressable: 0 }))
        });
        id.map_or(Label::INVALID, |id| Label { owner: self.owner, id, body: self.key })
    }

    /// Makes `root` the function's body (a block) or the item's value (an expression).
    pub fn finish(mut self, root: Node) {
        let (module, item) = (self.module, self.item);
        self.was_given_root = true;
        self.attempt(|this| {
            let head = &module.tables.items[item];
            this.scratch.body.root = match head.kind {
                ItemKind::Function => this.take_block(root)?,
                _ => this.take_as(root, this.result, "the value")?,
            };
            if this.has_failed {
                return Err(Failure::Inherited);
            }
            this.check_type_parameters(head)?;
            let Scratch { body, traits, verifier, .. } = &mut *this.scratch;
            body.traits.fill_from(traits.rows(), |set| set != TraitSetId::EMPTY);
            let definition = verifier.verify(&module.tables, item, head, body).map_err(|errors| {
                errors.into_iter().for_each(|(blame, error)| module.report(blame, error));
                Failure::Inherited
            })?;
            module.state().progress[item.index()] = Progress::Defined(Arc::new(definition));
            Ok(())
        });
    }

    /// Checks that a body which is to be compiled mentions nothing generic.
    fn check_type_parameters(&mut self, head: &ItemHead) -> Outcome<()> {
        let (tables, body) = (&self.module.tables, &self.scratch.body);
        if !tables.types.has_parameters() || tables.types.has_dependent(head.type_arguments) {
            return Ok(());
        }
        for node in body.types.ids() {
            self.blame.position = body.positions[node];
            if let View::Item(item) = body.view_inlined(node)
                && tables.types.has_dependent(tables.items[item].type_arguments)
            {
                return fail(
                    Code::InvalidType,
                    format!("`{}` is generic, and needs type arguments", tables.qualified_name(item)),
                );
            }
            self.module.within_scope(head, body.types[node])?;
        }
        body.locals.rows().iter().try_for_each(|local| self.module.within_scope(head, local.ty))
    }

    #[inline]
    fn types(&self) -> &'module Types {
        &self.module.tables.types
    }

    fn describe(&self, ty: TypeId) -> String {
        self.module.tables.describe_type(ty)
    }

    /// Runs the body of a public call, recording why it failed if it did.
    #[inline(always)]
    fn attempt<T>(&mut self, call: impl FnOnce(&mut Self) -> Outcome<T>) -> Option<T> {
        if self.owner == Owner::NOBODY {
            return None;
        }
        match OutOfMemory::catch(|| call(self)) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(failure)) => self.record_failure(failure),
            Err(exhausted) => {
                self.record_failure(Diagnostic::from(exhausted).into());
                // The columns may now differ in length, so nothing more can be built.
                self.release();
            }
        }
        None
    }

    #[cold]
    fn record_failure(&mut self, failure: Failure) {
        self.has_failed = true;
        match failure {
            Failure::New(error) => self.module.report(self.blame, *error),
            Failure::Inherited => self.module.state().note_invalid_handle(self.item),
        }
    }

    /// Ends the builder's claim on its item. Unless it finished, its handles go stale.
    fn release(&mut self) {
        if std::mem::replace(&mut self.owner, Owner::NOBODY) == Owner::NOBODY || self.item == ItemId::NONE {
            return;
        }
        let mut state = self.module.state();
        if matches!(state.progress[self.item.index()], Progress::Building) {
            state.progress[self.item.index()] = match (self.has_failed, self.was_given_root) {
                (false, _) => Progress::Declared,
                (true, false) => Progress::Abandoned,
                (true, true) => Progress::Failed,
            };
            state.bodies.remove(self.key.key());
            state.static_labels.retain(|&(function, _)| function != self.item);
        }
    }

    #[inline(always)]
    fn make(&mut self, make: impl FnOnce(&mut Self) -> Outcome<NodeId>) -> Node {
        self.attempt(make).map_or(Node::INVALID, |id| Node { owner: self.owner, id, body: self.key })
    }

    #[inline(always)]
    fn make_local(&mut self, make: impl FnOnce(&mut Self) -> Outcome<LocalId>) -> Local {
        self.attempt(make).map_or(Local::INVALID, |id| Local { owner: self.owner, id, body: self.key })
    }

    #[inline]
    fn add_local(&mut self, name: &str, ty: TypeId, kind: LocalKind) -> Outcome<LocalId> {
        let name = self.scratch.body.text.extend_from_slice(name.as_bytes());
        Ok(self.scratch.body.locals.push(LocalRow::new(name, self.module.complete(ty)?, kind)))
    }

    #[inline(always)]
    fn push(&mut self, view: View<'_>, ty: TypeId) -> Outcome<NodeId> {
        let node = self.scratch.body.push(view, ty, self.blame.position);
        if self.location != TraitSetId::EMPTY
            && !matches!(view, View::Literal(_) | View::Local(_) | View::Labeled { .. })
        {
            self.add_traits(node, self.location);
        }
        Ok(node)
    }

    /// Adds a node whose list of children is `scratch.children`.
    #[inline(always)]
    fn push_with_children(&mut self, view: impl FnOnce(&[NodeId]) -> View<'_>, ty: TypeId) -> Outcome<NodeId> {
        let scratch = &mut *self.scratch;
        let node = scratch.body.push(view(&scratch.children), ty, self.blame.position);
        if self.location != TraitSetId::EMPTY {
            self.add_traits(node, self.location);
        }
        Ok(node)
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        self.release();
        #[allow(unsafe_code, reason = "the scratch has no cheap stand-in to leave behind")]
        // SAFETY: the builder is being dropped, so the field is not used again.
        let mut scratch = unsafe { ManuallyDrop::take(&mut self.scratch) };
        scratch.clear();
        self.module.state().idle_scratch.push(scratch);
    }
}
