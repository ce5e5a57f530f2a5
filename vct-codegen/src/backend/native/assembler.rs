//! Turns a function that has been laid out into bytes.
//!
//! Instructions are encoded once, into a stream that has *gaps* where the jumps and the padding go. Every jump starts at its
//! shortest and grows until all reach, and the stream is then copied with the gaps filled.

use gimli::write::CallFrameInstruction;
use vct_ir::vir::Value;

use super::code::{Allocated, Anchor, BlockId, Condition, Function, Inst, ObjectId, Register, Role};
use super::compiled::{Compiled, Referent, Relocation};
use super::field::Field;
use super::layout::{Layout, Start};
use super::subject::Subject;
use super::table::Table;

const LITERAL_ALIGN: u32 = 16;
/// After this many rounds the jumps that might still grow are made long, which keeps the work linear.
const MOST_ROUNDS: u32 = 12;
/// The most rows in a block that is copied in place of a jump to it: one that dispatches, and one that returns.
const LONGEST_DISPATCH: usize = 6;
const LONGEST_RETURN: usize = 2;

/// A jump to a block.
#[derive(Clone, Copy)]
pub struct Jump {
    pub condition: Option<Condition>,
    /// For a condition that is of a register, and not of the flags: that register, and a bit of it.
    pub subject: Register,
    pub bit: u8,
}

impl Jump {
    pub const ALWAYS: Jump = Jump { condition: None, subject: Register::NONE, bit: 0 };

    pub fn when(condition: Condition) -> Jump {
        Jump { condition: Some(condition), ..Jump::ALWAYS }
    }
}

/// The instructions of one architecture, for one function.
pub trait Encoder {
    fn start_block(&mut self, stream: &mut Stream, start: Start);
    /// Encodes the first of `rows`. The rest are those that follow it in its block.
    fn row(&mut self, stream: &mut Stream, rows: &[Inst<Register>]);
    /// Leaves gaps that go to the first target if the condition holds. The code after them is for the second.
    fn branch(&self, stream: &mut Stream, row: &Inst<Register>, condition: Condition, targets: [BlockId; 2]);
    /// The fewest bytes in which a jump goes this far from its own start.
    fn jump_size(&self, jump: Jump, distance: i64) -> u32;
    fn write_jump(&self, jump: Jump, size: u32, distance: i64, out: &mut Vec<u8>);
    /// Whether taking the frame down is about as short as a jump.
    fn has_short_epilogue(&self) -> bool;
    /// Of a function, and of a loop that is worth it.
    fn code_align(&self) -> u32;
    /// Instructions that do nothing.
    fn pad(&self, size: u32, out: &mut Vec<u8>);
    /// Where an object is, from the stack pointer just before the call.
    fn offset_from_caller(&self, object: ObjectId) -> i64;
}

/// A place in the stream.
#[derive(Clone, Copy, Default)]
struct Mark {
    offset: u32,
    gaps_before: u32,
}

#[derive(Clone, Copy)]
struct Gap {
    offset: u32,
    size: u32,
    /// Padding has none.
    jump: Option<(Jump, BlockId)>,
}

#[derive(Default)]
pub struct Stream {
    pub bytes: Vec<u8>,
    gaps: Vec<Gap>,
    references: Vec<(Mark, Field, Anchor, i32)>,
    unwinding: Vec<(Mark, CallFrameInstruction)>,
}

impl Stream {
    #[inline]
    fn mark(&self) -> Mark {
        Mark { offset: self.bytes.len() as u32, gaps_before: self.gaps.len() as u32 }
    }

    #[inline]
    pub fn jump(&mut self, jump: Jump, to: BlockId) {
        self.gaps.push(Gap { offset: self.bytes.len() as u32, size: 0, jump: Some((jump, to)) });
    }

    /// Says that the field that is written next is to be filled in.
    #[inline]
    pub fn refer(&mut self, field: Field, anchor: Anchor, addend: i32) {
        self.references.push((self.mark(), field, anchor, addend));
    }

    /// Says what holds of the frame from here on.
    pub fn unwind(&mut self, rule: CallFrameInstruction) {
        self.unwinding.push((self.mark(), rule));
    }
}

