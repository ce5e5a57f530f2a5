//! Moves what does not change in a loop to the front of the outermost loop in which it does not.
//!
//! A load or a division moves only if it cannot fault or was sure to run.

use bytemuck::{Pod, Zeroable};
use vct_ir::support::table::{Column, List, Span};
use vct_ir::vir::{Block, Facts, Op, Promises, Properties, Value};

use super::{is_exiting, preheader};
use crate::ssa::analysis::{Aliasing, Analyses, Dominators, Location, Loop, Loops, SlotEscapes, World};
use crate::ssa::graph::Graph;
use crate::ssa::passes::Changed;
use crate::ssa::remarks::Remarks;

/// A loop with more writers than this is taken to write everything.
const MOST_WRITERS: usize = 48;
/// How many loops one row may leave.
const MOST_LEVELS: usize = 8;
/// In a loop with more blocks than this, most are rarely run, and hoisting from them only lengthens live ranges.
const LARGE_LOOP: usize = 24;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Survey {
    preheader: Block,
    /// In `Scratch::writers`.
    writers: Span,
    writes_everything: u32,
    /// The deepest block that every way round or out of the loop passes, with nothing that may stop before its end.
    sure_until: Block,
    /// The deepest block that every way round the loop passes.
    usual_until: Block,
}

scratch! {
    pub struct Scratch {
        surveys: Column<Loop, Survey>,
        writers: List<Value>,
    }
}

/// Why a row stays in a loop.
#[derive(Clone, Copy)]
enum Obstacle {
    Varies,
    Rare,
    MayFault,
    MayLeaveBounds,
    Written,
}

impl Obstacle {
    fn reason(self) -> &'static str {
        match self {
            Obstacle::Varies => "it differs from round to round",
            Obstacle::Rare => "most rounds of the loop may not run it",
            Obstacle::MayFault => "it may fault, and the loop is not sure to run it",
            Obstacle::MayLeaveBounds => "it may be out of bounds, and the loop is not sure to run it",
            Obstacle::Written => "the loop may write to the same memory",
        }
    }
}

struct Hoister<'a> {
    dominators: &'a Dominators,
    loops: &'a Loops,
    aliasing: Aliasing<'a>,
    scratch: &'a mut Scratch,
}

pub fn hoist_invariants(
    graph: &mut Graph,
    analyses: &mut Analyses,
    escapes: &mut SlotEscapes,
    world: &World<'_>,
    remarks: &mut Remarks,
    scratch: &mut Scratch,
) -> Changed {
    analyses.prune(graph);
    let escapes = escapes.of(graph, analyses, world);
    let (dominators, loops) = analyses.loops(graph);
    scratch.surveys.clear();
    scratch.writers.clear();
    let mut hoister = Hoister { dominators, loops, aliasing: Aliasing { world, escapes }, scratch };
    loops.all().for_each(|this| hoister.survey(graph, this));
    let mut changed = Changed::No;
    for &block in dominators.reverse_postorder() {
        let Some(innermost) = loops.innermost(block) else { continue };
        let mut cursor = graph.first(block);
        while let Some(value) = cursor.some() {
            cursor = graph.next(value);
            if hoister.varies(graph, value, innermost) {
                continue;
            }
            let levels = std::iter::successors(Some(innermost), |&this| loops.parent(this)).take(MOST_LEVELS);
            for this in levels {
                let (obstacle, name) = (hoister.obstacle(graph, value, this), || graph.op(value).name());
                match obstacle {
                    None => remarks.note(graph.origins[value], || format!("hoisted a `{}` out of a loop", name())),
                    Some(Obstacle::Varies) => break,
                    Some(obstacle) => {
                        remarks.note(graph.origins[value], || {
                            format!("did not hoist a `{}`: {}", name(), obstacle.reason())
                        });
                        break;
                    }
                }
                let front = graph.terminator(hoister.scratch.surveys[this].preheader);
                match hoister.is_sure_to_run(graph, value, this) {
                    true => graph.move_before(value, front),
                    false => graph.speculate_before(value, front),
                }
                changed = Changed::Yes;
            }
        }
    }
    changed
}

