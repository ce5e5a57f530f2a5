//! Blocks, declarations, assignments and `if`.

use smallvec::SmallVec;
use vct_ir::hir::tables::{Contents, LabelId, LocalId, LocalKind, NodeId, TraitSetId, TypeId, View};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Block, BranchHint, Ty};

use super::Lowering;
use super::arithmetic::promise;
use super::places::{Home, Memory, Sharing};
use crate::lower::abi::value_type;
use crate::ssa::form::Variable;

/// Where a value that arrives by several routes is left.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    Variable(Variable),
    Memory(Memory),
    /// An aggregate that the value may be computed from.
    Assigned(Memory),
}

impl Lowering<'_> {
    #[inline]
    pub(super) fn statement(&mut self, node: NodeId) {
        if self.block == Block::NONE && !self.reopens(node) {
            return;
        }
        let outer = self.graph.origin;
        match self.body.traits_of(node) {
            TraitSetId::EMPTY => self.bare_statement(node, TraitSetId::EMPTY, &[]),
            traits => self.with_statement_traits(traits, |this| this.bare_statement(node, traits, &[])),
        }
        // What follows may run though the statement has not, so a debugger must not take it for part of that.
        if self.plan.config.debug_info() {
            self.graph.origin = outer;
        }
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
        let live_slots = self.lifetimes.count();
        match self.body.view_inlined(node) {
            View::Declare { local, value } => return self.declare(local, value, traits),
            View::Labeled { label, statement } => {
                return self.nested(|this| this.labeled(label, statement, labels));
            }
            View::Evaluate(value) => {
                self.traits.lend(value, traits);
                self.discard(value);
            }
            View::Assign { place, value } => {
                self.traits.lend(place, traits);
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
            View::Continue(label) => self.continue_at(label),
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

    /// The slots that its declarations make live are ended by the caller, after the `defer`s that may use them.
    fn scope(&mut self, block: NodeId, statements: &[NodeId]) {
        self.in_block(block, statements, |this| {
            let depth = this.cleanups.depth();
            let labels_have_depths = this.has_gotos() && this.contents.intersects(Contents::DEFER | Contents::TRY);
            let mut starts_segment = labels_have_depths;
            for (index, &statement) in statements.iter().enumerate() {
                if starts_segment {
                    this.note_label_depths(&statements[index..]);
                }
                this.statement(statement);
                starts_segment = labels_have_depths && this.is_defer(statement);
            }
            this.close_cleanups(depth);
        });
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
    fn declare(&mut self, local: LocalId, value: Option<NodeId>, traits: TraitSetId) {
        if let Some(value) = value
            && !self.has_gotos()
            && self.body.locals[local].kind() != LocalKind::Var
            && !self.plan.kinds(traits).has(TraitKind::Volatile)
            && let Some(home) = self.bind_in_place(local, value, traits)
        {
            self.homes[local] = home;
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
        let live_slots = self.lifetimes.count();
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
            Destination::Assigned(memory) => {
                let live_slots = self.lifetimes.count();
                self.nested(|this| this.assign_aggregate(memory, value));
                self.end_lifetimes(live_slots);
            }
            Destination::Variable(variable) => {
                let value = self.value(value);
                self.write(variable, value);
            }
        }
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
}
