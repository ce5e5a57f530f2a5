//! One row of machine code. It names values until they have been allocated, and registers afterwards.

use vct_ir::support::table::Id;
use vct_ir::vir::{BytesId, SymbolId};

use super::{Helper, HelperId, ObjectId, PinsId, Register, Size, TableId, Virtual};

/// What the stages that know no architecture need to know of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Plain,
    /// It has pins, no inputs, and needs an aligned stack.
    Call,
    /// It gives the parameters their registers, and is no instruction.
    Entry,
    /// It starts a block. Only the selector sees one.
    Label,

    /// The allocator makes this and the next six. They leave the condition flags alone wherever those are live.
    Move,
    /// It exchanges its result and its first input.
    Swap,
    /// It stores its first input in the slot of its anchor.
    Spill,
    Reload,
    /// It copies the slot of its subject to that of its anchor.
    CopySlot,
    /// It works out its subject again, by the recipe.
    Remake,
    /// The same, into the slot of its anchor.
    RemakeInSlot,

    /// This and the rest end a block.
    Jump,
    /// It takes the first edge if its condition holds, and the second if not.
    Branch,
    /// It jumps to the address in a register.
    Dispatch,
    Return,
    /// It takes down the frame, and jumps.
    TailCall,
    /// Nothing runs after it.
    Stop,
}

bitflags::bitflags! {
    /// What a row asks of its registers.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Shape: u8 {
        /// The first input is copied to the result, unless that is the same register, before the others are read.
        const TIED = 1;
        /// The second input may take the place of the first.
        const COMMUTES = 1 << 1;
        /// The result is best in the register of an input, but may be in any.
        const REUSES = 1 << 2;
        /// The result is written while the inputs are still needed.
        const EARLY = 1 << 3;
        /// The second input may be a spill slot.
        const READS_SLOT = 1 << 4;
        /// The second and third inputs are the base and the index of an address, with the anchor and the displacement.
        const MEMORY = 1 << 5;
        /// Some operands have fixed registers.
        const PINNED = 1 << 6;
        /// It reads the flags that the row before it has set or read.
        const READS_FLAGS = 1 << 7;
    }
}

/// A row of an architecture's table of instruction forms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormId(pub u16);

/// A test of the flags, in an architecture's own numbering. The lowest bit inverts it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    #[inline]
    pub fn inverted(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}

/// What is done to a row's last register before it is used, in an architecture's own numbering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifier(pub u8);

/// What an address is measured from, apart from its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    None,

    Object(ObjectId),
    /// The slot that this value is spilled to.
    Slot(Virtual),
    /// The arguments of a call that go on the stack.
    Outgoing,
    /// The function's own arguments on the stack.
    Incoming,

    Symbol(SymbolId),
    Helper(HelperId),
    Text(BytesId),
    /// A symbol's entry in the global offset table.
    GotEntry(SymbolId),
    /// The entry there that holds a variable's offset from the thread pointer.
    ThreadEntry(SymbolId),
    /// A thread-local variable whose offset the linker knows.
    ThreadLocal(SymbolId),
    ThreadPointer,

    /// The function's constants.
    Literals,
    JumpTable(TableId),
    /// The successor with this index of the function's indirect jump.
    Label(u32),
}

impl Anchor {
    #[inline]
    pub fn is_in_frame(self) -> bool {
        matches!(self, Anchor::Object(_) | Anchor::Slot(_) | Anchor::Outgoing | Anchor::Incoming)
    }
}

/// A value or a register, either of which may be absent.
pub trait Operand: Copy + PartialEq {
    const ABSENT: Self;
}

impl Operand for Virtual {
    const ABSENT: Virtual = Virtual::NONE;
}

impl Operand for Register {
    const ABSENT: Register = Register::NONE;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inst<R> {
    pub role: Role,
    pub shape: Shape,
    pub form: FormId,
    pub size: Size,
    pub condition: Condition,
    /// How far the index is shifted left, or the modifier shifts.
    pub scale: u8,
    pub modifier: Modifier,
    pub result: R,
    pub inputs: [R; 3],
    /// A pinned row keeps its [`PinsId`] here, and a row of the allocator's its subject.
    pub immediate: i32,
    pub displacement: i32,
    pub anchor: Anchor,
}

impl<R: Operand> Inst<R> {
    #[inline(always)]
    pub fn new(role: Role, size: Size) -> Inst<R> {
        Inst {
            role,
            shape: Shape::empty(),
            form: FormId::default(),
            size,
            condition: Condition::default(),
            scale: 0,
            modifier: Modifier::default(),
            result: R::ABSENT,
            inputs: [R::ABSENT; 3],
            immediate: 0,
            displacement: 0,
            anchor: Anchor::None,
        }
    }

