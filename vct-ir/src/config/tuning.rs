//! The optional passes, in a table for each IR, and the budgets that bound them.
//!
//! A pass's row starts with its variant, the name in its flags, the levels at which it is on, and its help. From that
//! come its switches, its line of `-print-passes`, and its name in `-print-after`, `-ftime-report` and `-fpass-limit`.

use super::Level;
use crate::support::timing::{PassLabel, Stage};

/// Hands the rows of the passes on HIR to the macro `$then`, followed by `$rest`. `vct-opt/src/hir` runs them.
macro_rules! hir_passes {
    ($then:ident $($rest:tt)*) => { $then! {
        Specialize "specialize" [O1 O2 O3 Ofast Oz]
            "Clone a callee for its constant arguments, where that is requested";
        DeadChecks "dead-checks" [O1 O2 O3 Ofast Oz] "Remove the checks that are proved never to fail";
        Unroll "unroll" [O1 O2 O3 Ofast Oz] "Unroll the loops that ask for it";
        FoldCalls "fold-calls" [O1 O2 O3 Ofast Oz] "Evaluate calls that have constant arguments and no effect";
        PruneBranches "prune-branches" [O1 O2 O3 Ofast Oz] "Keep only the side that a branch on a constant takes";
        $($rest)*
    } };
}

/// Hands the rows of the passes on VIR to the macro `$then`.
///
/// A row goes on with its phase, its function and what that takes, and the type of its scratch, which is then the last
/// argument. Those names belong to `vct-opt/src/ssa/passes/table.rs`, which expands the rows into the calls; this crate
/// skips them.
#[doc(hidden)]
#[macro_export]
macro_rules! vir_passes {
    ($then:ident) => { $then! {
        SplitAggregates "sroa" [O1 O2 O3 Ofast Oz] "Split stack objects into scalars and keep them in registers"
            Named: split_slots::split_slots(graph, analyses, variables, world, remarks) with split_slots::Scratch;
        Inline "inline" [O1 O2 O3 Ofast Oz] "Replace calls with the bodies of their callees"
            Named: inline::inline_calls(graph, analyses, world, remarks, scope) with inline::Scratch;
        Simplify "simplify" [O1 O2 O3 Ofast Oz] "Fold constants, reuse equal values and forward loads"
            Named: simplify::simplify(graph, analyses, escapes, world, remarks) with simplify::Scratch;
        CleanCfg "cfg-cleanup" [O1 O2 O3 Ofast Oz] "Merge blocks and remove those that are empty or unreachable"
            Named: clean_cfg::clean_cfg(graph, analyses) with clean_cfg::Scratch;
        ConstantCopies "constant-copies" [O1 O2 O3 Ofast Oz] "Read constant data in place of a copy on the stack"
            Threading: constant_copies::forward_constant_copies(graph, world);
        ThreadJumps "thread-jumps" [O1 O2 O3 Ofast Oz] "Bypass a branch on the paths that decide it"
            Threading: thread_jumps::thread_jumps(graph, analyses, variables, duplicator, world)
                with thread_jumps::Scratch;
        FormSelects "selects" [O1 O2 O3 Ofast Oz] "Turn short branches into selects"
            Branches: speculate::form_selects(graph, analyses);
        TailRecursion "tail-recursion" [O1 O2 O3 Ofast Oz] "Turn a function's tail calls of itself into a loop"
            Recursion: tail_calls::loop_tail_recursion(graph, world);
        UnrollSmall "unroll-small" [O2 O3 Ofast] "Unroll in full the small loops that run a known number of times"
            Unrolling: loops::unroll::unroll_small_loops(graph, analyses, variables, duplicator, world, remarks);
        RotateLoops "rotate-loops" [O2 O3 Ofast] "Move the test of a loop to its end"
            Rotation: loops::rotate::rotate_loops(graph, analyses, variables, duplicator, world);
        Hoist "licm" [O2 O3 Ofast] "Move what does not change in a loop out of it"
            Loops: loops::hoist::hoist_invariants(graph, analyses, escapes, world, remarks) with loops::hoist::Scratch;
        WidenCounters "widen-counters" [O2 O3 Ofast] "Count in 64 bits where a counter is used as an index"
            Loops: loops::widen::widen_counters(graph, analyses) with loops::widen::Scratch;
        DeadStores "dse" [O2 O3 Ofast Oz] "Remove stores that nothing reads"
            Memory: dead_stores::remove_dead_stores(graph, analyses, escapes, world, remarks) with dead_stores::Scratch;
        VectoriseLoops "vectorise-loops" [O2 O3 Ofast]
            "Do several rounds of a loop at once, or all as one copy or fill, unless the system compiler will"
            Vectors: loops::vectorise::vectorise_loops(graph, analyses, escapes, world, remarks, frozen)
                with loops::vectorise::Scratch;
        VectoriseBlocks "vectorise-blocks" [O2 O3 Ofast]
            "Work out and store neighbouring values at once, unless the system compiler will"
            Vectors: vectorise_blocks::vectorise_blocks(graph, analyses, escapes, world, remarks, frozen)
                with vectorise_blocks::Scratch;
        ReduceStrength "reduce-strength" [O2 O3 Ofast] "Step the addresses of a loop, unless the system compiler will"
            Addresses: loops::reduce_strength::reduce_strength(graph, analyses) with loops::reduce_strength::Scratch;
        TailCalls "tail-calls" [O1 O2 O3 Ofast Oz] "Let a final call reuse its caller's frame"
            Last: tail_calls::mark_tail_calls(graph, world);
        InferEffects "function-effects" [O1 O2 O3 Ofast Oz] "Tell callers what a function reads, writes and keeps"
            Summary: effects::infer_effects(frozen, world, effects) with effects::Scratch;
        DeadCode "dce" [O1 O2 O3 Ofast Oz] "Remove instructions whose results nothing needs"
            Named: dead_code::remove_dead_code(graph, world, remarks) with dead_code::Scratch;
    } };
}

