//! Works out and stores neighbouring values as one vector, in straight-line code.
//!
//! A *bundle* is one scalar for each lane. The first is what a run of stores to adjacent addresses writes. From there the
//! search goes up through bundles that all have one opcode, and ends at adjacent loads, at constants, or at scalars that have
//! to be gathered. The stores all move down to the last, and the loads of a bundle likewise, so what they pass must not touch
//! their bytes. The method is Larsen and Amarasinghe's, grown from the stores as Rosen, Nuzman and Zaks do.

use smallvec::SmallVec;
use vct_ir::support::table::{Column, Id, List, sort_by_key};
use vct_ir::vir::{Access, AliasClass, Block, Facts, Op, Operands, Promises, Properties, Row, Ty, Value};

use super::Changed;
use super::vector_costs::{Uniformity, VectorUnit, is_lane_type, is_lanewise};
use crate::ssa::analysis::{Aliasing, Analyses, Base, Location, SlotEscapes, World, split_offset};
use crate::ssa::form::Frozen;
use crate::ssa::graph::Graph;
use crate::ssa::remarks::Remarks;

/// How many rows may lie between the first and the last access of a bundle.
const WIDEST_SPREAD: usize = 160;
const MOST_BUNDLES: usize = 24;
/// The stores of a block are sorted in batches of this many.
const MOST_STORES: usize = 64;
/// Fewer units than this are not worth the wait of a wide load for narrow stores just before it.
const LEAST_GAIN: i32 = 3;

type Bundle = SmallVec<[Value; 8]>;

#[derive(Clone, Copy)]
struct Store {
    row: Value,
    base: Base,
    offset: i64,
    ty: Ty,
}

scratch! {
    pub struct Scratch {
        stores: List<Store>,
        /// By value, up to two. It is counted when the first run needs it.
        uses: Column<Value, u8>,
    }
}

enum Node {
    /// Of constants, of one scalar, or of any.
    Built(Bundle),
    /// With the last of them.
    Loaded(Bundle, Value),
    Operation(Row, SmallVec<[usize; 3]>),
}

struct Tree<'a> {
    graph: &'a Graph,
    aliasing: Aliasing<'a>,
    unit: VectorUnit,
    uses: &'a Column<Value, u8>,
    stores: &'a [Value],
    /// Each comes after its operands.
    nodes: Vec<Node>,
    gain: i32,
}

pub fn vectorise_blocks(
    graph: &mut Graph,
    analyses: &mut Analyses,
    escapes: &mut SlotEscapes,
    world: &World<'_>,
    remarks: &mut Remarks,
    frozen: &mut Frozen,
    scratch: &mut Scratch,
) -> Changed {
    let mut changed = Changed::No;
    if world.program.symbol(world.function).facts.contains(Facts::COLD) {
        return changed;
    }
    scratch.uses.clear();
    for run in find_runs(graph, &mut scratch.stores) {
        if scratch.uses.is_empty() {
            analyses.prune(graph);
            count_uses(graph, &mut scratch.uses);
        }
        let (aliasing, unit) = (Aliasing { world, escapes: escapes.of(graph, analyses, world) }, VectorUnit::of(world));
        let mut rest = &run[..];
        while rest.len() >= 2 && graph.op(rest[0]) == Op::Store {
            let most = rest.len().min((unit.bits() / graph.ty(graph.operand(rest[0], 1)).bits()) as usize);
            let mut widths = std::iter::successors(Some(1 << most.ilog2()), |&lanes| (lanes > 2).then_some(lanes / 2));
            let grown = widths.find_map(|lanes| {
                let tree = Tree {
                    graph,
                    aliasing,
                    unit,
                    uses: &scratch.uses,
                    stores: &rest[..lanes],
                    nodes: Vec::new(),
                    gain: 0,
                };
                tree.grow().map(|(nodes, last)| (nodes, last, lanes))
            });
            let lanes = grown.map_or(1, |(nodes, last, lanes)| {
                remarks.note(graph.origins[last], || format!("made {lanes} stores into one of a vector"));
                frozen.keep_for_callers(graph);
                write(graph, &nodes, &rest[..lanes], last);
                changed = Changed::Yes;
                lanes
            });
            rest = &rest[lanes..];
        }
    }
    changed
}

