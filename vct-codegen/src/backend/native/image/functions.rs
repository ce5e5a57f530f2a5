//! Puts functions in their sections, and resolves the calls between them that need no linker.

use vct_ir::vir::{Facts, SymbolId};

use super::builder::Builder;
use super::{Contents, Destination, Link};
use crate::backend::native::compiled::{Compiled, Field, Referent, Relocation};

impl Builder<'_> {
    pub(super) fn place_functions(&mut self, functions: &[(SymbolId, Compiled)]) {
        let text = self.section(".text", Contents::Code);
        self.image.sections[text]
            .bytes
            .reserve(functions.iter().map(|(_, it)| it.bytes.len() + it.align as usize).sum());
        for (id, compiled) in functions {
            let symbol = self.program.symbol(*id);
            let usual = if symbol.facts.contains(Facts::COLD) { ".text.unlikely" } else { ".text" };
            let section = (symbol.section.as_deref().unwrap_or(usual), Contents::Code);
            let (size, align) = (compiled.bytes.len() as u64, symbol.align.max(compiled.align.into()));
            // A table of its labels would outlive it.
            let spot = self.define(*id, section, compiled.labels.is_empty(), size, align);
            let (name, bytes) = (self.name(*id), &mut self.image.sections[spot.section].bytes);
            bytes[spot.offset as usize..].copy_from_slice(&compiled.bytes);
            self.image.names[name].size = compiled.code_size.into();
        }
    }

    pub(super) fn link_functions(&mut self, functions: &[(SymbolId, Compiled)]) {
        for (id, compiled) in functions {
            let start = self.spot_of(*id).expect("the function has been placed");
            for &Relocation { offset, field, referent, addend } in &compiled.relocations {
                let (offset, addend) = (start.offset + u64::from(offset), i64::from(addend));
                let (to, extra) = match referent {
                    Referent::Text(text) => self.text(text),
                    Referent::Helper(helper) => (Destination::Name(self.helper(helper)), 0),
                    Referent::Symbol(symbol) => match self.fixed_spot(symbol) {
                        Some(spot) if matches!(field, Field::Call | Field::Relative32) => {
                            (Destination::Section(spot.section), spot.offset as i64)
                        }
                        _ => (Destination::Name(self.name(symbol)), 0),
                    },
                };
                let (section, addend) = (&mut self.image.sections[start.section], addend + extra);
                match to {
                    Destination::Section(own) if own == start.section => {
                        let distance = (addend - offset as i64) as i32;
                        section.bytes[offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
                    }
                    Destination::Section(_) => {
                        section.links.push(Link { offset, field: Field::Relative32, to, addend })
                    }
                    Destination::Name(_) => section.links.push(Link { offset, field, to, addend }),
                }
            }
        }
    }
}
