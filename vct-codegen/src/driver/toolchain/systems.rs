//! The flags that each system needs of its compiler and its linker.

use vct_ir::target::{ObjectFormat, System, Target};
use vct_ir::vir::panics;

use super::Placement;

/// As much as Linux and macOS give a program's first thread.
const STACK_BYTES: u32 = 8 << 20;

/// What clang gets in every step.
pub(super) fn clang_flags(target: Target) -> &'static [&'static str] {
    match target.system() {
        System::Linux => &[],
        // Unlike a version in the triple, this gives way to the user's own.
        System::Macos => &["-mmacosx-version-min=11"],
        // MinGW's gcc has no other kind of thread-local, and objects from both must share theirs.
        System::Windows => &["-femulated-tls"],
        // Newer versions would rather hear `wasip1`, under which they miss Debian's C library.
        System::Wasi => &["-Wno-deprecated", "-Wdeprecated-declarations"],
    }
}

pub(super) fn placement_flags(target: Target, placement: Placement, is_generated: bool) -> &'static [&'static str] {
    match (target.object_format(), placement) {
        (ObjectFormat::Elf, Placement::Executable) => &["-fPIE"],
        // The optimiser has already inlined across the module's own symbols.
        (ObjectFormat::Elf, Placement::Anywhere) if is_generated => &["-fPIC", "-fno-semantic-interposition"],
        (ObjectFormat::Elf, Placement::Anywhere) => &["-fPIC"],
        // They have one kind of code, which serves in a library too.
        (ObjectFormat::Coff | ObjectFormat::MachO | ObjectFormat::Wasm, _) => &[],
    }
}

/// What comes before the user's flags in every link, so that those may override it, and what comes after them.
pub(super) fn link_flags(target: Target) -> (Vec<String>, &'static [&'static str]) {
    match target.system() {
        // Only a program that uses the maths library gets it.
        System::Linux => (Vec::new(), &["-Wl,--push-state,--as-needed", "-lm", "-Wl,--pop-state"]),
        // Thread-locals would otherwise need gcc's own DLL.
        System::Windows => (vec!["-Wl,--no-insert-timestamp".to_owned(), "-static-libgcc".to_owned()], &[]),
        System::Macos => (Vec::from_iter((!has_apple_tools()).then(|| "-fuse-ld=lld".to_owned())), &[]),
        // A stack that comes first overflows into nothing, and not into the globals. A call of a function with another
        // type would draw only a warning, and then trap. The usual `printf` aborts on a `long double`.
        System::Wasi => (
            vec![format!("-Wl,--stack-first,-z,stack-size={STACK_BYTES},--fatal-warnings")],
            &["-lc-printscan-long-double"],
        ),
    }
}

pub(super) fn executable_flags(target: Target) -> Vec<String> {
    match target.system() {
        // An executable shows its plugins the symbols that panics go through.
        System::Linux => panics::EXPORTS.iter().map(|name| format!("-Wl,--export-dynamic-symbol={name}")).collect(),
        System::Windows => vec![format!("-Wl,--stack,{STACK_BYTES}")],
        System::Macos | System::Wasi => Vec::new(),
    }
}

pub(super) fn library_flags(target: Target) -> &'static [&'static str] {
    match target.system() {
        System::Linux => &["-shared"],
        // The automatic address is a hash of the output's temporary path.
        System::Windows => &["-shared", "-Wl,--disable-auto-image-base"],
        // As on Linux, the host may define what the library does not.
        System::Macos => &["-dynamiclib", "-Wl,-undefined,dynamic_lookup"],
        // A host needs the allocator to pass anything by address, and room in the table to pass its own functions.
        // There is no exit at which what the library has printed would be flushed.
        System::Wasi => &[
            "-mexec-model=reactor",
            "-Wl,--import-undefined,--export-table,--growable-table",
            "-Wl,--export=malloc,--export=free,--export=fflush",
        ],
    }
}

/// The variables that every tool gets.
pub(super) fn variables(target: Target) -> &'static [(&'static str, &'static str)] {
    match target.system() {
        System::Linux | System::Windows | System::Wasi => &[],
        // It keeps the times of objects out of archives and linked files.
        System::Macos => &[("ZERO_AR_DATE", "1")],
    }
}

/// Whether this machine's own linker and archiver are for Mach-O.
pub(super) fn has_apple_tools() -> bool {
    cfg!(target_os = "macos")
}

/// Whether the linker can make one object of several. ld64.lld has no `-r`, and nor has lld for Windows.
pub(crate) fn can_combine_objects(target: Target) -> bool {
    match target.object_format() {
        ObjectFormat::Elf | ObjectFormat::Wasm => true,
        ObjectFormat::Coff | ObjectFormat::MachO => false,
    }
}
