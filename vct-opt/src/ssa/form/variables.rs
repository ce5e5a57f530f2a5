//! Turns assignments into SSA form. Lowering, scalar replacement and every pass that copies blocks use it.
//!
//! A read that follows a write in the same block is answered at once. Any other gets a placeholder, and
//! [`Variables::resolve`] settles those one variable at a time. Phis can only be needed on the iterated dominance
//! frontier of the writes, and are made only where a read demands one, so the result is pruned without a liveness
//! analysis. The nearest write or phi above a block is found by binary search in dominator-tree order, so the cost
//! does not depend on how many blocks lie between, and the frontier is not followed past the last read.

use bytemuck::{Pod, Zeroable};
use vct_ir::support::arena::Arena;
use vct_ir::support::table::{Column, Id, List, StampedMap};
use vct_ir::vir::{Block, Op, Pools, Row, Ty, Value};

use super::frontiers::Frontiers;
use crate::ssa::analysis::{Analyses, Dominators};
use crate::ssa::graph::Graph;

vct_ir::id! {
    pub struct Variable;
    struct MentionId;
    struct SiteId;
}

/// What a variable holds before it is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unset {
    Undefined,
    /// For scalars only.
    Zero,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    ty: Ty,
    starts_as_zero: u16,
    /// The heads of two lists: the last write in each block, and the reads that precede any write in theirs.
    last_write: MentionId,
    last_read: MentionId,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Mention {
    block: Block,
    value: Value,
    earlier: MentionId,
}

/// A block that writes the variable, may need a phi for it, or both.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Site {
    block: Block,
    written: Value,
    is_join: u32,
    phi: Value,
}

pub struct Variables {
    states: Column<Variable, State>,
    mentions: Column<MentionId, Mention>,
    frontiers: Frontiers,
    sites: Column<SiteId, Site>,
    site_of: StampedMap<Block, SiteId>,
    sorted_sites: List<(u32, SiteId)>,
    open_sites: List<SiteId>,
    /// From each of these preorder numbers on, the nearest site that dominates.
    steps: List<(u32, SiteId)>,
    unfilled: List<Value>,
    /// The type of the variable that `sites` is about.
    ty_in_hand: Ty,
}

impl Variables {
    pub fn new(arena: &Arena) -> Variables {
        Variables {
            states: Column::new(arena),
            mentions: Column::new(arena),
            frontiers: Frontiers::new(arena),
            sites: Column::new(arena),
            site_of: StampedMap::new(arena),
            sorted_sites: List::new(arena),
            open_sites: List::new(arena),
            steps: List::new(arena),
            unfilled: List::new(arena),
            ty_in_hand: Ty::VOID,
        }
    }

    #[inline]
    pub fn declare(&mut self, ty: Ty, unset: Unset) -> Variable {
        let starts_as_zero = (unset == Unset::Zero).into();
        self.states.push(State { ty, starts_as_zero, last_write: MentionId::NONE, last_read: MentionId::NONE })
    }

    #[inline]
    pub fn ty(&self, variable: Variable) -> Ty {
        self.states[variable].ty
    }

    /// The reads and writes of one variable must come in program order within a block, and once it has been used in
    /// another block it cannot be used in this one again.
    #[inline]
    pub fn write(&mut self, variable: Variable, block: Block, value: Value) {
        let state = &mut self.states[variable];
        match state.last_write.some() {
            Some(last) if self.mentions[last].block == block => self.mentions[last].value = value,
            _ => state.last_write = self.mentions.push(Mention { block, value, earlier: state.last_write }),
        }
    }

    /// The value may be a `Nop` that stands in until [`Variables::resolve`].
    #[inline]
    pub fn read(&mut self, graph: &mut Graph, variable: Variable, block: Block) -> Value {
        let state = &mut self.states[variable];
        for last in [state.last_write, state.last_read] {
            if let Some(mention) = self.mentions.get(last).filter(|mention| mention.block == block) {
                return mention.value;
            }
        }
        let value = graph.add_unplaced(Row::new(Op::Nop, state.ty, []));
        state.last_read = self.mentions.push(Mention { block, value, earlier: state.last_read });
        value
    }

