//! The order of the VIR systems for one function, and the worker that owns their scratch.

use vct_ir::config::{Budget, Pass};
use vct_ir::diag::Diagnostic;
use vct_ir::support::fault::{self, Fault};
use vct_ir::support::timing::{Stage, TimeReport};
use vct_ir::vir::{Body, SymbolId};

use crate::lower::{Lowerer, Plan};
use crate::schedule::clock::Clock;
use crate::schedule::trace::{Remarks, Trace};
use crate::schedule::{Schedule, Summary};
use crate::ssa::analysis::{Analyses, Escapes, SlotEscapes};
use crate::ssa::graph::{Freezer, Graph, Variables, verify};
use crate::ssa::passes::inline::Scope;
use crate::ssa::passes::loops::{self, hoist, rotate, unroll, widen};
use crate::ssa::passes::questions::{self, Doubt};
use crate::ssa::passes::{
    Changed, Duplicator, Function, World, clean_cfg, dead_code, dead_stores, inline, simplify, speculate, split_slots,
    tail_calls, thread_jumps, wide_loads,
};

/// How often inlining runs again because it has turned an indirect call into a direct one.
const INLINE_ROUNDS: u32 = 4;
/// How often questions are asked again because the answers to others have made more known.
const ANSWER_ROUNDS: u32 = 3;
/// How deep a nest of loops may be unrolled.
const UNROLL_LEVELS: u32 = 2;

