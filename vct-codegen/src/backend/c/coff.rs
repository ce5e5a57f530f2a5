//! Lays down, for Windows, the definitions that several objects may have.
//!
//! A spare copy is strong, and alone in a section of which the linker keeps one, since GNU ld loses or duplicates weak
//! ones. It matches such sections by name, so they are named as LLVM names them. A weak definition is alone in a section
//! too, since GNU as adds its offset to each use of whatever replaces it.

use vct_ir::target::ObjectFormat;
use vct_ir::vir::{Content, Data, Facts, Linkage, SymbolId, SymbolKind};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Module;
use super::linker_names::{SectionName, in_quotes, stand_in};
use super::literals::Quoted;
use crate::backend::is_defined;
use crate::backend::text::{Buffer, Names, put};

pub(super) fn is_zero(data: &Data) -> bool {
    data.pieces.iter().all(|piece| match piece.content {
        Content::Bytes(span) => data.bytes[span.range()].iter().all(|&byte| byte == 0),
        Content::Address { .. } | Content::Distance { .. } => false,
    })
}

impl Module<'_> {
    pub(super) fn is_coff(&self) -> bool {
        match self.program.target.object_format() {
            ObjectFormat::Coff => true,
            ObjectFormat::Elf | ObjectFormat::MachO | ObjectFormat::Wasm => false,
        }
    }

    /// Whether a symbol that is defined here has to start a section.
    fn needs_own_section(&self, id: SymbolId) -> bool {
        self.is_coff()
            && (matches!(self.program.symbol(id).linkage, Linkage::Shared | Linkage::Weak)
                || self.placements.has_weak_alias(id))
    }

    /// What C cannot say of a symbol on Windows.
    pub(super) fn obstacle_in_coff(&self, id: SymbolId) -> Option<&'static str> {
        let symbol = self.program.symbol(id);
        if self.is_emulated(id) && Names::is_exact(symbol) && stand_in(&self.record_name(id)).is_some() {
            return Some("such punctuation in the linker name of a thread-local");
        }
        let has_two_sections = symbol.section.is_some() && self.needs_own_section(id) && is_defined(self.program, id);
        has_two_sections.then_some("a named section on a weak definition or a library's copy")
    }

    /// The attribute of a definition that needs a section to itself. clang takes a declaration with it for a definition.
    pub(super) fn own_section(&self, id: SymbolId, out: &mut Buffer) {
        let symbol = self.program.symbol(id);
        if !self.needs_own_section(id) {
            return;
        }
        let (kind, flags) = match &symbol.kind {
            _ if self.is_emulated(id) => (".data", "dw"),
            SymbolKind::Variable { .. } if symbol.facts.contains(Facts::CONSTANT) => (".rdata", "dr"),
            SymbolKind::Variable { data: Some(data), .. } if is_zero(data) => (".bss", "bw"),
            SymbolKind::Variable { .. } => (".data", "dw"),
            SymbolKind::Function { .. } | SymbolKind::Alias(_) | SymbolKind::Absent => (".text", "xr"),
        };
        let is_copy = symbol.linkage == Linkage::Shared;
        let name = if self.is_emulated(id) { &self.record_name(id) } else { self.names.assembler_name(id) };
        let name = format!("{kind}${name}{}", if is_copy { "" } else { ".weak" });
        out.put(" __attribute__((SPELLED(");
        if is_copy && self.program.body(id).is_some() {
            put!(out, "section(", SectionName(&name), ")");
        } else if is_copy {
            out.put("selectany");
        }
        // gcc pastes this into the assembly, where the flags that it adds become a comment.
        let pasted = format!("{},\"{flags}\"\n{}#", in_quotes(&name), if is_copy { ".linkonce discard\n" } else { "" });
        put!(out, ", section(", Quoted(pasted.as_bytes()), "))))");
    }

    /// GNU as names the fallback of a weak symbol after the first public one in its file, which other objects may have too.
    pub(super) fn name_weak_fallbacks(&self, out: &mut Buffer) {
        let symbols = || self.program.live.iter().map(|&id| self.program.symbol(id));
        if !self.is_coff() || !symbols().any(|symbol| symbol.linkage == Linkage::Weak) {
            return;
        }
        let names = symbols().map(|symbol| symbol.name.as_str()).chain([self.program.name.as_str()]);
        let name = format!("vct..object.{:016x}", names.fold(0, |hash, name| xxh3_64_with_seed(name.as_bytes(), hash)));
        let assembly =
            format!(".section .rdata${name},\"dr\"\n.linkonce discard\n.globl {name}\n{name}:\n.byte 0\n.text");
        put!(out, "#ifndef __clang__\n__asm__(", Quoted(assembly.as_bytes()), ");\n#endif\n");
    }

    /// gcc takes the address of such a symbol through a pointer, and then forgets to say that it is weak.
    pub(super) fn mark_weak_declaration(&self, id: SymbolId, out: &mut Buffer) {
        let symbol = self.program.symbol(id);
        let is_declared = !is_defined(self.program, id) && !matches!(symbol.kind, SymbolKind::Alias(_));
        if self.is_coff() && symbol.linkage == Linkage::Weak && is_declared && !self.is_emulated(id) {
            let directive = format!(".weak {}", self.quoted_name(id));
            put!(out, "__asm__(SPELLED(\"\", ", Quoted(directive.as_bytes()), "));\n");
        }
    }

    /// clang has no attribute that makes a function a spare copy, so assembly marks its section.
    pub(super) fn mark_spare_function(&self, id: SymbolId, out: &mut Buffer) {
        if self.is_coff() && self.program.symbol(id).linkage == Linkage::Shared && self.program.body(id).is_some() {
            let name = in_quotes(&format!(".text${}", self.names.assembler_name(id)));
            let assembly = format!(".section {name},\"xr\"\n.linkonce discard\n.text");
            put!(out, "__asm__(SPELLED(", Quoted(assembly.as_bytes()), ", \"\"));\n");
        }
    }
}
