//! One run of a build, from its inputs to a product.
//!
//! Modules are translated one after another, each on up to `-j` threads. Only when all are good does the system
//! compiler start, on up to `-j` files at once.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, iter};

use vct_ir::config::Backend;
use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::timing::Stage;

use super::build::{Build, Input, Product, Report};
use super::fault::catch_faults;
use super::input::{FileKind, cannot_read};
use super::output::{Destination, StagedFile, buffered, cannot_write, open_stream};
use super::pipeline::{self, Sink};
use super::stop::TemporaryFolder;
use super::toolchain::{Placement, Toolchain, Unit};
use super::{c_library, search};

pub(super) struct Session<'a> {
    pub(super) build: &'a Build<'a>,
    /// Until the run ends, its list of warnings holds the errors too.
    pub(super) report: Report,
    /// What a shared library calls itself, if it has a file name.
    pub(super) soname: Option<OsString>,
}

/// Stands for errors that are already in the session's report.
pub(super) struct Failed;

impl<'a> Session<'a> {
    pub(super) fn run<T>(
        build: &'a Build<'a>,
        work: impl FnOnce(&mut Self) -> Result<T, Failed>,
    ) -> Result<(T, Report), Diagnostics> {
        let mut session = Self { build, report: Report::default(), soname: None };
        match catch_faults(|| Ok(work(&mut session)))? {
            Ok(result) => Ok((result, session.report)),
            Err(Failed) if build.launcher.stop.is_stopped() => {
                Err(Diagnostic::error(Code::Interrupted, "the build was stopped").into())
            }
            Err(Failed) => Err(session.report.warnings),
        }
    }

    fn record<T>(&mut self, result: Result<T, impl Into<Diagnostics>>) -> Result<T, Failed> {
        result.map_err(|errors| {
            self.report.warnings.extend(self.build.config.screen(errors.into()));
            Failed
        })
    }

    pub(super) fn record_write<T>(&mut self, what: &str, result: io::Result<T>) -> Result<T, Failed> {
        self.record(result.map_err(|error| cannot_write(what, &error)))
    }

    fn ensure_no_errors(&self) -> Result<(), Failed> {
        if self.report.warnings.has_errors() { Err(Failed) } else { Ok(()) }
    }

    pub(super) fn check(&mut self) -> Result<(), Failed> {
        for input in &self.build.inputs {
            let checked = pipeline::check(self.build, input, &mut self.report);
            // A bad input does not hide the errors of the next.
            let _ = self.record(checked);
        }
        self.ensure_no_errors()
    }

    pub(super) fn interpret(&mut self, arguments: &[&[u8]], streams: [&mut dyn Write; 2]) -> Result<i32, Failed> {
        let input = self.only_input()?;
        let status = pipeline::interpret(self.build, input, arguments, streams, &mut self.report);
        self.record(status)
    }

    pub(super) fn write_stream(&mut self, product: Product, what: &str, out: &mut dyn Write) -> Result<(), Failed> {
        if product.is_binary() {
            let mut binary = self.open_binary(product)?;
            return self.record_write(what, io::copy(&mut binary, out).and_then(|_| out.flush()));
        }
        let input = self.only_input()?;
        self.translate(input, product, what, &mut |write| buffered(&mut *out, write))
    }

    pub(super) fn write_file(&mut self, product: Product, path: &Path) -> Result<(), Failed> {
        let what = &format!("`{}`", path.display());
        let stop = &self.build.launcher.stop;
        match self.record_write(what, Destination::of_path(path))? {
            Destination::Stream => {
                let mut stream = self.record_write(what, open_stream(path))?;
                self.write_stream(product, what, &mut stream)
            }
            Destination::File(destination) if product.is_binary() => {
                let staged = self.record_write(what, StagedFile::new(destination, stop))?;
                let scratch = self.scratch_folder()?;
                self.make_binary(product, &scratch, &staged.path())?;
                self.record_write(what, staged.commit())
            }
            Destination::File(destination) => {
                let input = self.only_input()?;
                self.translate(input, product, what, &mut |write| {
                    let staged = StagedFile::new(destination.clone(), stop)?;
                    buffered(staged.create()?, write)?;
                    staged.commit()
                })
            }
        }
    }

    /// Makes an object or executable that has no name, and opens it for reading.
    pub(super) fn open_binary(&mut self, product: Product) -> Result<File, Failed> {
        let scratch = self.scratch_folder()?;
        let path = scratch.path().join("output");
        self.make_binary(product, &scratch, &path)?;
        self.record(File::open(path).map_err(|error| cannot_read("the system compiler's output", &error)))
    }

    fn only_input(&mut self) -> Result<&'a Input<'a>, Failed> {
        let message = |count| format!("this output is made from one input, but there are {count}");
        self.record(match self.build.inputs.as_slice() {
            [input] => Ok(input),
            inputs => Err(Diagnostic::error(Code::Usage, message(inputs.len()))),
        })
    }

    fn translate(&mut self, input: &Input, product: Product, what: &str, sink: Sink) -> Result<(), Failed> {
        let translated = pipeline::translate(self.build, input, product, &mut self.report, sink);
        let written = self.record(translated)?;
        self.record_write(what, written)
    }

