//! Traits: notes on items, parameters, fields, statements and expressions.
//!
//! An *attribute* states a fact, and a *request* asks for a transformation.

pub(crate) mod check;
mod vocabulary;

pub use vocabulary::TraitKind;
#[doc(hidden)]
pub use vocabulary::{Places, Shape};

use crate::target::safeguards::Safeguards;

/// The major and minor version of the vocabulary. A new trait raises the minor one, a new meaning the major one.
pub const VOCABULARY_VERSION: (u16, u16) = (1, 1);

/// One trait with its arguments: `Trait::new(TraitKind::Align).integer(16)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trait {
    kind: TraitKind,
    is_must: bool,
    arguments: Vec<Argument>,
}

/// An argument of a trait.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Argument {
    /// A number. One above `i128::MAX` is held as its two's complement.
    Integer(i128),
    /// A string.
    Text(String),
    /// A bare name.
    Name(String),
}

impl Trait {
    /// The trait that asks for `safeguards`, if there are any.
    pub(crate) fn asking_for(safeguards: Safeguards) -> Option<Trait> {
        (!safeguards.is_empty()).then(|| safeguards.arguments().fold(Trait::new(TraitKind::Safeguards), Trait::name))
    }

    /// The trait, so far without arguments.
    pub fn new(kind: TraitKind) -> Trait {
        Trait { kind, is_must: false, arguments: Vec::new() }
    }

    /// `loc("file", line, column)`.
    pub fn loc(file: &str, line: u32, column: u32) -> Trait {
        Trait::new(TraitKind::Loc).text(file).integer(line).integer(column)
    }

    /// Adds an integer argument.
    #[must_use]
    pub fn integer(self, value: impl Into<i128>) -> Trait {
        self.argument(Argument::Integer(value.into()))
    }

    /// Adds a string argument.
    #[must_use]
    pub fn text(self, text: &str) -> Trait {
        self.argument(Argument::Text(text.to_owned()))
    }

    /// Adds a name argument.
    #[must_use]
    pub fn name(self, name: &str) -> Trait {
        self.argument(Argument::Name(name.to_owned()))
    }

    /// Adds any argument.
    #[must_use]
    pub fn argument(mut self, argument: Argument) -> Trait {
        self.arguments.push(argument);
        self
    }

    /// Wraps a request in `must(..)`: it is carried out at every level, or the compilation fails.
    #[must_use]
    pub fn must(mut self) -> Trait {
        self.is_must = true;
        self
    }

    /// Which trait this is.
    pub fn kind(&self) -> TraitKind {
        self.kind
    }

    /// Whether it is wrapped in `must(..)`.
    pub fn is_must(&self) -> bool {
        self.is_must
    }

    /// Its arguments, in order.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }
}

impl From<TraitKind> for Trait {
    fn from(kind: TraitKind) -> Trait {
        Trait::new(kind)
    }
}
