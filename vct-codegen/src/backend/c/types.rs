//! Names the C types that hold values and that carry them through calls, and defines those that a file needs.
//!
//! An integer is held unsigned, in the next standard width, with its spare bits clear. A type's name says all about
//! it, so names need no table.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashSet;
use vct_ir::target::{CAbi, Target};
use vct_ir::vir::library::maths_suffix;
use vct_ir::vir::locations::{Location, Placer};
use vct_ir::vir::{Mode, Op, Passing, Program, Signature, SignatureId, SymbolId, SymbolKind, Ty};

use crate::backend::text::{Buffer, Print};
use crate::put;

/// The largest alignment that an access type claims.
const LARGEST_ALIGNMENT: u64 = 16;
/// The least size of a struct with a misaligned field.
const SMALLEST_IN_MEMORY: u32 = 3;
/// The functions of `f128` that gcc has no built-in for, and how many operands they take.
const QUAD_FUNCTIONS: [(&str, usize); 3] =
    [("sqrt floor ceil trunc round rint sin cos exp exp2 log log2 log10", 1), ("fmod pow", 2), ("fma", 3)];

/// The width of the C type that stores a scalar or a lane.
#[inline]
pub(super) fn storage_bits(ty: Ty) -> u32 {
    ty.bits().next_power_of_two().max(8)
}

/// The width that arithmetic on an integer is done in: C would promote anything narrower to a signed type.
#[inline]
pub(super) fn working_bits(ty: Ty) -> u32 {
    storage_bits(ty).max(32)
}

/// Whether it is an integer, or a vector of them, that does not fill its C type.
#[inline]
pub(super) fn has_spare_bits(ty: Ty) -> bool {
    ty.lane().is_int() && ty.bits() != storage_bits(ty)
}

/// The type of the variable that holds a value.
#[derive(Clone, Copy)]
pub(super) struct Held(pub Ty);

impl Print for Held {
    #[inline]
    fn print(self, out: &mut Buffer) {
        match self.0 {
            Ty::PTR32 | Ty::PTR64 => out.put("ptr"),
            Ty::I32 => out.put("u32"),
            Ty::I64 => out.put("u64"),
            Ty::BOOL => out.put("u1"),
            ty if ty.is_vector() => put!(out, Held(stored_lane(ty)), "x", ty.lanes().next_power_of_two()),
            ty if ty.is_int() => put!(out, "u", storage_bits(ty)),
            ty => put!(out, "f", ty.bits()),
        }
    }
}

/// The signed counterpart of [`Held`].
pub(super) struct Signed(pub Ty);

impl Print for Signed {
    #[inline]
    fn print(self, out: &mut Buffer) {
        put!(out, "s", storage_bits(self.0));
        if self.0.is_vector() {
            put!(out, "x", self.0.lanes().next_power_of_two());
        }
    }
}

/// The type that loads or stores a value at an address with this alignment.
#[derive(Clone, Copy)]
pub(super) struct Accessed {
    pub ty: Ty,
    pub align: u64,
    pub is_signed: bool,
}

impl Print for Accessed {
    #[inline]
    fn print(self, out: &mut Buffer) {
        match self.is_signed {
            true => out.put(Signed(self.ty)),
            false => out.put(Held(if self.ty == Ty::BOOL { Ty::I8 } else { self.ty })),
        }
        put!(out, "_", self.align.min(LARGEST_ALIGNMENT));
    }
}

/// GNU vectors cannot have pointers or `_Bool` as lanes.
fn stored_lane(vector: Ty) -> Ty {
    if vector.lane().is_float() { vector.lane() } else { Ty::int(storage_bits(vector)) }
}

/// The type of a parameter or of one result.
#[derive(Clone, Copy)]
pub(super) struct Passed(pub Passing);

