//! Tests of positions and of the rendered text.

use std::collections::HashSet;
use std::sync::Arc;

use super::source::{Position, SourceMap};
use super::{Code, Diagnostic, Location};

/// The location of the `$` in `text`.
fn locate_marker(text: &str) -> Location {
    let mut sources = SourceMap::default();
    sources.add("first.vct", Arc::new("other\ntext")).unwrap();
    let start = sources.add("a b.vct", Arc::new(text.to_owned())).unwrap();
    sources.locate(start.advanced(text.find('$').unwrap_or(text.len()))).unwrap()
}

#[test]
fn codes_are_unique_and_in_order() {
    assert!(Code::ALL.windows(2).all(|pair| pair[0].id() < pair[1].id()));
    assert_eq!(Code::ALL.iter().map(|code| code.name()).collect::<HashSet<_>>().len(), Code::ALL.len());
}

#[test]
fn positions_count_characters_in_files_as_users_save_them() {
    for (text, position, source_line) in [
        ("$", "1:1", "$"),
        ("", "1:1", ""),
        ("a\n", "2:1", ""),
        ("\u{feff}a $\n", "1:3", "a $"),
        ("a\r\n\tcafé $ b\r\nc", "2:7", "\tcafé $ b"),
    ] {
        let location = locate_marker(text);
        assert_eq!(location.to_string(), format!("a b.vct:{position}"));
        assert_eq!(location.source_line(), Some(source_line));
    }
}

#[test]
fn a_position_outside_every_file_has_no_location() {
    let mut sources = SourceMap::default();
    let start = sources.add("a.vct", Arc::new("abc")).unwrap();
    assert_eq!(sources.locate(Position::NONE), None);
    assert_eq!(sources.locate(start.advanced(4)), None);
}

#[test]
fn a_huge_line_is_clipped_and_keeps_its_column() {
    let line = format!("{0}${0}", "é".repeat(100_000));
    let location = locate_marker(&line);
    assert_eq!(location.source_line(), Some(format!("...{}${}...", "é".repeat(100), "é".repeat(99)).as_str()));
    assert_eq!(location.to_string(), "a b.vct:1:100001");
    let text = Diagnostic::error(Code::Syntax, "stray `$`").at(location).to_string();
    assert!(text.contains("a b.vct:1:100001") && text.len() < 1000, "{text}");
}

#[test]
fn the_text_has_code_position_source_line_and_remedy() {
    let diagnostic = Diagnostic::error(Code::DuplicateName, "`x` is declared twice")
        .at(Location::new("a.vct", 12, 5).with_surroundings("let ", "x = 2;"))
        .with_remedy("rename one of them")
        .with_note("the first is here", Some(Location::new("a.vct", 3, 5).with_surroundings("let ", "x = 1;")));
    let expected = "\
error[E0202]: `x` is declared twice
  --> a.vct:12:5
   |
12 | let x = 2;
   |     ^
   |
   = help: rename one of them
note: the first is here
  --> a.vct:3:5
   |
 3 | let x = 1;
   |     ^";
    assert_eq!(diagnostic.to_string(), expected, "\n{diagnostic}");
}
