//! Gives a narrow loop counter that is extended to 64 bits, usually to be an index, a 64-bit twin in its place.
//!
//! The narrow counter becomes a truncation that promises to lose nothing, which the fused walk then cancels against
//! the extensions.

use vct_ir::support::table::{Id, IdSet};
use vct_ir::vir::{Block, Op, Predicate, Promises, Row, Ty, Value};

use super::preheader;
use crate::ssa::analysis::{Analyses, Canonical, Loop, Loops, Recurrence};
use crate::ssa::graph::Graph;
use crate::ssa::passes::Changed;

scratch! {
    pub struct Scratch {
        sign_extended: IdSet<Value>,
        zero_extended: IdSet<Value>,
    }
}

/// It leaves `Forward` operands.
pub fn widen_counters(graph: &mut Graph, analyses: &mut Analyses, scratch: &mut Scratch) -> Changed {
    let (_, loops) = analyses.loops(graph);
    scratch.find_extended(graph, loops);
    let mut changed = Changed::No;
    for this in loops.all() {
        let Some(form) = Canonical::of(graph, loops, this) else { continue };
        graph.for_each_phi(form.header, |graph, phi| {
            changed |= scratch.widen(graph, loops, this, form, phi).is_some().into()
        });
    }
    if changed.is_yes() {
        graph.resolve_all();
        widen_comparisons(graph, loops);
    }
    changed
}

impl Scratch {
    fn find_extended(&mut self, graph: &Graph, loops: &Loops) {
        self.sign_extended.clear();
        self.zero_extended.clear();
        for value in rows_in_loops(graph, loops).filter(|&value| graph.ty(value) == Ty::I64) {
            let extended = match graph.op(value) {
                Op::SExt => &mut self.sign_extended,
                Op::ZExt => &mut self.zero_extended,
                _ => continue,
            };
            let narrow = graph.operand(value, 0);
            extended.insert(narrow);
            if matches!(graph.op(narrow), Op::Add | Op::Sub | Op::Mul | Op::Shl)
                && !graph.heads[narrow].promises().is_empty()
            {
                graph.operands(narrow).iter().for_each(|&operand| _ = extended.insert(operand));
            }
        }
    }

    fn widen(&self, graph: &mut Graph, loops: &Loops, this: Loop, form: Canonical, phi: Value) -> Option<()> {
        let (ty, Recurrence { start, next, .. }) = (graph.ty(phi), form.recurrence(graph, phi));
        let step = graph.row(next);
        if ty != Ty::I32 || step.op() != Op::Add {
            return None;
        }
        let operands = [0, 1].map(|index| graph.resolve(step.operand(index)));
        let amount = operands[1 - operands.iter().position(|&operand| operand == phi)?];
        let (is_signed, is_unsigned) = (self.sign_extended.contains(phi), self.zero_extended.contains(phi));
        let is_natural = |value| graph.constant_bits(value).is_some_and(|bits| bits <= i32::MAX as u64);
        let stays_natural =
            is_natural(start) && is_natural(amount) && step.promises().contains(Promises::NO_SIGNED_WRAP);
        let (extension, exact) = match () {
            _ if loops.contains(this, graph.block_of(amount)) => return None,
            _ if stays_natural && (is_signed || is_unsigned) => {
                (Op::SExt, Promises::NO_SIGNED_WRAP | Promises::NO_UNSIGNED_WRAP)
            }
            _ if is_unsigned && step.promises().contains(Promises::NO_UNSIGNED_WRAP) => {
                (Op::ZExt, Promises::NO_UNSIGNED_WRAP)
            }
            _ if is_signed && step.promises().contains(Promises::NO_SIGNED_WRAP) => {
                (Op::SExt, Promises::NO_SIGNED_WRAP)
            }
            _ => return None,
        };
        graph.origin = graph.origins[next];
        let [start, amount] = [start, amount]
            .map(|value| graph.insert_before(graph.terminator(form.preheader), Row::new(extension, Ty::I64, [value])));
        let step = |wide| Row::new(Op::Add, Ty::I64, [wide, amount]).with_flags(exact | Promises::NO_SIGNED_WRAP);
        let Recurrence { phi: wide, next: wide_next, .. } = form.add_recurrence(graph, start, next, step);
        graph.rows.set_row(next, Row::new(Op::Trunc, ty, [wide_next]).with_flags(exact));
        let narrow = graph.insert_before(
            graph.first_after_phis(graph.block_of(phi)),
            Row::new(Op::Trunc, ty, [wide]).with_flags(exact),
        );
        graph.replace(phi, narrow);
        Some(())
    }
}

fn rows_in_loops<'a>(graph: &'a Graph, loops: &'a Loops) -> impl Iterator<Item = Value> + 'a {
    Block::range(graph.block_count())
        .filter(|&block| loops.innermost(block).is_some())
        .flat_map(|block| graph.rows_of(block))
}

/// Compares the wide counter with a bound that is extended once, outside the loop.
fn widen_comparisons(graph: &mut Graph, loops: &Loops) {
    let comparisons: smallvec::SmallVec<[Value; 16]> =
        rows_in_loops(graph, loops).filter(|&value| graph.op(value) == Op::Compare).collect();
    for comparison in comparisons {
        let _ = widen_comparison(graph, loops, comparison, 0).or_else(|| widen_comparison(graph, loops, comparison, 1));
    }
}

fn widen_comparison(graph: &mut Graph, loops: &Loops, comparison: Value, side: usize) -> Option<()> {
    let row = graph.row(comparison);
    let (counter, bound) = (graph.row(row.operand(side)), row.operand(1 - side));
    if counter.op() != Op::Trunc || counter.promises().is_empty() || graph.ty(counter.operand(0)) != Ty::I64 {
        return None;
    }
    let this = loops
        .innermost(graph.block_of(row.operand(side)))
        .filter(|&this| !loops.contains(this, graph.block_of(bound)))?;
    // Extending both sides by sign keeps either order; extending them with zeros keeps only the unsigned one.
    let is_unsigned =
        !row.predicate().contains(Predicate::SIGNED) && counter.promises().contains(Promises::NO_UNSIGNED_WRAP);
    let extension = if is_unsigned {
        Op::ZExt
    } else {
        counter.promises().contains(Promises::NO_SIGNED_WRAP).then_some(Op::SExt)?
    };
    let entry = preheader(graph, loops, this).filter(|_| loops.contains(this, graph.block_of(comparison)))?;
    let bound = graph.insert_before(graph.terminator(entry), Row::new(extension, Ty::I64, [bound]));
    graph.rows.set_row(comparison, row.with_operand(side, counter.operand(0)).with_operand(1 - side, bound));
    Some(())
}
