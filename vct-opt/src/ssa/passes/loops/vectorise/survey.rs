//! Finds what an innermost loop is made of, or why its rounds cannot be done together.

use smallvec::SmallVec;
use vct_ir::vir::{Block, Op, Predicate, Properties, Ty, Value, sign_extend};

use super::Obstacle;
use super::carried::Carried;
use super::records::Field;
use crate::ssa::analysis::{Canonical, Counter, Dominators, Evolution, Evolutions, Loop, Loops, Terms};
use crate::ssa::graph::Graph;
use crate::ssa::passes::vector_costs::is_lane_type;

const MOST_BLOCKS: usize = 24;
const MOST_ROWS: usize = 200;
const MOST_ACCESSES: usize = 32;
/// How deep a condition of `and` and `or` is taken apart.
const DEEPEST_CONDITION: u32 = 3;

/// What a linear value is compared with.
#[derive(Clone, Copy)]
pub enum Limit {
    Value(Value),
    Bits(u64),
}

/// Something that holds in a round that goes on.
#[derive(Clone, Copy)]
pub enum Condition {
    /// An invariant bit has this value.
    Fixed(Value, bool),
    Bounded {
        value: Value,
        step: i64,
        predicate: Predicate,
        limit: Limit,
    },
}

pub struct Exit {
    pub block: Block,
    /// The successor that stays in the loop.
    pub stay: usize,
    pub conditions: SmallVec<[Condition; 1]>,
}

/// A row that can be worked out for any round, without doing the rounds before it.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub row: Value,
    /// How many exits come before it.
    pub exits_before: usize,
}

pub struct Access {
    pub row: Value,
    pub address: Value,
    pub terms: Terms,
    /// In bytes, like the size. Only a load may have none.
    pub step: i64,
    pub size: u32,
    pub is_store: bool,
    /// If whole records are moved in its place.
    pub field: Option<Field>,
    /// Its own place in the survey, or for the field of a record that is stored, the place of the last.
    pub made_at: usize,
}

impl Access {
    pub fn ty(&self, graph: &Graph) -> Ty {
        graph.ty(if self.is_store { graph.operand(self.row, 1) } else { self.row })
    }
}

pub struct Survey {
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// In order, each with whether every round that goes on runs it.
    pub blocks: SmallVec<[(Block, bool); 4]>,
    pub counters: SmallVec<[Counter; 2]>,
    pub carried: SmallVec<[Carried; 2]>,
    /// These three are in the order in which a round meets them.
    pub exits: SmallVec<[Exit; 2]>,
    pub scalars: SmallVec<[Scalar; 16]>,
    pub accesses: SmallVec<[Access; 8]>,
    /// The operands of linear extensions, which must not wrap: each with its step, and whether it is signed.
    pub narrow: SmallVec<[(Value, i64, bool); 2]>,
    /// Whether a vector round reads bytes that only the round after it shows to be there.
    pub needs_spare_round: bool,
}

