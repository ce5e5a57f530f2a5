//! The machines that libVCT generates code for.

pub mod assembly;
pub mod features;
pub mod safeguards;

/// A processor, operating system and C ABI. The default is the machine that libVCT runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// x86-64 Linux, with the System V ABI.
    X86_64Linux,
    /// AArch64 Linux, with the AAPCS64. It has no `f80`.
    Aarch64Linux,
}

/// An instruction set. Unlike [`Target`] it can be matched in full, so a new one is an error wherever it is not handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Architecture {
    X86_64,
    Aarch64,
}

impl Default for Target {
    fn default() -> Self {
        if cfg!(target_arch = "aarch64") { Self::Aarch64Linux } else { Self::X86_64Linux }
    }
}

impl Target {
    /// Every target.
    pub const ALL: &[Target] = &[Self::X86_64Linux, Self::Aarch64Linux];

    /// The target's triple, as LLVM spells it.
    pub fn triple(self) -> &'static str {
        match self {
            Self::X86_64Linux => "x86_64-unknown-linux-gnu",
            Self::Aarch64Linux => "aarch64-unknown-linux-gnu",
        }
    }

    /// Reads a triple such as `aarch64-linux-gnu`, in which the vendor and the C library may be left out.
    pub fn from_triple(triple: &str) -> Option<Target> {
        let (processor, system) = triple.split_once('-')?;
        let (vendor, library) = system.split_once("linux")?;
        let is_vendor = vendor.is_empty() || vendor.strip_suffix('-').is_some_and(|name| !name.contains('-'));
        let found = Self::ALL.iter().copied().find(|target| target.processor() == processor);
        found.filter(|_| is_vendor && ["", "-gnu", "-musl"].contains(&library))
    }

    /// Its instruction set.
    #[doc(hidden)]
    pub fn architecture(self) -> Architecture {
        match self {
            Self::X86_64Linux => Architecture::X86_64,
            Self::Aarch64Linux => Architecture::Aarch64,
        }
    }

    /// The first part of its triple.
    #[doc(hidden)]
    pub fn processor(self) -> &'static str {
        match self {
            Self::X86_64Linux => "x86_64",
            Self::Aarch64Linux => "aarch64",
        }
    }
}
