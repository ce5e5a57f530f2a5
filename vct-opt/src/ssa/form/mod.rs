//! Brings a graph into SSA form, restores the form after blocks are copied, checks it, and freezes it into a body.

mod duplicate;
mod freeze;
mod frontiers;
#[cfg(test)]
mod tests;
mod variables;
mod verify;

pub(crate) use duplicate::{Duplicator, cost_of_copy};
pub use freeze::Freezer;
pub(crate) use freeze::Frozen;
pub use variables::{Unset, Variable, Variables};
pub use verify::verify;
