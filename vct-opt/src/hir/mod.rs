//! The HIR stage: the systems that use the structure that SSA loses, in the order they run.
//!
//! Those that add items run before the symbols are declared. The rest run once every constant has its value, and may
//! use the compile-time engine. A system gives its verdict on each request that it meets to [`Requests`].

pub(crate) mod calls;
mod checks;
mod constants;
pub(crate) mod copy;
mod coroutines;
mod findings;
mod fold;
mod frames;
pub(crate) mod hooks;
mod infer;
mod inline;
mod interval;
mod known;
mod prepared;
mod prune;
pub mod requests;
mod specialize;
mod tail_calls;
pub(crate) mod target_check;
mod twins;
mod unroll;
pub(crate) mod warnings;
pub(crate) mod writer;

use vct_ir::config::{Config, Pass};
use vct_ir::diag::Diagnostics;
use vct_ir::hir::tables::{Body, NodeId, Snapshot, Tables};
use vct_ir::support::fault;
use vct_ir::traits::TraitKind;

pub use self::findings::{Findings, Outcome};
pub(crate) use self::frames::may_recur;
pub(crate) use self::inline::inlined_callees;
pub use self::prepared::Prepared;
use self::requests::Requests;
use crate::comptime::Evaluator;
use crate::lower::Outline;
use crate::ssa::pass_limit::PassLimit;

pub(crate) fn run<'module>(
    mut module: Snapshot<'module>,
    config: &Config,
    limit: &PassLimit,
) -> Result<Prepared<'module>, Diagnostics> {
    vct_ir::formats::text::options::bind(&mut module, config)?;
    let mut requests = Requests::collect(&module);
    let (mut warnings, mut trace) = (Diagnostics::new(), String::new());
    constants::hoist_comptime(&mut module)?;
    coroutines::make_state_machines(&mut module, config, &mut requests)?;
    tail_calls::loop_tail_calls(&mut module, &mut requests);
    fault::during(Pass::Inline.stage(), || inline::decide_inlining(&mut module, config, limit, &mut requests));
    fault::during(Pass::Specialize.stage(), || specialize::specialize_calls(&mut module, config, limit, &mut requests));
    print_after(Pass::Specialize, &module, config, &mut trace);
    // A recursion that did not become a loop would otherwise be reported as too deep.
    requests.enforce(&module)?;

    let outline = Outline::new(&module, config)?;
    let mut evaluator = Evaluator::new(module, outline, config);
    constants::resolve(&mut evaluator)?;
    for (site, _) in requests.open(TraitKind::Fold).into_iter().filter(|&(_, is_must)| is_must) {
        requests.honour(site, TraitKind::Fold);
    }

    let (module, outline) = simplify(evaluator, config, limit, &mut requests, &mut warnings, &mut trace)?;
    for &kind in TraitKind::ALL.iter().filter(|kind| kind.is_request()) {
        requests.decline_open(kind, "no system that runs at this level took it up");
    }
    requests.enforce(&module)?;
    warnings.extend(requests.warnings(&module));
    Ok(Prepared { module, warnings, requests, trace, outline })
}

/// Runs the systems that need the values of constants. Those that answer a `must` go before those that depend on the
/// level.
fn simplify<'module>(
    evaluator: Evaluator<'_, 'module>,
    config: &Config,
    limit: &PassLimit,
    requests: &mut Requests,
    warnings: &mut Diagnostics,
    trace: &mut String,
) -> Result<(Snapshot<'module>, Outline), Diagnostics> {
    let (mut module, mut outline) = evaluator.finish();
    let mut has_changed = checks::remove_dead_checks(&mut module, config, limit, requests, warnings);
    print_after(Pass::DeadChecks, &module, config, trace);
    has_changed |= unroll::unroll_loops(&mut module, config, limit, requests);
    print_after(Pass::Unroll, &module, config, trace);
    if has_changed {
        outline.refresh(&module, config)?;
    }
    let mut evaluator = Evaluator::new(module, outline, config);
    let folded = fold::evaluate_calls(&mut evaluator, config, limit, requests);
    let (mut module, mut outline) = evaluator.finish();
    let mut has_changed = folded.apply(&mut module);
    print_after(Pass::FoldCalls, &module, config, trace);
    has_changed |= config.runs(Pass::PruneBranches) && prune::prune_branches(&mut module, config, limit);
    print_after(Pass::PruneBranches, &module, config, trace);
    if has_changed {
        outline.refresh(&module, config)?;
    }
    outline.renumber_origins(&module);
    Ok((module, outline))
}

fn print_after(pass: Pass, module: &Snapshot<'_>, config: &Config, trace: &mut String) {
    if config.runs(pass) && config.prints_after(pass.stage()) {
        let mut text = format!("after {}:\n", pass.name()).into_bytes();
        vct_ir::formats::text::print_snapshot(module, &mut text).expect("a vector takes any text");
        *trace += &String::from_utf8_lossy(&text);
    }
}

/// Drops the traits that no longer apply to a node that has become something else.
fn keep_traits(tables: &Tables, body: &mut Body, node: NodeId, is_kept: impl Fn(TraitKind) -> bool) {
    if let Some(traits) = body.traits.get(node) {
        body.traits.set(node, tables.traits.filter(traits, is_kept));
    }
}
