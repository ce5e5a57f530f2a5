//! Finds the loops, innermost first, by walking back from each edge that goes against the reverse postorder.
//!
//! A walk steps over an inner loop at once, by way of its entries. A cycle with several entries counts as a loop too,
//! whose header is its first block. Its other entries are looked at again for each loop around it, so that work is limited.

use vct_ir::support::table::{Id, Span};
use vct_ir::vir::{Block, Body};

use super::{Flow, Loop};
use crate::backend::native::code::LoopId;
use crate::backend::native::table::{Table, span};

/// For each edge, how many side entries may be looked at before no more loops are sought.
const SIDE_STEPS: usize = 8;

#[derive(Clone, Copy)]
struct Node {
    /// The header of the innermost loop around it, apart from its own.
    header: Block,
    /// The header of some loop further out, which shortens the way to the outermost that is known.
    shortcut: Block,
    /// The header whose walk came here last.
    walk: Block,
    /// Its blocks, if it heads a loop, and otherwise one.
    size: u32,
    is_header: bool,
    /// In `side_entries`: the blocks that lead into its loop elsewhere than at the header.
    side_entries: Span,
}

#[derive(Default)]
pub(super) struct Scratch {
    nodes: Table<Block, Node>,
    members: Vec<Block>,
    side_entries: Vec<Block>,
    /// By loop: the next free place in the order.
    cursors: Table<LoopId, u32>,
}

impl Scratch {
    fn outermost(&mut self, block: Block) -> Block {
        let mut top = block;
        while let Some(next) = self.nodes[top].shortcut.some() {
            top = next;
        }
        let mut on_the_way = block;
        while on_the_way != top {
            on_the_way = std::mem::replace(&mut self.nodes[on_the_way].shortcut, top);
        }
        top
    }

    /// Lists the blocks and inner loops of the cycle through `header`.
    fn walk(&mut self, body: &Body, header: Block) {
        self.members.clear();
        self.members.push(header);
        self.nodes[header].walk = header;
        let (mut next, first_side_entry) = (0, self.side_entries.len());
        while let Some(&block) = self.members.get(next) {
            next += 1;
            let (links, sides) = (body.predecessors(block), self.nodes[block].side_entries.range());
            for index in 0..links.len() + sides.len() {
                let from = links
                    .get(index)
                    .map_or_else(|| self.side_entries[sides.start + index - links.len()], |it| it.block);
                if from >= header {
                    let member = self.outermost(from);
                    if std::mem::replace(&mut self.nodes[member].walk, header) != header {
                        self.members.push(member);
                    }
                } else if block != header && std::mem::replace(&mut self.nodes[from].walk, header) != header {
                    self.side_entries.push(from);
                }
            }
        }
        self.nodes[header].side_entries = span(first_side_entry, self.side_entries.len());
    }
}

impl Flow {
    pub(super) fn find_loops(&mut self, body: &Body) {
        let (count, finder) = (body.blocks.len(), &mut self.finder);
        let (none, side_entries) = (Block::NONE, Span::default());
        finder
            .nodes
            .reset(count, Node { header: none, shortcut: none, walk: none, size: 1, is_header: false, side_entries });
        finder.side_entries.clear();
        for header in body.blocks.ids().rev() {
            if finder.side_entries.len() > SIDE_STEPS * body.links.len() {
                break;
            } else if body.predecessors(header).iter().all(|link| link.block < header) {
                continue;
            }
            finder.walk(body, header);
            finder.nodes[header].is_header = true;
            for &member in &finder.members[1..] {
                (finder.nodes[member].header, finder.nodes[member].shortcut) = (header, header);
                finder.nodes[header].size += finder.nodes[member].size;
            }
        }
        self.arrange(body);
    }

    /// Each block or inner loop takes the next places of the loop around it, so they keep their reverse postorder.
    fn arrange(&mut self, body: &Body) {
        let (count, Scratch { nodes, cursors, .. }) = (body.blocks.len(), &mut self.finder);
        self.order.clear();
        self.order.resize(count, Block::ENTRY);
        self.positions.reset(count, 0);
        self.innermost.reset(count, LoopId::ROOT);
        self.loops.reset(1, Loop { header: Block::ENTRY, parent: LoopId::NONE, end: count as u32 });
        cursors.reset(1, 0);
        for block in body.blocks.ids() {
            let node = nodes[block];
            let parent = node.header.some().map_or(LoopId::ROOT, |header| self.innermost[header]);
            let position = cursors[parent];
            cursors[parent] += node.size;
            (self.order[position as usize], self.positions[block]) = (block, position);
            self.innermost[block] = parent;
            if node.is_header {
                cursors.push(position + 1);
                self.innermost[block] = self.loops.push(Loop { header: block, parent, end: position + node.size });
            }
        }
        debug_assert!(self.order.iter().enumerate().all(|(index, &block)| self.positions[block] as usize == index));
        debug_assert!(self.order[0].index() == 0);
    }
}
