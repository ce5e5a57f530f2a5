//! Decides what the registers hold at the start of a block. The edges make it so afterwards.

use smallvec::SmallVec;

use super::Allocator;
use super::choice::WORTH_SAVING;
use crate::backend::native::code::{Bank, BlockId, EdgeId, Register, RegisterSet, Virtual};
use crate::backend::native::table::Table;

/// A value that the block does not use stays in a register only if at most this share of the arrivals must load it.
const MOST_LOADING: f32 = 0.3;

/// What the predecessors that have been swept say of a value. The shares are frequencies of edges.
#[derive(Clone, Copy)]
struct Tally {
    /// The block that it was taken for.
    block: BlockId,
    /// The last edge on which it was in a register.
    edge: EdgeId,
    in_register: f32,
    at_home: f32,
    is_stored: bool,
}

/// A value that is live at a loop's header.
#[derive(Clone, Copy)]
struct Candidate {
    value: Virtual,
    /// How often the loop would go to its slot.
    weight: f32,
    /// How often it would be lost to a call.
    crossing: f32,
}

#[derive(Default)]
pub(super) struct Scratch {
    /// By value. It is as long as the last function that needed it, and what is stale in it is told by its block.
    tallies: Table<Virtual, Tally>,
    is_current: bool,
    /// By parameter: how often its argument comes in a register, or has a recipe.
    arrivals: Vec<f32>,
    candidates: Vec<Candidate>,
}

