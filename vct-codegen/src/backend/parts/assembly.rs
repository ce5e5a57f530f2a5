//! Finds which symbols a program's assembly may name.
//!
//! Nothing here parses assembly. A name counts if each of its words is somewhere in the text, so an error is always on the
//! side of keeping more in the file that has the assembly.

use rustc_hash::FxHashSet;

/// These build names out of pieces, read other files, or change what a name means throughout a file.
const UNFOLLOWED: [&str; 5] = [".macro", ".irp", ".include", ".symver", ".weakref"];

#[derive(Default)]
pub(super) struct Mentions<'a> {
    words: FxHashSet<&'a [u8]>,
    globals: FxHashSet<&'a [u8]>,
    /// A directive after which the words no longer show what is named.
    pub(super) unfollowed: Option<&'static str>,
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_').filter(|word| !word.is_empty())
}

fn has(text: &[u8], piece: &str) -> bool {
    text.windows(piece.len()).any(|window| window.eq_ignore_ascii_case(piece.as_bytes()))
}

impl<'a> Mentions<'a> {
    pub(super) fn add(&mut self, text: &'a [u8]) {
        self.words.extend(words(text));
        self.unfollowed = self.unfollowed.or_else(|| UNFOLLOWED.into_iter().find(|directive| has(text, directive)));
        // A line may be in a comment, or under a condition that fails.
        if !has(text, "/*") && !has(text, ".if") {
            let operand = |line: &'a [u8]| line.strip_prefix(b".globl").or_else(|| line.strip_prefix(b".global"));
            let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
            self.globals.extend(lines.filter_map(operand).map(<[u8]>::trim_ascii));
        }
    }

    pub(super) fn may_name(&self, name: &str) -> bool {
        !self.words.is_empty() && words(name.as_bytes()).all(|word| self.words.contains(word))
    }

    /// Whether it may define `name` in a way that no other file can see.
    pub(super) fn may_hide(&self, name: &str) -> bool {
        self.may_name(name) && !self.globals.contains(name.as_bytes())
    }
}
