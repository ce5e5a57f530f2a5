//! Type parameters and instances.
//!
//! A generic item is built and checked once, with its parameters as types that allow only what their classes do. An
//! instance is another item, made by putting types in the parameters' places. A member of an instance is an instance of
//! the member, so every item is known by its generic and one list of arguments.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::module::{Blame, Failure, Outcome, Progress, fail};
use super::tables::{ItemHead, ItemId, KindSet, Member, MembersId, NameId, TypeId, TypeKind};
use super::{Item, ItemKind, Module, Type, TypeClass};
use crate::diag::{Code, Diagnostic};
use crate::support::limits::{MAX_INSTANCES, MAX_INSTANTIATION_DEPTH};
use crate::support::table::{Id, descend};
use crate::traits::TraitKind;

type Arguments = SmallVec<[TypeId; 4]>;

impl Module {
    /// A new type parameter, for [`Declaration::generic`](super::Declaration::generic).
    pub fn type_parameter(&self, name: &str, class: TypeClass) -> Type {
        let parameter =
            self.attempt(Blame::NOWHERE, || Ok(self.tables.types.new_parameter(self.tables.names.intern(name), class)));
        parameter.map_or(Type::INVALID, |id| self.type_handle(id))
    }

    /// `generic::<arguments>`. Equal arguments give the same item, and [`Module::find`] gives its members.
    ///
    /// This declares an item, so call it from the thread that declares the others.
    pub fn instantiate(&self, generic: Item, arguments: &[Type]) -> Item {
        self.instantiate_at(Blame::NOWHERE, generic, arguments)
    }

    pub(crate) fn instantiate_at(&self, blame: Blame, generic: Item, arguments: &[Type]) -> Item {
        let instance = self.attempt(blame, || {
            let (head, name) = (self.item_head(generic)?, || self.tables.qualified_name(generic.id));
            let origin = head.generic.some().unwrap_or(generic.id);
            let wanted = self.tables.own_type_arguments(origin);
            if wanted.is_empty() || self.tables.own_type_arguments(generic.id) != wanted {
                return fail(Code::InvalidType, format!("`{}` takes no type arguments", name()));
            } else if wanted.len() != arguments.len() {
                let (wanted, given, plural) = (wanted.len(), arguments.len(), if wanted.len() == 1 { "" } else { "s" });
                return fail(
                    Code::ArgumentCount,
                    format!("`{}` takes {wanted} type argument{plural}, but is given {given}", name()),
                );
            }
            let own = arguments.iter().map(|&argument| self.type_id(argument));
            let all: Arguments = self.arguments_of(head.parent).map(Ok).chain(own).collect::<Outcome<_>>()?;
            self.instance(origin, &all, 1)
        });
        self.settle_records();
        instance.map_or(Item::INVALID, |id| self.item_handle(id))
    }

    fn arguments_of(&self, item: ItemId) -> impl Iterator<Item = TypeId> {
        let list = item.some().map_or(MembersId::EMPTY, |item| self.tables.items[item].type_arguments);
        self.tables.types.members(list).iter().map(|member| member.ty)
    }

    /// What `member`, of the generic of `parent`, is in `parent`.
    pub(super) fn member_of_instance(&self, parent: ItemId, member: ItemId) -> Outcome<ItemId> {
        let own = self.tables.own_type_arguments(member).iter().map(|parameter| parameter.ty);
        self.instance(member, &self.arguments_of(parent).chain(own).collect::<Arguments>(), 1)
    }

    /// The type parameters of a new item, after those of the items around it.
    pub(super) fn parameters_in_scope(&self, head: &ItemHead, own: &[Type]) -> Outcome<MembersId> {
        use TraitKind::*;
        const SINGULAR: KindSet = KindSet::of(&[
            AliasOf,
            Binding,
            ExportC,
            FileAssembly,
            Finalize,
            Init,
            InlineOnly,
            Instance,
            LinkName,
            OnPanic,
            OnUncaught,
            Used,
            Weak,
        ]);
        let mut all: Arguments = self.arguments_of(head.parent).collect();
        for &parameter in own {
            let parameter = self.type_id(parameter)?;
            if !matches!(self.tables.types.kind(parameter), TypeKind::Parameter { .. }) || all.contains(&parameter) {
                return fail(
                    Code::InvalidType,
                    "each type parameter must come from `type_parameter`, and be used once",
                );
            }
            all.push(parameter);
        }
        if all.is_empty() {
            return Ok(MembersId::EMPTY);
        } else if !own.is_empty() && !matches!(head.kind, ItemKind::Function | ItemKind::Struct | ItemKind::Union) {
            return fail(Code::InvalidItem, "only a function, a struct or a union can have type parameters");
        }
        let traits = self.tables.traits.kinds(head.traits).intersection(SINGULAR);
        let singular = TraitKind::ALL.iter().find(|&&kind| traits.has(kind)).map(|kind| kind.name());
        match singular.or(head.is_extern.then_some("extern")).or((head.kind == ItemKind::Option).then_some("option")) {
            Some(word) => fail(Code::InvalidItem, format!("`{word}` needs one item, but a generic has many instances")),
            None => Ok(self.tables.types.list(all)),
        }
    }

