//! Makes a `.vctunit` of a module, and takes one apart for the linker. The cache keeps whole modules this way too.

use std::path::PathBuf;
use std::{fs, io};

use vct_ir::config::Config;
use vct_ir::diag::source::SourceText;
use vct_ir::diag::{Code, Diagnostic};
use vct_ir::formats::container::{self, Entry, Part, PartKind, Section, Unit, UnitHead};
use vct_ir::support::timing::Stage;

use super::Input;
use super::binary::{Gathered, Work};
use super::c_library::Interface;
use super::choice;
use super::session::{Failed, Session};
use crate::backend::{Form, Processor};
use crate::driver::files::cache::{Cache, Key, KeyMaker};
use crate::driver::files::input::cannot_read;
use crate::driver::files::product::Product;

/// A module that goes into the cache once its objects have been made.
pub(super) struct Uncached {
    key: Key,
    head: UnitHead,
    objects: Vec<PathBuf>,
    interface: Option<Interface>,
}

impl Uncached {
    pub(super) fn store(self, config: &Config) {
        if let (Some(cache), Ok(unit)) = (Cache::of(config), pack(self.head, &self.objects, self.interface)) {
            cache.store(self.key, &unit);
        }
    }
}

fn pack(mut head: UnitHead, objects: &[PathBuf], interface: Option<Interface>) -> io::Result<Unit> {
    let mut parts = objects
        .iter()
        .map(|object| Ok(Part::new(PartKind::Object, fs::read(object)?)))
        .collect::<io::Result<Vec<_>>>()?;
    if let Some(Interface { header, symbols }) = interface {
        parts.push(Part::new(PartKind::Header, header));
        head.c_library_symbols = symbols;
    }
    Ok(Unit::new(head, parts))
}

impl Session<'_> {
    pub(super) fn make_unit(&mut self, input: &Input, product: Product) -> Result<Unit, Failed> {
        if product == Product::TextUnit {
            let mut parts = Vec::new();
            let made = self.generate(input, product, "the unit", &mut |part, fill| {
                let mut bytes = Vec::new();
                fill(&mut bytes).map(|()| parts.push(Part::new(part.form.stored(), bytes)))
            })?;
            return Ok(Unit::new(made.reflection.expect("a unit is reflected"), parts));
        }
        let scratch = self.scratch_folder()?;
        let Gathered { objects, interface, head, .. } = self.gather(product, &scratch)?;
        self.record(
            pack(head, &objects, interface).map_err(|error| cannot_read("the system compiler's output", &error)),
        )
    }

    pub(super) fn read_unit(&mut self, input: &Input) -> Result<Unit, Failed> {
        let name = input.name();
        let unit = self.record(input.read().and_then(|bytes| Unit::read(&name, (*bytes).as_ref())))?;
        self.record(container::check_target(&name, unit.target(), self.build.config.target())).map(|()| unit)
    }

    pub(super) fn add_unit(&mut self, unit: &Unit, work: &mut Work) -> Result<(), Failed> {
        if work.product.is_c_library() && !unit.is_c_library() {
            let error =
                Diagnostic::error(Code::Usage, format!("`{}` was not compiled as a C library", work.input.name()));
            return self.record(Err(error.with_remedy("make it with `-lib -emit-unit`")));
        }
        let is_split = unit.parts().len() > 1 + usize::from(unit.is_c_library());
        for (position, part) in unit.parts().iter().enumerate() {
            let Some(form) = Form::of_stored(part.kind()) else {
                let (header, symbols) = (part.bytes().to_vec(), unit.head().c_library_symbols.clone());
                work.gathered.interface = Some(Interface { header, symbols });
                continue;
            };
            let position = is_split.then_some(position);
            let path = work.file(position, form.extension());
            self.write_temporary(work.scratch, &path, part.bytes())?;
            let object = work.object_of(path, form, position);
            work.gathered.objects.push(object);
        }
        Ok(())
    }

    pub(super) fn add_module_through_cache(&mut self, work: &mut Work) -> Result<(), Failed> {
        let cache = Cache::of(self.build.config).filter(|_| !matches!(work.input, Input::Module(_)));
        let Some(cache) = cache else { return self.add_module(work) };
        let text = self.report.times.time(Stage::Read, || work.input.read());
        let text = self.record(text)?;
        let key = self.key_of_module(&text, work);
        if let Some(unit) = key.and_then(|key| cache.load(key)) {
            self.report.options.extend(unit.entries(Section::Options).iter().map(|option| option.name.clone()));
            self.record(self.check_options(work.input))?;
            work.gathered.head = unit.head().clone();
            return self.add_unit(&unit, work);
        }
        let said = |this: &Self| (this.report.warnings.len(), this.report.trace.len(), this.report.outcomes().count());
        let (before, first_object, first_option) = (said(self), work.gathered.objects.len(), self.report.options.len());
        self.already_read = Some(text);
        self.add_module(work)?;
        // A unit has no room for what the compilation said, so such a module has only its parts kept.
        if let Some(key) = key.filter(|_| said(self) == before && !work.gathered.is_beyond_key) {
            let Gathered { objects, interface, head, uncached, .. } = work.gathered;
            let mut head = head.clone();
            if !work.product.is_unit() {
                head.sections[Section::Options as usize].extend(self.report.options[first_option..].iter().map(
                    |name| {
                        let mut entry = Entry::default();
                        entry.name.clone_from(name);
                        entry
                    },
                ));
            }
            uncached.push(Uncached {
                key,
                head,
                objects: objects[first_object..].to_vec(),
                interface: interface.clone(),
            });
        }
        Ok(())
    }

    /// There is none if the compiler's flags allow none, or without a compiler, whose absence is reported after the
    /// module's own errors.
    fn key_of_module(&self, text: &SourceText, work: &Work) -> Option<Key> {
        let (config, name) = (self.build.config, work.input.name());
        let key = KeyMaker::new("module").with_ourselves();
        let form = choice::form(config, work.product);
        let key = match form {
            Form::Text(language) => {
                self.build.toolchain(work.product, Some(language), work.scratch.path()).ok()?.identify(key)?
            }
            // `native` names another processor on another machine.
            Form::Object => key.with(format!("{:?}", Processor::of(config))),
        };
        let role = format!("{:?} {form:?} {} {}", work.product, work.number, self.build.wants_findings);
        let key = key.with(config.fingerprint()).with(role);
        Some(key.with(self.context.libraries_hash().to_le_bytes()).with(&*name).with((**text).as_ref()).finish())
    }
}