impl Hoister<'_> {
    fn survey(&mut self, graph: &Graph, this: Loop) {
        let (header, blocks) = (self.loops.header(this), self.loops.blocks(this));
        let (start, mut writes_everything) = (self.scratch.writers.len(), blocks.len() > 8 * LARGE_LOOP);
        // An inner cycle may never end, and one with several entries is not among the loops.
        let closes_cycle = |&block: &Block| {
            let mut targets = graph.successors(block).iter().map(|edge| edge.block);
            targets.any(|to| {
                to != header
                    && self.dominators.number(to) <= self.dominators.number(block)
                    && self.loops.contains(this, to)
            })
        };
        let mut may_stop = writes_everything || self.loops.has_inner_loop(this) || blocks.iter().any(closes_cycle);
        for value in blocks.iter().flat_map(|&block| graph.rows_of(block)) {
            let op = graph.op(value);
            let facts = if op == Op::Call { self.aliasing.world.call_facts(graph, value) } else { Facts::empty() };
            may_stop |= matches!(op, Op::Call | Op::Asm | Op::Trap | Op::DebugTrap) && !facts.contains(Facts::RETURNS);
            if op.has(Properties::WRITES) && !facts.contains(Facts::NO_WRITE) {
                self.scratch.writers.push(value);
                writes_everything |= self.scratch.writers.len() - start > MOST_WRITERS;
            }
            if writes_everything {
                may_stop = true;
                break;
            }
        }
        let common = |mut above: Block, block: Block| {
            while !self.dominators.dominates(above, block) {
                above = self.dominators.parent(above);
            }
            above
        };
        let latches =
            graph.predecessors(header).iter().map(|edge| edge.block).filter(|&latch| self.loops.contains(this, latch));
        let usual_until = latches.reduce(common).unwrap_or(header);
        let exits = blocks.iter().copied().filter(|&block| is_exiting(graph, self.loops, this, block));
        self.scratch.surveys.push(Survey {
            preheader: preheader(graph, self.loops, this).unwrap_or(Block::NONE),
            writers: Span { start: start as u32, len: (self.scratch.writers.len() - start) as u32 },
            writes_everything: writes_everything.into(),
            sure_until: if may_stop { Block::NONE } else { exits.fold(usual_until, common) },
            usual_until,
        });
    }

    #[inline(always)]
    fn varies(&self, graph: &Graph, value: Value, this: Loop) -> bool {
        let head = graph.heads[value];
        let can_move = head.op().has(Properties::PURE) || head.op() == Op::Load && !head.is_volatile();
        !can_move || graph.operands(value).iter().any(|&operand| self.loops.contains(this, graph.block_of(operand)))
    }

    fn obstacle(&self, graph: &Graph, value: Value, this: Loop) -> Option<Obstacle> {
        let row = graph.row(value);
        let is_load = row.op() == Op::Load;
        if self.varies(graph, value, this) {
            return Some(Obstacle::Varies);
        }
        let (survey, block) = (&self.scratch.surveys[this], graph.block_of(value));
        if survey.preheader == Block::NONE
            || self.loops.blocks(this).len() > LARGE_LOOP && !self.dominators.dominates(block, survey.usual_until)
        {
            return Some(Obstacle::Rare);
        }
        // Speculating it would drop its promise, without which gcc cannot tell two arrays apart to vectorise a loop.
        if row.op() == Op::Index && row.promises().contains(Promises::IN_BOUNDS) {
            return (!self.is_sure_to_run(graph, value, this)).then_some(Obstacle::MayLeaveBounds);
        }
        if !is_load {
            let is_safe_divisor = |divisor| divisor != 0 && divisor != row.ty().mask();
            let is_safe = !row.op().has(Properties::TRAPS)
                || graph.constant_bits(row.operand(1)).is_some_and(is_safe_divisor)
                || self.is_sure_to_run(graph, value, this);
            return (!is_safe).then_some(Obstacle::MayFault);
        }
        if survey.writes_everything != 0 {
            return Some(Obstacle::Written);
        }
        let location = Location::of_access(graph, row);
        if !self.is_sure_to_run(graph, value, this)
            && !self.aliasing.is_dereferenceable(graph, &location, row.access().align())
        {
            return Some(Obstacle::MayFault);
        }
        let mut writers = self.scratch.writers[survey.writers.range()].iter();
        writers.any(|&writer| self.aliasing.may_write(graph, writer, &location)).then_some(Obstacle::Written)
    }

    fn is_sure_to_run(&self, graph: &Graph, value: Value, this: Loop) -> bool {
        let (block, sure_until) = (graph.block_of(value), self.scratch.surveys[this].sure_until);
        if sure_until != Block::NONE {
            return self.dominators.dominates(block, sure_until);
        }
        let may_stop = |row| matches!(graph.op(row), Op::Call | Op::Asm | Op::Trap | Op::DebugTrap);
        block == self.loops.header(this)
            && graph.rows_of(block).take(MOST_WRITERS).take_while(|&row| !may_stop(row)).any(|row| row == value)
    }
}