impl Allocator<'_> {
    pub(super) fn enter(&mut self) {
        let (code, id) = (self.code, self.block);
        self.live.live_in[id].iter().for_each(|&value| self.sweep.values[value].live_into = id);
        let earlier = self.live.incoming[id].iter().copied().filter(|&edge| code.edges[edge].from < id);
        let busiest =
            earlier.clone().max_by(|&one, &other| code.edges[one].frequency.total_cmp(&code.edges[other].frequency));
        let Some(busiest) = busiest else {
            self.sweep.entries.is_current = false;
            return assert!(id == BlockId::ENTRY, "a block comes before all its predecessors");
        };
        let from = code.edges[busiest].from;
        if from.word() + 1 != id.word() {
            self.release_all();
            for index in self.sweep.ends[from].exit.range() {
                let holding = self.sweep.holdings[index];
                self.hold(holding.value, holding.register, holding.is_stored);
            }
        }
        let sources: SmallVec<[Register; 8]> = code.arguments(busiest).iter().map(|&value| self.place(value)).collect();
        for register in self.occupied.iter() {
            if self.sweep.values[self.holder(register)].live_into != id {
                self.release(register);
            }
        }
        if self.live.incoming[id].len() == 1 && sources.is_empty() {
            return;
        }
        let total = self.take_tallies(earlier);
        if code.is_header(id) {
            self.plan_loop(&sources);
        } else {
            self.reconcile(total);
            self.receive_parameters(&sources, total);
        }
        let mut others = self.occupied;
        for &parameter in code.parameters(id) {
            let register = self.place(parameter);
            self.note_birth(parameter, register);
            self.sweep.values[parameter].is_spilled |= register == Register::NONE && self.next_use(parameter).is_some();
            others -= register;
        }
        for register in others.iter() {
            let (value, tally) = (self.holder(register), self.sweep.entries.tallies[self.holder(register)]);
            let is_stored = tally.block != id || tally.is_stored || code.has_recipe(value);
            self.stored = if is_stored { self.stored | register } else { self.stored - register };
        }
        self.sweep.ends[id].entry = self.save(others);
    }

    /// Returns the frequency of these edges together.
    fn take_tallies(&mut self, edges: impl Iterator<Item = EdgeId>) -> f32 {
        let (code, id, sweep, mut total) = (self.code, self.block, &mut *self.sweep, 0.0);
        let Scratch { tallies, is_current, arrivals, .. } = &mut sweep.entries;
        let fresh = Tally { block: id, edge: EdgeId::NONE, in_register: 0.0, at_home: 0.0, is_stored: true };
        if !std::mem::replace(is_current, true) {
            tallies.reset(code.values.len(), Tally { block: BlockId::NONE, ..fresh });
        }
        arrivals.clear();
        arrivals.resize(code.parameters(id).len(), 0.0);
        for edge in edges {
            let frequency = code.edges[edge].frequency;
            total += frequency;
            for holding in &sweep.holdings[sweep.ends[code.edges[edge].from].exit.range()] {
                let tally = &mut tallies[holding.value];
                if tally.block != id {
                    *tally = fresh;
                }
                tally.edge = edge;
                tally.in_register += frequency;
                tally.at_home += if holding.register == sweep.values[holding.value].home { frequency } else { 0.0 };
                tally.is_stored &= holding.is_stored;
            }
            for (arrival, &argument) in arrivals.iter_mut().zip(code.arguments(edge)) {
                *arrival += if tallies[argument].edge == edge || code.has_recipe(argument) { frequency } else { 0.0 };
            }
        }
        total
    }

    /// Gives up the values that too many edges would have to load, and sends home those that enough edges have there.
    fn reconcile(&mut self, total: f32) {
        for register in self.occupied.iter() {
            let value = self.holder(register);
            let (tally, standing) = (self.sweep.entries.tallies[value], self.sweep.values[value]);
            let is_expected = standing.settled_until > self.block;
            if total - tally.in_register > MOST_LOADING * total && !self.is_needed_before_call(value) {
                self.release(register);
            } else if tally.at_home >= 0.25 * total
                && (self.file.allocatable - self.occupied).has(standing.home)
                && (is_expected || self.file.preserved.has(standing.home))
            {
                self.release(register);
                self.hold(value, standing.home, false);
            }
        }
    }

    fn is_needed_before_call(&self, value: Virtual) -> bool {
        let calls_before = |position: u32| self.live.calls_before[position as usize];
        self.is_needed_here(value)
            && self.next_use(value).is_some_and(|next| calls_before(next.position()) == calls_before(self.position))
    }

    /// `sources` are the registers of the busiest edge's arguments.
    fn receive_parameters(&mut self, sources: &[Register], total: f32) {
        let (parameters, mut promised) = (self.code.parameters(self.block), RegisterSet::EMPTY);
        sources.iter().for_each(|&source| promised |= source);
        for (index, (&parameter, &source)) in parameters.iter().zip(sources).enumerate() {
            promised -= source;
            let is_needed = self.is_needed_before_call(parameter);
            if self.next_use(parameter).is_none() || !is_needed && self.sweep.entries.arrivals[index] < 0.5 * total {
                continue;
            }
            let allowed = self.registers_for(parameter);
            let (wish, is_expected) = self.wish(parameter);
            let (free, crossing) = (allowed - self.occupied, self.live.lives[parameter].crossing);
            let register = if is_expected && (free - promised).has(wish) {
                Some(wish)
            } else if free.has(source) && (self.file.preserved.has(source) || crossing < WORTH_SAVING * self.frequency)
            {
                Some(source)
            } else {
                let without_harm = self.free_register(parameter, allowed - promised, source.into());
                without_harm.or_else(|| self.free_register(parameter, allowed, source.into())).or_else(|| {
                    let (register, _) = self.least_worth(allowed).filter(|&(_, worth)| worth < 1.0)?;
                    self.release(register);
                    Some(register)
                })
            };
            if let Some(register) = register {
                self.hold(parameter, register, false);
            }
        }
    }

    /// Gives registers to the values that the loop uses most, as far as its temporaries leave room.
    fn plan_loop(&mut self, sources: &[Register]) {
        let (code, id) = (self.code, self.block);
        let (own, mut candidates) = (code.blocks[id].innermost, std::mem::take(&mut self.sweep.entries.candidates));
        let (rows, calls) = (code.rows_of_loop(own), self.demands.loops[own].calls);
        candidates.clear();
        for &value in &self.live.live_in[id] {
            let weight = self.live.weight(code, value, rows.clone()) * if code.has_recipe(value) { 0.4 } else { 1.0 };
            if weight > 0.0 || self.place(value) != Register::NONE {
                candidates.push(Candidate { value, weight, crossing: calls });
            }
        }
        let latch = self.live.incoming[id].iter().find(|&&edge| code.edges[edge].from >= id);
        for (index, &value) in code.parameters(id).iter().enumerate().filter(|it| self.next_use(*it.1).is_some()) {
            let uses = self.live.weight_with_heirs(code, value, rows.clone());
            // Its next value has to get back to the header too.
            let next = latch.map(|&edge| code.arguments(edge)[index]).filter(|&next| next != value);
            let crossing = self.live.lives[value].crossing + next.map_or(0.0, |next| self.live.lives[next].crossing);
            if uses > 0.0 || sources[index] != Register::NONE {
                candidates.push(Candidate { value, weight: 2.0 * uses, crossing: crossing.min(calls) });
            }
        }
        candidates.sort_unstable_by(|one, other| other.weight.total_cmp(&one.weight).then(one.value.cmp(&other.value)));
        // Each candidate's home is, for now, where it would arrive with no move.
        for candidate in &candidates {
            self.sweep.values[candidate.value].home = self.place(candidate.value);
        }
        for (&parameter, &source) in code.parameters(id).iter().zip(sources) {
            self.sweep.values[parameter].home = if self.occupied.has(source) { Register::NONE } else { source };
        }
        self.release_all();
        Bank::ALL.into_iter().for_each(|bank| self.seat(&candidates, bank));
        self.sweep.expected[own] = self.occupied;
        self.sweep.entries.candidates = candidates;
    }

    fn seat(&mut self, candidates: &[Candidate], bank: Bank) {
        let (code, own) = (self.code, self.code.blocks[self.block].innermost);
        let (demand, all) = (self.demands.loops[own], self.file.allocatable & bank.registers());
        let preserved = all & self.file.preserved;
        let reserve = demand.temporaries[bank as usize].clamp(1, all.count() * 2 / 3);
        let (mut room, mut shelters) = (all.count() - reserve, preserved.count());
        // Each with the registers that suit it.
        let mut chosen = SmallVec::<[(Virtual, RegisterSet); 32]>::new();
        for &Candidate { value, weight, crossing } in candidates.iter().filter(|it| code.class(it.value).bank == bank) {
            let (losses, home) = (crossing.min(self.frequency), self.sweep.values[value].home);
            let needs_shelter = losses > 0.02 * self.frequency || losses > 0.0 && preserved.has(home);
            if room == 0 {
                break;
            } else if needs_shelter && shelters > 0 && (weight > 0.0 || !code.has_recipe(value)) {
                shelters -= 1;
                chosen.push((value, preserved));
            } else if !needs_shelter || weight > 1.2 * losses {
                chosen.push((value, all));
            } else {
                continue;
            }
            room -= 1;
        }
        // Those that need no shelter may stay in as many preserved registers as are left over.
        for &(value, suitable) in &chosen {
            let home = self.sweep.values[value].home;
            let takes_shelter = suitable != preserved && preserved.has(home);
            if (suitable - self.occupied - demand.pinned).has(home) && (!takes_shelter || shelters > 0) {
                shelters -= usize::from(takes_shelter);
                self.hold(value, home, false);
            }
        }
        for wants_shelter in [true, false] {
            for &(value, suitable) in chosen.iter().filter(|it| (it.1 == preserved) == wants_shelter) {
                let free = suitable - self.occupied;
                // The lowest are left for temporaries, since they have the shortest encodings.
                let spare = (free - preserved - demand.pinned).iter().last().into_iter().collect();
                let choices = [spare, (free & preserved) - self.unsaved(), free - demand.pinned, free];
                if let (Register::NONE, Some(register)) =
                    (self.place(value), choices.into_iter().find_map(RegisterSet::lowest))
                {
                    self.hold(value, register, false);
                }
            }
        }
        for (value, _) in chosen {
            let standing = &mut self.sweep.values[value];
            (standing.home, standing.settled_until) = (standing.place, standing.settled_until.max(code.loops[own].end));
        }
    }
}
