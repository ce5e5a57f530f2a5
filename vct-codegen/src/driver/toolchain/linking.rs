//! The steps that come after compiling: an executable, a shared library, an archive, or one object of several.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use vct_ir::diag::{Code, Diagnostic};
use vct_ir::target::{ObjectFormat, System, Target};

use super::support::Support;
use super::{StepResult, Toolchain, advice, as_operand, clashes, joined, objects, systems, weak_definitions};

/// What a shared library shows its hosts.
pub(crate) struct Exports<'a> {
    /// C identifiers.
    pub(crate) symbols: &'a [String],
    /// The name of the file that they will look for.
    pub(crate) file_name: Option<&'a OsStr>,
}

impl Exports<'_> {
    /// The file that has the linker hide everything else.
    pub(crate) fn list(&self, target: Target) -> Vec<u8> {
        let lines = |before: &str, after: &str| -> String {
            self.symbols.iter().flat_map(|symbol| [before, symbol, after]).collect()
        };
        match target.object_format() {
            ObjectFormat::Elf => format!("{{ global: {}local: *; }};\n", lines("\"", "\"; ")).into_bytes(),
            ObjectFormat::Coff => {
                let name = self.file_name.map_or(&b"a.dll"[..], OsStr::as_encoded_bytes);
                [b"LIBRARY \"", name, b"\"\nEXPORTS\n", lines("\"", "\"\n").as_bytes()].concat()
            }
            ObjectFormat::MachO => lines("_", "\n").into_bytes(),
            ObjectFormat::Wasm => lines("-Wl,--export=", "\n").into_bytes(),
        }
    }
}

/// `-Wl,` would split a name at its commas.
fn for_linker<'a>(options: impl IntoIterator<Item = &'a OsStr>) -> Vec<OsString> {
    options.into_iter().flat_map(|option| ["-Xlinker".into(), option.to_owned()]).collect()
}

