//! Orders the blocks so that the frequent edges fall through, each loop stays together, and cold code comes last.
//!
//! It follows a trace: after each block comes its most frequent successor, unless that has other ways in that are still to
//! be placed, or lies outside an unfinished loop. When a trace ends, the next starts at the first block that is left.

use vct_ir::support::table::Id;

use super::Layout;
use super::twins::Twins;
use crate::backend::native::code::{Allocated, BlockId, Function, LoopId, Role};
use crate::backend::native::subject::Subject;
use crate::backend::native::table::Table;

/// A block need not wait for its other predecessors if they bring at most this much for each arrival from the last.
const NEGLIGIBLE: f32 = 0.3;
/// A loop is aligned if it turns this often in one call.
const WORTH_ALIGNING: f32 = 2.0;

#[derive(Clone, Copy)]
struct Standing {
    /// Where an edge to it leads in the end, since it may only jump.
    destination: BlockId,
    /// Its place in `ranked`.
    rank: u32,
    /// How often the hot blocks before it that have not been placed lead to it.
    awaited: f32,
    /// The end of its loop, if that has been put before it so that it falls through.
    latch: BlockId,
    is_placed: bool,
}

#[derive(Default)]
pub(super) struct Scratch {
    blocks: Table<BlockId, Standing>,
    /// The blocks in the selector's order, with those on edges beside their loops.
    ranked: Vec<(u32, BlockId)>,
    /// By rank, and one more: a later rank, with no hot block between them that is still to be placed.
    skips: Vec<u32>,
    trace: Vec<BlockId>,
    twins: Twins,
}

impl Layout {
    pub(super) fn order_blocks(&mut self, subject: Subject, code: &mut Function, allocated: &Allocated) {
        self.order.clear();
        if code.blocks.len() == 1 {
            return self.order.push(BlockId::ENTRY);
        }
        self.rank(code);
        self.bypass_jumps(subject, code, allocated);
        let orderer = &mut self.orderer;
        for block in code.blocks.ids() {
            if code.blocks[block].is_cold || orderer.blocks[block].is_placed {
                orderer.skips[orderer.blocks[block].rank as usize] += 1;
            } else {
                orderer.announce(code, block, 1.0);
            }
        }
        orderer.trace.clear();
        let (mut next, mut first_cold) = (Some(BlockId::ENTRY), 0);
        while let Some(block) = next {
            orderer.trace.push(block);
            orderer.take(code, block);
            // A breakpoint goes on the first code of its line, which must then run first.
            if !subject.is_stepped() && allocated.terminator(block).role != Role::Dispatch {
                orderer.turn_loop(code, block);
            }
            next =
                orderer.follower(code, allocated, block).or_else(|| orderer.fresh_start(code, block)).or_else(|| {
                    let rest = orderer.ranked[first_cold..].iter().map(|&(_, block)| block);
                    first_cold += rest.take_while(|&block| orderer.blocks[block].is_placed).count();
                    orderer.ranked.get(first_cold).map(|&(_, block)| block)
                });
        }
        let aligns = subject.is_optimised() && !subject.favours_size();
        for &block in &orderer.trace {
            let (own, first) = (code.blocks[block], orderer.blocks[block].latch.some().unwrap_or(block));
            // A dispatch is copied to where it is jumped to from.
            let aligns = aligns && allocated.terminator(block).role != Role::Dispatch;
            self.starts[first].is_aligned =
                aligns && code.is_header(block) && !own.is_cold && own.frequency >= WORTH_ALIGNING;
            self.order.extend(orderer.blocks[block].latch.some().into_iter().chain([block]));
        }
    }

    fn rank(&mut self, code: &Function) {
        let (Scratch { blocks, ranked, skips, .. }, selected) = (&mut self.orderer, code.loops[LoopId::ROOT].end);
        let key = |block: BlockId, offset| 3 * block.word() + offset;
        ranked.clear();
        ranked.extend(code.blocks.ids().map(|block| (key(block.min(selected), 1), block)));
        for from in code.blocks.ids().take(selected.index()) {
            for middle in code.successors(from).filter(|&middle| middle >= selected) {
                ranked[middle.index()].0 = match code.successors(middle).next() {
                    Some(to) if to <= from => key(from, 2),
                    to => key(to.unwrap_or(middle).min(selected), 0),
                };
            }
        }
        if code.blocks.len() > selected.index() {
            ranked.sort();
        }
        let (destination, latch) = (BlockId::NONE, BlockId::NONE);
        blocks.reset(code.blocks.len(), Standing { destination, rank: 0, awaited: 0.0, latch, is_placed: false });
        ranked.iter().enumerate().for_each(|(rank, &(_, block))| blocks[block].rank = rank as u32);
        skips.clear();
        skips.extend(0..=ranked.len() as u32);
    }

