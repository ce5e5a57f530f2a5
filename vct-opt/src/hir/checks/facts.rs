//! What is known about the locals at one point of a function.

use vct_ir::hir::tables::LocalId;

use crate::hir::interval::Interval;

/// `lesser + gap <= greater`, without wrapping.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Order {
    pub lesser: LocalId,
    pub greater: LocalId,
    pub gap: i128,
}

/// The lists are short and oldest first, so that a branch can copy them.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Facts {
    pub ranges: Vec<(LocalId, Interval)>,
    pub orders: Vec<Order>,
    /// A range cannot say this of a signed divisor.
    pub non_zero: Vec<LocalId>,
}

/// `None` where control cannot come.
pub type State = Option<Facts>;

impl Facts {
    pub fn range(&self, local: LocalId) -> Option<Interval> {
        self.ranges.iter().rev().find(|&&(each, _)| each == local).map(|&(_, range)| range)
    }

    /// How far `greater` is known to be above `lesser`.
    pub fn gap(&self, lesser: LocalId, greater: LocalId) -> Option<i128> {
        let stated = self.orders.iter().find(|order| (order.lesser, order.greater) == (lesser, greater));
        stated.map(|order| order.gap).or((lesser == greater).then_some(0))
    }

    pub fn set_range(&mut self, local: LocalId, range: Interval, capacity: usize) {
        self.ranges.retain(|&(each, _)| each != local);
        push_bounded(&mut self.ranges, (local, range), capacity);
    }

    pub fn add_order(&mut self, order: Order, capacity: usize) {
        if order.lesser != order.greater && self.gap(order.lesser, order.greater).is_none_or(|gap| gap < order.gap) {
            self.orders.retain(|each| (each.lesser, each.greater) != (order.lesser, order.greater));
            push_bounded(&mut self.orders, order, capacity);
        }
    }

    pub fn add_non_zero(&mut self, local: LocalId, capacity: usize) {
        push_bounded(&mut self.non_zero, local, capacity);
    }

    pub fn forget(&mut self, is_stale: impl Fn(LocalId) -> bool) {
        self.ranges.retain(|&(local, _)| !is_stale(local));
        self.non_zero.retain(|&local| !is_stale(local));
        self.orders.retain(|order| !is_stale(order.lesser) && !is_stale(order.greater));
    }
}

fn push_bounded<T>(list: &mut Vec<T>, new: T, capacity: usize) {
    list.push(new);
    if list.len() > capacity {
        list.remove(0);
    }
}

/// What holds whichever way control came.
pub fn join(one: State, other: State) -> State {
    let (mut facts, other) = match (one, other) {
        (Some(one), Some(other)) => (one, other),
        (one, other) => return one.or(other),
    };
    facts.ranges.retain_mut(|(local, range)| other.range(*local).map(|theirs| *range = range.hull(theirs)).is_some());
    facts.orders.retain_mut(|order| {
        other.gap(order.lesser, order.greater).map(|theirs| order.gap = order.gap.min(theirs)).is_some()
    });
    facts.non_zero.retain(|local| other.non_zero.contains(local));
    Some(facts)
}

/// The facts that one loop has been seen to break. They only grow, so the search for its invariant ends.
#[derive(Default)]
pub struct Broken {
    lows: Vec<LocalId>,
    highs: Vec<LocalId>,
    non_zero: Vec<LocalId>,
    orders: Vec<(LocalId, LocalId)>,
}

impl Broken {
    pub fn remove_from(&self, facts: &mut Facts) {
        for (local, range) in &mut facts.ranges {
            range.low = if self.lows.contains(local) { Interval::ANY.low } else { range.low };
            range.high = if self.highs.contains(local) { Interval::ANY.high } else { range.high };
        }
        facts.non_zero.retain(|local| !self.non_zero.contains(local));
        facts.ranges.retain(|&(_, range)| range != Interval::ANY);
        facts.orders.retain(|order| !self.orders.contains(&(order.lesser, order.greater)));
    }

    /// Adds what was `assumed` at the top of the loop but does not hold when it comes `again`. Says if there was any.
    pub fn note(&mut self, assumed: &Facts, again: &Facts) -> bool {
        let count = |this: &Broken| this.lows.len() + this.highs.len() + this.non_zero.len() + this.orders.len();
        let before = count(self);
        for &(local, range) in &assumed.ranges {
            let found = again.range(local).unwrap_or(Interval::ANY);
            self.lows.extend((found.low < range.low).then_some(local));
            self.highs.extend((found.high > range.high).then_some(local));
        }
        self.non_zero.extend(assumed.non_zero.iter().filter(|local| !again.non_zero.contains(local)));
        let fails = |order: &&Order| again.gap(order.lesser, order.greater).is_none_or(|gap| gap < order.gap);
        self.orders.extend(assumed.orders.iter().filter(fails).map(|order| (order.lesser, order.greater)));
        count(self) > before
    }
}
