//! What a symbol's name and linkage mean on each system.

use std::borrow::Cow;

use super::cursor::{Cursor, Parsed, quoted};
use super::headers::Linkage;
use crate::target::assembly::EXPORT_DIRECTIVE;
use crate::target::{ObjectFormat, System, Target};
use crate::traits::{Trait, TraitKind};

/// A name that starts with a byte of 1 is the symbol just as it is. clang writes one for an `asm` label.
const VERBATIM: &[u8] = br"\01";

/// C's `long`, as the name of an intrinsic has it.
pub(super) fn long_type(target: Target) -> &'static str {
    match target.system() {
        System::Linux | System::Macos => ".i64",
        System::Windows | System::Wasi => ".i32",
    }
}

/// The name for the system linker, before a back end decorates it.
pub(super) fn symbol_name<'a>(name: &'a [u8], target: Target, user: Cursor<'a>) -> Parsed<Cow<'a, str>> {
    user.decode(match (target.system(), name.strip_prefix(VERBATIM)) {
        (System::Macos, Some(symbol)) => {
            symbol.strip_prefix(b"_").filter(|rest| !rest.is_empty()).ok_or_else(|| {
                user.unsupported(&format!("the Mach-O symbol {}, which is not `_` and a name,", quoted(symbol)))
            })?
        }
        // clang has renamed it, as the back ends will again.
        (System::Wasi, None) if name == b"__main_argc_argv" => b"main",
        (System::Linux | System::Windows | System::Macos | System::Wasi, symbol) => symbol.unwrap_or(name),
    })
}

/// The name of the item for a function or a variable.
#[inline]
pub(super) fn item_name<'a>(linkage: &mut Linkage<'a>, target: Target) -> Parsed<Cow<'a, str>> {
    let name = symbol_name(linkage.name, target, linkage.start)?;
    // Apple's headers give `fwrite` a label, and LLVM's optimiser then declares it again without one.
    if linkage.is_external && linkage.name.starts_with(VERBATIM) {
        linkage.traits.push(Trait::new(TraitKind::LinkName).text(&name));
        return Ok(format!("{name}-labelled").into());
    }
    Ok(name)
}

#[derive(Clone, Copy)]
pub(super) enum Export {
    Function,
    Data,
}

/// The assembly that tells the linker to export a symbol, which is all that a C compiler makes of `dllexport`.
pub(super) fn export_directive(name: &str, export: Export, target: Target, user: Cursor<'_>) -> Parsed<String> {
    match target.object_format() {
        ObjectFormat::Coff => {}
        ObjectFormat::Elf | ObjectFormat::MachO | ObjectFormat::Wasm => {
            return Err(user.unsupported(&format!("`dllexport` for `{}`", target.triple())));
        }
    }
    if name.contains(|letter: char| letter.is_control() || matches!(letter, '"' | '\\')) {
        return Err(user.unsupported("`dllexport` of a name with a quote, a backslash or a control character"));
    }
    let kind = match export {
        Export::Function => "",
        Export::Data => ",data",
    };
    Ok(format!("{EXPORT_DIRECTIVE}\\\"{name}\\\"{kind}\"\n.text\n"))
}
