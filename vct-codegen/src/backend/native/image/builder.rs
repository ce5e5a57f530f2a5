//! Gathers a program's functions and variables into sections, and gives its symbols their names.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use vct_ir::config::Config;
use vct_ir::vir::{BytesId, Facts, Linkage, Program, ReservationGroup, SymbolId, SymbolKind, Visibility};

use super::{Binding, Contents, Definition, Destination, Image, Kind, Link, Name, NameId, Section, SectionId, Spot};
use crate::backend::native::code::Helper;
use crate::backend::native::compiled::Compiled;
use crate::backend::native::field::Field;
use crate::backend::native::subject::aliasee;
use crate::backend::native::table::Table;
use crate::backend::output::Refusal;
use crate::backend::text::{Names, shared_text_name};

/// That of an `init` or `finalize` function that states none.
const DEFAULT_PRIORITY: u16 = u16::MAX;

pub(super) struct Builder<'a> {
    pub program: &'a Program,
    pub image: Image<'a>,
    config: &'a Config,
    /// By symbol. One that is only declared has a name once something refers to it.
    names: Table<SymbolId, NameId>,
    /// Those that are in no group.
    sections: FxHashMap<Cow<'a, str>, SectionId>,
    helpers: Vec<(Helper, NameId)>,
    texts: FxHashMap<BytesId, (Destination, i64)>,
    /// What an alias names cannot be in a group that the linker may drop.
    aliased: FxHashSet<SymbolId>,
}

/// `functions` are those that the program defines, in its order.
pub fn build<'a>(
    program: &'a Program,
    config: &'a Config,
    functions: &[(SymbolId, Compiled)],
) -> Result<Image<'a>, Refusal> {
    let (sections, names) = Default::default();
    let image =
        Image { source_name: &program.name, target: program.target, safeguards: program.safeguards, sections, names };
    let (mut names, sections, helpers, texts) = (Table::default(), Default::default(), Vec::new(), Default::default());
    names.reset(program.symbols.len(), NameId::NONE);
    let is_alias = |&&id: &&SymbolId| matches!(program.symbol(id).kind, SymbolKind::Alias(_));
    let aliased = program.live.iter().filter(is_alias).map(|&id| aliasee(program, id)).collect();
    let mut builder = Builder { program, image, config, names, sections, helpers, texts, aliased };
    builder.place_functions(functions);
    builder.place_variables();
    for &alias in program.live.iter().filter(is_alias) {
        let (own, target) = (builder.name(alias), builder.name(aliasee(program, alias)));
        let Name { definition, size, .. } = builder.image.names[target];
        (builder.image.names[own].definition, builder.image.names[own].size) = (definition, size);
    }
    builder.link_functions(functions);
    builder.fill_variables(functions)?;
    builder.list_functions(".init_array", Contents::Initializers, &program.initializers);
    builder.list_functions(".fini_array", Contents::Finalizers, &program.finalizers);
    program.reservations.iter().for_each(|group| builder.reserve(group));
    builder.describe_frames(functions);
    builder.describe_source(functions);
    Ok(builder.image)
}

impl<'a> Builder<'a> {
    pub fn new_section(&mut self, name: Cow<'a, str>, contents: Contents, group: Option<NameId>) -> SectionId {
        self.image.sections.push(Section {
            name,
            contents,
            bytes: Vec::new(),
            size: 0,
            align: 1,
            links: Vec::new(),
            group,
            is_retained: false,
        })
    }

    /// A section that holds constants and something else takes the other's kind.
    pub fn section(&mut self, name: &'a str, contents: Contents) -> SectionId {
        let id = self.sections.get(name).copied().unwrap_or_else(|| {
            let id = self.new_section(name.into(), contents, None);
            self.sections.insert(name.into(), id);
            id
        });
        if self.image.sections[id].contents == Contents::Constants && !contents.is_zeros() {
            self.image.sections[id].contents = contents;
        }
        id
    }

