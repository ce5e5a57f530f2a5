//! Does several rounds of an innermost loop at once, or all of them as one fill or copy.
//!
//! The loop itself is left as it is. Before it goes code that works out how many rounds are *sure*: those in which no exit
//! is taken and no index wraps. A vector loop does as many of them as it can, and the loop then carries on from there. So
//! a bounds check needs no vector form, and one that fails does so in the loop, at the same element and after the same
//! stores as before. Where pointers may overlap, a test before the vector loop leaves all the rounds to the loop.
//!
//! | File | Job |
//! | --- | --- |
//! | `survey`, `carried`, `records` | Find the loop's counters, exits, accesses and reductions, or why it is unfit |
//! | `dependences` | Says which pairs of accesses must be tested at run time |
//! | `maker`, `integers`, `widths` | List the vector operations, at the narrowest width that will do |
//! | `recipe` | Chooses the number of lanes, and prices the list |
//! | `guards`, `vector_loop`, `emit` | Write the tests, the vector loop and what follows it |

mod carried;
mod dependences;
mod emit;
mod guards;
mod integers;
mod maker;
mod recipe;
mod records;
mod survey;
mod vector_loop;
mod widths;

use smallvec::SmallVec;
use vct_ir::support::table::{Id, StampedMap};
use vct_ir::vir::{Block, Facts, Op, Value};

use self::dependences::Overlap;
use self::recipe::Recipe;
use self::survey::Survey;
use crate::ssa::analysis::{Aliasing, Analyses, Dominators, Evolution, Evolutions, Loop, Loops, SlotEscapes, World};
use crate::ssa::form::Frozen;
use crate::ssa::graph::Graph;
use crate::ssa::passes::Changed;
use crate::ssa::passes::vector_costs::VectorUnit;
use crate::ssa::remarks::Remarks;

/// Fewer rounds than this are quicker in the loop than in a call.
const FEWEST_FOR_CALL: u32 = 16;

scratch! {
    pub struct Scratch {
        evolutions: Evolutions,
        /// By row of a chosen loop: its plan.
        owners: StampedMap<Value, u32>,
        /// By row of a chosen loop: what stands for it after the loop.
        successors: StampedMap<Value, Value>,
    }
}

/// Why a loop is left alone.
type Obstacle = &'static str;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Idiom {
    /// With this byte, or with the stored value if that is one.
    Fill(Option<u8>),
    Copy,
}

enum Work {
    Vectors(Recipe),
    Idiom(Idiom),
}

struct Plan {
    this: Loop,
    survey: Survey,
    work: Work,
    overlaps: SmallVec<[Overlap; 4]>,
    /// Whether the loop may be passed over if no round is left for it.
    may_skip: bool,
    /// Its rows that are used after its latch has left it.
    results: SmallVec<[Value; 4]>,
}

impl Plan {
    /// The fewest rounds that the new code takes on.
    fn rounds(&self) -> u32 {
        match &self.work {
            Work::Vectors(recipe) => recipe.loops().fold(recipe.lanes, u32::min),
            Work::Idiom(_) => FEWEST_FOR_CALL,
        }
    }
}

pub fn vectorise_loops(
    graph: &mut Graph,
    analyses: &mut Analyses,
    escapes: &mut SlotEscapes,
    world: &World<'_>,
    remarks: &mut Remarks,
    frozen: &mut Frozen,
    scratch: &mut Scratch,
) -> Changed {
    if !analyses.prune(graph).has_cycle() || world.program.symbol(world.function).facts.contains(Facts::COLD) {
        return Changed::No;
    }
    let aliasing = Aliasing { world, escapes: escapes.of(graph, analyses, world) };
    let ((dominators, loops), mut plans) = (analyses.loops(graph), Vec::new());
    for this in loops.all().filter(|&this| !loops.has_inner_loop(this)) {
        let planned = plan(graph, dominators, loops, this, aliasing, &mut scratch.evolutions);
        remarks.note(graph.origins[graph.terminator(loops.header(this))], || match &planned {
            Ok(Plan { work: Work::Idiom(Idiom::Copy), .. }) => "made a loop into a copy".to_owned(),
            Ok(Plan { work: Work::Idiom(Idiom::Fill(_)), .. }) => "made a loop into a fill".to_owned(),
            Ok(Plan { work: Work::Vectors(recipe), .. }) => {
                format!("vectorised a loop, {} rounds at a time", recipe.lanes)
            }
            Err(obstacle) => format!("did not vectorise a loop: {obstacle}"),
        });
        plans.extend(planned);
    }
    if plans.is_empty() {
        return Changed::No;
    }
    frozen.keep_for_callers(graph);
    scratch.find_results(graph, dominators, loops, &mut plans);
    scratch.successors.clear();
    plans.iter().for_each(|plan| emit::write(graph, &world.program.pools, plan, &mut scratch.successors));
    scratch.redirect_results(graph, loops, &plans);
    graph.note_address_flow();
    Changed::Yes
}

