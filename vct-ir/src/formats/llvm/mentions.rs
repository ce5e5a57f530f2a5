//! Counts how often a function's text names each numbered value, before it is read.
//!
//! A count may be too high, since comments and strings are not told from code, but it is never too low.

use super::cursor::leading_number;

#[derive(Default)]
pub(super) struct Mentions {
    /// By number. It is empty if the text writes some name in a way that is not counted.
    counts: Vec<u8>,
}

impl Mentions {
    /// The body is the first `length` bytes of `text`.
    pub fn count(&mut self, text: &[u8], length: usize) {
        // A line that defines a value is longer than this, so the table stays in proportion to the text.
        const SHORTEST_LINE: usize = 16;
        self.counts.clear();
        self.counts.resize(length / SHORTEST_LINE, 0);
        // Sigils are so close together that a search for each would cost more than all else here.
        let (chunks, tail) = text[..length].as_chunks::<16>();
        let mut last = [0; 16];
        last[..tail.len()].copy_from_slice(tail);
        for (index, chunk) in chunks.iter().chain([&last]).enumerate() {
            let mut sigils = wide::u8x16::from(*chunk).simd_eq(wide::u8x16::splat(b'%')).to_bitmask();
            while sigils != 0 {
                if self.note(text, 16 * index + sigils.trailing_zeros() as usize + 1).is_none() {
                    return self.counts.clear();
                }
                sigils &= sigils - 1;
            }
        }
    }

    /// Gives `None` if what starts at `name` may be a number in another spelling.
    #[inline(always)]
    fn note(&mut self, text: &[u8], name: usize) -> Option<()> {
        let word = *text.get(name..)?.first_chunk()?;
        let Some((number, _)) = leading_number(word) else { return word[0].is_ascii_alphabetic().then_some(()) };
        if let Some(count) = self.counts.get_mut(number as usize) {
            *count = count.saturating_add(1);
        }
        Some(())
    }

    /// Whether the text names the value just twice: where it is defined, and in at most one use.
    #[inline]
    pub fn is_used_once(&self, number: u32) -> bool {
        self.counts.get(number as usize) == Some(&2)
    }
}
