//! The calls that declare items.

use std::collections::HashSet;

use smallvec::SmallVec;

use super::module::{Blame, Outcome, Progress, fail};
use super::tables::{self, ItemHead, ItemId, MembersId, NameId, Placement, TraitSetId, TypeId, TypeKind};
use super::{Item, ItemKind, Module, TraitSet, Type};
use crate::diag::Code;
use crate::diag::source::Position;
use crate::support::limits::MAX_NESTING;
use crate::support::table::Id;
use crate::traits::{Places, TraitKind};

/// What every item has: `Declaration::new("area").public().inside(shape)`.
#[derive(Clone, Copy, Debug)]
pub struct Declaration<'a> {
    name: &'a str,
    parent: Option<Item>,
    traits: Option<TraitSet>,
    is_pub: bool,
    is_extern: bool,
    type_parameters: &'a [Type],
    position: Position,
    /// Only an item of a library has one.
    pub(super) key: NameId,
}

impl<'a> Declaration<'a> {
    /// A private item at the top of the module.
    pub fn new(name: &'a str) -> Self {
        Declaration {
            name,
            parent: None,
            traits: None,
            is_pub: false,
            is_extern: false,
            type_parameters: &[],
            position: Position::NONE,
            key: NameId::EMPTY,
        }
    }

    /// Makes it `pub`.
    #[must_use]
    pub fn public(self) -> Self {
        Declaration { is_pub: true, ..self }
    }

    /// Makes a function or a global `extern`: known to the system linker, and defined elsewhere unless it is here.
    #[must_use]
    pub fn external(self) -> Self {
        Declaration { is_extern: true, ..self }
    }

    /// Makes it a member of a record or an enum, or a static or constant of a function.
    #[must_use]
    pub fn inside(self, parent: Item) -> Self {
        Declaration { parent: Some(parent), ..self }
    }

    /// Makes a function, a struct or a union generic over these types, from [`Module::type_parameter`]. What is declared
    /// inside it may mention them too.
    #[must_use]
    pub fn generic(self, type_parameters: &'a [Type]) -> Self {
        Declaration { type_parameters, ..self }
    }

    /// Gives it traits.
    #[must_use]
    pub fn traits(self, traits: TraitSet) -> Self {
        Declaration { traits: Some(traits), ..self }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn at(self, position: Position) -> Self {
        Declaration { position, ..self }
    }
}

impl<'a> From<&'a str> for Declaration<'a> {
    fn from(name: &'a str) -> Self {
        Declaration::new(name)
    }
}

/// A field, a parameter or a result.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    name: &'a str,
    ty: Type,
    traits: Option<TraitSet>,
}

impl<'a> Member<'a> {
    /// A parameter's name may be empty.
    pub fn new(name: &'a str, ty: Type) -> Self {
        Member { name, ty, traits: None }
    }

    /// Gives it traits.
    #[must_use]
    pub fn traits(self, traits: TraitSet) -> Self {
        Member { traits: Some(traits), ..self }
    }

    /// Its name, which may be empty.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        self.ty
    }
}

impl From<Type> for Member<'_> {
    fn from(ty: Type) -> Self {
        Member::new("", ty)
    }
}

/// The parameters and result of a function or a function type.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    parameters: &'a [Member<'a>],
    result: Option<Member<'a>>,
    is_variadic: bool,
    traits: Option<TraitSet>,
    pub(super) position: Position,
}

impl<'a> Signature<'a> {
    /// A signature that gives nothing.
    pub fn new(parameters: &'a [Member<'a>]) -> Self {
        Signature { parameters, result: None, is_variadic: false, traits: None, position: Position::NONE }
    }

    /// Gives it a result: a [`Type`], or a [`Member`] that has traits.
    #[must_use]
    pub fn result(self, result: impl Into<Member<'a>>) -> Self {
        Signature { result: Some(result.into()), ..self }
    }

    /// Lets it take further arguments, as C's `...` does.
    #[must_use]
    pub fn variadic(self) -> Self {
        Signature { is_variadic: true, ..self }
    }

    /// The traits of a function type. Those of a function go on its [`Declaration`].
    #[must_use]
    pub fn traits(self, traits: TraitSet) -> Self {
        Signature { traits: Some(traits), ..self }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn at(self, position: Position) -> Self {
        Signature { position, ..self }
    }
}

