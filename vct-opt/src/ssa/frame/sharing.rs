//! Finds the slots that are never in use together.
//!
//! A slot may be in use from any mention of it until its `LifetimeEnd`: that is its *range*. Two slots conflict only if
//! one is mentioned in the range of the other, so two that both reach the same way out of the function do not. Slots
//! are taken largest first, and each joins the first area that has no conflict with it.
//!
//! Following a range costs as much as the range is long. The total is limited to a multiple of the function's size,
//! and the slots that are left then keep their own areas.

use std::cmp::Reverse;

use vct_ir::support::table::{Id, sort_by_key};
use vct_ir::vir::{Block, Body, CallFlags, Facts, Op, Program, Value};

/// The areas of one round, a bit each.
type Areas = u64;

/// How many ranges as long as the function may be followed.
const WORK_FACTOR: usize = 64;
/// A smaller slot shares only with its like. Most have escaped, and would take a private array with them.
const SMALLEST_BUFFER: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Mention(Value),
    End(Value),
    /// A call that a `longjmp` may come back to, along an edge that the body does not show.
    ReturnsTwice,
}

struct Event {
    action: Action,
    block: Block,
    /// The previous mention of the same slot.
    earlier: Option<u32>,
    /// The areas that may be in use here.
    in_use: Areas,
    /// The last search that came here.
    search: u32,
}

#[derive(Clone, Copy, Default)]
struct SlotState {
    last_mention: Option<u32>,
    has_start: bool,
    /// Its area, if it has got one in this round.
    area: Areas,
}

#[derive(Default)]
pub(super) struct Sharer {
    candidates: Vec<Value>,
    /// By value: the candidate that it is an address in.
    roots: Vec<Value>,
    /// By floating value.
    slots: Vec<SlotState>,
    /// In program order.
    events: Vec<Event>,
    /// By block, and one more: where its events start.
    first_events: Vec<u32>,
    /// By block: the last search that left it.
    left_by: Vec<u32>,
    search: u32,
    pending: Vec<(Block, u32)>,
    range: Vec<u32>,
    work_left: usize,
}

impl Sharer {
    /// Calls `join` with each slot that can use the area of another, and with that other.
    pub(super) fn share(
        &mut self,
        program: &Program,
        body: &Body,
        candidates: impl Iterator<Item = Value>,
        mut join: impl FnMut(Value, Value),
    ) {
        self.candidates.clear();
        self.candidates.extend(candidates);
        if self.candidates.len() < 2 {
            return;
        }
        self.find_roots(body);
        let returns_twice = self.list_events(program, body);
        let mut candidates = std::mem::take(&mut self.candidates);
        // Without markers a range runs to the end of the function, which is seldom worth following for a small slot.
        // It also starts at a mention, which a `longjmp` may go back past.
        candidates.retain(|&slot| {
            self.slots[slot.index()].has_start || !returns_twice && body.row(slot).slot_size() >= SMALLEST_BUFFER
        });
        sort_by_key(&mut candidates, |&slot| (Reverse(body.row(slot).slot_size()), slot));
        let buffers = candidates.partition_point(|&slot| body.row(slot).slot_size() >= SMALLEST_BUFFER);
        self.work_left = WORK_FACTOR * (self.events.len() + body.links.len() + 1);
        for class in [&candidates[..buffers], &candidates[buffers..]] {
            let mut left_over = self.round(body, class, &mut join);
            while !left_over.is_empty() {
                left_over = self.round(body, &left_over, &mut join);
            }
        }
        self.candidates = candidates;
    }

    fn find_roots(&mut self, body: &Body) {
        self.roots.clear();
        self.roots.resize(body.row_count(), Value::NONE);
        self.candidates.iter().for_each(|&slot| self.roots[slot.index()] = slot);
        for value in body.values().filter(|&value| matches!(body.op(value), Op::Offset | Op::Index)) {
            self.roots[value.index()] = self.roots[body.operand(value, 0).index()];
        }
    }

