//! Reads blocks and statements.

use super::items::starts_item;
use super::{Nesting, Parsed, Parser};
use crate::diag::{Code, Diagnostic};
use crate::formats::text::syntax::{Binding, Symbol, Syntax, SyntaxId};
use crate::formats::text::token::Token;
use crate::hir::BinaryOp;
use crate::support::table::{Span, descend};

fn surely_starts_statement(token: Token) -> bool {
    use Token::*;
    matches!(token, Let | Var | While | For | Switch | Break | Continue | Goto | Return | Defer | Try | Panic)
}

impl Parser<'_> {
    /// A block that is part of something else, with any traits of its own.
    pub(super) fn block(&mut self) -> Parsed {
        self.annotated(Self::braces)
    }

    fn braces(&mut self) -> Parsed {
        self.nested(Nesting::Block, |this| {
            let (offset, start) = (this.expect(Token::OpenBrace)?, this.pending.len());
            this.scoped(|this| {
                while !matches!(this.token, Token::CloseBrace | Token::End) {
                    this.recovering(surely_starts_statement, |this| this.statement().map(|row| this.pending.push(row)));
                }
            });
            this.expect(Token::CloseBrace)?;
            let statements = this.finish_list(start);
            Ok(this.add(offset, Syntax::Block(statements)))
        })
    }

    fn statement(&mut self) -> Parsed {
        if let Token::Label(label) = self.token {
            let offset = self.advance();
            self.expect(Token::Colon)?;
            if matches!(self.token, Token::Primitive(_)) {
                let error = Diagnostic::error(Code::Syntax, "a label that starts a statement belongs to the statement");
                return Err(self.report(offset, error.with_remedy("put the block expression in parentheses")));
            }
            let statement = descend(|| self.statement())?;
            return Ok(self.add(offset, Syntax::Labeled(label, statement)));
        }
        let traits = self.traits()?;
        let statement = match self.token {
            Token::OpenBrace => self.braces(),
            Token::If => self.if_else(),
            Token::Let | Token::Var => self.declaration(),
            Token::Unreachable => self.keyword_statement(),
            token if surely_starts_statement(token) => self.keyword_statement(),
            token if starts_item(token) => return self.static_item(traits),
            _ => self.expression_statement(),
        }?;
        Ok(self.annotate(traits, statement))
    }

    fn static_item(&mut self, traits: Span) -> Parsed {
        let offset = self.offset();
        if !matches!(self.token, Token::Const | Token::Global | Token::Extern | Token::Pub) {
            let message = format!("`{}` cannot be declared inside a block", self.lexer.spelling());
            let error = Diagnostic::error(Code::Syntax, message);
            return Err(
                self.give_up(offset, error.with_remedy("move it out, or add the `}` that is missing before it"))
            );
        }
        let item = self.item(traits)?;
        self.bind((self.tree[item].name, self.tree[item].offset), Binding::Static(item));
        Ok(self.add(offset, Syntax::Static))
    }

    fn expression_statement(&mut self) -> Parsed {
        let (mut offset, value) = (self.offset(), self.expression()?);
        let mut syntax = Syntax::Evaluate(value);
        if self.token == Token::Assign {
            offset = self.advance();
            syntax = Syntax::Assign { place: value, value: self.expression()? };
        }
        self.expect(Token::Semicolon)?;
        Ok(self.add(offset, syntax))
    }

    fn declaration(&mut self) -> Parsed {
        let is_var = self.token == Token::Var;
        self.advance();
        let name = self.name()?;
        let ty = if is_var { self.type_after_colon() } else { self.after(Token::Colon, Self::ty) }?;
        let value = if is_var { self.after(Token::Assign, Self::expression) } else { self.initialiser() }?;
        self.expect(Token::Semicolon)?;
        let slot = self.bind_local(name);
        Ok(self.add(name.1, Syntax::Declare { slot, is_var, ty, value }))
    }

    fn if_else(&mut self) -> Parsed {
        let (offset, condition, then) = (self.advance(), self.parenthesised()?, self.block()?);
        let otherwise = self.after(Token::Else, |this| {
            this.annotated(|this| if this.token == Token::If { descend(|| this.if_else()) } else { this.braces() })
        })?;
        Ok(self.add(offset, Syntax::If { condition, then, otherwise }))
    }

    fn keyword_statement(&mut self) -> Parsed {
        let (keyword, offset) = (self.token, self.advance());
        let syntax = match keyword {
            Token::While => {
                let (condition, body) = (self.parenthesised()?, self.block()?);
                Syntax::While { condition, body, step: self.after(Token::Step, Self::block)? }
            }
            Token::For => self.for_loop()?,
            Token::Switch => self.switch()?,
            Token::Defer => Syntax::Defer(self.block()?),
            Token::Try => {
                let body = self.block()?;
                self.expect(Token::Catch)?;
                let name = self.name()?;
                self.scoped(|this| Ok(Syntax::Try { body, message: this.bind_local(name), handler: this.block()? }))?
            }
            _ => {
                let jump = self.jump(keyword)?;
                self.expect(Token::Semicolon)?;
                jump
            }
        };
        Ok(self.add(offset, syntax))
    }

    fn jump(&mut self, keyword: Token) -> Parsed<Syntax> {
        Ok(match keyword {
            Token::Break => match self.label() {
                Some(label) => Syntax::Break { label, value: self.optional_value()? },
                None => Syntax::Break { label: Symbol::NONE, value: SyntaxId::NONE },
            },
            Token::Continue => Syntax::Continue(self.label().unwrap_or(Symbol::NONE)),
            Token::Goto if self.eat(Token::Operator(BinaryOp::Multiply)) => Syntax::GotoIndirect(self.expression()?),
            Token::Goto => Syntax::Goto(self.label().ok_or_else(|| self.expected("a label or `*`"))?),
            Token::Return => Syntax::Return(self.optional_value()?),
            Token::Panic => Syntax::Panic(self.parenthesised()?),
            _ => Syntax::Unreachable,
        })
    }

    fn label(&mut self) -> Option<Symbol> {
        let Token::Label(label) = self.token else { return None };
        self.advance();
        Some(label)
    }

    fn optional_value(&mut self) -> Parsed {
        if matches!(self.token, Token::Semicolon | Token::CloseBrace) { Ok(SyntaxId::NONE) } else { self.expression() }
    }

    fn parenthesised(&mut self) -> Parsed {
        self.expect(Token::OpenParenthesis)?;
        let value = self.expression()?;
        self.expect(Token::CloseParenthesis).map(|_| value)
    }

    fn for_loop(&mut self) -> Parsed<Syntax> {
        self.expect(Token::OpenParenthesis)?;
        let (name, ty) = (self.name()?, self.type_after_colon()?);
        self.expect(Token::In)?;
        let low = self.expression()?;
        self.expect(Token::Range)?;
        let high = self.expression()?;
        self.expect(Token::CloseParenthesis)?;
        self.scoped(|this| Ok(Syntax::For { counter: this.bind_local(name), ty, low, high, body: this.block()? }))
    }

    fn switch(&mut self) -> Parsed<Syntax> {
        let (value, start) = (self.parenthesised()?, self.pending.len());
        self.expect(Token::OpenBrace)?;
        while self.token == Token::Case {
            let case = self.case()?;
            self.pending.push(case);
        }
        let (cases, default) = (self.finish_list(start), self.after(Token::Default, Self::block)?);
        if self.eat(Token::CloseBrace) {
            return Ok(Syntax::Switch { value, cases, default });
        }
        Err(self.expected(if default == SyntaxId::NONE { "`case`, `default` or `}`" } else { "`}` after `default`" }))
    }

    fn case(&mut self) -> Parsed {
        let (offset, start) = (self.advance(), self.pending.len());
        while self.token != Token::OpenBrace {
            let pattern = self.with_records(false, Self::pattern)?;
            self.pending.push(pattern);
            if !self.eat(Token::Comma) {
                break;
            }
        }
        let (patterns, body) = (self.finish_list(start), self.block()?);
        Ok(self.add(offset, Syntax::Case { patterns, body }))
    }

    fn pattern(&mut self) -> Parsed {
        let low = self.expression()?;
        if self.token != Token::InclusiveRange {
            return Ok(low);
        }
        let (offset, high) = (self.advance(), self.expression()?);
        Ok(self.add(offset, Syntax::Range { low, high }))
    }
}
