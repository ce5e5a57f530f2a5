//! Unrolls the loops that ask for it.
//!
//! Outer loops go first, so that an inner loop may be bounded by an outer counter. Every `must` goes before any plain
//! request, so that whether it fits the budget does not depend on the level.

mod rewrite;
mod shape;

use vct_ir::config::{Budget, Config, Pass};
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Body, Contents, ItemId, LabelId, NodeId, Snapshot, Tables, View};
use vct_ir::support::fault;
use vct_ir::support::table::descend;
use vct_ir::traits::TraitKind;

use super::known::Known;
use super::requests::{Requests, Site};
use crate::ssa::pass_limit::{self, PassLimit};

/// Returns whether anything changed.
pub(super) fn unroll_loops(
    module: &mut Snapshot<'_>,
    config: &Config,
    limit: &PassLimit,
    requests: &mut Requests,
) -> bool {
    let (tables, mut has_changed) = (module.tables, false);
    let asks = |&traits: &_| tables.traits.find(traits, TraitKind::Unroll).is_some();
    for item in module.items() {
        let has_work = module.head(item).kind == ItemKind::Function
            && module.definition(item).is_some_and(|definition| {
                definition.contents.contains(Contents::REQUEST | Contents::LOOP)
                    && definition.body.traits.values().iter().any(asks)
            });
        let name = &tables.names[module.head(item).name];
        let Some(definition) = has_work.then(|| module.definition_mut(item)).flatten() else { continue };
        let mut unroller = Unroller {
            tables,
            item,
            known: Known::new(&tables.types, definition.contents),
            has_gotos: definition.contents.intersects(Contents::GOTO | Contents::GOTO_INDIRECT),
            body: &mut definition.body,
            requests,
            room: config.budget(Budget::UnrollGrowth).into(),
            is_must: true,
        };
        fault::on_function(config, Pass::Unroll.stage(), name, || {
            unroller.node(unroller.body.root, &[], &[]);
            if limit.admits(config, Pass::Unroll, Some(name)) {
                unroller.is_must = false;
                unroller.node(unroller.body.root, &[], &[]);
            }
        });
        definition.contents |= Contents::CONSTANT_CONDITION | Contents::CONSTANT_CALL;
        has_changed = true;
    }
    // What is still open is a plain request that is switched off, or is in code that runs at compile time.
    for (site, is_must) in requests.open(TraitKind::Unroll) {
        if !is_must && config.runs(Pass::Unroll) && limit.has_refused() {
            requests.decline(site, TraitKind::Unroll, pass_limit::REACHED);
        } else if is_must || config.runs(Pass::Unroll) {
            requests.honour(site, TraitKind::Unroll);
        } else {
            requests.decline(site, TraitKind::Unroll, "`-funroll` is off");
        }
    }
    has_changed
}

struct Unroller<'a> {
    tables: &'a Tables,
    item: ItemId,
    body: &'a mut Body,
    known: Known<'a>,
    has_gotos: bool,
    requests: &'a mut Requests,
    /// How many more nodes the function may gain.
    room: u128,
    /// Which requests this walk takes up.
    is_must: bool,
}

impl Unroller<'_> {
    /// `labels` are on the node, and `earlier` are the statements before it in its block.
    fn node(&mut self, node: NodeId, labels: &[LabelId], earlier: &[NodeId]) {
        let (sets, traits) = (&self.tables.traits, self.body.traits_of(node));
        if sets.find(traits, TraitKind::Unroll).is_some_and(|row| row.is_must() == self.is_must) {
            let site = Site::node(self.item, node);
            match self.unroll(node, labels, earlier, sets.integer(traits, TraitKind::Unroll)) {
                Ok(()) => self.requests.honour(site, TraitKind::Unroll),
                Err(reason) => self.requests.decline(site, TraitKind::Unroll, reason),
            }
        }
        let (view, mut children) = (self.body.view(node), Vec::new());
        view.for_each_child(|child| children.push(child));
        if let View::Labeled { label, statement } = view {
            return descend(|| self.node(statement, &[labels, &[label]].concat(), earlier));
        }
        let is_block = matches!(view, View::Block(_));
        for (index, &child) in children.iter().enumerate() {
            descend(|| self.node(child, &[], if is_block { &children[..index] } else { &[] }));
        }
        self.known.note(self.body, node);
    }

    fn unroll(
        &mut self,
        node: NodeId,
        labels: &[LabelId],
        earlier: &[NodeId],
        factor: Option<i128>,
    ) -> Result<(), &'static str> {
        const TOO_LARGE: &str = "the copies would exceed `-funroll-growth`";
        let shape = shape::Loop::new(self.body, node, labels)?;
        let most = self.room / shape.size;
        let earlier = if self.has_gotos && !labels.is_empty() { &[] } else { earlier };
        let trips = shape.trips(self.body, &mut self.known, earlier, most);
        let factor = factor.map(|factor| u128::try_from(factor).ok().filter(|&factor| factor > 0));
        let factor = factor.map(|factor| factor.ok_or("the count is not positive")).transpose()?;
        let copies = match (trips.filter(|&trips| factor.is_none_or(|factor| trips <= factor)), factor) {
            (Some(trips), _) if trips <= most => {
                self.unroll_fully(&shape, trips);
                trips
            }
            (None, Some(1)) => 0,
            (None, Some(factor)) if factor < most => {
                self.unroll_partly(&shape, factor)?;
                factor + 1
            }
            (None, None) => return Err("the number of iterations is not a constant; `unroll(n)` needs none"),
            _ => return Err(TOO_LARGE),
        };
        self.room -= copies * shape.size;
        super::keep_traits(self.tables, self.body, node, |kind| kind != TraitKind::Unroll);
        Ok(())
    }
}
