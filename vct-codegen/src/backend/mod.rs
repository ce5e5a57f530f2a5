//! The back ends, which turn a program in VIR into what the system's tools take.

pub mod c;
pub mod llvm;
pub(crate) mod parts;
pub(crate) mod reservations;
pub(crate) mod text;
