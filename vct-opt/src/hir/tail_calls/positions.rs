//! Finds which calls of a body are the last thing that it does, and where the addresses of its variables go.

use std::collections::BTreeSet;

use vct_ir::hir::tables::{Body, LocalId, NodeId, Snapshot, TypeId, Types, View};
use vct_ir::hir::{BinaryOp, Builtin, UnaryOp};
use vct_ir::support::table::descend;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Tail,
    Inner,
    BeforeDefer,
    InTry,
}

pub(super) struct Frame<'a> {
    body: &'a Body,
    types: &'a Types,
    pub calls: Vec<(NodeId, Position)>,
    pub allocates: bool,
    pub is_addressed: bool,
    /// The locals that are given the address of a variable.
    holders: BTreeSet<LocalId>,
    /// Whether such an address is stored anywhere else.
    is_published: bool,
}

pub(super) fn survey<'a>(module: &'a Snapshot<'_>, body: &'a Body) -> Frame<'a> {
    let mut frame = Frame {
        body,
        types: &module.tables.types,
        calls: Vec::new(),
        allocates: false,
        is_addressed: body.locals.ids().any(|local| body.locals[local].address_uses > 0),
        holders: BTreeSet::new(),
        is_published: false,
    };
    frame.visit(body.root, true, Position::Tail);
    frame
}

impl Frame<'_> {
    /// Whether the body itself hands the address of one of its variables to the callee.
    pub fn lends(&self, call: NodeId) -> bool {
        let View::Call { arguments, .. } = self.body.view(call) else { return false };
        self.is_published || arguments.iter().any(|&argument| self.carries_address(argument))
    }

    /// `is_last` says that the function returns after the node, and `exit` what a `return` here has still to do.
    fn visit(&mut self, node: NodeId, is_last: bool, exit: Position) {
        let body = self.body;
        descend(|| match body.view(node) {
            View::Block(statements) => self.block(statements, is_last, exit),
            View::Return(Some(value)) => self.visit(value, true, exit),
            View::Evaluate(value) => self.visit(value, is_last && body.types[value] == TypeId::UNIT, exit),
            View::Labeled { statement, .. } => self.visit(statement, is_last, exit),
            View::Defer(block) => self.visit(block, false, Position::BeforeDefer),
            view @ View::Try { .. } => view.for_each_child(|child| self.visit(child, is_last, Position::InTry)),
            view @ (View::If { condition: first, .. }
            | View::Conditional { condition: first, .. }
            | View::Switch { value: first, .. }
            | View::Binary(BinaryOp::And | BinaryOp::Or, first, _)) => {
                view.for_each_child(|child| self.visit(child, is_last && child != first, exit));
            }
            view => {
                view.for_each_child(|child| self.visit(child, false, exit));
                match view {
                    View::Call { .. } => self.calls.push((node, if is_last { exit } else { Position::Inner })),
                    View::Builtin(Builtin::Alloca, _) => self.allocates = true,
                    View::Declare { local, value: Some(value) } => self.store(Some(local), value),
                    View::Assign { place, value } => self.store(self.root_of(place).ok(), value),
                    _ => {}
                }
            }
        });
    }

    fn block(&mut self, statements: &[NodeId], is_last: bool, mut exit: Position) {
        let body = self.body;
        let unlabeled = |mut node| {
            while let View::Labeled { statement, .. } = body.view(node) {
                node = statement;
            }
            body.view(node)
        };
        for (index, &statement) in statements.iter().enumerate() {
            let next = statements.get(index + 1);
            self.visit(statement, next.map_or(is_last, |&next| matches!(unlabeled(next), View::Return(None))), exit);
            if matches!(unlabeled(statement), View::Defer(_)) {
                exit = Position::BeforeDefer;
            }
        }
    }

    fn store(&mut self, into: Option<LocalId>, value: NodeId) {
        if self.carries_address(value) {
            self.holders.extend(into);
            self.is_published |= into.is_none();
        }
    }

    /// The local that a place is part of, or else the expression through which it is reached.
    fn root_of(&self, mut place: NodeId) -> Result<LocalId, NodeId> {
        loop {
            place = match self.body.view(place) {
                View::Local(local) => return Ok(local),
                View::Field { base, .. } | View::Index { base, .. } if self.is_pointer(base) => return Err(base),
                View::Field { base, .. } | View::Index { base, .. } => base,
                View::Unary(UnaryOp::Dereference, pointer) => return Err(pointer),
                _ => return Err(place),
            };
        }
    }

    fn is_pointer(&self, node: NodeId) -> bool {
        self.types.kind(self.body.types[node]).is_pointer()
    }

    /// It does not follow an address through a call, an integer or a load.
    fn carries_address(&self, node: NodeId) -> bool {
        let kind = self.types.kind(self.body.types[node]);
        if !self.is_addressed || !kind.is_pointer() && !kind.is_aggregate() {
            return false;
        }
        descend(|| match self.body.view(node) {
            View::Local(local) => self.holders.contains(&local),
            View::Unary(UnaryOp::AddressOf, place) => {
                self.root_of(place).map_or_else(|pointer| self.carries_address(pointer), |_| true)
            }
            View::Field { base, .. } | View::Index { base, .. } if self.is_pointer(base) => false,
            View::Call { .. } | View::Unary(..) => false,
            view => {
                let mut carries = false;
                view.for_each_child(|child| carries = carries || self.carries_address(child));
                carries
            }
        })
    }
}