impl Survey {
    pub fn of(
        graph: &Graph,
        dominators: &Dominators,
        loops: &Loops,
        this: Loop,
        evolutions: &mut Evolutions,
    ) -> Result<Survey, Obstacle> {
        let (form, members) =
            (Canonical::of(graph, loops, this).ok_or("it has several ways round")?, loops.blocks(this));
        if members.len() > MOST_BLOCKS {
            return Err("it is too long");
        }
        let (Canonical { preheader, header, latch, .. }, mut others) = (form, SmallVec::<[_; 4]>::new());
        let (blocks, counters, carried, exits, scalars, accesses, narrow, needs_spare_round) = Default::default();
        let mut survey = Survey {
            preheader,
            header,
            latch,
            blocks,
            counters,
            carried,
            exits,
            scalars,
            accesses,
            narrow,
            needs_spare_round,
        };
        evolutions.start(graph, form, |recurrence, counter| match counter {
            Some(counter) => survey.counters.push(counter),
            None => others.push(recurrence),
        });
        if survey.counters.is_empty() {
            return Err("nothing counts its rounds");
        }
        let mut rows = 0;
        for &block in members {
            let is_always = dominators.dominates(block, latch);
            survey.blocks.push((block, is_always));
            if block != header
                && graph.predecessors(block).iter().any(|it| dominators.number(it.block) >= dominators.number(block))
            {
                return Err("it holds a cycle");
            }
            for value in graph.rows_of(block).filter(|&value| block != header || graph.op(value) != Op::Phi) {
                rows += 1;
                (rows <= MOST_ROWS).then_some(()).ok_or("it is too long")?;
                let evolution = survey.add_row(graph, value, is_always, evolutions)?;
                evolutions.set(value, evolution);
            }
            match graph.successors(block).iter().position(|edge| !loops.contains(this, edge.block)) {
                None => {}
                Some(way_out) if is_always => {
                    let mut exit = Exit { block, stay: 1 - way_out, conditions: SmallVec::new() };
                    let condition = graph.operand(graph.terminator(block), 0);
                    exit.require(graph, evolutions, condition, way_out == 1, 0)
                        .ok_or("an exit depends on more than a counter")?;
                    survey.exits.push(exit);
                }
                Some(_) => return Err("only some of its rounds test an exit"),
            }
        }
        let is_bounded = |condition: &Condition| matches!(condition, Condition::Bounded { .. });
        if !survey.exits.iter().any(|exit| exit.conditions.iter().any(is_bounded)) {
            return Err("nothing counts its rounds");
        }
        survey.carried =
            others.into_iter().map(|it| Carried::of(graph, &survey, evolutions, it)).collect::<Result<_, _>>()?;
        survey.find_records(graph);
        Ok(survey)
    }

    /// In the order in which a round meets them.
    pub fn rows<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Value> + 'a {
        self.blocks.iter().flat_map(|&(block, _)| graph.rows_of(block))
    }

    fn add_row(
        &mut self,
        graph: &Graph,
        value: Value,
        is_always: bool,
        evolutions: &Evolutions,
    ) -> Result<Evolution, Obstacle> {
        let row = graph.row(value);
        let evolution = match row.op() {
            Op::Phi | Op::Jump | Op::Branch => return Ok(Evolution::Varying),
            Op::Load | Op::Store if !is_always => return Err("only some of its rounds make an access"),
            Op::Load | Op::Store => self.add_access(graph, value, evolutions)?,
            Op::Call => return Err("it makes a call"),
            // No lane may trap, even for a round that would not have come here.
            op if op.has(Properties::TRAPS) => match graph.constant_bits(row.operand(1)) {
                Some(divisor) if divisor != 0 && divisor != row.ty().mask() => Evolution::Varying,
                _ => return Err("it divides by what may be zero or minus one"),
            },
            op if op.has(Properties::PURE) && !row.ty().is_vector() => evolutions.derive(graph, value),
            _ => return Err("it does something that has no vector form"),
        };
        if let (Op::ZExt | Op::SExt, Evolution::Linear(step)) = (row.op(), evolution) {
            self.narrow.push((row.operand(0), step, row.op() == Op::SExt));
        }
        if evolution != Evolution::Varying {
            self.scalars.push(Scalar { row: value, exits_before: self.exits.len() });
        }
        Ok(evolution)
    }

    /// A load from one address counts as invariant, and the tests for overlap then make sure that it is.
    fn add_access(&mut self, graph: &Graph, value: Value, evolutions: &Evolutions) -> Result<Evolution, Obstacle> {
        let (row, is_store) = (graph.row(value), graph.op(value) == Op::Store);
        let (address, ty) = (row.operand(0), if is_store { graph.ty(row.operand(1)) } else { row.ty() });
        if row.is_volatile() || !is_lane_type(ty) {
            return Err("it makes an access that has no vector form");
        } else if self.accesses.len() == MOST_ACCESSES {
            return Err("it is too long");
        }
        // Such a load is made before those tests, so a store that it misses must not be what makes it safe.
        let may_be_stale = self.accesses.iter().any(|access| access.is_store);
        let step = match evolutions.of(address) {
            Evolution::Invariant if is_store => return Err("each round stores to the same place"),
            Evolution::Invariant if may_be_stale && (!self.exits.is_empty() || evolutions.is_in_loop(address)) => {
                return Err("a store may change what it loads");
            }
            Evolution::Invariant => 0,
            Evolution::Linear(step) if (ty.store_size().into()..1 << 20).contains(&step.unsigned_abs()) => step,
            Evolution::Linear(_) | Evolution::Derived | Evolution::Varying => {
                return Err("an address does not move by a fixed step");
            }
        };
        let (terms, size, made_at) = (Terms::of(graph, address), ty.store_size(), self.accesses.len());
        self.accesses.push(Access { row: value, address, terms, step, size, is_store, field: None, made_at });
        Ok(if step == 0 { Evolution::Invariant } else { Evolution::Varying })
    }
}

