//! Encodes allocated rows.

mod atomics;
mod frame;
mod memory;
mod moves;
mod sequences;
#[cfg(test)]
mod tests;
mod words;

use vct_ir::target::safeguards::Safeguards;

use self::frame::Frame;
pub use self::frame::always_has_frame;
use super::forms::{Extra, Form};
use super::names::{BIT_IS_CLEAR, IS_ZERO};
use crate::backend::native::assembler::{Encoder, Input, Jump, Stream};
use crate::backend::native::code::{
    Allocated, Bank, BlockId, Condition, Function, Inst, ObjectId, Register, Role, Shape, Size,
};
use crate::backend::native::layout::{Layout, Start};

const WORD: u32 = 4;
const LONG: Size = Size::Bits64;

/// What is known of the function as it is encoded.
pub struct FunctionEncoder<'a> {
    code: &'a Function,
    allocated: &'a Allocated,
    layout: &'a Layout,
    frame: Frame,
    is_large: bool,
    has_landing_pads: bool,
    /// Whether two rows may become one instruction, which then has the line of the first.
    fuses: bool,
    is_at_entry: bool,
    is_framed: bool,
    /// Whether the unwinding rules are those of the frame, at the end of the code so far.
    is_frame_described: bool,
    /// Whether the last instruction has done the next row's work too.
    is_next_done: bool,
}

impl<'a> FunctionEncoder<'a> {
    pub fn new(Input { subject, code, allocated, layout, is_large }: Input<'a>) -> Self {
        FunctionEncoder {
            code,
            allocated,
            layout,
            frame: Frame::new(subject, &code.needs, allocated.saved, layout),
            is_large,
            has_landing_pads: subject.safeguards().contains(Safeguards::LANDING_PADS),
            fuses: subject.is_optimised(),
            is_at_entry: true,
            is_framed: false,
            is_frame_described: false,
            is_next_done: false,
        }
    }
}

struct Writer<'a> {
    function: &'a FunctionEncoder<'a>,
    stream: &'a mut Stream,
}

/// How many bits a jump has for its distance, in words.
fn distance_bits(jump: Jump) -> u32 {
    match jump.condition {
        None => 26,
        Some(condition) if condition.0 >= BIT_IS_CLEAR.0 => 14,
        Some(_) => 19,
    }
}

fn jump_word(jump: Jump, distance: i64) -> u32 {
    let words = (distance >> 2) as u32 & ((1 << distance_bits(jump)) - 1);
    let Some(Condition(number)) = jump.condition else { return 0x1400_0000 | words };
    let (bit, on_register) = (u32::from(jump.bit), u32::from(number & 1) << 24 | u32::from(jump.subject.number()));
    words << 5
        | match Condition(number & !1) {
            IS_ZERO => 0x3400_0000 | (bit >> 5) << 31 | on_register,
            BIT_IS_CLEAR => 0x3600_0000 | (bit >> 5) << 31 | (bit & 31) << 19 | on_register,
            _ => 0x5400_0000 | u32::from(number),
        }
}

