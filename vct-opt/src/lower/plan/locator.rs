//! Finds a finished program's symbols and rows in the source, for an error that only a back end can see.

use vct_ir::diag::Location;
use vct_ir::hir::tables::Snapshot;
use vct_ir::support::table::Id;
use vct_ir::vir::{Origin, SymbolId};

use super::{first_origins, locate_node, node_of};

/// The module as it was lowered. Nothing is worked out until it is asked for, since errors are rare.
pub struct Locator<'module>(pub(crate) Snapshot<'module>);

impl Locator<'_> {
    /// Where the row with this origin came from or, failing that, the symbol.
    pub fn locate(&self, symbol: SymbolId, origin: Origin) -> Option<Location> {
        let module = &self.0;
        let of_row = node_of(&first_origins(module), origin).and_then(|(item, node)| locate_node(module, item, node));
        of_row.or_else(|| module.locate_item(module.items().nth(symbol.index())?))
    }
}
