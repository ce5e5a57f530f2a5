//! The frame: where things are in it, and the prologue and epilogue with their unwinding rules.
//!
//! From the top it has the return address, `rbp` if that is the frame pointer, the saved registers, the objects, and the
//! arguments of calls.

use gimli::write::CallFrameInstruction as Rule;
use vct_ir::target::safeguards::Safeguards;

use super::super::forms::{Form, Map};
use super::super::names::{NOT_EQUAL, R11, RBP, RSP};
use super::Writer;
use super::bytes::write_short;
use crate::backend::native::code::{Address, Anchor, Function, Needs, ObjectId, Register, RegisterSet, Size};
use crate::backend::native::layout::Layout;
use crate::backend::native::subject::Subject;

pub const PAGE: i32 = 4096;
/// What a function that makes no call may use below the stack pointer.
const RED_ZONE: u64 = 128;
const MOST_UNROLLED_PROBES: i32 = 3;

pub fn has_frame_pointer(subject: Subject, needs: &Needs) -> bool {
    let asked = subject.safeguards();
    needs.frame_pointer
        || needs.outgoing_align > 16
        || asked.contains(Safeguards::FRAME_POINTER_ALL)
        || asked.contains(Safeguards::FRAME_POINTER) && needs.makes_calls
}

/// The numbers of the psABI's table for DWARF.
fn dwarf(register: Register) -> gimli::Register {
    gimli::Register([0, 2, 1, 3, 7, 6, 4, 5].get(register.index()).copied().unwrap_or(register.number().into()))
}

#[derive(Clone, Copy)]
#[cfg_attr(test, derive(Default))]
pub struct Frame {
    has_pointer: bool,
    saved: RegisterSet,
    /// The bytes of the return address and of what is pushed.
    pushed: i32,
    /// How far the prologue lowers the stack pointer after that.
    lowered: i32,
    /// Where the objects start, from the stack pointer just before the call.
    objects: i32,
    pub outgoing_size: i32,
    pub outgoing_align: i32,
    /// Whether the stack pointer may be anywhere at the end.
    is_dynamic: bool,
}

impl Frame {
    pub fn new(subject: Subject, code: &Function, saved: RegisterSet, layout: &Layout) -> Frame {
        let (needs, has_pointer) = (&code.needs, has_frame_pointer(subject, &code.needs));
        let pushed = 8 * (1 + u64::from(has_pointer) + saved.count() as u64);
        let (outgoing_align, is_dynamic) =
            (needs.outgoing_align.max(16), needs.frame_pointer || needs.outgoing_align > 16);
        let outgoing_size = needs.outgoing_size.next_multiple_of(outgoing_align);
        let needs_alignment = needs.makes_calls || is_dynamic || layout.objects_align > 8;
        let objects = (pushed + layout.objects_size).next_multiple_of(if needs_alignment { 16 } else { 8 });
        let below = objects + outgoing_size - pushed;
        Frame {
            has_pointer,
            saved,
            pushed: pushed as i32,
            lowered: if !needs.makes_calls && !is_dynamic && below <= RED_ZONE { 0 } else { below as i32 },
            objects: -(objects as i32),
            outgoing_size: outgoing_size as i32,
            outgoing_align: outgoing_align as i32,
            is_dynamic,
        }
    }

    pub fn offset_from_caller(&self, layout: &Layout, object: ObjectId) -> i32 {
        self.objects + layout.offsets[object] as i32
    }

    /// The register that the caller's stack pointer is known by, and how far above it that is.
    #[inline]
    pub fn base(&self) -> (Register, i32) {
        if self.has_pointer { (RBP, 16) } else { (RSP, self.pushed + self.lowered) }
    }

    fn pushes(&self) -> impl Iterator<Item = (Register, i32)> + use<> {
        let registers = self.has_pointer.then_some(RBP).into_iter().chain(self.saved.iter());
        registers.zip((16..).step_by(8))
    }
}

