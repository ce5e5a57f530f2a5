//! Moves the prologue past the paths that need no frame, so that an early return pays nothing for the rest.
//!
//! A block has the frame if it needs it or follows one that has. All of a block's predecessors must agree, so the frame
//! spreads to them too. It does not spread through a short block that returns: that is copied instead.

use vct_ir::support::table::Id;

use super::{Layout, Start};
use crate::backend::native::code::{Allocated, BlockId, EdgeId, Function, Inst, Register, RegisterSet, Role};
use crate::backend::native::table::Groups;

const LONGEST_COPIED: usize = 4;
/// The most instructions that the prologues may have together.
const MOST_PROLOGUE: usize = 20;

#[derive(Default)]
pub(super) struct Scratch {
    incoming: Groups<BlockId, EdgeId>,
    pending: Vec<BlockId>,
    /// By block: whether it needs the frame for itself, and whether a predecessor has it.
    states: Vec<(bool, bool)>,
}

fn needs_frame(code: &Function, saved: RegisterSet, row: &Inst<Register>) -> bool {
    row.role == Role::Call
        || row.anchor.is_in_frame()
        || saved.has(row.result)
        || row.inputs.iter().any(|&input| saved.has(input))
        || row.pins().is_some_and(|pins| !(code.pins[pins].clobbers & saved).is_empty())
}

impl Layout {
    pub(super) fn wrap(&mut self, code: &mut Function, allocated: &mut Allocated) {
        let needs = |block| allocated.rows_of(block).iter().any(|row| needs_frame(code, allocated.saved, row));
        if code.blocks.len() == 1 || needs(BlockId::ENTRY) {
            return;
        }
        let Scratch { incoming, pending, states } = &mut self.wrapper;
        let edges = code.blocks.ids().flat_map(|block| code.edges_of(block));
        incoming.fill(code.blocks.len(), edges.map(|edge| (code.edges[edge].to, edge)));
        states.clear();
        states.extend(code.blocks.ids().map(|block| (needs(block), false)));
        pending.clear();
        pending.extend(code.blocks.ids().filter(|block| states[block.index()].0));
        let mut starts = self.starts.clone();
        starts
            .rows_mut()
            .iter_mut()
            .for_each(|start| *start = Start { is_framed: false, has_prologue: false, ..*start });
        let can_be_copied = |block: BlockId, needs_frame: bool| {
            !needs_frame
                && allocated.terminator(block).role == Role::Return
                && allocated.rows_of(block).len() <= LONGEST_COPIED
        };
        while let Some(block) = pending.pop() {
            if block == BlockId::ENTRY {
                return;
            } else if std::mem::replace(&mut starts[block].is_framed, true) {
                continue;
            }
            for next in code.successors(block) {
                let (needs_frame, follows_frame) = &mut states[next.index()];
                if !std::mem::replace(follows_frame, true) {
                    pending.push(next);
                    if !can_be_copied(next, *needs_frame) {
                        pending.extend(incoming[next].iter().map(|&edge| code.edges[edge].from));
                    }
                }
            }
        }
        let mut prologues = 0;
        for block in code.blocks.ids() {
            starts[block].has_prologue = starts[block].is_framed && !states[block.index()].1;
            prologues += usize::from(starts[block].has_prologue);
        }
        let is_bare = |edge: &EdgeId| !starts[code.edges[*edge].from].is_framed;
        let leaves_bare = |block: BlockId| {
            matches!(allocated.terminator(block).role, Role::Return | Role::TailCall)
                && !starts[block].has_prologue
                && incoming[block].iter().any(is_bare)
        };
        let exits: Vec<_> = code.blocks.ids().filter(|&block| leaves_bare(block)).collect();
        if exits.is_empty() || prologues * (allocated.saved.count() + 1) > MOST_PROLOGUE {
            return;
        }
        for exit in exits {
            if starts[exit].is_framed {
                let copy = code.blocks.push(code.blocks[exit]);
                allocated.blocks.push(allocated.blocks[exit]);
                starts.push(Start::default());
                for &edge in &incoming[exit] {
                    if !starts[code.edges[edge].from].is_framed {
                        code.edges[edge].to = copy;
                    }
                }
            }
        }
        self.starts = starts;
    }
}
