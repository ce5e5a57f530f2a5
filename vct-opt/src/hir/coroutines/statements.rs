//! Takes apart the statements that hold a `@suspend`, so that a `goto` can reach the point after it.
//!
//! Statements that hold none stay whole. A `goto` cannot cross a `defer` or enter a `try`, so each of those starts a
//! *stretch* with a `switch` of its own, and a resumption hops from one to the next. On the way it passes each pending
//! `defer` again. A suspension is a `return` during which they do nothing.

use std::collections::BTreeMap;

use vct_ir::hir::BinaryOp;
use vct_ir::hir::tables::{
    CasePattern, ItemId, LabelId, LocalId, LocalKind, LocalRow, NodeId, TraitSetId, TypeId, View,
};
use vct_ir::support::table::{IdSet, descend};
use vct_ir::traits::TraitKind;

use super::edit::Edit;
use super::exits::{self, Exits};
use super::frame::Extents;
use super::{ENDED, STATE, UNSTARTED};
use crate::hir::requests::{Requests, Site};

/// Code that one `switch` can jump to any label of.
struct Stretch {
    /// An empty block, which becomes the `switch`.
    dispatch: NodeId,
    /// The first and last state that each label leads to.
    cases: Vec<(u32, u32, LabelId)>,
    /// Where the stretch around it jumps to get here.
    entry: LabelId,
}

pub(super) struct Flattener<'a, 'b> {
    pub edit: &'a mut Edit<'b>,
    pub suspending: IdSet<NodeId>,
    pub exits: BTreeMap<NodeId, Exits>,
    pub extents: Extents,
    /// What the nodes that have been taken apart lend to those beneath them.
    pub inherited: TraitSetId,
    item: ItemId,
    requests: &'a mut Requests,
    /// The statements of the block that is being written.
    written: Vec<NodeId>,
    /// Innermost last.
    stretches: Vec<Stretch>,
    last_state: u32,
    /// The state that a resumption is on its way to. Once it has arrived, no `switch` has a case for this.
    sought: LocalId,
    is_ending: LocalId,
    is_suspending: LocalId,
    /// Whether a `catch` may have stopped the coroutine from ending.
    has_try: bool,
}

/// Gives the body a new root, which goes on from `state` and returns the next one.
pub(super) fn flatten(
    edit: &mut Edit<'_>,
    item: ItemId,
    requests: &mut Requests,
    [state, is_ending]: [LocalId; 2],
) -> Extents {
    let (root, exits) = (edit.body.root, exits::redirect(edit));
    let suspending = exits::find_suspending(edit.body);
    let has_try = edit.body.nodes().any(|it| suspending.contains(it) && matches!(edit.body.view(it), View::Try { .. }));
    edit.position = edit.body.positions[root];
    let [sought, is_suspending] = [STATE, TypeId::BOOL].map(|ty| edit.new_local(ty, LocalKind::Var));
    let (state, no) = (edit.local(state), edit.literal(TypeId::BOOL, false));
    let written = vec![edit.declare(sought, state), edit.declare(is_suspending, no)];
    let mut flattener = Flattener {
        edit,
        suspending,
        exits,
        extents: Extents::default(),
        inherited: TraitSetId::EMPTY,
        item,
        requests,
        written,
        stretches: Vec::new(),
        last_state: UNSTARTED,
        sought,
        is_ending,
        is_suspending,
        has_try,
    };
    flattener.open_stretch(LabelId::NONE);
    flattener.end_if_asked();
    flattener.statement(root);
    flattener.close_stretch();
    let Flattener { edit, mut written, extents, .. } = flattener;
    written.push(edit.give(STATE, ENDED));
    edit.body.root = edit.block(&written);
    extents
}

impl Flattener<'_, '_> {
    pub fn emit(&mut self, statement: NodeId) {
        if self.inherited != TraitSetId::EMPTY {
            let traits = self.edit.tables.traits.merge(self.inherited, self.edit.body.traits_of(statement));
            self.edit.body.traits.set(statement, traits);
        }
        self.written.push(statement);
    }

    pub fn emit_new(&mut self, view: View<'_>) -> NodeId {
        let statement = self.edit.statement(view);
        self.emit(statement);
        statement
    }

    fn emit_as(&mut self, statement: NodeId, view: View<'_>) {
        self.edit.body.replace(statement, view);
        self.emit(statement);
    }

    pub fn place_label(&mut self, label: LabelId) -> NodeId {
        let statement = self.edit.block(&[]);
        self.emit_new(View::Labeled { label, statement })
    }

    pub fn jump_unless(&mut self, condition: NodeId, label: LabelId) {
        let (fails, jump) = (self.edit.not(condition), self.edit.statement(View::Goto(label)));
        let test = self.edit.when(fails, &[jump]);
        self.emit(test);
    }

