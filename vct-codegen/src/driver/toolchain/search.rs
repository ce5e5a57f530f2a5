//! Finds the system compiler: the one in the config, or else `CC`, or else the best one on `PATH`.

use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, fs};

use vct_ir::config::{Config, Target};
use vct_ir::diag::{Code, Diagnostic};
use vct_ir::support::table::sort_by_key;
use vct_ir::target::System;

use super::compiler::{Family, Identity, SystemCompiler, gnu_triple};
use super::{processor_flags, systems};
use crate::backend::Language;
use crate::driver::system::host;
use crate::driver::system::process::Launcher;

/// The compiler for each language, found when it is first needed.
#[derive(Default)]
pub(crate) struct Compilers {
    for_c: OnceLock<Result<SystemCompiler, Diagnostic>>,
    for_llvm: OnceLock<Result<SystemCompiler, Diagnostic>>,
    for_musttail: OnceLock<Result<SystemCompiler, Diagnostic>>,
    for_linking: OnceLock<Option<SystemCompiler>>,
}

impl Compilers {
    pub(crate) fn get(
        &self,
        config: &Config,
        language: Language,
        launcher: &Launcher,
    ) -> Result<&SystemCompiler, Diagnostic> {
        let found = match language {
            Language::C => &self.for_c,
            Language::Llvm => &self.for_llvm,
        };
        found.get_or_init(|| find(config, language, launcher)).as_ref().map_err(Diagnostic::clone)
    }

    /// The machine's own gcc, if nothing names a compiler and none has been needed. Any version can link, and asking for
    /// its identity would take about as long as linking does.
    pub(crate) fn only_for_linking(&self, config: &Config) -> Option<&SystemCompiler> {
        let is_free = self.for_c.get().is_none() && self.for_llvm.get().is_none();
        let search = || {
            let is_plain =
                config.target() == Target::default() && named_command(config).is_none_or(|name| name == "gcc");
            let program = is_plain.then(|| which::which("gcc").ok())??;
            Some(SystemCompiler { program, leading_arguments: Vec::new(), identity: None, macros: String::new() })
        };
        is_free.then(|| self.for_linking.get_or_init(search).as_ref())?
    }

    /// For C with the `musttail` attribute, which the `usual` compiler lacks. One that `-cc` names is never replaced.
    pub(crate) fn with_musttail(
        &self,
        config: &Config,
        usual: &SystemCompiler,
        launcher: &Launcher,
    ) -> Result<&SystemCompiler, Diagnostic> {
        let search = || {
            let search = Search::new(config, launcher);
            let gcc = || search.versioned(Family::Gcc).into_iter().find(SystemCompiler::has_musttail);
            let other = || gcc().or_else(|| search.newest_clang().filter(SystemCompiler::has_musttail));
            let found = config.system_compiler().is_none().then(other).flatten();
            found.map(|compiler| search.aim(compiler, config)).ok_or_else(|| needs_musttail(usual))
        };
        self.for_musttail.get_or_init(search).as_ref().map_err(Diagnostic::clone)
    }
}

/// What `-cc=` says, or else `CC`.
pub(super) fn named_command(config: &Config) -> Option<OsString> {
    let variable = || env::var_os("CC").filter(|command| !command.as_encoded_bytes().trim_ascii().is_empty());
    config.system_compiler().map(OsStr::to_owned).or_else(variable)
}

/// A program, with any further words: a command or a path, or else a command with arguments.
pub(crate) fn split_command(command: &OsStr) -> Option<(PathBuf, Vec<OsString>)> {
    which::which(command).ok().map(|program| (program, Vec::new())).or_else(|| {
        let mut words = host::split_words(command.as_encoded_bytes())?.into_iter();
        Some((which::which(words.next()?).ok()?, words.collect()))
    })
}