fn plan(
    graph: &Graph,
    dominators: &Dominators,
    loops: &Loops,
    this: Loop,
    aliasing: Aliasing,
    evolutions: &mut Evolutions,
) -> Result<Plan, Obstacle> {
    let survey = Survey::of(graph, dominators, loops, this, evolutions)?;
    let may_call = !aliasing.world.program.forbids_builtins(aliasing.world.function);
    let (work, lanes) = match idiom(graph, &survey, evolutions).filter(|_| may_call) {
        Some(idiom) => (Work::Idiom(idiom), None),
        None => {
            let recipe = Recipe::of(graph, &survey, evolutions, VectorUnit::of(aliasing.world))?;
            let lanes = recipe.lanes;
            (Work::Vectors(recipe), Some(lanes))
        }
    };
    let overlaps = dependences::find(graph, &survey, aliasing, lanes)?;
    let may_skip = survey.exits.last().is_some_and(|exit| exit.block == survey.latch);
    Ok(Plan { this, survey, work, overlaps, may_skip, results: SmallVec::new() })
}

fn idiom(graph: &Graph, survey: &Survey, evolutions: &Evolutions) -> Option<Idiom> {
    let moving: SmallVec<[_; 4]> = survey.accesses.iter().filter(|access| access.step != 0).collect();
    let (&store, loads) = moving.split_last().filter(|(store, _)| store.is_store && survey.carried.is_empty())?;
    let value = graph.operand(store.row, 1);
    match (loads, graph.constant_bits(value)) {
        _ if store.step != i64::from(store.size) => None,
        ([], Some(bits)) => {
            let bytes = &bits.to_le_bytes()[..store.size as usize];
            bytes.iter().all(|&byte| byte == bytes[0]).then_some(Idiom::Fill(Some(bytes[0])))
        }
        ([], None) => (store.size == 1 && evolutions.of(value) == Evolution::Invariant).then_some(Idiom::Fill(None)),
        ([load], _) => (load.row == value && load.step == store.step).then_some(Idiom::Copy),
        _ => None,
    }
}

impl Scratch {
    /// Calls `visit` with each use, outside its own loop, of a row of a chosen loop: the plan, the user and the operand's index.
    fn for_each_outside_use(
        &self,
        graph: &mut Graph,
        is_inside: impl Fn(usize, Block) -> bool,
        mut visit: impl FnMut(&mut Graph, usize, Value, usize),
    ) {
        let (mut next, in_no_loop) = (0, graph.terminator(Block::ENTRY));
        while let Some(user) = graph.find_user(next, in_no_loop, |operand| self.owners.contains(operand)) {
            next = user.index() + 1;
            for index in 0..graph.operands(user).len() {
                let owner = self.owners.get(graph.operands(user)[index]).map(|owner| owner as usize);
                if let Some(owner) = owner.filter(|&owner| !is_inside(owner, graph.block_of(user))) {
                    visit(graph, owner, user, index);
                }
            }
        }
    }

    /// A loop can be passed over only if all that it leaves behind can be had without it.
    fn find_results(&mut self, graph: &mut Graph, dominators: &Dominators, loops: &Loops, plans: &mut [Plan]) {
        self.owners.clear();
        for (index, plan) in plans.iter().enumerate().filter(|(_, plan)| plan.may_skip) {
            let rows = loops.blocks(plan.this).iter().flat_map(|&block| graph.rows_of(block));
            rows.for_each(|row| _ = self.owners.insert(row, index as u32));
        }
        let chosen: Vec<_> = plans.iter().map(|plan| plan.this).collect();
        self.for_each_outside_use(
            graph,
            |plan, block| loops.contains(chosen[plan], block),
            |graph, plan, user, index| {
                let (plan, value, block) = (&mut plans[plan], graph.operands(user)[index], graph.block_of(user));
                let from = if graph.op(user) == Op::Phi { graph.predecessors(block)[index].block } else { block };
                let (survey, sides) = (&plan.survey, &plan.survey.exits[..plan.survey.exits.len() - 1]);
                let is_behind = |exit: &survey::Exit| {
                    let target = graph.successors(exit.block)[1 - exit.stay].block;
                    from == exit.block || graph.predecessors(target).len() == 1 && dominators.dominates(target, from)
                };
                if sides.iter().any(is_behind) {
                    return;
                }
                let is_known = survey.scalars.iter().any(|scalar| scalar.row == value)
                    || survey.counters.iter().any(|counter| counter.recurrence.phi == value)
                    || survey.carried.iter().any(|carried| carried.recurrence.next == value);
                plan.may_skip &= is_known && (sides.is_empty() || from == survey.latch);
                if !plan.results.contains(&value) {
                    plan.results.push(value);
                }
            },
        );
    }

    /// Where a loop has only its latch to leave by, everything after it sees the phis of its join.
    fn redirect_results(&self, graph: &mut Graph, loops: &Loops, plans: &[Plan]) {
        if plans.iter().all(|plan| plan.results.is_empty() || !plan.may_skip) {
            return;
        }
        let is_inside =
            |plan: usize, block| loops.contains(plans[plan].this, block) || plans[plan].survey.exits.len() > 1;
        self.for_each_outside_use(graph, is_inside, |graph, _, user, index| {
            let successor = self.successors.get(graph.operands(user)[index]);
            // A join holds nothing but these phis.
            if let Some(successor) = successor.filter(|&successor| graph.block_of(successor) != graph.block_of(user)) {
                graph.rows.operands_mut(user)[index] = successor;
            }
        });
    }
}
