//! Reads atomic operations and fences.
//!
//! Each may be made stronger than it asks to be: `unordered` is relaxed, a `weak` exchange never fails without cause, and
//! every `syncscope` is the whole system, except on a fence that is only for signals.

use super::cursor::{Parsed, quoted};
use super::extrema::Extremum;
use super::metadata::Attachments;
use super::operations::{Arithmetic, Flags};
use super::reader::{Notes, Reader, Value};
use super::types::Sign::{Signed, Unsigned};
use super::types::{Kind, Ty};
use crate::diag::{Code, Diagnostic};
use crate::hir::{BinaryOp, Builtin, Node, Ordering};

/// What follows the operands of an atomic access.
#[derive(Clone, Copy)]
struct Manner {
    ordering: Ordering,
    is_volatile: bool,
}

impl Reader<'_, '_> {
    fn ordering(&mut self) -> Parsed<Ordering> {
        if self.text.eat_word("syncscope") {
            self.text.skip_parentheses()?;
        }
        let start = self.text;
        Ok(match self.text.word() {
            b"unordered" | b"monotonic" => Ordering::Relaxed,
            b"acquire" => Ordering::Acquire,
            b"release" => Ordering::Release,
            b"acq_rel" => Ordering::AcquireRelease,
            b"seq_cst" => Ordering::Sequential,
            _ => return Err(start.expected("a memory ordering")),
        })
    }

    /// Reads the last ordering of an access to a `ty`, and its alignment.
    fn manner(&mut self, ty: Ty, is_volatile: bool) -> Parsed<Manner> {
        let (ordering, size) = (self.ordering()?, self.types.size(ty));
        match Attachments::read(&mut self.text)?.align {
            // No instruction does this atomically. LLVM leaves it to the locks of libatomic.
            Some(align) if align < size => {
                let message =
                    format!("an atomic access to {size} bytes that are aligned to {align} cannot be imported");
                let error = Diagnostic::error(Code::Unsupported, message);
                Err(self.here().fault(error.with_remedy(format!("align the object to {size} bytes"))))
            }
            _ => Ok(Manner { ordering, is_volatile }),
        }
    }

    /// The built-in takes `operands` and then the ordering.
    fn atomic(&mut self, builtin: Builtin, operands: &[Node], Manner { ordering, is_volatile }: Manner) -> Node {
        let arguments = [operands, &[self.build.ordering(ordering)]].concat();
        let node = self.build.builtin(builtin, &arguments);
        self.note(node, if is_volatile { Notes::VOLATILE } else { Notes::empty() })
    }

    pub fn atomic_load(&mut self, address: Value, ty: Ty, is_volatile: bool) -> Parsed<Value> {
        let (pointer, manner) = (self.typed_pointer(address, ty, Signed), self.manner(ty, is_volatile)?);
        Ok(Value::of(self.atomic(Builtin::AtomicLoad, &[pointer], manner), ty, Signed))
    }

    pub fn atomic_store(&mut self, address: Value, value: Value, is_volatile: bool) -> Parsed<()> {
        let operands = [self.typed_pointer(address, value.ty, Signed), self.node(value, Signed)];
        let manner = self.manner(value.ty, is_volatile)?;
        let node = self.atomic(Builtin::AtomicStore, &operands, manner);
        self.evaluate(node);
        Ok(())
    }

    pub fn fence(&mut self) -> Parsed<()> {
        let is_for_signals = self.text.rest().starts_with(b"syncscope(\"singlethread\")");
        let manner = Manner { ordering: self.ordering()?, is_volatile: false };
        let node = self.atomic(if is_for_signals { Builtin::SignalFence } else { Builtin::Fence }, &[], manner);
        self.evaluate(node);
        Ok(())
    }

    pub fn compiler_barrier(&mut self) {
        let node =
            self.atomic(Builtin::SignalFence, &[], Manner { ordering: Ordering::Sequential, is_volatile: false });
        self.evaluate(node);
    }

