//! C types with the source's names and layouts, which serve only to tell a debugger what memory holds.

use rustc_hash::FxHashSet;
use vct_ir::support::table::{Id, descend};
use vct_ir::vir::debug::DebugInfo;
use vct_ir::vir::source_types::{Field, Shape, TypeId};
use vct_ir::vir::{Data, Referent, Scalar, Ty, read_scalar};

use super::spelling::{claim, escaped, is_free_tag};
use crate::backend::c::literals::{Constant, Plus};
use crate::backend::c::types::{Held, Signed};
use crate::backend::text::{Buffer, Names, Print};
use crate::put;

/// A typed initialiser spells out every element.
const LARGEST_INITIALISED: u64 = 1 << 16;

pub(in crate::backend::c) struct Types<'a> {
    pub(in crate::backend::c) info: &'a DebugInfo,
    /// By type: the keyword and the tag of a record or an enum.
    tags: Vec<String>,
    /// By type: the members of an enum, which C puts at file scope.
    enumerators: Vec<Vec<String>>,
}

#[derive(Clone, Copy)]
pub(in crate::backend::c) struct Spelt<'a>(&'a Types<'a>, TypeId);

impl Print for Spelt<'_> {
    fn print(self, out: &mut Buffer) {
        let Spelt(types, id) = self;
        descend(|| match types.info.ty(id).shape {
            Shape::Scalar { ty, is_signed: true } => out.put(Signed(ty)),
            Shape::Scalar { ty, .. } => out.put(Held(ty)),
            Shape::Text => out.put("char*"),
            // C cannot point to an array of what is still being defined.
            Shape::Pointer(Some(to)) if !matches!(types.info.ty(to).shape, Shape::Array(..)) => {
                put!(out, types.spell(to), "*")
            }
            Shape::Pointer(_) => out.put("void*"),
            Shape::Array(element, length) => put!(out, "__typeof__(", types.spell(element), "[", length, "])"),
            Shape::Enum { base, ref members } if members.is_empty() => out.put(types.spell(base)),
            Shape::Record { .. } | Shape::Enum { .. } => out.put(types.tags[id.index()].as_str()),
        });
    }
}

impl<'a> Types<'a> {
    pub(in crate::backend::c) fn new(info: &'a DebugInfo) -> Self {
        let mut taken = FxHashSet::default();
        let tags = info.types.iter().enumerate().map(|(index, ty)| {
            let keyword = match ty.shape {
                Shape::Record { is_union: true, .. } => "union",
                Shape::Record { .. } => "struct",
                Shape::Enum { .. } => "enum",
                _ => return String::new(),
            };
            let name = if ty.name.is_empty() { "tuple" } else { &ty.name };
            let is_free = is_free_tag(name) && taken.insert(name);
            format!("{keyword} {}", if is_free { name.to_owned() } else { escaped(name, Some(index)) })
        });
        // The numbers before these are the symbols', which are at file scope too.
        let mut numbers = info.items.iter().flatten().count()..;
        let enumerators = info.types.iter().map(|ty| match &ty.shape {
            Shape::Enum { members, .. } => members.iter().map(|(name, _)| escaped(name, numbers.next())).collect(),
            _ => Vec::new(),
        });
        Types { info, tags: tags.collect(), enumerators: enumerators.collect() }
    }

