//! Carries out `tail_call`, at every level: recursion becomes a loop.
//!
//! The functions of one cycle that hand over to each other form a group. Every tail call within the group that is safe
//! to convert is converted, so a cycle uses no stack even if only some of its calls ask. A `must` that no loop can
//! serve becomes a handover instead.

mod handovers;
mod positions;
mod rewrite;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use vct_ir::hir::tables::{ItemId, NodeId, Snapshot};
use vct_ir::support::table::{Id, List, inserted};
use vct_ir::traits::TraitKind::{self, TailCall};

use self::positions::{Frame, Position, survey};
use super::calls::{call_cycles, direct_callee, name_of, request, why_handing_over, why_opaque, why_tied_to_frame};
use super::requests::{Requests, Site};

/// For each function of a group, its calls that become jumps, with their callees.
type Group = BTreeMap<ItemId, Vec<(NodeId, ItemId)>>;

pub(super) fn loop_tail_calls(module: &mut Snapshot<'_>, requests: &mut Requests) {
    let open = requests.open(TailCall);
    if open.is_empty() {
        return;
    }
    let mut finder =
        Finder { module, cycles: call_cycles(module), obstacles: BTreeMap::new(), handovers: BTreeSet::new() };
    finder.find_handovers(&open, requests);
    let mut groups = BTreeMap::<_, Group>::new();
    // Only a function that asks starts a group. The type is told by the first that has it, since ids have no order.
    let mut first_with_result = BTreeMap::new();
    for start in inserted::<_, BTreeSet<_>>(open.iter().map(|(site, _)| site.item)) {
        let mut pending = vec![start];
        let Some(result) = result_of(module, start) else { continue };
        let group = groups.entry(*first_with_result.entry((finder.cycles[start.index()], result)).or_insert(start));
        let group = group.or_default();
        while let Some(function) = pending.pop() {
            if let Entry::Vacant(place) = group.entry(function) {
                let (jumps, is_asked) = finder.jumps(function, requests);
                if function != start || is_asked {
                    pending.extend(jumps.iter().map(|&(_, callee)| callee));
                    place.insert(jumps);
                }
            }
        }
    }
    requests.decline_open(TailCall, "the call is evaluated at compile time, and not as the last act of a function");
    for (function, call) in finder.handovers {
        handovers::mark(module, function, call);
    }
    for group in groups.values() {
        match group.first_key_value() {
            None => {}
            Some((&function, jumps)) if group.len() == 1 => rewrite::loop_in_place(module, function, jumps),
            Some(_) => rewrite::loop_together(module, group, requests),
        }
    }
}

fn result_of(module: &Snapshot<'_>, function: ItemId) -> Option<u32> {
    Some(module.tables.types.members(module.head(function).signature.some()?).first()?.ty.word())
}

struct Finder<'a> {
    module: &'a Snapshot<'a>,
    cycles: List<u32>,
    obstacles: BTreeMap<ItemId, Option<String>>,
    handovers: BTreeSet<(ItemId, NodeId)>,
}

