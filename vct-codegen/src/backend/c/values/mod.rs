//! Decides what becomes of each value: a part of an expression, or a variable with a name.

pub(super) mod folding;
pub(super) mod names;
mod pointees;
mod sharing;
pub(super) mod variables;
