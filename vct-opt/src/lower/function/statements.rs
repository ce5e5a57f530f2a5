//! Blocks, declarations, loops and jumps.

use smallvec::SmallVec;
use vct_ir::hir::tables::{Body, Contents, LabelId, LocalId, LocalKind, NodeId, TraitSetId, TypeId, View};
use vct_ir::support::table::{Id, List};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Block, BranchHint, Op, Predicate, Promises, Row, Ty};

use super::Lowering;
use super::arithmetic::promise;
use super::lifetimes::Nesting;
use super::places::{Home, Memory, Sharing};
use super::unwind::Exit;
use crate::lower::abi::value_type;
use crate::ssa::graph::{Unset, Variable};

/// Where a value that arrives by several routes is left.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    Variable(Variable),
    Memory(Memory),
}

/// What `break` and `continue` can name: a loop or a block expression.
#[derive(Clone, Copy)]
pub(super) struct Target {
    after: Exit,
    next_round: Block,
    destination: Option<Destination>,
}

#[derive(Clone, Copy)]
pub(super) struct Label {
    /// Where `goto` leads. The block is made when it is first needed.
    pub(super) exit: Exit,
    /// Its number among the labels whose address is taken.
    pub(super) address_index: u32,
    target: Option<Target>,
}

impl Label {
    const FRESH: Label = Label {
        exit: Exit { block: Block::NONE, depth: 0, nesting: Nesting::KEEPS_ALL },
        address_index: 0,
        target: None,
    };

    pub(super) fn reset(labels: &mut List<Label>, body: &Body) {
        labels.clear();
        Label::number_addresses(labels, body);
    }

    pub(super) fn number_addresses(labels: &mut List<Label>, body: &Body) {
        labels.resize(labels.len().max(body.labels.len()), Label::FRESH);
        for (index, label) in (0..).zip(addressed_labels(body)) {
            labels[label.index()].address_index = index;
        }
    }
}

fn addressed_labels(body: &Body) -> impl Iterator<Item = LabelId> {
    body.labels.ids().filter(|&label| body.labels[label].address_uses > 0)
}