impl Print for Passed {
    #[inline]
    fn print(self, out: &mut Buffer) {
        let ty = self.0.ty;
        match self.0.mode() {
            Mode::ByValue | Mode::IndirectResult => {
                put!(out, "struct memory", self.0.size.max(SMALLEST_IN_MEMORY), "_", self.0.align())
            }
            Mode::SignExtended if ty.is_int() => out.put(Signed(ty)),
            // clang would take it that the other side had extended a narrower type.
            Mode::Plain if ty.is_int() && ty.bits() < 32 => out.put("u32"),
            _ if travels_as_float(ty) => out.put("f32"),
            _ => out.put(Held(ty)),
        }
    }
}

/// Whether it is a vector so small that C would pass it outside the vector registers.
pub(super) fn travels_as_float(ty: Ty) -> bool {
    ty.is_vector() && storage_bits(ty) * ty.lanes().next_power_of_two() <= 32
}

/// Whether the struct that passes a `ByValue` parameter is no larger than the parameter.
pub(super) fn fits_exactly(parameter: Passing) -> bool {
    parameter.size >= SMALLEST_IN_MEMORY && u64::from(parameter.size).is_multiple_of(parameter.align())
}

/// Whether the function hands back its first parameter. On x86-64 that is all there is to returning a
/// struct in memory, and spelling it so saves a copy and works for a struct of any size.
pub(super) fn returns_its_destination(signature: Signature<'_>) -> bool {
    signature.results.is_empty() && signature.parameters.first().is_some_and(|first| first.mode() == Mode::StructResult)
}

/// The first parameter, if C can reach its register only by returning a struct. No prototype names it.
pub(super) fn indirect_result(signature: Signature<'_>) -> Option<Passing> {
    signature.parameters.first().copied().filter(|first| first.mode() == Mode::IndirectResult)
}

/// The indices of the parameters that a prototype names.
pub(super) fn in_prototype(signature: Signature<'_>) -> Range<usize> {
    usize::from(indirect_result(signature).is_some())..named_parameters(signature).len()
}

/// Whether the results travel as a `_Complex long double`.
pub(super) fn is_complex(results: &[Passing]) -> bool {
    matches!(results, [real, imaginary] if real.ty == Ty::F80 && imaginary.ty == Ty::F80)
}

/// The result type of a function.
#[derive(Clone, Copy)]
pub(super) struct Returned<'a>(pub Signature<'a>);

impl Print for Returned<'_> {
    fn print(self, out: &mut Buffer) {
        if let Some(result) = indirect_result(self.0) {
            return out.put(Passed(result));
        }
        match self.0.results {
            [] => out.put(if returns_its_destination(self.0) { "ptr" } else { "void" }),
            &[result] => out.put(Passed(result)),
            results if is_complex(results) => out.put("_Complex long double"),
            results => {
                out.put("struct results");
                results.iter().for_each(|&result| put!(out, "_", Passed(result)));
            }
        }
    }
}

/// The parameters that a prototype names.
pub(super) fn named_parameters(signature: Signature<'_>) -> &[Passing] {
    &signature.parameters[..signature.named_count()]
}

/// Prints a parameter list in its parentheses.
pub(super) fn parameter_list(signature: Signature<'_>, out: &mut Buffer, parameter: &dyn Fn(&mut Buffer, usize)) {
    out.byte(b'(');
    out.list(in_prototype(signature), parameter);
    out.put(match (signature.fixed, in_prototype(signature).is_empty()) {
        (Some(_), true) => "struct nothing _nothing, ...)",
        (Some(_), false) => ", ...)",
        (None, true) => "void)",
        (None, false) => ")",
    });
}

/// Defines every type outside the prelude that declaring or defining `symbols` takes.
pub(super) fn define_needed(program: &Program, symbols: &[SymbolId], out: &mut Buffer) {
    let mut needs = Needs::default();
    for &symbol in symbols {
        if let SymbolKind::Function { signature, .. } = program.symbol(symbol).kind {
            needs.signature(program, signature);
        }
        let Some(body) = program.body(symbol) else { continue };
        for value in body.values() {
            needs.value(body.ty(value));
            if body.op(value) == Op::Call {
                needs.signature(program, body.row(value).signature());
            }
        }
    }
    needs.vectors.iter().for_each(|&vector| define_vector(vector, out));
    needs.structs.iter().for_each(|definition| out.put(&definition[..]));
    if needs.has_quad {
        declare_quad_functions(program.target, out);
    }
}

