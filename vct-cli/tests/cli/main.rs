//! Runs the `vct` command as a user would.

mod batches;
mod build_systems;
mod c_libraries;
mod cache;
mod comptime;
mod containers;
mod debugging;
mod faults;
mod host;
mod internal_errors;
mod limits;
mod manual;
mod modules;
mod names;
mod objects;
mod outputs;
mod pass_limit;
mod requests;
mod sandbox;
mod saved_files;
mod system_compiler;
mod systems;
mod targets;
mod tuning;
mod usage;
mod warnings;
