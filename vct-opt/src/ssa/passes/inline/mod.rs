//! Replaces calls with the bodies of their callees.
//!
//! Callees are finished before their callers start, so what is copied is already optimised and its own calls have
//! been judged. Only those of a small wrapper that lands in a loop are judged again, to a fixed depth, which is why
//! inlining ends. A callee is first run on the call's constant arguments, so that only the part that would survive is
//! counted and copied.

mod cost;
mod deferral;
mod foresee;
mod splice;

pub use cost::{can_be_inlined, cost_of_body, cost_of_dead_ends};
pub use deferral::{can_be_forced, leaves_inlining_to_c};
use vct_ir::config::Budget;
use vct_ir::support::table::{Id, IdSet, List};
use vct_ir::vir::{Block, BranchHint, CallFlags, Facts, Op, SymbolId, Value};

use super::{Changed, questions};
use crate::ssa::analysis::{Analyses, Summary, World};
use crate::ssa::graph::Graph;
use crate::ssa::remarks::Remarks;

/// The calls in a callee of at most this size are taken to be as hot as the call of it.
const LARGEST_WRAPPER: u32 = 24;
const WRAPPERS_OPENED: u8 = 2;
/// More than these go through the stack on some target, which makes a call in a loop dear.
const FEW_ARGUMENTS: usize = 6;
/// In rows as lowering leaves them, of which about half will last.
const SMALL_CALLER: usize = 64;
/// A callee's frame stays on the stack during all its caller's other calls, so only a small one is inlined.
const LARGEST_FRAME: u64 = 512;
/// In a recursion it does so once for each level.
const LARGEST_RECURRING_FRAME: u64 = 64;

/// The largest frame, in bytes, that is inlined without a request.
pub fn frame_allowance(caller_may_recur: bool) -> u64 {
    if caller_may_recur { LARGEST_RECURRING_FRAME } else { LARGEST_FRAME }
}

#[derive(Clone, Copy)]
struct Site {
    call: Value,
    is_in_loop: bool,
    /// How many inlined bodies it is inside.
    depth: u8,
    /// Whether it came with a body that has other callers, so that inlining it would not be the end of its callee.
    is_copy: bool,
}

scratch! {
    pub struct Scratch {
        calls: List<Site>,
        /// Calls that have been judged, here or in the callee that they were copied from.
        judged: IdSet<Value>,
        foresight: foresee::Foresight,
        splicer: splice::Splicer,
    }
}

/// Which calls to inline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Only those that the HIR stage has promised to inline.
    Required,
    Profitable,
}

impl Scratch {
    pub fn start_function(&mut self) {
        self.judged.clear();
    }
}