fn find(config: &Config, language: Language, launcher: &Launcher) -> Result<SystemCompiler, Diagnostic> {
    let target = config.target();
    let search = Search::new(config, launcher);
    let chosen = match config.system_compiler() {
        Some(command) => search.named(command, "-cc")?,
        None => {
            let variable = named_command(config);
            // `CC` names the C compiler of a whole build, so it may well be for another target, or not read LLVM IR.
            match (
                variable
                    .map(|command| search.named(&command, "CC"))
                    .transpose()?
                    .filter(|compiler| compiler.can_target(target)),
                language,
            ) {
                (Some(compiler), Language::Llvm) if compiler.reads_llvm() => compiler,
                (_, Language::Llvm) => search.newest_clang().ok_or_else(|| needs_clang("there is none on PATH"))?,
                (Some(compiler), Language::C) => compiler,
                (None, Language::C) => search.any().ok_or_else(|| no_c_compiler(search.foreign))?,
            }
        }
    };
    if !chosen.can_target(target) {
        let message = format!("`{}` does not compile for `{}`", chosen.program.display(), target.triple());
        return Err(
            Diagnostic::error(Code::CompilerNotFound, message).with_remedy(Family::Gcc.install_advice(search.foreign))
        );
    }
    let chosen = search.aim(chosen, config);
    if language == Language::Llvm && chosen.identity.is_some() && !chosen.reads_llvm() {
        return Err(needs_clang(&chosen.describe()));
    }
    Ok(chosen)
}

fn no_c_compiler(foreign: Option<Target>) -> Diagnostic {
    Diagnostic::error(Code::CompilerNotFound, "a C compiler is needed, but there is no gcc or clang on PATH")
        .with_remedy(Family::Gcc.install_advice(foreign) + "; `-S` writes the C without one")
}

fn needs_clang(found: &str) -> Diagnostic {
    let oldest = Family::Clang.oldest_supported();
    Diagnostic::error(Code::CompilerNotFound, format!("LLVM IR needs clang {oldest} or later, but {found}"))
        .with_remedy(Family::Clang.install_advice(None) + "; `-S` writes the LLVM IR without one")
}

fn needs_musttail(usual: &SystemCompiler) -> Diagnostic {
    let (oldest, found) = (Family::Gcc.oldest_with_musttail(), usual.describe());
    let message = format!("a `must(tail_call)` that is no loop needs clang, or gcc {oldest} or later, but {found}");
    Diagnostic::error(Code::CompilerNotFound, message).with_remedy(Family::Clang.install_advice(None))
}

struct Search<'a> {
    launcher: &'a Launcher<'a>,
    /// The target, if it is not this machine.
    foreign: Option<Target>,
}

impl<'a> Search<'a> {
    fn new(config: &Config, launcher: &'a Launcher<'a>) -> Self {
        Search { launcher, foreign: Some(config.target()).filter(|&target| target != Target::default()) }
    }

    /// Readies a compiler for the target and the processor.
    fn aim(&self, mut chosen: SystemCompiler, config: &Config) -> SystemCompiler {
        if chosen.is(Family::Clang) {
            let target = config.target();
            // On Windows, clang is for Microsoft's C library unless it is told otherwise.
            let is_aimed =
                chosen.own_target() == Some(target) || self.foreign.is_none() && target.system() != System::Windows;
            let triple = gnu_triple(target).unwrap_or_else(|| {
                let is_in_version = |letter: char| letter.is_ascii_digit() || letter == '.';
                target.llvm_triple().replace("-unknown", "").trim_end_matches(is_in_version).to_owned()
            });
            chosen.leading_arguments.extend((!is_aimed).then(|| format!("--target={triple}").into()));
            chosen.leading_arguments.extend(systems::clang_flags(target).iter().map(OsString::from));
        }
        if config.cache_folder().is_some() && [config.architecture(), config.cpu()].contains(&Some("native")) {
            // The macros show what `native` means here, so a cache that is shared tells machines apart.
            chosen.macros = self.macros(&chosen, &processor_flags(config));
        }
        chosen
    }