impl Run<'_> {
    fn optimise(&mut self) {
        let extra_sweeps = self.function.world.config.budget(Budget::ExtraSweeps);
        if extra_sweeps > 1 {
            self.pass(Pass::SplitAggregates);
            self.pass(Pass::Simplify);
        }
        self.inline();
        self.answer_questions();
        self.pass(Pass::DeadCode);
        self.pass(Pass::CleanCfg);
        let mut changed = self.pass(Pass::ThreadJumps);
        if changed.is_yes() {
            if extra_sweeps > 0 {
                self.pass(Pass::Simplify);
                self.pass(Pass::DeadCode);
            }
            self.pass(Pass::CleanCfg);
        }
        changed |= self.pass(Pass::TailRecursion);
        changed |= self.pass(Pass::FormSelects);
        if self.has_loops(&[Pass::RotateLoops, Pass::Hoist, Pass::WidenCounters]) {
            self.optimise_loops();
            changed = Changed::Yes;
        }
        if changed.is_yes() {
            self.pass(Pass::Simplify);
        }
        changed |= self.pass(Pass::DeadStores);
        if changed.is_yes() {
            self.pass(Pass::DeadCode);
            self.pass(Pass::CleanCfg);
        }
        self.pass(Pass::TailCalls);
        wide_loads::expand_wide_loads(&mut self.function);
    }

    fn inline(&mut self) {
        self.scratch.inline.start_function();
        for round in 0..INLINE_ROUNDS {
            if !self.pass(Pass::Inline).is_yes() && round > 0 {
                break;
            }
            self.pass(Pass::SplitAggregates);
            let has_unrolled = self.unroll();
            self.pass(Pass::Simplify);
            if has_unrolled && self.pass(Pass::SplitAggregates).is_yes() {
                self.pass(Pass::Simplify);
            }
        }
    }

    fn answer_questions(&mut self) {
        for _ in 0..ANSWER_ROUNDS {
            if !questions::has_questions(self.function.graph) {
                return;
            } else if !self.answer(Doubt::StaysOpen).is_yes() {
                break;
            }
        }
        self.pass(Pass::DeadCode);
        self.pass(Pass::CleanCfg);
        if questions::has_questions(self.function.graph) {
            self.unsettled = Some(self.freezer.freeze(self.function.graph, self.function.analyses).clone());
            self.answer(Doubt::IsSettled);
        }
    }

    fn answer(&mut self, doubt: Doubt) -> Changed {
        let changed = questions::answer_questions(&mut self.function, doubt);
        if changed.is_yes() {
            // A copy that loses its check no longer keeps its variable in memory.
            self.pass(Pass::Simplify);
            if self.pass(Pass::SplitAggregates).is_yes() {
                self.pass(Pass::Simplify);
            }
        }
        changed
    }

    fn unroll(&mut self) -> bool {
        let mut levels = 0;
        while levels < UNROLL_LEVELS && self.has_loops(&[Pass::UnrollSmall]) && self.pass(Pass::UnrollSmall).is_yes() {
            levels += 1;
        }
        levels > 0
    }

    fn optimise_loops(&mut self) {
        self.pass(Pass::RotateLoops);
        loops::prepare_loops(&mut self.function);
        self.pass(Pass::Hoist);
        self.pass(Pass::WidenCounters);
    }

    /// Whether one of `passes` is on and may have something to work on.
    fn has_loops(&mut self, passes: &[Pass]) -> bool {
        let Function { graph, analyses, world, .. } = &mut self.function;
        passes.iter().any(|&pass| world.config.runs(pass)) && analyses.prune(graph).has_cycle()
    }

    /// Runs a pass, if it is on.
    fn pass(&mut self, pass: Pass) -> Changed {
        let (function, scratch) = (&mut self.function, &mut *self.scratch);
        let is_on = function.world.schedule.limit.admits(function.world.config, pass, Some(self.name));
        if !is_on && pass != Pass::Inline || self.error.is_some() {
            return Changed::No;
        }
        self.clock.enter(Stage::Pass(pass), function.graph);
        fault::inject(function.world.config, Stage::Pass(pass), self.name);
        if !matches!(pass, Pass::Simplify | Pass::SplitAggregates) {
            function.graph.resolve_all();
        }
        let changed = match pass {
            Pass::SplitAggregates => split_slots::split_slots(function, &mut scratch.split_slots),
            Pass::Inline => inline::inline_calls(
                function,
                &mut scratch.inline,
                if is_on { Scope::Profitable } else { Scope::Required },
            ),
            Pass::Simplify => simplify::simplify(function, &mut scratch.simplify),
            Pass::CleanCfg => clean_cfg::clean_cfg(function, &mut scratch.clean_cfg),
            Pass::DeadCode => dead_code::remove_dead_code(function, &mut scratch.dead_code),
            Pass::DeadStores => dead_stores::remove_dead_stores(function, &mut scratch.dead_stores),
            Pass::ThreadJumps => thread_jumps::thread_jumps(function, &mut scratch.thread_jumps),
            Pass::FormSelects => speculate::form_selects(function),
            Pass::TailRecursion => tail_calls::loop_tail_recursion(function),
            Pass::TailCalls => tail_calls::mark_tail_calls(function),
            Pass::UnrollSmall => unroll::unroll_small_loops(function),
            Pass::RotateLoops => rotate::rotate_loops(function),
            Pass::Hoist => hoist::hoist_invariants(function, &mut scratch.hoist),
            Pass::WidenCounters => widen::widen_counters(function, &mut scratch.widen),
            Pass::Specialize | Pass::DeadChecks | Pass::Unroll | Pass::FoldCalls | Pass::PruneBranches => {
                unreachable!("it works on HIR")
            }
            Pass::InferEffects => unreachable!("it reads the finished body"),
        };
        self.trace.take_remarks(self.plan, self.name, pass, &mut self.function.remarks);
        self.review();
        changed
    }

    /// Prints and checks what the current stage has left, if that is asked for.
    fn review(&mut self) {
        if self.plan.config.prints_after(self.clock.stage) {
            self.trace.print_after(self.plan, self.name, self.clock.stage, self.function.graph);
        }
        self.verify();
    }

    fn verify(&mut self) {
        let Function { graph, analyses, escapes, world, .. } = &mut self.function;
        if world.config.verify_each() {
            let culprit = self.clock.stage;
            self.clock.enter(Stage::Verify, graph);
            let checked = verify(graph, analyses, world.program, world.function);
            self.error =
                checked.and_then(|()| escapes.verify(graph, analyses, world)).err().map(|fault| (culprit, fault));
        }
    }
}

