//! Runs the `vct` command as a user would.

mod faults;
mod outputs;
mod sandbox;
mod system_compiler;
mod usage;
