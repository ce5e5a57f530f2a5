//! The types that a debugger is told of.

use rustc_hash::FxHashMap;
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{ItemId, Layout, Member, NameId, TypeId, TypeKind};
use vct_ir::support::table::Id;
use vct_ir::vir::debug::{self, Field, Shape, Type};
use vct_ir::vir::{Ty, sign_extend};

use super::Describer;
use crate::lower::abi::{storage_type, value_type};
use crate::lower::data::{data_of, literal_of};

type Members = FxHashMap<ItemId, Vec<(String, i128)>>;

impl Describer<'_> {
    pub(super) fn type_id(&mut self, ty: TypeId) -> debug::TypeId {
        *self.types.entry(ty).or_insert_with(|| {
            self.met_types.push(ty);
            debug::TypeId::new(self.met_types.len() - 1)
        })
    }

    pub(super) fn describe_types(&mut self) {
        let (tables, mut members) = (self.module.tables, self.enum_members());
        while let Some(&ty) = self.met_types.get(self.info.types.len()) {
            let Layout { size, align } = tables.types.try_layout(ty).unwrap_or(Layout { size: 0, align: 1 });
            let name = match tables.types.kind(ty) {
                TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => self.name_of(item),
                TypeKind::Bool | TypeKind::Integer { .. } | TypeKind::Float(_) => tables.describe_type(ty),
                _ => String::new(),
            };
            let shape = self.shape(ty, &mut members);
            self.info.types.push(Type { name, size, align, shape });
        }
    }

    fn enum_members(&self) -> Members {
        let (module, types, mut all) = (self.module, &self.module.tables.types, Members::default());
        for (member, head) in
            module.items().map(|item| (item, module.head(item))).filter(|(_, head)| head.kind == ItemKind::EnumMember)
        {
            let bits =
                data_of(&self.plan.program, self.plan.symbol(member)).and_then(|data| literal_of(types, head.ty, data));
            let value = |bits| {
                if types.is_signed(head.ty) {
                    sign_extend(bits, value_type(types, head.ty).bits())
                } else {
                    bits as i128
                }
            };
            all.entry(head.parent)
                .or_default()
                .extend(bits.map(|bits| (module.tables.names[head.name].to_owned(), value(bits))));
        }
        all
    }

    fn shape(&mut self, ty: TypeId, members: &mut Members) -> Shape {
        let tables = self.module.tables;
        match tables.types.kind(ty) {
            TypeKind::Bool => Shape::Scalar { ty: Ty::BOOL, is_signed: false },
            TypeKind::Enum { item, base } if tables.types.layout(base).size <= 8 => {
                Shape::Enum { base: self.type_id(base), members: members.remove(&item).unwrap_or_default() }
            }
            TypeKind::Integer { .. } | TypeKind::Float(_) | TypeKind::Enum { .. } => {
                Shape::Scalar { ty: storage_type(value_type(&tables.types, ty)), is_signed: tables.types.is_signed(ty) }
            }
            TypeKind::Str => Shape::Text,
            TypeKind::Pointer { to, .. } => Shape::Pointer(Some(self.type_id(to))),
            TypeKind::Ptr | TypeKind::Function { .. } | TypeKind::Parameter { .. } => Shape::Pointer(None),
            TypeKind::Array { element, length } | TypeKind::Vector { element, lanes: length } => {
                Shape::Array(self.type_id(element), length)
            }
            kind @ (TypeKind::Record { .. } | TypeKind::Tuple(_)) => {
                let field = |(index, (member, &offset)): (usize, (&Member, &u64))| {
                    let own = || {
                        if member.name == NameId::EMPTY {
                            format!("_{index}")
                        } else {
                            tables.names[member.name].to_owned()
                        }
                    };
                    Field {
                        name: self.shown_name(member.traits).map_or_else(own, str::to_owned),
                        ty: self.type_id(member.ty),
                        offset,
                    }
                };
                let fields =
                    tables.types.fields(ty).iter().zip(tables.types.offsets(ty)).enumerate().map(field).collect();
                Shape::Record { is_union: matches!(kind, TypeKind::Record { is_union: true, .. }), fields }
            }
        }
    }
}
