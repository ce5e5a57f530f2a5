//! Turns the rows of a library into items and types of a module, as they are needed.
//!
//! Nothing stored is trusted. It goes through the calls that a front end makes, and so through all their checks.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::digests::key_inside;
use super::imports::{Import, ImportId};
use super::module::Outcome;
use super::replay::{self, Resolver};
use super::stored::{
    self, DeclarationNumber, ItemNumber, Library, PlaceNumber, Reference, Shape, TraitsNumber, TypeNumber,
};
use super::tables::{self, ItemId, TypeId};
use super::{Declaration, FloatType, ItemKind, Member, Module, Signature, TraitSet, Type, TypeClass};
use crate::diag::source::Position;
use crate::support::table::{Id, descend, sort};
use crate::traits::{Places, Trait, TraitKind};

pub(super) struct Loader<'a> {
    module: &'a Module,
    import: ImportId,
    pub library: Library,
}

impl Module {
    /// For a library, or an item of one that is no instance.
    pub(super) fn loader_of(&self, item: ItemId) -> Loader<'_> {
        let import = self.links().stored[&item].import;
        self.loader(import)
    }

    fn loader(&self, import: ImportId) -> Loader<'_> {
        Loader { module: self, import, library: self.links().imports[import.index()].library.clone() }
    }
}

