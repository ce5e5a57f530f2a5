//! Describes the source's types, for a debugger and for readable C.

use rustc_hash::FxHashMap;
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{ItemId, Layout, Member, NameId, Snapshot, TraitSetId, TypeId, TypeKind};
use vct_ir::support::table::Id;
use vct_ir::traits::TraitKind;
use vct_ir::vir::source_types::{self, Field, Shape, Type};
use vct_ir::vir::{Ty, sign_extend};

use crate::lower::abi::{storage_type, value_type};
use crate::lower::data::{data_of, literal_of};
use crate::lower::plan::Plan;

type Members = FxHashMap<ItemId, Vec<(String, i128)>>;

/// What `debug_name` says.
pub(super) fn shown_name<'a>(module: &'a Snapshot<'_>, traits: TraitSetId) -> Option<&'a str> {
    module.tables.traits.text(traits, TraitKind::DebugName).map(|name| &module.tables.names[name])
}

pub(super) fn name_of(module: &Snapshot<'_>, item: ItemId) -> String {
    let (head, tables) = (module.head(item), module.tables);
    let is_static = head.parent.some().is_some_and(|parent| module.head(parent).kind == ItemKind::Function);
    match shown_name(module, head.traits) {
        Some(name) => name.to_owned(),
        // What the compilation has added is not in the module's own tables.
        None if is_static || tables.items.get(item).is_none() => tables.names[head.name].to_owned(),
        None => tables.qualified_name(item),
    }
}

/// Numbers types as they are met, and describes them at the end.
pub(super) struct SourceTypes<'a> {
    plan: &'a Plan<'a>,
    module: &'a Snapshot<'a>,
    ids: FxHashMap<TypeId, source_types::TypeId>,
    met: Vec<TypeId>,
}

impl<'a> SourceTypes<'a> {
    pub(super) fn new(plan: &'a Plan<'a>) -> Self {
        SourceTypes { plan, module: plan.module, ids: FxHashMap::default(), met: Vec::new() }
    }

    pub(super) fn id(&mut self, ty: TypeId) -> source_types::TypeId {
        *self.ids.entry(ty).or_insert_with(|| {
            self.met.push(ty);
            source_types::TypeId::new(self.met.len() - 1)
        })
    }

    /// Those that have been met, and all that they lead to.
    pub(super) fn describe(mut self) -> Vec<Type> {
        let (tables, mut members, mut described) = (self.module.tables, self.enum_members(), Vec::new());
        while let Some(&ty) = self.met.get(described.len()) {
            let Layout { size, align } = tables.types.try_layout(ty).unwrap_or(Layout { size: 0, align: 1 });
            let name = match tables.types.kind(ty) {
                TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => name_of(self.module, item),
                TypeKind::Bool | TypeKind::Integer { .. } | TypeKind::Float(_) => tables.describe_type(ty),
                _ => String::new(),
            };
            described.push(Type { name, size, align, shape: self.shape(ty, &mut members) });
        }
        described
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
                Shape::Enum { base: self.id(base), members: members.remove(&item).unwrap_or_default() }
            }
            TypeKind::Integer { .. } | TypeKind::Float(_) | TypeKind::Enum { .. } => {
                Shape::Scalar { ty: storage_type(value_type(&tables.types, ty)), is_signed: tables.types.is_signed(ty) }
            }
            TypeKind::Str => Shape::Text,
            TypeKind::Pointer { to, .. } => Shape::Pointer(Some(self.id(to))),
            TypeKind::Ptr | TypeKind::Function { .. } | TypeKind::Parameter { .. } => Shape::Pointer(None),
            TypeKind::Array { element, length } | TypeKind::Vector { element, lanes: length } => {
                Shape::Array(self.id(element), length)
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
                        name: shown_name(self.module, member.traits).map_or_else(own, str::to_owned),
                        ty: self.id(member.ty),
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