    /// Makes room for a symbol in a section of this name, or in one of its own if other objects may have it too.
    pub fn define(
        &mut self,
        id: SymbolId,
        section: (&'a str, Contents),
        may_be_dropped: bool,
        size: u64,
        align: u64,
    ) -> Spot {
        let (symbol, name) = (self.program.symbol(id), self.name(id));
        let is_grouped = may_be_dropped
            && symbol.linkage == Linkage::Shared
            && symbol.section.is_none()
            && !self.aliased.contains(&id);
        let section = match is_grouped {
            true => self.new_section(section.0.into(), section.1, Some(name)),
            false => self.section(section.0, section.1),
        };
        self.image.sections[section].is_retained |= symbol.facts.contains(Facts::USED);
        let spot = Spot { section, offset: self.image.sections[section].reserve(size, align) };
        self.image.names[name].definition = Definition::At(spot);
        spot
    }

    pub fn name(&mut self, id: SymbolId) -> NameId {
        if self.names[id] != NameId::NONE {
            return self.names[id];
        }
        let (symbol, target) = (self.program.symbol(id), self.program.symbol(aliasee(self.program, id)));
        // A local name captures nothing, so it may be the source's whatever that is.
        let text = match symbol.name.as_str() {
            exact if Names::is_exact(symbol) => exact.into(),
            _ if self.config.mangled() => format!("g{}", self.image.names.len()).into(),
            hint if hint.contains('\0') => hint.replace('\0', "_").into(),
            hint => hint.into(),
        };
        let kind = match target.kind {
            _ if target.facts.contains(Facts::THREAD_LOCAL) => Kind::ThreadLocal,
            SymbolKind::Function { .. } => Kind::Function,
            SymbolKind::Variable { .. } | SymbolKind::Alias(_) | SymbolKind::Absent => Kind::Variable,
        };
        let is_defined = crate::backend::is_defined(self.program, id) || matches!(symbol.kind, SymbolKind::Alias(_));
        let binding = match symbol.linkage {
            Linkage::Internal if is_defined => Binding::Local,
            Linkage::Weak if !symbol.facts.contains(Facts::IN_OTHER_PART) => Binding::Weak,
            Linkage::Shared if is_defined => Binding::Weak,
            Linkage::Internal | Linkage::Weak | Linkage::Shared => Binding::Global,
            Linkage::External | Linkage::Common | Linkage::Interposable => Binding::Global,
        };
        let (definition, visibility) = (Definition::Elsewhere, symbol.visibility);
        self.names[id] = self.image.names.push(Name { text, definition, size: 0, kind, binding, visibility });
        self.names[id]
    }

    /// Where a symbol is, if no other definition can take its place.
    pub fn fixed_spot(&mut self, id: SymbolId) -> Option<Spot> {
        let name = self.name(id);
        let symbol = self.program.symbol(id);
        let is_bound = self.program.is_for_executable
            || symbol.facts.contains(Facts::LOCAL)
            || symbol.visibility != Visibility::Default;
        match (self.image.names[name].definition, symbol.linkage) {
            (Definition::At(spot), Linkage::Internal) => Some(spot),
            (Definition::At(spot), Linkage::External) if is_bound => Some(spot),
            _ => None,
        }
    }

    pub fn spot_of(&self, id: SymbolId) -> Option<Spot> {
        match self.image.names[self.names[id].some()?].definition {
            Definition::At(spot) => Some(spot),
            Definition::Elsewhere | Definition::Common { .. } => None,
        }
    }

    pub fn helper(&mut self, helper: Helper) -> NameId {
        if let Some(&(_, name)) = self.helpers.iter().find(|(known, _)| *known == helper) {
            return name;
        }
        let (program, text) = (self.program, helper.name());
        let is_it = |&&id: &&SymbolId| program.symbol(id).name == &*text && Names::is_exact(program.symbol(id));
        let name = match program.live.iter().find(is_it) {
            _ if helper == Helper::WideLoadState => {
                let section = self.section(".bss", Contents::Zeros);
                let spot = Spot { section, offset: self.image.sections[section].reserve(1, 1) };
                self.plain_name(text, Definition::At(spot), Binding::Local, Visibility::Default)
            }
            Some(&own) => self.name(own),
            None => self.plain_name(text, Definition::Elsewhere, Binding::Global, Visibility::Default),
        };
        self.helpers.push((helper, name));
        name
    }

    pub fn plain_name(
        &mut self,
        text: Cow<'a, str>,
        definition: Definition,
        binding: Binding,
        visibility: Visibility,
    ) -> NameId {
        self.image.names.push(Name { text, definition, size: 0, kind: Kind::Unknown, binding, visibility })
    }

    /// Where a text is, as something to link to and an offset from it.
    pub fn text(&mut self, text: BytesId) -> (Destination, i64) {
        if let Some(&known) = self.texts.get(&text) {
            return known;
        }
        let (bytes, section) = (&self.program.pools.bytes[text], self.section(".rodata", Contents::Constants));
        let offset = self.image.sections[section].reserve(bytes.len() as u64 + 1, 1);
        self.image.sections[section].bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        let place = match self.program.shared_texts.contains(&text) {
            true => {
                let (name, definition) = (shared_text_name(bytes).into(), Definition::At(Spot { section, offset }));
                (Destination::Name(self.plain_name(name, definition, Binding::Weak, Visibility::Hidden)), 0)
            }
            false => (Destination::Section(section), offset as i64),
        };
        self.texts.insert(text, place);
        place
    }

    fn list_functions(&mut self, stem: &'a str, contents: Contents, functions: &[(u16, SymbolId)]) {
        for group in functions.chunk_by(|one, other| one.0 == other.0) {
            let section = match group[0].0 {
                DEFAULT_PRIORITY => self.section(stem, contents),
                priority => self.new_section(format!("{stem}.{priority:05}").into(), contents, None),
            };
            for &(_, function) in group {
                let (to, section) = (Destination::Name(self.name(function)), &mut self.image.sections[section]);
                let offset = section.reserve(8, 8);
                section.links.push(Link { offset, field: Field::Absolute64, to, addend: 0 });
            }
        }
    }

    fn reserve(&mut self, ReservationGroup { signature, symbols }: &'a ReservationGroup) {
        let section = match signature {
            Some(signature) => {
                let section = self.new_section(".rodata.vct".into(), Contents::Constants, None);
                let start = Definition::At(Spot { section, offset: 0 });
                let signature = self.plain_name(signature.into(), start, Binding::Local, Visibility::Default);
                self.image.sections[section].group = Some(signature);
                section
            }
            None => self.section(".rodata", Contents::Constants),
        };
        for symbol in symbols {
            self.plain_name(
                symbol.into(),
                Definition::At(Spot { section, offset: 0 }),
                Binding::Global,
                Visibility::Hidden,
            );
        }
    }
}
