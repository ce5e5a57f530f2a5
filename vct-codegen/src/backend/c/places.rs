//! Names the memory at an address as a variable, a field or an element, where that tells a C compiler nothing new.
//!
//! - Only an offset that is promised to stay in bounds becomes a member or a subscript.
//! - gcc takes a subscript of an array to stay in that array. One that is not constant may be promised only to stay in
//!   the whole object, so an array that is part of an object is first cast to a pointer.
//! - A member is not aligned as C sees it, so an atomic access, which must be, never names one.

use vct_ir::vir::source_types::TypeId;
use vct_ir::vir::{Op, Promises, Row, SymbolId, Ty, Value};

use super::function::Function;
use super::operands::{Binding, Form, Typed, Want};
use super::records::{Goal, Step, Steps};
use super::types::Accessed;
use super::values::folding::Role;
use crate::backend::text::Print;
use crate::put;

#[derive(Clone, Copy)]
enum Root {
    /// The `Slot` or `Address` of a variable that is declared with its type.
    Declared(Value),
    /// An `Index` into such a variable.
    InDeclared(Row),
    /// An `Index` from any other address, to records of this type. With `NONE`, to what is accessed.
    Indexed(Row, TypeId),
    Pointee(Value, TypeId),
    /// A variable that is declared as bytes.
    Symbol(SymbolId, TypeId),
}

pub(super) struct Place<'a> {
    root: Root,
    steps: Steps<'a>,
    /// `NONE` for a scalar that only the access gives a type.
    pub ty: TypeId,
}

impl<'a> Function<'a> {
    fn is_in_bounds(&self, row: Row) -> bool {
        row.promises().contains(Promises::IN_BOUNDS) && !matches!(self.body.op(row.operand(0)), Op::Const | Op::Undef)
    }

    /// The type with which the variable of a `Slot` or an `Address` is declared, unless it is bytes.
    fn declared_type(&self, value: Value) -> Option<TypeId> {
        match self.body.op(value) {
            Op::Slot => self.type_of_area(value),
            Op::Address => self.module.type_of_variable(self.body.row(value).symbol().0),
            _ => None,
        }
    }

