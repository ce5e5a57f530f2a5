//! The forms that entries have, and the bytes of their fields.

use gimli::constants::*;
use gimli::leb128;
use vct_ir::vir::debug;

use super::Reference;
use crate::backend::native::field::Field;
use crate::backend::native::image::{Destination, Link, SectionId, Spot};

type Attribute = (DwAt, DwForm);

const NAME: &[Attribute] = &[(DW_AT_name, DW_FORM_string)];
const SPOT: &[Attribute] = &[(DW_AT_decl_file, DW_FORM_udata), (DW_AT_decl_line, DW_FORM_udata)];
const TYPE: &[Attribute] = &[(DW_AT_type, DW_FORM_ref4)];
const SIZE: &[Attribute] = &[(DW_AT_byte_size, DW_FORM_udata)];
const EXTERNAL: &[Attribute] = &[(DW_AT_external, DW_FORM_flag)];
const LOCATION: &[Attribute] = &[(DW_AT_location, DW_FORM_exprloc)];
const RANGE: &[Attribute] = &[(DW_AT_low_pc, DW_FORM_addr), (DW_AT_high_pc, DW_FORM_data4)];
const RANGES: &[Attribute] = &[(DW_AT_ranges, DW_FORM_sec_offset)];
const FRAME: &[Attribute] = &[(DW_AT_frame_base, DW_FORM_exprloc), (DW_AT_prototyped, DW_FORM_flag_present)];
const CALL: &[Attribute] =
    &[(DW_AT_abstract_origin, DW_FORM_ref4), (DW_AT_call_file, DW_FORM_udata), (DW_AT_call_line, DW_FORM_udata)];
const UNIT: &[Attribute] = &[
    (DW_AT_producer, DW_FORM_string),
    (DW_AT_language, DW_FORM_udata),
    (DW_AT_name, DW_FORM_string),
    (DW_AT_comp_dir, DW_FORM_string),
    (DW_AT_stmt_list, DW_FORM_sec_offset),
    (DW_AT_low_pc, DW_FORM_addr),
];

/// Each row is a form, its tag, and its fields in the order in which they must be written.
macro_rules! entries {
    ($($name:ident: $tag:ident, [$($fields:expr),*];)*) => {
        #[derive(Clone, Copy)]
        pub(super) enum Entry { $($name),* }

        const FORMS: &[(Entry, DwTag, &[&[Attribute]])] = &[$((Entry::$name, $tag, &[$($fields),*])),*];
    };
}

entries! {
    Unit: DW_TAG_compile_unit, [UNIT, RANGES];
    Scalar: DW_TAG_base_type, [NAME, SIZE, &[(DW_AT_encoding, DW_FORM_data1)]];
    Pointer: DW_TAG_pointer_type, [SIZE, TYPE];
    RawPointer: DW_TAG_pointer_type, [SIZE];
    Array: DW_TAG_array_type, [TYPE];
    Length: DW_TAG_subrange_type, [&[(DW_AT_count, DW_FORM_udata)]];
    Struct: DW_TAG_structure_type, [NAME, SIZE];
    Union: DW_TAG_union_type, [NAME, SIZE];
    Field: DW_TAG_member, [NAME, TYPE, &[(DW_AT_data_member_location, DW_FORM_udata)]];
    Enum: DW_TAG_enumeration_type, [NAME, SIZE, TYPE];
    Member: DW_TAG_enumerator, [NAME, &[(DW_AT_const_value, DW_FORM_udata)]];
    NegativeMember: DW_TAG_enumerator, [NAME, &[(DW_AT_const_value, DW_FORM_sdata)]];
    Global: DW_TAG_variable, [NAME, SPOT, TYPE, EXTERNAL, LOCATION];
    UnplacedGlobal: DW_TAG_variable, [NAME, SPOT, TYPE, EXTERNAL];
    Function: DW_TAG_subprogram, [NAME, SPOT, EXTERNAL, RANGE, FRAME, TYPE];
    Procedure: DW_TAG_subprogram, [NAME, SPOT, EXTERNAL, RANGE, FRAME];
    Parameter: DW_TAG_formal_parameter, [NAME, SPOT, TYPE, LOCATION];
    Local: DW_TAG_variable, [NAME, SPOT, TYPE, LOCATION];
    Block: DW_TAG_lexical_block, [RANGE];
    ScatteredBlock: DW_TAG_lexical_block, [RANGES];
    Callee: DW_TAG_subprogram, [NAME, SPOT, &[(DW_AT_inline, DW_FORM_data1)]];
    Call: DW_TAG_inlined_subroutine, [RANGE, CALL];
    ScatteredCall: DW_TAG_inlined_subroutine, [RANGES, CALL];
}

