//! The one list of opcodes. It gives the enum, the names, the operand shapes and what each may do.
//!
//! A row has three words. Its value operands come first; each opcode's comment names the rest. Arithmetic,
//! comparisons, conversions and `Select` also apply to vectors, lane by lane. *Poison* is as in LLVM: harmless until
//! it decides a branch or an address.
//!
//! An opcode is marked `intrinsic` if its operands and its result all have one type, and LLVM has an intrinsic of the
//! same name and meaning. The verifier and the LLVM back end then need no code for it.

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Properties: u8 {
        /// It is in no block, and is available everywhere in its function.
        const FLOATS = 1;
        /// Its result depends on its words alone, and it has no effect.
        const PURE = 1 << 1;
        const COMMUTES = 1 << 2;
        /// It is undefined for some operands, so it cannot run where it did not before.
        const TRAPS = 1 << 3;
        const READS = 1 << 4;
        const WRITES = 1 << 5;
        /// It must stay even if nothing uses its result.
        const EFFECT = 1 << 6;
        const ENDS_BLOCK = 1 << 7;
    }
}

/// Where a row keeps its value operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    /// In its first words.
    Fixed(u8),
    /// In the pool: the first two words are the start and the length.
    Pooled,
}

const POOLED: u8 = 4;

#[doc(hidden)]
#[macro_export]
macro_rules! marked_opcode {
    (intrinsic $op:ident) => {
        $crate::vir::Op::$op
    };
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $op:ident $name:literal $operands:tt [$($property:ident)*] $($mark:ident)?;)+) => {
        /// A pattern for the opcodes that are marked `intrinsic`, with which a match stays exhaustive.
        #[doc(hidden)]
        #[macro_export]
        macro_rules! intrinsic_opcodes {
            () => { $($(| $crate::marked_opcode!($mark $op))?)+ };
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Contiguous)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $op,)+ }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),+];

            pub fn name(self) -> &'static str {
                match self { $(Op::$op => $name,)+ }
            }

            /// The operands of the opcode with this number. Any byte is in the table, so there is nothing to check.
            #[inline(always)]
            pub(super) const fn operands_of(number: u8) -> Operands {
                const COUNTS: [u8; 256] = {
                    let mut counts = [0; 256];
                    $(counts[Op::$op as usize] = $operands;)+
                    counts
                };
                match COUNTS[number as usize] {
                    count @ ..POOLED => Operands::Fixed(count),
                    _ => Operands::Pooled,
                }
            }

            #[inline(always)]
            pub const fn properties(self) -> Properties {
                const ALL: &[Properties] = &[$(Properties::empty()$(.union(Properties::$property))*),+];
                ALL[self as usize]
            }
        }
    };
}

