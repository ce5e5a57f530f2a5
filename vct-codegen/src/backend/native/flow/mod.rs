//! Finds a body's loops, puts its blocks in an order that keeps each loop together, and guesses how often each runs.

mod frequency;
mod loops;

use vct_ir::vir::{Block, Body, Program};

use super::code::LoopId;
use super::table::Table;

#[derive(Clone, Copy)]
pub struct Loop {
    pub header: Block,
    pub parent: LoopId,
    /// Where its blocks end in the order.
    pub end: u32,
}

#[derive(Clone, Copy)]
pub struct Heat {
    /// How often it is expected to run in one call of the function.
    pub frequency: f32,
    /// Whether it is unlikely, or only what is unlikely leads to it.
    pub is_cold: bool,
}

#[derive(Default)]
pub struct Flow {
    /// Only an edge to the header of a loop goes backwards in it, unless the search for loops has given up.
    pub order: Vec<Block>,
    pub positions: Table<Block, u32>,
    pub innermost: Table<Block, LoopId>,
    pub loops: Table<LoopId, Loop>,
    pub blocks: Table<Block, Heat>,
    /// By the index of a successor's link.
    edges: Vec<Heat>,
    finder: loops::Scratch,
    estimator: frequency::Scratch,
}

impl Flow {
    pub fn analyse(&mut self, program: &Program, body: &Body) {
        self.find_loops(body);
        self.estimate(program, body);
    }

    #[inline]
    pub fn edge(&self, body: &Body, block: Block, successor: usize) -> Heat {
        self.edges[body.blocks[block].successors.start as usize + successor]
    }

    #[inline]
    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        (self.positions[self.loops[id].header]..self.loops[id].end).contains(&self.positions[block])
    }
}
