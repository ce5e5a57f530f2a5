//! A program as sections, symbols and the links between them, in no file format yet.

mod builder;
mod data;
mod debug;
pub mod elf;
mod functions;
mod unwinding;

use std::borrow::Cow;

use vct_ir::target::Target;
use vct_ir::target::safeguards::Safeguards;
use vct_ir::vir::Visibility;

pub use self::builder::build;
use super::field::Field;
use super::table::Table;

vct_ir::id! {
    pub struct SectionId;
    pub struct NameId;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Constants,
    /// With the constants that hold addresses, which the loader writes.
    Variables,
    Zeros,
    Code,
    ThreadVariables,
    ThreadZeros,
    /// The addresses of functions that run before `main`, before those, and after it.
    Initializers,
    EarlyInitializers,
    Finalizers,
    Notes,
    Unwinding,
    /// DWARF, which is not loaded. A link to such a section is an offset in it.
    Debugging,
}

impl Contents {
    /// Whether it has a size, and no bytes.
    pub fn is_zeros(self) -> bool {
        matches!(self, Contents::Zeros | Contents::ThreadZeros)
    }
}

pub struct Section<'a> {
    pub name: Cow<'a, str>,
    pub contents: Contents,
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
    pub links: Vec<Link>,
    /// Of the sections with this signature in a program, the linker keeps those of one object.
    pub group: Option<NameId>,
    /// Whether the linker must keep it though nothing refers to it.
    pub is_retained: bool,
}

impl Section<'_> {
    /// Adds zeros, and says where they start.
    pub fn reserve(&mut self, size: u64, align: u64) -> u64 {
        let start = self.size.next_multiple_of(align);
        (self.size, self.align) = (start + size, self.align.max(align));
        if !self.contents.is_zeros() {
            self.bytes.resize(self.size as usize, 0);
        }
        start
    }
}

/// A field that is still to be filled in.
#[derive(Clone, Copy)]
pub struct Link {
    pub offset: u64,
    pub field: Field,
    pub to: Destination,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub enum Destination {
    Name(NameId),
    /// Its start.
    Section(SectionId),
}

/// A byte of a section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Spot {
    pub section: SectionId,
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub enum Definition {
    Elsewhere,
    /// The linker makes room for it.
    Common {
        align: u64,
    },
    At(Spot),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unknown,
    Function,
    Variable,
    ThreadLocal,
}

/// A symbol, as the linker sees it.
pub struct Name<'a> {
    pub text: Cow<'a, str>,
    pub definition: Definition,
    pub size: u64,
    pub kind: Kind,
    pub binding: Binding,
    pub visibility: Visibility,
}

pub struct Image<'a> {
    pub source_name: &'a str,
    pub target: Target,
    /// Those that all its code has.
    pub safeguards: Safeguards,
    pub sections: Table<SectionId, Section<'a>>,
    pub names: Table<NameId, Name<'a>>,
}
