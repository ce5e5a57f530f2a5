//! Defines variables. Unless it has the source's type, each has a packed struct of its own, with a field for each piece and
//! each gap.

use vct_ir::vir::source_types::TypeId;
use vct_ir::vir::{Content, Data, Facts, Link, Linkage, Referent, SymbolId, Ty, read_scalar, sign_extend};

use super::Module;
use super::coff::is_zero;
use super::literals::{Plus, Quoted};
use super::placements::{Placement, contents};
use super::systems::is_elf;
use crate::backend::text::{Buffer, Print};
use crate::put;

#[derive(Clone, Copy)]
pub(super) enum Field {
    Zeros(u64),
    Piece(Content),
}

/// The fields that cover a variable, with their offsets.
pub(super) fn fields(size: u64, data: &Data) -> impl Iterator<Item = (u64, Field)> {
    let pieces = || data.pieces.iter().filter(|piece| piece.content.size() > 0);
    let gap_starts = [0].into_iter().chain(pieces().map(|piece| piece.offset + piece.content.size()));
    gap_starts.zip(pieces().map(Some).chain([None])).flat_map(move |(start, piece)| {
        let end = piece.map_or(size, |piece| piece.offset);
        let gap = (start < end).then(|| (start, Field::Zeros(end - start)));
        gap.into_iter().chain(piece.map(|piece| (end, Field::Piece(piece.content))))
    })
}

/// The address of the label with this index among a function's `labels`.
pub(super) fn label_address(labels: &[Link], index: usize, out: &mut Buffer) {
    match labels.get(index) {
        Some(label) => put!(out, "(ptr)&&b", label.block.word()),
        None => put!(out, "(ptr)", index + 1, "ull"),
    }
}

