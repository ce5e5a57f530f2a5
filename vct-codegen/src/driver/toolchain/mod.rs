//! Drives the system compiler: which flags each step gets, and what its failure says.

mod advice;
pub(super) mod clashes;
pub(super) mod compiler;
mod debug_names;
pub(super) mod headers;
pub(super) mod linking;
mod objects;
pub(super) mod protections;
pub(super) mod search;
mod support;
pub(super) mod systems;
mod weak_definitions;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use vct_ir::config::{Config, FramePointers, Level};
use vct_ir::diag::{Code, Diagnostic};
use vct_ir::target::Architecture;
use vct_ir::vir::StackProbes;

use self::compiler::{Family, SystemCompiler};
use self::headers::OBJECT_TARGET;
use self::search::split_command;
use crate::backend::Language;
use crate::backend::c::{NEEDS_MUSTTAIL, switches};
use crate::driver::files::cache::{Key, KeyMaker};
use crate::driver::files::included;
use crate::driver::files::product::Product;
use crate::driver::system::host::{self, Ending};
use crate::driver::system::process::Launcher;

/// One source file to turn into an object.
pub(crate) struct Source {
    /// The input that the user knows it as.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    /// What a back end wrote it in, or `None` for the user's own C.
    pub(crate) generated: Option<Language>,
    pub(crate) object: PathBuf,
}

impl Source {
    /// The text itself says so, since it may have come from a stored unit.
    pub(crate) fn needs_musttail(&self) -> bool {
        let is_marked = |text: Vec<u8>| memchr::memmem::find(&text, NEEDS_MUSTTAIL.as_bytes()).is_some();
        self.generated == Some(Language::C) && fs::read(&self.path).is_ok_and(is_marked)
    }
}

/// Where an object may end up. Both kinds are position independent.
#[derive(Clone, Copy)]
pub(crate) enum Placement {
    Executable,
    Anywhere,
}

impl Placement {
    pub(crate) fn of(product: Product) -> Self {
        if product == Product::Executable { Placement::Executable } else { Placement::Anywhere }
    }
}

/// A step that succeeds may still have drawn a message from the compiler.
pub(crate) type StepResult = Result<Option<Diagnostic>, Diagnostic>;

pub(crate) struct Toolchain<'a> {
    pub(crate) compiler: &'a SystemCompiler,
    pub(crate) config: &'a Config,
    pub(crate) launcher: &'a Launcher<'a>,
    /// The temporary folder for sources, objects and the compiler's own files.
    pub(crate) scratch: &'a Path,
    /// Whether the user's own C gets a depfile beside its object.
    pub(crate) lists_headers: bool,
}

/// On x86-64 the compilers have no `-mcpu=`, and on AArch64 it may not be given with `-march=`.
pub(crate) fn processor_flags(config: &Config) -> Vec<String> {
    match (config.architecture(), config.cpu()) {
        (Some(architecture), cpu) => {
            iter::once(format!("-march={architecture}")).chain(cpu.map(|cpu| format!("-mtune={cpu}"))).collect()
        }
        (None, Some(cpu)) => match config.target().architecture() {
            Architecture::X86_64 => vec![format!("-march={cpu}")],
            Architecture::Aarch64 | Architecture::Wasm32 => vec![format!("-mcpu={cpu}")],
        },
        (None, None) => Vec::new(),
    }
}

