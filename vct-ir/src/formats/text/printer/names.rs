//! Chooses names that mean the right thing where they are printed, and spells names and strings.

use std::borrow::Cow;
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::formats::text::token::{Token, is_word_byte};

pub(super) type Name<'a> = Cow<'a, str>;

/// Names that must differ from each other.
#[derive(Default)]
pub(super) struct Namespace<'a> {
    taken: FxHashSet<Name<'a>>,
    /// The last number put after each stem, so that many clashes take linear time.
    numbers: FxHashMap<&'a str, u32>,
}

impl<'a> Namespace<'a> {
    pub fn reserve(&mut self, name: Name<'a>) {
        self.taken.insert(name);
    }

    pub fn release(&mut self, name: &str) {
        self.taken.remove(name);
    }

    /// `wanted` if that is free both here and in `outer`, and otherwise a name like it. An empty name starts as `stem`.
    pub fn claim(&mut self, wanted: &'a str, stem: &'static str, outer: Option<&Namespace<'_>>) -> Name<'a> {
        let mut name = Cow::Borrowed(wanted);
        while name.is_empty() || self.taken.contains(&*name) || outer.is_some_and(|outer| outer.taken.contains(&*name))
        {
            let number = self.numbers.entry(wanted).or_default();
            *number += 1;
            name = if wanted.is_empty() { format!("{stem}{number}") } else { format!("{wanted}_{number}") }.into();
        }
        self.taken.insert(name.clone());
        name
    }

    /// A name for each of `wanted`, where no invented name displaces one that was asked for.
    pub fn claim_all(
        &mut self,
        wanted: &[&'a str],
        stem: &'static str,
        outer: Option<&Namespace<'_>>,
    ) -> Vec<Name<'a>> {
        let is_outer = |name: &str| outer.is_some_and(|outer| outer.taken.contains(name));
        let keep = |&name: &&'a str| !name.is_empty() && !is_outer(name) && self.taken.insert(name.into());
        let is_kept: Vec<bool> = wanted.iter().map(keep).collect();
        let choose =
            |(&name, is_kept): (&&'a str, bool)| if is_kept { name.into() } else { self.claim(name, stem, outer) };
        wanted.iter().zip(is_kept).map(choose).collect()
    }
}

pub(super) fn write_name(out: &mut String, name: &str) {
    let is_word = name.bytes().next().is_some_and(|first| !first.is_ascii_digit()) && name.bytes().all(is_word_byte);
    if is_word && Token::keyword(name).is_none() {
        out.push_str(name);
    } else {
        write_quoted(out, name.as_bytes(), '`');
    }
}

pub(super) fn write_quoted(out: &mut String, bytes: &[u8], quote: char) {
    let escape = |out: &mut String, bytes: &[u8]| bytes.iter().for_each(|byte| _ = write!(out, "\\x{byte:02X}"));
    out.push(quote);
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                '\0' => out.push_str("\\0"),
                _ if character == quote || character == '\\' => out.extend(['\\', character]),
                _ if matches!(character, ' '..='~') || character.is_alphanumeric() => out.push(character),
                _ => escape(out, character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        escape(out, chunk.invalid());
    }
    out.push(quote);
}
