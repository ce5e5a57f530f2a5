//! The natural loops of a function, as a tree. A cycle with several entries is not a loop here.

use bytemuck::{Pod, Zeroable};
use vct_ir::support::table::{Column, Id, List, Span};
use vct_ir::vir::Block;

use super::Dominators;
use crate::ssa::graph::Graph;

vct_ir::id! {
    /// An inner loop has a lower id than the loops around it.
    pub struct Loop;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LoopRow {
    header: Block,
    parent: Loop,
    /// The outermost loop around it that has been found so far.
    outermost: Loop,
    /// In `members`: its own blocks, and then those of the loops inside it.
    blocks: Span,
    own_blocks: u32,
    /// How much of `blocks` has been handed out.
    filled: u32,
}

scratch! {
    pub struct Loops {
        loops: Column<Loop, LoopRow>,
        innermost: Column<Block, Loop>,
        members: List<Block>,
        position: Column<Block, u32>,
        pending: List<Block>,
    }
}

impl Loops {
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.ids()
    }

    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent.some()
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block)?.some()
    }

    /// The header comes first, and the blocks that are in no inner loop are in reverse postorder.
    pub fn blocks(&self, of: Loop) -> &[Block] {
        &self.members[self.loops[of].blocks.range()]
    }

    pub fn has_inner_loop(&self, of: Loop) -> bool {
        self.loops[of].own_blocks != self.loops[of].blocks.len
    }

    /// A block made after the analysis is in no loop.
    #[inline]
    pub fn contains(&self, of: Loop, block: Block) -> bool {
        let blocks = self.loops[of].blocks;
        self.position.get(block).is_some_and(|position| position.wrapping_sub(blocks.start) < blocks.len)
    }

    pub(super) fn compute(&mut self, graph: &Graph, dominators: &Dominators) {
        self.loops.clear();
        self.innermost.reset(graph.block_count(), Loop::NONE);
        for &header in dominators.preorder().iter().rev() {
            if graph.predecessors(header).len() < 2 {
                continue;
            }
            let latches = graph.predecessors(header).iter().map(|edge| edge.block);
            self.pending.extend(latches.filter(|&latch| dominators.dominates(header, latch)));
            if !self.pending.is_empty() {
                self.collect(graph, dominators, header);
            }
        }
        self.lay_out(graph, dominators);
    }

    /// Walks back from the latches in `pending`, stepping over the loops that are already known.
    fn collect(&mut self, graph: &Graph, dominators: &Dominators, header: Block) {
        let (this, blocks) = (self.loops.next_id(), Span { start: 0, len: 1 });
        self.loops.push(LoopRow { header, parent: Loop::NONE, outermost: this, blocks, own_blocks: 1, filled: 0 });
        self.innermost[header] = this;
        while let Some(mut block) = self.pending.pop() {
            match self.innermost[block].some().map(|inner| self.outermost(inner)) {
                Some(outermost) if outermost == this => continue,
                Some(inner) => {
                    (self.loops[inner].parent, self.loops[inner].outermost) = (this, this);
                    self.loops[this].blocks.len += self.loops[inner].blocks.len;
                    block = self.loops[inner].header;
                }
                None => {
                    self.innermost[block] = this;
                    self.loops[this].blocks.len += 1;
                    self.loops[this].own_blocks += 1;
                }
            }
            self.pending.extend(
                graph.predecessors(block).iter().map(|edge| edge.block).filter(|&from| dominators.is_reachable(from)),
            );
        }
    }

    fn outermost(&mut self, mut of: Loop) -> Loop {
        while self.loops[of].outermost != of {
            let next = self.loops[of].outermost;
            self.loops[of].outermost = self.loops[next].outermost;
            of = next;
        }
        of
    }

    fn lay_out(&mut self, graph: &Graph, dominators: &Dominators) {
        let mut top_level = 0;
        for this in self.all().rev() {
            let LoopRow { parent, blocks, own_blocks, .. } = self.loops[this];
            let next_free = if parent == Loop::NONE { &mut top_level } else { &mut self.loops[parent].filled };
            let start = std::mem::replace(next_free, *next_free + blocks.len);
            (self.loops[this].blocks.start, self.loops[this].filled) = (start, start + own_blocks);
        }
        self.loops.rows_mut().iter_mut().for_each(|row| row.filled = row.blocks.start);
        self.members.reset(top_level as usize, Block::new(0));
        self.position.reset(graph.block_count(), u32::MAX);
        for &block in dominators.reverse_postorder() {
            if let Some(this) = self.innermost[block].some() {
                self.position[block] = self.loops[this].filled;
                self.members[self.position[block] as usize] = block;
                self.loops[this].filled += 1;
            }
        }
    }
}
