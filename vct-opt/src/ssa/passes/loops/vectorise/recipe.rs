//! The vector operations that stand for a loop's rounds: how many rounds they do at once, and whether that pays.

use smallvec::SmallVec;
use vct_ir::support::table::Id;
use vct_ir::vir::{Op, Row, Ty, Value};

use super::Obstacle;
use super::maker::Maker;
use super::survey::{Access, Survey};
use crate::ssa::analysis::{Evolution, Evolutions};
use crate::ssa::graph::Graph;
use crate::ssa::passes::vector_costs::{Uniformity, VectorUnit};

/// The counter, its test and the branch.
const LOOP_COST: u32 = 2;
/// A vector round that costs no more than this is done on twice as many lanes, which hides its latency.
const LARGEST_DOUBLED: u32 = 18;
const MOST_LANES: u32 = 32;
/// For one value.
const MOST_REGISTERS: u32 = 4;
/// From this many lanes, a second loop with a quarter of them takes on most of the rounds that are left over.
const LANES_FOR_SECOND_LOOP: u32 = 16;

vct_ir::id! { pub struct NodeId; }

pub enum Kind {
    /// The low bits of an invariant, in every lane.
    Splat(Value),
    Constant(u64),
    /// The low bits of a linear value with this step, for successive rounds.
    Series(Value, i64),
    /// Of the access with this place in the survey.
    Load(usize),
    /// The same, of its one operand, or of one for each field of a record.
    Store(usize),
    /// The carried value with this place in the survey, as the last vector round has left it.
    Carried(usize),
    /// The last lane of its first operand, and then the lanes of its second.
    Lagging,
    /// The row's own operands are ignored.
    Operation(Row),
}

pub struct Node {
    pub kind: Kind,
    /// Of one lane.
    pub ty: Ty,
    pub operands: SmallVec<[NodeId; 4]>,
    pub is_invariant: bool,
    pub is_needed: bool,
}

pub struct Recipe {
    /// Each comes after its operands, and the accesses are in their order.
    pub nodes: Vec<Node>,
    /// By carried value: what a vector round leaves for the next.
    pub handed_on: SmallVec<[NodeId; 2]>,
    pub lanes: u32,
}

impl Recipe {
    pub fn of(graph: &Graph, survey: &Survey, evolutions: &Evolutions, unit: VectorUnit) -> Result<Recipe, Obstacle> {
        let (mut nodes, handed_on) =
            Maker::make(graph, survey, evolutions).ok_or("it does something that has no vector form")?;
        handed_on.iter().for_each(|id| nodes[id.index()].is_needed = true);
        for index in (0..nodes.len()).rev() {
            if nodes[index].is_needed {
                nodes[index].operands.clone().iter().for_each(|id| nodes[id.index()].is_needed = true);
            }
        }
        let moving = nodes.iter().filter(|node| node.is_needed && !node.is_invariant);
        let widest = moving.clone().map(|node| node.ty.bits().max(8)).max().ok_or("it has nothing to do")?;
        let accessed = moving.filter(|node| matches!(node.kind, Kind::Load(_) | Kind::Store(_)));
        let narrowest = accessed.map(|node| node.ty.bits()).min().unwrap_or(widest);
        let most = MOST_LANES.min(MOST_REGISTERS * unit.bits() / widest);
        let mut recipe = Recipe { nodes, handed_on, lanes: most.min(unit.bits() / narrowest) };
        if recipe.cost(graph, survey, unit) <= LARGEST_DOUBLED {
            recipe.lanes = most.min(2 * recipe.lanes);
        }
        let is_counted = |&value: &Value| {
            evolutions.of(value) != Evolution::Invariant
                && !matches!(graph.op(value), Op::Phi | Op::Offset | Op::Index | Op::Jump)
        };
        // The comparison of an exit is one instruction with its branch.
        let scalar: u32 = survey.rows(graph).filter(is_counted).map(|value| unit.scalar_cost(graph.op(value))).sum();
        let scalar = scalar.saturating_sub(survey.exits.len() as u32);
        let pays = 10 * (recipe.cost(graph, survey, unit) + LOOP_COST) <= 9 * scalar * recipe.lanes;
        pays.then_some(recipe).ok_or("vectors would not be quicker")
    }

    /// The lanes of each vector loop, in order.
    pub fn loops(&self) -> impl Iterator<Item = u32> + use<> {
        [self.lanes].into_iter().chain((self.lanes >= LANES_FOR_SECOND_LOOP).then_some(self.lanes / 4))
    }

    fn cost(&self, graph: &Graph, survey: &Survey, unit: VectorUnit) -> u32 {
        let of_node = |node: &Node| {
            let registers = unit.registers(node.ty, self.lanes);
            match node.kind {
                Kind::Splat(_) | Kind::Constant(_) | Kind::Carried(_) => 0,
                Kind::Series(..) => registers,
                Kind::Lagging => 3 * registers,
                Kind::Load(index) | Kind::Store(index) => match survey.accesses[index] {
                    Access { step, size, .. } if step == i64::from(size) => registers,
                    Access { step, size, .. } if -step == i64::from(size) => {
                        registers * (1 + unit.reversal_cost(node.ty))
                    }
                    Access { field: Some(field), is_store: true, .. } => {
                        2 * field.count * field.count.ilog2() * registers
                    }
                    Access { field: Some(field), .. } => {
                        registers * (1 + (field.count - 1) * unit.picking_cost(node.ty))
                    }
                    _ => 3 * self.lanes,
                },
                Kind::Operation(row) => {
                    let [first, last] = [0, node.operands.len() - 1].map(|it| &self.nodes[node.operands[it].index()]);
                    let uniformity = match last.kind {
                        Kind::Constant(bits) => Uniformity::Constant(bits),
                        Kind::Splat(value) => graph.constant_bits(value).map_or(Uniformity::Same, Uniformity::Constant),
                        _ => Uniformity::Differs,
                    };
                    let is_short = |id: &NodeId| {
                        let factor = &self.nodes[id.index()];
                        matches!(factor.kind, Kind::Operation(row) if row.op() == Op::SExt)
                            && self.nodes[factor.operands[0].index()].ty == Ty::I16
                    };
                    if row.op() == Op::Mul && first.ty == Ty::I32 && node.operands.iter().all(is_short) {
                        return registers;
                    }
                    unit.cost(row, last.ty, uniformity, self.lanes)
                }
            }
        };
        self.nodes.iter().filter(|node| node.is_needed && !node.is_invariant).map(of_node).sum()
    }
}
