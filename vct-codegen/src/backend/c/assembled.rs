//! Writes in assembly the variables that C cannot initialise, and the linkage of what assembly defines.

use vct_ir::target::ObjectFormat;
use vct_ir::vir::{Content, Data, Facts, Linkage, Referent, SymbolId, Visibility};

use super::Module;
use super::data::{Field, fields};
use super::linker_names::in_quotes;
use super::literals::Quoted;
use super::placements::{Placement, contents};
use super::systems::is_elf;
use crate::backend::text::{Buffer, symbol_prefix};
use crate::put;

impl Module<'_> {
    /// Comes before any other definition, since only ELF's assembler can go back to the section that the compiler was in.
    pub(super) fn define_in_assembly(&self, out: &mut Buffer) {
        for &id in self.program.live.iter().filter(|&&id| self.placements.of(id) == Placement::Assembly) {
            let (Some((size, data)), mut assembly) = (contents(self.program, id), Buffer::new()) else { continue };
            self.assemble(id, size, data, &mut assembly);
            self.linkage_directives(id, &mut assembly);
            put!(out, "__asm__(", Quoted(&assembly), ");\n");
        }
    }

    pub(super) fn quoted_name(&self, symbol: SymbolId) -> String {
        in_quotes(&[symbol_prefix(self.program.target), self.names.assembler_name(symbol)].concat())
    }

    fn assemble(&self, id: SymbolId, size: u64, data: &Data, out: &mut Buffer) {
        let name = |referent| match referent {
            Referent::Symbol(symbol) | Referent::Label { function: symbol, .. } => self.quoted_name(symbol),
            Referent::Text(text) => [symbol_prefix(self.program.target), self.names.text(text)].concat(),
        };
        let symbol = self.program.symbol(id);
        let (own, is_constant) = (self.quoted_name(id), symbol.facts.contains(Facts::CONSTANT));
        let section = match (self.program.target.object_format(), &symbol.section) {
            (ObjectFormat::Elf, Some(section)) => &format!(".pushsection {},\"aw\"", in_quotes(section)),
            (ObjectFormat::Elf, None) if symbol.facts.contains(Facts::THREAD_LOCAL) => ".pushsection .tdata,\"awT\"",
            (ObjectFormat::Elf, None) if is_constant => ".pushsection .data.rel.ro,\"aw\"",
            (ObjectFormat::Elf, None) => ".pushsection .data",
            (ObjectFormat::Coff, _) if is_constant => ".section .rdata,\"dr\"",
            (ObjectFormat::MachO, _) if is_constant => ".section __DATA,__const",
            (ObjectFormat::Coff | ObjectFormat::MachO | ObjectFormat::Wasm, _) => ".data",
        };
        put!(out, section, "\n.balign ", symbol.align, "\n", own.as_str(), ":\n");
        for (_, field) in fields(size, data) {
            match field {
                Field::Zeros(count) => put!(out, ".zero ", count),
                Field::Piece(Content::Bytes(span)) => {
                    out.put(".byte ");
                    out.list(&data.bytes[span.range()], |out, &byte| out.put(byte));
                }
                Field::Piece(Content::Address { of, offset, size }) => {
                    put!(out, directive(size.into()), name(of).as_str(), "+", offset)
                }
                Field::Piece(Content::Distance { to, from, offset, size }) => {
                    put!(out, directive(size.into()), name(to).as_str(), "-", name(from).as_str(), "+", offset);
                }
            }
            out.byte(b'\n');
        }
        match is_elf(self.program.target) {
            true => put!(out, ".size ", own.as_str(), ", ", size, "\n.popsection\n"),
            false => out.put(".text\n"),
        }
    }

    pub(super) fn linkage_directives(&self, id: SymbolId, out: &mut Buffer) {
        let symbol = self.program.symbol(id);
        let (weak, hidden): (&[_], _) = match self.program.target.object_format() {
            ObjectFormat::Elf | ObjectFormat::Wasm => (&[".weak "], Some(".hidden ")),
            ObjectFormat::Coff => (&[".weak "], None),
            ObjectFormat::MachO => (&[".globl ", ".weak_definition "], Some(".private_extern ")),
        };
        let binding = match symbol.linkage {
            Linkage::Internal => return,
            Linkage::External | Linkage::Interposable => &[".globl "],
            Linkage::Weak | Linkage::Shared | Linkage::Common => weak,
        };
        let visibility = match symbol.visibility {
            Visibility::Default => None,
            Visibility::Hidden => hidden,
            Visibility::Protected => Some(".protected "),
        };
        for directive in binding.iter().copied().chain(visibility) {
            put!(out, directive, self.quoted_name(id).as_str(), "\n");
        }
    }
}

/// The assembler's word for an integer of `size` bytes.
fn directive(size: u64) -> &'static str {
    [".byte ", ".short ", ".long ", ".quad "][size.ilog2() as usize]
}
