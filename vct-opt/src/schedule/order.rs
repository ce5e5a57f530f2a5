//! Which functions can be reached, and which are built before which.
//!
//! A caller depends on all that it calls, except within a cycle of the call graph. There it depends only on the
//! callees that it might inline, so that the cycle is cut where that costs least and most of it can be built at once.

use std::cmp::Reverse;

use vct_ir::hir::tables::Uses;
use vct_ir::support::graph::components;
use vct_ir::support::table::{Id, List, descend};
use vct_ir::vir::{Facts, Linkage, Program, SymbolId};

use crate::lower::Plan;
use crate::ssa::analysis::Entry;
use crate::ssa::liveness;

/// A function with more HIR nodes than this is too large to inline on its merits.
const SMALL_FUNCTION: usize = 600;

pub(super) struct Order {
    /// By symbol, like the other columns here.
    pub heights: Vec<u32>,
    /// Lowest first, and of one height the largest first, so that no thread is left with a large one at the end.
    pub functions: Vec<SymbolId>,
    /// Calls count one each, and any other use two.
    pub uses: Vec<u32>,
}

struct CallGraph<'a> {
    plan: &'a Plan<'a>,
    order: Order,
    /// By symbol, the cycle that a function is in.
    components: List<u32>,
}

impl Order {
    pub(super) fn new(plan: &Plan<'_>) -> Order {
        let count = plan.program.symbols.len();
        let mut order = Order { heights: vec![Entry::UNSCHEDULED; count], functions: Vec::new(), uses: vec![0; count] };
        order.find_reachable(plan);
        let mut functions = std::mem::take(&mut order.functions);
        let arena = &plan.module.tables.arena;
        let mut graph = CallGraph { plan, order, components: List::new(arena) };
        graph.components = components(arena, count, functions.iter().copied(), |function| graph.callees(function));
        functions.iter().for_each(|&function| _ = graph.height(function));
        let mut is_settled = vec![false; count];
        functions.iter().for_each(|&function| _ = graph.rise_above_inlined(function, &mut is_settled));
        functions
            .sort_by_cached_key(|&function| (graph.order.heights[function.index()], Reverse(graph.size(function))));
        Order { functions, ..graph.order }
    }

    pub(super) fn has_one_use(&self, program: &Program, function: SymbolId) -> bool {
        self.uses[function.index()] == 1 && program.symbol(function).linkage == Linkage::Internal
    }

    fn find_reachable(&mut self, plan: &Plan<'_>) {
        let roots = liveness::roots(&plan.program, |symbol| plan.has_body(symbol));
        let mut pending: Vec<_> = roots.into_iter().map(|root| (root, 2)).collect();
        while let Some((symbol, weight)) = pending.pop() {
            let earlier = self.uses[symbol.index()];
            self.uses[symbol.index()] = earlier.saturating_add(weight);
            if earlier > 0 {
                continue;
            }
            if plan.has_body(symbol) {
                self.functions.push(symbol);
                pending.extend(
                    references(plan, symbol).map(|(to, uses, count)| (to, count + u32::from(uses != Uses::CALLED))),
                );
            }
            liveness::for_each_referent(plan.program.symbol(symbol), None, |referent| {
                pending.extend(liveness::owner(referent).map(|owner| (owner, 2)));
            });
        }
    }
}

fn references<'a>(plan: &'a Plan<'_>, function: SymbolId) -> impl Iterator<Item = (SymbolId, Uses, u32)> + 'a {
    let definition = plan.item(function).and_then(|item| plan.module.definition(item));
    let references = definition.into_iter().flat_map(|definition| definition.references.iter());
    references.map(|reference| (plan.symbol(reference.item), reference.uses, reference.count))
}

impl<'a> CallGraph<'a> {
    fn size(&self, function: SymbolId) -> usize {
        self.plan.item(function).and_then(|item| self.plan.module.definition(item)).map_or(0, |it| it.body.node_count())
    }

    fn may_be_inlined(&self, function: SymbolId) -> bool {
        let facts = self.plan.program.symbol(function).facts;
        facts.intersects(Facts::INLINE | Facts::MUST_INLINE)
            || !facts.contains(Facts::NO_INLINE)
                && (self.size(function) <= SMALL_FUNCTION || self.order.has_one_use(&self.plan.program, function))
    }

    /// A function whose address is passed along may end up called directly, but that only matters if it is small.
    fn callees(&self, function: SymbolId) -> Vec<SymbolId> {
        let is_callee = |&(to, uses, _): &(SymbolId, Uses, u32)| {
            self.plan.has_body(to) && (uses.contains(Uses::CALLED) || self.may_be_inlined(to))
        };
        references(self.plan, function).filter(is_callee).map(|(to, ..)| to).collect()
    }

    /// Undoes each cut of a call that has to be inlined. Those calls form no cycle.
    fn rise_above_inlined(&mut self, function: SymbolId, is_settled: &mut [bool]) -> u32 {
        if !std::mem::replace(&mut is_settled[function.index()], true)
            && let Some(item) = self.plan.item(function)
        {
            for callee in crate::hir::inlined_callees(self.plan.module, item) {
                let below = descend(|| self.rise_above_inlined(self.plan.symbol(callee), is_settled));
                let height = &mut self.order.heights[function.index()];
                *height = (*height).max(below + 1);
            }
        }
        self.order.heights[function.index()]
    }

    /// A function that is still being measured counts as height zero, which cuts what cycles remain.
    fn height(&mut self, function: SymbolId) -> u32 {
        if self.order.heights[function.index()] == Entry::UNSCHEDULED {
            self.order.heights[function.index()] = 0;
            let mut callees = self.callees(function);
            callees.retain(|&callee| {
                self.components[callee.index()] != self.components[function.index()] || self.may_be_inlined(callee)
            });
            let highest = descend(|| callees.into_iter().map(|callee| self.height(callee)).max());
            self.order.heights[function.index()] = highest.unwrap_or(0) + 1;
        }
        self.order.heights[function.index()]
    }
}
