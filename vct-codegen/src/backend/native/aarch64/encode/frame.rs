//! The frame: where things are in it, and the prologue and epilogue with their unwinding rules.
//!
//! From the top it has the saved registers, the frame record that `x29` points to, the objects, and the arguments of calls.

use gimli::write::CallFrameInstruction as Rule;
use smallvec::SmallVec;
use vct_ir::target::safeguards::Safeguards;

use super::super::forms::Form;
use super::super::names::{FRAME, HIGHER, LINK, SCRATCH, SECOND_SCRATCH, STACK, WHOLE, ZERO};
use super::memory::{Indexing, Transfer};
use super::{LONG, Writer};
use crate::backend::native::assembler::Jump;
use crate::backend::native::code::{Address, Anchor, Bank, Needs, ObjectId, Register, RegisterSet};
use crate::backend::native::layout::Layout;
use crate::backend::native::subject::Subject;

const PAGE: i32 = 4096;
/// A call touches no memory, so this much of the caller's frame may lie below the last byte that has been touched.
const MOST_UNPROBED: i32 = 1024;
const MOST_UNROLLED_PROBES: i32 = 3;

/// Whether even the paths that use nothing in the frame must have it.
pub fn always_has_frame(subject: Subject, needs: &Needs) -> bool {
    needs.frame_pointer || subject.safeguards().contains(Safeguards::FRAME_POINTER_ALL)
}

/// The numbers of the DWARF supplement for the architecture.
fn dwarf(register: Register) -> gimli::Register {
    gimli::Register(u16::from(register.number()) + if register.bank() == Bank::Vector { 64 } else { 0 })
}

#[cfg_attr(test, derive(Default))]
pub struct Frame {
    has_pointer: bool,
    pub signs_return: bool,
    /// From the lowest up, in eight bytes each.
    saved: SmallVec<[Register; 24]>,
    saved_size: i32,
    /// How far the prologue lowers the stack pointer after that.
    lowered: i32,
    outgoing_size: i32,
    /// Whether the stack pointer may be anywhere after the prologue.
    is_dynamic: bool,
}

impl Frame {
    /// A frame that needs probes has a pointer, which spares them any rules.
    pub fn new(subject: Subject, needs: &Needs, overwritten: RegisterSet, layout: &Layout) -> Frame {
        let (asked, outgoing_size) = (subject.safeguards(), needs.outgoing_size.next_multiple_of(16) as i32);
        let lowered = layout.objects_size.next_multiple_of(16) as i32 + outgoing_size;
        let has_pointer = always_has_frame(subject, needs)
            || asked.contains(Safeguards::FRAME_POINTER) && needs.makes_calls
            || lowered > MOST_UNPROBED;
        let saves_link = has_pointer || needs.makes_calls;
        let record = [has_pointer.then_some(FRAME), saves_link.then_some(LINK)];
        let saved: SmallVec<_> = record.into_iter().flatten().chain(overwritten.iter()).collect();
        Frame {
            has_pointer,
            signs_return: saves_link && asked.contains(Safeguards::SIGNED_RETURNS),
            saved_size: (8 * saved.len()).next_multiple_of(16) as i32,
            saved,
            lowered,
            outgoing_size,
            is_dynamic: needs.frame_pointer,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.saved_size + self.lowered == 0
    }

    pub fn offset_from_caller(&self, layout: &Layout, object: ObjectId) -> i32 {
        self.outgoing_size + layout.offsets[object] as i32 - self.saved_size - self.lowered
    }

    /// The rule that finds the caller's stack pointer.
    fn caller(&self) -> Rule {
        match self.has_pointer {
            true => Rule::Cfa(dwarf(FRAME), self.saved_size),
            false => Rule::Cfa(dwarf(STACK), self.saved_size + self.lowered),
        }
    }

    /// The registers that one instruction saves, after their offset from the lowest.
    fn groups(&self) -> SmallVec<[(i32, &[Register]); 12]> {
        let groups = self.saved.chunk_by(|one, other| one.bank() == other.bank()).flat_map(|bank| bank.chunks(2));
        groups.scan(0, |next, group| Some((std::mem::replace(next, *next + 8 * group.len() as i32), group))).collect()
    }
}

impl Writer<'_> {
    /// An address with no anchor in the frame.
    #[inline(always)]
    pub(super) fn resolve(&self, address: Address<Register>) -> Address<Register> {
        let frame = &self.function.frame;
        let of_object = |object| {
            let offset = frame.saved_size + frame.offset_from_caller(self.function.layout, object);
            if frame.is_dynamic { (FRAME, offset) } else { (STACK, offset + frame.lowered) }
        };
        let (base, offset) = match address.anchor {
            Anchor::Object(object) => of_object(object),
            Anchor::Slot(value) => of_object(self.function.allocated.slots[value]),
            Anchor::Incoming if frame.has_pointer => (FRAME, frame.saved_size),
            Anchor::Incoming => (STACK, frame.saved_size + frame.lowered),
            Anchor::Outgoing => (STACK, 0),
            _ => return address,
        };
        Address { base, anchor: Anchor::None, ..address.plus(offset) }
    }

