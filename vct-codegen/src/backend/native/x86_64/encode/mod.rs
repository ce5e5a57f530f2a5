//! Encodes allocated rows.

mod bytes;
mod frame;
mod moves;
mod sequences;
#[cfg(test)]
mod tests;

use vct_ir::target::features::Extensions;
use vct_ir::target::safeguards::Safeguards;

use self::bytes::{Instruction, Place, write_map, write_padding, write_prefix};
use self::frame::{Described, Frame};
pub use self::frame::{PAGE, has_frame_pointer};
use super::forms::{Fields, Form, Width};
use super::names::{EQUAL, NOT_EQUAL, ORDERED_AND_EQUAL, PARITY, RDX, UNORDERED_OR_UNEQUAL};
use crate::backend::native::assembler::{Encoder, Input, Jump, Stream};
use crate::backend::native::code::{
    Allocated, BlockId, Condition, Function, Inst, ObjectId, Register, Role, Shape, Size,
};
use crate::backend::native::layout::{Layout, Start};

const LANDING_PAD: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

/// What is known of the function as it is encoded.
pub struct FunctionEncoder<'a> {
    code: &'a Function,
    allocated: &'a Allocated,
    layout: &'a Layout,
    frame: Frame,
    has_vex: bool,
    /// Code without VEX is slow after the upper halves of the vector registers have been used, until they are cleared.
    uses_upper_halves: bool,
    has_landing_pads: bool,
    is_at_entry: bool,
    is_framed: bool,
    described: Described,
    /// The register whose value the zero flag is of.
    tested: Option<(Register, Size)>,
}

impl<'a> FunctionEncoder<'a> {
    pub fn new(Input { subject, code, allocated, layout, .. }: Input<'a>, extensions: Extensions) -> Self {
        let has_vex = extensions.contains(Extensions::AVX);
        FunctionEncoder {
            code,
            allocated,
            layout,
            frame: Frame::new(subject, code, allocated.saved, layout),
            has_vex,
            uses_upper_halves: has_vex && code.values.rows().iter().any(|value| value.class.size == Size::Bits256),
            has_landing_pads: subject.safeguards().contains(Safeguards::LANDING_PADS),
            is_at_entry: true,
            is_framed: false,
            described: Described::Bare,
            tested: None,
        }
    }
}

struct Writer<'a> {
    function: &'a FunctionEncoder<'a>,
    stream: &'a mut Stream,
}

/// The row that reads the flags as they are after the first of these, if one does.
fn reader_of_flags(rows: &[Inst<Register>]) -> Option<&Inst<Register>> {
    let next = rows[1..].iter().find(|row| !(Role::Move..=Role::RemakeInSlot).contains(&row.role));
    next.filter(|row| row.shape.contains(Shape::READS_FLAGS))
}