#[derive(Default)]
struct Needs {
    signatures: FxHashSet<SignatureId>,
    /// The stored lane and the stored number of lanes.
    vectors: BTreeSet<(Ty, u32)>,
    structs: BTreeSet<Vec<u8>>,
    has_quad: bool,
}

impl Needs {
    #[inline]
    fn value(&mut self, ty: Ty) {
        self.has_quad |= ty.lane() == Ty::F128;
        if ty.is_vector() {
            let lanes = ty.lanes().next_power_of_two();
            // The integer vector of the same shape serves for masks.
            self.vectors.extend([(stored_lane(ty), lanes), (Ty::int(storage_bits(ty)), lanes)]);
        }
    }

    fn signature(&mut self, program: &Program, id: SignatureId) {
        if !self.signatures.insert(id) {
            return;
        }
        let signature = program.pools.signature(id);
        for &passing in signature.parameters.iter().chain(signature.results) {
            self.value(passing.ty);
            if matches!(passing.mode(), Mode::ByValue | Mode::IndirectResult) {
                self.structs.insert(memory_struct(passing).to_vec());
            }
        }
        if signature.results.len() > 1 && !is_complex(signature.results) {
            self.structs.insert(results_struct(signature, program.target).to_vec());
        }
    }
}

/// The misaligned field makes even a small struct travel in memory.
fn memory_struct(parameter: Passing) -> Buffer {
    let mut out = Buffer::new();
    put!(out, Passed(parameter), " { u8 first; u16 misaligned; u8 rest[");
    put!(out, parameter.size.saturating_sub(SMALLEST_IN_MEMORY), "]; } ");
    put!(out, "__attribute__((packed, may_alias, aligned(", parameter.align(), ")));\n");
    out
}

/// Each result has an eightbyte, and so a register, of its own. On AArch64, floats and vectors get theirs by having no
/// padding.
fn results_struct(signature: Signature<'_>, target: Target) -> Buffer {
    let mut out = Buffer::new();
    put!(out, Returned(signature), " {");
    let mut placer = Placer::for_results(target.c_abi());
    for (index, &result) in signature.results.iter().enumerate() {
        let is_padded = match target.c_abi() {
            CAbi::SystemV => true,
            CAbi::Win64 | CAbi::Wasm => false,
            CAbi::Aapcs64 | CAbi::AppleArm64 => !matches!(placer.place(result), Location::Vector(_)),
        };
        put!(out, " ", Passed(result), " r", index, is_padded.then_some(" __attribute__((aligned(8)))"), ";");
    }
    out.put(" };\n");
    out
}

fn define_vector((lane, lanes): (Ty, u32), out: &mut Buffer) {
    let size = u64::from(storage_bits(lane) / 8 * lanes);
    let shape = |out: &mut Buffer| {
        put!(
            out,
            "x",
            lanes,
            " __attribute__((vector_size(",
            size,
            "), aligned(",
            size.min(LARGEST_ALIGNMENT),
            ")));\n"
        );
    };
    put!(out, "typedef ", Held(lane), " ", Held(lane));
    shape(out);
    if lane.is_int() {
        put!(out, "typedef ", Signed(lane), " ", Signed(lane));
        shape(out);
    }
    put!(out, "ACCESSES(", Held(lane), "x", lanes, ")\n");
}

fn declare_quad_functions(target: Target, out: &mut Buffer) {
    for (names, operands) in QUAD_FUNCTIONS {
        for name in names.split(' ') {
            put!(out, "f128 quad_", name, "(");
            out.list(0..operands, |out, _| out.put("f128"));
            put!(out, ") __asm__(\"", name, maths_suffix(Ty::F128, target.system()), "\");\n");
        }
    }
}

/// What goes between a type that has just been printed and a name.
pub(super) fn gap(out: &Buffer) -> &'static str {
    if out.ends_with(b"*") { "" } else { " " }
}
