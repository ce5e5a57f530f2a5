//! What the HIR stage hands on.

use vct_ir::config::Config;
use vct_ir::diag::{Diagnostic, Diagnostics};
use vct_ir::hir::tables::Snapshot;
use vct_ir::support::arena::OutOfMemory;
use vct_ir::support::fault;
use vct_ir::support::timing::Stage;

use super::requests::Requests;
use crate::comptime::{Ending, Evaluator};
use crate::lower::plan::locator::Locator;
use crate::lower::{Outline, Plan};

/// A module after the HIR stage: its constants have their values, and it can be lowered.
pub struct Prepared<'module> {
    pub module: Snapshot<'module>,
    pub warnings: Diagnostics,
    pub requests: Requests,
    /// The text of `-print-after`.
    pub trace: String,
    pub(crate) outline: Outline,
}

impl<'module> Prepared<'module> {
    /// Runs the program in the compile-time engine. `arguments` start with its name, and it prints to `output`.
    pub fn interpret(
        self,
        config: &Config,
        arguments: &[&[u8]],
        output: &mut dyn std::io::Write,
    ) -> Result<Ending, Diagnostics> {
        OutOfMemory::catch(|| {
            fault::during(Stage::Interpret, || {
                Evaluator::new(self.module, self.outline, config).interpret(arguments, output)
            })
        })
        .map_err(Diagnostic::from)?
    }

    /// Runs `work` on the plan for lowering the module, and gives what it gives, the warnings so far and a locator.
    pub fn with_plan<T>(self, config: &Config, work: impl FnOnce(Plan<'_>) -> T) -> (T, Diagnostics, Locator<'module>) {
        (work(self.outline.into_plan(&self.module, config)), self.warnings, Locator(self.module))
    }
}