    #[inline(always)]
    pub fn giving(self, result: R) -> Inst<R> {
        Inst { result, ..self }
    }

    #[inline(always)]
    pub fn first(mut self, input: R) -> Inst<R> {
        self.inputs[0] = input;
        self
    }

    #[inline(always)]
    pub fn second(mut self, input: R) -> Inst<R> {
        self.inputs[1] = input;
        self
    }

    #[inline(always)]
    pub fn third(mut self, input: R) -> Inst<R> {
        self.inputs[2] = input;
        self
    }

    #[inline(always)]
    pub fn with_immediate(self, immediate: i32) -> Inst<R> {
        Inst { immediate, ..self }
    }

    #[inline(always)]
    pub fn modified(self, modifier: Modifier, scale: u8) -> Inst<R> {
        Inst { modifier, scale, ..self }
    }

    #[inline(always)]
    pub fn when(self, condition: Condition) -> Inst<R> {
        Inst { condition, ..self }
    }

    #[inline(always)]
    pub fn in_role(self, role: Role) -> Inst<R> {
        Inst { role, ..self }
    }

    #[inline(always)]
    pub fn anchored(self, anchor: Anchor) -> Inst<R> {
        Inst { anchor, ..self }
    }

    #[inline(always)]
    pub fn at(self, address: Address<R>) -> Inst<R> {
        let Address { base, index, scale, displacement, anchor } = address;
        let shape = self.shape.difference(Shape::READS_SLOT | Shape::COMMUTES) | Shape::MEMORY;
        Inst { shape, scale, displacement, anchor, inputs: [self.inputs[0], base, index], ..self }
    }

    #[inline(always)]
    pub fn address(&self) -> Address<R> {
        let Inst { scale, displacement, anchor, inputs: [_, base, index], .. } = *self;
        Address { base, index, scale, displacement, anchor }
    }

    #[inline(always)]
    pub fn is_in_memory(&self) -> bool {
        self.shape.contains(Shape::MEMORY)
    }

    #[inline(always)]
    pub fn pins(&self) -> Option<PinsId> {
        self.shape.contains(Shape::PINNED).then(|| PinsId::new(self.immediate as usize))
    }

    /// Of a row of the allocator's.
    #[inline(always)]
    pub fn subject(&self) -> Virtual {
        Virtual::from_word(self.immediate as u32)
    }

    #[inline(always)]
    pub fn about(self, subject: Virtual) -> Inst<R> {
        self.with_immediate(subject.word() as i32)
    }
}

impl Inst<Virtual> {
    #[inline(always)]
    pub fn allocated(&self, result: Register, inputs: [Register; 3]) -> Inst<Register> {
        let Inst { role, shape, form, size, condition, scale, modifier, immediate, displacement, anchor, .. } = *self;
        Inst { role, shape, form, size, condition, scale, modifier, result, inputs, immediate, displacement, anchor }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Address<R> {
    pub base: R,
    pub index: R,
    pub scale: u8,
    pub displacement: i32,
    pub anchor: Anchor,
}

impl<R: Operand> Address<R> {
    #[inline(always)]
    pub fn of(anchor: Anchor) -> Address<R> {
        Address { base: R::ABSENT, index: R::ABSENT, scale: 0, displacement: 0, anchor }
    }

    #[inline(always)]
    pub fn based(base: R) -> Address<R> {
        Address { base, ..Address::of(Anchor::None) }
    }

    #[inline(always)]
    pub fn indexed(self, index: R, scale: u8) -> Address<R> {
        Address { index, scale, ..self }
    }

    #[inline(always)]
    pub fn plus(self, bytes: i32) -> Address<R> {
        Address { displacement: self.displacement.wrapping_add(bytes), ..self }
    }
}

/// How to work out a value from nothing, which is cheaper than a slot for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recipe {
    /// In a vector of 16 bytes, those of both halves.
    Bits(u64),
    Address(Anchor, i32),
    /// What is at an address that the function never writes.
    Load(Anchor, i32),
}

impl Recipe {
    pub fn anchor(self) -> Anchor {
        match self {
            Recipe::Bits(_) => Anchor::None,
            Recipe::Address(anchor, _) | Recipe::Load(anchor, _) => anchor,
        }
    }
}

/// What a call goes to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Callee {
    Symbol(SymbolId),
    Helper(Helper),
    Value(vct_ir::vir::Value),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_stay_small() {
        assert_eq!((size_of::<Inst<Virtual>>(), size_of::<Inst<Register>>()), (40, 28));
    }
}