/// The runs of stores of one type to adjacent addresses, each within a block and in order of address.
fn find_runs(graph: &Graph, stores: &mut List<Store>) -> Vec<Bundle> {
    let mut runs = Vec::new();
    let mut flush = |stores: &mut List<Store>| {
        let is_next = |one: &Store, next: &Store| {
            (one.base, one.ty, one.offset.wrapping_add(one.ty.store_size().into())) == (next.base, next.ty, next.offset)
        };
        if stores.iter().any(|one| stores.iter().any(|next| is_next(one, next))) {
            let rank = |base| match base {
                Base::Value(value) => (0, value.index()),
                Base::Symbol(symbol) => (1, symbol.index()),
            };
            sort_by_key(stores, |store| (rank(store.base), store.ty, store.offset));
            let adjacent = stores.chunk_by(is_next).filter(|run| run.len() >= 2);
            runs.extend(adjacent.map(|run| run.iter().map(|store| store.row).collect()));
        }
        stores.clear();
    };
    for block in Block::range(graph.block_count()) {
        for value in graph.rows_of(block) {
            match graph.op(value) {
                Op::Store if !graph.heads[value].is_volatile() && is_lane_type(graph.ty(graph.operand(value, 1))) => {
                    let (base, offset) = split_offset(graph, graph.operand(value, 0));
                    stores.push(Store { row: value, base, offset, ty: graph.ty(graph.operand(value, 1)) });
                    if stores.len() == MOST_STORES {
                        flush(stores);
                    }
                }
                op if op.has(Properties::EFFECT) && stores.len() == 1 => stores.clear(),
                op if op.has(Properties::EFFECT) && !stores.is_empty() => flush(stores),
                _ => {}
            }
        }
    }
    runs
}

fn count_uses(graph: &Graph, uses: &mut Column<Value, u8>) {
    uses.reset(graph.row_count(), 0);
    for value in graph.values().filter(|&value| graph.heads[value].is_placed()) {
        graph.operands(value).iter().for_each(|&operand| uses[operand] = uses[operand].min(1) + 1);
    }
}

impl Tree<'_> {
    /// Returns the nodes, of which the last is what is stored, and the last of the stores.
    fn grow(mut self) -> Option<(Vec<Node>, Value)> {
        let values: Bundle = self.stores.iter().map(|&store| self.graph.operand(store, 1)).collect();
        self.gain = self.stores.len() as i32 - 1;
        self.bundle(values, true);
        let is_wide = self.stores.len() as u32 * self.graph.ty(self.graph.operand(self.stores[0], 1)).bits() >= 32;
        (self.gain >= LEAST_GAIN && is_wide).then_some(())?;
        let last = self.last_of(self.stores)?;
        Some((self.nodes, last))
    }

    /// The last of some accesses, if the others can wait for it.
    fn last_of(&self, accesses: &[Value]) -> Option<Value> {
        let (graph, block) = (self.graph, self.graph.block_of(self.stores[0]));
        accesses.iter().all(|&access| graph.block_of(access) == block).then_some(())?;
        let earlier = std::iter::successors(Some(accesses[0]), |&row| graph.previous(row).some());
        let first = earlier.take(WIDEST_SPREAD).filter(|row| accesses.contains(row)).last()?;
        let (mut waiting, is_store) = (SmallVec::<[Location; 8]>::new(), graph.op(first) == Op::Store);
        for row in std::iter::successors(Some(first), |&row| graph.next(row).some()).take(WIDEST_SPREAD) {
            let op = graph.op(row);
            if accesses.contains(&row) {
                waiting.push(Location::of_access(graph, graph.row(row)));
                if waiting.len() == accesses.len() {
                    return Some(row);
                }
            } else if op.has(Properties::EFFECT) && op != Op::Store
                || matches!(op, Op::Load | Op::Store) && graph.heads[row].is_volatile()
            {
                return None;
            } else if op == Op::Store && !self.stores.contains(&row) || op == Op::Load && is_store {
                let touched = Location::of_access(graph, graph.row(row));
                waiting.iter().all(|place| !self.aliasing.may_overlap(graph, place, &touched)).then_some(())?;
            }
        }
        None
    }

    /// `is_alone` is whether the bundles that use this one will be gone, with nothing else to use their scalars.
    fn bundle(&mut self, values: Bundle, is_alone: bool) -> usize {
        let (graph, lanes) = (self.graph, values.len() as i32);
        let is_alone = is_alone && values.iter().all(|&value| self.uses.get(value) == Some(&1));
        let is_splat = values.iter().all(|&value| value == values[0]);
        let is_uniform = !is_splat
            && self.nodes.len() < MOST_BUNDLES
            && values.iter().all(|&it| graph.op(it) == graph.op(values[0]));
        let node =
            is_uniform.then(|| self.loads(&values, is_alone).or_else(|| self.operation(&values, is_alone))).flatten();
        let node = node.unwrap_or_else(|| {
            self.gain -= match values.iter().filter(|&&value| graph.op(value) != Op::Const).count() {
                0 => i32::from(!is_splat || graph.constant_bits(values[0]) != Some(0)),
                _ if is_splat => 2,
                _ => 2 * lanes - 1,
            };
            Node::Built(values)
        });
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn loads(&mut self, values: &Bundle, is_alone: bool) -> Option<Node> {
        let graph = self.graph;
        let first = Some(graph.row(values[0])).filter(|row| row.op() == Op::Load)?;
        let ((base, offset), size) = (split_offset(graph, first.operand(0)), i64::from(first.ty().store_size()));
        let is_in_place = |(lane, &value): (i64, &Value)| {
            !graph.heads[value].is_volatile()
                && split_offset(graph, graph.operand(value, 0)) == (base, offset.wrapping_add(lane * size))
        };
        (is_lane_type(first.ty()) && (0..).zip(values).all(is_in_place)).then_some(())?;
        let last = self.last_of(values)?;
        self.gain += if is_alone { values.len() as i32 } else { 0 }
            - self.unit.registers(first.ty(), values.len() as u32) as i32;
        Some(Node::Loaded(values.clone(), last))
    }

    fn operation(&mut self, values: &Bundle, is_alone: bool) -> Option<Node> {
        let (graph, first) = (self.graph, self.graph.row(values[0]));
        let (op, lanes) = (first.op(), values.len() as u32);
        let Operands::Fixed(count) = op.operands() else { return None };
        let is_fit = |ty| is_lane_type(ty) || ty == Ty::BOOL;
        let types = |row: Row| (0..count.into()).map(move |index| graph.ty(row.operand(index)));
        let is_alike = |&value: &Value| {
            let row = graph.row(value);
            types(row).eq(types(first))
                && (!matches!(op, Op::Compare | Op::FCompare) || row.predicate() == first.predicate())
        };
        (is_lanewise(op)
            && !op.has(Properties::TRAPS)
            && is_fit(first.ty())
            && types(first).all(is_fit)
            && values.iter().all(is_alike))
        .then_some(())?;
        // The operands of a row that commutes are put the way round that matches the first lane's.
        let rows = values.iter().map(|&value| {
            let row = graph.row(value);
            let likeness =
                |row: Row| (0..2).map(|index| self.likeness(first.operand(index), row.operand(index))).sum::<u32>();
            if op.has(Properties::COMMUTES) && likeness(row.commuted()) > likeness(row) { row.commuted() } else { row }
        });
        let rows: SmallVec<[Row; 8]> = rows.collect();
        let last = usize::from(count) - 1;
        let is_uniform = rows.iter().all(|row| row.operand(last) == first.operand(last));
        let uniformity = match graph.constant_bits(first.operand(last)) {
            _ if !is_uniform => Uniformity::Differs,
            bits => bits.map_or(Uniformity::Same, Uniformity::Constant),
        };
        let saved = if is_alone { lanes * self.unit.scalar_cost(op) } else { 0 };
        self.gain += saved as i32 - self.unit.cost(first, graph.ty(first.operand(last)), uniformity, lanes) as i32;
        let operands =
            (0..count.into()).map(|index| self.bundle(rows.iter().map(|row| row.operand(index)).collect(), is_alone));
        let operands = operands.collect();
        let promises = rows.iter().fold(Promises::FAST_MATH, |all, row| all & row.promises());
        Some(Node::Operation(first.without_flags().with_flags(promises), operands))
    }

    fn likeness(&self, one: Value, other: Value) -> u32 {
        let base = |load| split_offset(self.graph, self.graph.operand(load, 0)).0;
        match (self.graph.op(one), self.graph.op(other)) {
            _ if one == other => 3,
            (Op::Load, Op::Load) if base(one) == base(other) => 2,
            (op, other) => (op == other).into(),
        }
    }
}

