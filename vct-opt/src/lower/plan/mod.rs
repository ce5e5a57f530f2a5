//! What is decided for the whole module before any function is lowered. Every worker reads it, and none changes it.

mod declarer;
mod hooks;
pub(crate) mod instances;
pub(crate) mod locator;
pub(crate) mod namesakes;
pub(crate) mod panics;
pub(crate) mod protection;
pub(crate) mod residence;
pub mod runtime;
mod symbols;
pub(crate) mod unwatched;

use vct_ir::config::Config;
use vct_ir::diag::{Diagnostics, Location};
use vct_ir::hir::tables::{ArgumentsId, ItemId, KindSet, NodeId, Snapshot, Tables, TraitSetId};
use vct_ir::support::table::{Id, List, Map, new_map, owning_list, sort};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{AliasClass, AliasClasses, Linkage, Origin, Pools, Program, SymbolId, SymbolKind};

use self::instances::Instances;
use self::runtime::Runtime;
use self::symbols::Symbols;
use self::unwatched::Audience;
use crate::lower::abi::Convention;
use crate::ssa::analysis::Inlinings;

pub struct Plan<'a> {
    pub module: &'a Snapshot<'a>,
    pub config: &'a Config,
    /// Symbols with their data, pools, alias classes and initializers. It has no bodies yet.
    pub program: Box<Program>,
    pub(crate) columns: Box<Columns>,
    pub(crate) inlinings: Inlinings,
    /// Whether the code is for the compile-time engine, which has no C and runs no body of the run-time support.
    pub(crate) is_evaluated: bool,
}

/// The part of a plan that borrows nothing, so that the module can change between two uses of it.
pub(crate) struct Outline {
    pub program: Box<Program>,
    pub columns: Box<Columns>,
}

pub(crate) struct Columns {
    /// By item.
    pub symbols: List<SymbolId>,
    /// Only a C library has them.
    pub instances: Option<Instances>,
    pub conventions: List<Convention>,
    /// By item, whether nothing can catch its panics.
    pub is_outermost: List<bool>,
    /// By item, or empty if no code is unwatched.
    pub audiences: List<Audience>,
    first_origins: List<u32>,
    /// In the order of [`Runtime::ALL`].
    runtime: Vec<SymbolId>,
    /// Sorted: functions, each with its local alias.
    local_aliases: Vec<(SymbolId, SymbolId)>,
    /// By trait set.
    summaries: List<Summary>,
    classes: Map<ArgumentsId, AliasClass>,
}

/// What lowering asks of a trait set.
#[derive(Clone, Copy)]
struct Summary {
    kinds: KindSet,
    class: AliasClass,
    /// Zero without an `align`.
    align: u32,
}

impl Summary {
    fn new(tables: &Tables, classes: &Map<ArgumentsId, AliasClass>, set: TraitSetId) -> Summary {
        let path = tables.traits.find(set, TraitKind::AliasClass).and_then(|row| classes.get(&row.arguments));
        Summary {
            kinds: tables.traits.kinds(set),
            class: path.copied().unwrap_or(AliasClass::ANY),
            align: tables.traits.integer(set, TraitKind::Align).map_or(0, |align| align as u32),
        }
    }
}

impl Outline {
    /// Declares every symbol. Those with an initialiser have no data yet.
    pub fn new(module: &Snapshot<'_>, config: &Config) -> Result<Outline, Diagnostics> {
        Outline::with_pools(module, config, Pools::new(&module.tables.arena), panics::conventions(module, config))
    }

    /// Takes in new items and changed heads. Variables keep their data.
    pub fn declare_again(self, module: &Snapshot<'_>, config: &Config) -> Result<Outline, Diagnostics> {
        self.declare_with(module, config, panics::conventions(module, config))
    }

