//! Assigns a large literal without first building all of it on the stack.
//!
//! The operands may read the destination, change it or panic, and must find it as it was. So all of them are evaluated
//! first, in order, and only then is anything written. What has to be held meanwhile is the operands, not the zeros
//! between them, and an operand that is in memory is left there unless something could change it before it is copied.

use vct_ir::hir::tables::{Contents, Definition, Layout, NodeId, TypeKind, View};
use vct_ir::hir::{Builtin, ItemKind, UnaryOp};
use vct_ir::support::table::descend;
use vct_ir::vir::{BranchHint, Op, Ty, Value};

use super::Lowering;
use super::places::{Memory, Sharing};
use super::statements::Destination;

/// Up to this size, a value is built in a temporary, which scalar replacement knows best.
const LARGEST_BUILT_APART: u64 = 256;
/// More small elements than this are held in a temporary, since as values they would only be spilt.
const MOST_HELD_ELEMENTS: usize = 16;
/// In HIR nodes: the largest callee that is read to see whether it can build its result in place.
const LARGEST_SEALED: usize = 256;

/// A part of a literal, before it is evaluated.
#[derive(Clone, Copy)]
enum Part<'a> {
    Zeros,
    Operand(NodeId),
    /// The leading elements of an array.
    Elements(&'a [NodeId]),
}

/// The same after it.
#[derive(Clone, Copy)]
enum Held {
    Zeros,
    Scalar {
        value: Value,
        is_signed: bool,
    },
    /// Memory that stays as it is while the destination is written.
    Apart(Memory),
    /// Memory that may overlap the destination. There is at most one, and it is moved before anything else is written.
    Overlapping(Memory),
    /// An expression that reads nothing.
    Unevaluated(NodeId),
}

#[derive(Clone, Copy)]
struct Placed<T> {
    offset: u64,
    size: u64,
    what: T,
}

impl<'a> Lowering<'a> {
    /// Returns whether `value` is large and made of literals, and so has been assigned.
    pub(super) fn assign_large_literal(&mut self, into: Memory, value: NodeId) -> bool {
        if self.size_of(value) <= LARGEST_BUILT_APART {
            return false;
        }
        match self.body.view(value) {
            View::Elements(_) | View::Record(_) => self.assign_by_parts(into, value),
            View::Cast(same) => self.nested(|this| this.assign_aggregate(into, same)),
            View::Conditional { condition, then, otherwise } => {
                let [first, second, join] = [(); 3].map(|()| self.graph.add_block());
                self.branch_on(condition, BranchHint::empty(), first, second);
                for (block, arm) in [(first, then), (second, otherwise)] {
                    self.block = block;
                    let live_slots = self.lifetimes.count();
                    self.nested(|this| this.assign_aggregate(into, arm));
                    self.end_lifetimes(live_slots);
                    self.jump(join);
                }
                self.block = join;
            }
            // A `defer` runs after the `break` has its value, and must find the destination as it was.
            View::BlockValue { label, body } if !self.holds_defer(body) => {
                self.block_value(Destination::Assigned(into), label, body);
            }
            View::Call { callee, .. } if self.is_sealed(callee) => self.initialize(into, value),
            _ => return false,
        }
        true
    }

    fn holds_defer(&self, node: NodeId) -> bool {
        let view = self.body.view(node);
        let mut holds = matches!(view, View::Defer(_));
        view.for_each_child(|child| holds = holds || descend(|| self.holds_defer(child)));
        holds
    }

    /// Whether a function makes its result from its arguments alone and cannot panic, so that nothing could see the
    /// result half made.
    fn is_sealed(&self, callee: NodeId) -> bool {
        let View::Item(function) = self.body.view(callee) else { return false };
        let module = self.plan.module;
        let Some(Definition { body, contents, references, .. }) = module.definition(function) else { return false };
        let is_pointer = |node| matches!(self.types.kind(body.types[node]), TypeKind::Pointer { .. } | TypeKind::Str);
        let stays_inside = |node| match body.view(node) {
            View::Field { base, .. } | View::Index { base, .. } => !is_pointer(base),
            View::Builtin(builtin, _) => reads_nothing(builtin),
            View::Unary(UnaryOp::Dereference, _) | View::Call { .. } => false,
            _ => true,
        };
        module.head(function).kind == ItemKind::Function
            && !self.plan.program.symbol(self.plan.symbol(function)).linkage.is_replaceable()
            && !contents.contains(Contents::PANIC_SOURCE)
            && body.node_count() <= LARGEST_SEALED
            && references.iter().all(|reference| module.head(reference.item).kind != ItemKind::Global)
            && body.nodes().all(stays_inside)
    }

    fn assign_by_parts(&mut self, into: Memory, literal: NodeId) {
        let mut parts = Vec::new();
        self.split_literal(literal, 0, &mut parts);
        let last_writer = parts.iter().rposition(|part| match part.what {
            Part::Zeros => false,
            Part::Operand(node) => self.may_write(node),
            Part::Elements(elements) => elements.iter().any(|&element| self.may_write(element)),
        });
        let (mut held, mut has_overlap) = (Vec::with_capacity(parts.len()), false);
        for (index, Placed { offset, size, what }) in parts.into_iter().enumerate() {
            let what = match what {
                Part::Zeros => Held::Zeros,
                Part::Elements(elements) => Held::Apart(self.hold_elements(elements, size)),
                Part::Operand(node) => self.hold(node, into, last_writer > Some(index), has_overlap),
            };
            has_overlap |= matches!(what, Held::Overlapping(_));
            held.push(Placed { offset, size, what });
        }
        self.write_parts(into, &held);
    }

