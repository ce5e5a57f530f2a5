//! From HIR to optimised VIR. Front ends depend on `vct-codegen`; nothing here is a stable interface.

pub mod analysis;
pub mod graph;
pub mod lower;
