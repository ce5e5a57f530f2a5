//! The names of values and blocks, which are nearly always numbers.

use super::cursor::{Cursor, Parsed, quoted};

/// The name of a value or a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Name<'a> {
    Number(u32),
    Text(&'a [u8]),
}

impl<'a> Name<'a> {
    #[inline(always)]
    pub fn read(text: &mut Cursor<'a>) -> Parsed<Self> {
        match text.short_number() {
            Some(number) => Ok(Name::Number(number)),
            None => text.name().map(Name::of),
        }
    }

    /// Reads `%name`.
    #[inline(always)]
    pub fn read_local(text: &mut Cursor<'a>) -> Parsed<Self> {
        if !text.eat_exactly(b"%") {
            text.expect(b'%')?;
        }
        Name::read(text)
    }

    pub fn of(text: &'a [u8]) -> Self {
        let is_short_number = (1..=9).contains(&text.len()) && text.iter().all(u8::is_ascii_digit);
        let number = || text.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
        if is_short_number { Name::Number(number()) } else { Name::Text(text) }
    }

    pub fn quoted(self) -> String {
        match self {
            Name::Number(number) => format!("`{number}`"),
            Name::Text(text) => quoted(text),
        }
    }
}
