//! Turns the rows of the table of VIR passes, in `vct-ir/src/config/tuning.rs`, into their scratch and their calls.

use vct_ir::config::Pass;
use vct_ir::support::arena::Arena;

// The rows name the passes' modules.
use super::*;
use crate::ssa::analysis::{Analyses, Effects, SlotEscapes, World};
use crate::ssa::form::{Duplicator, Frozen, Variables};
use crate::ssa::graph::Graph;
use crate::ssa::remarks::Remarks;

/// What a row may hand to its pass, by the name of the field.
pub struct Parts<'a> {
    pub graph: &'a mut Graph,
    pub analyses: &'a mut Analyses,
    pub escapes: &'a mut SlotEscapes,
    pub variables: &'a mut Variables,
    pub duplicator: &'a mut Duplicator,
    pub world: &'a World<'a>,
    pub remarks: &'a mut Remarks,
    pub scope: inline::Scope,
    pub frozen: &'a mut Frozen,
    pub effects: &'a mut Effects,
}

/// A pass's place in the pipeline. The phases run in this order, and the passes of one in the order of their rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Wherever the pipeline names it, which is in several places.
    Named,
    /// After each round of inlining, if there are loops, and again for the next level of a nest.
    Unrolling,
    /// Once inlining is over. What changes here is tidied at once.
    Threading,
    /// The last chance to make a loop.
    Recursion,
    /// On tidy code, before the loops are looked at.
    Branches,
    /// If there are loops, which may change their shape here.
    Rotation,
    /// If there are loops, each of which now has a preheader.
    Loops,
    /// After the last simplification. Dead code is still removed.
    Memory,
    /// With no dead code, and while loops still have their preheaders. What changes here is simplified once more.
    Vectors,
    /// If there are loops, which keep their preheaders until then. Only dead code is removed after it.
    Addresses,
    /// Nothing tidies after it.
    Last,
    /// The function is frozen and must not change.
    Summary,
}

macro_rules! expand {
    ($(
        $variant:ident $name:literal $levels:tt $description:literal
        $phase:ident: $($function:ident)::+($($part:ident),*) $(with $scratch:ty)?;
    )*) => {
        /// An optional pass on VIR.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum VirPass {
            $($variant,)*
        }

        /// The tables that each pass keeps from function to function.
        pub struct Scratch {
            $($($variant: $scratch,)?)*
        }

        impl Scratch {
            pub fn new(arena: &Arena) -> Scratch {
                Scratch { $($($variant: <$scratch>::new(arena),)?)* }
            }
        }

        impl VirPass {
            /// Its name and its switch.
            #[inline]
            pub fn flag(self) -> Pass {
                match self { $(Self::$variant => Pass::$variant,)* }
            }

            /// Visits the passes of a phase. Inlined, this leaves nothing but the visits.
            #[inline(always)]
            pub fn for_each_in(phase: Phase, mut visit: impl FnMut(VirPass)) {
                $(if phase == Phase::$phase { visit(Self::$variant) })*
            }

            #[inline]
            pub fn run(self, parts: &mut Parts<'_>, scratch: &mut Scratch) -> Changed {
                match self {
                    $(Self::$variant => counted::$variant(parts, scratch),)*
                }
            }
        }

        /// A function for each pass, which is how a profile tells them apart. The guard looks for this module's name.
        mod counted {
            use super::*;

            $(
                #[inline(never)]
                pub(super) fn $variant(parts: &mut Parts<'_>, _scratch: &mut Scratch) -> Changed {
                    $($function)::+($(parts.$part,)* $(&mut _scratch.$variant as &mut $scratch)?)
                }
            )*
        }
    };
}

vct_ir::vir_passes!(expand);

impl Scratch {
    pub fn start_function(&mut self) {
        self.Inline.start_function();
        self.SplitAggregates.start_function();
    }

    pub fn has_freed_slot(&self, graph: &Graph) -> bool {
        self.SplitAggregates.has_freed_slot(graph)
    }
}
