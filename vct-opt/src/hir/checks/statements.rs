//! Carries facts through a function's statements, in the order they run.
//!
//! A loop is walked until what is assumed at its top holds again at its end. Each walk of a check overwrites its
//! finding, so the one that stays was made under assumptions that are true. Code that cannot be reached is walked
//! too, and its checks are dead.

use std::collections::BTreeMap;

use vct_ir::config::{Budget, Config};
use vct_ir::hir::UnaryOp;
use vct_ir::hir::tables::{
    Body, CasePattern, Contents, Definition, ItemId, KindSet, LabelId, LocalId, LocalKind, NodeId, Snapshot, View,
};
use vct_ir::support::table::{Id, List, descend, sort};
use vct_ir::traits::TraitKind;

use super::Finding;
use super::expressions::Value;
use super::facts::{Broken, Facts, State, join};
use crate::hir::interval::Interval;

#[derive(Clone, Copy)]
pub struct Local {
    /// What holds wherever the local is in scope.
    pub range: Interval,
    /// Whether it changes only where the walk sees an assignment.
    pub is_followed: bool,
    /// The time of the last assignment that the walk has seen.
    assigned_at: u64,
}

/// A loop or a block expression that the walk is in, and what holds at the jumps to it.
#[derive(Default)]
pub struct Target {
    labels: Vec<LabelId>,
    is_loop: bool,
    at_break: State,
    at_continue: State,
}

pub struct Proof {
    /// By node.
    pub findings: Vec<Option<Finding>>,
    /// Whether the body panics other than by a check.
    pub raises: bool,
    /// Whether any node has `no_checks`.
    pub has_request: bool,
}

pub struct Prover<'a> {
    pub module: &'a Snapshot<'a>,
    pub body: &'a Body,
    pub state: State,
    pub locals: List<Local>,
    pub proof: Proof,
    /// The traits of the function and of the statements around the walk.
    pub inherited: KindSet,
    /// Counts assignments.
    pub clock: u64,
    pub capacity: usize,
    /// How many more nodes may be visited before loops stop looking for invariants.
    pub fuel: u64,
    contents: Contents,
    is_goto_target: List<bool>,
    targets: Vec<Target>,
    broken: BTreeMap<NodeId, Broken>,
}

/// Judges every check of a function.
pub fn prove(module: &Snapshot<'_>, item: ItemId, of: &Definition, config: &Config) -> Proof {
    let (body, head, tables) = (&of.body, module.head(item), module.tables);
    let unknown = Local { range: Interval::ANY, is_followed: true, assigned_at: 0 };
    let has_indirect = of.contents.contains(Contents::GOTO_INDIRECT);
    let mut prover = Prover {
        module,
        body,
        state: Some(Facts::default()),
        locals: List::filled(&tables.arena, body.locals.len(), unknown),
        proof: Proof { findings: vec![None; body.node_count()], raises: false, has_request: false },
        inherited: tables.traits.kinds(head.traits),
        clock: 0,
        capacity: config.budget(Budget::ProofFacts) as usize,
        fuel: config.budget(Budget::ProofWalks).saturating_mul(body.node_count() as u64),
        contents: of.contents,
        is_goto_target: List::collected(
            &tables.arena,
            body.labels.ids().map(|label| has_indirect && body.labels[label].address_uses > 0),
        ),
        targets: Vec::new(),
        broken: BTreeMap::new(),
    };
    for (index, parameter) in tables.types.members(head.signature)[1..].iter().enumerate() {
        prover.locals[index].range = prover.promised(parameter.traits);
    }
    prover.survey();
    prover.statement(body.root, &[]);
    prover.proof
}

