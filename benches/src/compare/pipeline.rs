//! The ways from a program's source to an executable.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    O1,
    O2,
    O3,
    Oz,
}

impl Level {
    /// The same for every compiler.
    pub fn flag(self) -> &'static str {
        match self {
            Self::O1 => "-O1",
            Self::O2 => "-O2",
            Self::O3 => "-O3",
            Self::Oz => "-Oz",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipeline {
    /// `vct` writes LLVM IR, and `llc` follows.
    Vct(Level),
    /// `opt` writes LLVM IR, and the same `llc` follows, so only the optimiser differs.
    Opt(Level),
    /// `vct` drives clang to an executable.
    VctClang(Level),
    /// `vct` drives gcc to an executable.
    VctGcc(Level),
    /// gcc compiles the original C to an executable.
    Gcc(Level),
}

/// Its name as a folder and in progress messages.
impl Display for Pipeline {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (name, level) = match *self {
            Self::Vct(level) => ("vct", level),
            Self::Opt(level) => ("opt", level),
            Self::VctClang(level) => ("vct-clang", level),
            Self::VctGcc(level) => ("vct-gcc", level),
            Self::Gcc(level) => ("gcc", level),
        };
        write!(out, "{name}{}", level.flag())
    }
}
