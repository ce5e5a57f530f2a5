//! Searches of a directed graph whose nodes are the first `count` ids.

use std::marker::PhantomData;

use super::arena::Arena;
use super::table::{Id, List, descend};

/// The edges of a graph, in order of where they start and then of where they lead. Each is one number, which sorts quickly.
pub struct Edges<I: Id>(List<u64>, PhantomData<I>);

impl<I: Id> Edges<I> {
    pub fn new(arena: &Arena, edges: impl IntoIterator<Item = (I, I)>) -> Edges<I> {
        let packed = edges.into_iter().map(|(from, to)| (from.index() as u64) << 32 | to.index() as u64);
        let mut edges = List::collected(arena, packed);
        edges.sort_unstable();
        Edges(edges, PhantomData)
    }

    fn successors(&self, node: I) -> impl Iterator<Item = I> {
        let from = node.index() as u64;
        let rest = &self.0[self.0.partition_point(|&edge| edge >> 32 < from)..];
        rest.iter().take_while(move |&&edge| edge >> 32 == from).map(|&edge| I::new(edge as u32 as usize))
    }

    /// By node, whether the edges lead there from one of `starts`.
    pub fn reachable(&self, count: usize, starts: impl IntoIterator<Item = I>) -> List<bool> {
        let arena = self.0.arena();
        let (mut pending, mut is_reached) = (List::collected(arena, starts), List::filled(arena, count, false));
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_reached[node.index()], true) {
                pending.extend(self.successors(node));
            }
        }
        is_reached
    }

    /// The [`components`] of the whole graph.
    pub fn components(&self, count: usize) -> List<u32> {
        components(self.0.arena(), count, I::range(count), |node| self.successors(node))
    }
}

/// By node, its strongly connected component, or `u32::MAX` if no root leads to it. A component's number is above
/// those of all that it reaches.
pub fn components<I: Id, Successors: IntoIterator<Item = I>>(
    arena: &Arena,
    count: usize,
    roots: impl IntoIterator<Item = I>,
    successors: impl Fn(I) -> Successors,
) -> List<u32> {
    let mut search =
        Search { numbers: List::filled(arena, count, 0), open: List::new(arena), visited: 0, completed: 0 };
    roots.into_iter().for_each(|root| _ = search.visit(root, &successors));
    search.numbers.iter_mut().for_each(|number| *number = u32::MAX - *number);
    search.numbers
}

/// Tarjan's algorithm.
struct Search<I: Id> {
    /// The order of the visit, from one, or `u32::MAX` less the component once that is complete.
    numbers: List<u32>,
    open: List<I>,
    visited: u32,
    completed: u32,
}

impl<I: Id> Search<I> {
    /// Returns the lowest number of an open node that `node` reaches.
    fn visit<Successors: IntoIterator<Item = I>>(&mut self, node: I, successors: &impl Fn(I) -> Successors) -> u32 {
        if self.numbers[node.index()] != 0 {
            return self.numbers[node.index()];
        }
        self.visited += 1;
        let (number, first_open) = (self.visited, self.open.len());
        self.numbers[node.index()] = number;
        self.open.push(node);
        let lowest =
            descend(|| successors(node).into_iter().map(|next| self.visit(next, successors)).fold(number, u32::min));
        if lowest == number {
            self.open[first_open..].iter().for_each(|member| self.numbers[member.index()] = u32::MAX - self.completed);
            self.open.truncate(first_open);
            self.completed += 1;
        }
        lowest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::id! { struct Node; }

    #[test]
    fn components_come_after_what_they_reach() {
        let pairs = [(0, 1), (1, 2), (2, 1), (2, 3), (4, 0), (4, 4), (3, 5), (5, 3)];
        let edges = Edges::new(&Arena::default(), pairs.map(|(from, to)| (Node(from), Node(to))));
        assert_eq!(*edges.components(7), [2, 1, 1, 0, 3, 0, 4]);
        assert_eq!(*edges.reachable(7, [Node(2)]), [false, true, true, true, false, true, false]);
    }
}
