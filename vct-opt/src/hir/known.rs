//! The integers and `bool`s that a glance shows to be constant: literals, operators on them, and `let`s of those.

use std::collections::BTreeMap;

use vct_ir::hir::tables::{Body, Contents, LocalId, LocalKind, NodeId, Types, View};
use vct_ir::hir::{BinaryOp, Builtin, UnaryOp};

use super::interval::Interval;

/// How deep a glance goes, which keeps the work linear when every node of a long chain is asked about.
const DEEPEST: u32 = 12;

pub(super) struct Known<'a> {
    types: &'a Types,
    /// A jump may skip a declaration.
    has_gotos: bool,
    pub locals: BTreeMap<LocalId, i128>,
}

impl<'a> Known<'a> {
    pub fn new(types: &'a Types, contents: Contents) -> Self {
        let has_gotos = contents.intersects(Contents::GOTO | Contents::GOTO_INDIRECT);
        Known { types, has_gotos, locals: BTreeMap::new() }
    }

    /// Whether [`Known::note`] does anything.
    pub fn remembers(&self) -> bool {
        !self.has_gotos
    }

    /// Remembers the value if `statement` is a `let` of a constant.
    pub fn note(&mut self, body: &Body, statement: NodeId) {
        if let View::Declare { local, value: Some(value) } = body.view(statement)
            && body.locals[local].kind() == LocalKind::Let
            && !self.has_gotos
            && let Some(value) = self.value(body, value)
        {
            self.locals.insert(local, value);
        }
    }

    /// An expression that has a value here also has no effect, and cannot panic.
    pub fn value(&self, body: &Body, node: NodeId) -> Option<i128> {
        self.value_at(body, node, 0)
    }

    /// Also takes the literals of `i128::MAX` and up, which wrap.
    pub fn wrapped_value(&self, body: &Body, node: NodeId) -> Option<i128> {
        self.value(body, node).or(match body.view(node) {
            View::Literal(bits) => Some(bits.cast_signed()),
            _ => None,
        })
    }

    pub fn is_signed(&self, body: &Body, node: NodeId) -> bool {
        Interval::of_type(self.types, body.types[node]).is_some_and(|whole| whole.low < 0)
    }

    fn value_at(&self, body: &Body, node: NodeId, depth: u32) -> Option<i128> {
        let whole = Interval::of_type(self.types, body.types[node]).filter(|_| depth < DEEPEST)?;
        let of = |child| self.value_at(body, child, depth + 1);
        let value = match body.view(node) {
            View::Literal(bits) => whole.literal(bits).single()?,
            View::Local(local) => *self.locals.get(&local)?,
            View::Cast(operand) => of(operand)?,
            View::Unary(UnaryOp::Not, operand) => 1 - of(operand)?,
            View::Unary(UnaryOp::Negate, operand) => of(operand)?.checked_neg()?,
            View::Builtin(Builtin::SizeOf, &[ty]) => self.types.layout(body.types[ty]).size.into(),
            View::Conditional { condition, then, otherwise } => of(if of(condition)? == 1 { then } else { otherwise })?,
            View::Binary(op, left, right) => match (op, of(left)?) {
                (BinaryOp::And, 0) => 0,
                (BinaryOp::Or, 1) => 1,
                (BinaryOp::And | BinaryOp::Or, _) => of(right)?,
                (_, left) => apply(op, left, of(right)?, whole)?,
            },
            _ => return None,
        };
        Interval::only(value).is_within(whole).then_some(value)
    }
}

fn apply(op: BinaryOp, left: i128, right: i128, whole: Interval) -> Option<i128> {
    Some(match op {
        BinaryOp::Equal => (left == right).into(),
        BinaryOp::NotEqual => (left != right).into(),
        BinaryOp::Less => (left < right).into(),
        BinaryOp::LessEqual => (left <= right).into(),
        BinaryOp::Greater => (left > right).into(),
        BinaryOp::GreaterEqual => (left >= right).into(),
        _ => Interval::exact(op, Interval::only(left), Interval::only(right), whole)?.single()?,
    })
}
