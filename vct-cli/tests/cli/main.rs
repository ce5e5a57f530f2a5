//! Runs the `vct` command as a user would.

mod c_libraries;
mod comptime;
mod containers;
mod faults;
mod internal_errors;
mod limits;
mod manual;
mod modules;
mod names;
mod outputs;
mod pass_limit;
mod requests;
mod sandbox;
mod system_compiler;
mod systems;
mod tuning;
mod usage;
mod warnings;