#[derive(Default)]
pub struct Assembler {
    stream: Stream,
    starts: Table<BlockId, Mark>,
    /// By gap, and one more: the size of those before it.
    shifts: Vec<u32>,
    sources: Vec<(Mark, Value)>,
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub subject: Subject<'a>,
    pub code: &'a Function,
    pub allocated: &'a Allocated,
    pub layout: &'a Layout,
    /// Whether its own constants, tables and labels may be beyond the near reach.
    pub is_large: bool,
}

impl Assembler {
    pub fn assemble(&mut self, input: Input, encoder: &mut dyn Encoder) -> Compiled {
        self.stream.bytes.clear();
        self.stream.gaps.clear();
        self.stream.references.clear();
        self.sources.clear();
        self.starts.reset(input.code.blocks.len(), Mark::default());
        for (index, &block) in input.layout.order.iter().enumerate() {
            let start = input.layout.starts[block];
            if start.is_aligned {
                self.stream.gaps.push(Gap { offset: self.stream.bytes.len() as u32, size: 0, jump: None });
            }
            self.starts[block] = self.stream.mark();
            if !input.code.sources.is_empty() {
                self.note_source(Value::NONE);
            }
            encoder.start_block(&mut self.stream, start);
            self.block(input, encoder, block, input.layout.order.get(index + 1).copied());
        }
        self.size_gaps(encoder);
        self.finish(input, encoder)
    }

    fn block(&mut self, input: Input, encoder: &mut dyn Encoder, block: BlockId, next: Option<BlockId>) {
        let Input { code, allocated, .. } = input;
        let (rows, first) = (allocated.rows_of(block), allocated.blocks[block].start as usize);
        for index in 0..rows.len() {
            if !code.sources.is_empty() {
                self.note_source(code.sources[allocated.origins[first + index]]);
            }
            if !matches!(rows[index].role, Role::Jump | Role::Branch) {
                encoder.row(&mut self.stream, &rows[index..]);
            }
        }
        let (last, edges) = (&rows[rows.len() - 1], &code.edges.rows()[code.blocks[block].edges.range()]);
        let to = match (last.role, edges) {
            (Role::Jump, [edge]) => edge.to,
            (Role::Branch, [then, otherwise]) if then.to == otherwise.to => then.to,
            (Role::Branch, [then, otherwise]) => {
                let is_inverted =
                    next == Some(then.to) || next != Some(otherwise.to) && otherwise.frequency > then.frequency;
                let (condition, targets) = match is_inverted {
                    true => (last.condition.inverted(), [otherwise.to, then.to]),
                    false => (last.condition, [then.to, otherwise.to]),
                };
                encoder.branch(&mut self.stream, last, condition, targets);
                targets[1]
            }
            _ => return,
        };
        if next != Some(to) && is_worth_copying(input, encoder, to) {
            self.block(input, encoder, to, None);
        } else if next != Some(to) || input.subject.keeps_jump(code, allocated, block) {
            self.stream.jump(Jump::ALWAYS, to);
        }
    }

    fn note_source(&mut self, source: Value) {
        if self.sources.last().is_none_or(|&(_, last)| last != source) {
            self.sources.push((self.stream.mark(), source));
        }
    }

    #[inline]
    fn offset(&self, mark: Mark) -> u32 {
        mark.offset + self.shifts[mark.gaps_before as usize]
    }

    fn size_gaps(&mut self, encoder: &dyn Encoder) {
        let align = encoder.code_align();
        for gap in &mut self.stream.gaps {
            gap.size = gap.jump.map_or(0, |(jump, _)| encoder.jump_size(jump, 0));
        }
        for round in 0.. {
            self.shifts.clear();
            let mut shift = 0;
            for gap in &mut self.stream.gaps {
                self.shifts.push(shift);
                if gap.jump.is_none() {
                    gap.size = (gap.offset + shift).wrapping_neg() & (align - 1);
                }
                shift += gap.size;
            }
            self.shifts.push(shift);
            let mut has_grown = false;
            for index in 0..self.stream.gaps.len() {
                let Gap { offset, size, jump: Some((jump, to)) } = self.stream.gaps[index] else { continue };
                let distance = i64::from(self.offset(self.starts[to])) - i64::from(offset + self.shifts[index]);
                let needed = encoder.jump_size(jump, if round == MOST_ROUNDS { i32::MAX.into() } else { distance });
                has_grown |= needed > size;
                self.stream.gaps[index].size = size.max(needed);
            }
            if !has_grown {
                return;
            }
        }
    }

