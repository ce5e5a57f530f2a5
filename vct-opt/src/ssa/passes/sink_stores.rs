//! Makes one store of those that end every way into a block, if they are to one address.
//!
//! The arms of the choice then only work out a value, so they can become a select, or lanes of a vector.

use smallvec::SmallVec;
use vct_ir::vir::{Block, Op, Operands, Properties, Value};

use crate::ssa::graph::Graph;

const MOST_WAYS: usize = 4;
/// How many rows deep each arm may work the address out for itself.
const ADDRESS_DEPTH: u32 = 3;

pub fn sink_stores(graph: &mut Graph, join: Block) -> Option<()> {
    let ways = Some(graph.predecessors(join)).filter(|ways| (2..=MOST_WAYS).contains(&ways.len()))?;
    let last_of = |block| {
        let jump = Some(graph.terminator(block)).filter(|&jump| graph.op(jump) == Op::Jump)?;
        graph.previous(jump).some().filter(|&row| graph.op(row) == Op::Store && !graph.heads[row].is_volatile())
    };
    let stores: SmallVec<[Value; MOST_WAYS]> = ways.iter().map(|way| last_of(way.block)).collect::<Option<_>>()?;
    let first = graph.row(stores[0]);
    let ty = graph.ty(first.operand(1));
    let is_alike = |&store: &Value| {
        let row = graph.row(store);
        (row.access(), graph.ty(row.operand(1))) == (first.access(), ty)
            && is_same(graph, join, [first.operand(0), row.operand(0)], ADDRESS_DEPTH)
    };
    stores[1..].iter().all(is_alike).then_some(())?;
    let (phi, position) = (graph.add_phi(join, ty), graph.first_after_phis(join));
    let addresses: SmallVec<[Value; MOST_WAYS]> = stores.iter().map(|&store| graph.operand(store, 0)).collect();
    graph.origin = graph.origins[stores[0]];
    let address = remake(graph, &addresses, position);
    graph.insert_before(position, first.with_operand(0, address).with_operand(1, phi));
    for (index, store) in stores.into_iter().enumerate() {
        graph.rows.operands_mut(phi)[index] = graph.operand(store, 1);
        graph.remove(store);
    }
    graph.note_address_flow();
    Some(())
}

/// A row of the join itself is met only round a loop, and has another value by the time that the store would be made.
fn is_same(graph: &Graph, join: Block, pair: [Value; 2], depth: u32) -> bool {
    let [one, other] = pair.map(|value| graph.row(value));
    match one.head.operands() {
        _ if pair[0] == pair[1] => graph.block_of(pair[0]) != join,
        Operands::Fixed(count) if depth > 0 && one.op().has(Properties::PURE) => {
            one.with_operands(count, |_| Value::NONE) == other.with_operands(count, |_| Value::NONE)
                && (0..count.into())
                    .all(|index| is_same(graph, join, [one, other].map(|row| row.operand(index)), depth - 1))
        }
        Operands::Fixed(_) | Operands::Pooled => false,
    }
}

/// One value before `position` that stands for equal ones of each arm.
fn remake(graph: &mut Graph, equals: &[Value], position: Value) -> Value {
    if equals.iter().all(|&value| value == equals[0]) {
        return equals[0];
    }
    let row = (0..graph.operands(equals[0]).len()).fold(graph.row(equals[0]), |row, index| {
        let operands: SmallVec<[Value; MOST_WAYS]> = equals.iter().map(|&value| graph.operand(value, index)).collect();
        row.with_operand(index, remake(graph, &operands, position))
    });
    graph.insert_before(position, row)
}
