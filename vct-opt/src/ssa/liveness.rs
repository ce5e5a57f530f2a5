//! Decides which symbols and texts reach the output.
//!
//! Liveness spreads from what the linker or the loader can see, through the finished bodies and the data, so what
//! the optimiser made unused is gone too.

use vct_ir::config::Pass;
use vct_ir::hir::tables::Snapshot;
use vct_ir::support::table::Id;
use vct_ir::vir::panics::{PANIC_VARIABLES, STATE};
use vct_ir::vir::{Body, BytesId, Facts, Linkage, Op, Program, Referent, Symbol, SymbolId, SymbolKind, Visibility};

use crate::ssa::remarks::remark;

/// The symbols that are needed whatever the bodies say. `is_defined` tells which functions have a body.
pub fn roots(program: &Program, is_defined: impl Fn(SymbolId) -> bool) -> Vec<SymbolId> {
    // A plugin that has to use its own panic state needs room at a fixed offset for all its thread-locals, and `dlopen` has little.
    let opens_plugins = || program.symbols.iter().any(|symbol| symbol.name == "dlopen");
    let is_root = |&id: &SymbolId| {
        let symbol = program.symbol(id);
        let is_definition = match &symbol.kind {
            SymbolKind::Function { .. } => is_defined(id),
            SymbolKind::Variable { data, .. } => data.is_some(),
            SymbolKind::Alias(_) => true,
            SymbolKind::Absent => false,
        };
        // Any other object that needs such a symbol has its own copy.
        let is_spare_copy = || {
            let is_copied = symbol.facts.contains(Facts::INSTANCE)
                || symbol.linkage == Linkage::Shared
                    && (symbol.visibility == Visibility::Hidden || PANIC_VARIABLES.contains(&symbol.name.as_str()));
            is_copied && !(symbol.name == STATE && opens_plugins())
        };
        is_definition
            && !symbol.facts.contains(Facts::INLINE_ONLY)
            && (symbol.linkage != Linkage::Internal && !is_spare_copy() || symbol.facts.contains(Facts::USED))
    };
    let hooks = program.initializers.iter().chain(&program.finalizers).map(|&(_, function)| function);
    SymbolId::range(program.symbols.len()).filter(is_root).chain(hooks).collect()
}

/// Visits what a symbol's data, its body or its being an alias refers to.
pub fn for_each_referent(symbol: &Symbol, body: Option<&Body>, mut visit: impl FnMut(Referent)) {
    match (&symbol.kind, body) {
        (SymbolKind::Variable { data: Some(data), .. }, _) => {
            data.pieces.iter().flat_map(|piece| piece.content.referents()).for_each(visit);
        }
        (&SymbolKind::Alias(target), _) => visit(Referent::Symbol(target)),
        (_, Some(body)) => {
            for row in body.floating().map(|value| body.row(value)) {
                match row.op() {
                    Op::Address => visit(Referent::Symbol(row.symbol().0)),
                    Op::Text => visit(Referent::Text(row.bytes())),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

/// The symbol that must exist for an address to mean anything.
pub fn owner(referent: Referent) -> Option<SymbolId> {
    match referent {
        Referent::Symbol(symbol) | Referent::Label { function: symbol, .. } => Some(symbol),
        Referent::Text(_) => None,
    }
}

/// Drops the definitions that only served the optimiser, and fills in `live` and `texts`.
pub fn find_live(program: &mut Program) {
    drop_inline_only(program);
    let mut is_live = vec![false; program.symbols.len()];
    let mut pending = roots(program, |function| program.body(function).is_some());
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_live[id.index()], true) {
            for_each_referent(program.symbol(id), program.body(id), |referent| pending.extend(owner(referent)));
        }
    }
    program.live = SymbolId::range(is_live.len()).filter(|id| is_live[id.index()]).collect();
    program.texts = texts(program);
}

/// A remark on each of the module's functions that was optimised and is not needed after all.
pub fn remarks<'a>(program: &'a Program, module: &'a Snapshot<'_>) -> impl Iterator<Item = String> + 'a {
    module.items().filter_map(|item| {
        let id = SymbolId::from_word(item.word());
        program.body(id).filter(|_| program.live.binary_search(&id).is_err())?;
        let place = module.locate_item(item).map_or_else(|| module.name.to_owned(), |place| place.to_string());
        let message = format!("removed `{}`: no call of it is left", program.symbol(id).name);
        Some(remark(&place, Pass::DeadCode, &message))
    })
}

fn drop_inline_only(program: &mut Program) {
    for (symbol, body) in program.symbols.iter_mut().zip(&mut program.bodies) {
        if symbol.facts.contains(Facts::INLINE_ONLY) {
            symbol.facts -= Facts::INLINE_ONLY;
            *body = None;
            if let SymbolKind::Variable { data, .. } = &mut symbol.kind {
                *data = None;
            }
        }
    }
}

fn texts(program: &Program) -> Vec<BytesId> {
    let mut is_listed = vec![false; program.pools.bytes.count()];
    let mut texts = Vec::new();
    for &id in &program.live {
        for_each_referent(program.symbol(id), program.body(id), |referent| {
            if let Referent::Text(text) = referent
                && !std::mem::replace(&mut is_listed[text.index()], true)
            {
                texts.push(text);
            }
        });
    }
    texts
}
