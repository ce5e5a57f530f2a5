//! Cuts text into tokens, one at a time, and puts their names, numbers and strings in the tree.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::number::Number;
use super::syntax::{NumberId, Symbol, TextId, Tree};
use super::token::{Token, is_word_byte};
use crate::diag::source::BYTE_ORDER_MARK;
use crate::diag::{Code, Diagnostic};
use crate::hir::BinaryOp;
use crate::support::table::Id;

/// An error, and the offset of the byte that it points to.
pub(super) type Fault = (u32, Diagnostic);

pub(super) struct Lexer<'source> {
    source: &'source str,
    /// The bytes of the latest token.
    pub span: Range<usize>,
    symbols: FxHashMap<Cow<'source, str>, Symbol>,
}

impl<'source> Lexer<'source> {
    pub fn new(source: &'source str) -> Self {
        let start = if source.as_bytes().starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Lexer { source, span: start..start, symbols: FxHashMap::with_capacity_and_hasher(100, Default::default()) }
    }

    /// The text of the latest token.
    pub fn spelling(&self) -> &'source str {
        &self.source[self.span.clone()]
    }

    /// Moves past the token after `previous`, even if it is faulty.
    pub fn next(&mut self, previous: Token, tree: &mut Tree<'source>) -> Result<Token, Fault> {
        self.skip_blanks();
        let rest = &self.source[self.span.start..];
        match rest.as_bytes().first() {
            None => Ok(Token::End),
            Some(b'a'..=b'z' | b'A'..=b'Z' | b'_') => {
                let word = self.word();
                Ok(Token::keyword(word).unwrap_or_else(|| Token::Name(self.intern(word.into(), tree))))
            }
            Some(b'0'..=b'9') => {
                let (length, number) = Number::scan(rest, previous == Token::Dot);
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
            Some(_) => match mark(rest.as_bytes()) {
                Some(token) => {
                    self.span.end += token.spelling().map_or(1, str::len);
                    Ok(token)
                }
                None => Err(self.stray_character()),
            },
        }
    }

    pub fn intern(&mut self, name: Cow<'source, str>, tree: &mut Tree<'source>) -> Symbol {
        *self.symbols.entry(name).or_insert_with_key(|name| {
            tree.symbols.push(name.clone());
            Symbol::new(tree.symbols.len() - 1)
        })
    }

    fn rest(&self) -> &'source [u8] {
        &self.source.as_bytes()[self.span.end..]
    }

    fn skip_blanks(&mut self) {
        loop {
            self.span.end += match self.rest() {
                [b' ' | b'\t' | b'\n' | b'\r', ..] => 1,
                comment @ [b'/', b'/', ..] => memchr::memchr2(b'\n', b'\r', comment).unwrap_or(comment.len()),
                _ => break,
            };
        }
        self.span.start = self.span.end;
    }

    fn word(&mut self) -> &'source str {
        let start = self.span.end;
        self.span.end += self.rest().iter().take_while(|&&byte| is_word_byte(byte)).count();
        &self.source[start..self.span.end]
    }

    fn name(&mut self, tree: &mut Tree<'source>) -> Result<Symbol, Fault> {
        let name = match self.rest() {
            [b'`', ..] => match String::from_utf8(self.quoted(b'`')?.into_owned()) {
                Ok(name) => name.into(),
                Err(_) => return Err(fault(self.span.start, "the escapes in this name do not spell UTF-8")),
            },
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => self.word().into(),
            _ => return Err(fault(self.span.start, format!("a name must follow `{}`", self.spelling()))),
        };
        Ok(self.intern(name, tree))
    }

    fn quoted(&mut self, quote: u8) -> Result<Cow<'source, [u8]>, Fault> {
        let (start, text) = (self.span.end + 1, &self.rest()[1..]);
        let mut length = 0;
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
    if !text.contains(&b'\\') {
        return Ok(text.into());
    }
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

/// The longest mark that `text` starts with.
fn mark(text: &[u8]) -> Option<Token> {
    use Token::Operator;
    Some(match text {
        [b'(', ..] => Token::OpenParenthesis,
        [b')', ..] => Token::CloseParenthesis,
        [b'[', ..] => Token::OpenBracket,
        [b']', ..] => Token::CloseBracket,
        [b'{', ..] => Token::OpenBrace,
        [b'}', ..] => Token::CloseBrace,
        [b'#', b'[', ..] => Token::OpenTraits,
        [b',', ..] => Token::Comma,
        [b';', ..] => Token::Semicolon,
        [b':', b':', ..] => Token::PathSeparator,
        [b':', ..] => Token::Colon,
        [b'.', b'.', b'.', ..] => Token::Ellipsis,
        [b'.', b'.', b'=', ..] => Token::InclusiveRange,
        [b'.', b'.', ..] => Token::Range,
        [b'.', ..] => Token::Dot,
        [b'?', ..] => Token::Question,
        [b'~', ..] => Token::Complement,
        [b'=', b'=', ..] => Operator(BinaryOp::Equal),
        [b'=', ..] => Token::Assign,
        [b'!', b'=', ..] => Operator(BinaryOp::NotEqual),
        [b'!', ..] => Token::Not,
        [b'-', b'>', ..] => Token::Arrow,
        [b'-', ..] => Operator(BinaryOp::Subtract),
        [b'+', ..] => Operator(BinaryOp::Add),
        [b'*', ..] => Operator(BinaryOp::Multiply),
        [b'/', ..] => Operator(BinaryOp::Divide),
        [b'%', ..] => Operator(BinaryOp::Remainder),
        [b'^', ..] => Operator(BinaryOp::BitXor),
        [b'&', b'&', ..] => Operator(BinaryOp::And),
        [b'&', ..] => Operator(BinaryOp::BitAnd),
        [b'|', b'|', ..] => Operator(BinaryOp::Or),
        [b'|', ..] => Operator(BinaryOp::BitOr),
        [b'<', b'<', ..] => Operator(BinaryOp::ShiftLeft),
        [b'<', b'=', ..] => Operator(BinaryOp::LessEqual),
        [b'<', ..] => Operator(BinaryOp::Less),
        [b'>', b'>', ..] => Operator(BinaryOp::ShiftRight),
        [b'>', b'=', ..] => Operator(BinaryOp::GreaterEqual),
        [b'>', ..] => Operator(BinaryOp::Greater),
        _ => return None,
    })
}