impl Encoder for FunctionEncoder<'_> {
    fn start_block(&mut self, stream: &mut Stream, start: Start) {
        let (mut writer, arrives_framed) = (Writer { function: self, stream }, start.is_framed && !start.has_prologue);
        if self.described != if arrives_framed { Described::Framed } else { Described::Bare } {
            writer.restate(arrives_framed, self.described);
        }
        if self.has_landing_pads && (self.is_at_entry || start.is_labelled) {
            writer.stream.bytes.extend(LANDING_PAD);
        }
        if start.has_prologue {
            writer.prologue();
        }
        self.described = if start.is_framed { Described::Framed } else { Described::Bare };
        (self.is_at_entry, self.is_framed, self.tested) = (false, start.is_framed, None);
    }

    fn row(&mut self, stream: &mut Stream, rows: &[Inst<Register>]) {
        let (row, tested) = (&rows[0], self.tested.take());
        let mut writer = Writer { function: self, stream };
        match row.role {
            Role::Plain | Role::Dispatch | Role::Stop => self.tested = writer.instruction(rows, tested),
            Role::Call => writer.call(row),
            Role::Return | Role::TailCall => {
                writer.leave(row);
                self.described = if self.is_framed { Described::Popped } else { Described::Bare };
            }
            Role::Entry => {}
            Role::Label | Role::Jump | Role::Branch => unreachable!("the assembler places {:?}", row.role),
            Role::Move
            | Role::Swap
            | Role::Spill
            | Role::Reload
            | Role::CopySlot
            | Role::Remake
            | Role::RemakeInSlot => writer.allocators_row(rows),
        }
    }

    fn branch(&self, stream: &mut Stream, _: &Inst<Register>, condition: Condition, [to, otherwise]: [BlockId; 2]) {
        let mut jump = |condition, to| stream.jump(Jump::when(condition), to);
        match condition {
            ORDERED_AND_EQUAL => {
                [(NOT_EQUAL, otherwise), (PARITY.inverted(), to)].into_iter().for_each(|it| jump(it.0, it.1))
            }
            UNORDERED_OR_UNEQUAL => [NOT_EQUAL, PARITY].into_iter().for_each(|condition| jump(condition, to)),
            _ => jump(condition, to),
        }
    }

    fn jump_size(&self, jump: Jump, distance: i64) -> u32 {
        if i8::try_from(distance - 2).is_ok() { 2 } else { 5 + u32::from(jump.condition.is_some()) }
    }

    fn write_jump(&self, jump: Jump, size: u32, distance: i64, out: &mut Vec<u8>) {
        let from_end = (distance - i64::from(size)) as i32;
        match (jump.condition, size) {
            (condition, 2) => return out.extend([short_jump(condition), from_end as u8]),
            (None, _) => out.push(0xe9),
            (Some(condition), _) => out.extend([0x0f, 0x80 | condition.0]),
        }
        out.extend(from_end.to_le_bytes());
    }

    fn has_short_epilogue(&self) -> bool {
        self.allocated.saved.is_empty()
    }

    fn code_align(&self) -> u32 {
        16
    }

    fn pad(&self, size: u32, out: &mut Vec<u8>) {
        write_padding(size as usize, out);
    }

    fn offset_from_caller(&self, object: ObjectId) -> i64 {
        self.frame.offset_from_caller(self.layout, object).into()
    }
}

fn short_jump(condition: Option<Condition>) -> u8 {
    condition.map_or(0xeb, |condition| 0x70 | condition.0)
}

