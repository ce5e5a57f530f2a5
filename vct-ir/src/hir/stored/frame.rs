//! What both containers share: a magic number, a version, a length, and a payload that ends in its checksum.

use std::ops::Range;

use crate::diag::{Code, Diagnostic};

/// The version of the two container formats that this release writes. It reads every version up to this.
pub const VERSION: u32 = 1;

const MAGIC_BYTES: usize = 8;
const HEADER_BYTES: usize = MAGIC_BYTES + size_of::<u32>() + size_of::<u64>();
const CHECKSUM_BYTES: usize = size_of::<u32>();

/// Which of the two containers a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A `.vctlib`.
    Library,
    /// A `.vctunit`.
    Unit,
}

impl Kind {
    const ALL: [Kind; 2] = [Kind::Library, Kind::Unit];

    fn magic(self) -> &'static [u8; MAGIC_BYTES] {
        match self {
            Kind::Library => b"VCTLIB\x1a\n",
            Kind::Unit => b"VCTUNT\x1a\n",
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Kind::Library => "a library (.vctlib)",
            Kind::Unit => "a unit (.vctunit)",
        }
    }

    /// The kind whose magic number `bytes` start with.
    pub fn of(bytes: &[u8]) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| bytes.starts_with(kind.magic()))
    }

    /// Puts a frame around `contents`.
    pub fn seal(self, contents: &[u8]) -> Vec<u8> {
        let length = (contents.len() + CHECKSUM_BYTES) as u64;
        [
            self.magic(),
            &VERSION.to_le_bytes()[..],
            &length.to_le_bytes(),
            contents,
            &crc32fast::hash(contents).to_le_bytes(),
        ]
        .concat()
    }

    /// Checks the frame of the file `name`, and returns where its contents are.
    pub fn open(self, name: &str, bytes: &[u8]) -> Result<Range<usize>, Diagnostic> {
        let refuse = |code, what: String, remedy: &str| {
            Err(Diagnostic::error(code, format!("`{name}` {what}")).with_remedy(remedy))
        };
        let truncated =
            |how: String| refuse(Code::TruncatedContainer, format!("is truncated: {how}"), "copy or build it again");
        let damaged =
            |how: &str| refuse(Code::DamagedContainer, format!("is damaged: {how}"), "copy or build it again");
        match Kind::of(bytes) {
            Some(kind) if kind != self => {
                return refuse(
                    Code::WrongContainer,
                    format!("is {}, not {}", kind.describe(), self.describe()),
                    "give it its own extension",
                );
            }
            None if !Kind::ALL.iter().any(|kind| kind.magic().starts_with(bytes)) => {
                let is_json = bytes.trim_ascii_start().starts_with(b"{");
                let remedy = if is_json {
                    "the JSON of `-inspect` cannot be read back"
                } else {
                    "make one with `-emit-library` or `-emit-unit`"
                };
                return refuse(
                    Code::NotContainer,
                    "is not a container: it does not start with the magic number of one".into(),
                    remedy,
                );
            }
            _ => {}
        }
        let Some((header, payload)) = bytes.split_first_chunk::<HEADER_BYTES>() else {
            return truncated(format!("it has {} bytes, and a header takes {HEADER_BYTES}", bytes.len()));
        };
        let (version, length) = header[MAGIC_BYTES..].split_first_chunk().expect("a header has a version");
        let (version, length) =
            (u32::from_le_bytes(*version), u64::from_le_bytes(length.try_into().expect("a header has a length")));
        if version != VERSION {
            let what = format!("has the unknown container version {version}, and this release reads version {VERSION}");
            return refuse(Code::UnsupportedVersion, what, "use the release that wrote it, or build it again");
        }
        let is_intact = payload
            .split_last_chunk()
            .is_some_and(|(contents, sum)| crc32fast::hash(contents) == u32::from_le_bytes(*sum));
        match length.cmp(&(payload.len() as u64)) {
            std::cmp::Ordering::Equal if is_intact => Ok(HEADER_BYTES..bytes.len() - CHECKSUM_BYTES),
            std::cmp::Ordering::Equal => damaged("its checksum does not match"),
            // Four zeros are the checksum of nothing, so they do not show that only the length is wrong.
            std::cmp::Ordering::Greater if !is_intact || payload.len() == CHECKSUM_BYTES => {
                truncated(format!("it has {} of its payload's {length} bytes", payload.len()))
            }
            _ => damaged("its length is not the one that it states"),
        }
    }
}

/// The error for a container whose frame is whole.
pub(crate) fn malformed(name: &str, what: &str) -> Diagnostic {
    Diagnostic::error(Code::MalformedContainer, format!("`{name}` is malformed: {what}")).with_remedy("build it again")
}

/// Reads a value that fills `bytes`.
pub(crate) fn decode<'a, T: serde::Deserialize<'a>>(name: &str, bytes: &'a [u8]) -> Result<T, Diagnostic> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        _ => Err(malformed(name, "a row does not have the form of its table")),
    }
}

pub(crate) fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every stored type has an encoding")
}
