//! Lays a function out: its objects in the frame, the blocks that need that frame, and the order of the blocks.

mod order;
mod twins;
mod wrapping;

use vct_ir::support::table::sort_by_key;

use super::code::{Allocated, BlockId, Function, ObjectId};
use super::subject::Subject;
use super::table::Table;

/// What a block finds when it starts.
#[derive(Clone, Copy, Default)]
pub struct Start {
    /// Whether it runs with the frame set up.
    pub is_framed: bool,
    /// Whether it is where that is done.
    pub has_prologue: bool,
    /// Whether the program has its address.
    pub is_labelled: bool,
    /// Whether a jump table leads to it.
    pub is_dispatched_to: bool,
    /// Whether a hot loop jumps back to it.
    pub is_aligned: bool,
}

#[derive(Default)]
pub struct Layout {
    /// From the start of the first object, which is aligned as the stack is.
    pub offsets: Table<ObjectId, u64>,
    pub objects_size: u64,
    pub objects_align: u32,
    pub starts: Table<BlockId, Start>,
    /// Without the blocks that only jump, which no edge leads to any more.
    pub order: Vec<BlockId>,
    wrapper: wrapping::Scratch,
    orderer: order::Scratch,
}

impl Layout {
    /// `needs_frame_at_entry` is for a frame that the architecture cannot set up later.
    pub fn arrange(
        &mut self,
        subject: Subject,
        code: &mut Function,
        allocated: &mut Allocated,
        needs_frame_at_entry: impl FnOnce(&Function, &Layout) -> bool,
    ) {
        self.place_objects(code);
        self.starts.reset(code.blocks.len(), Start { is_framed: true, ..Start::default() });
        self.starts[BlockId::ENTRY].has_prologue = true;
        code.labels.iter().for_each(|&label| self.starts[label].is_labelled = true);
        if subject.is_optimised() && !subject.favours_size() && !needs_frame_at_entry(code, self) {
            self.wrap(code, allocated);
        }
        self.order_blocks(subject, code, allocated);
        for table in code.jump_tables.rows() {
            code.successors(table.block).for_each(|target| self.starts[target].is_dispatched_to = true);
        }
    }

    /// Small objects come first, where offsets are short. So a buffer that overflows meets only others, and the canary.
    fn place_objects(&mut self, code: &Function) {
        self.offsets.reset(code.objects.len(), 0);
        let mut order: Vec<_> = code.objects.ids().collect();
        let is_canary = |id| Some(id) == code.needs.canary;
        // Among equals the spill slots, which were made last, go first.
        order.reverse();
        sort_by_key(&mut order, |&id| (is_canary(id), code.objects[id].size.next_multiple_of(8)));
        (self.objects_size, self.objects_align) = (0, 1);
        for id in order {
            let object = code.objects[id];
            self.offsets[id] = self.objects_size.next_multiple_of(object.align.into());
            self.objects_size = self.offsets[id] + object.size;
            self.objects_align = self.objects_align.max(object.align);
        }
    }
}
