//! The order of the VIR systems for one function, and the worker that owns their scratch.

use std::time::Instant;

use vct_ir::arena::Arena;
use vct_ir::config::Pass;
use vct_ir::diag::Diagnostic;
use vct_ir::fault::{self, Fault};
use vct_ir::timing::{Stage, TimeReport};
use vct_ir::vir::{Op, SymbolId};

use crate::analysis::{Analyses, Escapes};
use crate::graph::{Freezer, Graph, Variables, verify};
use crate::lower::{Lowerer, Plan};
use crate::passes::inline::Scope;
use crate::passes::loops::{self, hoist, rotate, widen};
use crate::passes::{
    Changed, Duplicator, Function, World, clean_cfg, dead_code, dead_stores, inline, simplify, speculate, split_slots,
    tail_calls, thread_jumps,
};
use crate::schedule::{Schedule, Summary};

/// How often inlining runs again because it has turned an indirect call into a direct one.
const INLINE_ROUNDS: u32 = 4;

impl Run<'_> {
    fn optimise(&mut self) {
        self.pass(Pass::SplitAggregates);
        self.pass(Pass::Simplify);
        self.inline();
        self.pass(Pass::CleanCfg);
        if self.pass(Pass::ThreadJumps).is_yes() {
            self.pass(Pass::Simplify);
            self.pass(Pass::DeadCode);
            self.pass(Pass::CleanCfg);
        } else {
            self.pass(Pass::DeadCode);
        }
        let mut changed = self.pass(Pass::TailRecursion);
        changed |= self.pass(Pass::FormSelects);
        if self.has_loops() {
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
    }

    fn inline(&mut self) {
        self.scratch.inline.start_function();
        for _ in 0..INLINE_ROUNDS {
            if !self.pass(Pass::Inline).is_yes() {
                break;
            }
            self.pass(Pass::SplitAggregates);
            self.pass(Pass::Simplify);
        }
    }

    fn optimise_loops(&mut self) {
        if self.pass(Pass::RotateLoops).is_yes() {
            self.pass(Pass::CleanCfg);
        }
        loops::add_preheaders(&mut self.function);
        self.pass(Pass::Hoist);
        self.pass(Pass::WidenCounters);
    }

    fn has_loops(&mut self) -> bool {
        self.function.analyses.loops(self.function.graph).1.all().len() > 0
    }

    /// Runs a pass, if it is on.
    fn pass(&mut self, pass: Pass) -> Changed {
        let (function, scratch) = (&mut self.function, &mut *self.scratch);
        let is_on = function.world.schedule.limit.admits(function.world.config, pass, Some(self.name));
        if !is_on && pass != Pass::Inline || self.error.is_some() {
            return Changed::No;
        }
        self.clock.enter(Stage::Pass(pass));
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
            Pass::RotateLoops => rotate::rotate_loops(function),
            Pass::Hoist => hoist::hoist_invariants(function, &mut scratch.hoist),
            Pass::WidenCounters => widen::widen_counters(function, &mut scratch.widen),
            Pass::Specialize | Pass::DeadChecks | Pass::Unroll | Pass::FoldCalls | Pass::PruneBranches => {
                unreachable!("it works on HIR")
            }
            Pass::InferEffects => unreachable!("it reads the finished body"),
        };
        self.verify();
        changed
    }

    fn verify(&mut self) {
        let Function { graph, analyses, world, .. } = &mut self.function;
        if world.config.verify_each() {
            let culprit = self.clock.stage;
            self.clock.enter(Stage::Verify);
            self.error = verify(graph, analyses, world.program, world.function).err().map(|fault| (culprit, fault));
        }
    }
}

/// One function on its way through the passes.
struct Run<'a> {
    function: Function<'a>,
    name: &'a str,
    scratch: &'a mut PassScratch,
    clock: &'a mut Clock,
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
        escapes: Escapes,
        duplicator: Duplicator,
        lowerer: Lowerer,
        freezer: Freezer,
        passes: PassScratch,
    }
}

/// Knows what a worker is doing, and under `-ftime-report` for how long.
struct Clock {
    stage: Stage,
    started: Option<Instant>,
    times: TimeReport,
}

impl Clock {
    #[inline]
    fn enter(&mut self, stage: Stage) {
        if let Some(started) = &mut self.started {
            let now = Instant::now();
            self.times.add(self.stage, now - std::mem::replace(started, now));
        }
        self.stage = stage;
    }
}

/// What one thread reuses from function to function.
pub struct Worker {
    bench: Box<Workbench>,
    clock: Clock,
}

impl Worker {
    pub fn new(plan: &Plan<'_>) -> Worker {
        let arena: &Arena = &plan.module.tables.arena;
        let started = plan.config.time_report().then(Instant::now);
        Worker {
            bench: Box::new(Workbench::new(arena)),
            clock: Clock { stage: Stage::Lower, started, times: TimeReport::default() },
        }
    }

    pub fn stage(&self) -> Stage {
        self.clock.stage
    }

    pub fn times(&self) -> &TimeReport {
        &self.clock.times
    }

    pub fn build(&mut self, plan: &Plan<'_>, schedule: &Schedule, symbol: SymbolId) -> Result<Summary, Diagnostic> {
        let Workbench { graph, analyses, variables, escapes, duplicator, lowerer, freezer, passes } = &mut *self.bench;
        let world = &World { program: &plan.program, config: plan.config, schedule, function: symbol };
        let name = &plan.program.symbol(symbol).name;
        self.clock.enter(Stage::Lower);
        fault::inject(plan.config, Stage::Lower, name);
        lowerer.lower_function(plan, symbol, graph, variables, analyses);
        let function = Function { graph, analyses, variables, escapes, duplicator, world };
        let mut run = Run { function, name, scratch: passes, clock: &mut self.clock, error: None };
        run.verify();
        run.optimise();
        if let Some((stage, fault)) = run.error {
            return Err(Fault::new(stage, name, fault).into());
        }
        self.clock.enter(Stage::Analyse);
        let body = freezer.freeze(graph, analyses).clone();
        let summary = if schedule.limit.admits(plan.config, Pass::InferEffects, Some(name)) {
            self.clock.enter(Stage::Pass(Pass::InferEffects));
            fault::inject(plan.config, self.clock.stage, name);
            escapes.follow(graph, analyses.dominators(graph), world, Op::Parameter);
            Summary::inferred(body, graph, escapes, world)
        } else {
            Summary::plain(body)
        };
        self.clock.enter(Stage::Analyse);
        Ok(summary)
    }
}