impl Writer<'_> {
    /// An address with no anchor in the frame.
    #[inline(always)]
    pub(super) fn resolve(&self, address: Address<Register>) -> Address<Register> {
        let (frame, (base, depth)) = (&self.function.frame, self.function.frame.base());
        let of_object = |object| depth + frame.offset_from_caller(self.function.layout, object);
        let (base, offset) = match address.anchor {
            Anchor::Object(object) => (base, of_object(object)),
            Anchor::Slot(value) => (base, of_object(self.function.allocated.slots[value])),
            Anchor::Incoming => (base, depth),
            Anchor::Outgoing => (RSP, 0),
            _ => return address,
        };
        Address { base, anchor: Anchor::None, ..address.plus(offset) }
    }

    pub(super) fn prologue(&mut self) {
        let frame = self.function.frame;
        for (register, depth) in frame.pushes() {
            write_short(Map::Plain, 0x50, Size::Bits32, register, &mut self.stream.bytes);
            if !frame.has_pointer || register == RBP {
                self.stream.unwind(Rule::CfaOffset(depth));
            }
            self.stream.unwind(Rule::Offset(dwarf(register), -depth));
            if frame.has_pointer && register == RBP {
                self.copy(RBP, RSP, Size::Bits64);
                self.stream.unwind(Rule::CfaRegister(dwarf(RBP)));
            }
        }
        let (pages, mut depth) = (frame.lowered / PAGE, frame.pushed);
        if pages > MOST_UNROLLED_PROBES {
            depth += pages * PAGE;
            self.plain(Form::Address, Size::Bits64, R11, Address::based(RSP).plus(-pages * PAGE));
            self.describe_depth(R11, depth);
            let again = self.stream.bytes.len();
            self.with_immediate(Form::SubImmediate, Size::Bits64, RSP, PAGE);
            self.probe();
            self.plain(Form::Compare, Size::Bits64, RSP, R11);
            self.jump_back(Some(NOT_EQUAL), again);
            self.describe_depth(RSP, depth);
        }
        while depth < frame.pushed + frame.lowered {
            let step = PAGE.min(frame.pushed + frame.lowered - depth);
            depth += step;
            self.with_immediate(Form::SubImmediate, Size::Bits64, RSP, step);
            self.describe_depth(RSP, depth);
            if step == PAGE {
                self.probe();
            }
        }
        if frame.outgoing_align > 16 {
            self.copy(R11, RSP, Size::Bits64);
            self.with_immediate(Form::AndImmediate, Size::Bits64, R11, -frame.outgoing_align);
            self.lower_stack_to(R11);
        }
    }

    fn describe_depth(&mut self, base: Register, depth: i32) {
        if !self.function.frame.has_pointer {
            self.stream.unwind(Rule::Cfa(dwarf(base), depth));
        }
    }

    /// It only reads, so a page that the program never uses costs no memory.
    pub(super) fn probe(&mut self) {
        self.with_immediate(Form::TestImmediate, Size::Bits8, Address::based(RSP), 0);
    }

    /// The registers' rules stay as they are, since nothing overwrites the red zone.
    pub(super) fn epilogue(&mut self) {
        let frame = self.function.frame;
        if frame.is_dynamic {
            self.plain(Form::Address, Size::Bits64, RSP, Address::based(RBP).plus(16 - frame.pushed));
        } else if frame.lowered > 0 {
            self.with_immediate(Form::AddImmediate, Size::Bits64, RSP, frame.lowered);
            self.describe_depth(RSP, frame.pushed);
        }
        for (register, depth) in frame.pushes().collect::<smallvec::SmallVec<[_; 8]>>().into_iter().rev() {
            write_short(Map::Plain, 0x58, Size::Bits32, register, &mut self.stream.bytes);
            if !frame.has_pointer {
                self.stream.unwind(Rule::CfaOffset(depth - 8));
            } else if register == RBP {
                self.stream.unwind(Rule::Cfa(dwarf(RSP), 8));
            }
        }
    }

    /// Makes the rules those of a block with the frame or without, after code that left them otherwise.
    pub(super) fn restate(&mut self, is_framed: bool, described: Described) {
        let frame = self.function.frame;
        let (base, depth) = if is_framed { frame.base() } else { (RSP, 8) };
        if is_framed != (described == Described::Framed) && frame.base() != (RSP, 8) {
            self.stream.unwind(Rule::Cfa(dwarf(base), depth));
        }
        if is_framed == (described == Described::Bare) {
            for (register, depth) in frame.pushes() {
                self.stream.unwind(if is_framed {
                    Rule::Offset(dwarf(register), -depth)
                } else {
                    Rule::Restore(dwarf(register))
                });
            }
        }
    }
}

/// What the unwinding rules say at the end of the code so far.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Described {
    Bare,
    Framed,
    /// An epilogue has run, so the stack pointer is as at the entry, and the registers are still said to be saved.
    Popped,
}
