//! The VIR systems. Each file is one pass: a function over a graph and the scratch columns that it names.
//!
//! Between passes no operand is a `Forward`, unless a pass says that it leaves or accepts them.

#[path = "../analysis/checked_functions.rs"]
mod checked_functions;
pub mod clean_cfg;
pub mod dead_code;
pub mod dead_stores;
#[path = "../form/duplicate.rs"]
mod duplicate;
pub mod inline;
pub mod loops;
pub mod questions;
pub mod simplify;
pub mod speculate;
pub mod split_slots;
pub mod tail_calls;
pub mod thread_jumps;
pub mod wide_loads;
#[path = "../analysis/world.rs"]
mod world;

use std::ops::{BitOrAssign, Deref, DerefMut};

pub use checked_functions::{CheckedFunction, Written};
pub use duplicate::Duplicator;
use hashbrown::HashTable;
use vct_ir::support::arena::Arena;
use vct_ir::vir::Value;
pub use world::{LibraryFunction, World};

use crate::schedule::trace::Remarks;
use crate::ssa::analysis::{Analyses, SlotEscapes};
use crate::ssa::graph::{Graph, Variables};

/// The function being optimised, with what every pass may need beside its own scratch.
pub struct Function<'a> {
    pub graph: &'a mut Graph,
    pub analyses: &'a mut Analyses,
    pub variables: &'a mut Variables,
    pub escapes: &'a mut SlotEscapes,
    pub duplicator: &'a mut Duplicator,
    pub world: &'a World<'a>,
    pub remarks: Remarks,
}

impl Function<'_> {
    /// Turns the variables that a pass has used into SSA form.
    fn resolve_variables(&mut self) {
        self.variables.resolve(self.graph, self.analyses, &self.world.program.pools);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Changed {
    #[default]
    No,
    Yes,
}

impl Changed {
    pub fn is_yes(self) -> bool {
        self == Changed::Yes
    }
}

impl From<bool> for Changed {
    fn from(changed: bool) -> Changed {
        if changed { Changed::Yes } else { Changed::No }
    }
}

impl BitOrAssign for Changed {
    fn bitor_assign(&mut self, other: Changed) {
        *self = (self.is_yes() || other.is_yes()).into();
    }
}

/// A hash table of rows, which its user hashes by what they compute.
pub struct RowTable<T = Value>(HashTable<T, Arena>);

impl<T> RowTable<T> {
    pub fn new(arena: &Arena) -> Self {
        RowTable(HashTable::new_in(arena.clone()))
    }

    /// Empties the table, in time that depends on `expected` and not on the largest function so far.
    pub fn reset(&mut self, expected: usize) {
        if self.0.capacity() < expected || self.0.capacity() > 8 * expected + 512 {
            self.0 = HashTable::with_capacity_in(expected, self.0.allocator().clone());
        }
        self.0.clear();
    }
}

impl<T> Deref for RowTable<T> {
    type Target = HashTable<T, Arena>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for RowTable<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
