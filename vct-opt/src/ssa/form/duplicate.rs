//! Copies blocks, and afterwards repairs SSA form for all the copies at once.
//!
//! A copied value becomes a variable that the original and each copy write. One sweep then turns every use outside
//! the defining block into a read. A copy keeps its own phis, so no block both writes a variable and reads it.

use smallvec::SmallVec;
use vct_ir::support::table::{Id, IdSet, List, StampedMap};
use vct_ir::vir::{Block, Link, Op, Pools, Properties, Ty, Value};

use super::{Unset, Variable, Variables};
use crate::ssa::analysis::{Analyses, Base, object_of};
use crate::ssa::graph::Graph;

scratch! {
    pub struct Duplicator {
        /// What each row of the block being copied becomes.
        image: StampedMap<Value, Value>,
        /// For a row that has copies or is one, the first of its line.
        root_of: StampedMap<Value, Value>,
        /// The root, the block of the copy, and what stands for the root there.
        copies: List<(Value, Block, Value)>,
        variable_of: StampedMap<Value, Variable>,
        roots: IdSet<Value>,
    }
}

/// How much code a copy of `block` would add, or `None` if that is over `limit` or it must not be copied.
pub fn cost_of_copy(graph: &Graph, block: Block, limit: u32) -> Option<u32> {
    let mut cost = 0;
    for (index, value) in graph.rows_of(block).enumerate() {
        cost += match graph.op(value) {
            Op::Asm | Op::IndirectJump | Op::StackAllocate => return None,
            Op::Call if graph.heads[value].returns_twice() => return None,
            Op::Call => 4,
            Op::Assume => 0,
            Op::Phi | Op::Offset | Op::Trunc | Op::PtrToInt | Op::IntToPtr | Op::LifetimeStart | Op::LifetimeEnd => 0,
            op => u32::from(!op.has(Properties::ENDS_BLOCK)),
        };
        if cost > limit || index > 64 + 2 * limit as usize {
            return None;
        }
    }
    Some(cost)
}

impl Duplicator {
    /// Makes a copy of `block` and moves `entries`, which are edges into it, to the copy. With `only_exit`, the copy
    /// jumps to that successor instead of choosing.
    pub fn copy_block(&mut self, graph: &mut Graph, block: Block, entries: &[Link], only_exit: Option<usize>) -> Block {
        self.image.clear();
        let copy = graph.add_block();
        let incoming = |graph: &Graph, phi: Value, entry: Link| {
            graph.operands(phi)[graph.successors(entry.block)[entry.index as usize].index as usize]
        };
        let mut phis = SmallVec::<[Value; 8]>::new();
        graph.for_each_phi(block, |graph, phi| {
            let first = incoming(graph, phi, entries[0]);
            let is_fixed = graph.op(first).has(Properties::FLOATS)
                && entries.iter().all(|&entry| incoming(graph, phi, entry) == first);
            let image = if is_fixed { first } else { graph.add_phi(copy, graph.ty(phi)) };
            phis.extend((!is_fixed).then_some(phi));
            self.record(phi, copy, image, !is_fixed);
        });
        for &entry in entries {
            // Each new phi went in front of the one before.
            let mut originals = phis.iter().rev();
            graph.redirect_with(entry, copy, |graph, _| {
                incoming(graph, *originals.next().expect("one for each phi"), entry)
            });
        }
        let (mut value, terminator) = (graph.first_after_phis(block), graph.terminator(block));
        while value != Value::NONE && (value != terminator || only_exit.is_none()) {
            let image = graph.duplicate(value);
            graph.rows.operands_mut(image).iter_mut().for_each(|operand| *operand = self.image_of(*operand));
            graph.place_at_end(image, copy);
            if graph.ty(value) == Ty::VOID {
                self.image.insert(value, image);
            } else {
                self.record(value, copy, image, true);
            }
            value = graph.next(value);
        }
        for exit in only_exit.map_or(0..graph.successors(block).len(), |exit| exit..exit + 1) {
            let target = graph.successors(block)[exit];
            let index =
                if only_exit.is_some() { graph.jump(copy, target.block) } else { graph.add_edge(copy, target.block) };
            graph.copy_phi_operands(target.block, target.index as usize, index, |_, operand| self.image_of(operand));
        }
        copy
    }

    /// What a row of the block that was copied last has become.
    pub fn image_of(&self, value: Value) -> Value {
        self.image.get(value).unwrap_or(value)
    }

    fn record(&mut self, original: Value, block: Block, image: Value, is_new_row: bool) {
        let root = self.root_of.get(original).unwrap_or(original);
        self.root_of.insert(original, root);
        if is_new_row {
            self.root_of.insert(image, root);
        }
        self.image.insert(original, image);
        self.copies.push((root, block, image));
    }

    /// Restores SSA form after any number of copies. It leaves `Forward` operands.
    pub fn repair(&mut self, graph: &mut Graph, analyses: &mut Analyses, variables: &mut Variables, pools: &Pools) {
        let Duplicator { root_of, copies, variable_of, roots, .. } = self;
        if copies.is_empty() {
            return;
        }
        variable_of.clear();
        // With room for every row, the answer never depends on how far the set has grown, which is hard to foresee.
        roots.reset(graph.row_count());
        copies.iter().for_each(|&(root, ..)| _ = roots.insert(root));
        let (mut next, no_root) = (0, graph.terminator(Block::ENTRY));
        while let Some(user) = graph.find_user(next, no_root, |operand| roots.contains(operand)) {
            next = user.index() + 1;
            for index in 0..graph.operands(user).len() {
                let (operand, block) = (graph.operands(user)[index], graph.block_of(user));
                let place = if graph.op(user) == Op::Phi { graph.predecessors(block)[index].block } else { block };
                if roots.contains(operand) && place != graph.block_of(operand) {
                    let variable = variable_of
                        .get(operand)
                        .unwrap_or_else(|| variables.declare(graph.ty(operand), Unset::Undefined));
                    if variable_of.insert(operand, variable) && may_point_into_slot(graph, operand) {
                        graph.note_address_flow();
                    }
                    let value = variables.read(graph, variable, place);
                    graph.rows.operands_mut(user)[index] = value;
                }
            }
        }
        for &(root, block, image) in copies.iter() {
            if let Some(variable) = variable_of.get(root) {
                variables.write(variable, graph.block_of(root), root);
                variables.write(variable, block, image);
            }
        }
        copies.clear();
        root_of.clear();
        variables.resolve(graph, analyses, pools);
    }
}

fn may_point_into_slot(graph: &Graph, value: Value) -> bool {
    let is_slot = |object: Base| object.value().is_some_and(|object| graph.op(object) == Op::Slot);
    object_of(graph, Base::Value(value)).is_none_or(is_slot)
}
