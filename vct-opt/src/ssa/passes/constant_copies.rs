//! Reads constant data where it is, in place of a copy on the stack that is never changed.
//!
//! If the only write to a slot is a copy of constant data into all of it, then each read gives either those bytes or,
//! before the copy, unspecified ones. Nothing may see the slot's address, so it cannot tell that this is another.

use smallvec::SmallVec;
use vct_ir::support::table::Id;
use vct_ir::vir::{Facts, Op, SymbolKind, Value};

use super::Changed;
use crate::ssa::analysis::{Base, World, object_of};
use crate::ssa::graph::Graph;

/// Each costs a sweep of the function.
const MOST_COPIES: usize = 16;

/// It leaves `Forward` operands.
pub fn forward_constant_copies(graph: &mut Graph, world: &World<'_>) -> Changed {
    if graph.floating_of_kind(Op::Slot).next().is_none() {
        return Changed::No;
    }
    let is_candidate = |&value: &Value| graph.op(value) == Op::Copy && fills_slot_with_constant(graph, world, value);
    let copies: SmallVec<[Value; 4]> = Value::range(graph.row_count()).filter(is_candidate).take(MOST_COPIES).collect();
    let mut changed = Changed::No;
    for copy in copies {
        let (slot, source) = (graph.operand(copy, 0), graph.operand(copy, 1));
        if let Some(markers) = markers_if_only_read(graph, slot, copy) {
            markers.into_iter().chain([copy]).for_each(|row| graph.remove(row));
            graph.forward_unplaced(slot, source);
            changed = Changed::Yes;
        }
    }
    changed
}

fn fills_slot_with_constant(graph: &Graph, world: &World<'_>, copy: Value) -> bool {
    let (slot, source) = (graph.row(graph.operand(copy, 0)), graph.row(graph.operand(copy, 1)));
    if slot.op() != Op::Slot || source.op() != Op::Address || graph.row(copy).is_volatile() {
        return false;
    }
    let (symbol, offset) = (world.program.symbol(source.symbol().0), source.symbol().1 as u64);
    let holds_it = |size: u64| offset.checked_add(slot.slot_size().into()).is_some_and(|end| end <= size);
    graph.constant_bits(graph.operand(copy, 2)) == Some(slot.slot_size().into())
        && slot.slot_local().is_none()
        && symbol.facts & (Facts::CONSTANT | Facts::THREAD_LOCAL) == Facts::CONSTANT
        && matches!(symbol.kind, SymbolKind::Variable { size, data: Some(_) } if holds_it(size))
        && symbol.align >= slot.slot_align()
        && offset.is_multiple_of(slot.slot_align())
}

/// The lifetime markers of `slot`, if all else but `copy` only reads it.
fn markers_if_only_read(graph: &Graph, slot: Value, copy: Value) -> Option<SmallVec<[Value; 4]>> {
    let mut markers = SmallVec::new();
    for user in graph.values().filter(|&user| user != copy && graph.heads[user].is_placed()) {
        for (index, &operand) in graph.operands(user).iter().enumerate() {
            if object_of(graph, Base::Value(operand))? != Base::Value(slot) {
                continue;
            }
            match (graph.op(user), index) {
                (Op::LifetimeStart | Op::LifetimeEnd, _) => markers.push(user),
                (Op::Offset | Op::Index, 0) => {}
                (Op::Load, 0) | (Op::Copy | Op::Move, 1) if !graph.row(user).is_volatile() => {}
                _ => return None,
            }
        }
    }
    Some(markers)
}
