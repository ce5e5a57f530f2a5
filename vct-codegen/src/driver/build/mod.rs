//! The driver's public face: a list of inputs, and what can be made of them.

mod batch;
mod binary;
mod c_library;
pub(super) mod choice;
mod companions;
mod compile;
mod depfile;
mod fault;
mod jit;
mod object;
mod pipeline;
mod queries;
mod session;
mod unit;

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use vct_ir::config::{Config, Target};
use vct_ir::context::Context;
use vct_ir::diag::source::SourceText;
use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::formats::container::Kind;
use vct_ir::hir::Module;
use vct_ir::support::timing::TimeReport;

use self::c_library::LibraryPaths;
use self::companions::Companion;
use self::depfile::{Depfile, DepfileRequest};
pub use self::fault::catch_faults;
pub use self::jit::{Jit, JitProgram};
use self::session::Session;
use crate::backend::{Form, Language};
use crate::driver::files::input::{self, FileKind, STANDARD_INPUT_NAME, open_standard_input};
use crate::driver::files::product::Product;
use crate::driver::system::executable::Executable;
use crate::driver::system::host::{Child, Ending, FileIdentity};
use crate::driver::system::jobs::Jobserver;
use crate::driver::system::process::Launcher;
use crate::driver::system::stop::StopHandle;
use crate::driver::toolchain::Toolchain;
use crate::driver::toolchain::compiler::SystemCompiler;
use crate::driver::toolchain::search::Compilers;

/// What a build that succeeded has to say.
#[derive(Clone, Debug, Default)]
pub struct Report {
    warnings: Diagnostics,
    times: TimeReport,
    /// Whether `-ftime-report` was given. Without it, most stages are not timed.
    is_timed: bool,
    trace: String,
    /// By module, in the order of the inputs.
    findings: Vec<vct_opt::internal::Findings>,
    /// The options of the modules that were read, if any option is overridden.
    options: Vec<String>,
    /// The headers, and the files of assembly, that were read besides the inputs.
    included: Vec<PathBuf>,
}

impl Report {
    /// The warnings of libVCT and the system compiler.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// Takes the warnings that `config` wants, unless it makes one of them an error.
    fn admit(&mut self, config: &Config, warnings: Diagnostics) -> Result<(), Diagnostics> {
        let warnings = config.screen(warnings);
        if warnings.has_errors() {
            return Err(warnings);
        }
        self.warnings.extend(warnings);
        Ok(())
    }

    /// What `-remarks` and `-print-after` say, as `vct` prints it. It is for people, and its wording may change.
    pub fn remarks(&self) -> &str {
        &self.trace
    }

    /// The table that `-ftime-report` asks for, if it was given. It too is for people.
    pub fn time_report(&self) -> Option<String> {
        self.is_timed.then(|| self.times.to_string())
    }

    /// Adds the remarks and the times of one input of a batch.
    #[doc(hidden)]
    pub fn add_remarks_and_times(&mut self, other: &Report) {
        self.trace += &other.trace;
        self.times.merge(&other.times);
        self.is_timed |= other.is_timed;
    }

    /// Where the time went.
    #[doc(hidden)]
    pub fn times(&self) -> &TimeReport {
        &self.times
    }
}

#[derive(Clone)]
enum Input<'a> {
    Module(&'a Module),
    Source { name: String, text: SourceText },
    File(PathBuf),
    Stdin,
}

impl Input<'_> {
    /// What diagnostics call the input.
    fn name(&self) -> Cow<'_, str> {
        match self {
            Self::Module(module) => module.name().into(),
            Self::Source { name, .. } => name.into(),
            Self::File(path) => path.to_string_lossy(),
            Self::Stdin => STANDARD_INPUT_NAME.into(),
        }
    }

    fn kind(&self) -> Result<FileKind, Diagnostic> {
        match self {
            Self::File(path) => FileKind::of_path(path),
            Self::Source { text, .. } => {
                Ok(Kind::of((**text).as_ref()).map_or(FileKind::Module(None), FileKind::Container))
            }
            Self::Module(_) | Self::Stdin => Ok(FileKind::Module(None)),
        }
    }

    /// For any input but a module.
    fn read(&self) -> Result<SourceText, Diagnostic> {
        match self {
            Self::Source { text, .. } => Ok(text.clone()),
            Self::File(path) => input::read(&self.name(), File::open(path)),
            Self::Stdin => input::read(&self.name(), open_standard_input()),
            Self::Module(_) => unreachable!("a module has been read"),
        }
    }

    fn identity(&self) -> Option<FileIdentity> {
        match self {
            Self::File(path) => FileIdentity::of_path(path),
            Self::Stdin => FileIdentity::of_file(&open_standard_input().ok()?),
            Self::Module(_) | Self::Source { .. } => None,
        }
    }
}

