//! Decides what a library exports, and under which names. Thunks and the header both follow this one list.

use rustc_hash::FxHashMap;
use vct_ir::config::Config;
use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{ItemId, Snapshot, TypeId, TypeKind};
use vct_ir::support::table::{Id, sort_by_key};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Facts, SymbolKind};

use super::identifiers::{self, is_reserved, is_standard};
use super::spelling::Speller;
use super::target_of;
use crate::lower::Outline;

/// What follows the prefix in the names that every header has.
pub(super) const OWN_NAMES: [&str; 6] = ["instance", "create", "destroy", "last_error", "ASSERT", "ALIGNOF"];

pub(super) struct Interface {
    /// With its underscore.
    pub prefix: String,
    pub exports: Vec<Export>,
    pub bindings: Vec<Binding>,
}

pub(super) struct Export {
    pub item: ItemId,
    pub name: String,
}

pub(super) struct Binding {
    pub item: ItemId,
    pub setter: String,
    pub getter: String,
}

/// What has a name already.
#[derive(Clone, Copy)]
enum Holder {
    Library,
    Export(ItemId),
    /// A symbol that keeps its name for the linker.
    Foreign(ItemId),
}

struct Selector<'a> {
    module: &'a Snapshot<'a>,
    outline: &'a Outline,
    speller: Speller<'a>,
    prefix: &'a str,
    holders: FxHashMap<String, Holder>,
}

/// Why something cannot be exported.
struct Refusal {
    code: Code,
    reason: String,
    rival: Option<ItemId>,
}

impl Refusal {
    fn of_form(reason: String) -> Refusal {
        Refusal { code: Code::NotExportable, reason, rival: None }
    }
}

impl Interface {
    pub fn select(
        module: &Snapshot<'_>,
        outline: &Outline,
        config: &Config,
        warnings: &mut Diagnostics,
    ) -> Result<Interface, Diagnostics> {
        let prefix = identifiers::prefix(config.library_prefix(), module.name)?;
        let mut selector = Selector::new(module, outline, &prefix);
        let (mut exports, mut bindings, mut errors) = (Vec::new(), Vec::new(), Diagnostics::new());
        let mut refuse = |item, refusal: Refusal| {
            let message = format!("`{}` cannot be exported: {}", module.tables.qualified_name(item), refusal.reason);
            errors.push(refusal.locate(module, item, Diagnostic::error(refusal.code, message)));
        };
        for item in module.items() {
            if is_marked(module, item, TraitKind::ExportC) {
                selector.function(item).map_or_else(|refusal| refuse(item, refusal), |it| exports.push(it));
            } else if is_marked(module, item, TraitKind::Binding) {
                selector.binding(item).map_or_else(|refusal| refuse(item, refusal), |it| bindings.push(it));
            }
        }
        for item in module.generic_functions().filter(|_| config.library_exports_all()) {
            let message = format!("`{}` is skipped: it is generic", module.tables.qualified_name(item));
            let head = &module.tables.items[item];
            warnings.extend(head.is_pub.then(|| {
                Diagnostic::warning(Code::SkippedExport, message).at(module.locate(head.traits, head.position))
            }));
        }
        for item in module.items().filter(|&item| is_offered(module, item, config)) {
            match selector.function(item) {
                Ok(export) => exports.push(export),
                Err(refusal) => {
                    let message = format!("`{}` is skipped: {}", module.tables.qualified_name(item), refusal.reason);
                    warnings.push(refusal.locate(module, item, Diagnostic::warning(Code::SkippedExport, message)));
                }
            }
        }
        errors.extend(OWN_NAMES.into_iter().filter_map(|name| selector.clash_with_own(name)));
        sort_by_key(&mut exports, |export| export.item);
        if errors.is_empty() { Ok(Interface { prefix, exports, bindings }) } else { Err(errors) }
    }

    /// Every name that is not a type's or an enum member's.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let accessors = self.bindings.iter().flat_map(|binding| [&binding.setter, &binding.getter]);
        let chosen = self.exports.iter().map(|export| &export.name).chain(accessors).cloned();
        OWN_NAMES.into_iter().map(|name| self.name(name)).chain(chosen)
    }

    pub fn name(&self, rest: &str) -> String {
        [&self.prefix, rest].concat()
    }
}

/// What a module that is no library would export if it were one, under the names that the linker sees.
pub(crate) fn plain_exports(module: &Snapshot<'_>, outline: &Outline, config: &Config) -> Vec<(ItemId, String)> {
    let mut selector = Selector::new(module, outline, "");
    let is_exported = |&item: &ItemId| {
        is_marked(module, item, TraitKind::ExportC)
            || is_offered(module, item, config) && selector.check_function(item).is_ok()
    };
    let symbol = |item: ItemId| (item, outline.program.symbol(outline.columns.symbols[item.index()]).name.to_string());
    module.items().filter(is_exported).map(symbol).collect()
}

pub(super) fn is_marked(module: &Snapshot<'_>, item: ItemId, kind: TraitKind) -> bool {
    module.tables.traits.find(module.head(item).traits, kind).is_some()
}

