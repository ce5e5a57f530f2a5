//! The fused walk: folding, known bits, value numbering, branch facts and load forwarding in one sweep.
//!
//! Blocks are visited in dominator-tree order, so a row's operands are final when it is reached, and what one rule
//! finds feeds the others at once. Rules only move toward simpler or more canonical forms, and a rule may add a row
//! only where one is likely to die. The walk removes edges but never adds one, so the tree it started with stays
//! true, if no longer as sharp as it could be.

mod addresses;
mod arithmetic;
mod assumptions;
mod bits;
mod calls;
mod casts;
mod checked_calls;
mod comparisons;
mod control;
mod facts;
mod loads;
mod memory;
mod selects;
mod vectors;

use vct_ir::support::table::{Column, Id};
use vct_ir::vir::{Block, Op, Operands, Predicate, Promises, Properties, Row, Ty, Value, evaluate};

use super::{Changed, RowTable};
use crate::ssa::analysis::{Aliasing, Analyses, Dominators, SlotEscapes, World, evaluate_pure};
use crate::ssa::graph::Graph;
use crate::ssa::remarks::Remarks;

/// How many times one row may be rewritten, and how deeply rules may make rows for other rules.
const FUEL: u32 = 8;

scratch! {
    pub struct Scratch {
        numbered: RowTable,
        pure_calls: RowTable,
        /// For an integer of up to 64 bits, the bits that may be set.
        possible_ones: Column<Value, u64>,
        facts: facts::Scratch,
        loads: loads::Scratch,
    }
}

/// What a rule makes of a row.
enum Folded {
    Value(Value),
    Row(Row),
}

impl From<Value> for Folded {
    fn from(value: Value) -> Folded {
        Folded::Value(value)
    }
}

impl From<Row> for Folded {
    fn from(row: Row) -> Folded {
        Folded::Row(row)
    }
}

#[inline(always)]
fn to(result: impl Into<Folded>) -> Option<Folded> {
    Some(result.into())
}

struct Walk<'a> {
    graph: &'a mut Graph,
    world: &'a World<'a>,
    dominators: &'a Dominators,
    aliasing: Aliasing<'a>,
    scratch: &'a mut Scratch,
    remarks: &'a mut Remarks,
    /// The constants `false` and `true`.
    truths: [Value; 2],
    block: Block,
    /// The row being simplified. New rows go before it.
    cursor: Value,
    depth: u32,
    changed: Changed,
}

/// It accepts `Forward` operands.
pub fn simplify(
    graph: &mut Graph,
    analyses: &mut Analyses,
    escapes: &mut SlotEscapes,
    world: &World<'_>,
    remarks: &mut Remarks,
    scratch: &mut Scratch,
) -> Changed {
    analyses.prune(graph);
    let escapes = escapes.of(graph, analyses, world);
    let dominators = analyses.dominators(graph);
    let truths = [0, 1].map(|truth| graph.constant(Ty::BOOL, truth));
    scratch.numbered.reset(graph.row_count() / 3);
    scratch.pure_calls.reset(0);
    scratch.possible_ones.reset(graph.row_count(), u64::MAX);
    scratch.facts.reset(graph);
    scratch.loads.reset(graph);
    let aliasing = Aliasing { world, escapes };
    let (block, cursor, changed) = (Block::ENTRY, Value::NONE, Changed::No);
    let mut walk =
        Walk { graph, world, dominators, aliasing, scratch, remarks, truths, block, cursor, depth: 0, changed };
    for &block in dominators.preorder() {
        walk.visit_block(block);
    }
    let changed = walk.changed;
    analyses.prune(graph);
    graph.resolve_phis();
    changed
}