    /// The same, with these conventions.
    pub fn declare_with(
        self,
        module: &Snapshot<'_>,
        config: &Config,
        conventions: List<Convention>,
    ) -> Result<Outline, Diagnostics> {
        let mut outline = Outline::with_pools(module, config, self.program.pools, conventions)?;
        let of_items = self.program.symbols.into_iter().take(self.columns.symbols.len());
        for (old, new) in of_items.zip(&mut outline.program.symbols) {
            if matches!(old.kind, SymbolKind::Variable { .. }) {
                new.kind = old.kind;
            }
        }
        Ok(outline)
    }

    fn with_pools(
        module: &Snapshot<'_>,
        config: &Config,
        pools: Box<Pools>,
        conventions: List<Convention>,
    ) -> Result<Outline, Diagnostics> {
        let tables = module.tables;
        let Symbols { symbols, of_items, of_runtime, local_aliases } = symbols::declare(module, &pools, &conventions)?;
        let (alias_classes, classes) = number_alias_classes(tables);
        let assembly = |item| tables.traits.text(module.head(item).traits, TraitKind::FileAssembly);
        let isolate = |text| vct_ir::target::assembly::isolated(tables.target, &tables.names[text]);
        let program = Program {
            name: module.name.to_owned(),
            target: tables.target,
            pools,
            alias_classes,
            safeguards: protection::of_module(&symbols, config),
            reserved_registers: protection::reserved_registers(&symbols, tables.target, config),
            bodies: owning_list(&tables.arena, symbols.iter().map(|_| None)),
            symbols,
            live: Vec::new(),
            texts: Vec::new(),
            initializers: hooks::in_order(module, TraitKind::Init),
            finalizers: hooks::in_order(module, TraitKind::Finalize),
            file_assembly: module.items().filter_map(assembly).map(isolate).collect(),
            shared_texts: Default::default(),
            library: Default::default(),
            debug_info: None,
            source_names: Default::default(),
            reservations: Vec::new(),
            is_for_executable: false,
        };
        let columns = Columns {
            symbols: of_items,
            instances: None,
            conventions,
            is_outermost: panics::find_outermost(module, config),
            audiences: List::new(&tables.arena),
            first_origins: first_origins(module),
            runtime: of_runtime,
            local_aliases,
            summaries: List::collected(
                &tables.arena,
                TraitSetId::range(tables.traits.count()).map(|set| Summary::new(tables, &classes, set)),
            ),
            classes,
        };
        Ok(Outline { program: Box::new(program), columns: Box::new(columns) })
    }

    /// Must be called after a body has gained nodes.
    pub fn renumber_origins(&mut self, module: &Snapshot<'_>) {
        self.columns.first_origins = first_origins(module);
    }

    /// Takes in new nodes and traits, and that fewer functions may panic. Variables keep their data.
    pub fn refresh(&mut self, module: &Snapshot<'_>, config: &Config) -> Result<(), Diagnostics> {
        let (tables, columns) = (module.tables, &mut self.columns);
        let conventions = panics::conventions(module, config);
        if *conventions != *columns.conventions {
            let declared = symbols::declare(module, &self.program.pools, &conventions)?.symbols;
            let pairs = self.program.symbols.iter_mut().zip(declared);
            pairs.filter(|(_, new)| matches!(new.kind, SymbolKind::Function { .. })).for_each(|(old, new)| *old = new);
            columns.conventions = conventions;
        }
        columns.is_outermost = panics::find_outermost(module, config);
        let new_sets = TraitSetId::range(tables.traits.count()).skip(columns.summaries.len());
        columns.summaries.extend(new_sets.map(|set| Summary::new(tables, &columns.classes, set)));
        self.renumber_origins(module);
        Ok(())
    }

    pub fn into_plan<'a>(self, module: &'a Snapshot<'a>, config: &'a Config) -> Plan<'a> {
        let inlinings = Inlinings::new(&module.tables.arena);
        Plan { module, config, program: self.program, columns: self.columns, inlinings, is_evaluated: false }
    }
}

