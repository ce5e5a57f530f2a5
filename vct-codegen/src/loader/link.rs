//! Writes a unit's images into memory, and fills in their fields.

#![allow(unsafe_code, reason = "it stores descriptors among code")]

use std::sync::Arc;
use std::{alloc, io};

use vct_ir::diag::{Code, Diagnostic};
use vct_ir::support::table::{Id, sort_by_key};
use vct_opt::internal::{Reservation, counts_users};

use super::layout::{Area, Layout, Place};
use super::machine::{self, Need};
use super::memory::{Memory, Pools, Sizes};
use super::panics::Support;
use super::symbols::{self, Export, Resolution, Scope, Target};
use super::thread_locals::{Block, Descriptor, ThreadPlace};
use super::tools::{Announcement, Tools};
use super::{Fault, JitUnit, Meaning};
use crate::backend::resident::{Contents, Definition, Destination, Image, Link};

/// A unit that is ready to run, and that nothing refers to yet.
pub(crate) struct Linked {
    /// These two come before the memory, which they point into.
    pub(super) announcements: Vec<Announcement>,
    pub(super) thread_locals: Option<Arc<Block>>,
    pub(super) memory: Memory,
    pub(super) id: JitUnit,
    pub(super) name: String,
    pub(super) exports: Vec<(Arc<str>, Export)>,
    pub(super) uses: Vec<(JitUnit, Arc<str>)>,
    /// Each library that it has copies from, with what tells that library's versions apart.
    pub(super) versions: Vec<(String, String)>,
    /// The addresses of functions, in the order in which they run.
    pub(super) initializers: Vec<usize>,
    pub(super) finalizers: Vec<usize>,
    /// The addresses of the counts of libraries' users, in earlier units, that its `init` functions add to.
    pub(super) counts: Vec<usize>,
    /// Whether it may register handlers with the C library.
    pub(super) has_handlers: bool,
}

impl Linked {
    pub(crate) fn address_of(&self, name: &str) -> Option<usize> {
        self.exports.iter().find(|(own, _)| **own == *name).and_then(|(_, export)| export.meaning.address())
    }
}

/// What the unit's fixed part has for one name, as offsets.
#[derive(Clone, Copy, Default)]
struct Aids {
    stub: Option<usize>,
    entry: Option<(Need, usize)>,
}

/// Where the areas are.
struct Bases {
    fixed: usize,
    variables: usize,
    block: usize,
    /// The offset in the fixed part of what a thread's copy starts as.
    pattern: usize,
}

impl Bases {
    fn meaning(&self, target: Target) -> Meaning {
        match target {
            Target::Own(Place { area: Area::Fixed, offset }) => Meaning::Address(self.fixed + offset),
            Target::Own(Place { area: Area::Variables, offset }) => Meaning::Address(self.variables + offset),
            Target::Own(Place { area: Area::Thread, offset }) => {
                Meaning::ThreadLocal(ThreadPlace::InUnit(self.block, offset))
            }
            Target::Outside(Meaning::UnitHandle) => Meaning::Address(self.fixed),
            Target::Outside(meaning) => meaning,
        }
    }

    /// Which part of the memory has a place's bytes, and their offset there.
    fn storage(&self, Place { area, offset }: Place) -> (usize, usize) {
        match area {
            Area::Fixed => (0, offset),
            Area::Variables => (1, offset),
            Area::Thread => (0, self.pattern + offset),
        }
    }

    fn address(&self, place: Place) -> usize {
        let (part, offset) = self.storage(place);
        [self.fixed, self.variables][part] + offset
    }
}

pub(super) struct Linker<'a> {
    pub scope: &'a mut Scope,
    pub pools: &'a mut Pools,
    pub support: &'a Support,
    pub tools: &'a Tools,
}

fn cannot_map(error: io::Error) -> Vec<Fault> {
    let error = Diagnostic::error(Code::CannotMap, format!("cannot map memory for the unit: {error}"));
    vec![error.with_remedy("allow the process more memory, and let it make pages executable").into()]
}

