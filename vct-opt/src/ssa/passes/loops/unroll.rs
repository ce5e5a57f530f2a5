//! Replaces a small loop that runs a known number of times with that many copies of its body.
//!
//! The gain is less in the branches than in what follows: indices become constants, so small arrays become scalars.
//! The count is found by running the counter. Each round but the last is peeled off, and the loop itself then serves as
//! the last, with its test decided.

use smallvec::SmallVec;
use vct_ir::config::Budget;
use vct_ir::support::table::Id;
use vct_ir::vir::{Block, Link, Op, Value};

use super::entries;
use crate::ssa::analysis::{Analyses, Canonical, Dominators, Loop, Loops, Recurrence, World, evaluate_word};
use crate::ssa::form::{Duplicator, Variables, cost_of_copy};
use crate::ssa::graph::Graph;
use crate::ssa::passes::Changed;
use crate::ssa::remarks::Remarks;

const MOST_ROUNDS: u32 = 16;
const MOST_BLOCKS: usize = 32;
/// How many rows lie between a counter and its test or its next value.
const DEPTH: u32 = 4;
/// How many of a header's phis are tried as the counter.
const PHIS_TRIED: usize = 8;

/// How a loop is sure to end.
#[derive(Clone, Copy)]
struct Ending {
    /// It ends in the test, which every round passes.
    block: Block,
    /// Which successor of that leaves the loop.
    exit: usize,
    /// How often the test lets the loop go on.
    repeats: u32,
}

/// It takes innermost loops only, and leaves `Forward` operands.
pub fn unroll_small_loops(
    graph: &mut Graph,
    analyses: &mut Analyses,
    variables: &mut Variables,
    duplicator: &mut Duplicator,
    world: &World<'_>,
    remarks: &mut Remarks,
) -> Changed {
    let (dominators, loops) = analyses.loops(graph);
    let (budget, mut changed) = (world.config.budget(Budget::UnrollSize).min(1 << 16) as u32, Changed::No);
    let is_small = |&this: &Loop| !loops.has_inner_loop(this) && loops.blocks(this).len() <= MOST_BLOCKS;
    let plan = |this| Some((this, find_ending(graph, dominators, loops, this)?));
    let plans: SmallVec<[_; 4]> = loops.all().rev().filter(is_small).filter_map(plan).collect();
    for (this, ending) in plans {
        let origin = graph.origins[graph.terminator(ending.block)];
        match size_of_copy(graph, dominators, loops, this, budget) {
            Some(size) if size * ending.repeats <= budget => {
                remarks.note(origin, || format!("unrolled a loop that repeats {} times", ending.repeats));
                unroll(graph, duplicator, loops, this, ending);
                changed = Changed::Yes;
            }
            _ => remarks.note(origin, || "did not unroll a loop: it has a call, or is past `-funroll-size`".to_owned()),
        }
    }
    duplicator.repair(graph, analyses, variables, &world.program.pools);
    changed
}

fn find_ending(graph: &Graph, dominators: &Dominators, loops: &Loops, this: Loop) -> Option<Ending> {
    let form = Canonical::loosely(graph, loops, this)?;
    let is_passed =
        |&block: &Block| graph.op(graph.terminator(block)) == Op::Branch && dominators.dominates(block, form.latch);
    form.recurrences(graph).take(PHIS_TRIED).find_map(|Recurrence { phi, start, next }| {
        let start = graph.constant_bits(start)?;
        loops.blocks(this).iter().copied().filter(is_passed).find_map(|block| {
            let exit = graph.successors(block).iter().position(|edge| !loops.contains(this, edge.block))?;
            let (condition, mut counter) = (graph.operand(graph.terminator(block), 0), start);
            for repeats in 0..=MOST_ROUNDS {
                if usize::from(value_of(graph, condition, (phi, counter), DEPTH)? == 0) == exit {
                    return Some(Ending { block, exit, repeats });
                }
                counter = value_of(graph, next, (phi, counter), DEPTH)?;
            }
            None
        })
    })
}

/// The bits of an integer that depends on nothing but a counter, given those of the counter.
fn value_of(graph: &Graph, value: Value, counter: (Value, u64), depth: u32) -> Option<u64> {
    let row = graph.row(value);
    if !row.ty().is_narrow_int() {
        return None;
    }
    let known = if value == counter.0 { Some(counter.1) } else { graph.constant_bits(value) };
    known.or_else(|| {
        evaluate_word(graph, row, |index| value_of(graph, row.operand(index), counter, depth.checked_sub(1)?))
    })
}

/// `None` if the loop should not be copied.
fn size_of_copy(graph: &Graph, dominators: &Dominators, loops: &Loops, this: Loop, limit: u32) -> Option<u32> {
    let header = loops.header(this);
    loops.blocks(this).iter().try_fold(0, |size, &block| {
        // A cycle with several entries is not an inner loop, but its blocks cannot be copied one after another.
        let closes_cycle = |edge: &Link| {
            edge.block != header
                && loops.contains(this, edge.block)
                && dominators.number(edge.block) <= dominators.number(block)
        };
        let cost = cost_of_copy(graph, block, limit.checked_sub(size)?)?;
        let is_plain = !graph.successors(block).iter().any(closes_cycle)
            && graph.rows_of(block).all(|value| graph.op(value) != Op::Call);
        is_plain.then_some(size + cost + graph.successors(block).len() as u32 - 1)
    })
}

fn unroll(graph: &mut Graph, duplicator: &mut Duplicator, loops: &Loops, this: Loop, ending: Ending) {
    let mut way_in = entries(graph, loops, this);
    for _ in 0..ending.repeats {
        let first_copy = Block::new(graph.block_count());
        let from_copies = |graph: &Graph, block| {
            graph.predecessors(block).iter().copied().filter(|edge| edge.block >= first_copy).collect()
        };
        for &block in loops.blocks(this) {
            if block != loops.header(this) {
                way_in = from_copies(graph, block);
            }
            duplicator.copy_block(graph, block, &way_in, (block == ending.block).then_some(1 - ending.exit));
        }
        way_in = from_copies(graph, loops.header(this));
    }
    graph.fold_to_jump(ending.block, ending.exit);
}
