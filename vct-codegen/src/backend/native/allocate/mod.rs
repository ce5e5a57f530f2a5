//! Gives values registers, in one sweep over the blocks.
//!
//! The sweep knows at each row which value every register holds. A value that is live and in no register is in its
//! slot, or has a recipe. When a register is needed and none is free, the value that is worth least to the code ahead
//! gives way, so a range is split wherever that is cheapest, and nothing is ever undone.
//!
//! A block starts with the registers of its most frequent predecessor, so the moves and loads that make the paths agree
//! fall on the rarer edges. A loop's header chooses afresh, for the whole loop. A value that has to be in its slot is
//! stored either once where it is made, or at each place where it leaves its register, whichever runs less often. That
//! is why a call on a cold path costs the hot path nothing.
//!
//! Go's allocator sweeps in this way, and the choice at a header follows Braun and Hack, "Register spilling and
//! live-range splitting for SSA-form programs".

pub mod check;
mod choice;
mod demands;
mod edges;
mod entries;
mod liveness;
mod moves;
mod rows;
mod slots;
#[cfg(test)]
mod tests;

use vct_ir::support::table::Span;

use self::demands::Demands;
use self::liveness::Liveness;
use super::code::{
    Allocated, Anchor, BlockId, Function, Inst, LoopId, Register, RegisterFile, RegisterSet, Role, RowId, Virtual,
};
use super::table::{Table, span};

/// What the sweep knows of a value.
#[derive(Clone, Copy)]
struct Standing {
    /// Where it is now.
    place: Register,
    /// Where it had best be, as do the values that it is the heir of.
    home: Register,
    /// Where it was made. A parameter that arrives in its slot has none.
    birthplace: Register,
    /// Whether anything reads its slot.
    is_spilled: bool,
    /// Until this block, a loop's header expects it at home.
    settled_until: BlockId,
    /// Its next use, among all the uses.
    cursor: u32,
    /// The first allocated row after its definition.
    born_at: u32,
    /// How often the stores run that are needed unless it is stored there.
    store_cost: f32,
    /// The last block that it was found to be live into.
    live_into: BlockId,
}

/// A value in a register, at one end of a block.
#[derive(Clone, Copy)]
struct Holding {
    value: Virtual,
    register: Register,
    /// Whether its slot has it too.
    is_stored: bool,
}

#[derive(Clone, Copy, Default)]
struct Ends {
    /// Without the parameters, and only for a block that does not simply inherit them.
    entry: Span,
    exit: Span,
}

#[derive(Default)]
pub struct Scratch {
    live: Liveness,
    demands: Demands,
    sweep: Sweep,
    edges: edges::Scratch,
    slots: slots::Scratch,
}

#[derive(Default)]
struct Sweep {
    values: Table<Virtual, Standing>,
    ends: Table<BlockId, Ends>,
    holdings: Vec<Holding>,
    /// By loop: the registers that its header expects values in.
    expected: Table<LoopId, RegisterSet>,
    entries: entries::Scratch,
    mover: moves::Mover,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub file: RegisterFile,
    /// See `Budget::LiveRanges`.
    pub range_budget: usize,
    pub keeps_origins: bool,
}

struct Allocator<'a> {
    code: &'a Function,
    live: &'a Liveness,
    demands: &'a Demands,
    file: RegisterFile,
    sweep: &'a mut Sweep,
    out: &'a mut Allocated,
    holders: [Virtual; Register::COUNT],
    occupied: RegisterSet,
    /// The occupied registers whose values are in their slots too.
    stored: RegisterSet,
    /// Every register that has been written.
    touched: RegisterSet,
    block: BlockId,
    frequency: f32,
    position: u32,
    /// The position after the block's last.
    end: u32,
}

