//! Runs the programs of this crate that write large inputs.

use std::process::Command;

use vct_fixtures::paths;

/// They run in another process, since a child's peak memory starts from its parent's.
pub fn command(program: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(paths::workspace()).args(["run", "--quiet", "--package", "vct-benches", "--bin", program, "--"]);
    cargo
}
