//! Every HIR fixture, rebuilt through the C functions alone, gives the same bytes, so the two APIs cannot drift apart.
//!
//! The C API silences panics, so failures are `Result`s.

mod bodies;
mod items;

use std::collections::HashSet;
use std::ffi::{c_char, c_void};
use std::fs;
use std::mem::{Discriminant, MaybeUninit};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use vct::enumerations::*;
use vct::*;
use vct_codegen::config::{Backend, Config, Level};
use vct_codegen::context::Context;
use vct_codegen::driver::{Build, Product};
use vct_codegen::hir::Builtin;
use vct_codegen::hir::tables::{Snapshot, View};
use vct_codegen::traits::TraitKind;
use vct_fixtures::paths;
use vct_fixtures::process::check_same;
use vct_ir::diag::source::Position;

/// The variants of [`View`].
const CONSTRUCTS: usize = 36;

/// What has gone through the C API.
#[derive(Default)]
struct Coverage {
    constructs: HashSet<Discriminant<View<'static>>>,
    builtins: HashSet<Builtin>,
    traits: HashSet<TraitKind>,
}

#[test]
fn every_fixture_is_rebuilt_through_the_c_api() -> Result<()> {
    let (mut coverage, mut failures) = (Coverage::default(), Vec::new());
    let packages = packages()?;
    for file in modules_in(&paths::fixture(""))? {
        let others = packages.iter().filter(|(source, _)| source.parent() == file.parent() && *source != file);
        let libraries: Vec<_> = others.map(|(_, library)| &library[..]).collect();
        failures.extend(
            check(&file, &libraries, &mut coverage).err().map(|error| format!("{}: {error:#}", file.display())),
        );
    }
    let builtins: Vec<_> = Builtin::ALL.iter().filter(|builtin| !coverage.builtins.contains(builtin)).collect();
    let traits: Vec<_> = TraitKind::ALL.iter().filter(|kind| !coverage.traits.contains(kind)).collect();
    let constructs = coverage.constructs.len();
    if constructs != CONSTRUCTS || !builtins.is_empty() || !traits.is_empty() {
        failures.push(format!(
            "the fixtures use {constructs} of {CONSTRUCTS} constructs, and lack {builtins:?} {traits:?}"
        ));
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// The libraries that fixtures import, each with its source.
fn packages() -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let (context, mut packages) = (Context::new(Config::new()), Vec::new());
    for name in ["base", "flat", "solid"] {
        let (source, mut library) = (paths::fixture("packages").join(name).with_extension("vct"), Vec::new());
        let module = context.parse(name, fs::read(&source)?)?;
        Build::new(&Config::new()).module(&module).write_to(Product::Library, &mut library)?;
        context.add_library(name, library.clone())?;
        packages.push((source, library));
    }
    Ok(packages)
}

/// Those that are valid on the default target: folders called `errors` and `aarch64` hold the others.
fn modules_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() && !path.ends_with("errors") && !path.ends_with("aarch64") {
            files.extend(modules_in(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "vct" || extension == "ll") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn check(file: &Path, libraries: &[&[u8]], coverage: &mut Coverage) -> Result<()> {
    let (context, text) = (Context::new(Config::new()), fs::read(file)?);
    libraries.iter().try_for_each(|library| context.add_library("library", library.to_vec()).map(drop))?;
    let module = if file.extension().is_some_and(|extension| extension == "ll") {
        context.import_llvm("fixture.ll", text)?
    } else {
        context.parse("fixture.vct", text)?
    };
    let snapshot = module.snapshot()?;
    // Items print in the order of their positions, and those of a built module, which have none, as declared.
    let (mut unplaced, mut hir) = (module.snapshot()?, Vec::new());
    snapshot.items().for_each(|item| unplaced.head_mut(item).position = Position::NONE);
    vct_ir::formats::text::print_snapshot(&unplaced, &mut hir)?;
    Replica::of(&snapshot, libraries, false, coverage)?.compare_hir(&hir).context("HIR")?;
    // Positions reach panic messages, but giving them as `loc` shows in the printed HIR.
    let located = Replica::of(&snapshot, libraries, true, coverage)?;
    for level in [Level::O0, Level::O2] {
        for backend in [Backend::C, Backend::Llvm] {
            let (mut text, mut config) = (Vec::new(), Config::new());
            Build::new(config.set_level(level).set_backend(backend))
                .module(&module)
                .write_to(Product::Text, &mut text)?;
            located.compare(&text, level, backend).with_context(|| format!("{backend:?} {level:?}"))?;
        }
    }
    Ok(())
}

/// A module that the C API has built, and the context that owns it.
struct Replica {
    context: *mut vct_context,
    module: *mut vct_module,
}

impl Replica {
    fn of(source: &Snapshot, libraries: &[&[u8]], is_located: bool, coverage: &mut Coverage) -> Result<Self> {
        let context = vct_context_create(None);
        // SAFETY: the context and its module live until the replica is dropped.
        unsafe {
            for library in libraries {
                vct_context_add_library(context.as_ref(), vct_string::new("library"), vct_string::new(library));
            }
            let replica = Self { context, module: vct_module_create(context.as_ref(), vct_string::new(source.name)) };
            items::rebuild(source, replica.module.as_ref(), is_located, coverage)?;
            replica.succeeded(vct_module_verify(replica.module.as_ref()))?;
            Ok(replica)
        }
    }

    fn succeeded(&self, status: vct_status) -> Result<()> {
        if status as u32 == 0 {
            return Ok(());
        }
        // SAFETY: the context is alive, and owns the diagnostic.
        let message = unsafe { vct_diagnostic_message(vct_context_diagnostic(self.context.as_ref(), 0).as_ref()) };
        bail!("the C API reports: {}", message.bytes("the message")?.escape_ascii())
    }

    fn compare_hir(&self, expected: &[u8]) -> Result<()> {
        unsafe extern "C" fn append(text: *mut c_void, data: *const c_char, length: usize) -> bool {
            // SAFETY: `text` is the vector below, and the library passes `length` bytes.
            unsafe { (*text.cast::<Vec<u8>>()).extend_from_slice(std::slice::from_raw_parts(data.cast(), length)) };
            true
        }
        let mut found = Vec::<u8>::new();
        // SAFETY: the module is alive, and `append` is given a vector.
        self.succeeded(unsafe { vct_module_print(self.module.as_ref(), Some(append), (&raw mut found).cast()) })?;
        check_same(expected, &found)
    }

    fn compare(&self, expected: &[u8], level: Level, backend: Backend) -> Result<()> {
        // SAFETY: each object is used before it is destroyed, and the buffer is read only after a success.
        unsafe {
            let config = vct_config_create();
            vct_config_set_level(config.as_mut(), vct_level::from(level));
            vct_config_set_backend(config.as_mut(), vct_backend::from(backend));
            let build = vct_build_create(self.context.as_ref(), config.as_ref());
            vct_config_destroy(config);
            self.succeeded(vct_build_add_module(build.as_ref(), self.module.as_ref()))?;
            let mut found = MaybeUninit::uninit();
            self.succeeded(vct_build_to_buffer(build.as_ref(), Product::Text.into(), Some(&mut found)))?;
            check_same(expected, found.assume_init().bytes("the output")?)
        }
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        // SAFETY: nothing uses the context, or the module and builds that go with it, after this.
        unsafe { vct_context_destroy(self.context) }
    }
}
