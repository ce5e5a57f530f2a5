//! Warnings about the module as it was written, so that they are the same at every level.
//!
//! What has no name, or a name that starts with `_`, is never reported as unused.

mod bodies;
mod items;

use vct_ir::config::Config;
use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::hir::tables::Snapshot;
use vct_ir::support::fault;
use vct_ir::support::timing::Stage;

pub(crate) fn find(module: &Snapshot<'_>, config: &Config) -> Diagnostics {
    let mut warnings = Diagnostics::new();
    let used = config.warns(Code::UnusedItem).then(|| items::find_used(module));
    let reads_bodies = bodies::CATEGORIES.iter().any(|&category| config.warns(category));
    for item in module.items().filter(|&item| (used.is_some() || reads_bodies) && !module.head(item).is_linked()) {
        warnings.extend(used.as_ref().and_then(|used| items::warn_if_unused(module, used, item)));
        if reads_bodies {
            let name = &module.tables.names[module.head(item).name];
            warnings.extend(fault::on_function(config, Stage::Check, name, || bodies::find(module, item)));
        }
    }
    warnings
}

fn unused(category: Code, what: &str, name: &str) -> Option<Diagnostic> {
    let own_name = name.rsplit("::").next().unwrap_or(name).trim_start_matches('\'');
    (!own_name.is_empty() && !own_name.starts_with('_')).then(|| {
        Diagnostic::warning(category, format!("the {what} `{name}` is never used"))
            .with_remedy("remove it, or start its name with `_`")
    })
}
