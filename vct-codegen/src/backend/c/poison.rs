//! Finds the values that are never poison in a run with defined behaviour.
//!
//! Poison is harmless until it decides a branch or an address, whereas C's signed overflow is undefined at once. But
//! where a value is sure to go on and decide one, the two agree. Such a row needs no guard and may use signed
//! arithmetic, from which the C compiler learns that a loop's counter does not wrap.

use vct_ir::support::table::Id;
use vct_ir::vir::{Block, Body, Op, Value};

#[derive(Default)]
pub(super) struct Decisive {
    /// By value: the last stretch in which it was found to decide something. A stretch is a run of rows that control
    /// cannot leave.
    stretches: Vec<u32>,
    stretch: u32,
    /// By value: whether that stretch is the one that defines it.
    is_decisive: Vec<bool>,
}

impl Decisive {
    pub(super) fn find(&mut self, body: &Body) {
        self.stretch = 0;
        self.stretches.clear();
        self.stretches.resize(body.row_count(), 0);
        self.is_decisive.clear();
        self.is_decisive.resize(body.row_count(), false);
        body.blocks.ids().rev().for_each(|block| self.scan(body, block));
        // A loop's last block was scanned before anything was known of its header's phis.
        for block in body.blocks.ids() {
            if matches!(body.successors(block), [header] if header.block <= block) {
                self.scan(body, block);
            }
        }
    }

    #[inline]
    pub(super) fn contains(&self, value: Value) -> bool {
        self.is_decisive[value.index()]
    }

    fn scan(&mut self, body: &Body, block: Block) {
        self.stretch += 1;
        if let [edge] = body.successors(block) {
            for phi in body.phis(edge.block) {
                if self.contains(phi) {
                    self.mark(&body.operands(phi)[edge.index as usize..][..1]);
                }
            }
        }
        for value in body.rows_of(block).rev() {
            let is_decisive = self.stretches[value.index()] == self.stretch;
            self.is_decisive[value.index()] = is_decisive;
            match body.op(value) {
                Op::Branch | Op::Switch | Op::Load | Op::Store => self.mark(&[body.operand(value, 0)]),
                Op::Call | Op::Asm | Op::Trap | Op::DebugTrap => self.stretch += 1,
                op if is_decisive && spreads_poison(op) && !body.ty(value).is_vector() => {
                    self.mark(body.operands(value));
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn mark(&mut self, values: &[Value]) {
        values.iter().for_each(|value| self.stretches[value.index()] = self.stretch);
    }
}

/// Whether poison in any operand makes the result poison. `And` and `Or` are left out, so that nothing rests on
/// whether a decided operand hides the other.
fn spreads_poison(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Sub | Mul | Shl | LShr | AShr | Xor | Compare | ZExt | SExt | Trunc | Offset | Index)
}
