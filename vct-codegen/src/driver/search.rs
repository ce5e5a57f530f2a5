//! Finds the system compiler: the one in the config, or else `CC`, or else the best one on `PATH`.

use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fmt, fs};

use vct_ir::config::{Backend, Config};
use vct_ir::diag::{Code, Diagnostic};

use super::process::Launcher;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    Gcc,
    Clang,
}

impl Family {
    fn name(self) -> &'static str {
        match self {
            Self::Gcc => "gcc",
            Self::Clang => "clang",
        }
    }

    fn oldest_supported(self) -> u32 {
        match self {
            Self::Gcc => 12,
            Self::Clang => 15,
        }
    }

    fn install_advice(self) -> String {
        let (name, oldest) = (self.name(), self.oldest_supported());
        format!(
            "install {name} {oldest} or later (`sudo apt install {name}` or `sudo dnf install {name}`), \
             or name a compiler with `-cc=PATH`"
        )
    }
}

/// What a compiler says it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Identity {
    pub(super) family: Family,
    major_version: u32,
}

impl Identity {
    pub(super) fn is_supported(self) -> bool {
        self.major_version >= self.family.oldest_supported()
    }

    /// Reads the predefined macros. clang also defines `__GNUC__`, so it is looked for first.
    fn from_macros(macros: &str) -> Option<Self> {
        [(Family::Clang, "#define __clang_major__ "), (Family::Gcc, "#define __GNUC__ ")].into_iter().find_map(
            |(family, prefix)| {
                let major_version = macros.lines().find_map(|line| line.strip_prefix(prefix))?.trim().parse().ok()?;
                Some(Self { family, major_version })
            },
        )
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.family.name(), self.major_version)
    }
}

#[derive(Clone, Debug)]
pub(super) struct SystemCompiler {
    pub(super) program: PathBuf,
    /// The further words of a command such as `ccache gcc`.
    leading_arguments: Vec<OsString>,
    /// `None` for a compiler that does not say. It is driven like gcc, and its own messages tell what is wrong.
    pub(super) identity: Option<Identity>,
}

impl SystemCompiler {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.leading_arguments);
        command
    }

    pub(super) fn is(&self, family: Family) -> bool {
        self.identity.is_some_and(|identity| identity.family == family)
    }

    fn is_supported(&self) -> bool {
        self.identity.is_some_and(Identity::is_supported)
    }

    fn reads_llvm(&self) -> bool {
        self.is(Family::Clang) && self.is_supported()
    }

    fn describe(&self) -> String {
        let identity = self.identity.map_or("not gcc or clang".to_owned(), |identity| identity.to_string());
        format!("`{}` is {identity}", self.program.display())
    }
}

/// Finds a compiler for text from `backend`.
pub(super) fn find(config: &Config, backend: Backend, launcher: &Launcher) -> Result<SystemCompiler, Diagnostic> {
    let search = Search { launcher };
    let chosen = match config.system_compiler() {
        Some(command) => search.named(command, "-cc")?,
        None => {
            let variable = env::var_os("CC").filter(|command| !command.as_bytes().trim_ascii().is_empty());
            match (variable.map(|command| search.named(&command, "CC")).transpose()?, backend) {
                // `CC` names the C compiler of a whole build, so it may well be one that cannot read LLVM IR.
                (Some(compiler), Backend::Llvm) if compiler.reads_llvm() => compiler,
                (_, Backend::Llvm) => search.newest_clang().ok_or_else(|| needs_clang("there is none on PATH"))?,
                (Some(compiler), _) => compiler,
                (None, _) => search.any().ok_or_else(no_c_compiler)?,
            }
        }
    };
    if backend == Backend::Llvm && chosen.identity.is_some() && !chosen.reads_llvm() {
        return Err(needs_clang(&chosen.describe()));
    }
    Ok(chosen)
}