impl Exit {
    /// Adds what it takes for `bit` to be `truth`.
    fn require(&mut self, graph: &Graph, evolutions: &Evolutions, bit: Value, truth: bool, depth: u32) -> Option<()> {
        let row = graph.row(bit);
        let is = |index, bits| graph.constant_bits(row.operand(index)) == Some(bits);
        let step_of = |value| if let Evolution::Linear(step) = evolutions.of(value) { Some(step) } else { None };
        let parts: &[usize] = match (row.op(), truth) {
            _ if evolutions.of(bit) == Evolution::Invariant => {
                self.conditions.push(Condition::Fixed(bit, truth));
                return Some(());
            }
            (Op::Compare, _) => {
                let side = (0..2).find(|&side| evolutions.of(row.operand(1 - side)) == Evolution::Invariant)?;
                let predicate = if side == 0 { row.predicate() } else { row.predicate().swapped() };
                let (value, limit) = (row.operand(side), Limit::Value(row.operand(1 - side)));
                let predicate =
                    Some(if truth { predicate } else { predicate.inverted() }).filter(|&it| it != Predicate::EQ)?;
                self.conditions.push(Condition::Bounded { value, step: step_of(value)?, predicate, limit });
                return Some(());
            }
            (Op::SAddOverflows | Op::SSubOverflows | Op::UAddOverflows | Op::USubOverflows, false) => {
                let (value, amount) = (row.operand(0), graph.constant_bits(row.operand(1))?);
                let (predicate, limit) = without_overflow(row.op(), graph.ty(value), amount);
                self.conditions.push(Condition::Bounded {
                    value,
                    step: step_of(value)?,
                    predicate,
                    limit: Limit::Bits(limit),
                });
                return Some(());
            }
            (Op::And, true) | (Op::Or, false) => &[0, 1],
            (Op::Select, true) if is(2, 0) => &[0, 1],
            (Op::Select, false) if is(1, 1) => &[0, 2],
            _ => return None,
        };
        let mut require = |&index: &usize| self.require(graph, evolutions, row.operand(index), truth, depth + 1);
        (depth < DEEPEST_CONDITION).then(|| parts.iter().try_for_each(&mut require))?
    }
}

/// How a value must compare for an operation with this constant not to overflow.
fn without_overflow(test: Op, ty: Ty, amount: u64) -> (Predicate, u64) {
    let (signed, most) = (sign_extend(amount.into(), ty.bits()), i128::from(ty.mask() >> 1));
    match (test, if test == Op::SSubOverflows { -signed } else { signed }) {
        (Op::UAddOverflows, _) => (Predicate::ULE, ty.mask() - amount),
        (Op::USubOverflows, _) => (Predicate::UGE, amount),
        (_, added @ 0..) => (Predicate::SLE, (most - added) as u64),
        (_, added) => (Predicate::SGE, (-most - 1 - added) as u64),
    }
}
