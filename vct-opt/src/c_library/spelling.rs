//! Which types C can spell, and an order in which a header can define them.
//!
//! C needs the definition of a field's or an element's type first, but only the name of a record that is pointed to or
//! that a function type mentions. So such a record stays opaque if it has no definition in C.

use rustc_hash::FxHashMap;
use vct_ir::hir::tables::{Tables, TraitSetId, TypeId, TypeKind};
use vct_ir::support::table::descend;

/// The part of a type that C cannot spell.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    Width(u32),
    WideEnum(TypeId),
    Empty(TypeId),
    Opaque(TypeId),
    Cycle(TypeId),
    Call(TypeId),
}

impl Obstacle {
    pub fn explain(self, tables: &Tables) -> String {
        let named = |ty| tables.describe_type(ty);
        match self {
            Obstacle::Width(bits) => format!("C has no {bits}-bit integer"),
            Obstacle::WideEnum(ty) => format!("C has no constants as wide as those of `{}`", named(ty)),
            Obstacle::Empty(ty) => format!("C has no type of size zero, such as `{}`", named(ty)),
            Obstacle::Opaque(ty) => format!("`{}` has no fields", named(ty)),
            Obstacle::Cycle(ty) => format!("C cannot point to an array of `{}` from inside it", named(ty)),
            Obstacle::Call(ty) => format!("C cannot call a `{}` as it expects", named(ty)),
        }
    }
}

pub(super) struct Speller<'a> {
    tables: &'a Tables,
    verdicts: FxHashMap<TypeId, Result<(), Obstacle>>,
    /// Every type that has passed, after those whose definitions it needs.
    pub order: Vec<TypeId>,
    /// The records and tuples of which only the name was needed, perhaps more than once.
    pub mentioned: Vec<TypeId>,
}

impl<'a> Speller<'a> {
    pub fn new(tables: &'a Tables) -> Self {
        Speller { tables, verdicts: FxHashMap::default(), order: Vec::new(), mentioned: Vec::new() }
    }

    /// Whether C can declare a variable of this type.
    pub fn check(&mut self, ty: TypeId) -> Result<(), Obstacle> {
        if let Some(&verdict) = self.verdicts.get(&ty) {
            return verdict;
        }
        self.verdicts.insert(ty, Err(Obstacle::Cycle(ty)));
        let verdict = descend(|| self.check_parts(ty));
        self.verdicts.insert(ty, verdict);
        self.order.extend(verdict.is_ok().then_some(ty));
        verdict
    }

    fn check_parts(&mut self, ty: TypeId) -> Result<(), Obstacle> {
        let types = &self.tables.types;
        match types.kind(ty) {
            TypeKind::Integer { bits, .. } if bits < 8 || !bits.is_power_of_two() => Err(Obstacle::Width(bits)),
            TypeKind::Bool | TypeKind::Integer { .. } | TypeKind::Float(_) | TypeKind::Str | TypeKind::Ptr => Ok(()),
            TypeKind::Enum { base, .. } if types.layout(base).size > 8 => Err(Obstacle::WideEnum(ty)),
            TypeKind::Enum { base, .. } => self.check(base),
            TypeKind::Parameter { .. } => unreachable!("nothing generic is compiled"),
            TypeKind::Pointer { to, .. } => self.mention(to),
            TypeKind::Function { members, is_variadic, .. } => {
                let members = types.members(members);
                let is_foreign = members.iter().enumerate().any(|(index, member)| {
                    member.traits != TraitSetId::EMPTY
                        || index > 0 && member.ty == TypeId::UNIT
                        || matches!(types.kind(member.ty), TypeKind::Array { .. })
                });
                if is_foreign || is_variadic && members.len() == 1 {
                    return Err(Obstacle::Call(ty));
                }
                members.iter().try_for_each(|member| self.mention(member.ty))
            }
            _ if types.try_layout(ty).ok_or(Obstacle::Opaque(ty))?.size == 0 => Err(Obstacle::Empty(ty)),
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => self.check(element),
            TypeKind::Tuple(_) | TypeKind::Record { .. } => {
                types.fields(ty).iter().try_for_each(|field| self.check(field.ty))
            }
        }
    }

    fn mention(&mut self, ty: TypeId) -> Result<(), Obstacle> {
        match self.tables.types.kind(ty) {
            _ if ty == TypeId::UNIT => {}
            TypeKind::Tuple(_) | TypeKind::Record { .. } => self.mentioned.push(ty),
            _ => self.check(ty)?,
        }
        Ok(())
    }
}
