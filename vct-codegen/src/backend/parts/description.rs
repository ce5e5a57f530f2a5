//! Cuts a module's debug information down to what one part defines.
//!
//! Files and types are numbered afresh, in the order in which the part meets them. Its text then changes only if its own
//! code, lines or types do.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use vct_ir::support::table::Id;
use vct_ir::vir::SymbolId;
use vct_ir::vir::debug::DebugInfo;
use vct_ir::vir::source_types::Shape;

struct Renumbering<I> {
    new: FxHashMap<I, I>,
    /// By new id.
    old: Vec<I>,
}

impl<I: Id + Hash + Eq> Renumbering<I> {
    fn new() -> Self {
        Renumbering { new: FxHashMap::default(), old: Vec::new() }
    }

    fn apply(&mut self, id: &mut I) {
        *id = *self.new.entry(*id).or_insert_with(|| {
            self.old.push(*id);
            I::new(self.old.len() - 1)
        });
    }
}

pub(super) fn of_symbols(whole: &DebugInfo, symbols: impl Iterator<Item = SymbolId>) -> DebugInfo {
    let (mut files, mut types) = (Renumbering::new(), Renumbering::new());
    let mut part = DebugInfo { items: vec![None; whole.items.len()], ..DebugInfo::default() };
    for (symbol, mut item) in symbols.filter_map(|symbol| Some((symbol, whole.item(symbol)?.clone()))) {
        files.apply(&mut item.spot.file);
        types.apply(&mut item.ty);
        for variable in &mut item.variables {
            files.apply(&mut variable.spot.file);
            types.apply(&mut variable.ty);
        }
        item.callees.iter_mut().for_each(|callee| files.apply(&mut callee.spot.file));
        let places = item.rows.iter_mut().flatten().chain(item.frames.iter_mut().map(|frame| &mut frame.call));
        places.for_each(|place| files.apply(&mut place.spot.file));
        part.items[symbol.index()] = Some(item);
    }
    while let Some(&old) = types.old.get(part.types.len()) {
        let mut ty = whole.ty(old).clone();
        match &mut ty.shape {
            Shape::Scalar { .. } | Shape::Text | Shape::Pointer(None) => {}
            Shape::Pointer(Some(inner)) | Shape::Array(inner, _) | Shape::Enum { base: inner, .. } => {
                types.apply(inner)
            }
            Shape::Record { fields, .. } => fields.iter_mut().for_each(|field| types.apply(&mut field.ty)),
        }
        part.types.push(ty);
    }
    part.files = files.old.iter().map(|file| whole.files[file.index()].clone()).collect();
    part
}