impl Module<'_> {
    /// Under `-g`, the source's type for a variable and its initialiser, if C can give it that type.
    pub(super) fn typed(&self, id: SymbolId) -> Option<(impl Print, Buffer)> {
        let types = self.debug.as_ref().filter(|_| self.placements.of(id) == Placement::File)?;
        let (ty, (_, data)) = (types.info.item(id)?.ty, contents(self.program, id)?);
        Some((types.spell(ty), types.initialiser(ty, data, &self.names)?))
    }

    /// The source's type, if a variable is declared with that. It is then one number, or all zeros.
    pub(super) fn type_of_variable(&self, id: SymbolId) -> Option<TypeId> {
        let (ty, symbol) = (self.program.source_names.item(id).ty.some()?, self.program.symbol(id));
        let (size, data) = contents(self.program, id)?;
        // C refuses a store to a constant even where it cannot run, and takes an array to end where its type does.
        let is_ordinary = !symbol.facts.contains(Facts::CONSTANT)
            && !symbol.linkage.is_replaceable()
            && symbol.section.is_none()
            && !self.placements.has_alias(id)
            && !self.is_emulated(id);
        let fits = self.records.size(ty) == size && (1..=symbol.align).contains(&self.records.align(ty));
        (is_ordinary && fits && (is_zero(data) || self.number(ty, data).is_some())).then_some(ty)
    }

    /// The initialiser of a variable that is one number, if C has a literal for it.
    fn number(&self, ty: TypeId, data: &Data) -> Option<String> {
        let (ty, is_signed) = self.records.scalar(ty)?;
        let bits = read_scalar(data, 0, ty.bits())?.bits()?;
        match ty {
            Ty::F32 => Some(f32::from_bits(bits as u32)).filter(|it| it.is_normal()).map(|it| format!("{it:?}f")),
            Ty::F64 => Some(f64::from_bits(bits as u64)).filter(|it| it.is_normal()).map(|it| format!("{it:?}")),
            _ => {
                let number = if is_signed { sign_extend(bits, ty.bits()) } else { bits as i128 };
                (ty.is_int() && number.abs() <= i64::MAX.into()).then(|| number.to_string())
            }
        }
    }

    pub(super) fn define_layout(&self, symbol: SymbolId, out: &mut Buffer) {
        let Some((size, data)) = contents(self.program, symbol) else { return };
        let name = self.names.identifier(symbol);
        put!(out, "struct ", name, " {");
        for (offset, field) in fields(size, data) {
            match field {
                Field::Zeros(count) => put!(out, " u8 at", offset, "[", count, "];"),
                Field::Piece(Content::Bytes(span)) => put!(out, " u8 at", offset, "[", span.len, "];"),
                Field::Piece(Content::Address { .. }) => put!(out, " ptr at", offset, ";"),
                Field::Piece(Content::Distance { size, .. }) => put!(out, " s", size * 8, " at", offset, ";"),
            }
        }
        put!(out, " } __attribute__((packed));\n_Static_assert(sizeof(struct ", name, ") == ", size, ", \"size\");\n");
    }

    /// Prints what a variable has at file scope, beyond its declaration.
    pub(super) fn define_variable(&self, id: SymbolId, out: &mut Buffer) {
        let Some((size, data)) = contents(self.program, id) else { return };
        let mut assembly = Buffer::new();
        match self.placements.of(id) {
            _ if self.is_emulated(id) => return self.define_emulated(id, out),
            Placement::Function(_) if !is_elf(self.program.target) => return,
            Placement::Function(_) => {
                put!(assembly, ".set ", self.quoted_name(id).as_str(), ", ", self.names.identifier(id), ".labels\n");
            }
            Placement::Assembly => return,
            Placement::File | Placement::Elsewhere => {
                out.put(self.is_defined_static(id).then_some("static "));
                self.variable_declarator(id, out);
                self.keeping_attributes(id, out);
                if self.program.symbol(id).linkage == Linkage::Common {
                    return out.put(" __attribute__((common));\n");
                } else if let Some((_, initialiser)) = self.typed(id) {
                    return put!(out, " = ", &initialiser[..], ";\n");
                } else if let Some(ty) = self.type_of_variable(id) {
                    return match self.number(ty, data) {
                        Some(number) => put!(out, " = ", number.as_str(), ";\n"),
                        None => out.put(if self.records.scalar(ty).is_some() { " = 0;\n" } else { " = {};\n" }),
                    };
                }
                return self.initialiser(size, data, &[], out);
            }
        }
        self.linkage_directives(id, &mut assembly);
        put!(out, "__asm__(", Quoted(&assembly), ");\n");
    }

    /// Defines, inside `function`, the variables that hold the addresses of its `labels`.
    pub(super) fn define_statics(&self, function: SymbolId, labels: &[Link], out: &mut Buffer) {
        for &symbol in self.placements.statics_of(function) {
            let Some((size, data)) = contents(self.program, symbol) else { continue };
            out.put("static ");
            self.variable_declarator(symbol, out);
            put!(out, " __asm__(\"", self.names.identifier(symbol), ".labels\")");
            self.storage_attributes(symbol, out);
            self.keeping_attributes(symbol, out);
            self.initialiser(size, data, labels, out);
        }
    }

    pub(super) fn initialiser(&self, size: u64, data: &Data, labels: &[Link], out: &mut Buffer) {
        let address = |referent, out: &mut Buffer| match referent {
            Referent::Symbol(symbol) => put!(out, "(ptr)&", self.names.identifier(symbol)),
            Referent::Text(text) => put!(out, "(ptr)", self.names.text(text)),
            Referent::Label { index, .. } => label_address(labels, index as usize, out),
        };
        out.put(" = {");
        out.list(fields(size, data), |out, (_, field)| match field {
            Field::Zeros(_) => out.put("{0}"),
            Field::Piece(Content::Bytes(span)) => out.put(Quoted(&data.bytes[span.range()])),
            Field::Piece(Content::Address { of, offset, .. }) => {
                address(of, out);
                out.put(Plus(offset));
            }
            Field::Piece(Content::Distance { to, from, offset, .. }) => {
                address(to, out);
                put!(out, Plus(offset), "-");
                address(from, out);
            }
        });
        out.put("};\n");
    }
}
