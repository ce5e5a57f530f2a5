//! The containers that all IR is made of: typed ids into dense columns that live in an arena.

mod column;
mod epoch;
mod interner;
mod set;
mod shared;
mod sort;
mod sparse;
mod text;
mod zeroed;

use std::hash::Hash;

use bytemuck::Pod;

pub use column::{Column, List};
pub use epoch::{Epoch, Guarded};
pub use interner::Interner;
pub use set::{IdSet, StampedMap};
pub use shared::SharedColumn;
pub use sort::{inserted, sort, sort_by_key};
pub use sparse::SparseColumn;
pub use text::Text;
pub use zeroed::ZeroedBytes;

use crate::support::arena::Arena;

/// A hash map in an arena. Its order must never reach the output.
pub type Map<K, V> = hashbrown::HashMap<K, V, rustc_hash::FxBuildHasher, Arena>;

pub fn new_map<K, V>(arena: &Arena) -> Map<K, V> {
    Map::with_hasher_in(rustc_hash::FxBuildHasher, arena.clone())
}

/// What a [`List`] is to plain data, for rows that own columns of their own.
pub type OwningList<T> = allocator_api2::vec::Vec<T, Arena>;
/// One value in an arena, for a column of which most rows have none.
pub type Boxed<T> = allocator_api2::boxed::Box<T, Arena>;

/// Takes just the room that `rows` say they need.
pub fn owning_list<T>(arena: &Arena, rows: impl IntoIterator<Item = T>) -> OwningList<T> {
    let rows = rows.into_iter();
    let mut list = OwningList::with_capacity_in(rows.size_hint().0, arena.clone());
    list.extend(rows);
    list
}

/// A four-byte row number of one particular table.
pub trait Id: Pod + Ord + Hash {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;

    /// The first `count` ids.
    fn range(count: usize) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        (0..count).map(Self::new)
    }
}

/// Declares an [`Id`] type, with a `NONE` value for columns whose rows may be empty.
#[macro_export]
#[doc(hidden)]
macro_rules! id {
    ($($(#[$attribute:meta])* $visibility:vis struct $name:ident;)+) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(transparent)]
        $visibility struct $name(u32);

        #[allow(dead_code, reason = "not every id needs every method")]
        impl $name {
            pub const NONE: Self = Self(u32::MAX);

            #[inline]
            pub const fn from_word(word: u32) -> Self {
                Self(word)
            }

            #[inline]
            pub const fn word(self) -> u32 {
                self.0
            }

            /// `None` for `NONE`.
            #[inline]
            pub fn some(self) -> Option<Self> {
                (self != Self::NONE).then_some(self)
            }
        }

        impl $crate::support::table::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(formatter, "{}({})", stringify!($name), self.0 as i32)
            }
        }
    )+};
}

/// A run of rows in a pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// Runs one level of a recursive walk over a tree, on a fresh stack segment if the current one is nearly full.
///
/// Chains such as `a + b + c ...` are as deep as they are long, so no limit on nesting bounds such a walk.
#[inline]
pub fn descend<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, level)
}
