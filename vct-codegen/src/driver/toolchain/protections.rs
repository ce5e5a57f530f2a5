//! Refuses a flag that would be lost, because the system compiler applies it to C and not to LLVM IR or to an object.

use std::ffi::OsStr;
use std::fs::File;
use std::io::BufReader;

use vct_ir::config::{CompilerArgument, Config};
use vct_ir::diag::{Code, Diagnostic};
use vct_ir::target::Architecture;
use vct_ir::target::features::ReservedRegister;
use vct_ir::target::safeguards::Safeguards;

use super::Source;
use super::compiler::SystemCompiler;
use super::search::{named_command, split_command};
use crate::backend::llvm::safeguards::announced_in;
use crate::driver::files::included;

/// The starts of the flags that may change the code that a C compiler makes. Any other is for the preprocessor or the linker.
const FOR_CODE: &str =
    "-f -m -O -g -p -Wa,-m -Xassembler -Xclang -coverage --coverage --param -specs --specs --config @";

/// The starts of those among them that have nothing to do with a module's code, or ask for what it has anyway.
const HARMLESS: &str = "-fPIC -fPIE -fasynchronous-unwind-tables -fcolor-diagnostics -fdiagnostics- -ffp-contract=off \
    -fmessage-length= -fno-color-diagnostics -fno-common -fno-diagnostics- -fno-fast-math -fno-lto -fno-pic -fno-pie \
    -fno-PIC -fno-PIE -fno-sanitize -fno-strict-aliasing -fpic -fpie -fstack-clash-protection -funwind-tables -fuse-ld= \
    -fwrapv -m64 -pedantic -pie -pipe -pthread";

/// The starts of those that [`Config::add_compiler_argument`] turns into settings, if it knows them.
const PROTECTIONS: &str = "-fcf-protection -fno-omit-frame-pointer -fno-stack-protector -fomit-frame-pointer \
    -fstack-protector -mbranch-protection -mno-omit-leaf-frame-pointer";

pub(crate) fn check_for_native(config: &Config) -> Result<(), Diagnostic> {
    let words = named_command(config).and_then(|command| split_command(&command)).unwrap_or_default().1;
    // The settings take the reserved registers from `-Xcc` alone.
    let is_reservation = |flag: &OsStr| match config.target().architecture() {
        Architecture::X86_64 | Architecture::Wasm32 => false,
        Architecture::Aarch64 => flag.to_str().and_then(ReservedRegister::from_flag).is_some(),
    };
    let passed = included::verbatim(config).filter(|flag| !is_reservation(flag));
    let of_xcc = first_for_code(passed, |_| true).map(|flag| format!("`-Xcc {flag}`"));
    let of_command = || first_for_code(words.iter().map(AsRef::as_ref), |asked| config.safeguards().contains(asked));
    let Some(flag) = of_xcc.or_else(|| Some(format!("`{}` in the compiler's command", of_command()?))) else {
        return Ok(());
    };
    let message =
        format!("{flag} cannot be honoured with the native back end, since no C compiler sees the module's code");
    Err(Diagnostic::error(Code::Unsupported, message).with_remedy("use `-backend=c`, or leave the flag out"))
}

/// `is_given` says whether the settings have taken in what a flag for a protection asks for.
fn first_for_code<'a>(
    mut flags: impl Iterator<Item = &'a OsStr>,
    is_given: impl Fn(Safeguards) -> bool,
) -> Option<String> {
    while let Some(whole) = flags.next() {
        let flag = whole.to_string_lossy();
        let is_in = |starts: &str| starts.split(' ').any(|start| flag.starts_with(start));
        let is_adopted = || {
            let mut alone = Config::new();
            alone.add_compiler_argument(CompilerArgument::Verbatim(whole.to_owned()));
            is_in(PROTECTIONS) && alone.front_end_flag().is_none() && is_given(alone.safeguards())
        };
        if flag == "-Xlinker" {
            flags.next();
        } else if is_in(FOR_CODE) && !is_in(HARMLESS) && flag != "-fsanitize=leak" && !is_adopted() {
            return Some(flag.into_owned());
        }
    }
    None
}

pub(super) fn check_for_llvm(config: &Config, compiler: &SystemCompiler, source: &Source) -> Result<(), Diagnostic> {
    let mut of_command = Config::new();
    of_command.set_target(config.target());
    for word in compiler.words().skip(1) {
        of_command.add_compiler_argument(CompilerArgument::Verbatim(word.to_owned()));
    }
    let of_xcc = config.front_end_flag().map(|flag| format!("`-Xcc {flag}`"));
    if let Some(flag) = of_xcc.or_else(|| Some(format!("`{}` in the compiler's command", of_command.front_end_flag()?)))
    {
        let message = format!("{flag} cannot be honoured with the LLVM back end, since clang applies it to C alone");
        return Err(
            Diagnostic::error(Code::Unsupported, message).with_remedy("use the C back end, or leave the flag out")
        );
    }
    let asked = config.safeguards() | of_command.safeguards();
    if asked.is_empty() {
        return Ok(());
    }
    // A source that cannot be opened is the compiler's to report.
    let held = File::open(&source.path).map_or(asked, |text| announced_in(BufReader::new(text)));
    let Some(missing) =
        (asked.arguments()).find(|&name| Safeguards::from_argument(name).is_some_and(|it| !held.contains(it)))
    else {
        return Ok(());
    };
    let message =
        format!("the LLVM IR of `{}` was written without `{missing}`, which clang cannot add to it", source.name);
    Err(Diagnostic::error(Code::Unsupported, message)
        .with_remedy("give the flag to the `vct` command that compiles the module"))
}
