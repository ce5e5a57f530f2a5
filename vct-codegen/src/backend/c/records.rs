//! The source's records as C structs, so that an access can name its field.
//!
//! They change only how an address is spelt. Each struct is packed, may alias anything, and has its padding as members, so
//! a C compiler learns nothing from it, even where it is not what the memory holds. A field that C has no plain type for is bytes.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use vct_ir::support::table::{Id, descend};
use vct_ir::vir::Ty;
use vct_ir::vir::source_types::{Field, Shape, Type, TypeId};

use super::debug::{is_free_tag, is_plain, may_be_macro};
use super::types::{Accessed, Held, Signed};
use crate::backend::text::{Buffer, Print};
use crate::put;

const MOST_DIMENSIONS: u8 = 4;
/// A field with more parts is bytes, since C compilers walk every path through a type, and by recursion.
const MOST_PARTS: u32 = 256;
/// How many types a search for a member looks at. Unions can nest to an exponential size.
const LONGEST_SEARCH: u32 = 32;

pub(super) struct Records<'a> {
    types: &'a [Type],
    pointer: Ty,
    /// By type.
    spellings: Vec<Spelling>,
    /// The records, each after those that it holds.
    order: Vec<TypeId>,
    tags: FxHashSet<String>,
}

#[derive(Clone, Default)]
struct Spelling {
    is_settled: bool,
    /// In C, or zero if C has no such type.
    align: u64,
    dimensions: u8,
    /// How many members it has, and they have, and so on.
    parts: u32,
    /// Of a record, with its keyword.
    tag: String,
    /// The fields that have a size.
    members: Vec<Member>,
}

#[derive(Clone)]
struct Member {
    name: String,
    /// `NONE` if it is bytes.
    ty: TypeId,
    offset: u64,
    size: u64,
}

/// What is looked for at an offset in an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// The largest thing that starts there.
    Anything,
    Scalar(Ty),
    Record(TypeId),
    /// Something of this size.
    Element(u32),
    /// An array of such things.
    Array(u32),
}

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Field(&'a str),
    Element(u64),
}

pub(super) type Steps<'a> = SmallVec<[Step<'a>; 4]>;

/// An identifier that is as like `name` as C allows, and is not yet `taken`.
fn claim(name: &str, otherwise: &str, is_free: fn(&str) -> bool, taken: &mut FxHashSet<String>) -> String {
    let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let stem = match name.trim_start_matches('_') {
        stem if is_free(stem) && !may_be_macro(stem) => stem.to_owned(),
        stem if is_free(&format!("{stem}_")) => format!("{stem}_"),
        stem => [otherwise, stem].concat(),
    };
    let mut identifier = stem.clone();
    for number in taken.len().. {
        if is_free(&identifier) && taken.insert(identifier.clone()) {
            break;
        }
        identifier = format!("{stem}_{number}n");
    }
    identifier
}

impl<'a> Records<'a> {
    pub(super) fn new(types: &'a [Type], pointer: Ty) -> Self {
        let spellings = vec![Spelling::default(); types.len()];
        let mut records = Records { types, pointer, spellings, order: Vec::new(), tags: FxHashSet::default() };
        TypeId::range(types.len()).for_each(|ty| records.settle(ty));
        records
    }

    fn settle(&mut self, id: TypeId) {
        if std::mem::replace(&mut self.spellings[id.index()].is_settled, true) {
            return;
        }
        let ty = &self.types[id.index()];
        match &ty.shape {
            _ if ty.size == 0 => {}
            &Shape::Array(element, length) => {
                descend(|| self.settle(element));
                let Spelling { align, dimensions, parts, .. } = self.spellings[element.index()];
                if dimensions < MOST_DIMENSIONS && self.size(element) * u64::from(length) == ty.size {
                    let own = &mut self.spellings[id.index()];
                    (own.align, own.dimensions, own.parts) = (align, dimensions + 1, parts);
                }
            }
            Shape::Record { is_union, fields } => self.settle_record(id, *is_union, fields),
            Shape::Scalar { .. } | Shape::Text | Shape::Pointer(_) | Shape::Enum { .. } => {
                self.spellings[id.index()].align = self.scalar(id).map_or(0, |_| ty.size);
            }
        }
    }