/// One function on its way through the passes.
struct Run<'a> {
    function: Function<'a>,
    plan: &'a Plan<'a>,
    name: &'a str,
    trace: Trace,
    scratch: &'a mut PassScratch,
    clock: &'a mut Clock,
    freezer: &'a mut Freezer,
    /// The body as it was while it had questions that only a caller can answer.
    unsettled: Option<Body>,
    /// The stage after which the verifier found a fault.
    error: Option<(Stage, String)>,
}

scratch! {
    struct PassScratch {
        split_slots: split_slots::Scratch,
        inline: inline::Scratch,
        simplify: simplify::Scratch,
        clean_cfg: clean_cfg::Scratch,
        dead_code: dead_code::Scratch,
        dead_stores: dead_stores::Scratch,
        thread_jumps: thread_jumps::Scratch,
        hoist: hoist::Scratch,
        widen: widen::Scratch,
    }
}

scratch! {
    struct Workbench {
        graph: Graph,
        analyses: Analyses,
        variables: Variables,
        escapes: SlotEscapes,
parameter_escapes: Escapes,
        duplicator: Duplicator,
        lowerer: Lowerer,
        freezer: Freezer,
        passes: PassScratch,
    }
}

/// What one thread reuses from function to function.
pub struct Worker {
    bench: Box<Workbench>,
    clock: Clock,
}

impl Worker {
    pub fn new(plan: &Plan<'_>) -> Worker {
        Worker { bench: Box::new(Workbench::new(&plan.module.tables.arena)), clock: Clock::new() }
    }

    pub fn stage(&self) -> Stage {
        self.clock.stage
    }

    pub fn times(&self) -> &TimeReport {
        &self.clock.times
    }

    pub fn build(&mut self, plan: &Plan<'_>, schedule: &Schedule, symbol: SymbolId) -> Result<Summary, Diagnostic> {
        let Workbench { graph, analyses, variables, escapes, parameter_escapes, duplicator, lowerer, freezer, passes } =
            &mut *self.bench;
        let world = &World { program: &plan.program, config: plan.config, schedule, function: symbol };
        let name = &plan.program.symbol(symbol).name;
        self.clock.stage = Stage::Lower;
        if plan.config.time_report() {
            let definition = plan.item(symbol).and_then(|item| plan.module.definition(item));
            self.clock.start(definition.map_or(0, |definition| definition.body.node_count()), graph);
        }
        fault::inject(plan.config, Stage::Lower, name);
        lowerer.lower_function(plan, symbol, graph, variables, analyses);
        let remarks = Remarks::new(plan.config);
        let function = Function { graph, analyses, variables, escapes, duplicator, world, remarks };
        let mut run = Run {
            function,
            plan,
            name,
            trace: Trace::default(),
            scratch: passes,
            clock: &mut self.clock,
            freezer,
            unsettled: None,
            error: None,
        };
        run.review();
        run.optimise();
        let Run { error, mut trace, unsettled, .. } = run;
        if let Some((stage, fault)) = error {
            return Err(Fault::new(stage, name, fault).into());
        }
        self.clock.enter(Stage::Analyse, graph);
        let output = freezer.freeze(graph, analyses).clone();
        let (body, settled) = match unsettled {
            Some(unsettled) => (unsettled, Some(output)),
            None => (output, None),
        };
        let mut summary = if schedule.limit.admits(plan.config, Pass::InferEffects, Some(name)) {
            self.clock.enter(Stage::Pass(Pass::InferEffects), graph);
            fault::inject(plan.config, self.clock.stage, name);
            if plan.config.prints_after(self.clock.stage) {
                trace.print_after(plan, name, self.clock.stage, graph);
            }
            Summary::inferred(body, parameter_escapes, world)
        } else {
            Summary::plain(body, world)
        };
        summary.settled = settled;
        self.clock.enter(Stage::Analyse, graph);
        Ok(summary.with_trace(trace.text))
    }
}
