//! Makes what needs the system compiler: objects, executables and C libraries.
//!
//! Modules are translated one after another, each on up to `-j` threads. Only when all are good does the system
//! compiler start, on up to `-j` files at once.

use std::env;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};

use vct_ir::config::Backend;
use vct_ir::container::Kind;
use vct_ir::timing::Stage;

use super::build::{Input, Product};
use super::c_library::{self, Interface};
use super::input::{FileKind, cannot_read};
use super::output::buffered;
use super::search;
use super::session::{Failed, Session};
use super::stop::TemporaryFolder;
use super::toolchain::{Placement, Source, Toolchain};

/// What the inputs come to, as the system compiler takes them.
pub(super) struct Work<'a> {
    pub(super) scratch: &'a TemporaryFolder,
    pub(super) sources: Vec<Source>,
    /// In the order of the inputs. Those of the sources are still to be made.
    pub(super) objects: Vec<PathBuf>,
    pub(super) interface: Option<Interface>,
}

impl<'a> Work<'a> {
    pub(super) fn new(scratch: &'a TemporaryFolder) -> Self {
        Work { scratch, sources: Vec::new(), objects: Vec::new(), interface: None }
    }

    /// A new, safe file name that still lets the user recognise the input in the linker's messages.
    pub(super) fn next_file(&self, input: &Input, extension: &str) -> PathBuf {
        const MAX_CHARACTERS: usize = 64;
        let name = input.name();
        let stem = Path::new(&*name).file_stem().unwrap_or_default().to_string_lossy();
        let safe = stem.chars().filter(|&character| character.is_ascii_alphanumeric() || "-_".contains(character));
        self.scratch.path().join(format!(
            "{}-{}.{extension}",
            self.objects.len() + 1,
            safe.take(MAX_CHARACTERS).collect::<String>()
        ))
    }

    pub(super) fn add_source(&mut self, input: &Input, path: PathBuf, backend: Option<Backend>) {
        let object = self.next_file(input, "o");
        self.sources.push(Source { name: input.name().into_owned(), path, backend, object: object.clone() });
        self.objects.push(object);
    }
}

pub(super) fn temporary_file() -> String {
    format!("a temporary file in `{}`", env::temp_dir().display())
}

impl Session<'_> {
    /// `soname` is what a shared library calls itself. A C library gives its interface.
    pub(super) fn make_binary(
        &mut self,
        product: Product,
        scratch: &TemporaryFolder,
        output: &Path,
        soname: Option<&OsStr>,
    ) -> Result<Option<Interface>, Failed> {
        if product.is_c_library() {
            self.record(c_library::check_inputs(product, &self.build.inputs))?;
        } else if product == Product::Object || self.build.inputs.is_empty() {
            self.only_input()?;
        }
        let mut work = Work::new(scratch);
        // A bad input does not hide the errors of the next.
        self.build.inputs.iter().for_each(|input| _ = self.add_input(input, product, &mut work));
        self.ensure_no_errors()?;
        if let (Product::Object, [source], [_]) = (product, &mut work.sources[..], &work.objects[..]) {
            source.object = output.to_owned();
            return self.compile(&work, Placement::Anywhere).map(|_| None);
        }
        let placement = if product == Product::Executable { Placement::Executable } else { Placement::Anywhere };
        let toolchain = self.compile(&work, placement)?;
        let script = scratch.path().join("exports");
        if let Some(interface) = &work.interface {
            self.write_temporary(scratch, &script, interface.version_script().as_bytes())?;
        }
        let linked = self.report.times.time(Stage::SystemCompiler, || match product {
            Product::Object => toolchain.combine(&work.objects, output),
            Product::StaticLibrary => toolchain.archive(&work.objects, output),
            Product::SharedLibrary => toolchain.link_shared(&work.objects, &script, soname, output),
            _ => toolchain.link(&work.objects, &[], output),
        });
        let message = self.record(linked)?;
        self.report.warnings.extend(self.build.config.screen(message.into_iter().collect()));
        self.ensure_no_errors().map(|()| work.interface)
    }

    fn add_input(&mut self, input: &Input, product: Product, work: &mut Work) -> Result<(), Failed> {
        match (self.record(input.kind())?, input) {
            (FileKind::Container(Kind::Unit), _) => self.add_unit(input, product, work)?,
            (kind @ (FileKind::C | FileKind::Linkable), Input::File(path))
                if kind == FileKind::C || product != Product::Object =>
            {
                self.record(path.metadata().map_err(|error| cannot_read(&input.name(), &error)))?;
                if kind == FileKind::C {
                    work.add_source(input, path.clone(), None)
                } else {
                    work.objects.push(path.clone())
                }
            }
            _ => return self.add_module(input, product, work).map(drop),
        }
        self.record(self.check_options(input))
    }

    /// Returns the module's reflection, if the product is a unit.
    pub(super) fn add_module(
        &mut self,
        input: &Input,
        product: Product,
        work: &mut Work,
    ) -> Result<Option<vct_ir::container::UnitHead>, Failed> {
        let backend = self.build.config.backend();
        let (scratch, path) = (work.scratch, work.next_file(input, backend.extension()));
        let made = self
            .translate(input, product, &temporary_file(), &mut |write| buffered(scratch.create_file(&path)?, write))?;
        work.add_source(input, path, Some(backend));
        work.interface =
            made.c_library.map(|library| Interface { header: library.header.into_bytes(), symbols: library.symbols });
        Ok(made.reflection)
    }

    pub(super) fn write_temporary(
        &mut self,
        scratch: &TemporaryFolder,
        path: &Path,
        bytes: &[u8],
    ) -> Result<(), Failed> {
        self.record_write(&temporary_file(), scratch.create_file(path).and_then(|mut file| file.write_all(bytes)))
    }
}

impl<'a> Session<'a> {
    /// Makes the objects of the sources, and returns the toolchain that did.
    pub(super) fn compile<'work>(
        &mut self,
        work: &Work<'work>,
        placement: Placement,
    ) -> Result<Toolchain<'work>, Failed>
    where
        'a: 'work,
    {
        let (config, launcher) = (self.build.config, &self.build.launcher);
        let needs_clang = work.sources.iter().any(|source| source.backend == Some(Backend::Llvm));
        let backend = if needs_clang { Backend::Llvm } else { Backend::C };
        let compiler = self.report.times.time(Stage::SystemCompiler, || search::find(config, backend, launcher));
        let toolchain = Toolchain { compiler: self.record(compiler)?, config, launcher, scratch: work.scratch.path() };
        let said = self.report.times.time(Stage::SystemCompiler, || toolchain.compile(&work.sources, placement));
        self.report.warnings.extend(config.screen(said));
        self.ensure_no_errors().map(|()| toolchain)
    }
}
