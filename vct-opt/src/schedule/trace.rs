//! What the optimiser tells someone who is tuning it: `-remarks` and `-print-after`.
//!
//! Each function has a trace of its own, and they are joined in order of declaration, so the text is the same at every
//! `-j`.

use std::collections::BTreeMap;
use std::fmt::Write;

use vct_ir::config::Pass;
use vct_ir::hir::tables::{ItemId, TraitSetId};
use vct_ir::support::table::{Id, List};
use vct_ir::support::timing::Stage;
use vct_ir::vir::print_body;

use crate::lower::{Plan, nearest_locations};
use crate::ssa::analysis::Analyses;
use crate::ssa::form::Freezer;
use crate::ssa::graph::Graph;
use crate::ssa::remarks::{Remarks, remark};

/// The text about one function.
#[derive(Default)]
pub struct Trace {
    pub text: String,
    /// Inlining brings in rows from other items.
    locations: BTreeMap<ItemId, List<TraitSetId>>,
}

impl Trace {
    #[inline]
    pub fn take_remarks(&mut self, plan: &Plan<'_>, function: &str, pass: Pass, remarks: &mut Remarks) {
        if !remarks.is_empty() {
            self.print_remarks(plan, function, pass, remarks);
        }
    }

    #[cold]
    fn print_remarks(&mut self, plan: &Plan<'_>, function: &str, pass: Pass, remarks: &mut Remarks) {
        for (origin, message) in remarks.drain(&plan.inlinings) {
            let location = plan.node_of(origin).and_then(|(item, node)| {
                let traits = self.locations.entry(item).or_insert_with(|| nearest_locations(plan.module, item));
                plan.module.locate(traits[node.index()], plan.module.definition(item)?.body.positions[node])
            });
            let place = location.map_or_else(|| plan.module.name.to_owned(), |location| location.to_string());
            self.text += &remark(&place, pass, &format!("in `{function}`: {message}"));
        }
    }

    /// Prints a copy of `graph`, since freezing changes what it is given.
    pub fn print_after(&mut self, plan: &Plan<'_>, function: &str, stage: Stage, graph: &Graph) {
        let (arena, mut text) = (&plan.module.tables.arena, Vec::new());
        let mut freezer = Freezer::new(arena);
        let body = freezer.freeze(&mut graph.clone(), &mut Analyses::new(arena));
        print_body(&plan.program.symbols, &plan.program.pools, body, &mut text).expect("a vector takes any text");
        let (name, text) = (function.escape_debug(), String::from_utf8_lossy(&text));
        writeln!(self.text, "after {}: @{name}\n{text}", stage.name()).expect("a string takes any text");
    }
}
