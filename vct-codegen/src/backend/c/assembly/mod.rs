//! Translates inline assembly from LLVM's spelling to GNU C's.
//!
//! Both number the outputs and then the inputs in order, so a template's numbers carry over. Operand `N` goes through
//! a variable `_oN`, which is how the compiler is told of a register that has no constraint letter.

mod spelling;

use vct_ir::target::Architecture;
use vct_ir::target::assembly::{Choice, Constraints, Operand, Register, Template, Unit};
use vct_ir::target::features::Feature;
use vct_ir::vir::{Facts, Op, Passing, SymbolId, Ty, Value};

use self::spelling::{
    Family, needs_variable, register_name, settle_on_bound_registers, spell_constraint, spell_template,
    variable_register,
};
use super::function::Function;
use super::literals::Quoted;
use super::template::mask;
use super::types::{Accessed, Held, has_spare_bits};
use crate::put;

/// The most operands that gcc takes.
const MOST_OPERANDS: usize = 30;
/// The immediates whose range LLVM tests without a sign. C tests that of the value's signed type.
const UNSIGNED_IMMEDIATES: [&str; 7] = ["I", "J", "L", "M", "N", "O", "Z"];

/// An operand, with what is passed for it.
struct Bound<'a> {
    operand: &'a Operand<'a>,
    passing: Passing,
    /// None for a result.
    input: Option<Value>,
    is_constant: bool,
    /// If it is an address that is to be an immediate, its distance from its symbol. In position-independent code, gcc
    /// takes one only as `X`, and at `-O0` only with no distance, so the template adds that.
    symbol_offset: Option<i64>,
    /// The register that its variable is tied to.
    register: Option<Unit>,
}

