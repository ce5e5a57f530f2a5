//! Spells each value of a function once, so that printing an operand is a copy.

use vct_ir::support::table::Id;
use vct_ir::vir::{Body, Op, Referent, SymbolId, Ty, Value};
use vct_opt::internal::Frame;

use super::Module;
use super::syntax::{Constant, Type};
use crate::backend::text::{Buffer, Print, Short};
use crate::put;

#[derive(Default)]
pub(super) struct Spellings {
    /// By value. An empty one is in `long_text`.
    short: Vec<Short>,
    /// By value, as far as the last long one: where its text ends, which is where the next one's starts.
    long_ends: Vec<usize>,
    long_text: Buffer,
    scratch: Buffer,
    /// By value, the name that it has if it is an instruction. That is the same in every function.
    names: Vec<Short>,
}

impl Spellings {
    pub(super) fn fill(&mut self, module: &Module, function: SymbolId, body: &Body, frame: &Frame) {
        self.short.clear();
        self.long_ends.clear();
        self.long_text.clear();
        let mut text = std::mem::take(&mut self.scratch);
        self.names.extend((self.names.len()..body.row_count()).map(|index| Short::numbered(b"%v", index as u32)));
        let vectors =
            body.values().filter(|&value| body.op(value) == Op::BuildVector && is_constant_vector(body, value));
        for value in body.floating().chain(vectors) {
            self.short.extend_from_slice(&self.names[self.short.len()..value.index()]);
            text.clear();
            let row = body.row(value);
            match row.op() {
                Op::Const | Op::WideConst => {
                    text.put(body.wide_constant(&module.program.pools, value).map(|bits| Constant(row.ty(), bits)));
                }
                Op::Undef => text.put("undef"),
                Op::Address => module.address(Referent::Symbol(row.symbol().0), row.symbol().1, &mut text),
                Op::Text => module.address(Referent::Text(row.bytes()), 0, &mut text),
                Op::LabelAddress => {
                    module.address(Referent::Label { function, index: row.number() as u32 }, 0, &mut text);
                }
                Op::Slot => text.put(Short::numbered(b"%v", frame.area_of(value).owner.word())),
                Op::Parameter => text.put(parameter_name(row.number())),
                Op::BuildVector => Operands { spellings: self, body }.constant_lanes(value, &mut text),
                _ => continue,
            }
            self.push(&text);
        }
        self.short.extend_from_slice(&self.names[self.short.len()..body.row_count()]);
        self.scratch = text;
    }

    fn push(&mut self, text: &[u8]) {
        let short = Short::new(text);
        if short.is_none() {
            self.long_ends.resize(self.short.len(), self.long_text.len());
            self.long_text.put(text);
            self.long_ends.push(self.long_text.len());
        }
        self.short.push(short.unwrap_or_default());
    }

    #[inline(never)]
    fn print_long(&self, value: Value, out: &mut Buffer) {
        let start = value.index().checked_sub(1).map_or(0, |previous| self.long_ends[previous]);
        out.put(&self.long_text[start..self.long_ends[value.index()]]);
    }
}

pub(super) fn parameter_name(index: usize) -> Short {
    Short::numbered(b"%p", index as u32)
}

pub(super) fn is_constant_lane(body: &Body, lane: Value) -> bool {
    matches!(body.op(lane), Op::Const | Op::WideConst | Op::Undef)
}

/// Whether a `BuildVector` is printed where it is used, and not as an instruction.
pub(super) fn is_constant_vector(body: &Body, vector: Value) -> bool {
    body.operands(vector).iter().all(|&lane| is_constant_lane(body, lane))
}

#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub(super) spellings: &'a Spellings,
    pub(super) body: &'a Body,
}

impl<'a> Operands<'a> {
    #[inline(always)]
    pub(super) fn name(self, value: Value) -> Name<'a> {
        Name(self.spellings, value)
    }

    #[inline(always)]
    pub(super) fn typed(self, value: Value) -> Typed<Name<'a>> {
        Typed(self.body.ty(value), self.name(value))
    }

    /// A `BuildVector` as a constant, with poison in the lanes that are not constant.
    pub(super) fn constant_lanes(self, vector: Value, out: &mut Buffer) {
        out.put("<");
        out.list(self.body.operands(vector), |out, &lane| {
            if is_constant_lane(self.body, lane) {
                out.put(self.typed(lane));
            } else {
                out.put(Typed(self.body.ty(lane), "poison"));
            }
        });
        out.put(">");
    }
}

/// A value without its type.
#[derive(Clone, Copy)]
pub(super) struct Name<'a>(&'a Spellings, Value);

impl Print for Name<'_> {
    #[inline(always)]
    fn print(self, out: &mut Buffer) {
        let Name(spellings, value) = self;
        let short = spellings.short[value.index()];
        if short.is_empty() { spellings.print_long(value, out) } else { out.put(short) }
    }
}

/// A size or an index, with its type.
#[derive(Clone, Copy)]
pub(super) enum Size<'a> {
    Wide(Name<'a>),
    Narrowed(Short),
}

impl Print for Size<'_> {
    #[inline]
    fn print(self, out: &mut Buffer) {
        match self {
            Size::Wide(name) => put!(out, "i64 ", name),
            Size::Narrowed(name) => put!(out, "i32 ", name),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Typed<T>(pub(super) Ty, pub(super) T);

impl<T: Print> Print for Typed<T> {
    #[inline(always)]
    fn print(self, out: &mut Buffer) {
        put!(out, Type(self.0), " ", self.1);
    }
}
