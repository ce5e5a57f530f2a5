//! The calls that look items and types up, by which a front end binds against a library.

use super::module::{Blame, Outcome};
use super::tables::{self, ItemHead, ItemId, TypeKind};
use super::{FloatType, Item, ItemKind, Member, Module, Type, TypeClass};
use crate::support::table::{Id, sort_by_key};

/// A type, one level deep. [`Module::type_members`] gives the parts of a tuple, a record or a function type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TypeShape {
    /// `bool`.
    Bool,
    /// A signed integer of so many bits.
    Signed(u32),
    /// An unsigned integer of so many bits.
    Unsigned(u32),
    /// A float.
    Float(FloatType),
    /// `str`.
    Str,
    /// `ptr`.
    Ptr,
    /// `*T`.
    Pointer(Type),
    /// `*const T`.
    ConstPointer(Type),
    /// An array of so many elements.
    Array(Type, u64),
    /// A vector of so many lanes.
    Vector(Type, u32),
    /// A tuple, which may be empty.
    Tuple,
    /// A pointer to a function that gives this type.
    Function(Type),
    /// The same, for one that takes further arguments.
    VariadicFunction(Type),
    /// The struct or union that this item declares.
    Record(Item),
    /// The enum that this item declares, and the integer type that holds it.
    Enum(Item, Type),
    /// A type parameter.
    Parameter(TypeClass),
}

impl Module {
    /// The item with this name, at the top of the module or among the members of `parent`. Of a library's items, only
    /// those that are `pub` are found.
    ///
    /// For a library or an instance this may declare an item, so call it from the thread that declares the others.
    pub fn find(&self, parent: Option<Item>, name: &str) -> Option<Item> {
        self.find_any(parent, name).filter(|item| self.is_visible(item.id))
    }

    /// The same, whether or not the item may be named.
    pub(crate) fn find_any(&self, parent: Option<Item>, name: &str) -> Option<Item> {
        let parent = self.scope_of(parent)?;
        let found = self.attempt(Blame::NOWHERE, || {
            let mut found = self.member_named(parent, name)?;
            // A type leads to one of the records that share it, and the member may have been declared in another.
            for twin in parent.some().map(|parent| self.twins(&self.tables.items[parent])).unwrap_or_default() {
                if found.is_none_or(|member| !self.is_visible(member)) {
                    found = self.member_named(twin, name)?.or(found);
                }
            }
            Ok(found)
        });
        self.settle_records();
        Some(self.item_handle(found??))
    }

    fn scope_of(&self, parent: Option<Item>) -> Option<ItemId> {
        parent.map_or(Some(ItemId::NONE), |parent| {
            self.attempt(Blame::NOWHERE, || self.item_head(parent).map(|_| parent.id))
        })
    }

    fn member_named(&self, parent: ItemId, name: &str) -> Outcome<Option<ItemId>> {
        let declared = self.tables.names.find(name).and_then(|name| self.state().scopes.get(&(parent, name)).copied());
        match parent
            .some()
            .map(|parent| &self.tables.items[parent])
            .filter(|head| declared.is_none() && head.is_linked())
        {
            None => Ok(declared),
            Some(head) if head.generic != ItemId::NONE => {
                self.member_named(head.generic, name)?.map(|member| self.member_of_instance(parent, member)).transpose()
            }
            Some(_) => {
                let mut found = None;
                self.on_linked(parent, || self.loader_of(parent).find(parent, name).map(|member| found = member));
                Ok(found)
            }
        }
    }

    pub(crate) fn is_visible(&self, item: ItemId) -> bool {
        let head = &self.tables.items[item];
        let is_own = !self.tables.items[head.generic.some().unwrap_or(item)].is_linked();
        let is_static = head.parent.some().is_some_and(|parent| self.tables.items[parent].kind == ItemKind::Function);
        is_own || head.is_pub && !is_static || matches!(head.kind, ItemKind::EnumMember | ItemKind::Library)
    }

    /// What [`Module::find`] can find in `parent`, in the order of declaration: the items of the module or of a library,
    /// the methods, properties and nested types of a record, or the members of an enum.
    pub fn members(&self, parent: Option<Item>) -> Vec<Item> {
        let members = self.scope_of(parent).and_then(|parent| self.attempt(Blame::NOWHERE, || self.member_ids(parent)));
        self.settle_records();
        members.into_iter().flatten().filter(|&item| self.is_visible(item)).map(|item| self.item_handle(item)).collect()
    }

