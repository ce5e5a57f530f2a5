//! Writes and reads the sparse contents of a variable.

use vct_ir::support::table::Span;
use vct_ir::vir::{Content, Data, Piece, Referent};

/// A scalar that is known by link time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bits(u128),
    Address { of: Referent, offset: i64 },
    Distance { to: Referent, from: Referent, offset: i64 },
}

impl Scalar {
    pub fn bits(self) -> Option<u128> {
        if let Scalar::Bits(bits) = self { Some(bits) } else { None }
    }

    /// The 64-bit value plus `bytes`.
    pub fn moved(self, bytes: i64) -> Scalar {
        match self {
            Scalar::Bits(bits) => Scalar::Bits((bits as u64).wrapping_add_signed(bytes).into()),
            Scalar::Address { of, offset } => Scalar::Address { of, offset: offset.wrapping_add(bytes) },
            Scalar::Distance { to, from, offset } => Scalar::Distance { to, from, offset: offset.wrapping_add(bytes) },
        }
    }
}

/// A run of zeros shorter than this is stored, since a piece of its own would cost more.
const SHORTEST_GAP: u64 = 32;

/// Contents that are written in order of offset.
#[derive(Default)]
pub struct Image {
    pub data: Data,
}

impl Image {
    pub fn write_bytes(&mut self, offset: u64, bytes: &[u8]) {
        if bytes.iter().all(|&byte| byte == 0) {
            return;
        }
        let Data { pieces, bytes: stored } = &mut self.data;
        match pieces.last_mut() {
            Some(Piece { offset: start, content: Content::Bytes(span) })
                if offset - *start < u64::from(span.len) + SHORTEST_GAP =>
            {
                stored.resize(span.start as usize + (offset - *start) as usize, 0);
                span.len = (offset - *start) as u32 + bytes.len() as u32;
            }
            _ => {
                let span = Span { start: stored.len() as u32, len: bytes.len() as u32 };
                pieces.push(Piece { offset, content: Content::Bytes(span) });
            }
        }
        stored.extend_from_slice(bytes);
    }

    /// Gives `None` for an address that does not fill its eight bytes.
    pub fn write_scalar(&mut self, at: u64, size: u64, scalar: Scalar) -> Option<()> {
        let content = match scalar {
            Scalar::Bits(bits) => {
                self.write_bytes(at, &bits.to_le_bytes()[..size as usize]);
                return Some(());
            }
            Scalar::Address { of, offset } if size == vct_ir::vir::Ty::POINTER_SIZE => Content::Address { of, offset },
            Scalar::Distance { to, from, offset } if size <= 8 => {
                Content::Distance { to, from, offset, size: size as u8 }
            }
            _ => return None,
        };
        self.data.pieces.push(Piece { offset: at, content });
        Some(())
    }

    /// Copies `size` bytes at `start` of `source`. Gives `None` if that would cut an address in two.
    pub fn write_part(&mut self, at: u64, source: &Data, start: u64, size: u64) -> Option<()> {
        for piece in overlapping(source, start, size) {
            let (low, high) = (piece.offset.max(start), (piece.offset + piece.content.size()).min(start + size));
            let offset = at + low - start;
            match piece.content {
                Content::Bytes(span) => {
                    let part = (low - piece.offset) as usize..(high - piece.offset) as usize;
                    self.write_bytes(offset, &source.bytes[span.range()][part]);
                }
                content if content.size() == high - low => self.data.pieces.push(Piece { offset, content }),
                _ => return None,
            }
        }
        Some(())
    }
}

fn overlapping(data: &Data, start: u64, size: u64) -> impl Iterator<Item = &Piece> {
    let first = data.pieces.partition_point(|piece| piece.offset + piece.content.size() <= start);
    data.pieces[first..].iter().take_while(move |piece| size > 0 && piece.offset < start + size)
}

/// The scalar of `bits` bits at `start`, unless it is part of an address.
pub fn read_scalar(data: &Data, start: u64, bits: u32) -> Option<Scalar> {
    let size = u64::from(bits.div_ceil(8));
    let mut bytes = [0; 16];
    for piece in overlapping(data, start, size) {
        let is_whole = piece.offset == start && piece.content.size() * 8 == u64::from(bits);
        match piece.content {
            Content::Bytes(span) => {
                for offset in piece.offset.max(start)..(piece.offset + u64::from(span.len)).min(start + size) {
                    bytes[(offset - start) as usize] = data.bytes[span.range()][(offset - piece.offset) as usize];
                }
            }
            Content::Address { of, offset } => return is_whole.then_some(Scalar::Address { of, offset }),
            Content::Distance { to, from, offset, .. } => {
                return is_whole.then_some(Scalar::Distance { to, from, offset });
            }
        }
    }
    Some(Scalar::Bits(u128::from_le_bytes(bytes) & u128::MAX >> (128 - bits)))
}
