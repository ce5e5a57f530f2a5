//! Estimates how much stack a function must have left when it checks, and decides which calls need a check.
//!
//! A function that may recur checks on entry. That is too late for a large frame, which is made first, so a call is checked
//! if it may take more than [`LARGE`] before the next check. A `no_panic` function cannot check, so its callers do.
//! An estimate that is too high costs such a call only a check, since that uses the size of the finished frame.

use vct_ir::config::Config;
use vct_ir::hir::tables::{Body, Contents, ItemId, NodeId, Snapshot, Tables, TypeId, TypeKind, View};
use vct_ir::hir::{Builtin, ItemKind, UnaryOp};
use vct_ir::support::table::{Id, descend};
use vct_ir::traits::TraitKind;

use super::interface::is_marked;
use super::target_of;
use crate::hir::calls::function_definition;
use crate::hir::inlined_callees;
use crate::hir::writer::head;
use crate::lower::plan::instances::{LargeCallee, STACK_RESERVE, StackNeeds};
use crate::lower::{Duties, Outline};

pub(super) const LARGE: u64 = 16 << 10;
/// Saved registers and spills.
const FRAME_OVERHEAD: u64 = 128;
/// Inlining may put this many more copies of a small function's variables in one frame.
const COPIES: u64 = 2;

/// `calls` go from caller to callee, and may name one node past the items, for what is outside the library. Gives
/// [`Duties::CHECKS_GROWTH`] to the functions that have something to check.
pub(super) fn plan_checks(
    module: &Snapshot<'_>,
    outline: &Outline,
    config: &Config,
    calls: &[(ItemId, ItemId)],
    duties: &mut [Duties],
) -> StackNeeds {
    let count = duties.len();
    if !config.measures_stack() {
        return StackNeeds::default();
    }
    let mut callees = vec![Vec::new(); count + 1];
    calls.iter().for_each(|&(caller, callee)| callees[caller.index()].push(callee.index()));
    let can_check = |item| function_definition(module, item).is_some() && !is_marked(module, item, TraitKind::NoPanic);
    let mut frames = vec![None; count];
    let frames = module.items().map(|item| frame_with_inlined(module, config, item, &mut frames)).chain([0]).collect();
    let can_check: Vec<_> = module.items().map(can_check).chain([false]).collect();
    let mut chains =
        Chains { callees: &callees, duties, can_check: &can_check, frames, longest: vec![None; count + 1] };
    let with_margin = |bytes: u64| bytes.saturating_add(COPIES * bytes.min(LARGE) + STACK_RESERVE);
    let on_entry = (0..count).map(|item| with_margin(chains.longest_from(item))).collect();
    let large = module.items().filter_map(|item| {
        let target = target_of(outline, item).index();
        let taken = chains.before_next_check(target);
        (taken > LARGE).then(|| LargeCallee { item, beneath: taken - chains.frames[target] })
    });
    let needs = StackNeeds { on_entry, large: large.collect() };
    for function in module.items().filter(|function| can_check[function.index()]) {
        let body = &module.definition(function).expect("it can check").body;
        let grows = callees[function.index()].iter().any(|&callee| needs.find_large(ItemId::new(callee)).is_some())
            || body.nodes().any(|node| matches!(body.view(node), View::Builtin(Builtin::Alloca, _)));
        duties[function.index()].set(Duties::CHECKS_GROWTH, grows);
    }
    needs
}

/// The global that will say how much stack each large callee needs.
pub(super) fn add_table(module: &mut Snapshot<'_>, needs: &StackNeeds) -> ItemId {
    let ty = module.tables.types.intern(TypeKind::Array { element: TypeId::U64, length: needs.large.len() as u32 });
    module.add(head(module.tables, ItemKind::Global, "call_needs", ty, &[]), None)
}

/// What has to be inlined is part of its caller's frame. Those calls form no cycle.
fn frame_with_inlined(module: &Snapshot<'_>, config: &Config, item: ItemId, known: &mut [Option<u64>]) -> u64 {
    if let Some(size) = known[item.index()] {
        return size;
    }
    let inlined = inlined_callees(module, item).into_iter();
    let inlined = inlined.map(|callee| descend(|| frame_with_inlined(module, config, callee, known))).max();
    *known[item.index()].insert(frame_size(module, config, item).saturating_add(inlined.unwrap_or(0)))
}

