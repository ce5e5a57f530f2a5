//! Atomic operations. Every load acquires and every store releases, so only sequential consistency costs anything.

use smallvec::SmallVec;
use vct_ir::hir::Ordering;
use vct_ir::vir::{Op, Row, Update, Value};

use super::super::forms::Form;
use super::super::names::{R8, R9, RAX, RBX, RCX, RDI, RDX, RSI};
use super::Chooser;
use crate::backend::native::code::{Address, Anchor, Callee, Class, Helper, Inst, RegisterSet, Size, Virtual};

impl Chooser<'_, '_> {
    pub(super) fn atomic(&mut self, value: Value, row: Row) {
        let ordering = row.memory_flags().ordering();
        let is_sequential =
            !matches!(ordering, Ordering::Relaxed | Ordering::Acquire | Ordering::Release | Ordering::AcquireRelease);
        match row.op() {
            Op::Fence if is_sequential => self.emit(Form::Fence.row(Size::Bits64)),
            Op::Fence => {}
            Op::AtomicLoad => {
                let (result, address) = (self.register(value), self.address(row.operand(0)));
                self.load(result, row.ty(), address);
            }
            Op::AtomicStore if is_sequential => {
                let exchange = Form::Exchange.row(Size::of(self.body.ty(row.operand(1))));
                let exchange = exchange.first(self.register(row.operand(1))).at(self.address(row.operand(0)));
                self.make(Class::GENERAL, exchange);
            }
            Op::AtomicStore => {
                let address = self.address(row.operand(0));
                self.store(row.operand(1), address);
            }
            Op::AtomicUpdate => self.update(value, row),
            Op::CompareExchange => {
                let [result, expected, new] = [value, row.operand(1), row.operand(2)].map(|it| self.register(it));
                let exchange =
                    Form::CompareExchange.row(Size::of(row.ty())).first(new).at(self.address(row.operand(0)));
                self.emit_pinned(exchange, &[(expected, RAX)], &[(result, RAX)]);
            }
            op => unreachable!("{op:?} is not atomic"),
        }
    }

    fn update(&mut self, value: Value, row: Row) {
        let (size, is_used, mut operand) =
            (Size::of(row.ty()), self.is_asked_for(value), self.register(row.operand(1)));
        let instruction = match row.update() {
            Update::Exchange => Form::Exchange.row(size).giving(self.register(value)),
            Update::Add => Form::ExchangeAdd.row(size).giving(self.register(value)),
            Update::Sub => {
                operand = self.make(Class::GENERAL, Form::Negate.row(size.widened()).first(operand));
                Form::ExchangeAdd.row(size).giving(self.register(value))
            }
            Update::And if !is_used => Form::LockedAnd.row(size),
            Update::Or if !is_used => Form::LockedOr.row(size),
            Update::Xor if !is_used => Form::LockedXor.row(size),
            update @ (Update::And | Update::Or | Update::Xor | Update::Nand) => {
                let (result, base, new) =
                    (self.register(value), self.register(row.operand(0)), self.temporary(Class::GENERAL));
                let looped = Form::UpdateInLoop.row(size).first(operand).at(Address::based(base)).giving(new);
                return self.emit_pinned(Inst { scale: update as u8, ..looped }, &[], &[(result, RAX)]);
            }
        };
        let address = self.address(row.operand(0));
        self.emit(instruction.first(operand).at(address));
    }

    /// Returns whether the call stands for an operation on 128 bits.
    pub(super) fn wide_atomic(&mut self, call: Value, callee: Callee) -> bool {
        let (row, registers): (Inst<Virtual>, &[_]) = match callee {
            Callee::Helper(Helper::WideLoad) => (Form::LoadPair.row(Size::Bits64), &[RSI]),
            Callee::Helper(Helper::WideExchange) => (Form::ExchangePair.row(Size::Bits64), &[RSI, RAX, RDX, RBX, RCX]),
            Callee::Helper(Helper::WideUpdate(update)) => {
                (Inst { scale: update as u8, ..Form::UpdatePairInLoop.row(Size::Bits64) }, &[RSI, R8, R9])
            }
            _ => return false,
        };
        let (body, results) = (self.body, self.results_of(call, 2));
        let mut inputs: SmallVec<[_; 5]> =
            body.operands(call)[1..].iter().zip(registers).map(|(&value, &it)| (self.register(value), it)).collect();
        if matches!(callee, Callee::Helper(Helper::WideLoad)) {
            let state = Address::of(Anchor::Helper(self.code.helper(Helper::WideLoadState)));
            inputs.push((self.make(Class::GENERAL, Form::Address.row(Size::Bits64).at(state)), RDI));
        }
        let row = self.pinned(row, &inputs, &[(results[0], RAX), (results[1], RDX)], RegisterSet::of(&[RBX, RCX]));
        self.emit(row);
        true
    }
}