    /// Runs `take_apart` beneath a node that suspends.
    pub fn beneath<T>(&mut self, node: NodeId, take_apart: impl FnOnce(&mut Self) -> T) -> T {
        use TraitKind::*;
        for request in [Unroll, NoChecks] {
            self.requests.decline(Site::node(self.item, node), request, "there is a `@suspend` in it");
        }
        let (sets, is_statement) = (&self.edit.tables.traits, self.edit.body.is_statement(node));
        let is_lent =
            |kind| kind == Loc || is_statement && matches!(kind, Unchecked | NoWrap | InRange | Exact | FastMath);
        let outer = (self.inherited, self.edit.position);
        self.inherited = sets.merge(self.inherited, sets.filter(self.edit.body.traits_of(node), is_lent));
        self.edit.position = self.edit.body.positions[node];
        let result = descend(|| take_apart(self));
        (self.inherited, self.edit.position) = outer;
        result
    }

    pub fn statement(&mut self, node: NodeId) {
        let is_loop = |node| matches!(self.edit.body.view(node), View::While { .. } | View::For { .. });
        let stays_whole = match self.edit.body.view(node) {
            _ if self.suspending.contains(node) => false,
            View::Labeled { .. } => is_loop(self.unlabeled(node)),
            View::Declare { local, .. } => {
                self.extents.variables.push(local);
                true
            }
            _ => true,
        };
        if stays_whole { self.emit(node) } else { self.beneath(node, |this| this.take_apart(node)) }
    }

    fn unlabeled(&self, mut node: NodeId) -> NodeId {
        while let View::Labeled { statement, .. } = self.edit.body.view(node) {
            node = statement;
        }
        node
    }

    fn take_apart(&mut self, node: NodeId) {
        match self.edit.body.view(node) {
            View::Block(_) => self.block(node),
            View::Labeled { label, statement } => {
                self.place_label(label);
                self.statement(statement);
            }
            View::If { .. } | View::Switch { .. } => self.choice(node),
            View::While { condition, body, step } => self.repeat(node, condition, body, step),
            View::For { counter, low, high, body } => self.count(node, counter, [low, high], body),
            View::Try { body, message, handler } => {
                let entry = self.edit.new_label();
                self.place_label(entry);
                let outer = std::mem::take(&mut self.written);
                self.open_stretch(entry);
                self.statement(body);
                self.close_stretch();
                let body = self.edit.block(&std::mem::replace(&mut self.written, outer));
                self.emit_as(node, View::Try { body, message, handler });
            }
            View::Assign { place, value } => {
                let place = self.place(place, self.suspending.contains(value));
                let value = self.expression(value);
                self.emit_as(node, View::Assign { place, value });
            }
            view => {
                if let View::Declare { local, .. } = view {
                    self.extents.variables.push(local);
                }
                self.operands(node);
                self.emit(node);
            }
        }
    }

    fn block(&mut self, node: NodeId) {
        let statements = self.edit.children(node);
        let (start, end) = (self.emit_new(View::Block(&[])), self.edit.block(&[]));
        let has_labels = statements.iter().any(|&statement| self.unlabeled(statement) != statement);
        let (mut outer, mut defers) = (None, Vec::new());
        for statement in statements {
            let bare = self.unlabeled(statement);
            match self.edit.body.view(bare) {
                View::Defer(deferred) => {
                    let mut labeled = statement;
                    while let View::Labeled { label, statement } = self.edit.body.view(labeled) {
                        self.place_label(label);
                        labeled = statement;
                    }
                    let entry = self.edit.new_label();
                    self.place_label(entry);
                    outer.get_or_insert_with(|| std::mem::take(&mut self.written));
                    self.emit(bare);
                    self.open_stretch(entry);
                    self.extents.late_uses.push((deferred, end));
                    defers.push((bare, deferred));
                    continue;
                }
                // A pointer may reach it for as long as it lives, which after a `goto` back is before its declaration.
                View::Declare { local, .. } if self.edit.body.locals[local].address_uses > 0 => {
                    let mention = self.edit.local(local);
                    self.extents.late_uses.push((mention, end));
                    self.extents.late_uses.extend(has_labels.then_some((mention, start)));
                }
                _ => {}
            }
            self.statement(statement);
        }
        for (defer, deferred) in defers.into_iter().rev() {
            if self.close_stretch() {
                self.edit.position = self.edit.body.positions[defer];
                let is_suspending = self.edit.local(self.is_suspending);
                let condition = self.edit.not(is_suspending);
                let test = self.edit.statement(View::If { condition, then: deferred, otherwise: None });
                let guarded = self.edit.block(&[test]);
                self.edit.body.replace(defer, View::Defer(guarded));
            }
        }
        if let Some(outer) = outer {
            let inner = std::mem::replace(&mut self.written, outer);
            self.emit_new(View::Block(&inner));
        }
        self.emit(end);
    }

