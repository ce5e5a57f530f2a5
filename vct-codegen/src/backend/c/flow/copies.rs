//! Orders the copies to an edge's phis, which act together, so that none overwrites what another has yet to read.

use vct_ir::support::table::Id;
use vct_ir::vir::{Link, Value};

use super::statement::Kind;
use crate::backend::c::function::Function;
use crate::backend::c::values::variables::VariableId;

/// By variable. Both are empty between edges.
#[derive(Default)]
pub(super) struct Copies {
    /// What it is still to be given.
    sources: Vec<Value>,
    /// How many copies are still to read it.
    readers: Vec<u32>,
}

impl Function<'_> {
    pub(super) fn copy_to_phis(&mut self, link: Link, row: Value) {
        let (body, variables, copies) = (self.body, &self.scratch.variables, &mut self.scratch.tree.copies);
        if copies.sources.len() < variables.count() {
            copies.sources.resize(variables.count(), Value::NONE);
            copies.readers.resize(variables.count(), 0);
        }
        for phi in body.phis(link.block) {
            let source = body.operands(phi)[link.index as usize];
            if variables.of(source) != variables.of(phi) {
                copies.sources[variables.of(phi).index()] = source;
                if let Some(count) = copies.readers.get_mut(variables.of(source).index()) {
                    *count += 1;
                }
            }
        }
        // A counter comes last if it can, to be the start of its `for`.
        let step = self.scratch.layout.places[link.block.index()].step.some();
        let counter = step.and_then(|step| self.statement_rows(step).next()).map(|it| self.scratch.variables.of(it));
        for phi in body.phis(link.block) {
            let variable = self.scratch.variables.of(phi);
            if Some(variable) != counter {
                self.copy_chain(variable, row);
            }
        }
        if let Some(counter) = counter {
            self.copy_chain(counter, row);
        }
        // Only cycles are left.
        for phi in body.phis(link.block) {
            let to = self.scratch.variables.of(phi);
            let Some(from) = self.take_source(to) else { continue };
            let spare = self.scratch.variables.add_like(to);
            self.scratch.tree.push(Kind::Copy { to: spare, from }, row);
            self.copy_chain(self.scratch.variables.of(from), row);
            self.scratch.tree.push(Kind::Restore { to, from: spare }, row);
        }
    }

    /// Sets a variable if nothing is still to read it, and then the one that this has freed.
    fn copy_chain(&mut self, mut to: VariableId, row: Value) {
        while self.scratch.tree.copies.readers.get(to.index()) == Some(&0)
            && let Some(from) = self.take_source(to)
        {
            self.scratch.tree.push(Kind::Copy { to, from }, row);
            to = self.scratch.variables.of(from);
        }
    }

    fn take_source(&mut self, to: VariableId) -> Option<Value> {
        let copies = &mut self.scratch.tree.copies;
        let from = std::mem::replace(&mut copies.sources[to.index()], Value::NONE).some()?;
        if let Some(count) = copies.readers.get_mut(self.scratch.variables.of(from).index()) {
            *count -= 1;
        }
        Some(from)
    }
}
