//! A recursive-descent parser with one token of lookahead. It also tracks block scopes, so that each name in the tree
//! says which local or static it means, and elaboration can visit items in any order.

mod expressions;
mod items;
mod statements;
mod types;

use super::lexer::{Fault, Lexer};
use super::syntax::{Binding, Firmness, ItemIndex, Row, Slot, Symbol, Syntax, SyntaxId, Tree};
use super::token::{Token, is_word_byte};
use crate::diag::{Code, Diagnostic};
use crate::support::limits::MAX_NESTING;
use crate::support::table::{Id, Span, descend};

/// Past this many, the text is probably not HIR at all.
const MAX_SYNTAX_ERRORS: usize = 50;

/// An error has been recorded.
struct Reported;

type Parsed<T = SyntaxId> = Result<T, Reported>;

/// Each kind has its own count, because printing one level of HIR can take one of each.
#[derive(Clone, Copy)]
enum Nesting {
    Expression,
    Prefix,
    Block,
    Type,
}

/// A binding, and how many scopes were open when it was made.
#[derive(Clone, Copy)]
struct Scoped {
    binding: Binding,
    level: u32,
}

const UNBOUND: Scoped = Scoped { binding: Binding::Free, level: 0 };

struct Parser<'source> {
    lexer: Lexer<'source>,
    tree: Tree<'source>,
    token: Token,
    previous_end: u32,
    open_braces: usize,
    depths: [u32; 4],
    /// The elements of the lists that are being read.
    pending: Vec<SyntaxId>,
    /// By symbol.
    bindings: Vec<Scoped>,
    shadowed: Vec<(Symbol, Scoped)>,
    scope_level: u32,
    item: ItemIndex,
    /// In a `case`, a brace after a name opens the case's block.
    allows_records: bool,
    errors: Vec<Fault>,
    has_given_up: bool,
}

pub(super) fn parse(source: &str) -> Result<Tree<'_>, Vec<Fault>> {
    let mut parser = Parser {
        lexer: Lexer::new(source),
        tree: Tree::with_room_for(source),
        token: Token::Invalid,
        previous_end: 0,
        open_braces: 0,
        depths: [0; 4],
        pending: Vec::new(),
        bindings: Vec::new(),
        shadowed: Vec::new(),
        scope_level: 0,
        item: ItemIndex::NONE,
        allows_records: true,
        errors: Vec::new(),
        has_given_up: false,
    };
    parser.advance();
    match parser.file() {
        Ok(()) if parser.errors.is_empty() => Ok(parser.tree),
        _ => Err(parser.errors),
    }
}