/// Its parameters and variables, and the aggregates that it makes or passes.
fn frame_size(module: &Snapshot<'_>, config: &Config, item: ItemId) -> u64 {
    let Some(definition) = function_definition(module, item) else { return 0 };
    let shares = !config.debug_info() && !definition.contents.intersects(Contents::GOTO | Contents::GOTO_INDIRECT);
    let frame = Frame { tables: module.tables, body: &definition.body, shares };
    let parameters = module.tables.types.members(module.head(item).signature)[1..].iter();
    let sizes = parameters.map(|parameter| frame.size(parameter.ty)).chain([frame.room(frame.body.root, None)]);
    sizes.fold(FRAME_OVERHEAD, u64::saturating_add)
}

struct Frame<'a> {
    tables: &'a Tables,
    body: &'a Body,
    /// Whether what is never in use together is sure to share storage.
    shares: bool,
}

/// Where an aggregate can be built without a temporary.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    /// Nothing else can see it yet, so even a call may write there.
    Fresh,
    InUse,
}

impl Frame<'_> {
    fn size(&self, ty: TypeId) -> u64 {
        self.tables.types.try_layout(ty).map_or(0, |layout| layout.size)
    }

    /// The variable that a statement leaves in its block.
    fn declared(&self, mut statement: NodeId) -> u64 {
        loop {
            match self.body.view(statement) {
                View::Labeled { statement: inner, .. } => statement = inner,
                View::Declare { local, .. } => return self.size(self.body.locals[local].ty),
                _ => return 0,
            }
        }
    }

    /// The most that is in use at once for the sake of `node`, but for a variable that it declares.
    fn room(&self, node: NodeId, destination: Option<Destination>) -> u64 {
        let (view, ty) = (self.body.view(node), self.body.types[node]);
        let temporary = || if self.tables.types.kind(ty).is_aggregate() { self.size(ty) } else { 0 };
        let (own, for_children) = match view {
            View::Declare { .. } => (0, Some(Destination::Fresh)),
            View::Assign { .. } | View::Return(_) => (0, Some(Destination::InUse)),
            View::Call { arguments, .. } => {
                let result = if destination == Some(Destination::Fresh) { 0 } else { temporary() };
                (arguments.iter().map(|&it| self.size(self.body.types[it])).fold(result, u64::saturating_add), None)
            }
            View::Elements(_) | View::Record(_) | View::Conditional { .. } | View::Builtin(..) => {
                (if destination.is_some() { 0 } else { temporary() }, destination.or(Some(Destination::Fresh)))
            }
            View::Local(_) | View::Item(_) | View::Field { .. } | View::Index { .. } | View::TypeArgument => (0, None),
            View::Unary(UnaryOp::Dereference, _) => (0, None),
            _ if self.body.is_statement(node) => (0, None),
            _ => (temporary(), None),
        };
        let takes_turns = self.shares && matches!(view, View::Block(_) | View::If { .. } | View::Switch { .. });
        let (mut held, mut most) = (own, own);
        view.for_each_child(|child| {
            if matches!(view, View::Block(_)) {
                held = held.saturating_add(self.declared(child));
            }
            let peak = held.saturating_add(descend(|| self.room(child, for_children)));
            (held, most) = (if takes_turns { held } else { peak }, most.max(peak));
        });
        most
    }
}

struct Chains<'a> {
    callees: &'a [Vec<usize>],
    duties: &'a [Duties],
    can_check: &'a [bool],
    frames: Vec<u64>,
    longest: Vec<Option<u64>>,
}

impl Chains<'_> {
    /// What a call may take before the stack is measured again.
    fn before_next_check(&mut self, callee: usize) -> u64 {
        let checks = self.duties.get(callee).is_some_and(|duties| duties.contains(Duties::COUNTS_DEPTH));
        if checks { self.frames[callee] } else { descend(|| self.longest_from(callee)) }
    }

    /// Its frame, and the most that one of its unchecked calls may take.
    fn longest_from(&mut self, function: usize) -> u64 {
        if let Some(known) = self.longest[function] {
            return known;
        }
        self.longest[function] = Some(self.frames[function]);
        let (callees, outside) = (self.callees, self.duties.len());
        let beneath = callees[function].iter().map(|&callee| {
            let taken = self.before_next_check(callee);
            if taken > LARGE && self.can_check[function] && callee != outside { 0 } else { taken }
        });
        let longest = beneath.max().unwrap_or(0).saturating_add(self.frames[function]);
        self.longest[function] = Some(longest);
        longest
    }
}
