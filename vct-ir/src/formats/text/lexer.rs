//! Cuts text into tokens, one at a time, and puts their names, numbers and strings in the tree.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::number::Number;
use super::syntax::{NumberId, Symbol, Syntax, TextId, Tree};
use super::token::Token;
use crate::diag::source::BYTE_ORDER_MARK;
use crate::diag::{Code, Diagnostic};
use crate::hir::BinaryOp;
use crate::support::scan::{length_before, word_length};
use crate::support::table::{Id, Span};

/// An error, and the offset of the byte that it points to.
pub(super) type Fault = (u32, Diagnostic);

const RECENT_WORDS: usize = 256;

pub(super) struct Lexer<'source> {
    source: &'source str,
    /// The bytes of the latest token.
    pub span: Range<usize>,
    symbols: FxHashMap<Cow<'source, str>, Symbol>,
    /// Short words that were met lately, padded with zeros, by their hashes. Most words are among them.
    recent: [([u64; 2], Token); RECENT_WORDS],
}

impl<'source> Lexer<'source> {
    pub fn new(source: &'source str) -> Self {
        let start = if source.as_bytes().starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let symbols = FxHashMap::with_capacity_and_hasher(100, Default::default());
        Lexer { source, span: start..start, symbols, recent: [([0; 2], Token::Invalid); RECENT_WORDS] }
    }

