//! The declarations of a module.

use bytemuck::{Pod, Zeroable};

use super::{MembersId, NameId, TraitSetId, TypeId};
use crate::diag::source::Position;
use crate::hir::ItemKind;

crate::id! {
    /// Items are numbered in order of declaration.
    pub struct ItemId;
}

/// What is fixed when an item is declared, and so can be read without a lock.
#[derive(Clone, Copy, Debug)]
pub struct ItemHead {
    pub kind: ItemKind,
    pub name: NameId,
    /// The record, enum, function or library that it is declared in, or `NONE`.
    pub parent: ItemId,
    /// The type of its value, or the type that it declares.
    pub ty: TypeId,
    /// A function's result and parameters, with their names and all their traits.
    pub signature: MembersId,
    pub traits: TraitSetId,
    pub is_pub: bool,
    pub is_extern: bool,
    pub position: Position,
    /// What each type parameter of it and of the items around it stands for, outermost first. In a generic item, each
    /// stands for itself.
    pub type_arguments: MembersId,
    /// The generic item that it is an instance of, or `NONE`.
    pub generic: ItemId,
    /// The name by which every module knows it, if it comes from libraries alone. Otherwise it is empty.
    pub key: NameId,
}

impl ItemHead {
    /// A private item at the top of the module.
    pub fn new(kind: ItemKind, name: NameId, ty: TypeId) -> ItemHead {
        ItemHead {
            kind,
            name,
            parent: ItemId::NONE,
            ty,
            signature: MembersId::NONE,
            traits: TraitSetId::EMPTY,
            is_pub: false,
            is_extern: false,
            position: Position::NONE,
            type_arguments: MembersId::EMPTY,
            generic: ItemId::NONE,
            key: NameId::EMPTY,
        }
    }

    /// Whether a library or an instantiation has made it, and not the module's author.
    pub fn is_linked(&self) -> bool {
        self.generic != ItemId::NONE || self.key != NameId::EMPTY
    }
}

bitflags::bitflags! {
    /// How a body uses an item.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
    #[repr(transparent)]
    pub struct Uses: u32 {
        const CALLED = 1;
        const READ = 1 << 1;
        const WRITTEN = 1 << 2;
        /// Its address becomes a value: `&global`, or a function that is named but not called.
        const ADDRESSED = 1 << 3;
    }
}

/// All the mentions of one item in one body.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Reference {
    pub item: ItemId,
    pub uses: Uses,
    pub count: u32,
}

bitflags::bitflags! {
    /// What a body holds somewhere, so that a system can skip the bodies that have nothing for it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Contents: u32 {
        const DEFER = 1;
        const TRY = 1 << 1;
        const GOTO = 1 << 2;
        const GOTO_INDIRECT = 1 << 3;
        const INDIRECT_CALL = 1 << 4;
        /// A `panic`, or a division, an index or a built-in with a check that is not `unchecked`.
        const PANIC_SOURCE = 1 << 5;
        /// A node that has a request.
        const REQUEST = 1 << 6;
        /// A `while` or a `for`.
        const LOOP = 1 << 7;
        /// A `case` value that is not a literal.
        const COMPUTED_CASE = 1 << 8;
        /// An `@is_constant` or an `@object_size`.
        const QUESTION = 1 << 9;
        /// A call that takes over the function's frame. The HIR stage decides which do.
        const HANDOVER = 1 << 13;
        /// A branch whose condition may be a constant.
        const CONSTANT_CONDITION = 1 << 14;
        /// A direct call with a result, whose arguments may all be constants.
        const CONSTANT_CALL = 1 << 15;
        /// A built-in that measures, starts, resumes or destroys a coroutine.
        const COROUTINE_USE = 1 << 20;
    }
}

/// A body that has been verified, with what the verifier learnt.
#[derive(Clone)]
pub struct Definition {
    pub body: super::Body,
    /// In order of first mention.
    pub references: crate::support::table::List<Reference>,
    pub contents: Contents,
}
