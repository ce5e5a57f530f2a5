//! Takes a module through the stages, in order.

use vct_ir::config::Config;
use vct_ir::diag::{Diagnostic, Diagnostics};
use vct_ir::formats::container::UnitHead;
use vct_ir::hir::Module;
use vct_ir::support::arena::OutOfMemory;
use vct_ir::support::fault;
use vct_ir::support::timing::{Stage, TimeReport};
use vct_ir::target::assembly;
use vct_ir::vir::Program;

use crate::c_library::CLibrary;
use crate::hir::{self, Prepared, target_check, warnings};
use crate::lower::finish::{debug_info, library, reservations, source_names, stack_needs};
use crate::lower::plan::locator::Locator;
use crate::lower::plan::residence;
use crate::schedule::{self, SpareBench};
use crate::ssa::pass_limit::PassLimit;
use crate::ssa::{frame, liveness};

/// A module that is ready for a back end.
pub struct Compiled<'module> {
    pub program: Box<Program>,
    pub locator: Locator<'module>,
    pub warnings: Diagnostics,
    pub findings: Option<hir::Findings>,
    pub c_library: Option<CLibrary>,
    pub reflection: Option<UnitHead>,
    /// The text of `-remarks` and `-print-after`.
    pub trace: String,
}

/// What is wanted of a compilation beyond the module's own code.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    /// Where to leave the optimiser's scratch for the next module.
    pub spare: Option<&'a SpareBench>,
    pub findings: bool,
    pub c_library: bool,
    pub reflection: bool,
}

/// Lowers and optimises a module.
pub fn compile<'module>(
    module: &'module Module,
    config: &Config,
    extras: Extras<'_>,
    times: &mut TimeReport,
) -> Result<Compiled<'module>, Diagnostics> {
    catch_exhaustion(|| {
        let limit = PassLimit::new(config);
        let mut prepared = prepare_within(module, config, &limit, times)?;
        let mut trace = std::mem::take(&mut prepared.trace);
        let findings = extras.findings.then(|| times.time(Stage::Analyse, || hir::Findings::new(module, &prepared)));
        let mut c_library = None;
        if extras.c_library {
            let converted =
                times.time(Stage::Plan, || fault::during(Stage::Plan, || prepared.into_c_library(config)))?;
            (prepared, c_library) = (converted.0, Some(converted.1));
        }
        let reflection = extras.reflection.then(|| prepared.reflect(config, c_library.as_ref()));
        let prepared = prepared.wrap_hooks(config)?;
        let prepared = times.time(Stage::Plan, || prepared.spare_unwatched_code(config))?;
        let (finished, mut warnings, locator) = prepared.with_plan(config, |mut plan| {
            residence::leave_runtime_to_jit(&mut plan);
            // A C library shows only its own interface, so what was to be exported has become private.
            plan.program.file_assembly.retain(|text| !extras.c_library || !assembly::only_exports(text));
            let built = schedule::build_bodies(&plan, &limit, extras.spare, times)?;
            trace += &built.trace;
            built.move_into(&mut plan.program);
            schedule::safeguards::settle(&mut plan);
            stack_needs::fill_in(&mut plan);
            times.time(Stage::Analyse, || liveness::find_live(&mut plan.program));
            plan.program.library = times.time(Stage::Analyse, || library::describe(&plan));
            times.time(Stage::Analyse, || library::refuse_captures(&plan))?;
            plan.program.reservations = reservations::find(module, &plan);
            times.time(Stage::Analyse, || frame::pass_result_addresses_plainly(&mut plan.program));
            if config.remarks() {
                trace.extend(liveness::remarks(&plan.program, plan.module));
            }
            residence::settle_linkage(&mut plan);
            times.time(Stage::Analyse, || source_names::fill_in(&mut plan));
            plan.program.debug_info =
                config.debug_info().then(|| times.time(Stage::Analyse, || debug_info::describe(&mut plan)));
            Ok::<_, Diagnostics>(plan.program)
        });
        warnings.extend(limit.report());
        let program = finished?;
        Ok(Compiled { program, locator, warnings, findings, c_library, reflection, trace })
    })
}

/// Verifies a module and runs the HIR stage on a snapshot of it.
pub fn prepare<'module>(
    module: &'module Module,
    config: &Config,
    times: &mut TimeReport,
) -> Result<Prepared<'module>, Diagnostics> {
    let limit = PassLimit::new(config);
    let mut prepared = prepare_within(module, config, &limit, times)?;
    prepared.warnings.extend(limit.report());
    Ok(prepared)
}

fn prepare_within<'module>(
    module: &'module Module,
    config: &Config,
    limit: &PassLimit,
    times: &mut TimeReport,
) -> Result<Prepared<'module>, Diagnostics> {
    catch_exhaustion(|| {
        let mut module = times.time(Stage::Check, || module.snapshot())?;
        let mut warnings = times.time(Stage::Check, || warnings::find(&module, config));
        module.hide_dormant();
        target_check::check(&module, config)?;
        let prepared = times.measure(Stage::Plan, &module.tables.arena, || hir::run(module, config, limit))?;
        warnings.extend(prepared.warnings);
        Ok(Prepared { warnings, ..prepared })
    })
}

fn catch_exhaustion<T>(work: impl FnOnce() -> Result<T, Diagnostics>) -> Result<T, Diagnostics> {
    OutOfMemory::catch(work).map_err(Diagnostic::from)?
}
