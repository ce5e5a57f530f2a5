//! A column for a property that most rows lack.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{Id, List};
use crate::support::arena::Arena;

/// Stores two bits a row plus the values that exist, and finds one in constant time by counting bits.
#[derive(Clone)]
pub struct SparseColumn<I, T: Pod> {
    groups: List<Group>,
    values: List<T>,
    id: PhantomData<I>,
}

/// Thirty-two rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Group {
    present: u32,
    values_before: u32,
}

impl<I: Id, T: Pod> SparseColumn<I, T> {
    pub fn new(arena: &Arena) -> Self {
        SparseColumn { groups: List::new(arena), values: List::new(arena), id: PhantomData }
    }

    #[inline]
    pub fn get(&self, id: I) -> Option<T> {
        let group = self.groups.get(id.index() / 32)?;
        let bit = 1 << (id.index() % 32);
        (group.present & bit != 0).then(|| self.values[group.rank(bit)])
    }

    #[inline]
    pub fn contains(&self, id: I) -> bool {
        self.groups.get(id.index() / 32).is_some_and(|group| group.present >> (id.index() % 32) & 1 == 1)
    }

    /// Takes constant time when rows are set in order or set again, and moves the later values otherwise.
    #[inline]
    pub fn set(&mut self, id: I, value: T) {
        let (index, bit) = (id.index() / 32, 1 << (id.index() % 32));
        if index >= self.groups.len() {
            self.groups.resize(index + 1, Group { present: 0, values_before: self.values.len() as u32 });
        }
        let rank = self.groups[index].rank(bit);
        if self.groups[index].present & bit == 0 {
            self.groups[index].present |= bit;
            let end = self.values.len();
            self.values.push(value);
            if rank < end {
                self.values.copy_within(rank..end, rank + 1);
            }
            self.groups[index + 1..].iter_mut().for_each(|group| group.values_before += 1);
        }
        self.values[rank] = value;
    }

    /// Replaces the column with those of `rows` that are present.
    pub fn fill_from(&mut self, rows: &[T], is_present: impl Fn(T) -> bool) {
        self.clear();
        for group in rows.chunks(32) {
            let present = group.iter().rev().fold(0, |bits, &row| bits << 1 | u32::from(is_present(row)));
            self.groups.push(Group { present, values_before: self.values.len() as u32 });
            let mut left = present;
            while left != 0 {
                self.values.push(group[left.trailing_zeros() as usize]);
                left &= left - 1;
            }
        }
    }

    /// The values that exist, in row order.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn clear(&mut self) {
        self.groups.clear();
        self.values.clear();
    }
}

impl Group {
    #[inline]
    fn rank(self, bit: u32) -> usize {
        (self.values_before + (self.present & (bit - 1)).count_ones()) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::id! { struct Row; }

    #[test]
    fn rows_may_be_set_in_any_order() {
        let mut column = SparseColumn::new(&Arena::default());
        for row in [70, 3, 200, 31, 32, 3] {
            column.set(Row::new(row), row as u32 * 2);
        }
        let found: Vec<_> = Row::range(300).filter_map(|row| column.get(row)).collect();
        assert_eq!(found, [6, 62, 64, 140, 400]);
    }
}
