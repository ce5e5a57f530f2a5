//! The machines that libVCT generates code for.

/// A processor, operating system and C ABI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// x86-64 Linux, with the System V ABI.
    #[default]
    X86_64Linux,
}

impl Target {
    /// The target's triple, as LLVM spells it.
    pub fn triple(self) -> &'static str {
        match self {
            Self::X86_64Linux => "x86_64-unknown-linux-gnu",
        }
    }
}