impl Toolchain<'_> {
    /// There is no key if a flag may bring in what the key would not cover.
    pub(crate) fn identify(&self, key: KeyMaker) -> Option<KeyMaker> {
        self.compiler.identify(key).filter(|_| included::verbatim(self.config).all(included::is_self_contained))
    }

    /// A hash of all that the object of a generated source depends on.
    pub(crate) fn key_of(&self, source: &Source, placement: Placement) -> Option<Key> {
        let key = self.identify(KeyMaker::new("part"))?.with(format!("{:?}", self.compile_flags(source, placement)));
        let text = fs::read(&source.path).ok().filter(|text| !included::reads_files(text))?;
        Some(key.with(source.path.file_name()?.as_encoded_bytes()).with(text).finish())
    }

    pub(crate) fn compile(&self, source: &Source, placement: Placement) -> StepResult {
        if source.generated == Some(Language::Llvm) {
            protections::check_for_llvm(self.config, self.compiler, source)?;
        }
        let (mut command, mut operand) = (self.command(), as_operand(&source.path));
        let mut folder = None;
        // A launcher may compile in another folder or on another machine, where assembly would not find its files.
        let can_travel = |_: &_| !fs::read(&source.path).is_ok_and(|text| included::reads_files(&text));
        if let Some(launcher) = self.config.compiler_launcher().filter(can_travel) {
            let (program, words) = split_command(launcher).ok_or_else(|| {
                Diagnostic::error(
                    Code::CompilerNotFound,
                    format!("cannot find `{}`, which `-cc-launcher` names", launcher.display()),
                )
                .with_remedy("install it, or leave the flag out")
            })?;
            command = self
                .prepared(Command::new(program), words.iter().map(OsString::as_os_str).chain(self.compiler.words()));
            // ccache never finds a source again under a random path. `-Xcc` may hold paths from the current folder, though.
            if source.generated.is_some()
                && self.verbatim().next().is_none()
                && let Some(name) = source.path.file_name()
            {
                command.current_dir(self.scratch);
                (operand, folder) = (name.into(), Some(self.scratch.to_owned()));
            }
        }
        command.args(self.compile_flags(source, placement));
        if source.generated.is_some() {
            // Debug information would otherwise record the current folder.
            let current = folder.or_else(|| env::current_dir().ok()).filter(|_| self.config.debug_info());
            if let Some(current) = &current {
                command.env("PWD", current);
            }
            for folder in current.as_deref().into_iter().chain([self.scratch]) {
                command.arg(joined(&["-ffile-prefix-map=".as_ref(), folder.as_ref(), "=.".as_ref()]));
            }
        } else if self.lists_headers {
            command.args(["-MD", "-MT", OBJECT_TARGET, "-MF"]).arg(source.object.with_extension("d"));
        }
        command.arg(operand);
        let message = self.run(command, &source.object, &format!("compiling `{}`", source.name))?;
        if source.generated == Some(Language::C) && self.config.debug_info() {
            debug_names::restore(&source.object).map_err(|error| {
                Diagnostic::error(
                    Code::CompilerFailed,
                    format!("cannot amend the object of `{}`: {error}", source.name),
                )
            })?;
        }
        Ok(message)
    }

    fn verbatim(&self) -> impl Iterator<Item = &OsStr> {
        included::verbatim(self.config)
    }

    fn compile_flags(&self, source: &Source, placement: Placement) -> Vec<OsString> {
        let mut flags = vec!["-c"];
        flags.extend(self.level_flags(source.generated));
        flags.extend(systems::placement_flags(self.config.target(), placement, source.generated.is_some()));
        match source.generated {
            Some(Language::Llvm) => flags.push("-Wno-override-module"),
            // gcc would note how its own ABI for over-aligned arguments changed in version 4.6.
            Some(Language::C) => flags.extend(["-std=gnu11", "-Wno-psabi"]),
            None => {}
        }
        flags.extend(self.probe_flags().iter().filter(|_| source.generated == Some(Language::C)));
        flags.extend(self.config.debug_info().then_some("-g"));
        flags.extend((self.config.frame_pointers() == FramePointers::Omitted).then_some("-fomit-frame-pointer"));
        flags.extend(switches::flags_for(self.config.safeguards(), self.config.target()));
        let text = File::open(&source.path).ok().filter(|_| source.generated == Some(Language::C));
        let named = text.map_or_else(Vec::new, |text| switches::named_in(BufReader::new(text), self.config.target()));
        let chosen =
            processor_flags(self.config).into_iter().map(OsString::from).chain(self.verbatim().map(OsString::from));
        // What the text needs comes last, since it holds what the settings ask for and may hold more.
        let chosen = chosen.chain(named.into_iter().map(OsString::from));
        flags.into_iter().map(OsString::from).chain(chosen).collect()
    }

    /// Our C touches a large frame itself. These have it done even before the prologue stores anything there.
    fn probe_flags(&self) -> &'static [&'static str] {
        if StackProbes::of(self.config.target()).is_none() {
            &[]
        } else if self.compiler.is(Family::Gcc) {
            &["--param=stack-clash-protection-guard-size=12", "--param=stack-clash-protection-probe-interval=12"]
        } else if self.compiler.is(Family::Clang) && self.config.level() == Level::O0 {
            &["-fstack-clash-protection"]
        } else {
            &[]
        }
    }

    /// The flags that carry our level over to a source.
    fn level_flags(&self, generated: Option<Language>) -> Vec<&'static str> {
        let mut flags = self.optimiser_flags(generated);
        let is_vectorised_by_llvm = match (generated, self.config.level()) {
            (Some(Language::Llvm), Level::O3 | Level::Ofast) => true,
            (Some(Language::C), Level::O2 | Level::O3 | Level::Ofast) => self.compiler.is(Family::Clang),
            (Some(Language::C | Language::Llvm) | None, _) => false,
        };
        // LLVM loads the gaps between strided elements on the strength of a next trip, which a failed check cuts short.
        if is_vectorised_by_llvm {
            flags.extend(["-mllvm", "-enable-interleaved-mem-accesses=false"]);
        }
        flags
    }

    fn optimiser_flags(&self, generated: Option<Language>) -> Vec<&'static str> {
        let level = self.config.level();
        match (generated, level) {
            // The IR carries its own fast-maths flags.
            (Some(Language::Llvm), Level::O3 | Level::Ofast) => vec!["-O3"],
            (Some(Language::Llvm), _) => vec![level.flag(), "-Xclang", "-disable-llvm-passes"],
            // clang deprecates -Ofast, and gcc's also lets it invent stores, which is no part of fast maths.
            (Some(Language::C) | None, Level::Ofast) if self.compiler.is(Family::Gcc) => {
                vec!["-Ofast", "-fno-allow-store-data-races"]
            }
            (Some(Language::C) | None, Level::Ofast) => vec!["-O3", "-ffast-math"],
            (Some(Language::C) | None, Level::Oz)
                if self.compiler.identity.is_some_and(|identity| !identity.is_supported()) =>
            {
                vec!["-Os"]
            }
            (Some(Language::C) | None, _) => vec![level.flag()],
        }
    }

    fn command(&self) -> Command {
        self.prepared(self.compiler.command(), [])
    }

    fn prepared<'word>(&self, mut command: Command, words: impl IntoIterator<Item = &'word OsStr>) -> Command {
        command.args(words).envs(systems::variables(self.config.target()).iter().copied());
        // A compiler that is killed cannot remove its own temporary files.
        command.env(host::TEMPORARY_FOLDER_VARIABLE, self.scratch);
        if self.compiler.is(Family::Clang) {
            // `-Xcc` goes to every step, and clang would complain in those that have no use for it.
            command.arg("-Qunused-arguments");
        }
        command
    }

    fn run(&self, mut command: Command, output: &Path, step: &str) -> StepResult {
        command.arg("-o").arg(output);
        self.finish(command, &format!("the system compiler `{}`", self.compiler.program.display()), output, step)
    }

    /// Runs a command that should write `output`.
    fn finish(&self, command: Command, subject: &str, output: &Path, step: &str) -> StepResult {
        let finished = self.launcher.run(command).map_err(|error| {
            Diagnostic::error(Code::CompilerFailed, format!("cannot start {subject}: {error}"))
                .with_remedy("choose another with `-cc=`")
        })?;
        let said = without_folders(&finished.output, [self.scratch].into_iter().chain(output.parent()));
        let failure = match Ending::from(finished.status) {
            Ending::Exited(0) if output.exists() => {
                let warning = Diagnostic::warning(Code::CompilerMessage, format!("{subject} said, while {step}:"));
                return Ok((!said.is_empty()).then(|| warning.with_note(said, None)));
            }
            Ending::Exited(0) => "wrote no output".to_owned(),
            Ending::Exited(code) => format!("failed with status {code}"),
            Ending::Signalled(signal) => format!("was killed by signal {signal}"),
        };
        let error = Diagnostic::error(Code::CompilerFailed, format!("{subject} {failure} while {step}"));
        let remedy = advice::for_failure(self.config.target(), self.compiler.major_version(), &said);
        let error = if said.is_empty() { error } else { error.with_note(said, None) };
        Err(error.with_remedy(remedy.unwrap_or_else(|| "`-v` shows the commands that run".to_owned())))
    }
}

fn joined(parts: &[&OsStr]) -> OsString {
    parts.iter().copied().collect()
}

/// Keeps a file whose name starts with `-` or `@` from being read as a flag or a list of arguments.
fn as_operand(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes() {
        [b'-' | b'@', ..] => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}

/// Takes the random names of temporary folders out of a message, so that it is the same on every run.
fn without_folders<'a>(message: &str, folders: impl Iterator<Item = &'a Path>) -> String {
    folders.fold(message.trim_end().to_owned(), |text, folder| text.replace(&*folder.join("").to_string_lossy(), ""))
}