    /// A block that only jumps, and that is not needed for a cycle of such blocks, counts as placed. So does a later block's twin.
    fn bypass_jumps(&mut self, subject: Subject, code: &mut Function, allocated: &Allocated) {
        let Scratch { blocks, ranked, twins, .. } = &mut self.orderer;
        twins.clear();
        for &(_, block) in ranked.iter().rev() {
            let start = self.starts[block];
            let may_go = block != BlockId::ENTRY
                && !start.has_prologue
                && !start.is_labelled
                && !subject.keeps_jump(code, allocated, block)
                && !code.is_header(block);
            let next = code.successors(block).next();
            let next = next.and_then(|next| blocks[next].destination.some().or(code.is_header(next).then_some(next)));
            let destination = match allocated.rows_of(block) {
                _ if !may_go => None,
                [only] if only.role == Role::Jump => next,
                _ if !subject.is_optimised() => None,
                _ => twins
                    .find((code, allocated), |it| self.starts[it], block, next)
                    .inspect(|&twin| code.blocks[twin].frequency += code.blocks[block].frequency),
            };
            (blocks[block].destination, blocks[block].is_placed) =
                (destination.unwrap_or(block), destination.is_some());
        }
        for edge in code.blocks.ids().flat_map(|block| code.edges_of(block)).collect::<Vec<_>>() {
            code.edges[edge].to = blocks[code.edges[edge].to].destination;
        }
    }
}

impl Scratch {
    fn announce(&mut self, code: &Function, block: BlockId, sign: f32) {
        for edge in code.edges_of(block).map(|edge| code.edges[edge]) {
            if self.blocks[edge.to].rank > self.blocks[block].rank {
                self.blocks[edge.to].awaited += sign * edge.frequency;
            }
        }
    }

    fn take(&mut self, code: &Function, block: BlockId) {
        self.blocks[block].is_placed = true;
        if !code.blocks[block].is_cold {
            self.skips[self.blocks[block].rank as usize] += 1;
            self.announce(code, block, -1.0);
        }
    }

    /// The rank of the first hot block from this one on that is still to be placed.
    fn first_left(&mut self, mut rank: u32) -> u32 {
        while self.skips[rank as usize] != rank {
            let next = self.skips[rank as usize];
            self.skips[rank as usize] = self.skips[next as usize];
            rank = next;
        }
        rank
    }

    /// The first hot block of a loop from this rank on that is still to be placed.
    fn left_in(&mut self, code: &Function, id: LoopId, start: u32) -> Option<BlockId> {
        let rank = self.first_left(start);
        let &(key, block) = self.ranked.get(rank as usize)?;
        (id == LoopId::ROOT || key < 3 * code.loops[id].end.word()).then_some(block)
    }

    fn unfinished(&mut self, code: &Function, id: LoopId) -> Option<BlockId> {
        self.left_in(code, id, self.blocks[code.loops[id].header].rank)
    }

    fn is_within(&self, code: &Function, id: LoopId, block: BlockId) -> bool {
        let (own, key) = (code.loops[id], self.ranked[self.blocks[block].rank as usize].0);
        id == LoopId::ROOT || (3 * own.header.word() + 1..3 * own.end.word()).contains(&key)
    }

    fn follower(&mut self, code: &Function, allocated: &Allocated, block: BlockId) -> Option<BlockId> {
        let (own, mut best) = (code.blocks[block], None::<(BlockId, f32)>);
        if allocated.terminator(block).role == Role::Dispatch {
            return None;
        }
        for edge in code.edges_of(block).map(|edge| code.edges[edge]) {
            let next = self.blocks[edge.to];
            if !next.is_placed
                && code.blocks[edge.to].is_cold == own.is_cold
                && next.awaited <= NEGLIGIBLE * edge.frequency
                && best.is_none_or(|(_, frequency)| edge.frequency > frequency)
                && (self.is_within(code, own.innermost, edge.to) || self.unfinished(code, own.innermost).is_none())
            {
                best = Some((edge.to, edge.frequency));
            }
        }
        best.map(|(block, _)| block)
    }

    /// If all that is left of the loop after this exit is a block that jumps to the header, it goes before the header.
    /// Each turn then takes one branch, and not two.
    fn turn_loop(&mut self, code: &Function, block: BlockId) {
        let id = code.blocks[block].innermost;
        let header = code.loops[id].header;
        if id == LoopId::ROOT
            || code.blocks[block].is_cold
            || code.successors(block).all(|it| self.is_within(code, id, it))
        {
            return;
        }
        if let Some(latch) = self.unfinished(code, id).filter(|&latch| code.successors(latch).eq([header]))
            && code.successors(block).any(|next| next == latch)
            && self.left_in(code, id, self.blocks[latch].rank + 1).is_none()
            && self.blocks[header].is_placed
            && self.blocks[header].latch == BlockId::NONE
        {
            self.take(code, latch);
            self.blocks[header].latch = latch;
        }
    }

    /// The first hot block that is left, in the innermost loop that has one.
    fn fresh_start(&mut self, code: &Function, block: BlockId) -> Option<BlockId> {
        let mut id = code.blocks[block].innermost;
        // Going all the way out each time would take too long in a deep nest.
        for _ in 0..4 {
            if let Some(next) = self.unfinished(code, id) {
                return Some(next);
            }
            id = code.loops[id].parent.some()?;
        }
        self.unfinished(code, LoopId::ROOT)
    }
}
