//! Names types and items for diagnostics.

use super::{ItemId, Member, Tables, TraitSetId, TypeId, TypeKind};
use crate::diag::Location;
use crate::traits::TraitKind;

/// A message shows this many levels of a type, since a type that doubles at each level has no short spelling.
const SHOWN_LEVELS: u32 = 6;

impl Tables {
    /// The item's name, after those of the items that it is declared in.
    pub fn qualified_name(&self, item: ItemId) -> String {
        let chain = std::iter::successors(Some(item), |&item| self.items[item].parent.some());
        let mut names: Vec<_> = chain.map(|item| &self.names[self.items[item].name]).collect();
        names.reverse();
        names.join("::")
    }

    pub fn describe_type(&self, ty: TypeId) -> String {
        self.describe_levels(ty, SHOWN_LEVELS)
    }

    fn describe_levels(&self, ty: TypeId, levels: u32) -> String {
        let inner = |ty| if levels == 0 { "..".to_owned() } else { self.describe_levels(ty, levels - 1) };
        let list = |members: &[Member]| members.iter().map(|member| inner(member.ty)).collect::<Vec<_>>().join(", ");
        match self.types.kind(ty) {
            TypeKind::Bool => "bool".to_owned(),
            TypeKind::Integer { signed, bits } => format!("{}{bits}", if signed { 'i' } else { 'u' }),
            TypeKind::Float(format) => format.spelling().to_owned(),
            TypeKind::Str => "str".to_owned(),
            TypeKind::Ptr => "ptr".to_owned(),
            TypeKind::Pointer { to, is_const } => format!("*{}{}", if is_const { "const " } else { "" }, inner(to)),
            TypeKind::Array { element, length } => format!("[{length}]{}", inner(element)),
            TypeKind::Vector { element, lanes } => format!("vec<{lanes}, {}>", inner(element)),
            TypeKind::Tuple(members) => format!("({})", list(self.types.members(members))),
            TypeKind::Function { members, is_variadic, no_panic } => {
                let members = self.types.members(members);
                let promise = if no_panic { " #[no_panic] " } else { "" };
                let rest = [["", ""], ["...", ", ..."]][usize::from(is_variadic)][usize::from(members.len() > 1)];
                let result = match members[0].ty {
                    TypeId::UNIT => String::new(),
                    result => format!(" -> {}", inner(result)),
                };
                format!("fn{promise}({}{rest}){result}", list(&members[1..]))
            }
            TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => self.qualified_name(item),
        }
    }

    /// Where the `loc` trait of `traits` points, if there is one.
    pub fn front_end_location(&self, traits: TraitSetId) -> Option<Location> {
        let [file, line, column] = self.traits.arguments(traits, TraitKind::Loc)? else { return None };
        Some(Location::new(&self.names[file.text], line.integer() as u32, column.integer() as u32))
    }
}