    fn member_ids(&self, parent: ItemId) -> Outcome<Vec<ItemId>> {
        let mut members = Vec::new();
        match parent.some().map(|parent| &self.tables.items[parent]).filter(|head| head.is_linked()) {
            None => {
                members
                    .extend(self.state().scopes.iter().filter(|(key, _)| key.0 == parent).map(|(_, &member)| member));
                sort_by_key(&mut members, |member: &ItemId| member.index());
            }
            Some(head) if head.generic != ItemId::NONE => {
                return self
                    .member_ids(head.generic)?
                    .into_iter()
                    .map(|member| self.member_of_instance(parent, member))
                    .collect();
            }
            Some(_) => self.on_linked(parent, || self.loader_of(parent).members(parent).map(|found| members = found)),
        }
        Ok(members)
    }

    fn head(&self, item: Item) -> Option<&ItemHead> {
        self.attempt(Blame::NOWHERE, || self.item_head(item))
    }

    /// An item's own name, without those of the items around it. It is empty for an invalid item.
    pub fn item_name(&self, item: Item) -> &str {
        self.head(item).map_or("", |head| &self.tables.names[head.name])
    }

    /// What an item declares, unless it is invalid.
    pub fn item_kind(&self, item: Item) -> Option<ItemKind> {
        self.head(item).map(|head| head.kind)
    }

    /// The record, enum, function or library that an item is declared in.
    pub fn item_parent(&self, item: Item) -> Option<Item> {
        Some(self.item_handle(self.head(item)?.parent.some()?))
    }

    /// The generic item that this one is an instance of.
    pub fn item_generic(&self, item: Item) -> Option<Item> {
        Some(self.item_handle(self.head(item)?.generic.some()?))
    }

    /// The type parameters of a generic item, or the arguments of an instance, each under its parameter's name.
    pub fn type_arguments(&self, item: Item) -> Vec<Member<'_>> {
        let Some(head) = self.head(item) else { return Vec::new() };
        let parameters = self.tables.own_type_arguments(head.generic.some().unwrap_or(item.id));
        let named = |(parameter, argument): (&tables::Member, &tables::Member)| {
            let TypeKind::Parameter { name, .. } = self.tables.types.kind(parameter.ty) else {
                unreachable!("a parameter")
            };
            Member::new(&self.tables.names[name], self.type_handle(argument.ty))
        };
        parameters.iter().zip(self.tables.own_type_arguments(item.id)).map(named).collect()
    }

    /// The parameters of a function, with their names. Any other item has none.
    pub fn parameters(&self, function: Item) -> Vec<Member<'_>> {
        let head = self.head(function).filter(|head| head.kind == ItemKind::Function);
        head.map_or_else(Vec::new, |head| self.public_members(&self.tables.types.members(head.signature)[1..]))
    }

    /// The fields of a record, the elements of a tuple or the parameters of a function type.
    pub fn type_members(&self, ty: Type) -> Vec<Member<'_>> {
        let (Some(ty), types) = (self.attempt(Blame::NOWHERE, || self.type_id(ty)), &self.tables.types) else {
            return Vec::new();
        };
        self.public_members(match types.kind(ty) {
            TypeKind::Tuple(members) => types.members(members),
            TypeKind::Function { members, .. } => &types.members(members)[1..],
            _ => types.fields(ty),
        })
    }

    fn public_members(&self, members: &[tables::Member]) -> Vec<Member<'_>> {
        members.iter().map(|member| Member::new(&self.tables.names[member.name], self.type_handle(member.ty))).collect()
    }

    /// What kind of type this is, unless it is invalid.
    pub fn type_shape(&self, ty: Type) -> Option<TypeShape> {
        let (types, handle) = (&self.tables.types, |ty| self.type_handle(ty));
        Some(match types.kind(self.attempt(Blame::NOWHERE, || self.type_id(ty))?) {
            TypeKind::Bool => TypeShape::Bool,
            TypeKind::Integer { signed: true, bits } => TypeShape::Signed(bits),
            TypeKind::Integer { signed: false, bits } => TypeShape::Unsigned(bits),
            TypeKind::Float(format) => TypeShape::Float(format),
            TypeKind::Str => TypeShape::Str,
            TypeKind::Ptr => TypeShape::Ptr,
            TypeKind::Pointer { to, is_const: false } => TypeShape::Pointer(handle(to)),
            TypeKind::Pointer { to, is_const: true } => TypeShape::ConstPointer(handle(to)),
            TypeKind::Array { element, length } => TypeShape::Array(handle(element), length.into()),
            TypeKind::Vector { element, lanes } => TypeShape::Vector(handle(element), lanes),
            TypeKind::Tuple(_) => TypeShape::Tuple,
            TypeKind::Function { members, is_variadic, .. } => [TypeShape::Function, TypeShape::VariadicFunction]
                [usize::from(is_variadic)](handle(
                types.members(members)[0].ty,
            )),
            TypeKind::Record { item, .. } => TypeShape::Record(self.item_handle(item)),
            TypeKind::Enum { item, base } => TypeShape::Enum(self.item_handle(item), handle(base)),
            TypeKind::Parameter { class, .. } => TypeShape::Parameter(class),
        })
    }
}
