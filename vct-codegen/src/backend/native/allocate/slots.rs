//! Gives the spilled values their slots, and settles where each is stored.
//!
//! A parameter that arrives in its slot takes its arguments into one *group* with it, and they take theirs, as long as no
//! two members are live at once. Passing one to another then costs nothing. Groups whose stretches of the code do not
//! meet use the same slot in turn.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::liveness::Liveness;
use super::{Sweep, frequency_at_birth, spill};
use crate::backend::native::code::{
    Allocated, BlockId, Function, Inst, Object, ObjectId, Register, Role, RowId, Size, Virtual,
};
use crate::backend::native::table::{Groups, Table, span};

/// A value that this many groups have turned away is not tried again.
const MOST_REFUSALS: u8 = 2;

vct_ir::id! { struct GroupId; }

#[derive(Clone, Copy)]
struct Group {
    /// The first and last positions at which its slot may be read or written.
    start: u32,
    end: u32,
    size: Size,
    object: ObjectId,
}

/// Part of a block in which a value is live, in half positions: a row reads before it writes.
#[derive(Clone, Copy)]
struct Stretch {
    block: BlockId,
    start: u32,
    end: u32,
}

#[derive(Default)]
pub(super) struct Scratch {
    spilled: Vec<Virtual>,
    groups: Table<GroupId, Group>,
    /// By value: its group, and how many have refused it.
    memberships: Table<Virtual, (GroupId, u8)>,
    /// By value: the spilled values that it is passed to, or that are passed to it.
    relatives: Groups<Virtual, Virtual>,
    pairs: Vec<(Virtual, Virtual)>,
    /// The stretches of the group in hand, each with the one before it in its block.
    taken: Vec<(Stretch, Option<u32>)>,
    /// By block: the last of those, if it is of this group.
    last_taken: Table<BlockId, (GroupId, u32)>,
    pending: Vec<Virtual>,
    rows: Vec<Inst<Register>>,
    origins: Vec<RowId>,
}

fn stretches(code: &Function, live: &Liveness, value: Virtual) -> impl Iterator<Item = Stretch> {
    let (life, uses) = (live.lives[value], &live.uses[value]);
    live.ranges[life.blocks.range()].iter().map(|&(block, _)| block).chain([life.block]).map(move |block| {
        let rows = code.blocks[block].rows.range();
        let last = uses[..uses.partition_point(|one| (one.position() as usize) < rows.end)].last();
        let last = last.filter(|last| last.is_last() && last.position() as usize >= rows.start);
        let start = if block == life.block { life.start } else { rows.start as u32 };
        Stretch { block, start: 2 * start, end: last.map_or(2 * rows.end as u32, |last| 2 * last.position() + 1) }
    })
}

impl Scratch {
    pub fn assign(&mut self, code: &mut Function, live: &Liveness, sweep: &Sweep, out: &mut Allocated) {
        out.slots.reset(code.values.len(), ObjectId::NONE);
        self.spilled.clear();
        self.spilled.extend(code.values.ids().filter(|&value| sweep.values[value].is_spilled));
        if !self.spilled.is_empty() {
            self.form_groups(code, live, sweep);
            self.share_slots(code);
            self.spilled.iter().for_each(|&value| out.slots[value] = self.groups[self.memberships[value].0].object);
        }
        if !self.spilled.is_empty() || out.rows.iter().any(|row| row.role == Role::Spill) {
            self.settle_stores(code, live, sweep, out);
        }
    }

    fn form_groups(&mut self, code: &Function, live: &Liveness, sweep: &Sweep) {
        let may_share = |value: Virtual| {
            sweep.values[value].is_spilled && !live.lives[value].is_homeless && !code.needs.returns_twice
        };
        self.pairs.clear();
        for block in code.blocks.ids() {
            for (index, &parameter) in code.parameters(block).iter().enumerate().filter(|it| may_share(*it.1)) {
                let arguments = live.incoming[block].iter().map(|&edge| code.arguments(edge)[index]);
                for argument in arguments.filter(|&argument| may_share(argument) && argument != parameter) {
                    self.pairs.extend([(parameter, argument), (argument, parameter)]);
                }
            }
        }
        self.relatives.fill(code.values.len(), self.pairs.iter().copied());
        self.groups.clear();
        self.memberships.reset(code.values.len(), (GroupId::NONE, 0));
        self.last_taken.reset(code.blocks.len(), (GroupId::NONE, 0));
        let arrives_in_slot = |value: Virtual| sweep.values[value].birthplace == Register::NONE;
        for is_first_round in [true, false] {
            for index in 0..self.spilled.len() {
                let founder = self.spilled[index];
                if self.memberships[founder].0 != GroupId::NONE || arrives_in_slot(founder) != is_first_round {
                    continue;
                }
                let (start, end) = if may_share(founder) { (u32::MAX, 0) } else { (0, u32::MAX) };
                let group = self.groups.push(Group { start, end, size: Size::Bits64, object: ObjectId::NONE });
                self.taken.clear();
                self.admit(code, live, founder, group);
                while let Some(value) = self.pending.pop() {
                    let (own, refusals) = self.memberships[value];
                    if own != GroupId::NONE || refusals >= MOST_REFUSALS || !is_first_round {
                        continue;
                    } else if stretches(code, live, value).any(|stretch| self.is_taken(stretch, group)) {
                        self.memberships[value].1 += 1;
                    } else {
                        self.admit(code, live, value, group);
                    }
                }
            }
        }
    }

