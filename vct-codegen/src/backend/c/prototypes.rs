//! Says what C types a function's parameters and result have.
//!
//! They follow from its signature, so that a call through any pointer agrees with it. Only a private function takes and
//! gives pointers to the source's records.

use vct_ir::vir::source_types::TypeId;
use vct_ir::vir::{Mode, Passing, Signature, SymbolId};

use super::Module;
use super::operands::Typed;
use super::types::{Passed, Returned, gap, parameter_list};
use crate::backend::text::Buffer;
use crate::put;

/// For what arrives whole.
pub(super) fn plain_type(passing: Passing) -> Typed {
    if passing.mode() == Mode::SignExtended && passing.ty.is_int() { Typed::Signed } else { Typed::Held }
}

impl Module<'_> {
    fn type_in_prototype(&self, function: SymbolId, passing: Passing, pointee: TypeId) -> Typed {
        let is_free = passing.ty.is_pointer() && matches!(passing.mode(), Mode::Plain | Mode::ResultAddress);
        match self.records.record(pointee) {
            Some(record) if is_free && self.program.source_names.item(function).is_private => Typed::Record(record),
            _ => plain_type(passing),
        }
    }

    pub(super) fn parameter_type(&self, function: SymbolId, signature: Signature<'_>, index: usize) -> Typed {
        self.type_in_prototype(function, signature.parameters[index], self.pointee_of_parameter(function, index))
    }

    /// The record to which a function's only result points in C.
    pub(super) fn result_record(&self, function: SymbolId, signature: Signature<'_>) -> Option<TypeId> {
        let (&[result], ty) = (signature.results, self.program.source_names.item(function).ty) else { return None };
        match self.type_in_prototype(function, result, self.records.pointee(ty)) {
            Typed::Record(record) => Some(record),
            _ => None,
        }
    }

    /// `name` adds what follows each parameter's type.
    pub(super) fn prototype(
        &self,
        function: SymbolId,
        signature: Signature<'_>,
        out: &mut Buffer,
        name: &dyn Fn(&mut Buffer, usize),
    ) {
        match self.result_record(function, signature) {
            Some(record) => put!(out, self.records.tag(record), " *"),
            None => out.put(Returned(signature)),
        }
        put!(out, gap(out), self.defined_name(function));
        if self.has_typed_parameters(function) {
            return self.typed_parameter_list(function, signature, name, out);
        }
        parameter_list(signature, out, &|out, index| {
            match self.parameter_type(function, signature, index) {
                Typed::Record(record) => put!(out, self.records.tag(record), " *"),
                _ => out.put(Passed(signature.parameters[index])),
            }
            name(out, index);
        });
    }
}