impl Walk<'_> {
    fn visit_block(&mut self, block: Block) {
        if self.has_died(block) {
            return self.graph.remove_block(block);
        }
        self.block = block;
        self.learn_from_entry();
        self.scratch.loads.enter(self.graph, block);
        let mut next = self.graph.first(block);
        while let Some(value) = next.some() {
            (self.cursor, self.graph.origin) = (value, self.graph.origins[value]);
            let op = self.graph.op(value);
            self.graph.resolve_operands(value);
            match op {
                Op::Phi => self.visit_phi(value),
                Op::Load => self.visit_load(value),
                Op::Store => self.visit_store(value),
                Op::Call => self.visit_call(value),
                Op::Branch => self.visit_branch(value),
                Op::Switch => self.visit_switch(value),
                Op::Copy | Op::Move | Op::Fill => self.visit_bulk(value),
                Op::Assume => self.visit_assumption(value),
                _ if op.has(Properties::PURE) => self.visit_pure(value),
                _ if op.has(Properties::WRITES) => self.note_writer(value),
                _ => {}
            }
            next = self.graph.next(value);
        }
    }

    /// Whether the branches folded so far have cut the block off.
    fn has_died(&self, block: Block) -> bool {
        block != Block::ENTRY
            && (self.graph.is_empty(self.dominators.parent(block))
                || self.graph.predecessors(block).iter().all(|edge| self.dominators.dominates(block, edge.block)))
    }

    #[inline]
    fn visit_pure(&mut self, value: Value) {
        let original = self.graph.row(value);
        if original.op().operands() == Operands::Pooled {
            return;
        }
        match self.fold(original) {
            Folded::Value(replacement) => self.replace(value, replacement),
            Folded::Row(row) => {
                let first = self.number(row, |graph| {
                    graph.rows.set_row(value, row);
                    value
                });
                if first != value {
                    self.replace(value, first);
                }
            }
        }
    }

    /// The value of a pure row, which is added before the cursor if it neither folds nor exists already.
    fn emit(&mut self, row: Row) -> Value {
        self.depth += 1;
        let folded = if self.depth < FUEL { self.fold(row) } else { Folded::Row(row) };
        self.depth -= 1;
        match folded {
            Folded::Value(value) => value,
            Folded::Row(row) => {
                let cursor = self.cursor;
                self.number(row, |graph| graph.insert_before(cursor, row))
            }
        }
    }

    #[inline]
    fn fold(&mut self, mut row: Row) -> Folded {
        for _ in 0..FUEL {
            match self.fold_once(&mut row) {
                None => break,
                Some(Folded::Row(simpler)) => row = simpler,
                Some(value) => return value,
            }
        }
        Folded::Row(row)
    }

    #[inline]
    fn fold_once(&mut self, row: &mut Row) -> Option<Folded> {
        let (op, first) = (row.op(), row.operand(0));
        let is_constant = matches!(self.graph.op(first), Op::Const | Op::WideConst | Op::Undef);
        if is_constant && let Some(constant) = self.fold_constants(*row) {
            return to(constant);
        }
        if op.has(Properties::COMMUTES) && self.belongs_right(first, row.operand(1)) {
            *row = row.commuted();
        }
        let row = *row;
        match op {
            Op::Offset | Op::Index => self.fold_address(row),
            Op::Compare => self.fold_comparison(row),
            Op::Select => self.fold_select(row),
            Op::ZExt | Op::SExt | Op::Trunc => self.fold_resize(row),
            Op::Bitcast | Op::PtrToInt | Op::IntToPtr | Op::FResize | Op::Freeze | Op::Extract => {
                self.fold_conversion(row)
            }
            _ if row.ty().is_narrow_int() && self.graph.ty(first) == row.ty() => self.fold_integer(row),
            _ if row.ty().is_float() => self.fold_float(row),
            _ if row.ty().is_vector() => self.fold_vector(row),
            _ => None,
        }
    }

    /// The canonical order of commuting operands: constants last, and otherwise by age.
    #[inline]
    fn belongs_right(&self, first: Value, second: Value) -> bool {
        let rank = |value| (matches!(self.graph.op(value), Op::Const | Op::WideConst | Op::Undef | Op::Address), value);
        rank(first) > rank(second)
    }

    fn fold_constants(&mut self, row: Row) -> Option<Value> {
        // What the C library computes may differ between hosts.
        if (Op::Sin..=Op::Pow).contains(&row.op()) {
            return None;
        }
        let (graph, pools) = (&*self.graph, &self.world.program.pools);
        let bits = evaluate_pure(graph, row, |index| match graph.op(row.operand(index)) {
            Op::Undef => Some(0),
            _ => graph.wide_constant(pools, row.operand(index)),
        })?;
        // Which NaN an operation makes is up to the processor.
        let makes_nan = row.ty().is_float()
            && !matches!(row.op(), Op::Bitcast | Op::FNeg | Op::FAbs | Op::CopySign | Op::Select)
            && {
                let is_unordered = Row::new(Op::FCompare, Ty::BOOL, []).with_predicate(Predicate::UNORDERED);
                evaluate(is_unordered, row.ty(), [bits; 3]) != Some(0)
            };
        (!makes_nan).then(|| self.graph.any_constant(pools, row.ty(), bits))
    }

    /// An earlier row that computes the same, which then keeps only the promises that both make. Without one, `keep`
    /// stores the row.
    #[inline]
    fn number(&mut self, row: Row, keep: impl FnOnce(&mut Graph) -> Value) -> Value {
        let (graph, plain) = (&*self.graph, row.without_flags());
        let is_equal = |&value: &Value| graph.row(value).without_flags() == plain;
        let entry = self
            .scratch
            .numbered
            .entry(row.hash_without_flags(), is_equal, |&value| graph.row(value).hash_without_flags());
        let first = entry.or_insert(Value::NONE).into_mut();
        // A row that does not dominate this block is in a subtree that the walk has left for good.
        if *first != Value::NONE && self.dominators.dominates(graph.block_of(*first), self.block) {
            self.graph.rows.heads[*first].keep_flags_of(row.head);
            return *first;
        }
        let value = keep(self.graph);
        *first = value;
        if row.ty().is_narrow_int() && row.op() != Op::Compare {
            self.set_possible_ones(value, self.possible_ones_of_row(row));
        }
        value
    }

    #[inline]
    fn set_possible_ones(&mut self, value: Value, ones: u64) {
        self.scratch.possible_ones.grow_to(value.index() + 1, u64::MAX);
        self.scratch.possible_ones[value] = ones;
    }

    #[inline]
    fn replace(&mut self, value: Value, replacement: Value) {
        self.graph.replace(value, replacement);
        self.changed = Changed::Yes;
    }

    #[inline]
    fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.graph.constant(ty, bits)
    }

    #[inline]
    fn boolean(&mut self, truth: bool) -> Value {
        self.truths[usize::from(truth)]
    }

    /// `value op constant`, as a row.
    #[inline]
    fn with_constant(&mut self, op: Op, value: Value, bits: u64) -> Row {
        let ty = self.graph.ty(value);
        Row::new(op, ty, [value, self.constant(ty, bits)])
    }

    /// The row of `value`, if it has this opcode.
    #[inline(always)]
    fn as_op(&self, value: Value, op: Op) -> Option<Row> {
        (self.graph.op(value) == op).then(|| self.graph.row(value))
    }

    /// The parts of `value` if it is `x op constant`.
    #[inline(always)]
    fn as_op_with_constant(&self, value: Value, op: Op) -> Option<(Value, u64, Promises)> {
        let row = self.as_op(value, op)?;
        Some((row.operand(0), self.graph.constant_bits(row.operand(1))?, row.promises()))
    }

    fn not(&mut self, condition: Value) -> Value {
        let row = self.with_constant(Op::Xor, condition, 1);
        self.emit(row)
    }

    /// `value` as an integer of another width, extended by `extension` if it has to grow.
    fn resized(&mut self, value: Value, ty: Ty, extension: Op) -> Value {
        match self.graph.ty(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Less => self.emit(Row::new(extension, ty, [value])),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.emit(Row::new(Op::Trunc, ty, [value])),
        }
    }
}
