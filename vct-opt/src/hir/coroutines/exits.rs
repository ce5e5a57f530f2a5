//! Turns the jumps that name a loop or a block expression into `goto`s, if that is about to be taken apart.

use std::collections::BTreeMap;

use vct_ir::hir::Builtin;
use vct_ir::hir::tables::{Body, LabelId, LocalId, LocalKind, NodeId, View};
use vct_ir::support::table::{IdSet, descend};

use super::edit::Edit;
use super::{ENDED, STATE};

/// The nodes that are a `@suspend` or have one beneath them.
pub(super) fn find_suspending(body: &Body) -> IdSet<NodeId> {
    let mut suspending = IdSet::new(body.text.arena());
    for node in body.nodes().collect::<Vec<_>>().into_iter().rev() {
        let mut suspends = matches!(body.view(node), View::Builtin(Builtin::Suspend, _));
        body.view(node).for_each_child(|child| suspends |= suspending.contains(child));
        if suspends {
            suspending.insert(node);
        }
    }
    suspending
}

/// Where the jumps to a loop or a block expression now lead.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    pub after: LabelId,
    pub next_round: LabelId,
    /// Where a block expression's value is left.
    pub result: Option<LocalId>,
}

/// Also makes each `return` give the final state. Returns the exits of each loop and block expression that suspends.
pub(super) fn redirect(edit: &mut Edit<'_>) -> BTreeMap<NodeId, Exits> {
    let (root, suspending) = (edit.body.root, find_suspending(edit.body));
    let mut walk = Redirection { edit, suspending, by_node: BTreeMap::new(), by_label: BTreeMap::new() };
    walk.visit(root, None, Vec::new());
    walk.by_node
}

struct Redirection<'a, 'b> {
    edit: &'a mut Edit<'b>,
    suspending: IdSet<NodeId>,
    by_node: BTreeMap<NodeId, Exits>,
    by_label: BTreeMap<LabelId, Exits>,
}

impl Redirection<'_, '_> {
    /// `nearest` is absent if the nearest loop stays a loop. `labels` are those on the node.
    fn visit(&mut self, node: NodeId, nearest: Option<Exits>, mut labels: Vec<LabelId>) {
        let (mut inner, mut outside) = (nearest, 0);
        match self.edit.body.view(node) {
            View::Labeled { label, statement } => {
                labels.push(label);
                return descend(|| self.visit(statement, nearest, labels));
            }
            View::While { .. } => (inner, outside) = (self.add_exits(node, &labels, None), 1),
            View::For { .. } => (inner, outside) = (self.add_exits(node, &labels, None), 2),
            View::BlockValue { label, .. } if self.suspending.contains(node) => {
                let result = self.edit.new_local(self.edit.body.types[node], LocalKind::Var);
                self.add_exits(node, &[label], Some(result));
            }
            _ => {}
        }
        // A loop's condition and bounds are not in the loop.
        for (index, child) in self.edit.children(node).into_iter().enumerate() {
            descend(|| self.visit(child, if index < outside { nearest } else { inner }, Vec::new()));
        }
        self.redirect_jump(node, nearest);
    }

    fn add_exits(&mut self, node: NodeId, labels: &[LabelId], result: Option<LocalId>) -> Option<Exits> {
        if !self.suspending.contains(node) {
            return None;
        }
        let exits = Exits { after: self.edit.new_label(), next_round: self.edit.new_label(), result };
        self.by_node.insert(node, exits);
        self.by_label.extend(labels.iter().map(|&label| (label, exits)));
        Some(exits)
    }

    fn redirect_jump(&mut self, node: NodeId, nearest: Option<Exits>) {
        let (edit, by_label) = (&mut *self.edit, &self.by_label);
        let target = |label: Option<LabelId>| label.map_or(nearest, |label| by_label.get(&label).copied());
        edit.position = edit.body.positions[node];
        let (first, jump) = match edit.body.view(node) {
            View::Return(value) => (value.map(|value| edit.statement(View::Evaluate(value))), edit.give(STATE, ENDED)),
            View::Continue(label) => {
                let Some(exits) = target(label) else { return };
                (None, edit.statement(View::Goto(exits.next_round)))
            }
            View::Break { label, value } => {
                let Some(exits) = target(label) else { return };
                let delivery = exits.result.zip(value).map(|(result, value)| edit.assign(result, value));
                (delivery, edit.statement(View::Goto(exits.after)))
            }
            _ => return,
        };
        edit.body.replace(node, View::Block(&Vec::from_iter(first.into_iter().chain([jump]))));
    }
}