    pub(in crate::backend::c) fn spell(&'a self, ty: TypeId) -> Spelt<'a> {
        Spelt(self, ty)
    }

    pub(in crate::backend::c) fn define(&self, out: &mut Buffer) {
        for ((ty, tag), names) in self.info.types.iter().zip(&self.tags).zip(&self.enumerators) {
            if let Shape::Enum { members, .. } = &ty.shape
                && !members.is_empty()
            {
                put!(out, tag.as_str(), " {");
                out.list(names.iter().zip(members), |out, (name, (_, value))| {
                    put!(out, name.as_str(), "=", (*value < 0).then_some("(s64)"), *value as u64, "ull");
                });
                put!(out, "} __attribute__((mode(", ["QI", "HI", "SI", "DI"][ty.size.ilog2() as usize], ")));\n");
            }
        }
        let mut is_defined = vec![false; self.tags.len()];
        TypeId::range(self.tags.len()).for_each(|ty| self.define_record(ty, &mut is_defined, out));
    }

    fn define_record(&self, id: TypeId, is_defined: &mut [bool], out: &mut Buffer) {
        let ty = self.info.ty(id);
        match &ty.shape {
            _ if std::mem::replace(&mut is_defined[id.index()], true) => {}
            &Shape::Array(element, _) => descend(|| self.define_record(element, is_defined, out)),
            Shape::Record { fields, .. } => {
                fields.iter().for_each(|field| descend(|| self.define_record(field.ty, is_defined, out)));
                put!(out, self.spell(id), " {");
                let (mut end, mut taken) = (0_u64, FxHashSet::default());
                for &Field { ref name, ty, offset } in fields {
                    let align = (offset.saturating_sub(end) + 1).next_power_of_two();
                    put!(
                        out,
                        " ",
                        self.spell(ty),
                        " ",
                        claim(name, &mut taken).as_str(),
                        " __attribute__((aligned(",
                        align,
                        ")));"
                    );
                    end = offset + self.info.ty(ty).size;
                }
                put!(out, " } __attribute__((packed, aligned(", ty.align, ")));\n");
                put!(out, "_Static_assert(sizeof(", self.spell(id), ") == ", ty.size, ", \"size\");\n");
            }
            _ => {}
        }
    }

    /// The initialiser that gives a variable of this type exactly `data`, if C has one.
    pub(in crate::backend::c) fn initialiser(&self, ty: TypeId, data: &Data, names: &Names) -> Option<Buffer> {
        let mut out = Buffer::new();
        (data.pieces.is_empty() || self.info.ty(ty).size <= LARGEST_INITIALISED).then_some(())?;
        self.initialise(ty, 0, (data, names), &mut out).map(|()| out)
    }

    fn initialise(
        &self,
        id: TypeId,
        start: u64,
        source @ (data, names): (&Data, &Names),
        out: &mut Buffer,
    ) -> Option<()> {
        let ty = self.info.ty(id);
        let next = data.pieces.get(data.pieces.partition_point(|piece| piece.offset + piece.content.size() <= start));
        let is_zero = ty.size == 0 || next.is_none_or(|piece| piece.offset >= start + ty.size);
        let mut list = |parts: &mut dyn Iterator<Item = (TypeId, u64)>| {
            out.byte(b'{');
            for (part, offset) in parts {
                descend(|| self.initialise(part, start + offset, source, out))?;
                out.byte(b',');
            }
            out.byte(b'}');
            Some(())
        };
        let scalar = match &ty.shape {
            Shape::Array(..) | Shape::Record { .. } if is_zero => return list(&mut std::iter::empty()),
            &Shape::Array(element, length) => {
                return list(&mut (0..length.into()).map(|index: u64| (element, index * self.info.ty(element).size)));
            }
            Shape::Record { is_union: true, .. } => return None,
            Shape::Record { fields, .. } => return list(&mut fields.iter().map(|field| (field.ty, field.offset))),
            &Shape::Scalar { ty, .. } if ty.is_float() => ty,
            _ => Ty::int(ty.size as u32 * 8),
        };
        put!(out, "(", self.spell(id), ")");
        let value_start = out.len();
        match (read_scalar(data, start, scalar.bits())?, &ty.shape) {
            (Scalar::Bits(bits), Shape::Text | Shape::Pointer(_)) => put!(out, bits, "ull"),
            (Scalar::Bits(bits), _) => out.put(Constant(scalar, bits)),
            (Scalar::Address { of: Referent::Symbol(symbol), offset }, Shape::Text | Shape::Pointer(_)) => {
                put!(out, "((ptr)&", names.identifier(symbol), Plus(offset), ")")
            }
            (Scalar::Address { of: Referent::Text(text), offset }, Shape::Text | Shape::Pointer(_)) => {
                put!(out, "(", names.text(text), Plus(offset), ")")
            }
            _ => return None,
        }
        // A NaN or an infinity is spelt by its bits, which is no constant in C.
        (!out[value_start..].starts_with(b"BITCAST")).then_some(())
    }
}
