//! Reads the textual LLVM IR that clang and rustc write, and builds it as HIR.
//!
//! One serial pass finds the top-level lines and skips the bodies, a second declares every item, and then bodies and
//! initialisers are read in parallel. `docs/llvm-import.md` says how each construct maps.

mod assembly_goto;
mod atomics;
mod attributes;
mod calls;
mod carriers;
mod constants;
mod conversions;
mod cursor;
mod declare;
mod extrema;
mod function;
mod function_attributes;
mod half;
mod headers;
mod inline_copies;
mod instructions;
mod intrinsic_calls;
mod intrinsics;
mod lanes;
mod limbs;
mod loops;
mod memory;
mod mentions;
mod metadata;
mod module_flags;
mod names;
mod operations;
mod outline;
mod promises;
mod reader;
mod registers;
mod systems;
mod types;
mod wide;
mod x86;

use std::path::Path;

use cursor::Cursor;
use declare::Unit;
use outline::Outline;
use reader::Worker;

use super::ModuleMaker;
use crate::diag::Diagnostics;
use crate::diag::source::SourceText;
use crate::hir::Module;
use crate::support::parallel;

/// One unsupported construct is often in every function.
const MOST_ERRORS: usize = 20;

/// Imports the LLVM IR in `text`, which diagnostics call `name`.
///
/// # Errors
///
/// When the text is not LLVM IR, or uses what HIR cannot express.
pub fn import_llvm(context: &dyn ModuleMaker, name: &str, text: SourceText) -> Result<Module, Diagnostics> {
    crate::diag::source::refuse_wide_text(name, (*text).as_ref())?;
    crate::support::float_mode::with_default(|| import(context, name, text))
}

fn import(context: &dyn ModuleMaker, name: &str, text: SourceText) -> Result<Module, Diagnostics> {
    let stem = Path::new(name).file_stem().and_then(|stem| stem.to_str());
    let (module, config) = (context.module(stem.unwrap_or("imported"))?, context.config());
    let start = module.add_source(name, text.clone())?;
    let outline = Outline::read(Cursor::new((*text).as_ref(), start), config.target());
    match outline.and_then(|outline| Unit::declare(&module, outline, config)) {
        Ok(unit) if !module.has_errors() => {
            let define = |worker: &mut _, index| Worker::define(worker, &unit.jobs[index], config);
            parallel::for_each(config.jobs(), unit.jobs.len(), || Worker::new(&unit), define);
        }
        Ok(_) => {}
        Err(fault) => fault.report(&module),
    }
    module.verify().map_err(|errors| {
        let mut first = Diagnostics::new();
        first.extend(errors.iter().take(MOST_ERRORS).cloned());
        first
    })?;
    Ok(module)
}
