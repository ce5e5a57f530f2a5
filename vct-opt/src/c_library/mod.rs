//! Turns a module into a C library: instances, thunks and a header.
//!
//! This runs after the HIR stage, so evaluation at compile time never meets an instance. It adds the library's functions
//! as HIR, tells lowering which globals live in an instance, and makes every other symbol internal.

mod calls;
mod header;
mod identifiers;
mod interface;
mod layout;
mod lifecycle;
mod spelling;
mod stack;
mod thunks;

use vct_ir::config::Config;
use vct_ir::diag::Diagnostics;
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{ItemId, Snapshot};
use vct_ir::support::table::Id;
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Facts, Linkage, SymbolId, SymbolKind, Visibility};

use self::calls::Calls;
use self::interface::Interface;
pub(crate) use self::interface::plain_exports;
use self::layout::InstanceLayout;
use self::lifecycle::Support;
use crate::hir::Prepared;
use crate::lower::plan::instances::LargeCallee;
use crate::lower::{Duties, Instances, Outline};

/// What a host of the library sees.
#[derive(Clone, Debug)]
pub struct CLibrary {
    pub header: String,
    /// The names that it exports.
    pub symbols: Vec<String>,
    /// Each exported function, with the name of its thunk.
    pub(crate) exports: Vec<(ItemId, String)>,
}

impl Prepared<'_> {
    pub fn into_c_library(self, config: &Config) -> Result<(Self, CLibrary), Diagnostics> {
        let Prepared { mut module, outline, mut warnings, .. } = self;
        let interface = Interface::select(&module, &outline, config, &mut warnings)?;
        let header = header::write(&module, &outline, &interface);
        let layout = InstanceLayout::new(&module, &outline)?;
        make_private(&mut module, &outline);
        let mut calls = Calls::analyse(&mut module, &outline, &interface, &layout, config);
        let support = Support::add(&mut module);
        let mut entries = support.add_lifecycle(&mut module, &outline.program, &interface, &layout);
        let mut duties = calls.duties.clone();
        duties.resize(module.items().len(), Duties::empty());
        entries.iter().for_each(|(entry, _)| duties[entry.index()] = Duties::CHECKS_GROWTH);
        let counts_depth = duties.iter().any(|duties| duties.contains(Duties::COUNTS_DEPTH));
        for export in &interface.exports {
            let carrier = config.measures_stack().then(|| thunks::add_carrier(&mut module, export.item)).flatten();
            let needs = calls.needs(&outline, export.item, carrier.is_some());
            let thunk = support.add_thunk(&mut module, export.item, carrier, needs);
            duties.resize(module.items().len(), Duties::empty());
            if let Some(carrier) = carrier {
                calls.stack_needs.large.push(LargeCallee { item: carrier, beneath: stack::LARGE });
                duties[carrier.index()] = Duties::CHECKS_GROWTH;
            }
            duties[thunk.index()].set(Duties::CHECKS_GROWTH, needs.is_measured);
            duties[thunk.index()].set(Duties::IS_SEALED, !needs.leaves_library);
            duties[thunk.index()].set(Duties::RESTARTS_DEPTH, counts_depth && needs.may_panic);
            entries.push((thunk, export.name.clone()));
        }
        for binding in &interface.bindings {
            let offset = layout.offsets[outline.columns.symbols[binding.item.index()].index()];
            let accessors = thunks::add_accessors(&mut module, binding.item, offset.expect("a binding is owned"));
            entries.extend(accessors.into_iter().zip([binding.setter.clone(), binding.getter.clone()]));
        }
        let call_needs = symbol_of(stack::add_table(&mut module, &calls.stack_needs));
        duties.resize(module.items().len(), Duties::empty());

        let mut outline = outline.declare_again(&module, config)?;
        let (current, depth) = (symbol_of(support.current), symbol_of(support.depth));
        outline.columns.instances = Some(Instances {
            current,
            depth,
            stack_needs: calls.stack_needs,
            call_needs,
            offsets: layout.offsets,
            duties,
        });
        export_only(&module, &mut outline, &entries);
        let symbols = entries.into_iter().map(|(_, name)| name).collect();
        let exports = interface.exports.into_iter().map(|export| (export.item, export.name)).collect();
        Ok((Prepared { module, outline, warnings, ..self }, CLibrary { header, symbols, exports }))
    }
}

fn symbol_of(item: ItemId) -> SymbolId {
    SymbolId::from_word(item.word())
}

/// The item whose definition, if it has one, a mention of `item` reaches.
fn target_of(outline: &Outline, item: ItemId) -> ItemId {
    let symbol = outline.columns.symbols[item.index()];
    let target = if let SymbolKind::Alias(target) = outline.program.symbol(symbol).kind { target } else { symbol };
    ItemId::from_word(target.word())
}

/// Lets the functions that only thunks will call have the cheap convention for panics, and takes `init` and `finalize`
/// from the C run time. What is declared again under its linker name stays as it is, or the two would part.
fn make_private(module: &mut Snapshot<'_>, outline: &Outline) {
    let mut is_redeclared = vec![false; module.items().len()];
    for item in module.items().filter(|&item| outline.columns.symbols[item.index()] != symbol_of(item)) {
        is_redeclared[outline.columns.symbols[item.index()].index()] = true;
    }
    let tables = module.tables;
    for item in module.items() {
        let (head, stays) = (module.head_mut(item), is_redeclared[item.index()]);
        head.traits = tables.traits.filter(head.traits, |kind| match kind {
            TraitKind::Init | TraitKind::Finalize => false,
            kind => stays || kind != TraitKind::ExportC,
        });
        head.is_pub &= stays;
        let is_main = head.kind == ItemKind::Function && &tables.names[head.name] == "main";
        if is_main && !stays && !head.is_extern {
            head.name = tables.names.intern("library main");
        }
    }
}

fn export_only(module: &Snapshot<'_>, outline: &mut Outline, entries: &[(ItemId, String)]) {
    let items = module.items().map(Some).chain(std::iter::repeat(None));
    for (item, symbol) in items.zip(&mut outline.program.symbols) {
        let is_defined = match &symbol.kind {
            SymbolKind::Function { .. } => item.is_some_and(|item| module.definition(item).is_some()),
            SymbolKind::Variable { data, .. } => data.is_some(),
            SymbolKind::Alias(_) => true,
            SymbolKind::Absent => false,
        };
        if is_defined && !symbol.facts.contains(Facts::INLINE_ONLY) {
            (symbol.linkage, symbol.visibility) = (Linkage::Internal, Visibility::Default);
            symbol.facts |= Facts::LOCAL;
        }
        // A fixed offset could make a host's `dlopen` refuse the library.
        if item.is_none() {
            symbol.facts -= Facts::INITIAL_EXEC;
        }
    }
    for (item, name) in entries {
        let symbol = &mut outline.program.symbols[item.index()];
        symbol.name.set(name);
        symbol.linkage = Linkage::External;
        symbol.facts -= Facts::LOCAL;
    }
}