impl Lowering<'_> {
    #[inline]
    pub(super) fn statement(&mut self, node: NodeId) {
        if self.block == Block::NONE && !self.reopens(node) {
            return;
        }
        match self.body.traits_of(node) {
            TraitSetId::EMPTY => self.bare_statement(node, TraitSetId::EMPTY, &[]),
            traits => self.with_statement_traits(traits, |this| this.bare_statement(node, traits, &[])),
        }
    }

    pub(super) fn with_statement_traits(&mut self, traits: TraitSetId, lower: impl FnOnce(&mut Self)) {
        let outer = (self.inherited, self.lent);
        self.inherited = self.inherited.union(self.plan.kinds(traits));
        lower(self);
        (self.inherited, self.lent) = outer;
    }

    /// Decides whether to lower a statement that control does not fall into.
    fn reopens(&mut self, node: NodeId) -> bool {
        match self.body.view_inlined(node) {
            View::Labeled { .. } if self.has_gotos() => return true,
            // `goto *` can enter a block from outside.
            _ if self.contents.contains(Contents::GOTO_INDIRECT) => {
                self.open_dead_block();
                return true;
            }
            View::Declare { local, .. } => _ = self.declared_home(local, self.body.traits_of(node)),
            _ => {}
        }
        false
    }

    /// `labels` are those on the statement.
    fn bare_statement(&mut self, node: NodeId, traits: TraitSetId, labels: &[LabelId]) {
        self.at(node);
        let live_slots = self.scratch.live_slots.len();
        match self.body.view_inlined(node) {
            View::Declare { local, value } => return self.declare(local, value, traits),
            View::Labeled { label, statement } => {
                return self.nested(|this| this.labeled(label, statement, labels));
            }
            View::Evaluate(value) => {
                self.lend(value, traits);
                self.discard(value);
            }
            View::Assign { place, value } => {
                self.lend(place, traits);
                self.assign(node, place, value);
            }
            View::Block(statements) => self.nested(|this| this.scope(node, statements)),
            View::If { condition, then, otherwise } => {
                let kinds = self.plan.kinds(traits);
                let hint = promise(kinds, TraitKind::Likely, BranchHint::LIKELY)
                    | promise(kinds, TraitKind::Unlikely, BranchHint::UNLIKELY);
                let hint = if hint == BranchHint::LIKELY | BranchHint::UNLIKELY { BranchHint::empty() } else { hint };
                self.nested(|this| this.if_else(condition, hint, then, otherwise));
            }
            View::While { condition, body, step } => self.while_loop(labels, condition, body, step),
            View::For { counter, low, high, body } => self.for_loop(node, labels, counter, [low, high], body),
            View::Switch { value, patterns, default } => self.switch(value, patterns, default),
            View::Break { label, value } => self.break_to(label, value),
            View::Continue(label) => {
                let target = self.target(label);
                self.leave(Exit { block: target.next_round, ..target.after });
            }
            View::Goto(label) => {
                let exit = self.label_exit(label);
                self.leave(exit);
            }
            View::GotoIndirect(address) => self.goto_indirect(address),
            View::Return(value) => self.return_statement(value),
            View::Defer(block) => self.defer(block),
            View::Try { body, message, handler } => self.try_catch(body, message, handler),
            View::Panic(message) => {
                let message = self.value(message);
                self.panic(node, message);
            }
            View::Unreachable => self.unreachable(),
            other => unreachable!("{other:?} is not a statement"),
        }
        self.end_lifetimes(live_slots);
    }

    #[inline]
    fn lend(&mut self, expression: NodeId, traits: TraitSetId) {
        if traits != TraitSetId::EMPTY {
            self.lent = (expression, traits);
        }
    }

    /// The slots that its declarations make live are ended by the caller, after the `defer`s that may use them.
    fn scope(&mut self, block: NodeId, statements: &[NodeId]) {
        let outer = (self.nesting, self.starts);
        self.enter_block(block, statements);
        let depth = self.scratch.cleanups.len();
        let labels_have_depths = self.has_gotos() && self.contents.intersects(Contents::DEFER | Contents::TRY);
        let mut starts_segment = labels_have_depths;
        for (index, &statement) in statements.iter().enumerate() {
            if starts_segment {
                self.note_label_depths(&statements[index..]);
            }
            self.statement(statement);
            starts_segment = labels_have_depths && self.is_defer(statement);
        }
        self.close_cleanups(depth);
        (self.nesting, self.starts) = outer;
    }

    fn is_defer(&self, mut node: NodeId) -> bool {
        while let View::Labeled { statement, .. } = self.body.view_inlined(node) {
            node = statement;
        }
        matches!(self.body.view(node), View::Defer(_))
    }

    /// Tells the labels up to the next `defer` how many clean-ups are pending at them.
    fn note_label_depths(&mut self, statements: &[NodeId]) {
        for &(mut node) in statements {
            while let View::Labeled { label, statement } = self.body.view_inlined(node) {
                self.scratch.labels[label.index()].exit.depth = self.scratch.cleanups.len() as u32;
                node = statement;
            }
            if self.is_defer(node) {
                break;
            }
        }
    }

    fn labeled(&mut self, label: LabelId, statement: NodeId, outer_labels: &[LabelId]) {
        if self.has_gotos() {
            let block = self.label_exit(label).block;
            self.fall_into(block);
        }
        let mut labels = SmallVec::<[LabelId; 2]>::from_slice(outer_labels);
        labels.push(label);
        let traits = self.body.traits_of(statement);
        self.with_statement_traits(traits, |this| this.bare_statement(statement, traits, &labels));
    }

    #[inline]
    fn label_exit(&mut self, label: LabelId) -> Exit {
        let exit = &mut self.scratch.labels[label.index()].exit;
        if exit.block == Block::NONE {
            exit.block = self.graph.add_block();
        }
        *exit
    }

    #[inline]
    fn declare(&mut self, local: LocalId, value: Option<NodeId>, traits: TraitSetId) {
        if let Some(value) = value
            && !self.has_gotos()
            && self.body.locals[local].kind() != LocalKind::Var
            && !self.plan.kinds(traits).has(TraitKind::Volatile)
            && let Some(home) = self.bind_in_place(local, value, traits)
        {
            self.scratch.homes[local.index()] = home;
            return self.show(local);
        }
        let is_uninit = self.plan.kinds(traits).has(TraitKind::Uninit);
        match self.declared_home(local, traits) {
            Home::Variable(_) if value.is_none() && is_uninit && self.block == Block::ENTRY => {}
            Home::Variable(variable) => {
                let value = match value {
                    Some(value) => self.value(value),
                    None if is_uninit => self.graph.undef(self.variables.ty(variable)),
                    None => self.constant(self.variables.ty(variable), 0),
                };
                self.write(variable, value);
            }
            Home::Memory(memory) => self.declare_in_memory(memory, local, value, is_uninit),
            Home::Undeclared | Home::Value(_) => unreachable!("a home is storage"),
        }
    }

    /// Gives a `let` a home without storing it, if its value is a scalar or is somewhere that never changes.
    fn bind_in_place(&mut self, local: LocalId, value: NodeId, traits: TraitSetId) -> Option<Home> {
        if self.ty(value) != Ty::VOID {
            return Some(Home::Value(self.value(value)));
        }
        if !self.names_storage(value) {
            return self.constant_table(value).map(Home::Memory);
        }
        let from = self.memory(value);
        if from.sharing == Sharing::Constant {
            return Some(Home::Memory(from));
        }
        let Home::Memory(memory) = self.make_home(local, traits) else { unreachable!("an aggregate is in memory") };
        self.start_lifetime(memory.address);
        self.copy(memory, from, self.size_of(value));
        Some(Home::Memory(memory))
    }

    fn declare_in_memory(&mut self, memory: Memory, local: LocalId, value: Option<NodeId>, is_uninit: bool) {
        let row = self.body.locals[local];
        self.start_variable(memory.address, value.is_none() && is_uninit);
        let live_slots = self.scratch.live_slots.len();
        match value {
            // After a `goto` back, the value may be computed from the variable's last one, through a pointer.
            Some(value) if self.has_gotos() && row.address_uses > 0 && self.ty(value) == Ty::VOID => {
                self.assign_aggregate(memory, value);
            }
            Some(value) => self.initialize(memory, value),
            None if is_uninit => {}
            None => self.zero_variable(memory, row.ty),
        }
        self.end_lifetimes(live_slots);
    }

    fn zero_variable(&mut self, memory: Memory, ty: TypeId) {
        let size = self.types.layout(ty).size;
        match value_type(self.types, ty) {
            ty if ty != Ty::VOID && u64::from(ty.store_size()) == size => {
                let zero = self.constant(ty, 0);
                self.store(memory, zero, false);
            }
            _ => self.clear(memory, size),
        }
    }

    #[inline]
    fn assign(&mut self, node: NodeId, place: NodeId, value: NodeId) {
        if self.ty(place) == Ty::VOID {
            let into = self.memory(place);
            return self.assign_aggregate(into, value);
        }
        let (storage, value) = (self.place(place), self.value(value));
        self.at(node);
        self.write_place(storage, value, self.is_signed(place));
    }

    pub(super) fn deliver(&mut self, destination: Destination, value: NodeId) {
        match destination {
            Destination::Memory(memory) => self.initialize(memory, value),
            Destination::Variable(variable) => {
                let value = self.value(value);
                self.write(variable, value);
            }
        }
    }

    /// Where a block that is only a `goto` leads, if no clean-up or end of a lifetime is in the way.
    #[inline]
    pub(super) fn shortcut(&mut self, block: NodeId) -> Option<Block> {
        let View::Block(&[only]) = self.body.view_inlined(block) else { return None };
        let View::Goto(label) = self.body.view_inlined(only) else { return None };
        let is_direct =
            self.scratch.cleanups.is_empty() && !self.outlives_slots(self.scratch.labels[label.index()].exit.nesting);
        is_direct.then(|| self.label_exit(label).block)
    }

    /// Lowers an arm that starts at `entry`, and leads its end to `join`, which is made when it is first needed.
    #[inline]
    pub(super) fn arm(&mut self, entry: Block, statement: NodeId, join: &mut Block) {
        self.resume_at(entry);
        self.statement(statement);
        if self.block != Block::NONE {
            *join = join.some().unwrap_or_else(|| self.graph.add_block());
            self.jump(*join);
        }
    }

    pub(super) fn resume_at_join(&mut self, join: Block) {
        if join != Block::NONE {
            self.resume_at(join);
        }
    }

    fn if_else(&mut self, condition: NodeId, hint: BranchHint, then: NodeId, otherwise: Option<NodeId>) {
        let shortcuts = [self.shortcut(then), otherwise.and_then(|otherwise| self.shortcut(otherwise))];
        let entries = shortcuts.map(|shortcut| shortcut.unwrap_or_else(|| self.graph.add_block()));
        self.branch_on(condition, hint, entries[0], entries[1]);
        let mut join = if otherwise.is_none() { entries[1] } else { Block::NONE };
        for (index, arm) in [Some(then), otherwise].into_iter().enumerate() {
            if let (Some(arm), None) = (arm, shortcuts[index]) {
                self.arm(entries[index], arm, &mut join);
            }
        }
        self.resume_at_join(join);
    }

    fn new_target(&mut self, labels: &[LabelId], next_round: Block, destination: Option<Destination>) -> Target {
        let after =
            Exit { block: self.graph.add_block(), depth: self.scratch.cleanups.len() as u32, nesting: self.nesting };
        let target = Target { after, next_round, destination };
        labels.iter().for_each(|label| self.scratch.labels[label.index()].target = Some(target));
        target
    }

    fn target(&self, label: Option<LabelId>) -> Target {
        label.map_or(self.nearest_loop, |label| self.scratch.labels[label.index()].target).expect("a verified jump")
    }

    fn break_to(&mut self, label: Option<LabelId>, value: Option<NodeId>) {
        let target = self.target(label);
        if let (Some(destination), Some(value)) = (target.destination, value) {
            self.deliver(destination, value);
        }
        self.leave(target.after);
    }

    pub(super) fn block_value(&mut self, destination: Destination, label: LabelId, body: NodeId) {
        let target = self.new_target(&[label], Block::NONE, Some(destination));
        self.statement(body);
        if self.block != Block::NONE {
            self.unreachable();
        }
        self.block = target.after.block;
    }

    fn while_loop(&mut self, labels: &[LabelId], condition: NodeId, body: NodeId, step: Option<NodeId>) {
        let (header, entry) = (self.graph.add_block(), self.graph.add_block());
        let next_round = if step.is_some() { self.graph.add_block() } else { header };
        let target = self.new_target(labels, next_round, None);
        self.fall_into(header);
        self.branch_on(condition, BranchHint::empty(), entry, target.after.block);
        self.in_loop(target, entry, body, |this| {
            if let Some(step) = step {
                this.resume_at(next_round);
                this.statement(step);
                this.jump(header);
            }
        });
    }

    fn for_loop(&mut self, node: NodeId, labels: &[LabelId], counter: LocalId, bounds: [NodeId; 2], body: NodeId) {
        let (ty, is_signed) = (self.ty(bounds[0]), self.is_signed(bounds[0]));
        let values = bounds.map(|bound| self.value(bound));
        let [current, limit] = values.map(|value| {
            let variable = self.variables.declare(ty, Unset::Zero);
            self.write(variable, value);
            variable
        });
        self.scratch.homes[counter.index()] = Home::Variable(current);
        let [header, entry, next_round] = [(); 3].map(|()| self.graph.add_block());
        let target = self.new_target(labels, next_round, None);
        self.fall_into(header);
        self.show(counter);
        let (now, end) = (self.read(current), self.read(limit));
        let goes_on = self.compare(if is_signed { Predicate::SLT } else { Predicate::ULT }, now, end);
        self.branch(goes_on, BranchHint::empty(), entry, target.after.block);
        self.in_loop(target, entry, body, |this| {
            if this.resume_at(next_round) {
                this.at(node);
                let no_wrap = match is_signed {
                    // The one that is added to an `i1` reads as minus one.
                    true if ty.bits() == 1 => Promises::empty(),
                    true => Promises::NO_SIGNED_WRAP,
                    false => Promises::NO_UNSIGNED_WRAP,
                };
                let operands = [this.read(current), this.constant(ty, 1)];
                let next = this.apply_with(Op::Add, operands, no_wrap);
                this.write(current, next);
                this.jump(header);
            }
        });
    }

    fn in_loop(&mut self, target: Target, entry: Block, body: NodeId, step: impl FnOnce(&mut Self)) {
        let outer = self.nearest_loop.replace(target);
        self.resume_at(entry);
        self.statement(body);
        self.jump(target.next_round);
        step(self);
        self.nearest_loop = outer;
        self.resume_at(target.after.block);
    }

    fn goto_indirect(&mut self, address: NodeId) {
        let address = self.value(address);
        let (block, variable) = *(self.dispatch)
            .get_or_insert_with(|| (self.graph.add_block(), self.variables.declare(Ty::PTR, Unset::Undefined)));
        self.write(variable, address);
        self.end_lifetimes_for_indirect_jump();
        self.jump(block);
    }

    /// Fills the one block that jumps indirectly, which keeps the number of edges linear.
    pub(super) fn finish_dispatch(&mut self) {
        let Some((block, variable)) = self.dispatch else { return };
        self.block = block;
        if addressed_labels(self.body).next().is_none() {
            return self.unreachable();
        }
        let address = self.read(variable);
        self.end_block(Row::new(Op::IndirectJump, Ty::VOID, [address]));
        for label in addressed_labels(self.body) {
            let target = self.label_exit(label).block;
            self.graph.add_edge(block, target);
        }
    }
}