macro_rules! flags_of_both_tables {
    ($(
        $variant:ident $name:literal $levels:tt $description:literal
        $phase:ident: $($function:ident)::+($($part:ident),*) $(with $scratch:ty)?;
    )*) => {
        hir_passes!(declare_flags $($variant $name $levels $description;)*);
    };
}

macro_rules! declare_flags {
    ($($variant:ident $name:literal [$($level:ident)*] $description:literal;)*) => {
        /// An optional pass, switched by `-fNAME` and `-fno-NAME`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Pass {
            $(#[doc = $description] $variant,)*
        }

        impl Pass {
            /// Every pass, in the order of the table.
            pub const ALL: &[Pass] = &[$(Self::$variant),*];

            /// The name in the pass's flags.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The pass as a part of the compilation that is timed, and blamed for a panic.
            #[doc(hidden)]
            #[inline]
            pub fn stage(self) -> Stage {
                const LABELS: &[PassLabel] = &[$(PassLabel { rank: Pass::$variant as usize, name: $name }),*];
                Stage::Pass(&LABELS[self as usize])
            }

            /// What the pass does, in one line.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description,)* }
            }

            /// Whether the pass runs at `level` when no flag says otherwise.
            pub fn runs_by_default(self, level: Level) -> bool {
                match self { $(Self::$variant => [$(Level::$level),*].contains(&level),)* }
            }
        }
    };
}

vir_passes!(flags_of_both_tables);

macro_rules! budgets {
    ($($variant:ident $name:literal {$($level:pat => $default:expr),*} $description:literal;)*) => {
        /// A bound on work or growth, set by `-fNAME=N`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Budget {
            $(#[doc = $description] $variant,)*
        }

        impl Budget {
            /// Every budget, in the order of the table.
            pub const ALL: &[Budget] = &[$(Self::$variant),*];

            /// The name in the budget's flag.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What the budget bounds, in one line.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description,)* }
            }

            /// The budget at `level` when no flag says otherwise.
            pub fn default_at(self, level: Level) -> u64 {
                use Level::*;
                match self { $(Self::$variant => match level { $($level => $default,)* },)* }
            }
        }
    };
}

