//! The integers and `bool`s that a glance shows to be constant: literals, operations on them, and `let`s of those.

use std::collections::BTreeMap;

use vct_ir::hir::tables::{Body, Contents, LocalId, LocalKind, NodeId, Types, View};
use vct_ir::vir::constant::{self, NoValue};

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

    /// All that a walk over `body` could come to know, found from its columns. `None` if that takes more than one sweep.
    ///
    /// It shows cheaply that a walk would find nothing to do.
    pub fn at_most(types: &'a Types, contents: Contents, body: &Body) -> Option<Self> {
        let mut known = Known::new(types, contents);
        if known.remembers() {
            body.declarations().for_each(|statement| known.note(body, statement));
        }
        let count = known.locals.len();
        if count > 0 {
            body.declarations().for_each(|statement| known.note(body, statement));
        }
        (known.locals.len() == count).then_some(known)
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
        let bits = self.bits_at(body, node, 0).ok()?;
        Interval::of_type(self.types, body.types[node])?.literal(bits).single()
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

    /// Floats are left to the passes on VIR, which know what the program lets them assume of the maths library.
    fn bits_at(&self, body: &Body, node: NodeId, depth: u32) -> Result<u128, NoValue> {
        let whole =
            Interval::of_type(self.types, body.types[node]).filter(|_| depth < DEEPEST).ok_or(NoValue::Unknown)?;
        match body.view(node) {
            View::Literal(bits) => Ok(bits),
            View::Local(local) => self.locals.get(&local).map(|&value| whole.bits_of(value)).ok_or(NoValue::Unknown),
            _ => constant::value_of(self.types, body, node, |operand| self.bits_at(body, operand, depth + 1)),
        }
    }
}
