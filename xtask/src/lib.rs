//! What the tasks share with the tests and benchmarks of the C API.

#![forbid(unsafe_code)]

pub mod packaging;
pub mod python;