    /// The compiler that the user named through `origin`: a family, a command or path, or a command with arguments.
    fn named(&self, command: &OsStr, origin: &str) -> Result<SystemCompiler, Diagnostic> {
        let family = [Family::Gcc, Family::Clang].into_iter().find(|family| command == family.name());
        let found = match family {
            Some(family) => {
                first_supported(self.plain(self.command_of(family)).into_iter().chain(self.versioned(family)))
            }
            None => split_command(command).map(|(program, words)| self.identify(program, words)),
        };
        found.ok_or_else(|| {
            let message = format!("cannot find the system compiler `{}`, which `{origin}` names", command.display());
            let otherwise =
                || format!("check that it exists and is executable, or leave `{origin}` unset to search PATH");
            Diagnostic::error(Code::CompilerNotFound, message)
                .with_remedy(family.map_or_else(otherwise, |family| family.install_advice(self.foreign)))
        })
    }

    /// One clang serves every target, but gcc has a command for each.
    fn command_of(&self, family: Family) -> String {
        match (family, self.foreign) {
            (Family::Gcc, Some(target)) => format!("{}-gcc", gnu_triple(target).unwrap_or(target.triple().to_owned())),
            _ => family.name().to_owned(),
        }
    }

    fn versioned(&self, family: Family) -> Vec<SystemCompiler> {
        versioned(family, &self.command_of(family))
    }

    fn any(&self) -> Option<SystemCompiler> {
        if self.foreign.is_some_and(|target| gnu_triple(target).is_none()) {
            return self.newest_clang();
        }
        let names = [
            Some(self.command_of(Family::Gcc)),
            self.foreign.is_none().then(|| "cc".to_owned()),
            Some("clang".to_owned()),
        ];
        let plain = names.into_iter().flatten().filter_map(|name| self.plain(name));
        first_supported(plain.chain([Family::Gcc, Family::Clang].into_iter().flat_map(|family| self.versioned(family))))
    }

    fn newest_clang(&self) -> Option<SystemCompiler> {
        let candidates = self.plain("clang").into_iter().chain(self.versioned(Family::Clang));
        candidates.min_by_key(|compiler| Reverse(compiler.identity.map(|identity| identity.major_version)))
    }

    fn plain(&self, name: impl AsRef<OsStr>) -> Option<SystemCompiler> {
        Some(self.identify(which::which(name).ok()?, Vec::new()))
    }

    fn identify(&self, program: PathBuf, leading_arguments: Vec<OsString>) -> SystemCompiler {
        let compiler = SystemCompiler { program, leading_arguments, identity: None, macros: String::new() };
        let macros = self.macros(&compiler, &[]);
        SystemCompiler { identity: Identity::from_macros(&macros), macros, ..compiler }
    }

    fn macros(&self, compiler: &SystemCompiler, flags: &[String]) -> String {
        let mut command = compiler.command();
        command.args(["-dM", "-E", "-x", "c", host::NULL_DEVICE]).args(flags);
        self.launcher.run(command).map(|finished| finished.output).unwrap_or_default()
    }
}

/// The first supported candidate, or failing that the first: an older compiler usually still takes the generated C.
fn first_supported(mut candidates: impl Iterator<Item = SystemCompiler>) -> Option<SystemCompiler> {
    let first = candidates.next()?;
    if first.is_supported() { Some(first) } else { candidates.find(SystemCompiler::is_supported).or(Some(first)) }
}

/// The compilers on `PATH` with names such as `clang-22`, newest first. Trusting the name saves starting each one.
fn versioned(family: Family, command: &str) -> Vec<SystemCompiler> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let entries = env::split_paths(&folders).filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let mut found: Vec<_> = entries
        .filter_map(|entry| {
            let name = entry.file_name();
            let stem = name.to_str()?.strip_suffix(env::consts::EXE_SUFFIX)?;
            let major_version = stem.strip_prefix(command)?.strip_prefix('-')?.parse().ok()?;
            Some((Identity { family, major_version }, which::which(entry.path()).ok()?))
        })
        .collect();
    sort_by_key(&mut found, |(identity, _)| Reverse(identity.major_version));
    let compiler = |(identity, program)| SystemCompiler {
        program,
        leading_arguments: Vec::new(),
        identity: Some(identity),
        macros: String::new(),
    };
    found.into_iter().map(compiler).collect()
}
