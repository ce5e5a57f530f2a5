//! The rows that the allocator makes.

use super::super::forms::{Form, Map};
use super::super::names::{RAX, SCRATCH};
use super::bytes::write_short;
use super::{Writer, reader_of_flags};
use crate::backend::native::code::{Address, Anchor, Bank, Inst, Recipe, Register, Role, Size};

impl Writer<'_> {
    pub(super) fn allocators_row(&mut self, rows: &[Inst<Register>]) {
        let Inst { role, size, result, inputs: [input, ..], anchor, .. } = rows[0];
        let slot = |this: &Self, anchor| this.resolve(Address::of(anchor));
        match role {
            Role::Move => self.copy(result, input, size),
            Role::Swap if result.bank() == Bank::General => self.plain(Form::Exchange, Size::Bits64, result, input),
            Role::Swap => [(SCRATCH, result), (result, input), (input, SCRATCH)]
                .into_iter()
                .for_each(|(to, from)| self.copy(to, from, size)),
            Role::Spill => self.store(input, size, slot(self, anchor)),
            Role::Reload => self.load(result, size, slot(self, anchor)),
            Role::CopySlot => {
                self.load(SCRATCH, size, slot(self, Anchor::Slot(rows[0].subject())));
                self.store(SCRATCH, size, slot(self, anchor));
            }
            Role::Remake => {
                let recipe = self.function.code.recipe(rows[0].subject());
                self.remake(result, size, recipe, || reader_of_flags(rows).is_some());
            }
            Role::RemakeInSlot => self.remake_in_slot(&rows[0], slot(self, anchor)),
            _ => unreachable!("the allocator makes no {role:?}"),
        }
    }

    pub(super) fn copy(&mut self, to: Register, from: Register, size: Size) {
        match to.bank() {
            _ if to == from => {}
            Bank::General => self.plain(Form::Load, size, to, from),
            Bank::Vector => self.vector(Form::MoveVector, size, to, Register::NONE, from, 0),
        }
    }

    pub(super) fn clear_vector(&mut self, register: Register) {
        self.vector(Form::XorFloats, Size::Bits128, register, register, register, 0);
    }

    fn load(&mut self, register: Register, size: Size, address: Address<Register>) {
        match (register.bank(), size) {
            (Bank::General, _) => self.plain(Form::Load, size, register, address),
            (Bank::Vector, Size::Bits64) => self.vector(Form::LoadScalar, size, register, Register::NONE, address, 0),
            (Bank::Vector, _) => self.vector(Form::LoadVector, size, register, Register::NONE, address, 0),
        }
    }

    fn store(&mut self, register: Register, size: Size, address: Address<Register>) {
        match (register.bank(), size) {
            (Bank::General, _) => self.plain(Form::Store, size, register, address),
            (Bank::Vector, Size::Bits64) => self.vector(Form::StoreScalar, size, register, Register::NONE, address, 0),
            (Bank::Vector, _) => self.vector(Form::StoreVector, size, register, Register::NONE, address, 0),
        }
    }

    fn remake(&mut self, register: Register, size: Size, recipe: Recipe, are_flags_live: impl Fn() -> bool) {
        let address = |anchor, displacement| self.resolve(Address::of(anchor).plus(displacement));
        match recipe {
            Recipe::Bits(0) if register.bank() == Bank::Vector => self.clear_vector(register),
            Recipe::Bits(_) if register.bank() == Bank::Vector => {
                self.vector(Form::Equal32, Size::Bits128, register, register, register, 0)
            }
            Recipe::Bits(0) if !are_flags_live() => self.plain(Form::Xor, Size::Bits32, register, register),
            Recipe::Bits(bits) => match (u32::try_from(bits), i32::try_from(bits as i64)) {
                (Ok(small), _) => {
                    write_short(Map::Plain, 0xb8, Size::Bits32, register, &mut self.stream.bytes);
                    self.stream.bytes.extend(small.to_le_bytes());
                }
                (_, Ok(negative)) => self.with_immediate(Form::StoreImmediate, Size::Bits64, register, negative),
                _ => {
                    write_short(Map::Plain, 0xb8, Size::Bits64, register, &mut self.stream.bytes);
                    self.stream.bytes.extend(bits.to_le_bytes());
                }
            },
            Recipe::Address(anchor, offset) => {
                self.plain(Form::Address, Size::Bits64, register, address(anchor, offset))
            }
            Recipe::Load(anchor, offset) => self.load(register, size, address(anchor, offset)),
        }
    }

    /// It is only ever on an edge, where no flags are live.
    fn remake_in_slot(&mut self, row: &Inst<Register>, slot: Address<Register>) {
        let (code, size) = (self.function.code, row.size);
        match (code.recipe(row.subject()), code.class(row.subject()).bank) {
            (Recipe::Bits(bits), _) if size == Size::Bits64 => match i32::try_from(bits as i64) {
                Ok(small) => self.with_immediate(Form::StoreImmediate, size, slot, small),
                Err(_) => [(0, bits), (4, bits >> 32)].into_iter().for_each(|(offset, half)| {
                    self.with_immediate(Form::StoreImmediate, Size::Bits32, slot.plus(offset), half as i32)
                }),
            },
            (recipe, Bank::Vector) => {
                self.remake(SCRATCH, size, recipe, || false);
                self.store(SCRATCH, size, slot);
            }
            (recipe, Bank::General) => {
                self.vector(Form::ToVector, size, SCRATCH, Register::NONE, RAX, 0);
                self.remake(RAX, size, recipe, || false);
                self.store(RAX, size, slot);
                self.vector(Form::FromVector, size, SCRATCH, Register::NONE, RAX, 0);
            }
        }
    }
}
