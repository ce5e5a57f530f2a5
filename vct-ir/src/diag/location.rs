//! A place in a source file, with the text around it.

use std::fmt;
use std::sync::Arc;

/// How many characters of a source line are kept on each side of a location. Generated files have lines of megabytes.
pub(super) const CONTEXT_CHARACTERS: usize = 100;

/// A file, line and column, and optionally the text of that line. It displays as `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    file: Arc<str>,
    line: u32,
    column: u32,
    excerpt: Option<Excerpt>,
}

/// The part of a source line that is near a location.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Excerpt {
    pub(super) text: String,
    /// The byte of `text` that the location names.
    pub(super) offset: usize,
}

impl Excerpt {
    /// Joins the text before and after a location, with `...` for what is too far away.
    fn new(before: &str, after: &str) -> Self {
        let start = before.char_indices().nth_back(CONTEXT_CHARACTERS - 1).map_or(0, |(index, _)| index);
        let end = after.char_indices().nth(CONTEXT_CHARACTERS).map_or(after.len(), |(index, _)| index);
        let opening = if start > 0 { "..." } else { "" };
        let closing = if end < after.len() { "..." } else { "" };
        let text = [opening, &before[start..], &after[..end], closing].concat();
        Self { text, offset: opening.len() + before.len() - start }
    }
}

impl Location {
    /// A location whose `line` and `column` count from 1. The column counts characters, not bytes.
    #[doc(hidden)]
    pub fn new(file: &str, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column, excerpt: None }
    }

    pub(super) fn with_surroundings(self, before: &str, after: &str) -> Self {
        Self { excerpt: Some(Excerpt::new(before, after)), ..self }
    }

    /// The name of the file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The column in characters, from 1.
    pub fn column(&self) -> u32 {
        self.column
    }

    /// The text of the line, if it is known. A long line is clipped around the column, with `...` for the rest.
    pub fn source_line(&self) -> Option<&str> {
        self.excerpt.as_ref().map(|excerpt| excerpt.text.as_str())
    }

    pub(super) fn excerpt(&self) -> Option<&Excerpt> {
        self.excerpt.as_ref()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}
