//! Reads types, signatures and paths.

use super::{Nesting, Parsed, Parser};
use crate::formats::text::syntax::{Symbol, Syntax, SyntaxId};
use crate::formats::text::token::Token;
use crate::hir::BinaryOp;
use crate::support::table::Span;

impl Parser<'_> {
    pub(super) fn type_after_colon(&mut self) -> Parsed {
        self.expect(Token::Colon)?;
        self.ty()
    }

    pub(super) fn ty(&mut self) -> Parsed {
        match self.token {
            Token::Primitive(ty) => {
                let offset = self.advance();
                Ok(self.add(offset, Syntax::Primitive(ty)))
            }
            Token::Name(_) => self.path(),
            _ => self.nested(Nesting::Type, Self::compound_type),
        }
    }

    fn compound_type(&mut self) -> Parsed {
        let offset = self.offset();
        let syntax = if self.eat(Token::Operator(BinaryOp::Multiply)) {
            Syntax::PointerType { is_const: self.eat(Token::Const), to: self.ty()? }
        } else if self.eat(Token::OpenBracket) {
            let length = self.with_records(true, Self::expression)?;
            self.expect(Token::CloseBracket)?;
            Syntax::ArrayType { length, element: self.ty()? }
        } else if self.eat(Token::Vec) {
            self.vector_type()?
        } else if self.eat(Token::OpenParenthesis) {
            Syntax::TupleType(self.list(Token::CloseParenthesis, Self::ty)?)
        } else if self.eat(Token::Fn) {
            let traits = self.traits()?;
            return Ok(self.signature(offset, traits, Self::unnamed_member)?.0);
        } else {
            return Err(self.expected("a type"));
        };
        Ok(self.add(offset, syntax))
    }

    fn vector_type(&mut self) -> Parsed<Syntax> {
        self.expect(Token::Operator(BinaryOp::Less))?;
        let lanes = match self.token {
            Token::Number(lanes) if !self.tree[lanes].is_float => lanes,
            _ => return Err(self.expected("a number of lanes")),
        };
        self.advance();
        self.expect(Token::Comma)?;
        let element = self.ty()?;
        self.close_angle()?;
        Ok(Syntax::VectorType { lanes, element })
    }

    fn is_at_closing_angle(&self) -> bool {
        matches!(self.token, Token::Operator(BinaryOp::Greater | BinaryOp::ShiftRight | BinaryOp::GreaterEqual))
    }

    fn close_angle(&mut self) -> Parsed<u32> {
        if self.is_at_closing_angle() { Ok(self.split()) } else { self.expect(Token::Operator(BinaryOp::Greater)) }
    }

    /// Reads `<`, one or more elements with commas, and `>`.
    pub(super) fn angled_list(&mut self, element: fn(&mut Self) -> Parsed) -> Parsed<Span> {
        self.expect(Token::Operator(BinaryOp::Less))?;
        let start = self.pending.len();
        loop {
            let row = self.nested(Nesting::Type, element)?;
            self.pending.push(row);
            if !self.eat(Token::Comma) || self.is_at_closing_angle() {
                return self.close_angle().map(|_| self.finish_list(start));
            }
        }
    }

    /// Returns the signature and its parameters.
    pub(super) fn signature(
        &mut self,
        offset: u32,
        traits: Span,
        parameter: fn(&mut Self, Span) -> Parsed,
    ) -> Parsed<(SyntaxId, Span)> {
        self.expect(Token::OpenParenthesis)?;
        let mut is_variadic = false;
        let parameters = self.list(Token::CloseParenthesis, |this| {
            if is_variadic {
                return Err(this.expected("`)` after `...`"));
            }
            is_variadic = this.eat(Token::Ellipsis);
            if is_variadic { Ok(SyntaxId::NONE) } else { this.traits().and_then(|traits| parameter(this, traits)) }
        })?;
        let result = self.after(Token::Arrow, |this| this.traits().and_then(|traits| this.unnamed_member(traits)))?;
        Ok((self.add(offset, Syntax::Signature { traits, parameters, result, is_variadic }), parameters))
    }

    fn unnamed_member(&mut self, traits: Span) -> Parsed {
        let (offset, ty) = (self.offset(), self.ty()?);
        Ok(self.add(offset, Syntax::Member { traits, name: Symbol::NONE, ty }))
    }

    pub(super) fn path(&mut self) -> Parsed {
        let (name, offset) = self.name()?;
        if self.token != Token::PathSeparator {
            return Ok(self.add(offset, Syntax::Name(name, self.binding(name))));
        }
        let (start, first) = (self.pending.len(), self.add(offset, Syntax::Word(name)));
        self.pending.push(first);
        while self.eat(Token::PathSeparator) {
            let segment = if self.token == Token::Operator(BinaryOp::Less) {
                let (offset, arguments) = (self.offset(), self.angled_list(Self::ty)?);
                self.add(offset, Syntax::TypeArguments(arguments))
            } else {
                self.word_row()?
            };
            self.pending.push(segment);
        }
        let segments = self.finish_list(start);
        Ok(self.add(offset, Syntax::Path(segments)))
    }

    pub(super) fn word_row(&mut self) -> Parsed {
        let (name, offset) = self.name()?;
        Ok(self.add(offset, Syntax::Word(name)))
    }
}