budgets! {
    ComptimeSteps "comptime-steps" {_ => 500_000_000} "The most steps that evaluating one constant may take";
    ComptimeMemory "comptime-memory" {_ => 1 << 30} "The most bytes that the variables of one evaluation may fill";
    ComptimeDepth "comptime-depth" {_ => 100_000} "The deepest nesting of calls in one evaluation";
    ProofFacts "proof-facts" {_ => 64} "The most facts of one kind that the proof of checks holds at a time";
    ProofWalks "proof-walks" {_ => 32} "How often the proof of checks may walk a function to find what its loops keep true";
    UnrollGrowth "unroll-growth" {_ => 100_000} "How many nodes unrolling may add to one function";
    FoldSteps "fold-steps" {_ => 20_000} "The most steps that evaluating a call may take without a request";
    FoldRequestSteps "fold-request-steps" {_ => 10_000_000} "The most steps that a `fold` request may take";
    ExtraSweeps "extra-sweeps" {O3 | Ofast | Oz => 2, O0 | O1 | O2 => 0}
        "How many more times `simplify` runs: first after `thread-jumps`, and then also before `inline`";
    InlineThreshold "inline-threshold" {O0 => 0, Oz => 5, O1 => 5, O2 => 8, O3 | Ofast => 80}
        "The largest callee, in instructions, that is inlined anywhere without a request";
    InlineHot "inline-hot" {O0 | Oz => 0, O1 => 15, O2 => 45, O3 | Ofast => 120}
        "The same for a call in a loop, a callee with an inline hint, and one with few calls";
    InlineCopies "inline-copies" {O0 | Oz | O1 => 0, O2 => 80, O3 | Ofast => 400}
        "A callee has few calls if their number times its size is at most this";
    InlineOnlyCall "inline-only-call" {O0 | O1 => 0, O2 => 80, Oz | O3 | Ofast => 1000}
        "How much larger an internal function may be and still be inlined into its only caller";
    InlineGrowth "inline-growth" {O0 | O1 | Oz | O2 | O3 | Ofast => 30_000}
        "How many instructions inlining without `must` may add to one function in one round";
    InlineModuleGrowth "inline-module-growth" {_ => 8_000_000}
        "How many HIR nodes `inline` requests without `must` may add to one module";
    MustInlineGrowth "must-inline-growth" {_ => 1_000_000}
        "How many HIR nodes `must(inline)` may add to one function";
    SpecializeGrowth "specialize-growth" {_ => 1_000_000}
        "How many HIR nodes the clones made for `specialize` may hold, and those for `must(specialize)` again";
    SplitPieces "sroa-pieces" {Oz => 4, O0 | O1 | O2 | O3 | Ofast => 24}
        "The most loads and stores that one copy of a stack object is split into";
    ThreadSize "thread-size" {Oz => 1, O0 | O1 | O2 | O3 | Ofast => 6}
        "The largest block, in instructions, that is copied to bypass its branch";
    UnrollSize "unroll-size" {O0 | O1 | Oz | O2 => 200, O3 | Ofast => 400}
        "How many instructions `unroll-small` may add for one loop";
    PartSize "part-size" {O0 => 40_000, O1 | O2 => 10_000, O3 | Ofast | Oz => 0}
        "The most instructions in one of the parts that the system compiler builds at once, or 0 for a single part";
    RotateSize "rotate-size" {O0 | O1 | Oz | O2 | O3 | Ofast => 16}
        "The largest loop test, in instructions, that is copied to rotate its loop";
    Registers "registers" {_ => 32}
        "The most registers of each kind that machine code keeps values in; a test may lower it to 4, to force spills";
    LiveRanges "live-ranges" {_ => 64}
        "For each instruction, how many blocks values are followed through before the rest are left in the frame";
}