impl Loader<'_> {
    fn with_import<T>(&self, access: impl FnOnce(&mut Import) -> T) -> T {
        access(&mut self.module.links().imports[self.import.index()])
    }

    /// Loads a row once. One that needs itself is malformed.
    fn once<K: Copy + Eq + Hash, V: Copy>(
        &self,
        map: fn(&mut Import) -> &mut FxHashMap<K, Option<V>>,
        row: K,
        load: impl FnOnce() -> Outcome<V>,
    ) -> Outcome<V> {
        match self.with_import(|import| map(import).get(&row).copied()) {
            Some(Some(known)) => return Ok(known),
            Some(None) => {
                return Err(self.library.malformed("a row depends on itself, or on one that is invalid").into());
            }
            None => self.with_import(|import| map(import).insert(row, None)),
        };
        let loaded = descend(load)?;
        self.with_import(|import| map(import).insert(row, Some(loaded)));
        Ok(loaded)
    }

    fn number_of(&self, item: ItemId) -> Option<DeclarationNumber> {
        self.module.links().stored[&item].declaration
    }

    /// The member with this name, whether or not it is `pub`.
    pub fn find(&self, parent: ItemId, name: &str) -> Outcome<Option<ItemId>> {
        self.library.find(self.number_of(parent), name)?.map(|number| self.declaration(number)).transpose()
    }

    /// Those that are `pub`, or members of an enum, in the order that they were declared.
    pub fn members(&self, parent: ItemId) -> Outcome<Vec<ItemId>> {
        let mut members = Vec::new();
        for number in self.library.members(self.number_of(parent))? {
            let member = self.library.declaration(number)?;
            members
                .extend((member.is_pub || matches!(member.shape, Shape::EnumMember)).then_some((member.order, number)));
        }
        sort(&mut members);
        members.into_iter().map(|(_, number)| self.declaration(number)).collect()
    }

    pub fn declaration(&self, number: DeclarationNumber) -> Outcome<ItemId> {
        self.once(|import| &mut import.declarations, number, || self.declare(number))
    }

    fn declare(&self, number: DeclarationNumber) -> Outcome<ItemId> {
        let (module, row) = (self.module, self.library.declaration(number)?);
        let parent =
            row.parent.map_or_else(|| Ok(self.with_import(|import| import.item)), |parent| self.declaration(parent))?;
        let (outer, parameters) = (&module.tables.items[parent], self.types(&row.type_parameters)?);
        let mut declaration = Declaration::new(row.name).inside(module.item_handle(parent)).generic(&parameters);
        // The statics of a function may share a name.
        let unique =
            if outer.kind == ItemKind::Function { format!("{} {}", row.name, number.0) } else { row.name.to_owned() };
        declaration.key = key_inside(&module.tables, outer.key, &unique);
        declaration = declaration.at(row.place.map_or(Ok(Position::NONE), |place| self.add_places(vec![place]))?);
        declaration = self.traits(row.traits)?.map_or(declaration, |traits| declaration.traits(traits));
        declaration = if row.is_pub { declaration.public() } else { declaration };
        declaration = if row.is_extern { declaration.external() } else { declaration };
        let item = match &row.shape {
            Shape::Function(signature) => self.with_signature(signature, |signature| {
                module.settle_records();
                module.declare_function(declaration, &signature)
            })?,
            &Shape::Global(ty) => module.declare_global(declaration, self.ty(ty)?),
            &Shape::Constant(ty) => module.declare_constant(declaration, self.ty(ty)?),
            Shape::Struct(_) => module.declare_struct(declaration),
            Shape::Union(_) => module.declare_union(declaration),
            &Shape::Enum(base) => module.declare_enum(declaration, self.ty(base)?),
            Shape::EnumMember => module.declare_enum_member(module.item_handle(parent), declaration),
        };
        module.item_head(item)?;
        let mut links = module.links();
        links.stored.insert(item.id, super::imports::Stored { import: self.import, declaration: Some(number) });
        links.unsettled.extend(matches!(row.shape, Shape::Struct(Some(_)) | Shape::Union(Some(_))).then_some(item.id));
        Ok(item.id)
    }

    fn add_places(&self, places: Vec<stored::Place>) -> Outcome<Position> {
        Ok(self.module.state().sources.add_places(&self.library.header().source, places)?)
    }

    pub fn fields(&self, record: ItemId) -> Outcome<Vec<tables::Member>> {
        let number = self.number_of(record).expect("a record has a declaration");
        let (Shape::Struct(Some(fields)) | Shape::Union(Some(fields))) = self.library.declaration(number)?.shape else {
            unreachable!("only a record with fields is unsettled")
        };
        fields.iter().map(|field| self.module.member(&self.member(field)?, Places::FIELD)).collect()
    }

    pub fn define(&self, item: ItemId) -> Outcome<()> {
        let Some(number) = self.number_of(item) else { return Ok(()) };
        let Some(body) = self.library.declaration(number)?.body else { return Ok(()) };
        let (places, body) = self.library.body(body)?;
        let (count, start) = (places.len(), self.add_places(places)?);
        replay::build(self.module, item, &body, &mut BodyLoader { loader: self, start, count })
    }

    fn item(&self, number: ItemNumber) -> Outcome<ItemId> {
        self.once(
            |import| &mut import.references,
            number,
            || match self.library.reference(number)? {
                Reference::Own(declaration) => self.declaration(declaration),
                Reference::External { dependency, path, .. } => {
                    let other = self.module.loader(self.with_import(|import| import.dependencies[dependency as usize]));
                    other.declaration(other.library.find_path(&path)?.expect("importing has checked every dependency"))
                }
                Reference::Instance { generic, arguments } => {
                    let arguments: Vec<_> = self.types(&arguments)?.into_iter().map(Type::id).collect();
                    self.module.instance(self.item(generic)?, &arguments, 1)
                }
            },
        )
    }

    fn types(&self, numbers: &[TypeNumber]) -> Outcome<Vec<Type>> {
        numbers.iter().map(|&number| self.ty(number)).collect()
    }

    fn ty(&self, number: TypeNumber) -> Outcome<Type> {
        let make = || self.module.type_id(self.make_type(self.library.ty(number)?)?);
        self.once(|import| &mut import.types, number, make).map(|ty: TypeId| self.module.type_handle(ty))
    }

    fn make_type(&self, row: stored::Type<'_>) -> Outcome<Type> {
        let (module, unknown) =
            (self.module, |what: &str| self.library.malformed(&format!("a type has an unknown {what}")));
        Ok(match row {
            stored::Type::Bool => module.bool_type(),
            stored::Type::Signed(bits) => module.signed_type(bits),
            stored::Type::Unsigned(bits) => module.unsigned_type(bits),
            stored::Type::Float(name) => {
                module.float_type(FloatType::from_spelling(name).ok_or_else(|| unknown("format"))?)
            }
            stored::Type::Str => module.str_type(),
            stored::Type::Ptr => module.ptr_type(),
            stored::Type::Pointer(to) => module.pointer_type(self.ty(to)?),
            stored::Type::ConstPointer(to) => module.const_pointer_type(self.ty(to)?),
            stored::Type::Array(element, length) => module.array_type(self.ty(element)?, length.into()),
            stored::Type::Vector(element, lanes) => module.vector_type(self.ty(element)?, lanes),
            stored::Type::Tuple(elements) => module.tuple_type(&self.types(&elements)?),
            stored::Type::Function { signature, no_panic } => self.with_signature(&signature, |signature| {
                let promise = no_panic.then(|| module.traits(&[TraitKind::NoPanic.into()]));
                module.function_type(&promise.map_or(signature, |traits| signature.traits(traits)))
            })?,
            stored::Type::HirFunction { signature, no_panic } => self.with_signature(&signature, |signature| {
                let promises = [TraitKind::HirAbi.into(), TraitKind::NoPanic.into()];
                module.function_type(&signature.traits(module.traits(&promises[..=usize::from(no_panic)])))
            })?,
            stored::Type::Declared(item) => {
                let head = &module.tables.items[self.item(item)?];
                let is_type = matches!(head.kind, ItemKind::Struct | ItemKind::Union | ItemKind::Enum);
                module.type_handle(is_type.then_some(head.ty).ok_or_else(|| unknown("declaration"))?)
            }
            stored::Type::Parameter { name, class } => {
                module.type_parameter(name, TypeClass::from_spelling(class).ok_or_else(|| unknown("class"))?)
            }
        })
    }

    fn member<'row>(&self, row: &stored::Member<'row>) -> Outcome<Member<'row>> {
        let member = Member::new(row.name, self.ty(row.ty)?);
        Ok(self.traits(row.traits)?.map_or(member, |traits| member.traits(traits)))
    }

    fn with_signature<T>(&self, row: &stored::Signature<'_>, with: impl FnOnce(Signature<'_>) -> T) -> Outcome<T> {
        let parameters = row.parameters.iter().map(|parameter| self.member(parameter)).collect::<Outcome<Vec<_>>>()?;
        let signature = Signature::new(&parameters).result(self.member(&row.result)?);
        Ok(with(if row.is_variadic { signature.variadic() } else { signature }))
    }

    fn traits(&self, number: Option<TraitsNumber>) -> Outcome<Option<TraitSet>> {
        let Some(number) = number else { return Ok(None) };
        let decode = |row: &stored::Trait<'_>| row.decode().ok_or_else(|| self.library.malformed("a trait is unknown"));
        let traits: Vec<Trait> = self.library.traits(number)?.iter().map(decode).collect::<Result<_, _>>()?;
        Ok(Some(self.module.traits(&traits)))
    }
}

struct BodyLoader<'a> {
    loader: &'a Loader<'a>,
    /// The positions of the body's places.
    start: Position,
    count: usize,
}

impl Resolver for BodyLoader<'_> {
    fn ty(&mut self, number: TypeNumber) -> Outcome<TypeId> {
        self.loader.ty(number).map(Type::id)
    }

    fn item(&mut self, number: ItemNumber) -> Outcome<ItemId> {
        self.loader.item(number)
    }

    fn traits(&mut self, number: TraitsNumber) -> Outcome<TraitSet> {
        Ok(self.loader.traits(Some(number))?.unwrap_or(TraitSet::INVALID))
    }

    /// Vocabulary 1.0 had no such trait, and every call behaved so.
    fn traits_of_unknown_calls(&mut self) -> Option<TraitSet> {
        let Loader { module, library, .. } = self.loader;
        (library.header().vocabulary == (1, 0)).then(|| module.traits(&[TraitKind::ResumesPanic.into()]))
    }

    fn position(&mut self, place: PlaceNumber) -> Position {
        let index = (place.0 as usize).checked_sub(1).filter(|&index| index < self.count);
        index.map_or(Position::NONE, |index| self.start.advanced(index))
    }
}
