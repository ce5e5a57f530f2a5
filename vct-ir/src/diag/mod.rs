//! Errors and warnings as data. The library never prints them; each displays as text for whoever does.

mod code;
mod fault;
mod location;
mod render;
#[doc(hidden)]
pub mod source;
#[cfg(test)]
mod tests;

use std::fmt;

use annotate_snippets::Renderer;

pub use code::Code;
pub use location::Location;

/// Whether a diagnostic stops the compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// Nothing is produced.
    Error,
    /// The output is still produced.
    Warning,
}

/// A further fact about a diagnostic, such as where a name was first declared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    message: String,
    location: Option<Location>,
}

impl Note {
    /// The text of the note.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The place that the note is about.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }
}

/// One error or warning. It displays with its code, position, source line and remedy, and no final newline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

/// Boxed so that a `Result` with a diagnostic is as cheap as a pointer on the path that succeeds.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    severity: Severity,
    code: Code,
    message: String,
    location: Option<Location>,
    remedy: Option<String>,
    notes: Vec<Note>,
}

impl Diagnostic {
    /// An error with no location yet.
    #[cold]
    #[doc(hidden)]
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message.into())
    }

    /// A warning with no location yet.
    #[cold]
    #[doc(hidden)]
    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message.into())
    }

    fn new(severity: Severity, code: Code, message: String) -> Self {
        Self(Box::new(Details { severity, code, message, location: None, remedy: None, notes: Vec::new() }))
    }

    /// Sets the location.
    #[must_use]
    #[doc(hidden)]
    pub fn at(mut self, location: impl Into<Option<Location>>) -> Self {
        self.0.location = location.into();
        self
    }

    /// Sets what the user can do about it.
    #[must_use]
    #[doc(hidden)]
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }

    /// Adds a note.
    #[must_use]
    #[doc(hidden)]
    pub fn with_note(mut self, message: impl Into<String>, location: Option<Location>) -> Self {
        self.0.notes.push(Note { message: message.into(), location });
        self
    }

    pub(crate) fn into_error(mut self) -> Self {
        self.0.severity = Severity::Error;
        self
    }

    /// Whether this is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The stable code.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it is wrong.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// What the user can do about it.
    pub fn remedy(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }

    /// The notes, in the order they were added.
    pub fn notes(&self) -> &[Note] {
        &self.0.notes
    }

    /// The displayed text, coloured with ANSI escapes for a terminal.
    pub fn to_colored_string(&self) -> String {
        render::render(self, Renderer::styled())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&render::render(self, Renderer::plain()))
    }
}

impl std::error::Error for Diagnostic {}

/// Diagnostics in the order they were found: the error type of the whole library. Each displays on lines of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// An empty list.
    #[doc(hidden)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends one diagnostic.
    #[doc(hidden)]
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// The diagnostics, in order.
    pub fn iter(&self) -> std::slice::Iter<'_, Diagnostic> {
        self.0.iter()
    }

    /// How many diagnostics there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any is an error.
    pub fn has_errors(&self) -> bool {
        self.iter().any(|diagnostic| diagnostic.severity() == Severity::Error)
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        self.0.extend(diagnostics);
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(diagnostics.into_iter().collect())
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Diagnostics {
    type Item = &'a Diagnostic;
    type IntoIter = std::slice::Iter<'a, Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|diagnostic| writeln!(out, "{diagnostic}"))
    }
}

impl std::error::Error for Diagnostics {}