fn no_c_compiler() -> Diagnostic {
    Diagnostic::error(Code::CompilerNotFound, "a C compiler is needed, but there is no gcc or clang on PATH")
        .with_remedy(Family::Gcc.install_advice() + "; `-S` writes the C without one")
}

fn needs_clang(found: &str) -> Diagnostic {
    let oldest = Family::Clang.oldest_supported();
    Diagnostic::error(Code::CompilerNotFound, format!("LLVM IR needs clang {oldest} or later, but {found}"))
        .with_remedy(Family::Clang.install_advice() + "; `-S` writes the LLVM IR without one")
}

struct Search<'a> {
    launcher: &'a Launcher<'a>,
}

impl Search<'_> {
    /// The compiler that the user named through `origin`: a family, a command or path, or a command with arguments.
    fn named(&self, command: &OsStr, origin: &str) -> Result<SystemCompiler, Diagnostic> {
        let family = [Family::Gcc, Family::Clang].into_iter().find(|family| command == family.name());
        let found = match family {
            Some(family) => first_supported(self.plain(family.name()).into_iter().chain(versioned(family))),
            None => self.plain(command).or_else(|| {
                let mut words = shlex::bytes::split(command.as_bytes())?.into_iter().map(OsString::from_vec);
                Some(self.identify(which::which(words.next()?).ok()?, words.collect()))
            }),
        };
        found.ok_or_else(|| {
            let message = format!("cannot find the system compiler `{}`, which `{origin}` names", command.display());
            let otherwise =
                || format!("check that it exists and is executable, or leave `{origin}` unset to search PATH");
            Diagnostic::error(Code::CompilerNotFound, message)
                .with_remedy(family.map_or_else(otherwise, Family::install_advice))
        })
    }

    fn any(&self) -> Option<SystemCompiler> {
        let plain = ["gcc", "cc", "clang"].into_iter().filter_map(|name| self.plain(name));
        first_supported(plain.chain([Family::Gcc, Family::Clang].into_iter().flat_map(versioned)))
    }

    fn newest_clang(&self) -> Option<SystemCompiler> {
        let candidates = self.plain("clang").into_iter().chain(versioned(Family::Clang));
        candidates.min_by_key(|compiler| Reverse(compiler.identity.map(|identity| identity.major_version)))
    }

    fn plain(&self, name: impl AsRef<OsStr>) -> Option<SystemCompiler> {
        Some(self.identify(which::which(name).ok()?, Vec::new()))
    }

    fn identify(&self, program: PathBuf, leading_arguments: Vec<OsString>) -> SystemCompiler {
        let compiler = SystemCompiler { program, leading_arguments, identity: None };
        let mut command = compiler.command();
        command.args(["-dM", "-E", "-x", "c", "/dev/null"]);
        let identity = self.launcher.run(command).ok().and_then(|finished| Identity::from_macros(&finished.output));
        SystemCompiler { identity, ..compiler }
    }
}

/// The first supported candidate, or failing that the first: an older compiler usually still takes the generated C.
fn first_supported(mut candidates: impl Iterator<Item = SystemCompiler>) -> Option<SystemCompiler> {
    let first = candidates.next()?;
    if first.is_supported() { Some(first) } else { candidates.find(SystemCompiler::is_supported).or(Some(first)) }
}

/// The compilers on `PATH` with names such as `clang-22`, newest first. Trusting the name saves starting each one.
fn versioned(family: Family) -> Vec<SystemCompiler> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let entries = env::split_paths(&folders).filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let mut found: Vec<_> = entries
        .filter_map(|entry| {
            let name = entry.file_name();
            let major_version = name.to_str()?.strip_prefix(family.name())?.strip_prefix('-')?.parse().ok()?;
            Some((Identity { family, major_version }, which::which(entry.path()).ok()?))
        })
        .collect();
    found.sort_by_key(|(identity, _)| Reverse(identity.major_version));
    let compiler =
        |(identity, program)| SystemCompiler { program, leading_arguments: Vec::new(), identity: Some(identity) };
    found.into_iter().map(compiler).collect()
}
