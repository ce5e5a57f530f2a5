//! What is worked out for the whole program once its bodies are built.

pub(crate) mod debug_info;
pub mod library;
pub mod reservations;
pub(crate) mod source_names;
mod source_types;
pub(crate) mod stack_needs;
