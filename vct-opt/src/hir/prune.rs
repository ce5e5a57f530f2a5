//! Replaces a branch on a constant with the side that it takes.
//!
//! No `goto` enters a block from outside, so a side is dead unless the address of one of its labels is taken.

use vct_ir::config::{Config, Pass};
use vct_ir::hir::tables::{Body, CasePattern, Contents, Definition, NodeId, Snapshot, Tables, View};
use vct_ir::hir::{BinaryOp, ItemKind};
use vct_ir::support::fault;
use vct_ir::support::table::descend;
use vct_ir::traits::TraitKind;

use super::known::Known;
use crate::ssa::pass_limit::PassLimit;

/// Returns whether anything changed.
pub(super) fn prune_branches(module: &mut Snapshot<'_>, config: &Config, limit: &PassLimit) -> bool {
    let (tables, mut has_changed) = (module.tables, false);
    for item in module.items() {
        let has_work = module.head(item).kind == ItemKind::Function
            && module.definition(item).is_some_and(|it| may_have_work(tables, it));
        let name = &tables.names[module.head(item).name];
        if has_work
            && limit.admits(config, Pass::PruneBranches, Some(name))
            && module.definition(item).is_some_and(|it| may_know_a_choice(tables, it))
            && let Some(definition) = module.definition_mut(item)
        {
            let (root, known) = (definition.body.root, Known::new(&tables.types, definition.contents));
            let mut pruner = Pruner { tables, body: &mut definition.body, known, has_changed: false };
            fault::on_function(config, Pass::PruneBranches.stage(), name, || pruner.node(root));
            has_changed |= pruner.has_changed;
        }
    }
    has_changed
}

fn may_have_work(tables: &Tables, definition: &Definition) -> bool {
    let (body, known) = (&definition.body, Known::new(&tables.types, definition.contents));
    // A side that is only a `goto` holds nothing to drop, and in imported code every side is one.
    let is_jump = |side| matches!(body.view(side), View::Block(&[only]) if matches!(body.view(only), View::Goto(_)));
    let holds_code = |branch| match body.view(branch) {
        View::If { then, otherwise: Some(otherwise), .. } => !is_jump(then) || !is_jump(otherwise),
        View::Switch { patterns, default: Some(default), .. } => {
            !is_jump(default) || patterns.iter().any(|case| !is_jump(case.body))
        }
        _ => true,
    };
    definition.contents.contains(Contents::CONSTANT_CONDITION) && (known.remembers() || body.branches().any(holds_code))
}

/// This spares most functions the walk, and the copy that is made for it.
fn may_know_a_choice(tables: &Tables, Definition { body, contents, .. }: &Definition) -> bool {
    let Some(known) = Known::at_most(&tables.types, *contents, body) else { return true };
    body.branches().chain(body.lazy_operations()).any(|choice| match body.view(choice) {
        View::While { condition, .. } => known.value(body, condition).is_some_and(|value| value != 1),
        View::If { condition, .. }
        | View::Switch { value: condition, .. }
        | View::Conditional { condition, .. }
        | View::Binary(_, condition, _) => known.value(body, condition).is_some(),
        _ => false,
    })
}

struct Pruner<'a> {
    tables: &'a Tables,
    body: &'a mut Body,
    known: Known<'a>,
    has_changed: bool,
}

impl Pruner<'_> {
    /// Returns whether the tree holds a label whose address is taken.
    fn node(&mut self, node: NodeId) -> bool {
        let mut children = smallvec::SmallVec::<[NodeId; 4]>::new();
        self.body.view(node).for_each_child(|child| children.push(child));
        let is_entered = children.into_iter().fold(false, |found, child| found | descend(|| self.node(child)));
        self.known.note(self.body, node);
        if !is_entered {
            self.prune(node);
        }
        is_entered
            || matches!(self.body.view(node), View::Labeled { label, .. } if self.body.labels[label].address_uses > 0)
    }

    fn prune(&mut self, node: NodeId) -> Option<()> {
        let body = &*self.body;
        let holds = |condition| self.known.value(body, condition).map(|value| value == 1);
        let taken = match body.view(node) {
            View::If { condition, then, otherwise } => {
                if holds(condition)? {
                    Some(then)
                } else {
                    otherwise
                }
            }
            View::While { condition, .. } if !holds(condition)? => None,
            View::Switch { value, patterns, default } => {
                self.case(self.known.value(body, value)?, patterns)?.or(default)
            }
            View::Conditional { condition, then, otherwise } => {
                return self.forward(node, if holds(condition)? { then } else { otherwise });
            }
            View::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                return self.forward(node, if holds(left)? == (op == BinaryOp::And) { right } else { left });
            }
            _ => return None,
        };
        self.body.replace(node, View::Block(taken.as_slice()));
        let is_kept = |kind| !matches!(kind, TraitKind::Likely | TraitKind::Unlikely | TraitKind::Unroll);
        super::keep_traits(self.tables, self.body, node, is_kept);
        self.has_changed = true;
        Some(())
    }

    /// The body of the case that `value` matches, if every pattern is known.
    fn case(&self, value: i128, patterns: &[CasePattern]) -> Option<Option<NodeId>> {
        for pattern in patterns {
            let [low, high] = [pattern.low, pattern.high.some().unwrap_or(pattern.low)];
            if (self.known.value(self.body, low)?..=self.known.value(self.body, high)?).contains(&value) {
                return Some(Some(pattern.body));
            }
        }
        Some(None)
    }

    /// An aggregate is left alone: it is copied here, and as a place it would be read later.
    fn forward(&mut self, node: NodeId, child: NodeId) -> Option<()> {
        let (ty, body) = (self.body.types[node], &mut *self.body);
        let is_plain =
            body.traits.get(node).is_none() && body.types[child] == ty && self.tables.types.kind(ty).is_scalar();
        let has_request = self.tables.traits.rows(body.traits_of(child)).iter().any(|row| row.kind().is_request());
        (is_plain && !has_request).then(|| {
            body.overwrite(node, child);
            self.has_changed = true;
        })
    }
}
