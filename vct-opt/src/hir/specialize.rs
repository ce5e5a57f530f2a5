//! Carries out `specialize`: a call with constant arguments becomes a call of a clone that has them built in.
//!
//! Calls with the same constants share a clone, and a clone's own calls are specialised in turn. No constant is
//! computed here, so there are only so many clones to make. The `must`s are served first and from a budget of their
//! own, so their verdict is the same at every level.

use std::collections::BTreeMap;

use vct_ir::config::{Budget, Config, Pass};
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Body, Definition, ItemId, LocalId, Member, NodeId, Reference, Snapshot, Uses, View};
use vct_ir::support::table::Id;
use vct_ir::traits::TraitKind::{self, Specialize};

use super::calls::{
    derived_head, direct_callee, name_of, recount_references, request, requested_calls, set_parameters,
    why_handing_over, why_opaque, why_tied_to_frame,
};
use super::requests::{Requests, Site};
use crate::ssa::pass_limit::{self, PassLimit};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Constant {
    Literal(u128),
    Text(Vec<u8>),
    Item(ItemId),
}

/// For each parameter, the constant that it is given.
type Arguments = Vec<Option<Constant>>;

struct Specializer<'a, 'module> {
    module: &'a mut Snapshot<'module>,
    requests: &'a mut Requests,
    clones: BTreeMap<(ItemId, Arguments), ItemId>,
    obstacles: BTreeMap<ItemId, Option<String>>,
    pins: BTreeMap<ItemId, Option<String>>,
    budget: u64,
    spent: u64,
}

pub(super) fn specialize_calls(module: &mut Snapshot<'_>, config: &Config, limit: &PassLimit, requests: &mut Requests) {
    let open = requests.open(Specialize);
    if open.is_empty() {
        return;
    }
    let (budget, is_on) = (config.budget(Budget::SpecializeGrowth), limit.admits(config, Pass::Specialize, None));
    let (clones, obstacles, pins) = Default::default();
    let mut specializer = Specializer { module, requests, clones, obstacles, pins, budget, spent: 0 };
    for &(site, is_must) in &open {
        let obstacle = site.node.is_none().then(|| specializer.obstacle(site.item)).flatten();
        let off = "specialisation is off; `-O1` or `-fspecialize` turns it on";
        let off = if config.runs(Pass::Specialize) { pass_limit::REACHED } else { off };
        if let Some(reason) = obstacle.or_else(|| (!is_must && !is_on).then(|| off.to_owned())) {
            specializer.requests.decline(site, Specialize, reason);
        }
    }
    specializer.sweep(true);
    if is_on {
        specializer.sweep(false);
    }
    open.into_iter().for_each(|(site, _)| requests.honour(site, Specialize));
}

impl Specializer<'_, '_> {
    /// Serves either the `must`s or the rest, in every function and in the clones that this makes.
    fn sweep(&mut self, serves_musts: bool) {
        self.spent = 0;
        let mut next = 0;
        while next < self.module.items().len() {
            let caller = ItemId::new(next);
            let calls = requested_calls(self.module, caller, &[Specialize]);
            if calls.into_iter().filter_map(|call| self.call(caller, call, serves_musts)).count() > 0 {
                recount_references(self.module.definition_mut(caller).expect("it holds a call"), []);
            }
            next += 1;
        }
    }

    /// Returns the clone that is now called.
    fn call(&mut self, caller: ItemId, call: NodeId, serves_musts: bool) -> Option<ItemId> {
        let module = &*self.module;
        let body = &module.definition(caller)?.body;
        let callee = direct_callee(module, body, call);
        let on_call = request(module, body.traits_of(call), Specialize);
        let on_callee = callee.and_then(|callee| request(module, module.head(callee).traits, Specialize));
        // A call that will be inlined gets its own copy of the callee anyway.
        if serves_musts && on_call.max(on_callee) != Some(true)
            || request(module, body.traits_of(call), TraitKind::Inline).is_some()
        {
            return None;
        }
        let mut decline_call = |reason| {
            if on_call == Some(serves_musts) {
                self.requests.decline(Site::node(caller, call), Specialize, reason);
            }
            None
        };
        let Some(callee) = callee else { return decline_call("the call is indirect") };
        let (arguments, call_traits) = (constant_arguments(module, body, call, callee), body.traits_of(call));
        if arguments.iter().all(Option::is_none) {
            return decline_call("no argument is a literal, a constant or the name of a function");
        }
        let pinned = if serves_musts { None } else { self.why_pinned(caller).or_else(|| self.why_pinned(callee)) };
        let is_handover = request(self.module, call_traits, TraitKind::TailCall) == Some(true);
        let pinned = pinned.or_else(|| is_handover.then(|| why_handing_over(self.module, caller)));
        match pinned.map_or_else(|| self.clone_for(callee, &arguments), Err) {
            Ok(clone) => {
                self.redirect(caller, call, clone, &arguments);
                Some(clone)
            }
            Err(reason) => {
                let sites = [(Site::node(caller, call), on_call), (Site::item(callee), on_callee)];
                for (site, _) in sites.into_iter().filter(|&(_, asked)| serves_musts || asked == Some(false)) {
                    self.requests.decline(site, Specialize, &reason);
                }
                None
            }
        }
    }