fn first_origins(module: &Snapshot<'_>) -> List<u32> {
    let node_counts = module.items().map(|item| module.definition(item).map_or(0, |it| it.body.node_count()));
    List::collected(
        &module.tables.arena,
        node_counts.scan(0, |next, count| Some(std::mem::replace(next, *next + count as u32))),
    )
}

fn node_of(first_origins: &[u32], origin: Origin) -> Option<(ItemId, NodeId)> {
    let word = origin.some()?.word();
    let item = first_origins.partition_point(|&first| first <= word).checked_sub(1)?;
    Some((ItemId::new(item), NodeId::from_word(word - first_origins[item])))
}

/// Sorting the paths by name lists the tree in preorder, in a way that does not depend on who interned what first.
fn number_alias_classes(tables: &Tables) -> (AliasClasses, Map<ArgumentsId, AliasClass>) {
    let mut classes = new_map(&tables.arena);
    let mut paths: Vec<(Vec<&str>, ArgumentsId)> = Vec::new();
    for set in TraitSetId::range(tables.traits.count()) {
        if let Some(row) = tables.traits.find(set, TraitKind::AliasClass)
            && classes.insert(row.arguments, AliasClass::ANY).is_none()
        {
            let steps = tables.traits.arguments(set, TraitKind::AliasClass).unwrap_or_default();
            paths.push((steps.iter().map(|step| &tables.names[step.text]).collect(), row.arguments));
        }
    }
    sort(&mut paths);
    let (mut parents, mut open) = (Vec::new(), Vec::<(&str, AliasClass)>::new());
    let innermost = |open: &[(&str, AliasClass)]| open.last().map_or(AliasClass::ANY, |&(_, class)| class);
    for (path, arguments) in paths {
        let shared = open.iter().zip(&path).take_while(|((name, _), step)| name == *step).count();
        open.truncate(shared);
        for step in &path[shared..] {
            parents.push(innermost(&open));
            open.push((step, AliasClass::new(parents.len())));
        }
        classes.insert(arguments, innermost(&open));
    }
    (AliasClasses::new(parents), classes)
}

