//! Finds the values that can be part of their user's expression.
//!
//! C does not say in which order it evaluates operands, so an expression must mean the same in any. A value with one use
//! moves to its user, never into a loop, and only as far as its kind allows:
//!
//! - Arithmetic that cannot fail moves freely.
//! - A load, and whatever else may trap or depends on the floating-point state, never passes an effect.
//! - A call passes neither an effect nor any of those, and moves only to where it is sure to be evaluated once. So the
//!   calls of one expression are nested in each other's arguments, which C does order.

use vct_ir::support::table::Id;
use vct_ir::vir::{Block, Body, Op, Properties, Ty, Value};

use crate::backend::c::arithmetic::{has_plain_operands, is_signed_arithmetic};
use crate::backend::c::calls::arrives_whole;
use crate::backend::c::function::Function;
use crate::backend::c::memory::fills_its_variable;
use crate::backend::c::steering::may_be_folded_to_zero;

/// In operations. Each may add a few parentheses.
const DEEPEST_EXPRESSION: u8 = 12;
/// How many rows after a check for overflow are searched for the operation that it guards.
const FARTHEST_OUTCOME: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::backend::c) enum Role {
    /// It has no statement and no variable: a constant, an address, or a row that nothing needs.
    Omitted,
    /// A statement whose result, if any, is not kept.
    Effect,
    Variable,
    Folded,
    /// One of a call's results, which is read from the call's struct at each use.
    Member,
    /// A variable that the check for its overflow sets.
    Outcome,
}

/// What a statement allows in place of an operand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::backend::c) enum Welcome {
    /// It may repeat the operand.
    Nothing,
    /// It may skip the operand, or read memory beside it.
    NoEffects,
    Anything,
}

#[derive(Clone, Copy)]
pub(in crate::backend::c) struct Fold {
    pub role: Role,
    /// The row of the statement that evaluates it.
    pub root: Value,
    pub block: Block,
    /// Of a check for overflow, the operation that it also does, and the other way round.
    pub partner: Value,
    /// Whether it is a step towards another row of the same source expression.
    pub is_intermediate: bool,
    uses: u8,
    user: Value,
    welcome: Welcome,
    depth: u8,
    /// Two rows have the same epoch if no effect and no join is on the way from one to the other.
    epoch: u32,
    /// The nearest row at or above it in its expression whose place in the order matters, or the root.
    due: Value,
    /// Whether only its users come between `due` and the call or statement that encloses it.
    is_undisturbed: bool,
}

#[derive(Default)]
pub(in crate::backend::c) struct Folds {
    folds: Vec<Fold>,
    /// By block: the nearest join, or the entry, from which single edges lead to it.
    regions: Vec<Block>,
    /// By block: whether it only returns a phi, so that each edge to it can return instead.
    only_returns: Vec<bool>,
}

impl std::ops::Index<Value> for Folds {
    type Output = Fold;

    #[inline]
    fn index(&self, value: Value) -> &Fold {
        &self.folds[value.index()]
    }
}

impl Folds {
    pub(in crate::backend::c) fn only_returns(&self, block: Block) -> bool {
        self.only_returns[block.index()]
    }

    fn note_use(&mut self, body: &Body, value: Value, user: Value, welcome: Welcome) {
        let fold = &mut self.folds[value.index()];
        (fold.uses, fold.user, fold.welcome) = (fold.uses.saturating_add(1), user, welcome);
        fold.is_intermediate |= body.origins[value] == body.origins[user] && body.op(user) != Op::Phi;
    }

    fn number_epochs(&mut self, body: &Body) {
        let mut epochs = 1..;
        for block in body.blocks.ids() {
            let (region, mut epoch) = match body.predecessors(block) {
                [only] => (self.regions[only.block.index()], self[body.terminator(only.block)].epoch),
                _ => (block, epochs.next().unwrap_or_default()),
            };
            self.regions.push(region);
            for value in body.rows_of(block) {
                let fold = &mut self.folds[value.index()];
                (fold.block, fold.epoch) = (block, epoch);
                if has_effect(body, value) {
                    epoch = epochs.next().unwrap_or_default();
                }
            }
        }
    }
}

fn is_marker(op: Op) -> bool {
    matches!(op, Op::LifetimeStart | Op::LifetimeEnd)
}