impl Entry {
    /// Each form has two codes: this one, and the next for an entry with children.
    const fn code(self) -> u8 {
        2 * self as u8 + 1
    }

    /// The table of abbreviations.
    pub fn forms() -> Stream {
        let mut out = Stream::default();
        for &(entry, tag, fields) in FORMS {
            for has_children in [false, true] {
                out.number(entry.code() + u8::from(has_children)).number(tag.0).flag(has_children);
                fields.iter().copied().flatten().for_each(|(name, form)| _ = out.number(name.0).number(form.0));
                out.byte(0).byte(0);
            }
        }
        out.byte(0);
        out
    }
}

/// A section that is being written.
#[derive(Default)]
pub(super) struct Stream {
    pub bytes: Vec<u8>,
    pub links: Vec<Link>,
}

impl Stream {
    /// It has room for its length, which [`Stream::sealed`] fills in.
    pub fn with_header(version: u16) -> Stream {
        let mut out = Stream::default();
        out.word(0).bytes.extend(version.to_le_bytes());
        out
    }

    pub fn sealed(mut self) -> Stream {
        self.patch(0, self.bytes.len() as u32 - 4);
        self
    }

    pub fn patch(&mut self, offset: usize, word: u32) {
        self.bytes[offset..][..4].copy_from_slice(&word.to_le_bytes());
    }

    pub fn here(&self) -> Reference {
        Reference(self.bytes.len() as u32)
    }

    /// Starts an entry that has no children.
    #[inline]
    pub fn start(&mut self, entry: Entry) -> &mut Self {
        self.start_parent(entry, false)
    }

    #[inline]
    pub fn start_parent(&mut self, entry: Entry, has_children: bool) -> &mut Self {
        self.byte(entry.code() + u8::from(has_children))
    }

    pub fn end_children(&mut self) {
        self.byte(0);
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) -> &mut Self {
        self.bytes.push(byte);
        self
    }

    pub fn flag(&mut self, flag: bool) -> &mut Self {
        self.byte(flag.into())
    }

    #[inline]
    pub fn word(&mut self, word: u32) -> &mut Self {
        self.bytes.extend_from_slice(&word.to_le_bytes());
        self
    }

    pub fn long(&mut self, long: u64) -> &mut Self {
        self.bytes.extend_from_slice(&long.to_le_bytes());
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        leb128::write::unsigned(&mut self.bytes, number.into()).expect("a vector takes any bytes");
        self
    }

    pub fn signed(&mut self, number: i64) -> &mut Self {
        leb128::write::signed(&mut self.bytes, number).expect("a vector takes any bytes");
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes.extend(without_zeros(text));
        self.byte(0)
    }

    /// The table of lines counts its files from one.
    pub fn spot(&mut self, spot: debug::Spot) -> &mut Self {
        self.number(spot.file.word() + 1).number(spot.line)
    }

    pub fn reference(&mut self, Reference(offset): Reference) -> &mut Self {
        self.word(offset)
    }

    pub fn operation(&mut self, operation: DwOp) -> &mut Self {
        self.byte(operation.0)
    }

    /// It must be shorter than 128 bytes.
    #[inline]
    pub fn expression(&mut self, write: impl FnOnce(&mut Self)) -> &mut Self {
        let start = self.bytes.len();
        write(self.byte(0));
        self.bytes[start] = (self.bytes.len() - start - 1) as u8;
        self
    }

    /// Says that the field that is written next is to be filled in.
    pub fn link(&mut self, field: Field, to: Destination, addend: u64) -> &mut Self {
        self.links.push(Link { offset: self.bytes.len() as u64, field, to, addend: addend as i64 });
        self
    }

    pub fn address(&mut self, Spot { section, offset }: Spot) -> &mut Self {
        self.link(Field::Absolute64, Destination::Section(section), offset).long(0)
    }

    pub fn offset_in(&mut self, section: SectionId, offset: usize) -> &mut Self {
        self.link(Field::Absolute32, Destination::Section(section), offset as u64).word(0)
    }
}

/// A zero would end the text.
pub(super) fn without_zeros(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().map(|byte| if byte == 0 { b'_' } else { byte })
}