impl Prover<'_> {
    /// Finds the targets of `goto`, what panics, and the variables that can change out of the walk's sight.
    fn survey(&mut self) {
        let (body, sets) = (self.body, &self.module.tables.traits);
        let mut returns_twice = false;
        let mut pending = vec![(body.root, false)];
        while let Some((node, is_deferred)) = pending.pop() {
            let (view, kinds) = (body.view_inlined(node), sets.kinds(body.traits_of(node)));
            let local_at = |place| if let View::Local(local) = body.view(place) { Some(local) } else { None };
            let is_volatile = kinds.has(TraitKind::Volatile);
            returns_twice |= kinds.has(TraitKind::ReturnsTwice);
            self.proof.has_request |= kinds.has(TraitKind::NoChecks);
            let hidden = match view {
                View::Unary(UnaryOp::AddressOf, place) => local_at(place),
                View::Assign { place, .. } if is_deferred || is_volatile => local_at(place),
                View::Local(local) | View::Declare { local, .. } if is_volatile => Some(local),
                _ => None,
            };
            if let Some(local) = hidden {
                self.locals[local.index()].is_followed = false;
            }
            match view {
                View::Goto(label) => {
                    self.is_goto_target[label.index()] = true;
                    self.contents |= Contents::GOTO;
                }
                View::Panic(_) => self.proof.raises = true,
                View::Builtin(builtin, _) => self.proof.raises |= builtin.raises(),
                View::Item(item) => {
                    returns_twice |= sets.kinds(self.module.head(item).traits).has(TraitKind::ReturnsTwice)
                }
                _ => {}
            }
            view.for_each_child(|child| pending.push((child, is_deferred || matches!(view, View::Defer(_)))));
        }
        for local in body.locals.ids() {
            self.locals[local.index()].is_followed &= !(returns_twice && is_variable(body, local));
        }
    }

    pub fn statement(&mut self, node: NodeId, labels: &[LabelId]) {
        let outer = self.inherited;
        self.inherited = outer.union(self.module.tables.traits.kinds(self.body.traits_of(node)));
        self.fuel = self.fuel.saturating_sub(1);
        descend(|| self.bare_statement(node, labels));
        self.inherited = outer;
    }

    fn bare_statement(&mut self, node: NodeId, labels: &[LabelId]) {
        let body = self.body;
        match body.view(node) {
            View::Block(statements) => self.block(statements),
            View::Labeled { label, statement } => self.statement(statement, &[labels, &[label]].concat()),
            View::Declare { local, value } => self.declare(node, local, value),
            View::Evaluate(value) => _ = self.value(value),
            View::Assign { place, value } => {
                let (_, value) = (self.value(place), self.value(value));
                if let View::Local(local) = body.view(place) {
                    self.assign(local, value);
                }
            }
            View::If { condition, then, otherwise } => {
                let when_false = self.assume(condition);
                self.statement(then, &[]);
                let after_then = std::mem::replace(&mut self.state, when_false);
                if let Some(otherwise) = otherwise {
                    self.statement(otherwise, &[]);
                }
                self.merge(after_then);
            }
            View::While { condition, body, step } => self.repeat(node, |this| {
                let when_false = this.assume(condition);
                join(when_false, this.iteration(labels, body, step))
            }),
            View::For { counter, low, high, body } => self.for_loop(node, labels, counter, [low, high], body),
            View::Switch { value, patterns, default } => self.switch(value, patterns, default),
            View::Defer(block) => {
                let now = self.state.clone();
                self.forget(|local| is_variable(body, local));
                self.statement(block, &[]);
                self.state = now;
            }
            View::Try { body, handler, .. } => self.try_catch(body, handler),
            view => {
                view.for_each_child(|child| _ = self.value(child));
                self.jump(view);
            }
        }
    }

    fn jump(&mut self, view: View<'_>) {
        let state = self.state.take();
        let (View::Break { label, .. } | View::Continue(label)) = view else { return };
        let is_meant = |target: &&mut Target| label.map_or(target.is_loop, |label| target.labels.contains(&label));
        let target = self.targets.iter_mut().rev().find(is_meant).expect("the verifier has found the target");
        let at_jump = if matches!(view, View::Break { .. }) { &mut target.at_break } else { &mut target.at_continue };
        *at_jump = join(at_jump.take(), state);
    }

    fn block(&mut self, statements: &[NodeId]) {
        let body = self.body;
        // A plain `goto` comes from inside the label's block, so what cannot change since its start still holds.
        let mut at_labels = match self.contents {
            contents if contents.contains(Contents::GOTO_INDIRECT) => Some(Facts::default()),
            contents if contents.contains(Contents::GOTO) => self.state.clone(),
            _ => None,
        };
        if let Some(facts) = &mut at_labels {
            facts.forget(|local| is_variable(body, local));
        }
        let mut declared = Vec::new();
        for &statement in statements {
            let mut inner = statement;
            while let View::Labeled { label, statement } = body.view(inner) {
                if self.is_goto_target[label.index()] {
                    self.state.clone_from(&at_labels);
                }
                inner = statement;
            }
            if let View::Declare { local, .. } = body.view(inner) {
                declared.push(local);
            }
            self.statement(statement, &[]);
        }
        sort(&mut declared);
        self.forget(|local| declared.binary_search(&local).is_ok());
    }

    pub fn block_value(&mut self, label: LabelId, block: NodeId) {
        self.targets.push(Target { labels: vec![label], ..Target::default() });
        self.statement(block, &[]);
        self.state = self.targets.pop().and_then(|target| target.at_break);
    }

    fn declare(&mut self, node: NodeId, local: LocalId, value: Option<NodeId>) {
        let traits = self.body.traits_of(node);
        let value = match value {
            Some(value) => self.value(value),
            None if self.module.tables.traits.kinds(traits).has(TraitKind::Uninit) => Value::within(Interval::ANY),
            None => Value::within(Interval::only(0)),
        };
        self.bind(local, self.promised(traits), value);
    }

    /// Starts the life of a local.
    fn bind(&mut self, local: LocalId, promised: Interval, value: Value) {
        let may_be_skipped = self.contents.intersects(Contents::GOTO | Contents::GOTO_INDIRECT);
        let is_fixed = !may_be_skipped && !is_variable(self.body, local);
        self.locals[local.index()].range = promised.meet(value.range).filter(|_| is_fixed).unwrap_or(promised);
        self.set(local, value);
    }

    fn assign(&mut self, local: LocalId, value: Value) {
        self.clock += 1;
        self.locals[local.index()].assigned_at = self.clock;
        self.set(local, value);
    }

    fn set(&mut self, local: LocalId, value: Value) {
        self.forget(|each| each == local);
        let Local { range, is_followed, .. } = self.locals[local.index()];
        let whole = Interval::of_type(&self.module.tables.types, self.body.locals[local].ty);
        if let Some(facts) = &mut self.state
            && is_followed
            && whole.is_some_and(|whole| whole != value.range && range != value.range)
        {
            facts.set_range(local, value.range, self.capacity);
        }
    }

    fn for_loop(&mut self, node: NodeId, labels: &[LabelId], counter: LocalId, bounds: [NodeId; 2], block: NodeId) {
        let (low, high) = self.pair(bounds[0], bounds[1]);
        let range = low.range.above(0).meet(high.range.below(1));
        // The bound is read once, so a variable says nothing about it later.
        let high = Value { source: high.source.filter(|&(local, _)| !is_variable(self.body, local)), ..high };
        self.repeat(node, |this| {
            let when_done = this.state.clone();
            this.state = this.state.take().filter(|_| range.is_some());
            this.bind(counter, Interval::ANY, Value::within(range.unwrap_or(low.range)));
            this.learn_order(this.local(counter), high, 1);
            let at_break = this.iteration(labels, block, None);
            this.forget(|local| local == counter);
            join(when_done, at_break)
        });
    }

    /// Walks a loop's body and step, and returns what holds at its `break`s.
    fn iteration(&mut self, labels: &[LabelId], block: NodeId, step: Option<NodeId>) -> State {
        self.targets.push(Target { labels: labels.to_vec(), is_loop: true, ..Target::default() });
        self.statement(block, &[]);
        let at_continue = self.targets.last_mut().and_then(|target| target.at_continue.take());
        self.merge(at_continue);
        if let Some(step) = step {
            // A `continue` in the step runs the step again.
            let (before, body) = (self.state.clone(), self.body);
            self.statement(step, &[]);
            if self.targets.last().is_some_and(|target| target.at_continue.is_some()) {
                self.state = before;
                self.forget(|local| is_variable(body, local));
                self.statement(step, &[]);
                let at_continue = self.targets.last_mut().and_then(|target| target.at_continue.take());
                self.merge(at_continue);
            }
        }
        self.targets.pop().and_then(|target| target.at_break)
    }

    /// `once` walks from the top of the loop back to the top, and returns what holds where the loop is left.
    fn repeat(&mut self, node: NodeId, once: impl Fn(&mut Self) -> State) {
        let (mut assumed, body) = (self.state.take(), self.body);
        let mut broken = self.broken.remove(&node).unwrap_or_default();
        loop {
            let is_last = self.fuel == 0;
            if let Some(facts) = &mut assumed {
                broken.remove_from(facts);
                facts.forget(|local| is_last && is_variable(body, local));
            }
            self.state.clone_from(&assumed);
            let after = once(self);
            let again = std::mem::replace(&mut self.state, after);
            if is_last || !assumed.as_ref().zip(again).is_some_and(|(assumed, again)| broken.note(assumed, &again)) {
                break;
            }
        }
        self.broken.insert(node, broken);
    }

    fn switch(&mut self, value: NodeId, patterns: &[CasePattern], default: Option<NodeId>) {
        let value = self.value(value);
        let (before, mut after) = (self.state.clone(), None);
        for case in patterns.chunk_by(|one, next| one.body == next.body) {
            let bounds = case.iter().flat_map(|pattern| [pattern.low].into_iter().chain(pattern.high.some()));
            let range = bounds.map(|bound| self.value(bound).range).reduce(Interval::hull);
            self.learn_range(value, range.unwrap_or(Interval::ANY));
            self.statement(case[0].body, &[]);
            after = join(after, std::mem::replace(&mut self.state, before.clone()));
        }
        if let Some(default) = default {
            self.statement(default, &[]);
        }
        self.merge(after);
    }

    fn try_catch(&mut self, block: NodeId, handler: NodeId) {
        let (mut at_panic, start) = (self.state.clone(), self.clock);
        self.statement(block, &[]);
        if let Some(facts) = &mut at_panic {
            facts.forget(|local| self.locals[local.index()].assigned_at > start);
        }
        let after_block = std::mem::replace(&mut self.state, at_panic);
        self.statement(handler, &[]);
        self.merge(after_block);
    }

    pub fn merge(&mut self, other: State) {
        self.state = join(self.state.take(), other);
    }

    fn forget(&mut self, is_stale: impl Fn(LocalId) -> bool) {
        if let Some(facts) = &mut self.state {
            facts.forget(&is_stale);
        }
    }
}

fn is_variable(body: &Body, local: LocalId) -> bool {
    body.locals[local].kind() == LocalKind::Var
}