    /// Returns whether a call returns twice.
    fn list_events(&mut self, program: &Program, body: &Body) -> bool {
        self.slots.clear();
        self.slots.resize(body.floating().len(), SlotState::default());
        self.left_by.clear();
        self.left_by.resize(body.blocks.len(), 0);
        self.events.clear();
        self.first_events.clear();
        self.search = 0;
        let mut any_returns_twice = false;
        for block in body.blocks.ids() {
            self.first_events.push(self.events.len() as u32);
            let event = |action, earlier| Event { action, block, earlier, in_use: 0, search: 0 };
            // Working out an address is no use of it, and may have been hoisted far from any.
            for value in body.rows_of(block).filter(|&value| !matches!(body.op(value), Op::Offset | Op::Index)) {
                let op = body.op(value);
                for slot in body.operands(value).iter().filter_map(|operand| self.roots[operand.index()].some()) {
                    let state = &mut self.slots[slot.index()];
                    state.has_start |= op == Op::LifetimeStart;
                    self.events.push(match op {
                        Op::LifetimeEnd => event(Action::End(slot), None),
                        _ => event(Action::Mention(slot), state.last_mention.replace(self.events.len() as u32)),
                    });
                }
                if op == Op::Call && returns_twice(program, body, value) {
                    self.events.push(event(Action::ReturnsTwice, None));
                    any_returns_twice = true;
                }
            }
        }
        self.first_events.push(self.events.len() as u32);
        any_returns_twice
    }

    /// Returns the slots that conflict with as many areas as a round can tell apart.
    fn round(&mut self, body: &Body, slots: &[Value], join: &mut impl FnMut(Value, Value)) -> Vec<Value> {
        let (mut owners, mut left_over) = ([Value::NONE; Areas::BITS as usize], Vec::new());
        if slots.len() < 2 || self.work_left == 0 {
            return left_over;
        }
        self.events.iter_mut().for_each(|event| event.in_use = 0);
        self.work_left = self.work_left.saturating_sub(self.events.len());
        for &slot in slots {
            if self.work_left == 0 {
                break;
            }
            self.follow_range(body, slot);
            let Some(conflicts) = self.conflicts(slot) else { continue };
            let Some(owner) = owners.get_mut(conflicts.trailing_ones() as usize) else {
                left_over.push(slot);
                continue;
            };
            match owner.some() {
                Some(owner) => join(slot, owner),
                None => *owner = slot,
            }
            let area = 1 << conflicts.trailing_ones();
            self.slots[slot.index()].area = area;
            self.range.iter().for_each(|&event| self.events[event as usize].in_use |= area);
        }
        slots.iter().for_each(|slot| self.slots[slot.index()].area = 0);
        left_over
    }

    fn follow_range(&mut self, body: &Body, slot: Value) {
        self.search += 1;
        self.range.clear();
        let mentions = std::iter::successors(self.slots[slot.index()].last_mention, |&mention| {
            self.events[mention as usize].earlier
        });
        self.pending.extend(mentions.map(|mention| (self.events[mention as usize].block, mention)));
        let mut work = 0;
        'stretches: while let Some((block, start)) = self.pending.pop() {
            work += 1;
            for index in start..self.first_events[block.index() + 1] {
                let event = &mut self.events[index as usize];
                if event.search == self.search || event.action == Action::End(slot) {
                    continue 'stretches;
                }
                event.search = self.search;
                self.range.push(index);
            }
            if std::mem::replace(&mut self.left_by[block.index()], self.search) != self.search {
                let entries = body.successors(block).iter().map(|edge| edge.block);
                self.pending.extend(entries.map(|block| (block, self.first_events[block.index()])));
            }
        }
        self.work_left = self.work_left.saturating_sub(work + self.range.len());
    }

    /// The areas that the slot whose range has just been followed cannot join. `None` if it can share with nothing.
    fn conflicts(&self, slot: Value) -> Option<Areas> {
        self.range.iter().map(|&event| &self.events[event as usize]).try_fold(0, |areas, event| match event.action {
            Action::Mention(own) if own == slot => Some(areas | event.in_use),
            Action::Mention(other) => Some(areas | self.slots[other.index()].area),
            Action::End(_) => Some(areas),
            Action::ReturnsTwice => None,
        })
    }
}

fn returns_twice(program: &Program, body: &Body, call: Value) -> bool {
    body.row(call).call_flags().contains(CallFlags::RETURNS_TWICE)
        || body.callee(call).is_some_and(|callee| program.symbol(callee).facts.contains(Facts::RETURNS_TWICE))
}
