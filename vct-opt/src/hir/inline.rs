//! Decides the `inline` and `no_inline` requests.
//!
//! Afterwards a call has the trait `inline` exactly if it will be inlined, which the VIR inliner then does at every
//! level. Those calls form no cycle. The `must`s are judged first and alone, so their verdict is the same at every level.
//! An `inline(always)` counts among them here, and differs only in that declining it is no error.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use vct_ir::config::{Budget, Config, Pass};
use vct_ir::hir::tables::{Contents, ItemId, NodeId, Snapshot};
use vct_ir::support::graph::Edges;
use vct_ir::support::table::{Id, List, sort_by_key};
use vct_ir::target::features::Features;
use vct_ir::traits::TraitKind::{self, Inline, NoInline};

use super::calls::{
    direct_callee, inline_request, name_of, request, requested_calls, why_handing_over, why_opaque, why_tied_to_frame,
};
use super::frames::{largest_object, may_recur};
use super::requests::{Requests, Site};
use crate::ssa::pass_limit::{self, PassLimit};

const PASS_IS_OFF: &str = "inlining is off; `-O1` or `-finline` turns it on";

/// A callee of up to this many nodes grows a module by a small factor at most, so the module's budget leaves it out.
const SMALL_CALLEE: u64 = 100;

/// The largest object, in bytes, that a plain request may add to its caller's frame.
const LARGEST_OBJECT: u64 = 4096;
/// The same if the caller may recur. An object of this size may well end up in registers.
const LARGEST_RECURRING_OBJECT: u64 = 128;

/// A call that is asked to be inlined.
#[derive(Clone, Copy)]
struct Edge {
    caller: ItemId,
    call: NodeId,
    callee: ItemId,
    is_must: bool,
}

struct Judge<'a> {
    module: &'a Snapshot<'a>,
    config: &'a Config,
    /// Why only a `must` is served, if so.
    refusal: Option<&'static str>,
    requests: &'a mut Requests,
    obstacles: BTreeMap<ItemId, Option<String>>,
    /// The calls past the module's budget, which the VIR inliner must not take up again.
    barred: Vec<Edge>,
}

pub(super) fn decide_inlining(module: &mut Snapshot<'_>, config: &Config, limit: &PassLimit, requests: &mut Requests) {
    let (on_inline, on_no_inline) = (requests.open(Inline), requests.open(NoInline));
    if on_inline.is_empty() {
        return on_no_inline.into_iter().for_each(|(site, _)| requests.honour(site, NoInline));
    }
    let reason = if config.runs(Pass::Inline) { pass_limit::REACHED } else { PASS_IS_OFF };
    let refusal = (!limit.admits(config, Pass::Inline, None)).then_some(reason);
    let mut judge = Judge { module, config, refusal, requests, obstacles: BTreeMap::new(), barred: Vec::new() };
    on_inline.iter().filter(|(site, _)| site.node.is_none()).for_each(|&(site, _)| judge.function(site));
    let calls_in = |caller| requested_calls(module, caller, &[Inline]).into_iter().map(move |call| (caller, call));
    let calls: Vec<_> = module.items().flat_map(calls_in).collect();
    let (musts, plain): (Vec<_>, Vec<_>) =
        calls.iter().filter_map(|&(caller, call)| judge.call(caller, call)).partition(|edge| edge.is_must);
    let mut edges = judge.keep_feasible(musts, true);
    edges.extend(plain);
    let edges = judge.keep_feasible(edges, false);
    let barred = judge.barred;
    // That covers a call that is made at compile time too, which leaves no code.
    on_inline.into_iter().for_each(|(site, _)| requests.honour(site, Inline));
    on_no_inline.into_iter().for_each(|(site, _)| requests.honour(site, NoInline));
    mark(module, &calls, &edges, &barred);
}

/// The functions that have to be inlined into `caller`.
pub(crate) fn inlined_callees(module: &Snapshot<'_>, caller: ItemId) -> Vec<ItemId> {
    let Some(definition) = module.definition(caller).filter(|it| it.contents.contains(Contents::REQUEST)) else {
        return Vec::new();
    };
    let body = &definition.body;
    let marked = body.nodes().filter(|&node| request(module, body.traits_of(node), Inline).is_some());
    marked.filter_map(|call| direct_callee(module, body, call)).collect()
}

