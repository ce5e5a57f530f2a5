//! Describes a finished program's source, for `-g`.

mod arrivals;
mod forced;
mod frames;
mod types;

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use vct_ir::diag::Location;
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Body, Contents, ItemId, LocalId, NodeId, Snapshot, TraitSetId, TypeId, View};
use vct_ir::support::table::{Id, List, sort_by_key};
use vct_ir::traits::TraitKind;
use vct_ir::vir::debug::{self, DebugInfo, FileId, Form, Item, Place, ScopeId, Spot, Variable};
use vct_ir::vir::{self, Block, Op, Origin, SymbolId, SymbolKind};

use self::frames::Frames;
use crate::lower::abi::lower_signature;
use crate::lower::plan::{Plan, nearest_locations};
use crate::ssa::passes::inline::leaves_inlining_to_c;

struct Describer<'a> {
    plan: &'a Plan<'a>,
    module: &'a Snapshot<'a>,
    info: DebugInfo,
    files: FxHashMap<String, FileId>,
    types: FxHashMap<TypeId, debug::TypeId>,
    /// In the order of their ids. Those past the end of `info.types` are still to be described.
    met_types: Vec<TypeId>,
    locations: FxHashMap<ItemId, List<TraitSetId>>,
}

/// `plan` has the bodies, and knows what is live. Afterwards each origin in them is that of a node again.
pub(crate) fn describe(plan: &mut Plan<'_>) -> DebugInfo {
    let originals =
        if leaves_inlining_to_c(plan.config) { forced::make_copies(&mut plan.program) } else { FxHashMap::default() };
    let (info, files, types, met_types, locations) = Default::default();
    let mut describer = Describer { plan, module: plan.module, info, files, types, met_types, locations };
    describer.info.items.resize_with(plan.program.symbols.len(), || None);
    for &symbol in &plan.program.live {
        describer.info.items[symbol.index()] = describer.item(symbol, originals.get(&symbol).copied());
    }
    describer.describe_types();
    let info = describer.info;
    for body in plan.program.bodies.iter_mut().flatten() {
        for value in body.values() {
            body.rows.origins[value] = plan.inlinings.innermost(body.origins[value]);
        }
    }
    info
}

/// The blocks of a body.
struct Scopes {
    parents: Vec<ScopeId>,
    of_nodes: Vec<ScopeId>,
    /// By local: its scope, and the node that declares it.
    of_locals: Vec<(ScopeId, NodeId)>,
}

impl Scopes {
    const FUNCTION: ScopeId = ScopeId::from_word(0);

    fn new(body: &Body) -> Scopes {
        let (of_nodes, of_locals) =
            (vec![Self::FUNCTION; body.node_count()], vec![(Self::FUNCTION, body.root); body.locals.len()]);
        let (mut this, mut pending) =
            (Scopes { parents: vec![Self::FUNCTION], of_nodes, of_locals }, vec![(body.root, Self::FUNCTION)]);
        while let Some((node, mut scope)) = pending.pop() {
            let view = body.view(node);
            if node != body.root && matches!(view, View::Block(_) | View::For { .. } | View::Try { .. }) {
                this.parents.push(scope);
                scope = ScopeId::new(this.parents.len() - 1);
            }
            this.of_nodes[node.index()] = scope;
            if let View::Declare { local, .. } | View::For { counter: local, .. } | View::Try { message: local, .. } =
                view
            {
                this.of_locals[local.index()] = (scope, node);
            }
            let first = pending.len();
            view.for_each_child(|child| pending.push((child, scope)));
            pending[first..].reverse();
        }
        this
    }
}

