//! Loads, stores and copies.

use vct_ir::vir::{Op, Row, Ty, Value};

use super::super::forms::Form;
use super::super::names::{RAX, RCX, RDI, RSI};
use super::Chooser;
use super::integers::forms_of;
use crate::backend::native::code::{Address, Anchor, Bank, Class, Recipe, Register, RegisterSet, Size, Virtual};

/// A larger argument is copied by one string instruction.
const LARGEST_UNROLLED: u32 = 256;

impl Chooser<'_, '_> {
    #[inline]
    pub(super) fn load_row(&mut self, result: Virtual, ty: Ty, address: Address<Virtual>) {
        if ty != Ty::BOOL {
            return self.load(result, ty, address);
        }
        let byte = self.make(Class::GENERAL, Form::ZeroExtend8.row(Size::Bits32).at(address));
        self.emit(Form::AndImmediate.row(Size::Bits32).first(byte).with_immediate(1).giving(result));
    }

    /// An `i1` comes with the rest of its byte.
    #[inline]
    pub(super) fn load(&mut self, result: Virtual, ty: Ty, address: Address<Virtual>) {
        let row = match (Class::of(ty).bank, Size::of(ty)) {
            (Bank::General, Size::Bits8) => Form::ZeroExtend8.row(Size::Bits32).at(address),
            (Bank::General, Size::Bits16) => Form::ZeroExtend16.row(Size::Bits32).at(address),
            (Bank::General, size) => Form::Load.row(size).at(address),
            (Bank::Vector, size @ (Size::Bits32 | Size::Bits64)) => Form::LoadScalar.row(size).at(address),
            (Bank::Vector, _) if ty == Ty::F80 => {
                let significand = self.make(Class::VECTOR, Form::LoadScalar.row(Size::Bits64).at(address));
                Form::InsertWord.row(Size::Bits32).first(significand).at(address.plus(8)).with_immediate(4)
            }
            (Bank::Vector, size) => Form::LoadVector.row(size).at(address),
        };
        self.emit(row.giving(result));
    }

    pub(super) fn store_row(&mut self, row: Row) {
        let (pointer, value) = (row.operand(0), row.operand(1));
        let update = self.update_in_place(pointer, value).filter(|_| !row.is_volatile());
        let address = self.address(pointer);
        let Some(([_, with_immediate, with_register], operand)) = update else { return self.store(value, address) };
        let size = Size::of(self.body.ty(value));
        let instruction = match self.immediate(operand) {
            Some(immediate) => with_immediate.row(size).with_immediate(immediate),
            None => with_register.row(size).first(self.register(operand)),
        };
        self.emit(instruction.at(address));
    }

    /// If `value` is what is at `pointer` combined with something, the forms that do that, and the something.
    fn update_in_place(&self, pointer: Value, value: Value) -> Option<([Form; 3], Value)> {
        let (op, ty) = (self.body.op(value), self.body.ty(value));
        let forms = forms_of(op).filter(|_| ty.is_int() && ty != Ty::BOOL)?;
        let row = self.foldable(value, op)?;
        let is_old = |index| self.foldable_load(row.operand(index)).is_some_and(|load| load.operand(0) == pointer);
        let other = if is_old(0) { 1 } else { (op != Op::Sub && is_old(1)).then_some(0)? };
        Some((forms, row.operand(other)))
    }

    pub(super) fn store(&mut self, value: Value, address: Address<Virtual>) {
        let (ty, size) = (self.body.ty(value), Size::of(self.body.ty(value)));
        let bits = self.body.constant(value);
        match bits.and_then(|bits| if size < Size::Bits64 { Some(bits as i32) } else { (bits as i64).try_into().ok() })
        {
            Some(immediate) => self.emit(Form::StoreImmediate.row(size).with_immediate(immediate).at(address)),
            None => {
                let register = self.register(value);
                self.store_register(register, ty, address);
            }
        }
    }

    pub(super) fn store_register(&mut self, value: Virtual, ty: Ty, address: Address<Virtual>) {
        let row = match (Class::of(ty).bank, Size::of(ty)) {
            (Bank::General, size) => Form::Store.row(size),
            (Bank::Vector, size @ (Size::Bits32 | Size::Bits64)) => Form::StoreScalar.row(size),
            (Bank::Vector, _) if ty == Ty::F80 => {
                let top =
                    self.make(Class::GENERAL, Form::ExtractWord.row(Size::Bits32).second(value).with_immediate(4));
                self.emit(Form::Store.row(Size::Bits16).first(top).at(address.plus(8)));
                Form::StoreScalar.row(Size::Bits64)
            }
            (Bank::Vector, size) => Form::StoreVector.row(size),
        };
        self.emit(row.first(value).at(address));
    }

    /// The legaliser leaves these only where the C library must not be called.
    pub(super) fn bulk(&mut self, row: Row) {
        let [to, source, size] = [0, 1, 2].map(|index| self.register(row.operand(index)));
        let (form, register) = match row.op() {
            Op::Fill => (Form::FillBytes, RAX),
            Op::Copy => (Form::CopyBytes, RSI),
            _ => (Form::MoveBytes, RSI),
        };
        self.string_instruction(form, &[(to, RDI), (source, register), (size, RCX)]);
    }

    fn string_instruction(&mut self, form: Form, inputs: &[(Virtual, Register)]) {
        let row = self.pinned(form.row(Size::Bits8), inputs, &[], RegisterSet::of(&[RAX, RCX, RSI, RDI]));
        self.emit(row);
    }

    pub(super) fn copy_argument(&mut self, from: Value, size: u32, offset: i32) {
        if size > LARGEST_UNROLLED {
            let to = self.by_recipe(Class::GENERAL, Recipe::Address(Anchor::Outgoing, offset));
            let inputs = [(to, RDI), (self.register(from), RSI), (self.constant(size.into()), RCX)];
            return self.string_instruction(Form::CopyBytes, &inputs);
        }
        let (source, mut done) = (self.address(from), 0);
        for ty in [Ty::F128, Ty::I64, Ty::I32, Ty::I16, Ty::I8] {
            while size - done >= ty.store_size() {
                let piece = self.temporary(Class::of(ty));
                self.load(piece, ty, source.plus(done as i32));
                self.store_register(piece, ty, Address::of(Anchor::Outgoing).plus(offset + done as i32));
                done += ty.store_size();
            }
        }
    }
}
