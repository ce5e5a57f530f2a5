//! The selector's rules for x86-64.
//!
//! A rule asks for every register that it needs before it sets the flags, since asking may add instructions.

mod addresses;
mod atomics;
mod conditions;
mod floats;
mod frame;
mod integers;
mod memory;
pub mod packed;
pub mod shuffles;
mod x87;

use vct_ir::target::features::Extensions;
use vct_ir::vir::{Op, Row, SymbolId, Ty, Value};

use super::X86_64;
use super::forms::Form;
use super::names::{BELOW, BELOW_OR_EQUAL, CLOBBERED, EQUAL, R11};
use crate::backend::native::code::{
    Address, Anchor, Callee, Class, Inst, ObjectId, Recipe, Register, RegisterSet, Role, Size, TableId, Virtual,
};
use crate::backend::native::select::{self, CaseTest, Piece, Rules, Selector};
use crate::backend::native::subject::Subject;

type Chooser<'a, 'b> = select::Chooser<'a, 'b, Extensions>;

impl X86_64 {
    #[inline(always)]
    fn chooser<'a, 'b>(&self, selector: &'a mut Selector<'b>) -> Chooser<'a, 'b> {
        Chooser { selector, has: self.extensions }
    }
}

impl Chooser<'_, '_> {
    fn emit_pinned(&mut self, row: Inst<Virtual>, inputs: &[(Virtual, Register)], results: &[(Virtual, Register)]) {
        let row = self.pinned(row, inputs, results, RegisterSet::EMPTY);
        self.emit(row);
    }

    #[inline(always)]
    fn row(&mut self, value: Value, row: Row) {
        use Op::*;
        let (op, ty) = (row.op(), row.ty());
        match op {
            Store => return self.store_row(row),
            AtomicLoad | AtomicStore | AtomicUpdate | CompareExchange | Fence => return self.atomic(value, row),
            Copy | Move | Fill => return self.bulk(row),
            StackAllocate | StackSave | StackRestore | VaStart | Prefetch | KeepAlive | FrameAddress
            | ReturnAddress | Trap | DebugTrap => return self.machine_state(value, row),
            _ => {}
        }
        let result = self.register(value);
        match op {
            Load => {
                let address = self.address(row.operand(0));
                self.load_row(result, ty, address);
            }
            Select if Class::of(ty) != Class::GENERAL && !self.body.ty(row.operand(0)).is_vector() => {
                self.select_vector(result, row)
            }
            _ if ty.is_vector() => self.packed(result, value, row),
            Extract | SignBits => self.unpack(result, row),
            Offset | Index => self.address_row(result, row),
            Select => self.select(result, row),
            Compare | FCompare | SAddOverflows | UAddOverflows | SSubOverflows | USubOverflows | SMulOverflows
            | UMulOverflows => {
                let condition = self.test(row);
                self.emit(Form::Set.row(Size::Bits32).when(condition).giving(result));
            }
            FResize | SToF | FToS | Bitcast => self.convert(result, row),
            _ if ty.is_int() => self.integer(result, row),
            _ => self.float(result, row),
        }
    }
}

impl Rules for X86_64 {
    fn row(&self, selector: &mut Selector, value: Value, row: Row) {
        self.chooser(selector).row(value, row);
    }

    fn branch_on(&self, selector: &mut Selector, bit: Value) -> Inst<Virtual> {
        let condition = self.chooser(selector).branch_condition(bit);
        Form::Branch.row(Size::Bits64).in_role(Role::Branch).when(condition)
    }

    fn branch_on_case(&self, selector: &mut Selector, subject: Virtual, size: Size, test: CaseTest) -> Inst<Virtual> {
        let (bound, condition) = match test {
            CaseTest::Equals(bound) => (bound, EQUAL),
            CaseTest::Below(bound) | CaseTest::IsIn(bound) => (bound, BELOW),
            CaseTest::AtMost(bound) => (bound, BELOW_OR_EQUAL),
        };
        let small = if size == Size::Bits32 { Some(bound as i32) } else { i32::try_from(bound as i64).ok() };
        let row = match (test, small) {
            (CaseTest::IsIn(mask), _) => Form::TestBit.row(Size::Bits64).first(subject).second(selector.constant(mask)),
            (_, Some(small)) => Form::CompareImmediate.row(size).second(subject).with_immediate(small),
            (_, None) => Form::Compare.row(size).first(subject).second(selector.constant(bound)),
        };
        selector.emit(row);
        Form::Branch.row(Size::Bits64).in_role(Role::Branch).when(condition)
    }

