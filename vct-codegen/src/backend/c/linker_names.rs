//! Spells the names of symbols and sections, which may hold any character.
//!
//! clang takes such a name as data. gcc pastes it into the assembly, so it needs the assembler's quotes. Even in
//! quotes, GNU as misreads a few characters inside an instruction. Under gcc such a symbol goes by a stand-in, which a
//! directive ties to the real name.

use vct_ir::vir::{SymbolId, SymbolKind};

use super::literals::Quoted;
use super::placements::Placement;
use super::{Module, unsupported};
use crate::backend::output::Refusal;
use crate::backend::text::{Buffer, Names, Print, symbol_prefix};
use crate::put;

/// A name as a directive takes it.
pub(super) fn in_quotes(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// A string literal with no numeric escape, which clang refuses in an attribute from version 18.
struct Text<'a>(&'a str);

impl Print for Text<'_> {
    fn print(self, out: &mut Buffer) {
        out.byte(b'"');
        for letter in self.0.chars() {
            match letter {
                '"' | '\\' | '?' => out.put(&[b'\\', letter as u8][..]),
                '\n' => out.put("\\n"),
                '\r' => out.put("\\r"),
                // C has no universal names below this.
                '\u{a0}'.. => out.put(format!("\\U{:08x}", u32::from(letter)).as_str()),
                _ => out.put(&*letter.encode_utf8(&mut [0; 4])),
            }
        }
        out.byte(b'"');
    }
}

/// An `@` is left bare for the sake of symbol versions, as in `memcpy@GLIBC_2.2.5`.
fn is_plain_symbol(name: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphabetic() || letter == '_' || !letter.is_ascii();
    name.starts_with(is_letter)
        && !name.starts_with("llvm.")
        && name.rsplit_once('@').is_none_or(|(_, version)| version.starts_with(is_letter))
        && name.chars().all(|letter| is_letter(letter) || letter.is_ascii_digit() || ".$@".contains(letter))
}

/// It depends on the name alone, so that two objects disagree about a stand-in only if they do about the name.
pub(super) fn stand_in(name: &str) -> Option<String> {
    let is_misread = !is_plain_symbol(name) && (name.starts_with('%') || name.contains(['"', '\\', ',', ';', '@']));
    is_misread.then(|| name.bytes().fold("vct.".to_owned(), |text, byte| text + &format!("{byte:02x}")))
}

/// The string for an `__asm__` label.
pub(super) struct Label<'a> {
    name: &'a str,
    /// Where there is one, only clang serves, and it takes any label as it is.
    prefix: &'static str,
}

impl<'a> Label<'a> {
    /// For a format that puts nothing before a name.
    pub(super) fn plain(name: &'a str) -> Self {
        Label { name, prefix: "" }
    }
}

impl Print for Label<'_> {
    fn print(self, out: &mut Buffer) {
        let name = self.name;
        if !self.prefix.is_empty() {
            return out.put(Text(&[self.prefix, name].concat()));
        } else if is_plain_symbol(name) {
            return out.put(Text(name));
        }
        // LLVM takes what follows a byte of 1 as it is, even if it looks like an intrinsic.
        let (for_clang, for_gcc) = (format!("\x01{name}"), stand_in(name).unwrap_or_else(|| in_quotes(name)));
        put!(out, "SPELLED(", Text(&for_clang), ", ", Text(&for_gcc), ")");
    }
}

/// The string for a `section` attribute. A plain one stays bare, since gcc picks a section's flags by its name.
pub(super) struct SectionName<'a>(pub &'a str);

impl Print for SectionName<'_> {
    fn print(self, out: &mut Buffer) {
        let name = self.0;
        if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-$".contains(&byte)) {
            return out.put(Text(name));
        }
        put!(out, "SPELLED(", Text(name), ", ", Text(&in_quotes(name)), ")");
    }
}

impl Module<'_> {
    pub(super) fn label(&self, id: SymbolId) -> Label<'_> {
        Label { name: self.names.assembler_name(id), prefix: symbol_prefix(self.program.target) }
    }

    /// Ties each stand-in to its name, and refuses the names that the assembler cannot be given.
    pub(super) fn tie_stand_ins(&self, symbols: &[SymbolId], out: &mut Buffer) -> Result<(), Refusal> {
        for &id in symbols.iter().filter(|&&id| Names::is_exact(self.program.symbol(id))) {
            let symbol = self.program.symbol(id);
            if symbol.name.contains('\n') {
                return Err(unsupported(self.program, id, "a line break in a linker name"));
            }
            if symbol.name.strip_prefix('%').is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_alphanumeric())) {
                return Err(unsupported(self.program, id, "a linker name that looks like a register"));
            }
            let Some(stand_in) = stand_in(&symbol.name) else { continue };
            let placement = self.placements.of(id);
            let is_in_assembly = placement == Placement::Assembly || self.placements.assembly_needs(id);
            if is_in_assembly || symbol.linkage.is_replaceable() {
                let what =
                    "such punctuation in the linker name of what is weak, or is part of a table of labels or distances";
                return Err(unsupported(self.program, id, what));
            }
            let (name, mut assembly) = (in_quotes(&symbol.name), Buffer::new());
            let is_alias = matches!(symbol.kind, SymbolKind::Alias(_));
            if is_alias || placement == Placement::File || self.program.body(id).is_some() {
                put!(assembly, ".set ", name.as_str(), ", ", stand_in.as_str(), "\n");
                self.linkage_directives(id, &mut assembly);
            } else {
                put!(assembly, ".set ", stand_in.as_str(), ", ", name.as_str(), "\n");
            }
            put!(out, "__asm__(SPELLED(\"\", ", Quoted(&assembly), "));\n");
        }
        Ok(())
    }
}
