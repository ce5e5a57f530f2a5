//! Interned sets of traits, so that a node's traits are one id.

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use super::{NameId, Names};
use crate::support::arena::Arena;
use crate::support::table::{Interner, sort_by_key};
use crate::traits::{Argument, Trait, TraitKind};

crate::id! {
    pub struct TraitSetId;
    pub struct ArgumentsId;
}

impl TraitSetId {
    pub const EMPTY: TraitSetId = TraitSetId::from_word(0);
}

/// A set of trait kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct KindSet(u64);

const _: () = assert!(TraitKind::ALL.len() <= 64);

impl KindSet {
    pub const fn of(kinds: &[TraitKind]) -> KindSet {
        match kinds {
            [] => KindSet(0),
            [first, rest @ ..] => KindSet(1 << *first as u8 | KindSet::of(rest).0),
        }
    }

    #[inline]
    pub fn has(self, kind: TraitKind) -> bool {
        self.0 >> kind as u8 & 1 == 1
    }

    #[inline]
    pub fn union(self, other: KindSet) -> KindSet {
        KindSet(self.0 | other.0)
    }

    #[inline]
    pub fn intersection(self, other: KindSet) -> KindSet {
        KindSet(self.0 & other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct TraitRow {
    kind: u16,
    is_must: u16,
    pub arguments: ArgumentsId,
}

impl TraitRow {
    #[inline]
    pub fn kind(self) -> TraitKind {
        TraitKind::ALL[usize::from(self.kind)]
    }

    pub fn is_must(self) -> bool {
        self.is_must != 0
    }
}

/// An integer if `text` is `NONE`. The trait's shape tells a name from a string.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ArgumentRow {
    integer: [u32; 4],
    pub text: NameId,
}

impl ArgumentRow {
    pub fn integer(self) -> i128 {
        bytemuck::cast(self.integer)
    }
}

/// Within a set, traits are in vocabulary order, and only `meta` may appear more than once.
pub struct TraitSets {
    sets: Interner<TraitSetId, TraitRow>,
    arguments: Interner<ArgumentsId, ArgumentRow>,
}

impl TraitSets {
    pub(super) fn new(arena: &Arena) -> TraitSets {
        TraitSets { sets: Interner::new(arena), arguments: Interner::new(arena) }
    }

    /// How many ids exist.
    pub fn count(&self) -> usize {
        self.sets.count()
    }

    #[inline]
    pub fn rows(&self, set: TraitSetId) -> &[TraitRow] {
        if set == TraitSetId::EMPTY { &[] } else { &self.sets[set] }
    }

    #[inline]
    pub fn kinds(&self, set: TraitSetId) -> KindSet {
        KindSet(self.rows(set).iter().fold(0, |kinds, row| kinds | 1 << row.kind))
    }

    #[inline]
    pub fn find(&self, set: TraitSetId, kind: TraitKind) -> Option<TraitRow> {
        self.rows(set).iter().copied().find(|row| row.kind == kind as u16)
    }

    pub fn arguments(&self, set: TraitSetId, kind: TraitKind) -> Option<&[ArgumentRow]> {
        self.find(set, kind).map(|row| &self.arguments[row.arguments])
    }

    /// The first argument of a trait that takes an integer.
    pub fn integer(&self, set: TraitSetId, kind: TraitKind) -> Option<i128> {
        Some(self.arguments(set, kind)?.first()?.integer())
    }

    /// The first argument of a trait that takes a string or a name.
    pub fn text(&self, set: TraitSetId, kind: TraitKind) -> Option<NameId> {
        Some(self.arguments(set, kind)?.first()?.text)
    }

    /// Interns traits whose arguments have been checked.
    pub fn encode(&self, names: &Names, traits: &[Trait]) -> TraitSetId {
        self.intern(traits.iter().map(|one| {
            let arguments: SmallVec<[ArgumentRow; 4]> = (one.arguments().iter())
                .map(|argument| match argument {
                    Argument::Integer(value) => ArgumentRow { integer: bytemuck::cast(*value), text: NameId::NONE },
                    Argument::Text(text) | Argument::Name(text) => {
                        ArgumentRow { integer: [0; 4], text: names.intern(text) }
                    }
                })
                .collect();
            let arguments = self.arguments.intern(&arguments);
            TraitRow { kind: one.kind() as u16, is_must: one.is_must().into(), arguments }
        }))
    }

    /// The set of one `loc`. A front end makes one for nearly every statement.
    pub fn encode_location(&self, file: NameId, line: u32, column: u32) -> TraitSetId {
        let integer = |value: u32| ArgumentRow { integer: bytemuck::cast(i128::from(value)), text: NameId::NONE };
        let arguments = [ArgumentRow { integer: [0; 4], text: file }, integer(line), integer(column)];
        let arguments = self.arguments.intern(&arguments);
        self.sets.intern(&[TraitRow { kind: TraitKind::Loc as u16, is_must: 0, arguments }])
    }

    pub fn decode(&self, names: &Names, set: TraitSetId) -> Vec<Trait> {
        use crate::traits::Shape;
        let decode_row = |row: &TraitRow| {
            let takes_names = matches!(
                row.kind().shape(),
                Shape::Path | Shape::Choice(_) | Shape::OptionalChoice(_) | Shape::Choices(_)
            );
            let bare = if row.is_must() { Trait::new(row.kind()).must() } else { Trait::new(row.kind()) };
            self.arguments[row.arguments].iter().fold(bare, |one, argument| match argument.text.some() {
                None => one.integer(argument.integer()),
                Some(name) if takes_names => one.name(&names[name]),
                Some(text) => one.text(&names[text]),
            })
        };
        self.rows(set).iter().map(decode_row).collect()
    }

    /// Both sets together. Where both have a trait, `newer` wins.
    #[inline]
    pub fn merge(&self, older: TraitSetId, newer: TraitSetId) -> TraitSetId {
        match (older, newer) {
            (TraitSetId::EMPTY, only) | (only, TraitSetId::EMPTY) => only,
            _ => self.intern(self.rows(older).iter().chain(self.rows(newer)).copied()),
        }
    }

    pub fn filter(&self, set: TraitSetId, keep: impl Fn(TraitKind) -> bool) -> TraitSetId {
        if self.rows(set).iter().all(|row| keep(row.kind())) {
            return set;
        }
        self.intern(self.rows(set).iter().copied().filter(|row| keep(row.kind())))
    }

    fn intern(&self, rows: impl Iterator<Item = TraitRow>) -> TraitSetId {
        self.intern_collected(rows.collect())
    }

    fn intern_collected(&self, mut rows: SmallVec<[TraitRow; 8]>) -> TraitSetId {
        sort_by_key(&mut rows, |row| row.kind);
        rows.dedup_by(|later, earlier| {
            let replaces = later.kind == earlier.kind && (later.kind() != TraitKind::Meta || later == earlier);
            if replaces {
                *earlier = *later;
            }
            replaces
        });
        self.sets.intern(&rows)
    }
}