opcodes! {
    /// A removed row. Only the optimiser sees one.
    Nop "nop" 0 [];
    /// A row that has been replaced by its operand. Only the optimiser sees one.
    Forward "forward" 1 [];

    /// The bits of a scalar of up to 64 bits, zero-extended, in the first two words. It may be a pointer.
    Const "const" 0 [FLOATS];
    /// A wider scalar: the `BytesId` of its sixteen little-endian bytes.
    WideConst "wide_const" 0 [FLOATS];
    /// Unspecified bits, never poison.
    Undef "undef" 0 [FLOATS];
    /// A 64-bit byte offset and then a `SymbolId`. For a thread-local symbol, this thread's copy.
    Address "address" 0 [FLOATS];
    /// The address of the constant bytes with this `BytesId`, which a NUL follows.
    Text "text" 0 [FLOATS];
    /// The address of the successor with this index of the function's `IndirectJump`; if the function has none,
    /// the index plus one.
    LabelAddress "label_address" 0 [FLOATS];
    /// The parameter with this index. No two rows have the same one.
    Parameter "parameter" 0 [FLOATS];
    /// The address of a stack object of its own: a size and an alignment.
    Slot "slot" 0 [FLOATS];

    /// One operand for each predecessor, in order. Phis come first in their block, and act together.
    Phi "phi" POOLED [];

    /// `NO_SIGNED_WRAP` and `NO_UNSIGNED_WRAP` apply to this, `Sub`, `Mul` and `Shl`.
    Add "add" 2 [PURE COMMUTES];
    Sub "sub" 2 [PURE];
    Mul "mul" 2 [PURE COMMUTES];
    /// `EXACT` applies to the divisions and the right shifts.
    UDiv "udiv" 2 [PURE TRAPS];
    SDiv "sdiv" 2 [PURE TRAPS];
    URem "urem" 2 [PURE TRAPS];
    /// Like `SDiv`, undefined for the smallest integer and -1.
    SRem "srem" 2 [PURE TRAPS];
    And "and" 2 [PURE COMMUTES];
    Or "or" 2 [PURE COMMUTES];
    Xor "xor" 2 [PURE COMMUTES];
    /// A count has the type of what it shifts. One that is not below the width gives poison.
    Shl "shl" 2 [PURE];
    LShr "lshr" 2 [PURE];
    AShr "ashr" 2 [PURE];
    /// High half, low half, and a count that is taken modulo the width.
    FunnelLeft "fshl" 3 [PURE] intrinsic;
    FunnelRight "fshr" 3 [PURE] intrinsic;
    SMin "smin" 2 [PURE COMMUTES] intrinsic;
    SMax "smax" 2 [PURE COMMUTES] intrinsic;
    UMin "umin" 2 [PURE COMMUTES] intrinsic;
    UMax "umax" 2 [PURE COMMUTES] intrinsic;
    /// Wraps for the smallest integer.
    Abs "abs" 1 [PURE] intrinsic;
    /// The width for zero, or poison under `ZERO_IS_POISON`.
    Clz "ctlz" 1 [PURE] intrinsic;
    Ctz "cttz" 1 [PURE] intrinsic;
    Popcount "ctpop" 1 [PURE] intrinsic;
    /// The width is any multiple of 8.
    Bswap "bswap" 1 [PURE] intrinsic;
    BitReverse "bitreverse" 1 [PURE] intrinsic;
    SAddSat "sadd.sat" 2 [PURE COMMUTES] intrinsic;
    UAddSat "uadd.sat" 2 [PURE COMMUTES] intrinsic;
    SSubSat "ssub.sat" 2 [PURE] intrinsic;
    USubSat "usub.sat" 2 [PURE] intrinsic;
    /// Whether the operation on two scalars would overflow.
    SAddOverflows "sadd.overflows" 2 [PURE COMMUTES];
    UAddOverflows "uadd.overflows" 2 [PURE COMMUTES];
    SSubOverflows "ssub.overflows" 2 [PURE];
    USubOverflows "usub.overflows" 2 [PURE];
    SMulOverflows "smul.overflows" 2 [PURE COMMUTES];
    UMulOverflows "umul.overflows" 2 [PURE COMMUTES];
    /// Two integers or pointers, and a `Predicate`.
    Compare "icmp" 2 [PURE];

    /// `FAST_MATH` applies to every float operation.
    FAdd "fadd" 2 [PURE COMMUTES];
    FSub "fsub" 2 [PURE];
    FMul "fmul" 2 [PURE COMMUTES];
    FDiv "fdiv" 2 [PURE];
    FRem "frem" 2 [PURE];
    FNeg "fneg" 1 [PURE];
    FAbs "fabs" 1 [PURE] intrinsic;
    /// Ignores a NaN operand.
    FMin "minnum" 2 [PURE] intrinsic;
    FMax "maxnum" 2 [PURE] intrinsic;
    CopySign "copysign" 2 [PURE] intrinsic;
    Sqrt "sqrt" 1 [PURE] intrinsic;
    Floor "floor" 1 [PURE] intrinsic;
    Ceil "ceil" 1 [PURE] intrinsic;
    FTrunc "ftrunc" 1 [PURE] intrinsic;
    Round "round" 1 [PURE] intrinsic;
    RoundEven "rint" 1 [PURE] intrinsic;
    Fma "fma" 3 [PURE] intrinsic;
    Sin "sin" 1 [PURE] intrinsic;
    Cos "cos" 1 [PURE] intrinsic;
    Exp "exp" 1 [PURE] intrinsic;
    Exp2 "exp2" 1 [PURE] intrinsic;
    Log "log" 1 [PURE] intrinsic;
    Log2 "log2" 1 [PURE] intrinsic;
    Log10 "log10" 1 [PURE] intrinsic;
    Pow "pow" 2 [PURE] intrinsic;
    /// Two floats and a `Predicate`.
    FCompare "fcmp" 2 [PURE];

    /// Strictly wider.
    ZExt "zext" 1 [PURE];
    SExt "sext" 1 [PURE];
    /// Strictly narrower.
    Trunc "trunc" 1 [PURE];
    /// To another float format, wider or narrower.
    FResize "fresize" 1 [PURE];
    SToF "sitofp" 1 [PURE];
    UToF "uitofp" 1 [PURE];
    /// Poison if the truncated value does not fit.
    FToS "fptosi" 1 [PURE];
    FToU "fptoui" 1 [PURE];
    /// Clamps, and gives zero for a NaN.
    FToSSat "fptosi.sat" 1 [PURE];
    FToUSat "fptoui.sat" 1 [PURE];
    /// Between two types of the same total width, neither made of pointers. Lane 0 is the lowest bits.
    Bitcast "bitcast" 1 [PURE];
    /// To and from 64 bits.
    PtrToInt "ptrtoint" 1 [PURE];
    IntToPtr "inttoptr" 1 [PURE];
    /// Its operand, or some fixed value if that is poison.
    Freeze "freeze" 1 [PURE];
    /// A condition (one bit, or one for each lane) and two values. Poison in the one not chosen is harmless.
    Select "select" 3 [PURE];

    /// A pointer and a signed 64-bit number of bytes. `IN_BOUNDS` applies to this and `Index`.
    Offset "offset" 1 [PURE];
    /// A pointer, a 64-bit index, and the bytes that one step moves.
    Index "index" 2 [PURE];

    /// One scalar for each lane.
    BuildVector "build_vector" POOLED [PURE];
    /// A vector and a 64-bit lane number. One that is out of range gives poison.
    Extract "extract" 2 [PURE];
    /// A vector, a scalar and a 64-bit lane number.
    Insert "insert" 3 [PURE];
    /// Two vectors of one type, and the `BytesId` of a source lane number for each lane of the result.
    Shuffle "shuffle" 2 [PURE];

    /// An address, an unused word and an `Access`. `VOLATILE` applies to this and the next four.
    Load "load" 1 [READS TRAPS];
    /// An address, a value and an `Access`.
    Store "store" 2 [WRITES EFFECT];
    /// Destination, source and a 64-bit length. The ranges are equal or disjoint, and with no length may be null.
    Copy "copy" 3 [READS WRITES EFFECT];
    /// The same, but the ranges may overlap.
    Move "move" 3 [READS WRITES EFFECT];
    /// Destination, a byte and a 64-bit length.
    Fill "fill" 3 [WRITES EFFECT];
    /// A naturally aligned address. Atomics work on integers of 8 to 128 bits, and keep their ordering in their flags.
    AtomicLoad "atomic_load" 1 [READS WRITES EFFECT];
    AtomicStore "atomic_store" 2 [READS WRITES EFFECT];
    /// An address, a value and an `Update`. Gives the old value.
    AtomicUpdate "atomic_update" 2 [READS WRITES EFFECT];
    /// An address, the expected value and the new one. It never fails spuriously, and gives the old value.
    CompareExchange "compare_exchange" 3 [READS WRITES EFFECT];
    /// Never relaxed.
    Fence "fence" 0 [READS WRITES EFFECT];
    SignalFence "signal_fence" 0 [READS WRITES EFFECT];
    /// A `Slot`, whose contents are unspecified from here.
    LifetimeStart "lifetime_start" 1 [WRITES EFFECT];
    LifetimeEnd "lifetime_end" 1 [WRITES EFFECT];
    /// A 64-bit size and an alignment. Gives new stack storage each time it runs.
    StackAllocate "stack_allocate" 1 [EFFECT];
    StackSave "stack_save" 0 [EFFECT];
    StackRestore "stack_restore" 1 [WRITES EFFECT];
    /// The address of the target's `va_list`.
    VaStart "va_start" 1 [READS WRITES EFFECT];
    /// An address, 1 for writing or 0 for reading, and a locality.
    Prefetch "prefetch" 1 [EFFECT];
    /// A pointer, which must be in a register or on the stack until here. No access to memory moves past it.
    KeepAlive "keep_alive" 1 [READS WRITES EFFECT];
    /// How many frames up.
    FrameAddress "frame_address" 0 [];
    ReturnAddress "return_address" 0 [];
    Trap "trap" 0 [READS EFFECT];
    DebugTrap "debug_trap" 0 [READS WRITES EFFECT];

    /// The callee and then the arguments, and a `SignatureId` that covers every argument. The row is the result if
    /// there is exactly one; with several its type is void and `Result` rows follow it directly.
    Call "call" POOLED [READS WRITES EFFECT];
    /// The inputs, and an `AsmId`. Its outputs are like a call's results. `VOLATILE` applies.
    Asm "asm" POOLED [READS WRITES EFFECT];
    /// A `Call` or an `Asm`, and which of its results this is.
    Result "result" 1 [];

    Jump "jump" 0 [EFFECT ENDS_BLOCK];
    /// To successor 0 if the bit is set, else to successor 1. `LIKELY` and `UNLIKELY` apply.
    Branch "branch" 1 [EFFECT ENDS_BLOCK];
    /// An integer of up to 64 bits, and where its `Case`s are, in order of unsigned value. Successor 0 is the default.
    Switch "switch" 1 [EFFECT ENDS_BLOCK];
    /// To the successor whose `LabelAddress` this is. A function has at most one. In a finished body, each of its
    /// successors has no other predecessor and no phi.
    IndirectJump "indirect_jump" 1 [EFFECT ENDS_BLOCK];
    /// The results.
    Return "return" POOLED [EFFECT ENDS_BLOCK];
    Unreachable "unreachable" 0 [EFFECT ENDS_BLOCK];

    /// Whether its operand is known. This and the next are questions to the optimiser, and never reach a back end.
    IsConstant "is_constant" 1 [];
    /// An address and a `SizeQuery`. Gives the bytes from there to the end of the object.
    ObjectSize "object_size" 1 [];
    /// Two scalars and a `Predicate` that holds between them here. It keeps neither alive, and no back end sees it.
    Assume "assume" 2 [EFFECT];

    /// The upper half of the product of two 64-bit integers, or of two lanes. Only the native back end makes this and the rest.
    UMulHigh "umul.high" 2 [PURE COMMUTES];
    SMulHigh "smul.high" 2 [PURE COMMUTES];
    /// The top bit of each lane of a vector, as an `i32` whose lowest bit is that of lane 0.
    SignBits "sign_bits" 1 [PURE];
    /// Half the sum of two unsigned lanes, rounded up.
    Average "average" 2 [PURE COMMUTES];
    /// The signed lanes of one vector and then of another, each clamped to a signed lane of half the width.
    NarrowSigned "narrow.signed" 2 [PURE];
    /// The same, to an unsigned lane.
    NarrowUnsigned "narrow.unsigned" 2 [PURE];
}

