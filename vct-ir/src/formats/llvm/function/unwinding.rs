//! Under `-fno-exceptions`, leaves out what only an exception would run.
//!
//! A landing pad can only be reached by unwinding, and so can the cleanups and handlers that follow it. They are found
//! before the body is read and their text is skipped, so that nothing they name has to be imported or linked.

use memchr::memmem::Finder;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::formats::llvm::cursor::Cursor;
use crate::formats::llvm::names::Name;

/// For each block that cannot be reached without unwinding, the offset at which its text ends.
pub(super) type Skipped<'a> = FxHashMap<Name<'a>, usize>;

/// Reads `name:`, if that is next.
#[inline]
pub(super) fn read_label<'a>(text: &mut Cursor<'a>) -> Option<Name<'a>> {
    let mut after = *text;
    let name = Name::read(&mut after).ok().filter(|_| after.eat(b':'))?;
    *text = after;
    Some(name)
}

/// The body is the first `length` bytes of `text`. A string that looks like a jump only keeps more blocks.
pub(super) fn blocks_to_skip(mut text: Cursor<'_>, length: usize) -> Skipped<'_> {
    const MENTION: &[u8] = b"label %";
    let (end, finder) = (text.offset() + length, Finder::new(MENTION));
    let (mut targets, mut ends) = (FxHashMap::<_, Vec<_>>::default(), Skipped::default());
    text.skip_gaps();
    read_label(&mut text);
    // Nothing jumps to the entry block, so it needs no name.
    let mut block = None;
    loop {
        text.skip_gaps();
        let (start, line) = (text.offset(), text.line());
        if start >= end || text.peek() == b'}' {
            break;
        } else if let Some(label) = read_label(&mut text) {
            block = Some(label);
        } else {
            let jumps = finder.find_iter(line).filter(|&at| !line[..at].ends_with(b"unwind "));
            let names = jumps.filter_map(|at| Name::read(&mut text.moved_to(start + at + MENTION.len())).ok());
            targets.entry(block).or_default().extend(names);
            text.skip_line();
        }
        ends.extend(block.map(|block| (block, text.offset())));
    }
    let (mut reached, mut pending) = (FxHashSet::default(), vec![None]);
    while let Some(block) = pending.pop() {
        let next = targets.remove(&block).unwrap_or_default();
        pending.extend(next.into_iter().filter(|&name| reached.insert(name)).map(Some));
    }
    ends.retain(|name, _| !reached.contains(name));
    ends
}
