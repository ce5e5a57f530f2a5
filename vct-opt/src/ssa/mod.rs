//! One function in SSA form: its graph, what can be asked about it, and the passes that improve it.

pub mod analysis;
pub mod frame;
pub mod graph;
pub mod liveness;
pub(crate) mod pass_limit;
pub(crate) mod passes;
