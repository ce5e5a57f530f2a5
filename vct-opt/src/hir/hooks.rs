//! Puts a function of our own in the place of an `init` or `finalize` function that the C run time should not call itself.
//!
//! A library's run once, however many objects of a program use the library. Each object lists its own wrappers, and those
//! share their state: the first to start runs an `init`, and the last to end runs a `finalize`.
//!
//! A module's own are wrapped if one is also called like any other function, and so lets its panics out. The wrapper ends
//! the program on a panic, even if it runs above a frame that called `exit` inside a `try`.

use vct_ir::config::Config;
use vct_ir::diag::Diagnostics;
use vct_ir::hir::tables::{ItemHead, ItemId, NameId, NodeId, Snapshot, TypeId};
use vct_ir::hir::{BinaryOp, ItemKind};
use vct_ir::support::table::Id;
use vct_ir::traits::{Trait, TraitKind};

use crate::hir::Prepared;
use crate::hir::writer::{Writer, add_function, head};

/// Whether the symbol is the `i32` that counts the objects which have yet to come to a library's `finalize` function.
pub fn counts_users(symbol: &str) -> bool {
    symbol.ends_with("...finalize_users")
}

impl Prepared<'_> {
    pub(crate) fn wrap_hooks(mut self, config: &Config) -> Result<Self, Diagnostics> {
        let (program, columns, module) = (&self.outline.program, &self.outline.columns, &mut self.module);
        let count = module.items().len();
        for (kind, hooks) in [(TraitKind::Init, &program.initializers), (TraitKind::Finalize, &program.finalizers)] {
            let hooks = || hooks.iter().map(|(_, hook)| ItemId::from_word(hook.word()));
            let lets_panics_out = |hook: ItemId| {
                columns.conventions[hook.index()].returns_on_panic() && !columns.is_outermost[hook.index()]
            };
            // Wrappers come after all other items, so the order holds only if every hook has one.
            let wraps_all = hooks().any(lets_panics_out);
            for hook in hooks() {
                if module.head(hook).is_linked() {
                    run_once(module, hook, kind);
                } else if wraps_all {
                    wrap(module, hook, kind, NameId::EMPTY, |_| Vec::new());
                }
            }
        }
        if module.items().len() > count {
            self.outline = self.outline.declare_again(&self.module, config)?;
        }
        Ok(self)
    }
}

/// Moves the trait `kind` to a new function, which runs `before` and then the hook.
fn wrap(
    module: &mut Snapshot<'_>,
    hook: ItemId,
    kind: TraitKind,
    key: NameId,
    before: impl FnOnce(&Writer<'_>) -> Vec<NodeId>,
) {
    let (tables, original) = (module.tables, *module.head(hook));
    module.head_mut(hook).traits = tables.traits.filter(original.traits, |each| each != kind);
    let traits = tables.traits.filter(original.traits, |each| each == kind);
    let name = tables.names.intern(&format!("{} {}", kind.name(), &tables.names[original.name]));
    add_function(module, ItemHead { name, key, traits, is_pub: false, is_extern: false, ..original }, |w| {
        [before(w), vec![w.run(hook, &[])]].concat()
    });
}

fn run_once(module: &mut Snapshot<'_>, hook: ItemId, kind: TraitKind) {
    let (tables, original) = (module.tables, *module.head(hook));
    let key = |role: &str| tables.names.intern(&format!("{}...{}_{role}", &tables.names[original.key], kind.name()));
    let mut shared =
        |role, ty| module.add(ItemHead { key: key(role), ..head(tables, ItemKind::Global, role, ty, &[]) }, None);
    let has_run = shared("done", TypeId::BOOL);
    // How many objects have started and not yet come to this hook.
    let users = (kind == TraitKind::Finalize).then(|| shared("users", TypeId::I32));
    let count =
        |w: &Writer<'_>, users, op| w.assign(w.global(users), w.binary(op, w.global(users), w.literal(TypeId::I32, 1)));
    if let Some(users) = users {
        let traits = tables.traits.encode(&tables.names, &[Trait::new(TraitKind::Init).integer(0)]);
        // It is outside the library, or its priority would pass to the libraries that this one imports.
        let name = tables.names.intern(&format!("join {}", &tables.names[original.name]));
        let join = ItemHead { name, key: key("join"), parent: ItemId::NONE, traits, is_extern: false, ..original };
        add_function(module, join, |w| vec![count(w, users, BinaryOp::Add)]);
    }
    wrap(module, hook, kind, key("once"), |w| {
        let leave = |users| {
            let are_left = w.is_negative(w.binary(BinaryOp::Subtract, w.literal(TypeId::I32, 0), w.global(users)));
            [count(w, users, BinaryOp::Subtract), w.when(are_left, &[w.give(None)])]
        };
        let once =
            [w.when(w.global(has_run), &[w.give(None)]), w.assign(w.global(has_run), w.literal(TypeId::BOOL, 1))];
        users.into_iter().flat_map(leave).chain(once).collect()
    });
}
