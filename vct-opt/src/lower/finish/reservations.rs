//! Makes the system linker refuse objects that it would otherwise mix in silence.
//!
//! Each object that uses a library holds a copy of its globals and exports, and the linker keeps any one of them. That is
//! right only if all are copies of one version, and nothing else has the name. So an object also reserves what it relies
//! on, as empty symbols that may be defined only once. The reservations for one version of a library form a group, of which
//! the linker keeps one copy, so they clash only with those of another version or another owner.

use vct_ir::hir::tables::ItemId;
use vct_ir::hir::{Module, push_linker_safe};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Facts, Linkage, ReservationGroup};

use crate::lower::plan::Plan;

/// What a reservation is about. The linker's message shows its symbol, which therefore reads as the rule that was broken.
#[derive(Clone, Copy)]
pub enum Reservation {
    /// The library of this name has one version in the program.
    Version,
    /// The linker symbol of this name has one owner.
    Export,
    /// That owner is a library, so any definition that is no spare copy is somebody else's.
    LibraryExport,
}

impl Reservation {
    pub fn prefix(self) -> &'static str {
        match self {
            Reservation::Version => "vct..only_one_version_of.",
            Reservation::Export => "vct..only_one_definition_of.",
            Reservation::LibraryExport => "vct..a_library_exports.",
        }
    }

    pub fn symbol(self, name: &[u8]) -> String {
        let mut symbol = self.prefix().to_owned();
        push_linker_safe(&mut symbol, name);
        symbol
    }
}

/// The plan's program must know what is live.
pub(crate) fn find(module: &Module, plan: &Plan<'_>) -> Vec<ReservationGroup> {
    let (tables, program) = (plan.module.tables, &plan.program);
    let (mut own, mut of_libraries, mut holds_copies) = (Vec::new(), Vec::new(), false);
    for (id, item) in program.live.iter().filter_map(|&id| Some((id, plan.item(id)?))) {
        let (symbol, head) = (program.symbol(id), plan.module.head(item));
        let name = symbol.name.as_bytes();
        if symbol.linkage == Linkage::Shared && head.is_linked() {
            holds_copies = true;
            if symbol.name != &tables.names[head.key] && !symbol.facts.contains(Facts::INSTANCE) {
                let reservations =
                    [Reservation::Export, Reservation::LibraryExport].map(|reservation| reservation.symbol(name));
                of_libraries.push((outermost_name(plan, item), reservations));
            }
        } else if symbol.linkage == Linkage::Weak && head.is_linked() {
            holds_copies |= !head.is_extern || plan.module.definition(item).is_some();
        } else if matches!(symbol.linkage, Linkage::External | Linkage::Interposable)
            && program.body(id).is_some()
            && plan.kinds(head.traits).has(TraitKind::ExportC)
        {
            own.push(Reservation::Export.symbol(name));
        }
    }
    // A copy may depend on any library, through a type argument or an inlined call.
    let versions = if holds_copies { module.library_versions() } else { Vec::new() };
    let shared = versions.into_iter().map(|(library, hash)| {
        let version = Reservation::Version.symbol(library.as_bytes());
        let exports =
            of_libraries.iter().filter(|(home, _)| *home == library).flat_map(|(_, reservations)| reservations.clone());
        ReservationGroup {
            signature: Some(format!("vct..version.{hash:032x}")),
            symbols: [version].into_iter().chain(exports).collect(),
        }
    });
    shared.chain((!own.is_empty()).then_some(ReservationGroup { signature: None, symbols: own })).collect()
}

fn outermost_name<'a>(plan: &Plan<'a>, item: ItemId) -> &'a str {
    let tables = plan.module.tables;
    &tables.names[tables.items[tables.lineage(item).last().unwrap_or(item)].name]
}
