//! Defines functions and variables under the names that a debugger should show.
//!
//! For what is internal, gcc tells a debugger only the C name, and for the rest gdb prefers the linker's. So such a
//! definition is a `static` with the source's name. Code and the linker still use the generated name, which is an alias
//! of it, and which no variable hides.

use vct_ir::support::table::Id;
use vct_ir::vir::debug::Item;
use vct_ir::vir::{Facts, Linkage, SymbolId, Visibility};

use super::spelling::{escaped, is_local, is_plain};
use crate::backend::c::Module;
use crate::backend::c::placements::Placement;
use crate::backend::c::systems::has_aliases;
use crate::backend::formats::has_thread_local_aliases;
use crate::backend::text::{Buffer, Names};
use crate::put;

impl Module<'_> {
    /// By symbol: the name to define it under, if that is not the generated one.
    pub(in crate::backend::c) fn names_for_debugger(&self) -> Vec<Option<String>> {
        let program = self.program;
        let symbols = || SymbolId::range(program.symbols.len());
        let is_defined = |id| program.body(id).is_some() || program.symbol(id).facts.contains(Facts::IN_OTHER_PART);
        let is_executable = symbols().any(|id| program.symbol(id).name == "main" && is_defined(id));
        // A symbol's own number would change with what the other parts hold.
        let mut numbers = 0..;
        let name = |id| self.name_for_debugger(id, self.description(id)?, numbers.next(), is_executable);
        symbols().map(name).collect()
    }

    fn description(&self, id: SymbolId) -> Option<&Item> {
        self.debug.as_ref()?.info.item(id)
    }

    fn name_for_debugger(
        &self,
        id: SymbolId,
        item: &Item,
        number: Option<usize>,
        is_executable: bool,
    ) -> Option<String> {
        let (symbol, name) = (self.program.symbol(id), &item.name);
        let can_have_alias = if self.program.body(id).is_some() {
            !symbol.facts.contains(Facts::RETURNS_TWICE) && !self.program.forbids_builtins(id)
        } else {
            // An executable may make its own copy of a shared object's variable, and the `static` would not be that.
            let stays_put = is_executable || symbol.visibility == Visibility::Hidden;
            self.placements.of(id) == Placement::File
                && (symbol.linkage == Linkage::Internal || symbol.linkage == Linkage::External && stays_put)
        };
        match self.names.shown(id) {
            _ if item.is_always_inlined => Some(escaped(name, number)),
            _ if !has_aliases(self.program.target) => None,
            _ if symbol.facts.contains(Facts::THREAD_LOCAL) && !has_thread_local_aliases(self.program.target) => None,
            _ if !can_have_alias || Names::is_exact(symbol) && symbol.name == name.as_str() => None,
            Some(shown) if is_plain(shown) && !is_local(shown) => Some(shown.to_owned()),
            _ => Some(escaped(name, number)),
        }
    }

    /// The name that a symbol is defined under.
    pub(in crate::backend::c) fn defined_name(&self, id: SymbolId) -> &str {
        self.debugger_name(id).unwrap_or(self.names.identifier(id))
    }

    pub(in crate::backend::c) fn debugger_name(&self, id: SymbolId) -> Option<&str> {
        self.debugger_names.get(id.index())?.as_deref()
    }

    pub(in crate::backend::c) fn is_defined_static(&self, id: SymbolId) -> bool {
        self.program.symbol(id).linkage == Linkage::Internal || self.debugger_name(id).is_some()
    }

    pub(in crate::backend::c) fn declare_generated_name(&self, id: SymbolId, out: &mut Buffer) {
        let Some(defined) = self.debugger_name(id) else { return };
        if self.description(id).is_some_and(|item| item.is_always_inlined) {
            // A call of an alias is not forced. Nothing but calls names such a function, and no variable hides it.
            put!(out, "static inline __typeof__(", defined, ") ", defined, " __attribute__((always_inline));\n");
            return put!(out, "#define ", self.names.identifier(id), " ", defined, "\n");
        }
        let symbol = self.program.symbol(id);
        out.put(if symbol.linkage == Linkage::Internal { "static " } else { "extern " });
        out.put(symbol.facts.contains(Facts::THREAD_LOCAL).then_some("__thread "));
        put!(out, "__typeof__(", defined, ") ", self.names.identifier(id));
        if self.names.assembler_name(id) != defined {
            self.attributes_under(self.names.identifier(id), id, true, out);
        }
        let is_kept = symbol.facts.contains(Facts::USED) || self.placements.assembly_needs(id);
        self.state_alignment(id, out);
        put!(out, " __attribute__((", is_kept.then_some("used, "), "alias(\"", defined, "\")));\n");
    }
}