/// Why a call cannot end the frame that it is made from. `asked` is as [`request`] gives it.
fn why_frame_stays(frame: &Frame<'_>, call: NodeId, position: Position, asked: Option<bool>) -> Option<&'static str> {
    match position {
        Position::Inner => Some("the call is not the last thing that its function does"),
        Position::BeforeDefer => Some("a `defer` has to run after the call"),
        Position::InTry => Some("the call is inside a `try` or its `catch`"),
        Position::Tail if frame.lends(call) => Some("the callee is given the address of a local variable"),
        Position::Tail if frame.allocates => Some("the function uses `@alloca`"),
        Position::Tail if frame.is_addressed && asked != Some(true) => {
            Some("the address of a local variable is taken, and the callee might use it")
        }
        Position::Tail => None,
    }
}

impl Finder<'_> {
    /// A function that hands over keeps its signature and so joins no loop. The `must`s that call it then hand over too.
    fn find_handovers(&mut self, open: &[(Site, bool)], requests: &mut Requests) {
        let (module, mut pending) = (self.module, Vec::new());
        // By function, the calls from it and to it that a loop can serve so far.
        let mut looped = BTreeMap::<ItemId, Vec<(ItemId, NodeId)>>::new();
        let body_of = |function| &module.definition(function).expect("it holds a call").body;
        let demanding: BTreeSet<_> = inserted(open.iter().filter(|(_, is_must)| *is_must).map(|(site, _)| site.item));
        for function in demanding.into_iter().filter(|&function| result_of(module, function).is_some()) {
            let body = body_of(function);
            let frame = survey(module, body);
            for &(call, position) in &frame.calls {
                let asked = request(module, body.traits_of(call), TailCall);
                if asked != Some(true) || why_frame_stays(&frame, call, position, asked).is_some() {
                    continue;
                }
                match direct_callee(module, body, call).filter(|&callee| self.why_apart(function, callee).is_none()) {
                    Some(callee) => {
                        [function, callee].iter().for_each(|&end| looped.entry(end).or_default().push((function, call)))
                    }
                    None => pending.push((function, call)),
                }
            }
        }
        while let Some((function, call)) = pending.pop() {
            if let Some(reason) = handovers::why_not(module, function, body_of(function), call) {
                requests.decline(Site::node(function, call), TailCall, reason);
                continue;
            }
            requests.honour(Site::node(function, call), TailCall);
            self.handovers.insert((function, call));
            self.obstacles.insert(function, Some(why_handing_over(module, function)));
            pending.extend(looped.remove(&function).unwrap_or_default());
        }
    }

    /// The calls of a function that can become jumps, and whether one of them asks to.
    fn jumps(&mut self, function: ItemId, requests: &mut Requests) -> (Vec<(NodeId, ItemId)>, bool) {
        let (module, mut jumps, mut is_asked) = (self.module, Vec::new(), false);
        let body = &module.definition(function).expect("it holds a call, or is not opaque").body;
        let frame = survey(module, body);
        for &(call, position) in &frame.calls {
            let asked = request(module, body.traits_of(call), TailCall);
            if self.handovers.contains(&(function, call)) {
                continue;
            }
            let refusal = why_frame_stays(&frame, call, position, asked);
            let callee = direct_callee(module, body, call).ok_or("the call is indirect");
            let callee = refusal.map_or(callee, Err).map_err(str::to_owned);
            match callee.and_then(|callee| self.why_apart(function, callee).map_or(Ok(callee), Err)) {
                Ok(callee) => {
                    requests.honour(Site::node(function, call), TailCall);
                    jumps.push((call, callee));
                    is_asked |= asked.is_some();
                }
                Err(reason) => requests.decline(Site::node(function, call), TailCall, reason),
            }
        }
        (jumps, is_asked)
    }

    /// Why two functions cannot be in one loop.
    fn why_apart(&mut self, caller: ItemId, callee: ItemId) -> Option<String> {
        let (from, to) = (name_of(self.module, caller), name_of(self.module, callee));
        self.obstacle(callee).or_else(|| {
            if self.cycles[caller.index()] != self.cycles[callee.index()] {
                Some(format!("`{to}` never calls `{from}` again, and only recursion becomes a loop"))
            } else if result_of(self.module, caller) != result_of(self.module, callee) {
                Some(format!("`{from}` and `{to}` have different result types"))
            } else {
                self.obstacle(caller)
            }
        })
    }

    fn obstacle(&mut self, function: ItemId) -> Option<String> {
        let module = self.module;
        let has_copies = || {
            let members = module.tables.types.members(module.head(function).signature);
            let is_copy = members.iter().any(|it| module.tables.traits.find(it.traits, TraitKind::ByValue).is_some());
            is_copy.then(|| format!("`{}` has a `by_value` parameter", name_of(module, function)))
        };
        let find = || why_opaque(module, function).or_else(has_copies).or_else(|| why_tied_to_frame(module, function));
        self.obstacles.entry(function).or_insert_with(find).clone()
    }
}
