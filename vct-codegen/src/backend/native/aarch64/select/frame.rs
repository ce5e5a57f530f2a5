//! The rows that touch the frame or the processor's state: dynamic allocation, variadic arguments and the canary.

use vct_ir::vir::locations::Location;
use vct_ir::vir::{Op, Row, Ty, Value};

use super::super::forms::Form;
use super::super::immediates::logical;
use super::super::names::{ARGUMENTS, NOT_EQUAL};
use super::{Chooser, LONG, WORD, memory};
use crate::backend::native::code::{
    Address, Anchor, Bank, Class, Helper, ObjectId, Recipe, Register, RegisterSet, Virtual,
};
use crate::backend::native::select::Piece;

/// What a variadic function saves each bank's registers as.
const SAVED_AS: [Ty; 2] = [Ty::I64, Ty::F128];
/// Where each bank's registers end, in the area that it saves them in.
const ENDS: [i32; 2] = [8 * ARGUMENTS as i32, 24 * ARGUMENTS as i32];

/// How many registers of each bank the named parameters take or skip. Once one is on the stack, none is left.
fn taken(named: &[Piece]) -> [u32; 2] {
    Bank::ALL.map(|bank| {
        let own = named.iter().filter(|piece| Class::of(piece.ty).bank == bank);
        let numbers = own.map(|piece| piece.register().map_or(ARGUMENTS, |register| u32::from(register.number()) + 1));
        // The address of a result in memory comes in the register after the last.
        numbers.filter(|&count| count <= ARGUMENTS).max().unwrap_or(0)
    })
}

pub(super) fn unnamed_registers(named: &[Piece]) -> RegisterSet {
    let left = Bank::ALL.into_iter().zip(taken(named));
    left.fold(RegisterSet::EMPTY, |set, (bank, taken)| {
        set | (RegisterSet::first(bank, ARGUMENTS) - RegisterSet::first(bank, taken))
    })
}

/// Where a register is, from the end of its bank's.
fn offset_of(bank: Bank, number: u32) -> i32 {
    (number as i32 - ARGUMENTS as i32) * SAVED_AS[bank as usize].store_size() as i32
}

impl Chooser<'_, '_> {
    pub(super) fn machine_state(&mut self, value: Value, row: Row) {
        self.code.needs.frame_pointer |=
            matches!(row.op(), Op::StackRestore | Op::StackSave | Op::FrameAddress | Op::ReturnAddress);
        let instruction = match row.op() {
            Op::StackAllocate => {
                let mask = logical(row.slot_align().max(16).wrapping_neg(), LONG).expect("it is one run of ones");
                Form::Allocate
                    .row(LONG)
                    .with_immediate(mask)
                    .first(self.register(row.operand(0)))
                    .giving(self.register(value))
            }
            Op::StackSave => Form::SaveStack.row(LONG).giving(self.register(value)),
            Op::StackRestore => Form::RestoreStack.row(LONG).first(self.register(row.operand(0))),
            Op::VaStart => return self.start_variadic(row.operand(0)),
            Op::Prefetch => {
                let kind = row.prefetch_kind();
                let hint = [0b001, 0b100, 0b010, 0b000][kind.locality as usize] | i32::from(kind.is_for_writing) << 4;
                Form::Prefetch.row(LONG).first(self.register(row.operand(0))).with_immediate(hint)
            }
            Op::KeepAlive => Form::Nothing.row(LONG).first(self.register(row.operand(0))),
            Op::FrameAddress => Form::Or.row(LONG).second(self.frame_record(row.number())).giving(self.register(value)),
            Op::ReturnAddress => {
                Form::ReturnAddress.row(LONG).first(self.frame_record(row.number())).giving(self.register(value))
            }
            Op::Trap => Form::Trap.row(LONG),
            Op::DebugTrap => Form::Breakpoint.row(LONG),
            op => unreachable!("{op:?} is not about the machine's state"),
        };
        self.emit(instruction);
    }

    /// Where a frame keeps the pointer to its caller's, which its return address follows.
    fn frame_record(&mut self, frames_up: usize) -> Virtual {
        let own = self.general(Form::FramePointer.row(LONG));
        (0..frames_up).fold(own, |record, _| self.general(Form::Load.row(LONG).at(Address::based(record))))
    }

    pub(super) fn save_unnamed(&mut self, registers: &[(Virtual, Register)]) {
        let area = Address::of(self.unnamed_area(ENDS[1] as u64));
        for &(value, register) in registers {
            let (bank, number) = (register.bank(), register.number().into());
            let address = area.plus(ENDS[bank as usize] + offset_of(bank, number));
            self.emit(memory::store(SAVED_AS[bank as usize]).first(value).at(address));
        }
    }

    /// A `va_list` has the next argument on the stack, the end of each bank's registers, and the offset of each bank's next.
    fn start_variadic(&mut self, list: Value) {
        let ends = self.own.parameters.iter().map(|piece| match piece.location {
            Location::Stack { offset } => offset + u64::from(piece.ty.store_size().next_multiple_of(8)),
            Location::General(_) | Location::Pair { .. } | Location::Vector(_) => 0,
            Location::X87(_) | Location::Copy { .. } => unreachable!("the ABI has no such place"),
        });
        let (on_stack, taken) = (ends.max().unwrap_or(0), taken(&self.own.parameters));
        let (list, area) = (Address::based(self.register(list)), self.unnamed_area(ENDS[1] as u64));
        let pointers = [(Anchor::Incoming, on_stack as i32), (area, ENDS[0]), (area, ENDS[1])];
        for ((anchor, displacement), offset) in pointers.into_iter().zip([0, 8, 16]) {
            let address = self.by_recipe(Class::GENERAL, Recipe::Address(anchor, displacement));
            self.emit(Form::Store.row(LONG).first(address).at(list.plus(offset)));
        }
        for (bank, offset) in Bank::ALL.into_iter().zip([24, 28]) {
            let cursor = self.sized_constant(offset_of(bank, taken[bank as usize]).into(), WORD);
            self.emit(Form::Store.row(WORD).first(cursor).at(list.plus(offset)));
        }
    }

    fn secret(&mut self) -> Virtual {
        let guard = Anchor::Helper(self.code.helper(Helper::StackGuard));
        self.general(Form::LoadSecret.row(LONG).anchored(guard))
    }

    pub(super) fn set_canary(&mut self, canary: ObjectId) {
        let secret = self.secret();
        self.emit(Form::Store.row(LONG).first(secret).at(Address::of(Anchor::Object(canary))));
    }

    pub(super) fn check_canary(&mut self, canary: ObjectId) {
        let (secret, failure) = (self.secret(), self.code.helper(Helper::StackCheckFailed));
        self.code.needs.makes_calls = true;
        let found = self.general(Form::Load.row(LONG).at(Address::of(Anchor::Object(canary))));
        self.emit(Form::SubFlags.row(LONG).first(secret).second(found));
        self.emit(Form::CallUnlessEqual.row(LONG).when(NOT_EQUAL).anchored(Anchor::Helper(failure)));
    }
}
