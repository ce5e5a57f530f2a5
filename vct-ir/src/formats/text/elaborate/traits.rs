//! Makes sets of traits. A faulty trait is reported where it is written, and left out.

use super::{Body, Elaborator};
use crate::diag::{Code, Diagnostic};
use crate::formats::text::syntax::{Syntax, SyntaxId};
use crate::hir::{Node, TraitSet};
use crate::support::table::Span;
use crate::traits::{Argument, Places, Trait, TraitKind, check};

impl Elaborator<'_> {
    /// `None` if there are no traits.
    #[inline]
    pub(super) fn traits(&mut self, written: Span, place: Places) -> Option<TraitSet> {
        let rows = self.tree.list(written);
        let position = self.position(self.tree[*rows.first()?].offset);
        if let &[only] = rows
            && let Syntax::Location { file, line, column } = self.tree[only].syntax
            && TraitKind::Loc.places().intersects(place)
        {
            let set = self.module.location_at(position, &self.tree.source[file.range()], line, column);
            return Some(set).filter(|set| set.is_valid());
        }
        let mut traits = Vec::new();
        for &row in rows {
            match self.tree[row].syntax {
                Syntax::Trait { name, arguments } if self.tree.spelling(name) == "must" && arguments.len > 0 => {
                    let requests = self.tree.list(arguments).iter();
                    traits.extend(requests.filter_map(|&request| self.one_trait(request, place, true)));
                }
                _ => traits.extend(self.one_trait(row, place, false)),
            }
        }
        Some(self.module.traits_at(position, &traits)).filter(|set| set.is_valid())
    }

    fn one_trait(&self, row: SyntaxId, place: Places, is_must: bool) -> Option<Trait> {
        self.checked_trait(row, place, is_must).map_err(|error| self.report(self.tree[row].offset, error)).ok()
    }

    fn checked_trait(&self, row: SyntaxId, place: Places, is_must: bool) -> Result<Trait, Diagnostic> {
        let (name, arguments) = match self.tree[row].syntax {
            Syntax::Trait { name, arguments } if self.tree.spelling(name) != "must" => {
                (self.tree.spelling(name), arguments)
            }
            Syntax::Location { file, line, column } if TraitKind::Loc.places().intersects(place) => {
                return Ok(Trait::loc(&self.tree.source[file.range()], line, column));
            }
            Syntax::Location { .. } => return Err(check::misplaced(TraitKind::Loc, place)),
            _ => return Err(Diagnostic::error(Code::InvalidTrait, "`must` takes a request, as in `must(inline)`")),
        };
        let Some(kind) = TraitKind::from_name(name) else {
            let error = Diagnostic::error(Code::UnknownTrait, format!("there is no trait `{name}`"));
            return Err(match check::nearest(name, place) {
                Some(nearest) => error.with_remedy(format!("the nearest trait that fits here is `{}`", nearest.name())),
                None => error,
            });
        };
        if !kind.places().intersects(place) {
            return Err(check::misplaced(kind, place));
        }
        let mut whole = if is_must { Trait::new(kind).must() } else { Trait::new(kind) };
        for &argument in self.tree.list(arguments) {
            whole = whole.argument(self.trait_argument(argument).ok_or_else(|| {
                let message = format!("an argument of `{name}` is not an integer, a name or a string of UTF-8");
                Diagnostic::error(Code::InvalidTrait, message)
            })?);
        }
        check::check_arguments(&whole).map(|()| whole)
    }

    fn trait_argument(&self, row: SyntaxId) -> Option<Argument> {
        use crate::support::table::Id;
        match self.tree[row].syntax {
            Syntax::Number { number, is_negative } => self.tree[number]
                .integer_bits(is_negative, is_negative, 128)
                .map(|bits| Argument::Integer(bits as i128)),
            Syntax::Text(text) => String::from_utf8(self.tree.texts[text.index()].to_vec()).ok().map(Argument::Text),
            Syntax::Trait { name, arguments } if arguments.len == 0 => {
                Some(Argument::Name(self.tree.spelling(name).to_owned()))
            }
            _ => None,
        }
    }
}

impl Body<'_, '_> {
    /// Builds the subject of `row`, which may have traits, with errors pointing to any `loc` among them.
    pub(super) fn annotated(&mut self, row: SyntaxId, build: impl FnOnce(&mut Self, SyntaxId) -> Node) -> Node {
        let Syntax::Annotated { traits, subject } = self.tree[row].syntax else { return build(self, row) };
        let is_call = |value| matches!(self.tree[self.tree.bare(value)].syntax, Syntax::Call { .. });
        let place = match self.tree[self.tree.bare(subject)].syntax {
            Syntax::Call { .. } => Places::CALL,
            Syntax::Declare { .. } => Places::VARIABLE,
            Syntax::If { .. } => Places::IF,
            Syntax::While { .. } | Syntax::For { .. } => Places::LOOP,
            Syntax::Evaluate(value) | Syntax::Return(value) if value.some().is_some_and(is_call) => {
                Places::STATEMENT | Places::CALL
            }
            syntax if syntax.is_statement() => Places::STATEMENT,
            _ => Places::EXPRESSION,
        };
        let (traits, outer_location) = (self.outer.traits(traits, place), self.outer.location);
        self.outer.enter_location(traits);
        self.builder.blame_on(self.outer.location);
        let node = build(self, subject);
        let node = traits.map_or(node, |traits| self.at(row).annotate(node, traits));
        self.outer.location = outer_location;
        self.builder.blame_on(outer_location);
        node
    }
}
