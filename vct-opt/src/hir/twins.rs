//! Gives a twin to each function that runs both with and without a `try` or `defer` above it.
//!
//! `lower/plan/unwatched.rs` has the idea, and chooses the functions. The original becomes the copy that does not unwind.

use vct_ir::config::{Config, Level};
use vct_ir::diag::Diagnostics;
use vct_ir::hir::tables::{ItemHead, ItemId, NodeId, Reference, Snapshot, Uses, View};
use vct_ir::support::table::{Id, List};
use vct_ir::traits::{Trait, TraitKind};

use super::Prepared;
use super::calls::{function_definition, shapes_code, why_opaque, why_tied_to_frame};
use crate::lower::abi::Convention;
use crate::lower::plan::unwatched::{self, Audience};

impl Prepared<'_> {
    /// Comes after every other change to the module, since the conventions no longer follow from its items.
    pub(crate) fn spare_unwatched_code(mut self, config: &Config) -> Result<Self, Diagnostics> {
        let (module, columns) = (&mut self.module, &self.outline.columns);
        if columns.instances.is_some() {
            return Ok(self);
        }
        let wants_twins = matches!(config.level(), Level::O2 | Level::O3 | Level::Ofast);
        let can_be_copied = |item| why_opaque(module, item).or_else(|| why_tied_to_frame(module, item)).is_none();
        let Some(found) =
            unwatched::find(module, &columns.conventions, &columns.is_outermost, wants_twins, can_be_copied)
        else {
            return Ok(self);
        };
        let (arena, originals) = (&module.tables.arena, module.items());
        let mut conventions = List::copied(arena, &columns.conventions);
        let mut audiences = List::filled(arena, originals.len(), Audience::Possible);
        // By item, what a caller that waits for panics calls in its place.
        let mut stand_ins = List::filled(arena, originals.len(), ItemId::NONE);
        for original in originals.filter(|item| found.is_unwatched[item.index()]) {
            let (index, convention) = (original.index(), conventions[original.index()]);
            audiences[index] = Audience::Nobody;
            if convention == Convention::Flagged {
                conventions[index] = Convention::Plain;
            }
            if !found.needs_twin[index] {
                continue;
            }
            let twin = add_twin(module, original, convention);
            conventions.push(convention);
            if convention == Convention::Flagged {
                audiences.push(Audience::Possible);
                stand_ins[index] = twin;
            } else {
                audiences.push(Audience::CallersOf(original));
                audiences[index] = Audience::NobodyBesideTwin(twin);
                let references = &mut module.definition_mut(original).expect("it was copied").references;
                references.push(Reference { item: twin, uses: Uses::CALLED, count: 1 });
            }
        }
        for caller in module.items() {
            if matches!(audiences[caller.index()], Audience::Possible | Audience::CallersOf(_)) {
                redirect_calls(module, caller, &stand_ins);
            }
        }
        self.outline = self.outline.declare_with(&self.module, config, conventions)?;
        self.outline.columns.audiences = audiences;
        Ok(self)
    }
}

/// It keeps the original's name, which backtraces and the positions of panics show.
fn add_twin(module: &mut Snapshot<'_>, original: ItemId, convention: Convention) -> ItemId {
    use TraitKind::*;
    let (tables, head) = (module.tables, *module.head(original));
    let mut traits = tables.traits.filter(head.traits, |kind| {
        shapes_code(kind) || matches!(kind, NoReturn | Inline | NoInline | InlineHint | HirAbi)
    });
    // Inlined into the original, it would make that save registers for both.
    if convention == Convention::Boundary {
        traits = tables.traits.merge(traits, tables.traits.encode(&tables.names, &[Trait::new(NoInline)]));
    }
    let definition = module.definition(original).cloned();
    module.add(ItemHead { traits, is_pub: false, is_extern: false, ..head }, definition)
}

/// No function that has a stand-in has its address taken, so each mention is a call.
fn redirect_calls(module: &mut Snapshot<'_>, caller: ItemId, stand_ins: &[ItemId]) {
    let stand_in = |item: ItemId| stand_ins.get(item.index())?.some();
    let references = function_definition(module, caller).map_or(&[][..], |definition| &definition.references);
    if !references.iter().any(|reference| stand_in(reference.item).is_some()) {
        return;
    }
    let definition = module.definition_mut(caller).expect("it has references");
    for reference in definition.references.iter_mut() {
        reference.item = stand_in(reference.item).unwrap_or(reference.item);
    }
    for node in NodeId::range(definition.body.node_count()) {
        if let View::Item(item) = definition.body.view(node)
            && let Some(twin) = stand_in(item)
        {
            definition.body.replace(node, View::Item(twin));
        }
    }
}