impl Function<'_> {
    pub(super) fn assembly(&mut self, value: Value) -> Result<(), String> {
        self.translate_assembly(value).map_err(|what| format!("inline assembly that has {what}"))
    }

    fn translate_assembly(&mut self, value: Value) -> Result<(), String> {
        const LOWERED: &str = "lowering wrote it";
        let (row, pools, processor) = (self.body.row(value), &self.module.program.pools, self.processor());
        let asm = pools.asm(row.asm());
        let mut constraints = Constraints::parse(processor, &pools.bytes[asm.constraints]).expect(LOWERED);
        let template =
            Template::parse(processor, &pools.bytes[asm.template], constraints.operands.len()).expect(LOWERED);
        if constraints.operands.len() > MOST_OPERANDS {
            return Err(format!("more than {MOST_OPERANDS} operands"));
        }
        settle_on_bound_registers(processor, &mut constraints);
        let operands = self.bind_operands(value, &constraints);

        self.out.put("({ ");
        self.declare_operands(&operands)?;
        // An indirect operand may stand for more memory than its type has, as that of a variable-length array does. So the
        // assembly may reach any memory, and is needed even if nothing reads what the type covers.
        let indirect = || constraints.operands.iter().filter(|operand| operand.is_indirect);
        let is_volatile = row.is_volatile() || indirect().any(|operand| operand.is_output);
        put!(self.out, "__asm__", is_volatile.then_some(" volatile"), "(");
        self.spelled(|family| spell_template(processor, family, &template, &operands))?;
        for is_output in [true, false] {
            self.out.byte(b':');
            let listed = operands.iter().enumerate().filter(|(_, bound)| bound.operand.is_output == is_output);
            for (position, (number, bound)) in listed.enumerate() {
                self.out.put((position > 0).then_some(","));
                self.spelled(|family| spell_constraint(processor, family, bound).map(String::into_bytes))?;
                self.operand_expression(number, bound);
            }
        }
        self.out.byte(b':');
        self.clobbers(&constraints.clobbers, constraints.clobbers_memory || indirect().next().is_some());
        self.out.put("); ");
        let numbers: Vec<_> = (0..operands.len()).filter(|&number| operands[number].input.is_none()).collect();
        for result in (row.ty() != Ty::VOID).then_some(value).into_iter().chain(self.results_of(value)) {
            self.assign(result);
            put!(self.out, "_o", numbers[if result == value { 0 } else { self.body.row(result).result_index() }]);
            let ty = self.body.ty(result);
            if ty.is_int() && has_spare_bits(ty) {
                put!(self.out, " & ", mask(ty));
            }
            self.out.put("; ");
        }
        self.out.put("})");
        Ok(())
    }

    fn processor(&self) -> Architecture {
        self.module.program.target.architecture()
    }

    /// Prints a string that may differ between the compilers.
    fn spelled(&mut self, spell: impl Fn(Family) -> Result<Vec<u8>, String>) -> Result<(), String> {
        match (spell(Family::Clang)?, spell(Family::Gcc)?) {
            (clang, gcc) if clang == gcc => self.out.put(Quoted(&gcc)),
            (clang, gcc) => put!(self.out, "SPELLED(", Quoted(&clang), ",", Quoted(&gcc), ")"),
        }
        Ok(())
    }

    fn bind_operands<'a>(&self, value: Value, constraints: &'a Constraints<'a>) -> Vec<Bound<'a>> {
        let (body, program) = (self.body, self.module.program);
        let signature = program.pools.signature(program.pools.asm(body.row(value).asm()).signature);
        let mut inputs = signature.parameters.iter().zip(body.operands(value).iter().copied().map(Some));
        let mut results = signature.results.iter().map(|passing| (passing, None));
        let bind = |operand: &'a Operand<'a>| {
            let next = if operand.is_result() { results.next() } else { inputs.next() };
            let (&passing, input) = next.expect("the signature has every operand");
            let op = input.filter(|_| !operand.is_indirect).map(|input| body.op(input));
            let is_immediate = |choice| matches!(choice, Choice::Immediate(_) | Choice::Anywhere | Choice::Address);
            let is_fixed = |&(symbol, _): &(SymbolId, i64)| !program.symbol(symbol).facts.contains(Facts::THREAD_LOCAL);
            let symbol_offset = match (op.filter(|_| operand.choices().all(is_immediate)), input) {
                (Some(Op::Address), Some(input)) => {
                    Some(body.row(input).symbol()).filter(is_fixed).map(|(_, offset)| offset)
                }
                (Some(Op::Text), _) => Some(0),
                _ => None,
            };
            let register = operand.choices().find_map(|choice| needs_variable(self.processor(), choice));
            Bound { operand, passing, input, is_constant: op == Some(Op::Const), symbol_offset, register }
        };
        constraints.operands.iter().map(bind).collect()
    }

    fn declare_operands(&mut self, operands: &[Bound<'_>]) -> Result<(), String> {
        // Finding a thread-local may take a call, which must not come after a register has been filled.
        for (number, bound) in operands.iter().enumerate().filter(|(_, bound)| bound.has_variable()) {
            if let Some(input) = bound.input {
                put!(
                    self.out,
                    Held(bound.passing.ty),
                    if bound.register.is_some() { " _t" } else { " _o" },
                    number,
                    " = "
                );
                self.operand(input);
                self.out.put("; ");
            }
        }
        for (number, bound) in operands.iter().enumerate() {
            if let Some(unit) = bound.register {
                let name = variable_register(self.processor(), unit, bound.passing.ty);
                let name = name.ok_or_else(|| format!("the operand `{}`", bound.operand))?;
                put!(self.out, "register ", Held(bound.passing.ty), " _o", number, " __asm__(\"", name.as_str(), "\")");
                put!(self.out, bound.input.map(|_| " = _t"), bound.input.map(|_| number), "; ");
            } else if bound.input.is_none() {
                put!(self.out, Held(bound.passing.ty), " _o", number, "; ");
            }
        }
        Ok(())
    }

    fn operand_expression(&mut self, number: usize, bound: &Bound<'_>) {
        let Some(input) = bound.input.filter(|_| !bound.has_variable()) else {
            return put!(self.out, "(_o", number, ")");
        };
        if bound.symbol_offset.is_some_and(|offset| offset != 0) {
            return put!(self.out, "((ptr)&", self.module.names.identifier(self.body.row(input).symbol().0), ")");
        }
        let Passing { ty, size, .. } = bound.passing;
        let is_unsigned = |choice| matches!(choice, Choice::Immediate(code) if UNSIGNED_IMMEDIATES.contains(&code));
        self.out.byte(b'(');
        match size {
            // Its width picks the register, and an immediate is read as signed.
            _ if bound.is_constant && ty.is_int() => {
                let is_widened = bound.operand.choices().all(is_unsigned)
                    && match self.processor() {
                        Architecture::X86_64 => true,
                        Architecture::Aarch64 | Architecture::Wasm32 => ty.bits() < 32,
                    };
                put!(self.out, "(", Held(if is_widened { Ty::I64 } else { ty }), ")");
            }
            _ if !bound.operand.is_indirect => self.out.put((ty.is_pointer()).then_some("(ptr)")),
            1 | 2 | 4 | 8 => put!(self.out, "*(", Accessed { ty: Ty::int(size * 8), align: 1, is_signed: false }, "*)"),
            _ => put!(self.out, "*(struct{char bytes[", size.max(1), "];}*)"),
        }
        self.operand(input);
        self.out.byte(b')');
    }

    fn clobbers(&mut self, clobbers: &[Register<'_>], has_memory: bool) {
        let (program, processor) = (self.module.program, self.processor());
        let has_own_avx512 =
            program.features(self.symbol).is_some_and(|own| own.has(Feature::AVX512F) || own.has(Feature::AVX512FP16));
        put!(self.out, "\"cc\"", has_memory.then_some(",\"memory\""));
        for &Register { unit, .. } in clobbers {
            let Some(name) = register_name(processor, unit) else { continue };
            // gcc refuses to hear of a register that it cannot use.
            let needs_avx512 = match processor {
                Architecture::X86_64 => matches!(unit, Unit::Vector(16..) | Unit::Mask(_)),
                Architecture::Aarch64 | Architecture::Wasm32 => false,
            };
            if needs_avx512 && !has_own_avx512 {
                put!(self.out, " AVX512_CLOBBER(\"", name.as_str(), "\")");
            } else {
                put!(self.out, ",\"", name.as_str(), "\"");
            }
        }
    }
}

impl Bound<'_> {
    /// C puts only a variable in memory.
    fn has_variable(&self) -> bool {
        let needs_memory = self.operand.choices().all(|choice| matches!(choice, Choice::Memory(_)));
        !self.operand.is_indirect && (self.register.is_some() || needs_memory)
    }
}
