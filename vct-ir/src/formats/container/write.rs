//! Writes a module as a library.
//!
//! Rows are numbered as a walk over the sorted declarations meets them, never by an id in memory, so equal modules give
//! equal bytes.

use std::path::Path;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::select::{Selection, select};
use crate::config::Config;
use crate::diag::Diagnostics;
use crate::diag::source::{Position, input_too_large};
use crate::formats::text::options;
use crate::hir::stored::flatten::{Numbering, flatten};
use crate::hir::stored::frame::{Kind, encode};
use crate::hir::stored::library::write_table;
use crate::hir::stored::{
    self, BodyNumber, DeclarationNumber, ItemNumber, Place, PlaceNumber, Reference, Shape, TABLES, Table, TraitsNumber,
    TypeNumber,
};
use crate::hir::tables::{ItemId, Member, MembersId, Snapshot, Tables, TraitSetId, TypeId, TypeKind};
use crate::hir::{Digests, ItemKind, Module, binding_traits};
use crate::support::limits::MAX_INPUT_BYTES;
use crate::support::table::{descend, sort_by_key};
use crate::traits::VOCABULARY_VERSION;

/// Returns the library's bytes, and the warnings.
pub fn write_library(module: &Module, config: &Config) -> Result<(Vec<u8>, Diagnostics), Diagnostics> {
    let mut snapshot = module.snapshot()?;
    options::bind(&mut snapshot, config)?;
    let Selection { kept, roots, warnings } = select(&snapshot, config)?;
    let sorted = sort(&snapshot, &kept);
    let mut writer = Writer {
        module,
        snapshot: &snapshot,
        dependencies: snapshot.items().filter(|&item| snapshot.head(item).kind == ItemKind::Library).collect(),
        declarations: sorted.iter().copied().zip((0..).map(DeclarationNumber)).collect(),
        rows: Default::default(),
        references: FxHashMap::default(),
        types: FxHashMap::default(),
        traits: FxHashMap::default(),
        places: Vec::new(),
        digests: Digests::default(),
    };
    for &item in &sorted {
        let row = encode(&writer.declaration(item, kept.partition_point(|&other| other < item) as u32));
        writer.add(Table::Declarations, row);
    }
    for &item in snapshot.used_in_types.iter().filter(|&&item| snapshot.head(item).is_linked()) {
        writer.item(item);
        writer.ty(snapshot.head(item).ty);
    }
    let source = snapshot.sources.own_file().and_then(|(path, _)| Path::new(path).file_name()?.to_str());
    let header = stored::Header {
        name: snapshot.name.to_owned(),
        target: snapshot.tables.target.triple().to_owned(),
        vocabulary: VOCABULARY_VERSION,
        source: source.unwrap_or_default().to_owned(),
        dependencies: writer
            .dependencies
            .iter()
            .map(|&item| snapshot.tables.names[snapshot.head(item).name].to_owned())
            .collect(),
        roots: roots.iter().map(|root| writer.declarations[root]).collect(),
    };
    writer.add(Table::Header, encode(&header));
    let mut contents = Vec::new();
    writer.rows.iter().for_each(|rows| write_table(rows, &mut contents));
    let bytes = Kind::Library.seal(&contents);
    if bytes.len() > MAX_INPUT_BYTES { Err(input_too_large(snapshot.name).into()) } else { Ok((bytes, warnings)) }
}

/// Level by level, so that the order is that of each item's parent and then its name.
fn sort(module: &Snapshot<'_>, kept: &[ItemId]) -> Vec<ItemId> {
    let mut members: FxHashMap<ItemId, Vec<ItemId>> = FxHashMap::default();
    kept.iter().for_each(|&item| members.entry(module.head(item).parent).or_default().push(item));
    let (mut sorted, mut parent) = (Vec::new(), Some(ItemId::NONE));
    for next in 0.. {
        let Some(current) = parent else { break };
        let mut level = members.remove(&current).unwrap_or_default();
        sort_by_key(&mut level, |&item| &module.tables.names[module.head(item).name]);
        sorted.extend(level);
        parent = sorted.get(next).copied();
    }
    sorted
}

struct Writer<'a> {
    module: &'a Module,
    snapshot: &'a Snapshot<'a>,
    dependencies: Vec<ItemId>,
    declarations: FxHashMap<ItemId, DeclarationNumber>,
    rows: [Vec<Vec<u8>>; TABLES],
    references: FxHashMap<ItemId, ItemNumber>,
    types: FxHashMap<TypeId, TypeNumber>,
    traits: FxHashMap<TraitSetId, TraitsNumber>,
    /// Those of the body that is being written.
    places: Vec<Place>,
    digests: Digests,
}

