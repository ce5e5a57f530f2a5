//! Fits a module to a JIT, which has the run-time support already, and may put any other unit far away.

use vct_ir::support::table::Id;
use vct_ir::vir::{Facts, Linkage, SymbolId, SymbolKind, Visibility};

use super::Plan;
use super::runtime::Runtime;

/// No item has a symbol that starts so.
const PREFIX: &str = "vct..jit.";

/// The part of the run-time support that a symbol asks the JIT for.
pub fn supplied_as(symbol: &str) -> Option<Runtime> {
    Runtime::named(symbol.strip_prefix(PREFIX)?)
}

/// A record goes back to the allocator that it came from, even if the module has its own `free`.
fn is_supplied(runtime: Runtime) -> bool {
    runtime.has_body() || matches!(runtime, Runtime::State | Runtime::Free)
}

/// Compiling the support again for each unit would take longer than a small unit itself.
pub(crate) fn leave_runtime_to_jit(plan: &mut Plan<'_>) {
    let Some(residence) = plan.config.residence() else { return };
    plan.program.symbols.iter_mut().for_each(|symbol| symbol.facts -= Facts::INITIAL_EXEC);
    for runtime in Runtime::ALL.iter().copied().filter(|&runtime| is_supplied(runtime)) {
        let id = SymbolId::new(plan.columns.symbols.len() + runtime as usize);
        plan.columns.runtime[runtime as usize] = id;
        let symbol = &mut plan.program.symbols[id.index()];
        (symbol.linkage, symbol.facts) = (Linkage::External, symbol.facts - Facts::LOCAL);
        if let SymbolKind::Variable { data, .. } = &mut symbol.kind {
            *data = None;
            symbol.facts.set(Facts::INITIAL_EXEC, residence.has_fixed_state);
        }
    }
}

/// Names what the JIT is to supply. Afterwards a symbol is hidden, and so near, just if this module's definition is sure to be the one that it uses.
pub(crate) fn settle_linkage(plan: &mut Plan<'_>) {
    if plan.config.residence().is_none() {
        return;
    }
    for index in 0..plan.program.live.len() {
        let id = plan.program.live[index];
        let is_own = plan.item(id).is_some_and(|item| !plan.module.head(item).is_linked());
        let (has_body, runtime) = (plan.program.body(id).is_some(), plan.runtime_of(id));
        let symbol = &mut plan.program.symbols[id.index()];
        if let Some(runtime) = runtime.filter(|&runtime| is_supplied(runtime)) {
            symbol.name.set(&[PREFIX, runtime.name()].concat());
        }
        // An earlier unit of the same name may have had another item here.
        if symbol.linkage == Linkage::Shared && is_own && !symbol.facts.contains(Facts::INSTANCE) {
            symbol.linkage = Linkage::External;
        }
        let is_defined =
            has_body || matches!(symbol.kind, SymbolKind::Variable { data: Some(_), .. } | SymbolKind::Alias(_));
        let is_settled = is_defined && matches!(symbol.linkage, Linkage::External | Linkage::Interposable);
        symbol.visibility = if is_settled { Visibility::Hidden } else { Visibility::Default };
    }
}
