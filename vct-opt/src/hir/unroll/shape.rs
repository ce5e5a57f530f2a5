//! Finds a loop's size, the jumps that mean it, and how often it runs.

use vct_ir::hir::tables::{Body, LabelId, LocalId, NodeId, View};

use crate::hir::copy::for_each_node;
use crate::hir::known::Known;

/// About how many nodes surround each copy of a body.
const WRAPPING: u128 = 8;

/// How many statements before a `while` are searched for its counter's first value.
const LOOK_BACK: usize = 16;

#[derive(Clone, Copy)]
pub enum Header {
    For { counter: LocalId, low: NodeId, high: NodeId },
    While { condition: NodeId, step: Option<NodeId> },
}

pub struct Loop {
    pub node: NodeId,
    pub header: Header,
    pub block: NodeId,
    /// The nodes that one copy adds.
    pub size: u128,
    pub breaks: Vec<NodeId>,
    pub continues: Vec<NodeId>,
}

impl Loop {
    pub fn new(body: &Body, node: NodeId, labels: &[LabelId]) -> Result<Loop, &'static str> {
        let (header, block) = match body.view(node) {
            View::For { counter, low, high, body } => (Header::For { counter, low, high }, body),
            View::While { condition, body, step } => (Header::While { condition, step }, body),
            _ => unreachable!("`unroll` is only placed on a loop"),
        };
        let mut shape = Loop { node, header, block, size: WRAPPING, breaks: Vec::new(), continues: Vec::new() };
        if let Header::While { condition, step } = header {
            shape.scan(body, condition, &[])?;
            if !shape.breaks.is_empty() || !shape.continues.is_empty() {
                return Err("its condition has a `break` or `continue` without a label");
            }
            step.into_iter().try_for_each(|step| shape.scan(body, step, labels))?;
            if !shape.continues.is_empty() {
                return Err("its `step` has a `continue`");
            }
        }
        shape.scan(body, block, labels)?;
        Ok(shape)
    }

    fn scan(&mut self, body: &Body, root: NodeId, labels: &[LabelId]) -> Result<(), &'static str> {
        let mut pending = vec![(root, true)];
        while let Some((node, is_nearest)) = pending.pop() {
            let view = body.view(node);
            let means_this = |label: Option<LabelId>| label.map_or(is_nearest, |label| labels.contains(&label));
            match view {
                View::Break { label, .. } if means_this(label) => self.breaks.push(node),
                View::Continue(label) if means_this(label) => self.continues.push(node),
                View::Labeled { label, .. } if body.labels[label].address_uses > 0 => {
                    return Err("the address of a label in it is taken");
                }
                _ => {}
            }
            // A loop's bounds and condition are outside it.
            let is_loop = matches!(view, View::While { .. } | View::For { .. });
            view.for_each_child(|child| pending.push((child, is_nearest && !(is_loop && body.is_statement(child)))));
            self.size += 1;
        }
        Ok(())
    }

    /// How often the loop runs unless it is left early. Counting may stop once it has passed `most`.
    pub fn trips(&self, body: &Body, known: &mut Known<'_>, earlier: &[NodeId], most: u128) -> Option<u128> {
        let (condition, step) = match self.header {
            Header::While { condition, step } => (condition, step),
            Header::For { low, high, .. } => {
                let (first, end) = (known.wrapped_value(body, low)?, known.wrapped_value(body, high)?);
                return Some(match known.is_signed(body, low) {
                    true => end.max(first).abs_diff(first),
                    false => end.cast_unsigned().saturating_sub(first.cast_unsigned()),
                });
            }
        };
        let (counter, next) = self.advance(body, step)?;
        let mut value = first_value(body, known, earlier, counter)?;
        let mut count = || {
            for trips in 0..=most {
                known.locals.insert(counter, value);
                if known.value(body, condition)? == 0 {
                    return Some(trips);
                }
                value = known.value(body, next)?;
            }
            Some(most + 1)
        };
        let trips = count();
        known.locals.remove(&counter);
        trips
    }

    /// The variable that every iteration ends by assigning, and that nothing else changes, with its next value.
    fn advance(&self, body: &Body, step: Option<NodeId>) -> Option<(LocalId, NodeId)> {
        let ending = step.or(self.continues.is_empty().then_some(self.block))?;
        let View::Block(&[.., last]) = body.view(ending) else { return None };
        let View::Assign { place, value } = body.view(last) else { return None };
        let View::Local(counter) = body.view(place) else { return None };
        (body.locals[counter].address_uses == 0 && assignments(body, self.node, counter) == 1)
            .then_some((counter, value))
    }
}

fn assignments(body: &Body, root: NodeId, local: LocalId) -> usize {
    let mut count = 0;
    for_each_node(body, root, |_, view| {
        count += usize::from(matches!(view, View::Assign { place, .. } if names(body, place, local)));
    });
    count
}

fn names(body: &Body, node: NodeId, local: LocalId) -> bool {
    matches!(body.view(node), View::Local(named) if named == local)
}

fn first_value(body: &Body, known: &Known<'_>, earlier: &[NodeId], counter: LocalId) -> Option<i128> {
    for &statement in earlier.iter().rev().take(LOOK_BACK) {
        match body.view(statement) {
            View::Declare { local, value } if local == counter => {
                return value.map_or(Some(0), |value| known.value(body, value));
            }
            View::Assign { place, value } if names(body, place, counter) => return known.value(body, value),
            View::Labeled { .. } => return None,
            _ if assignments(body, statement, counter) > 0 => return None,
            _ => {}
        }
    }
    None
}
