//! What `-g` adds to a program: where its rows came from, and the source's own names and types.

use super::source_types::{Type, TypeId};
use super::{SymbolId, Value};
use crate::support::table::Id;

crate::id! {
    pub struct FileId;
    /// A block of one function. The function itself is the first, and each comes after the one around it.
    pub struct ScopeId;
    /// A call that was inlined into one function. Each comes after the one around it.
    pub struct FrameId;
    pub struct CalleeId;
}

#[derive(Default)]
pub struct DebugInfo {
    pub files: Vec<String>,
    pub types: Vec<Type>,
    /// By symbol: the live definitions that have a source.
    pub items: Vec<Option<Item>>,
}

impl DebugInfo {
    pub fn item(&self, symbol: SymbolId) -> Option<&Item> {
        self.items[symbol.index()].as_ref()
    }

    pub fn ty(&self, ty: TypeId) -> &Type {
        &self.types[ty.index()]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Spot {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone)]
pub struct Item {
    pub name: String,
    pub spot: Spot,
    /// Of a variable, or of a function's result.
    pub ty: TypeId,
    /// By scope: the one around it.
    pub scopes: Vec<ScopeId>,
    /// Whether a local whose name recurs has a scope of its own. It may then be alive beside one in a scope apart from it.
    pub parts_namesakes: bool,
    pub variables: Vec<Variable>,
    /// By value. The rows that only receive parameters have no place.
    pub rows: Vec<Option<Place>>,
    pub frames: Vec<Frame>,
    pub callees: Vec<Callee>,
    /// Whether it is a copy of a function, which the C compiler must inline at every call.
    pub is_always_inlined: bool,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub spot: Spot,
    /// An inlined function's blocks are not described, so it counts only outside a frame.
    pub scope: ScopeId,
    pub frame: Option<FrameId>,
    /// Whether a debugger may stop here. It may not at what only joins statements, such as the jump that ends a branch.
    pub is_statement: bool,
}

#[derive(Clone)]
pub struct Frame {
    pub callee: CalleeId,
    pub call: Place,
}

/// A function that was inlined.
#[derive(Clone)]
pub struct Callee {
    pub name: String,
    pub spot: Spot,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: TypeId,
    pub scope: ScopeId,
    pub slot: Value,
    pub spot: Spot,
    /// Its place among the parameters, from one.
    pub parameter: Option<u32>,
    /// For a parameter that travels as any C compiler would pass its type.
    pub arrival: Option<Arrival>,
}

/// The parameters of a signature that stand for one of the source's.
#[derive(Clone)]
pub struct Arrival {
    pub first: usize,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Scalar,
    /// The address of the value.
    Memory,
    /// Where each piece is in the value.
    Pieces(Vec<u32>),
}

impl Arrival {
    pub fn indices(&self) -> std::ops::Range<usize> {
        self.first..self.first + if let Form::Pieces(offsets) = &self.form { offsets.len() } else { 1 }
    }
}