/// Whether `-lib-export-all` adds the item, if it can.
fn is_offered(module: &Snapshot<'_>, item: ItemId, config: &Config) -> bool {
    let head = module.head(item);
    config.library_exports_all()
        && head.kind == ItemKind::Function
        && head.is_pub
        && !is_marked(module, item, TraitKind::ExportC)
}

impl Refusal {
    fn locate(&self, module: &Snapshot<'_>, item: ItemId, diagnostic: Diagnostic) -> Diagnostic {
        let diagnostic = diagnostic.at(module.locate_item(item));
        match self.rival {
            Some(rival) => diagnostic.with_note("the other is here", module.locate_item(rival)),
            None => diagnostic,
        }
    }
}

impl<'a> Selector<'a> {
    fn new(module: &'a Snapshot<'a>, outline: &'a Outline, prefix: &'a str) -> Self {
        let mut holders: FxHashMap<_, _> =
            OWN_NAMES.map(|name| ([prefix, name].concat(), Holder::Library)).into_iter().collect();
        for (item, symbol) in module.items().zip(&outline.program.symbols) {
            let is_elsewhere = match &symbol.kind {
                SymbolKind::Function { .. } => module.definition(item).is_none(),
                SymbolKind::Variable { data, .. } => data.is_none(),
                SymbolKind::Alias(_) | SymbolKind::Absent => false,
            };
            if is_elsewhere || symbol.facts.intersects(Facts::USED | Facts::INLINE_ONLY) {
                holders.insert(symbol.name.to_string(), Holder::Foreign(item));
            }
        }
        Selector { module, outline, speller: Speller::new(module.tables), prefix, holders }
    }

    fn clash_with_own(&self, rest: &str) -> Option<Diagnostic> {
        let name = [self.prefix, rest].concat();
        let Holder::Foreign(item) = self.holders[&name] else { return None };
        let error = Diagnostic::error(Code::DuplicateName, format!("the library needs the name `{name}` for itself"));
        Some(error.at(self.module.locate_item(item)).with_remedy("choose another prefix with `-lib-prefix=`"))
    }

    fn function(&mut self, item: ItemId) -> Result<Export, Refusal> {
        self.check_function(item)?;
        Ok(Export { item, name: self.claim(item, "")? })
    }

    fn check_function(&mut self, item: ItemId) -> Result<(), Refusal> {
        let (head, tables) = (self.module.head(item), self.module.tables);
        if self.module.definition(target_of(self.outline, item)).is_none() {
            return Err(Refusal::of_form("it has no body here".into()));
        } else if matches!(tables.types.kind(head.ty), TypeKind::Function { is_variadic: true, .. }) {
            return Err(Refusal::of_form("a thunk cannot pass on variadic arguments".into()));
        }
        for (index, member) in tables.types.members(head.signature).iter().enumerate() {
            match (index, &tables.names[member.name]) {
                (0, _) if member.ty == TypeId::UNIT => {}
                (0, _) => self.spell(member.ty, "its result")?,
                (_, "") => self.spell(member.ty, &format!("its parameter {index}"))?,
                (_, name) => self.spell(member.ty, &format!("its parameter `{name}`"))?,
            }
        }
        Ok(())
    }

    fn binding(&mut self, item: ItemId) -> Result<Binding, Refusal> {
        let symbol = self.outline.program.symbol(self.outline.columns.symbols[item.index()]);
        if !matches!(symbol.kind, SymbolKind::Variable { data: Some(_), .. })
            || symbol.facts.contains(Facts::INLINE_ONLY)
        {
            return Err(Refusal::of_form("it is defined elsewhere, so no instance holds it".into()));
        }
        self.spell(self.module.head(item).ty, "it")?;
        Ok(Binding { item, setter: self.claim(item, "set_")?, getter: self.claim(item, "get_")? })
    }

    fn spell(&mut self, ty: TypeId, subject: &str) -> Result<(), Refusal> {
        self.speller.check(ty).map_err(|obstacle| {
            let tables = self.module.tables;
            Refusal::of_form(format!("{subject} is `{}`, and {}", tables.describe_type(ty), obstacle.explain(tables)))
        })
    }

    fn claim(&mut self, item: ItemId, role: &str) -> Result<String, Refusal> {
        let name = [self.prefix, role, &identifiers::of_item(self.module.tables, item)].concat();
        let (whose, rival) = match self.holders.get(&name) {
            None if is_reserved(&name) => ("reserved in C or C++".to_owned(), None),
            None if is_standard(&name) => ("one that the C library has".to_owned(), None),
            None => {
                self.holders.insert(name.clone(), Holder::Export(item));
                return Ok(name);
            }
            Some(Holder::Library) => ("one that every library has".to_owned(), None),
            Some(&Holder::Export(rival)) => {
                (format!("also that of `{}`", self.module.tables.qualified_name(rival)), Some(rival))
            }
            Some(&Holder::Foreign(rival)) => ("that of a symbol outside the library".to_owned(), Some(rival)),
        };
        Err(Refusal {
            code: Code::DuplicateName,
            reason: format!("its C name `{name}` collides: it is {whose}"),
            rival,
        })
    }
}
