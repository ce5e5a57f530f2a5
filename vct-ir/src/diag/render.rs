//! Draws a diagnostic as text for a terminal or a log.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::location::CONTEXT_CHARACTERS;
use super::{Diagnostic, Location, Severity};

/// Wide enough for any excerpt, so the renderer clips nothing a second time.
const WIDTH: usize = 10 * CONTEXT_CHARACTERS;

pub(super) fn render(diagnostic: &Diagnostic, renderer: Renderer) -> String {
    let level = match diagnostic.severity() {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let (code, message) = (diagnostic.code(), diagnostic.message());
    let message = match diagnostic.severity() {
        _ if !code.id().starts_with('W') => message.to_owned(),
        Severity::Error => format!("{message} [-Werror={}]", code.name()),
        Severity::Warning => format!("{message} [-W{}]", code.name()),
    };
    let title = level.primary_title(message).id(code.id());
    let mut main = with_location(Group::with_title(title), diagnostic.location());
    let mut located_notes = Vec::new();
    for note in diagnostic.notes() {
        match note.location() {
            None => main = main.element(Level::NOTE.message(note.message())),
            location => {
                let group = Group::with_title(Level::NOTE.secondary_title(note.message()));
                located_notes.push(with_location(group, location));
            }
        }
    }
    let main = main.elements(diagnostic.remedy().map(|remedy| Level::HELP.message(remedy)));
    let groups: Vec<Group> = [main].into_iter().chain(located_notes).collect();
    renderer.term_width(WIDTH).render(&groups)
}

fn with_location<'a>(group: Group<'a>, location: Option<&'a Location>) -> Group<'a> {
    let Some(location) = location else { return group };
    let (line, column) = (location.line() as usize, location.column() as usize);
    let origin = Origin::path(location.file()).line(line).char_column(column);
    let Some(excerpt) = location.excerpt() else { return group.element(origin) };

    let (before, after) = excerpt.text.split_at(excerpt.offset);
    let width = after.chars().next().map_or(0, char::len_utf8);
    let caret = AnnotationKind::Primary.span(excerpt.offset..excerpt.offset + width);
    let snippet = Snippet::source(&excerpt.text).line_start(line).annotation(caret);
    // A snippet with a path works out the column for itself, which is wrong once the line is clipped.
    if before.chars().count() + 1 == column {
        group.element(snippet.path(location.file()))
    } else {
        group.element(origin).element(snippet)
    }
}
