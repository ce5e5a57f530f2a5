//! Gives each item its symbol, and makes one of all those that have one name for the linker.

use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::hir::tables::{ItemId, Snapshot};
use vct_ir::support::table::{Id, List, Map, OwningList, Text, new_map};
use vct_ir::target::{CAbi, ObjectFormat};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Facts, Linkage, Pools, Symbol, SymbolId, SymbolKind, Visibility};

use super::declarer::{Declarer, absent, is_definition};
use super::runtime::{Runtime, can_fix_state};
use crate::lower::abi::{Convention, wasm};

/// The symbols of a module. Only a global without an initialiser has its data yet.
pub(super) struct Symbols {
    pub symbols: OwningList<Symbol>,
    pub of_items: List<SymbolId>,
    pub of_runtime: Vec<SymbolId>,
    /// Sorted: functions, each with its local alias.
    pub local_aliases: Vec<(SymbolId, SymbolId)>,
}

pub(super) fn declare(
    module: &Snapshot<'_>,
    pools: &Pools,
    conventions: &[Convention],
) -> Result<Symbols, Diagnostics> {
    let (arena, mut declarer) = (&module.tables.arena, Declarer::new(module, pools));
    let mut symbols = OwningList::with_capacity_in(conventions.len() + Runtime::ALL.len(), arena.clone());
    symbols.extend(module.items().zip(conventions).map(|(item, &convention)| declarer.symbol(item, convention)));
    for &first in &declarer.used_twins {
        symbols[first.index()].facts |= Facts::USED;
    }
    let mut errors = Diagnostics::new();
    let mut of_items = List::collected(arena, SymbolId::range(symbols.len()));
    let holders = holders_of_names(module, &symbols, &mut errors);
    let mut repeats = Vec::new();
    for (own, symbol) in of_items.iter_mut().zip(&symbols).filter(|(_, symbol)| is_exactly_named(symbol)) {
        let holder = holders[symbol.name.as_str()];
        if holder != *own {
            repeats.push((std::mem::replace(own, holder), holder));
        }
    }
    let aliases = alias_targets(module, &holders, &of_items, &mut errors);
    let mut reused = [None; Runtime::ALL.len()];
    for (runtime, &holder) in holders.iter().filter_map(|(name, holder)| Some((Runtime::named(name)?, holder))) {
        reused[runtime as usize] = Some(holder).filter(|_| !runtime.has_body());
    }
    drop(holders);
    for (repeat, holder) in repeats {
        errors.extend(check_one_type(module, pools, repeat, [repeat, holder].map(|id| &symbols[id.index()])));
        let repeat = std::mem::replace(&mut symbols[repeat.index()], absent(arena));
        if repeat.linkage == Linkage::External && !is_definition(module, holder) {
            symbols[holder.index()].linkage = Linkage::External;
        }
    }
    for (alias, target) in aliases {
        symbols[alias.index()].kind = SymbolKind::Alias(target);
    }
    let target = module.tables.target;
    let mut of_runtime = Vec::with_capacity(Runtime::ALL.len());
    for (runtime, reused) in Runtime::ALL.iter().zip(reused) {
        let reused = reused.filter(|own| symbols[own.index()].linkage != Linkage::Internal);
        of_runtime.push(reused.unwrap_or(SymbolId::new(symbols.len())));
        // A symbol that has been replaced is still there for evaluation at compile time, and is never live.
        let symbol = if runtime.exists_on(target) { runtime.symbol(arena, pools, target) } else { absent(arena) };
        errors.extend(reused.and_then(|own| check_one_type(module, pools, own, [&symbols[own.index()], &symbol])));
        symbols.push(symbol);
    }
    if can_fix_state(module) {
        symbols[conventions.len() + Runtime::State as usize].facts |= Facts::INITIAL_EXEC;
    }
    let local_aliases = match target.object_format() {
        ObjectFormat::Elf => add_local_aliases(module, conventions, &mut symbols),
        // Their loaders bind a name to the definition that the linker saw.
        ObjectFormat::Coff | ObjectFormat::MachO | ObjectFormat::Wasm => Vec::new(),
    };
    if errors.is_empty() { Ok(Symbols { symbols, of_items, of_runtime, local_aliases }) } else { Err(errors) }
}

/// A function that lets a panic out must know its own address. In a shared object its name may mean another object's
/// function, as when two plugins export the same name.
fn add_local_aliases(
    module: &Snapshot<'_>,
    conventions: &[Convention],
    symbols: &mut OwningList<Symbol>,
) -> Vec<(SymbolId, SymbolId)> {
    let (arena, mut aliases) = (&module.tables.arena, Vec::new());
    for item in module.items().filter(|item| conventions[item.index()] == Convention::Boundary) {
        let (id, symbol) = (SymbolId::from_word(item.word()), &symbols[item.index()]);
        let may_be_shadowed = matches!(symbol.linkage, Linkage::External | Linkage::Interposable | Linkage::Weak)
            && symbol.visibility == Visibility::Default
            && !symbol.facts.contains(Facts::INLINE_ONLY);
        if may_be_shadowed && module.definition(item).is_some() {
            let name = Text::new(arena, &format!("{}.own", symbol.name));
            aliases.push((id, SymbolId::new(symbols.len())));
            symbols.push(Symbol { name, kind: SymbolKind::Alias(id), facts: Facts::LOCAL, ..absent(arena) });
        }
    }
    aliases
}

