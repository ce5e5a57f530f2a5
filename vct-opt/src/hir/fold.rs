//! Evaluates the expressions that ask for `fold`, and calls whose arguments are all constant.
//!
//! The engine refuses whatever would print, panic, touch a global or call an `extern`, so a call that gives a value has
//! no effect, whatever its function might do with other arguments. Equal calls are evaluated once, and a function
//! that keeps failing is not tried again.

use std::collections::{BTreeMap, BTreeSet};

use vct_ir::config::{Budget, Config, Pass};
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Body, Contents, Definition, ItemId, KindSet, NodeId, Snapshot, TypeKind, View};
use vct_ir::support::fault;
use vct_ir::support::graph::Edges;
use vct_ir::support::table::{Id, List, descend, inserted};
use vct_ir::traits::TraitKind;

use super::interval::Interval;
use super::known::Known;
use super::requests::{Requests, Site};
use crate::comptime::Evaluator;
use crate::ssa::pass_limit::{self, PassLimit};

/// How many calls of one function may fail before the rest are left alone.
const MOST_FAILURES: u32 = 4;

/// The values that have been found. They go into the bodies once the engine has finished with those.
#[derive(Default)]
pub(super) struct Folded(BTreeMap<(ItemId, NodeId), u128>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Argument {
    Bits(u128),
    Text(Vec<u8>),
}

struct Folder<'a, 'config, 'module> {
    evaluator: &'a mut Evaluator<'config, 'module>,
    config: &'a Config,
    requests: &'a mut Requests,
    is_closed: List<bool>,
    results: BTreeMap<(ItemId, Vec<Argument>), Option<u128>>,
    failures: BTreeMap<ItemId, u32>,
    folded: Folded,
}

pub(super) fn evaluate_calls(
    evaluator: &mut Evaluator<'_, '_>,
    config: &Config,
    limit: &PassLimit,
    requests: &mut Requests,
) -> Folded {
    if !config.runs(Pass::FoldCalls) {
        requests.decline_open(TraitKind::Fold, "`-ffold-calls` is off");
        return Folded::default();
    }
    let asking: BTreeSet<ItemId> = inserted(requests.open(TraitKind::Fold).into_iter().map(|(site, _)| site.item));
    let (tables, is_closed) = (evaluator.module.tables, find_closed(&evaluator.module));
    let (results, failures, folded) = Default::default();
    let mut folder = Folder { evaluator, config, requests, is_closed, results, failures, folded };
    for item in folder.evaluator.module.items() {
        let module = &folder.evaluator.module;
        let Some(definition) = module.definition(item) else { continue };
        let has_calls = definition.contents.contains(Contents::CONSTANT_CALL)
            && definition.references.iter().any(|reference| folder.is_worth_trying(reference.item));
        let name = &tables.names[module.head(item).name];
        if module.head(item).kind == ItemKind::Function
            && (has_calls || asking.contains(&item))
            && limit.admits(config, Pass::FoldCalls, Some(name))
        {
            let (root, mut known) = (definition.body.root, Known::new(&tables.types, definition.contents));
            fault::on_function(config, Pass::FoldCalls.stage(), name, || {
                if asking.contains(&item) || known.remembers() && folder.may_know_arguments(item) {
                    folder.node(item, root, &mut known)
                } else if !known.remembers() {
                    folder.sweep(item, &known)
                }
            });
        }
    }
    if limit.has_refused() {
        let open = folder.requests.open(TraitKind::Fold).into_iter().map(|(site, _)| site);
        for site in open.filter(|site| site.node.is_none_or(|node| !folder.folded.0.contains_key(&(site.item, node)))) {
            folder.requests.decline(site, TraitKind::Fold, pass_limit::REACHED);
        }
    }
    // What is still open is part of a constant, or of an expression that has been evaluated whole.
    let open = folder.requests.open(TraitKind::Fold);
    open.into_iter().for_each(|(site, _)| folder.requests.honour(site, TraitKind::Fold));
    folder.folded
}

