//! A compiled unit, version 1. As with a library's rows, these types are the format: never reorder or change a field.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::diag::Diagnostic;
use crate::diag::source::BYTE_ORDER_MARK;
use crate::hir::Module;
use crate::hir::stored::frame::{self, Kind};
use crate::support::table::sort;

/// One module, compiled for one target and one set of option values, with what a host needs to know about it.
#[derive(Clone, Debug)]
pub struct Unit {
    head: UnitHead,
    parts: Vec<Part>,
}

#[doc(hidden)]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnitHead {
    pub name: String,
    pub target: String,
    pub permutation_key: String,
    pub source_hash: String,
    /// What it exports as a C library. Any other unit has none.
    pub c_library_symbols: Vec<String>,
    /// In the order of [`Section::ALL`].
    pub sections: [Vec<Entry>; 4],
}

/// A list of a unit's reflection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Section {
    /// Exported functions. An entry's type is the result's, its value the symbol, and its fields the parameters.
    Exports,
    /// Records, with their layouts. An entry's type is `struct` or `union`.
    Records,
    /// `binding` globals.
    Bindings,
    /// Options. An entry's value is the one that the unit was compiled with, as `-D` would spell it.
    Options,
}

impl Section {
    /// Every section.
    pub const ALL: &[Section] = &[Section::Exports, Section::Records, Section::Bindings, Section::Options];
}

/// One thing that a unit says about itself. Types are spelt as in the text format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its qualified name.
    pub name: String,
    /// Its type. See [`Section`].
    pub ty: String,
    /// Its value, or nothing. See [`Section`].
    pub value: String,
    /// The size of its type, in bytes.
    pub size: u64,
    /// The alignment of its type, in bytes.
    pub align: u64,
    /// Its fields or parameters.
    pub fields: Vec<Field>,
}

/// A field of a record, or a parameter of an export.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// Its name, which may be empty.
    pub name: String,
    /// Its type.
    pub ty: String,
    /// Its offset in bytes, or zero for a parameter.
    pub offset: u64,
}

/// What a part of a unit holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PartKind {
    /// C text.
    C,
    /// LLVM IR text.
    Llvm,
    /// An object file.
    Object,
    /// The text of a C library's header.
    Header,
}

impl PartKind {
    /// Whether the part is text, and not binary.
    pub fn is_text(self) -> bool {
        self != PartKind::Object
    }
}

/// A file inside a unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    kind: PartKind,
    bytes: Vec<u8>,
}

impl Part {
    #[doc(hidden)]
    pub fn new(kind: PartKind, bytes: Vec<u8>) -> Part {
        Part { kind, bytes }
    }

    /// What it holds.
    pub fn kind(&self) -> PartKind {
        self.kind
    }

    /// Its contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// Bytes that are written at once, and not one by one. The encoding is the same.
struct Whole<'a>(&'a [u8]);

impl Serialize for Whole<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

impl Unit {
    /// Reads the `.vctunit` in `bytes`, which diagnostics call `name`.
    ///
    /// # Errors
    ///
    /// When the bytes are not a whole unit. The error's code says what they are instead.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Unit, Diagnostic> {
        let (head, parts): (UnitHead, Vec<(PartKind, &[u8])>) =
            frame::decode(name, &bytes[Kind::Unit.open(name, bytes)?])?;
        let headers = parts.iter().filter(|(kind, _)| *kind == PartKind::Header).count();
        let is_identifier = |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let symbols = &head.c_library_symbols;
        if headers != usize::from(!symbols.is_empty()) || headers == parts.len() || !symbols.iter().all(is_identifier) {
            return Err(frame::malformed(name, "it does not have the parts and symbols that its kind needs"));
        }
        Ok(Unit { head, parts: parts.into_iter().map(|(kind, bytes)| Part::new(kind, bytes.to_vec())).collect() })
    }

    #[doc(hidden)]
    pub fn new(head: UnitHead, parts: Vec<Part>) -> Unit {
        Unit { head, parts }
    }

    #[doc(hidden)]
    pub fn to_bytes(&self) -> Vec<u8> {
        let parts: Vec<_> = self.parts.iter().map(|part| (part.kind, Whole(&part.bytes))).collect();
        Kind::Unit.seal(&frame::encode(&(&self.head, parts)))
    }

    /// The module's name.
    pub fn name(&self) -> &str {
        &self.head.name
    }

    /// The triple of the target that it was compiled for.
    pub fn target(&self) -> &str {
        &self.head.target
    }

    /// 32 hexadecimal digits, which are equal for two units of a module only if their options have the same values.
    pub fn permutation_key(&self) -> &str {
        &self.head.permutation_key
    }

    /// 32 hexadecimal digits, which change with the module's source and with its libraries.
    pub fn source_hash(&self) -> &str {
        &self.head.source_hash
    }

    /// Whether it was compiled as a C library, so that its exports are thunks and it has a header.
    pub fn is_c_library(&self) -> bool {
        !self.head.c_library_symbols.is_empty()
    }

    #[doc(hidden)]
    pub fn head(&self) -> &UnitHead {
        &self.head
    }

    /// One list of its reflection.
    pub fn entries(&self, section: Section) -> &[Entry] {
        &self.head.sections[section as usize]
    }

    /// Its code, and any header.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }
}

impl UnitHead {
    /// Sets the key from the options, which must be there.
    pub fn derive_permutation_key(&mut self) {
        let mut options: Vec<_> =
            self.sections[Section::Options as usize].iter().map(|it| (&it.name, &it.value)).collect();
        sort(&mut options);
        self.permutation_key = format!("{:032x}", xxh3_128(&frame::encode(&options)));
    }
}

/// A hash of a module's text, however its lines end, and of its libraries. One that was built has its printed text.
#[doc(hidden)]
pub fn source_hash(module: &Module) -> Result<String, crate::diag::Diagnostics> {
    let (snapshot, mut printed, mut hasher) = (module.snapshot()?, Vec::new(), Xxh3::new());
    let text = match snapshot.sources.own_file() {
        Some((_, text)) => text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text),
        None => module.print(&mut printed).map(|()| &printed)?,
    };
    let lines = text.trim_ascii_end().split(|&byte| byte == b'\n');
    for line in lines.flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r')) {
        hasher.update(line);
        hasher.update(b"\n");
    }
    module.library_versions().iter().for_each(|(_, hash)| hasher.update(&hash.to_le_bytes()));
    Ok(format!("{:032x}", hasher.digest128()))
}
