//! The x86 intrinsics that are one SSE instruction. Nearly all become inline assembly.

use super::calls::{Argument, Arguments};
use super::cursor::Parsed;
use super::reader::{Reader, Value};
use super::types::Sign::{Signed, Unsigned};
use super::types::Ty;
use crate::hir::BinaryOp;

/// The other predicates exist only in AVX's encoding. SSE's would read just their low bits.
const SSE_PREDICATES: u8 = 8;

/// Where an instruction takes its operands.
#[derive(Clone, Copy)]
enum Form {
    /// `a = a op b`, in vector registers.
    Binary,
    BinaryWithImmediate,
    /// The same, where the immediate is a predicate.
    Compare,
    /// A shift whose count is an `i32`, and need not be a constant.
    Shift,
    Unary,
    UnaryWithImmediate,
    /// Changes the first lane and keeps the others.
    InPlace,
    ToInteger,
    /// Gives the top bit of each lane, which plain operations can do.
    SignBits,
    /// `a = a op b`, in general registers.
    Accumulate,
    /// Sets the flags from two vectors, and gives this condition.
    Test(&'static str),
    /// Has effects. The mnemonic is the whole template, and these are its constraints.
    Effect(&'static str),
}

/// The intrinsic's name after `llvm.x86.`, the mnemonic and the form.
pub(super) struct Instruction(&'static str, &'static str, Form);

macro_rules! instructions {
    ($($form:expr => $($name:literal $mnemonic:literal),+;)+) => {
        &[$($(Instruction($name, $mnemonic, $form)),+),+]
    };
}

const INSTRUCTIONS: &[Instruction] = instructions! {
    Form::Binary =>
        "sse.min.ps" "minps", "sse.max.ps" "maxps", "sse.min.ss" "minss", "sse.max.ss" "maxss",
        "sse2.min.pd" "minpd", "sse2.max.pd" "maxpd", "sse2.min.sd" "minsd", "sse2.max.sd" "maxsd",
        "sse2.cvtsd2ss" "cvtsd2ss", "sse2.pmadd.wd" "pmaddwd", "sse2.psad.bw" "psadbw",
        "sse2.pmulh.w" "pmulhw", "sse2.pmulhu.w" "pmulhuw", "sse2.pavg.b" "pavgb", "sse2.pavg.w" "pavgw",
        "sse2.packsswb.128" "packsswb", "sse2.packssdw.128" "packssdw", "sse2.packuswb.128" "packuswb",
        "sse2.psll.w" "psllw", "sse2.psll.d" "pslld", "sse2.psll.q" "psllq", "sse2.psra.w" "psraw",
        "sse2.psrl.w" "psrlw", "sse2.psrl.d" "psrld", "sse2.psrl.q" "psrlq", "sse2.psra.d" "psrad",
        "sse3.hadd.ps" "haddps", "sse3.hadd.pd" "haddpd", "sse3.hsub.ps" "hsubps", "sse3.hsub.pd" "hsubpd",
        "sse3.addsub.ps" "addsubps", "sse3.addsub.pd" "addsubpd", "ssse3.pshuf.b.128" "pshufb",
        "ssse3.phadd.w.128" "phaddw", "ssse3.phadd.d.128" "phaddd", "ssse3.phadd.sw.128" "phaddsw",
        "ssse3.phsub.w.128" "phsubw", "ssse3.phsub.d.128" "phsubd", "ssse3.phsub.sw.128" "phsubsw",
        "ssse3.psign.b.128" "psignb", "ssse3.psign.w.128" "psignw", "ssse3.psign.d.128" "psignd",
        "ssse3.pmadd.ub.sw.128" "pmaddubsw", "ssse3.pmul.hr.sw.128" "pmulhrsw", "sse41.packusdw" "packusdw",
        "aesni.aesenc" "aesenc", "aesni.aesenclast" "aesenclast", "aesni.aesdec" "aesdec",
        "aesni.aesdeclast" "aesdeclast";
    Form::Compare => "sse.cmp.ps" "cmpps", "sse.cmp.ss" "cmpss", "sse2.cmp.pd" "cmppd", "sse2.cmp.sd" "cmpsd";
    Form::BinaryWithImmediate =>
        "sse41.round.ss" "roundss", "sse41.round.sd" "roundsd", "sse41.dpps" "dpps", "sse41.dppd" "dppd",
        "sse41.mpsadbw" "mpsadbw", "sse41.insertps" "insertps", "pclmulqdq" "pclmulqdq";
    Form::Shift =>
        "sse2.pslli.w" "psllw", "sse2.pslli.d" "pslld", "sse2.pslli.q" "psllq", "sse2.psrai.w" "psraw",
        "sse2.psrli.w" "psrlw", "sse2.psrli.d" "psrld", "sse2.psrli.q" "psrlq", "sse2.psrai.d" "psrad";
    Form::Unary =>
        "sse.rcp.ps" "rcpps", "sse.rsqrt.ps" "rsqrtps", "sse2.cvtps2dq" "cvtps2dq", "sse2.cvttps2dq" "cvttps2dq",
        "sse2.cvtpd2dq" "cvtpd2dq", "sse2.cvttpd2dq" "cvttpd2dq", "sse2.cvtpd2ps" "cvtpd2ps",
        "sse41.phminposuw" "phminposuw", "aesni.aesimc" "aesimc";
    Form::UnaryWithImmediate =>
        "sse41.round.ps" "roundps", "sse41.round.pd" "roundpd", "aesni.aeskeygenassist" "aeskeygenassist";
    Form::InPlace => "sse.rcp.ss" "rcpss", "sse.rsqrt.ss" "rsqrtss";
    Form::SignBits => "sse.movmsk.ps" "movmskps", "sse2.movmsk.pd" "movmskpd", "sse2.pmovmskb.128" "pmovmskb";
    Form::ToInteger =>
        "sse.cvtss2si" "cvtss2si", "sse.cvtss2si64" "cvtss2si", "sse.cvttss2si" "cvttss2si",
        "sse.cvttss2si64" "cvttss2si", "sse2.cvtsd2si" "cvtsd2si", "sse2.cvtsd2si64" "cvtsd2si",
        "sse2.cvttsd2si" "cvttsd2si", "sse2.cvttsd2si64" "cvttsd2si";
    Form::Accumulate =>
        "sse42.crc32.32.8" "crc32b", "sse42.crc32.32.16" "crc32w", "sse42.crc32.32.32" "crc32l",
        "sse42.crc32.64.64" "crc32q";
    Form::Test("z") => "sse41.ptestz" "ptest";
    Form::Test("c") => "sse41.ptestc" "ptest";
    Form::Test("a") => "sse41.ptestnzc" "ptest";
    Form::Effect("~{memory}") =>
        "sse2.pause" "pause", "sse.sfence" "sfence", "sse2.lfence" "lfence", "sse2.mfence" "mfence";
    Form::Effect("r,~{memory}") =>
        "sse2.clflush" "clflush ($0)", "sse.ldmxcsr" "ldmxcsr ($0)", "sse.stmxcsr" "stmxcsr ($0)";
};

/// `name` is what follows `llvm.x86.`.
pub(super) fn find(name: &str) -> Option<&'static Instruction> {
    INSTRUCTIONS.iter().find(|instruction| instruction.0 == name)
}

impl Reader<'_, '_> {
    fn sign_bits(&mut self, vector: Value, ty: Ty) -> Parsed<Value> {
        let integers = self.bitcast(vector, vector.ty.of(Ty::integer(vector.ty.lane_bits() as u8)))?;
        let mask = self.compare_as(BinaryOp::Less, Signed, integers, Value::literal(integers.ty, 0));
        let bits = self.bitcast(mask, Ty::integer(vector.ty.lanes))?;
        Ok(self.cast(bits, Unsigned, ty, Signed))
    }