/// The items that lead to no `extern`, no variable and no `weak` definition. Others would seldom repay the attempt.
fn find_closed(module: &Snapshot<'_>) -> List<bool> {
    let arena = &module.tables.arena;
    let (mut pending, mut mentions) = (List::new(arena), List::new(arena));
    for item in module.items() {
        let (head, kinds) = (module.head(item), module.tables.traits.kinds(module.head(item).traits));
        let is_variable = head.kind == ItemKind::Global && !kinds.has(TraitKind::ReadOnly);
        match module.definition(item) {
            _ if is_variable || kinds.has(TraitKind::Weak) => pending.push(item),
            None => pending.extend(head.is_extern.then_some(item)),
            // The engine knows less than the optimiser will. A panic that is caught still runs the program's hook.
            Some(definition) if definition.contents.intersects(Contents::QUESTION | Contents::TRY) => {
                pending.push(item)
            }
            Some(definition) => mentions.extend(definition.references.iter().map(|reference| (reference.item, item))),
        }
    }
    let mut is_closed =
        Edges::new(arena, mentions.iter().copied()).reachable(module.items().len(), pending.iter().copied());
    is_closed.iter_mut().for_each(|leads_out| *leads_out = !*leads_out);
    is_closed
}

impl Folder<'_, '_, '_> {
    fn body(&self, item: ItemId) -> &Body {
        &self.evaluator.module.definition(item).expect("only definitions are walked").body
    }

    fn is_worth_trying(&self, callee: ItemId) -> bool {
        const STAYS: KindSet = KindSet::of(&[TraitKind::NoInline, TraitKind::ReturnsTwice]);
        let (module, head) = (&self.evaluator.module, self.evaluator.module.head(callee));
        head.kind == ItemKind::Function
            && self.is_closed[callee.index()]
            && module.tables.traits.kinds(head.traits).intersection(STAYS).is_empty()
    }

    /// Whether a walk could find a call to try.
    fn may_know_arguments(&self, item: ItemId) -> bool {
        let module = &self.evaluator.module;
        let Some(Definition { body, contents, .. }) = module.definition(item) else { return false };
        let Some(known) = Known::at_most(&module.tables.types, *contents, body) else { return true };
        let is_known = |&argument: &NodeId| {
            matches!(body.view(argument), View::Text(_) | View::Literal(_)) || known.value(body, argument).is_some()
        };
        body.calls().any(|call| {
            matches!(body.view(call), View::Call { callee, arguments }
                if matches!(body.view(callee), View::Item(callee) if self.is_worth_trying(callee))
                    && arguments.iter().all(is_known))
        })
    }

    fn node(&mut self, item: ItemId, node: NodeId, known: &mut Known<'_>) {
        let kinds = self.evaluator.module.tables.traits.kinds(self.body(item).traits_of(node));
        if kinds.has(TraitKind::Fold) {
            match self.on_request(item, node) {
                Ok(bits) => {
                    self.folded.0.insert((item, node), bits);
                    return;
                }
                Err(reason) => self.requests.decline(Site::node(item, node), TraitKind::Fold, reason),
            }
        }
        let mut children = smallvec::SmallVec::<[NodeId; 4]>::new();
        self.body(item).view(node).for_each_child(|child| children.push(child));
        children.into_iter().for_each(|child| descend(|| self.node(item, child, known)));
        known.note(self.body(item), node);
        self.try_call(item, node, known);
    }

    /// Where no `let` is remembered, the order does not matter, and the columns are quicker to read than the tree.
    fn sweep(&mut self, item: ItemId, known: &Known<'_>) {
        let calls: Vec<_> = self.body(item).calls().collect();
        calls.into_iter().for_each(|call| self.try_call(item, call, known));
    }

    fn try_call(&mut self, item: ItemId, node: NodeId, known: &Known<'_>) {
        let kinds = self.evaluator.module.tables.traits.kinds(self.body(item).traits_of(node));
        if !kinds.has(TraitKind::NoInline)
            && let Some(bits) = self.call(item, node, known)
        {
            self.folded.0.insert((item, node), bits);
        }
    }

    fn has_literals(&self, item: ItemId, node: NodeId) -> bool {
        let kind = self.evaluator.module.tables.types.kind(self.body(item).types[node]);
        kind.is_number() || matches!(kind, TypeKind::Bool | TypeKind::Enum { .. })
    }

    fn on_request(&mut self, item: ItemId, node: NodeId) -> Result<u128, &'static str> {
        if !self.has_literals(item, node) {
            return Err("its value is not a number, a `bool` or an enum; `comptime` evaluates any type");
        }
        self_contained(self.body(item), node)?;
        let steps = self.config.budget(Budget::FoldRequestSteps);
        self.evaluator
            .try_literal(item, node, steps)
            .ok_or("it has an effect, panics or takes more than `-ffold-request-steps`; `comptime` would report which")
    }

    fn call(&mut self, item: ItemId, node: NodeId, known: &Known<'_>) -> Option<u128> {
        let body = self.body(item);
        let View::Call { callee, arguments } = body.view(node) else { return None };
        let View::Item(callee) = body.view(callee) else { return None };
        if !self.is_worth_trying(callee) || !self.has_literals(item, node) {
            return None;
        }
        let types = &self.evaluator.module.tables.types;
        let constant = |&argument: &NodeId| match (body.view(argument), self.folded.0.get(&(item, argument))) {
            (View::Text(bytes), _) => Some(Argument::Text(bytes.to_vec())),
            (View::Literal(bits), _) | (_, Some(&bits)) => Some(Argument::Bits(bits)),
            _ => Some(Argument::Bits(
                Interval::of_type(types, body.types[argument])?.bits_of(known.value(body, argument)?),
            )),
        };
        let key = (callee, arguments.iter().map(constant).collect::<Option<Vec<_>>>()?);
        if let Some(&result) = self.results.get(&key) {
            return result;
        }
        if self.failures.get(&callee) == Some(&MOST_FAILURES) {
            return None;
        }
        let arguments = arguments.to_vec();
        for (argument, value) in arguments.into_iter().zip(&key.1) {
            // The engine sees no `let` of the caller, and need not repeat an inner call.
            if let &Argument::Bits(bits) = value
                && !matches!(self.body(item).view(argument), View::Literal(_))
            {
                self.evaluator.module.definition_mut(item)?.body.replace(argument, View::Literal(bits));
            }
        }
        let result = self.evaluator.try_literal(item, node, self.config.budget(Budget::FoldSteps));
        *self.failures.entry(callee).or_default() += u32::from(result.is_none());
        self.results.insert(key, result);
        result
    }
}

