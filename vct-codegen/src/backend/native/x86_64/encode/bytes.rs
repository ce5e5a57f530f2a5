//! Prefixes, opcodes and operand fields: the format of one instruction.

use super::super::forms::{Encoding, Fields, Form, Immediate, Map, Prefix, Width};
use super::super::names::{RBP, RSP};
use crate::backend::native::assembler::Stream;
use crate::backend::native::code::{Address, Anchor, Bank, Register, Size};
use crate::backend::native::field::Field;

/// What the `r/m` field names. No anchor of an address is in the frame.
#[derive(Clone, Copy)]
pub enum Place {
    Register(Register),
    Memory(Address<Register>),
}

impl From<Register> for Place {
    fn from(register: Register) -> Place {
        Place::Register(register)
    }
}

impl From<Address<Register>> for Place {
    fn from(address: Address<Register>) -> Place {
        Place::Memory(address)
    }
}

/// One instruction, with every choice made.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub prefix: Prefix,
    pub map: Map,
    pub opcode: u8,
    /// The size of a general operand. Only 16 and 64 bits need saying.
    pub size: Size,
    /// The number in the `reg` field.
    pub reg: u8,
    pub place: Place,
    /// Whether a register is named for its lowest byte, where an old one would be `ah` and the like.
    pub names_low_byte: bool,
    /// For a VEX prefix: the number of the extra register, and whether the vectors are 256 bits wide.
    pub vex: Option<(u8, bool)>,
    /// With its length.
    pub immediate: (i32, u8),
}

impl Instruction {
    /// A form that is not custom, without VEX. `reg` is ignored if the opcode has a digit.
    #[inline(always)]
    pub fn new(form: Form, size: Size, reg: Register, place: Place, immediate: i32) -> Instruction {
        let Encoding { mut prefix, map, mut opcode, fields, width, immediate: kind, .. } = *form.encoding();
        let is_byte = width == Width::Sized && size == Size::Bits8;
        let needs_rex = |register: Register| (4..8).contains(&register.number());
        let place_is_byte =
            matches!(place, Place::Register(it) if needs_rex(it)) && (is_byte || width == Width::FromByte);
        let (reg, reg_is_byte) = match fields {
            Fields::Digit(digit) => (digit, false),
            _ => (reg.number(), is_byte && needs_rex(reg)),
        };
        opcode -= u8::from(is_byte);
        let length = match kind {
            Immediate::No => 0,
            Immediate::Byte => 1,
            Immediate::Either if !is_byte && i8::try_from(immediate).is_ok() => {
                opcode += 2;
                1
            }
            Immediate::Either | Immediate::Full => size.bytes().min(4) as u8,
        };
        let size = match (width, size) {
            (Width::Sized | Width::Word | Width::FromByte | Width::Mixed, _) => size,
            (Width::Scalar, _) => {
                prefix = if size == Size::Bits32 { Prefix::PF3 } else { Prefix::PF2 };
                Size::Bits32
            }
            (Width::Unordered, Size::Bits64) => {
                prefix = Prefix::P66;
                Size::Bits32
            }
            (Width::Fixed | Width::Unordered | Width::Packed, _) => Size::Bits32,
        };
        let (names_low_byte, immediate) = (place_is_byte || reg_is_byte, (immediate, length));
        Instruction { prefix, map, opcode, size, reg, place, names_low_byte, vex: None, immediate }
    }

    #[inline(always)]
    pub fn write(&self, stream: &mut Stream) {
        let high = |register: Register| u8::from(register != Register::NONE && register.number() >= 8);
        let (index, base) = match self.place {
            Place::Register(register) => (0, high(register)),
            Place::Memory(address) => {
                if matches!(address.anchor, Anchor::ThreadPointer | Anchor::ThreadLocal(_)) {
                    stream.bytes.push(0x64);
                }
                (high(address.index), high(address.base))
            }
        };
        let extensions = (self.reg >> 3) << 2 | index << 1 | base;
        let (is_wide, out) = (u8::from(self.size == Size::Bits64), &mut stream.bytes);
        if let Some((extra, is_long)) = self.vex {
            let last = (!extra & 15) << 3 | u8::from(is_long) << 2 | self.prefix as u8;
            if self.map == Map::M0F && is_wide | index | base == 0 {
                out.extend([0xc5, (!extensions & 4) << 5 | last]);
            } else {
                out.extend([0xc4, !extensions << 5 | self.map as u8, is_wide << 7 | last]);
            }
        } else {
            if self.size == Size::Bits16 {
                out.push(0x66);
            }
            write_prefix(self.prefix, out);
            if is_wide | extensions != 0 || self.names_low_byte {
                out.push(0x40 | is_wide << 3 | extensions);
            }
            write_map(self.map, out);
        }
        out.push(self.opcode);
        match self.place {
            Place::Register(register) => out.push(0xc0 | (self.reg & 7) << 3 | register.number() & 7),
            Place::Memory(address) => self.write_address(address, stream),
        }
        let (immediate, length) = self.immediate;
        match length {
            0 => {}
            1 => stream.bytes.push(immediate as u8),
            2 => stream.bytes.extend((immediate as u16).to_le_bytes()),
            _ => stream.bytes.extend(immediate.to_le_bytes()),
        }
    }

