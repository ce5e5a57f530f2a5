//! Cuts the prelude down to the definitions that a file names, directly or through each other.
//!
//! The prelude is read as a list of items. An item is a line that starts at the margin, with the lines that continue it
//! and the comment above it. One that defines no name, such as a pragma, always stays, and a conditional stays if anything
//! in it does. `ACCESSES(T)` stands for the types `T_N`, which access a `T` at an address that is a multiple of `N`.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vct_ir::support::table::Id;

use crate::backend::text::Buffer;
use crate::put;

const ACCESSES: &[u8] = b"ACCESSES(";
const ALIGNMENTS: [u32; 5] = [1, 2, 4, 8, 16];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    If,
    Else,
    End,
    Blank,
    Other,
}

struct Item {
    kind: Kind,
    /// In the prelude's text, with the comment.
    lines: Range<usize>,
    code_start: usize,
    /// The name that it defines, or `NONE`.
    name: NameId,
}

vct_ir::id! { struct NameId; }

#[derive(Default)]
struct Name {
    is_used: AtomicBool,
    /// The positions of the items that define it.
    definitions: SmallVec<[usize; 2]>,
}

pub(super) struct Prelude<'a> {
    text: &'a [u8],
    items: Vec<Item>,
    ids: FxHashMap<&'a [u8], NameId>,
    names: Vec<Name>,
    /// By byte: a bit for the length of each name that starts with it. Most words are then not looked up.
    lengths: [u32; 256],
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn length_bit(word: &[u8]) -> u32 {
    1 << word.len().min(31)
}

/// The name that an item with this first line defines.
fn defined_name(line: &[u8]) -> Option<&[u8]> {
    let head = match [&b"#define "[..], b"struct ", b"union "].iter().find_map(|start| line.strip_prefix(*start)) {
        Some(rest) => rest.split(|&byte| !is_in_word(byte)).next()?,
        None if line.starts_with(b"#") || line.starts_with(b"__asm__") => return None,
        None => {
            let head = line.split(|byte| b"(;".contains(byte)).next()?;
            head.strip_suffix(b" __attribute__").unwrap_or(head)
        }
    };
    head.rsplit(|&byte| !is_in_word(byte)).next().filter(|name| !name.is_empty())
}

fn lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr::memchr_iter(b'\n', text).scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end + 1))
}

/// Spells out each `ACCESSES`.
pub(super) fn expand(text: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    for line in lines(text).map(|range| &text[range]) {
        if !line.starts_with(ACCESSES) {
            out.put(line);
            continue;
        }
        for ty in line.split(u8::is_ascii_whitespace).filter_map(|word| word.strip_prefix(ACCESSES)?.strip_suffix(b")"))
        {
            for align in ALIGNMENTS {
                put!(out, "typedef ", ty, " ", ty, "_", align, " __attribute__((may_alias, aligned(", align, ")));\n");
            }
        }
    }
    out
}

impl<'a> Prelude<'a> {
    /// `text` has been expanded.
    pub(super) fn new(text: &'a [u8]) -> Self {
        let (items, ids, names) = Default::default();
        let (mut prelude, mut is_in_comment) = (Prelude { text, items, ids, names, lengths: [0; 256] }, false);
        for range in lines(text) {
            let line = &text[range.clone()];
            let kind = match line {
                _ if is_in_comment || line.starts_with(b"/*") => {
                    is_in_comment = !line.ends_with(b"*/\n");
                    continue;
                }
                [b' ' | b'}', ..] => {
                    prelude.items.last_mut().expect("a line continues an item").lines.end = range.end;
                    continue;
                }
                [b'#', b'i', b'f', ..] => Kind::If,
                [b'#', b'e', b'l', ..] => Kind::Else,
                b"#endif\n" => Kind::End,
                b"\n" => Kind::Blank,
                _ => Kind::Other,
            };
            let name = defined_name(line).map_or(NameId::NONE, |name| prelude.define(name));
            let start = prelude.items.last().map_or(0, |item| item.lines.end);
            prelude.items.push(Item { kind, lines: start..range.end, code_start: range.start, name });
        }
        prelude
    }

    /// Notes that the next item defines `name`.
    fn define(&mut self, name: &'a [u8]) -> NameId {
        let id = *self.ids.entry(name).or_insert_with(|| {
            self.names.push(Name::default());
            NameId::new(self.names.len() - 1)
        });
        self.names[id.index()].definitions.push(self.items.len());
        self.lengths[usize::from(name[0])] |= length_bit(name);
        id
    }

    pub(super) fn note_uses(&self, text: &[u8]) {
        self.for_each_new_use(text, |_| {});
    }

    fn for_each_new_use(&self, text: &[u8], mut visit: impl FnMut(&Name)) {
        for word in text.split(|&byte| !is_in_word(byte)) {
            if word.first().is_some_and(|&first| self.lengths[usize::from(first)] & length_bit(word) != 0)
                && let Some(name) = self.ids.get(word).map(|id| &self.names[id.index()])
                && !name.is_used.load(Ordering::Relaxed)
            {
                name.is_used.store(true, Ordering::Relaxed);
                visit(name);
            }
        }
    }

    fn is_needed(&self, item: &Item) -> bool {
        item.kind == Kind::Other
            && self.names.get(item.name.index()).is_none_or(|name| name.is_used.load(Ordering::Relaxed))
    }

    pub(super) fn used_parts(&self) -> Buffer {
        let mut pending: Vec<_> = self.items.iter().filter(|item| self.is_needed(item)).collect();
        while let Some(item) = pending.pop() {
            let code = &self.text[item.code_start..item.lines.end];
            self.for_each_new_use(code, |name| {
                pending.extend(name.definitions.iter().map(|&index| &self.items[index]))
            });
        }

        // Where each open conditional starts, and where the last item that is needed ends.
        let (mut out, mut conditionals) = (Buffer::new(), Vec::<usize>::new());
        let mut needed_end = 0;
        for item in &self.items {
            let is_kept = match item.kind {
                Kind::If => {
                    conditionals.push(out.len());
                    true
                }
                Kind::Else => true,
                Kind::End => {
                    // This drops the empty branches at its end, or the whole of it.
                    let start = conditionals.pop().unwrap_or_default();
                    out.truncate(needed_end.max(start));
                    needed_end > start
                }
                Kind::Blank => !out.ends_with(b"\n\n"),
                Kind::Other => self.is_needed(item),
            };
            if is_kept {
                out.put(&self.text[item.lines.clone()]);
                needed_end = if matches!(item.kind, Kind::Other | Kind::End) { out.len() } else { needed_end };
            }
        }
        out
    }
}
