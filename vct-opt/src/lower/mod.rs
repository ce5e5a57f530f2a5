//! From HIR to VIR: checks, `defer`, panics and the C ABI become explicit, and variables become SSA values.

pub mod abi;
mod aggregates;
mod arithmetic;
mod assembly;
mod atomics;
mod builtins;
mod calls;
pub mod data;
mod debug;
pub(crate) mod debug_info;
mod emit;
mod expressions;
mod function;
mod instances;
pub mod library;
mod lifetimes;
mod literals;
mod numbers;
pub mod panics;
mod places;
mod plan;
mod print;
pub(crate) mod protection;
mod questions;
pub mod reservations;
pub mod runtime;
mod statements;
mod switch;
mod symbols;
mod unwind;

pub use function::Lowerer;
pub(crate) use instances::{Duties, Instances};
pub use plan::Plan;
pub(crate) use plan::{Outline, locate_node, nearest_locations};