    fn write_address(&self, address: Address<Register>, stream: &mut Stream) {
        const WITH_INDEX: u8 = 4;
        const NO_BASE: u8 = 5;
        let Address { base, index, scale, displacement, anchor } = address;
        let reg = (self.reg & 7) << 3;
        let field = match anchor {
            Anchor::None | Anchor::ThreadPointer | Anchor::ThreadLocal(_) => None,
            Anchor::GotEntry(_) if (self.map, self.opcode, self.size) == (Map::Plain, 0x8b, Size::Bits64) => {
                Some(Field::GotLoad)
            }
            Anchor::GotEntry(_) => Some(Field::GotEntry),
            Anchor::ThreadEntry(_) => Some(Field::ThreadEntry),
            _ => Some(Field::Relative32),
        };
        if let Some(field) = field {
            debug_assert!(base == Register::NONE && index == Register::NONE && !anchor.is_in_frame());
            stream.bytes.push(reg | NO_BASE);
            // The processor counts from the end of the instruction.
            stream.refer(field, anchor, displacement - 4 - i32::from(self.immediate.1));
            return stream.bytes.extend([0; 4]);
        }
        debug_assert!(index != RSP && (index == Register::NONE || index.bank() == Bank::General));
        let is_linked = matches!(anchor, Anchor::ThreadLocal(_));
        let length = match base {
            _ if is_linked || base == Register::NONE || i8::try_from(displacement).is_err() => 4,
            _ if displacement != 0 || base.number() & 7 == RBP.number() => 1,
            _ => 0,
        };
        let mode = if base == Register::NONE { 0 } else { length.min(2) << 6 };
        let low = base.some().map_or(NO_BASE, |base| base.number() & 7);
        if index == Register::NONE && base != Register::NONE && low != RSP.number() {
            stream.bytes.push(mode | reg | low);
        } else {
            let index = index.some().unwrap_or(RSP).number() & 7;
            stream.bytes.extend([mode | reg | WITH_INDEX, scale << 6 | index << 3 | low]);
        }
        match length {
            0 => {}
            1 => stream.bytes.push(displacement as u8),
            _ if is_linked => {
                stream.refer(Field::ThreadOffset, anchor, displacement);
                stream.bytes.extend([0; 4]);
            }
            _ => stream.bytes.extend(displacement.to_le_bytes()),
        }
    }
}

#[inline(always)]
pub fn write_prefix(prefix: Prefix, out: &mut Vec<u8>) {
    if prefix != Prefix::No {
        out.push([0, 0x66, 0xf3, 0xf2, 0xf0][prefix as usize]);
    }
}

#[inline(always)]
pub fn write_map(map: Map, out: &mut Vec<u8>) {
    match map {
        Map::Plain => {}
        Map::M0F => out.push(0x0f),
        Map::M38 => out.extend([0x0f, 0x38]),
        Map::M3A => out.extend([0x0f, 0x3a]),
    }
}

/// An opcode that has a register in its lowest bits.
pub fn write_short(map: Map, opcode: u8, size: Size, register: Register, out: &mut Vec<u8>) {
    let rex = u8::from(size == Size::Bits64) << 3 | register.number() >> 3;
    if rex != 0 {
        out.push(0x40 | rex);
    }
    write_map(map, out);
    out.push(opcode | register.number() & 7);
}

/// The forms that Intel recommends, by length.
pub fn write_padding(mut size: usize, out: &mut Vec<u8>) {
    const NOPS: [&[u8]; 9] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while size > 0 {
        let nop = NOPS[size.min(NOPS.len()) - 1];
        out.extend_from_slice(nop);
        size -= nop.len();
    }
}
