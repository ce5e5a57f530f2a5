//! Builds the body of every function that the roots can reach.

use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::table::Id;
use vct_ir::timing::{Stage, TimeReport};
use vct_ir::vir::{Body, SymbolId};

use crate::liveness;
use crate::lower::Plan;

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
    let Some(&first) = functions.first() else { return Ok(Vec::new()) };
    let name = &plan.program.symbol(first).name;
    Err(Diagnostic::error(Code::Unsupported, format!("`{name}`: the scheduler has no lowering for functions")).into())
}
