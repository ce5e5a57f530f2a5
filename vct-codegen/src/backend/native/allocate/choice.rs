//! Chooses a register for a value, and the value that gives way when there is none.

use super::Allocator;
use crate::backend::native::code::{LoopId, Register, RegisterSet, Virtual};

/// How many heirs are asked where they want to be.
const LONGEST_LINE: usize = 6;
/// Saving a preserved register costs about what storing and loading a value once does, in less code. So one is taken into
/// use for a value that meets this many calls in one run of the function.
pub(super) const WORTH_SAVING: f32 = 0.25;

impl Allocator<'_> {
    #[inline(always)]
    pub(super) fn registers_for(&self, value: Virtual) -> RegisterSet {
        self.file.allocatable & self.code.class(value).bank.registers()
    }

    /// The preserved registers that the function does not have to save so far.
    #[inline(always)]
    pub(super) fn unsaved(&self) -> RegisterSet {
        self.file.preserved - self.touched
    }

    /// Where a value would save a later move, and whether a loop's header is what wants it there.
    #[inline]
    pub(super) fn wish(&self, mut value: Virtual) -> (Register, bool) {
        let mut nearest = Register::NONE;
        for _ in 0..LONGEST_LINE {
            let (standing, life) = (&self.sweep.values[value], &self.live.lives[value]);
            if standing.settled_until > self.block {
                return (standing.home, true);
            }
            nearest = nearest.some().or(standing.home.some()).unwrap_or(life.wanted);
            match life.heir.some() {
                Some(heir) => value = heir,
                None => break,
            }
        }
        (nearest, false)
    }

    /// Whether calls are frequent enough in its life, or in that of the value that takes over its register.
    #[inline]
    fn crosses_calls(&self, value: Virtual) -> bool {
        let life = &self.live.lives[value];
        let heirs = life.heir.some().map_or(0.0, |heir| self.live.lives[heir].crossing);
        life.crossing.max(heirs) >= WORTH_SAVING * self.frequency.max(1.0)
    }

    /// A free register among `allowed`. `handy` are those that would save a move now.
    #[inline]
    pub(super) fn free_register(&self, value: Virtual, allowed: RegisterSet, handy: RegisterSet) -> Option<Register> {
        let (free, preserved) = (allowed - self.occupied, self.file.preserved);
        let (wish, is_expected) = self.wish(value);
        let wished = free & wish.into();
        if is_expected && !wished.is_empty() && (self.live.lives[value].is_passed || (free & handy).is_empty()) {
            return Some(wish);
        }
        let handy = free & handy;
        // A wish that only an heir has can wait for the instruction that makes the heir.
        let life = &self.live.lives[value];
        let is_own_wish = life.is_passed || life.heir == Virtual::NONE;
        let best =
            if handy.is_empty() || is_own_wish && !wished.is_empty() || handy.has(wish) { wished } else { handy };
        let saved = preserved - self.unsaved();
        if self.crosses_calls(value) {
            let choices = [best & preserved, (wished | handy) & preserved, free & saved, free & preserved];
            if let Some(register) = choices.into_iter().find_map(RegisterSet::lowest) {
                return Some(register);
            }
        } else if life.crossing > 0.0 && best.is_empty() && !(free & saved).is_empty() {
            return (free & saved).lowest();
        }
        if !best.is_empty() {
            return best.lowest();
        }
        // What outlives its block keeps clear of the registers that the loop needs for something else.
        let own = self.code.blocks[self.block].innermost;
        let spoken_for = match life.blocks.len > 0 || life.is_passed {
            true => self.sweep.expected[own] | self.demands.loops[own].pinned,
            false => RegisterSet::EMPTY,
        };
        let may_save = if self.frequency >= WORTH_SAVING { free } else { RegisterSet::EMPTY };
        [free - preserved - spoken_for, free - preserved, free & saved, may_save]
            .into_iter()
            .find_map(RegisterSet::lowest)
    }

    /// The same, but if none is free, one is made so.
    #[inline]
    pub(super) fn take_register(&mut self, value: Virtual, allowed: RegisterSet, handy: RegisterSet) -> Register {
        self.free_register(value, allowed, handy).unwrap_or_else(|| match self.least_worth(allowed) {
            Some((register, _)) => {
                self.evict(register);
                register
            }
            None => allowed.lowest().expect("a row needs more registers than there are"),
        })
    }

    /// The occupied register among these whose value is worth least, and that worth.
    pub(super) fn least_worth(&self, registers: RegisterSet) -> Option<(Register, f32)> {
        let worths = (registers & self.occupied).iter().map(|register| (register, self.worth(register)));
        worths.min_by(|one, other| one.1.total_cmp(&other.1))
    }

    /// The position of a value's next use in the order of the blocks.
    #[inline]
    pub(super) fn next_use(&self, value: Virtual) -> Option<super::liveness::Use> {
        let cursor = self.sweep.values[value].cursor as usize;
        (cursor < self.live.uses.range(value).end).then(|| self.live.uses.items()[cursor])
    }

    /// Whether an instruction of this block is still to use it.
    #[inline]
    pub(super) fn is_needed_here(&self, value: Virtual) -> bool {
        self.next_use(value).is_some_and(|next| next.position() < self.end && !next.is_on_edge())
    }

    /// What keeping a value in its register is worth, in runs of this block. It is over 1 for one that the block still
    /// uses, and more the sooner that is. For the others it grows with how often the rest of the loop uses them.
    pub(super) fn worth(&self, register: Register) -> f32 {
        let (value, own) = (self.holder(register), self.code.blocks[self.block].innermost);
        let (life, standing) = (&self.live.lives[value], &self.sweep.values[value]);
        let distance = self.next_use(value).map_or(f32::INFINITY, |next| (next.position() - self.position) as f32);
        let rows = self.code.rows_of_loop(own);
        let is_invariant = own != LoopId::ROOT && (life.start < rows.start || self.code.has_recipe(value));
        let worth = if self.is_needed_here(value) {
            1.0 + 64.0 / (distance + 4.0)
        } else if life.is_passed && self.wish(value).1 && distance < (self.end - self.position) as f32 {
            1.0
        } else {
            let start = if is_invariant { rows.start } else { self.position };
            let uses = self.live.weight_with_heirs(self.code, value, start..rows.end) / self.frequency;
            0.95 * uses / (uses + 1.0) + 0.001 / (distance + 1.0)
        };
        let is_stored_anyway = self.stored.has(register) || is_invariant || standing.is_spilled;
        match self.code.has_recipe(value) {
            true => 0.6 * worth,
            false if is_stored_anyway => worth,
            false => 1.5 * worth,
        }
    }
}