impl Describer<'_> {
    /// `original` is the function that `symbol` is a forced copy of, if it is one.
    fn item(&mut self, symbol: SymbolId, original: Option<SymbolId>) -> Option<Item> {
        let (program, item) = (&self.plan.program, self.plan.item(original.unwrap_or(symbol))?);
        let (head, tables) = (self.module.head(item), self.module.tables);
        let (ty, body) = match head.kind {
            ItemKind::Function => (tables.types.members(head.signature)[0].ty, Some(program.body(symbol)?)),
            _ => crate::lower::data::data_of(program, symbol).map(|_| (head.ty, None))?,
        };
        let (name, spot, ty) = (self.name_of(item), self.spot_of_item(item), self.type_id(ty));
        let (scopes, variables, rows, frames, callees) = Default::default();
        let is_always_inlined = original.is_some();
        let mut described = Item { name, spot, ty, scopes, variables, rows, frames, callees, is_always_inlined };
        if let Some(body) = body {
            self.function(item, body, &mut described);
        }
        Some(described)
    }

    fn name_of(&self, item: ItemId) -> String {
        self.shown_name(self.module.head(item).traits).map_or_else(|| self.qualified_name(item), str::to_owned)
    }

    fn spot_of_item(&mut self, item: ItemId) -> Spot {
        let module = self.module;
        self.spot(&module.locate_item(item).unwrap_or_else(|| Location::new(module.name, 0, 0)))
    }

    fn qualified_name(&self, item: ItemId) -> String {
        let (head, tables) = (self.module.head(item), self.module.tables);
        let is_static = head.parent.some().is_some_and(|parent| self.module.head(parent).kind == ItemKind::Function);
        // What the compilation has added is not in the module's own tables.
        if is_static || tables.items.get(item).is_none() {
            tables.names[head.name].to_owned()
        } else {
            tables.qualified_name(item)
        }
    }

    fn shown_name(&self, traits: TraitSetId) -> Option<&str> {
        self.module.tables.traits.text(traits, TraitKind::DebugName).map(|name| &self.module.tables.names[name])
    }

    fn spot(&mut self, location: &Location) -> Spot {
        let file = self.files.get(location.file()).copied().unwrap_or_else(|| {
            self.info.files.push(location.file().to_owned());
            *self.files.entry(location.file().to_owned()).or_insert(FileId::new(self.info.files.len() - 1))
        });
        Spot { file, line: location.line(), column: location.column() }
    }

    fn spot_of(&mut self, item: ItemId, node: NodeId) -> Option<Spot> {
        let module = self.module;
        let traits = self.locations.entry(item).or_insert_with(|| nearest_locations(module, item))[node.index()];
        Some(self.spot(&module.locate(traits, module.definition(item)?.body.positions[node])?))
    }

    fn function(&mut self, item: ItemId, body: &vir::Body, described: &mut Item) {
        let source = &self.module.definition(item).expect("a function with a body has a source").body;
        let (scopes, entry) = (Scopes::new(source), self.plan.origin(item, source.root));
        let mut last = (Origin::NONE, Place { spot: described.spot, scope: Scopes::FUNCTION, frame: None });
        let (mut frames, mut places) = (Frames::default(), FxHashMap::default());
        for value in body.values() {
            let (row, origin) = (body.row(value), body.origins[value]);
            if origin != last.0
                && let Some(place) =
                    *places.entry(origin).or_insert_with(|| self.place((item, &scopes), origin, &mut frames, described))
            {
                last = (origin, place);
            }
            let is_prologue = origin == entry && row.op() != Op::Call && value < body.terminator(Block::ENTRY);
            described.rows.push((!is_prologue).then_some(last.1));
            if row.op() == Op::Slot
                && !described.is_always_inlined
                && let Some(local) = row.slot_local()
                && self.plan.node_of(origin).is_some_and(|(owner, _)| owner == item)
            {
                let variable = self.variable(item, local, &scopes, value, described.spot);
                described.variables.push(variable);
            }
        }
        sort_by_key(&mut described.variables, |variable| {
            (variable.scope, variable.parameter.is_none(), variable.parameter)
        });
        described.scopes = scopes.parents;
        self.describe_arrivals(item, &mut described.variables);
    }

    /// The parameters come first among `variables`.
    fn describe_arrivals(&self, item: ItemId, variables: &mut [Variable]) {
        // C hands a frame over only between functions with the very same prototype.
        if self.module.definition(item).is_some_and(|it| it.contents.contains(Contents::HANDOVER)) {
            return;
        }
        let (tables, head, pools) = (self.module.tables, self.module.head(item), &self.plan.program.pools);
        let abi = LazyCell::new(|| lower_signature(tables, pools, head.ty, self.plan.convention(item)));
        let (members, kind) =
            (tables.types.members(head.signature), &self.plan.program.symbol(self.plan.symbol(item)).kind);
        let is_as_lowered = || matches!(*kind, SymbolKind::Function { signature, .. } if signature == abi.signature);
        for variable in variables {
            let Some(place) = variable.parameter.map(|place| place as usize) else { break };
            // `va_start` has to name the last parameter, and is particular about its type.
            if place + 1 < members.len() || pools.signature(abi.signature).fixed.is_none() {
                variable.arrival = arrivals::arrival(tables, &abi, place - 1, &members[place])
                    // With another register taken, the pieces of a record might no longer stay together.
                    .filter(|arrival| is_as_lowered() || !matches!(arrival.form, Form::Pieces(_)));
            }
        }
    }

    fn variable(
        &mut self,
        item: ItemId,
        local: LocalId,
        scopes: &Scopes,
        slot: vir::Value,
        otherwise: Spot,
    ) -> Variable {
        let (module, (scope, node)) = (self.module, scopes.of_locals[local.index()]);
        let body = &module.definition(item).expect("a local has a body").body;
        let parameter = module.tables.types.members(module.head(item).signature).get(local.index() + 1);
        let traits = parameter.map_or(body.traits_of(node), |parameter| parameter.traits);
        Variable {
            name: self.shown_name(traits).unwrap_or(body.name(body.locals[local].name)).to_owned(),
            ty: self.type_id(body.locals[local].ty),
            scope,
            slot,
            spot: self.spot_of(item, node).unwrap_or(otherwise),
            parameter: parameter.map(|_| local.word() + 1),
            arrival: None,
        }
    }
}
