//! Parameter lists and result types, which a definition and its calls must spell alike.
//!
//! Every function has the C calling convention. On x86-64 `fastcc` assigns the same registers, so it gains nothing.

use vct_ir::vir::{Mode, Passing, Signature, Ty};

use super::syntax::{Bytes, Type};
use crate::backend::text::{Buffer, Print};
use crate::put;

const INTEGER_ARGUMENT_REGISTERS: u32 = 6;

#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub(super) passing: Passing,
    /// It is a two-register integer that finds too few registers free. Versions of LLVM disagree with each other and
    /// with the C ABI on where that goes, so it travels as a `byval` copy, which they all place correctly.
    pub(super) is_spilled: bool,
}

impl Parameter {
    pub(super) fn ty(self) -> Type {
        Type(if self.is_spilled { Ty::PTR } else { self.passing.ty })
    }
}

/// Prints its type and the attributes that decide how it travels.
impl Print for Parameter {
    #[inline]
    fn print(self, out: &mut Buffer) {
        let passing = self.passing;
        out.put(self.ty());
        match passing.mode() {
            _ if self.is_spilled => out.put(" byval([16 x i8]) align 16"),
            Mode::Plain => {}
            Mode::SignExtended => out.put(" signext"),
            Mode::ZeroExtended => out.put(" zeroext"),
            Mode::ByValue => put!(out, " byval(", Bytes(passing.size.into()), ") align ", passing.align()),
            Mode::StructResult | Mode::IndirectResult => {
                put!(out, " sret(", Bytes(passing.size.into()), ") align ", passing.align())
            }
        }
    }
}

#[inline]
pub(super) fn parameters(signature: Signature<'_>) -> impl Iterator<Item = Parameter> {
    let mut free = INTEGER_ARGUMENT_REGISTERS;
    signature.parameters.iter().map(move |&passing| {
        let registers = match passing.ty {
            Ty::PTR => u32::from(passing.mode() != Mode::ByValue),
            ty if ty.is_int() => ty.bits().div_ceil(64),
            _ => 0,
        };
        let fits = registers <= free;
        if fits {
            free -= registers;
        }
        Parameter { passing, is_spilled: !fits && registers == 2 }
    })
}

/// The type that holds all the results.
#[derive(Clone, Copy)]
pub(super) struct Results<'a>(pub(super) &'a [Passing]);

impl Results<'_> {
    /// The attribute that goes before the type.
    #[inline]
    pub(super) fn extension(self) -> Option<&'static str> {
        match self.0 {
            [only] if only.mode() == Mode::SignExtended => Some("signext "),
            [only] if only.mode() == Mode::ZeroExtended => Some("zeroext "),
            _ => None,
        }
    }
}

impl Print for Results<'_> {
    #[inline]
    fn print(self, out: &mut Buffer) {
        match self.0 {
            [] => out.put("void"),
            [only] => out.put(Type(only.ty)),
            several => {
                out.put("{ ");
                out.list(several, |out, result| out.put(Type(result.ty)));
                out.put(" }");
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct FunctionType<'a>(pub(super) Signature<'a>);

impl Print for FunctionType<'_> {
    fn print(self, out: &mut Buffer) {
        put!(out, Results(self.0.results), " ");
        parameter_list(self.0, out, |out, _, parameter| out.put(parameter.ty()));
    }
}

/// Prints each parameter before the `...` with `print`, in parentheses.
pub(super) fn parameter_list(
    signature: Signature<'_>,
    out: &mut Buffer,
    mut print: impl FnMut(&mut Buffer, usize, Parameter),
) {
    let fixed = signature.fixed.map_or(usize::MAX, |fixed| fixed as usize);
    out.put("(");
    out.list(parameters(signature).take(fixed).enumerate(), |out, (index, parameter)| print(out, index, parameter));
    out.put(match signature.fixed {
        None => ")",
        Some(0) => "...)",
        Some(_) => ", ...)",
    });
}

/// `readnone` or `readonly` for a call that returns and writes nothing.
pub(super) fn memory_attribute(signature: Signature<'_>, reads: bool) -> &'static str {
    // Passing an argument in memory reads it.
    let copies = parameters(signature).any(|one| one.is_spilled || one.passing.mode() == Mode::ByValue);
    if reads || copies { " readonly" } else { " readnone" }
}
