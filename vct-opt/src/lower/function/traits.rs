//! The traits that reach an operation from the statements and the function around it.

use vct_ir::hir::tables::{KindSet, NodeId, TraitSetId};

use super::Lowering;

#[derive(Clone, Copy)]
pub(super) struct EnclosingTraits {
    inherited: KindSet,
    /// An expression that is a whole statement, and that statement's traits, which it borrows.
    lent: (NodeId, TraitSetId),
}

impl EnclosingTraits {
    pub(super) fn new(of_function: KindSet) -> EnclosingTraits {
        EnclosingTraits { inherited: of_function, lent: (NodeId::NONE, TraitSetId::EMPTY) }
    }

    #[inline]
    pub(super) fn inherited(&self) -> KindSet {
        self.inherited
    }

    #[inline]
    pub(super) fn lend(&mut self, expression: NodeId, traits: TraitSetId) {
        if traits != TraitSetId::EMPTY {
            self.lent = (expression, traits);
        }
    }

    #[inline]
    pub(super) fn lent_to(&self, expression: NodeId) -> Option<TraitSetId> {
        (self.lent.0 == expression).then_some(self.lent.1)
    }
}

impl Lowering<'_> {
    #[inline]
    pub(super) fn own_kinds(&self, node: NodeId) -> KindSet {
        self.plan.kinds(self.body.traits_of(node))
    }

    /// The traits that an operation has or inherits.
    #[inline]
    pub(super) fn kinds(&self, node: NodeId) -> KindSet {
        self.own_kinds(node).union(self.traits.inherited())
    }

    pub(super) fn with_statement_traits(&mut self, traits: TraitSetId, lower: impl FnOnce(&mut Self)) {
        let outer = self.traits;
        self.traits.inherited = outer.inherited.union(self.plan.kinds(traits));
        lower(self);
        self.traits = outer;
    }

    /// Lowers code that was written elsewhere, where it inherited `kinds`.
    pub(super) fn inheriting(&mut self, kinds: KindSet, lower: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.traits.inherited, kinds);
        lower(self);
        self.traits.inherited = outer;
    }
}