impl Encoder for FunctionEncoder<'_> {
    fn start_block(&mut self, stream: &mut Stream, start: Start) {
        let (mut writer, arrives_framed) = (Writer { function: self, stream }, start.is_framed && !start.has_prologue);
        if self.is_frame_described != arrives_framed {
            writer.restate(arrives_framed);
        }
        // Signing the return address is a place for a call to land too.
        if self.has_landing_pads && self.is_at_entry && !(start.has_prologue && self.frame.signs_return) {
            writer.bare(Form::PadForCalls);
        } else if self.has_landing_pads && (start.is_labelled || start.is_dispatched_to) {
            writer.bare(Form::PadForJumps);
        }
        if start.has_prologue {
            writer.prologue();
        }
        (self.is_at_entry, self.is_framed, self.is_frame_described) = (false, start.is_framed, start.is_framed);
    }

    fn row(&mut self, stream: &mut Stream, rows: &[Inst<Register>]) {
        if std::mem::take(&mut self.is_next_done) {
            return;
        }
        let (row, mut writer) = (&rows[0], Writer { function: self, stream });
        if self.fuses && rows.get(1).is_some_and(|next| writer.fuse(row, next)) {
            self.is_next_done = true;
            return;
        }
        match row.role {
            Role::Plain | Role::Dispatch | Role::Stop => writer.instruction(row),
            Role::Call => writer.call(row),
            Role::Return | Role::TailCall => {
                writer.leave(row);
                self.is_frame_described = false;
            }
            Role::Entry => {}
            Role::Label | Role::Jump | Role::Branch => unreachable!("the assembler places {:?}", row.role),
            Role::Move
            | Role::Swap
            | Role::Spill
            | Role::Reload
            | Role::CopySlot
            | Role::Remake
            | Role::RemakeInSlot => writer.allocators_row(row),
        }
    }

    fn branch(&self, stream: &mut Stream, row: &Inst<Register>, condition: Condition, [to, _]: [BlockId; 2]) {
        stream.jump(Jump { condition: Some(condition), subject: row.inputs[0], bit: row.immediate as u8 }, to);
    }

    /// One that does not reach skips a plain jump, on the opposite condition.
    fn jump_size(&self, jump: Jump, distance: i64) -> u32 {
        let reach = 2 << distance_bits(jump);
        if jump.condition.is_none() || (-reach..reach).contains(&distance) { WORD } else { 2 * WORD }
    }

    fn write_jump(&self, jump: Jump, size: u32, distance: i64, out: &mut Vec<u8>) {
        if size == WORD {
            return out.extend(jump_word(jump, distance).to_le_bytes());
        }
        let skip = Jump { condition: jump.condition.map(Condition::inverted), ..jump };
        out.extend(jump_word(skip, size.into()).to_le_bytes());
        out.extend(jump_word(Jump::ALWAYS, distance - i64::from(WORD)).to_le_bytes());
    }

    fn has_short_epilogue(&self) -> bool {
        self.frame.is_empty()
    }

    fn code_align(&self) -> u32 {
        WORD
    }

    fn pad(&self, size: u32, out: &mut Vec<u8>) {
        (0..size / WORD).for_each(|_| out.extend(Form::NoOperation.encoding().opcode.to_le_bytes()));
    }

    fn offset_from_caller(&self, object: ObjectId) -> i64 {
        self.frame.offset_from_caller(self.layout, object).into()
    }
}

impl Writer<'_> {
    #[inline(always)]
    fn word(&mut self, word: u32) {
        self.stream.bytes.extend_from_slice(&word.to_le_bytes());
    }

    /// A row that is one word.
    #[inline(never)]
    fn put(&mut self, row: Inst<Register>) {
        self.word(words::word(&row));
    }

    fn bare(&mut self, form: Form) {
        self.word(form.encoding().opcode);
    }

    #[inline(always)]
    fn instruction(&mut self, row: &Inst<Register>) {
        let form = Form::of(row.form);
        if row.shape.contains(Shape::TIED) {
            self.copy(row.result, row.inputs[0], if row.result.bank() == Bank::General { LONG } else { Size::Bits128 });
        }
        match form.encoding().extra {
            Extra::Custom => self.sequence(form, row),
            Extra::Memory => self.access(self.transfer_of(row)),
            _ => self.word(words::word(row)),
        }
    }

    /// Starts a jump within one row's instructions, which `land` ends.
    fn jump_ahead(&mut self, jump: Jump) -> (Jump, usize) {
        self.word(0);
        (jump, self.stream.bytes.len() - WORD as usize)
    }

    fn land(&mut self, (jump, at): (Jump, usize)) {
        let word = jump_word(jump, (self.stream.bytes.len() - at) as i64);
        self.stream.bytes[at..][..WORD as usize].copy_from_slice(&word.to_le_bytes());
    }

    fn jump_back(&mut self, jump: Jump, to: usize) {
        self.word(jump_word(jump, to as i64 - self.stream.bytes.len() as i64));
    }

    fn only_if(&mut self, condition: Condition, write: impl FnOnce(&mut Self)) {
        let skip = self.jump_ahead(Jump::when(condition.inverted()));
        write(self);
        self.land(skip);
    }
}
