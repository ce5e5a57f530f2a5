//! Infers `pure`, `read_only`, `no_panic` and `no_return`, callees first, in time linear in the module's size.
//!
//! `pure` and `read_only` promise that a function returns, so a `while`, a `goto`, recursion or a panic rules them out.

use vct_ir::hir::tables::{Body, Contents, Definition, ItemId, KindSet, NodeId, Snapshot, TypeKind, View};
use vct_ir::hir::{Builtin, ItemKind, UnaryOp};
use vct_ir::support::table::{Guarded, Id, List, descend, sort_by_key};
use vct_ir::traits::TraitKind::{self, NoPanic, NoReturn, Pure, ReadOnly};

use super::calls::{call_cycles, direct_callee, function_definition};
use crate::lower::plan::panics::find_panicking;

/// The attributes that the bodies of one snapshot's functions prove.
pub struct Inferred(Guarded<Vec<KindSet>>);

impl Default for Inferred {
    fn default() -> Self {
        Inferred(Guarded::new(Vec::new()))
    }
}

impl Inferred {
    /// By item. They are inferred again if the snapshot has changed.
    pub fn of(&mut self, module: &Snapshot<'_>) -> &[KindSet] {
        self.0.get(module.epoch(), |kinds| infer(module, kinds))
    }
}

/// What code may do, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Nothing,
    Reads,
    Anything,
}

fn infer(module: &Snapshot<'_>, inferred: &mut Vec<KindSet>) {
    let (cycles, may_panic) = (call_cycles(module), find_panicking(module));
    let mut callees_first = List::collected(&module.tables.arena, module.items());
    sort_by_key(&mut callees_first, |item| cycles[item.index()]);
    *inferred = vec![KindSet::default(); cycles.len()];
    for &function in callees_first.iter() {
        let is_final = module.tables.traits.find(module.head(function).traits, TraitKind::Weak).is_none();
        let Some(definition) = function_definition(module, function).filter(|_| is_final) else { continue };
        let reader = Reader { module, body: &definition.body, inferred };
        let effect = if may_panic[function.index()] { Effect::Anything } else { reader.effect(definition) };
        let proofs = [
            (Pure, effect == Effect::Nothing),
            (ReadOnly, effect <= Effect::Reads),
            (NoPanic, !may_panic[function.index()]),
            (NoReturn, reader.never_returns()),
        ];
        let proved = proofs.into_iter().filter(|&(_, holds)| holds);
        inferred[function.index()] = proved.fold(KindSet::default(), |set, (kind, _)| set.union(KindSet::of(&[kind])));
    }
}

struct Reader<'a> {
    module: &'a Snapshot<'a>,
    body: &'a Body,
    /// Still empty for a function that has not been read, which is what makes recursion prove nothing.
    inferred: &'a [KindSet],
}

impl Reader<'_> {
    fn kinds_of_call(&self, call: NodeId) -> KindSet {
        let sets = &self.module.tables.traits;
        let of_callee =
            |callee: ItemId| sets.kinds(self.module.head(callee).traits).union(self.inferred[callee.index()]);
        let own = sets.kinds(self.body.traits_of(call));
        direct_callee(self.module, self.body, call).map_or(own, |callee| own.union(of_callee(callee)))
    }

    fn effect(&self, definition: &Definition) -> Effect {
        if definition.contents.intersects(Contents::GOTO | Contents::GOTO_INDIRECT) {
            return Effect::Anything;
        }
        let mut most = Effect::Nothing;
        for node in self.body.nodes() {
            most = most.max(self.effect_of(node));
            if most == Effect::Anything {
                break;
            }
        }
        most
    }

    /// Leaves out what the node's children do.
    fn effect_of(&self, node: NodeId) -> Effect {
        let is_volatile = |traits| self.module.tables.traits.find(traits, TraitKind::Volatile).is_some();
        match self.body.view_inlined(node) {
            _ if is_volatile(self.body.traits_of(node)) => Effect::Anything,
            View::Item(item) if is_volatile(self.module.head(item).traits) => Effect::Anything,
            View::Item(item) if self.module.head(item).kind == ItemKind::Global => Effect::Reads,
            View::Field { base, field } if self.is_volatile_field(base, field) => Effect::Anything,
            View::Field { base, .. } | View::Index { base, .. } if self.is_pointer(base) => Effect::Reads,
            View::Unary(UnaryOp::Dereference, _) => Effect::Reads,
            View::Assign { place, .. } if !self.is_local(place) => Effect::Anything,
            View::Call { .. } if self.kinds_of_call(node).has(Pure) => Effect::Nothing,
            View::Call { .. } if self.kinds_of_call(node).has(ReadOnly) => Effect::Reads,
            View::Call { .. } | View::While { .. } | View::Panic(_) => Effect::Anything,
            View::Builtin(builtin, _) if builtin.effect() == vct_ir::hir::Effect::Acts => Effect::Anything,
            _ => Effect::Nothing,
        }
    }

    fn is_pointer(&self, node: NodeId) -> bool {
        self.module.tables.types.kind(self.body.types[node]).is_pointer()
    }

    fn is_volatile_field(&self, base: NodeId, field: u32) -> bool {
        let tables = self.module.tables;
        let record = match tables.types.kind(self.body.types[base]) {
            TypeKind::Pointer { to, .. } => to,
            _ => self.body.types[base],
        };
        tables.traits.find(tables.types.fields(record)[field as usize].traits, TraitKind::Volatile).is_some()
    }

    fn is_local(&self, mut place: NodeId) -> bool {
        while let View::Field { base, .. } | View::Index { base, .. } = self.body.view(place)
            && !self.is_pointer(base)
        {
            place = base;
        }
        matches!(self.body.view(place), View::Local(_))
    }

    fn never_returns(&self) -> bool {
        let leaves = |node| {
            matches!(self.body.view(node), View::Return(_) | View::Break { .. } | View::Goto(_) | View::GotoIndirect(_))
        };
        self.never_ends(self.body.root) && !self.body.nodes().any(leaves)
    }

    /// Whether control cannot pass a statement, in a body that has no `break` or `goto`.
    fn never_ends(&self, node: NodeId) -> bool {
        descend(|| match self.body.view(node) {
            View::Panic(_) | View::Unreachable | View::Builtin(Builtin::Trap, _) => true,
            View::Builtin(builtin, _) => builtin.raises(),
            View::Block(statements) => statements.last().is_some_and(|&last| self.never_ends(last)),
            View::Evaluate(inner) | View::Labeled { statement: inner, .. } => self.never_ends(inner),
            View::If { then, otherwise: Some(otherwise), .. } => self.never_ends(then) && self.never_ends(otherwise),
            View::While { condition, .. } => matches!(self.body.view(condition), View::Literal(1)),
            View::Call { .. } => self.kinds_of_call(node).has(NoReturn),
            _ => false,
        })
    }
}
