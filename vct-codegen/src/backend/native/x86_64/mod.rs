//! x86-64, under the System V ABI.

mod encode;
mod forms;
mod names;
mod select;

use vct_ir::config::{Budget, Config};
use vct_ir::target::features::Extensions;
use vct_ir::vir::{Op, Promises, Row, Ty};

use self::encode::{FunctionEncoder, PAGE, has_frame_pointer};
use self::forms::Form;
use self::names::{BY_NEED, CONDITION_NAMES, GENERAL_NAMES, PRESERVED, RBP, SCRATCH};
use self::select::{packed, shuffles};
use super::assembler::{self, Encoder};
use super::code::print::Spelling;
use super::code::{Bank, Condition, FormId, Function, Modifier, Register, RegisterFile, RegisterSet};
use super::layout::Layout;
use super::legalise::Legality;
use super::machine::{Machine, Reach};
use super::subject::Subject;

/// No instruction needs more registers of one bank than this.
const FEWEST_REGISTERS: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub struct X86_64 {
    extensions: Extensions,
}

impl X86_64 {
    /// There is none if the settings name a processor that is not in the table.
    pub fn new(config: &Config) -> Option<X86_64> {
        Extensions::of_processor(config.architecture(), config.cpu()).map(|extensions| X86_64 { extensions })
    }

    pub fn for_function(self, subject: Subject) -> X86_64 {
        let stated = subject.program.features(subject.symbol);
        X86_64 { extensions: stated.map_or(self.extensions, |features| self.extensions.with(features)) }
    }
}

impl Machine for X86_64 {
    fn registers(&self, subject: Subject, code: &Function) -> RegisterFile {
        let count = subject.config.budget(Budget::Registers).clamp(FEWEST_REGISTERS, BY_NEED.len() as u64);
        let all =
            RegisterSet::of(&BY_NEED[..count as usize]) | (RegisterSet::first(Bank::Vector, count as u32) - SCRATCH);
        let frame_pointer = if has_frame_pointer(subject, &code.needs) { RBP } else { Register::NONE };
        RegisterFile {
            allocatable: all - frame_pointer,
            preserved: PRESERVED - frame_pointer,
            reserved: RegisterSet::EMPTY,
        }
    }

    /// The loop that probes a large frame needs a register that is free only at the entry.
    fn needs_frame_at_entry(&self, subject: Subject, code: &Function, layout: &Layout) -> bool {
        has_frame_pointer(subject, &code.needs) || layout.objects_size + code.needs.outgoing_size >= PAGE as u64
    }

    fn reach(&self) -> Reach {
        Reach { near: 1 << 31, far: 1 << 31 }
    }

    fn encoder<'a>(&self, input: assembler::Input<'a>) -> Box<dyn Encoder + 'a> {
        Box::new(FunctionEncoder::new(input, self.extensions))
    }
}

impl Legality for X86_64 {
    fn has_scalar(&self, row: Row, operand: Ty) -> bool {
        use Op::*;
        let (ty, has) = (row.ty(), |needed| self.extensions.contains(needed));
        let is_word = |ty| matches!(ty, Ty::I32 | Ty::I64);
        let is_partial = || row.promises().contains(Promises::ZERO_IS_POISON);
        match row.op() {
            UDiv | SDiv | URem | SRem | UMulHigh | SMulHigh => true,
            SAddOverflows | UAddOverflows | SSubOverflows | USubOverflows | FNeg | FAbs | CopySign => true,
            SMulOverflows => operand != Ty::I8,
            UMulOverflows | Bswap => is_word(operand),
            FunnelLeft | FunnelRight => is_word(ty) || row.operand(0) == row.operand(1),
            Clz => is_word(ty) && (has(Extensions::LZCNT) || is_partial()),
            Ctz => is_word(ty) && (has(Extensions::BMI1) || is_partial()),
            Popcount => is_word(ty) && has(Extensions::POPCNT),
            _ if ty == Ty::F128 || operand == Ty::F128 => false,
            FAdd | FSub | FMul | FDiv | Sqrt | FCompare | FResize => true,
            Floor | Ceil | FTrunc | RoundEven => ty != Ty::F80 && has(Extensions::SSE4_1),
            Fma => ty != Ty::F80 && has(Extensions::FMA),
            SToF => is_word(operand),
            FToS => is_word(ty),
            _ => false,
        }
    }

    fn has_vector(&self, row: Row, operand: Ty, has_one_count: bool) -> bool {
        packed::lanewise_form(self.extensions, row, operand, has_one_count).is_some()
            || packed::is_sequence(self.extensions, row)
    }

    fn truncates_lanes(&self) -> bool {
        false
    }

    fn multiplies_words_slowly(&self) -> bool {
        !self.extensions.contains(Extensions::AVX2)
    }

    fn has_shuffle(&self, mask: &[u8]) -> bool {
        shuffles::plan(self.extensions, mask).is_some()
    }

    fn widest_vector(&self) -> u32 {
        if self.extensions.contains(Extensions::AVX) { 32 } else { 16 }
    }

    fn widest_passed_vector(&self) -> u32 {
        if self.extensions.contains(Extensions::AVX512) { 64 } else { self.widest_vector() }
    }
}

impl Spelling for X86_64 {
    fn form(&self, form: FormId) -> &'static str {
        Form::of(form).encoding().mnemonic
    }

    fn register(&self, register: Register) -> String {
        match register.bank() {
            Bank::General => GENERAL_NAMES[register.index()].to_owned(),
            Bank::Vector => format!("xmm{}", register.number()),
        }
    }

    fn condition(&self, condition: Condition) -> &'static str {
        CONDITION_NAMES[usize::from(condition.0)]
    }

    /// Only an atomic update has a scale and no address.
    fn modifier(&self, _: Modifier) -> &'static str {
        "update"
    }
}
