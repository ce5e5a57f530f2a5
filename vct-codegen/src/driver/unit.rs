//! Makes a `.vctunit` of a module, and takes one apart for the linker.

use std::fs;

use vct_ir::config::Backend;
use vct_ir::container::{self, Part, PartKind, Unit};
use vct_ir::diag::{Code, Diagnostic};

use super::binary::Work;
use super::build::{Input, Product};
use super::c_library::Interface;
use super::input::cannot_read;
use super::session::{Failed, Session};
use super::toolchain::Placement;

impl Session<'_> {
    pub(super) fn make_unit(&mut self, input: &Input, product: Product) -> Result<Unit, Failed> {
        if product == Product::TextUnit {
            let mut text = Vec::new();
            let made = self.translate(input, product, "the unit", &mut |write| write(&mut text))?;
            let kind = if self.build.config.backend() == Backend::Llvm { PartKind::Llvm } else { PartKind::C };
            return Ok(Unit::new(made.reflection.expect("a unit is reflected"), vec![Part::new(kind, text)]));
        }
        let scratch = self.scratch_folder()?;
        let mut work = Work::new(&scratch);
        let mut head = self.add_module(input, product, &mut work)?.expect("a unit is reflected");
        self.compile(&work, Placement::Anywhere)?;
        let mut parts = Vec::new();
        for object in &work.objects {
            let bytes =
                self.record(fs::read(object).map_err(|error| cannot_read("the system compiler's output", &error)))?;
            parts.push(Part::new(PartKind::Object, bytes));
        }
        if let Some(Interface { header, symbols }) = work.interface {
            parts.push(Part::new(PartKind::Header, header));
            head.c_library_symbols = symbols;
        }
        Ok(Unit::new(head, parts))
    }

    pub(super) fn read_unit(&mut self, input: &Input) -> Result<Unit, Failed> {
        let name = input.name();
        let unit = self.record(input.read().and_then(|bytes| Unit::read(&name, (*bytes).as_ref())))?;
        self.record(container::check_target(&name, unit.target(), self.build.config.target())).map(|()| unit)
    }

    pub(super) fn add_unit(&mut self, input: &Input, product: Product, work: &mut Work) -> Result<(), Failed> {
        let unit = self.read_unit(input)?;
        if product.is_c_library() && !unit.is_c_library() {
            let error = Diagnostic::error(Code::Usage, format!("`{}` was not compiled as a C library", input.name()));
            return self.record(Err(error.with_remedy("make it with `-lib -emit-unit`")));
        }
        for part in unit.parts() {
            let backend = match part.kind() {
                PartKind::Header => {
                    work.interface =
                        Some(Interface { header: part.bytes().to_vec(), symbols: unit.c_library_symbols().to_vec() });
                    continue;
                }
                PartKind::C => Some(Backend::C),
                PartKind::Llvm => Some(Backend::Llvm),
                _ => None,
            };
            let path = work.next_file(input, backend.map_or("o", Backend::extension));
            self.write_temporary(work.scratch, &path, part.bytes())?;
            if backend.is_some() { work.add_source(input, path, backend) } else { work.objects.push(path) }
        }
        Ok(())
    }
}
