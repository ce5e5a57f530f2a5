//! The constants that fit in instructions, and the fewest instructions that make any other.

use smallvec::{SmallVec, smallvec};

use super::forms::Form;
use crate::backend::native::code::{Inst, Register, Size};

/// Whether an addition or a subtraction can hold it.
#[inline]
pub fn is_addend(value: u64) -> bool {
    value >> 12 == 0 || value >> 24 == 0 && value.trailing_zeros() >= 12
}

/// Whether a load or a store of this size can hold the offset.
#[inline]
pub fn is_offset(offset: i64, size: Size) -> bool {
    is_scaled_offset(offset, size) || (-256..256).contains(&offset)
}

#[inline]
pub fn is_scaled_offset(offset: i64, size: Size) -> bool {
    offset.trailing_zeros() >= size as u32 && (0..1 << 12).contains(&(offset >> size as u32))
}

/// The fields `N`, `immr` and `imms` of a logical instruction, if the bits are one run of ones that is rotated and repeated.
pub fn logical(bits: u64, size: Size) -> Option<i32> {
    let value = if size == Size::Bits64 { bits } else { u64::from(bits as u32) * 0x1_0000_0001 };
    let starts = value & !value.rotate_left(1);
    let (start, period) = (starts.trailing_zeros(), 64u32.checked_div(starts.count_ones())?);
    if !period.is_power_of_two() || value.rotate_right(period) != value || starts.count_ones() * period != 64 {
        return None;
    }
    let (rotation, ones) = ((period - start) % period, value.rotate_right(start).trailing_ones());
    Some((u32::from(period == 64) << 12 | rotation << 6 | !(2 * period - 1) & 0x3f | (ones - 1)) as i32)
}

/// The eight bits that stand for a float of this size, if any do.
fn small_float(bits: u64, size: Size) -> Option<i32> {
    let (width, repeats) = (size.bits(), if size == Size::Bits64 { 8 } else { 5 });
    let zeros = width - 8 - repeats;
    let exponent = bits >> (zeros + 6) & ((2 << repeats) - 1);
    let fits = bits.unbounded_shr(width) == 0
        && bits.trailing_zeros() >= zeros
        && (exponent == 1 << repeats || exponent == (1 << repeats) - 1);
    fits.then_some((bits >> (width - 8) & 0x80 | bits >> zeros & 0x7f) as i32)
}

/// The instructions that put these bits in a general register. They lack only that register.
pub fn moves(bits: u64) -> SmallVec<[Inst<Register>; 4]> {
    let size = if bits >> 32 == 0 { Size::Bits32 } else { Size::Bits64 };
    let pieces = (0..size.bits() as u8).step_by(16).map(|shift| (shift, (bits >> shift) as u16));
    let count = |filler| pieces.clone().filter(|&(_, piece)| piece != filler).count();
    let (form, filler) = if count(u16::MAX) < count(0) { (Form::MoveInverted, u16::MAX) } else { (Form::MoveWide, 0) };
    if let Some(mask) = (count(filler) > 1).then(|| logical(bits, size)).flatten() {
        return smallvec![Form::OrImmediate.row(size).with_immediate(mask)];
    }
    let row = |form: Form, shift, piece: u16| Inst { scale: shift, ..form.row(size).with_immediate(piece.into()) };
    let mut others = pieces.filter(|&(_, piece)| piece != filler);
    let (shift, first) = others.next().unwrap_or((0, filler));
    let rest = others.map(|(shift, piece)| row(Form::MoveKeeping, shift, piece));
    [row(form, shift, first ^ filler)].into_iter().chain(rest).collect()
}

/// The narrowest lane that these bits repeat.
pub fn period(bits: u64) -> Size {
    let sizes = [Size::Bits8, Size::Bits16, Size::Bits32];
    sizes.into_iter().find(|size| bits.rotate_right(size.bits()) == bits).unwrap_or(Size::Bits64)
}

pub fn lowest(bits: u64, size: Size) -> u64 {
    bits & u64::MAX >> (64 - size.bits())
}

/// The one instruction that puts these bits in the lower half of a vector register, and for a size of 128 in the upper too.
pub fn vector_move(bits: u64, size: Size) -> Option<Inst<Register>> {
    let (lane, bytes) = (period(bits), bits.to_le_bytes());
    let (value, is_scalar) = (lowest(bits, lane), size < Size::Bits128);
    let scalar = |size| Some(Form::MoveFloat.row(size).with_immediate(small_float(bits, size).filter(|_| is_scalar)?));
    let masks = || {
        let mask = bytes.iter().rev().fold(0, |mask, &byte| mask << 1 | i32::from(byte & 1));
        bytes
            .iter()
            .all(|byte| matches!(byte, 0 | 0xff))
            .then(|| Form::MoveMasks.row(Size::Bits64).with_immediate(mask))
    };
    let shifted = || {
        let (form, shift) =
            ([Form::MoveBytes, Form::MoveHalves, Form::MoveWords].get(lane as usize)?, value.ilog2() & !7);
        (value.trailing_zeros() >= shift)
            .then(|| Inst { scale: shift as u8, ..form.row(lane).with_immediate((value >> shift) as i32) })
    };
    let floats = || {
        let form = if lane == Size::Bits64 { Form::MoveDoubles } else { Form::MoveSingles };
        Some(form.row(lane).with_immediate((lane >= Size::Bits32).then(|| small_float(value, lane))??))
    };
    masks().or_else(|| scalar(Size::Bits32)).or_else(|| scalar(Size::Bits64)).or_else(shifted).or_else(floats)
}
