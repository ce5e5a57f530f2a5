//! Finds the short blocks that do the same and then go to the same place, so that one can stand for all.
//!
//! Most are those that the allocator has put on the edges into a join.

use rustc_hash::FxHashMap;

use super::Start;
use crate::backend::native::code::{Allocated, BlockId, Function, Inst, Register, Role};

const MOST_ROWS: usize = 4;

/// Where blocks go, how long they are, and the result, the first input and the constant of their first row.
type Likeness = (Option<BlockId>, usize, Register, Register, i32);

#[derive(Default)]
pub(super) struct Twins(FxHashMap<Likeness, BlockId>);

/// Without what only names the values that it is about.
fn essence(row: &Inst<Register>) -> Inst<Register> {
    if matches!(row.role, Role::Move | Role::Return) { row.with_immediate(0) } else { *row }
}

impl Twins {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// A block that it has been given earlier, and that can take the place of this one. `next` is where this one goes in the end.
    pub fn find(
        &mut self,
        (code, allocated): (&Function, &Allocated),
        starts: impl Fn(BlockId) -> Start,
        block: BlockId,
        next: Option<BlockId>,
    ) -> Option<BlockId> {
        let (rows, role) = (allocated.rows_of(block), allocated.terminator(block).role);
        if rows.len() > MOST_ROWS || !(role == Role::Return || role == Role::Jump && next.is_some()) {
            return None;
        }
        let first = essence(&rows[0]);
        let other = *self.0.entry((next, rows.len(), first.result, first.inputs[0], first.immediate)).or_insert(block);
        let standing = |block| (starts(block).is_framed, code.blocks[block].is_cold, code.blocks[block].innermost);
        let is_same = || rows.iter().map(essence).eq(allocated.rows_of(other).iter().map(essence));
        (other != block && standing(other) == standing(block) && is_same()).then_some(other)
    }
}