    /// Checks that an item which is to be compiled mentions no type parameter. A generic item's stray parameter is found
    /// in its instances.
    #[inline]
    pub(super) fn within_scope(&self, head: &ItemHead, ty: TypeId) -> Outcome<()> {
        if self.tables.types.is_dependent(ty) && !self.tables.types.has_dependent(head.type_arguments) {
            let message = format!("`{}` mentions a type parameter outside its item", self.tables.describe_type(ty));
            return fail(Code::InvalidType, message);
        }
        Ok(())
    }

    /// The instance of `generic` with an argument for every parameter in its scope. `depth` instances lead to it.
    pub(super) fn instance(&self, generic: ItemId, arguments: &[TypeId], depth: u32) -> Outcome<ItemId> {
        let (types, original) = (&self.tables.types, self.tables.items[generic]);
        let type_arguments = types.list(arguments.iter().copied());
        if type_arguments == original.type_arguments {
            return Ok(generic);
        } else if let Some(&known) = self.links().instances.get(&(generic, type_arguments)) {
            return Ok(known);
        }
        self.check_instance(generic, arguments, depth)?;
        let outer = self.arguments_of(original.parent).count();
        let parent = if outer == 0 {
            original.parent
        } else {
            descend(|| self.instance(original.parent, &arguments[..outer], depth))?
        };
        let mut head = ItemHead { parent, generic, type_arguments, key: NameId::EMPTY, ..original };
        let mut substitution = Substitution::new(self, &head, depth);
        // The type that a record or an enum declares needs the item's number.
        match (head.kind, types.kind(original.ty)) {
            (ItemKind::Struct | ItemKind::Union, _) => head.ty = TypeId::UNIT,
            (ItemKind::Enum, TypeKind::Enum { base, .. }) => head.ty = substitution.ty(base)?,
            (ItemKind::Function, _) => {
                (head.ty, head.signature) = (substitution.ty(head.ty)?, substitution.members(head.signature)?);
            }
            _ => head.ty = substitution.ty(head.ty)?,
        }
        self.within_scope(&head, head.ty)?;
        head.key = self.links().digests.key_of_instance(&self.tables, &original, arguments);
        Ok(self.add_instance(head, depth))
    }

    fn add_instance(&self, mut head: ItemHead, depth: u32) -> ItemId {
        let (mut links, mut state) = (self.links(), self.state());
        if let Some(&known) = links.instances.get(&(head.generic, head.type_arguments)) {
            return known;
        }
        let item = ItemId::new(state.progress.len());
        match head.kind {
            ItemKind::Struct | ItemKind::Union => {
                head.ty =
                    self.declared_type(&head, TypeKind::Record { item, is_union: head.kind == ItemKind::Union }, item);
            }
            ItemKind::Enum => head.ty = self.declared_type(&head, TypeKind::Enum { item, base: head.ty }, item),
            _ => {}
        }
        self.tables.items.push(head);
        state.progress.push(Progress::Declared);
        links.instances.insert((head.generic, head.type_arguments), item);
        links.depths.insert(item, depth);
        links.unsettled.extend(matches!(head.kind, ItemKind::Struct | ItemKind::Union).then_some(item));
        item
    }