pub fn allocate(code: &mut Function, settings: Settings, scratch: &mut Scratch, out: &mut Allocated) {
    let Scratch { live, demands, sweep, edges, slots } = scratch;
    live.analyse(code, settings.range_budget);
    demands.measure(code, live);
    sweep.values.clear();
    for value in code.values.ids() {
        sweep.values.push(Standing {
            place: Register::NONE,
            home: Register::NONE,
            birthplace: Register::NONE,
            is_spilled: false,
            settled_until: BlockId::ENTRY,
            cursor: live.uses.range(value).start as u32,
            born_at: 0,
            store_cost: if live.lives[value].is_homeless { f32::INFINITY } else { 0.0 },
            live_into: BlockId::NONE,
        });
    }
    sweep.ends.reset(code.blocks.len(), Ends::default());
    sweep.expected.reset(code.loops.len(), RegisterSet::EMPTY);
    sweep.holdings.clear();
    out.rows.clear();
    out.origins.clear();
    out.blocks.clear();
    let mut allocator = Allocator {
        code,
        live,
        demands,
        file: settings.file,
        sweep,
        out,
        holders: [Virtual::NONE; Register::COUNT],
        occupied: RegisterSet::EMPTY,
        stored: RegisterSet::EMPTY,
        touched: RegisterSet::EMPTY,
        block: BlockId::ENTRY,
        frequency: 1.0,
        position: 0,
        end: 0,
    };
    code.blocks.ids().for_each(|block| allocator.block(block, settings.keeps_origins));
    allocator.release_all();
    out.saved = allocator.touched & settings.file.preserved;
    edges.list_transfers(code, live, sweep);
    slots.assign(code, live, sweep, out);
    edges.add_blocks(code, live, sweep, out, settings.keeps_origins);
}

impl Standing {
    /// Whether it is stored where it is made, and so nowhere else.
    fn is_stored_at_birth(&self, frequency_there: f32) -> bool {
        self.birthplace == Register::NONE || self.store_cost >= 0.9 * frequency_there
    }
}

impl Allocator<'_> {
    fn block(&mut self, id: BlockId, keeps_origins: bool) {
        let (code, block, first) = (self.code, self.code.blocks[id], self.out.rows.len());
        (self.block, self.frequency) = (id, block.frequency);
        (self.position, self.end) = (block.rows.start, block.rows.range().end as u32);
        self.enter();
        for row in &code.rows.rows()[block.rows.range()] {
            match row.pins() {
                None => self.row(row, RegisterSet::EMPTY),
                Some(pins) => self.pinned_row(row, pins),
            }
            if keeps_origins {
                self.out.origins.resize(self.out.rows.len(), RowId::from_word(self.position));
            }
            self.position += 1;
        }
        for edge in code.edges_of(id) {
            for &argument in code.arguments(edge).iter().filter(|&&argument| !code.has_recipe(argument)) {
                self.sweep.values[argument].cursor += 1;
            }
        }
        self.out.blocks.push(span(first, self.out.rows.len()));
        if block.edges.len > 0 {
            self.sweep.ends[id].exit = self.save(self.occupied);
        }
    }

    fn save(&mut self, registers: RegisterSet) -> Span {
        let start = self.sweep.holdings.len();
        self.sweep.holdings.extend(registers.iter().map(|register| Holding {
            value: self.holders[register.index()],
            register,
            is_stored: self.stored.has(register),
        }));
        span(start, self.sweep.holdings.len())
    }

    #[inline(always)]
    fn place(&self, value: Virtual) -> Register {
        self.sweep.values[value].place
    }

    #[inline(always)]
    fn holder(&self, register: Register) -> Virtual {
        self.holders[register.index()]
    }

    #[inline(always)]
    fn hold(&mut self, value: Virtual, register: Register, is_stored: bool) {
        debug_assert!(!self.occupied.has(register) && self.place(value) == Register::NONE);
        (self.holders[register.index()], self.sweep.values[value].place) = (value, register);
        self.occupied |= register;
        self.touched |= register;
        self.stored = if is_stored { self.stored | register } else { self.stored - register };
    }

    #[inline(always)]
    fn release(&mut self, register: Register) {
        self.sweep.values[self.holders[register.index()]].place = Register::NONE;
        self.occupied -= register;
    }

    fn release_all(&mut self) {
        self.occupied.iter().for_each(|register| self.release(register));
    }

    /// Frees a register whose value is still live.
    fn evict(&mut self, register: Register) {
        let value = self.holder(register);
        if !self.stored.has(register) {
            self.sweep.values[value].store_cost += self.frequency;
            self.out.rows.push(spill(self.code, value, register));
        }
        self.release(register);
    }
}

fn spill(code: &Function, value: Virtual, register: Register) -> Inst<Register> {
    Inst::new(Role::Spill, code.class(value).size).first(register).anchored(Anchor::Slot(value)).about(value)
}

fn frequency_at_birth(code: &Function, live: &Liveness, value: Virtual) -> f32 {
    code.blocks[live.lives[value].block].frequency
}
