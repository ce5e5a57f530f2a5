//! Decides which builds a command line asks for, and where the output of each goes.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::iter;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use vct_codegen::config::Backend;
use vct_codegen::config::command_line::{CommandLine, Mode, is_library_file};
use vct_codegen::diag::{Code, Diagnostic};
use vct_codegen::driver::{Product, banner};

/// One build.
pub(crate) struct Job<'a> {
    /// All but the libraries, which every job has.
    pub(crate) inputs: Vec<&'a PathBuf>,
    pub(crate) outcome: Outcome,
    /// Whether the executable is started afterwards.
    pub(crate) runs: bool,
}

pub(crate) enum Outcome {
    Nothing,
    File(Product, PathBuf),
    StandardOutput(Product),
    UnnamedExecutable,
    /// A run in the compile-time engine, with this `argv`.
    Interpretation(Vec<OsString>),
}

impl Outcome {
    fn at(product: Product, path: &Path) -> Self {
        if is_standard_stream(path) { Self::StandardOutput(product) } else { Self::File(product, path.to_owned()) }
    }
}

pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Files that the command reads, by device and inode. A build guards its own inputs, but knows of no others.
#[derive(Default)]
pub(crate) struct InputFiles(HashMap<(u64, u64), String>);

impl InputFiles {
    fn identity(path: &Path) -> Option<(u64, u64)> {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file() && !is_standard_stream(path))?;
        Some((metadata.dev(), metadata.ino()))
    }

    pub(crate) fn add(&mut self, path: &Path, name: impl Display) {
        self.0.extend(Self::identity(path).map(|identity| (identity, name.to_string())));
    }

    pub(crate) fn refuse_to_overwrite(&self, output: &Path) -> Result<(), Diagnostic> {
        let Some(input) = Self::identity(output).and_then(|identity| self.0.get(&identity)) else { return Ok(()) };
        let message = format!("the output `{}` would overwrite the input `{input}`", output.display());
        Err(Diagnostic::error(Code::Usage, message).with_remedy("name another output with `-o`"))
    }
}

pub(crate) fn jobs(command: &CommandLine) -> Result<Vec<Job<'_>>, Diagnostic> {
    let outcome = match (command.mode, command.output.as_deref()) {
        (Mode::Text, _) if command.makes_unit => return job_per_input(command, Product::TextUnit),
        (Mode::SharedLibrary | Mode::StaticLibrary, _) if command.makes_unit => {
            return job_per_input(command, Product::CLibraryUnit);
        }
        _ if command.makes_unit => return job_per_input(command, Product::Unit),
        (Mode::Library, _) => return job_per_input(command, Product::Library),
        (Mode::Inspect, _) => unreachable!("inspecting builds nothing"),
        (Mode::Text, _) => return job_per_input(command, Product::Text),
        (Mode::Object, _) => return job_per_input(command, Product::Object),
        (Mode::Hir, _) => return job_per_input(command, Product::Hir),
        (Mode::Vir, _) => return job_per_input(command, Product::Vir),
        (Mode::Check, _) => Outcome::Nothing,
        (Mode::Interpret, _) => {
            let name = program_name(command).into_os_string();
            Outcome::Interpretation(iter::once(name).chain(command.program_arguments.iter().cloned()).collect())
        }
        (Mode::SharedLibrary, path) => Outcome::File(Product::SharedLibrary, library_name(command, path)?),
        (Mode::StaticLibrary, path) => Outcome::File(Product::StaticLibrary, library_name(command, path)?),
        (Mode::Run, None) => Outcome::UnnamedExecutable,
        (Mode::Run | Mode::Executable, path) => Outcome::at(Product::Executable, path.unwrap_or(Path::new("a.out"))),
    };
    Ok(vec![Job { inputs: compiled(command).collect(), outcome, runs: command.mode == Mode::Run }])
}

fn compiled(command: &CommandLine) -> impl Iterator<Item = &PathBuf> {
    command.inputs.iter().filter(|input| !is_library_file(input))
}

