//! Copies a tree within its body. What the tree declares is fresh in the copy, and everything else is shared.

use std::collections::BTreeMap;

use vct_ir::hir::tables::{Body, CasePattern, FieldValue, LabelId, LocalId, NodeId, TypeId, View};
use vct_ir::support::table::descend;

/// Visits every node of a tree, in no useful order.
pub(crate) fn for_each_node(body: &Body, root: NodeId, mut visit: impl FnMut(NodeId, View<'_>)) {
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        visit(node, body.view(node));
        body.view(node).for_each_child(|child| pending.push(child));
    }
}

/// What a copy uses in place of the original's locals and labels.
#[derive(Default)]
pub(crate) struct Copy {
    pub locals: BTreeMap<LocalId, LocalId>,
    labels: BTreeMap<LabelId, LabelId>,
    /// The jumps that become a `break` out of this block expression.
    pub exits: BTreeMap<NodeId, LabelId>,
    /// Each original that has traits, with its copy.
    pub with_traits: Vec<(NodeId, NodeId)>,
}

impl Copy {
    /// The tree must hold no label whose address is taken.
    pub fn tree(&mut self, body: &mut Body, root: NodeId) -> NodeId {
        let (mut locals, mut labels) = (Vec::new(), Vec::new());
        for_each_node(body, root, |_, view| match view {
            View::Declare { local, .. } | View::For { counter: local, .. } | View::Try { message: local, .. } => {
                locals.push(local);
            }
            View::Labeled { label, .. } | View::BlockValue { label, .. } => labels.push(label),
            _ => {}
        });
        self.locals.extend(locals.into_iter().map(|local| (local, body.locals.push(body.locals[local]))));
        self.labels.extend(labels.into_iter().map(|label| (label, body.labels.push(body.labels[label]))));
        self.node(body, root)
    }

    fn node(&mut self, body: &mut Body, node: NodeId) -> NodeId {
        let mut children = Vec::new();
        body.view(node).for_each_child(|child| children.push(child));
        children.iter_mut().for_each(|child| *child = descend(|| self.node(body, *child)));
        let (copy, mut lists) = (body.push(View::Unreachable, TypeId::UNIT, body.positions[node]), Lists::default());
        body.overwrite(copy, node);
        if let Some(&label) = self.exits.get(&node) {
            body.replace(copy, View::Break { label: Some(label), value: None });
        } else if let Some(view) = with_children(body.view(node), &children, &mut lists) {
            let local = |this: &mut Self, local| this.locals.get(&local).copied().unwrap_or(local);
            let label = |this: &mut Self, label| this.labels.get(&label).copied().unwrap_or(label);
            body.replace(copy, renamed(view, self, local, label));
        }
        self.with_traits.extend(body.traits.get(node).map(|_| (node, copy)));
        copy
    }
}

/// Room for the lists that a rebuilt view borrows.
#[derive(Default)]
pub(crate) struct Lists {
    fields: Vec<FieldValue>,
    patterns: Vec<CasePattern>,
}

/// The same view with new children, in the order of [`View::for_each_child`]. A `Text` has no such view, since it
/// borrows its body.
pub(crate) fn with_children<'v>(view: View<'_>, children: &'v [NodeId], lists: &'v mut Lists) -> Option<View<'v>> {
    let (child, optional) = (|index: usize| children[index], |index: usize| children.get(index).copied());
    Some(match view {
        View::Text(_) => return None,
        View::Literal(bits) => View::Literal(bits),
        View::TypeArgument => View::TypeArgument,
        View::Ordering(ordering) => View::Ordering(ordering),
        View::Unreachable => View::Unreachable,
        View::LabelAddress(label) => View::LabelAddress(label),
        View::Local(local) => View::Local(local),
        View::Item(item) => View::Item(item),
        View::Unary(op, _) => View::Unary(op, child(0)),
        View::Binary(op, ..) => View::Binary(op, child(0), child(1)),
        View::Conditional { .. } => View::Conditional { condition: child(0), then: child(1), otherwise: child(2) },
        View::Cast(_) => View::Cast(child(0)),
        View::Field { field, .. } => View::Field { base: child(0), field },
        View::Index { .. } => View::Index { base: child(0), index: child(1) },
        View::Call { .. } => View::Call { callee: child(0), arguments: &children[1..] },
        View::Elements(_) => View::Elements(children),
        View::Record(old) => {
            lists.fields.extend(old.iter().zip(children).map(|(old, &value)| FieldValue { value, ..*old }));
            View::Record(&lists.fields)
        }
        View::Builtin(builtin, _) => View::Builtin(builtin, children),
        View::BlockValue { label, .. } => View::BlockValue { label, body: child(0) },
        View::Declare { local, .. } => View::Declare { local, value: optional(0) },
        View::Evaluate(_) => View::Evaluate(child(0)),
        View::Assign { .. } => View::Assign { place: child(0), value: child(1) },
        View::Block(_) => View::Block(children),
        View::Labeled { label, .. } => View::Labeled { label, statement: child(0) },
        View::If { .. } => View::If { condition: child(0), then: child(1), otherwise: optional(2) },
        View::While { .. } => View::While { condition: child(0), body: child(1), step: optional(2) },
        View::For { counter, .. } => View::For { counter, low: child(0), high: child(1), body: child(2) },
        View::Switch { patterns, .. } => {
            let default = rebuild_patterns(patterns, &children[1..], &mut lists.patterns);
            View::Switch { value: child(0), patterns: &lists.patterns, default }
        }
        View::Break { label, .. } => View::Break { label, value: optional(0) },
        View::Continue(label) => View::Continue(label),
        View::Goto(label) => View::Goto(label),
        View::GotoIndirect(_) => View::GotoIndirect(child(0)),
        View::Return(_) => View::Return(optional(0)),
        View::Defer(_) => View::Defer(child(0)),
        View::Try { message, .. } => View::Try { body: child(0), message, handler: child(1) },
        View::Panic(_) => View::Panic(child(0)),
    })
}

/// The same view with other locals and labels. The address of a label stays as it is.
pub(crate) fn renamed<'v, Names>(
    mut view: View<'v>,
    names: &mut Names,
    new_local: impl FnOnce(&mut Names, LocalId) -> LocalId,
    new_label: impl FnOnce(&mut Names, LabelId) -> LabelId,
) -> View<'v> {
    match &mut view {
        View::Local(local)
        | View::Declare { local, .. }
        | View::For { counter: local, .. }
        | View::Try { message: local, .. } => *local = new_local(names, *local),
        View::BlockValue { label, .. }
        | View::Labeled { label, .. }
        | View::Break { label: Some(label), .. }
        | View::Continue(Some(label))
        | View::Goto(label) => *label = new_label(names, *label),
        _ => {}
    }
    view
}

/// Returns the child that is left over, which is the default.
fn rebuild_patterns(old: &[CasePattern], children: &[NodeId], new: &mut Vec<CasePattern>) -> Option<NodeId> {
    let mut children = children.iter().copied();
    let mut next = || children.next().unwrap_or(NodeId::NONE);
    for case in old.chunk_by(|one, following| one.body == following.body) {
        let first = new.len();
        for pattern in case {
            new.push(CasePattern {
                low: next(),
                high: pattern.high.some().map_or(NodeId::NONE, |_| next()),
                ..*pattern
            });
        }
        let body = next();
        new[first..].iter_mut().for_each(|pattern| pattern.body = body);
    }
    next().some()
}
