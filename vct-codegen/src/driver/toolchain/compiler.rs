//! A system compiler: its command, and what it says that it is.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fmt};

use vct_ir::target::{System, Target};

use crate::backend::c::target_macros;
use crate::driver::files::cache::KeyMaker;
use crate::driver::files::included;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Gcc,
    Clang,
}

impl Family {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gcc => "gcc",
            Self::Clang => "clang",
        }
    }

    pub(super) fn oldest_supported(self) -> u32 {
        match self {
            Self::Gcc => 12,
            Self::Clang => 15,
        }
    }

    pub(super) fn oldest_with_musttail(self) -> u32 {
        match self {
            Self::Gcc => 15,
            Self::Clang => 13,
        }
    }

    pub(super) fn install_advice(self, foreign: Option<Target>) -> String {
        let package = match (self, foreign.map(|target| (target, target.system()))) {
            (Self::Clang, _) | (Self::Gcc, None) => self.name().to_owned(),
            (Self::Gcc, Some((target, System::Linux))) => {
                format!("gcc-{}-linux-gnu", target.processor().replace('_', "-"))
            }
            (Self::Gcc, Some((_, System::Windows))) => "gcc-mingw-w64-x86-64".to_owned(),
            (Self::Gcc, Some((_, System::Macos | System::Wasi))) => return Self::Clang.install_advice(foreign),
        };
        let (name, oldest) = (self.name(), self.oldest_supported());
        format!(
            "install {name} {oldest} or later (`sudo apt install {package}` or `sudo dnf install {package}`), \
             or name a compiler with `-cc=PATH`"
        )
    }
}

/// What a compiler says it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub(crate) family: Family,
    pub(super) major_version: u32,
}

impl Identity {
    pub(crate) fn is_supported(self) -> bool {
        self.major_version >= self.family.oldest_supported()
    }

    /// Reads the predefined macros. clang also defines `__GNUC__`, so it is looked for first.
    pub(super) fn from_macros(macros: &str) -> Option<Self> {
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
pub(crate) struct SystemCompiler {
    pub(crate) program: PathBuf,
    /// The further words of a command such as `ccache gcc`.
    pub(super) leading_arguments: Vec<OsString>,
    /// `None` for a compiler that does not say. It is driven like gcc, and its own messages tell what is wrong.
    pub(crate) identity: Option<Identity>,
    /// What it predefines, if it was asked.
    pub(super) macros: String,
}

impl SystemCompiler {
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.leading_arguments);
        command
    }

    /// The same for a launcher. One that is on `PATH` goes by its name, since distcc will not run any path.
    pub(crate) fn words(&self) -> impl Iterator<Item = &OsStr> {
        let name = self.program.file_name().filter(|name| which::which(name).is_ok_and(|found| found == self.program));
        [name.unwrap_or(self.program.as_os_str())]
            .into_iter()
            .chain(self.leading_arguments.iter().map(OsString::as_os_str))
    }

    /// Adds all that decides which programs compile and assemble, unless a word of the command is beyond a key.
    pub(crate) fn identify(&self, key: KeyMaker) -> Option<KeyMaker> {
        const VARIABLES: [&str; 3] = ["CCC_OVERRIDE_OPTIONS", "COMPILER_PATH", "GCC_EXEC_PREFIX"];
        let mut key = key.with(format!("{:?}", self.command())).with_program(&self.program).with(&self.macros);
        for word in self.leading_arguments.iter().filter(|word| !included::is_self_contained(word)) {
            key = key.with_program(&which::which(word).ok()?);
        }
        let assemblers =
            Target::ALL.iter().filter_map(|&target| Some(gnu_triple(target)? + "-as")).chain(["as".to_owned()]);
        key = assemblers.filter_map(|name| which::which(name).ok()).fold(key, |key, path| key.with_program(&path));
        Some(VARIABLES.iter().fold(key, |key, name| key.with(env::var_os(name).unwrap_or_default().as_encoded_bytes())))
    }

    /// clang is told its target, and a compiler that does not say is trusted.
    pub(super) fn can_target(&self, target: Target) -> bool {
        self.is(Family::Clang) || self.own_target().is_none_or(|own| own == target)
    }

    /// What it compiles for unless it is told otherwise, if it was asked and that is one of ours.
    pub(super) fn own_target(&self) -> Option<Target> {
        let defines = |name: &str| self.macros.contains(&format!("#define {name} "));
        Target::ALL.iter().copied().find(|&target| target_macros(target).iter().all(|name| defines(name)))
    }

    pub(crate) fn is(&self, family: Family) -> bool {
        self.identity.is_some_and(|identity| identity.family == family)
    }

    pub(super) fn major_version(&self) -> Option<u32> {
        self.identity.map(|identity| identity.major_version)
    }

    pub(super) fn is_supported(&self) -> bool {
        self.identity.is_some_and(Identity::is_supported)
    }

    pub(super) fn reads_llvm(&self) -> bool {
        self.is(Family::Clang) && self.is_supported()
    }

    /// One that does not say what it is has the benefit of the doubt, since the generated C tests for the attribute too.
    pub(crate) fn has_musttail(&self) -> bool {
        self.identity.is_none_or(|identity| identity.major_version >= identity.family.oldest_with_musttail())
    }

    pub(super) fn describe(&self) -> String {
        let identity = self.identity.map_or("not gcc or clang".to_owned(), |identity| identity.to_string());
        format!("`{}` is {identity}", self.program.display())
    }
}

/// How Debian and Fedora name the GNU tools for `target`, if there are any.
pub(crate) fn gnu_triple(target: Target) -> Option<String> {
    match target.system() {
        System::Linux => Some(format!("{}-linux-gnu", target.processor())),
        System::Windows => Some(format!("{}-w64-mingw32", target.processor())),
        System::Macos | System::Wasi => None,
    }
}
