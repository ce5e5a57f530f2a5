//! Defines variables. Each has a packed struct of its own, with a field for each piece and each gap.
//!
//! Two kinds of data cannot be a C variable at file scope. Label addresses exist only inside their function, so such
//! data is a static there, and the assembler gives it its outside name. The distance between two symbols is no
//! constant in C, so such data is written in assembly.

use super::systems::{has_aliases, is_elf};
use crate::backend::text::symbol_prefix;
use rustc_hash::{FxHashMap, FxHashSet};
use vct_ir::support::table::Id;
use vct_ir::target::ObjectFormat;
use vct_ir::vir::source_types::TypeId;
use vct_ir::vir::{
    BytesId, Content, Data, Facts, Link, Linkage, Program, Referent, Scalar, SymbolId, SymbolKind, Visibility,
    read_scalar, sign_extend,
};

use super::linker_names::in_quotes;
use super::literals::{Plus, Quoted};
use super::{Module, unsupported};
use crate::backend::output::Refusal;
use crate::backend::text::{Buffer, Print};
use crate::put;

/// Where a variable is defined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    /// In another object.
    Elsewhere,
    File,
    Function(SymbolId),
    Assembly,
}

pub(super) struct Placements {
    /// By symbol.
    placements: Vec<Placement>,
    statics: FxHashMap<SymbolId, Vec<SymbolId>>,
    /// What assembly refers to behind the C compiler's back.
    needed_symbols: FxHashSet<SymbolId>,
    needed_texts: FxHashSet<BytesId>,
    texts_in_data: FxHashSet<BytesId>,
    aliased: FxHashSet<SymbolId>,
    weakly_aliased: FxHashSet<SymbolId>,
}

impl Placements {
    pub(super) fn new(program: &Program) -> Result<Placements, Refusal> {
        let mut this = Placements {
            placements: vec![Placement::Elsewhere; program.symbols.len()],
            statics: FxHashMap::default(),
            needed_symbols: FxHashSet::default(),
            needed_texts: FxHashSet::default(),
            texts_in_data: FxHashSet::default(),
            aliased: FxHashSet::default(),
            weakly_aliased: FxHashSet::default(),
        };
        for &symbol in &program.live {
            if let SymbolKind::Alias(target) = program.symbol(symbol).kind {
                this.needed_symbols.extend((!has_aliases(program.target)).then_some(target));
                this.aliased.insert(target);
                this.weakly_aliased.extend((program.symbol(symbol).linkage == Linkage::Weak).then_some(target));
            }
            let Some((_, data)) = contents(program, symbol) else { continue };
            let placement = place(data).map_err(|what| unsupported(program, symbol, what))?;
            let placement = match placement {
                Placement::Function(_) if !program.target.architecture().has_code_addresses() => Placement::File,
                other => other,
            };
            this.placements[symbol.index()] = placement;
            let text = |referent| if let Referent::Text(text) = referent { Some(text) } else { None };
            this.texts_in_data.extend(referents(data).filter_map(text));
            match placement {
                Placement::Function(function) => {
                    this.statics.entry(function).or_default().push(symbol);
                    this.needed_symbols.extend([function, symbol]);
                }
                Placement::Assembly => referents(data).for_each(|referent| this.need(referent)),
                Placement::File | Placement::Elsewhere => {}
            }
        }
        Ok(this)
    }

    fn need(&mut self, referent: Referent) {
        match referent {
            Referent::Symbol(symbol) | Referent::Label { function: symbol, .. } => self.needed_symbols.insert(symbol),
            Referent::Text(text) => self.needed_texts.insert(text),
        };
    }

    pub(super) fn of(&self, variable: SymbolId) -> Placement {
        self.placements[variable.index()]
    }

    pub(super) fn statics_of(&self, function: SymbolId) -> &[SymbolId] {
        self.statics.get(&function).map_or(&[], Vec::as_slice)
    }

    pub(super) fn assembly_needs(&self, symbol: SymbolId) -> bool {
        self.needed_symbols.contains(&symbol)
    }

    pub(super) fn data_names_text(&self, text: BytesId) -> bool {
        self.texts_in_data.contains(&text)
    }

    pub(super) fn has_weak_alias(&self, symbol: SymbolId) -> bool {
        self.weakly_aliased.contains(&symbol)
    }

    pub(super) fn assembly_names_text(&self, text: BytesId) -> bool {
        self.needed_texts.contains(&text)
    }
}

fn contents(program: &Program, symbol: SymbolId) -> Option<(u64, &Data)> {
    match &program.symbol(symbol).kind {
        SymbolKind::Variable { size, data } => Some((*size, data.as_ref()?)),
        _ => None,
    }
}

fn referents(data: &Data) -> impl Iterator<Item = Referent> {
    data.pieces.iter().flat_map(|piece| piece.content.referents())
}

fn function_of(referent: Referent) -> Option<SymbolId> {
    if let Referent::Label { function, .. } = referent { Some(function) } else { None }
}

fn place(data: &Data) -> Result<Placement, &'static str> {
    let mut functions = referents(data).filter_map(function_of);
    match (functions.next(), data.pieces.iter().any(|piece| piece.content.spans_symbols())) {
        (None, false) => Ok(Placement::File),
        (None, true) => Ok(Placement::Assembly),
        (Some(_), true) => Err("both a label and a distance from a symbol in one variable"),
        (Some(first), false) if functions.all(|function| function == first) => Ok(Placement::Function(first)),
        (Some(_), false) => Err("the labels of two functions in one variable"),
    }
}

#[derive(Clone, Copy)]
enum Field {
    Zeros(u64),
    Piece(Content),
}

/// The fields that cover a variable, with their offsets.
fn fields(size: u64, data: &Data) -> impl Iterator<Item = (u64, Field)> {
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
            && !self.placements.aliased.contains(&id)
            && !self.is_emulated(id);
        let fits = self.records.size(ty) == size && (1..=symbol.align).contains(&self.records.align(ty));
        (is_ordinary && fits && (data.pieces.is_empty() || self.first_number(ty, data).is_some())).then_some(ty)
    }

    fn first_number(&self, ty: TypeId, data: &Data) -> Option<i128> {
        let (ty, is_signed) = self.records.scalar(ty).filter(|(ty, _)| ty.is_int())?;
        let Scalar::Bits(bits) = read_scalar(data, 0, ty.bits())? else { return None };
        Some(if is_signed { sign_extend(bits, ty.bits()) } else { bits as i128 })
            .filter(|it| it.abs() <= i64::MAX.into())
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
                    return match self.first_number(ty, data) {
                        Some(number) => put!(out, " = ", number, ";\n"),
                        None => out.put(if self.records.scalar(ty).is_some() { " = 0;\n" } else { " = {};\n" }),
                    };
                }
                return self.initialiser(size, data, &[], out);
            }
        }
        self.linkage_directives(id, &mut assembly);
        put!(out, "__asm__(", Quoted(&assembly), ");\n");
    }

    /// Comes before any other definition, since only ELF's assembler can go back to the section that the compiler was in.
    pub(super) fn define_in_assembly(&self, out: &mut Buffer) {
        for &id in self.program.live.iter().filter(|&&id| self.placements.of(id) == Placement::Assembly) {
            let (Some((size, data)), mut assembly) = (contents(self.program, id), Buffer::new()) else { continue };
            self.assemble(id, size, data, &mut assembly);
            self.linkage_directives(id, &mut assembly);
            put!(out, "__asm__(", Quoted(&assembly), ");\n");
        }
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
