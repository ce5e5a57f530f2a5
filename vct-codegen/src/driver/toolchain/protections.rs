//! Refuses a protection that would be lost, because clang applies its flags to C and not to LLVM IR.

use std::fs::File;
use std::io::BufReader;

use vct_ir::config::{CompilerArgument, Config};
use vct_ir::diag::{Code, Diagnostic};
use vct_ir::target::safeguards::Safeguards;

use super::Source;
use super::search::SystemCompiler;
use crate::backend::llvm::safeguards::announced_in;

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
