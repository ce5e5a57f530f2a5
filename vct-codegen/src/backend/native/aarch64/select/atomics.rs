//! Atomic operations. An acquiring load waits for earlier releasing stores, so those two are sequentially consistent too.

use smallvec::SmallVec;
use vct_ir::hir::Ordering;
use vct_ir::vir::{Op, Row, Update, Value};

use super::super::Atomics;
use super::super::forms::Form;
use super::super::names::x;
use super::{Chooser, LONG};
use crate::backend::native::code::{Callee, Helper, Inst, Register, Size, Virtual};

/// Of an operation on 128 bits: the address and then the halves of its operands, the halves of the old value, and a spare.
pub const PAIR_INPUTS: [Register; 5] = [x(0), x(1), x(2), x(3), x(4)];
pub const PAIR_RESULTS: [Register; 2] = [x(6), x(7)];
pub const PAIR_STATUS: Register = x(5);

impl Chooser<'_, '_> {
    pub(super) fn atomic(&mut self, value: Value, row: Row) {
        let ordering = row.memory_flags().ordering();
        let instruction = match row.op() {
            Op::Fence => {
                return self
                    .emit(if ordering == Ordering::Acquire { Form::FenceOfLoads } else { Form::Fence }.row(LONG));
            }
            Op::AtomicStore if ordering == Ordering::Relaxed => return self.store_row(row, true),
            Op::AtomicStore => {
                let store = self.on_operands(Form::StoreRelease.row(Size::of(self.body.ty(row.operand(1)))), row);
                return self.emit(store);
            }
            Op::AtomicLoad if ordering == Ordering::Relaxed => self.load_row(row, true),
            Op::AtomicLoad => Form::LoadAcquire.row(Size::of(row.ty())).first(self.register(row.operand(0))),
            Op::AtomicUpdate => self.update(row, ordering),
            Op::CompareExchange => {
                let [base, expected, new] = [0, 1, 2].map(|index| self.register(row.operand(index)));
                let form = if self.has == Atomics::Lse { Form::Exchange } else { Form::ExchangeInLoop };
                form.row(Size::of(row.ty())).first(expected).second(base).third(new)
            }
            op => unreachable!("{op:?} is not atomic"),
        };
        let result = self.register(value);
        self.emit(instruction.giving(result));
    }

    fn update(&mut self, row: Row, ordering: Ordering) -> Inst<Virtual> {
        let (update, size) = (row.update(), Size::of(row.ty()));
        let adding = if ordering == Ordering::Relaxed { Form::AtomicAddRelaxed } else { Form::AtomicAdd };
        let (form, preparation) = match update {
            _ if self.has == Atomics::Exclusive => (Form::UpdateInLoop, None),
            Update::Nand => (Form::UpdateInLoop, None),
            Update::Exchange => (Form::AtomicSwap, None),
            Update::Add => (adding, None),
            Update::Sub => (adding, Some(Form::Sub)),
            Update::And => (Form::AtomicClear, Some(Form::OrNot)),
            Update::Or => (Form::AtomicOr, None),
            Update::Xor => (Form::AtomicXor, None),
        };
        let instruction = Inst { scale: update as u8, ..self.on_operands(form.row(size), row) };
        preparation
            .map_or(instruction, |form| instruction.second(self.general(form.row(LONG).second(instruction.inputs[1]))))
    }

    /// Returns whether the call stands for an operation on 128 bits.
    pub(super) fn wide_atomic(&mut self, call: Value, callee: Callee) -> bool {
        let row: Inst<Virtual> = match callee {
            Callee::Helper(Helper::WideLoad) => Form::LoadPair.row(LONG),
            Callee::Helper(Helper::WideExchange) => Form::ExchangePairInLoop.row(LONG),
            Callee::Helper(Helper::WideUpdate(update)) => {
                Inst { scale: update as u8, ..Form::UpdatePairInLoop.row(LONG) }
            }
            _ => return false,
        };
        let (body, results) = (self.body, self.results_of(call, 2));
        let inputs: SmallVec<[_; 5]> =
            body.operands(call)[1..].iter().zip(PAIR_INPUTS).map(|(&value, it)| (self.register(value), it)).collect();
        let row =
            self.pinned(row, &inputs, &[0, 1].map(|half| (results[half], PAIR_RESULTS[half])), PAIR_STATUS.into());
        self.emit(row);
        true
    }
}