    fn finish(&mut self, input: Input, encoder: &dyn Encoder) -> Compiled {
        let (code, stream) = (input.code, &self.stream);
        let code_size = self.offset(stream.mark());
        let mut bytes = Vec::with_capacity(code_size as usize + 16 + code.literals.len() + 4 * code.entries.len());
        let mut copied = 0;
        for gap in &stream.gaps {
            bytes.extend_from_slice(&stream.bytes[copied..gap.offset as usize]);
            copied = gap.offset as usize;
            match gap.jump {
                Some((jump, to)) => {
                    let distance = i64::from(self.offset(self.starts[to])) - bytes.len() as i64;
                    encoder.write_jump(jump, gap.size, distance, &mut bytes);
                }
                None => encoder.pad(gap.size, &mut bytes),
            }
        }
        bytes.extend_from_slice(&stream.bytes[copied..]);
        let has_data = !code.literals.is_empty() || !code.entries.is_empty();
        let align = if code.literals.is_empty() { encoder.code_align() } else { LITERAL_ALIGN };
        if has_data {
            encoder.pad(code_size.wrapping_neg() % align, &mut bytes);
        }
        let literals = bytes.len() as u32;
        bytes.extend_from_slice(&code.literals);
        let tables = bytes.len() as u32;
        // An entry is the distance from the start of its table.
        for table in code.jump_tables.rows() {
            let (start, edges) = (bytes.len() as u32, &code.edges.rows()[code.blocks[table.block].edges.range()]);
            for &edge in &code.entries[table.entries.range()] {
                bytes.extend(self.offset(self.starts[edges[edge as usize].to]).wrapping_sub(start).to_le_bytes());
            }
        }
        let labels: Vec<_> = code.labels.iter().map(|&label| self.offset(self.starts[label])).collect();
        let mut relocations = Vec::with_capacity(stream.references.len());
        for &(mark, field, anchor, addend) in &stream.references {
            let offset = self.offset(mark);
            let referent = match anchor {
                Anchor::Symbol(id) | Anchor::GotEntry(id) | Anchor::ThreadEntry(id) | Anchor::ThreadLocal(id) => {
                    Ok(Referent::Symbol(id))
                }
                Anchor::Text(text) => Ok(Referent::Text(text)),
                Anchor::Helper(helper) => Ok(Referent::Helper(code.helpers[helper])),
                Anchor::Literals => Err(literals),
                Anchor::JumpTable(table) => Err(tables + 4 * code.jump_tables[table].entries.start),
                Anchor::Label(index) => Err(labels[index as usize]),
                other => unreachable!("{other:?} is known without a linker"),
            };
            match referent {
                Ok(referent) => relocations.push(Relocation { offset, field, referent, addend }),
                Err(own) if field.is_distance() => {
                    let target = u64::from(own).wrapping_add_signed(addend.into());
                    let filled = field.fill(&mut bytes[offset as usize..], offset.into(), target);
                    assert!(filled.is_some() || !input.is_large, "only a first try may be out of reach");
                }
                Err(own) => {
                    relocations.push(Relocation { offset, field, referent: Referent::Own, addend: addend + own as i32 })
                }
            }
        }
        let is_packed = input.subject.favours_size() && !has_data;
        let unwinding = std::mem::take(&mut self.stream.unwinding);
        Compiled {
            bytes,
            code_size,
            align: if is_packed { 4 } else { align },
            relocations,
            unwinding: unwinding.into_iter().map(|(mark, rule)| (self.offset(mark), rule)).collect(),
            labels,
            sources: self.sources.iter().map(|&(mark, source)| (self.offset(mark), source)).collect(),
            slots: code.slots.iter().map(|&(slot, object)| (slot, encoder.offset_from_caller(object))).collect(),
        }
    }
}

/// A copy of an indirect jump gives the processor's predictor one more place to learn from.
fn is_worth_copying(Input { subject, allocated, layout, .. }: Input, encoder: &dyn Encoder, block: BlockId) -> bool {
    let (rows, start) = (allocated.rows_of(block).len(), layout.starts[block]);
    subject.is_optimised()
        && !start.has_prologue
        && match allocated.terminator(block).role {
            Role::Dispatch => rows <= LONGEST_DISPATCH && !subject.favours_size(),
            Role::Return => rows <= LONGEST_RETURN && (!start.is_framed || encoder.has_short_epilogue()),
            _ => false,
        }
}
