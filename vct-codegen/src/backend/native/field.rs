//! The places in code and data that are filled in from an address.

use super::code::Size;

/// How a field is filled in. Each is a relocation type of an architecture's ELF supplement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Absolute32,
    Absolute64,
    /// The distance from the field.
    Relative32,
    Relative64,

    /// These are of x86-64. The distance to a function or to a stub that leads there.
    Call,
    /// The distance to the entry for it in the global offset table.
    GotEntry,
    /// The same in a `mov`, which the linker may turn into a `lea`.
    GotLoad,
    /// Its offset from the thread pointer.
    ThreadOffset,
    /// Its offset among the thread-locals of its own executable or shared library, in 64 bits. Only debuggers read it.
    ThreadBlockOffset,
    /// The distance to an entry that holds its offset from the thread pointer.
    ThreadEntry,
    /// The distance to the pair of entries that `__tls_get_addr` takes.
    ThreadDescriptor,

    /// These are of AArch64, and each is part of an instruction. The distance to a function or a stub, for these two.
    BranchAndLink,
    Branch,
    /// The distance in an `adr`, and in a load.
    NearAddress,
    NearLoad,
    /// The distance in pages of 4,096 bytes. The rest of the address is in an addition, or in an access of some size.
    Page,
    InPage,
    AccessInPage(Size),
    /// The same two parts, of its entry in the global offset table.
    EntryPage,
    EntryInPage,
    /// The upper and the lower twelve bits of its offset from the thread pointer.
    ThreadOffsetHigh,
    ThreadOffsetLow,
    /// The two parts of the address of an entry that holds that offset.
    ThreadEntryPage,
    ThreadEntryInPage,
    /// The four instructions that call the function in a TLS descriptor.
    DescriptorPage,
    DescriptorAccess,
    DescriptorInPage,
    DescriptorCall,
}

impl Field {
    /// Whether it needs only the distance to the thing itself, which within a section is known without a linker.
    pub fn is_distance(self) -> bool {
        use Field::*;
        matches!(self, Relative32 | Relative64 | Call | BranchAndLink | Branch | NearAddress | NearLoad)
    }

    /// Makes the field at the start of `bytes`, whose address is `at`, refer to `target`. It fails if that is too far.
    ///
    /// For a field that goes through a table, the target is the entry.
    pub fn fill(self, bytes: &mut [u8], at: u64, target: u64) -> Option<()> {
        use Field::*;
        let distance = target.wrapping_sub(at) as i64;
        let within = |value: i64, bits: u32| {
            (value << (64 - bits) >> (64 - bits) == value).then_some(value as u32 & !(!0 << bits))
        };
        let in_two_parts = |value: u32| (value & 3) << 29 | (value >> 2) << 5;
        let in_page = |size: Size| (target as u32 & 0xfff) >> (size as u32) << 10;
        let mut put = |value: &[u8]| {
            bytes[..value.len()].copy_from_slice(value);
            Some(())
        };
        let bits = match self {
            Absolute64 | ThreadBlockOffset => return put(&target.to_le_bytes()),
            Relative64 => return put(&distance.to_le_bytes()),
            Absolute32 | ThreadOffset => return put(&u32::try_from(target).ok()?.to_le_bytes()),
            Relative32 | Call | GotEntry | GotLoad | ThreadEntry | ThreadDescriptor => {
                return put(&i32::try_from(distance).ok()?.to_le_bytes());
            }
            BranchAndLink | Branch => within(distance >> 2, 26)?,
            NearAddress => in_two_parts(within(distance, 21)?),
            NearLoad => within(distance >> 2, 19)? << 5,
            Page | EntryPage | ThreadEntryPage | DescriptorPage => {
                in_two_parts(within((target >> 12) as i64 - (at >> 12) as i64, 21)?)
            }
            InPage | DescriptorInPage | ThreadOffsetLow => in_page(Size::Bits8),
            AccessInPage(size) => in_page(size),
            EntryInPage | ThreadEntryInPage | DescriptorAccess => in_page(Size::Bits64),
            ThreadOffsetHigh => u32::try_from(target >> 12).ok().filter(|pages| pages >> 12 == 0)? << 10,
            DescriptorCall => 0,
        };
        let word = bytes.first_chunk_mut::<4>().expect("a field is within its section");
        *word = (u32::from_le_bytes(*word) | bits).to_le_bytes();
        Some(())
    }
}
