//! The back end that a user asks for, and the one that then runs.

/// Which back end generates the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// GNU C11, for gcc or clang.
    C,
    /// Textual LLVM IR, for clang.
    Llvm,
    /// libVCT chooses, by the settings and the product and never by what is installed. Text is always C.
    #[default]
    Auto,
    /// Machine code, which libVCT writes itself.
    Native,
}

/// A back end that can run, which `auto` is not. Other crates match it in full, so a new one must be handled everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generator {
    /// Writes C.
    C,
    /// Writes LLVM IR.
    Llvm,
    /// Writes objects.
    Native,
}

/// How code lives in the process that compiles it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Residence {
    /// Whether it serves a host. If not, it is a program that takes the process over.
    pub is_guest: bool,
    /// Whether the panic state is at one offset from the thread pointer in every thread.
    pub has_fixed_state: bool,
}

impl Backend {
    /// The C API numbers them in this order, so a new one goes last.
    #[doc(hidden)]
    pub const ALL: &[Backend] = &[Backend::C, Backend::Llvm, Backend::Auto, Backend::Native];

    /// As `-backend=` takes it.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Llvm => "llvm",
            Self::Auto => "auto",
            Self::Native => "native",
        }
    }

    /// There is none until the driver has chosen for `auto`.
    #[doc(hidden)]
    pub fn generator(self) -> Option<Generator> {
        match self {
            Self::C => Some(Generator::C),
            Self::Llvm => Some(Generator::Llvm),
            Self::Native => Some(Generator::Native),
            Self::Auto => None,
        }
    }
}

impl From<Generator> for Backend {
    fn from(generator: Generator) -> Backend {
        match generator {
            Generator::C => Backend::C,
            Generator::Llvm => Backend::Llvm,
            Generator::Native => Backend::Native,
        }
    }
}
