//! What everything else is built on: memory, tables, threads, clocks and the containment of faults.

pub mod arena;
pub mod fault;
pub mod float_mode;
pub mod limits;
pub mod parallel;
pub mod table;
pub mod timing;
