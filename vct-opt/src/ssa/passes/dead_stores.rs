//! Removes writes that nothing can read: those to a stack object that is never read, and those that a later write
//! in the same block, or the end of the object's life, covers.

use smallvec::SmallVec;
use vct_ir::support::table::{Id, IdSet};
use vct_ir::vir::{AliasClass, Block, Op, Properties, Value};

use super::Changed;
use crate::ssa::analysis::{Aliasing, Analyses, Base, Location, SlotEscapes, World, object_of};
use crate::ssa::graph::Graph;
use crate::ssa::remarks::Remarks;

/// How many later writes are remembered.
const REMEMBERED: usize = 12;

scratch! {
    pub struct Scratch {
        read_slots: IdSet<Value>,
    }
}

pub fn remove_dead_stores(
    graph: &mut Graph,
    analyses: &mut Analyses,
    escapes: &mut SlotEscapes,
    world: &World<'_>,
    remarks: &mut Remarks,
    scratch: &mut Scratch,
) -> Changed {
    analyses.prune(graph);
    let escapes = escapes.of(graph, analyses, world);
    let (aliasing, mut changed) = (Aliasing { world, escapes }, Changed::No);
    let knows_reads = graph.floating_of_kind(Op::Slot).any(|slot| escapes.is_private(slot))
        && find_read_slots(graph, &mut scratch.read_slots).is_some();
    let mut overwritten = SmallVec::<[Location; REMEMBERED]>::new();
    for block in Block::range(graph.block_count()) {
        overwritten.clear();
        let mut cursor = graph.terminator(block);
        while let Some(value) = cursor.some() {
            cursor = graph.previous(value);
            let op = graph.op(value);
            // Until a write has been seen, a read changes nothing.
            if !op.has(if overwritten.is_empty() { Properties::WRITES } else { Properties::READS | Properties::WRITES })
            {
                continue;
            }
            if let Some(written) = written_by(graph, value) {
                let is_never_read = || {
                    let slot = written.object.and_then(Base::value);
                    knows_reads
                        && aliasing.is_private(graph, &written)
                        && slot.is_some_and(|slot| !scratch.read_slots.contains(slot))
                };
                if op != Op::LifetimeEnd && (overwritten.iter().any(|later| later.covers(&written)) || is_never_read())
                {
                    remarks.note(graph.origins[value], || "removed a store: nothing reads it".to_owned());
                    graph.remove(value);
                    changed = Changed::Yes;
                    continue;
                }
                if overwritten.len() == REMEMBERED {
                    overwritten.remove(0);
                }
                // The earlier write may have another class than this one, so every read counts against it.
                overwritten.push(Location { class: AliasClass::ANY, ..written });
            }
            if op.has(Properties::READS) && !overwritten.is_empty() {
                overwritten.retain(|later| !aliasing.may_read(graph, value, later));
            }
        }
    }
    changed
}

fn written_by(graph: &Graph, value: Value) -> Option<Location> {
    let row = graph.row(value);
    match row.op() {
        Op::LifetimeEnd => {
            Some(Location::new(graph, row.operand(0), graph.row(row.operand(0)).slot_size(), AliasClass::ANY))
        }
        Op::Store | Op::Copy | Op::Move | Op::Fill if row.is_volatile() => None,
        Op::Store => Some(Location::of_access(graph, row)),
        Op::Copy | Op::Move | Op::Fill => Some(Location::of_bulk(graph, row, 0)),
        _ => None,
    }
}

/// Gives `None` if some read's object cannot be told.
fn find_read_slots(graph: &Graph, read: &mut IdSet<Value>) -> Option<()> {
    read.clear();
    for value in graph.values() {
        let addresses = match graph.op(value) {
            Op::Copy | Op::Move => &graph.operands(value)[1..2],
            Op::Load | Op::Call => graph.operands(value),
            _ => continue,
        };
        for &address in addresses {
            object_of(graph, Base::Value(address))?.value().map(|object| read.insert(object));
        }
    }
    Some(())
}
