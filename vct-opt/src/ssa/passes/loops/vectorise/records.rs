//! Finds the accesses that take turns in memory, as the fields of an array of records do, so that whole records can be moved
//! and then taken apart or put together by shuffles.

use smallvec::SmallVec;

use super::survey::{Access, Survey};
use crate::ssa::graph::Graph;

/// The place of an access among the equal fields of a record.
#[derive(Clone, Copy)]
pub struct Field {
    pub position: u32,
    /// Two or four.
    pub count: u32,
}

impl Survey {
    pub fn find_records(&mut self, graph: &Graph) {
        for index in 0..self.accesses.len() {
            let own = &self.accesses[index];
            let (size, step) = (i64::from(own.size), own.step);
            if step != 2 * size && step != 4 * size {
                continue;
            }
            let is_alike = |other: &Access| (other.step, other.is_store) == (step, own.is_store);
            let related = self.accesses.iter().enumerate().filter(|(_, other)| is_alike(other));
            let related: SmallVec<[_; 8]> =
                related.filter_map(|(at, other)| Some((other.terms.distance_from(&own.terms)?, at))).collect();
            let is_field = |distance: &i64| distance.unsigned_abs() < step as u64 && distance % size == 0;
            let start = related.iter().map(|&(distance, _)| distance).filter(is_field).min().unwrap_or(0);
            let field = Field { position: (-start / size) as u32, count: (step / size) as u32 };
            let has = |distance| related.iter().any(|it| it.0 == distance);
            if !own.is_store {
                // The next round's first field shows that the rest of this record is there to be read.
                self.needs_spare_round |= !has(start + step - size);
                self.accesses[index].field = Some(field);
            } else if related.len() == field.count as usize
                && (0..field.count.into()).all(|position: i64| has(start + position * size))
                && related.iter().all(|&(_, at)| self.accesses[at].ty(graph) == own.ty(graph))
            {
                let access = &mut self.accesses[index];
                (access.field, access.made_at) = (Some(field), related[related.len() - 1].1);
            }
        }
    }
}