    /// The text of the latest token.
    pub fn spelling(&self) -> &'source str {
        &self.source[self.span.clone()]
    }

    /// Moves past the token after `previous`, even if it is faulty.
    #[inline(always)]
    pub fn next(&mut self, previous: Token, tree: &mut Tree<'source>) -> Result<Token, Fault> {
        self.skip_blanks();
        match self.rest() {
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Ok(self.word_token(tree)),
            rest => match mark(rest) {
                Some((token, length)) => {
                    self.span.end += length;
                    Ok(token)
                }
                None => self.other_token(previous, tree),
            },
        }
    }

    fn other_token(&mut self, previous: Token, tree: &mut Tree<'source>) -> Result<Token, Fault> {
        match self.rest().first() {
            None => Ok(Token::End),
            Some(b'0'..=b'9') => {
                let (length, number) = Number::scan(&self.source[self.span.start..], previous == Token::Dot);
                self.span.end += length;
                tree.numbers.push(number.map_err(|error| (self.span.start as u32, error))?);
                Ok(Token::Number(NumberId::new(tree.numbers.len() - 1)))
            }
            Some(b'"') => {
                tree.texts.push(self.quoted(b'"')?);
                Ok(Token::Text(TextId::new(tree.texts.len() - 1)))
            }
            Some(b'`') => self.name(tree).map(Token::Name),
            Some(&sigil @ (b'\'' | b'@')) => {
                self.span.end += 1;
                self.name(tree).map(if sigil == b'@' { Token::Builtin } else { Token::Label })
            }
            Some(_) => Err(self.stray_character()),
        }
    }

    /// Moves past `("file", 1, 2)`, if the latest token is `loc` and that follows, spaced as the printer has it.
    ///
    /// A front end writes one on nearly every statement. As eight tokens and four rows, they would be a third of the work.
    pub fn location(&mut self) -> Option<Syntax> {
        fn number(text: &[u8]) -> Option<(u32, &[u8])> {
            let digits = text.strip_prefix(b", ")?;
            let (digits, rest) = digits.split_at(digits.iter().take(9).take_while(|it| it.is_ascii_digit()).count());
            (!digits.is_empty())
                .then(|| (digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0')), rest))
        }
        const OPENING: &[u8; 5] = b"loc(\"";
        let rest = self.source.as_bytes()[self.span.start..].strip_prefix(OPENING)?;
        let length = length_before(rest, b"\"\\\n\r");
        let (line, rest) = number(rest[length..].strip_prefix(b"\"")?)?;
        let (column, rest) = number(rest)?;
        self.span.end = self.source.len() - rest.strip_prefix(b")")?.len();
        let file = Span { start: (self.span.start + OPENING.len()) as u32, len: length as u32 };
        Some(Syntax::Location { file, line, column })
    }

    /// Moves past a keyword or a name.
    #[inline(always)]
    fn word_token(&mut self, tree: &mut Tree<'source>) -> Token {
        let (start, rest) = (self.span.end, self.rest());
        let length = word_length(rest, b"_");
        self.span.end += length;
        let Some(&padded) = rest.first_chunk::<16>().filter(|_| length <= 16) else { return self.look_up(start, tree) };
        let word: [u64; 2] =
            bytemuck::cast((u128::from_le_bytes(padded) & u128::MAX >> (128 - 8 * length)).to_le_bytes());
        let place = ((word[0] ^ word[1]).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_WORDS.ilog2())) as usize;
        if self.recent[place].0 != word {
            self.recent[place] = (word, self.look_up(start, tree));
        }
        self.recent[place].1
    }

    /// The token of the word from `start` to here.
    fn look_up(&mut self, start: usize, tree: &mut Tree<'source>) -> Token {
        let word = &self.source[start..self.span.end];
        Token::keyword(word).unwrap_or_else(|| Token::Name(self.intern(word.into(), tree)))
    }

    pub fn intern(&mut self, name: Cow<'source, str>, tree: &mut Tree<'source>) -> Symbol {
        *self.symbols.entry(name).or_insert_with_key(|name| {
            tree.symbols.push(name.clone());
            Symbol::new(tree.symbols.len() - 1)
        })
    }

    #[inline(always)]
    fn rest(&self) -> &'source [u8] {
        &self.source.as_bytes()[self.span.end..]
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        // Whether one space comes first is too hard to foresee for a branch.
        self.span.end += usize::from(self.rest().first() == Some(&b' '));
        if self.rest().first().is_some_and(|&byte| byte <= b' ' || byte == b'/') {
            self.skip_any_blanks();
        }
        self.span.start = self.span.end;
    }

    fn skip_any_blanks(&mut self) {
        let mut rest = self.rest();
        loop {
            rest = match rest {
                [b' ', b' ', b' ', b' ', after @ ..] | [b' ' | b'\t' | b'\n' | b'\r', after @ ..] => after,
                [b'/', b'/', ..] => &rest[length_before(rest, b"\n\r")..],
                _ => break,
            };
        }
        self.span.end = self.source.len() - rest.len();
    }

    fn name(&mut self, tree: &mut Tree<'source>) -> Result<Symbol, Fault> {
        let start = self.span.end;
        let name = match self.rest() {
            [b'`', ..] => match self.quoted(b'`')? {
                Cow::Borrowed(_) => self.source[start + 1..self.span.end - 1].into(),
                Cow::Owned(bytes) => match String::from_utf8(bytes) {
                    Ok(name) => name.into(),
                    Err(_) => return Err(fault(self.span.start, "the escapes in this name do not spell UTF-8")),
                },
            },
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => match self.word_token(tree) {
                Token::Name(name) => return Ok(name),
                _ => self.source[start..self.span.end].into(),
            },
            _ => return Err(fault(self.span.start, format!("a name must follow `{}`", self.spelling()))),
        };
        Ok(self.intern(name, tree))
    }

    fn quoted(&mut self, quote: u8) -> Result<Cow<'source, [u8]>, Fault> {
        let (start, text) = (self.span.end + 1, &self.rest()[1..]);
        let mut length = length_before(text, &[quote, b'\\', b'\n', b'\r']);
        if text.get(length) == Some(&quote) {
            self.span.end = start + length + 1;
            return Ok(text[..length].into());
        }
        loop {
            match &text[length..] {
                [b'\\', escaped, ..] if !matches!(escaped, b'\n' | b'\r') => length += 2,
                [] | [b'\n' | b'\r', ..] => {
                    self.span.end = start + length;
                    let what = if quote == b'"' { "string" } else { "name" };
                    return Err(fault(start - 1, format!("this {what} is not closed on its line")));
                }
                [byte, ..] if *byte == quote => break,
                _ => length += 1,
            }
        }
        self.span.end = start + length + 1;
        unescape(&text[..length]).map_err(|index| {
            let (offset, error) = fault(start + index, "this is not an escape");
            (offset, error.with_remedy(r#"the escapes are \n \r \t \0 \\ \" \` and \x with two hexadecimal digits"#))
        })
    }

    #[cold]
    fn stray_character(&mut self) -> Fault {
        let character = self.source[self.span.end..].chars().next().unwrap_or_default();
        self.span.end += character.len_utf8();
        let (offset, error) = fault(self.span.start, format!("unexpected character `{}`", character.escape_debug()));
        if character.is_alphabetic() {
            return (offset, error.with_remedy("put a name that is not plain ASCII in backticks"));
        }
        (offset, error)
    }
}

