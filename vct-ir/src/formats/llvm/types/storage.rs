//! The HIR types that hold initialised globals, whose layout must be LLVM's to the byte.

use super::{AggregateId, Kind, Sign, Ty, Types};
use crate::formats::llvm::cursor::{Cursor, Parsed};
use crate::hir::{Declaration, Member, Type};
use crate::support::table::descend;
use crate::traits::TraitKind;

/// The HIR type that has exactly an LLVM type's layout.
#[derive(Clone, Copy)]
pub(in crate::formats::llvm) struct Storage {
    pub ty: Type,
    /// Whether it is a packed record, in which an array of padding follows each field.
    pub is_padded_record: bool,
}

impl<'a> Types<'a> {
    /// The type of an initialised global, or of a part of one, after [`Types::declare_storage`].
    pub fn storage(&self, ty: Ty) -> Storage {
        let plain = |ty| Storage { ty, is_padded_record: false };
        match self.aggregate(ty) {
            Some(aggregate) => aggregate.storage.unwrap_or(plain(Type::INVALID)),
            None if ty.is_vector() => {
                plain(self.module.array_type(self.hir(ty.lane(), Sign::Unsigned), self.size(ty) / self.size(ty.lane())))
            }
            None => plain(self.hir(ty, Sign::Unsigned)),
        }
    }

    /// Makes the storage type of `ty`. It may declare records, so it is not for the parallel pass.
    pub fn declare_storage(&mut self, ty: Ty, user: Cursor<'a>) -> Parsed<Type> {
        if ty.is_bit_packed() {
            return Err(user.unsupported("a global that holds a vector of odd-width lanes"));
        }
        if let Kind::Aggregate(id) = ty.kind
            && self.aggregates[id.word() as usize].storage.is_none()
        {
            let storage = descend(|| match self.element(ty) {
                Some(element) => {
                    let ty = self.module.array_type(self.declare_storage(element, user)?, self.count(ty));
                    Ok(Storage { ty, is_padded_record: false })
                }
                None => self.declare_struct_storage(ty, id, user),
            })?;
            self.aggregates[id.word() as usize].storage = Some(storage);
        }
        Ok(self.storage(ty).ty)
    }

    fn declare_struct_storage(&mut self, ty: Ty, id: AggregateId, user: Cursor<'a>) -> Parsed<Storage> {
        let (module, members) = (self.module, self.members(ty));
        let fields = members.iter().map(|&(field, _)| self.declare_storage(field, user)).collect::<Parsed<Vec<_>>>()?;
        let tuple = module.tuple_type(&fields);
        let offsets = members.iter().map(|&(_, offset)| offset);
        if module.size_of(tuple) == Some(self.size(ty))
            && module.align_of(tuple) <= Some(self.align(ty))
            && module.tables().types.offsets(tuple.id()).iter().copied().eq(offsets.clone())
        {
            return Ok(Storage { ty: tuple, is_padded_record: false });
        }
        let ends = offsets.skip(1).chain([self.size(ty)]);
        let padding =
            members.iter().zip(ends).map(|(&(field, offset), end)| self.bytes(end - offset - self.size(field)));
        let names: Vec<_> = (0..fields.len()).flat_map(|n| [format!("field{n}"), format!("padding{n}")]).collect();
        let padded = fields.into_iter().zip(padding).flat_map(<[Type; 2]>::from);
        let padded: Vec<_> = names.iter().zip(padded).map(|(name, ty)| Member::new(name, ty)).collect();
        let name = format!("layout-{}", id.word());
        let packed = module.traits(&[TraitKind::Packed.into()]);
        let record = module.declare_struct(Declaration::new(&name).traits(packed).at(user.position()));
        module.define_record(record, &padded);
        Ok(Storage { ty: module.item_type(record), is_padded_record: true })
    }
}