fn is_exactly_named(symbol: &Symbol) -> bool {
    symbol.linkage != Linkage::Internal || symbol.facts.contains(Facts::USED)
}

/// Refuses `declared`, the first of two symbols of one name, if calls of both could not work.
fn check_one_type(
    module: &Snapshot<'_>,
    pools: &Pools,
    declared: SymbolId,
    symbols: [&Symbol; 2],
) -> Option<Diagnostic> {
    match module.tables.target.c_abi() {
        CAbi::SystemV | CAbi::Aapcs64 | CAbi::AppleArm64 | CAbi::Win64 => return None,
        CAbi::Wasm => {}
    }
    let [one, other] = symbols.map(|symbol| match symbol.kind {
        SymbolKind::Function { signature, .. } => Some(pools.signature(signature)),
        SymbolKind::Variable { .. } | SymbolKind::Alias(_) | SymbolKind::Absent => None,
    });
    (!wasm::have_one_type(one?, other?) && !is_definition(module, declared)).then(|| {
        let message = format!("`{}` has another type elsewhere, so on WebAssembly a call would trap", symbols[0].name);
        Diagnostic::error(Code::TypeMismatch, message)
            .at(module.locate_item(ItemId::from_word(declared.word())))
            .with_remedy("declare it as it is defined, with `usize` for C's `size_t`")
    })
}

/// The one symbol that stands for each name that the linker sees: its definition, or else its first declaration.
fn holders_of_names<'a>(
    module: &Snapshot<'_>,
    symbols: &'a [Symbol],
    errors: &mut Diagnostics,
) -> Map<&'a str, SymbolId> {
    let mut holders = new_map(&module.tables.arena);
    let is_function = |symbol: &Symbol| matches!(symbol.kind, SymbolKind::Function { .. });
    for (id, symbol) in SymbolId::range(symbols.len()).zip(symbols).filter(|(_, symbol)| is_exactly_named(symbol)) {
        let holder = holders.entry(symbol.name.as_str()).or_insert(id);
        let earlier = *holder;
        let fault = if earlier == id {
            continue;
        } else if is_function(symbol) != is_function(&symbols[earlier.index()]) {
            "names both a function and a global"
        } else if !is_definition(module, id) {
            continue;
        } else if is_definition(module, earlier) {
            "is defined twice"
        } else {
            *holder = id;
            continue;
        };
        let locate = |symbol: SymbolId| module.locate_item(ItemId::from_word(symbol.word()));
        let error = Diagnostic::error(Code::DuplicateName, format!("the linker symbol `{}` {fault}", symbol.name));
        let error = error.at(locate(id)).with_note("the other is here", locate(earlier));
        errors.push(error.with_remedy("rename one, or give it another `link_name`"));
    }
    holders
}

/// Each alias, with the definition at the end of its chain.
fn alias_targets(
    module: &Snapshot<'_>,
    holders: &Map<&str, SymbolId>,
    of_items: &[SymbolId],
    errors: &mut Diagnostics,
) -> Vec<(SymbolId, SymbolId)> {
    let tables = module.tables;
    let aliased = |item| tables.traits.text(module.head(item).traits, TraitKind::AliasOf);
    let aliases: Vec<_> = module.items().filter(|&item| aliased(item).is_some()).collect();
    let mut by_name = new_map(&tables.arena);
    if !aliases.is_empty() {
        // The first of a name wins, since a twin has the name of its original.
        let top_level = module.items().rev().filter(|&item| module.head(item).parent == ItemId::NONE);
        by_name.extend(top_level.map(|item| (module.head(item).name, of_items[item.index()])));
    }
    let next = |&item: &ItemId| {
        let name = aliased(item)?;
        by_name.get(&name).or_else(|| holders.get(&tables.names[name])).map(|symbol| ItemId::from_word(symbol.word()))
    };
    let mut targets = Vec::new();
    // Where each alias that has been met leads. One that is still being followed leads nowhere, which ends a cycle.
    let mut ends: Map<ItemId, Option<ItemId>> = new_map(&tables.arena);
    for &alias in &aliases {
        let (mut chain, mut end) = (Vec::new(), Some(alias));
        while let Some(item) = end.filter(|&item| aliased(item).is_some()) {
            chain.push(item);
            end = ends.insert(item, None).unwrap_or_else(|| next(&item));
        }
        ends.extend(chain.into_iter().map(|item| (item, end)));
        let target =
            end.filter(|&end| module.head(end).kind == module.head(alias).kind).map(|end| of_items[end.index()]);
        match target.filter(|&target| is_definition(module, target)) {
            Some(target) => targets.push((of_items[alias.index()], target)),
            None => {
                let (name, kind) = (&tables.names[module.head(alias).name], module.head(alias).kind.spelling());
                let message = format!("`{name}` is an alias, but not of a `{kind}` that this module defines");
                errors.push(Diagnostic::error(Code::UnknownName, message).at(module.locate_item(alias)));
            }
        }
    }
    targets
}