/// Makes sure that an expression uses no local from outside itself, and does not jump out.
fn self_contained(body: &Body, root: NodeId) -> Result<(), &'static str> {
    let (mut locals, mut used, mut labels, mut targets) = (BTreeSet::new(), Vec::new(), BTreeSet::new(), Vec::new());
    let (mut pending, mut leaves) = (vec![(root, false)], false);
    while let Some((node, is_in_loop)) = pending.pop() {
        let view = body.view(node);
        match view {
            View::Local(local) => used.push(local),
            View::Declare { local, .. } | View::For { counter: local, .. } | View::Try { message: local, .. } => {
                locals.insert(local);
            }
            View::Labeled { label, .. } | View::BlockValue { label, .. } => _ = labels.insert(label),
            View::Goto(label) | View::Break { label: Some(label), .. } | View::Continue(Some(label)) => {
                targets.push(label)
            }
            View::Break { .. } | View::Continue(_) => leaves |= !is_in_loop,
            View::Return(_) | View::GotoIndirect(_) | View::LabelAddress(_) => leaves = true,
            _ => {}
        }
        let is_loop = matches!(view, View::While { .. } | View::For { .. });
        view.for_each_child(|child| pending.push((child, is_in_loop || is_loop && body.is_statement(child))));
    }
    if !used.iter().all(|local| locals.contains(local)) {
        return Err("it uses a value that is known only at run time");
    }
    if leaves || !targets.iter().all(|label| labels.contains(label)) { Err("it jumps out of itself") } else { Ok(()) }
}

impl Folded {
    /// Returns whether anything changed.
    pub fn apply(self, module: &mut Snapshot<'_>) -> bool {
        let tables = module.tables;
        for (&(item, node), &bits) in &self.0 {
            let Some(definition) = module.definition_mut(item) else { continue };
            definition.body.replace(node, View::Literal(bits));
            let is_kept = |kind: TraitKind| matches!(kind, TraitKind::Loc | TraitKind::Meta) || kind.shapes_calls();
            super::keep_traits(tables, &mut definition.body, node, is_kept);
            definition.contents |= Contents::CONSTANT_CONDITION;
        }
        !self.0.is_empty()
    }
}
