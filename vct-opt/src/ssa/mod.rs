//! One function in SSA form: its graph, what can be asked about it, and the passes that improve it.
//!
//! Imports point one way: `graph`, then `analysis`, then `form`, then `passes`. The rest needs no graph: `liveness` and
//! `frame` read finished bodies, and `remarks` and `pass_limit` serve the passes on either IR.

#[macro_use]
mod scratch;

pub mod analysis;
pub mod form;
pub mod frame;
pub mod graph;
pub mod liveness;
pub(crate) mod pass_limit;
pub(crate) mod passes;
pub(crate) mod remarks;
