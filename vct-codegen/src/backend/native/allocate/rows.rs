//! Gives the operands of one row their registers.

use smallvec::SmallVec;

use super::choice::WORTH_SAVING;
use super::moves::{Move, Place};
use super::{Allocator, moves};
use crate::backend::native::code::{
    Address, Anchor, Inst, PinsId, Recipe, Register, RegisterSet, Role, Shape, Virtual,
};

impl Allocator<'_> {
    /// Its operands keep out of `blocked`, unless they are there already.
    #[inline(always)]
    pub(super) fn row(&mut self, row: &Inst<Virtual>, blocked: RegisterSet) {
        let (mut inputs, mut is_complete) = ([Register::NONE; 3], true);
        for (register, value) in inputs.iter_mut().zip(row.inputs).filter(|(_, value)| *value != Virtual::NONE) {
            *register = self.place(value);
            is_complete &= *register != Register::NONE;
        }
        let in_memory = if is_complete { None } else { self.fetch_inputs(row, &mut inputs, blocked) };
        for (register, value) in inputs.into_iter().zip(row.inputs).filter(|(_, value)| *value != Virtual::NONE) {
            // The edges still need what a terminator uses.
            if self.advance(value) && register != Register::NONE && row.role < Role::Jump {
                self.release(register);
            }
        }
        let result = row.result.some().map_or(Register::NONE, |result| {
            let [first, second, third] = inputs.map(RegisterSet::from);
            let commutes = row.shape.contains(Shape::COMMUTES);
            let (avoided, handy) = if row.shape.contains(Shape::EARLY) {
                (first | second | third, RegisterSet::EMPTY)
            } else if commutes {
                (third, first | second)
            } else if row.shape.contains(Shape::TIED) {
                ((second | third) - first, first)
            } else {
                (RegisterSet::EMPTY, if row.shape.contains(Shape::REUSES) { first } else { RegisterSet::EMPTY })
            };
            self.take_register(result, self.registers_for(result) - blocked - avoided, handy)
        });
        let allocated = row.allocated(result, inputs);
        self.out.rows.push(in_memory.map_or(allocated, |address| allocated.at(address)));
        if result != Register::NONE {
            self.define(row.result, result);
        }
    }

    /// Passes a use of `value`, and says whether that was the last on this path.
    #[inline(always)]
    fn advance(&mut self, value: Virtual) -> bool {
        let cursor = &mut self.sweep.values[value].cursor;
        *cursor += 1;
        self.live.uses.items()[*cursor as usize - 1].is_last()
    }

    /// For a value that the last row has made.
    #[inline(always)]
    fn define(&mut self, value: Virtual, register: Register) {
        self.hold(value, register, false);
        self.note_birth(value, register);
        if !self.is_needed_here(value) {
            let life = &self.live.lives[value];
            let is_passed_on = self.next_use(value).is_some_and(|next| next.position() < self.end);
            if life.blocks.len == 0 && !is_passed_on {
                self.release(register);
            }
        }
    }

    #[inline(always)]
    pub(super) fn note_birth(&mut self, value: Virtual, register: Register) {
        let (standing, life) = (&mut self.sweep.values[value], &self.live.lives[value]);
        (standing.birthplace, standing.born_at) = (register, self.out.rows.len() as u32);
        // The first argument to get a register suggests it to the others.
        if life.is_passed && self.sweep.values[life.heir].home == Register::NONE {
            self.sweep.values[life.heir].home = register;
        }
    }

    /// Loads the inputs that are in no register. Returns where the second is, if the row is to read it from memory.
    #[inline(never)]
    fn fetch_inputs(
        &mut self,
        row: &Inst<Virtual>,
        inputs: &mut [Register; 3],
        blocked: RegisterSet,
    ) -> Option<Address<Register>> {
        let mut in_memory = None;
        for (index, value) in row.inputs.into_iter().enumerate().filter(|(_, value)| *value != Virtual::NONE) {
            inputs[index] = self.place(value);
            if inputs[index] != Register::NONE {
                continue;
            }
            let allowed = self.registers_for(value) - blocked - inputs.iter().copied().collect::<RegisterSet>();
            if index == 1 && row.inputs[2] != value && self.is_best_read_in_place(row, allowed) {
                in_memory = self.memory_of(value);
                if in_memory.is_some() {
                    continue;
                }
            }
            inputs[index] = self.take_register(value, allowed, RegisterSet::EMPTY);
            self.out.rows.push(moves::fetch(self.code, value, inputs[index]));
            self.sweep.values[value].is_spilled = !self.code.has_recipe(value);
            self.hold(value, inputs[index], true);
        }
        in_memory
    }

    fn is_best_read_in_place(&self, row: &Inst<Virtual>, allowed: RegisterSet) -> bool {
        let value = row.inputs[1];
        let after = self.sweep.values[value].cursor as usize + 1;
        let is_used_again = self.live.uses.items()[after..self.live.uses.range(value).end]
            .first()
            .is_some_and(|next| next.position() < self.end);
        row.shape.contains(Shape::READS_SLOT)
            && row.size <= self.code.class(value).size
            && (!is_used_again || (allowed - self.occupied - self.unsaved()).is_empty())
    }

    fn memory_of(&mut self, value: Virtual) -> Option<Address<Register>> {
        if !self.code.has_recipe(value) {
            self.sweep.values[value].is_spilled = true;
            return Some(Address::of(Anchor::Slot(value)));
        }
        match self.code.recipe(value) {
            Recipe::Load(anchor, displacement) => Some(Address::of(anchor).plus(displacement)),
            Recipe::Bits(_) | Recipe::Address(..) => None,
        }
    }

    /// One parallel move brings the pinned inputs to their registers, and takes other values out of harm's way.
    pub(super) fn pinned_row(&mut self, row: &Inst<Virtual>, pins: PinsId) {
        let (code, clobbers, mut kept) = (self.code, self.code.pins[pins].clobbers, RegisterSet::EMPTY);
        let mut blocked = clobbers;
        for &(value, register) in code.pinned_inputs(pins) {
            blocked |= register;
            match self.place(value) {
                place if place == register => kept |= register,
                Register::NONE => {
                    self.sweep.values[value].is_spilled = !code.has_recipe(value);
                    self.sweep.mover.add(Move { to: Place::Register(register), from: Place::Elsewhere, value });
                }
                place => {
                    self.sweep.mover.add(Move { to: Place::Register(register), from: Place::Register(place), value })
                }
            }
        }
        for &(value, _) in code.pinned_inputs(pins).iter().filter(|(value, _)| !code.has_recipe(*value)) {
            if self.advance(value) && self.place(value) != Register::NONE {
                self.release(self.place(value));
            }
        }
        let in_the_way = self.occupied & (blocked - (kept - clobbers));
        match row.role {
            _ if in_the_way.is_empty() => {}
            Role::Call => self.preserve(in_the_way),
            Role::Return | Role::TailCall => self.release_all(),
            _ => in_the_way.iter().for_each(|register| self.step_aside(register, blocked)),
        }
        self.sweep.mover.finish(code, &mut self.out.rows);
        self.touched |= blocked;
        self.row(row, blocked);
        code.pinned_results(pins).iter().for_each(|&(value, register)| self.define(value, register));
    }

    fn step_aside(&mut self, register: Register, blocked: RegisterSet) {
        let value = self.holder(register);
        match self.free_register(value, self.registers_for(value) - blocked, RegisterSet::EMPTY) {
            Some(refuge) => self.relocate(register, refuge),
            None => self.evict(register),
        }
    }

    fn relocate(&mut self, from: Register, to: Register) {
        let (value, is_stored) = (self.holder(from), self.stored.has(from));
        self.sweep.mover.add(Move { to: Place::Register(to), from: Place::Register(from), value });
        self.release(from);
        self.hold(value, to, is_stored);
        let standing = &mut self.sweep.values[value];
        if standing.settled_until <= self.block && !self.code.blocks[self.block].is_cold {
            standing.home = to;
        }
    }

    /// Moves the values that a call would destroy to preserved registers, or leaves them to their slots.
    fn preserve(&mut self, threatened: RegisterSet) {
        let crossing = |this: &Self, register| this.live.lives[this.holder(register)].crossing;
        let mut threatened: SmallVec<[Register; 16]> = threatened.iter().collect();
        let mut settled = RegisterSet::EMPTY;
        while let Some(index) = (0..threatened.len())
            .max_by(|&one, &other| crossing(self, threatened[one]).total_cmp(&crossing(self, threatened[other])))
        {
            let register = threatened.swap_remove(index);
            let (value, crossing) = (self.holder(register), crossing(self, register));
            let refuges = self.registers_for(value) & self.file.preserved;
            if refuges.is_empty() || crossing == 0.0 {
                self.evict(register);
                continue;
            }
            let (free, wish) = (refuges - self.occupied, RegisterSet::from(self.wish(value).0));
            let may_save = if crossing >= WORTH_SAVING || self.frequency < 1.0 && crossing > 2.5 * self.frequency {
                free
            } else {
                RegisterSet::EMPTY
            };
            let saved = free - self.unsaved();
            let mut refuge = [saved & wish, saved, may_save].into_iter().find_map(RegisterSet::lowest);
            if refuge.is_none()
                && free.is_empty()
                && crossing > 1.5 * self.frequency
                && let Some((other, worth)) = self.least_worth(refuges - settled)
                && 3.0 * worth < self.worth(register)
            {
                self.evict(other);
                refuge = Some(other);
            }
            match refuge {
                Some(refuge) => {
                    self.relocate(register, refuge);
                    settled |= refuge;
                }
                None => self.evict(register),
            }
        }
    }
}
