//! Edits to the control-flow graph.
//!
//! Each end of an edge knows the edge's index at the other end, so an edit costs the same however many edges a block
//! has. Operand `n` of a phi belongs to predecessor `n`, and these functions keep it so.

use vct_ir::support::table::Span;
use vct_ir::vir::{Block, BranchHint, Link, Op, Row, Ty, Value};

use super::{Graph, Room};

impl Graph {
    #[inline(always)]
    pub fn successors(&self, block: Block) -> &[Link] {
        &self.links[self.blocks[block].successors.span.range()]
    }

    #[inline(always)]
    pub fn predecessors(&self, block: Block) -> &[Link] {
        &self.links[self.blocks[block].predecessors.span.range()]
    }

    /// Ends `from` with a jump to `to`, and returns the edge's index there. See [`Graph::add_edge`].
    #[inline]
    pub fn jump(&mut self, from: Block, to: Block) -> usize {
        self.append(from, Row::new(Op::Jump, Ty::VOID, []));
        self.add_edge(from, to)
    }

    /// Ends `from` with a branch. See [`Graph::add_edge`].
    #[inline]
    pub fn branch(&mut self, from: Block, condition: Value, hint: BranchHint, then: Block, otherwise: Block) {
        self.append(from, Row::new(Op::Branch, Ty::VOID, [condition]).with_flags(hint));
        self.add_edge(from, then);
        self.add_edge(from, otherwise);
    }

    /// Gives `from` one more successor, and returns the edge's index among the predecessors of `to`. Each phi there
    /// gets a `NONE` operand for the caller to fill in.
    #[inline]
    pub fn add_edge(&mut self, from: Block, to: Block) -> usize {
        let index = self.successors(from).len();
        self.blocks[from].successors.push(&mut self.links, Link { block: Block::NONE, index: 0 });
        self.attach(from, index, to)
    }

    /// Makes successor `index` of `from` lead to `to` instead. The result and the phis are as for `add_edge`.
    pub fn redirect(&mut self, from: Block, index: usize, to: Block) -> usize {
        self.detach(from, index);
        self.attach(from, index, to)
    }

    /// Makes `edge`, as its target lists it, lead to `to`. Each phi there, in order, gets what `operand` gives, which
    /// still sees the edge where it was.
    pub fn redirect_with(&mut self, edge: Link, to: Block, mut operand: impl FnMut(&Graph, Value) -> Value) {
        let operands: smallvec::SmallVec<[Value; 16]> = self.phis(to).map(|phi| operand(self, phi)).collect();
        let (index, mut operands) = (self.redirect(edge.block, edge.index as usize, to), operands.into_iter());
        self.for_each_phi(to, |graph, phi| {
            graph.rows.operands_mut(phi)[index] = operands.next().expect("one for each phi")
        });
    }

    /// Gives each phi of `block`, on edge `to`, what `translate` makes of its operand on edge `from`.
    pub fn copy_phi_operands(
        &mut self,
        block: Block,
        from: usize,
        to: usize,
        translate: impl Fn(&Graph, Value) -> Value,
    ) {
        self.for_each_phi(block, |graph, phi| {
            graph.rows.operands_mut(phi)[to] = translate(graph, graph.operands(phi)[from]);
        });
    }

    /// Visits the phis of a block, which `visit` may change or remove.
    #[inline]
    pub fn for_each_phi(&mut self, block: Block, mut visit: impl FnMut(&mut Graph, Value)) {
        let mut cursor = self.first(block);
        while let Some(phi) = cursor.some().filter(|&value| self.op(value) == Op::Phi) {
            cursor = self.next(phi);
            visit(self, phi);
        }
    }

    /// Removes the successors of `block` for which `keep` is false, and keeps the order of the rest.
    pub fn retain_successors(&mut self, block: Block, mut keep: impl FnMut(usize) -> bool) {
        let (list, mut kept) = (self.blocks[block].successors.span, 0);
        for index in 0..list.len as usize {
            if keep(index) {
                self.set_successor(block, kept, self.successors(block)[index]);
                kept += 1;
            } else {
                self.detach(block, index);
            }
        }
        self.blocks[block].successors.span.len = kept as u32;
    }

    /// Turns the terminator of `block` into a jump to its successor `index`.
    pub fn fold_to_jump(&mut self, block: Block, index: usize) {
        self.retain_successors(block, |other| other == index);
        self.rows.set_row(self.terminator(block), Row::new(Op::Jump, Ty::VOID, []));
    }

    /// Exchanges the two successors of a branch, and its hint with them.
    pub fn swap_branch_targets(&mut self, block: Block) {
        let (then, otherwise) = (self.successors(block)[0], self.successors(block)[1]);
        self.set_successor(block, 0, otherwise);
        self.set_successor(block, 1, then);
        let branch = self.terminator(block);
        let head = &mut self.rows.heads[branch];
        head.set_flags(head.hint().inverted());
    }

