//! Guesses the source's type of what each pointer points to. A wrong guess only gives a field an unhelpful name.

use vct_ir::support::table::Id;
use vct_ir::vir::source_names::Carries;
use vct_ir::vir::source_types::TypeId;
use vct_ir::vir::{Op, SymbolId, Value};

use crate::backend::c::Module;
use crate::backend::c::function::Function;
use crate::backend::c::records::Goal;

impl Module<'_> {
    /// What a parameter of a function points to, or `NONE`.
    pub(in crate::backend::c) fn pointee_of_parameter(&self, function: SymbolId, index: usize) -> TypeId {
        let parameter = self.program.source_names.of_parameter(function, index);
        match parameter.carries {
            Carries::Value => self.records.pointee(parameter.local.ty),
            Carries::Address => parameter.local.ty,
            Carries::Piece => TypeId::NONE,
        }
    }
}

impl Function<'_> {
    /// `NONE` if there is no guess.
    #[inline]
    pub(in crate::backend::c) fn pointee(&self, pointer: Value) -> TypeId {
        self.scratch.pointees.get(pointer.index()).copied().unwrap_or(TypeId::NONE)
    }

    pub(in crate::backend::c) fn guess_pointees(&mut self) {
        let (body, source) = (self.body, &self.module.program.source_names);
        self.scratch.pointees.clear();
        if self.module.records.is_empty() {
            return;
        }
        self.scratch.pointees.resize(body.row_count(), TypeId::NONE);
        for (slot, index) in self.copies_of_parameters() {
            self.scratch.pointees[slot.index()] = source.of_parameter(self.symbol, index).local.ty;
        }
        for value in body.values().filter(|&value| body.ty(value).is_pointer()) {
            let stated = || self.module.records.pointee(self.source_of(value).ty);
            self.scratch.pointees[value.index()] =
                self.derive_pointee(value).and_then(TypeId::some).unwrap_or_else(stated);
        }
    }

    fn derive_pointee(&self, value: Value) -> Option<TypeId> {
        let (body, row, records) = (self.body, self.body.row(value), &self.module.records);
        let source = &self.module.program.source_names;
        let within = |pointee, offset, goal| records.find(pointee, offset, goal).map(|(found, _)| found);
        match row.op() {
            Op::Parameter => Some(self.module.pointee_of_parameter(self.symbol, row.number())),
            // A slot that was inlined has the origin of the call.
            Op::Slot => (self.pointee(value).some().or(source.of_storage(body.origins[value]).ty.some()))
                .filter(|&ty| records.size(ty) == u64::from(row.slot_size())),
            Op::Address => within(source.item(row.symbol().0).ty, row.symbol().1, Goal::Anything),
            Op::Offset => {
                let pointee = self.pointee(row.operand(0)).some()?;
                let is_neighbour = row.displacement().unsigned_abs().checked_rem(records.size(pointee)) == Some(0);
                if is_neighbour { Some(pointee) } else { within(pointee, row.displacement(), Goal::Anything) }
            }
            Op::Index => within(self.pointee(row.operand(0)), 0, Goal::Element(row.stride())),
            Op::Load => Some(records.pointee(self.accessed_place(row, row.ty())?.ty)),
            Op::Call => Some(records.pointee(source.item(body.callee(value)?).ty)),
            Op::Result if row.result_index() == 0 && body.op(row.operand(0)) == Op::Call => {
                Some(records.pointee(source.item(body.callee(row.operand(0))?).ty))
            }
            Op::Phi | Op::Select | Op::Freeze => body.operands(value).iter().find_map(|&it| self.pointee(it).some()),
            _ => None,
        }
    }
}
