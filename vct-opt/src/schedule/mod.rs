//! Builds the body of every function that the roots can reach, callees first, on up to `-j` threads.
//!
//! Each function has a height, above those of the callees that it depends on. It may read the summary of any lower
//! function, waiting for it if need be, and of no other, so what it sees never depends on timing. Jobs start in order
//! of height, so whatever is waited for has already started.

mod clock;
mod order;
mod pipeline;
mod reflection;
pub(crate) mod safeguards;
mod trace;
mod worker;

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use vct_ir::config::{Level, Pass};
use vct_ir::diag::{Diagnostic, Diagnostics};
use vct_ir::support::arena::OutOfMemory;
use vct_ir::support::fault::Fault;
use vct_ir::support::parallel;
use vct_ir::support::table::{Boxed, Id, OwningList, owning_list};
use vct_ir::support::timing::{Stage, TimeReport};
use vct_ir::vir::{Facts, Op, Program, SymbolId};

use crate::hir::may_recur;
use crate::lower::Plan;
pub use crate::schedule::worker::SpareBench;
use crate::schedule::worker::Worker;
use crate::ssa::analysis::{Entry, Functions, LibraryFunction, Summary};
use crate::ssa::liveness;
use crate::ssa::pass_limit::PassLimit;
use crate::ssa::passes::inline::frame_allowance;

pub struct Built {
    /// By symbol. None has failed.
    entries: OwningList<Entry>,
    /// The functions whose frames are too large for the system compiler to inline.
    kept_apart: Vec<SymbolId>,
    pub trace: String,
}

impl Built {
    pub fn move_into(self, program: &mut Program) {
        for (body, entry) in program.bodies.iter_mut().zip(self.entries) {
            *body =
                entry.result.into_inner().and_then(Result::ok).map(|summary| Boxed::into_inner(summary).into_output());
        }
        for function in self.kept_apart {
            program.symbols[function.index()].facts |= Facts::NO_INLINE;
        }
    }
}

struct Schedule<'a> {
    functions: Functions,
    limit: &'a PassLimit,
    spare: Option<&'a SpareBench>,
}

impl Schedule<'_> {
    /// The functions that some caller's budget for its frame has no room for.
    fn too_large_to_inline(&self, program: &Program) -> Vec<SymbolId> {
        let summary = |symbol: SymbolId| self.functions.entries[symbol.index()].result.get()?.as_ref().ok();
        let mut found = Vec::new();
        for (caller, body) in
            SymbolId::range(self.functions.entries.len()).filter_map(|it| Some((it, &summary(it)?.body)))
        {
            let named = body.floating().filter(|&value| body.op(value) == Op::Address);
            found.extend(named.map(|address| body.row(address).symbol().0).filter(|&callee| {
                summary(callee).is_some_and(|it| it.frame_bytes > frame_allowance(self.functions.may_recur(caller)))
                    && !program.symbol(callee).facts.contains(Facts::MUST_INLINE)
            }));
        }
        found
    }

    /// Builds one function. Whatever happens, those that wait for it get an answer.
    fn build(&self, plan: &Plan<'_>, worker: &mut Option<Worker>, function: SymbolId) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let worker = worker.get_or_insert_with(|| Worker::new(plan, self.spare));
            let summary = worker.build(plan, &self.functions, self.limit, function)?;
            Ok(Boxed::new_in(summary, plan.module.tables.arena.clone()))
        }));
        let result = outcome.unwrap_or_else(|panic| {
            // Its scratch may be in any state.
            let stage = worker.take().map_or(Stage::Lower, |worker| worker.stage());
            Err(match panic.downcast::<OutOfMemory>() {
                Ok(exhausted) => Diagnostic::from(*exhausted),
                Err(panic) => Fault::of_panic(panic).within(stage, Some(&plan.program.symbol(function).name)).into(),
            })
        });
        self.functions.entries[function.index()].result.get_or_init(|| result.map_err(Box::new));
    }
}

pub fn build_bodies(
    plan: &Plan<'_>,
    limit: &PassLimit,
    spare: Option<&SpareBench>,
    times: &mut TimeReport,
) -> Result<Built, Diagnostics> {
    let program = &plan.program;
    let order = times.time(Stage::Analyse, || order::Order::new(plan));
    let is_optimised = plan.config.level() != Level::O0 || plan.config.runs(Pass::Inline);
    let may_recur = is_optimised.then(|| times.time(Stage::Analyse, || may_recur(plan.module)));
    let entry = |symbol: SymbolId| Entry {
        height: order.heights[symbol.index()],
        is_final: !program.symbol(symbol).linkage.is_replaceable(),
        has_one_use: order.has_one_use(program, symbol),
        may_recur: plan.item(symbol).zip(may_recur.as_ref()).is_some_and(|(item, may_recur)| may_recur[item.index()]),
        uses: order.uses[symbol.index()],
        library_function: LibraryFunction::recognise(program, symbol).filter(|_| !plan.has_body(symbol)),
        result: OnceLock::new(),
    };
    let schedule = Schedule {
        functions: Functions {
            entries: owning_list(&plan.module.tables.arena, SymbolId::range(program.symbols.len()).map(entry)),
        },
        limit,
        spare,
    };
    // Runs are numbered in the order that one thread takes them.
    let threads = if plan.config.pass_limit().is_some() { NonZeroUsize::MIN } else { plan.config.jobs() };
    let mut workers = parallel::for_each(
        threads,
        order.functions.len(),
        || None,
        |worker, index| {
            schedule.build(plan, worker, order.functions[index]);
        },
    );
    // Which run-time support is needed only shows in the finished bodies.
    let mut unread = order.functions;
    while let Some(function) = unread.pop() {
        let body = schedule.functions.entries[function.index()].result.wait().as_deref().ok().map(Summary::output);
        liveness::for_each_referent(program.symbol(function), body, |referent| {
            if let Some(symbol) = liveness::owner(referent)
                && schedule.functions.entries[symbol.index()].result.get().is_none()
                && plan.has_body(symbol)
            {
                schedule.build(plan, &mut workers[0], symbol);
                unread.push(symbol);
            }
        });
    }
    for worker in workers.into_iter().flatten() {
        times.merge(worker.times());
        if let Some(spare) = spare {
            spare.keep(worker);
        }
    }
    let summaries = schedule.functions.entries.iter().filter_map(|entry| entry.result.get()?.as_ref().ok());
    let trace = summaries.map(|summary| summary.trace.as_str()).collect();
    let kept_apart = if is_optimised { schedule.too_large_to_inline(program) } else { Vec::new() };
    let entries = schedule.functions.entries;
    match entries.iter().find_map(|entry| entry.result.get()?.as_ref().err()) {
        Some(error) => Err(Diagnostic::clone(error).into()),
        None => Ok(Built { entries, kept_apart, trace }),
    }
}
