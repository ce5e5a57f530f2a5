//! The text form of HIR (`.vct`), which `docs/hir.md` describes.
//!
//! Reading has two steps. The parser fills a flat table of syntax and resolves the names of locals. Elaboration then
//! gives literals their types and calls the builder, which makes every other check.

mod elaborate;
mod lexer;
mod number;
pub mod options;
mod parser;
mod printer;
mod syntax;
mod token;

use std::io;

pub use self::number::spell_float;
use super::ModuleMaker;
use crate::diag::source::{SourceMap, SourceText, refuse_wide_text};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::hir::Module;
use crate::hir::tables::Snapshot;
use crate::support::arena::OutOfMemory;

/// Reads a module from `text`, which diagnostics call `name`. The module has been verified.
///
/// # Errors
///
/// The text's syntax errors or, if it has none, its other errors.
pub fn parse(context: &dyn ModuleMaker, name: &str, text: SourceText) -> Result<Module, Diagnostics> {
    let mut sources = SourceMap::default();
    let start = sources.add(name, text.clone())?;
    let locate = |(offset, error): (u32, Diagnostic)| error.at(sources.locate(start.advanced(offset as usize)));
    refuse_wide_text(name, (*text).as_ref())?;
    let source = std::str::from_utf8((*text).as_ref()).map_err(|fault| {
        let error = Diagnostic::error(Code::InvalidEncoding, "this text is not UTF-8").with_remedy("save it as UTF-8");
        locate((fault.valid_up_to() as u32, error))
    })?;
    let tree = parser::parse(source).map_err(|errors| errors.into_iter().map(locate).collect::<Diagnostics>())?;
    let module = context.module(tree.spelling(tree.module_name))?;
    let start = module.add_source(name, text.clone())?;
    crate::support::float_mode::with_default(|| elaborate::elaborate(&tree, &module, context.config(), start));
    module.verify()?;
    Ok(module)
}

impl Module {
    /// Writes the module as text. Parsing that text and printing the result gives the same bytes.
    ///
    /// # Errors
    ///
    /// Those of [`Module::verify`], or that of `out`.
    pub fn print(&self, out: &mut dyn io::Write) -> Result<(), Diagnostics> {
        let cannot_write = |error| Diagnostic::error(Code::CannotWrite, format!("cannot write the module: {error}"));
        let snapshot = self.snapshot()?;
        let printed = OutOfMemory::catch(|| print_snapshot(&snapshot, out)).map_err(Diagnostic::from)?;
        Ok(printed.map_err(cannot_write)?)
    }
}

/// Writes a module as one compilation has changed it.
pub fn print_snapshot(module: &Snapshot<'_>, out: &mut dyn io::Write) -> io::Result<()> {
    let mut whole = module.clone();
    whole.reveal_dormant();
    whole.restore_coroutines();
    printer::print(&whole, out)
}
