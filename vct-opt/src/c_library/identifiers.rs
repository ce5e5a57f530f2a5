//! Makes C identifiers of names, which may hold any text. `docs/c-libraries.md` states these rules, and they last.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};
use vct_ir::diag::{Code, Diagnostic};
use vct_ir::hir::tables::{ItemId, Tables};
use vct_ir::target::System;

use super::interface::OWN_NAMES;

/// The keywords of C23 and C++23, the macros that compilers predefine, and those of the usual standard headers.
const RESERVED: &str = "BUFSIZ EOF I NAN NULL \
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char \
    class co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit continue \
    decltype default delete do double dynamic_cast else enum errno explicit export extern false float for friend goto \
    i386 if imaginary inline int linux long mutable namespace new noexcept noreturn not not_eq nullptr offsetof operator \
    or or_eq private protected public register reinterpret_cast requires restrict return short signed sizeof static \
    static_assert static_cast stderr stdin stdout struct switch template this thread_local throw true try typedef typeid \
    typename typeof typeof_unqual union unix unsigned using virtual void volatile wchar_t while xor xor_eq \
    char8_t char16_t char32_t max_align_t nullptr_t ptrdiff_t size_t";

/// What compilers predefine there, and the macros of `<windows.h>` that are likely names for a field.
const RESERVED_ON_WINDOWS: &str = "CONST DELETE ERROR FALSE FAR IN NEAR OPTIONAL OUT TRUE VOID WIN32 WIN64 WINNT \
    abnormal_termination cdecl environ exception_code exception_info far h_addr h_errno hyper interface near pascal \
    s_addr s_host s_net uuid_t";

/// How the limits of `<stdint.h>` start.
const LIMITS: [&str; 7] = ["INT", "UINT", "PTRDIFF_", "SIG_ATOMIC_", "SIZE_", "WCHAR_", "WINT_"];

pub(super) fn is_reserved(name: &str) -> bool {
    let is_limit = LIMITS.iter().any(|start| name.starts_with(start))
        && ["_MIN", "_MAX", "_WIDTH", "_C"].iter().any(|end| name.ends_with(end));
    let is_integer_type = (name.starts_with("int") || name.starts_with("uint")) && name.ends_with("_t");
    is_limit || is_integer_type || RESERVED.split(' ').any(|word| word == name)
}

/// The functions, objects and typedefs of ISO C, POSIX and glibc 2.36 whose names have an underscore after the first letter.
const STANDARD_NAMES: &str = include_str!("standard_names.txt");

/// Such a name would clash with a standard header, and as a symbol would replace the C library's in the whole process.
pub(super) fn is_standard(name: &str) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_whitespace);
    let bytes = STANDARD_NAMES.as_bytes();
    let is_whole = |start: usize| is_edge(bytes[..start].last()) && is_edge(bytes.get(start + name.len()));
    STANDARD_NAMES.contains(name) && STANDARD_NAMES.match_indices(name).any(|(start, _)| is_whole(start))
}

fn escape(name: &str) -> String {
    let mut escaped = String::new();
    for letter in name.chars() {
        match letter {
            _ if letter.is_ascii_alphanumeric() => escaped.push(letter),
            _ if letter.is_ascii() => escaped.push('_'),
            _ => write!(escaped, "u{:04X}", u32::from(letter)).expect("a string takes any text"),
        }
    }
    escaped
}

/// Whether an identifier cannot start so, or only the compiler's own may.
fn starts_badly(name: &str) -> bool {
    matches!(name.as_bytes(), [] | [b'0'..=b'9', ..] | [b'_', b'_' | b'A'..=b'Z', ..])
}

/// The prefix, with its underscore.
pub(super) fn prefix(chosen: Option<&str>, module: &str) -> Result<String, Diagnostic> {
    let standard_name =
        |prefix: &str| OWN_NAMES.map(|own| format!("{prefix}_{own}")).into_iter().find(|it| is_standard(it));
    if let Some(name) = chosen.and_then(standard_name) {
        let message = format!("this library prefix gives the name `{name}`, which the C library has");
        return Err(Diagnostic::error(Code::InvalidFlagValue, message).with_remedy("choose another prefix"));
    }
    match chosen {
        Some(chosen) if chosen.starts_with(|first: char| first.is_ascii_alphabetic()) && escape(chosen) == chosen => {
            Ok(format!("{chosen}_"))
        }
        Some(chosen) => {
            let message = format!("the library prefix `{}` is not a C identifier", chosen.escape_debug());
            let remedy = "start it with a letter, and use only ASCII letters, digits and `_`";
            Err(Diagnostic::error(Code::InvalidFlagValue, message).with_remedy(remedy))
        }
        None => {
            let name = escape(module);
            let is_fit = name.starts_with(|first: char| first.is_ascii_alphabetic()) && standard_name(&name).is_none();
            Ok(format!("{}{name}_", if is_fit { "" } else { "lib" }))
        }
    }
}

/// An item's name after those of the items around it, without the prefix.
pub(super) fn of_item(tables: &Tables, item: ItemId) -> String {
    let mut names: Vec<_> = tables.lineage(item).map(|item| escape(&tables.names[tables.items[item].name])).collect();
    names.reverse();
    names.join("_")
}

/// The names that are taken in one scope, each with how many have wanted it.
#[derive(Default)]
pub(super) struct Scope(FxHashMap<String, u32>);

impl Scope {
    /// `wanted` or, if that is taken, `wanted_2`, `wanted_3` and so on.
    pub fn claim(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while self.0.contains_key(&name) || is_reserved(&name) || is_standard(&name) {
            let count = self.0.entry(wanted.clone()).or_insert(1);
            *count += 1;
            name = format!("{wanted}_{count}");
        }
        self.0.insert(name.clone(), 1);
        name
    }

    /// Spells the fields of a record or the parameters of a function, inside this scope. Of two that want one
    /// spelling, the one that needs no change gets it, and otherwise the first.
    pub fn inner_names(&self, names: &[String], system: System) -> Vec<String> {
        let macros = match system {
            System::Windows => RESERVED_ON_WINDOWS,
            System::Linux | System::Macos | System::Wasi => "",
        };
        let is_macro = |name: &str| macros.split_whitespace().any(|word| word == name);
        let is_free = |name: &str| !is_reserved(name) && !is_macro(name) && !self.0.contains_key(name);
        let mut taken = FxHashSet::default();
        let is_kept =
            |name: &String| escape(name) == *name && !starts_badly(name) && is_free(name) && taken.insert(name.clone());
        let kept: Vec<_> = names.iter().map(is_kept).collect();
        let spell = |(name, is_kept): (&String, bool)| {
            let mut name = escape(name);
            if starts_badly(&name) {
                name.insert(0, 'v');
            }
            while !(is_kept || is_free(&name) && taken.insert(name.clone())) {
                name.push('_');
            }
            name
        };
        names.iter().zip(kept).map(spell).collect()
    }
}
