//! Lets stack slots that are never in use together share one C variable.
//!
//! Flat C has no scopes to tell the C compiler of lifetimes, so without this a frame would be the sum of everything
//! inlined into it. A slot may be in use from any mention of it until its `LifetimeEnd`. Sharing blurs the C
//! compiler's view of what escapes, so small slots and small frames are left alone.

use std::cmp::Reverse;

use vct_ir::table::{Id, sort_by_key};
use vct_ir::vir::{Block, Body, Op, Value};

/// The slots of one group, a bit each. Only slots of one group share.
type Set = u128;

const SMALLEST_SHARED_SLOT: u32 = 32;
const SMALLEST_SHARED_FRAME: u64 = 256;
/// Each group costs a few walks of the function.
const MOST_GROUPS: usize = 16;
/// The walks needed grow with the nesting of loops.
const MOST_WALKS: usize = 12;

#[derive(Default)]
pub(super) struct Slots {
    /// By floating value: the slot whose variable it uses, which is at least as large and as aligned.
    homes: Vec<Value>,
    /// By floating value: its bit, if it is in the current group.
    bits: Vec<Set>,
    /// By block: the slots that may be in use when it starts.
    on_entry: Vec<Set>,
}

impl Slots {
    #[inline]
    pub(super) fn home(&self, slot: Value) -> Value {
        self.homes[slot.index()]
    }

    /// Gives each slot its own variable.
    pub(super) fn reset(&mut self, body: &Body) {
        self.homes.clear();
        self.homes.extend(body.floating());
    }

    pub(super) fn share(&mut self, body: &Body) {
        let size = |slot| body.row(slot).slot_size();
        let is_large = |&value: &Value| body.op(value) == Op::Slot && size(value) >= SMALLEST_SHARED_SLOT;
        if body.floating().filter(is_large).map(|slot| u64::from(size(slot))).sum::<u64>() < SMALLEST_SHARED_FRAME {
            return;
        }
        let starts = body.values().filter(|&value| body.op(value) == Op::LifetimeStart);
        let mut candidates: Vec<_> = starts.map(|start| body.operand(start, 0)).filter(is_large).collect();
        sort_by_key(&mut candidates, |&slot| (Reverse(size(slot)), Reverse(body.row(slot).slot_align()), slot));
        candidates.dedup();
        for group in candidates.chunks(Set::BITS as usize).take(MOST_GROUPS).filter(|group| group.len() > 1) {
            if let Some(conflicts) = self.conflicts(body, group) {
                self.assign(body, group, &conflicts);
            }
        }
    }

    /// For each slot of `group`, those that may be in use when it comes into use. `None` if that takes too long.
    fn conflicts(&mut self, body: &Body, group: &[Value]) -> Option<Vec<Set>> {
        self.bits.clear();
        self.bits.resize(body.floating().len(), 0);
        group.iter().enumerate().for_each(|(position, slot)| self.bits[slot.index()] = 1 << position);
        self.on_entry.clear();
        self.on_entry.resize(body.blocks.len(), 0);
        let mut conflicts = vec![0; group.len()];
        for _ in 0..MOST_WALKS {
            let mut is_settled = true;
            for block in body.blocks.ids() {
                let in_use = self.walk(body, block, &mut conflicts);
                for edge in body.successors(block) {
                    let on_entry = &mut self.on_entry[edge.block.index()];
                    is_settled &= edge.block > block || in_use & !*on_entry == 0;
                    *on_entry |= in_use;
                }
            }
            if is_settled {
                return Some(conflicts);
            }
        }
        None
    }

    /// Returns the slots that may be in use when `block` ends.
    fn walk(&self, body: &Body, block: Block, conflicts: &mut [Set]) -> Set {
        let mut in_use = self.on_entry[block.index()];
        for value in body.rows_of(block) {
            for operand in body.operands(value) {
                let Some(&bit @ 1..) = self.bits.get(operand.index()) else { continue };
                if body.op(value) == Op::LifetimeEnd {
                    in_use &= !bit;
                } else {
                    conflicts[bit.trailing_zeros() as usize] |= in_use;
                    in_use |= bit;
                }
            }
        }
        in_use
    }

    /// Puts each slot, largest first, in the first home where it meets no conflict.
    fn assign(&mut self, body: &Body, group: &[Value], conflicts: &[Set]) {
        struct Home {
            owner: Value,
            members: Set,
            conflicts: Set,
        }
        let align = |slot| body.row(slot).slot_align();
        let mut homes = Vec::<Home>::new();
        for (&slot, &conflicts) in group.iter().zip(conflicts) {
            let bit = self.bits[slot.index()];
            let is_free = |home: &Home| home.members & conflicts == 0 && home.conflicts & bit == 0;
            match homes.iter_mut().find(|home| is_free(home) && align(home.owner) >= align(slot)) {
                Some(home) => {
                    home.members |= bit;
                    home.conflicts |= conflicts;
                    self.homes[slot.index()] = home.owner;
                }
                None => homes.push(Home { owner: slot, members: bit, conflicts }),
            }
        }
    }
}
