//! A library's bytes, from which any row can be read without reading the others.

use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;

use super::frame::{self, Kind};
use crate::diag::source::SourceText;
use crate::diag::{Code, Diagnostic};
use crate::hir::stored::{
    self, BodyNumber, DeclarationNumber, Header, ItemNumber, Place, TABLES, Table, TraitsNumber, TypeNumber,
};
use crate::traits::VOCABULARY_VERSION;

const WORD: usize = size_of::<u32>();

type Read<T> = Result<T, Diagnostic>;

#[derive(Clone)]
pub(crate) struct Library(Arc<Contents>);

struct Contents {
    tables: Tables,
    header: Header,
}

struct Tables {
    file: String,
    bytes: SourceText,
    /// For each table, where the ends of its rows are listed, and where the rows are.
    extents: [(Range<usize>, Range<usize>); TABLES],
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// A table is its count of rows, the end of each row, and the rows.
pub(crate) fn write_table(rows: &[Vec<u8>], out: &mut Vec<u8>) {
    let ends = rows.iter().scan(0, |end, row| {
        *end += row.len();
        Some(*end)
    });
    out.extend([rows.len()].into_iter().chain(ends).flat_map(|word| (word as u32).to_le_bytes()));
    rows.iter().for_each(|row| out.extend(row));
}

impl Tables {
    fn find_extents(bytes: &[u8], contents: Range<usize>) -> Option<[(Range<usize>, Range<usize>); TABLES]> {
        let (mut extents, mut next) = (<[(Range<usize>, Range<usize>); TABLES]>::default(), contents.start);
        for extent in &mut extents {
            let ends = next + WORD..next + WORD + word(bytes, next)? * WORD;
            // Without rows, the last word is the count, which is zero.
            next = ends.end + word(bytes, ends.end - WORD)?;
            *extent = (ends.clone(), ends.end..next);
        }
        (next == contents.end).then_some(extents)
    }

    fn count(&self, table: Table) -> u32 {
        (self.extents[table as usize].0.len() / WORD) as u32
    }

    fn bytes_of(&self, table: Table, number: u32) -> Read<&[u8]> {
        let (bytes, (ends, rows)) = ((*self.bytes).as_ref(), self.extents[table as usize].clone());
        let end_of = |number: u32| word(&bytes[ends.clone()], number as usize * WORD);
        let row = || bytes[rows].get(number.checked_sub(1).map_or(Some(0), end_of)?..end_of(number)?);
        row().ok_or_else(|| frame::malformed(&self.file, "a row is outside its table"))
    }

    fn row<'a, T: Deserialize<'a>>(&'a self, table: Table, number: u32) -> Read<T> {
        frame::decode(&self.file, self.bytes_of(table, number)?)
    }
}

impl Library {
    /// Checks the frame and reads the header. Diagnostics call the bytes `file`.
    pub fn read(file: &str, bytes: SourceText) -> Read<Library> {
        let contents = Kind::Library.open(file, (*bytes).as_ref())?;
        let extents = Tables::find_extents((*bytes).as_ref(), contents);
        let extents = extents.ok_or_else(|| frame::malformed(file, "its tables do not fill it"))?;
        let tables = Tables { file: file.to_owned(), bytes, extents };
        let header: Header = tables.row(Table::Header, 0)?;
        let ((major, minor), (own_major, own_minor)) = (header.vocabulary, VOCABULARY_VERSION);
        if major != own_major || minor > own_minor {
            let message =
                format!("`{file}` has trait vocabulary {major}.{minor}, and this release has {own_major}.{own_minor}");
            return Err(
                Diagnostic::error(Code::UnsupportedVersion, message).with_remedy("use the release that wrote it")
            );
        }
        Ok(Library(Arc::new(Contents { tables, header })))
    }

    pub fn file(&self) -> &str {
        &self.0.tables.file
    }

    pub fn header(&self) -> &Header {
        &self.0.header
    }

    pub fn name(&self) -> &str {
        &self.header().name
    }

    pub fn hash(&self) -> u128 {
        xxhash_rust::xxh3::xxh3_128((*self.0.tables.bytes).as_ref())
    }

    pub fn malformed(&self, what: &str) -> Diagnostic {
        frame::malformed(self.file(), what)
    }

    pub fn declarations(&self) -> impl Iterator<Item = DeclarationNumber> + use<> {
        (0..self.0.tables.count(Table::Declarations)).map(DeclarationNumber)
    }

    pub fn declaration(&self, number: DeclarationNumber) -> Read<stored::Declaration<'_>> {
        self.0.tables.row(Table::Declarations, number.0)
    }

    pub fn references(&self) -> impl Iterator<Item = ItemNumber> + use<> {
        (0..self.0.tables.count(Table::References)).map(ItemNumber)
    }

    pub fn reference(&self, number: ItemNumber) -> Read<stored::Reference<'_>> {
        self.0.tables.row(Table::References, number.0)
    }

    pub fn ty(&self, number: TypeNumber) -> Read<stored::Type<'_>> {
        self.0.tables.row(Table::Types, number.0)
    }

    pub fn traits(&self, number: TraitsNumber) -> Read<Vec<stored::Trait<'_>>> {
        self.0.tables.row(Table::Traits, number.0)
    }

    pub fn body(&self, number: BodyNumber) -> Read<(Vec<Place>, stored::Body<'_>)> {
        self.0.tables.row(Table::Bodies, number.0)
    }

    /// The parent and the name of a declaration, which is all that a search needs of it.
    pub fn sort_key(&self, number: DeclarationNumber) -> Read<(Option<DeclarationNumber>, &str)> {
        let key = postcard::take_from_bytes(self.0.tables.bytes_of(Table::Declarations, number.0)?);
        key.map(|(key, _)| key).map_err(|_| self.malformed("a declaration has no name"))
    }

    /// The first declaration whose key is not less than this one.
    fn lower_bound(&self, key: (Option<DeclarationNumber>, &str)) -> Read<u32> {
        let mut range = 0..self.0.tables.count(Table::Declarations);
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            range = if self.sort_key(DeclarationNumber(middle))? < key {
                middle + 1..range.end
            } else {
                range.start..middle
            };
        }
        Ok(range.start)
    }

    pub fn find(&self, parent: Option<DeclarationNumber>, name: &str) -> Read<Option<DeclarationNumber>> {
        let found = DeclarationNumber(self.lower_bound((parent, name))?);
        Ok((found.0 < self.0.tables.count(Table::Declarations) && self.sort_key(found)? == (parent, name))
            .then_some(found))
    }

    pub fn find_path(&self, path: &[&str]) -> Read<Option<DeclarationNumber>> {
        let mut found = None;
        for name in path {
            found = self.find(found, name)?;
            if found.is_none() {
                break;
            }
        }
        Ok(found)
    }

    pub fn members(&self, parent: Option<DeclarationNumber>) -> Read<impl Iterator<Item = DeclarationNumber> + use<>> {
        let next = DeclarationNumber(parent.map_or(0, |parent| parent.0 + 1));
        Ok((self.lower_bound((parent, ""))?..self.lower_bound((Some(next), ""))?).map(DeclarationNumber))
    }
}
