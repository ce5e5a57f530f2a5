//! Gives a function's C parameters the names and types of the source's, so that a debugger shows them as arguments.
//!
//! The C compiler passes each such parameter just as it would the scalars that it stands for. The body then takes it
//! apart into those. The prototype is no longer that of the signature, so calls go through a cast.

use vct_ir::vir::debug::{Arrival, Form};
use vct_ir::vir::source_types::TypeId;
use vct_ir::vir::{Signature, SymbolId};

use super::{Types, Variables};
use crate::backend::c::Module;
use crate::backend::c::function::Function;
use crate::backend::c::types::{Passed, in_prototype};
use crate::backend::text::Buffer;
use crate::put;

impl Module<'_> {
    /// How the parameters of a function that have the source's types arrive, in order.
    pub(super) fn typed_parameters(&self, function: SymbolId) -> impl Iterator<Item = (TypeId, &Arrival)> {
        let item = self.debug.as_ref().and_then(|types| types.info.item(function));
        let parameters = item.into_iter().flat_map(|item| &item.variables).take_while(|it| it.parameter.is_some());
        parameters.filter_map(|variable| Some((variable.ty, variable.arrival.as_ref()?)))
    }

    pub(in crate::backend::c) fn has_typed_parameters(&self, function: SymbolId) -> bool {
        self.typed_parameters(function).next().is_some()
    }

    /// Prints the parameter list of a function that has typed parameters, with whatever `name` adds after each type.
    pub(in crate::backend::c) fn typed_parameter_list(
        &self,
        function: SymbolId,
        signature: Signature<'_>,
        name: &dyn Fn(&mut Buffer, usize),
        out: &mut Buffer,
    ) {
        let types: &Types = self.debug.as_ref().expect("only a described function has typed parameters");
        let (mut typed, mut indices) = (self.typed_parameters(function).peekable(), in_prototype(signature));
        let mut separator = b'(';
        while let Some(index) = indices.next() {
            out.byte(std::mem::replace(&mut separator, b','));
            match typed.next_if(|(_, arrival)| arrival.first == index) {
                Some((ty, arrival)) => {
                    out.put(types.spell(ty));
                    indices.start = arrival.indices().end;
                }
                None => out.put(Passed(signature.parameters[index])),
            }
            name(out, index);
        }
        out.put(if signature.fixed.is_some() { ", ...)" } else { ")" });
    }
}

impl Variables {
    /// The name of the typed parameter that starts at this index of the signature.
    pub(in crate::backend::c) fn typed_parameter(&self, index: usize) -> Option<&[u8]> {
        self.of_parameters.get(&index).map(|&variable| self.declared[variable].name.as_bytes())
    }

    /// Whether `aN` is the address of a parameter in memory, as opposed to the parameter itself.
    pub(in crate::backend::c) fn is_typed_parameter(&self, index: usize) -> bool {
        self.of_parameters.contains_key(&index)
    }
}

impl Function<'_> {
    /// Declares the `aN` that each typed parameter stands for.
    pub(in crate::backend::c) fn split_typed_parameters(&mut self) {
        let module = self.module;
        for (_, arrival) in module.typed_parameters(self.symbol) {
            let source = self.described.declared[self.described.of_parameters[&arrival.first]].name.as_str();
            let passed = |index: usize| Passed(self.signature.parameters[index]);
            let (first, name) = (arrival.first, |index| self.scratch.spellings.parameter(index));
            match &arrival.form {
                Form::Scalar => {
                    put!(self.out, " ", passed(first), " ", name(first), " = (", passed(first), ")", source, ";")
                }
                Form::Memory => put!(self.out, " ptr ", name(first), " = (ptr)&", source, ";"),
                Form::Pieces(offsets) => {
                    for (index, &offset) in arrival.indices().zip(offsets) {
                        let size = self.signature.parameters[index].ty.store_size();
                        put!(self.out, " ", passed(index), " ", name(index), " = {0}; __builtin_memcpy(&", name(index));
                        put!(self.out, ", (ptr)&", source, " + ", offset, ", ", size, ");");
                    }
                }
            }
        }
    }
}