fn fault(offset: usize, message: impl Into<String>) -> Fault {
    (offset as u32, Diagnostic::error(Code::Syntax, message))
}

/// The error is the index of a bad escape.
fn unescape(text: &[u8]) -> Result<Cow<'_, [u8]>, usize> {
    let (mut bytes, mut index) = (Vec::with_capacity(text.len()), 0);
    loop {
        let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8).ok_or(index);
        let (byte, length) = match text[index..] {
            [] => return Ok(bytes.into()),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'0', ..] => (0, 2),
            [b'\\', byte @ (b'\\' | b'"' | b'`'), ..] => (byte, 2),
            [b'\\', b'x', high, low, ..] => (digit(high)? << 4 | digit(low)?, 4),
            [b'\\', ..] => return Err(index),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        index += length;
    }
}

/// The longest mark that `text` starts with, and its length.
#[inline(always)]
fn mark(text: &[u8]) -> Option<(Token, usize)> {
    use Token::Operator;
    Some(match text {
        [b'(', ..] => (Token::OpenParenthesis, 1),
        [b')', ..] => (Token::CloseParenthesis, 1),
        [b'[', ..] => (Token::OpenBracket, 1),
        [b']', ..] => (Token::CloseBracket, 1),
        [b'{', ..] => (Token::OpenBrace, 1),
        [b'}', ..] => (Token::CloseBrace, 1),
        [b'#', b'[', ..] => (Token::OpenTraits, 2),
        [b',', ..] => (Token::Comma, 1),
        [b';', ..] => (Token::Semicolon, 1),
        [b':', b':', ..] => (Token::PathSeparator, 2),
        [b':', ..] => (Token::Colon, 1),
        [b'.', b'.', b'.', ..] => (Token::Ellipsis, 3),
        [b'.', b'.', b'=', ..] => (Token::InclusiveRange, 3),
        [b'.', b'.', ..] => (Token::Range, 2),
        [b'.', ..] => (Token::Dot, 1),
        [b'?', ..] => (Token::Question, 1),
        [b'~', ..] => (Token::Complement, 1),
        [b'=', b'=', ..] => (Operator(BinaryOp::Equal), 2),
        [b'=', ..] => (Token::Assign, 1),
        [b'!', b'=', ..] => (Operator(BinaryOp::NotEqual), 2),
        [b'!', ..] => (Token::Not, 1),
        [b'-', b'>', ..] => (Token::Arrow, 2),
        [b'-', ..] => (Operator(BinaryOp::Subtract), 1),
        [b'+', ..] => (Operator(BinaryOp::Add), 1),
        [b'*', ..] => (Operator(BinaryOp::Multiply), 1),
        [b'/', ..] => (Operator(BinaryOp::Divide), 1),
        [b'%', ..] => (Operator(BinaryOp::Remainder), 1),
        [b'^', ..] => (Operator(BinaryOp::BitXor), 1),
        [b'&', b'&', ..] => (Operator(BinaryOp::And), 2),
        [b'&', ..] => (Operator(BinaryOp::BitAnd), 1),
        [b'|', b'|', ..] => (Operator(BinaryOp::Or), 2),
        [b'|', ..] => (Operator(BinaryOp::BitOr), 1),
        [b'<', b'<', ..] => (Operator(BinaryOp::ShiftLeft), 2),
        [b'<', b'=', ..] => (Operator(BinaryOp::LessEqual), 2),
        [b'<', ..] => (Operator(BinaryOp::Less), 1),
        [b'>', b'>', ..] => (Operator(BinaryOp::ShiftRight), 2),
        [b'>', b'=', ..] => (Operator(BinaryOp::GreaterEqual), 2),
        [b'>', ..] => (Operator(BinaryOp::Greater), 1),
        _ => return None,
    })
}
