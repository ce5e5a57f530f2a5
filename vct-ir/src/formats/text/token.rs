//! The tokens of the text format, and how tightly its operators bind.

use super::syntax::{NumberId, Symbol, TextId};
use crate::hir::tables::TypeId;
use crate::hir::{BinaryOp, FloatType};

macro_rules! tokens {
    (keywords { $($keyword:ident $word:literal)+ } marks { $($mark:ident $spelling:literal)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Token {
            Name(Symbol),
            Label(Symbol),
            /// `@name`.
            Builtin(Symbol),
            Number(NumberId),
            Text(TextId),
            Primitive(TypeId),
            /// `*`, `-`, `&`, `<` and `>` have other uses too.
            Operator(BinaryOp),
            /// Something that the lexer has reported.
            Invalid,
            End,
            $($keyword,)+
            $($mark,)+
        }

        impl Token {
            /// The reserved word with this spelling.
            pub fn keyword(word: &str) -> Option<Token> {
                match word {
                    $($word => Some(Token::$keyword),)+
                    _ => primitive(word).map(Token::Primitive),
                }
            }

            /// `None` for a token that has many spellings.
            pub fn spelling(self) -> Option<&'static str> {
                match self {
                    $(Token::$keyword => Some($word),)+
                    $(Token::$mark => Some($spelling),)+
                    Token::Operator(op) => Some(op.spelling()),
                    _ => None,
                }
            }
        }
    };
}

tokens! {
    keywords {
        Vct "vct" Module "module" Import "import" Pub "pub" Option "option" Const "const" Extern "extern"
        Global "global" Struct "struct" Union "union" Enum "enum" Fn "fn" Vec "vec" Let "let" Var "var" If "if"
        Else "else" While "while" Step "step" For "for" In "in" Switch "switch" Case "case" Default "default"
        Break "break" Continue "continue" Goto "goto" Return "return" Defer "defer" Try "try" Catch "catch"
        Panic "panic" Unreachable "unreachable" As "as" Comptime "comptime" True "true" False "false" Null "null"
    }
    marks {
        OpenParenthesis "(" CloseParenthesis ")" OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}"
        OpenTraits "#[" Comma "," Semicolon ";" Colon ":" PathSeparator "::" Dot "." Range ".." InclusiveRange "..="
        Ellipsis "..." Arrow "->" Assign "=" Question "?" Not "!" Complement "~"
    }
}

/// The type that one word names.
pub(super) fn primitive(word: &str) -> Option<TypeId> {
    match word.as_bytes() {
        b"bool" => Some(TypeId::BOOL),
        b"str" => Some(TypeId::STR),
        b"ptr" => Some(TypeId::PTR),
        [b'f', b'0'..=b'9', ..] => FloatType::ALL.iter().copied().find(|one| one.spelling() == word).map(TypeId::float),
        [sign @ (b'i' | b'u'), b'1'..=b'9', ..] => {
            word[1..].parse().ok().filter(|&bits| bits <= 128).map(|bits| TypeId::integer(*sign == b'i', bits))
        }
        _ => None,
    }
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Conditional,
    Or,
    And,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Cast,
    Prefix,
    Postfix,
}

impl Precedence {
    /// The operator's own precedence, and the loosest that its right operand may have.
    pub fn of(op: BinaryOp) -> (Precedence, Precedence) {
        use BinaryOp::*;
        match op {
            Or => (Self::Or, Self::And),
            And => (Self::And, Self::Comparison),
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => (Self::Comparison, Self::BitOr),
            BitOr => (Self::BitOr, Self::BitXor),
            BitXor => (Self::BitXor, Self::BitAnd),
            BitAnd => (Self::BitAnd, Self::Shift),
            ShiftLeft | ShiftRight => (Self::Shift, Self::Sum),
            Add | Subtract => (Self::Sum, Self::Product),
            Multiply | Divide | Remainder => (Self::Product, Self::Cast),
        }
    }
}
