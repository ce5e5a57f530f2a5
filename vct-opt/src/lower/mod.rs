//! From HIR to VIR: checks, `defer`, panics and the C ABI become explicit, and variables become SSA values.

pub mod abi;
pub mod data;
pub mod panics;
mod plan;
pub mod runtime;
mod symbols;

pub use plan::Plan;
pub(crate) use plan::{Outline, locate_node};
