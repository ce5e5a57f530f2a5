//! Packs one row into its instruction's word.

use super::super::forms::{Extra, FIELDS, Form, Sizing};
use super::super::names::extension_number;
use crate::backend::native::code::{Inst, Register, Shape, Size};

#[inline(always)]
pub fn size_bits(sizing: Sizing, size: Size) -> u32 {
    let (code, is_long) = (size as u32, u32::from(size == Size::Bits64));
    match sizing {
        Sizing::Fixed | Sizing::Halves | Sizing::Singles | Sizing::InCount => 0,
        Sizing::Word => is_long << 31,
        Sizing::WordTwice => is_long << 31 | is_long << 22,
        Sizing::Float => is_long << 22,
        Sizing::Access if size == Size::Bits128 => 1 << 23,
        Sizing::Access => code << 30,
        Sizing::Lane | Sizing::ShortLane | Sizing::TinyLane => code << 22,
        Sizing::InIndex => 1 << (16 + code),
        Sizing::InIndexAndWidth => 1 << (16 + code) | is_long << 30,
    }
}

#[inline(always)]
fn extra_bits(extra: Extra, row: &Inst<Register>) -> u32 {
    let (immediate, scale, size) = (row.immediate as u32, u32::from(row.scale), row.size);
    let condition = u32::from(row.condition.0) << 12;
    match extra {
        Extra::No => 0,
        Extra::Shift => u32::from(row.modifier.0) << 22 | scale << 10,
        Extra::Extension => u32::from(extension_number(row.modifier).expect("an extension")) << 13 | scale << 10,
        Extra::Addend if immediate >> 12 != 0 => 1 << 22 | immediate >> 2,
        Extra::Addend | Extra::Mask | Extra::Position => immediate << 10,
        Extra::Piece => (scale / 16) << 21 | immediate << 5,
        Extra::Field => scale << 16 | immediate << 10,
        Extra::Condition => condition,
        Extra::Flags => condition | scale,
        Extra::SmallAndFlags => immediate << 16 | condition | scale,
        Extra::Hint => immediate,
        Extra::SmallFloat => immediate << 13,
        Extra::LeftCount => (size.bits() + immediate) << 16,
        Extra::RightCount => (2 * size.bits() - immediate) << 16,
        Extra::Byte => immediate << 11,
        Extra::Index => immediate << (17 + size as u32),
        Extra::Indices => immediate << (17 + size as u32) | scale << (11 + size as u32),
        Extra::Modified => (immediate >> 5) << 16 | (scale / 8) << 13 | (immediate & 31) << 5,
        Extra::Memory | Extra::Custom => unreachable!("{:?} is not one word", Form::of(row.form)),
    }
}

/// The first input of a tied row must be in its result already.
#[inline(always)]
pub fn word(row: &Inst<Register>) -> u32 {
    let (encoding, [first, second, third]) = (Form::of(row.form).encoding(), row.inputs);
    let operands = match row.shape.contains(Shape::TIED) {
        true => [row.result, second, third, Register::NONE],
        false => [row.result, first, second, third],
    };
    let registers =
        operands.iter().zip(FIELDS).fold(0, |bits, (it, (_, start))| bits | u32::from(it.number()) << start);
    encoding.opcode
        | registers & encoding.fields
        | size_bits(encoding.sizing, row.size)
        | extra_bits(encoding.extra, row)
}
