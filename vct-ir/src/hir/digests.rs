//! Hashes of types and items that are the same in every module, and the linker names that are made from them.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::ItemKind;
use super::tables::{ItemHead, ItemId, Member, NameId, Tables, TypeId, TypeKind};
use crate::support::table::{descend, sort};
use crate::traits::TraitKind;

/// A longer key ends in a hash instead.
const LONGEST_KEY: usize = 200;

#[derive(Clone, Copy)]
struct Digest {
    hash: u128,
    /// Whether no other module can name it.
    is_local: bool,
}

#[derive(Default)]
pub(crate) struct Digests(FxHashMap<TypeId, Digest>);

impl Digests {
    pub fn of_type(&mut self, tables: &Tables, ty: TypeId) -> u128 {
        self.ty(tables, ty).hash
    }

    pub fn of_item(&mut self, tables: &Tables, item: ItemId) -> u128 {
        self.item(tables, item).hash
    }

    /// Names, types and the traits that place or pass them.
    pub fn of_members(&mut self, tables: &Tables, members: &[Member]) -> u128 {
        self.combine(tables, "members", members).hash
    }

    fn ty(&mut self, tables: &Tables, ty: TypeId) -> Digest {
        if let Some(&known) = self.0.get(&ty) {
            return known;
        }
        let mut around = |label: String, inner| self.combine(tables, &label, &[Member::unnamed(inner)]);
        let digest = match tables.types.kind(ty) {
            TypeKind::Pointer { to, is_const } => around(format!("pointer {is_const}"), to),
            TypeKind::Array { element, length } => around(format!("array {length}"), element),
            TypeKind::Vector { element, lanes } => around(format!("vector {lanes}"), element),
            TypeKind::Tuple(members) => self.combine(tables, "tuple", tables.types.members(members)),
            TypeKind::Function { members, is_variadic, no_panic, hir_abi } => {
                let abi = if hir_abi { " hir_abi" } else { "" };
                self.combine(tables, &format!("fn {is_variadic} {no_panic}{abi}"), tables.types.members(members))
            }
            TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => self.item(tables, item),
            TypeKind::Parameter { name, class, .. } => {
                self.combine(tables, &format!("parameter {} {}", class.spelling(), &tables.names[name]), &[])
            }
            _ => self.combine(tables, &tables.describe_type(ty), &[]),
        };
        self.0.insert(ty, digest);
        digest
    }

    fn item(&mut self, tables: &Tables, item: ItemId) -> Digest {
        if let Some(key) = tables.traits.text(tables.items[item].traits, TraitKind::Instance) {
            return self.combine(tables, &format!("instance {}", &tables.names[key]), &[]);
        }
        let path = tables.lineage(item).map(|item| &tables.items[item]);
        let (mut label, mut is_local) = ("item".to_owned(), true);
        for head in path {
            label.extend(["\0", &tables.names[head.name]]);
            is_local &= head.kind != ItemKind::Library;
        }
        let digest = self.combine(tables, &label, tables.types.members(tables.items[item].type_arguments));
        Digest { is_local: is_local || digest.is_local, ..digest }
    }

    fn combine(&mut self, tables: &Tables, label: &str, members: &[Member]) -> Digest {
        let (mut parts, mut is_local) = (Vec::new(), false);
        for member in members {
            let part = descend(|| self.ty(tables, member.ty));
            parts.push((part.hash, member));
            is_local |= part.is_local;
        }
        let mut hasher = Xxh3::new();
        hasher.update(label.as_bytes());
        for (hash, member) in parts {
            hasher.update(&hash.to_le_bytes());
            hasher.update(
                format!("{}\0{}\0", &tables.names[member.name], binding_traits(tables, member.traits)).as_bytes(),
            );
        }
        Digest { hash: hasher.digest128(), is_local }
    }

    /// Empty unless the generic and all its arguments come from libraries.
    pub(super) fn key_of_instance(&mut self, tables: &Tables, generic: &ItemHead, arguments: &[TypeId]) -> NameId {
        let mut key = tables.names[generic.key].to_owned();
        for &argument in arguments {
            if generic.key == NameId::EMPTY || self.ty(tables, argument).is_local {
                return NameId::EMPTY;
            }
            match tables.describe_type(argument) {
                name if argument.is_fixed() && name.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                    write!(key, "..{name}")
                }
                _ => write!(key, "..{:032x}", self.of_type(tables, argument)),
            }
            .expect("a string takes any text");
        }
        intern_key(tables, key)
    }
}

/// The traits that code which uses a declaration depends on, as text.
pub(crate) fn binding_traits(tables: &Tables, traits: super::tables::TraitSetId) -> String {
    use TraitKind::{Align, NoReturn, Packed};
    let binds = |kind: TraitKind| kind.shapes_calls() || matches!(kind, Align | NoReturn | Packed);
    let spell = |kind: TraitKind| {
        let arguments = tables.traits.arguments(traits, kind).unwrap_or_default().iter();
        arguments.fold(kind.name().to_owned(), |text, argument| format!("{text} {}", argument.integer()))
    };
    let mut words: Vec<_> =
        tables.traits.rows(traits).iter().map(|row| row.kind()).filter(|&kind| binds(kind)).map(spell).collect();
    sort(&mut words);
    words.join(",")
}

/// The key of the item `name` inside the one whose key is `outer`.
pub(super) fn key_inside(tables: &Tables, outer: NameId, name: &str) -> NameId {
    let mut key = if outer == NameId::EMPTY { "vct.".to_owned() } else { format!("{}.", &tables.names[outer]) };
    push_linker_safe(&mut key, name.as_bytes());
    intern_key(tables, key)
}

/// Spells any name, one to one, in characters that every assembler takes.
pub fn push_linker_safe(symbol: &mut String, name: &[u8]) {
    for &byte in name {
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            symbol.push(byte.into());
        } else {
            write!(symbol, "${byte:02x}").expect("a string takes any text");
        }
    }
}

fn intern_key(tables: &Tables, key: String) -> NameId {
    if key.len() <= LONGEST_KEY {
        return tables.names.intern(&key);
    }
    tables.names.intern(&format!("{}...{:032x}", &key[..LONGEST_KEY / 2], xxh3_128(key.as_bytes())))
}