impl<'a> Writer<'a> {
    fn add(&mut self, table: Table, row: Vec<u8>) -> u32 {
        self.rows[table as usize].push(row);
        self.rows[table as usize].len() as u32 - 1
    }

    fn place_of(&self, position: Position) -> Option<Place> {
        self.snapshot.sources.locate(position).map(|location| (location.line(), location.column()))
    }

    fn declaration(&mut self, item: ItemId, order: u32) -> stored::Declaration<'a> {
        let (tables, head) = (self.snapshot.tables, self.snapshot.head(item));
        let has_fields = tables.types.try_layout(head.ty).is_some();
        let shape = match (head.kind, tables.types.kind(head.ty)) {
            (ItemKind::Function, TypeKind::Function { is_variadic, .. }) => {
                Shape::Function(self.signature(head.signature, is_variadic))
            }
            (ItemKind::Global, _) => Shape::Global(self.ty(head.ty)),
            (ItemKind::Struct, _) => Shape::Struct(has_fields.then(|| self.members(tables.types.fields(head.ty)))),
            (ItemKind::Union, _) => Shape::Union(has_fields.then(|| self.members(tables.types.fields(head.ty)))),
            (ItemKind::Enum, TypeKind::Enum { base, .. }) => Shape::Enum(self.ty(base)),
            (ItemKind::EnumMember, _) => Shape::EnumMember,
            _ => Shape::Constant(self.ty(head.ty)),
        };
        let definition = self.snapshot.definition(item);
        let body = definition.map(|definition| {
            let body = flatten(&tables.types, &definition.body, self);
            let row = encode(&(std::mem::take(&mut self.places), body));
            BodyNumber(self.add(Table::Bodies, row))
        });
        let value =
            definition.filter(|_| matches!(shape, Shape::Constant(_) | Shape::EnumMember)).map_or(0, |definition| {
                xxh3_64(&encode(&flatten(&tables.types, &definition.body, &mut ByContent(tables, &mut self.digests))))
            });
        stored::Declaration {
            parent: head.parent.some().map(|parent| self.declarations[&parent]),
            name: &tables.names[head.name],
            order,
            is_pub: head.is_pub,
            is_extern: head.is_extern,
            traits: self.optional_traits(head.traits),
            place: self.place_of(head.position),
            type_parameters: tables.own_type_arguments(item).iter().map(|parameter| self.ty(parameter.ty)).collect(),
            shape,
            body,
            fingerprint: self.fingerprint(item),
            value,
        }
    }

    /// A record's is shallow. What depends on a record lists the records in it too.
    fn fingerprint(&mut self, item: ItemId) -> u64 {
        let (tables, head, digests) = (self.snapshot.tables, self.snapshot.head(item), &mut self.digests);
        let kind = if head.kind == ItemKind::Option { ItemKind::Constant } else { head.kind };
        let inside = match (kind, tables.types.kind(head.ty)) {
            (ItemKind::Enum, TypeKind::Enum { base, .. }) => digests.of_type(tables, base),
            (ItemKind::Struct | ItemKind::Union, _) => digests.of_members(tables, tables.types.fields(head.ty)),
            _ => digests.of_type(tables, head.ty),
        };
        let traits = binding_traits(tables, head.traits);
        xxh3_64(&encode(&(kind.spelling(), head.is_pub, digests.of_item(tables, item), inside, traits)))
    }

    fn optional_traits(&mut self, set: TraitSetId) -> Option<TraitsNumber> {
        (set != TraitSetId::EMPTY).then(|| self.traits(set))
    }

    fn members(&mut self, members: &[Member]) -> Vec<stored::Member<'a>> {
        let names = &self.snapshot.tables.names;
        let store = |member: &Member| stored::Member {
            name: &names[member.name],
            ty: self.ty(member.ty),
            traits: self.optional_traits(member.traits),
        };
        members.iter().map(store).collect()
    }

    fn signature(&mut self, members: MembersId, is_variadic: bool) -> stored::Signature<'a> {
        let mut parameters = self.members(self.snapshot.tables.types.members(members));
        stored::Signature { result: parameters.remove(0), parameters, is_variadic }
    }

    fn reference(&mut self, item: ItemId) -> Reference<'a> {
        let (tables, head) = (self.snapshot.tables, self.snapshot.head(item));
        if let Some(generic) = head.generic.some() {
            let arguments =
                tables.types.members(head.type_arguments).iter().map(|argument| self.ty(argument.ty)).collect();
            return Reference::Instance { generic: self.item(generic), arguments };
        }
        let Some((library, Some(number))) = self.module.stored_as(item) else {
            return Reference::Own(self.declarations[&item]);
        };
        let declaration = library.declaration(number).expect("it has been loaded");
        let mut path: Vec<_> = tables.lineage(item).collect();
        let home = path.pop().and_then(|home| self.dependencies.iter().position(|&other| other == home));
        Reference::External {
            dependency: home.expect("every library is a dependency") as u32,
            path: path.iter().rev().map(|&item| &tables.names[tables.items[item].name]).collect(),
            fingerprint: declaration.fingerprint,
            value: self.snapshot.used_in_types.contains(&item).then_some(declaration.value),
        }
    }

    fn type_row(&mut self, ty: TypeId) -> stored::Type<'a> {
        let tables = self.snapshot.tables;
        match tables.types.kind(ty) {
            TypeKind::Bool => stored::Type::Bool,
            TypeKind::Integer { signed: true, bits } => stored::Type::Signed(bits),
            TypeKind::Integer { signed: false, bits } => stored::Type::Unsigned(bits),
            TypeKind::Float(format) => stored::Type::Float(format.spelling()),
            TypeKind::Str => stored::Type::Str,
            TypeKind::Ptr => stored::Type::Ptr,
            TypeKind::Pointer { to, is_const: false } => stored::Type::Pointer(self.ty(to)),
            TypeKind::Pointer { to, is_const: true } => stored::Type::ConstPointer(self.ty(to)),
            TypeKind::Array { element, length } => stored::Type::Array(self.ty(element), length),
            TypeKind::Vector { element, lanes } => stored::Type::Vector(self.ty(element), lanes),
            TypeKind::Tuple(members) => {
                stored::Type::Tuple(tables.types.members(members).iter().map(|member| self.ty(member.ty)).collect())
            }
            TypeKind::Function { members, is_variadic, no_panic, hir_abi: true } => {
                stored::Type::HirFunction { signature: self.signature(members, is_variadic), no_panic }
            }
            TypeKind::Function { members, is_variadic, no_panic, hir_abi: false } => {
                stored::Type::Function { signature: self.signature(members, is_variadic), no_panic }
            }
            TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => stored::Type::Declared(self.item(item)),
            TypeKind::Parameter { name, class, .. } => {
                stored::Type::Parameter { name: &tables.names[name], class: class.spelling() }
            }
        }
    }
}