fn has_effect(body: &Body, value: Value) -> bool {
    match body.op(value) {
        Op::Load => body.row(value).is_volatile(),
        op => op.has(Properties::EFFECT) && !op.has(Properties::ENDS_BLOCK) && !is_marker(op),
    }
}

impl Function<'_> {
    pub(in crate::backend::c) fn fold(&mut self) {
        let body = self.body;
        let mut folds = std::mem::take(&mut self.scratch.folds);
        folds.folds.clear();
        folds.regions.clear();
        folds.only_returns.clear();
        folds.folds.extend(body.values().map(|value| Fold {
            role: Role::Omitted,
            root: value,
            block: Block::ENTRY,
            partner: Value::NONE,
            is_intermediate: false,
            uses: 0,
            user: Value::NONE,
            welcome: Welcome::Nothing,
            depth: 0,
            epoch: 0,
            due: value,
            is_undisturbed: true,
        }));
        folds.number_epochs(body);
        for block in body.blocks.ids() {
            self.count_phi_operands(block, &mut folds);
            self.pair_check(block, &mut folds);
        }
        // Apart from phis, the users of a row all come after it.
        for block in body.blocks.ids().rev() {
            let mut next_ordered = Value::NONE;
            for value in body.rows_of(block).rev().filter(|&value| !is_marker(body.op(value))) {
                self.settle(value, &mut next_ordered, &mut folds);
            }
        }
        for value in body.floating().filter(|&value| body.op(value) == Op::Parameter) {
            folds.folds[value.index()].role = Role::Variable;
        }
        self.scratch.folds = folds;
    }

    fn count_phi_operands(&self, block: Block, folds: &mut Folds) {
        let (body, exit) = (self.body, self.body.terminator(block));
        let only_returns = self.module.debug.is_none()
            && body.op(exit) == Op::Return
            && body.rows_of(block).len() == 2
            && body.operands(exit).len() == 1
            && body.phis(block).eq(body.operands(exit).iter().copied());
        folds.only_returns.push(only_returns);
        for phi in body.phis(block) {
            for (&operand, edge) in body.operands(phi).iter().zip(body.predecessors(block)) {
                match body.terminator(edge.block) {
                    jump if only_returns && body.op(jump) == Op::Jump => {
                        folds.note_use(body, operand, jump, Welcome::Anything)
                    }
                    _ => folds.note_use(body, operand, phi, Welcome::Nothing),
                }
            }
        }
    }

    /// C's built-ins give the result with the check, where VIR branches on one row and then computes another.
    fn pair_check(&self, block: Block, folds: &mut Folds) {
        let (body, exit) = (self.body, self.body.terminator(block));
        if body.op(exit) != Op::Branch || self.calls_returning_twice {
            return;
        }
        let (check, next) = (body.operand(exit, 0), body.successors(block)[1].block);
        let op = match body.op(check) {
            Op::SAddOverflows => Op::Add,
            Op::SSubOverflows => Op::Sub,
            Op::SMulOverflows | Op::UMulOverflows => Op::Mul,
            _ => return,
        };
        let is_outcome = |&value: &Value| {
            body.op(value) == op
                && body.operands(value) == body.operands(check)
                && matches!(body.ty(value).bits(), 32 | 64)
        };
        if folds[check].block == block
            && body.predecessors(next).len() == 1
            && let Some(outcome) = body.rows_of(next).take(FARTHEST_OUTCOME).find(is_outcome)
        {
            folds.folds[check.index()].partner = outcome;
            folds.folds[outcome.index()].partner = check;
        }
    }

    /// `next_ordered` is the first later row of the block that no call may pass.
    fn settle(&self, value: Value, next_ordered: &mut Value, folds: &mut Folds) {
        let (body, mut fold) = (self.body, folds[value]);
        let (row, op) = (body.row(value), body.op(value));
        let is_ordered = !op.has(Properties::PURE)
            || op.has(Properties::TRAPS)
            || op.is_on_floats()
            || (Op::FResize..=Op::FToUSat).contains(&op)
            || is_signed_arithmetic(row, self.scratch.decisive.contains(value));
        fold.role = match op {
            Op::Add | Op::Sub | Op::Mul if fold.partner != Value::NONE => Role::Outcome,
            Op::Phi | Op::Return if folds.only_returns(fold.block) => Role::Omitted,
            Op::Result if body.op(row.operand(0)) == Op::Call && fold.uses == 0 => Role::Omitted,
            Op::Result if body.op(row.operand(0)) == Op::Call && arrives_whole(self.passing_of(value)) => Role::Member,
            Op::Call if row.head.is_handover() || fold.uses == 0 => Role::Effect,
            // With several results, its variable is the struct of them.
            Op::Call if row.ty() == Ty::VOID => Role::Variable,
            _ if row.ty() == Ty::VOID => Role::Effect,
            // A debugger must still be able to stop at its line.
            _ if fold.uses == 0 && op.has(Properties::PURE) && self.module.debug.is_none() => Role::Omitted,
            _ if fold.uses == 1 && self.can_move(value, is_ordered, *next_ordered, folds) => Role::Folded,
            _ => Role::Variable,
        };
        let mut limit = Welcome::Anything;
        if fold.role == Role::Folded {
            let user = folds[fold.user];
            (fold.root, fold.depth, limit) = (user.root, user.depth + 1, fold.welcome);
            if !is_ordered {
                (fold.due, fold.is_undisturbed) = (user.due, user.is_undisturbed);
            } else if op != Op::Call {
                fold.is_undisturbed = user.is_undisturbed && *next_ordered >= user.due;
            }
        }
        folds.folds[value.index()] = fold;
        if matches!(fold.role, Role::Omitted | Role::Outcome) || op == Op::Phi {
            return;
        }
        if is_ordered {
            *next_ordered = value;
        }
        if op == Op::Call && self.copies_arguments(value) {
            limit = Welcome::NoEffects;
        }
        for (index, &operand) in body.operands(value).iter().enumerate() {
            folds.note_use(body, operand, value, self.welcome(value, index).min(limit));
        }
    }

    fn can_move(&self, value: Value, is_ordered: bool, next_ordered: Value, folds: &Folds) -> bool {
        let (body, row, fold) = (self.body, self.body.row(value), folds[value]);
        let user = folds[fold.user];
        // After `setjmp` returns again, only the variables themselves are as they were.
        if fold.welcome == Welcome::Nothing
            || self.calls_returning_twice
            || row.ty().is_vector()
            || user.depth >= DEEPEST_EXPRESSION
            || folds.regions[fold.block.index()] != folds.regions[user.block.index()]
            || !self.is_on_same_line(value, user.root)
        {
            return false;
        }
        let stays_in_epoch = fold.epoch == folds[user.due].epoch;
        match row.op() {
            Op::Call => {
                fold.welcome == Welcome::Anything
                    && fold.block == folds[user.due].block
                    && fold.block == folds[user.root].block
                    && user.is_undisturbed
                    && next_ordered >= user.due
            }
            Op::Load => stays_in_epoch && !row.is_volatile() && fills_its_variable(row.ty()),
            Op::Bitcast if body.ty(row.operand(0)).is_vector() => false,
            // It sets its outcome, whose uses must come later.
            _ if fold.partner != Value::NONE => body.op(fold.user) == Op::Branch,
            op => op.has(Properties::PURE) && (stays_in_epoch || !is_ordered),
        }
    }

    fn welcome(&self, user: Value, index: usize) -> Welcome {
        let (body, row) = (self.body, self.body.row(user));
        let is_welcome = match row.op() {
            Op::Call => return self.welcome_in_call(user, index),
            Op::Branch | Op::Switch | Op::Return => true,
            Op::Load => fills_its_variable(row.ty()),
            Op::Store => fills_its_variable(body.ty(row.operand(1))),
            Op::Copy | Op::Move | Op::Fill => self.is_plain_bulk(row),
            _ if row.ty().is_vector() => false,
            Op::FAdd | Op::FSub if may_be_folded_to_zero(body, row.operand(1 - index)) => false,
            Op::Select if index > 0 => return Welcome::NoEffects,
            op => op.has(Properties::PURE) && has_plain_operands(row, body.ty(row.operand(0))),
        };
        if is_welcome { Welcome::Anything } else { Welcome::Nothing }
    }
}