fn mark(module: &mut Snapshot<'_>, calls: &[(ItemId, NodeId)], inlined: &[Edge], barred: &[Edge]) {
    let (sets, names) = (&module.tables.traits, &module.tables.names);
    for &(caller, call) in calls {
        let body = &mut module.definition_mut(caller).expect("it holds a call").body;
        body.traits.set(call, sets.filter(body.traits_of(call), |kind| kind != Inline));
    }
    for (edges, verdict) in [(inlined, Inline), (barred, NoInline)] {
        let verdict = sets.encode(names, &[verdict.into()]);
        for edge in edges {
            let definition = module.definition_mut(edge.caller).expect("it holds a call");
            let others = sets.filter(definition.body.traits_of(edge.call), |kind| kind != NoInline);
            definition.body.traits.set(edge.call, sets.merge(others, verdict));
            definition.contents |= Contents::REQUEST;
        }
    }
}

impl Judge<'_> {
    fn obstacle(&mut self, function: ItemId) -> Option<String> {
        let find = || why_opaque(self.module, function).or_else(|| why_tied_to_frame(self.module, function));
        self.obstacles.entry(function).or_insert_with(find).clone()
    }

    fn function(&mut self, site: Site) {
        let is_must = inline_request(self.module, self.module.head(site.item).traits) == Some(true);
        let refusal = self.refusal.filter(|_| !is_must);
        if let Some(reason) = self.obstacle(site.item).or_else(|| refusal.map(str::to_owned)) {
            self.requests.decline(site, Inline, reason);
        }
    }

    /// Judges what does not depend on other calls.
    fn call(&mut self, caller: ItemId, call: NodeId) -> Option<Edge> {
        let (module, site) = (self.module, Site::node(caller, call));
        let body = &module.definition(caller)?.body;
        let Some(callee) = direct_callee(module, body, call) else {
            self.requests.decline(site, Inline, "the call is indirect");
            return None;
        };
        // A `must` outranks a plain request, and then the call's request outranks the function's.
        let rank = |kind| {
            let asked =
                |traits| if kind == Inline { inline_request(module, traits) } else { request(module, traits, kind) };
            let on_call = asked(body.traits_of(call)).map(|is_must| (is_must, true));
            on_call.max(asked(module.head(callee).traits).map(|is_must| (is_must, false)))
        };
        let edge = Edge { caller, call, callee, is_must: rank(Inline)?.0 };
        let name = name_of(module, callee);
        let reason = if rank(NoInline) >= rank(Inline) {
            Some(format!("`no_inline` forbids it for a call of `{name}` in `{}`", name_of(module, caller)))
        } else if request(module, body.traits_of(call), TraitKind::TailCall) == Some(true) {
            Some(why_handing_over(module, caller))
        } else if let Some(refusal) = self.refusal.filter(|_| !edge.is_must) {
            Some(refusal.to_owned())
        } else if !self.has_features_for(edge) {
            Some(format!("`{name}` may use processor features that `{}` may not", name_of(module, caller)))
        } else {
            self.obstacle(callee)
        };
        reason.map_or(Some(edge), |reason| {
            self.decline(edge, Inline, &reason);
            None
        })
    }

    fn has_features_for(&self, edge: Edge) -> bool {
        let tables = self.module.tables;
        let stated = |function| tables.traits.text(self.module.head(function).traits, TraitKind::TargetFeatures);
        let read = |text: Option<_>| Features::read(text.map_or("", |text| &tables.names[text]), tables.target);
        let (needed, present) = (stated(edge.callee), stated(edge.caller));
        needed.is_none() || needed == present || read(present).covers(&read(needed))
    }

    fn decline(&mut self, edge: Edge, kind: TraitKind, reason: &str) {
        self.requests.decline(Site::node(edge.caller, edge.call), kind, reason);
        self.requests.decline(Site::item(edge.callee), kind, reason);
    }

    /// Declines the edges that close a cycle or pass the budget. It judges either the `must`s or the others.
    fn keep_feasible(&mut self, mut edges: Vec<Edge>, judges_musts: bool) -> Vec<Edge> {
        let module = self.module;
        let components_of = |edges: &[Edge]| {
            Edges::new(&module.tables.arena, edges.iter().map(|edge| (edge.caller, edge.callee)))
                .components(module.items().len())
        };
        let cycles = components_of(&edges);
        edges.retain(|&edge| {
            let recurs = edge.is_must == judges_musts && cycles[edge.caller.index()] == cycles[edge.callee.index()];
            if recurs {
                let reason = format!("`{}` is recursive, so inlining it would never end", name_of(module, edge.callee));
                self.decline(edge, Inline, &reason);
            }
            !recurs
        });
        let callees_first = components_of(&edges);
        sort_by_key(&mut edges, |edge| callees_first[edge.caller.index()]);
        if !judges_musts {
            self.keep_frames_small(&mut edges);
            self.keep_within_module_budget(&mut edges);
        }
        let budget = if judges_musts { Budget::MustInlineGrowth } else { Budget::InlineGrowth };
        let (limit, mut growth) =
            (self.config.budget(budget), List::filled(&module.tables.arena, module.items().len(), 0u64));
        edges.retain(|&edge| {
            let own_size = module.definition(edge.callee).map_or(0, |it| it.body.node_count() as u64);
            let grown =
                growth[edge.caller.index()].saturating_add(growth[edge.callee.index()]).saturating_add(own_size);
            if edge.is_must == judges_musts && grown > limit {
                let (caller, flag) = (name_of(module, edge.caller), budget.name());
                self.decline(edge, Inline, &format!("`{caller}` would grow past the budget `-f{flag}={limit}`"));
                return false;
            }
            growth[edge.caller.index()] = grown;
            let (caller, callee) = (name_of(module, edge.caller), name_of(module, edge.callee));
            self.decline(edge, NoInline, &format!("`inline` overrides it for a call of `{callee}` in `{caller}`"));
            true
        });
        edges
    }

    /// `edges` come callees first.
    fn keep_frames_small(&mut self, edges: &mut Vec<Edge>) {
        let (module, mut largest) = (self.module, BTreeMap::new());
        let may_recur = LazyCell::new(|| may_recur(module));
        edges.retain(|&edge| {
            let mut largest_in =
                |function| *largest.entry(function).or_insert_with(|| largest_object(module, function));
            let size = largest_in(edge.callee);
            if size <= LARGEST_RECURRING_OBJECT {
                return true;
            }
            if !edge.is_must && (size > LARGEST_OBJECT || may_recur[edge.caller.index()]) {
                let (caller, callee) = (name_of(module, edge.caller), name_of(module, edge.callee));
                self.decline(edge, Inline, &format!("`{callee}` would add {size} bytes to the frame of `{caller}`"));
                return false;
            }
            let grown = size.max(largest_in(edge.caller));
            largest.insert(edge.caller, grown);
            true
        });
    }

    /// `edges` come callees first. One that its caller's budget will decline counts too, since the VIR inliner may
    /// still find that it fits.
    fn keep_within_module_budget(&mut self, edges: &mut Vec<Edge>) {
        let module = self.module;
        let own_size = |item| module.definition(item).map_or(0, |it| it.body.node_count() as u64);
        let (limit, largest) =
            (self.config.budget(Budget::InlineModuleGrowth), self.config.budget(Budget::InlineGrowth));
        let (mut sizes, mut total) = (List::collected(&module.tables.arena, module.items().map(own_size)), 0u64);
        edges.retain(|&edge| {
            let added = sizes[edge.callee.index()].min(largest);
            if !edge.is_must && added > SMALL_CALLEE {
                total = total.saturating_add(added);
                if total > limit {
                    let flag = Budget::InlineModuleGrowth.name();
                    self.decline(edge, Inline, &format!("the module would grow past the budget `-f{flag}={limit}`"));
                    self.barred.push(edge);
                    return false;
                }
            }
            sizes[edge.caller.index()] = sizes[edge.caller.index()].saturating_add(added);
            true
        });
    }
}
