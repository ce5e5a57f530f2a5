//! The selector's rules for AArch64.
//!
//! A rule asks for every register that it needs before it sets the flags, since asking may add a call.

mod addresses;
mod atomics;
mod bit_fields;
mod conditions;
mod floats;
mod frame;
mod integers;
mod memory;
mod operands;
pub mod packed;
mod shuffles;

use vct_ir::target::safeguards::Safeguards;
use vct_ir::vir::{Op, Row, SymbolId, Ty, Value};

pub use self::atomics::{PAIR_INPUTS, PAIR_RESULTS, PAIR_STATUS};
use super::forms::Form;
use super::immediates::{lowest, moves, period, vector_move};
use super::names::{BIT_IS_SET, CLOBBERED, EQUAL, IS_ZERO, LOWER, LOWER_OR_SAME, SECOND_SCRATCH, x};
use super::{Aarch64, Atomics, reserved};
use crate::backend::native::code::{
    Address, Anchor, Callee, Class, Inst, ObjectId, Recipe, Register, RegisterSet, Role, Size, TableId, Virtual,
};
use crate::backend::native::select::{self, CaseTest, Piece, Rules, Selector};

const WORD: Size = Size::Bits32;
const LONG: Size = Size::Bits64;

type Chooser<'a, 'b> = select::Chooser<'a, 'b, Atomics>;

impl Aarch64 {
    #[inline(always)]
    fn chooser<'a, 'b>(&self, selector: &'a mut Selector<'b>) -> Chooser<'a, 'b> {
        Chooser { selector, has: self.atomics }
    }
}

impl Chooser<'_, '_> {
    #[inline(always)]
    fn row(&mut self, value: Value, row: Row) {
        use Op::*;
        let (op, ty) = (row.op(), row.ty());
        match op {
            Store => return self.store_row(row, row.is_volatile()),
            AtomicLoad | AtomicStore | AtomicUpdate | CompareExchange | Fence => return self.atomic(value, row),
            Copy | Move | Fill => return self.bulk(row),
            StackAllocate | StackSave | StackRestore | VaStart | Prefetch | KeepAlive | FrameAddress
            | ReturnAddress | Trap | DebugTrap => return self.machine_state(value, row),
            _ => {}
        }
        let result = self.register(value);
        let instruction = match op {
            Load => self.load_row(row, row.is_volatile()),
            Select if !self.body.ty(row.operand(0)).is_vector() => self.select(row),
            _ if ty.is_vector() => self.packed(value, row),
            Extract | SignBits => self.unpack(row),
            Offset | Index => self.address_row(row),
            Compare | FCompare | SAddOverflows | UAddOverflows | SSubOverflows | USubOverflows | SMulOverflows
            | UMulOverflows => self.set(row),
            FResize | SToF | UToF | FToS | FToU | FToSSat | FToUSat | Bitcast => self.convert(row),
            UDiv | SDiv | URem | SRem => return self.divide(result, row),
            _ if ty.is_int() => self.integer(row),
            _ => self.float(row),
        };
        self.emit(instruction.giving(result));
    }
}

impl Rules for Aarch64 {
    fn row(&self, selector: &mut Selector, value: Value, row: Row) {
        self.chooser(selector).row(value, row);
    }

    fn branch_on(&self, selector: &mut Selector, bit: Value) -> Inst<Virtual> {
        self.chooser(selector).branch_on(bit)
    }

    fn branch_on_case(&self, selector: &mut Selector, subject: Virtual, size: Size, test: CaseTest) -> Inst<Virtual> {
        let mut chooser = self.chooser(selector);
        let (bound, condition) = match test {
            CaseTest::Equals(0) => return conditions::on_register(subject, IS_ZERO, size.bits() - 1),
            CaseTest::IsIn(mask) => {
                let shift = Form::ShiftRight.row(LONG).first(chooser.constant(mask)).second(subject);
                return conditions::on_register(chooser.general(shift), BIT_IS_SET, 0);
            }
            CaseTest::Equals(bound) => (bound, EQUAL),
            CaseTest::Below(bound) => (bound, LOWER),
            CaseTest::AtMost(bound) => (bound, LOWER_OR_SAME),
        };
        let comparison = chooser.with_constant(operands::COMPARING, size, subject, bound as i64);
        chooser.emit(comparison);
        conditions::on_flags(condition)
    }

