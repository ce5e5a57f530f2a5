//! The registers, the conditions and the modifiers of an operand.
//!
//! An operand that is absent has the number 31, and so is the zero register wherever an instruction has one.

use crate::backend::native::code::{Bank, Condition, Modifier, Register, RegisterSet};

pub const fn x(number: u8) -> Register {
    Register::general(number)
}

/// These two are never allocated. The encoder works out far addresses in the first, and a linker's stub may overwrite both.
pub const SCRATCH: Register = x(16);
pub const SECOND_SCRATCH: Register = x(17);
pub const FRAME: Register = x(29);
pub const LINK: Register = x(30);
pub const STACK: Register = x(31);
pub const ZERO: Register = Register::NONE;
/// It is never allocated. The encoder copies slots through it.
pub const VECTOR_SCRATCH: Register = Register::vector(31);

/// How many registers of each bank take arguments.
pub const ARGUMENTS: u32 = 8;
/// A call keeps only their lowest 64 bits.
pub const PRESERVED_VECTORS: RegisterSet =
    RegisterSet::first(Bank::Vector, 16).without(RegisterSet::first(Bank::Vector, 8));
pub const PRESERVED: RegisterSet =
    RegisterSet::first(Bank::General, 29).without(RegisterSet::first(Bank::General, 19)).union(PRESERVED_VECTORS);
pub const CLOBBERED: RegisterSet =
    RegisterSet::first(Bank::General, 19).union(Bank::Vector.registers()).without(PRESERVED);
/// The order in which a test keeps the general registers, and the vector ones.
pub const BY_NEED: [&[u8]; 2] = [
    &[0, 19, 1, 2, 20, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 18, 21, 22, 23, 24, 25, 26, 27, 28],
    &[0, 1, 2, 3, 8, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 9, 10, 11, 12, 13, 14, 15],
];

pub const EQUAL: Condition = Condition(0);
pub const NOT_EQUAL: Condition = Condition(1);
pub const HIGHER_OR_SAME: Condition = Condition(2);
pub const LOWER: Condition = Condition(3);
pub const MINUS: Condition = Condition(4);
pub const OVERFLOW: Condition = Condition(6);
pub const HIGHER: Condition = Condition(8);
pub const LOWER_OR_SAME: Condition = Condition(9);
pub const GREATER_OR_EQUAL: Condition = Condition(10);
pub const LESS: Condition = Condition(11);
pub const GREATER: Condition = Condition(12);
pub const LESS_OR_EQUAL: Condition = Condition(13);
/// These are of a register, not of the flags, and only a branch has them.
pub const IS_ZERO: Condition = Condition(14);
pub const IS_NOT_ZERO: Condition = Condition(15);
pub const BIT_IS_CLEAR: Condition = Condition(16);
pub const BIT_IS_SET: Condition = Condition(17);

pub const CONDITION_NAMES: [&str; 18] = [
    "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "zero", "nonzero", "clear",
    "set",
];

/// Flags under which a condition holds, as the bits N, Z, C and V.
pub fn flags_for(condition: Condition) -> u8 {
    match condition {
        EQUAL | LESS_OR_EQUAL => 0b0100,
        HIGHER_OR_SAME | HIGHER => 0b0010,
        MINUS | LESS => 0b1000,
        OVERFLOW => 0b0001,
        _ => 0,
    }
}

pub const SHIFT_LEFT: Modifier = Modifier(0);
pub const SHIFT_RIGHT: Modifier = Modifier(1);
pub const SHIFT_SIGNED: Modifier = Modifier(2);
/// The eight extensions follow from here, in the order of their numbers in instructions.
const FIRST_EXTENSION: u8 = 8;
/// It changes nothing, but lets the other operands be the stack pointer.
pub const WHOLE: Modifier = extension(false, 64);
/// Of an access with no index: it must stay one instruction of its own.
pub const UNPAIRED: Modifier = Modifier(16);

pub const fn extension(is_signed: bool, bits: u32) -> Modifier {
    Modifier(FIRST_EXTENSION + 4 * is_signed as u8 + (bits / 8).ilog2() as u8)
}

/// The number in instructions of a modifier that extends.
pub fn extension_number(modifier: Modifier) -> Option<u8> {
    modifier.0.checked_sub(FIRST_EXTENSION).filter(|&number| number < 8)
}

pub fn modifier_name(modifier: Modifier) -> &'static str {
    match extension_number(modifier) {
        Some(number) => ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"][usize::from(number)],
        None => ["lsl", "lsr", "asr"].get(usize::from(modifier.0)).copied().unwrap_or("unpaired"),
    }
}