impl Numbering for Writer<'_> {
    fn ty(&mut self, ty: TypeId) -> TypeNumber {
        if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        let number = TypeNumber(self.add(Table::Types, Vec::new()));
        self.types.insert(ty, number);
        descend(|| {
            self.rows[Table::Types as usize][number.0 as usize] = encode(&self.type_row(ty));
            self.snapshot.tables.types.fields(ty).iter().for_each(|field| _ = self.ty(field.ty));
        });
        number
    }

    fn item(&mut self, item: ItemId) -> ItemNumber {
        if let Some(&known) = self.references.get(&item) {
            return known;
        }
        let number = ItemNumber(self.add(Table::References, Vec::new()));
        self.references.insert(item, number);
        self.rows[Table::References as usize][number.0 as usize] = encode(&self.reference(item));
        number
    }

    fn traits(&mut self, set: TraitSetId) -> TraitsNumber {
        if let Some(&known) = self.traits.get(&set) {
            return known;
        }
        let traits = self.snapshot.tables.traits.decode(&self.snapshot.tables.names, set);
        let number = TraitsNumber(
            self.add(Table::Traits, encode(&traits.iter().map(stored::Trait::encode).collect::<Vec<_>>())),
        );
        self.traits.insert(set, number);
        number
    }

    fn place(&mut self, position: Position) -> PlaceNumber {
        let Some(place) = self.place_of(position) else { return PlaceNumber(0) };
        if self.places.last() != Some(&place) {
            self.places.push(place);
        }
        PlaceNumber(self.places.len() as u32)
    }
}

/// Numbers that stay the same when the rest of the library changes.
struct ByContent<'a>(&'a Tables, &'a mut Digests);

impl Numbering for ByContent<'_> {
    fn ty(&mut self, ty: TypeId) -> TypeNumber {
        TypeNumber(self.1.of_type(self.0, ty) as u32)
    }

    fn item(&mut self, item: ItemId) -> ItemNumber {
        ItemNumber(self.1.of_item(self.0, item) as u32)
    }

    fn traits(&mut self, _: TraitSetId) -> TraitsNumber {
        TraitsNumber(0)
    }

    fn place(&mut self, _: Position) -> PlaceNumber {
        PlaceNumber(0)
    }
}