    /// Removes unreachable blocks, forwards every placeholder to its value, and forgets the variables.
    pub fn resolve(&mut self, graph: &mut Graph, analyses: &mut Analyses, pools: &Pools) {
        if self.states.rows().iter().all(|state| state.last_read == MentionId::NONE) {
            analyses.prune(graph);
            return self.clear();
        }
        let dominators = analyses.pruned_dominators(graph);
        let mut has_frontiers = false;
        for variable in self.states.ids() {
            let state = self.states[variable];
            let only_write =
                self.mentions.get(state.last_write).copied().filter(|write| write.earlier == MentionId::NONE);
            let (mut cursor, mut has_sites) = (state.last_read, false);
            while let Some(&read) = self.mentions.get(cursor) {
                cursor = read.earlier;
                let value = match only_write {
                    _ if !dominators.is_reachable(read.block) => graph.undef(state.ty),
                    Some(write) if write.block != read.block && dominators.dominates(write.block, read.block) => {
                        write.value
                    }
                    _ => {
                        if !std::mem::replace(&mut has_sites, true) {
                            if !std::mem::replace(&mut has_frontiers, true) {
                                self.frontiers.compute(graph, dominators);
                            }
                            self.find_sites(dominators, state);
                        }
                        self.on_entry(graph, dominators, read.block).unwrap_or_else(|| unset(graph, pools, state))
                    }
                };
                graph.forward_unplaced(read.value, value);
            }
            while let Some(phi) = self.unfilled.pop() {
                for index in 0..graph.operands(phi).len() {
                    let from = graph.predecessors(graph.block_of(phi))[index].block;
                    let value = self.on_exit(graph, dominators, from).unwrap_or_else(|| unset(graph, pools, state));
                    graph.rows.operands_mut(phi)[index] = value;
                }
            }
        }
        self.clear();
    }

    /// Forgets the variables, without resolving them.
    pub fn clear(&mut self) {
        self.states.clear();
        self.mentions.clear();
    }

    fn find_sites(&mut self, dominators: &Dominators, state: State) {
        let reads = std::iter::successors(self.mentions.get(state.last_read), |read| self.mentions.get(read.earlier));
        let last_read =
            reads.filter(|read| dominators.is_reachable(read.block)).map(|read| dominators.number(read.block)).max();
        let horizon = self.frontiers.horizon(last_read.unwrap_or(0));
        self.ty_in_hand = state.ty;
        self.sites.clear();
        self.site_of.clear();
        let mut cursor = state.last_write;
        while let Some(&Mention { block, value, earlier }) = self.mentions.get(cursor) {
            cursor = earlier;
            if dominators.number(block) <= horizon && !self.site_of.contains(block) {
                self.site_of
                    .insert(block, self.sites.push(Site { block, written: value, is_join: 0, phi: Value::NONE }));
            }
        }
        self.sorted_sites.clear();
        while let Some(&site) = self.sites.get(SiteId::new(self.sorted_sites.len())) {
            self.sorted_sites.push((dominators.number(site.block), SiteId::new(self.sorted_sites.len())));
            self.frontiers.take(dominators, site.block, |block| match self.site_of.get(block) {
                Some(join) => self.sites[join].is_join = 1,
                None if dominators.number(block) > horizon => {}
                None => {
                    let join = self.sites.push(Site { block, written: Value::NONE, is_join: 1, phi: Value::NONE });
                    self.site_of.insert(block, join);
                }
            });
        }
        self.frontiers.restore();
        self.sorted_sites.sort_unstable_by_key(|&(number, _)| number);
        self.sorted_sites.push((u32::MAX, SiteId::NONE));
        self.steps.reset(1, (0, SiteId::NONE));
        self.open_sites.clear();
        for &(number, site) in self.sorted_sites.iter() {
            while let Some(end) = self.open_sites.last().map(|&open| dominators.end_number(self.sites[open].block))
                && end <= number
            {
                self.open_sites.pop();
                self.steps.push((end, self.open_sites.last().copied().unwrap_or(SiteId::NONE)));
            }
            self.open_sites.push(site);
            self.steps.push((number, site));
        }
    }

    fn on_entry(&mut self, graph: &mut Graph, dominators: &Dominators, block: Block) -> Option<Value> {
        match self.site_of.get(block) {
            Some(site) if self.sites[site].is_join != 0 => Some(self.phi(graph, site)),
            _ => self.on_exit(graph, dominators, dominators.parent(block).some()?),
        }
    }

    fn on_exit(&mut self, graph: &mut Graph, dominators: &Dominators, block: Block) -> Option<Value> {
        let number = dominators.number(block);
        let site = self.steps[self.steps.partition_point(|&(start, _)| start <= number) - 1].1.some()?;
        Some(self.sites[site].written.some().unwrap_or_else(|| self.phi(graph, site)))
    }

    fn phi(&mut self, graph: &mut Graph, site: SiteId) -> Value {
        if self.sites[site].phi == Value::NONE {
            self.sites[site].phi = graph.add_phi(self.sites[site].block, self.ty_in_hand);
            self.unfilled.push(self.sites[site].phi);
        }
        self.sites[site].phi
    }
}

fn unset(graph: &mut Graph, pools: &Pools, state: State) -> Value {
    if state.starts_as_zero != 0 { graph.any_constant(pools, state.ty, 0) } else { graph.undef(state.ty) }
}
