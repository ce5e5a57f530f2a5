//! Reads expressions, and notes how firmly each decides its own type.

use super::{Nesting, Parsed, Parser};
use crate::formats::text::syntax::{Firmness, NumberId, Symbol, Syntax, SyntaxId};
use crate::formats::text::token::{Precedence, Token};
use crate::hir::{BinaryOp, Builtin, Class, Parameter, UnaryOp, Yields};
use crate::support::table::{Span, descend};

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed {
        let condition = self.binary(Precedence::Or)?;
        if self.token != Token::Question {
            return Ok(condition);
        }
        let offset = self.advance();
        let then = self.enclosed(Self::expression)?;
        self.expect(Token::Colon)?;
        let otherwise = descend(|| self.expression())?;
        let firmness = self.tree[then].firmness.max(self.tree[otherwise].firmness);
        Ok(self.add_with(offset, Syntax::Conditional { condition, then, otherwise }, firmness))
    }

    pub(super) fn with_records<T>(&mut self, allowed: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.allows_records, allowed);
        let result = read(self);
        self.allows_records = outer;
        result
    }

    /// Reads what is between two brackets.
    fn enclosed<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.nested(Nesting::Expression, |this| this.with_records(true, read))
    }

    /// Reads an opening bracket and a list.
    fn enclosed_list(&mut self, close: Token, element: impl FnMut(&mut Self) -> Parsed) -> Parsed<Span> {
        self.advance();
        self.enclosed(|this| this.list(close, element))
    }

    fn binary(&mut self, loosest: Precedence) -> Parsed {
        let mut left = self.annotated(Self::unary)?;
        loop {
            left = match self.token {
                Token::As => {
                    let (offset, ty) = (self.advance(), self.ty()?);
                    self.add(offset, Syntax::Cast { operand: left, ty })
                }
                Token::Operator(op) if Precedence::of(op).0 >= loosest => {
                    let (offset, right) = (self.advance(), self.binary(Precedence::of(op).1)?);
                    let firmness = match Precedence::of(op).0 {
                        Precedence::Or | Precedence::And | Precedence::Comparison => Firmness::Typed,
                        Precedence::Shift => self.tree[left].firmness,
                        _ => self.tree[left].firmness.max(self.tree[right].firmness),
                    };
                    self.add_with(offset, Syntax::Binary(op, left, right), firmness)
                }
                _ => return Ok(left),
            };
        }
    }

    fn unary(&mut self) -> Parsed {
        let op = match self.token {
            Token::Operator(BinaryOp::Subtract) => Some(UnaryOp::Negate),
            Token::Operator(BinaryOp::Multiply) => Some(UnaryOp::Dereference),
            Token::Operator(BinaryOp::BitAnd | BinaryOp::And) => Some(UnaryOp::AddressOf),
            Token::Not => Some(UnaryOp::Not),
            Token::Complement => Some(UnaryOp::Complement),
            Token::Comptime => None,
            _ => return self.primary().and_then(|primary| self.postfix(primary)),
        };
        let offset = if op.is_some() { self.split() } else { self.advance() };
        let primary = match (op, self.token) {
            (Some(UnaryOp::Negate), Token::Number(number)) => self.number(offset, number, true),
            (Some(UnaryOp::AddressOf), Token::Label(label)) => self.leaf(offset, Syntax::LabelAddress(label)),
            _ => {
                let operand = self.nested(Nesting::Prefix, |this| this.annotated(Self::unary))?;
                let is_typed = matches!(op, Some(UnaryOp::Dereference | UnaryOp::AddressOf));
                let firmness = if is_typed { Firmness::Typed } else { self.tree[operand].firmness };
                let syntax = op.map_or(Syntax::Comptime(operand), |op| Syntax::Unary(op, operand));
                return Ok(self.add_with(offset, syntax, firmness));
            }
        };
        self.postfix(primary)
    }

    fn postfix(&mut self, mut base: SyntaxId) -> Parsed {
        loop {
            base = match self.token {
                Token::OpenParenthesis => {
                    let arguments = self.enclosed_list(Token::CloseParenthesis, Self::expression)?;
                    self.add(self.tree[base].offset, Syntax::Call { callee: base, arguments })
                }
                Token::OpenBracket => {
                    let (offset, index) = (self.advance(), self.enclosed(Self::expression)?);
                    self.expect(Token::CloseBracket)?;
                    self.add(offset, Syntax::Index { base, index })
                }
                Token::Dot => {
                    self.advance();
                    let field = self.field()?;
                    self.add(self.tree[field].offset, Syntax::Field { base, field })
                }
                _ => return Ok(base),
            };
        }
    }

    fn field(&mut self) -> Parsed {
        match self.token {
            Token::Number(number) => Ok(self.number(self.offset(), number, false)),
            _ => self.word_row(),
        }
    }

    fn primary(&mut self) -> Parsed {
        let offset = self.offset();
        Ok(match self.token {
            Token::Name(_) => return self.path_or_record(),
            Token::Number(number) => self.number(offset, number, false),
            Token::Text(text) => self.leaf(offset, Syntax::Text(text)),
            Token::True | Token::False => self.leaf(offset, Syntax::Boolean(self.token == Token::True)),
            Token::Null => {
                self.advance();
                self.add_with(offset, Syntax::Null, Firmness::Null)
            }
            Token::OpenBracket => {
                let elements = self.enclosed_list(Token::CloseBracket, Self::expression)?;
                self.add_with(offset, Syntax::Array(elements), Firmness::Aggregate)
            }
            Token::OpenParenthesis => return self.enclosed(Self::group_or_tuple),
            Token::Builtin(name) => return self.builtin(name),
            Token::Label(label) => {
                self.advance();
                let (ty, body) = (self.type_after_colon()?, self.with_records(true, Self::block)?);
                self.add(offset, Syntax::BlockValue { label, ty, body })
            }
            _ => return Err(self.expected("an expression")),
        })
    }

    fn leaf(&mut self, offset: u32, syntax: Syntax) -> SyntaxId {
        self.advance();
        self.add(offset, syntax)
    }

    fn number(&mut self, offset: u32, number: NumberId, is_negative: bool) -> SyntaxId {
        let firmness = match self.tree[number] {
            literal if literal.suffix.is_some() => Firmness::Typed,
            literal if literal.is_float => Firmness::Float,
            _ => Firmness::Integer,
        };
        self.advance();
        self.add_with(offset, Syntax::Number { number, is_negative }, firmness)
    }

    fn path_or_record(&mut self) -> Parsed {
        let path = self.path()?;
        if self.token != Token::OpenBrace || !self.allows_records {
            return Ok(path);
        }
        let fields = self.enclosed_list(Token::CloseBrace, |this| {
            let field = this.word_row()?;
            this.expect(Token::Colon)?;
            let value = this.expression()?;
            Ok(this.add(this.tree[field].offset, Syntax::FieldValue { field, value }))
        })?;
        Ok(self.add(self.tree[path].offset, Syntax::Record { ty: path, fields }))
    }

    fn group_or_tuple(&mut self) -> Parsed {
        let (offset, start) = (self.advance(), self.pending.len());
        if self.token != Token::CloseParenthesis {
            let first = self.expression()?;
            if !self.eat(Token::Comma) {
                return self.expect(Token::CloseParenthesis).map(|_| first);
            }
            self.pending.push(first);
            self.extend_list(Token::CloseParenthesis, Self::expression)?;
        }
        self.advance();
        let is_typed = self.pending[start..].iter().all(|&element| self.tree[element].firmness == Firmness::Typed);
        let elements = self.finish_list(start);
        Ok(self.add_with(offset, Syntax::Tuple(elements), if is_typed { Firmness::Typed } else { Firmness::Aggregate }))
    }

    fn builtin(&mut self, name: Symbol) -> Parsed {
        let offset = self.advance();
        if self.token != Token::OpenParenthesis {
            return Err(self.expected("`(`"));
        }
        let Some(builtin) = Builtin::from_name(self.tree.spelling(name)) else {
            self.skip_arguments()?;
            return Ok(self.add(offset, Syntax::UnknownBuiltin(name)));
        };
        let typing = builtin.typing();
        let mut parameters = typing.parameters.iter();
        let mut firmness = if typing.class == Class::Float { Firmness::Float } else { Firmness::Null };
        let arguments = self.enclosed_list(Token::CloseParenthesis, |this| {
            let parameter = parameters.next();
            let argument = match parameter {
                Some(Parameter::TypeT) => this.annotated(Self::ty),
                Some(Parameter::Field) => this.annotated(Self::field),
                Some(Parameter::Ordering) => this.annotated(Self::word_row),
                _ => this.expression(),
            }?;
            if matches!(parameter, Some(Parameter::T | Parameter::TypeT | Parameter::PointerToT)) {
                firmness = firmness.max(this.tree[argument].firmness);
            }
            Ok(argument)
        })?;
        let firmness = if typing.yields == Yields::T { firmness } else { Firmness::Typed };
        Ok(self.add_with(offset, Syntax::Builtin(builtin, arguments), firmness))
    }

    /// Nothing says which arguments of an unknown built-in are types, so they cannot be read.
    fn skip_arguments(&mut self) -> Parsed<()> {
        let (mut open, braces) = (0usize, self.open_braces);
        loop {
            match self.token {
                Token::OpenParenthesis => open += 1,
                Token::CloseParenthesis => open -= 1,
                Token::Semicolon if self.open_braces == braces => return Err(self.expected("`)`")),
                Token::End => return Err(self.expected("`)`")),
                _ => {}
            }
            self.advance();
            if open == 0 {
                return Ok(());
            }
        }
    }
}