/// What a program that is run finds in `argv[0]`.
pub(crate) fn program_name(command: &CommandLine) -> PathBuf {
    compiled(command).next().map(|input| input.with_extension("")).unwrap_or_default()
}

fn job_per_input<'a>(command: &'a CommandLine, product: Product) -> Result<Vec<Job<'a>>, Diagnostic> {
    let (mut writers, mut inputs) = (HashMap::new(), InputFiles::default());
    command.inputs.iter().for_each(|input| inputs.add(input, input.display()));
    let job = |input: &'a PathBuf| {
        let outcome = match &command.output {
            Some(path) => Outcome::at(product, path),
            None => default_outcome(command, product, input)?,
        };
        if let Outcome::File(_, path) = &outcome
            && let Some(earlier) = writers.insert(path.clone(), input)
        {
            let [earlier, input, path] = [earlier, input, path].map(|path: &PathBuf| path.display());
            let message = format!("`{earlier}` and `{input}` would both write `{path}`");
            return Err(Diagnostic::error(Code::Usage, message).with_remedy("compile them apart, each with `-o`"));
        }
        if let Outcome::File(_, path) = &outcome {
            inputs.refuse_to_overwrite(path)?;
        }
        Ok(Job { inputs: vec![input], outcome, runs: false })
    };
    compiled(command).map(job).collect()
}

/// Without `-o`, text and objects are named after the input, in the current folder. Listings are printed.
fn default_outcome(command: &CommandLine, product: Product, input: &Path) -> Result<Outcome, Diagnostic> {
    let named = |extension| Path::new(input.file_name().unwrap_or_default()).with_extension(extension);
    match (product, is_standard_stream(input)) {
        (Product::Object, true) => Err(Diagnostic::error(Code::Usage, "standard input gives no name for an object")
            .with_remedy("name the output with `-o`")),
        (Product::Object, false) => Ok(Outcome::File(product, named("o"))),
        (Product::Text, false) => {
            let backend = command.config.backend();
            let path = named(backend.extension());
            refuse_other_source(&path, backend)?;
            Ok(Outcome::File(product, path))
        }
        (Product::Hir | Product::Vir | Product::Text, _) => Ok(Outcome::StandardOutput(product)),
        (_, true) => Err(Diagnostic::error(Code::Usage, "standard input gives no name for a container")
            .with_remedy("name the output with `-o`")),
        (Product::Library, false) => Ok(Outcome::File(product, named("vctlib"))),
        (_, false) => Ok(Outcome::File(product, named("vctunit"))),
    }
}

/// Without `-o`, a library is named after its module's file, in the current folder.
fn library_name(command: &CommandLine, chosen: Option<&Path>) -> Result<PathBuf, Diagnostic> {
    if let Some(path) = chosen {
        return Ok(path.to_owned());
    }
    let is_module = |input: &&PathBuf| {
        input.extension().is_none_or(|extension| ["vct", "ll", "vctunit"].iter().any(|known| extension == *known))
    };
    let module = command.inputs.iter().find(is_module).unwrap_or(&command.inputs[0]);
    let stem = module.file_stem().filter(|_| !is_standard_stream(module)).ok_or_else(|| {
        Diagnostic::error(Code::Usage, "this input gives no name for a library")
            .with_remedy("name the output with `-o`")
    })?;
    refuse_other_source(Path::new(&[stem, ".h".as_ref()].into_iter().collect::<OsString>()), Backend::C)?;
    Ok(stem.into())
}

/// `vct -S prog.ll` names its output `prog.c`, which may well be the source that `prog.ll` was made from.
fn refuse_other_source(path: &Path, backend: Backend) -> Result<(), Diagnostic> {
    let (banner, mut opening) = (banner(backend), Vec::new());
    let is_other = path.is_file()
        && File::open(path).and_then(|file| file.take(banner.len() as u64).read_to_end(&mut opening)).is_ok()
        && !banner.as_bytes().starts_with(&opening);
    if is_other {
        let message = format!("the output would overwrite `{}`, which vct did not write", path.display());
        return Err(Diagnostic::error(Code::Usage, message).with_remedy("name the output with `-o`"));
    }
    Ok(())
}
