//! Builds what ships into `target/dist`, a tarball of it, and the Python wheel.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;
use vct_fixtures::{cache, paths};
use xtask::packaging::{self, Dist, VERSION};
use xtask::python;

use crate::{cargo, packages};

/// Returns the tarball.
pub fn build() -> Result<PathBuf> {
    packages::install_missing(&[Tool::FOR_DIST, &[Tool::Python]].concat())?;
    env::set_current_dir(paths::workspace())?;
    cargo(&["build", "--locked", "--release", "--package", "vct-cli"]).run()?;
    let libraries = packaging::release_libraries()?;

    // An older distribution stays whole until the new one is.
    let (staged, finished) = (Dist(paths::target("dist.partial")), paths::target("dist"));
    if staged.0.exists() {
        fs::remove_dir_all(&staged.0)?;
    }
    Command::new("cp").arg("--archive").arg(&libraries.0).arg(&staged.0).run()?;
    fs::remove_file(staged.0.join(cache::STAMP))?;
    fs::create_dir(staged.0.join("bin"))?;
    let mut strip = Tool::Objcopy.command()?;
    strip.arg("--strip-all").arg(paths::target("release/vct")).arg(staged.0.join("bin/vct")).run()?;
    if finished.exists() {
        fs::remove_dir_all(&finished)?;
    }
    fs::rename(&staged.0, &finished)?;

    let name = format!("libvct-{VERSION}-{}-linux", env::consts::ARCH);
    let tarball = paths::target(&format!("{name}.tar.gz"));
    let mut tar = Tool::Tar.command()?;
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"]);
    tar.arg(format!("--transform=s,^dist,{name},")).arg("--file").arg(&tarball);
    tar.arg("--directory").arg(paths::target("")).arg("dist").run()?;
    let wheel = python::write_wheel(&libraries, &paths::target(""))?;
    println!("{}\n{}\n{}", finished.display(), tarball.display(), wheel.display());
    Ok(tarball)
}
