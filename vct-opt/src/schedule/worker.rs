//! Takes one function from HIR to its summary, and gives each pass its switch, its clock, its dump and its check.

use std::sync::Mutex;

use vct_ir::diag::Diagnostic;
use vct_ir::support::arena::Arena;
use vct_ir::support::fault::{self, Fault};
use vct_ir::support::lock::locked;
use vct_ir::support::timing::{Stage, TimeReport};
use vct_ir::vir::{Op, SymbolId};

use super::clock::Clock;
use super::trace::Trace;
use crate::lower::{Lowerer, Plan};
use crate::ssa::analysis::{Analyses, Effects, Functions, SlotEscapes, Summary, World};
use crate::ssa::form::{Duplicator, Frozen, Variables, verify};
use crate::ssa::frame::{call_bytes, slot_bytes};
use crate::ssa::graph::Graph;
use crate::ssa::pass_limit::PassLimit;
use crate::ssa::passes::inline::{Scope, can_be_inlined, cost_of_body, cost_of_dead_ends};
use crate::ssa::passes::{self, Changed, Parts, Phase, VirPass};
use crate::ssa::remarks::Remarks;

scratch! {
    struct Workbench {
        graph: Graph,
        analyses: Analyses,
        variables: Variables,
        escapes: SlotEscapes,
        duplicator: Duplicator,
        lowerer: Lowerer,
        frozen: Frozen,
        scratch: passes::Scratch,
    }
}

/// Keeps a workbench from one small module to the next, since growing its tables would take longer than compiling.
///
/// It has an arena of its own, since that of a module goes with the module.
#[derive(Default)]
pub struct SpareBench(Mutex<Option<Box<Workbench>>>);

impl SpareBench {
    fn take(&self) -> Box<Workbench> {
        locked(&self.0).take().unwrap_or_else(|| Box::new(Workbench::new(&Arena::default())))
    }

    pub(super) fn keep(&self, Worker { mut bench, .. }: Worker) {
        const MOST_BYTES: usize = 2 << 20;
        if bench.graph.pool.arena().bytes_reserved() <= MOST_BYTES {
            bench.lowerer.forget_module();
            bench.frozen.unsettled = None;
            *locked(&self.0) = Some(bench);
        }
    }
}

/// What one thread reuses from function to function.
pub struct Worker {
    bench: Box<Workbench>,
    clock: Clock,
}

impl Worker {
    pub fn new(plan: &Plan<'_>, spare: Option<&SpareBench>) -> Worker {
        let bench = spare.map_or_else(|| Box::new(Workbench::new(&plan.module.tables.arena)), SpareBench::take);
        Worker { bench, clock: Clock::new() }
    }

    pub fn stage(&self) -> Stage {
        self.clock.stage
    }

    pub fn times(&self) -> &TimeReport {
        &self.clock.times
    }

    pub fn build(
        &mut self,
        plan: &Plan<'_>,
        functions: &Functions,
        limit: &PassLimit,
        symbol: SymbolId,
    ) -> Result<Summary, Diagnostic> {
        let Workbench { graph, analyses, variables, escapes, duplicator, lowerer, frozen, scratch } = &mut *self.bench;
        let (program, config, inlinings) = (&plan.program, plan.config, &plan.inlinings);
        let world = &World { program, config, functions, inlinings, function: symbol };
        let (name, clock) = (&plan.program.symbol(symbol).name, &mut self.clock);
        clock.stage = Stage::Lower;
        if plan.config.time_report() {
            let definition = plan.item(symbol).and_then(|item| plan.module.definition(item));
            clock.start(definition.map_or(0, |definition| definition.body.node_count()), graph);
        }
        fault::inject(plan.config, Stage::Lower, name);
        Stage::Lower.count(|| lowerer.lower_function(plan, symbol, graph, variables, analyses));
        scratch.start_function();
        frozen.unsettled = None;
        let (mut remarks, mut effects, scope) = (Remarks::new(plan.config), Effects::UNKNOWN, Scope::Required);
        let (remarks, effects) = (&mut remarks, &mut effects);
        let parts = Parts { graph, analyses, escapes, variables, duplicator, world, remarks, scope, frozen, effects };
        let mut run = Run { parts, plan, limit, name, trace: Trace::default(), scratch, clock, error: None };
        run.review();
        run.optimise();
        run.summarise()
    }
}