    fn dispatch_through(&self, selector: &mut Selector, table: TableId, index: Virtual) -> Inst<Virtual> {
        let mut chooser = self.chooser(selector);
        let start = chooser.by_recipe(Class::GENERAL, Recipe::Address(Anchor::JumpTable(table), 0));
        let entry = Form::SignExtend32.row(Size::Bits64).at(Address::based(start).indexed(index, 2));
        let distance = chooser.make(Class::GENERAL, entry);
        let target = chooser.make(Class::GENERAL, Form::Sum.row(Size::Bits64).first(distance).second(start));
        Form::JumpThroughTable.row(Size::Bits64).in_role(Role::Dispatch).second(target)
    }

    fn dispatch_to(&self, selector: &mut Selector, address: Value) -> Inst<Virtual> {
        self.chooser(selector).with_source(Form::JumpTo.row(Size::Bits64).in_role(Role::Dispatch), address)
    }

    fn stop(&self) -> Inst<Virtual> {
        Form::Trap.row(Size::Bits64).in_role(Role::Stop)
    }

    fn call(
        &self,
        selector: &mut Selector,
        role: Role,
        callee: Callee,
        pins: &mut Vec<(Virtual, Register)>,
    ) -> Inst<Virtual> {
        let anchor = selector.anchor_of_callee(callee).unwrap_or_else(|address| {
            pins.push((selector.register(address), R11));
            Anchor::None
        });
        Form::Call.row(Size::Bits64).in_role(role).anchored(anchor)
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

    fn unnamed_registers(&self, _: Subject, named: &[Piece]) -> RegisterSet {
        frame::unnamed_registers(named)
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

    fn push_x87(&self, selector: &mut Selector, value: Virtual) {
        self.chooser(selector).push_register(value, Ty::F80);
    }

    fn pop_x87(&self, selector: &mut Selector, value: Virtual) {
        self.chooser(selector).pop(value, Ty::F80);
    }

    fn bits_of_vector(&self, bytes: &[u8]) -> Option<u64> {
        (bytes == [u8::MAX; 16]).then_some(u64::MAX)
    }

    fn load(&self, selector: &mut Selector, result: Virtual, ty: Ty, address: Address<Virtual>) {
        self.chooser(selector).load(result, ty, address);
    }

    fn store(&self, selector: &mut Selector, value: Value, address: Address<Virtual>) {
        self.chooser(selector).store(value, address);
    }

    fn store_register(&self, selector: &mut Selector, value: Virtual, ty: Ty, address: Address<Virtual>) {
        self.chooser(selector).store_register(value, ty, address);
    }

    fn copy_argument(&self, selector: &mut Selector, from: Value, size: u32, offset: i32) {
        self.chooser(selector).copy_argument(from, size, offset);
    }

    fn extend(&self, selector: &mut Selector, result: Virtual, value: Value, is_signed: bool, size: Size) {
        self.chooser(selector).extend(result, value, is_signed, size);
    }

    fn add_constant(&self, selector: &mut Selector, value: Virtual, size: Size, addend: i64) -> Virtual {
        let result = selector.temporary(Class::GENERAL);
        self.chooser(selector).add_constant(result, value, size, addend);
        result
    }

    fn and_constant(&self, selector: &mut Selector, result: Virtual, value: Virtual, size: Size, mask: i32) {
        selector.emit(Form::AndImmediate.row(size).giving(result).first(value).with_immediate(mask));
    }

    fn thread_local_address(&self, selector: &mut Selector, symbol: SymbolId) -> Virtual {
        self.chooser(selector).thread_local_address(symbol)
    }
}