/// It leaves `Forward` operands.
pub fn inline_calls(
    graph: &mut Graph,
    analyses: &mut Analyses,
    world: &World<'_>,
    remarks: &mut Remarks,
    scope: Scope,
    scratch: &mut Scratch,
) -> Changed {
    let Scratch { calls, judged, foresight, splicer } = scratch;
    analyses.prune(graph);
    let is_new =
        |graph: &Graph, value| graph.op(value) == Op::Call && graph.callee(value).is_some() && !judged.contains(value);
    if !graph.values().any(|value| is_new(graph, value)) {
        return Changed::No;
    }
    calls.clear();
    for &block in analyses.order(graph).reverse_postorder() {
        calls.extend(graph.rows_of(block).filter(|&value| is_new(graph, value)).map(|call| Site {
            call,
            is_in_loop: false,
            depth: 0,
            is_copy: false,
        }));
    }
    if scope == Scope::Profitable && analyses.order(graph).has_cycle() {
        let (_, loops) = analyses.loops(graph);
        calls.iter_mut().for_each(|site| site.is_in_loop = loops.innermost(graph.block_of(site.call)).is_some());
    }
    let (most_rows, mut changed) =
        (graph.row_count() + world.config.budget(Budget::InlineGrowth) as usize, Changed::No);
    // A quick test in front of a slow path is worth more to its many callers than the slow path is to it.
    let stays_small = graph.row_count() <= SMALL_CALLER && world.functions.uses(world.function) > 2;
    let may_recur = world.functions.may_recur(world.function);
    // Small slots are not always shared, so in a recursion their sum is bounded too, in step with the caller's size.
    let mut frame_left = if may_recur { 2 * LARGEST_RECURRING_FRAME + graph.row_count() as u64 / 4 } else { u64::MAX };
    // The answers to the caller's own questions may depend on what it inlines.
    let defers = leaves_inlining_to_c(world.config) && !questions::has_questions(graph);
    // Last first, so that splitting a block moves each of its rows once.
    while let Some(site @ Site { call, .. }) = calls.pop() {
        judged.insert(call);
        let Some(callee) = world.exact_callee(graph, call) else { continue };
        let (origin, name) = (graph.origins[call], &world.program.symbol(callee).name);
        let (summary, is_promised) =
            (world.summary(callee), graph.heads[call].call_flags().contains(CallFlags::INLINE));
        // A call in a loop may take the share of two, within the same sum.
        let largest_frame = frame_allowance(may_recur) << u32::from(may_recur && site.is_in_loop);
        let verdict = summary.ok_or(Refusal::Unseen).and_then(|summary| {
            let allowance = match scope {
                _ if !summary.can_be_inlined && (!is_promised || cost::owns_frame(&summary.body)) => {
                    return Err(Refusal::Frame);
                }
                _ if is_promised => u32::MAX,
                Scope::Required => return Err(Refusal::Off),
                Scope::Profitable if graph.row_count() > most_rows => return Err(Refusal::Growth),
                Scope::Profitable if summary.frame_bytes > largest_frame.min(frame_left) => {
                    return Err(Refusal::Stack { bytes: summary.frame_bytes });
                }
                Scope::Profitable => allowance(graph, world, site, callee, summary, stays_small)?,
            };
            let fits = foresight.fits(graph, call, summary, allowance);
            fits.then_some(summary).ok_or(Refusal::Size { cost: summary.cost, allowance })
        });
        match verdict {
            Ok(summary) if defers && deferral::can_wait(graph, world, call, callee, summary) => {
                remarks.note(origin, || format!("left `{name}` for the C compiler to inline, because of `-g`"));
            }
            Ok(summary) => {
                remarks.note(origin, || format!("inlined `{name}`, of size {}", summary.cost));
                frame_left = frame_left.saturating_sub(summary.frame_bytes);
                graph.may_assume |= summary.settled.is_some();
                let first_copy = graph.row_count();
                splicer.splice(graph, world, call, &summary.body, foresight);
                if world.config.debug_info() {
                    // The rows that only join the copy to the caller have the call's own origin.
                    for copy in Value::range(graph.row_count()).skip(first_copy) {
                        if graph.origins[copy] != origin {
                            graph.rows.origins[copy] = world.inlinings.origin_of_copy(graph.origins[copy], origin);
                        }
                    }
                }
                // A call that has only now become direct has not been judged.
                splicer.direct_calls().iter().for_each(|&call| _ = judged.insert(call));
                if site.is_in_loop && site.depth < WRAPPERS_OPENED && summary.cost <= LARGEST_WRAPPER {
                    let inner = splicer.direct_calls().iter().filter(|&&call| graph.callee(call) != Some(callee));
                    let is_copy = site.is_copy || !world.functions.has_one_use(callee);
                    calls.extend(inner.map(|&call| Site { call, depth: site.depth + 1, is_copy, ..site }));
                }
                changed = Changed::Yes;
            }
            Err(Refusal::Off) => {}
            Err(Refusal::Unseen) if !world.functions.is_scheduled(callee) => {}
            Err(refusal) => remarks.note(origin, || format!("did not inline `{name}`: {}", refusal.reason())),
        }
    }
    if changed.is_yes() {
        graph.note_address_flow();
    }
    changed
}

/// Why a call stays.
enum Refusal {
    Off,
    Unseen,
    Frame,
    Forbidden,
    Features,
    Safeguards,
    Growth,
    Stack { bytes: u64 },
    Size { cost: u32, allowance: u32 },
}

