//! Counts how often a function's text names each numbered value, before it is read.
//!
//! A count may be too high, since comments and strings are not told from code, but it is never too low.

use super::cursor::leading_number;
use crate::support::scan::places_of;

/// How many bytes are searched before the names in them are read.
const WINDOW: usize = 1024;
/// Few runs of 64 bytes have more sigils than this.
const AT_ONCE: usize = 4;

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
        let mut sigils = [0; WINDOW + AT_ONCE];
        for (start, window) in (0..).step_by(WINDOW).zip(text[..length].chunks(WINDOW)) {
            let count = find_sigils(window, &mut sigils);
            if sigils[..count].iter().try_for_each(|&at| self.note(text, start + usize::from(at) + 1)).is_none() {
                return self.counts.clear();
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

/// Lists where `window` has a `%`, and returns how often. Sigils are so close together that a search for each, or even a
/// branch, would cost more than all else here.
fn find_sigils(window: &[u8], found: &mut [u16; WINDOW + AT_ONCE]) -> usize {
    let (runs, tail) = window.as_chunks::<64>();
    let mut last = [0; 64];
    last[..tail.len()].copy_from_slice(tail);
    let mut count = 0;
    let mut search = |index: usize, run: &[u8; 64]| {
        let chunks = run.as_chunks().0.iter().rev();
        let mut sigils = chunks.fold(0, |later, chunk| later << 16 | u64::from(places_of(chunk, b"%")));
        loop {
            for _ in 0..AT_ONCE {
                found[count] = 64 * index as u16 + sigils.trailing_zeros() as u16;
                count += usize::from(sigils != 0);
                sigils &= sigils.wrapping_sub(1);
            }
            if sigils == 0 {
                break;
            }
        }
    };
    runs.iter().chain([&last]).enumerate().for_each(|(index, run)| search(index, run));
    count
}
