//! What the two strings of an `@asm` say, as types.
//!
//! They are in LLVM's spelling. The builder reads them to refuse what has no meaning, lowering reads them and writes them
//! again in a plainer form, and a back end with another spelling reads that.

mod constraints;
mod registers;
mod template;

pub use self::constraints::{Bank, Choice, Constraints, Operand};
pub use self::registers::{Register, Unit};
pub use self::template::{Part, Template};
use crate::target::{Architecture, ObjectFormat, Target};

/// Assembly outside any function, made to start in `.text` and to leave the assembler as it found it.
pub fn isolated(target: Target, text: &str) -> String {
    let restorer = mode_restorer(target.architecture(), text.as_bytes());
    match target.object_format() {
        ObjectFormat::Elf => format!(".pushsection .text\n{text}\n{restorer}.popsection\n"),
        // GNU as has no stack of sections for the first. These compilers put such assembly before their own, and then
        // name each section that they use.
        ObjectFormat::Coff | ObjectFormat::MachO => format!(".text\n{text}\n{restorer}.text\n"),
        ObjectFormat::Wasm => format!("{text}\n"),
    }
}

/// How assembly for Windows starts to tell the linker that a symbol is exported.
pub(crate) const EXPORT_DIRECTIVE: &str = ".section .drectve,\"yn\"\n.ascii \" -export:";

/// Whether assembly does nothing but that.
pub fn only_exports(text: &str) -> bool {
    let is_part = |line: &str| ["", ".text"].contains(&line) || EXPORT_DIRECTIVE.lines().any(|it| line.starts_with(it));
    text.contains(EXPORT_DIRECTIVE) && text.lines().all(is_part)
}

/// The directives that undo whatever `text` may do to how later instructions are read.
pub fn mode_restorer(processor: Architecture, text: &[u8]) -> &'static str {
    let mentions = |word: &str| text.windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes()));
    match processor {
        Architecture::X86_64 if ["_syntax", ".code16", ".code32", ".include"].into_iter().any(mentions) => {
            ".att_syntax prefix\n.code64\n"
        }
        Architecture::X86_64 | Architecture::Aarch64 | Architecture::Wasm32 => "",
    }
}
