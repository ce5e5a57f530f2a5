//! Decides what each name in a unit's images means.
//!
//! Among themselves, the images follow a linker's rules. What they leave open goes to the newest earlier unit, then to what the
//! host has defined, and then to the process. A definition hides an earlier unit's, unless it is weak: an instance or a
//! library's global must have one copy, so there the earlier one stands.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vct_ir::diag::{Code, Diagnostic};
use vct_ir::support::table::Id;
use vct_opt::internal::{NAMESAKE_PREFIX, Reservation, supplied_as};

use super::layout::{Area, Layout, Place, is_walkable};
use super::panics::Support;
use super::process::{self, Process};
use super::thread_locals::ThreadPlace;
use super::{Fault, JitUnit, Meaning};
use crate::backend::resident::{Binding, Definition, Image, Kind, Name};

/// A definition that later units may use.
#[derive(Clone, Copy)]
pub(super) struct Export {
    pub unit: JitUnit,
    pub meaning: Meaning,
    pub size: u64,
    pub is_weak: bool,
}

/// All that a new unit can refer to.
pub(super) struct Scope {
    /// Oldest first.
    pub exports: FxHashMap<Arc<str>, SmallVec<[Export; 1]>>,
    pub defined: FxHashMap<Box<str>, usize>,
    pub process: Process,
}

impl Scope {
    pub fn newest(&self, name: &str) -> Option<&Export> {
        self.exports.get(name)?.last()
    }

    /// The host knows an item by its name, whatever its symbol.
    fn defined(&self, symbol: &str) -> Option<usize> {
        self.defined.get(symbol.strip_prefix(NAMESAKE_PREFIX).unwrap_or(symbol)).copied()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Own(Place),
    Outside(Meaning),
}

/// A definition that the unit exports.
pub(super) struct Own<'a> {
    pub name: &'a Name<'a>,
    pub place: Place,
}

pub(super) struct Resolution<'a> {
    /// By image and name.
    pub targets: Vec<Vec<Target>>,
    pub own: Vec<Own<'a>>,
    /// The units that it refers to, with a name from each.
    pub uses: Vec<(JitUnit, Arc<str>)>,
}

struct Resolver<'a, 'b> {
    images: &'a [Image<'a>],
    layout: &'b mut Layout,
    scope: &'b mut Scope,
    support: &'b Support,
    uses: Vec<(JitUnit, Arc<str>)>,
    faults: Vec<Fault>,
}

pub(super) fn is_weak(name: &Name) -> bool {
    name.binding == Binding::Weak || matches!(name.definition, Definition::Common { .. })
}

/// Such a name says what its object relies on, and has nothing behind it.
fn is_reservation(name: &Name) -> bool {
    name.kind == Kind::Unknown && name.text.starts_with("vct..")
}

pub(super) fn resolve<'a>(
    images: &'a [Image<'a>],
    layout: &mut Layout,
    scope: &mut Scope,
    support: &Support,
) -> Result<Resolution<'a>, Vec<Fault>> {
    let mut resolver = Resolver { images, layout, scope, support, uses: Vec::new(), faults: Vec::new() };
    let (mut chosen, mut own) = (FxHashMap::default(), Vec::new());
    for (image, name, align) in resolver.choose_definitions() {
        let target = resolver.earlier_copy(image, name).map(Target::Outside).unwrap_or_else(|| {
            let place = resolver.place_of(image, name);
            let place =
                place.unwrap_or_else(|| resolver.layout.reserve(area_for(name), name.size.max(1) as usize, align));
            own.push(Own { name, place });
            Target::Own(place)
        });
        chosen.insert(&*name.text, target);
    }
    let mut targets = Vec::with_capacity(images.len());
    for (image, names) in images.iter().map(|image| image.names.rows()).enumerate() {
        let target_of = |name: &'a Name<'a>| {
            let local = resolver.place_of(image, name).filter(|_| name.binding == Binding::Local).map(Target::Own);
            let target = local.or_else(|| chosen.get(&*name.text).copied()).or_else(|| resolver.outside(image, name));
            target
                .and_then(|target| resolver.suited(image, name, target))
                .unwrap_or(Target::Outside(Meaning::Address(0)))
        };
        targets.push(names.iter().map(target_of).collect());
    }
    if resolver.faults.is_empty() { Ok(Resolution { targets, own, uses: resolver.uses }) } else { Err(resolver.faults) }
}

fn area_for(common: &Name) -> Area {
    if common.kind == Kind::ThreadLocal { Area::Thread } else { Area::Variables }
}

