//! Atomic operations. VIR has them only for integers, and has no arithmetic but the integer kind in them.

use vct_ir::hir::tables::{NodeId, View};
use vct_ir::hir::{Builtin, Ordering};
use vct_ir::vir::{BranchHint, Domain, MemoryFlags, Op, Predicate, Row, Ty, Update, Value};

use super::Lowering;
use super::numbers::opcode_of;
use super::places::Memory;
use crate::ssa::form::Unset;

/// The integer that stands for a scalar in an atomic operation.
fn integer_type(ty: Ty) -> Ty {
    Ty::int(ty.bits().max(8))
}

impl Lowering<'_> {
    fn ordering(&self, node: NodeId) -> Ordering {
        match self.body.view(node) {
            View::Ordering(ordering) => ordering,
            _ => unreachable!("the builder checked the ordering"),
        }
    }

    pub(super) fn fence(&mut self, op: Op, ordering: NodeId) {
        let ordering = self.ordering(ordering);
        if ordering != Ordering::Relaxed {
            self.emit(Row::new(op, Ty::VOID, []).with_flags(MemoryFlags::for_atomic(ordering, Ordering::Relaxed)));
        }
    }

    fn as_integer(&mut self, value: Value) -> Value {
        match self.graph.ty(value) {
            Ty::BOOL => self.resize(value, Ty::I8, false),
            ty => self.reinterpret(value, integer_type(ty)),
        }
    }

    fn as_scalar(&mut self, integer: Value, ty: Ty) -> Value {
        if ty == Ty::BOOL { self.resize(integer, ty, false) } else { self.reinterpret(integer, ty) }
    }

    pub(super) fn atomic(&mut self, node: NodeId, builtin: Builtin, arguments: &[NodeId], into: Memory) -> Value {
        let last = self.ordering(arguments[arguments.len() - 1]);
        let volatility = self.accessed_by(Memory::NOWHERE, node).flags();
        let (address, flags) =
            (self.value(arguments[0]), MemoryFlags::for_atomic(last, Ordering::Relaxed) | volatility);
        if builtin == Builtin::AtomicLoad {
            let integer = self.emit(Row::new(Op::AtomicLoad, integer_type(self.ty(node)), [address]).with_flags(flags));
            return self.as_scalar(integer, self.ty(node));
        }
        let (operand, ty, domain) = (self.value(arguments[1]), self.ty(arguments[1]), self.domain(arguments[1]));
        let update = match builtin {
            Builtin::AtomicStore => {
                let integer = self.as_integer(operand);
                return self.emit(Row::new(Op::AtomicStore, Ty::VOID, [address, integer]).with_flags(flags));
            }
            Builtin::AtomicCompareExchange => {
                let (new, flags) =
                    (self.value(arguments[2]), MemoryFlags::for_atomic(self.ordering(arguments[3]), last));
                let expected = self.as_integer(operand);
                let (old, has_stored) = self.compare_exchange(address, expected, new, flags | volatility);
                let old = self.as_scalar(old, ty);
                self.store_with_flag(node, into, old, has_stored);
                return Value::NONE;
            }
            Builtin::AtomicExchange => Update::Exchange,
            Builtin::AtomicAdd if domain != Domain::Float => Update::Add,
            Builtin::AtomicSub if domain != Domain::Float => Update::Sub,
            Builtin::AtomicAnd => Update::And,
            Builtin::AtomicOr => Update::Or,
            Builtin::AtomicXor => Update::Xor,
            Builtin::AtomicNand => Update::Nand,
            _ => return self.update_in_a_loop(address, opcode_of(builtin, domain), operand, flags),
        };
        let integer = self.as_integer(operand);
        let row = Row::atomic_update(integer_type(ty), address, integer, update);
        let old = self.emit(row.with_flags(flags));
        self.as_scalar(old, ty)
    }

    /// Gives the old integer, and whether `new` was stored.
    pub(super) fn compare_exchange(
        &mut self,
        address: Value,
        expected: Value,
        new: Value,
        flags: MemoryFlags,
    ) -> (Value, Value) {
        let new = self.as_integer(new);
        let old =
            self.emit(Row::new(Op::CompareExchange, self.graph.ty(new), [address, expected, new]).with_flags(flags));
        (old, self.compare(Predicate::EQ, old, expected))
    }

    fn update_in_a_loop(&mut self, address: Value, op: Op, operand: Value, flags: MemoryFlags) -> Value {
        let ty = self.graph.ty(operand);
        let (seen, relaxed) = (self.variables.declare(integer_type(ty), Unset::Undefined), Ordering::Relaxed);
        let load =
            Row::new(Op::AtomicLoad, integer_type(ty), [address]).with_flags(MemoryFlags::for_atomic(relaxed, relaxed));
        let first = self.emit(load);
        self.write(seen, first);
        let (attempt, done) = (self.graph.add_block(), self.graph.add_block());
        self.fall_into(attempt);
        let expected = self.read(seen);
        let old = self.as_scalar(expected, ty);
        let new = self.apply(op, [old, operand]);
        let (found, has_stored) = self.compare_exchange(address, expected, new, flags);
        self.write(seen, found);
        self.branch(has_stored, BranchHint::LIKELY, done, attempt);
        self.block = done;
        old
    }
}
