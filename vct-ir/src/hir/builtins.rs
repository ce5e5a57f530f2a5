//! The one table of built-ins: spelling, parameters, result, effect and opcodes.

use super::tables::TypeId;

/// What a built-in's `T` may be. Except for `Atomic`, a vector is judged by its lanes.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Any,
    /// An integer that is not a vector.
    ScalarInteger,
    Integer,
    Float,
    Number,
    /// A scalar or a vector.
    Simple,
    /// A scalar that fills 1, 2, 4, 8 or 16 bytes, or a `bool`.
    Atomic,
    Vector,
    /// A vector of `bool`.
    Mask,
    /// `ptr`, `str` or `*U`.
    Pointer,
}

/// One parameter of a built-in.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A value of type `T`.
    T,
    /// The type `T` itself.
    TypeT,
    /// A `*T`.
    PointerToT,
    /// A value of the lane type of `T`.
    Lane,
    /// A field of `T`: its name in text, and a literal of its index in the builder.
    Field,
    Ordering,
    /// A string literal.
    TextLiteral,
    /// An integer literal.
    IntegerLiteral,
    /// A `bool`, or a vector of as many as `T` has lanes.
    Condition,
    Bool,
    Str,
    U8,
    U64,
    AnyInteger,
    AnyPointer,
    AnyValue,
    /// The name of a function that has the trait `coroutine`.
    Coroutine,
}

impl Parameter {
    /// The type that the argument must convert to, if that is the same in every use.
    #[inline]
    pub fn fixed_type(self) -> Option<TypeId> {
        match self {
            Parameter::Bool => Some(TypeId::BOOL),
            Parameter::Str => Some(TypeId::STR),
            Parameter::U8 => Some(TypeId::U8),
            Parameter::U64 => Some(TypeId::U64),
            Parameter::AnyPointer => Some(TypeId::PTR),
            _ => None,
        }
    }
}

/// The type of a built-in's result.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yields {
    Nothing,
    T,
    /// `(T, bool)`.
    TAndBool,
    Lane,
    /// A vector of as many `bool`s as `T` has lanes.
    Mask,
    /// An unsigned integer with a bit for each lane of `T`.
    MaskBits,
    /// A vector of `T`'s lane type, with a lane for each further argument.
    Shuffled,
    /// An array of `u8` as long as the literal.
    Bytes,
    U64,
    Ptr,
    Bool,
    /// `(str, u32, u32)`.
    Position,
}

/// What a built-in does beside giving its result.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Pure,
    /// It panics for some operands, unless it is `unchecked`.
    Checks,
    /// It touches memory, or depends on or changes the state of the machine.
    Acts,
}

/// How a built-in is typed.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Typing {
    pub class: Class,
    pub parameters: &'static [Parameter],
    /// What any further arguments are.
    pub rest: Option<Parameter>,
    pub yields: Yields,
}

macro_rules! builtins {
    ($($variant:ident $name:literal $class:ident ($($parameter:ident),* $(; $rest:ident)?) $yields:ident $effect:ident $opcodes:tt $meaning:literal;)+) => {
        /// An operation written `@name(..)` in the text format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Builtin { $(#[doc = concat!("`@", $name, "`: ", $meaning)] $variant,)+ }

        impl Builtin {
            /// Every built-in.
            pub const ALL: &[Builtin] = &[$(Builtin::$variant),+];

            /// Its name, without the `@`.
            pub fn name(self) -> &'static str {
                match self { $(Builtin::$variant => $name,)+ }
            }

            /// What it does.
            pub fn meaning(self) -> &'static str {
                match self { $(Builtin::$variant => $meaning,)+ }
            }

            #[doc(hidden)]
            #[inline]
            pub fn effect(self) -> Effect {
                match self { $(Builtin::$variant => Effect::$effect,)+ }
            }

            #[doc(hidden)]
            pub fn typing(self) -> &'static Typing {
                const TYPINGS: &[Typing] = &[$(Typing {
                    class: Class::$class,
                    parameters: &[$(Parameter::$parameter),*],
                    rest: [$(Some(Parameter::$rest),)? None][0],
                    yields: Yields::$yields,
                }),+];
                &TYPINGS[self as usize]
            }
        }
    };
}

