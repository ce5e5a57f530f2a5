//! Reading diagnostics.

use std::ffi::c_void;
use std::io::Write;

use vct_codegen::diag::{Code, Diagnostic, Location, Note};

use crate::boundary::{Fallback, guard, required};
use crate::enumerations::{vct_code, vct_severity};
use crate::strings::Writer;
use crate::{vct_status, vct_string, vct_write_fn};

/// One error or warning. A function that is given a null one returns zero or an empty string.
pub struct vct_diagnostic {
    pub(crate) inner: Diagnostic,
}

/// A place in a source file. Where there is no place, all of it is zero.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct vct_location<'a> {
    pub file: vct_string<'a>,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// The text of the line, if libVCT has read it. A long one is clipped around the column.
    pub source_line: vct_string<'a>,
}

impl<'a> From<Option<&'a Location>> for vct_location<'a> {
    fn from(location: Option<&'a Location>) -> Self {
        vct_location {
            file: location.map(Location::file).into(),
            line: location.map_or(0, Location::line),
            column: location.map_or(0, Location::column),
            source_line: location.and_then(Location::source_line).into(),
        }
    }
}

fn read<'a, T: Fallback>(diagnostic: Option<&'a vct_diagnostic>, read: impl FnOnce(&'a Diagnostic) -> T) -> T {
    diagnostic.map_or_else(|| T::fallback(vct_status::VCT_MISUSE), |diagnostic| read(&diagnostic.inner))
}

fn note(diagnostic: Option<&vct_diagnostic>, index: usize) -> Option<&Note> {
    diagnostic?.inner.notes().get(index)
}

/// Whether it is an error or a warning. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_diagnostic_severity(diagnostic: Option<&vct_diagnostic>) -> vct_severity {
    read(diagnostic, |diagnostic| diagnostic.severity().into())
}

/// Its stable code. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_diagnostic_code(diagnostic: Option<&vct_diagnostic>) -> vct_code {
    read(diagnostic, |diagnostic| diagnostic.code().into())
}

/// What is wrong. The string lasts as long as the diagnostic.
#[unsafe(no_mangle)]
pub extern "C" fn vct_diagnostic_message(diagnostic: Option<&vct_diagnostic>) -> vct_string<'_> {
    read(diagnostic, |diagnostic| vct_string::new(diagnostic.message()))
}

/// What the user can do about it, or an empty string. The string lasts as long as the diagnostic.
#[unsafe(no_mangle)]
pub extern "C" fn vct_diagnostic_remedy(diagnostic: Option<&vct_diagnostic>) -> vct_string<'_> {
    read(diagnostic, |diagnostic| diagnostic.remedy().into())
}

/// Where it is wrong. The strings last as long as the diagnostic.
#[unsafe(no_mangle)]
pub extern "C" fn vct_diagnostic_location(diagnostic: Option<&vct_diagnostic>) -> vct_location<'_> {
    read(diagnostic, Diagnostic::location).into()
}

/// How many notes it has: further facts, such as a call chain. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_diagnostic_note_count(diagnostic: Option<&vct_diagnostic>) -> usize {
    read(diagnostic, |diagnostic| diagnostic.notes().len())
}

/// The text of a note, or an empty string past the last. The string lasts as long as the diagnostic.
#[unsafe(no_mangle)]
pub extern "C" fn vct_diagnostic_note_message(diagnostic: Option<&vct_diagnostic>, index: usize) -> vct_string<'_> {
    note(diagnostic, index).map(Note::message).into()
}

/// The place that a note is about. The strings last as long as the diagnostic.
#[unsafe(no_mangle)]
pub extern "C" fn vct_diagnostic_note_location(diagnostic: Option<&vct_diagnostic>, index: usize) -> vct_location<'_> {
    note(diagnostic, index).and_then(Note::location).into()
}

/// Writes the diagnostic as `vct` shows it, ending in a newline, with or without ANSI colours.
///
/// `user` is borrowed for the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_diagnostic_render(
    diagnostic: Option<&vct_diagnostic>,
    is_colored: bool,
    write: vct_write_fn,
    user: *mut c_void,
) -> vct_status {
    let render = || {
        let (diagnostic, mut out) = (&required(diagnostic, "the diagnostic")?.inner, Writer::new(write, user)?);
        let text = if is_colored { diagnostic.to_colored_string() } else { diagnostic.to_string() };
        Ok(out.write_all((text + "\n").as_bytes()).map_or(vct_status::VCT_ERROR, |()| vct_status::VCT_OK))
    };
    guard(render, drop)
}

/// A code's id, such as `E0301`, or an empty string if there is no such code. The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn vct_code_id(code: vct_code) -> vct_string<'static> {
    code.get().ok().map(Code::id).into()
}

/// A code's name, such as `type-mismatch`, or an empty string if there is no such code. The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn vct_code_name(code: vct_code) -> vct_string<'static> {
    code.get().ok().map(Code::name).into()
}

/// What a code means, or an empty string if there is no such code. The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn vct_code_description(code: vct_code) -> vct_string<'static> {
    code.get().ok().map(Code::description).into()
}
