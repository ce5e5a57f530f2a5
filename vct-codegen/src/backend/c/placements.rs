//! Decides where each variable is defined.
//!
//! Two kinds of data cannot be a C variable at file scope. Label addresses exist only inside their function, so such
//! data is a static there, and the assembler gives it its outside name. The distance between two symbols is no
//! constant in C, so such data is written in assembly.

use rustc_hash::{FxHashMap, FxHashSet};
use vct_ir::support::table::Id;
use vct_ir::vir::{BytesId, Data, Linkage, Program, Referent, SymbolId, SymbolKind};

use super::systems::has_aliases;
use super::unsupported;
use crate::backend::output::Refusal;

/// Where a variable is defined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    /// In another object.
    Elsewhere,
    File,
    Function(SymbolId),
    Assembly,
}

pub(super) struct Placements {
    /// By symbol.
    placements: Vec<Placement>,
    statics: FxHashMap<SymbolId, Vec<SymbolId>>,
    /// What assembly refers to behind the C compiler's back.
    needed_symbols: FxHashSet<SymbolId>,
    needed_texts: FxHashSet<BytesId>,
    texts_in_data: FxHashSet<BytesId>,
    aliased: FxHashSet<SymbolId>,
    weakly_aliased: FxHashSet<SymbolId>,
}

impl Placements {
    pub(super) fn new(program: &Program) -> Result<Placements, Refusal> {
        let mut this = Placements {
            placements: vec![Placement::Elsewhere; program.symbols.len()],
            statics: FxHashMap::default(),
            needed_symbols: FxHashSet::default(),
            needed_texts: FxHashSet::default(),
            texts_in_data: FxHashSet::default(),
            aliased: FxHashSet::default(),
            weakly_aliased: FxHashSet::default(),
        };
        for &symbol in &program.live {
            if let SymbolKind::Alias(target) = program.symbol(symbol).kind {
                this.needed_symbols.extend((!has_aliases(program.target)).then_some(target));
                this.aliased.insert(target);
                this.weakly_aliased.extend((program.symbol(symbol).linkage == Linkage::Weak).then_some(target));
            }
            let Some((_, data)) = contents(program, symbol) else { continue };
            let placement = place(data).map_err(|what| unsupported(program, symbol, what))?;
            let placement = match placement {
                Placement::Function(_) if !program.target.architecture().has_code_addresses() => Placement::File,
                other => other,
            };
            this.placements[symbol.index()] = placement;
            let text = |referent| if let Referent::Text(text) = referent { Some(text) } else { None };
            this.texts_in_data.extend(referents(data).filter_map(text));
            match placement {
                Placement::Function(function) => {
                    this.statics.entry(function).or_default().push(symbol);
                    this.needed_symbols.extend([function, symbol]);
                }
                Placement::Assembly => referents(data).for_each(|referent| this.need(referent)),
                Placement::File | Placement::Elsewhere => {}
            }
        }
        Ok(this)
    }

    fn need(&mut self, referent: Referent) {
        match referent {
            Referent::Symbol(symbol) | Referent::Label { function: symbol, .. } => self.needed_symbols.insert(symbol),
            Referent::Text(text) => self.needed_texts.insert(text),
        };
    }

    pub(super) fn of(&self, variable: SymbolId) -> Placement {
        self.placements[variable.index()]
    }

    pub(super) fn statics_of(&self, function: SymbolId) -> &[SymbolId] {
        self.statics.get(&function).map_or(&[], Vec::as_slice)
    }

    pub(super) fn assembly_needs(&self, symbol: SymbolId) -> bool {
        self.needed_symbols.contains(&symbol)
    }

    pub(super) fn data_names_text(&self, text: BytesId) -> bool {
        self.texts_in_data.contains(&text)
    }

    pub(super) fn has_alias(&self, symbol: SymbolId) -> bool {
        self.aliased.contains(&symbol)
    }

    pub(super) fn has_weak_alias(&self, symbol: SymbolId) -> bool {
        self.weakly_aliased.contains(&symbol)
    }

    pub(super) fn assembly_names_text(&self, text: BytesId) -> bool {
        self.needed_texts.contains(&text)
    }
}

pub(super) fn contents(program: &Program, symbol: SymbolId) -> Option<(u64, &Data)> {
    match &program.symbol(symbol).kind {
        SymbolKind::Variable { size, data } => Some((*size, data.as_ref()?)),
        _ => None,
    }
}

fn referents(data: &Data) -> impl Iterator<Item = Referent> {
    data.pieces.iter().flat_map(|piece| piece.content.referents())
}

fn function_of(referent: Referent) -> Option<SymbolId> {
    if let Referent::Label { function, .. } = referent { Some(function) } else { None }
}

fn place(data: &Data) -> Result<Placement, &'static str> {
    let mut functions = referents(data).filter_map(function_of);
    match (functions.next(), data.pieces.iter().any(|piece| piece.content.spans_symbols())) {
        (None, false) => Ok(Placement::File),
        (None, true) => Ok(Placement::Assembly),
        (Some(_), true) => Err("both a label and a distance from a symbol in one variable"),
        (Some(first), false) if functions.all(|function| function == first) => Ok(Placement::Function(first)),
        (Some(_), false) => Err("the labels of two functions in one variable"),
    }
}
