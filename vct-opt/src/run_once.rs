//! Makes a library's `init` and `finalize` functions run once, however many objects of a program use the library.
//!
//! Each object lists a function of its own, and those test a flag that the objects share.

use vct_ir::config::Config;
use vct_ir::diag::Diagnostics;
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{ItemHead, ItemId, Snapshot, TypeId};
use vct_ir::traits::TraitKind;

use crate::Prepared;
use crate::hir::writer::{add_function, head};

impl Prepared<'_> {
    pub(crate) fn run_library_hooks_once(mut self, config: &Config) -> Result<Self, Diagnostics> {
        let (program, module) = (&self.outline.program, &mut self.module);
        let count = module.items().len();
        for (kind, hooks) in [(TraitKind::Init, &program.initializers), (TraitKind::Finalize, &program.finalizers)] {
            for hook in hooks.iter().map(|(_, hook)| ItemId::from_word(hook.word())) {
                if module.head(hook).is_linked() {
                    guard(module, hook, kind);
                }
            }
        }
        if module.items().len() > count {
            self.outline = self.outline.declare_again(&self.module, config)?;
        }
        Ok(self)
    }
}

fn guard(module: &mut Snapshot<'_>, hook: ItemId, kind: TraitKind) {
    let (tables, original) = (module.tables, *module.head(hook));
    let key = |role: &str| tables.names.intern(&format!("{}...{}_{role}", &tables.names[original.key], kind.name()));
    let has_run =
        module.add(ItemHead { key: key("done"), ..head(tables, ItemKind::Global, "done", TypeId::BOOL, &[]) }, None);
    module.head_mut(hook).traits = tables.traits.filter(original.traits, |each| each != kind);
    let traits = tables.traits.filter(original.traits, |each| each == kind);
    add_function(module, ItemHead { key: key("once"), traits, is_extern: false, ..original }, |w| {
        let mark = w.assign(w.global(has_run), w.literal(TypeId::BOOL, 1));
        vec![w.when(w.global(has_run), &[w.give(None)]), mark, w.run(hook, &[])]
    });
}
