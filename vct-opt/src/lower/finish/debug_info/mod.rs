//! Describes a finished program's source, for `-g`.

mod arrivals;
mod forced;
mod frames;
mod rows;
mod scopes;

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use vct_ir::config::Level;
use vct_ir::diag::source;
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Contents, ItemId, LocalId, NodeId, Snapshot, TraitSetId};
use vct_ir::support::table::{Id, List, sort_by_key};
use vct_ir::vir::debug::{DebugInfo, FileId, Form, Item, Spot, Variable};
use vct_ir::vir::{self, Op, SymbolId, SymbolKind};

use self::scopes::Scopes;
use super::source_types::{SourceTypes, name_of, shown_name};
use crate::lower::abi::lower_signature;
use crate::lower::plan::{Plan, nearest_locations};
use crate::ssa::passes::inline::leaves_inlining_to_c;

struct Describer<'a> {
    plan: &'a Plan<'a>,
    module: &'a Snapshot<'a>,
    info: DebugInfo,
    files: FxHashMap<&'a str, FileId>,
    /// Most rows are in the file of the one before.
    last_file: Option<(&'a str, FileId)>,
    types: SourceTypes<'a>,
    locations: FxHashMap<ItemId, List<TraitSetId>>,
}

/// `plan` has the bodies, and knows what is live. Afterwards each origin in them is that of a node again.
pub(crate) fn describe(plan: &mut Plan<'_>) -> DebugInfo {
    let originals =
        if leaves_inlining_to_c(plan.config) { forced::make_copies(&mut plan.program) } else { FxHashMap::default() };
    let (info, files, last_file, locations) = Default::default();
    let types = SourceTypes::new(plan);
    let mut describer = Describer { plan, module: plan.module, info, files, last_file, types, locations };
    describer.info.items.resize_with(plan.program.symbols.len(), || None);
    for &symbol in &plan.program.live {
        describer.info.items[symbol.index()] = describer.item(symbol, originals.get(&symbol).copied());
    }
    let info = DebugInfo { types: describer.types.describe(), ..describer.info };
    for body in plan.program.bodies.iter_mut().flatten() {
        for value in body.values() {
            body.rows.origins[value] = plan.inlinings.innermost(body.origins[value]);
        }
    }
    info
}

impl<'a> Describer<'a> {
    /// `original` is the function that `symbol` is a forced copy of, if it is one.
    fn item(&mut self, symbol: SymbolId, original: Option<SymbolId>) -> Option<Item> {
        let (program, item) = (&self.plan.program, self.plan.item(original.unwrap_or(symbol))?);
        let (head, tables) = (self.module.head(item), self.module.tables);
        let (ty, body) = match head.kind {
            ItemKind::Function => (tables.types.members(head.signature)[0].ty, Some(program.body(symbol)?)),
            _ => crate::lower::data::data_of(program, symbol).map(|_| (head.ty, None))?,
        };
        let (name, spot, ty) = (name_of(self.module, item), self.spot_of_item(item), self.types.id(ty));
        let (scopes, variables, rows, frames, callees) = Default::default();
        let is_always_inlined = original.is_some();
        // C has its own way with names that recur.
        let parts_namesakes = self.plan.config.level() == Level::O0 && !leaves_inlining_to_c(self.plan.config);
        let mut described =
            Item { name, spot, ty, scopes, parts_namesakes, variables, rows, frames, callees, is_always_inlined };
        if let Some(body) = body {
            self.function(item, body, &mut described);
        }
        Some(described)
    }

    fn spot_of_item(&mut self, item: ItemId) -> Spot {
        let (module, head) = (self.module, self.module.head(item));
        self.spot(module.place(head.traits, head.position).unwrap_or((module.name, (0, 0))))
    }

    fn spot(&mut self, (name, (line, column)): (&'a str, source::Place)) -> Spot {
        let file = match self.last_file {
            Some((last, file)) if std::ptr::eq(last, name) => file,
            _ => *self.files.entry(name).or_insert_with(|| {
                self.info.files.push(name.to_owned());
                FileId::new(self.info.files.len() - 1)
            }),
        };
        self.last_file = Some((name, file));
        Spot { file, line, column }
    }

    fn spot_of(&mut self, item: ItemId, node: NodeId) -> Option<Spot> {
        let module = self.module;
        let traits = self.locations.entry(item).or_insert_with(|| nearest_locations(module, item))[node.index()];
        Some(self.spot(module.place(traits, module.definition(item)?.body.positions[node])?))
    }

    fn function(&mut self, item: ItemId, body: &vir::Body, described: &mut Item) {
        let source = &self.module.definition(item).expect("a function with a body has a source").body;
        let parts_namesakes = described.parts_namesakes;
        let parameters = self.module.tables.types.members(self.module.head(item).signature).len() - 1;
        let name_of =
            |local, node| parts_namesakes.then(|| self.name_of_local(item, local, node)).filter(|it| !it.is_empty());
        let scopes = Scopes::new(source, parameters, name_of);
        self.place_rows((item, &scopes), body, described);
        for slot in body.floating().filter(|&value| body.op(value) == Op::Slot) {
            if !described.is_always_inlined
                && let Some(local) = body.row(slot).slot_local()
                && self.plan.node_of(body.origins[slot]).is_some_and(|(owner, _)| owner == item)
            {
                let variable = self.variable(item, local, &scopes, slot, described.spot);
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

    /// `node` declares it, unless it is a parameter.
    fn name_of_local(&self, item: ItemId, local: LocalId, node: NodeId) -> &'a str {
        let (module, body) = (self.module, &self.module.definition(item).expect("a local has a body").body);
        let parameter = module.tables.types.members(module.head(item).signature).get(local.index() + 1);
        let traits = parameter.map_or_else(|| body.traits_of(node), |parameter| parameter.traits);
        shown_name(module, traits).unwrap_or_else(|| body.name(body.locals[local].name))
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
        Variable {
            name: self.name_of_local(item, local, node).to_owned(),
            ty: self.types.id(body.locals[local].ty),
            scope,
            slot,
            spot: self.spot_of(item, node).unwrap_or(otherwise),
            parameter: parameter.map(|_| local.word() + 1),
            arrival: None,
        }
    }
}