impl Op {
    #[inline(always)]
    pub fn operands(self) -> Operands {
        Op::operands_of(self as u8)
    }

    #[inline(always)]
    pub fn has(self, property: Properties) -> bool {
        self.properties().intersects(property)
    }

    /// Whether it is arithmetic on floats, or their comparison.
    #[inline(always)]
    pub fn is_on_floats(self) -> bool {
        (Op::FAdd..=Op::FCompare).contains(&self)
    }

    /// Whether a row with this opcode is in a block. The others come first in the list.
    #[inline(always)]
    pub const fn is_placed(self) -> bool {
        self as u8 >= Op::Phi as u8
    }
}

bitflags::bitflags! {
    /// Which answer an `ObjectSize` wants.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SizeQuery: u32 {
        /// A lower bound, and not an upper one.
        const LEAST = 1;
        /// It need not be a constant.
        const COMPUTED = 1 << 1;
    }
}

/// What an `AtomicUpdate` stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Contiguous)]
#[repr(u32)]
pub enum Update {
    Exchange,
    Add,
    Sub,
    And,
    Or,
    Xor,
    Nand,
}

bitflags::bitflags! {
    /// The outcomes of comparing two values for which a comparison is true. It is never all or none of them.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Predicate: u32 {
        const EQUAL = 1;
        const GREATER = 1 << 1;
        const LESS = 1 << 2;
        /// For floats: true if either is a NaN.
        const UNORDERED = 1 << 3;
        /// For integers. It is clear when the order does not matter.
        const SIGNED = 1 << 4;
    }
}