    /// `is_open` says that the address is printed as its own expression, and not as a variable.
    fn locate_place(&self, address: Value, mut is_open: bool, goal: Goal) -> Option<Place<'a>> {
        let (body, records) = (self.body, &self.module.records);
        let (mut base, mut offset) = (address, 0_i64);
        while is_open && body.op(base) == Op::Offset && self.is_in_bounds(body.row(base)) {
            offset = offset.checked_add(body.row(base).displacement())?;
            base = body.operand(base, 0);
            is_open = self.scratch.folds[base].role == Role::Folded;
        }
        let row = body.row(base);
        if row.op() == Op::Address {
            offset = offset.checked_add(row.symbol().1)?;
        }
        let is_idle = offset == 0 && matches!(goal, Goal::Record(_));
        let (root, ty) = match (row.op(), self.declared_type(base)) {
            (_, Some(ty)) => (Root::Declared(base), ty),
            (Op::Address, None) => {
                let (symbol, source) = (row.symbol().0, &self.module.program.source_names);
                records.record(source.item(symbol).ty).map(|record| (Root::Symbol(symbol, record), record))?
            }
            (Op::Index, None) if is_open && self.is_in_bounds(row) => {
                // The element may be one past the end, unless something has been added to it or it is being used.
                return self.element(base, offset, goal).filter(|place| !is_idle || place.steps.is_empty());
            }
            (Op::Const | Op::Undef, None) => return None,
            (_, None) => records.record(self.pointee(base)).map(|record| (Root::Pointee(base, record), record))?,
        };
        // Likewise, a pointer may be null.
        self.member(root, ty, offset, goal).filter(|_| !is_idle || matches!(root, Root::Declared(_)))
    }

    fn element(&self, index: Value, offset: i64, goal: Goal) -> Option<Place<'a>> {
        let (row, records) = (self.body.row(index), &self.module.records);
        let has_stride = |&ty: &TypeId| records.size(ty) == u64::from(row.stride());
        let is_start = self.body.op(row.operand(0)) != Op::Address || self.body.row(row.operand(0)).symbol().1 == 0;
        let in_declared = self.declared_type(row.operand(0)).and_then(|array| records.element(array));
        let in_declared = in_declared.filter(|element| is_start && has_stride(element));
        let named = match (in_declared, records.record(self.pointee(index)).filter(has_stride)) {
            (Some(element), _) => self.member(Root::InDeclared(row), element, offset, goal),
            (None, Some(record)) => self.member(Root::Indexed(row, record), record, offset, goal),
            (None, None) => None,
        };
        let is_whole = matches!(goal, Goal::Scalar(ty) if offset == 0 && ty.store_size() == row.stride());
        let root = Root::Indexed(row, TypeId::NONE);
        named.or_else(|| is_whole.then(|| Place { root, steps: Steps::new(), ty: TypeId::NONE }))
    }

    fn member(&self, root: Root, whole: TypeId, offset: i64, goal: Goal) -> Option<Place<'a>> {
        self.module.records.find(whole, offset, goal).map(|(ty, steps)| Place { root, steps, ty })
    }

    /// What a load or a store of a `ty` accesses, if it has a name.
    pub(super) fn accessed_place(&self, access: Row, ty: Ty) -> Option<Place<'a>> {
        let (address, is_plain) = (access.operand(0), !access.is_volatile() && !ty.is_vector() && ty.bits() <= 64);
        let is_open = self.scratch.folds[address].role == Role::Folded;
        is_plain.then(|| self.locate_place(address, is_open, Goal::Scalar(ty)))?
    }

    /// Prints what a load or a store accesses, and gives its type. That is as `is_signed` asks where it is free.
    pub(super) fn accessed(&mut self, access: Row, ty: Ty, is_signed: bool) -> Form {
        let is_signed = is_signed && matches!(ty, Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64);
        let (records, align) = (&self.module.records, access.access().align());
        let typed = |is_signed| if is_signed { Typed::Signed } else { Typed::Held };
        let Some(place) = self.accessed_place(access, ty) else {
            let (address, accessed) = (access.operand(0), Accessed { ty, align, is_signed });
            let is_open = self.scratch.folds[address].role == Role::Folded;
            if is_open
                && !access.is_volatile()
                && ty.bits() <= 64
                && !ty.is_vector()
                && self.has_stride(address, ty.store_size().into())
            {
                self.out.byte(b'*');
                self.step(self.body.row(address), accessed);
            } else {
                put!(self.out, "*(", access.is_volatile().then_some("volatile "), accessed, " *)");
                self.operand_as(address, Want::Pointer, Binding::Unary);
            }
            return Form(Binding::Unary, typed(is_signed));
        };
        self.place(&place, Some(Accessed { ty, align: align.min(ty.store_size().into()), is_signed }));
        let is_member = place.steps.iter().any(|step| matches!(step, Step::Field(_)));
        match records.record(records.pointee(place.ty)).filter(|_| is_member) {
            Some(record) => Form(Binding::Postfix, Typed::Record(record)),
            None => {
                Form(Binding::Postfix, typed(records.scalar(place.ty).map_or(is_signed, |(_, is_signed)| is_signed)))
            }
        }
    }

    /// Prints a row that is an address as a pointer to `record`, if that takes no cast.
    pub(super) fn address_of_record(&mut self, address: Value, record: TypeId) -> Option<Form> {
        let (row, records) = (self.body.row(address), &self.module.records);
        if let Some(place) = self.locate_place(address, true, Goal::Record(record)) {
            self.out.byte(b'&');
            self.place(&place, None);
            return Some(Form(Binding::Unary, Typed::Record(record)));
        }
        self.has_stride(address, records.size(record)).then(|| {
            self.step(row, records.tag(record));
            Form(Binding::Postfix, Typed::Record(record))
        })
    }

    fn has_stride(&self, address: Value, size: u64) -> bool {
        self.body.op(address) == Op::Index && u64::from(self.body.row(address).stride()) == size
    }

    /// Prints an `Index` that may wrap or leave its object.
    fn step(&mut self, index: Row, element: impl Print) {
        put!(self.out, "ELEMENT(", element, ", ");
        self.operand_as(index.operand(0), Want::Pointer, Binding::Choice);
        self.out.put(", ");
        self.widened_by_c(index.operand(1), Want::Assigned);
        self.out.byte(b')');
    }

    /// `scalar` is the type of an element that has no other.
    fn place(&mut self, place: &Place<'_>, scalar: Option<Accessed>) {
        let (records, mut is_pointer) = (&self.module.records, false);
        match place.root {
            Root::Declared(variable) => self.declared(variable),
            Root::InDeclared(index) => {
                self.declared(index.operand(0));
                self.bracketed(index, Want::Either);
            }
            Root::Indexed(index, record) => {
                self.elements(index, record.some(), scalar);
                self.bracketed(index, Want::Signed);
            }
            Root::Pointee(pointer, record) => {
                self.operand_as(pointer, Want::Record(record), Binding::Postfix);
                is_pointer = true;
            }
            Root::Symbol(symbol, record) => {
                put!(self.out, "((", records.tag(record), " *)&", self.module.names.identifier(symbol), ")");
                is_pointer = true;
            }
        }
        for &step in &place.steps {
            match step {
                Step::Field(name) => put!(self.out, if std::mem::take(&mut is_pointer) { "->" } else { "." }, name),
                Step::Element(index) => put!(self.out, "[", index, "]"),
            }
        }
    }

    fn declared(&mut self, variable: Value) {
        match self.body.op(variable) {
            Op::Slot => self.area(variable),
            _ => self.out.put(self.module.names.identifier(self.body.row(variable).symbol().0)),
        }
    }

    /// Prints the base of an `Index` as a pointer to records, or else to scalars.
    fn elements(&mut self, index: Row, record: Option<TypeId>, scalar: Option<Accessed>) {
        let (base, records) = (index.operand(0), &self.module.records);
        let is_open = self.scratch.folds[base].role == Role::Folded;
        let array = self.locate_place(base, is_open, Goal::Array(index.stride()));
        match (record, &array) {
            (Some(record), None) => {
                self.operand_as(base, Want::Record(record), Binding::Postfix);
                return;
            }
            (Some(record), Some(_)) => put!(self.out, "((", records.tag(record), " *)"),
            (None, _) => put!(self.out, "((", scalar, " *)"),
        }
        match array {
            Some(array) => self.place(&array, scalar),
            None => _ = self.operand_as(base, Want::Pointer, Binding::Unary),
        }
        self.out.byte(b')');
    }

    fn bracketed(&mut self, index: Row, want: Want) {
        self.out.byte(b'[');
        self.widened_by_c(index.operand(1), want);
        self.out.byte(b']');
    }

    /// Prints an index without its extension.
    fn widened_by_c(&mut self, index: Value, want: Want) {
        let (row, is_folded) = (self.body.row(index), self.scratch.folds[index].role == Role::Folded);
        match row.op() {
            Op::SExt if is_folded && self.body.ty(row.operand(0)) == Ty::I32 => {
                self.operand_as(row.operand(0), Want::Signed, Binding::Choice)
            }
            Op::ZExt if is_folded && self.body.ty(row.operand(0)) != Ty::BOOL => {
                self.operand_as(row.operand(0), Want::Number, Binding::Choice)
            }
            _ => self.operand_as(index, want, Binding::Choice),
        };
    }
}
