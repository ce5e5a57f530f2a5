//! Installs libVCT in each way that a user can, outside the checkout, and compiles and runs a program with the result.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same};
use vct_fixtures::tool::Tool;
use xtask::packaging::{self, Dist, Linkage, VERSION};
use xtask::python::{self, Environment};

use crate::{cargo, packages, tarball};

/// Those that others depend on.
const LIBRARY_CRATES: [&str; 3] = ["vct-ir", "vct-opt", "vct-codegen"];
const OTHER_CRATES: [&str; 2] = ["vct-cli", "vct-ffi"];

pub fn check() -> Result<()> {
    packages::install_missing(&[Tool::Gcc, Tool::Tar, Tool::Git, Tool::PythonVenv])?;
    let outside = tempfile::tempdir()?;
    let outside = outside.path();
    from_git(outside).context("installing from git")?;
    unpack_crates(outside).context("packaging the crates")?;
    from_crates(outside).context("installing the packaged crates")?;
    as_dependency(outside).context("depending on the packaged library")?;
    from_tarball(outside).context("installing the tarball")?;
    from_wheel(outside).context("installing the wheel")?;
    with_pip_from_git(outside).context("installing the Python package from git")
}

fn from_wheel(outside: &Path) -> Result<()> {
    let wheel = python::write_wheel(&packaging::release_libraries()?, outside)?;
    let environment = Environment::with_pip(outside.join("from-wheel"))?;
    environment.pip_install().arg(wheel).run()?;
    environment.runs_the_tutorials_repl()
}

/// This too installs the last commit.
fn with_pip_from_git(outside: &Path) -> Result<()> {
    let environment = Environment::with_pip(outside.join("pip-from-git"))?;
    let url = format!("git+file://{}#subdirectory=vct-ffi/python", paths::workspace().display());
    share_builds(&mut environment.pip_install()).args(["--config-settings=profile=dev", &url]).run()?;
    environment.runs_the_tutorials_repl()
}

fn from_tarball(outside: &Path) -> Result<()> {
    let (tarball, unpacked) = (tarball::build()?, Dist(outside.join("from-tarball")));
    fs::create_dir(&unpacked.0)?;
    untar(&tarball, &unpacked.0)?.arg("--strip-components=1").run()?;
    runs_the_tour(&unpacked.0)?;
    for linkage in [Linkage::Static, Linkage::Shared] {
        let [pebble, primes] = ["pebble", "primes"].map(|name| unpacked.0.join(name));
        let mut compile = Tool::Gcc.command()?;
        compile.arg(paths::fixture("embedding/pebble/pebble.c")).arg("-I").arg(unpacked.include());
        compile.args(unpacked.link(linkage)).arg("-o").arg(&pebble).run()?;
        Command::new(&pebble).arg(paths::fixture("embedding/pebble/primes.peb")).arg(&primes).run()?;
        check_same(&fs::read(paths::fixture("embedding/pebble/primes.out"))?, &Command::new(&primes).read()?)?;
    }
    Ok(())
}

/// This installs the last commit, whatever has changed since.
fn from_git(outside: &Path) -> Result<()> {
    let (url, root) = (format!("file://{}", paths::workspace().display()), outside.join("from-git"));
    cargo_in(outside, &["install", "--debug", "--locked", "--git", &url, "vct-cli", "--root"]).arg(&root).run()?;
    runs_the_tour(&root)
}

/// Also tells Cargo to find the crates there, since no registry has them.
fn unpack_crates(outside: &Path) -> Result<()> {
    let mut package = cargo(&["package", "--quiet", "--locked", "--no-verify", "--allow-dirty"]);
    let crates = LIBRARY_CRATES.iter().chain(&OTHER_CRATES);
    package.args(crates.clone().map(|name| format!("--package={name}"))).current_dir(paths::workspace()).run()?;
    for name in crates {
        untar(&paths::target(&format!("package/{name}-{VERSION}.crate")), outside)?.run()?;
    }
    let patches = LIBRARY_CRATES.map(|name| format!("{name}.path = \"{name}-{VERSION}\"\n")).concat();
    fs::create_dir(outside.join(".cargo"))?;
    Ok(fs::write(outside.join(".cargo/config.toml"), format!("[patch.crates-io]\n{patches}"))?)
}

fn from_crates(outside: &Path) -> Result<()> {
    let root = outside.join("from-crates");
    cargo_in(outside, &["install", "--debug", "--path"])
        .arg(unpacked(outside, "vct-cli"))
        .arg("--root")
        .arg(&root)
        .run()?;
    runs_the_tour(&root)?;
    cargo_in(&unpacked(outside, "vct-ffi"), &["build"]).run()
}

fn as_dependency(outside: &Path) -> Result<()> {
    let project = outside.join("front-end");
    fs::create_dir_all(project.join("src"))?;
    let package = "[package]\nname = \"front-end\"\nedition = \"2024\"\n";
    fs::write(project.join("Cargo.toml"), format!("{package}[dependencies]\nvct-codegen = \"{VERSION}\"\n"))?;
    fs::copy(unpacked(outside, "vct-codegen").join("examples/factorial.rs"), project.join("src/main.rs"))?;
    check_same(format!("{}\n", (1..=20).product::<u64>()).as_bytes(), &cargo_in(&project, &["run"]).read()?)
}

fn unpacked(outside: &Path, name: &str) -> PathBuf {
    outside.join(format!("{name}-{VERSION}"))
}

fn cargo_in(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = cargo(&["--quiet"]);
    command.args(arguments).current_dir(folder);
    share_builds(&mut command);
    command
}

/// The builds share a folder and an unoptimised profile, so that each dependency is built once.
fn share_builds(command: &mut Command) -> &mut Command {
    command.env("CARGO_TARGET_DIR", paths::target("installing")).envs([
        ("CARGO_PROFILE_DEV_OPT_LEVEL", "0"),
        ("CARGO_PROFILE_DEV_DEBUG", "false"),
        ("CARGO_INCREMENTAL", "0"),
    ])
}

fn untar(archive: &Path, folder: &Path) -> Result<Command> {
    let mut tar = Tool::Tar.command()?;
    tar.args(["--extract", "--file"]).arg(archive).arg("--directory").arg(folder);
    Ok(tar)
}

fn runs_the_tour(root: &Path) -> Result<()> {
    fs::copy(paths::fixture("samples/tour.vct"), root.join("tour.vct"))?;
    let printed = Command::new(root.join("bin/vct")).args(["-O2", "-run", "tour.vct"]).current_dir(root).read()?;
    check_same(&fs::read(paths::fixture("samples/tour.out"))?, &printed)
}