    pub fn read_modify_write(&mut self) -> Parsed<Value> {
        let (is_volatile, word) = (self.text.eat_word("volatile"), self.text.word());
        let (address, value) = (self.typed_operand()?, self.next_operand()?);
        let manner = self.manner(value.ty, is_volatile)?;
        if let Some(extremum) = str::from_utf8(word).ok().and_then(Extremum::from_name) {
            let update = |this: &mut Self, old| this.extremum(extremum, Flags::empty(), old, value);
            return self.update_in_a_loop(address, value.ty, manner, update);
        }
        let (builtin, sign) = match word {
            b"fadd" | b"fsub" if value.ty.kind == Kind::Half => {
                let operation = Arithmetic(if word == b"fadd" { BinaryOp::Add } else { BinaryOp::Subtract }, None);
                let update = |this: &mut Self, old| this.rounded_arithmetic(operation, Flags::empty(), old, value);
                return self.update_in_a_loop(address, value.ty, manner, update);
            }
            b"xchg" => (Builtin::AtomicExchange, Signed),
            b"add" | b"fadd" => (Builtin::AtomicAdd, Signed),
            b"sub" | b"fsub" => (Builtin::AtomicSub, Signed),
            b"and" => (Builtin::AtomicAnd, Signed),
            b"nand" => (Builtin::AtomicNand, Signed),
            b"or" => (Builtin::AtomicOr, Signed),
            b"xor" => (Builtin::AtomicXor, Signed),
            b"min" => (Builtin::AtomicMin, Signed),
            b"max" => (Builtin::AtomicMax, Signed),
            b"umin" => (Builtin::AtomicMin, Unsigned),
            b"umax" => (Builtin::AtomicMax, Unsigned),
            _ => return Err(self.here().unsupported(&format!("the atomic operation {}", quoted(word)))),
        };
        let operands = [self.typed_pointer(address, value.ty, sign), self.node(value, sign)];
        Ok(Value::of(self.atomic(builtin, &operands, manner), value.ty, sign))
    }

    /// Replaces the `ty` at `address` with what `update` makes of it, and gives the old value.
    fn update_in_a_loop(
        &mut self,
        address: Value,
        ty: Ty,
        manner: Manner,
        update: impl FnOnce(&mut Self, Value) -> Parsed<Value>,
    ) -> Parsed<Value> {
        let bits = u8::try_from(ty.bits()).ok().filter(|bits| bits.is_power_of_two());
        let integer = Ty::integer(bits.ok_or_else(|| self.here().unsupported("an atomic operation of this size"))?);
        let (address, relaxed) = (self.bind(address), Manner { ordering: Ordering::Relaxed, ..manner });
        let (seen, pointer) = (self.temporary(integer), self.typed_pointer(address, integer, Signed));
        let first = self.atomic(Builtin::AtomicLoad, &[pointer], relaxed);
        self.set_variable(seen, Value::of(first, integer, Signed));
        self.repeat_while(Value::literal(Ty::BOOL, 1), |this| {
            let expected = this.read_variable(seen, integer);
            let new = this.bitcast(expected, ty).and_then(|old| update(this, old))?;
            let desired = this.bitcast(new, integer)?;
            let outcome = this.exchange_if([address, expected, desired], manner.ordering, relaxed)?;
            let outcome = this.bind(outcome);
            let (found, has_stored) = (this.extract(outcome, 0)?, this.extract(outcome, 1)?);
            this.set_variable(seen, found);
            Ok(this.not(has_stored))
        })?;
        let old = self.read_variable(seen, integer);
        self.bitcast(old, ty)
    }

    pub fn compare_exchange(&mut self) -> Parsed<Value> {
        self.text.eat_word("weak");
        let is_volatile = self.text.eat_word("volatile");
        let operands = [self.typed_operand()?, self.next_operand()?, self.next_operand()?];
        let (on_success, on_failure) = (self.ordering()?, self.manner(operands[1].ty, is_volatile)?);
        self.exchange_if(operands, on_success, on_failure)
    }

    fn exchange_if(&mut self, operands: [Value; 3], on_success: Ordering, on_failure: Manner) -> Parsed<Value> {
        let [address, expected, desired] = operands;
        let operands = [
            self.typed_pointer(address, expected.ty, Signed),
            self.node(expected, Signed),
            self.node(desired, Signed),
            self.build.ordering(on_success),
        ];
        let ty = self.types.struct_of(&[expected.ty, Ty::BOOL], self.here())?;
        Ok(Value::of(self.atomic(Builtin::AtomicCompareExchange, &operands, on_failure), ty, Signed))
    }
}