impl Predicate {
    pub const EQ: Predicate = Predicate::EQUAL;
    pub const NE: Predicate = Predicate::LESS.union(Predicate::GREATER);
    pub const ULT: Predicate = Predicate::LESS;
    pub const ULE: Predicate = Predicate::LESS.union(Predicate::EQUAL);
    pub const UGT: Predicate = Predicate::GREATER;
    pub const UGE: Predicate = Predicate::GREATER.union(Predicate::EQUAL);
    pub const SLT: Predicate = Predicate::ULT.union(Predicate::SIGNED);
    pub const SLE: Predicate = Predicate::ULE.union(Predicate::SIGNED);
    pub const SGT: Predicate = Predicate::UGT.union(Predicate::SIGNED);
    pub const SGE: Predicate = Predicate::UGE.union(Predicate::SIGNED);
    pub const ORDERED: Predicate = Predicate::NE.union(Predicate::EQUAL);

    /// The same test with the operands exchanged.
    #[inline]
    pub fn swapped(self) -> Predicate {
        if self.is_equality() { self } else { self ^ Predicate::NE }
    }

    /// The opposite test of two integers.
    #[inline]
    pub fn inverted(self) -> Predicate {
        self ^ Predicate::ORDERED
    }

    /// The opposite test of two floats.
    #[inline]
    pub fn inverted_float(self) -> Predicate {
        self.inverted() ^ Predicate::UNORDERED
    }

    /// Whether it does not tell less from greater.
    #[inline]
    pub fn is_equality(self) -> bool {
        self.contains(Predicate::LESS) == self.contains(Predicate::GREATER)
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        self.contains(Predicate::SIGNED)
    }

    /// Its name as an `icmp` of LLVM.
    pub fn integer_name(self) -> &'static str {
        let names =
            [["", "eq", "ugt", "uge", "ult", "ule", "ne", ""], ["", "eq", "sgt", "sge", "slt", "sle", "ne", ""]];
        names[usize::from(self.is_signed())][self.bits() as usize & 7]
    }

    /// Its name as an `fcmp` of LLVM.
    pub fn float_name(self) -> &'static str {
        let names = [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
            "true",
        ];
        names[self.bits() as usize & 15]
    }
}