/// One function on its way through the passes.
pub(super) struct Run<'a> {
    pub parts: Parts<'a>,
    pub plan: &'a Plan<'a>,
    limit: &'a PassLimit,
    name: &'a str,
    trace: Trace,
    pub scratch: &'a mut passes::Scratch,
    clock: &'a mut Clock,
    /// What the verifier has found.
    error: Option<Fault>,
}

impl Run<'_> {
    /// Runs the passes of a phase that are on.
    #[inline(always)]
    pub fn phase(&mut self, phase: Phase) -> Changed {
        let mut changed = Changed::No;
        VirPass::for_each_in(phase, |pass| changed |= self.pass(pass));
        changed
    }

    /// Runs a pass, if it is on.
    pub fn pass(&mut self, pass: VirPass) -> Changed {
        if self.admits(pass) { self.run(pass) } else { Changed::No }
    }

    /// Whether a pass is on. If so, this counts as a run of it.
    #[inline]
    pub fn admits(&self, pass: VirPass) -> bool {
        self.limit.admits(self.plan.config, pass.flag(), Some(self.name))
    }

    /// Runs a pass, on or not.
    pub fn run(&mut self, pass: VirPass) -> Changed {
        if self.error.is_some() {
            return Changed::No;
        }
        self.clock.enter(pass.flag().stage(), self.parts.graph);
        fault::inject(self.plan.config, self.clock.stage, self.name);
        // These two catch up with `Forward` operands themselves, and more cheaply.
        if !matches!(pass, VirPass::Simplify | VirPass::SplitAggregates) {
            self.parts.graph.resolve_all();
        }
        let changed = pass.run(&mut self.parts, self.scratch);
        self.trace.take_remarks(self.plan, self.name, pass.flag(), self.parts.remarks);
        self.review();
        changed
    }

    /// Prints and checks what the current stage has left, if that is asked for.
    #[inline]
    fn review(&mut self) {
        if self.plan.config.prints_after(self.clock.stage) {
            self.trace.print_after(self.plan, self.name, self.clock.stage, self.parts.graph);
        }
        if self.plan.config.verify_each() {
            self.verify();
        }
    }

    #[cold]
    fn verify(&mut self) {
        let (Parts { graph, analyses, escapes, world, .. }, culprit) = (&mut self.parts, self.clock.stage);
        self.clock.enter(Stage::Verify, graph);
        let checked = verify(graph, analyses, world.program, world.function);
        let checked = checked.and_then(|()| escapes.verify(graph, analyses, world));
        self.error = checked.err().map(|cause| Fault::new(culprit, self.name, cause));
    }

    fn summarise(mut self) -> Result<Summary, Diagnostic> {
        if self.error.is_none() {
            self.clock.enter(Stage::Analyse, self.parts.graph);
            Stage::Analyse.count(|| _ = self.parts.frozen.freezer.freeze(self.parts.graph, self.parts.analyses));
            self.phase(Phase::Summary);
        }
        if let Some(fault) = self.error {
            return Err(fault.into());
        }
        let Parts { graph, frozen, effects, world, .. } = self.parts;
        self.clock.enter(Stage::Analyse, graph);
        let output = frozen.latest().clone();
        let (body, settled) = match frozen.unsettled.take() {
            Some(unsettled) => (unsettled, Some(output)),
            None => (output, None),
        };
        let summary = Summary {
            cost: cost_of_body(&body),
            dead_end_cost: cost_of_dead_ends(&body),
            has_questions: settled.is_some()
                && body.values().any(|it| matches!(body.op(it), Op::IsConstant | Op::ObjectSize)),
            frame_bytes: slot_bytes(&body) + call_bytes(&body, &world.program.pools),
            can_be_inlined: can_be_inlined(&body),
            effects: *effects,
            trace: self.trace.text,
            settled,
            body,
        };
        // The clock charges a stage when the next one starts.
        self.clock.enter(Stage::Analyse, graph);
        Ok(summary)
    }
}
