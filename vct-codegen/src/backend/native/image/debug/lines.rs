//! The table of lines.
//!
//! A debugger stops where a *statement* starts, if its line is not the one that it was on. So a row starts each line, and each
//! block too, which may be reached from another line.

use gimli::write::{
    DebugLine, DebugLineStrOffsets, DebugStrOffsets, FileId, LineProgram, LineString, Relocation, RelocationTarget,
};
use gimli::{Encoding, Format, LineEncoding};
use vct_ir::support::table::Id;
use vct_ir::vir::Value;
use vct_ir::vir::debug::{self, DebugInfo, FrameId, ScopeId};

use super::entries::{Stream, without_zeros};
use super::{ADDRESS_SIZE, Function};
use crate::backend::native::field::Field;
use crate::backend::native::image::unwinding::{Recorder, address_of};
use crate::backend::native::image::{Destination, Link, SectionId};

/// The folder of the build is not recorded, so that the object is the same wherever it is made.
pub(super) const FOLDER: &str = ".";
/// Under version 5, gdb would show each name with that folder before it.
const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: ADDRESS_SIZE };

/// Code that is in one block of the source or one inlined call, up to the next stretch.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub start: u32,
    pub scope: ScopeId,
    pub frame: Option<FrameId>,
}

pub(super) struct Lines {
    program: LineProgram,
    files: Vec<FileId>,
    stretches: Vec<Stretch>,
}

/// Readers take an empty name for none at all.
pub(super) fn file_name(name: &str) -> &str {
    if name.is_empty() { "<unnamed>" } else { name }
}

impl Lines {
    pub fn new(info: &DebugInfo) -> Lines {
        let text = |name| LineString::String(without_zeros(file_name(name)).collect());
        let mut program =
            LineProgram::new(ENCODING, LineEncoding::default(), text(FOLDER), None, text(&info.files[0]), None);
        let folder = program.default_directory();
        let files = info.files.iter().map(|name| program.add_file(text(name), folder, None)).collect();
        Lines { program, files, stretches: Vec::new() }
    }

    /// Adds a function's sequence, and returns its stretches, which leave out the prologue.
    pub fn add(&mut self, Function { item, compiled, start, .. }: Function) -> &[Stretch] {
        self.stretches.clear();
        self.program.begin_sequence(Some(address_of(start)));
        self.row(0, item.spot, true);
        let (mut block_start, mut last, mut was_statement) = (None, item.spot, true);
        for (index, &(offset, row)) in compiled.sources.iter().enumerate() {
            if row == Value::NONE {
                block_start = block_start.or(Some(offset));
                continue;
            }
            if offset == compiled.sources.get(index + 1).map_or(compiled.code_size, |next| next.0) {
                continue;
            }
            let (block_start, Some(place)) = (block_start.take(), item.rows[row.index()]) else { continue };
            let (spot, before) = (place.spot, self.stretches.last().map(|last| (last.scope, last.frame)));
            let start = before.and(block_start).unwrap_or(offset);
            let is_statement = before.is_none() || place.is_statement;
            if before.is_none_or(|(_, frame)| frame != place.frame)
                || (spot.file, spot.line) != (last.file, last.line)
                || is_statement && (block_start.is_some() || !was_statement)
            {
                self.program.row().prologue_end = before.is_none();
                self.row(start, spot, is_statement);
                (last, was_statement) = (spot, is_statement);
            }
            if before != Some((place.scope, place.frame)) {
                self.stretches.push(Stretch { start, scope: place.scope, frame: place.frame });
            }
        }
        self.program.end_sequence(compiled.code_size.into());
        &self.stretches
    }

    fn row(&mut self, offset: u32, spot: debug::Spot, is_statement: bool) {
        let row = self.program.row();
        (row.address_offset, row.is_statement) = (offset.into(), is_statement);
        (row.file, row.line) = (self.files[spot.file.index()], spot.line.into());
        self.program.generate_row();
    }

    pub fn finish(self) -> Stream {
        let mut out = DebugLine(Recorder::default());
        let written = self.program.write(&mut out, ENCODING, &DebugLineStrOffsets::none(), &DebugStrOffsets::none());
        written.expect("every row has an encoding");
        let links = out.0.relocations.iter().map(|&Relocation { offset, target, addend, .. }| {
            let RelocationTarget::Symbol(section) = target else { unreachable!("the table refers only to code") };
            let to = Destination::Section(SectionId::new(section));
            Link { offset: offset as u64, field: Field::Absolute64, to, addend }
        });
        Stream { links: links.collect(), bytes: out.0.bytes.into_vec() }
    }
}
