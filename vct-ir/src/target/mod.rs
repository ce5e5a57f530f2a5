//! The machines that libVCT generates code for.

pub mod assembly;
mod description;
pub mod features;
pub mod safeguards;

pub use description::{Architecture, CAbi, LongDouble, ObjectFormat, PointerWidth, System};

/// A processor, operating system and C ABI. The default is the machine that libVCT runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// x86-64 Linux, with the System V ABI.
    X86_64Linux,
    /// AArch64 Linux, with the AAPCS64. It has no `f80`.
    Aarch64Linux,
}

impl Default for Target {
    /// A host that is no target can still compile for others, and starts with the first.
    fn default() -> Self {
        let is_host = |target: &Target| {
            let is_host_system = match target.system() {
                System::Linux => cfg!(target_os = "linux"),
            };
            is_host_system && target.processor() == std::env::consts::ARCH
        };
        Self::ALL.iter().copied().find(is_host).unwrap_or(Self::ALL[0])
    }
}

impl Target {
    /// Every target.
    pub const ALL: &[Target] = &[Self::X86_64Linux, Self::Aarch64Linux];

    /// Reads a triple such as `aarch64-linux-gnu`, in which the vendor and the C library may be left out.
    pub fn from_triple(triple: &str) -> Option<Target> {
        let (processor, rest) = triple.split_once('-')?;
        let is_named = |target: &Target| {
            let (system, libraries) = match target.system() {
                System::Linux => ("linux", ["", "-gnu", "-musl"]),
            };
            let Some((vendor, library)) = rest.split_once(system) else { return false };
            let is_vendor = vendor.is_empty() || vendor.strip_suffix('-').is_some_and(|name| !name.contains('-'));
            target.processor() == processor && is_vendor && libraries.contains(&library)
        };
        Self::ALL.iter().copied().find(is_named)
    }

    /// The first part of its triple.
    #[doc(hidden)]
    pub fn processor(self) -> &'static str {
        self.architecture().name()
    }
}