    fn is_taken(&self, stretch: Stretch, group: GroupId) -> bool {
        let (owner, last) = self.last_taken[stretch.block];
        let others = std::iter::successors((owner == group).then_some(last), |&index| self.taken[index as usize].1);
        others
            .map(|index| self.taken[index as usize].0)
            .any(|other| stretch.start < other.end && other.start < stretch.end)
    }

    fn admit(&mut self, code: &Function, live: &Liveness, value: Virtual, id: GroupId) {
        let (group, life) = (&mut self.groups[id], &live.lives[value]);
        self.memberships[value].0 = id;
        group.size = group.size.max(code.class(value).size);
        let mut cover = |position: u32| (group.start, group.end) = (group.start.min(position), group.end.max(position));
        for stretch in stretches(code, live, value) {
            cover(stretch.start);
            cover(stretch.end);
            let (owner, last) = std::mem::replace(&mut self.last_taken[stretch.block], (id, self.taken.len() as u32));
            self.taken.push((stretch, (owner == id).then_some(last)));
        }
        // A parameter is written on the edges, where whatever their blocks leave is still to be read.
        for &edge in live.incoming[life.block].iter().filter(|_| life.is_parameter) {
            let end = 2 * code.blocks[code.edges[edge].from].rows.range().end as u32;
            [end - 1, end].into_iter().for_each(&mut cover);
        }
        self.pending.extend_from_slice(&self.relatives[value]);
    }

    fn share_slots(&mut self, code: &mut Function) {
        let mut order: Vec<_> = self.groups.ids().map(|id| (self.groups[id].start, id)).collect();
        order.sort_unstable();
        // By size: the slots, and where each is free again.
        let mut slots: [BinaryHeap<Reverse<(u32, ObjectId)>>; Size::Bits256 as usize + 1] = Default::default();
        for (start, id) in order {
            let (group, slots) = (self.groups[id], &mut slots[self.groups[id].size as usize]);
            let is_free = slots.peek().is_some_and(|&Reverse((end, _))| end < start);
            let object = match is_free.then(|| slots.pop()).flatten() {
                Some(Reverse((_, object))) => object,
                None => {
                    code.objects.push(Object { size: group.size.bytes().into(), align: group.size.bytes().min(16) })
                }
            };
            slots.push(Reverse((group.end, object)));
            self.groups[id].object = object;
        }
    }

    /// Adds the stores at definitions, and takes out those that they replace.
    fn settle_stores(&mut self, code: &Function, live: &Liveness, sweep: &Sweep, out: &mut Allocated) {
        let is_early = |value| sweep.values[value].is_stored_at_birth(frequency_at_birth(code, live, value));
        self.spilled.retain(|&value| sweep.values[value].birthplace != Register::NONE && is_early(value));
        let mut births: Vec<_> = self.spilled.iter().map(|&value| (sweep.values[value].born_at, value)).collect();
        births.sort_unstable();
        let mut births = births.into_iter().peekable();
        self.rows.clear();
        self.origins.clear();
        for block in out.blocks.ids() {
            let start = self.rows.len();
            for index in out.blocks[block].range() {
                while let Some((_, value)) = births.next_if(|&(born_at, _)| born_at as usize == index) {
                    self.rows.push(spill(code, value, sweep.values[value].birthplace));
                }
                let row = &out.rows[index];
                if row.role != Role::Spill || sweep.values[row.subject()].is_spilled && !is_early(row.subject()) {
                    self.rows.push(*row);
                }
                if let Some(&origin) = out.origins.get(index) {
                    self.origins.resize(self.rows.len(), origin);
                }
            }
            out.blocks[block] = span(start, self.rows.len());
        }
        std::mem::swap(&mut out.rows, &mut self.rows);
        std::mem::swap(&mut out.origins, &mut self.origins);
    }
}
