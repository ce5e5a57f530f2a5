//! Variables and texts. An initialiser is a packed record of byte arrays and addresses, so LLVM lays out nothing.

use vct_ir::support::table::sort_by_key;
use vct_ir::vir::{BytesId, Content, Data, Facts, Program, Referent, Symbol, SymbolId, SymbolKind, Ty};

use super::Module;
use super::symbols::{linkage, thread_local};
use super::syntax::{Bytes, Escaped, Quoted, Type};
use crate::backend::text::{Buffer, Names};
use crate::put;

/// The most zeros that are written out to keep bytes in one array. Only an array goes in a mergeable string section.
const MAX_SPELLED_ZEROS: u64 = 16;

/// An initialiser with no more pieces than this is cheap to build again for each.
const MOST_EARLY_PIECES: usize = 32;

enum Field<'a> {
    Zeros(u64),
    Bytes { bytes: &'a [u8], zeros_after: u64 },
    Address { of: Referent, offset: i64 },
    Distance { to: Referent, from: Referent, offset: i64, ty: Ty },
}

impl Field<'_> {
    fn print_type(&self, out: &mut Buffer) {
        match *self {
            Field::Zeros(count) => out.put(Bytes(count)),
            Field::Bytes { bytes, zeros_after } => out.put(Bytes(bytes.len() as u64 + zeros_after)),
            Field::Address { .. } => out.put("ptr"),
            Field::Distance { ty, .. } => out.put(Type(ty)),
        }
    }
}

/// Fields that cover all `size` bytes. There is at least one.
fn fields(size: u64, data: &Data) -> Vec<Field<'_>> {
    let (mut fields, mut end) = (Vec::new(), 0);
    let pad = |fields: &mut Vec<Field>, count: u64| match fields.last_mut() {
        _ if count == 0 => {}
        Some(Field::Bytes { zeros_after, .. }) if count <= MAX_SPELLED_ZEROS => *zeros_after = count,
        _ => fields.push(Field::Zeros(count)),
    };
    for piece in &data.pieces {
        pad(&mut fields, piece.offset - end);
        fields.push(match piece.content {
            Content::Bytes(span) => Field::Bytes { bytes: &data.bytes[span.range()], zeros_after: 0 },
            Content::Address { of, offset, .. } => Field::Address { of, offset },
            Content::Distance { to, from, offset, size } => {
                Field::Distance { to, from, offset, ty: Ty::int(u32::from(size) * 8) }
            }
        });
        end = piece.offset + piece.content.size();
    }
    pad(&mut fields, size - end);
    if fields.is_empty() {
        fields.push(Field::Zeros(0));
    }
    fields
}

/// The live symbols, with each large table after what it points to. LLVM's parser builds an initialiser anew for each
/// name in it that is defined later, which takes quadratic time.
pub(super) fn printing_order(program: &Program) -> Vec<SymbolId> {
    let rank = |&id: &SymbolId| match (program.symbol(id), &program.symbol(id).kind) {
        // A program may walk through a section, so its variables keep their order.
        (Symbol { section: Some(_), .. }, SymbolKind::Variable { .. }) => usize::MAX,
        (_, SymbolKind::Variable { data: Some(data), .. }) => data.pieces.len().saturating_sub(MOST_EARLY_PIECES),
        _ => 0,
    };
    let (mut order, mut late): (Vec<_>, Vec<_>) = program.live.iter().partition(|id| rank(id) == 0);
    sort_by_key(&mut late, |id| (rank(id), *id));
    order.append(&mut late);
    order
}

impl Module<'_> {
    pub(super) fn variable(&self, id: SymbolId, size: u64, data: Option<&Data>, out: &mut Buffer) {
        let symbol = self.program.symbol(id);
        let is_mergeable = symbol.facts.contains(Facts::MERGEABLE);
        if data.is_some() {
            self.define_comdat(id, out);
        }
        put!(out, self.global(id), " = ");
        if is_mergeable && data.is_some() && !Names::is_exact(symbol) {
            out.put("private ");
        } else {
            linkage(symbol, data.is_some(), out);
        }
        put!(out, thread_local(symbol), is_mergeable.then_some("unnamed_addr "));
        out.put(if symbol.facts.contains(Facts::CONSTANT) { "constant " } else { "global " });
        match data.map(|data| fields(size, data)).as_deref() {
            None => out.put(Bytes(size)),
            Some([only]) => self.field(only, out),
            Some(fields) => {
                out.put("<{ ");
                out.list(fields, |out, field| field.print_type(out));
                out.put(" }> <{ ");
                out.list(fields, |out, field| self.field(field, out));
                out.put(" }>");
            }
        }
        if let Some(section) = &symbol.section {
            put!(out, ", section ", Quoted(section.as_bytes()));
        }
        put!(out, (data.is_some() && self.is_in_comdat(symbol)).then_some(", comdat"), ", align ", symbol.align);
        if let Some(node) = self.debug_node(id) {
            put!(out, ", !dbg !", node);
        }
        out.put("\n");
    }

    pub(super) fn text(&self, text: BytesId, out: &mut Buffer) {
        let is_shared = self.program.shared_texts.contains(&text);
        let linkage = if is_shared { "weak_odr hidden" } else { "private unnamed_addr" };
        let is_in_comdat = is_shared && self.needs_comdats();
        if is_in_comdat {
            put!(out, "$", self.names.text(text), " = comdat any\n");
        }
        put!(out, "@", self.names.text(text), " = ", linkage, " constant ");
        self.field(&Field::Bytes { bytes: &self.program.pools.bytes[text], zeros_after: 1 }, out);
        put!(out, is_in_comdat.then_some(", comdat"), ", align 1\n");
    }

    fn field(&self, field: &Field, out: &mut Buffer) {
        field.print_type(out);
        out.put(" ");
        match *field {
            Field::Zeros(_) => out.put("zeroinitializer"),
            Field::Bytes { bytes, zeros_after } => {
                let zeros = &[0; MAX_SPELLED_ZEROS as usize][..zeros_after as usize];
                put!(out, "c\"", Escaped(bytes), Escaped(zeros), "\"");
            }
            Field::Address { of, offset } => self.address(of, offset, out),
            Field::Distance { to, from, offset, ty } if ty.bits() == self.program.pointer().bits() => {
                self.distance(to, from, offset, out);
            }
            Field::Distance { to, from, offset, ty } => {
                put!(out, "trunc (", Type(self.program.pointer().as_integers()), " ");
                self.distance(to, from, offset, out);
                put!(out, " to ", Type(ty), ")");
            }
        }
    }

    fn distance(&self, to: Referent, from: Referent, offset: i64, out: &mut Buffer) {
        let integer = Type(self.program.pointer().as_integers());
        put!(out, "sub (", integer, " ptrtoint (ptr ");
        self.address(to, offset, out);
        put!(out, " to ", integer, "), ", integer, " ptrtoint (ptr ");
        self.address(from, 0, out);
        put!(out, " to ", integer, "))");
    }
}