/// What a vector of these accesses, of which the first is the lowest, may claim.
fn joint_access(graph: &Graph, accesses: &[Value]) -> Access {
    let first = graph.row(accesses[0]).access();
    let is_one_class = accesses.iter().all(|&access| graph.row(access).access().class() == first.class());
    Access::new(first.align(), if is_one_class { first.class() } else { AliasClass::ANY })
}

fn write(graph: &mut Graph, nodes: &[Node], stores: &[Value], last: Value) {
    let (lanes, mut made) = (stores.len() as u32, Vec::<Value>::new());
    graph.origin = graph.origins[last];
    for node in nodes {
        let (row, before) = match node {
            Node::Built(values) => (graph.pooled(Op::BuildVector, graph.ty(values[0]).with_lanes(lanes), values), last),
            Node::Loaded(loads, latest) => {
                let (ty, address) = (graph.ty(loads[0]).with_lanes(lanes), graph.operand(loads[0], 0));
                (Row::load(ty, address, joint_access(graph, loads)), *latest)
            }
            Node::Operation(row, operands) => {
                let mut row =
                    operands.iter().enumerate().fold(*row, |row, (index, &node)| row.with_operand(index, made[node]));
                row.head.ty = row.ty().with_lanes(lanes);
                (row, last)
            }
        };
        made.push(graph.insert_before(before, row));
    }
    graph.insert_before(
        last,
        Row::store(graph.operand(stores[0], 0), made[made.len() - 1], joint_access(graph, stores)),
    );
    stores.iter().for_each(|&store| graph.remove(store));
}
