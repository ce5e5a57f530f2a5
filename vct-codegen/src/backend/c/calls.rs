//! Prints calls, returns and the receipt of parameters, converting between how a value is held and how it travels.

use vct_ir::support::table::Id;
use vct_ir::vir::library::{Family, Precision};
use vct_ir::vir::{CallFlags, Facts, Mode, Op, ParameterFacts, Passing, Signature, SymbolId, SymbolKind, Ty, Value};

use super::function::Function;
use super::library::LibraryFunction;
use super::operands::{Binding, Form, Typed, Want};
use super::prototypes::plain_type;
use super::types::{
    Held, Passed, Returned, fits_exactly, has_spare_bits, in_prototype, indirect_result, is_complex, named_parameters,
    parameter_list, returns_its_destination, travels_as_float,
};
use super::values::folding::{Role, Welcome};
use crate::backend::text::{Names, is_replaceable_self_call};
use crate::put;

fn is_plain_pointer(passing: Passing) -> bool {
    passing.ty.is_pointer() && passing.mode() != Mode::ByValue
}

/// Whether C would give two signatures the same prototype.
fn agree(one: Signature<'_>, other: Signature<'_>) -> bool {
    one.fixed == other.fixed && one.results == other.results && named_parameters(one) == named_parameters(other)
}

/// Whether a parameter or a result has a type that a variable for its value could have, with nothing to clear.
pub(super) fn arrives_whole(passing: Passing) -> bool {
    let ty = passing.ty;
    match passing.mode() {
        Mode::ByValue | Mode::IndirectResult => false,
        Mode::SignExtended if ty.is_int() => matches!(ty, Ty::I32 | Ty::I64),
        Mode::Plain if ty.is_int() && ty.bits() < 32 => false,
        _ => !ty.is_vector() && !has_spare_bits(ty),
    }
}

impl<'a> Function<'a> {
    pub(super) fn is_restricted(&self, parameter: usize) -> bool {
        let kind = &self.module.program.symbol(self.symbol).kind;
        let facts = if let SymbolKind::Function { parameters, .. } = kind { &parameters[..] } else { &[] };
        facts.get(parameter).is_some_and(|facts| facts.contains(ParameterFacts::NO_ALIAS))
            && is_plain_pointer(self.signature.parameters[parameter])
    }

    /// Whether the C parameter is itself the variable of a `Parameter` row.
    pub(super) fn is_used_as_passed(&self, parameter: Value) -> bool {
        self.is_parameter_used_as_passed(self.body.row(parameter).number())
    }

    pub(super) fn is_parameter_used_as_passed(&self, index: usize) -> bool {
        let (module, passing) = (self.module, self.signature.parameters[index]);
        let lacks_record = module.records.record(module.pointee_of_parameter(self.symbol, index)).is_some()
            && module.parameter_type(self.symbol, self.signature, index) == Typed::Held;
        arrives_whole(passing) && !lacks_record
    }

