//! Arithmetic on `f80`.
//!
//! Such a value lives in a vector register, where it is moved, spilled and chosen like any other. It is on the x87 stack
//! only within the instructions of one row, and gets there through the frame. So nothing has to allocate that stack.

use vct_ir::vir::{Op, Row, Ty, Value};

use super::super::forms::Form;
use super::Chooser;
use crate::backend::native::code::{Address, Anchor, Size, Virtual};

/// The bits of the control word that make it round towards zero.
const TRUNCATE: i32 = 0xc00;

fn load_form(ty: Ty) -> Form {
    match ty {
        Ty::F32 => Form::LoadX87Single,
        Ty::F64 => Form::LoadX87Double,
        Ty::F80 => Form::LoadX87,
        _ => Form::LoadX87Integer,
    }
}

impl Chooser<'_, '_> {
    fn transit(&mut self) -> Address<Virtual> {
        let area = self.transit_area.unwrap_or_else(|| self.new_object(16, 8));
        Address::of(Anchor::Object(*self.transit_area.insert(area)))
    }

    fn on_x87(&mut self, form: Form, address: Address<Virtual>) {
        self.emit(form.row(Size::Bits64).at(address));
    }

    pub(super) fn push_register(&mut self, value: Virtual, ty: Ty) {
        let transit = self.transit();
        self.store_register(value, ty, transit);
        self.on_x87(load_form(ty), transit);
    }

    /// Pushes floats in order. No call may come between two pushes, so it first asks for all that it needs.
    fn push<const N: usize>(&mut self, values: [Value; N]) {
        let sources = values.map(|value| match (self.foldable_load(value), self.body.op(value)) {
            (Some(load), _) => Ok(self.address(load.operand(0))),
            (_, Op::WideConst) => {
                let bytes = &self.subject.program.pools.bytes[self.body.row(value).bytes()];
                Ok(Address::of(Anchor::Literals).plus(self.literal(bytes)))
            }
            _ => Err(self.register(value)),
        });
        for (value, source) in values.into_iter().zip(sources) {
            match source {
                Ok(address) => self.on_x87(load_form(self.body.ty(value)), address),
                Err(register) => self.push_register(register, self.body.ty(value)),
            }
        }
    }

    /// `result` may be absent.
    pub(super) fn pop(&mut self, result: Virtual, ty: Ty) {
        if result == Virtual::NONE {
            return self.emit(Form::DropX87.row(Size::Bits64));
        }
        let form = match ty {
            Ty::F32 => Form::StoreX87Single,
            Ty::F64 => Form::StoreX87Double,
            _ => Form::StoreX87,
        };
        let transit = self.transit();
        self.on_x87(form, transit);
        self.load(result, ty, transit);
    }

    pub(super) fn x87_arithmetic(&mut self, result: Virtual, row: Row) {
        let form = match row.op() {
            Op::FAdd => Form::AddX87,
            Op::FSub => Form::SubX87,
            Op::FMul => Form::MultiplyX87,
            Op::FDiv => Form::DivideX87,
            _ => Form::RootX87,
        };
        if row.op() == Op::Sqrt {
            self.push([row.operand(0)])
        } else {
            self.push([row.operand(0), row.operand(1)])
        }
        self.emit(form.row(Size::Bits64));
        self.pop(result, Ty::F80);
    }

    pub(super) fn compare_x87(&mut self, left: Value, right: Value) {
        self.push([right, left]);
        [Form::CompareX87, Form::DropX87].into_iter().for_each(|form| self.emit(form.row(Size::Bits64)));
    }

    pub(super) fn x87_conversion(&mut self, result: Virtual, row: Row) {
        if row.op() == Op::SToF {
            let integer = self.extended(row.operand(0), true, Size::Bits64);
            self.push_register(integer, Ty::I64);
        } else {
            self.push([row.operand(0)]);
        }
        if row.op() != Op::FToS {
            return self.pop(result, row.ty());
        }
        let integer = self.transit();
        let [usual, truncating] = [8, 10].map(|offset| integer.plus(offset));
        [usual, truncating].into_iter().for_each(|word| self.on_x87(Form::StoreX87Control, word));
        self.emit(Form::OrImmediate.row(Size::Bits16).with_immediate(TRUNCATE).at(truncating));
        self.on_x87(Form::LoadX87Control, truncating);
        self.on_x87(Form::StoreX87Integer, integer);
        self.on_x87(Form::LoadX87Control, usual);
        self.load(result, row.ty(), integer);
    }
}
