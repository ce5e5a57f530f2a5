//! Removes the checks that cannot fail, answers `no_checks`, and warns of the checks that cannot pass.
//!
//! The proof runs at every level on the same code, so what it finds never depends on the level. A dead check is marked
//! `unchecked` on its own expression, which unlike a statement does not lend the trait to what is beneath.

mod expressions;
mod facts;
mod statements;

use vct_ir::config::{Config, Pass};
use vct_ir::diag::{Code, Diagnostic, Diagnostics, Location};
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Body, Contents, ItemId, NodeId, Snapshot, TraitSetId, View};
use vct_ir::support::fault;
use vct_ir::support::table::{Id, descend};
use vct_ir::traits::{Trait, TraitKind};

use self::statements::Proof;
use super::requests::{Requests, Site};
use crate::ssa::pass_limit::PassLimit;

#[derive(Clone, Copy)]
enum Failure {
    Index,
    Division,
    Overflow,
    Condition,
}

#[derive(Clone, Copy)]
enum Finding {
    Dead,
    MayFail(Failure),
    Fails(Failure),
}

impl Failure {
    fn certainty(self) -> &'static str {
        match self {
            Failure::Index => "this index is always out of bounds",
            Failure::Division => "this division is always by zero",
            Failure::Overflow => "this operation always overflows",
            Failure::Condition => "the condition of this `@check` is always false",
        }
    }

    fn doubt(self, place: Option<Location>) -> String {
        let at = place.map(|place| format!(" at {place}")).unwrap_or_default();
        match self {
            Failure::Index => format!("the index{at} may be out of bounds"),
            Failure::Division => format!("the division{at} may be by zero"),
            Failure::Overflow => format!("the operation{at} may overflow"),
            Failure::Condition => format!("the condition of the `@check`{at} may be false"),
        }
    }
}

/// A check that stays, with the traits that hold its nearest `loc`.
type Doubt = (Failure, NodeId, TraitSetId);

/// Returns whether anything changed.
pub(super) fn remove_dead_checks(
    module: &mut Snapshot<'_>,
    config: &Config,
    limit: &PassLimit,
    requests: &mut Requests,
    warnings: &mut Diagnostics,
) -> bool {
    let (tables, mut has_changed) = (module.tables, false);
    let mut warned = std::collections::BTreeSet::new();
    for item in module.items() {
        let head = *module.head(item);
        let Some(definition) = module.definition(item).filter(|_| head.kind == ItemKind::Function) else { continue };
        if !definition.contents.contains(Contents::PANIC_SOURCE) {
            continue;
        }
        let (body, name, stage) = (&definition.body, &tables.names[head.name], Pass::DeadChecks.stage());
        let proof = fault::on_function(config, stage, name, || statements::prove(module, item, definition, config));
        let is_asked = tables.traits.kinds(head.traits).has(TraitKind::NoChecks);
        let is_wanted = limit.admits(config, Pass::DeadChecks, Some(name)) || is_asked;
        let (dead, failing) = Default::default();
        let mut review = Review { module, item, body, proof: &proof, requests, dead, failing, may_panic: proof.raises };
        if is_asked || proof.has_request || proof.findings.iter().any(|it| matches!(it, Some(Finding::Fails(_)))) {
            let doubt = fault::on_function(config, stage, name, || review.node(body.root, head.traits, is_wanted));
            review.answer(Site::item(item), doubt);
        } else {
            review.sweep(is_wanted);
        }
        let Review { dead, failing, may_panic, .. } = review;
        for (failure, node, located_by) in failing {
            let location = module.locate(located_by, body.positions[node]);
            // A function and its clones hold the same check.
            if location.as_ref().is_none_or(|place| warned.insert((place.to_string(), failure.certainty()))) {
                warnings.push(Diagnostic::warning(Code::CheckAlwaysFails, failure.certainty()).at(location));
            }
        }
        if (!dead.is_empty() || !may_panic)
            && let Some(definition) = module.definition_mut(item)
        {
            let unchecked = tables.traits.encode(&tables.names, &[Trait::new(TraitKind::Unchecked)]);
            for node in dead {
                definition.body.traits.set(node, tables.traits.merge(definition.body.traits_of(node), unchecked));
            }
            definition.contents.set(Contents::PANIC_SOURCE, may_panic);
            has_changed = true;
        }
    }
    // What is still open has no check beneath it at run time.
    requests.open(TraitKind::NoChecks).into_iter().for_each(|(site, _)| requests.honour(site, TraitKind::NoChecks));
    has_changed
}

/// Sorts the findings of one function.
struct Review<'a> {
    module: &'a Snapshot<'a>,
    item: ItemId,
    body: &'a Body,
    proof: &'a Proof,
    requests: &'a mut Requests,
    dead: Vec<NodeId>,
    failing: Vec<Doubt>,
    may_panic: bool,
}

impl Review<'_> {
    /// With no request to answer and no failure to report, it does not matter what is beneath what.
    fn sweep(&mut self, is_wanted: bool) {
        for (node, finding) in NodeId::range(self.body.node_count()).zip(self.proof.findings.iter()) {
            match finding {
                None => {}
                Some(Finding::Dead) if is_wanted => self.dead.push(node),
                Some(_) => self.may_panic = true,
            }
        }
    }

    /// Returns the first check at or beneath `node` that is not dead.
    fn node(&mut self, node: NodeId, located_by: TraitSetId, is_wanted: bool) -> Option<Doubt> {
        let (traits, view) = (self.body.traits_of(node), self.body.view(node));
        let kinds = self.module.tables.traits.kinds(traits);
        let located_by = if kinds.has(TraitKind::Loc) { traits } else { located_by };
        let is_wanted = is_wanted || kinds.has(TraitKind::NoChecks);
        let mut doubt = None;
        view.for_each_child(|child| {
            let failing_before = self.failing.len();
            doubt = doubt.or(descend(|| self.node(child, located_by, is_wanted)));
            // A failure that is caught may well be meant.
            if matches!(view, View::Try { body, .. } if body == child) {
                self.failing.truncate(failing_before);
            }
        });
        match self.proof.findings[node.index()] {
            None => {}
            Some(Finding::Dead) if is_wanted => self.dead.push(node),
            Some(Finding::Dead) => self.may_panic = true,
            Some(finding @ (Finding::MayFail(failure) | Finding::Fails(failure))) => {
                self.may_panic = true;
                doubt = doubt.or(Some((failure, node, located_by)));
                self.failing.extend(matches!(finding, Finding::Fails(_)).then_some((failure, node, located_by)));
            }
        }
        if kinds.has(TraitKind::NoChecks) {
            self.answer(Site::node(self.item, node), doubt);
        }
        doubt
    }

    fn answer(&mut self, site: Site, doubt: Option<Doubt>) {
        if let Some((failure, node, located_by)) = doubt {
            let reason = failure.doubt(self.module.locate(located_by, self.body.positions[node]));
            self.requests.decline(site, TraitKind::NoChecks, reason);
        }
    }
}