impl Refusal {
    fn reason(&self) -> String {
        match self {
            Refusal::Off => "`-finline` is off",
            Refusal::Unseen => "it is weak, or in a cycle of calls with its caller",
            Refusal::Frame => "it needs a frame of its own",
            Refusal::Forbidden => "it is `no_inline`",
            Refusal::Features => "it may use processor features that its caller may not",
            Refusal::Safeguards => "it has safeguards that its caller lacks",
            Refusal::Growth => "its caller has reached `-finline-growth`",
            Refusal::Stack { bytes } => return format!("it would add {bytes} bytes to its caller's frame"),
            Refusal::Size { cost, allowance } => {
                return format!("its size is {cost}, and this call allows {allowance}");
            }
        }
        .to_owned()
    }
}

/// The largest cost at which a call is inlined.
fn allowance(
    graph: &Graph,
    world: &World<'_>,
    Site { call, is_in_loop, is_copy, .. }: Site,
    callee: SymbolId,
    summary: &Summary,
    stays_small: bool,
) -> Result<u32, Refusal> {
    let (flags, facts) = (graph.heads[call].call_flags(), world.program.symbol(callee).facts);
    let budget = |budget| world.config.budget(budget).min(1 << 24) as u32;
    if flags.contains(CallFlags::NO_INLINE) || facts.contains(Facts::NO_INLINE) {
        return Err(Refusal::Forbidden);
    } else if !has_features_for(world, callee) {
        return Err(Refusal::Features);
    } else if !world.safeguards_of(world.function).contains(world.safeguards_of(callee)) {
        return Err(Refusal::Safeguards);
    }
    // The HIR stage has not promised this call: it was indirect then, or the request was declined, perhaps for a
    // size that constant arguments take most of away.
    if facts.contains(Facts::INLINE) {
        return Ok(budget(Budget::InlineGrowth));
    }
    let (least, most) = (budget(Budget::InlineThreshold), budget(Budget::InlineHot));
    let threshold = match () {
        _ if flags.contains(CallFlags::COLD) || facts.contains(Facts::COLD) => least.min(2),
        _ if is_cold_block(graph, graph.block_of(call)) => least.min(2),
        _ if stays_small && graph.block_of(call) != Block::ENTRY && !is_in_loop => {
            if facts.contains(Facts::INLINE_HINT) { most.max(2 * least) } else { 2 * least }
        }
        _ if !is_copy && world.functions.has_one_use(callee) => {
            let is_dear = is_in_loop && graph.operands(call).len() - 1 > FEW_ARGUMENTS;
            least.max(most) + budget(Budget::InlineOnlyCall) * if is_dear { 3 } else { 1 }
        }
        _ if facts.contains(Facts::INLINE_HINT) => least.max(most) * 3 / 2,
        // Only inlining can answer a callee's open questions, and a check of a buffer's size may depend on one.
        _ if is_in_loop || summary.has_questions => least.max(most),
        // What only reads tends to fold into its caller, which no longer has to keep registers across a call.
        _ if summary.effects.facts.contains(Facts::NO_WRITE) => least.max(most * 2 / 3),
        _ => least.max(most.min(budget(Budget::InlineCopies) / world.functions.uses(callee).max(1))),
    };
    let is_eager = threshold >= most && most > least && (is_in_loop || facts.contains(Facts::INLINE_HINT));
    let discount = if is_eager { summary.dead_end_cost * 3 / 4 } else { 0 };
    Ok(threshold + discount.min(threshold) + cost::cost_of_call(graph.operands(call).len()))
}

fn is_cold_block(graph: &Graph, block: Block) -> bool {
    let is_unlikely = |edge: &vct_ir::vir::Link| {
        let branch = graph.row(graph.terminator(edge.block));
        branch.op() == Op::Branch
            && branch.hint().contains(if edge.index == 0 { BranchHint::UNLIKELY } else { BranchHint::LIKELY })
    };
    graph.op(graph.terminator(block)) == Op::Unreachable
        || matches!(graph.predecessors(block), [edge] if is_unlikely(edge))
}

/// Whether the caller may use every processor feature that the callee may.
fn has_features_for(world: &World<'_>, callee: SymbolId) -> bool {
    let present = || world.program.features(world.function);
    world.program.features(callee).is_none_or(|needed| present().is_some_and(|present| present.covers(needed)))
}
