//! What each target is made of.
//!
//! Code never asks which target it has. It reads a property here, and matches that in full, so a target that brings a new
//! architecture, system, format or ABI does not compile until every place that depends on that is handled.

use super::Target;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    X86_64,
    Aarch64,
}

/// An operating system, with its C library and its tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectFormat {
    Elf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointerWidth {
    Bits64,
}

/// How C passes arguments and results, and what a `va_list` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CAbi {
    /// That of x86-64.
    SystemV,
    Aapcs64,
}

/// The format of C's `long double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LongDouble {
    F80,
    F128,
}

struct Description {
    triple: &'static str,
    architecture: Architecture,
    system: System,
    object_format: ObjectFormat,
    pointer_width: PointerWidth,
    c_abi: CAbi,
    long_double: LongDouble,
    llvm_data_layout: &'static str,
}

const fn describe(target: Target) -> &'static Description {
    match target {
        Target::X86_64Linux => &Description {
            triple: "x86_64-unknown-linux-gnu",
            architecture: Architecture::X86_64,
            system: System::Linux,
            object_format: ObjectFormat::Elf,
            pointer_width: PointerWidth::Bits64,
            c_abi: CAbi::SystemV,
            long_double: LongDouble::F80,
            llvm_data_layout: "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128",
        },
        Target::Aarch64Linux => &Description {
            triple: "aarch64-unknown-linux-gnu",
            architecture: Architecture::Aarch64,
            system: System::Linux,
            object_format: ObjectFormat::Elf,
            pointer_width: PointerWidth::Bits64,
            c_abi: CAbi::Aapcs64,
            long_double: LongDouble::F128,
            llvm_data_layout: "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128",
        },
    }
}

impl Target {
    /// The target's triple, as LLVM spells it.
    pub fn triple(self) -> &'static str {
        describe(self).triple
    }

    #[doc(hidden)]
    #[inline]
    pub const fn architecture(self) -> Architecture {
        describe(self).architecture
    }

    #[doc(hidden)]
    #[inline]
    pub const fn system(self) -> System {
        describe(self).system
    }

    #[doc(hidden)]
    #[inline]
    pub const fn object_format(self) -> ObjectFormat {
        describe(self).object_format
    }

    #[doc(hidden)]
    #[inline]
    pub const fn pointer_width(self) -> PointerWidth {
        describe(self).pointer_width
    }

    #[doc(hidden)]
    #[inline]
    pub const fn c_abi(self) -> CAbi {
        describe(self).c_abi
    }

    #[doc(hidden)]
    #[inline]
    pub const fn long_double(self) -> LongDouble {
        describe(self).long_double
    }

    /// As LLVM 15 spells it, which later versions upgrade. No access depends on it, since all are by byte offset.
    #[doc(hidden)]
    pub const fn llvm_data_layout(self) -> &'static str {
        describe(self).llvm_data_layout
    }
}

impl Architecture {
    /// As triples, and Rust, spell it.
    pub const fn name(self) -> &'static str {
        match self {
            Architecture::X86_64 => "x86_64",
            Architecture::Aarch64 => "aarch64",
        }
    }
}

impl PointerWidth {
    #[inline]
    pub const fn bytes(self) -> u64 {
        match self {
            PointerWidth::Bits64 => 8,
        }
    }
}

impl CAbi {
    pub const fn va_list_size(self) -> u64 {
        match self {
            CAbi::SystemV => 24,
            CAbi::Aapcs64 => 32,
        }
    }
}