    pub(super) fn scratch_folder(&mut self) -> Result<TemporaryFolder, Failed> {
        let parent = env::temp_dir();
        let folder = self.build.launcher.stop.temporary_folder(&parent);
        self.record(folder.map_err(|error| {
            cannot_write(&format!("temporary files in `{}`", parent.display()), &error)
                .with_remedy("set TMPDIR to a folder that you may write to")
        }))
    }

    pub(super) fn make_binary(
        &mut self,
        product: Product,
        scratch: &TemporaryFolder,
        output: &Path,
    ) -> Result<(), Failed> {
        let links = product != Product::Object;
        if product.is_c_library() {
            self.record(c_library::check_inputs(product, &self.build.inputs))?;
        } else if !links || self.build.inputs.is_empty() {
            self.only_input()?;
        }
        let mut units = Vec::new();
        let mut objects = Vec::new();
        for (index, input) in iter::zip(1.., &self.build.inputs) {
            let stem = scratch.path().join(scratch_name(index, &input.name()));
            let object = if links { stem.with_extension("o") } else { output.to_owned() };
            match self.prepare(input, product, scratch, &stem) {
                Ok(Prepared::Linkable(path)) => objects.push(path),
                Ok(Prepared::Source(source, backend)) => {
                    units.push(Unit { name: input.name().into_owned(), source, backend, object: object.clone() });
                    objects.push(object);
                }
                Err(Failed) => {}
            }
        }
        self.ensure_no_errors()?;

        let mut times = std::mem::take(&mut self.report.times);
        let result =
            times.time(Stage::SystemCompiler, || self.run_system_compiler(product, &units, &objects, output, scratch));
        self.report.times = times;
        result
    }

    /// Gets `input` ready for the system compiler. The text of a module goes into the file `stem`, plus an extension.
    fn prepare(
        &mut self,
        input: &Input,
        product: Product,
        scratch: &TemporaryFolder,
        stem: &Path,
    ) -> Result<Prepared, Failed> {
        if let Input::File(path) = input {
            let kind = self.record(FileKind::of_path(path))?;
            if kind == FileKind::C || (kind == FileKind::Linkable && product != Product::Object) {
                self.record(path.metadata().map_err(|error| cannot_read(&input.name(), &error)))?;
                self.record(pipeline::check_options(self.build, input, &self.report))?;
                let path = path.clone();
                return Ok(if kind == FileKind::C { Prepared::Source(path, None) } else { Prepared::Linkable(path) });
            }
        }
        let backend = self.build.config.backend();
        let source = stem.with_extension(backend.extension());
        self.translate(input, product, &temporary_file(), &mut |write| buffered(scratch.create_file(&source)?, write))?;
        Ok(Prepared::Source(source, Some(backend)))
    }

    fn run_system_compiler(
        &mut self,
        product: Product,
        units: &[Unit],
        objects: &[PathBuf],
        output: &Path,
        scratch: &TemporaryFolder,
    ) -> Result<(), Failed> {
        let Build { config, launcher, .. } = self.build;
        let backend = units.iter().find_map(|unit| unit.backend).unwrap_or(Backend::C);
        let compiler = self.record(search::find(config, backend, launcher))?;
        let toolchain = Toolchain { compiler, config, launcher, scratch: scratch.path() };
        let placement = if product == Product::Executable { Placement::Executable } else { Placement::Anywhere };
        self.report.warnings.extend(config.screen(toolchain.compile(units, placement).into_iter().collect()));
        self.ensure_no_errors()?;
        let linked = match (product, &self.report.c_library) {
            (Product::Executable, _) => toolchain.link(objects, &[], output),
            (Product::StaticLibrary, _) => toolchain.archive(objects, output),
            (Product::SharedLibrary, Some(library)) => {
                let (script, text) = (scratch.path().join("exports"), c_library::version_script(&library.symbols));
                let written = scratch.create_file(&script).and_then(|mut file| file.write_all(text.as_bytes()));
                self.record_write(&temporary_file(), written)?;
                toolchain.link_shared(objects, &script, self.soname.as_deref(), output)
            }
            _ => Ok(None),
        };
        let message = self.record(linked)?;
        self.report.warnings.extend(config.screen(message.into_iter().collect()));
        self.ensure_no_errors()
    }
}

/// An input as the system compiler takes it.
enum Prepared {
    /// A file to compile, and the back end that wrote it, if one did.
    Source(PathBuf, Option<Backend>),
    Linkable(PathBuf),
}

fn temporary_file() -> String {
    format!("a temporary file in `{}`", env::temp_dir().display())
}

/// A safe file name that still lets the user recognise the input in the linker's messages.
fn scratch_name(index: u32, input_name: &str) -> String {
    const MAX_CHARACTERS: usize = 64;
    let stem = Path::new(input_name).file_stem().unwrap_or_default().to_string_lossy();
    let safe = stem.chars().filter(|&character| character.is_ascii_alphanumeric() || "-_".contains(character));
    format!("{index}-{}", safe.take(MAX_CHARACTERS).collect::<String>())
}
