//! Puts traits on nodes, once they are found to suit the place and the type.

use super::{Builder, CHECKS_REMEMBERED};
use crate::diag::Code;
use crate::hir::module::{Outcome, fail};
use crate::hir::tables::{NodeId, TraitSetId, TypeId, View};
use crate::hir::{Node, TraitSet};
use crate::support::table::Id;
use crate::traits::{Places, TraitKind};

impl Builder<'_> {
    /// Adds traits to a node, and returns the node. On a statement that only makes a call, or returns its result,
    /// a trait such as `inline` goes to the call.
    #[inline]
    pub fn annotate(&mut self, node: Node, traits: TraitSet) -> Node {
        self.make(|this| {
            let id = this.node_id(node)?;
            let traits = if this.body().is_statement(id) { this.pass_down_call_traits(id, traits)? } else { traits };
            let body = &this.scratch.body;
            let (place, subject) = match body.view_inlined(id) {
                View::Call { .. } => (Places::CALL, body.types[id]),
                View::Declare { local, .. } => (Places::VARIABLE, body.locals[local].ty),
                View::If { .. } => (Places::IF, TypeId::UNIT),
                View::While { .. } | View::For { .. } => (Places::LOOP, TypeId::UNIT),
                View::Labeled { .. } => {
                    return fail(Code::MisplacedTrait, "traits go on a statement before it is given a label");
                }
                _ if body.is_statement(id) => (Places::STATEMENT, TypeId::UNIT),
                _ => (Places::EXPRESSION, body.types[id]),
            };
            let set = this.module.trait_set_id(traits)?;
            let checked = &mut this.scratch.checked[set.index() % CHECKS_REMEMBERED];
            if *checked != Some((set, place, subject)) {
                this.module.placed_traits(Some(traits), place)?;
                this.module.traits_suit_type(set, subject)?;
                *checked = Some((set, place, subject));
            }
            this.add_traits(id, set);
            Ok(id)
        })
    }

    /// On a statement that is just a call, the traits that only suit a call go to it. Returns the rest.
    fn pass_down_call_traits(&mut self, node: NodeId, traits: TraitSet) -> Outcome<TraitSet> {
        let (View::Evaluate(call) | View::Return(Some(call))) = self.body().view_inlined(node) else {
            return Ok(traits);
        };
        if !matches!(self.body().view(call), View::Call { .. }) {
            return Ok(traits);
        }
        let (sets, set) = (&self.module.tables.traits, self.module.trait_set_id(traits)?);
        let is_for_call =
            |kind: TraitKind| kind.places().intersection(Places::CALL | Places::STATEMENT) == Places::CALL;
        let for_call = sets.filter(set, is_for_call);
        self.module.traits_suit_type(for_call, self.body().types[call])?;
        self.add_traits(call, for_call);
        Ok(TraitSet { id: sets.filter(set, |kind| !is_for_call(kind)), ..traits })
    }

    #[inline]
    pub(super) fn add_traits(&mut self, node: NodeId, traits: TraitSetId) {
        let column = &mut self.scratch.traits;
        column.grow_to(node.index() + 1, TraitSetId::EMPTY);
        column[node] = self.module.tables.traits.merge(column[node], traits);
    }

    pub(super) fn has_trait(&self, node: NodeId, kind: TraitKind) -> bool {
        self.scratch.traits.get(node).is_some_and(|&set| self.module.tables.traits.kinds(set).has(kind))
    }
}