    pub(super) fn signature_of_call(&self, call: Value) -> Signature<'a> {
        self.module.program.pools.signature(self.body.row(call).signature())
    }

    /// How a call's `Result` travels.
    pub(super) fn passing_of(&self, result: Value) -> Passing {
        let row = self.body.row(result);
        self.signature_of_call(row.operand(0)).results[row.result_index()]
    }

    /// Prints a parameter, a call or one of a call's results, as the value that it stands for.
    pub(super) fn arrival(&mut self, value: Value) -> Form {
        let (start, row) = (self.out.len(), self.body.row(value));
        let whole = |passing| if arrives_whole(passing) { plain_type(passing) } else { Typed::Convertible };
        if travels_as_float(row.ty()) {
            put!(self.out, "(union { f32 from; ", Held(row.ty()), " to; }){");
        }
        let typed = match row.op() {
            Op::Parameter => {
                let is_copy =
                    matches!(self.signature.parameters[row.number()].mode(), Mode::ByValue | Mode::IndirectResult)
                        && !self.described.is_typed_parameter(row.number());
                self.out.put(is_copy.then_some("&"));
                self.parameter(row.number());
                if is_copy { Typed::Object } else { Typed::Convertible }
            }
            Op::Result => {
                let is_complex = is_complex(self.signature_of_call(row.operand(0)).results);
                self.out.put(is_complex.then(|| ["__real__ ", "__imag__ "][row.result_index()]));
                self.variable(self.scratch.variables.of(row.operand(0)));
                put!(self.out, (!is_complex).then_some(".r"), (!is_complex).then(|| row.result_index()));
                whole(self.passing_of(value))
            }
            _ => {
                let (signature, direct) = (self.signature_of_call(value), self.direct_callee(value));
                self.invoke(value, signature, direct);
                let is_builtin = self.builtin(value, direct).is_some() && !row.ty().is_float();
                match (direct.and_then(|callee| self.module.result_record(callee, signature)), signature.results) {
                    (Some(record), _) => Typed::Record(record),
                    (None, &[result, ..]) if !is_builtin => whole(result),
                    (None, _) => Typed::Convertible,
                }
            }
        };
        self.out.put(travels_as_float(row.ty()).then_some("}.to"));
        let form = Form(Binding::Unary, typed);
        let is_masked = row.ty().is_int() && has_spare_bits(row.ty()) && self.scratch.folds[value].role != Role::Effect;
        if is_masked { self.masked(start, form, row.ty()) } else { form }
    }

    /// The `Result` rows of a call or of inline assembly.
    pub(super) fn results_of(&self, value: Value) -> impl Iterator<Item = Value> + use<> {
        let following = value.index() + 1..self.body.row_count();
        let count = following.clone().take_while(|&row| self.body.op(Value::new(row)) == Op::Result).count();
        following.take(count).map(Value::new)
    }

    /// `is_converted` says that C knows the type that is wanted, as it does not for a variadic argument.
    fn send(&mut self, value: Value, passing: Passing, is_converted: bool) {
        let want = match passing.mode() {
            Mode::SignExtended if passing.ty.is_int() && is_converted => Want::SignedPartner,
            Mode::SignExtended if passing.ty.is_int() => Want::Signed,
            Mode::ByValue if fits_exactly(passing) => {
                put!(self.out, "*(", Passed(passing), " *)");
                self.operand_as(value, Want::Pointer, Binding::Unary);
                return;
            }
            Mode::ByValue => {
                put!(self.out, "({ ", Passed(passing), " _copy; __builtin_memcpy(&_copy, ");
                self.assigned(value);
                return put!(self.out, ", ", passing.size, "); _copy; })");
            }
            _ if travels_as_float(passing.ty) => {
                put!(self.out, "(union { ", Held(passing.ty), " from; f32 to; }){");
                self.operand(value);
                return self.out.put("}.to");
            }
            _ if !is_converted => Want::Either,
            _ if passing.ty.is_int() && passing.ty.bits() < 32 => Want::Number,
            _ => Want::Assigned,
        };
        self.operand_as(value, want, Binding::Choice);
    }

    pub(super) fn return_results(&mut self, values: &[Value]) {
        let results = self.signature.results;
        self.out.put("return");
        let after = match results.len() {
            0 if returns_its_destination(self.signature) || indirect_result(self.signature).is_some() => {
                self.out.byte(b' ');
                return self.parameter(0);
            }
            0 => return,
            1 => {
                self.out.byte(b' ');
                ""
            }
            _ if is_complex(results) => {
                self.out.put(" __builtin_complex(");
                ")"
            }
            _ => {
                put!(self.out, " (", Returned(self.signature), "){");
                "}"
            }
        };
        for (index, (&result, &passing)) in values.iter().zip(results).enumerate() {
            self.out.put((index > 0).then_some(", "));
            match self.module.result_record(self.symbol, self.signature) {
                Some(record) => _ = self.operand_as(result, Want::Record(record), Binding::Choice),
                None => self.send(result, passing, true),
            }
        }
        self.out.put(after);
    }

    /// The function that a call can name, because its prototype is that of the call.
    fn direct_callee(&self, call: Value) -> Option<SymbolId> {
        let (module, callee) = (self.module, self.body.callee(call)?);
        let signature = self.signature_of_call(call);
        let is_declared_so = module.signature_of(callee).is_some_and(|its| agree(its, signature))
            && !module.has_typed_parameters(callee);
        // gcc takes a function that names itself to call itself, even if the linker may replace it.
        (is_declared_so && !is_replaceable_self_call(module.program, self.symbol, self.body, call)).then_some(callee)
    }

    fn builtin(&self, call: Value, direct: Option<SymbolId>) -> Option<&'static LibraryFunction> {
        let may_be_builtin = || !self.body.row(call).call_flags().contains(CallFlags::NO_BUILTIN);
        self.module.library[direct?.index()].filter(|_| may_be_builtin())
    }

    /// Whether the C compiler knows that a row is a call that does not come back.
    pub(super) fn never_returns(&self, value: Value) -> bool {
        let is_declared_so = |callee| {
            let symbol = self.module.program.symbol(callee);
            symbol.facts.contains(Facts::NO_RETURN)
                && matches!(symbol.kind, SymbolKind::Function { .. })
                && self.module.debugger_name(callee).is_none()
                && !self.must_hide(callee, false)
        };
        self.body.op(value) == Op::Call
            && self.body.callee(value).is_some_and(is_declared_so)
            && self.direct_callee(value).is_some()
    }

    /// Whether C reads memory among a call's arguments, to pass it by value.
    pub(super) fn copies_arguments(&self, call: Value) -> bool {
        let parameters = self.signature_of_call(call).parameters;
        parameters.iter().any(|passing| matches!(passing.mode(), Mode::ByValue | Mode::IndirectResult))
    }

    /// `index` counts the callee.
    pub(super) fn welcome_in_call(&self, call: Value, index: usize) -> Welcome {
        let (body, signature) = (self.body, self.signature_of_call(call));
        let operand = body.operands(call)[index];
        match body.op(operand) {
            op if !op.is_placed() => Welcome::Nothing,
            // gcc would see through arithmetic to a function of another type.
            op if index == 0 && op != Op::Load => Welcome::Nothing,
            // A square root names its operand twice.
            _ if body.ty(operand).is_float()
                && self.builtin(call, body.callee(call)).is_some()
                && body.operands(call).len() == 2 =>
            {
                Welcome::Nothing
            }
            _ if body.heads[call].is_handover() => Welcome::Nothing,
            // C may find where the result goes before the call or after it.
            _ if index == 1 && indirect_result(signature).is_some() => Welcome::Nothing,
            _ => Welcome::Anything,
        }
    }

    pub(super) fn call(&mut self, value: Value) {
        if let Some(result) = indirect_result(self.signature_of_call(value)) {
            put!(self.out, "*(", Passed(result), " *)");
            self.operand_as(self.body.operands(value)[1], Want::Pointer, Binding::Unary);
            self.out.put(" = ");
        } else if self.scratch.folds[value].role == Role::Variable {
            self.assign(value);
            let (start, variable) = (self.out.len(), self.scratch.variables[self.scratch.variables.of(value)]);
            let form = self.arrival(value);
            self.convert(start, form, self.body.ty(value), variable.want());
            return;
        }
        self.arrival(value);
    }

    /// The callee is never named, since clang refuses the attribute for one that it knows not to return.
    pub(super) fn hand_over(&mut self, call: Value) {
        self.out.put("{ ");
        self.declare_callee(call);
        self.out.put("__attribute__((musttail)) return ");
        self.invoke(call, self.signature, None);
        self.out.put("; }");
    }

    fn declare_callee(&mut self, call: Value) {
        self.out.put("ptr _callee = ");
        self.assigned(self.body.operands(call)[0]);
        let is_hidden = is_replaceable_self_call(self.module.program, self.symbol, self.body, call);
        put!(self.out, "; ", is_hidden.then_some("__asm__(\"\" : \"+r\"(_callee)); "));
    }

    fn cast_callee(&mut self, call: Value, signature: Signature<'_>) {
        let callee = self.body.operands(call)[0];
        put!(self.out, "((", Returned(signature), " (*)");
        parameter_list(signature, self.out, &|out, index| out.put(Passed(signature.parameters[index])));
        self.out.byte(b')');
        if self.body.heads[call].is_handover() {
            self.out.put("_callee");
        } else if self.body.op(callee) == Op::Address {
            // The variable keeps gcc from objecting to a function that is called as another type.
            self.out.put("({ ");
            self.declare_callee(call);
            self.out.put("_callee; })");
        } else {
            self.operand(callee);
        }
        self.out.byte(b')');
    }

    fn invoke(&mut self, call: Value, signature: Signature<'_>, direct: Option<SymbolId>) {
        let module = self.module;
        let may_be_builtin = !self.body.row(call).call_flags().contains(CallFlags::NO_BUILTIN);
        let builtin = self.builtin(call, direct);
        let mut closing = ")";
        match direct {
            Some(callee) if builtin.is_some() => {
                let name = module.program.symbol(callee).name.as_str();
                match Family::of(name) {
                    Some(Family::Heap) if !signature.results.is_empty() => {
                        self.out.put("ALLOCATED(");
                        closing = "))";
                    }
                    // gcc takes a built-in to set `errno` only as an `int`, which none of our accesses is.
                    Some(Family::Maths(Precision::SquareRoot)) => {
                        let operand = self.body.operands(call)[1];
                        self.out.put("(SPELLED(0, UNLIKELY(__builtin_isless(");
                        self.operand(operand);
                        put!(self.out, ", 0))) ? ", module.names.identifier(callee), "(");
                        self.operand(operand);
                        self.out.put(") : ");
                        closing = "))";
                    }
                    _ => {}
                }
                put!(self.out, "__builtin_", name);
            }
            Some(callee) if self.must_hide(callee, may_be_builtin) => {
                put!(self.out, "OPAQUE(", module.names.identifier(callee), ")");
            }
            Some(callee) => self.out.put(module.names.identifier(callee)),
            None => self.cast_callee(call, signature),
        }
        let named = in_prototype(signature);
        let has_placeholder = signature.fixed.is_some() && named.is_empty();
        self.out.put(if has_placeholder { "((struct nothing){}" } else { "(" });
        for (index, (&argument, &passing)) in
            self.body.operands(call)[1..].iter().zip(signature.parameters).enumerate().skip(named.start)
        {
            self.out.put((index > named.start || has_placeholder).then_some(", "));
            if builtin.is_some_and(|builtin| builtin.is_signed(index)) {
                self.operand_as(argument, Want::Signed, Binding::Choice);
                continue;
            }
            if let Some(Typed::Record(record)) = direct.map(|callee| module.parameter_type(callee, signature, index)) {
                self.operand_as(argument, Want::Record(record), Binding::Choice);
                continue;
            }
            let would_be_promoted = index >= named.end && (passing.ty == Ty::F32 || travels_as_float(passing.ty));
            self.out.put(would_be_promoted.then_some("(struct single){"));
            self.send(argument, passing, index < named.end);
            self.out.put(would_be_promoted.then_some("}"));
        }
        self.out.put(closing);
    }

    /// Whether clang would take a call for one of the C library's, and must not.
    fn must_hide(&self, callee: SymbolId, may_be_builtin: bool) -> bool {
        let (program, symbol) = (self.module.program, self.module.program.symbol(callee));
        let is_unwanted = !may_be_builtin || symbol.facts.contains(Facts::NO_BUILTIN);
        let is_opaque = program.library.opaque.contains(&callee)
            || is_unwanted && Names::is_exact(symbol) && Family::of(&symbol.name).is_some();
        is_opaque && !self.forbids_builtins
    }
}
