//! Checks a trait's arguments and its placement against the vocabulary.

use super::{Argument, Places, Shape, Trait, TraitKind};
use crate::diag::{Code, Diagnostic};
use crate::support::limits::{MAX_ALIGNMENT, MAX_OBJECT_BYTES};

pub(crate) fn check_arguments(one: &Trait) -> Result<(), Diagnostic> {
    use Argument::{Integer, Name, Text};
    let name = one.kind().name();
    if one.is_must() && !one.kind().is_request() {
        let message = format!("`{name}` is an attribute, and only a request can be wrapped in `must`");
        return Err(Diagnostic::error(Code::InvalidTrait, message).with_remedy(format!("write `{name}` alone")));
    }
    let is_alignment = |value: &i128| u64::try_from(*value).is_ok_and(|n| n.is_power_of_two() && n <= MAX_ALIGNMENT);
    let fits_u32 = |value: &i128| u32::try_from(*value).is_ok();
    let is_for_the_linker = matches!(one.kind(), TraitKind::Instance | TraitKind::LinkName | TraitKind::Section);
    let is_valid = match (one.kind().shape(), one.arguments()) {
        (Shape::Bare | Shape::OptionalInteger | Shape::OptionalChoice(_), []) => true,
        (Shape::OptionalInteger, [Integer(value)]) => (0..=65_535).contains(value),
        (Shape::Alignment, [Integer(align)]) => is_alignment(align),
        (Shape::SizeAndAlignment, [Integer(size), Integer(align)]) => {
            (0..=MAX_OBJECT_BYTES.into()).contains(size) && is_alignment(align)
        }
        (Shape::Range, [Integer(low), Integer(high)]) => low <= high,
        (Shape::Text, [Text(text)]) => !(text.contains('\0') || is_for_the_linker && text.is_empty()),
        (Shape::TwoTexts, [Text(_), Text(_)]) => true,
        (Shape::Path, path @ [_, ..]) => path.iter().all(|step| matches!(step, Name(_))),
        (Shape::Location, [Text(_), Integer(line), Integer(column)]) => fits_u32(line) && fits_u32(column),
        (Shape::Choice(choices) | Shape::OptionalChoice(choices), chosen @ [_])
        | (Shape::Choices(choices), chosen @ [_, ..]) => {
            chosen.iter().all(|one| matches!(one, Name(choice) if choices.contains(&choice.as_str())))
        }
        _ => false,
    };
    if is_valid {
        return Ok(());
    }
    let alignment = format!("a power of two up to the alignment limit of {MAX_ALIGNMENT}");
    let expected = match one.kind().shape() {
        Shape::Bare => "no arguments".to_owned(),
        Shape::OptionalInteger => "nothing, or one integer from 0 to 65535".to_owned(),
        Shape::Alignment => alignment,
        Shape::SizeAndAlignment => format!("a size up to the limit of {MAX_OBJECT_BYTES} bytes, and {alignment}"),
        Shape::Range => "two integers, the lower one first".to_owned(),
        Shape::Text if is_for_the_linker => "one string that is not empty and has no NUL in it".to_owned(),
        Shape::Text => "one string with no NUL in it".to_owned(),
        Shape::TwoTexts => "two strings".to_owned(),
        Shape::Path => "one or more names".to_owned(),
        Shape::Location => "a file name in quotes, a line and a column".to_owned(),
        Shape::Choice(choices) => format!("one of `{}`", choices.join("`, `")),
        Shape::OptionalChoice(choices) => format!("nothing, or `{}`", choices.join("` or `")),
        Shape::Choices(choices) => format!("one or more of `{}`", choices.join("`, `")),
    };
    Err(Diagnostic::error(Code::InvalidTrait, format!("`{name}` takes {expected}")))
}

/// The error for `kind` standing on `place`.
#[cold]
pub(crate) fn misplaced(kind: TraitKind, place: Places) -> Diagnostic {
    let message = format!("`{}` cannot be put on {}", kind.name(), describe(place));
    let homes: Vec<_> = kind.places().iter().map(describe).collect();
    let mut remedy = format!("it goes on {}", homes.join(", "));
    if let Some(nearest) = nearest(kind.name(), place) {
        remedy += &format!("; the nearest trait that fits here is `{}`", nearest.name());
    }
    Diagnostic::error(Code::MisplacedTrait, message).with_remedy(remedy)
}

/// The trait for `place` whose spelling is most like `name`.
pub(crate) fn nearest(name: &str, place: Places) -> Option<TraitKind> {
    let fitting = TraitKind::ALL.iter().copied().filter(|kind| kind.places().intersects(place));
    fitting.min_by_key(|kind| strsim::damerau_levenshtein(name, kind.name()))
}

fn describe(place: Places) -> &'static str {
    match place {
        Places::FUNCTION => "a function",
        Places::GLOBAL => "a global",
        Places::CONSTANT => "a constant",
        Places::RECORD => "a record",
        Places::ENUM => "an enum",
        Places::FIELD => "a field",
        Places::PARAMETER => "a parameter",
        Places::RESULT => "a result",
        Places::FUNCTION_TYPE => "a function type",
        Places::VARIABLE => "a variable",
        Places::IF => "an `if`",
        Places::LOOP => "a loop",
        Places::STATEMENT => "a plain statement",
        _ if place.contains(Places::CALL) => "a call",
        _ => "an expression",
    }
}
