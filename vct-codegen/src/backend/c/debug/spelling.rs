//! Gives a debugger the names that C cannot spell.
//!
//! Such a name is escaped into an identifier: `List.push` becomes `List_X2epush_vctn`. The C compiler copies that into
//! the object's debug information, where the driver then puts the name back. It is never the longer of the two.

use std::fmt::Write;

use rustc_hash::FxHashSet;

/// A number may follow it, to tell apart two uses of one name.
const SUFFIX: &str = "_vctn";
/// Two hexadecimal digits follow it.
const ESCAPE: &str = "_X";

/// C's keywords, and the macros and types that the compilers or the prelude define.
const RESERVED: &str = "ACCESS ACCESSES BITCAST BREAKPOINT CLZ128 COMPARED COPY CTZ128 EXCHANGE_IF128 EXPOSE \
    NO_BUILTINS QUAD REVERSE64 SPELLED SWAP_BITS U128 UPDATE128 \
    ALLOCATED ELEMENT FILL_LOOP FIRST_USES FLOAT_REGISTER MOVE_LOOP OPAQUE ROOT_32 ROOT_64 ROOT_80 UNKNOWN \
    AVX512_CLOBBER KEEPS_FRAME KEEP_SCALAR LARGE_AREA LIKELY UNLIKELY PROBED TOUCH_FRAME TOUCH_NEW_PAGES TOUCH_OWN_PAGES \
    WIN32 WIN64 WINNT alignas alignof asm auto bool break case char const constexpr continue default \
    defined do double else enum extern f128 f32 f64 f80 false float for goto if inline int linux long nullptr ptr uptr \
    register restrict return s128 s16 s32 s64 s8 short signed sizeof stack_restore stack_save static static_assert \
    struct switch thread_local true typedef typeof u1 u128 u16 u32 u64 u8 union unix unsigned void volatile while";

fn is_reserved(name: &str) -> bool {
    let (words, is_edge) = (RESERVED.as_bytes(), |byte: Option<&u8>| byte.is_none_or(|&byte| byte == b' '));
    let is_whole = |start: usize| is_edge(words[..start].last()) && is_edge(words.get(start + name.len()));
    memchr::memmem::find_iter(words, name).any(is_whole)
}

fn is_numbered(name: &str, start: &str) -> bool {
    name.strip_prefix(start).is_some_and(|rest| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether the back end may give this name to a value of its own in a function.
pub(in crate::backend::c) fn is_local(name: &str) -> bool {
    ["a", "m", "v"].iter().any(|start| is_numbered(name, start))
}

/// Whether `name` is an identifier that hides nothing at file scope.
pub(in crate::backend::c) fn is_plain(name: &str) -> bool {
    let stem = name.trim_end_matches('_').trim_end_matches(|letter: char| letter.is_ascii_digit());
    let type_stem = name.split(['_', 'x']).next().unwrap_or_default();
    let is_ours = stem.ends_with("_v")
        || stem.ends_with(SUFFIX)
        || ["text", "g"].iter().any(|start| is_numbered(name.trim_end_matches('_'), start))
        || ["quad_", "library_mem", "vct_text_", "list_init_array", "list_fini_array"]
            .iter()
            .any(|start| name.starts_with(start))
        || is_reserved(name)
        || name.ends_with(|last: char| last.is_ascii_digit())
            && (type_stem == "ptr"
                || ["u", "s", "f"].iter().any(|start| is_numbered(type_stem, start)) && type_stem != name);
    !is_ours
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The same for the tag of a struct.
pub(in crate::backend::c) fn is_free_tag(name: &str) -> bool {
    is_plain(name) && !["nothing", "single", "memory", "results"].iter().any(|start| name.starts_with(start))
}

/// Compilers predefine a few macros in capitals.
pub(in crate::backend::c) fn may_be_macro(name: &str) -> bool {
    name.len() > 2 && !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// An identifier that a debugger shows as `name`. No other has the same name and `number`.
pub(super) fn escaped(name: &str, number: Option<usize>) -> String {
    let mut spelt = String::new();
    for (index, byte) in name.bytes().enumerate() {
        let is_safe = byte.is_ascii_alphabetic()
            || index > 0 && byte.is_ascii_digit()
            || byte == b'_' && !name.as_bytes()[index..].starts_with(ESCAPE.as_bytes());
        if is_safe { spelt.push(byte.into()) } else { _ = write!(spelt, "{ESCAPE}{byte:02x}") }
    }
    spelt + SUFFIX + &number.map_or(String::new(), |number| number.to_string())
}

/// The name that [`escaped`] made this identifier of, if it did.
pub(crate) fn unescaped(identifier: &[u8]) -> Option<Vec<u8>> {
    let is_identifier = identifier.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let identifier = str::from_utf8(identifier).ok().filter(|_| is_identifier)?;
    let mut parts = identifier.trim_end_matches(|last: char| last.is_ascii_digit()).strip_suffix(SUFFIX)?.split(ESCAPE);
    let mut name = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        name.push(u8::from_str_radix(digits, 16).ok()?);
        name.extend_from_slice(rest.as_bytes());
    }
    Some(name)
}

/// An identifier that a debugger shows as `name`, with a number after it if that is `taken`.
pub(super) fn claim(name: &str, taken: &mut FxHashSet<String>) -> String {
    let spell = |name: &str| if is_plain(name) { name.to_owned() } else { escaped(name, None) };
    let mut identifier = spell(name);
    for number in taken.len().. {
        if taken.insert(identifier.clone()) {
            break;
        }
        identifier = spell(&format!("{name}_{number}n"));
    }
    identifier
}
