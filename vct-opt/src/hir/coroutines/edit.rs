//! Makes nodes in a body. Nothing here checks types.

use vct_ir::diag::source::Position;
use vct_ir::hir::tables::{Body, LabelId, LabelRow, LocalId, LocalKind, LocalRow, NodeId, Tables, TypeId, View};
use vct_ir::hir::{BinaryOp, Builtin, UnaryOp};
use vct_ir::support::table::Span;
use vct_ir::traits::Trait;

const NO_NAME: Span = Span { start: 0, len: 0 };

pub(super) struct Edit<'a> {
    pub tables: &'a Tables,
    pub body: &'a mut Body,
    /// What new nodes are given.
    pub position: Position,
}

impl Edit<'_> {
    pub fn node(&mut self, view: View<'_>, ty: TypeId) -> NodeId {
        self.body.push(view, ty, self.position)
    }

    pub fn statement(&mut self, view: View<'_>) -> NodeId {
        self.node(view, TypeId::UNIT)
    }

    pub fn block(&mut self, statements: &[NodeId]) -> NodeId {
        self.statement(View::Block(statements))
    }

    pub fn new_local(&mut self, ty: TypeId, kind: LocalKind) -> LocalId {
        self.body.locals.push(LocalRow::new(NO_NAME, ty, kind))
    }

    pub fn new_label(&mut self) -> LabelId {
        self.body.labels.push(LabelRow { name: NO_NAME, address_uses: 0, is_addressable: 0 })
    }

    pub fn local(&mut self, local: LocalId) -> NodeId {
        self.node(View::Local(local), self.body.locals[local].ty)
    }

    pub fn literal(&mut self, ty: TypeId, bits: impl Into<u128>) -> NodeId {
        self.node(View::Literal(bits.into()), ty)
    }

    pub fn declare(&mut self, local: LocalId, value: NodeId) -> NodeId {
        self.statement(View::Declare { local, value: Some(value) })
    }

    pub fn assign(&mut self, local: LocalId, value: NodeId) -> NodeId {
        let place = self.local(local);
        self.statement(View::Assign { place, value })
    }

    pub fn give(&mut self, ty: TypeId, bits: impl Into<u128>) -> NodeId {
        let value = self.literal(ty, bits);
        self.statement(View::Return(Some(value)))
    }

    pub fn when(&mut self, condition: NodeId, statements: &[NodeId]) -> NodeId {
        let then = self.block(statements);
        self.statement(View::If { condition, then, otherwise: None })
    }

    pub fn not(&mut self, condition: NodeId) -> NodeId {
        self.node(View::Unary(UnaryOp::Not, condition), TypeId::BOOL)
    }

    pub fn compare(&mut self, op: BinaryOp, local: LocalId, bits: u32) -> NodeId {
        let (left, right) = (self.local(local), self.literal(self.body.locals[local].ty, bits));
        self.node(View::Binary(op, left, right), TypeId::BOOL)
    }

    /// The `ty` that is so many bytes into a frame.
    pub fn field(&mut self, frame: LocalId, offset: u64, ty: TypeId) -> NodeId {
        let address = self.field_address(frame, offset, ty);
        self.node(View::Unary(UnaryOp::Dereference, address), ty)
    }

    pub fn field_address(&mut self, frame: LocalId, offset: u64, ty: TypeId) -> NodeId {
        let arguments = [self.local(frame), self.literal(TypeId::U64, offset)];
        let address = self.node(View::Builtin(Builtin::Offset, &arguments), TypeId::PTR);
        self.node(View::Cast(address), self.tables.types.pointer(ty))
    }

    pub fn annotate(&mut self, node: NodeId, added: impl Into<Trait>) -> NodeId {
        let added = self.tables.traits.encode(&self.tables.names, &[added.into()]);
        self.body.traits.set(node, self.tables.traits.merge(self.body.traits_of(node), added));
        node
    }

    pub fn children(&self, node: NodeId) -> Vec<NodeId> {
        let mut children = Vec::new();
        self.body.view(node).for_each_child(|child| children.push(child));
        children
    }
}