    fn obstacle(&mut self, function: ItemId) -> Option<String> {
        let find = || why_opaque(self.module, function).or_else(|| why_tied_to_frame(self.module, function));
        self.obstacles.entry(function).or_insert_with(find).clone()
    }

    /// The proof of checks and the unroller come later, and must find the same code at every level.
    fn why_pinned(&mut self, function: ItemId) -> Option<String> {
        let module = &*self.module;
        let find = || {
            let within = module.definition(function)?.body.traits.values();
            let is_demanded = |&kind: &TraitKind| {
                let mut sets = within.iter().copied().chain([module.head(function).traits]);
                sets.any(|traits| request(module, traits, kind) == Some(true))
            };
            let kind = [TraitKind::NoChecks, TraitKind::Unroll].into_iter().find(is_demanded)?.name();
            Some(format!(
                "`{}` has a `must({kind})`, so only `must(specialize)` may change it",
                name_of(module, function)
            ))
        };
        self.pins.entry(function).or_insert_with(find).clone()
    }

    fn clone_for(&mut self, callee: ItemId, arguments: &Arguments) -> Result<ItemId, String> {
        let key = (callee, arguments.clone());
        if let Some(&clone) = self.clones.get(&key) {
            return Ok(clone);
        }
        self.obstacle(callee).map_or(Ok(()), Err)?;
        let size = self.module.definition(callee).map_or(0, |it| it.body.node_count() as u64);
        if self.spent + size > self.budget {
            let (name, flag) = (name_of(self.module, callee), Budget::SpecializeGrowth.name());
            return Err(format!("one more clone of `{name}` would pass the budget `-f{flag}={}`", self.budget));
        }
        self.spent += size;
        let clone = make_clone(self.module, callee, arguments);
        self.requests.cloned(callee, clone);
        self.clones.insert(key, clone);
        Ok(clone)
    }

    fn redirect(&mut self, caller: ItemId, call: NodeId, clone: ItemId, constants: &Arguments) {
        let (ty, sets) = (self.module.head(clone).ty, &self.module.tables.traits);
        let Definition { body, references, .. } = self.module.definition_mut(caller).expect("it holds a call");
        // A function that calls itself may be cloned before its references are recounted.
        references.push(Reference { item: clone, uses: Uses::CALLED, count: 1 });
        let View::Call { callee, arguments } = body.view(call) else { unreachable!("a request is on a call") };
        let arguments = &without_constants(arguments.iter().copied(), constants);
        let callee = body.push(View::Item(clone), ty, body.positions[callee]);
        body.replace(call, View::Call { callee, arguments });
        body.traits.set(call, sets.filter(body.traits_of(call), |kind| kind != Specialize));
    }
}

fn without_constants<T>(all: impl Iterator<Item = T>, constants: &Arguments) -> Vec<T> {
    all.zip(constants).filter(|(_, constant)| constant.is_none()).map(|(one, _)| one).collect()
}

fn constant_arguments(module: &Snapshot<'_>, body: &Body, call: NodeId, callee: ItemId) -> Arguments {
    let View::Call { arguments, .. } = body.view(call) else { return Vec::new() };
    let parameters = &module.tables.types.members(module.head(callee).signature)[1..];
    let constant = |(&argument, parameter): (&NodeId, &Member)| match body.view(argument) {
        _ if body.types[argument] != parameter.ty => None,
        _ if module.tables.traits.find(parameter.traits, TraitKind::ByValue).is_some() => None,
        View::Literal(bits) => Some(Constant::Literal(bits)),
        View::Text(bytes) => Some(Constant::Text(bytes.to_vec())),
        View::Item(item) if module.head(item).kind != ItemKind::Global => Some(Constant::Item(item)),
        _ => None,
    };
    arguments.iter().zip(parameters).map(constant).collect()
}

fn make_clone(module: &mut Snapshot<'_>, callee: ItemId, arguments: &Arguments) -> ItemId {
    let mut definition = module.definition(callee).expect("it is not opaque").clone();
    let (body, mut added) = (&mut definition.body, Vec::new());
    for node in NodeId::range(body.node_count()) {
        let View::Local(local) = body.view(node) else { continue };
        match arguments.get(local.index()).and_then(Option::as_ref) {
            None => {}
            Some(&Constant::Literal(bits)) => body.replace(node, View::Literal(bits)),
            Some(Constant::Text(bytes)) => body.replace(node, View::Text(bytes)),
            Some(&Constant::Item(item)) => {
                body.replace(node, View::Item(item));
                let is_function = module.head(item).kind == ItemKind::Function;
                added.push((item, if is_function { Uses::CALLED | Uses::ADDRESSED } else { Uses::READ }));
            }
        }
    }
    set_parameters(body, &without_constants(LocalId::range(arguments.len()), arguments));
    recount_references(&mut definition, added);

    let (sets, members) = (&module.tables.traits, module.tables.types.members(module.head(callee).signature));
    let mut kept = vec![members[0]];
    kept.extend(without_constants(members[1..].iter().copied(), arguments));
    let mut head = derived_head(module, callee, "for", &kept);
    let still_holds = |kind| {
        use TraitKind::*;
        matches!(kind, Pure | ReadOnly | NoReturn | NoInline | InlineHint | Section | Align)
    };
    head.traits = sets.merge(head.traits, sets.filter(module.head(callee).traits, still_holds));
    module.add(head, Some(definition))
}
