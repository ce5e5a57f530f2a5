//! Builds libVCT itself for other hosts.

use std::process::Command;

use anyhow::{Context, Result};
use vct_fixtures::paths;
use vct_fixtures::process::Run;

/// A Cargo that has the standard library for `triple`. If this one lacks it, one comes from conda-forge.
pub fn cargo_for(triple: &str) -> Result<Command> {
    let library = String::from_utf8(Command::new("rustc").args(["--print=target-libdir", "--target", triple]).read()?)?;
    let (toolchain, mut cargo) = (paths::target("cross-rust"), Command::new(env!("CARGO")));
    if !std::fs::exists(library.trim_end())? {
        if !toolchain.join("lib/rustlib").join(triple).exists() {
            let packages = ["rust".to_owned(), format!("rust-std-{triple}")]
                .map(|name| name + ">=" + env!("CARGO_PKG_RUST_VERSION"));
            let mut micromamba = Command::new("micromamba");
            micromamba.arg(if toolchain.exists() { "install" } else { "create" }).args([
                "--yes",
                "--channel=conda-forge",
                "--prefix",
            ]);
            let advice =
                || format!("Rust's library for {triple} is missing; install it with `rustup target add {triple}`");
            micromamba.arg(&toolchain).args(packages).run().with_context(advice)?;
        }
        cargo = Command::new(toolchain.join("bin/cargo"));
        cargo.env("RUSTC", toolchain.join("bin/rustc"));
    }
    cargo
        .current_dir(paths::workspace())
        .env("CARGO_TARGET_DIR", paths::target("cross"))
        .env("CARGO_BUILD_TARGET", triple);
    Ok(cargo)
}
