//! What is known of the module's other functions: how they are used, and the summaries of those that are finished.
//!
//! The scheduler fills this in. A function may read the summary of a lower one only, so what it sees never depends on
//! which thread got there first.

use std::sync::OnceLock;

use vct_ir::diag::Diagnostic;
use vct_ir::support::table::{Boxed, Id, OwningList};
use vct_ir::vir::{Body, Facts, SymbolId};

use super::LibraryFunction;

pub struct Functions {
    /// By symbol.
    pub entries: OwningList<Entry>,
}

pub struct Entry {
    /// Above those of the callees that it depends on. [`Entry::UNSCHEDULED`] for anything but a function that can be
    /// reached.
    pub height: u32,
    /// Whether the definition here is the one that runs.
    pub is_final: bool,
    pub has_one_use: bool,
    pub may_recur: bool,
    pub uses: u32,
    pub library_function: Option<LibraryFunction>,
    pub result: OnceLock<Result<Boxed<Summary>, Box<Diagnostic>>>,
}

impl Entry {
    pub const UNSCHEDULED: u32 = u32::MAX;
}

impl Functions {
    #[inline]
    pub fn summary_for(&self, reader: SymbolId, callee: SymbolId) -> Option<&Summary> {
        let entry = &self.entries[callee.index()];
        (entry.height < self.entries[reader.index()].height && entry.is_final)
            .then(|| entry.result.wait().as_deref().ok())?
    }

    /// Whether an internal function is named in just one place, which calls it.
    pub fn has_one_use(&self, function: SymbolId) -> bool {
        self.entries[function.index()].has_one_use
    }

    /// Whether a function may be called again while it runs.
    pub fn may_recur(&self, function: SymbolId) -> bool {
        self.entries[function.index()].may_recur
    }

    /// How often a function is named. Anything but a call counts twice.
    pub fn uses(&self, function: SymbolId) -> u32 {
        self.entries[function.index()].uses
    }

    /// Whether the symbol is a function that is defined here and can be reached.
    pub fn is_scheduled(&self, symbol: SymbolId) -> bool {
        self.entries[symbol.index()].height != Entry::UNSCHEDULED
    }

    #[inline]
    pub fn library_function(&self, symbol: SymbolId) -> Option<LibraryFunction> {
        self.entries[symbol.index()].library_function
    }
}

/// What callers may rely on about a finished function.
pub struct Summary {
    /// What callers inline.
    pub body: Body,
    /// The function's own code, if `body` has questions or assumptions.
    pub settled: Option<Body>,
    /// Whether `body` has questions that only a caller can answer.
    pub has_questions: bool,
    pub effects: Effects,
    pub cost: u32,
    /// The part of `cost` that is in blocks which end the program.
    pub dead_end_cost: u32,
    /// At most what its slots and the arguments of its calls take.
    pub frame_bytes: u64,
    pub can_be_inlined: bool,
    pub trace: String,
}

impl Summary {
    /// The body that a back end gets.
    pub fn output(&self) -> &Body {
        self.settled.as_ref().unwrap_or(&self.body)
    }

    pub fn into_output(self) -> Body {
        self.settled.unwrap_or(self.body)
    }
}

/// What a function has been found to do.
#[derive(Clone, Copy)]
pub struct Effects {
    /// On top of the symbol's own. Writes on a path that never returns do not count against `NO_WRITE`.
    pub facts: Facts,
    /// A bit for each of the first parameters that may escape.
    pub escaping: u64,
}

impl Effects {
    pub const UNKNOWN: Effects = Effects { facts: Facts::empty(), escaping: u64::MAX };

    pub fn keeps_no_copy_of(self, parameter: usize) -> bool {
        parameter < 64 && self.escaping >> parameter & 1 == 0
    }
}
