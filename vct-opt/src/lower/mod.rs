//! From HIR to VIR: checks, `defer`, panics and the C ABI become explicit, and variables become SSA values.
//!
//! [`plan`] decides for the whole module, [`function`] lowers one body, and [`finish`] describes the built program.
//! [`abi`] and [`data`] serve them all.

pub mod abi;
pub mod data;
pub mod finish;
mod function;
pub(crate) mod plan;

pub use function::Lowerer;
pub use plan::Plan;
pub(crate) use plan::instances::{Duties, Instances};
pub(crate) use plan::{Outline, locate_node, nearest_locations};