impl Linker<'_> {
    pub fn link(self, id: JitUnit, images: &[Image]) -> Result<Linked, Vec<Fault>> {
        let mut layout = Layout::new(images);
        let Resolution { targets, own, uses } = symbols::resolve(images, &mut layout, self.scope, self.support)?;
        let aids: Vec<_> =
            images.iter().zip(&targets).map(|(image, targets)| plan_aids(image, targets, &mut layout)).collect();
        let pattern = layout.reserve(Area::Fixed, layout.pattern_size, 8).offset;
        let [fixed, variables, thread] = layout.extents;
        if [fixed.size + fixed.align + variables.size + variables.align, thread.size]
            .iter()
            .any(|&size| size >= machine::REACH)
        {
            let error =
                Diagnostic::error(Code::LimitExceeded, "the code and the globals of a unit come to 2 GiB or more");
            return Err(vec![error.with_remedy("put the largest globals on the heap").into()]);
        }
        let (sizes, aligns) = (
            Sizes { fixed: fixed.size, variables: variables.size },
            Sizes { fixed: fixed.align, variables: variables.align },
        );
        let mut memory = self.pools.allocate(sizes, aligns).map_err(cannot_map)?;
        let thread_locals = alloc::Layout::from_size_align(thread.size.max(1), thread.align).ok().map(|size| {
            Block::new(size, memory.fixed.start + pattern..memory.fixed.start + pattern + layout.pattern_size)
        });
        let block = thread_locals.as_ref().map_or(0, |block| Arc::as_ptr(block).expose_provenance());
        let bases = Bases { fixed: memory.fixed.start, variables: memory.variables.start, block, pattern };

        let mut parts = memory.parts();
        parts[0][..fixed.size].fill(0);
        for (index, image) in images.iter().enumerate() {
            let writer =
                Writer { bases: &bases, places: &layout.sections[index], targets: &targets[index], aids: &aids[index] };
            writer.write_aids(parts[0]);
            writer.write_sections(image, &mut parts).map_err(|link| vec![too_far(index, image, link)])?;
        }
        let list = |wanted| functions_in(wanted, images, &layout, parts[0]);
        let initializers = [list(Contents::EarlyInitializers), list(Contents::Initializers)].concat();
        let finalizers = list(Contents::Finalizers).into_iter().rev().collect();
        memory.seal().map_err(cannot_map)?;

        let announce = |(image, places): (&Image, &Vec<Option<Place>>)| {
            let addresses: Vec<_> = places.iter().map(|place| place.map_or(0, |place| bases.address(place))).collect();
            self.tools.announce(image, &addresses)
        };
        let export = |symbols::Own { name, place }| {
            let meaning = bases.meaning(Target::Own(place));
            (Arc::from(&*name.text), Export { unit: id, meaning, size: name.size, is_weak: symbols::is_weak(name) })
        };
        let names_unit = |target: &Target| {
            matches!(target, Target::Outside(Meaning::UnitHandle | Meaning::Bound { value: None, .. }))
        };
        Ok(Linked {
            announcements: images.iter().zip(&layout.sections).map(announce).collect(),
            thread_locals,
            memory,
            id,
            name: images.first().map_or("", |image| image.source_name).to_owned(),
            exports: own.into_iter().map(export).collect(),
            uses,
            versions: images.iter().flat_map(versions_in).collect(),
            initializers,
            finalizers,
            counts: images.iter().zip(&targets).flat_map(|(image, targets)| counts_in(image, targets)).collect(),
            has_handlers: targets.iter().flatten().any(names_unit),
        })
    }
}

/// Makes room for the stubs and the entries that an image's fields may need.
fn plan_aids(image: &Image, targets: &[Target], layout: &mut Layout) -> Vec<Aids> {
    let mut aids = vec![Aids::default(); targets.len()];
    let mut reserve = |size, align| layout.reserve(Area::Fixed, size, align).offset;
    let loaded = image.sections.rows().iter().filter(|section| section.contents != Contents::Debugging);
    for link in loaded.flat_map(|section| &section.links) {
        let Destination::Name(name) = link.to else { continue };
        let (aids, need) = (&mut aids[name.index()], machine::need_of(link.field));
        if let (Target::Outside(Meaning::Bound { .. }), _) | (Target::Outside(_), Need::Callee) =
            (targets[name.index()], need)
        {
            aids.stub.get_or_insert_with(|| reserve(machine::STUB_SIZE, machine::STUB_SIZE));
        }
        let size = match need {
            Need::Address | Need::Callee => continue,
            Need::Entry | Need::OffsetEntry => size_of::<usize>(),
            Need::Descriptor => size_of::<Descriptor>(),
        };
        aids.entry.get_or_insert_with(|| (need, reserve(size, align_of::<Descriptor>())));
    }
    aids
}

/// For one image.
struct Writer<'a> {
    bases: &'a Bases,
    places: &'a [Option<Place>],
    targets: &'a [Target],
    aids: &'a [Aids],
}

