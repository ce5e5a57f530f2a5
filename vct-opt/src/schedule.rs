//! Builds the body of every function that the roots can reach.

use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::parallel;
use vct_ir::table::Id;
use vct_ir::timing::{Stage, TimeReport};
use vct_ir::vir::{Body, SymbolId};

use crate::analysis::Analyses;
use crate::graph::{Freezer, Graph, Variables, verify};
use crate::liveness;
use crate::lower::{Lowerer, Plan};

pub struct Built {
    /// By symbol.
    pub bodies: Vec<Option<Body>>,
}

/// Lowers in waves: each holds the functions that the one before it refers to for the first time.
pub fn build_bodies(plan: &Plan<'_>, times: &mut TimeReport) -> Result<Built, Diagnostics> {
    let program = &plan.program;
    let mut bodies: Vec<Option<Body>> = program.symbols.iter().map(|_| None).collect();
    let mut is_reached = vec![false; bodies.len()];
    let mut wave = liveness::roots(program, |symbol| plan.has_body(symbol));
    while !wave.is_empty() {
        wave.retain(|symbol| !std::mem::replace(&mut is_reached[symbol.index()], true));
        let functions: Vec<_> = wave.iter().copied().filter(|&symbol| plan.has_body(symbol)).collect();
        for (function, body) in functions.iter().zip(times.time(Stage::Lower, || lower_all(plan, &functions))?) {
            bodies[function.index()] = Some(body);
        }
        for symbol in std::mem::take(&mut wave) {
            let body = bodies[symbol.index()].as_ref();
            liveness::for_each_referent(program.symbol(symbol), body, |it| wave.extend(liveness::owner(it)));
        }
    }
    Ok(Built { bodies })
}

fn lower_all(plan: &Plan<'_>, functions: &[SymbolId]) -> Result<Vec<Body>, Diagnostics> {
    let arena = &plan.module.tables.arena;
    let new_worker =
        || (Lowerer::new(arena), Graph::new(arena), Variables::new(arena), Analyses::new(arena), Freezer::new(arena));
    let bodies = parallel::map(plan.config.jobs(), functions.len(), new_worker, |worker, index| {
        let ((lowerer, graph, variables, analyses, freezer), function) = (worker, functions[index]);
        lowerer.lower_function(plan, function, graph, variables, analyses);
        if plan.config.verify_each() {
            verify(graph, analyses, &plan.program, function).map_err(|fault| {
                let name = &plan.program.symbol(function).name;
                Diagnostic::error(
                    Code::Internal,
                    format!("internal error: `{name}` is invalid after lowering: {fault}"),
                )
            })?;
        }
        Ok(freezer.freeze(graph, analyses).clone())
    });
    bodies.into_iter().collect()
}