    fn dispatch_through(&self, selector: &mut Selector, table: TableId, index: Virtual) -> Inst<Virtual> {
        let mut chooser = self.chooser(selector);
        let start = chooser.by_recipe(Class::GENERAL, Recipe::Address(Anchor::JumpTable(table), 0));
        let distance = chooser.general(Form::LoadSignedLong.row(WORD).at(Address::based(start).indexed(index, 2)));
        let target = chooser.general(Form::Add.row(LONG).first(start).second(distance));
        Form::JumpTo.row(LONG).in_role(Role::Dispatch).first(target)
    }

    fn dispatch_to(&self, selector: &mut Selector, address: Value) -> Inst<Virtual> {
        Form::JumpTo.row(LONG).in_role(Role::Dispatch).first(selector.register(address))
    }

    fn stop(&self) -> Inst<Virtual> {
        Form::Trap.row(LONG).in_role(Role::Stop)
    }

    /// A jump may land where a call does only if it is through `x16` or `x17`.
    fn call(
        &self,
        selector: &mut Selector,
        role: Role,
        callee: Callee,
        pins: &mut Vec<(Virtual, Register)>,
    ) -> Inst<Virtual> {
        let anchor = selector.anchor_of_callee(callee).unwrap_or_else(|address| {
            let is_checked = role == Role::TailCall && selector.subject.safeguards().contains(Safeguards::LANDING_PADS);
            let usual = Some(x(9)).filter(|&usual| !is_checked && !reserved(selector.subject).has(usual));
            pins.push((selector.register(address), usual.unwrap_or(SECOND_SCRATCH)));
            Anchor::None
        });
        Form::Call.row(LONG).in_role(role).anchored(anchor)
    }

    fn inline_call(&self, selector: &mut Selector, call: Value, callee: Callee) -> bool {
        self.chooser(selector).wide_atomic(call, callee)
    }

    fn with_landing_pad(&self, call: Inst<Virtual>) -> Inst<Virtual> {
        Inst { form: Form::CallWithLandingPad.id(), ..call }
    }

    fn clobbered_by_calls(&self) -> RegisterSet {
        CLOBBERED
    }

    fn unnamed_registers(&self, subject: super::Subject, named: &[Piece]) -> RegisterSet {
        frame::unnamed_registers(named) - reserved(subject)
    }

    fn save_unnamed(&self, selector: &mut Selector, registers: &[(Virtual, Register)]) {
        self.chooser(selector).save_unnamed(registers);
    }

    fn set_canary(&self, selector: &mut Selector, canary: ObjectId) {
        self.chooser(selector).set_canary(canary);
    }

    fn check_canary(&self, selector: &mut Selector, canary: ObjectId) {
        self.chooser(selector).check_canary(canary);
    }

    /// Two instructions for a general register and one to move it take no longer than a load.
    fn bits_of_vector(&self, bytes: &[u8]) -> Option<u64> {
        let (halves, size) = (bytes.as_chunks::<8>().0, if bytes.len() > 8 { Size::Bits128 } else { LONG });
        let bits = Some(u64::from_le_bytes(halves[0])).filter(|_| halves.iter().all(|half| *half == halves[0]))?;
        let lane = if size == LONG { bits } else { lowest(bits, period(bits)) };
        (vector_move(bits, size).is_some() || moves(lane).len() <= 2).then_some(bits)
    }

    fn load(&self, selector: &mut Selector, result: Virtual, ty: Ty, address: Address<Virtual>) {
        selector.emit(memory::load(ty).at(address).giving(result));
    }

    fn store(&self, selector: &mut Selector, value: Value, address: Address<Virtual>) {
        let store = self.chooser(selector).store(value);
        selector.emit(store.at(address));
    }

    fn store_register(&self, selector: &mut Selector, value: Virtual, ty: Ty, address: Address<Virtual>) {
        selector.emit(memory::store(ty).first(value).at(address));
    }

    fn extend(&self, selector: &mut Selector, result: Virtual, value: Value, is_signed: bool, size: Size) {
        let extension = self.chooser(selector).extend(value, is_signed, size);
        selector.emit(extension.giving(result));
    }

    fn add_constant(&self, selector: &mut Selector, value: Virtual, size: Size, addend: i64) -> Virtual {
        let mut chooser = self.chooser(selector);
        let sum = chooser.add_constant(value, size, addend);
        chooser.general(sum)
    }

    fn and_constant(&self, selector: &mut Selector, result: Virtual, value: Virtual, size: Size, mask: i32) {
        let masked = self.chooser(selector).with_mask(operands::AND, size, value, i64::from(mask) as u64);
        selector.emit(masked.giving(result));
    }

    fn thread_local_address(&self, selector: &mut Selector, symbol: SymbolId) -> Virtual {
        self.chooser(selector).thread_local_address(symbol)
    }
}
