//! What the tasks share with the tests and benchmarks of the C API.

pub mod packaging;
