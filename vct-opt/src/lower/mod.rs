//! From HIR to VIR: checks, `defer`, panics and the C ABI become explicit, and variables become SSA values.

pub mod abi;
pub mod panics;
pub mod runtime;
