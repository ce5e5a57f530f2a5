//! The source's names and types for values, which make generated C readable and mean nothing else.

use super::source_types::{Type, TypeId};
use super::{Origin, SymbolId, Ty};
use crate::support::table::{Id, Span};

crate::id! { pub struct NameId; }

#[derive(Default)]
pub struct SourceNames {
    /// No two are the same.
    pub names: Vec<String>,
    /// There are none under `-g`, where the types in the C are the debugger's.
    pub types: Vec<Type>,
    /// In order of origin: the nodes whose value of some type is given to a local. With `Ty::VOID`, those that need storage.
    pub of_nodes: Vec<(Origin, Ty, Local)>,
    /// By symbol, or empty.
    pub items: Vec<Item>,
    pub parameters: Vec<Parameter>,
}

/// Either part may be `NONE`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Local {
    pub name: NameId,
    pub ty: TypeId,
}

impl Local {
    pub const UNKNOWN: Local = Local { name: NameId::NONE, ty: TypeId::NONE };
}

#[derive(Clone, Copy)]
pub struct Item {
    /// Of a variable, or of a result that is one value. It may be `NONE`.
    pub ty: TypeId,
    /// By index in a function's signature.
    pub parameters: Span,
    /// Whether it is a function that only this module calls, by its name, so that C may give it the source's types.
    pub is_private: bool,
}

impl Item {
    pub const UNKNOWN: Item = Item { ty: TypeId::NONE, parameters: Span { start: 0, len: 0 }, is_private: false };
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub local: Local,
    pub carries: Carries,
}

impl Parameter {
    pub const UNKNOWN: Parameter = Parameter { local: Local::UNKNOWN, carries: Carries::Piece };
}

/// What a parameter of a signature is to the source's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carries {
    Value,
    Address,
    Piece,
}

impl SourceNames {
    #[inline]
    pub fn of_value(&self, origin: Origin, ty: Ty) -> Local {
        match self.of_nodes.get(self.of_nodes.partition_point(|entry| entry.0 < origin)) {
            Some(&(found, its_type, local)) if found == origin && its_type == ty => local,
            _ => Local::UNKNOWN,
        }
    }

    /// What a slot with this origin holds.
    pub fn of_storage(&self, origin: Origin) -> Local {
        self.of_value(origin, Ty::VOID)
    }

    #[inline]
    pub fn item(&self, symbol: SymbolId) -> Item {
        self.items.get(symbol.index()).copied().unwrap_or(Item::UNKNOWN)
    }

    #[inline]
    pub fn of_parameter(&self, function: SymbolId, index: usize) -> Parameter {
        self.parameters[self.item(function).parameters.range()].get(index).copied().unwrap_or(Parameter::UNKNOWN)
    }
}
