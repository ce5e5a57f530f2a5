//! HIR: typed, structured code, and the builder that makes it.

mod builder;
mod builtins;
mod declare;
mod digests;
mod directory;
mod generics;
mod handles;
mod imports;
mod link;
mod load;
mod module;
mod operators;
mod reflect;
mod replay;
mod spelling;
pub(crate) mod stored;
#[doc(hidden)]
pub mod tables;
mod twins;
mod types;
mod verify;

pub use builder::{Builder, Case};
pub use builtins::Builtin;
pub(crate) use builtins::with_builtins;
#[doc(hidden)]
pub use builtins::{Class, Effect, Parameter, Typing, Yields};
pub use declare::{Declaration, Member, Signature};
#[doc(hidden)]
pub use digests::push_linker_safe;
pub(crate) use digests::{Digests, binding_traits};
#[doc(hidden)]
pub use directory::Directory;
pub use handles::{Item, Label, Local, Node, TraitSet, Type};
pub(crate) use module::Blame;
pub use module::Module;
pub use operators::{BinaryOp, FloatType, ItemKind, Ordering, TypeClass, UnaryOp};
pub use reflect::TypeShape;
pub(crate) use spelling::SpellTypes;

/// The version of the text format that is read and written: the number in `vct 1;`.
pub const FORMAT_VERSION: u32 = 1;
