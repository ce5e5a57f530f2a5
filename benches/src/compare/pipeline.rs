//! The ways from a program's source to an executable.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    O0,
    O1,
    O2,
    O3,
    Oz,
}

impl Level {
    /// The same for every compiler.
    pub fn flag(self) -> &'static str {
        match self {
            Self::O0 => "-O0",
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
    /// `vct` writes an object with its native back end.
    Native(Level),
    /// clang writes an object from the same IR.
    Clang(Level),
}

impl Pipeline {
    pub fn level(self) -> Level {
        let (Self::Vct(level)
        | Self::Opt(level)
        | Self::VctClang(level)
        | Self::VctGcc(level)
        | Self::Gcc(level)
        | Self::Native(level)
        | Self::Clang(level)) = self;
        level
    }

    /// Whether its first command runs both an optimiser and a code generator other than ours, for up to a minute.
    pub fn is_slow(self) -> bool {
        match self {
            Self::Vct(_) | Self::Opt(_) | Self::Native(_) => false,
            Self::VctClang(level) | Self::VctGcc(level) | Self::Gcc(level) | Self::Clang(level) => level != Level::O0,
        }
    }
}

/// Its name as a folder and in progress messages.
impl Display for Pipeline {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let name = match self {
            Self::Vct(_) => "vct",
            Self::Opt(_) => "opt",
            Self::VctClang(_) => "vct-clang",
            Self::VctGcc(_) => "vct-gcc",
            Self::Gcc(_) => "gcc",
            Self::Native(_) => "native",
            Self::Clang(_) => "clang",
        };
        write!(out, "{name}{}", self.level().flag())
    }
}