    fn transfer_group(&mut self, first: Transfer, group: &[Register], indexing: Indexing) {
        match group.get(1) {
            Some(&second) => self.access_pair(first, second, indexing),
            None => self.access_and_step(first, indexing),
        }
    }

    fn describe_saved(&mut self, offset: i32, group: &[Register]) {
        for (&register, offset) in group.iter().zip((offset - self.function.frame.saved_size..).step_by(8)) {
            self.stream.unwind(Rule::Offset(dwarf(register), offset));
        }
    }

    pub(super) fn prologue(&mut self) {
        let frame = &self.function.frame;
        if frame.signs_return {
            self.bare(Form::SignReturn);
            self.stream.unwind(Rule::NegateRaState);
        }
        for (offset, group) in frame.groups() {
            let store = |offset| Transfer::store(group[0], LONG, Address::based(STACK).plus(offset));
            if offset == 0 {
                self.transfer_group(store(-frame.saved_size), group, Indexing::Before);
                self.stream.unwind(Rule::CfaOffset(frame.saved_size));
            } else {
                self.transfer_group(store(offset), group, Indexing::Stays);
            }
            self.describe_saved(offset, group);
        }
        if frame.has_pointer {
            self.copy(FRAME, STACK, LONG);
            self.stream.unwind(frame.caller());
        }
        if frame.lowered / PAGE > MOST_UNROLLED_PROBES {
            self.add_constant(SCRATCH, STACK, -frame.lowered);
            return self.lower_stack_to_scratch();
        }
        for start in (0..frame.lowered).step_by(PAGE as usize) {
            let step = PAGE.min(frame.lowered - start);
            self.add_constant(STACK, STACK, -step);
            if step > MOST_UNPROBED {
                self.probe();
            } else if !frame.has_pointer {
                self.stream.unwind(frame.caller());
            }
        }
    }

    /// It only reads, so a page that the program never uses costs no memory.
    fn probe(&mut self) {
        self.access(Transfer { form: Form::Load, ..Transfer::store(ZERO, LONG, Address::based(STACK)) });
    }

    /// An address above the stack pointer counts as very far below it, so a size that has wrapped meets the guard page too.
    fn lower_stack_to_scratch(&mut self) {
        let again = self.stream.bytes.len();
        self.put(Form::SubExtended.row(LONG).giving(SECOND_SCRATCH).first(STACK).second(SCRATCH).modified(WHOLE, 0));
        self.put(Form::SubImmediateFlags.row(LONG).first(SECOND_SCRATCH).with_immediate(PAGE));
        self.only_if(HIGHER, |this| {
            this.add_constant(STACK, STACK, -PAGE);
            this.probe();
            this.jump_back(Jump::ALWAYS, again);
        });
        self.copy(STACK, SCRATCH, LONG);
        self.probe();
    }

    /// The arguments of calls stay at the bottom, so the new storage starts where they were.
    pub(super) fn allocate(&mut self, result: Register, size: Register, align_mask: i32) {
        let outgoing_size = self.function.frame.outgoing_size;
        self.probe();
        self.add_constant(SCRATCH, STACK, outgoing_size);
        self.put(Form::Sub.row(LONG).giving(SCRATCH).first(SCRATCH).second(size));
        self.put(Form::AndImmediate.row(LONG).giving(result).first(SCRATCH).with_immediate(align_mask));
        self.add_constant(SCRATCH, result, -outgoing_size);
        self.lower_stack_to_scratch();
    }

    pub(super) fn epilogue(&mut self) {
        let frame = &self.function.frame;
        if frame.is_dynamic || frame.lowered >= PAGE {
            self.copy(STACK, FRAME, LONG);
        } else {
            self.add_constant(STACK, STACK, frame.lowered);
        }
        if frame.has_pointer || frame.lowered > 0 {
            self.stream.unwind(Rule::Cfa(dwarf(STACK), frame.saved_size));
        }
        for (offset, group) in frame.groups().into_iter().rev() {
            let (offset, indexing) =
                if offset == 0 { (frame.saved_size, Indexing::After) } else { (offset, Indexing::Stays) };
            self.transfer_group(Transfer::load(group[0], LONG, Address::based(STACK).plus(offset)), group, indexing);
        }
        if frame.saved_size > 0 {
            self.describe_no_frame();
        }
        if frame.signs_return {
            self.bare(Form::CheckReturn);
            self.stream.unwind(Rule::NegateRaState);
        }
    }

    fn describe_no_frame(&mut self) {
        self.stream.unwind(Rule::Cfa(dwarf(STACK), 0));
        self.function.frame.saved.iter().for_each(|&register| self.stream.unwind(Rule::Restore(dwarf(register))));
    }

    /// Makes the rules those of a block with the frame or without, after code that left them otherwise.
    pub(super) fn restate(&mut self, is_framed: bool) {
        let frame = &self.function.frame;
        if frame.is_empty() {
            return;
        } else if is_framed {
            self.stream.unwind(frame.caller());
            self.describe_saved(0, &frame.saved);
        } else {
            self.describe_no_frame();
        }
        if frame.signs_return {
            self.stream.unwind(Rule::NegateRaState);
        }
    }
}