    fn settle_record(&mut self, id: TypeId, is_union: bool, fields: &[Field]) {
        let (ty, mut names) = (&self.types[id.index()], FxHashSet::default());
        let (mut members, mut parts) = (Vec::new(), 0_u32);
        for field in fields.iter().filter(|field| self.types[field.ty.index()].size > 0) {
            descend(|| self.settle(field.ty));
            let own = &self.spellings[field.ty.index()];
            let is_spelt = own.align > 0 && own.parts <= MOST_PARTS;
            parts = parts.saturating_add(if is_spelt { own.parts + 1 } else { 1 });
            members.push(Member {
                name: claim(&field.name, "field", is_plain, &mut names),
                ty: if is_spelt { field.ty } else { TypeId::NONE },
                offset: field.offset,
                size: self.size(field.ty),
            });
        }
        let name = if ty.name.is_empty() { &format!("tuple{}", ty.size) } else { &ty.name };
        let tag = claim(name, "record", is_free_tag, &mut self.tags);
        let tag = [if is_union { "union " } else { "struct " }, &tag].concat();
        self.spellings[id.index()] = Spelling { is_settled: true, align: 1, dimensions: 0, parts, tag, members };
        self.order.push(id);
    }

    /// Whether there is nothing to say of any address.
    pub(super) fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    pub(super) fn size(&self, ty: TypeId) -> u64 {
        self.types[ty.index()].size
    }

    /// In C, or zero if C has no such type. `ty` may be `NONE`, here and in the next four.
    #[inline]
    pub(super) fn align(&self, ty: TypeId) -> u64 {
        self.spellings.get(ty.index()).map_or(0, |spelling| spelling.align)
    }

    /// Gives it back if it is a record that C has.
    #[inline]
    pub(super) fn record(&self, ty: TypeId) -> Option<TypeId> {
        self.spellings.get(ty.index()).filter(|spelling| !spelling.tag.is_empty()).map(|_| ty)
    }

    /// `NONE` unless it is a pointer to something known.
    #[inline]
    pub(super) fn pointee(&self, ty: TypeId) -> TypeId {
        match self.types.get(ty.index()).map(|ty| &ty.shape) {
            Some(&Shape::Pointer(Some(to))) => to,
            _ => TypeId::NONE,
        }
    }

    /// The type in which C stores it, and whether that is signed.
    pub(super) fn scalar(&self, ty: TypeId) -> Option<(Ty, bool)> {
        match self.types.get(ty.index())?.shape {
            Shape::Scalar { ty: Ty::BOOL, .. } => Some((Ty::I8, false)),
            Shape::Scalar { ty, is_signed } => (ty.bits() <= 64).then_some((ty, is_signed)),
            Shape::Text | Shape::Pointer(_) => Some((self.pointer, false)),
            Shape::Enum { base, .. } => self.scalar(base),
            Shape::Array(..) | Shape::Record { .. } => None,
        }
    }

    /// What an array that C has is made of.
    pub(super) fn element(&self, ty: TypeId) -> Option<TypeId> {
        match self.types.get(ty.index())?.shape {
            Shape::Array(element, _) if self.align(ty) > 0 => Some(element),
            _ => None,
        }
    }

    pub(super) fn tag(&self, record: TypeId) -> &str {
        &self.spellings[record.index()].tag
    }

    /// The part of a `ty` that starts at `offset` and is the goal, and the way to it.
    pub(super) fn find(&self, ty: TypeId, offset: i64, goal: Goal) -> Option<(TypeId, Steps<'_>)> {
        let (mut steps, mut budget) = (Steps::new(), LONGEST_SEARCH);
        let found = self.search(ty, offset.try_into().ok()?, goal, &mut steps, &mut budget)?;
        Some((found, steps))
    }

    fn is_goal(&self, ty: TypeId, goal: Goal) -> bool {
        let has_size = |ty, size: u32| self.size(ty) == u64::from(size);
        match goal {
            Goal::Anything => true,
            Goal::Scalar(Ty::BOOL) => self.is_goal(ty, Goal::Scalar(Ty::I8)),
            Goal::Scalar(wanted) => self.scalar(ty).is_some_and(|(scalar, _)| scalar == wanted),
            Goal::Record(record) => ty == record,
            Goal::Element(size) => has_size(ty, size) && !self.element(ty).is_some_and(|it| has_size(it, size)),
            Goal::Array(size) => self.element(ty).is_some_and(|element| has_size(element, size)),
        }
    }