    /// Lists the parts in the order of evaluation. Zeros come before whatever is written over them.
    fn split_literal(&self, node: NodeId, offset: u64, parts: &mut Vec<Placed<Part<'a>>>) {
        let (body, ty, size) = (self.body, self.body.types[node], self.size_of(node));
        let is_large = size > LARGEST_BUILT_APART && self.ty(node) == Ty::VOID;
        descend(|| match (body.view(node), self.types.kind(ty)) {
            (View::Cast(same), _) if is_large => self.split_literal(same, offset, parts),
            (View::Record(fields), _) if is_large => {
                if fields.len() < self.types.fields(ty).len() {
                    parts.push(Placed { offset, size, what: Part::Zeros });
                }
                for field in fields {
                    self.split_literal(field.value, offset + self.types.offsets(ty)[field.field as usize], parts);
                }
            }
            (View::Elements(elements), TypeKind::Array { element, .. }) if is_large => {
                let stride = self.types.layout(element).size;
                let given = stride * elements.len() as u64;
                if elements.len() > MOST_HELD_ELEMENTS && stride <= LARGEST_BUILT_APART {
                    parts.push(Placed { offset, size: given, what: Part::Elements(elements) });
                } else {
                    (0..).zip(elements).for_each(|(index, &it)| self.split_literal(it, offset + index * stride, parts));
                }
                parts.push(Placed { offset: offset + given, size: size - given, what: Part::Zeros });
            }
            (View::Elements(elements), _) if is_large => {
                for (&element, &start) in elements.iter().zip(self.types.offsets(ty)) {
                    self.split_literal(element, offset + start, parts);
                }
            }
            _ => parts.push(Placed { offset, size, what: Part::Operand(node) }),
        });
    }

    fn may_write(&self, node: NodeId) -> bool {
        let view = self.body.view(node);
        let mut writes = match view {
            View::Builtin(builtin, _) => !reads_nothing(builtin),
            View::Call { .. } | View::BlockValue { .. } => true,
            _ => false,
        };
        view.for_each_child(|child| writes = writes || descend(|| self.may_write(child)));
        writes
    }

    fn hold_elements(&mut self, elements: &[NodeId], size: u64) -> Memory {
        self.literal_bytes(elements).unwrap_or_else(|| {
            let Layout { size: stride, align } = self.types.layout(self.body.types[elements[0]]);
            let memory = self.temporary(Layout { size, align });
            (0..).zip(elements).for_each(|(index, &element)| self.initialize_part(memory, index * stride, element));
            memory
        })
    }

    /// `may_change` says that a later operand may write to memory.
    fn hold(&mut self, node: NodeId, into: Memory, may_change: bool, has_overlap: bool) -> Held {
        if self.ty(node) != Ty::VOID {
            return Held::Scalar { value: self.value(node), is_signed: self.is_signed(node) };
        }
        if matches!(self.body.view(node), View::Builtin(builtin, _) if reads_nothing(builtin)) {
            return Held::Unevaluated(node);
        }
        let from = self.memory(node);
        if from.is_immutable() {
            return Held::Apart(from);
        }
        if !may_change && !from.is_volatile && self.size_of(node) > LARGEST_BUILT_APART {
            if self.are_different_variables(from, into) {
                return Held::Apart(from);
            } else if !has_overlap {
                return Held::Overlapping(from);
            }
        }
        let copy = self.temporary(self.types.layout(self.body.types[node]));
        self.copy(copy, from, self.size_of(node));
        Held::Apart(copy)
    }

    fn are_different_variables(&self, one: Memory, other: Memory) -> bool {
        let [first, second] = [one, other].map(|memory| {
            let mut address = memory.address;
            while matches!(self.graph.op(address), Op::Offset | Op::Index) {
                address = self.graph.operand(address, 0);
            }
            let is_variable =
                memory.sharing == Sharing::Named && matches!(self.graph.op(address), Op::Slot | Op::Address);
            if is_variable { address } else { Value::NONE }
        });
        first != second && first != Value::NONE && second != Value::NONE
    }

    fn write_parts(&mut self, into: Memory, parts: &[Placed<Held>]) {
        let mut moved = 0..0;
        for part in parts {
            if let Held::Overlapping(from) = part.what {
                let to = self.part(into, part.offset);
                self.transfer(Op::Move, to, from, part.size);
                moved = part.offset..part.offset + part.size;
            }
        }
        for &Placed { offset, size, what } in parts.iter().filter(|part| part.size > 0) {
            let to = self.part(into, offset);
            match what {
                Held::Zeros if offset <= moved.start && moved.end <= offset + size && !moved.is_empty() => {
                    self.clear(to, moved.start - offset);
                    let rest = self.part(into, moved.end);
                    self.clear(rest, offset + size - moved.end);
                }
                Held::Zeros => self.clear(to, size),
                Held::Scalar { value, is_signed } => self.store(to, value, is_signed),
                Held::Apart(from) => self.copy(to, from, size),
                Held::Overlapping(_) => {}
                Held::Unevaluated(node) => self.initialize(to, node),
            }
        }
    }
}

pub(super) fn reads_nothing(builtin: Builtin) -> bool {
    matches!(builtin, Builtin::Zero | Builtin::Undefined | Builtin::Bytes)
}
