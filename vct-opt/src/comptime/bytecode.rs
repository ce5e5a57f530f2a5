//! The register code that the machine runs.
//!
//! A register is 64 bits. A narrower scalar is kept zero-extended, a wider one takes two registers, and a vector
//! takes those of each lane in turn. A frame holds the parameters, then the constants, then every other value.

use vct_ir::hir::tables::{ItemId, NodeId};
use vct_ir::support::table::{List, Span};
use vct_ir::vir::{Case, Row, SignatureId, SymbolId, Ty};

vct_ir::id! {
    pub struct Register;
    /// An instruction of one function.
    pub struct Target;
    pub struct CodeId;
}

impl Register {
    pub fn plus(self, words: u32) -> Register {
        Register(self.0 + words)
    }
}

/// Every frame has this many constants, so that most calls copy them without a loop.
pub const MIN_CONSTANTS: usize = 4;

/// How many registers one lane of `ty` takes.
pub fn lane_words(ty: Ty) -> u32 {
    ty.bits().div_ceil(64)
}

/// How many registers a value takes.
pub fn words(ty: Ty) -> u32 {
    lane_words(ty) * ty.lanes().max(1)
}

/// The registers of an operation on two scalars, whose width is 64 less `spare` bits.
#[derive(Clone, Copy)]
pub struct Binary {
    pub to: Register,
    pub left: Register,
    pub right: Register,
    pub spare: u8,
}

/// A comparison of two scalars, and where each outcome leads.
#[derive(Clone, Copy)]
pub struct Test {
    pub left: Register,
    pub right: Register,
    pub then: Target,
    pub otherwise: Target,
}

/// Only what is common has an instruction of its own. The rest is [`Instruction::General`].
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Instruction {
    Move {
        to: Register,
        from: Register,
    },
    /// A move that makes an integer of an address.
    Expose {
        to: Register,
        from: Register,
    },
    Add(Binary),
    Sub(Binary),
    Mul(Binary),
    UDiv(Binary),
    URem(Binary),
    SDiv(Binary),
    SRem(Binary),
    And(Binary),
    Or(Binary),
    Xor(Binary),
    Shl(Binary),
    LShr(Binary),
    AShr(Binary),
    /// `outcomes` holds the bits of a `Predicate`.
    Compare {
        is_signed: bool,
        outcomes: u8,
        operands: Binary,
    },
    AddDouble(Binary),
    SubDouble(Binary),
    MulDouble(Binary),
    DivDouble(Binary),
    /// Extends the sign over `extended` spare bits, and then clears `spare` ones.
    Resize {
        extended: u8,
        spare: u8,
        to: Register,
        from: Register,
    },
    Select {
        to: Register,
        condition: Register,
        then: Register,
        otherwise: Register,
    },
    Index {
        to: Register,
        base: Register,
        index: Register,
        stride: u32,
    },
    Offset {
        to: Register,
        base: Register,
        bytes: i32,
    },
    Load1 {
        mask: u8,
        to: Register,
        address: Register,
    },
    Load4 {
        to: Register,
        address: Register,
    },
    Load8 {
        to: Register,
        address: Register,
    },
    Store1 {
        address: Register,
        from: Register,
    },
    Store4 {
        address: Register,
        from: Register,
    },
    Store8 {
        is_pointer: bool,
        address: Register,
        from: Register,
    },
    /// An index into [`Code::operations`].
    General(u32),

    Jump(Target),
    MoveAndJump {
        to: Register,
        from: Register,
        target: Target,
    },
    Branch {
        condition: Register,
        then: Target,
        otherwise: Target,
    },
    BranchEqual(Test),
    BranchLess(Test),
    BranchSignedLess {
        spare: u8,
        test: Test,
    },
    /// The cases are in [`Code::cases`], and name instructions.
    Switch {
        value: Register,
        cases: Span,
        default: Target,
    },
    /// The targets of the labels are [`Code::labels`].
    IndirectJump(Register),
    /// To a function of this module, with exactly its signature. The arguments are in [`Code::lists`].
    Call {
        is_tail: bool,
        callee: SymbolId,
        arguments: Span,
        to: Register,
    },
    /// The first of `operands` is the callee.
    GeneralCall {
        is_tail: bool,
        signature: SignatureId,
        operands: Span,
        to: Register,
    },
    Return(Span),
}

/// A row of VIR, with the registers and types of its operands.
#[derive(Clone, Copy)]
pub struct Operation {
    pub row: Row,
    pub to: Register,
    pub operands: [Register; 3],
    pub types: [Ty; 3],
}

/// One function, or one expression.
pub struct Code {
    /// Whose definition it was lowered from.
    pub item: ItemId,
    pub signature: SignatureId,
    pub instructions: List<Instruction>,
    /// By instruction.
    pub nodes: List<NodeId>,
    pub operations: List<Operation>,
    pub lists: List<Register>,
    pub cases: List<Case>,
    pub labels: List<Target>,
    /// A variadic function has one more parameter: the address of a `va_list` that is ready to be copied.
    pub parameter_words: usize,
    pub constants: List<u64>,
    pub frame_words: usize,
}