impl Plan<'_> {
    /// Stops sharing the module's own symbols with the run-time support, and returns what was shared.
    pub(crate) fn separate_runtime(&mut self) -> Vec<SymbolId> {
        let own = (self.columns.symbols.len()..self.program.symbols.len()).map(SymbolId::new);
        let shared = std::mem::replace(&mut self.columns.runtime, own.collect());
        for hook in [Runtime::OnPanic, Runtime::OnUncaught] {
            self.columns.runtime[hook as usize] = shared[hook as usize];
        }
        self.is_evaluated = true;
        shared
    }

    /// Undoes [`Outline::into_plan`] and [`Plan::separate_runtime`].
    pub(crate) fn into_outline(mut self, runtime: Vec<SymbolId>) -> Outline {
        self.columns.runtime = runtime;
        Outline { program: self.program, columns: self.columns }
    }

    /// Sets that were made after the plan have no row.
    #[inline]
    fn summary(&self, set: TraitSetId) -> Summary {
        let row = self.columns.summaries.get(set.index());
        row.copied().unwrap_or_else(|| Summary::new(self.module.tables, &self.columns.classes, set))
    }

    #[inline]
    pub fn kinds(&self, set: TraitSetId) -> KindSet {
        self.summary(set).kinds
    }

    #[inline]
    pub fn class_of(&self, set: TraitSetId) -> AliasClass {
        self.summary(set).class
    }

    #[inline]
    pub fn align_of(&self, set: TraitSetId) -> Option<u64> {
        Some(u64::from(self.summary(set).align)).filter(|&align| align != 0)
    }

    /// The symbol with the item's own number, unless the item only declares again a name that another one holds.
    #[inline]
    pub fn symbol(&self, item: ItemId) -> SymbolId {
        self.columns.symbols[item.index()]
    }

    /// The item that has the symbol's number. The run-time support has none.
    #[inline]
    pub fn item(&self, symbol: SymbolId) -> Option<ItemId> {
        (symbol.index() < self.columns.symbols.len()).then(|| ItemId::from_word(symbol.word()))
    }

    #[inline]
    pub fn convention(&self, item: ItemId) -> Convention {
        self.columns.conventions[item.index()]
    }

    #[inline]
    pub(crate) fn audience(&self, item: ItemId) -> Audience {
        self.columns.audiences.get(item.index()).copied().unwrap_or(Audience::Possible)
    }

    #[inline]
    pub fn runtime(&self, runtime: Runtime) -> SymbolId {
        self.columns.runtime[runtime as usize]
    }

    /// A symbol for this module's own copy of a function, if another object may take the function's name.
    pub(crate) fn local_alias(&self, function: SymbolId) -> Option<SymbolId> {
        let aliases = &self.columns.local_aliases;
        let index = aliases.binary_search_by_key(&function, |&(function, _)| function).ok()?;
        (!self.is_evaluated && self.columns.instances.is_none()).then_some(aliases[index].1)
    }

    /// The part of the run-time support that a symbol after the items' is.
    pub fn runtime_of(&self, symbol: SymbolId) -> Option<Runtime> {
        Runtime::ALL.get(symbol.index().checked_sub(self.columns.symbols.len())?).copied()
    }

    /// Whether the symbol is a function that can be lowered.
    pub fn has_body(&self, symbol: SymbolId) -> bool {
        match self.item(symbol) {
            Some(item) => {
                self.module.head(item).kind == vct_ir::hir::ItemKind::Function && self.module.definition(item).is_some()
            }
            None => {
                let is_internal = self.program.symbol(symbol).linkage == Linkage::Internal;
                // A hook of the module's own takes the place of its stand-in.
                let stands_in = |it: Runtime| it.stands_in(self.program.target) && self.runtime(it) == symbol;
                self.runtime_of(symbol).is_some_and(|it| it.has_body() && is_internal || stands_in(it))
            }
        }
    }

    #[inline]
    pub fn origin(&self, item: ItemId, node: NodeId) -> Origin {
        Origin::from_word(self.columns.first_origins[item.index()] + node.word())
    }

    /// The inverse of [`Plan::origin`].
    pub fn node_of(&self, origin: Origin) -> Option<(ItemId, NodeId)> {
        node_of(&self.columns.first_origins, self.inlinings.innermost(origin))
    }

    /// Where a row came from in the source.
    pub fn locate(&self, origin: Origin) -> Option<Location> {
        let (item, node) = self.node_of(origin)?;
        locate_node(self.module, item, node)
    }
}

/// By node of an item's definition, the traits that hold the nearest `loc` at or above it.
pub(crate) fn nearest_locations(module: &Snapshot<'_>, item: ItemId) -> List<TraitSetId> {
    let (body, outermost) = (&module.definition(item).expect("an item with nodes").body, module.head(item).traits);
    let has_location = |traits| module.tables.traits.find(traits, TraitKind::Loc).is_some();
    let mut locations = List::filled(&module.tables.arena, body.node_count(), outermost);
    if body.traits.values().iter().any(|&traits| has_location(traits)) {
        module.located_nodes(item).for_each(|(node, nearest)| locations[node.index()] = nearest);
    }
    locations
}

/// Where a node is: by the nearest `loc` at or above it, or else in the text. This searches the body.
pub(crate) fn locate_node(module: &Snapshot<'_>, item: ItemId, node: NodeId) -> Option<Location> {
    let body = &module.definition(item)?.body;
    let found = module.located_nodes(item).find(|&(other, _)| other == node);
    let nearest = found.map_or(module.head(item).traits, |(_, nearest)| nearest);
    body.positions.get(node).and_then(|&position| module.locate(nearest, position)).or_else(|| module.locate_item(item))
}
