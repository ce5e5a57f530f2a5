//! Four-byte source positions, and the map that turns them back into locations.
//!
//! The files of a module are laid end to end in one range of offsets, so a parser makes a position with one addition.
//! Lines are counted only when somebody asks for a location, and then once for the whole file.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};

use super::location::CONTEXT_CHARACTERS;
use super::{Code, Diagnostic, Location};
use crate::support::limits::MAX_INPUT_BYTES;

/// The bytes of a source file, shared with whoever read them.
pub type SourceText = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// What some editors put at the start of a UTF-8 file. It takes no column.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A byte in one of the files of a [`SourceMap`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Position(u32);

impl Position {
    /// No position.
    pub const NONE: Position = Position(0);

    /// The position `bytes` further on in the same file.
    #[inline]
    #[must_use]
    pub fn advanced(self, bytes: usize) -> Position {
        Position(self.0 + bytes as u32)
    }
}

/// The source files of one module.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// Sorted by position.
    files: Vec<Arc<SourceFile>>,
}

impl SourceMap {
    /// Adds a file and returns the position of its first byte. The position just past its last byte is valid too.
    pub fn add(&mut self, name: &str, text: SourceText) -> Result<Position, Diagnostic> {
        self.add_file(name, Contents::Text(text, OnceLock::new()))
    }

    /// Adds some places in a file whose text is not at hand. They get one position each, from the one returned.
    pub fn add_places(&mut self, name: &str, places: Vec<Place>) -> Result<Position, Diagnostic> {
        self.add_file(name, Contents::Places(places))
    }

    fn add_file(&mut self, name: &str, contents: Contents) -> Result<Position, Diagnostic> {
        let used = self.files.last().map_or(0, |file| file.end().0 as usize);
        if used + contents.length() > MAX_INPUT_BYTES {
            return Err(input_too_large(name));
        }
        let start = Position(used as u32 + 1);
        self.files.push(Arc::new(SourceFile { name: name.to_owned(), start, contents }));
        Ok(start)
    }

    /// The name and the text of the file that the module was read from, if it was.
    pub fn own_file(&self) -> Option<(&str, &[u8])> {
        let file = self.files.first()?;
        if let Contents::Text(text, _) = &file.contents { Some((&file.name, (**text).as_ref())) } else { None }
    }

    /// The file, line, column and surrounding text of `position`. The cost does not depend on the line's length.
    pub fn locate(&self, position: Position) -> Option<Location> {
        self.find(position).and_then(|(file, offset)| file.locate(offset))
    }

    /// The same without the text, which allocates nothing.
    pub fn place(&self, position: Position) -> Option<(&str, Place)> {
        self.find(position).and_then(|(file, offset)| Some((file.name.as_str(), file.place(offset)?)))
    }

    /// The file of a position, and its offset there.
    fn find(&self, position: Position) -> Option<(&SourceFile, usize)> {
        let file = self.files[..self.files.partition_point(|file| file.start <= position)].last()?;
        (position <= file.end()).then(|| (&**file, (position.0 - file.start.0) as usize))
    }
}

/// The error for an input past [`MAX_INPUT_BYTES`].
pub fn input_too_large(name: &str) -> Diagnostic {
    let message = format!("`{name}` is larger than the input size limit of {} GiB", MAX_INPUT_BYTES >> 30);
    Diagnostic::error(Code::LimitExceeded, message).with_remedy("split it into several modules")
}

/// Refuses UTF-16 and UTF-32, which show by a byte order mark or by zeros between the first letters.
#[doc(hidden)]
pub fn refuse_wide_text(name: &str, text: &[u8]) -> Result<(), Diagnostic> {
    let encoding = match text {
        [0xFF, 0xFE, 0, 0, ..]
        | [0, 0, 0xFE, 0xFF, ..]
        | [1..=0x7F, 0, 0, 0, 1..=0x7F, 0, ..]
        | [0, 0, 0, 1..=0x7F, 0, ..] => "UTF-32",
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] => {
            "UTF-16"
        }
        _ => return Ok(()),
    };
    let error = Diagnostic::error(Code::InvalidEncoding, format!("this text is {encoding}, not UTF-8"));
    Err(error.at(Location::new(name, 1, 1)).with_remedy("save it as UTF-8"))
}

/// The offset of the last byte of each line's ending, which is LF, CRLF or CR.
fn line_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|&end| !text[end..].starts_with(b"\r\n"))
}