/// Inputs and the settings to build them with.
///
/// Each method that makes something compiles afresh. When one fails, its diagnostics hold the warnings too, in the
/// order of the inputs. A fault in libVCT itself is a diagnostic and not a panic.
pub struct Build<'a> {
    config: &'a Config,
    /// All but the libraries.
    inputs: Vec<Input<'a>>,
    libraries: Vec<Input<'a>>,
    launcher: Launcher<'a>,
    arenas: Option<&'a Context>,
    leaks_memory: bool,
    wants_findings: bool,
    depfile: Option<DepfileRequest<'a>>,
    /// Whether the output's name is a default, and so may be that of a file that somebody wrote.
    names_output: bool,
    /// Whether each `-D` must name an option of these inputs.
    checks_options: bool,
    jobserver: Jobserver,
    compilers: Arc<Compilers>,
}

impl<'a> Build<'a> {
    /// A build with no inputs yet.
    pub fn new(config: &'a Config) -> Self {
        Self {
            config,
            inputs: Vec::new(),
            libraries: Vec::new(),
            launcher: Launcher::default(),
            arenas: None,
            leaks_memory: false,
            wants_findings: true,
            depfile: None,
            names_output: false,
            checks_options: true,
            jobserver: Jobserver::default(),
            compilers: Arc::default(),
        }
    }

    /// Adds a module that a front end has built or parsed.
    pub fn module(&mut self, module: &'a Module) -> &mut Self {
        self.add(Input::Module(module))
    }

    /// Adds HIR text, LLVM IR, a library or a unit, told apart by how it starts. Diagnostics and panics call it `name`.
    pub fn source(&mut self, name: &str, text: impl AsRef<[u8]> + Send + Sync + 'static) -> &mut Self {
        self.add(Input::Source { name: name.to_owned(), text: Arc::new(text) })
    }

    /// Adds a `.vct`, `.ll`, `.vctlib` or `.vctunit` file, or C, an object or a library for the system compiler.
    pub fn file(&mut self, path: impl Into<PathBuf>) -> &mut Self {
        self.add(Input::File(path.into()))
    }

    /// Adds the HIR text or LLVM IR on the process's standard input.
    #[doc(hidden)]
    pub fn standard_input(&mut self) -> &mut Self {
        self.add(Input::Stdin)
    }

    fn add(&mut self, input: Input<'a>) -> &mut Self {
        let is_library = input.kind() == Ok(FileKind::Container(Kind::Library));
        if is_library { &mut self.libraries } else { &mut self.inputs }.push(input);
        self
    }

    /// Reads sources and files into the arenas of `context`, instead of fresh ones. They may import its libraries.
    /// Its settings play no part.
    pub fn allocate_in(&mut self, context: &'a Context) -> &mut Self {
        self.arenas = Some(context);
        self
    }

    /// Lets `handle` stop the build from another thread.
    pub fn stop_with(&mut self, handle: &StopHandle) -> &mut Self {
        self.launcher.stop = handle.clone();
        self
    }

    /// Calls `observer` with each command before it runs, perhaps from several threads at once.
    pub fn observe_commands(&mut self, observer: &'a (dyn Fn(&Command) + Sync)) -> &mut Self {
        self.launcher.observer = Some(observer);
        self
    }

    /// Skips freeing the modules that the build reads, for a process that is about to exit.
    #[doc(hidden)]
    pub fn leak_memory(&mut self) -> &mut Self {
        self.leaks_memory = true;
        self
    }

    /// Leaves request outcomes and inferred attributes out of the report, for a caller that never asks.
    #[doc(hidden)]
    pub fn skip_findings(&mut self) -> &mut Self {
        self.wants_findings = false;
        self
    }

    /// Writes a depfile with each output file: at `path`, or else beside it. It also lists `extra`.
    #[doc(hidden)]
    pub fn write_depfiles(&mut self, extra: &[PathBuf], path: Option<&'a Path>) -> &mut Self {
        self.depfile = Some(DepfileRequest { extra: extra.to_vec(), path });
        self
    }

    /// Says that the output's name is a default, which the user has not spelt out.
    #[doc(hidden)]
    pub fn guard_default_name(&mut self) -> &mut Self {
        self.names_output = true;
        self
    }

    /// Takes a token for each job beyond the first.
    #[doc(hidden)]
    pub fn share_jobs(&mut self, jobserver: &Jobserver) -> &mut Self {
        self.jobserver = jobserver.clone();
        self
    }