/// Hands the table to a macro. A row is the variant, the name, the [`Class`] of `T`, the [`Parameter`]s, what it
/// [`Yields`], its [`Effect`], its opcodes and its meaning. The C API numbers the rows, so a new one goes last.
///
/// The opcodes are for signed integers, unsigned integers and floats, and the last one given serves the rest. Only
/// `vir/operators.rs` reads them. A `Pure` row that yields `T` and has opcodes needs no other code: it is lowered and
/// evaluated by applying the opcode to its arguments.
macro_rules! with_builtins { ($reader:ident) => { $reader! {
    Print "print" Any (; AnyValue) Nothing Acts [] "writes integers, `bool`s, `str`s and floats to C's `stdout`, with spaces between and a newline.";
    SizeOf "size_of" Any (TypeT) U64 Pure [] "the size of a type.";
    AlignOf "align_of" Any (TypeT) U64 Pure [] "the alignment of a type.";
    OffsetOf "offset_of" Any (TypeT, Field) U64 Pure [] "the offset of a field.";
    Bitcast "bitcast" Any (TypeT, AnyValue) T Pure [] "the same bits as another type of the same size.";
    Offset "offset" Pointer (T, AnyInteger) T Pure [] "a pointer moved by bytes.";
    Stride "stride" Pointer (T, AnyInteger, IntegerLiteral) T Pure [] "a pointer moved by a number of steps of so many bytes each.";
    Check "check" Any (Bool, Str) Nothing Checks [] "panics with the message when the condition is false.";
    Zero "zero" Any (TypeT) T Pure [] "the value whose bytes are all zero.";
    Undefined "undefined" Any (TypeT) T Pure [] "an unspecified value.";
    Bytes "bytes" Any (TextLiteral) Bytes Pure [] "the bytes of a string as an array, with no NUL added.";
    Freeze "freeze" Simple (T) T Pure [Freeze] "its operand, or some fixed value if a promise such as `no_wrap` was broken in computing it.";
    Select "select" Simple (Condition, T, T) T Pure [Select] "the second or third operand, or lane by lane, having evaluated both.";
    AddChecked "add_checked" ScalarInteger (T, T) T Checks [Add] "the sum, or a panic on overflow.";
    SubChecked "sub_checked" ScalarInteger (T, T) T Checks [Sub] "the difference, or a panic on overflow.";
    MulChecked "mul_checked" ScalarInteger (T, T) T Checks [Mul] "the product, or a panic on overflow.";
    AddOverflow "add_overflow" ScalarInteger (T, T) TAndBool Pure [Add] "the wrapped sum, and whether it overflowed.";
    SubOverflow "sub_overflow" ScalarInteger (T, T) TAndBool Pure [Sub] "the wrapped difference, and whether it overflowed.";
    MulOverflow "mul_overflow" ScalarInteger (T, T) TAndBool Pure [Mul] "the wrapped product, and whether it overflowed.";
    AddSaturating "add_saturating" Integer (T, T) T Pure [SAddSat UAddSat] "the sum, clamped.";
    SubSaturating "sub_saturating" Integer (T, T) T Pure [SSubSat USubSat] "the difference, clamped.";
    MulSaturating "mul_saturating" ScalarInteger (T, T) T Pure [Mul] "the product, clamped.";
    Clz "clz" Integer (T) T Pure [Clz] "the number of leading zero bits.";
    Ctz "ctz" Integer (T) T Pure [Ctz] "the number of trailing zero bits.";
    Popcount "popcount" Integer (T) T Pure [Popcount] "the number of one bits.";
    Bswap "bswap" Integer (T) T Pure [Bswap] "the bytes in reverse order. The width is a multiple of 8.";
    BitReverse "bit_reverse" Integer (T) T Pure [BitReverse] "the bits in reverse order.";
    Rotl "rotl" Integer (T, AnyInteger) T Pure [FunnelLeft] "rotates left, by a count taken as for a shift.";
    Rotr "rotr" Integer (T, AnyInteger) T Pure [FunnelRight] "rotates right, by a count taken as for a shift.";
    FunnelLeft "funnel_left" Integer (T, T, T) T Pure [FunnelLeft] "the high half of the first two operands joined and shifted left by the third.";
    FunnelRight "funnel_right" Integer (T, T, T) T Pure [FunnelRight] "the low half of the first two operands joined and shifted right by the third.";
    Min "min" Number (T, T) T Pure [SMin UMin FMin] "the smaller operand, ignoring a NaN.";
    Max "max" Number (T, T) T Pure [SMax UMax FMax] "the larger operand, ignoring a NaN.";
    Abs "abs" Number (T) T Pure [Abs Freeze FAbs] "the magnitude. It wraps for the smallest integer.";
    Sqrt "sqrt" Float (T) T Pure [Sqrt] "the square root.";
    Floor "floor" Float (T) T Pure [Floor] "rounds down.";
    Ceil "ceil" Float (T) T Pure [Ceil] "rounds up.";
    Trunc "trunc" Float (T) T Pure [FTrunc] "rounds toward zero.";
    Round "round" Float (T) T Pure [Round] "rounds to nearest, halves away from zero.";
    RoundEven "round_even" Float (T) T Pure [RoundEven] "rounds to nearest, halves to even.";
    CopySign "copysign" Float (T, T) T Pure [CopySign] "the first operand with the sign of the second.";
    Fma "fma" Float (T, T, T) T Pure [Fma] "`a * b + c`, rounded once.";
    Fmod "fmod" Float (T, T) T Pure [FRem] "the remainder of a truncating division.";
    Sin "sin" Float (T) T Pure [Sin] "the sine, as the C library computes it.";
    Cos "cos" Float (T) T Pure [Cos] "the cosine, as the C library computes it.";
    Exp "exp" Float (T) T Pure [Exp] "e to a power, as the C library computes it.";
    Exp2 "exp2" Float (T) T Pure [Exp2] "2 to a power, as the C library computes it.";
    Log "log" Float (T) T Pure [Log] "the natural logarithm, as the C library computes it.";
    Log2 "log2" Float (T) T Pure [Log2] "the binary logarithm, as the C library computes it.";
    Log10 "log10" Float (T) T Pure [Log10] "the decimal logarithm, as the C library computes it.";
    Pow "pow" Float (T, T) T Pure [Pow] "a power, as the C library computes it.";
    Memcpy "memcpy" Any (AnyPointer, AnyPointer, U64) Nothing Acts [] "copies bytes to the first pointer. The ranges are equal or do not overlap.";
    Memmove "memmove" Any (AnyPointer, AnyPointer, U64) Nothing Acts [] "copies bytes to the first pointer. The ranges may overlap.";
    Memset "memset" Any (AnyPointer, U8, U64) Nothing Acts [] "fills bytes.";
    AtomicLoad "atomic_load" Atomic (PointerToT, Ordering) T Acts [] "loads atomically.";
    AtomicStore "atomic_store" Atomic (PointerToT, T, Ordering) Nothing Acts [] "stores atomically.";
    AtomicExchange "atomic_exchange" Atomic (PointerToT, T, Ordering) T Acts [] "stores atomically and gives the old value.";
    AtomicAdd "atomic_add" Atomic (PointerToT, T, Ordering) T Acts [Add Add FAdd] "adds to a number atomically and gives the old value.";
    AtomicSub "atomic_sub" Atomic (PointerToT, T, Ordering) T Acts [Sub Sub FSub] "subtracts from a number atomically and gives the old value.";
    AtomicAnd "atomic_and" Atomic (PointerToT, T, Ordering) T Acts [] "applies `&` to an integer atomically and gives the old value.";
    AtomicOr "atomic_or" Atomic (PointerToT, T, Ordering) T Acts [] "applies bitwise or to an integer atomically and gives the old value.";
    AtomicXor "atomic_xor" Atomic (PointerToT, T, Ordering) T Acts [] "applies `^` to an integer atomically and gives the old value.";
    AtomicNand "atomic_nand" Atomic (PointerToT, T, Ordering) T Acts [] "applies `~(old & x)` to an integer atomically and gives the old value.";
    AtomicMin "atomic_min" Atomic (PointerToT, T, Ordering) T Acts [SMin UMin FMin] "applies `@min` to a number atomically and gives the old value.";
    AtomicMax "atomic_max" Atomic (PointerToT, T, Ordering) T Acts [SMax UMax FMax] "applies `@max` to a number atomically and gives the old value.";
    AtomicCompareExchange "atomic_compare_exchange" Atomic (PointerToT, T, T, Ordering, Ordering) TAndBool Acts []
        "stores the third operand if the place holds the bits of the second, and gives the old value and whether it did. The orderings are for success and for failure.";
    Fence "fence" Any (Ordering) Nothing Acts [] "orders memory accesses between threads.";
    SignalFence "signal_fence" Any (Ordering) Nothing Acts [] "orders memory accesses between a thread and its signal handlers.";
    VaStart "va_start" Any (AnyPointer) Nothing Acts [] "starts a C `va_list`, for which a `[4]u64` has room on every target.";
    VaArg "va_arg" Any (TypeT, AnyPointer) T Acts [] "the next argument of a `va_list`.";
    VaCopy "va_copy" Any (AnyPointer, AnyPointer) Nothing Acts [] "copies the second `va_list` to the first.";
    VaEnd "va_end" Any (AnyPointer) Nothing Acts [] "ends a `va_list`.";
    Alloca "alloca" Any (U64) Ptr Acts [] "new uninitialised stack bytes, aligned to 16 or by `align`, that last until the function returns.";
    StackSave "stack_save" Any () Ptr Acts [] "the state of the stack.";
    StackRestore "stack_restore" Any (AnyPointer) Nothing Acts [] "frees what `@alloca` gave since that `@stack_save`.";
    LifetimeStart "lifetime_start" Any (AnyPointer) Nothing Acts [] "given `&variable`: its storage is in use from here, with unspecified contents.";
    LifetimeEnd "lifetime_end" Any (AnyPointer) Nothing Acts [] "given `&variable`: its storage is not used from here.";
    Splat "splat" Vector (TypeT, Lane) T Pure [] "a vector with the same value in every lane.";
    WithLane "with_lane" Vector (T, AnyInteger, Lane) T Checks [] "the vector with one lane replaced. The index is checked.";
    Shuffle "shuffle" Vector (T, T; IntegerLiteral) Shuffled Pure [] "the numbered lanes of the two vectors, counted as one.";
    CompareEq "compare_eq" Vector (T, T) Mask Pure [] "`==`, lane by lane.";
    CompareNe "compare_ne" Vector (T, T) Mask Pure [] "`!=`, lane by lane.";
    CompareLt "compare_lt" Vector (T, T) Mask Pure [] "`<`, lane by lane.";
    CompareLe "compare_le" Vector (T, T) Mask Pure [] "`<=`, lane by lane.";
    CompareGt "compare_gt" Vector (T, T) Mask Pure [] "`>`, lane by lane.";
    CompareGe "compare_ge" Vector (T, T) Mask Pure [] "`>=`, lane by lane.";
    MaskBits "mask_bits" Mask (T) MaskBits Pure [] "an integer whose bit `n` is lane `n`.";
    MaskFromBits "mask_from_bits" Mask (TypeT, AnyInteger) T Pure [] "a vector whose lane `n` is bit `n`.";
    ReduceAdd "reduce_add" Vector (T) Lane Pure [Add Add FAdd] "the sum of the lanes, first to last.";
    ReduceMul "reduce_mul" Vector (T) Lane Pure [Mul Mul FMul] "the product of the lanes, first to last.";
    ReduceAnd "reduce_and" Vector (T) Lane Pure [And] "bitwise and of the lanes.";
    ReduceOr "reduce_or" Vector (T) Lane Pure [Or] "bitwise or of the lanes.";
    ReduceXor "reduce_xor" Vector (T) Lane Pure [Xor] "exclusive or of the lanes.";
    ReduceMin "reduce_min" Vector (T) Lane Pure [SMin UMin FMin] "`@min` of the lanes.";
    ReduceMax "reduce_max" Vector (T) Lane Pure [SMax UMax FMax] "`@max` of the lanes.";
    Prefetch "prefetch" Any (AnyPointer, IntegerLiteral, IntegerLiteral) Nothing Acts [] "hints that the address will be read (0) or written (1), with a locality from 0 to 3.";
    Trap "trap" Any () Nothing Acts [] "stops the program with the processor's illegal instruction.";
    DebugTrap "debug_trap" Any () Nothing Acts [] "stops in the debugger.";
    FrameAddress "frame_address" Any (IntegerLiteral) Ptr Acts [] "the frame of this function (0) or of a caller.";
    ReturnAddress "return_address" Any (IntegerLiteral) Ptr Acts [] "where this function (0) or a caller returns to.";
    Asm "asm" Any (TypeT, TextLiteral, TextLiteral; AnyValue) T Acts []
        "inline assembly: the type of the outputs (a tuple for none or several), the template and the constraints, both as LLVM writes them, and the inputs. A memory operand is a `*U`.";
    IsConstant "is_constant" Simple (T) Bool Pure [] "whether the optimiser, after inlining, knows the value. The program must be right with either answer.";
    ObjectSize "object_size" Any (AnyPointer, IntegerLiteral, IntegerLiteral) U64 Acts []
        "at most (0) or at least (1) how many bytes there are from the address to the end of its object, as the optimiser sees after inlining: a constant (0), or computed if need be (1). Not knowing gives the largest `u64` for at most, and zero for at least.";
    CoroutineSize "coroutine_size" Any (Coroutine) U64 Acts [] "the bytes of a coroutine's frame. It is not a compile-time value.";
    CoroutineStart "coroutine_start" Any (AnyPointer, Coroutine; AnyValue) Nothing Acts [] "fills in a frame, which is aligned to 16, with a coroutine and its arguments. Nothing runs yet.";
    CoroutineResume "coroutine_resume" Any (AnyPointer) Bool Acts [] "runs a frame's coroutine to its next `@suspend` and gives true, or to its end and gives false, as it does from then on.";
    Suspend "suspend" Any () Nothing Acts [] "stops this coroutine until it is resumed.";
    CoroutineDestroy "coroutine_destroy" Any (AnyPointer) Nothing Acts [] "ends a frame's coroutine, running its pending `defer`s. It does nothing to one that has ended.";
    KeepAlive "keep_alive" Any (AnyPointer) Nothing Acts [] "keeps the pointer in a register or on the stack up to here, where a conservative collector finds it.";
    Throw "throw" Any (Str, AnyPointer) Nothing Acts [] "panics with a payload, which is carried and never read or freed. It does not return.";
    PanicPayload "panic_payload" Any () Ptr Acts [] "in a `catch`: the panic's payload, or null.";
    PanicPosition "panic_position" Any () Position Acts [] "in a `catch`: the file, line and column where the panic was raised.";
    Rethrow "rethrow" Any () Nothing Acts [] "in a `catch`: the same panic goes on, with its position and payload. It does not return.";
}}}

pub(crate) use with_builtins;

with_builtins!(builtins);

impl Builtin {
    /// The built-in with this name, which has no `@`.
    pub fn from_name(name: &str) -> Option<Builtin> {
        Builtin::ALL.iter().copied().find(|builtin| builtin.name() == name)
    }

    /// Whether it always panics.
    #[doc(hidden)]
    pub fn raises(self) -> bool {
        matches!(self, Builtin::Throw | Builtin::Rethrow)
    }
}
