//! Files as people save them, and text that is very deep or very long.

use std::fs;

use vct_fixtures::paths::fixture;
use vct_ir::support::limits::{MAX_NESTING, MAX_NUMBER_CHARACTERS};

use crate::round_trip::assert_round_trips;
use crate::{HEADER, errors_of, parse, parse_valid, print};

#[test]
fn how_a_file_is_saved_does_not_matter() {
    let clean = fs::read_to_string(fixture("text/round-trip/every-construct.vct")).unwrap();
    let saved = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n").replace("    ", "\t"));
    assert_eq!(print(&parse_valid(saved)), print(&parse_valid(clean)));
}

#[test]
fn columns_count_characters() {
    let errors = errors_of("\u{feff}vct 1; module `é`;\r\n\tconst `ü`: i32 = x;\r\n");
    assert!(errors.starts_with("test.vct:2:19: unknown-name"), "{errors}");
}

#[test]
fn other_encodings_are_named() {
    assert!(errors_of(*b"vct 1; // caf\xE9").starts_with("test.vct:1:14: invalid-encoding"));
    assert!(errors_of(*b"\xFF\xFEv\0c\0t\0").starts_with("test.vct:1:1: invalid-encoding"));
}

#[test]
fn text_that_stops_anywhere_is_read_or_refused_with_a_position() {
    let whole = fs::read(fixture("text/round-trip/every-construct.vct")).unwrap();
    for end in 0..whole.len() {
        for damaged in [whole[..end].to_vec(), [&whole[..end], &whole[end + 1..]].concat()] {
            if let Err(errors) = parse(damaged) {
                assert!(!errors.is_empty() && errors.iter().all(|error| error.location().is_some()), "{end}: {errors}");
            }
        }
    }
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let shapes = [
        ("const C: i32 = ", "(", "1", ")", ";", 0),
        ("const C: i32 = ", "~", "1", "", ";", 1),
        ("global g: ", "*", "u8", "", ";", 0),
        ("fn f() ", "{", "", "}", "", 0),
        ("fn f() {", "if (true) {", "", "}", "}", 1),
        ("", "struct S {", "", "}", "", 0),
    ];
    for (start, open, middle, close, end, levels_around) in shapes {
        let nest = |depth: usize| format!("{HEADER}{start}{}{middle}{}{end}", open.repeat(depth), close.repeat(depth));
        let deepest = MAX_NESTING as usize - levels_around;
        if open == "{" {
            parse_valid(nest(deepest));
        } else {
            assert!(assert_round_trips(&parse_valid(nest(deepest))).len() < deepest * 250, "{open}");
        }
        for depth in [MAX_NESTING as usize + 1, 1_000_000] {
            let errors = errors_of(nest(depth));
            assert!(errors.contains("nesting limit") && errors.lines().count() == 1, "{open}: {errors}");
        }
    }
}

#[test]
fn chains_are_not_nesting() {
    const LENGTH: usize = 30_000;
    let chains = [
        format!("return {}x;", "1 + ".repeat(LENGTH)),
        format!("return {}x;", "x == 1 ? 2 : ".repeat(LENGTH)),
        format!("return x{};", " as u8".repeat(LENGTH)),
        format!("{}{{ return 2; }}", "if (x == 1) { return 1; } else ".repeat(LENGTH)),
        (0..LENGTH).map(|number| format!("'l{number}: let v{number} = x;")).collect::<String>() + "return x;",
    ];
    for chain in chains {
        assert_round_trips(&parse_valid(format!("{HEADER}fn f(x: u8) -> u8 {{ {chain} }}")));
    }
    let needs_next = |n| format!("struct S{n} {{ a: S{next}; }} const C{n}: u8 = C{next};", next = n + 1);
    let items: String = (0..LENGTH).map(needs_next).collect();
    let module = parse_valid(format!("{HEADER}{items} struct S{LENGTH} {{ a: [C0]u8; }} const C{LENGTH}: u8 = 7;"));
    assert_eq!(module.size_of(module.item_type(module.find(None, "S0").unwrap())), Some(7));
}

#[test]
fn numbers_have_a_length_limit() {
    let number = |length: usize| format!("{HEADER}const C: f64 = 0.{};", "3".repeat(length - 2));
    parse_valid(number(MAX_NUMBER_CHARACTERS));
    assert!(errors_of(number(MAX_NUMBER_CHARACTERS + 1)).starts_with("test.vct:3:16: limit-exceeded"));
}

#[test]
fn an_opaque_record_cannot_be_in_the_signature_of_a_declaration() {
    for signature in ["(s: S)", "() -> S", "(s: (u8, [2]S))"] {
        let errors = errors_of(format!("{HEADER}struct S; extern fn f{signature};"));
        assert!(errors.starts_with("test.vct:3:") && errors.contains("incomplete-type"), "{errors}");
    }
}
