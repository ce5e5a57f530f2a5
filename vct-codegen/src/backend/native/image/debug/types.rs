//! The entries of types.

use gimli::constants as dw;
use vct_ir::vir::Ty;
use vct_ir::vir::debug::DebugInfo;
use vct_ir::vir::source_types::{Shape, Type, TypeId};

use super::Reference;
use super::entries::{Entry, Stream};
use crate::backend::native::table::Table;

#[derive(Default)]
pub(super) struct Types {
    entries: Table<TypeId, Reference>,
    is_empty: Table<TypeId, bool>,
    /// The fields that name a type, which may come later.
    mentions: Vec<(usize, TypeId)>,
}

impl Types {
    pub fn describe(info: &DebugInfo, out: &mut Stream) -> Types {
        let (mut types, character) = (Types::default(), out.here());
        out.start(Entry::Scalar).text("char").number(1u8).byte(dw::DW_ATE_signed_char.0);
        for ty in &info.types {
            types.entries.push(out.here());
            types.is_empty.push(ty.size == 0);
            types.write(ty, character, out);
        }
        types.mentions.drain(..).for_each(|(offset, ty)| out.patch(offset, types.entries[ty].0));
        types
    }

    pub fn entry(&self, ty: TypeId) -> Reference {
        self.entries[ty]
    }

    /// There is none for a function that returns nothing.
    pub fn result(&self, ty: TypeId) -> Option<Reference> {
        (!self.is_empty[ty]).then(|| self.entries[ty])
    }

    fn mention<'a>(&mut self, ty: TypeId, out: &'a mut Stream) -> &'a mut Stream {
        self.mentions.push((out.bytes.len(), ty));
        out.reference(Reference::default())
    }

    fn write(&mut self, &Type { ref name, size, ref shape, .. }: &Type, character: Reference, out: &mut Stream) {
        match shape {
            &Shape::Scalar { ty, is_signed } => {
                let encoding = match ty {
                    Ty::BOOL => dw::DW_ATE_boolean,
                    _ if ty.is_float() => dw::DW_ATE_float,
                    _ if is_signed => dw::DW_ATE_signed,
                    _ => dw::DW_ATE_unsigned,
                };
                // gdb tells the two floats of 16 bytes apart by their names.
                let name = if ty == Ty::F128 { "_Float128" } else { name };
                out.start(Entry::Scalar).text(name).number(size).byte(encoding.0);
            }
            Shape::Text => _ = out.start(Entry::Pointer).number(size).reference(character),
            Shape::Pointer(None) => _ = out.start(Entry::RawPointer).number(size),
            &Shape::Pointer(Some(to)) => _ = self.mention(to, out.start(Entry::Pointer).number(size)),
            &Shape::Array(element, length) => {
                self.mention(element, out.start_parent(Entry::Array, true));
                out.start(Entry::Length).number(length).end_children();
            }
            Shape::Record { is_union, fields } => {
                let entry = if *is_union { Entry::Union } else { Entry::Struct };
                out.start_parent(entry, !fields.is_empty()).text(name).number(size);
                for field in fields {
                    self.mention(field.ty, out.start(Entry::Field).text(&field.name)).number(field.offset);
                }
                if !fields.is_empty() {
                    out.end_children();
                }
            }
            Shape::Enum { base, members } => {
                self.mention(*base, out.start_parent(Entry::Enum, !members.is_empty()).text(name).number(size));
                for (name, value) in members {
                    match u64::try_from(*value) {
                        Ok(value) => out.start(Entry::Member).text(name).number(value),
                        Err(_) => out.start(Entry::NegativeMember).text(name).signed(*value as i64),
                    };
                }
                if !members.is_empty() {
                    out.end_children();
                }
            }
        }
    }
}
