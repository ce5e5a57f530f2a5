//! Gives each section of a unit's images its place, before the unit has any memory.

use vct_ir::support::table::sort_by_key;

use crate::backend::resident::{Contents, Image, Section};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Area {
    /// Code and constants.
    Fixed,
    Variables,
    /// What each thread gets a copy of.
    Thread,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub area: Area,
    pub offset: usize,
}

impl Place {
    pub fn plus(self, offset: u64) -> Place {
        Place { offset: self.offset + offset as usize, ..self }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub size: usize,
    pub align: usize,
}

#[derive(Default)]
pub(super) struct Layout {
    /// By area.
    pub extents: [Extent; 3],
    /// How much of the thread's area is not just zeros.
    pub pattern_size: usize,
    /// By image and section. There is none for a section that is not loaded.
    pub sections: Vec<Vec<Option<Place>>>,
}

/// Whether a program can find its ends, by `__start_NAME` and `__stop_NAME`.
pub(super) fn is_walkable(section: &Section) -> bool {
    section.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn area_of(section: &Section) -> Option<Area> {
    use Contents::*;
    match section.contents {
        Code | Unwinding | Initializers | EarlyInitializers | Finalizers => Some(Area::Fixed),
        // Another image may have variables in it.
        Constants if is_walkable(section) => Some(Area::Variables),
        Variables if section.name == ".data.rel.ro" => Some(Area::Fixed),
        Constants | Notes => Some(Area::Fixed),
        Variables | Zeros => Some(Area::Variables),
        ThreadVariables | ThreadZeros => Some(Area::Thread),
        Debugging => None,
    }
}

impl Layout {
    /// Sections of one name follow each other, in the order of their images.
    pub fn new(images: &[Image]) -> Layout {
        let sections = images.iter().map(|image| vec![None; image.sections.len()]).collect();
        let (mut layout, mut order) = (Layout { sections, ..Layout::default() }, Vec::new());
        for (image, sections) in images.iter().map(|image| image.sections.rows()).enumerate() {
            order.extend(sections.iter().enumerate().map(|(index, section)| (section, image, index)));
        }
        sort_by_key(&mut order, |&(section, image, index)| {
            (section.contents.is_zeros(), section.contents != Contents::Code, &*section.name, image, index)
        });
        for (section, image, index) in order {
            let Some(area) = area_of(section) else { continue };
            let terminator = if section.contents == Contents::Unwinding { 4 } else { 0 };
            layout.sections[image][index] =
                Some(layout.reserve(area, section.size as usize + terminator, section.align as usize));
            if section.contents == Contents::ThreadVariables {
                layout.pattern_size = layout.extents[Area::Thread as usize].size;
            }
        }
        layout
    }

    /// A size that no machine has stays so, and does not wrap.
    pub fn reserve(&mut self, area: Area, size: usize, align: usize) -> Place {
        let extent = &mut self.extents[area as usize];
        let offset = extent.size.next_multiple_of(align);
        *extent = Extent { size: offset.saturating_add(size).min(usize::MAX >> 3), align: extent.align.max(align) };
        Place { area, offset }
    }
}