impl Writer<'_> {
    /// An instruction of general registers, with no immediate.
    fn plain(&mut self, form: Form, size: Size, reg: Register, place: impl Into<Place>) {
        self.write(Instruction::new(form, size, reg, place.into(), 0));
    }

    fn with_immediate(&mut self, form: Form, size: Size, place: impl Into<Place>, immediate: i32) {
        self.write(Instruction::new(form, size, Register::NONE, place.into(), immediate));
    }

    #[inline(never)]
    fn write(&mut self, instruction: Instruction) {
        instruction.write(self.stream);
    }

    /// An SSE instruction. With VEX, `extra` is its other source.
    fn vector(
        &mut self,
        form: Form,
        size: Size,
        reg: Register,
        extra: Register,
        place: impl Into<Place>,
        immediate: i32,
    ) {
        let vex = self.function.has_vex.then(|| (extra.some().map_or(0, Register::number), size == Size::Bits256));
        self.write(Instruction { vex, ..Instruction::new(form, size, reg, place.into(), immediate) });
    }

    #[inline(always)]
    fn second_operand(&self, row: &Inst<Register>) -> Place {
        if row.is_in_memory() { self.resolve(row.address()).into() } else { row.inputs[1].into() }
    }

    /// Encodes the first of `rows`, and returns the register whose value the zero flag is then of.
    #[inline(always)]
    fn instruction(&mut self, rows: &[Inst<Register>], tested: Option<(Register, Size)>) -> Option<(Register, Size)> {
        let (row, form) = (&rows[0], Form::of(rows[0].form));
        let (Inst { size, result, inputs: [first, second, _], .. }, mut place) = (*row, self.second_operand(row));
        let encoding = form.encoding();
        match form {
            Form::CompareImmediate if row.immediate == 0 && !row.is_in_memory() => {
                let asks_for_zero = |reader: &Inst<_>| matches!(reader.condition, EQUAL | NOT_EQUAL);
                if tested != Some((second, size)) || !reader_of_flags(rows).is_some_and(asks_for_zero) {
                    self.plain(Form::Test, size, second, second);
                }
                return None;
            }
            Form::Divide => self.plain(Form::Xor, Size::Bits32, RDX, RDX),
            Form::DivideSigned => {
                self.stream.bytes.extend(if size == Size::Bits64 { &[0x48, 0x99][..] } else { &[0x99] })
            }
            Form::JumpThroughTable if self.function.has_landing_pads => self.stream.bytes.push(0x3e),
            _ if encoding.fields == Fields::Custom => return self.sequence(form, row),
            _ if encoding.width as u8 >= Width::Scalar as u8 => {
                self.vector_instruction(form, row);
                return None;
            }
            _ => {}
        }
        let is_tied = row.shape.contains(Shape::TIED) && result != Register::NONE;
        if is_tied && result != first {
            match row.shape.contains(Shape::COMMUTES) && result == second {
                true => place = first.into(),
                false => self.copy(result, first, size.widened()),
            }
        }
        let (reg, place) = match encoding.fields {
            Fields::Load => (result.some().unwrap_or(first), place),
            Fields::Store => (if is_tied { result } else { first }, place),
            Fields::Into => (second, result.into()),
            Fields::Digit(_) => (Register::NONE, if is_tied { result.into() } else { place }),
            Fields::Byte(_) | Fields::Bare => {
                let out = &mut self.stream.bytes;
                write_prefix(encoding.prefix, out);
                write_map(encoding.map, out);
                out.push(encoding.opcode);
                out.extend(if let Fields::Byte(last) = encoding.fields { Some(last) } else { None });
                return None;
            }
            Fields::Merge | Fields::Custom => unreachable!("{form:?} has been encoded"),
        };
        Instruction::new(form, size, reg, place, row.immediate).write(self.stream);
        use Form::*;
        let sets_zero =
            matches!(form, Add | Or | And | Sub | Xor | AddImmediate | OrImmediate | AndImmediate | XorImmediate);
        (sets_zero && is_tied).then_some((result, size))
    }

    fn vector_instruction(&mut self, form: Form, row: &Inst<Register>) {
        let (Inst { size, result, inputs: [first, second, _], immediate, .. }, mut place) =
            (*row, self.second_operand(row));
        let is_tied = row.shape.contains(Shape::TIED);
        if form == Form::MoveVector {
            return self.copy(result, second, size);
        } else if is_tied && result != first && !self.function.has_vex {
            match row.shape.contains(Shape::COMMUTES) && result == second {
                true => place = first.into(),
                false => self.copy(result, first, Size::Bits128),
            }
        }
        let extra = if is_tied { first } else { Register::NONE };
        match form.encoding().fields {
            Fields::Load => self.vector(form, size, result.some().unwrap_or(first), extra, place, immediate),
            Fields::Merge => {
                if row.is_in_memory() || second != result {
                    self.clear_vector(result);
                }
                self.vector(form, size, result, result, place, immediate);
            }
            Fields::Store if row.is_in_memory() => self.vector(form, size, first, extra, place, immediate),
            Fields::Store => self.vector(form, size, first, extra, result, immediate),
            Fields::Digit(_) => {
                let source = if self.function.has_vex { first } else { result };
                self.vector(form, size, Register::NONE, result, source, immediate);
            }
            Fields::Into | Fields::Byte(_) | Fields::Bare | Fields::Custom => unreachable!("{form:?} is not of SSE"),
        }
    }

    /// Starts a short jump within one row's instructions, which `land` ends.
    fn jump_ahead(&mut self, condition: Option<Condition>) -> usize {
        self.stream.bytes.extend([short_jump(condition), 0]);
        self.stream.bytes.len()
    }

    fn land(&mut self, jump: usize) {
        self.stream.bytes[jump - 1] = (self.stream.bytes.len() - jump) as u8;
    }

    fn jump_back(&mut self, condition: Option<Condition>, to: usize) {
        let distance = to.wrapping_sub(self.stream.bytes.len() + 2);
        self.stream.bytes.extend([short_jump(condition), distance as u8]);
    }
}