struct SourceFile {
    name: String,
    start: Position,
    contents: Contents,
}

/// A line and a column, from 1.
pub type Place = (u32, u32);

enum Contents {
    Text(SourceText, OnceLock<TextIndex>),
    Places(Vec<Place>),
}

impl Contents {
    fn length(&self) -> usize {
        match self {
            Contents::Text(text, _) => (**text).as_ref().len(),
            Contents::Places(places) => places.len(),
        }
    }
}

impl fmt::Debug for SourceFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?} at {:?}", self.name, self.start)
    }
}

impl SourceFile {
    fn end(&self) -> Position {
        self.start.advanced(self.contents.length())
    }

    fn place(&self, offset: usize) -> Option<Place> {
        match &self.contents {
            Contents::Places(places) => places.get(offset).copied(),
            Contents::Text(text, index) => {
                let bytes = (**text).as_ref();
                Some(index.get_or_init(|| TextIndex::new(bytes)).place(bytes, offset))
            }
        }
    }

    fn locate(&self, offset: usize) -> Option<Location> {
        match &self.contents {
            Contents::Places(places) => {
                places.get(offset).map(|&(line, column)| Location::new(&self.name, line, column))
            }
            Contents::Text(text, index) => {
                let bytes = (**text).as_ref();
                Some(self.locate_in_text(bytes, index.get_or_init(|| TextIndex::new(bytes)), offset))
            }
        }
    }

    fn locate_in_text(&self, bytes: &[u8], index: &TextIndex, offset: usize) -> Location {
        // One character more than an excerpt keeps, so that it sees where the line goes on.
        const WINDOW_BYTES: usize = (CONTEXT_CHARACTERS + 1) * size_of::<char>();

        let offset = offset.max(index.line_starts[0] as usize);
        let (line, column) = index.place(bytes, offset);
        let line_start = index.line_starts[line as usize - 1] as usize;
        let line_end = index.line_starts.get(line as usize).map_or(bytes.len(), |&next| next as usize - 1);

        let before = String::from_utf8_lossy(&bytes[line_start.max(offset.saturating_sub(WINDOW_BYTES))..offset]);
        let after = String::from_utf8_lossy(&bytes[offset..line_end.min(offset + WINDOW_BYTES)]);
        Location::new(&self.name, line, column)
            .with_surroundings(before.trim_end_matches('\r'), after.trim_end_matches('\r'))
    }
}

/// Where a file's lines start, and how many characters precede each of its blocks.
struct TextIndex {
    line_starts: Vec<u32>,
    characters_before_block: Vec<u32>,
}

impl TextIndex {
    const BLOCK_BYTES: usize = 256;

    fn new(bytes: &[u8]) -> Self {
        let first = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let later = line_ends(bytes).map(|end| end + 1);
        let totals = bytes.chunks(Self::BLOCK_BYTES).scan(0, |total, block| {
            *total += count_characters(block);
            Some(*total)
        });
        Self {
            line_starts: [first].into_iter().chain(later).map(|start| start as u32).collect(),
            characters_before_block: [0].into_iter().chain(totals).collect(),
        }
    }

    fn place(&self, bytes: &[u8], offset: usize) -> Place {
        let offset = offset.max(self.line_starts[0] as usize);
        let line = self.line_starts.partition_point(|&start| start as usize <= offset);
        let line_start = self.line_starts[line - 1] as usize;
        let is_ascii = self.characters_before_block.last() == Some(&(bytes.len() as u32));
        let before = match offset - line_start {
            length if is_ascii => length as u32,
            ..Self::BLOCK_BYTES => count_characters(&bytes[line_start..offset]),
            _ => self.characters_before(bytes, offset) - self.characters_before(bytes, line_start),
        };
        (line as u32, before + 1)
    }

    fn characters_before(&self, bytes: &[u8], offset: usize) -> u32 {
        let block = offset / Self::BLOCK_BYTES;
        self.characters_before_block[block] + count_characters(&bytes[block * Self::BLOCK_BYTES..offset])
    }
}

/// Counts the bytes that do not continue a UTF-8 sequence, so `bytes` may start or end inside a character.
fn count_characters(bytes: &[u8]) -> u32 {
    bytes.iter().map(|&byte| u32::from(byte & 0xC0 != 0x80)).sum()
}