    fn search<'s>(
        &'s self,
        ty: TypeId,
        offset: u64,
        goal: Goal,
        steps: &mut Steps<'s>,
        budget: &mut u32,
    ) -> Option<TypeId> {
        *budget = budget.checked_sub(1)?;
        if self.align(ty) == 0 || offset >= self.size(ty) {
            return None;
        } else if offset == 0 && self.is_goal(ty, goal) {
            return Some(ty);
        } else if let Some(element) = self.element(ty) {
            steps.push(Step::Element(offset / self.size(element)));
            return self.search(element, offset % self.size(element), goal, steps, budget);
        }
        let members = &self.spellings[ty.index()].members;
        let members = &members[..members.partition_point(|member| member.offset <= offset)];
        let (start, before, mut found) = (members.last()?.offset, steps.clone(), None);
        for member in members.iter().rev().take_while(|member| member.offset == start) {
            let mut way = before.clone();
            way.push(Step::Field(&member.name));
            let reached = self.search(member.ty, offset - start, goal, &mut way, budget);
            // Where several members of a union would do, naming one would mislead.
            if *budget == 0 || reached.is_some() && found.is_some() {
                return None;
            } else if reached.is_some() {
                (found, *steps) = (reached, way);
            }
        }
        found
    }

    /// Prints the declaration of a variable of a type that C has, without its semicolon.
    pub(super) fn declare(&self, ty: TypeId, name: impl Print, out: &mut Buffer) {
        self.declarator(ty, name, false, out);
    }

    /// A scalar that is no member has to say for itself that it may alias.
    fn declarator(&self, ty: TypeId, name: impl Print, is_member: bool, out: &mut Buffer) {
        let arrays = || std::iter::successors(Some(ty), |&ty| self.element(ty));
        let innermost = arrays().last().unwrap_or(ty);
        match (self.scalar(innermost), self.record(self.pointee(innermost))) {
            (None, _) => put!(out, self.tag(innermost), " "),
            (Some((ty, is_signed)), _) if !is_member => {
                put!(out, Accessed { ty, align: self.size(innermost), is_signed }, " ")
            }
            (_, Some(record)) => put!(out, self.tag(record), " *"),
            (Some((ty, true)), _) => put!(out, Signed(ty), " "),
            (Some((ty, false)), _) => put!(out, Held(ty), " "),
        }
        out.put(name);
        arrays()
            .zip(arrays().skip(1))
            .for_each(|(array, element)| put!(out, "[", self.size(array) / self.size(element), "]"));
    }

    /// What goes before and after the definitions. An object may be smaller than its struct, if it has the member that is used.
    pub(super) fn around_definitions(&self) -> [&'static str; 2] {
        let opening = "#ifdef __clang__\n\
            #pragma clang attribute push(__attribute__((no_sanitize(\"object-size\"))), apply_to = function)\n#endif\n";
        if self.order.is_empty() {
            [""; 2]
        } else {
            [opening, "#ifdef __clang__\n#pragma clang attribute pop\n#endif\n"]
        }
    }

    /// Adds every record to the prelude, which keeps those that are named.
    pub(super) fn define(&self, out: &mut Buffer) {
        for &record in &self.order {
            let is_union = matches!(self.types[record.index()].shape, Shape::Record { is_union: true, .. });
            let pad = |end: u64, next: u64, out: &mut Buffer| {
                if end < next {
                    put!(out, "    u8 _padding", end, "[", next - if is_union { 0 } else { end }, "];\n");
                }
            };
            put!(out, self.tag(record), " {\n");
            let mut end = 0;
            for &Member { ref name, ty, offset, size } in &self.spellings[record.index()].members {
                pad(end, offset, out);
                out.put("    ");
                match ty.some() {
                    Some(ty) => self.declarator(ty, name.as_str(), true, out),
                    None => put!(out, "u8 ", name.as_str(), "[", size, "]"),
                }
                out.put(";\n");
                end = end.max(offset + size);
            }
            pad(end, self.size(record), out);
            out.put("} __attribute__((packed, may_alias));\n\n");
        }
    }
}
