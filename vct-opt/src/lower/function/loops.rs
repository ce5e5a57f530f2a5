//! `while` and `for`.

use vct_ir::hir::tables::{LabelId, LocalId, NodeId};
use vct_ir::vir::{BranchHint, Op, Predicate, Promises};

use super::Lowering;
use super::places::Home;
use crate::ssa::form::Unset;

impl Lowering<'_> {
    pub(super) fn while_loop(&mut self, labels: &[LabelId], condition: NodeId, body: NodeId, step: Option<NodeId>) {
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

    pub(super) fn for_loop(
        &mut self,
        node: NodeId,
        labels: &[LabelId],
        counter: LocalId,
        bounds: [NodeId; 2],
        body: NodeId,
    ) {
        let (ty, is_signed) = (self.ty(bounds[0]), self.is_signed(bounds[0]));
        let values = bounds.map(|bound| self.value(bound));
        let [current, limit] = values.map(|value| {
            let variable = self.variables.declare(ty, Unset::Zero);
            self.write(variable, value);
            variable
        });
        self.homes[counter] = Home::Variable(current);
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
}
