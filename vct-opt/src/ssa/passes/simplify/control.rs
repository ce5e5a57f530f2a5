//! Rules for phis, branches and switches.

use vct_ir::vir::{Op, Properties, Row, Value};

use super::Walk;
use crate::ssa::passes::Changed;

/// How many earlier phis of a block one is compared with.
const PHIS_COMPARED: usize = 8;

impl Walk<'_> {
    pub(super) fn visit_phi(&mut self, phi: Value) {
        let (graph, ty) = (&*self.graph, self.graph.ty(phi));
        let operands = graph.operands(phi);
        let mut others = operands.iter().copied().filter(|&operand| operand != phi && graph.op(operand) != Op::Undef);
        let Some(first) = others.next() else {
            let undef = self.graph.undef(ty);
            return self.replace(phi, undef);
        };
        if others.all(|operand| operand == first) {
            // Where some edge brings `Undef` instead, the value may not be available on it.
            let home = graph.block_of(first);
            let is_available = graph.op(first).has(Properties::FLOATS)
                || home != self.block && self.dominators.dominates(home, self.block)
                || operands.iter().all(|&operand| operand == first || operand == phi);
            if is_available && self.has_been_visited(first) {
                return self.replace(phi, first);
            }
        }
        if let Some(address) = self.common_offset(phi) {
            // It is numbered when the walk gets there.
            let address = self.graph.insert_before(self.graph.first_after_phis(self.block), address);
            return self.replace(phi, address);
        }
        let earlier = std::iter::successors(graph.previous(phi).some(), |&value| graph.previous(value).some());
        if let Some(twin) = earlier.take(PHIS_COMPARED).find(|&other| graph.operands(other) == operands) {
            return self.replace(phi, twin);
        }
        if ty.is_narrow_int() {
            let ones = operands.iter().fold(0, |ones, &operand| ones | self.possible_ones(operand));
            self.set_possible_ones(phi, ones);
        }
    }

    /// Copying a block leaves a phi of one address, made on each path. An access can fold the address, but not the phi.
    fn common_offset(&self, phi: Value) -> Option<Row> {
        let (graph, operands) = (&*self.graph, self.graph.operands(phi));
        let first = self.as_op(operands[0], Op::Offset)?;
        let home = graph.block_of(first.operand(0));
        let is_available = graph.op(first.operand(0)).has(Properties::FLOATS)
            || home != self.block && self.dominators.dominates(home, self.block);
        (is_available && operands.iter().all(|&operand| graph.row(operand) == first)).then_some(first)
    }

    /// Rules look inside their operands, so those must be rows whose own operands are up to date.
    fn has_been_visited(&self, value: Value) -> bool {
        self.graph.op(value).has(Properties::FLOATS)
            || self.dominators.number(self.graph.block_of(value)) < self.dominators.number(self.block)
    }

    pub(super) fn visit_branch(&mut self, branch: Value) {
        let condition = self.graph.operand(branch, 0);
        if let Some(truth) = self.known_value(condition) {
            self.graph.fold_to_jump(self.block, usize::from(truth == 0));
            self.changed = Changed::Yes;
            return;
        } else if let Some((inverse, ..)) = self.as_op_with_constant(condition, Op::Xor) {
            self.graph.rows.operands_mut(branch)[0] = inverse;
            self.graph.swap_branch_targets(self.block);
        }
        self.avoid_dead_end(branch);
    }

    pub(super) fn visit_switch(&mut self, switch: Value) {
        if let Some(bits) = self.known_value(self.graph.operand(switch, 0)) {
            self.graph.fold_to_jump(self.block, self.graph.successor_for(switch, bits));
            self.changed = Changed::Yes;
        }
    }

    fn known_value(&mut self, value: Value) -> Option<u64> {
        if self.graph.op(value) == Op::Undef { Some(0) } else { self.known_constant(value) }
    }
}
