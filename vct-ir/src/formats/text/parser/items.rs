//! Reads the header, items and traits.

use super::{Nesting, Parsed, Parser};
use crate::diag::{Code, Diagnostic};
use crate::formats::text::syntax::{ItemIndex, ItemRow, Slot, Syntax, SyntaxId};
use crate::formats::text::token::Token;
use crate::hir::FORMAT_VERSION;
use crate::hir::{BinaryOp, ItemKind, TypeClass};
use crate::support::table::{Id, Span};

/// What is written before an item's keyword.
#[derive(Clone, Copy)]
struct Modifiers {
    traits: Span,
    is_pub: bool,
    is_extern: bool,
}

/// `fn` and `const` also occur in types, so they are no sign of an item after an error.
fn surely_starts_item(token: Token) -> bool {
    use Token::*;
    matches!(token, Pub | Extern | Option | Global | Struct | Union | Enum)
}

pub(super) fn starts_item(token: Token) -> bool {
    surely_starts_item(token) || matches!(token, Token::Fn | Token::Const)
}

impl Parser<'_> {
    pub(super) fn file(&mut self) -> Parsed<()> {
        self.header()?;
        while self.token != Token::End {
            // An item may have ended without its braces, and a stray `}` must be skipped and not left for it.
            self.open_braces = 0;
            self.recovering(surely_starts_item, |this| {
                let traits = this.traits()?;
                this.item(traits).map(drop)
            });
        }
        Ok(())
    }

    fn header(&mut self) -> Parsed<()> {
        if !self.eat(Token::Vct) {
            let error = Diagnostic::error(Code::Syntax, "this text does not start with the header of a module");
            let remedy = format!("start it with `vct {FORMAT_VERSION}; module NAME;`");
            return Err(self.report(self.offset(), error.with_remedy(remedy)));
        }
        let Token::Number(version) = self.token else { return Err(self.expected("a format version")) };
        if self.tree[version].magnitude() != Some(FORMAT_VERSION.into()) {
            let found = self.lexer.spelling();
            let message = format!("this is format version {found}, and this release reads version {FORMAT_VERSION}");
            return Err(self.report(self.offset(), Diagnostic::error(Code::UnsupportedVersion, message)));
        }
        self.advance();
        self.expect(Token::Semicolon)?;
        self.expect(Token::Module)?;
        self.tree.module_name = self.name()?.0;
        self.expect(Token::Semicolon)?;
        while self.eat(Token::Import) {
            let import = self.name()?;
            self.tree.imports.push(import);
            self.expect(Token::Semicolon)?;
        }
        Ok(())
    }

    pub(super) fn item(&mut self, traits: Span) -> Parsed<ItemIndex> {
        let modifiers = Modifiers { traits, is_pub: self.eat(Token::Pub), is_extern: self.eat(Token::Extern) };
        let kind = match self.token {
            Token::Fn => ItemKind::Function,
            Token::Global => ItemKind::Global,
            Token::Const => ItemKind::Constant,
            Token::Option => ItemKind::Option,
            Token::Struct => ItemKind::Struct,
            Token::Union => ItemKind::Union,
            Token::Enum => ItemKind::Enum,
            _ => return Err(self.expected("an item, such as `fn`, `struct` or `global`")),
        };
        self.advance();
        self.named_item(kind, modifiers)
    }

    fn named_item(&mut self, kind: ItemKind, modifiers: Modifiers) -> Parsed<ItemIndex> {
        let (name, offset) = self.name()?;
        let is_generic = matches!(kind, ItemKind::Function | ItemKind::Struct | ItemKind::Union)
            && self.token == Token::Operator(BinaryOp::Less);
        let type_parameters = if is_generic { self.angled_list(Self::type_parameter)? } else { Span::default() };
        let index = ItemIndex::new(self.tree.items.len());
        let mut row = ItemRow {
            kind,
            name,
            offset,
            parent: std::mem::replace(&mut self.item, index),
            end: index,
            traits: modifiers.traits,
            is_pub: modifiers.is_pub,
            is_extern: modifiers.is_extern,
            type_parameters,
            ty: SyntaxId::NONE,
            value: SyntaxId::NONE,
            fields: None,
            first_parameter: Slot::NONE,
        };
        self.tree.items.push(row);
        match kind {
            ItemKind::Function => self.function(&mut row)?,
            ItemKind::Struct | ItemKind::Union if self.eat(Token::Semicolon) => {}
            ItemKind::Struct | ItemKind::Union => row.fields = Some(self.nested(Nesting::Type, Self::record_body)?),
            ItemKind::Enum => {
                row.ty = self.type_after_colon()?;
                self.expect(Token::OpenBrace)?;
                self.list(Token::CloseBrace, Self::enum_member)?;
            }
            ItemKind::EnumMember => row.value = self.initialiser()?,
            ItemKind::Global | ItemKind::Constant | ItemKind::Option => {
                row.ty = self.type_after_colon()?;
                if kind != ItemKind::Global || self.token == Token::Assign {
                    row.value = self.initialiser()?;
                }
                self.expect(Token::Semicolon)?;
            }
            ItemKind::Library => unreachable!("an import is part of the header"),
        }
        row.end = ItemIndex::new(self.tree.items.len());
        (self.tree.items[index.index()], self.item) = (row, row.parent);
        Ok(index)
    }

    fn type_parameter(&mut self) -> Parsed {
        let (name, offset) = self.name()?;
        self.expect(Token::Colon)?;
        let class = TypeClass::from_spelling(self.lexer.spelling())
            .ok_or_else(|| self.expected("`any`, `number`, `int` or `float`"))?;
        self.advance();
        Ok(self.add(offset, Syntax::TypeParameter(name, class)))
    }

    pub(super) fn initialiser(&mut self) -> Parsed {
        self.expect(Token::Assign)?;
        self.expression()
    }

    fn enum_member(&mut self) -> Parsed {
        let modifiers = Modifiers { traits: self.traits()?, is_pub: self.eat(Token::Pub), is_extern: false };
        self.named_item(ItemKind::EnumMember, modifiers).map(|_| SyntaxId::NONE)
    }

    fn function(&mut self, row: &mut ItemRow) -> Parsed<()> {
        let (signature, parameters) = self.signature(row.offset, Span::default(), Self::named_member)?;
        (row.ty, row.first_parameter) = (signature, Slot::new(self.tree.slots.len()));
        if self.eat(Token::Semicolon) {
            return Ok(());
        }
        row.value = self.scoped(|this| {
            let redeclarations = this.tree.redeclarations.len();
            for index in parameters.range() {
                let parameter = this.tree[this.tree.lists[index]];
                if let Syntax::Member { name, .. } = parameter.syntax {
                    this.bind_local((name, parameter.offset));
                }
            }
            // The builder reports a repeated parameter, with a body or without.
            this.tree.redeclarations.truncate(redeclarations);
            this.block()
        })?;
        Ok(())
    }

    fn record_body(&mut self) -> Parsed<Span> {
        self.expect(Token::OpenBrace)?;
        let start = self.pending.len();
        while !matches!(self.token, Token::CloseBrace | Token::End) {
            self.recovering(surely_starts_item, |this| {
                let traits = this.traits()?;
                if starts_item(this.token) {
                    return this.item(traits).map(drop);
                }
                let field = this.named_member(traits)?;
                this.pending.push(field);
                this.expect(Token::Semicolon).map(drop)
            });
        }
        self.expect(Token::CloseBrace)?;
        Ok(self.finish_list(start))
    }

    fn named_member(&mut self, traits: Span) -> Parsed {
        let (name, offset) = self.name()?;
        let ty = self.type_after_colon()?;
        Ok(self.add(offset, Syntax::Member { traits, name, ty }))
    }

    #[inline]
    pub(super) fn traits(&mut self) -> Parsed<Span> {
        if self.token != Token::OpenTraits {
            return Ok(Span::default());
        }
        let start = self.pending.len();
        while self.eat(Token::OpenTraits) {
            self.extend_list(Token::CloseBracket, Self::outermost_trait)?;
            self.advance();
        }
        Ok(self.finish_list(start))
    }

    fn outermost_trait(&mut self) -> Parsed {
        if let Token::Name(_) = self.token
            && let Some(location) = self.lexer.location()
        {
            let offset = self.advance();
            return Ok(self.add(offset, location));
        }
        self.one_trait()
    }

    fn one_trait(&mut self) -> Parsed {
        let (name, offset) = self.word()?;
        let mut arguments = Span::default();
        if self.eat(Token::OpenParenthesis) {
            arguments = self.nested(Nesting::Type, |this| this.list(Token::CloseParenthesis, Self::trait_argument))?;
        }
        Ok(self.add(offset, Syntax::Trait { name, arguments }))
    }

    fn trait_argument(&mut self) -> Parsed {
        let offset = self.offset();
        let is_negative = self.eat(Token::Operator(BinaryOp::Subtract));
        let syntax = match self.token {
            Token::Number(number) => Syntax::Number { number, is_negative },
            _ if is_negative => return Err(self.expected("a number")),
            Token::Text(text) => Syntax::Text(text),
            _ => return self.one_trait(),
        };
        self.advance();
        Ok(self.add(offset, syntax))
    }

    /// Reads traits, and then what they are on.
    #[inline]
    pub(super) fn annotated(&mut self, read: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let traits = self.traits()?;
        let subject = read(self)?;
        Ok(self.annotate(traits, subject))
    }

    #[inline]
    pub(super) fn annotate(&mut self, traits: Span, subject: SyntaxId) -> SyntaxId {
        let Some(&first) = self.tree.list(traits).first() else { return subject };
        self.add_with(self.tree[first].offset, Syntax::Annotated { traits, subject }, self.tree[subject].firmness)
    }
}
