//! Prints the operations that are one of C's operators or conversions, and so may have expressions as operands.

use vct_ir::vir::{Op, Predicate, Promises, Row, Ty, Value};

use super::arithmetic::{comparison, is_signed_arithmetic};
use super::function::Function;
use super::literals::Plus;
use super::operands::{Binding, Form, Typed, Want};
use super::template::mask;
use super::types::{Held, has_spare_bits, storage_bits, working_bits};
use super::values::folding::Role;
use crate::put;

/// The operator for an opcode, if it is binary and has a compound assignment, and how it binds.
pub(super) fn binary_operator(op: Op) -> Option<(&'static str, Binding)> {
    Some(match op {
        Op::Add | Op::FAdd => (" + ", Binding::Sum),
        Op::Sub | Op::FSub => (" - ", Binding::Sum),
        Op::Mul | Op::FMul => (" * ", Binding::Product),
        Op::UDiv | Op::SDiv | Op::FDiv => (" / ", Binding::Product),
        Op::URem | Op::SRem => (" % ", Binding::Product),
        Op::And => (" & ", Binding::Bitwise),
        Op::Or => (" | ", Binding::Bitwise),
        Op::Xor => (" ^ ", Binding::Bitwise),
        Op::Shl => (" << ", Binding::Shift),
        Op::LShr | Op::AShr => (" >> ", Binding::Shift),
        _ => return None,
    })
}