impl Toolchain<'_> {
    /// Where [`link_shared`](Self::link_shared) looks for [`Exports::list`]. MinGW knows it by its extension.
    pub(crate) fn export_list(&self) -> PathBuf {
        self.scratch.join("exports.def")
    }

    /// Where a step leaves the second file that goes with its output: an import library, or debug information.
    pub(crate) fn companion(&self) -> PathBuf {
        self.scratch.join("companion")
    }

    /// Links with no `-O` flag, since `-Ofast` would change the float mode of the whole process.
    fn link(&self, objects: &[PathBuf], flags: &[OsString], output: &Path) -> StepResult {
        clashes::check_formats(objects, self.config.target())?;
        clashes::check_panic_rules(objects)?;
        self.link_with(objects, flags, output).or_else(|error| match self.config.target().system() {
            System::Wasi if clashes::mentions(&error, "undefined symbol: __stack_chk_") => {
                self.link_with(&self.with_support(objects, Support::Canary)?, flags, output)
            }
            System::Linux | System::Windows | System::Macos | System::Wasi => Err(error),
        })
    }

    fn link_with(&self, objects: &[PathBuf], flags: &[OsString], output: &Path) -> StepResult {
        let mut command = self.command();
        command.args(flags);
        command.args(objects.iter().map(|object| as_operand(object)));
        let (defaults, libraries) = systems::link_flags(self.config.target());
        command.args(defaults).args(self.flags_for_objects(objects));
        command.args(self.config.compiler_arguments().iter().map(|argument| argument.spelling()));
        command.args(libraries);
        self.run(command, output, "linking")
    }

    /// What the system's linker needs because of what these objects hold, or where they are.
    fn flags_for_objects(&self, objects: &[PathBuf]) -> Vec<OsString> {
        match self.config.target().system() {
            System::Linux | System::Wasi => Vec::new(),
            System::Windows => {
                let is_lld = self.verbatim().chain(self.compiler.words()).any(|flag| {
                    flag.to_str().is_some_and(|flag| flag.starts_with("-fuse-ld=") && flag.contains("lld"))
                });
                let options = if is_lld { Vec::new() } else { weak_definitions::options(objects) };
                let mut flags = for_linker(options.iter().map(OsStr::new));
                // The plain name would bring in a DLL that Windows does not have.
                let is_protected = objects.iter().any(|object| objects::contains(object, b"__stack_chk_fail\0"));
                flags.extend(is_protected.then(|| "-l:libssp.a".into()));
                flags
            }
            // The output would list the objects that have debug information by their random paths.
            System::Macos => for_linker(["-oso_prefix".as_ref(), self.scratch.join("").as_os_str()]),
        }
    }

    pub(crate) fn link_executable(&self, objects: &[PathBuf], output: &Path) -> StepResult {
        let flags = systems::executable_flags(self.config.target());
        self.link(objects, &flags.into_iter().map(OsString::from).collect::<Vec<_>>(), output)
    }

    pub(crate) fn link_shared(&self, objects: &[PathBuf], exports: &Exports, output: &Path) -> StepResult {
        let (target, list) = (self.config.target(), self.export_list());
        let with = |option: &str, value: &OsStr| joined(&[option.as_ref(), value]);
        let mut flags: Vec<_> = systems::library_flags(target).iter().map(OsString::from).collect();
        match target.object_format() {
            ObjectFormat::Elf => {
                flags.extend(for_linker([&*with("--version-script=", list.as_ref())]));
                flags.extend(for_linker(exports.file_name.map(|name| with("-soname=", name)).as_deref()));
            }
            ObjectFormat::Coff => {
                flags.extend(for_linker([&*with("--out-implib=", self.companion().as_ref())]));
                flags.push(as_operand(&list).into());
            }
            ObjectFormat::MachO => {
                let name = with("@rpath/", exports.file_name.unwrap_or("a.dylib".as_ref()));
                flags.extend(for_linker(["-exported_symbols_list".as_ref(), list.as_ref()]));
                flags.extend(["-install_name".into(), name]);
            }
            ObjectFormat::Wasm => flags.push(with("@", list.as_ref())),
        }
        let has_thread_locals = |object: &PathBuf| objects::contains(object, b"__emutls_get_address\0");
        let objects = match target.system() {
            System::Windows if objects.iter().any(has_thread_locals) => {
                &self.with_support(objects, Support::ThreadLocals)?
            }
            System::Linux | System::Windows | System::Macos | System::Wasi => objects,
        };
        self.link(objects, &flags, output).map_err(|error| match target.system() {
            System::Windows if clashes::mentions(&error, "undefined ") => error.with_remedy(advice::UNDEFINED_IN_DLL),
            System::Linux | System::Windows | System::Macos | System::Wasi => error,
        })
    }

    /// Makes one object of several.
    pub(crate) fn combine(&self, objects: &[PathBuf], output: &Path) -> StepResult {
        let mut command = self.command();
        command.args(["-r", "-nostdlib"]).args(objects);
        self.run(command, output, "combining objects")
    }

    /// The compiler names the archiver for its target, but for formats that GNU ar cannot index it may name that one.
    pub(crate) fn archive(&self, objects: &[PathBuf], output: &Path) -> StepResult {
        let target = self.config.target();
        clashes::check_formats(objects, target)?;
        let objects = match target.system() {
            // The host's link takes it only if it has to.
            System::Wasi => &self.with_support(objects, Support::Canary)?,
            System::Linux | System::Windows | System::Macos => objects,
        };
        // `q` keeps objects that have the same file name, and `D` leaves out times and owners.
        let (archiver, operation) = match target.object_format() {
            ObjectFormat::Elf | ObjectFormat::Coff => (self.path_of("ar"), "qcsD"),
            // Apple's has no `D`, and goes by a variable instead.
            ObjectFormat::MachO if systems::has_apple_tools() => (self.path_of("ar"), "qcs"),
            ObjectFormat::MachO | ObjectFormat::Wasm => (self.llvm_tool("llvm-ar", "a static library")?, "qcsD"),
        };
        let mut command = Command::new(&archiver);
        command.envs(systems::variables(target).iter().copied());
        command.arg(operation).arg(output).args(objects.iter().map(|object| as_operand(object)));
        self.finish(command, &format!("the archiver `{archiver}`"), output, "archiving")
    }

    /// A linker for macOS leaves debug information in the objects, so this gathers it before they are removed.
    pub(crate) fn gather_debug_information(&self, linked: &Path) -> StepResult {
        let (tool, output) = (self.llvm_tool("dsymutil", "`-g`")?, self.companion());
        let mut command = Command::new(&tool);
        command
            .current_dir(self.scratch)
            .arg("--flat")
            .arg(linked)
            .arg("-o")
            .arg(output.file_name().unwrap_or_default());
        self.finish(command, &format!("`{tool}`"), &output, "gathering debug information")
    }

    /// Where the compiler finds one of its tools, or else the bare name.
    fn path_of(&self, tool: &str) -> String {
        let mut question = self.command();
        question.arg(format!("-print-prog-name={tool}"));
        let answer = self.launcher.run(question).ok().filter(|answer| answer.status.success());
        answer.as_ref().and_then(|answer| answer.output.lines().last()).unwrap_or(tool).to_owned()
    }

    fn llvm_tool(&self, tool: &str, purpose: &str) -> Result<String, Diagnostic> {
        let suffix = self.compiler.major_version().map_or(String::new(), |version| format!("-{version}"));
        let mut names = [self.path_of(tool), format!("{tool}{suffix}")].into_iter();
        names.find(|name| which::which(name).is_ok()).ok_or_else(|| {
            let message = format!("{purpose} for `{}` needs `{tool}`, which is missing", self.config.target().triple());
            Diagnostic::error(Code::CompilerNotFound, message)
                .with_remedy(format!("install it: `sudo apt install llvm{suffix}`"))
        })
    }
}
