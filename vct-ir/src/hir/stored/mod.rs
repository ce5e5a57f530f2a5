//! HIR as rows that mention no id in memory. A module loads its imports from them, and copies a generic's body through
//! them. `formats/container` chooses what a file holds, and writes it.

pub(crate) mod flatten;
pub(crate) mod frame;
pub(crate) mod library;
mod rows;

pub(crate) use library::Library;
pub(crate) use rows::*;
