//! Loads, stores and copies.

use vct_ir::vir::{Op, Row, Ty, Value};

use super::super::forms::Form;
use super::super::names::UNPAIRED;
use super::operands::AND;
use super::{Chooser, LONG, WORD};
use crate::backend::native::code::{Class, Inst, Size, Virtual};

/// An `i1` comes with the rest of its byte.
pub(super) fn load(ty: Ty) -> Inst<Virtual> {
    if Class::of(ty) == Class::GENERAL { Form::Load } else { Form::LoadVector }.row(Size::of(ty))
}

pub(super) fn store(ty: Ty) -> Inst<Virtual> {
    if Class::of(ty) == Class::GENERAL { Form::Store } else { Form::StoreVector }.row(Size::of(ty))
}

impl Chooser<'_, '_> {
    /// `stands_alone` is for an access that others may watch.
    fn access_row(&mut self, access: Inst<Virtual>, pointer: Value, stands_alone: bool) -> Inst<Virtual> {
        let access = self.accessing(access, pointer);
        if stands_alone && access.address().index == Virtual::NONE { access.modified(UNPAIRED, 0) } else { access }
    }

    #[inline]
    pub(super) fn load_row(&mut self, row: Row, stands_alone: bool) -> Inst<Virtual> {
        let access = self.access_row(load(row.ty()), row.operand(0), stands_alone);
        if row.ty() != Ty::BOOL {
            return access;
        }
        let byte = self.general(access);
        self.with_mask(AND, WORD, byte, 1)
    }

    pub(super) fn store_row(&mut self, row: Row, stands_alone: bool) {
        let store = self.store(row.operand(1));
        let store = self.access_row(store, row.operand(0), stands_alone);
        self.emit(store);
    }

    /// It lacks only its address. A constant float need not pass through a vector register.
    pub(super) fn store(&mut self, value: Value) -> Inst<Virtual> {
        let ty = self.body.ty(value);
        match self.body.constant(value) {
            Some(0) => Form::Store.row(Size::of(ty)),
            Some(bits) if ty.is_float() => Form::Store.row(Size::of(ty)).first(self.constant(bits)),
            _ => store(ty).first(self.register(value)),
        }
    }

    /// The legaliser leaves these only where the C library must not be called.
    pub(super) fn bulk(&mut self, row: Row) {
        let form = match row.op() {
            Op::Fill => Form::FillInLoop,
            Op::Copy => Form::CopyInLoop,
            _ => Form::MoveInLoop,
        };
        let instruction = self.on_operands(form.row(LONG), row).third(self.register(row.operand(2)));
        self.emit(instruction);
    }
}
