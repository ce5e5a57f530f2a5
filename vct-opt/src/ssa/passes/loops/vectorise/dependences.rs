//! Finds the pairs of accesses whose order a vector loop could change.
//!
//! A vector round makes one access for all its lanes, and then the next access. So what changes is that an access of a
//! later round may now come before one, further down the loop, of an earlier round. A pair is harmless if it is of two
//! loads, is in different objects, or is known to be far enough apart. Any other is tested at run time.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::Obstacle;
use super::survey::{Access, Survey};
use crate::ssa::analysis::{Aliasing, Base, Location};
use crate::ssa::graph::Graph;

const MOST_TESTS: usize = 16;

/// A pair of accesses, by their places in the survey.
pub struct Overlap {
    pub earlier: usize,
    pub later: usize,
    /// If they have one step: how far the later's address must not be ahead of the earlier's, in the direction of the step.
    /// Otherwise all that they touch in the sure rounds must be apart.
    pub forbidden: Option<RangeInclusive<i64>>,
}

/// All that an access may touch in any round. A pointer that counts stays in the object that it starts in.
fn extent(graph: &Graph, survey: &Survey, access: &Access) -> Location {
    let located = |address| Location::new(graph, address, Location::UNBOUNDED, graph.row(access.row).access().class());
    let object = located(access.address).object;
    let mut counters = survey.counters.iter().map(|counter| counter.recurrence);
    let start = counters.find(|counter| object == Some(Base::Value(counter.phi))).map(|counter| counter.start);
    // With a base of its own, it is compared by object and class alone.
    Location { base: Base::Value(access.row), ..located(start.unwrap_or(access.address)) }
}

/// `lanes` is how many rounds are done at once, or none for all of them.
pub fn find(
    graph: &Graph,
    survey: &Survey,
    aliasing: Aliasing,
    lanes: Option<u32>,
) -> Result<SmallVec<[Overlap; 4]>, Obstacle> {
    let places: SmallVec<[_; 8]> = survey.accesses.iter().map(|access| extent(graph, survey, access)).collect();
    let mut overlaps = SmallVec::new();
    for (later, (second, place)) in survey.accesses.iter().zip(&places).enumerate() {
        for (earlier, (first, other_place)) in survey.accesses[..later].iter().zip(&places).enumerate() {
            if !first.is_store && !second.is_store || !aliasing.may_overlap(graph, other_place, place) {
                continue;
            }
            let (step, rounds) = (first.step.abs(), lanes.map_or(1 << 40, i64::from));
            // Going down is going up in a mirror, where each access ends at its address.
            let (behind, ahead) = if first.step > 0 { (second.size, first.size) } else { (first.size, second.size) };
            let forbidden = (first.step == second.step)
                .then(|| step - i64::from(behind) + 1..=(rounds - 1) * step + i64::from(ahead) - 1);
            // A store that waits for the rest of its record comes after this access even in its own round.
            let is_overtaken = first.made_at >= later;
            let Some((forbidden, distance)) = forbidden.clone().zip(second.terms.distance_from(&first.terms)) else {
                overlaps.push(Overlap { earlier, later, forbidden: forbidden.filter(|_| !is_overtaken) });
                continue;
            };
            // Fields of one record miss each other at every distance.
            let distance = distance.wrapping_mul(first.step.signum());
            let is_between = (i64::from(ahead)..=step - i64::from(behind)).contains(&distance.rem_euclid(step));
            if (is_overtaken || forbidden.contains(&distance)) && !is_between {
                return Err("a round uses memory that one just before it writes, or writes what that uses");
            }
        }
    }
    (overlaps.len() <= MOST_TESTS).then_some(overlaps).ok_or("too many of its pointers may overlap")
}