impl Writer<'_> {
    /// A bound function has only its stub.
    fn address(&self, name: usize) -> Option<usize> {
        self.bases.meaning(self.targets[name]).address().or(self.aids[name].stub.map(|stub| self.bases.fixed + stub))
    }

    fn write_aids(&self, fixed: &mut [u8]) {
        for (name, aids) in self.aids.iter().enumerate() {
            let (meaning, mut put) = (self.bases.meaning(self.targets[name]), |offset: usize, bytes: &[u8]| {
                fixed[offset..][..bytes.len()].copy_from_slice(bytes);
            });
            match (aids.stub, meaning) {
                (Some(stub), Meaning::Bound { function, position, value }) => {
                    put(stub, &machine::stub(function, Some((position, value.unwrap_or(self.bases.fixed)))));
                }
                (Some(stub), _) => put(stub, &machine::stub(meaning.address().unwrap_or(0), None)),
                (None, _) => {}
            }
            match (aids.entry, meaning) {
                (Some((Need::Descriptor, entry)), Meaning::ThreadLocal(place)) => {
                    // SAFETY: the slice has its size.
                    unsafe {
                        fixed[entry..][..size_of::<Descriptor>()]
                            .as_mut_ptr()
                            .cast::<Descriptor>()
                            .write_unaligned(Descriptor::new(place))
                    };
                }
                (Some((Need::OffsetEntry, entry)), Meaning::ThreadLocal(ThreadPlace::Fixed(offset))) => {
                    put(entry, &offset.to_ne_bytes());
                }
                (Some((Need::Entry, entry)), _) => {
                    put(entry, &self.address(name).expect("it is no thread-local").to_ne_bytes())
                }
                (Some(_), _) => unreachable!("the code suits the kind of its symbol"),
                (None, _) => {}
            }
        }
    }

    /// The error is a field that cannot hold its value.
    fn write_sections(&self, image: &Image, parts: &mut [&mut [u8]; 2]) -> Result<(), Link> {
        for (section, place) in image.sections.rows().iter().zip(self.places) {
            let Some(place) = place.filter(|_| !section.contents.is_zeros()) else { continue };
            let ((part, offset), start) = (self.bases.storage(place), self.bases.address(place));
            let bytes = &mut parts[part][offset..][..section.bytes.len()];
            bytes.copy_from_slice(&section.bytes);
            for &link in &section.links {
                let mut fill = |target: Option<usize>| {
                    let (at, target) = (link.offset as usize, target?.wrapping_add_signed(link.addend as isize));
                    link.field.fill(&mut bytes[at..], (start + at) as u64, target as u64)
                };
                let aid = |offset: Option<usize>| offset.map(|offset| self.bases.fixed + offset);
                let filled = match (link.to, machine::need_of(link.field)) {
                    (Destination::Section(to), _) => {
                        fill(self.places[to.index()].map(|place| self.bases.address(place)))
                    }
                    (Destination::Name(name), Need::Address) => fill(self.address(name.index())),
                    (Destination::Name(name), Need::Callee) => {
                        fill(self.address(name.index())).or_else(|| fill(aid(self.aids[name.index()].stub)))
                    }
                    (Destination::Name(name), Need::Entry | Need::OffsetEntry | Need::Descriptor) => {
                        fill(aid(self.aids[name.index()].entry.map(|(_, entry)| entry)))
                    }
                };
                filled.ok_or(link)?;
            }
        }
        Ok(())
    }
}

fn too_far(index: usize, image: &Image, link: Link) -> Fault {
    let name = match link.to {
        Destination::Name(name) => &image.names[name].text,
        Destination::Section(section) => &image.sections[section].name,
    };
    let error = Diagnostic::error(Code::Unsupported, format!("`{name}` is too far away for the code to reach"));
    Fault {
        error: error.with_remedy("hold its address, or define it in this module"),
        symbol: Some((index, name.to_string())),
    }
}

/// By priority, which ends the name of a section, and then in order.
fn functions_in(wanted: Contents, images: &[Image], layout: &Layout, fixed: &[u8]) -> Vec<usize> {
    let sections =
        images.iter().zip(&layout.sections).flat_map(|(image, places)| image.sections.rows().iter().zip(places));
    let mut lists: Vec<_> = sections.filter(|(section, _)| section.contents == wanted).enumerate().collect();
    sort_by_key(&mut lists, |&(index, (section, _))| {
        (section.name.rsplit('.').next().and_then(|digits| digits.parse().ok()).unwrap_or(u32::MAX), index)
    });
    let bytes = lists
        .into_iter()
        .filter_map(|(_, (section, place))| Some(&fixed[place.as_ref()?.offset..][..section.size as usize]));
    bytes.flat_map(|bytes| bytes.as_chunks().0).map(|&word| usize::from_ne_bytes(word)).collect()
}

pub(super) fn versions_in<'a>(image: &'a Image) -> impl Iterator<Item = (String, String)> + 'a {
    image.names.rows().iter().filter_map(|name| {
        let (library, Definition::At(spot)) = (name.text.strip_prefix(Reservation::Version.prefix())?, name.definition)
        else {
            return None;
        };
        Some((library.to_owned(), image.names[image.sections[spot.section].group?].text.to_string()))
    })
}

fn counts_in<'a>(image: &'a Image, targets: &'a [Target]) -> impl Iterator<Item = usize> + 'a {
    image.names.rows().iter().zip(targets).filter_map(|(name, target)| match *target {
        Target::Outside(Meaning::Address(address)) if counts_users(&name.text) => Some(address),
        _ => None,
    })
}
