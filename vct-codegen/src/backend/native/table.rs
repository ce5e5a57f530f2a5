//! The column that the native back end's tables are made of.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use vct_ir::support::table::{Id, Span};

/// One property of every row that `I` indexes. A worker keeps it from function to function, on the global heap.
#[derive(Clone)]
pub struct Table<I, T> {
    rows: Vec<T>,
    id: PhantomData<I>,
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Table { rows: Vec::new(), id: PhantomData }
    }
}

impl<I: Id, T> Table<I, T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    #[inline]
    pub fn next_id(&self) -> I {
        I::new(self.rows.len())
    }

    /// The ids of the rows that exist now. The iterator does not borrow the table.
    #[inline]
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone + use<I, T> {
        I::range(self.rows.len())
    }

    #[inline]
    pub fn push(&mut self, row: T) -> I {
        let id = self.next_id();
        self.rows.push(row);
        id
    }

    pub fn clear(&mut self) {
        self.rows.clear();
    }

    #[inline]
    pub fn rows(&self) -> &[T] {
        &self.rows
    }

    #[inline]
    pub fn rows_mut(&mut self) -> &mut [T] {
        &mut self.rows
    }
}

impl<I: Id, T: Clone> Table<I, T> {
    /// Makes this `len` copies of `filler`.
    pub fn reset(&mut self, len: usize, filler: T) {
        self.rows.clear();
        self.rows.resize(len, filler);
    }

    #[inline]
    pub fn resize(&mut self, len: usize, filler: T) {
        self.rows.resize(len, filler);
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: I) -> &T {
        &self.rows[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Table<I, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.rows[id.index()]
    }
}

/// The rows from `start` up to `end`.
#[inline]
pub fn span(start: usize, end: usize) -> Span {
    Span { start: start as u32, len: (end - start) as u32 }
}

#[inline]
pub fn ids_in<I: Id>(span: Span) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone {
    span.range().map(I::new)
}

/// Lists of items, one for each row that `I` indexes, packed end to end.
pub struct Groups<I, T> {
    /// By row, and one more.
    starts: Vec<u32>,
    items: Vec<T>,
    id: PhantomData<I>,
}

impl<I, T> Default for Groups<I, T> {
    fn default() -> Self {
        Groups { starts: Vec::new(), items: Vec::new(), id: PhantomData }
    }
}

impl<I: Id, T: Copy> Groups<I, T> {
    /// Sorts `pairs` into `count` lists, each in the order in which its items came.
    pub fn fill(&mut self, count: usize, pairs: impl DoubleEndedIterator<Item = (I, T)> + Clone) {
        self.starts.clear();
        self.starts.resize(count + 1, 0);
        self.items.clear();
        pairs.clone().for_each(|(row, _)| self.starts[row.index()] += 1);
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        if let Some((_, filler)) = pairs.clone().next() {
            self.items.resize(total as usize, filler);
        }
        for (row, item) in pairs.rev() {
            self.starts[row.index()] -= 1;
            self.items[self.starts[row.index()] as usize] = item;
        }
    }

    /// Where a row's list is among all the items.
    #[inline]
    pub fn range(&self, row: I) -> std::ops::Range<usize> {
        self.starts[row.index()] as usize..self.starts[row.index() + 1] as usize
    }

    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }

    #[inline]
    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<I: Id, T: Copy> Index<I> for Groups<I, T> {
    type Output = [T];

    #[inline]
    fn index(&self, row: I) -> &[T] {
        &self.items[self.range(row)]
    }
}