    /// Ends the block of `value` with `Unreachable` in place of that row and all that follows.
    pub fn cut_off(&mut self, value: Value) {
        let block = self.block_of(value);
        self.retain_successors(block, |_| false);
        let stop = self.previous(value);
        while self.terminator(block) != stop {
            self.remove(self.terminator(block));
        }
        self.append(block, Row::new(Op::Unreachable, Ty::VOID, []));
    }

    /// Puts a new block, which only jumps on, on an edge. Phis stay as they are.
    pub fn split_edge(&mut self, from: Block, index: usize) -> Block {
        let (to, middle) = (self.successors(from)[index], self.add_block());
        self.origin = self.origins[self.terminator(from)];
        self.append(middle, Row::new(Op::Jump, Ty::VOID, []));
        self.blocks[middle].successors.push(&mut self.links, to);
        self.set_successor(middle, 0, to);
        self.attach(from, index, middle);
        middle
    }

    /// Moves the rows after `value`, and the successors, to a new block. The old one is left without a terminator.
    pub fn split_after(&mut self, value: Value) -> Block {
        let (block, rest) = (self.block_of(value), self.add_block());
        self.move_tail(self.next(value), rest);
        self.move_successors(block, rest);
        rest
    }

    /// Joins `block` with the block that it jumps to, which must have no other predecessor.
    pub fn merge_with_successor(&mut self, block: Block) {
        let successor = self.successors(block)[0].block;
        self.for_each_phi(successor, |graph, phi| graph.replace(phi, graph.operands(phi)[0]));
        self.remove(self.terminator(block));
        self.move_tail(self.first(successor), block);
        self.move_successors(successor, block);
        self.blocks[successor].predecessors.span.len = 0;
    }

    /// Empties a block that cannot be reached. Only other such blocks may use its rows.
    pub fn remove_block(&mut self, block: Block) {
        self.retain_successors(block, |_| false);
        while let Some(value) = self.terminator(block).some() {
            self.remove(value);
        }
    }

    fn move_tail(&mut self, first: Value, to: Block) {
        let (from, before) = (self.block_of(first), self.previous(first));
        let last = std::mem::replace(&mut self.blocks[from].last, before);
        *self.link_after(from, before) = Value::NONE;
        let previous = std::mem::replace(&mut self.blocks[to].last, last);
        *self.link_after(to, previous) = first;
        self.places[first].previous = previous;
        let mut cursor = first;
        while let Some(value) = cursor.some() {
            self.places[value].block = to;
            cursor = self.next(value);
        }
    }

    fn move_successors(&mut self, from: Block, to: Block) {
        self.shape.bump();
        self.blocks[to].successors = std::mem::take(&mut self.blocks[from].successors);
        for index in 0..self.successors(to).len() {
            self.set_successor(to, index, self.successors(to)[index]);
        }
    }

    /// Makes an existing predecessor entry, `target`, the other end of successor `index` of `from`.
    #[inline]
    fn set_successor(&mut self, from: Block, index: usize, target: Link) {
        self.shape.bump();
        self.links[self.blocks[from].successors.span.start as usize + index] = target;
        let back = self.blocks[target.block].predecessors.span.start + target.index;
        self.links[back as usize] = Link { block: from, index: index as u32 };
    }

    #[inline]
    fn attach(&mut self, from: Block, index: usize, to: Block) -> usize {
        debug_assert!(to != Block::ENTRY);
        let position = self.predecessors(to).len();
        self.blocks[to].predecessors.push(&mut self.links, Link { block: from, index: index as u32 });
        self.set_successor(from, index, Link { block: to, index: position as u32 });
        self.for_each_phi(to, |graph, phi| {
            let (span, capacity) = graph.phi_room(phi);
            let mut room = Room { span, capacity };
            room.push(&mut graph.rows.pool, Value::NONE);
            graph.rows.set_phi_room(phi, room.span, room.capacity);
        });
        position
    }

    /// Takes an edge out of its target's list, whose last entry moves into the gap.
    fn detach(&mut self, from: Block, index: usize) {
        self.shape.bump();
        let Link { block: to, index: gap } = self.successors(from)[index];
        let last = self.predecessors(to).len() - 1;
        let moved = self.predecessors(to)[last];
        self.set_successor(moved.block, moved.index as usize, Link { block: to, index: gap });
        self.blocks[to].predecessors.span.len -= 1;
        self.for_each_phi(to, |graph, phi| {
            let (row, operands) = (graph.row(phi), graph.rows.operands_mut(phi));
            operands[gap as usize] = operands[last];
            graph.rows.set_row(phi, row.with_list(Span { start: row.list().start, len: last as u32 }));
        });
    }
}
