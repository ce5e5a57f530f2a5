//! Sorting for code that is not hot.
//!
//! The standard library compiles about 4 kB of sort for each caller, which adds up to a twentieth of `libvct.so`. These
//! sort positions with one copy of it, and then move the items there.

use std::cmp::Ordering;

pub fn sort<T: Ord>(items: &mut [T]) {
    sort_by(items, T::cmp);
}

/// Items with equal keys keep their order.
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |left, right| key(left).cmp(&key(right)));
}

/// Makes an ordered map or set. `collect` would sort first, with another copy of the sort.
pub fn inserted<T, C: Default + Extend<T>>(items: impl IntoIterator<Item = T>) -> C {
    let mut collection = C::default();
    collection.extend(items);
    collection
}

fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    for (left, right) in swaps_that_sort(items.len(), &|left, right| compare(&items[left], &items[right])) {
        items.swap(left, right);
    }
}

#[inline(never)]
fn swaps_that_sort(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let mut swaps = Vec::new();
    if (1..len).all(|at| compare(at - 1, at).is_le()) {
        return swaps;
    }
    let mut sources: Vec<usize> = (0..len).collect();
    sources.sort_by(|&left, &right| compare(left, right));
    // Each cycle is walked once, and the item at its start is carried along to its end.
    for start in 0..len {
        let mut at = start;
        while sources[at] != start {
            swaps.push((at, sources[at]));
            at = std::mem::replace(&mut sources[at], at);
        }
        sources[at] = at;
    }
    swaps
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_short_list_sorts_as_the_standard_stable_sort_has_it() {
        for len in 0..=6 {
            for code in 0..4usize.pow(len) {
                let mut items: Vec<_> = (0..len).map(|position| (code >> (2 * position) & 3, position)).collect();
                let mut expected = items.clone();
                expected.sort_by_key(|&(key, _)| key);
                super::sort_by_key(&mut items, |&(key, _)| key);
                assert_eq!(items, expected);
            }
        }
    }
}
