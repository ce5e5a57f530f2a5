//! What a front end can ask a [`Report`] about the requests and attributes of its modules.

use vct_ir::diag::{Code, Diagnostic};
use vct_ir::hir::{Item, Node};
use vct_ir::traits::TraitKind;
use vct_opt::Outcome;
use vct_opt::internal::Findings;

use super::Report;

impl Report {
    /// How every request ended: by input, then by item, an item's own before those in its body.
    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.findings.iter().flat_map(Findings::outcomes)
    }

    /// How the requests on an item itself ended. One on a function is honoured if it is at every direct call.
    ///
    /// # Errors
    ///
    /// [`Code::InvalidHandle`] if the item is in none of the modules that were built.
    pub fn item_outcomes(&self, item: Item) -> Result<&[Outcome], Diagnostic> {
        self.ask("item", |findings| findings.outcomes_of_item(item))
    }

    /// How the requests on a node ended, even if the node was optimised away.
    ///
    /// # Errors
    ///
    /// [`Code::InvalidHandle`] if the node is in no finished body of the modules that were built.
    pub fn node_outcomes(&self, node: Node) -> Result<&[Outcome], Diagnostic> {
        self.ask("node", |findings| findings.outcomes_of_node(node))
    }

    /// Which of `pure`, `read_only`, `no_return` and `no_panic` hold for a function, judging by its body and by the
    /// promises in the module. [`Module::item_traits`](vct_ir::hir::Module::item_traits) gives the declared traits.
    ///
    /// # Errors
    ///
    /// [`Code::InvalidHandle`] if the item is in none of the modules that were built.
    pub fn inferred_attributes(&self, item: Item) -> Result<Vec<TraitKind>, Diagnostic> {
        self.ask("item", |findings| findings.inferred(item))
    }

    fn ask<'a, T>(&'a self, what: &str, query: impl Fn(&'a Findings) -> Option<T>) -> Result<T, Diagnostic> {
        let message = || format!("this {what} is stale, or belongs to a module that was not part of the build");
        self.findings.iter().find_map(query).ok_or_else(|| Diagnostic::error(Code::InvalidHandle, message()))
    }
}
