//! VIR: the SSA form that the optimiser works on and the back ends print. It is internal, and free to change.
//!
//! There are no aggregates and no C ABI left in it: values are scalars and vectors, memory has no type, and a
//! signature says how each piece travels.

mod body;
pub mod constant;
pub mod debug;
mod evaluate;
mod flags;
pub mod implicit;
pub mod library;
pub mod locations;
mod op;
mod operators;
pub mod panics;
mod print;
mod probes;
mod program;
mod rows;
mod scalar;
mod short_signatures;
mod signature;
pub mod source_names;
pub mod source_types;
mod ty;
mod wide_load;

pub use body::{Block, BlockRow, Body, Link};
pub use evaluate::{evaluate, sign_extend};
pub use flags::{BranchHint, CallFlags, MemoryFlags, Promises, RowFlags};
pub use op::{Op, Operands, Predicate, Properties, SizeQuery, Update};
pub use operators::{Domain, scalar_type};
pub use print::{print, print_body};
pub use probes::{LlvmProbes, StackProbes};
pub use program::{
    AliasClass, AliasClasses, AsmId, BytesId, Content, Data, Facts, InlineAsm, Linkage, ParameterFacts, Piece, Pools,
    Program, Referent, ReservationGroup, SignatureId, Symbol, SymbolId, SymbolKind, Visibility,
};
pub use rows::{Access, Case, Head, Origin, Prefetch, Row, Rows, Value};
pub use scalar::{Scalar, pieces_within, read_scalar};
pub use signature::{Mode, Passing, Signature};
pub use ty::Ty;
pub use wide_load::{has_wide_load, wide_load};
