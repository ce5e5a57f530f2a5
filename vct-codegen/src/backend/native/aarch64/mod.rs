//! AArch64, under the procedure call standard AAPCS64.

mod encode;
mod forms;
mod immediates;
mod names;
mod processors;
mod select;

use vct_ir::config::{Budget, Config};
use vct_ir::vir::{Op, Row, Ty};

use self::encode::FunctionEncoder;
use self::forms::Form;
use self::names::{BY_NEED, CONDITION_NAMES, PRESERVED, PRESERVED_VECTORS, modifier_name, x};
use self::processors::Atomics;
use self::select::packed;
use super::assembler::{self, Encoder};
use super::code::print::Spelling;
use super::code::{Bank, Condition, FormId, Function, Modifier, Register, RegisterFile, RegisterSet, Size};
use super::layout::Layout;
use super::legalise::Legality;
use super::machine::{Machine, Reach};
use super::subject::Subject;

/// No instruction needs more registers of one bank than this.
const FEWEST_REGISTERS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Aarch64 {
    atomics: Atomics,
}

impl Aarch64 {
    /// There is none if the settings name a processor that is not in the table.
    pub fn new(config: &Config) -> Option<Aarch64> {
        Atomics::of_processor(config.architecture(), config.cpu()).map(|atomics| Aarch64 { atomics })
    }

    pub fn for_function(self, subject: Subject) -> Aarch64 {
        let stated = subject.program.features(subject.symbol);
        Aarch64 { atomics: stated.map_or(self.atomics, |features| self.atomics.with(features)) }
    }
}

fn reserved(subject: Subject) -> RegisterSet {
    subject.program.reserved_registers.iter().map(|register| x(register.number())).collect()
}

impl Machine for Aarch64 {
    /// The allocator takes a preserved register to be kept whole. So a function that could need more of one does without them.
    fn registers(&self, subject: Subject, code: &Function) -> RegisterFile {
        let count = (subject.config.budget(Budget::Registers).min(32) as usize).max(FEWEST_REGISTERS);
        let (reserved, [general, vector]) = (reserved(subject), BY_NEED.map(|numbers| numbers.iter().copied()));
        let general = general.map(x).filter(|&register| !reserved.has(register)).take(count);
        let all: RegisterSet = general.chain(vector.map(Register::vector).take(count)).collect();
        let has_vectors = || code.values.rows().iter().any(|value| value.class.size > Size::Bits64);
        let unfit = if code.needs.makes_calls && has_vectors() { PRESERVED_VECTORS } else { RegisterSet::EMPTY };
        RegisterFile { allocatable: all - unfit, preserved: PRESERVED - unfit - reserved, reserved }
    }

    fn needs_frame_at_entry(&self, subject: Subject, code: &Function, _: &Layout) -> bool {
        encode::always_has_frame(subject, &code.needs)
    }

    /// Those of `adr` and of `b`.
    fn reach(&self) -> Reach {
        Reach { near: 1 << 20, far: 1 << 27 }
    }

    fn encoder<'a>(&self, input: assembler::Input<'a>) -> Box<dyn Encoder + 'a> {
        Box::new(FunctionEncoder::new(input))
    }
}

impl Legality for Aarch64 {
    fn has_scalar(&self, row: Row, operand: Ty) -> bool {
        use Op::*;
        let (ty, is_word) = (row.ty(), |ty| matches!(ty, Ty::I32 | Ty::I64));
        match row.op() {
            UDiv | SDiv | URem | SRem | UMulHigh | SMulHigh | FNeg | FAbs | CopySign => true,
            SAddOverflows | UAddOverflows | SSubOverflows | USubOverflows | SMulOverflows | UMulOverflows => {
                is_word(operand)
            }
            FunnelLeft | FunnelRight | Clz | Ctz | Popcount | Bswap | BitReverse => is_word(ty),
            _ if ty == Ty::F128 || operand == Ty::F128 => false,
            FAdd | FSub | FMul | FDiv | Sqrt | Fma | FCompare | FResize => true,
            Floor | Ceil | FTrunc | Round | RoundEven => true,
            SToF | UToF => is_word(operand),
            FToS | FToU | FToSSat | FToUSat => is_word(ty),
            // `fminnm` and `fmaxnm` do not ignore a signalling NaN.
            _ => false,
        }
    }

    fn has_vector(&self, row: Row, operand: Ty, _: bool) -> bool {
        packed::lanewise_form(row, operand).is_some() || packed::is_sequence(row, operand)
    }

    fn truncates_lanes(&self) -> bool {
        true
    }

    fn multiplies_words_slowly(&self) -> bool {
        false
    }

    fn has_shuffle(&self, _: &[u8]) -> bool {
        true
    }

    fn widest_vector(&self) -> u32 {
        16
    }

    fn widest_passed_vector(&self) -> u32 {
        16
    }
}

impl Spelling for Aarch64 {
    fn form(&self, form: FormId) -> &'static str {
        Form::of(form).mnemonic()
    }

    fn register(&self, register: Register) -> String {
        format!("{}{}", if register.bank() == Bank::General { 'x' } else { 'v' }, register.number())
    }

    fn condition(&self, condition: Condition) -> &'static str {
        CONDITION_NAMES[usize::from(condition.0)]
    }

    fn modifier(&self, modifier: Modifier) -> &'static str {
        modifier_name(modifier)
    }
}
