//! The rows that the allocator makes, and the constants and addresses that they need.

use super::super::forms::Form;
use super::super::immediates::{lowest, moves, period, vector_move};
use super::super::names::{SCRATCH, SECOND_SCRATCH, STACK, VECTOR_SCRATCH, WHOLE, ZERO};
use super::memory::Transfer;
use super::{LONG, Writer};
use crate::backend::native::code::{Address, Anchor, Bank, Inst, Recipe, Register, Role, Size};
use crate::backend::native::field::Field;

impl Writer<'_> {
    pub(super) fn allocators_row(&mut self, row: &Inst<Register>) {
        let Inst { role, size, result, inputs: [input, ..], anchor, .. } = *row;
        let (code, slot) = (self.function.code, |this: &Self, anchor| this.resolve(Address::of(anchor)));
        match role {
            Role::Move => self.copy(result, input, size),
            Role::Swap => {
                let spare = if result.bank() == Bank::General { SCRATCH } else { VECTOR_SCRATCH };
                [(spare, result), (result, input), (input, spare)]
                    .into_iter()
                    .for_each(|it| self.copy(it.0, it.1, size));
            }
            Role::Spill | Role::Reload => self.access(self.transfer_of(row)),
            Role::CopySlot => {
                self.access(Transfer::load(VECTOR_SCRATCH, size, slot(self, Anchor::Slot(row.subject()))));
                self.access(Transfer::store(VECTOR_SCRATCH, size, slot(self, anchor)));
            }
            Role::Remake => self.remake(result, size, code.recipe(row.subject())),
            Role::RemakeInSlot => {
                let (recipe, bank) = (code.recipe(row.subject()), code.class(row.subject()).bank);
                let mut spare = if bank == Bank::General { SECOND_SCRATCH } else { VECTOR_SCRATCH };
                match recipe {
                    Recipe::Bits(0) if size == LONG => spare = ZERO,
                    _ => self.remake(spare, size, recipe),
                }
                self.access(Transfer::store(spare, size, slot(self, anchor)));
            }
            _ => unreachable!("the allocator makes no {role:?}"),
        }
    }

    /// A vector register is copied whole.
    pub(super) fn copy(&mut self, to: Register, from: Register, size: Size) {
        match to.bank() {
            _ if to == from => {}
            Bank::General if to == STACK || from == STACK => {
                self.put(Form::AddImmediate.row(LONG).giving(to).first(from))
            }
            Bank::General => self.put(Form::Or.row(size).giving(to).second(from)),
            Bank::Vector => self.put(Form::OrBits.row(Size::Bits8).giving(to).first(from).second(from)),
        }
    }

    pub(super) fn constant(&mut self, register: Register, bits: u64) {
        moves(bits).into_iter().for_each(|row| self.put(row.giving(register)));
    }

    fn vector_constant(&mut self, register: Register, size: Size, bits: u64) {
        let row = vector_move(bits, size).unwrap_or_else(|| {
            let (form, lane) = if size == LONG { (Form::ToVector, LONG) } else { (Form::Splat, period(bits)) };
            self.constant(SCRATCH, lowest(bits, lane));
            form.row(lane).first(SCRATCH)
        });
        self.put(row.giving(register));
    }

    fn remake(&mut self, register: Register, size: Size, recipe: Recipe) {
        let address = |anchor, displacement| self.resolve(Address::of(anchor).plus(displacement));
        match recipe {
            Recipe::Bits(bits) if register.bank() == Bank::General => self.constant(register, bits),
            Recipe::Bits(bits) => self.vector_constant(register, size, bits),
            Recipe::Address(anchor, offset) => self.address(register, address(anchor, offset)),
            Recipe::Load(anchor, offset) => self.access(Transfer::load(register, size, address(anchor, offset))),
        }
    }

    /// It has no index, and no anchor in the frame.
    pub(super) fn address(&mut self, register: Register, address: Address<Register>) {
        let Address { base, displacement, anchor, .. } = address;
        match anchor {
            Anchor::None => self.add_constant(register, base, displacement),
            Anchor::Literals | Anchor::JumpTable(_) | Anchor::Label(_) if !self.function.is_large => {
                self.stream.refer(Field::NearAddress, anchor, displacement);
                self.word(0x1000_0000 | u32::from(register.number()));
            }
            _ => {
                self.page(register, Field::Page, address);
                self.stream.refer(Field::InPage, anchor, displacement);
                self.put(Form::AddImmediate.row(LONG).giving(register).first(register));
            }
        }
    }

    /// It leaves the flags alone. For 16 MiB or more, `to` must be neither `from` nor the stack pointer.
    pub(super) fn add_constant(&mut self, to: Register, mut from: Register, addend: i32) {
        let (magnitude, form) =
            (addend.unsigned_abs() as i32, if addend < 0 { Form::SubImmediate } else { Form::AddImmediate });
        if magnitude >> 24 != 0 {
            assert!(to != from && to != STACK, "the addend needs a register");
            self.constant(to, i64::from(addend) as u64);
            return self.put(Form::AddExtended.row(LONG).giving(to).first(from).second(to).modified(WHOLE, 0));
        }
        for part in [magnitude & !0xfff, magnitude & 0xfff].into_iter().filter(|&part| part != 0) {
            self.put(form.row(LONG).giving(to).first(std::mem::replace(&mut from, to)).with_immediate(part));
        }
        self.copy(to, from, LONG);
    }
}
