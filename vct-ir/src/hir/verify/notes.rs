//! Notes the items that a body mentions and what it may do, so that nothing later has to search the tree for them.

use super::{Verifier, Walk};
use crate::hir::tables::{Contents, ItemId, NodeId, Reference, Uses, View};
use crate::hir::{Builtin, Effect, ItemKind};
use crate::traits::TraitKind;

impl Walk<'_> {
    pub(super) fn use_item(&mut self, item: ItemId, uses: Uses) {
        let names_function = uses == Uses::READ && self.tables.items[item].kind == ItemKind::Function;
        let Verifier { references, reference_of, .. } = &mut *self.scratch;
        let index = reference_of.get(item).unwrap_or_else(|| {
            let index = references.len() as u32;
            references.push(Reference { item, uses: Uses::empty(), count: 0 });
            reference_of.insert(item, index);
            index
        });
        references[index as usize].uses |= if names_function { Uses::ADDRESSED } else { uses };
        references[index as usize].count += 1;
    }

    pub(super) fn note_check(&mut self, node: NodeId) {
        if !self.tables.traits.kinds(self.body.traits_of(node)).has(TraitKind::Unchecked) {
            self.contents |= Contents::PANIC_SOURCE;
        }
    }

    pub(super) fn note_condition(&mut self, condition: NodeId) {
        if self.may_be_constant(condition) {
            self.contents |= Contents::CONSTANT_CONDITION;
        }
    }

    /// A guess from the leftmost operand alone, made in a few steps.
    pub(super) fn may_be_constant(&self, mut node: NodeId) -> bool {
        for _ in 0..8 {
            node = match self.body.view_inlined(node) {
                View::Literal(_)
                | View::Text(_)
                | View::Builtin(Builtin::SizeOf | Builtin::AlignOf | Builtin::OffsetOf | Builtin::Zero, _) => {
                    return true;
                }
                View::Builtin(Builtin::Bitcast, &[_, value]) => value,
                View::Builtin(builtin, &[first, ..]) if builtin.effect() != Effect::Acts => first,
                View::Item(item) => {
                    return !matches!(self.tables.items[item].kind, ItemKind::Global | ItemKind::Function);
                }
                View::Call { arguments: &[first, ..], .. } => first,
                View::Call { .. } => return true,
                View::Unary(_, first) | View::Binary(_, first, _) | View::Cast(first) => first,
                _ => return false,
            };
        }
        false
    }

    pub(super) fn is_safe_divisor(&self, node: NodeId) -> bool {
        self.body.natural(&self.tables.types, node).is_some_and(|divisor| divisor > 0)
    }
}
