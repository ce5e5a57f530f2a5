//! Names types and items for diagnostics.

use super::{ItemId, Member, Tables, TraitSetId, TypeId, TypeKind};
use crate::diag::Location;
use crate::traits::TraitKind;

/// A message shows this many levels of a type, since a type that doubles at each level has no short spelling.
const SHOWN_LEVELS: u32 = 6;

impl Tables {
    /// The item's name, after those of the items that it is declared in.
    pub fn qualified_name(&self, item: ItemId) -> String {
        self.qualified_levels(item, SHOWN_LEVELS)
    }

    fn qualified_levels(&self, item: ItemId, levels: u32) -> String {
        let segment = |item: ItemId| match (&self.names[self.items[item].name], self.own_type_arguments(item)) {
            (name, []) => name.to_owned(),
            (name, arguments) => format!("{name}::<{}>", self.describe_list(arguments, levels)),
        };
        let mut names: Vec<_> = self.lineage(item).map(segment).collect();
        names.reverse();
        names.join("::")
    }

    /// The item and those around it, innermost first.
    pub fn lineage(&self, item: ItemId) -> impl Iterator<Item = ItemId> {
        std::iter::successors(Some(item), |&item| self.items[item].parent.some())
    }

    /// Those that follow its own name, and not that of an item around it.
    pub fn own_type_arguments(&self, item: ItemId) -> &[Member] {
        let Some(head) = self.items.get(item) else { return &[] };
        let outer = head.parent.some().map_or(0, |parent| self.types.members(self.items[parent].type_arguments).len());
        &self.types.members(head.type_arguments)[outer..]
    }

    fn describe_list(&self, members: &[Member], levels: u32) -> String {
        members.iter().map(|member| self.describe_inner(member.ty, levels)).collect::<Vec<_>>().join(", ")
    }

    fn describe_inner(&self, ty: TypeId, levels: u32) -> String {
        if levels == 0 { "..".to_owned() } else { self.describe_levels(ty, levels - 1) }
    }

    pub fn describe_type(&self, ty: TypeId) -> String {
        self.describe_levels(ty, SHOWN_LEVELS)
    }

    fn describe_levels(&self, ty: TypeId, levels: u32) -> String {
        let inner = |ty| self.describe_inner(ty, levels);
        let list = |members| self.describe_list(members, levels);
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
            TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => self.qualified_levels(item, levels),
            TypeKind::Parameter { name, .. } => self.names[name].to_owned(),
        }
    }

    /// Where the `loc` trait of `traits` points, if there is one.
    pub fn front_end_location(&self, traits: TraitSetId) -> Option<Location> {
        let [file, line, column] = self.traits.arguments(traits, TraitKind::Loc)? else { return None };
        Some(Location::new(&self.names[file.text], line.integer() as u32, column.integer() as u32))
    }
}
