//! A place in the text, and the tokens that can be read there.
//!
//! LLVM writes one entity a line, so a token takes the blanks after it but never a line break.

use std::borrow::Cow;

use crate::diag::source::Position;
use crate::diag::{Code, Diagnostic};
use crate::hir::Module;
use crate::support::limits::{MAX_ALIGNMENT, MAX_NESTING};
use crate::support::scan::{length_before, word_length};
use crate::support::table::descend;

/// Why reading stopped, and where.
#[derive(Clone)]
pub(super) struct Fault(Box<(Position, Diagnostic)>);

pub(super) type Parsed<T> = Result<T, Fault>;

impl Fault {
    pub fn report(self, module: &Module) {
        module.report_at(self.0.0, self.0.1);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
    start: Position,
}

/// What a name may have besides letters and digits.
const NAME_MARKS: &[u8; 4] = b"_.-$";

const IS_NAME_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128_u8 {
        table[byte as usize] = byte.is_ascii_alphanumeric();
        byte += 1;
    }
    let mut index = 0;
    while index < NAME_MARKS.len() {
        table[NAME_MARKS[index] as usize] = true;
        index += 1;
    }
    table
};

/// One in each byte of a word.
const ONES: u64 = u64::MAX / 0xff;

const IS_BLANK: [bool; 256] = {
    let mut table = [false; 256];
    (table[b' ' as usize], table[b'\t' as usize], table[b'\r' as usize]) = (true, true, true);
    table
};

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], start: Position) -> Self {
        Cursor { text, at: 0, start }
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.at
    }

    #[inline]
    pub fn moved_to(self, at: usize) -> Self {
        Cursor { at, ..self }
    }

    #[inline(always)]
    pub fn position(&self) -> Position {
        self.start.advanced(self.at)
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// What is left of this line.
    #[inline]
    pub fn line(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())]
    }

    /// The next byte. The end of the text reads as a line break.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.peek_ahead(0)
    }

    #[inline(always)]
    pub fn peek_ahead(&self, bytes: usize) -> u8 {
        self.text.get(self.at + bytes).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn is_at_line_end(&self) -> bool {
        matches!(self.peek(), b'\n' | b';')
    }

    /// Steps over bytes that have been looked at, and the blanks after them.
    #[inline(always)]
    pub fn skip(&mut self, bytes: usize) {
        self.at += bytes;
        self.at += usize::from(self.peek() == b' ');
        if IS_BLANK[usize::from(self.peek())] {
            self.skip_blanks();
        }
    }

    #[cold]
    fn skip_blanks(&mut self) {
        while self.eat_exactly(b"        ") {}
        while IS_BLANK[usize::from(self.peek())] {
            self.at += 1;
        }
    }

    /// Moves to the end of this line.
    #[inline(always)]
    pub fn skip_line(&mut self) {
        if self.peek() != b'\n' {
            self.skip_rest_of_line();
        }
    }

    /// What is left is seldom more than a few words, for which setting up `memchr` takes too long.
    fn skip_rest_of_line(&mut self) {
        self.at += length_before(self.rest(), b"\n");
    }

    /// Steps over these very bytes, if they are next. This is how the spacing that LLVM itself writes is read.
    #[inline(always)]
    pub fn eat_exactly<const N: usize>(&mut self, bytes: &[u8; N]) -> bool {
        let is_there = self.text.get(self.at..self.at + N).is_some_and(|found| found == bytes);
        if is_there {
            self.at += N;
        }
        is_there
    }

    /// A decimal number of up to seven digits that no other part of a name follows.
    #[inline(always)]
    pub fn short_number(&mut self) -> Option<u32> {
        let word = *self.text.get(self.at..)?.first_chunk()?;
        let (number, length) =
            leading_number(word).filter(|&(_, length)| !IS_NAME_BYTE[usize::from(word[length & 7])])?;
        self.skip(length);
        Some(number)
    }

    /// Moves past line breaks and comments to the next token.
    #[inline(always)]
    pub fn skip_gaps(&mut self) {
        if !self.eat_exactly(b"\n  ") || self.peek() <= b' ' || self.peek() == b';' {
            self.skip_any_gaps();
        }
    }

    fn skip_any_gaps(&mut self) {
        while let Some(&byte) = self.text.get(self.at) {
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                b';' => self.skip_line(),
                _ => return,
            }
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == byte;
        if is_there {
            self.skip(1);
        }
        is_there
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let is_there = self.text.get(self.at..self.at + word.len()).is_some_and(|found| found == word.as_bytes())
            && !IS_NAME_BYTE[usize::from(self.peek_ahead(word.len()))];
        if is_there {
            self.skip(word.len());
        }
        is_there
    }

    #[inline]
    pub fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// The keyword, number or bare name that is next, which may be empty.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..word_length(rest, NAME_MARKS)]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.skip(word.len());
        word
    }

    /// A bare or quoted name, with its escapes still in it.
    #[inline]
    pub fn name(&mut self) -> Parsed<&'a [u8]> {
        match self.word() {
            [] if self.peek() == b'"' => self.string(),
            [] => Err(self.expected("a name")),
            name => Ok(name),
        }
    }

    /// A name after its `%`, `@` or `!`.
    #[inline]
    pub fn name_after(&mut self, sigil: u8) -> Parsed<&'a [u8]> {
        self.expect(sigil)?;
        self.name()
    }

    /// What is between two quotes, with its escapes still in it.
    pub fn string(&mut self) -> Parsed<&'a [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let inside = &self.rest()[1..];
        match memchr::memchr2(b'"', b'\n', inside) {
            Some(length) if inside[length] == b'"' => {
                self.skip(length + 2);
                Ok(&inside[..length])
            }
            _ => Err(self.invalid("this string has no closing quote")),
        }
    }

    /// A string as UTF-8 text.
    pub fn text(&mut self) -> Parsed<String> {
        let start = *self;
        start.decode(self.string()?).map(Cow::into_owned)
    }

    /// The text of a name or a string that was read here.
    pub fn decode(&self, escaped: &'a [u8]) -> Parsed<Cow<'a, str>> {
        let text = match unescape(escaped) {
            Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
            Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
        };
        text.ok_or_else(|| self.fault(Diagnostic::error(Code::InvalidEncoding, "this is not UTF-8")))
    }

    /// A decimal integer, in two's complement.
    #[inline(always)]
    pub fn integer(&mut self) -> Parsed<u128> {
        match self.short_number() {
            Some(number) => Ok(number.into()),
            None => self.any_integer(),
        }
    }

    fn any_integer(&mut self) -> Parsed<u128> {
        let is_negative = self.peek() == b'-';
        let (mut length, mut narrow) = (usize::from(is_negative), 0_u64);
        while let (digit @ b'0'..=b'9', ..19) = (self.peek_ahead(length), length) {
            narrow = narrow * 10 + u64::from(digit - b'0');
            length += 1;
        }
        let mut value = u128::from(narrow);
        while let digit @ b'0'..=b'9' = self.peek_ahead(length) {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            length += 1;
        }
        if length == usize::from(is_negative) || length > 40 {
            return Err(self.expected("an integer of up to 128 bits"));
        }
        self.skip(length);
        Ok(if is_negative { value.wrapping_neg() } else { value })
    }

    /// A size, an index or the number of a metadata node.
    #[inline]
    pub fn natural(&mut self) -> Parsed<u64> {
        match self.short_number() {
            Some(number) => Ok(number.into()),
            None => self.any_natural(),
        }
    }

    fn any_natural(&mut self) -> Parsed<u64> {
        let start = self.at;
        u64::try_from(self.integer()?).map_err(|_| self.moved_to(start).expected("an unsigned 64-bit integer"))
    }

    #[inline(always)]
    pub fn alignment(&mut self) -> Parsed<u64> {
        const SMALL: u32 = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8;
        let (digit, next) = (self.peek().wrapping_sub(b'0'), self.peek_ahead(1));
        if (SMALL.unbounded_shr(digit.into()) & 1 == 1) & ((next == b',') | (next == b'\n')) {
            self.at += 1;
            return Ok(digit.into());
        }
        self.any_alignment()
    }

    fn any_alignment(&mut self) -> Parsed<u64> {
        let start = self.at;
        match self.natural()? {
            align if align.is_power_of_two() && align <= MAX_ALIGNMENT => Ok(align),
            _ => Err(self.moved_to(start).expected(&format!("a power of two up to the limit of {MAX_ALIGNMENT}"))),
        }
    }

    /// Moves to the next `,` or closing bracket that is not nested, or to the end of the line.
    pub fn skip_item(&mut self) -> Parsed<()> {
        // A level of a type or constant may take two brackets, and is counted when it is read.
        self.skip_item_within(u32::MAX)
    }

    /// Skips metadata as [`Self::skip_item`] would. Most is never read, so its nesting is counted here.
    pub fn skip_metadata(&mut self) -> Parsed<()> {
        self.skip_item_within(MAX_NESTING)
    }

    fn skip_item_within(&mut self, deepest: u32) -> Parsed<()> {
        let mut depth = 0;
        loop {
            if depth > 0 {
                self.at += length_before(self.rest(), b"\n;\"()[]{}<>");
            }
            match self.peek() {
                b'\n' | b';' if depth > 0 => return Err(self.expected("a closing bracket")),
                b'\n' | b';' | b',' | b')' | b']' | b'}' | b'>' if depth == 0 => return Ok(()),
                b'(' | b'[' | b'{' | b'<' if depth == deepest => return Err(self.too_deep()),
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth -= 1,
                b'"' => {
                    self.string()?;
                    continue;
                }
                _ => {}
            }
            self.at += 1;
        }
    }

    /// Skips a list in parentheses, if one is next, and returns it.
    pub fn skip_parentheses(&mut self) -> Parsed<&'a [u8]> {
        let start = self.at;
        if self.eat(b'(') {
            while self.skip_item().map(|()| self.eat(b','))? {}
            self.expect(b')')?;
        }
        Ok(&self.text[start..self.at])
    }

    /// Steps to the next item of a list, or past the bracket that closes it.
    #[inline]
    pub fn has_item(&mut self, is_first: bool, closing: u8) -> Parsed<bool> {
        match self.eat(closing) {
            false if !is_first => self.expect(b',').map(|()| true),
            is_closed => Ok(!is_closed),
        }
    }

    /// Reads something that is nested `depth` levels deep.
    pub fn nested<T>(self, depth: u32, read: impl FnOnce() -> Parsed<T>) -> Parsed<T> {
        if depth >= MAX_NESTING { Err(self.too_deep()) } else { descend(read) }
    }

    #[cold]
    pub fn too_deep(&self) -> Fault {
        self.past_limit(format!("this is past the nesting limit of {MAX_NESTING} levels"))
    }

    #[cold]
    pub fn past_limit(&self, message: String) -> Fault {
        self.fault(Diagnostic::error(Code::LimitExceeded, message))
    }

    #[cold]
    pub fn fault(&self, error: Diagnostic) -> Fault {
        Fault(Box::new((self.position(), error)))
    }

    #[cold]
    pub fn invalid(&self, message: impl Into<String>) -> Fault {
        self.fault(Diagnostic::error(Code::InvalidLlvm, message))
    }

    #[cold]
    pub fn unsupported(&self, what: &str) -> Fault {
        self.fault(Diagnostic::error(Code::Unsupported, format!("{what} cannot be imported")))
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Fault {
        self.expected(&format!("`{}`", char::from(byte)))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Fault {
        let found = match (self.rest(), self.peek_word()) {
            ([], _) => "the end of the file".to_owned(),
            ([b'\n', ..], _) => "the end of the line".to_owned(),
            (rest, []) => quoted(&rest[..1]),
            (_, word) => quoted(word),
        };
        self.invalid(format!("expected {what}, but found {found}"))
    }
}

/// The value and the length of the one to seven digits that `word` starts with. It takes no branch on the length,
/// which a processor could not foresee.
#[inline(always)]
pub(super) fn leading_number(word: [u8; 8]) -> Option<(u32, usize)> {
    let digits = u64::from_le_bytes(word) ^ (ONES * u64::from(b'0'));
    let others = (digits | digits.wrapping_add(ONES * (0x80 - 10))) & ONES << 7;
    let length = others.trailing_zeros() as usize / 8;
    (1..8).contains(&length).then(|| {
        // Neighbours are joined: digits into pairs, pairs into fours, and the two fours.
        let digits = digits << (64 - 8 * length);
        let pairs = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        (fours as u32 * 10_000 + (fours >> 32) as u32, length)
    })
}

/// A token of the input, for a message.
pub(super) fn quoted(token: &[u8]) -> String {
    format!("`{}`", token[..token.len().min(100)].escape_ascii())
}

/// Replaces `\\` and `\XX`.
pub(super) fn unescape(mut escaped: &[u8]) -> Cow<'_, [u8]> {
    if !escaped.contains(&b'\\') {
        return Cow::Borrowed(escaped);
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
    let mut bytes = Vec::with_capacity(escaped.len());
    loop {
        let (byte, length) = match *escaped {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(high) << 4 | digit(low), 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        escaped = &escaped[length..];
    }
}
