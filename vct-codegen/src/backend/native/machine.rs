//! All that the shared stages need of an architecture.

use super::assembler::{self, Encoder};
use super::code::print::Spelling;
use super::code::{Function, RegisterFile};
use super::layout::Layout;
use super::legalise::Legality;
use super::select::Rules;
use super::subject::Subject;

/// How many bytes a function may have.
#[derive(Clone, Copy)]
pub struct Reach {
    /// With this many, it is encoded again as a large one.
    pub near: usize,
    pub far: usize,
}

/// A processor, with the features of one function.
pub trait Machine: Legality + Rules + Spelling {
    fn registers(&self, subject: Subject, code: &Function) -> RegisterFile;
    /// Whether the prologue cannot be moved. Only the layout's objects have been placed.
    fn needs_frame_at_entry(&self, subject: Subject, code: &Function, layout: &Layout) -> bool;
    fn reach(&self) -> Reach;
    fn encoder<'a>(&self, input: assembler::Input<'a>) -> Box<dyn Encoder + 'a>;
}