impl<'a> Resolver<'a, '_> {
    fn refuse<T>(&mut self, image: usize, name: &Name, code: Code, fault: &str, remedy: &str) -> Option<T> {
        let text = name.text.strip_prefix(NAMESAKE_PREFIX).unwrap_or(&name.text);
        let error = Diagnostic::error(code, format!("`{text}` {fault}")).with_remedy(remedy);
        self.faults.push(Fault { error, symbol: Some((image, name.text.to_string())) });
        None
    }

    fn place_of(&self, image: usize, name: &Name) -> Option<Place> {
        let Definition::At(spot) = name.definition else { return None };
        Some(self.layout.sections[image][spot.section.index()]?.plus(spot.offset))
    }

    /// One for each name: the strong one, or else the largest common one, or else the first. Each comes with its image, and
    /// the alignment that common ones ask for.
    fn choose_definitions(&mut self) -> Vec<(usize, &'a Name<'a>, usize)> {
        let (mut chosen, mut indices) = (Vec::<(usize, &Name, usize)>::new(), FxHashMap::default());
        let strength = |name: &Name| match name.definition {
            Definition::Common { .. } => (1, name.size),
            _ if name.binding == Binding::Weak => (0, 0),
            _ => (2, 0),
        };
        for (image, names) in self.images.iter().map(|image| image.names.rows()).enumerate() {
            for name in names.iter().filter(|name| name.binding != Binding::Local) {
                let align = match name.definition {
                    Definition::Elsewhere => continue,
                    Definition::Common { align } => align as usize,
                    Definition::At(_) => 1,
                };
                let index = *indices.entry(&*name.text).or_insert(chosen.len());
                let Some(rival) = chosen.get_mut(index) else {
                    chosen.push((image, name, align));
                    continue;
                };
                rival.2 = rival.2.max(align);
                if strength(name) > strength(rival.1) {
                    (rival.0, rival.1) = (image, name);
                } else if !is_weak(name) && !is_reservation(name) {
                    self.refuse::<()>(image, name, Code::DuplicateName, "is defined by two modules", "rename one");
                }
            }
        }
        chosen.retain(|(_, name, _)| !is_reservation(name));
        chosen
    }

    fn take_from_unit(&mut self, name: &str) -> Option<Meaning> {
        let (name, exports) = self.scope.exports.get_key_value(name)?;
        let export = exports.last()?;
        if self.uses.iter().all(|&(unit, _)| unit != export.unit) {
            self.uses.push((export.unit, name.clone()));
        }
        Some(export.meaning)
    }

    /// What stands in the place of a weak definition.
    fn earlier_copy(&mut self, image: usize, name: &Name) -> Option<Meaning> {
        if !is_weak(name) {
            return None;
        }
        let Some(&earlier) = self.scope.newest(&name.text) else {
            return self.scope.defined(&name.text).map(Meaning::Address);
        };
        let is_library_export = || {
            let reservation = Reservation::LibraryExport.symbol(name.text.as_bytes());
            self.images[image].names.rows().iter().any(|other| other.text == reservation)
        };
        if !earlier.is_weak && is_library_export() {
            return None;
        }
        if name.kind != Kind::Function && earlier.size < name.size {
            let fault = "is larger than the copy that an earlier unit has";
            return self.refuse(image, name, Code::DuplicateName, fault, "remove that unit first, or rename this one");
        }
        self.take_from_unit(&name.text)
    }

    /// The start or the end of the unit's sections of one name.
    fn end_of_sections(&self, symbol: &str) -> Option<Place> {
        let (wanted, is_end) = match symbol.strip_prefix("__start_") {
            Some(wanted) => (wanted, false),
            None => (symbol.strip_prefix("__stop_")?, true),
        };
        let sections = self
            .images
            .iter()
            .zip(&self.layout.sections)
            .flat_map(|(it, places)| it.sections.rows().iter().zip(places));
        let mut named = sections.filter(|(section, _)| section.name == wanted && is_walkable(section));
        if is_end {
            named.next_back().and_then(|(section, place)| Some((*place)?.plus(section.size)))
        } else {
            *named.next()?.1
        }
    }

    fn outside(&mut self, image: usize, name: &Name) -> Option<Target> {
        let text = &*name.text;
        if is_reservation(name) {
            return None;
        }
        if let Some(place) = self.end_of_sections(text) {
            return Some(Target::Own(place));
        }
        let supplied =
            supplied_as(text).map(|runtime| self.support.meaning_of(runtime)).or_else(|| self.take_from_unit(text));
        let found =
            supplied.or_else(|| self.scope.defined(text).map(Meaning::Address)).or_else(|| process::stand_in(text));
        let found = found.or_else(|| match name.kind {
            Kind::ThreadLocal => self.scope.process.search(text).map(Meaning::Address),
            Kind::Unknown | Kind::Function | Kind::Variable => self.scope.process.find(text).map(Meaning::Address),
        });
        match (found, name.binding, name.kind) {
            (Some(meaning), ..) => Some(Target::Outside(meaning)),
            (None, Binding::Weak, Kind::ThreadLocal) => {
                Some(Target::Outside(Meaning::ThreadLocal(ThreadPlace::Nowhere)))
            }
            (None, Binding::Weak, _) => None,
            (None, ..) => {
                let remedy = "define it, or name its library with `-l`";
                self.refuse(
                    image,
                    name,
                    Code::UndefinedSymbol,
                    "is not defined by any unit, library or the host",
                    remedy,
                )
            }
        }
    }

    /// Both or neither must be thread-local.
    fn suited(&mut self, image: usize, name: &Name, target: Target) -> Option<Target> {
        let is_thread_local =
            matches!(target, Target::Own(Place { area: Area::Thread, .. }) | Target::Outside(Meaning::ThreadLocal(_)));
        if is_thread_local == (name.kind == Kind::ThreadLocal) || name.kind == Kind::Unknown {
            return Some(target);
        }
        if let Target::Outside(Meaning::Address(address)) = target
            && let Some(place) = ThreadPlace::of_host(address)
        {
            return Some(Target::Outside(Meaning::ThreadLocal(place)));
        }
        let fault = match is_thread_local {
            true => "is defined as a thread-local, but not declared so",
            false => "is declared as a thread-local, but not defined so",
        };
        self.refuse(image, name, Code::TypeMismatch, fault, "give both or neither `thread_local`")
    }
}