impl Parser<'_> {
    fn offset(&self) -> u32 {
        self.lexer.span.start as u32
    }

    /// Moves to the next token, and returns the offset of the one that was current.
    fn advance(&mut self) -> u32 {
        let offset = self.offset();
        match self.token {
            _ if self.has_given_up => return offset,
            Token::OpenBrace => self.open_braces += 1,
            Token::CloseBrace => self.open_braces = self.open_braces.saturating_sub(1),
            _ => {}
        }
        self.previous_end = self.lexer.span.end as u32;
        match self.lexer.next(self.token, &mut self.tree) {
            Ok(token) => self.token = token,
            Err((offset, error)) => {
                self.token = Token::Invalid;
                self.report(offset, error);
            }
        }
        offset
    }

    /// Moves past the first character of a token such as `>>`.
    fn split(&mut self) -> u32 {
        self.lexer.span.end = self.lexer.span.start + 1;
        self.advance()
    }

    fn eat(&mut self, token: Token) -> bool {
        let is_there = self.token == token;
        if is_there {
            self.advance();
        }
        is_there
    }

    fn expect(&mut self, token: Token) -> Parsed<u32> {
        if self.token == token {
            return Ok(self.advance());
        }
        // A missing `;` belongs at the end of its statement, which may be lines before the next token.
        let offset = if token == Token::Semicolon { self.previous_end } else { self.offset() };
        Err(self.expected_at(offset, &format!("`{}`", token.spelling().unwrap_or_default())))
    }

    fn name(&mut self) -> Parsed<(Symbol, u32)> {
        if let Token::Name(name) = self.token {
            return Ok((name, self.advance()));
        }
        let word = self.lexer.spelling();
        if Token::keyword(word).is_none() {
            return Err(self.expected("a name"));
        }
        let error = Diagnostic::error(Code::Syntax, format!("expected a name, but `{word}` is a keyword"));
        Err(self.report(self.offset(), error.with_remedy("put it in backticks to use it as a name")))
    }

    /// A name, where a keyword would mean nothing else.
    fn word(&mut self) -> Parsed<(Symbol, u32)> {
        let word = self.lexer.spelling();
        match self.token {
            Token::Name(_) | Token::Number(_) | Token::Invalid | Token::End => self.name(),
            _ if word.bytes().all(is_word_byte) => Ok((self.lexer.intern(word.into(), &mut self.tree), self.advance())),
            _ => self.name(),
        }
    }

    #[cold]
    fn expected(&mut self, what: &str) -> Reported {
        self.expected_at(self.offset(), what)
    }

    #[cold]
    fn expected_at(&mut self, offset: u32, what: &str) -> Reported {
        let found = match self.token {
            Token::Invalid => return Reported,
            Token::End => {
                let error = Diagnostic::error(Code::Syntax, format!("expected {what}, but the text ends"));
                return self.give_up(self.previous_end, error);
            }
            Token::Text(_) => "a string".to_owned(),
            _ => format!("`{}`", self.lexer.spelling()),
        };
        self.report(offset, Diagnostic::error(Code::Syntax, format!("expected {what}, but found {found}")))
    }

    #[cold]
    fn report(&mut self, offset: u32, error: Diagnostic) -> Reported {
        if !self.has_given_up && self.errors.last().is_none_or(|&(last, _)| last != offset) {
            self.errors.push((offset, error));
        }
        if self.errors.len() == MAX_SYNTAX_ERRORS {
            (self.has_given_up, self.token) = (true, Token::End);
        }
        Reported
    }

    /// Reports an error after which nothing sensible can be said about the rest of the text.
    #[cold]
    fn give_up(&mut self, offset: u32, error: Diagnostic) -> Reported {
        self.report(offset, error);
        (self.has_given_up, self.token) = (true, Token::End);
        Reported
    }

    /// Reads one statement, field or item. After an error, skips to where the next one seems to start.
    fn recovering(&mut self, starts_another: fn(Token) -> bool, read: impl FnOnce(&mut Self) -> Parsed<()>) {
        let (start, braces, pending, item) = (self.offset(), self.open_braces, self.pending.len(), self.item);
        if read(self).is_ok() {
            return;
        }
        self.pending.truncate(pending);
        self.item = item;
        // A keyword that was refused as a name starts nothing.
        let refused = self.errors.last().map_or(start, |&(offset, _)| offset);
        while self.token != Token::End {
            let token = self.token;
            let is_boundary = token == Token::CloseBrace && braces > 0
                || starts_another(token) && self.offset() != start && self.offset() != refused;
            if self.open_braces == braces && is_boundary {
                return;
            }
            self.advance();
            let has_ended = token == Token::Semicolon || token == Token::CloseBrace && !continues_statement(self.token);
            if self.open_braces == braces && has_ended {
                return;
            }
        }
    }

    #[inline]
    fn nested<T>(&mut self, nesting: Nesting, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depths[nesting as usize] == MAX_NESTING {
            let message = format!("this is past the nesting limit of {MAX_NESTING} levels");
            return Err(self.give_up(self.offset(), Diagnostic::error(Code::LimitExceeded, message)));
        }
        self.depths[nesting as usize] += 1;
        let result = descend(|| read(self));
        self.depths[nesting as usize] -= 1;
        result
    }

    #[inline]
    fn add(&mut self, offset: u32, syntax: Syntax) -> SyntaxId {
        self.add_with(offset, syntax, Firmness::Typed)
    }

    #[inline]
    fn add_with(&mut self, offset: u32, syntax: Syntax, firmness: Firmness) -> SyntaxId {
        self.tree.rows.push(Row { syntax, offset, firmness });
        SyntaxId::new(self.tree.rows.len() - 1)
    }

    /// Makes a list of what has become pending since there were `start` such rows.
    fn finish_list(&mut self, start: usize) -> Span {
        let list = Span { start: self.tree.lists.len() as u32, len: (self.pending.len() - start) as u32 };
        self.tree.lists.extend_from_slice(&self.pending[start..]);
        self.pending.truncate(start);
        list
    }

    /// Reads elements and commas, up to and including `close`.
    fn list(&mut self, close: Token, element: impl FnMut(&mut Self) -> Parsed) -> Parsed<Span> {
        let start = self.pending.len();
        self.extend_list(close, element)?;
        self.advance();
        Ok(self.finish_list(start))
    }

    /// Makes elements pending, and stops at `close`. An element that is `NONE` is left out.
    fn extend_list(&mut self, close: Token, mut element: impl FnMut(&mut Self) -> Parsed) -> Parsed<()> {
        while self.token != close {
            let row = element(self)?;
            self.pending.extend(row.some());
            if !self.eat(Token::Comma) && self.token != close {
                return Err(self.expected(&format!("`,` or `{}`", close.spelling().unwrap_or_default())));
            }
        }
        Ok(())
    }

    /// What follows `token` if that comes next, and otherwise `NONE`.
    fn after(&mut self, token: Token, read: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.eat(token) { read(self) } else { Ok(SyntaxId::NONE) }
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.shadowed.len();
        self.scope_level += 1;
        let result = read(self);
        self.scope_level -= 1;
        for (name, earlier) in self.shadowed.drain(outer..).rev() {
            self.bindings[name.index()] = earlier;
        }
        result
    }

    fn bind(&mut self, (name, offset): (Symbol, u32), binding: Binding) {
        self.bindings.resize(self.tree.symbols.len(), UNBOUND);
        let earlier = std::mem::replace(&mut self.bindings[name.index()], Scoped { binding, level: self.scope_level });
        self.shadowed.push((name, earlier));
        if earlier.level == self.scope_level {
            self.tree.redeclarations.push((name, offset));
        }
    }

    fn bind_local(&mut self, name: (Symbol, u32)) -> Slot {
        let slot = Slot::new(self.tree.slots.len());
        self.tree.slots.push(name.0);
        self.bind(name, Binding::Local(slot));
        slot
    }

    fn binding(&self, name: Symbol) -> Binding {
        self.bindings.get(name.index()).unwrap_or(&UNBOUND).binding
    }
}

/// Whether a closing brace that has `token` after it is in the middle of a statement.
fn continues_statement(token: Token) -> bool {
    use Token::*;
    matches!(token, Else | Step | Catch | Semicolon | Comma | CloseParenthesis | CloseBracket | Dot | As | Colon)
        || matches!(token, Operator(_) | Question)
}