    fn check_instance(&self, generic: ItemId, arguments: &[TypeId], depth: u32) -> Outcome<()> {
        let (tables, name) = (&self.tables, || self.tables.qualified_name(generic));
        if tables.items[generic].generic != ItemId::NONE || self.arguments_of(generic).count() != arguments.len() {
            return fail(Code::ArgumentCount, format!("`{}` does not take these type arguments", name()));
        }
        for (parameter, &argument) in self.arguments_of(generic).zip(arguments) {
            let (TypeKind::Parameter { class, .. }, kind) = (tables.types.kind(parameter), tables.types.kind(argument))
            else {
                unreachable!("a generic's arguments are its parameters")
            };
            let fits = match class {
                TypeClass::Any => true,
                TypeClass::Number => kind.is_number(),
                TypeClass::Integer => kind.is_integer(),
                TypeClass::Float => kind.is_float(),
            };
            if !fits {
                let [parameter, argument] = [parameter, argument].map(|ty| tables.describe_type(ty));
                let message = format!(
                    "`{parameter}` of `{}` has the class `{}`, which `{argument}` is not in",
                    name(),
                    class.spelling()
                );
                return fail(Code::TypeMismatch, message);
            }
        }
        let mut links = self.links();
        let limit = match () {
            _ if links.has_run_away => return Err(Failure::Inherited),
            _ if depth > MAX_INSTANTIATION_DEPTH => format!("instantiation depth limit of {MAX_INSTANTIATION_DEPTH}"),
            _ if links.instances.len() >= MAX_INSTANCES => format!("limit of {MAX_INSTANCES} instances"),
            _ => return Ok(()),
        };
        links.has_run_away = true;
        let error =
            Diagnostic::error(Code::InstantiationLimit, format!("the generic `{}` is past the {limit}", name()));
        Err(error.with_remedy("a generic must not need itself with ever larger type arguments").into())
    }
}

/// Turns what a generic item mentions into what one of its instances does.
pub(super) struct Substitution<'a> {
    pub module: &'a Module,
    /// It starts with the parameters.
    known: FxHashMap<TypeId, TypeId>,
    depth: u32,
}

impl<'a> Substitution<'a> {
    pub fn new(module: &'a Module, instance: &ItemHead, depth: u32) -> Self {
        let arguments = module.tables.types.members(instance.type_arguments).iter().map(|member| member.ty);
        Substitution { module, known: module.arguments_of(instance.generic).zip(arguments).collect(), depth }
    }

    pub fn ty(&mut self, ty: TypeId) -> Outcome<TypeId> {
        let (module, types) = (self.module, &self.module.tables.types);
        if !types.is_dependent(ty) {
            return Ok(ty);
        } else if let Some(&known) = self.known.get(&ty) {
            return Ok(known);
        }
        let result = descend(|| match types.kind(ty) {
            TypeKind::Pointer { to, is_const } => module.compound(TypeKind::Pointer { to: self.ty(to)?, is_const }),
            TypeKind::Array { element, length } => {
                module.compound(TypeKind::Array { element: self.ty(element)?, length })
            }
            TypeKind::Vector { element, lanes } => module.vector_of(self.ty(element)?, lanes),
            TypeKind::Tuple(members) => module.compound(TypeKind::Tuple(self.members(members)?)),
            TypeKind::Function { members, is_variadic, no_panic, hir_abi } => {
                module.compound(TypeKind::Function { members: self.members(members)?, is_variadic, no_panic, hir_abi })
            }
            TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => Ok(module.tables.items[self.item(item)?].ty),
            _ => Ok(ty),
        })?;
        self.known.insert(ty, result);
        Ok(result)
    }

    pub fn member(&mut self, member: &Member) -> Outcome<Member> {
        let ty = self.ty(member.ty)?;
        self.module.traits_suit_type(member.traits, ty).map(|()| Member { ty, ..*member })
    }

    fn members(&mut self, members: MembersId) -> Outcome<MembersId> {
        let types = &self.module.tables.types;
        let members: SmallVec<[Member; 8]> =
            types.members(members).iter().map(|member| self.member(member)).collect::<Outcome<_>>()?;
        Ok(types.intern_members(&members))
    }

    pub fn item(&mut self, item: ItemId) -> Outcome<ItemId> {
        let (module, head) = (self.module, &self.module.tables.items[item]);
        if !module.tables.types.has_dependent(head.type_arguments) {
            return Ok(item);
        }
        let arguments: Arguments =
            module.arguments_of(item).map(|argument| self.ty(argument)).collect::<Outcome<_>>()?;
        module.instance(head.generic.some().unwrap_or(item), &arguments, self.depth + 1)
    }
}
