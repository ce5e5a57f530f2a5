//! Cuts the prelude down to the definitions that a file names, directly or through each other.
//!
//! The prelude is read as a list of items. An item is a line that starts at the margin, with the lines that continue it
//! and the comment above it. One that defines no name, such as a pragma, always stays, and a conditional stays if anything
//! in it does. `ACCESSES(T)` stands for the types `T_N`, which access a `T` at an address that is a multiple of `N`.

use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::backend::text::Buffer;
use crate::put;

const ACCESSES: &str = "ACCESSES(";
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
    comment: String,
    code: String,
}

#[derive(Default)]
struct Name {
    is_used: AtomicBool,
    /// The positions of the items that define it.
    definitions: SmallVec<[usize; 2]>,
}

pub(super) struct Prelude {
    items: Vec<Item>,
    names: FxHashMap<Box<[u8]>, Name>,
    /// By byte: a bit for the length of each name that starts with it. Most words are then not looked up.
    lengths: [u32; 256],
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn length_bit(word: &[u8]) -> u32 {
    1 << word.len().min(31)
}

impl Item {
    fn name(&self) -> Option<&[u8]> {
        let code = self.code.as_str();
        let head = match ["#define ", "struct ", "union "].iter().find_map(|start| code.strip_prefix(start)) {
            Some(rest) => rest.split([' ', '(', '\n']).next()?,
            None if code.starts_with('#') || code.starts_with("__asm__") => return None,
            None => code.split(" __attribute__").next()?.split(['(', ';']).next()?,
        };
        head.as_bytes().rsplit(|&byte| !is_in_word(byte)).next().filter(|name| !name.is_empty())
    }
}

impl Prelude {
    pub(super) fn new(text: &[u8]) -> Prelude {
        let (mut items, mut comment) = (Vec::<Item>::new(), String::new());
        for line in String::from_utf8_lossy(text).split_inclusive('\n') {
            let kind = match line {
                _ if line.starts_with("/*") || !comment.is_empty() && !comment.ends_with("*/\n") => {
                    comment += line;
                    continue;
                }
                _ if line.starts_with([' ', '}']) => {
                    if let Some(item) = items.last_mut() {
                        item.code += line;
                    }
                    continue;
                }
                _ if line.starts_with(ACCESSES) => {
                    for (ty, _) in line.split(ACCESSES).filter_map(|rest| rest.split_once(')')) {
                        items.extend(ALIGNMENTS.map(|align| Item {
                            kind: Kind::Other,
                            comment: std::mem::take(&mut comment),
                            code: format!("typedef {ty} {ty}_{align} __attribute__((may_alias, aligned({align})));\n"),
                        }));
                    }
                    continue;
                }
                _ if line.starts_with("#if") => Kind::If,
                _ if line.starts_with("#el") => Kind::Else,
                "#endif\n" => Kind::End,
                "\n" => Kind::Blank,
                _ => Kind::Other,
            };
            items.push(Item { kind, comment: std::mem::take(&mut comment), code: line.to_owned() });
        }
        let (mut names, mut lengths) = (FxHashMap::<_, Name>::default(), [0; 256]);
        for (index, name) in items.iter().enumerate().filter_map(|(index, item)| Some((index, item.name()?))) {
            names.entry(name.into()).or_default().definitions.push(index);
            lengths[usize::from(name[0])] |= length_bit(name);
        }
        Prelude { items, names, lengths }
    }

    pub(super) fn note_uses(&self, text: &[u8]) {
        self.for_each_new_use(text, |_| {});
    }

    fn for_each_new_use<'t>(&self, text: &'t [u8], mut visit: impl FnMut(&'t [u8])) {
        for word in text.split(|&byte| !is_in_word(byte)) {
            if word.first().is_some_and(|&first| self.lengths[usize::from(first)] & length_bit(word) != 0)
                && let Some(name) = self.names.get(word).filter(|name| !name.is_used.load(Ordering::Relaxed))
            {
                name.is_used.store(true, Ordering::Relaxed);
                visit(word);
            }
        }
    }

    fn is_needed(&self, item: &Item) -> bool {
        item.kind == Kind::Other && item.name().is_none_or(|name| self.names[name].is_used.load(Ordering::Relaxed))
    }

    pub(super) fn used_parts(&self) -> Buffer {
        let mut pending: Vec<_> = self.items.iter().filter(|item| self.is_needed(item)).collect();
        while let Some(item) = pending.pop() {
            let definitions = |name| self.names[name].definitions.iter().map(|&index| &self.items[index]);
            self.for_each_new_use(item.code.as_bytes(), |name| pending.extend(definitions(name)));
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
                put!(out, item.comment.as_str(), item.code.as_str());
                needed_end = if matches!(item.kind, Kind::Other | Kind::End) { out.len() } else { needed_end };
            }
        }
        out
    }
}