    pub fn x86_instruction(
        &mut self,
        instruction: &Instruction,
        mut arguments: Arguments,
        ty: Ty,
    ) -> Parsed<Option<Value>> {
        let (&Instruction(_, mnemonic, form), mut operands, mut needs_vex) = (instruction, String::new(), false);
        match (form, arguments.last().map(|last| last.value)) {
            (Form::BinaryWithImmediate | Form::Compare | Form::UnaryWithImmediate, Some(last)) => {
                let immediate =
                    last.constant().ok_or_else(|| self.here().invalid("this needs a literal operand"))? as u8;
                arguments.pop();
                needs_vex = matches!(form, Form::Compare) && immediate >= SSE_PREDICATES;
                operands = format!("$${immediate}, ");
            }
            (Form::SignBits, Some(vector)) if vector.ty.is_vector() => return self.sign_bits(vector, ty).map(Some),
            (Form::Shift, Some(count)) => {
                let count = self.cast(count, Unsigned, Ty::I64, Signed);
                arguments.pop();
                arguments.push(Argument::plain(self.splat(count, Ty { lanes: 2, ..Ty::I64 })));
            }
            _ => {}
        }
        let test;
        let (registers, constraints) = match form {
            Form::Compare if needs_vex => ("$2, $1, $0", "=x,x,x"),
            Form::Binary | Form::BinaryWithImmediate | Form::Compare | Form::Shift => ("$2, $0", "=x,0,x"),
            Form::Unary | Form::UnaryWithImmediate => ("$1, $0", "=x,x"),
            Form::InPlace => ("$0, $0", "=x,0"),
            Form::ToInteger | Form::SignBits => ("$1, $0", "=r,x"),
            Form::Accumulate => ("$2, $0", "=r,0,r"),
            Form::Test(condition) => {
                test = format!("$2, $1\n\tset{condition} ${{0:b}}\n\tmovzbl ${{0:b}}, $0");
                (test.as_str(), "=r,x,x,~{flags}")
            }
            Form::Effect(constraints) => ("", constraints),
        };
        let template = format!("{}{mnemonic} {operands}{registers}", if needs_vex { "v" } else { "" });
        Ok(self.assembly(template.as_bytes(), constraints.as_bytes(), &arguments, ty, matches!(form, Form::Effect(_))))
    }
}
