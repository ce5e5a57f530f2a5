//! Brings libraries into a module, each once however many others need it, and checks that they still fit each other.

use rustc_hash::FxHashMap;

use super::digests::key_inside;
use super::module::{Blame, Outcome, Progress, fail};
use super::stored::{DeclarationNumber, ItemNumber, Library, Reference, TypeNumber};
use super::tables::{ItemHead, ItemId, NameId, TypeId};
use super::{Item, ItemKind, Module};
use crate::diag::{Code, Diagnostic};
use crate::support::table::{Id, descend};

crate::id! { pub(super) struct ImportId; }

/// A library as one module has it. In the maps, `None` is a row that is being loaded.
pub(super) struct Import {
    pub library: Library,
    pub item: ItemId,
    /// In the order of the library's own list.
    pub dependencies: Vec<ImportId>,
    pub declarations: FxHashMap<DeclarationNumber, Option<ItemId>>,
    pub references: FxHashMap<ItemNumber, Option<ItemId>>,
    pub types: FxHashMap<TypeNumber, Option<TypeId>>,
}

/// Where an item of a library came from. A library itself has no declaration.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub import: ImportId,
    pub declaration: Option<DeclarationNumber>,
}

impl Module {
    /// `import name;`. The result is the parent, for [`Module::find`] and [`Module::members`], of the `pub` items of a
    /// library that the module's context had when the module was made.
    pub fn import(&self, name: &str) -> Item {
        self.import_at(Blame::NOWHERE, name)
    }

    pub(crate) fn import_at(&self, blame: Blame, name: &str) -> Item {
        let imported = self.attempt(blame, || {
            let import = self.add_import(name, &mut vec![self.name().to_owned()])?;
            let item = self.links().imports[import.index()].item;
            if *self.state().scopes.entry((ItemId::NONE, self.tables.items[item].name)).or_insert(item) != item {
                return fail(Code::DuplicateName, format!("`{name}` is declared twice"));
            }
            Ok(item)
        });
        imported.map_or(Item::INVALID, |item| self.item_handle(item))
    }

    /// `chain` is the module and the libraries through which it needs this one.
    fn add_import(&self, name: &str, chain: &mut Vec<String>) -> Outcome<ImportId> {
        if chain.iter().any(|link| link == name) {
            return fail(
                Code::LibraryCycle,
                format!("`{name}` depends on itself, in a cycle: {} -> {name}", chain.join(" -> ")),
            );
        } else if let Some(known) = self.links().imports.iter().position(|import| import.library.name() == name) {
            return Ok(ImportId::new(known));
        }
        let found = self.links().available.iter().find(|library| library.name() == name).cloned();
        let library = found.ok_or_else(|| {
            let message = format!("the library `{name}` is missing, and `{}` depends on it", chain[chain.len() - 1]);
            Diagnostic::error(Code::MissingLibrary, message).with_remedy("add its `.vctlib` to the inputs")
        })?;
        chain.push(name.to_owned());
        let dependencies =
            library.header().dependencies.iter().map(|needed| descend(|| self.add_import(needed, chain)));
        let dependencies = dependencies.collect::<Outcome<Vec<_>>>()?;
        chain.pop();
        self.check_dependencies(&library, &dependencies)?;

        let head = ItemHead {
            key: key_inside(&self.tables, NameId::EMPTY, name),
            ..ItemHead::new(ItemKind::Library, self.tables.names.intern(name), TypeId::UNIT)
        };
        let (mut links, mut state) = (self.links(), self.state());
        let (import, item) = (ImportId::new(links.imports.len()), self.tables.items.push(head));
        state.progress.push(Progress::Declared);
        links.stored.insert(item, Stored { import, declaration: None });
        let (declarations, references, types) = Default::default();
        links.imports.push(Import { library: library.clone(), item, dependencies, declarations, references, types });
        drop((links, state));
        self.on_linked(item, || {
            let roots = library.header().roots.iter().map(|&root| self.loader_of(item).declaration(root));
            let roots = roots.collect::<Outcome<Vec<_>>>()?;
            self.links().roots.extend(roots);
            Ok(())
        });
        self.settle_records();
        Ok(import)
    }

    /// All that a library uses of the others is checked at once, so a mismatch shows whatever the module uses.
    fn check_dependencies(&self, library: &Library, dependencies: &[ImportId]) -> Outcome<()> {
        for number in library.references() {
            let Reference::External { dependency, path, fingerprint, value } = library.reference(number)? else {
                continue;
            };
            let import =
                dependencies.get(dependency as usize).ok_or_else(|| library.malformed("a dependency is not listed"))?;
            let other = self.links().imports[import.index()].library.clone();
            let problem = match other.find_path(&path)?.map(|found| other.declaration(found)).transpose()? {
                None => "is gone",
                Some(found) if found.fingerprint != fingerprint => "has changed",
                Some(found) if value.is_some_and(|value| value != found.value) => {
                    "has changed its value, which a type depends on"
                }
                Some(_) => continue,
            };
            let (file, name) = (library.file(), other.name());
            let message =
                format!("`{}` is incompatible with `{file}`: `{name}::{}` {problem}", other.file(), path.join("::"));
            return Err(Diagnostic::error(Code::IncompatibleLibrary, message)
                .with_remedy(format!("rebuild `{file}`"))
                .into());
        }
        Ok(())
    }

    /// The library that an item comes from, and its declaration there.
    pub(crate) fn stored_as(&self, item: ItemId) -> Option<(Library, Option<DeclarationNumber>)> {
        let links = self.links();
        let stored = links.stored.get(&item)?;
        Some((links.imports[stored.import.index()].library.clone(), stored.declaration))
    }

    /// Each library with each that it imports directly.
    pub(super) fn library_imports(&self) -> Vec<(ItemId, ItemId)> {
        let imports = &self.links().imports;
        let pairs = imports.iter().flat_map(|user| user.dependencies.iter().map(move |used| (user, used)));
        pairs.map(|(user, used)| (user.item, imports[used.index()].item)).collect()
    }

    /// The name and a hash of each library that the module has, directly or not.
    #[doc(hidden)]
    pub fn library_versions(&self) -> Vec<(String, u128)> {
        self.links().imports.iter().map(|import| (import.library.name().to_owned(), import.library.hash())).collect()
    }
}