    /// An `if` or a `switch`. The arms that suspend move out of it, and it jumps to them.
    fn choice(&mut self, node: NodeId) {
        let (mut children, mut moved) = (self.edit.children(node), Vec::new());
        children[0] = self.expression(children[0]);
        for arm in children[1..].iter_mut().filter(|arm| self.suspending.contains(**arm)) {
            let label = self.edit.new_label();
            let jump = self.edit.statement(View::Goto(label));
            moved.push((label, std::mem::replace(arm, self.edit.block(&[jump]))));
        }
        self.set_children(node, &children);
        self.emit(node);
        let after = self.edit.new_label();
        for (label, arm) in moved {
            self.emit_new(View::Goto(after));
            self.place_label(label);
            self.statement(arm);
        }
        self.place_label(after);
    }

    fn repeat(&mut self, node: NodeId, condition: NodeId, body: NodeId, step: Option<NodeId>) {
        let (Exits { after, next_round, .. }, top) = (self.exits[&node], self.edit.new_label());
        self.place_label(top);
        let condition = self.expression(condition);
        self.jump_unless(condition, after);
        self.statement(body);
        self.place_label(next_round);
        if let Some(step) = step {
            self.statement(step);
        }
        self.emit_new(View::Goto(top));
        self.place_label(after);
    }

    fn count(&mut self, node: NodeId, counter: LocalId, [low, high]: [NodeId; 2], body: NodeId) {
        let LocalRow { name, ty, .. } = self.edit.body.locals[counter];
        self.edit.body.locals[counter] = LocalRow::new(name, ty, LocalKind::Var);
        let value = Some(self.expression(low));
        self.emit_new(View::Declare { local: counter, value });
        self.extents.variables.push(counter);
        let limit = self.held(high);
        let edit = &mut *self.edit;
        let (tested, stepped, one) = (edit.local(counter), edit.local(counter), edit.literal(ty, 1u8));
        let condition = edit.node(View::Binary(BinaryOp::Less, tested, limit), TypeId::BOOL);
        let next = edit.node(View::Binary(BinaryOp::Add, stepped, one), ty);
        let step = edit.assign(counter, next);
        self.repeat(node, condition, body, Some(step));
    }

    pub fn suspend(&mut self) {
        self.last_state += 1;
        let (state, label) = (self.last_state, self.edit.new_label());
        self.stretches.last_mut().expect("the body is a stretch").cases.push((state, state, label));
        if self.has_try {
            self.end_if_asked();
        }
        let (yes, arrived) = (self.edit.literal(TypeId::BOOL, true), self.edit.literal(STATE, UNSTARTED));
        let leaving = [self.edit.assign(self.is_suspending, yes), self.edit.give(STATE, state)];
        self.emit_new(View::Block(&leaving));
        let landing = self.place_label(label);
        self.extents.suspensions.push(landing);
        let arrival = self.edit.assign(self.sought, arrived);
        self.emit(arrival);
        self.end_if_asked();
    }

    fn end_if_asked(&mut self) {
        let (is_ending, end) = (self.edit.local(self.is_ending), self.edit.give(STATE, ENDED));
        let test = self.edit.when(is_ending, &[end]);
        self.edit.annotate(test, TraitKind::Unlikely);
        self.emit(test);
    }

    fn open_stretch(&mut self, entry: LabelId) {
        let dispatch = self.emit_new(View::Block(&[]));
        self.stretches.push(Stretch { dispatch, cases: Vec::new(), entry });
    }

    /// Returns whether it suspends.
    fn close_stretch(&mut self) -> bool {
        let Stretch { dispatch, cases, entry } = self.stretches.pop().expect("an open stretch");
        let (Some(&(first, ..)), Some(&(_, last, _))) = (cases.first(), cases.last()) else { return false };
        if let Some(outer) = self.stretches.last_mut() {
            outer.cases.push((first, last, entry));
        }
        let edit = &mut *self.edit;
        let pattern = |(first, last, label)| {
            let jump = edit.statement(View::Goto(label));
            let high = if first == last { NodeId::NONE } else { edit.literal(STATE, last) };
            CasePattern { low: edit.literal(STATE, first), high, body: edit.block(&[jump]) }
        };
        let patterns: Vec<CasePattern> = cases.into_iter().map(pattern).collect();
        let value = edit.local(self.sought);
        edit.body.replace(dispatch, View::Switch { value, patterns: &patterns, default: None });
        true
    }
}
