//! The rows of a library, version 1.
//!
//! These types are the format: postcard writes fields in order, and a variant as its index. So never reorder, remove or
//! change one. Operators, built-ins and traits travel by their spelling, and nothing here depends on an id in memory.

use serde::{Deserialize, Serialize};

pub use crate::diag::source::Place;
use crate::traits::{self, TraitKind};

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);
    )+};
}

numbers! {
    DeclarationNumber;
    /// A row of the table of references.
    ItemNumber;
    TypeNumber;
    TraitsNumber;
    BodyNumber;
    /// One more than an index into a body's places, or zero for none.
    PlaceNumber;
}

/// The tables, in the order of the payload.
#[derive(Clone, Copy)]
pub enum Table {
    Header,
    Declarations,
    References,
    Types,
    Traits,
    Bodies,
}

pub const TABLES: usize = 6;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub name: String,
    pub target: String,
    pub vocabulary: (u16, u16),
    /// The file that places are in.
    pub source: String,
    pub dependencies: Vec<String>,
    /// What is linked even if nothing uses it.
    pub roots: Vec<DeclarationNumber>,
}

/// Declarations are sorted by their first two fields.
#[derive(Serialize, Deserialize)]
pub struct Declaration<'a> {
    pub parent: Option<DeclarationNumber>,
    pub name: &'a str,
    /// Its place in the order of declaration.
    pub order: u32,
    pub is_pub: bool,
    pub is_extern: bool,
    pub traits: Option<TraitsNumber>,
    pub place: Option<Place>,
    pub type_parameters: Vec<TypeNumber>,
    pub shape: Shape<'a>,
    pub body: Option<BodyNumber>,
    /// A hash of all that code which uses it depends on.
    pub fingerprint: u64,
    /// A hash of a constant's initialiser, or zero.
    pub value: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Shape<'a> {
    Function(#[serde(borrow)] Signature<'a>),
    Global(TypeNumber),
    Constant(TypeNumber),
    /// An opaque record has no list of fields.
    Struct(Option<Vec<Member<'a>>>),
    Union(Option<Vec<Member<'a>>>),
    Enum(TypeNumber),
    EnumMember,
}

#[derive(Serialize, Deserialize)]
pub struct Member<'a> {
    pub name: &'a str,
    pub ty: TypeNumber,
    pub traits: Option<TraitsNumber>,
}

#[derive(Serialize, Deserialize)]
pub struct Signature<'a> {
    #[serde(borrow)]
    pub result: Member<'a>,
    pub parameters: Vec<Member<'a>>,
    pub is_variadic: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Reference<'a> {
    Own(DeclarationNumber),
    /// By its key, with the hashes that it had. `value` is there if an array's length was worked out from it.
    External {
        dependency: u32,
        #[serde(borrow)]
        path: Vec<&'a str>,
        fingerprint: u64,
        value: Option<u64>,
    },
    /// With an argument for each type parameter of the generic and of the items around it, outermost first.
    Instance {
        generic: ItemNumber,
        arguments: Vec<TypeNumber>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Type<'a> {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(&'a str),
    Str,
    Ptr,
    Pointer(TypeNumber),
    ConstPointer(TypeNumber),
    Array(TypeNumber, u32),
    Vector(TypeNumber, u32),
    Tuple(Vec<TypeNumber>),
    Function { signature: Signature<'a>, no_panic: bool },
    Declared(ItemNumber),
    Parameter { name: &'a str, class: &'a str },
    HirFunction { signature: Signature<'a>, no_panic: bool },
}

#[derive(Serialize, Deserialize)]
pub struct Trait<'a> {
    pub name: &'a str,
    pub is_must: bool,
    pub arguments: Vec<Argument<'a>>,
}

#[derive(Serialize, Deserialize)]
pub enum Argument<'a> {
    Integer(i128),
    Text(&'a str),
    Name(&'a str),
}

impl<'a> Trait<'a> {
    pub fn encode(one: &'a traits::Trait) -> Self {
        let arguments = one.arguments().iter().map(|argument| match argument {
            traits::Argument::Integer(value) => Argument::Integer(*value),
            traits::Argument::Text(text) => Argument::Text(text),
            traits::Argument::Name(name) => Argument::Name(name),
        });
        Trait { name: one.kind().name(), is_must: one.is_must(), arguments: arguments.collect() }
    }

    pub fn decode(&self) -> Option<traits::Trait> {
        let bare = traits::Trait::new(TraitKind::from_name(self.name)?);
        Some(self.arguments.iter().fold(
            if self.is_must { bare.must() } else { bare },
            |one, argument| match *argument {
                Argument::Integer(value) => one.integer(value),
                Argument::Text(text) => one.text(text),
                Argument::Name(name) => one.name(name),
            },
        ))
    }
}

/// A row of the table of bodies is a list of places and then this.
#[derive(Serialize, Deserialize)]
pub struct Body<'a> {
    /// Numbered after the function's parameters.
    #[serde(borrow)]
    pub locals: Vec<Local<'a>>,
    pub labels: Vec<&'a str>,
    /// Each after its children, which are in the order written.
    pub nodes: Vec<Node<'a>>,
}

#[derive(Serialize, Deserialize)]
pub struct Local<'a> {
    pub name: &'a str,
    pub ty: TypeNumber,
    pub is_var: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Node<'a> {
    #[serde(borrow)]
    pub form: Form<'a>,
    pub place: PlaceNumber,
    pub traits: Option<TraitsNumber>,
}

/// A bare number is a local, a label, a field or a count of children.
#[derive(Serialize, Deserialize)]
pub enum Form<'a> {
    Literal(TypeNumber, u128),
    /// An integer literal of a type parameter.
    Whole(TypeNumber, i128),
    /// A float literal of a type parameter, as the bits of an `f128`.
    Real(TypeNumber, u128),
    Text(&'a [u8]),
    Local(u32),
    Item(ItemNumber),
    LabelAddress(u32),
    Unary(&'a str),
    Binary(&'a str),
    Conditional,
    Cast(TypeNumber),
    Field(u32),
    Index,
    Call(u32),
    Array(TypeNumber, u32),
    Tuple(u32),
    Record(TypeNumber, Vec<u32>),
    Builtin(&'a str, u32),
    Type(TypeNumber),
    Ordering(&'a str),
    BlockValue(u32, TypeNumber),
    Declare {
        local: u32,
        has_value: bool,
    },
    Evaluate,
    Assign,
    Block(u32),
    Labeled(u32),
    If {
        has_else: bool,
    },
    While {
        has_step: bool,
    },
    For(u32),
    /// For each case, whether each of its patterns is a range.
    Switch {
        cases: Vec<Vec<bool>>,
        has_default: bool,
    },
    Break {
        label: Option<u32>,
        has_value: bool,
    },
    Continue(Option<u32>),
    Goto(u32),
    GotoIndirect,
    Return {
        has_value: bool,
    },
    Defer,
    Try(u32),
    Panic,
    Unreachable,
}