    /// The compiler for a step on the way to `product`: for generated text, or else for linking and the user's own C.
    fn toolchain<'b>(
        &'b self,
        product: Product,
        generated: Option<Language>,
        scratch: &'b Path,
    ) -> Result<Toolchain<'b>, Diagnostic> {
        // One compiler does the whole of a build, if it can.
        let language = match choice::form(self.config, product) {
            Form::Text(Language::Llvm) if self.has_module() => Language::Llvm,
            Form::Text(Language::C | Language::Llvm) | Form::Object => generated.unwrap_or(Language::C),
        };
        Ok(self.driving(self.compilers.get(self.config, language, &self.launcher)?, scratch))
    }

    /// The compiler for the last step, once every input is an object.
    fn linker<'b>(&'b self, product: Product, scratch: &'b Path) -> Result<Toolchain<'b>, Diagnostic> {
        let is_native = choice::form(self.config, product) == Form::Object;
        match is_native.then(|| self.compilers.only_for_linking(self.config)).flatten() {
            Some(compiler) => Ok(self.driving(compiler, scratch)),
            None => self.toolchain(product, None, scratch),
        }
    }

    fn driving<'b>(&'b self, compiler: &'b SystemCompiler, scratch: &'b Path) -> Toolchain<'b> {
        let lists_headers = self.depfile.is_some();
        Toolchain { compiler, config: self.config, launcher: &self.launcher, scratch, lists_headers }
    }

    fn has_module(&self) -> bool {
        self.inputs.iter().any(|input| matches!(input.kind(), Ok(FileKind::Module(_))))
    }

    fn check_backend(&self, product: Product) -> Result<(), Diagnostic> {
        choice::check(self.config, product).or_else(|error| if self.has_module() { Err(error) } else { Ok(()) })
    }

    /// Checks every input and makes nothing.
    pub fn check(&self) -> Result<Report, Diagnostics> {
        Session::run(self, Session::check).map(|((), report)| report)
    }

    /// Streams `product` to `out`, which needs no buffer of its own. Nothing is written if an input has an error.
    pub fn write_to(&self, product: Product, out: &mut dyn Write) -> Result<Report, Diagnostics> {
        self.check_backend(product)?;
        Session::run(self, |session| session.write_stream(product, "the output", out)).map(|((), report)| report)
    }

    /// Writes `product` to `path`. A failure leaves no partial file, and leaves an older one as it was. Text that
    /// has not changed is not written again.
    ///
    /// For a C library, `DIR/NAME` stands for `DIR/libNAME.so` or `DIR/libNAME.a`, and for the header `DIR/NAME.h`.
    /// Other systems have their own names for a shared library, which `docs/c-libraries.md` lists.
    /// A file that `path` does not spell out is replaced only if it is of the kind that libVCT writes there.
    pub fn write_file(&self, product: Product, path: impl AsRef<Path>) -> Result<Report, Diagnostics> {
        self.check_backend(product)?;
        let path = path.as_ref();
        let library =
            product.is_c_library().then(|| LibraryPaths::new(product, self.config.target(), path)).transpose()?;
        let outputs = library.as_ref().map_or([path; 2], |paths| [&paths.library, &paths.header]);
        let companion = Companion::of(self.config, product, outputs[0]).map(|companion| companion.path);
        outputs
            .into_iter()
            .chain(companion.as_deref())
            .try_for_each(|output| self.refuse_to_overwrite_input(output))?;
        let depfile = Depfile::plan(self, outputs)?;
        let ((), mut report) = Session::run(self, |session| match &library {
            Some(paths) => session.write_c_library(product, paths, self.names_output || paths.library != path),
            None => session.write_file(product, path),
        })?;
        depfile.map(|depfile| depfile.write(std::mem::take(&mut report.included))).transpose()?;
        Ok(report)
    }

    /// Links the inputs into a program that can be run, and that leaves no file behind.
    pub fn executable(&self) -> Result<(Executable, Report), Diagnostics> {
        self.check_backend(Product::Executable)?;
        Session::run(self, |session| {
            let file = session.open_binary(Product::Executable)?;
            session.record_write("the program", Executable::new(file, &self.launcher.stop))
        })
    }

    /// Links the inputs and runs the program with this process's standard streams. `arguments` follow its name.
    ///
    /// Returns its status, or 128 plus the signal that ended it.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<(i32, Report), Diagnostics> {
        if self.config.target() != Target::default() {
            let message = format!("a program for `{}` cannot run on this machine", self.config.target().triple());
            let remedy = "write it to a file, and run it there or under an emulator";
            return Err(Diagnostic::error(Code::CannotRun, message).with_remedy(remedy).into());
        }
        let (executable, report) = self.executable()?;
        let cannot_run = |error| Diagnostic::error(Code::CannotRun, format!("cannot start the program: {error}"));
        let status = Child::spawn(executable.command().args(arguments))
            .and_then(|mut child| child.wait())
            .map_err(cannot_run)?;
        Ok((Ending::from(status).status(), report))
    }

    /// Runs the one input in the compile-time engine, with no system compiler, and returns the program's status.
    ///
    /// `arguments` are its `argv`, starting with its name. It prints to `output`, and an uncaught panic to `errors`.
    pub fn interpret(
        &self,
        arguments: &[impl AsRef<OsStr>],
        output: &mut dyn Write,
        errors: &mut dyn Write,
    ) -> Result<(i32, Report), Diagnostics> {
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.as_ref().as_encoded_bytes()).collect();
        Session::run(self, |session| session.interpret(&arguments, [output, errors]))
    }

    fn refuse_to_overwrite_input(&self, path: &Path) -> Result<(), Diagnostic> {
        let Some(output) = FileIdentity::of_path(path) else { return Ok(()) };
        let is_output = |input: &&Input| input.identity() == Some(output);
        let Some(input) = self.inputs.iter().chain(&self.libraries).find(is_output) else { return Ok(()) };
        let message = format!("the output `{}` would overwrite the input `{}`", path.display(), input.name());
        Err(Diagnostic::error(Code::Usage, message).with_remedy("name another output with `-o`"))
    }
}