impl Function<'_> {
    /// `ty` is that of the first operand, or of its lanes.
    pub(super) fn operator(&mut self, row: Row, ty: Ty, is_never_poison: bool) -> Option<Form> {
        let (start, first, to) = (self.out.len(), row.operand(0), row.ty().lane());
        Some(match row.op() {
            Op::Xor if ty == Ty::BOOL && self.body.constant(row.operand(1)) == Some(1) => self.truth(first, true),
            Op::Compare => self.compare(row, row.predicate()),
            Op::Offset | Op::Index => self.address(row),
            Op::Select => self.choose(row),
            Op::FNeg => {
                self.out.byte(b'-');
                self.operand(first);
                Form(Binding::Sign, Typed::Held)
            }
            Op::Freeze => {
                self.operand(first);
                Form(Binding::Unary, Typed::Held)
            }
            Op::ZExt => {
                self.operand_as(first, Want::Number, Binding::Unary);
                Form(Binding::Unary, Typed::Number)
            }
            Op::SExt => {
                self.operand_as(first, Want::Signed, Binding::Unary);
                Form(Binding::Unary, Typed::Convertible)
            }
            Op::Trunc if has_spare_bits(to) => {
                self.operand_as(first, Want::Held, Binding::Unary);
                Form(
                    Binding::Unary,
                    if working_bits(ty) == working_bits(to) { Typed::Held } else { Typed::Convertible },
                )
            }
            // An explicit cast keeps the compilers from warning that a constant changes.
            Op::Trunc => {
                put!(self.out, "(", Held(to), ")");
                self.operand_as(first, Want::Assigned, Binding::Unary);
                Form(Binding::Unary, Typed::Held)
            }
            Op::FResize | Op::UToF | Op::SToF => {
                put!(self.out, "(", Held(to), ")");
                self.operand_as(first, if row.op() == Op::SToF { Want::Signed } else { Want::Held }, Binding::Unary);
                Form(Binding::Unary, Typed::Held)
            }
            Op::PtrToInt => {
                self.pointer_as_integer(first);
                Form(Binding::Unary, if to == self.address_type() { Typed::Held } else { Typed::Number })
            }
            Op::IntToPtr => {
                self.operand(first);
                self.pointer_from_integer(start, Binding::Unary)
            }
            op => self.binary(row, ty, binary_operator(op)?, is_signed_arithmetic(row, is_never_poison)),
        })
    }

    fn binary(&mut self, row: Row, ty: Ty, (operator, binding): (&str, Binding), cannot_overflow: bool) -> Form {
        let (op, left, right) = (row.op(), row.operand(0), row.operand(1));
        if op == Op::Shl
            && cannot_overflow
            && let Some(count @ ..31) = self.body.constant(right)
        {
            // C does not let a negative number be shifted left.
            self.operand_as(left, Want::Signed, Binding::Product);
            put!(self.out, " * ", 1u32 << count);
            return Form(Binding::Product, Typed::Signed);
        }
        let want = match op {
            Op::SDiv | Op::SRem | Op::AShr => Want::Signed,
            Op::Add | Op::Sub | Op::Mul if cannot_overflow => Want::Signed,
            Op::And | Op::Or | Op::Xor => Want::Either,
            _ => Want::Held,
        };
        let is_chain = self.scratch.folds[left].role == Role::Folded && self.body.op(left) == op;
        // C would promote both to `int`, which the result may not fit.
        let is_widened = matches!(op, Op::Mul | Op::Shl) && storage_bits(ty) < 32;
        let (least_left, least_right) = match binding {
            Binding::Sum => (Binding::Sum, Binding::Product),
            Binding::Product if !is_widened => (Binding::Product, Binding::Sign),
            Binding::Bitwise if is_chain && ty != Ty::BOOL && !has_spare_bits(ty) => (Binding::Bitwise, Binding::Unary),
            _ => (Binding::Unary, Binding::Unary),
        };
        self.out.put(is_widened.then_some("(u32)"));
        let is_signed = self.operand_as(left, want, least_left) == Typed::Signed;
        let subtrahend =
            self.body.constant(right).filter(|_| op == Op::Add).map(|bits| bits.wrapping_neg() & ty.mask());
        let subtrahend =
            subtrahend.filter(|&number| ty.bits() > 1 && (1..1 << (ty.bits().min(32) - 1)).contains(&number));
        self.out.put(if subtrahend.is_some() { " - " } else { operator });
        if let Some(number) = subtrahend {
            self.out.put(number);
        } else if binding == Binding::Shift {
            self.shift_count(right);
        } else {
            let is_small = self.body.constant(right).is_some() && ty.is_int();
            let want = if is_signed { Want::SignedPartner } else { Want::Partner };
            self.operand_as(right, want, if is_small { Binding::Sign } else { least_right });
        }
        let may_carry = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl) && ty.is_int() && ty.bits() < 32;
        Form(
            binding,
            if is_signed {
                Typed::Signed
            } else if may_carry {
                Typed::Convertible
            } else {
                Typed::Held
            },
        )
    }

    pub(super) fn shift_count(&mut self, count: Value) {
        let largest = working_bits(self.body.ty(count)) - 1;
        match self.body.constant(count) {
            Some(count) => self.out.put(count as u32 & largest),
            None => {
                self.out.byte(b'(');
                self.operand_as(count, Want::Assigned, Binding::Unary);
                put!(self.out, " & ", largest, ")");
            }
        }
    }

    /// Prints a bit or its opposite, as zero or one.
    pub(super) fn truth(&mut self, bit: Value, is_negated: bool) -> Form {
        let (start, row) = (self.out.len(), self.body.row(bit));
        match row.op() {
            _ if self.scratch.folds[bit].role != Role::Folded => _ = self.operand_as(bit, Want::Number, Binding::Unary),
            Op::Compare => {
                return self.compare(row, if is_negated { row.predicate().inverted() } else { row.predicate() });
            }
            Op::Xor if self.body.constant(row.operand(1)) == Some(1) => return self.truth(row.operand(0), !is_negated),
            _ => {
                let form = self.expression(bit, Want::Number);
                let form = self.convert(start, form, Ty::BOOL, Want::Number);
                if !is_negated {
                    return form;
                }
                self.bind(start, form.0, Binding::Unary);
            }
        }
        if !is_negated {
            return Form(Binding::Unary, Typed::Held);
        }
        let end = self.out.len();
        self.out.byte(b'!');
        self.out.move_back(end, start);
        Form(Binding::Sign, Typed::Held)
    }

    fn compare(&mut self, row: Row, predicate: Predicate) -> Form {
        let (left, right, ty) = (row.operand(0), row.operand(1), self.body.ty(row.operand(0)).lane());
        let least = if ty == Ty::BOOL { Binding::Unary } else { Binding::Shift };
        // C orders only pointers into one object.
        if ty.is_pointer() && !predicate.is_equality() {
            for (value, after) in [(left, comparison(predicate)), (right, "")] {
                put!(self.out, "(", if predicate.is_signed() { "s" } else { "u" }, self.address_type().bits(), ")");
                self.operand_as(value, Want::Pointer, Binding::Unary);
                self.out.put(after);
            }
            return Form(Binding::Comparison, Typed::Held);
        }
        let is_unsigned = !predicate.is_signed() && !predicate.is_equality();
        let want = if is_unsigned {
            Want::Number
        } else if predicate.is_signed() {
            Want::Signed
        } else {
            Want::Either
        };
        let typed = self.operand_as(left, want, least);
        self.out.put(comparison(predicate));
        let want = match typed {
            _ if is_unsigned => Want::Number,
            Typed::Signed => Want::SignedPartner,
            Typed::Record(record) => Want::Record(record),
            _ => Want::Partner,
        };
        self.operand_as(right, want, least);
        Form(Binding::Comparison, Typed::Held)
    }

    fn choose(&mut self, row: Row) -> Form {
        let (start, [then, otherwise]) = (self.out.len(), [1, 2].map(|index| row.operand(index)));
        let condition = self.truth(row.operand(0), false);
        self.bind(start, condition.0, Binding::Comparison);
        let is_literal = |value| self.body.constant(value).is_some() && row.ty().is_int();
        let is_signed = |value| matches!(row.ty(), Ty::I32 | Ty::I64) && self.is_spelt_signed(value);
        let (wants, typed) = match (is_literal(then), is_literal(otherwise)) {
            (true, true) => ([Want::Number; 2], Typed::Number),
            (true, false) if is_signed(otherwise) => ([Want::SignedPartner, Want::Signed], Typed::Signed),
            (false, _) if is_signed(then) => ([Want::Signed, Want::SignedPartner], Typed::Signed),
            (true, false) => ([Want::Partner, Want::Held], Typed::Held),
            (false, _) => ([Want::Held, Want::Partner], Typed::Held),
        };
        self.out.put(" ? ");
        self.operand_as(then, wants[0], Binding::Shift);
        self.out.put(" : ");
        self.operand_as(otherwise, wants[1], Binding::Shift);
        Form(Binding::Choice, typed)
    }

    pub(super) fn pointer_as_integer(&mut self, pointer: Value) {
        let row = self.body.row(pointer);
        let is_integer = self.scratch.folds[pointer].role == Role::Folded
            && matches!(row.op(), Op::Offset | Op::Index)
            && !row.promises().contains(Promises::IN_BOUNDS);
        if !is_integer {
            put!(self.out, "(", Held(self.address_type()), ")");
        }
        self.operand_as(pointer, Want::Pointer, Binding::Unary);
    }

    /// An address that may leave its object is computed on integers.
    fn address(&mut self, row: Row) -> Form {
        let (start, base) = (self.out.len(), row.operand(0));
        let is_in_bounds = row.promises().contains(Promises::IN_BOUNDS) && self.body.op(base) != Op::Const;
        match is_in_bounds {
            true => _ = self.operand_as(base, Want::Held, Binding::Sum),
            false => self.pointer_as_integer(base),
        }
        if row.op() == Op::Offset {
            self.out.put(Plus(row.displacement()));
        } else {
            self.out.put(" + ");
            self.bytes_of_steps(row.operand(1), row.stride().into(), is_in_bounds);
        }
        if is_in_bounds { Form(Binding::Sum, Typed::Held) } else { self.pointer_from_integer(start, Binding::Sum) }
    }

    /// The product wraps, so it is unsigned. Pointer arithmetic must still see its sign.
    fn bytes_of_steps(&mut self, index: Value, stride: u64, is_signed: bool) {
        if stride == 1 {
            self.operand_as(index, if is_signed { Want::Signed } else { Want::Either }, Binding::Product);
            return;
        }
        self.out.put(is_signed.then_some("(s64)("));
        self.operand_as(index, Want::Held, Binding::Product);
        put!(self.out, " * ", stride, is_signed.then_some(")"));
    }

    /// Clears the spare bits of what has been printed from `start` on.
    pub(super) fn masked(&mut self, start: usize, form: Form, ty: Ty) -> Form {
        self.bind(start, form.0, Binding::Unary);
        self.out.put(" & ");
        match ty.bits() {
            ..32 => self.out.put(ty.mask()),
            _ => self.out.put(mask(ty)),
        }
        Form(Binding::Bitwise, if form.1 == Typed::Held { Typed::Held } else { Typed::Number })
    }
}
