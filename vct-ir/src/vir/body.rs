//! A finished function: rows in program order, which the back ends, the interpreter and the inliner read.

use bytemuck::{Pod, Zeroable};

use super::{Op, Rows, Value};
use crate::support::arena::Arena;
use crate::support::table::{Column, Id, List, Span};

crate::id! { pub struct Block; }

impl Block {
    pub const ENTRY: Block = Block(0);
}

/// One end of an edge: the block at the other end, and the edge's index in that block's opposite list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    pub block: Block,
    pub index: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct BlockRow {
    pub rows: Span,
    pub successors: Span,
    pub predecessors: Span,
}

/// The floating rows come first, then the blocks in reverse postorder, so only a phi names a later row. Every block
/// can be reached, the entry has no predecessor, and there is no `Nop` or `Forward`. Two edges may join the same two
/// blocks, but then the target has no phi.
#[derive(Clone)]
pub struct Body {
    pub rows: Rows,
    pub blocks: Column<Block, BlockRow>,
    pub links: List<Link>,
}

impl Body {
    pub fn new(arena: &Arena) -> Body {
        Body { rows: Rows::new(arena), blocks: Column::new(arena), links: List::new(arena) }
    }

    /// Constants, addresses, parameters and slots. Each is used.
    #[inline]
    pub fn floating(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone + use<> {
        Value::range(self.blocks[Block::ENTRY].rows.start as usize)
    }

    #[inline]
    pub fn rows_of(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone + use<> {
        self.blocks[block].rows.range().map(Value::new)
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + Clone {
        self.rows_of(block).take_while(|&row| self.rows.op(row) == Op::Phi)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        Value::new(self.blocks[block].rows.range().end - 1)
    }

    /// Each link's index says which operand of the target's phis belongs to the edge.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Link] {
        &self.links[self.blocks[block].successors.range()]
    }

    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Link] {
        &self.links[self.blocks[block].predecessors.range()]
    }

    /// The targets that `LabelAddress` rows number. Empty if there is no `IndirectJump`.
    pub fn labels(&self) -> &[Link] {
        let dispatch = self.blocks.ids().find(|&block| self.rows.op(self.terminator(block)) == Op::IndirectJump);
        dispatch.map_or(&[], |block| self.successors(block))
    }
}

impl std::ops::Deref for Body {
    type Target = Rows;

    #[inline(always)]
    fn deref(&self) -> &Rows {
        &self.rows
    }
}
