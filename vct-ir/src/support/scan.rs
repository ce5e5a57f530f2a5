//! Looks at sixteen bytes of text at once.
//!
//! A loop over the bytes of a word ends on a branch that the processor cannot foresee, which costs more than the word does.

use wide::u8x16;

/// How many bytes at the start of `text` are ASCII letters, digits or one of `marks`.
#[inline(always)]
pub fn word_length<const N: usize>(text: &[u8], marks: &[u8; N]) -> usize {
    let mut length = 0;
    while let Some(&chunk) = text[length..].first_chunk::<16>() {
        let bytes = u8x16::from(chunk);
        let plain = are_within(bytes | u8x16::splat(b'a' - b'A'), b'a', b'z') | are_within(bytes, b'0', b'9');
        let all = marks.iter().fold(plain, |all, &mark| all | bytes.simd_eq(u8x16::splat(mark)));
        match all.to_bitmask().trailing_ones() as usize {
            16 => length += 16,
            more => return length + more,
        }
    }
    length + text[length..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || marks.contains(byte)).count()
}

/// How many bytes at the start of `text` are none of `stops`.
#[inline(always)]
pub fn length_before<const N: usize>(text: &[u8], stops: &[u8; N]) -> usize {
    let mut length = 0;
    while let Some(chunk) = text[length..].first_chunk() {
        match places_of(chunk, stops) {
            0 => length += 16,
            places => return length + places.trailing_zeros() as usize,
        }
    }
    length + text[length..].iter().take_while(|byte| !stops.contains(byte)).count()
}

/// A bit for each byte of `chunk` that is one of `wanted`.
#[inline(always)]
pub fn places_of<const N: usize>(chunk: &[u8; 16], wanted: &[u8; N]) -> u32 {
    let bytes = u8x16::from(*chunk);
    wanted.iter().fold(u8x16::splat(0), |found, &byte| found | bytes.simd_eq(u8x16::splat(byte))).to_bitmask()
}

#[inline(always)]
fn are_within(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    let above_low = bytes - u8x16::splat(low);
    above_low.min(u8x16::splat(high - low)).simd_eq(above_low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_judged_alike_at_every_place() {
        for (byte, place) in (0..=u8::MAX).flat_map(|byte| (0..40).map(move |place| (byte, place))) {
            let mut text = [b'x'; 40];
            text[place] = byte;
            let is_in_word = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
            assert_eq!(word_length(&text, b"_$"), if is_in_word { 40 } else { place });
            assert_eq!(length_before(&text, b"\n\""), if byte == b'\n' || byte == b'"' { place } else { 40 });
        }
    }
}
