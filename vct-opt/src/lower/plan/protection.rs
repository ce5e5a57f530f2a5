//! Gathers what the settings and the traits demand of the machine code: safeguards, features and reserved registers.

use std::collections::BTreeSet;

use vct_ir::config::Config;
use vct_ir::hir::tables::{Tables, TraitSetId};
use vct_ir::target::features::{Feature, ReservedRegister};
use vct_ir::target::safeguards::Safeguards;
use vct_ir::target::{Architecture, Target};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Symbol, SymbolKind};

pub(crate) fn stated(tables: &Tables, traits: TraitSetId) -> Safeguards {
    let names = tables.traits.arguments(traits, TraitKind::Safeguards).unwrap_or_default();
    names.iter().filter_map(|name| Safeguards::from_argument(&tables.names[name.text])).collect()
}

pub(super) fn of_module(symbols: &[Symbol], config: &Config) -> Safeguards {
    let shared = symbols.iter().map(|symbol| match symbol.kind {
        SymbolKind::Function { .. } => symbol.safeguards & Safeguards::OF_WHOLE_OBJECTS,
        _ => symbol.safeguards,
    });
    config.safeguards() | shared.collect()
}

/// Leaves out the features of other processors, so that one module may state them for several targets.
pub(super) fn features_for(list: &str, target: Target) -> String {
    let is_own =
        |entry: &&str| Feature::read(&entry.replacen('-', "+", usize::from(entry.starts_with('-'))), target).is_some();
    list.split_terminator(',').filter(is_own).collect::<Vec<_>>().join(",")
}

pub(super) fn reserved_registers(symbols: &[Symbol], target: Target, config: &Config) -> Vec<ReservedRegister> {
    match target.architecture() {
        Architecture::X86_64 => return Vec::new(),
        Architecture::Aarch64 => {}
    }
    let lists = symbols.iter().filter_map(|symbol| match &symbol.kind {
        SymbolKind::Function { target_features, .. } => target_features.as_deref(),
        _ => None,
    });
    let features = lists.collect::<BTreeSet<_>>().into_iter().flat_map(|list| Feature::all_in(list, target));
    let stated =
        features.filter_map(|feature| if let Feature::Reserves(register) = feature { Some(register) } else { None });
    stated.chain(config.reserved_registers()).collect::<BTreeSet<_>>().into_iter().collect()
}
