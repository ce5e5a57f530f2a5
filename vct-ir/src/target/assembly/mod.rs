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
use crate::target::Target;

/// Whose instructions the assembly has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    X86_64,
    Aarch64,
}

impl Processor {
    pub fn of(target: Target) -> Processor {
        match target {
            Target::X86_64Linux => Processor::X86_64,
            Target::Aarch64Linux => Processor::Aarch64,
        }
    }
}

/// Assembly outside any function, made to start in `.text` and to leave the assembler as it found it.
pub fn isolated(target: Target, text: &str) -> String {
    format!(".pushsection .text\n{text}\n{}.popsection\n", mode_restorer(Processor::of(target), text.as_bytes()))
}

/// The directives that undo whatever `text` may do to how later instructions are read.
pub fn mode_restorer(processor: Processor, text: &[u8]) -> &'static str {
    let mentions = |word: &str| text.windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes()));
    match processor {
        Processor::X86_64 if ["_syntax", ".code16", ".code32", ".include"].into_iter().any(mentions) => {
            ".att_syntax prefix\n.code64\n"
        }
        Processor::X86_64 | Processor::Aarch64 => "",
    }
}