impl Module {
    /// Declares a function. Unless it is external, define it with [`Module::builder`].
    pub fn declare_function<'a>(&self, declaration: impl Into<Declaration<'a>>, signature: &Signature<'_>) -> Item {
        self.declare(declaration.into(), ItemKind::Function, |head, _| {
            let kinds = self.tables.traits.kinds(head.traits);
            let (no_panic, hir_abi) = (kinds.has(TraitKind::NoPanic), kinds.has(TraitKind::HirAbi));
            (head.ty, head.signature) = self.signature_members(signature)?;
            if let TypeKind::Function { members, is_variadic, .. } = self.tables.types.kind(head.ty) {
                head.ty = self.tables.types.intern(TypeKind::Function { members, is_variadic, no_panic, hir_abi });
            }
            Ok(())
        })
    }

    /// Declares a global, which starts as zero unless it is given a value with [`Module::builder`].
    pub fn declare_global<'a>(&self, declaration: impl Into<Declaration<'a>>, ty: Type) -> Item {
        self.declare_value(declaration.into(), ItemKind::Global, ty)
    }

    /// Declares a constant. Give it its value with [`Module::builder`].
    pub fn declare_constant<'a>(&self, declaration: impl Into<Declaration<'a>>, ty: Type) -> Item {
        self.declare_value(declaration.into(), ItemKind::Constant, ty)
    }

    /// Declares an option: a constant whose value the configuration may override.
    pub fn declare_option<'a>(&self, declaration: impl Into<Declaration<'a>>, ty: Type) -> Item {
        self.declare_value(declaration.into(), ItemKind::Option, ty)
    }

    /// Declares a struct, which can be pointed to at once and used by value after [`Module::define_record`].
    pub fn declare_struct<'a>(&self, declaration: impl Into<Declaration<'a>>) -> Item {
        self.declare_record(declaration.into(), ItemKind::Struct)
    }

    /// Declares a union, which can be pointed to at once and used by value after [`Module::define_record`].
    pub fn declare_union<'a>(&self, declaration: impl Into<Declaration<'a>>) -> Item {
        self.declare_record(declaration.into(), ItemKind::Union)
    }

    /// Declares an enum that is held in the integer type `base`.
    pub fn declare_enum<'a>(&self, declaration: impl Into<Declaration<'a>>, base: Type) -> Item {
        self.declare(declaration.into(), ItemKind::Enum, |head, item| {
            let base = self.type_id(base)?;
            self.within_scope(head, base)?;
            if !self.tables.types.kind(base).is_integer() {
                let base = self.tables.describe_type(base);
                return fail(Code::InvalidType, format!("an enum is held in an integer type, not in `{base}`"));
            }
            head.ty = self.declared_type(head, TypeKind::Enum { item, base }, item);
            Ok(())
        })
    }

    /// Declares a member of an enum. Give it its value, of the enum's integer type, with [`Module::builder`].
    pub fn declare_enum_member<'a>(&self, of: Item, declaration: impl Into<Declaration<'a>>) -> Item {
        self.declare(declaration.into().inside(of), ItemKind::EnumMember, |head, _| {
            head.ty = self.item_head(of)?.ty;
            Ok(())
        })
    }

    /// Gives a struct or a union its fields. Each record that it holds by value must have been defined.
    pub fn define_record(&self, record: Item, fields: &[Member<'_>]) {
        let Some(head) = self.attempt(Blame::NOWHERE, || self.item_head(record)) else { return };
        self.attempt(Blame::item(record.id, head), || {
            if !matches!(head.kind, ItemKind::Struct | ItemKind::Union) || head.is_linked() {
                return fail(Code::InvalidItem, "only a struct or a union of this module can be given fields");
            }
            let fields = fields.iter().map(|field| self.member(field, Places::FIELD)).collect::<Outcome<Vec<_>>>()?;
            self.lay_out_record(record.id, &fields)
        });
        self.settle_records();
    }

    pub(super) fn lay_out_record(&self, record: ItemId, fields: &[tables::Member]) -> Outcome<()> {
        let (head, types, traits) = (&self.tables.items[record], &self.tables.types, &self.tables.traits);
        self.distinct_names(fields, "field")?;
        fields.iter().try_for_each(|field| self.complete(field.ty).and_then(|ty| self.within_scope(head, ty)))?;
        let is_packed = |set| traits.kinds(set).has(TraitKind::Packed);
        let min_align = |set| traits.integer(set, TraitKind::Align).map_or(1, |align| align as u64);
        let placement = |field: &tables::Member| Placement {
            is_packed: is_packed(head.traits) || is_packed(field.traits),
            min_align: min_align(field.traits),
        };
        if types.define_record(head.ty, fields, min_align(head.traits), placement).is_none() {
            if self.twins(head).len() > 1 {
                return self.match_fields(record, fields);
            }
            return fail(Code::DuplicateName, format!("`{}` is defined twice", &self.tables.names[head.name]));
        }
        let first = self.first_twin(head).unwrap_or(record);
        self.links().wake(first);
        self.within_limits(head.ty).map(drop)
    }

    pub(super) fn declared_type(&self, head: &ItemHead, kind: TypeKind, item: ItemId) -> TypeId {
        self.tables.types.declare(kind, item, self.tables.types.has_dependent(head.type_arguments))
    }

    /// The handle of an item of this module's tables.
    #[doc(hidden)]
    pub fn item_handle(&self, id: ItemId) -> Item {
        Item { owner: self.owner, id }
    }

    fn declare_value(&self, declaration: Declaration<'_>, kind: ItemKind, ty: Type) -> Item {
        self.declare(declaration, kind, |head, _| self.type_id(ty).map(|ty| head.ty = ty))
    }

    fn declare_record(&self, declaration: Declaration<'_>, kind: ItemKind) -> Item {
        self.declare(declaration, kind, |head, item| {
            head.ty = self.declared_type(head, TypeKind::Record { item, is_union: kind == ItemKind::Union }, item);
            Ok(())
        })
    }

    fn declare(
        &self,
        declaration: Declaration<'_>,
        kind: ItemKind,
        give_type: impl FnOnce(&mut ItemHead, ItemId) -> Outcome<()>,
    ) -> Item {
        let traits = declaration.traits.and_then(|set| self.trait_set_id(set).ok()).unwrap_or(TraitSetId::EMPTY);
        let declared = self.attempt(Blame { position: declaration.position, traits, item: ItemId::NONE }, || {
            let mut head = self.untyped_head(&declaration, kind)?;
            let twin = self.first_twin(&head);
            let mut state = self.state();
            // A function's statics follow the scopes of its blocks, so their names may repeat.
            let is_static =
                head.parent.some().is_some_and(|parent| self.tables.items[parent].kind == ItemKind::Function);
            if !is_static && state.scopes.contains_key(&(head.parent, head.name)) {
                return fail(Code::DuplicateName, format!("`{}` is declared twice", declaration.name));
            }
            let id = ItemId::new(state.progress.len());
            match twin.filter(|_| matches!(kind, ItemKind::Struct | ItemKind::Union)) {
                Some(twin) => head.ty = self.tables.items[twin].ty,
                None => give_type(&mut head, id)?,
            }
            self.match_twin(&head, twin)?;
            self.within_scope(&head, head.ty)?;
            state.scopes.reserve(1);
            self.tables.items.push(head);
            state.scopes.entry((head.parent, head.name)).or_insert(id);
            state.progress.push(Progress::Declared);
            drop(state);
            self.add_twin(id);
            Ok(id)
        });
        declared.map_or(Item::INVALID, |id| self.item_handle(id))
    }

    fn untyped_head(&self, declaration: &Declaration<'_>, kind: ItemKind) -> Outcome<ItemHead> {
        use ItemKind::{Constant, Enum, EnumMember, Function, Global, Struct, Union};
        if declaration.name.is_empty() || declaration.name.contains('\0') {
            return fail(Code::InvalidItem, "an item's name cannot be empty or hold a NUL");
        }
        if declaration.is_extern && !matches!(kind, Function | Global) {
            return fail(Code::InvalidItem, "only a function or a global can be `extern`");
        }
        if let Some(parent) = declaration.parent {
            let outer = self.item_head(parent)?;
            if outer.is_linked() && declaration.key == NameId::EMPTY {
                return fail(Code::InvalidItem, "nothing can be added to a library or to an instance");
            }
            let outer = outer.kind;
            let fits = match outer {
                Struct | Union => kind != EnumMember,
                Enum => kind == EnumMember,
                Function => matches!(kind, Constant | Global),
                ItemKind::Library => kind != EnumMember,
                _ => false,
            };
            if !fits {
                let (kind, outer) = (kind.spelling(), outer.spelling());
                return fail(Code::InvalidItem, format!("`{kind}` cannot be declared inside `{outer}`"));
            }
            let mut around = std::iter::successors(Some(parent.id), |&item| self.tables.items[item].parent.some());
            if matches!(kind, Struct | Union) && around.nth(MAX_NESTING as usize - 1).is_some() {
                let message = format!("this record is past the nesting limit of {MAX_NESTING} levels");
                return fail(Code::LimitExceeded, message);
            }
        }
        let place = match kind {
            Function => Places::FUNCTION,
            Global => Places::GLOBAL,
            Struct | Union => Places::RECORD,
            Enum => Places::ENUM,
            Constant | ItemKind::Option | EnumMember | ItemKind::Library => Places::CONSTANT,
        };
        let mut head = ItemHead {
            parent: declaration.parent.map_or(ItemId::NONE, Item::id),
            traits: self.placed_traits(declaration.traits, place)?,
            is_pub: declaration.is_pub,
            is_extern: declaration.is_extern,
            position: declaration.position,
            key: declaration.key,
            ..ItemHead::new(kind, self.tables.names.intern(declaration.name), TypeId::UNIT)
        };
        head.type_arguments = self.parameters_in_scope(&head, declaration.type_parameters)?;
        Ok(head)
    }

    /// The function type of a signature, and its members with their names and all their traits.
    pub(super) fn signature_members(&self, signature: &Signature<'_>) -> Outcome<(TypeId, MembersId)> {
        let (types, traits) = (&self.tables.types, &self.tables.traits);
        let result = Member { name: "", ..signature.result.unwrap_or(self.unit_type().into()) };
        let mut members = SmallVec::<[tables::Member; 8]>::from_slice(&[self.member(&result, Places::RESULT)?]);
        for parameter in signature.parameters {
            members.push(self.member(parameter, Places::PARAMETER)?);
        }
        self.distinct_names(&members, "parameter")?;
        for (index, member) in members.iter().enumerate() {
            let is_struct_result = traits.kinds(member.traits).has(TraitKind::StructResult);
            if is_struct_result && (index != 1 || members[0].ty != TypeId::UNIT) {
                return fail(
                    Code::InvalidTrait,
                    "`struct_result` goes on the first parameter of a function with no result",
                );
            }
        }
        let declared = types.intern_members(&members);
        for member in &mut members {
            let shaping = traits.filter(member.traits, TraitKind::shapes_calls);
            *member = tables::Member { traits: shaping, ..tables::Member::unnamed(member.ty) };
        }
        let kinds = traits.kinds(self.placed_traits(signature.traits, Places::FUNCTION_TYPE)?);
        let (no_panic, hir_abi) = (kinds.has(TraitKind::NoPanic), kinds.has(TraitKind::HirAbi));
        let members = types.intern_members(&members);
        Ok((
            self.compound(TypeKind::Function { members, is_variadic: signature.is_variadic, no_panic, hir_abi })?,
            declared,
        ))
    }

    pub(super) fn member(&self, member: &Member<'_>, place: Places) -> Outcome<tables::Member> {
        let (ty, traits) = (self.type_id(member.ty)?, self.placed_traits(member.traits, place)?);
        self.traits_suit_type(traits, ty)?;
        Ok(tables::Member { name: self.tables.names.intern(member.name), ty, traits })
    }

    /// Checks the traits that say something about a pointer or an integer.
    #[inline]
    pub(super) fn traits_suit_type(&self, traits: TraitSetId, ty: TypeId) -> Outcome<()> {
        use TraitKind::{AllocSize, ByValue, InRegisters, NoAlias, NoEscape, NonNull, Range, StructResult};
        for kind in self.tables.traits.rows(traits).iter().map(|row| row.kind()) {
            let subject = || self.tables.types.kind(ty);
            let needed = match kind {
                NoAlias | NoEscape | NonNull | ByValue | StructResult if !subject().is_pointer() => "a pointer",
                Range if !matches!(subject(), TypeKind::Integer { .. } | TypeKind::Enum { .. }) => "an integer",
                AllocSize if !subject().is_integer() => "an integer",
                InRegisters => {
                    self.has_few_parts(ty)?;
                    continue;
                }
                _ => continue,
            };
            let ty = self.tables.describe_type(ty);
            return fail(Code::MisplacedTrait, format!("`{}` describes {needed}, but this is `{ty}`", kind.name()));
        }
        Ok(())
    }

    fn distinct_names(&self, members: &[tables::Member], what: &str) -> Outcome<()> {
        let mut seen = HashSet::with_hasher(rustc_hash::FxBuildHasher);
        match members.iter().find(|member| member.name != NameId::EMPTY && !seen.insert(member.name)) {
            Some(member) => {
                fail(Code::DuplicateName, format!("the {what} `{}` is declared twice", &self.tables.names[member.name]))
            }
            None => Ok(()),
        }
    }
}
