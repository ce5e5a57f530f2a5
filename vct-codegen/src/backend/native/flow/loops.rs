//! Finds the loops, innermost first, by walking back from each edge that goes against the reverse postorder.
//!
//! A walk steps over an inner loop at once, by way of its header. One that gets past its own header has found a cycle
//! with a second entry, which does not count as a loop. Only such walks repeat work, so only they are limited.

use vct_ir::support::table::Id;
use vct_ir::vir::{Block, Body};

use super::{Flow, Loop};
use crate::backend::native::code::LoopId;
use crate::backend::native::table::Table;

/// How many steps for each edge the walks that find no loop may take.
const WASTED_STEPS: usize = 8;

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
}

#[derive(Default)]
pub(super) struct Scratch {
    nodes: Table<Block, Node>,
    members: Vec<Block>,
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

    /// Lists the blocks and inner loops of the cycle through `header`, and says whether that is its only entry.
    fn walk(&mut self, body: &Body, header: Block) -> bool {
        self.members.clear();
        self.members.push(header);
        self.nodes[header].walk = header;
        let mut next = 0;
        while let Some(&block) = self.members.get(next) {
            next += 1;
            for link in body.predecessors(block) {
                if link.block < header && block != header {
                    return false;
                } else if link.block >= header {
                    let member = self.outermost(link.block);
                    if std::mem::replace(&mut self.nodes[member].walk, header) != header {
                        self.members.push(member);
                    }
                }
            }
        }
        true
    }
}

impl Flow {
    pub(super) fn find_loops(&mut self, body: &Body) {
        let (count, finder) = (body.blocks.len(), &mut self.finder);
        let alone = Node { header: Block::NONE, shortcut: Block::NONE, walk: Block::NONE, size: 1, is_header: false };
        finder.nodes.reset(count, alone);
        let mut steps_left = WASTED_STEPS * body.links.len();
        for header in body.blocks.ids().rev() {
            if steps_left == 0 || body.predecessors(header).iter().all(|link| link.block < header) {
                continue;
            }
            if !finder.walk(body, header) {
                let steps = finder.members.iter().map(|&member| body.predecessors(member).len()).sum();
                steps_left = steps_left.saturating_sub(steps);
                continue;
            }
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
