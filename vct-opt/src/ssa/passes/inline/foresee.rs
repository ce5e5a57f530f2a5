//! Works out which blocks of a callee a call can reach, given its constant arguments, and what they cost.

use vct_ir::support::table::{Column, Id, StampedMap};
use vct_ir::vir::{Block, Body, Link, Op, Value};

use super::cost::cost_of_row;
use crate::ssa::analysis::Summary;
use crate::ssa::analysis::evaluate_word;
use crate::ssa::graph::Graph;

/// Constant arguments are not expected to shrink a callee by more than this factor.
const MOST_SHRINKAGE: u32 = 16;

const UNREACHED: u32 = u32::MAX;
const ANY_EXIT: u32 = u32::MAX - 1;

scratch! {
    pub struct Foresight {
        constants: StampedMap<Value, u64>,
        /// For each block: the one successor that it takes, `ANY_EXIT` or `UNREACHED`.
        exits: Column<Block, u32>,
    }
}

impl Foresight {
    pub fn is_reached(&self, block: Block) -> bool {
        self.exits[block] != UNREACHED
    }

    pub fn only_exit(&self, block: Block) -> Option<usize> {
        (self.exits[block] < ANY_EXIT).then_some(self.exits[block] as usize)
    }

    /// Whether the edge that a predecessor link stands for can be taken.
    pub fn is_taken(&self, edge: Link) -> bool {
        self.exits[edge.block] == ANY_EXIT || self.exits[edge.block] == edge.index
    }

    /// Whether the reachable part of the callee costs at most `allowance`. If so, the other methods describe it.
    pub fn fits(&mut self, graph: &Graph, call: Value, callee: &Summary, allowance: u32) -> bool {
        let (body, arguments) = (&callee.body, &graph.operands(call)[1..]);
        if callee.cost / MOST_SHRINKAGE > allowance {
            return false;
        }
        if body.blocks.len() == 1 && callee.cost <= allowance
            || !arguments.iter().any(|&argument| graph.op(argument) == Op::Const)
        {
            self.exits.reset(if callee.cost <= allowance { body.blocks.len() } else { 0 }, ANY_EXIT);
            return callee.cost <= allowance;
        }
        self.constants.clear();
        for value in body.floating() {
            let known = match body.op(value) {
                Op::Parameter => graph.constant_bits(arguments[body.row(value).number()]),
                _ => body.constant(value),
            };
            known.map(|bits| self.constants.insert(value, bits));
        }
        self.exits.reset(body.blocks.len(), UNREACHED);
        self.exits[Block::ENTRY] = ANY_EXIT;
        let mut cost = 0;
        for block in body.blocks.ids() {
            if !self.is_reached(block) {
                continue;
            }
            cost += self.run_block(body, block);
            if cost > allowance {
                return false;
            }
            for (index, edge) in body.successors(block).iter().enumerate() {
                if self.is_taken(Link { block, index: index as u32 }) && !self.is_reached(edge.block) {
                    if edge.block < block {
                        // A cycle has been entered in the middle, so a block that was passed over is needed after all.
                        self.exits.reset(body.blocks.len(), ANY_EXIT);
                        return callee.cost <= allowance;
                    }
                    self.exits[edge.block] = ANY_EXIT;
                }
            }
        }
        true
    }

    fn run_block(&mut self, body: &Body, block: Block) -> u32 {
        let mut cost = 0;
        for value in body.rows_of(block) {
            let op = body.op(value);
            let chooses = matches!(op, Op::Branch | Op::Switch);
            match (
                op,
                if chooses { self.constants.get(body.operand(value, 0)) } else { self.result(body, block, value) },
            ) {
                (Op::Branch, Some(bits)) => self.exits[block] = (bits == 0).into(),
                (Op::Switch, Some(bits)) => self.exits[block] = body.successor_for(value, bits) as u32,
                (_, Some(bits)) => _ = self.constants.insert(value, bits),
                (_, None) => cost += cost_of_row(body, value),
            }
        }
        cost
    }

    fn result(&self, body: &Body, block: Block, value: Value) -> Option<u64> {
        let row = body.row(value);
        if row.op() == Op::IsConstant {
            return self.constants.get(row.operand(0)).map(|_| 1);
        } else if row.op() == Op::Phi {
            let edges = body.predecessors(block).iter().zip(body.operands(value));
            let mut arriving = edges.filter(|(edge, _)| edge.block.index() >= block.index() || self.is_taken(**edge));
            let first = self.constants.get(*arriving.next()?.1)?;
            return arriving.all(|(_, &operand)| self.constants.get(operand) == Some(first)).then_some(first);
        }
        evaluate_word(body, row, |index| self.constants.get(row.operand(index)))
    }
}
