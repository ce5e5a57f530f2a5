//! Adds functions to a snapshot, which the public builder cannot. Nothing here checks types.

use std::cell::RefCell;

use vct_ir::diag::source::Position;
use vct_ir::hir::tables::{
    Body, Contents, Definition, ItemHead, ItemId, LocalId, LocalKind, LocalRow, NodeId, Reference, Snapshot, Tables,
    TraitSetId, TypeId, TypeKind, Uses, View,
};
use vct_ir::hir::{BinaryOp, Builtin, ItemKind, UnaryOp};
use vct_ir::support::table::{Id, List, Span};
use vct_ir::traits::{Trait, TraitKind};

/// A private item with no position.
pub(crate) fn head(tables: &Tables, kind: ItemKind, name: &str, ty: TypeId, traits: &[TraitKind]) -> ItemHead {
    let traits: Vec<Trait> = traits.iter().map(|&kind| kind.into()).collect();
    ItemHead {
        traits: tables.traits.encode(&tables.names, &traits),
        ..ItemHead::new(kind, tables.names.intern(name), ty)
    }
}

/// A function that lets no panic out. `types` are its result and then its parameters.
pub(crate) fn function_head(tables: &Tables, name: &str, types: &[TypeId], is_variadic: bool) -> ItemHead {
    let members = tables.types.list(types.iter().copied());
    let ty = tables.types.intern(TypeKind::Function { members, is_variadic, no_panic: true, hir_abi: false });
    ItemHead { signature: members, ..head(tables, ItemKind::Function, name, ty, &[TraitKind::NoPanic]) }
}

/// One body. Its methods take `&self`, so that calls of them nest as the code does.
pub(crate) struct Writer<'a> {
    module: &'a Snapshot<'a>,
    definition: RefCell<Definition>,
}

/// Adds a function, whose statements `write` gives.
pub(crate) fn add_function(
    module: &mut Snapshot<'_>,
    head: ItemHead,
    write: impl FnOnce(&Writer<'_>) -> Vec<NodeId>,
) -> ItemId {
    let arena = &module.tables.arena;
    let mut body = Body::new(arena);
    for parameter in &module.tables.types.members(head.signature)[1..] {
        body.locals.push(LocalRow::new(Span { start: 0, len: 0 }, parameter.ty, LocalKind::Parameter));
    }
    let definition = Definition { body, references: List::new(arena), contents: Contents::empty() }.into();
    let writer = Writer { module, definition };
    let root = writer.block(&write(&writer));
    let mut definition = writer.definition.into_inner();
    definition.body.root = root;
    module.add(head, Some(definition))
}

impl Writer<'_> {
    fn node(&self, view: View<'_>, ty: TypeId) -> NodeId {
        self.definition.borrow_mut().body.push(view, ty, Position::NONE)
    }

    fn statement(&self, view: View<'_>) -> NodeId {
        self.node(view, TypeId::UNIT)
    }

    fn type_of(&self, node: NodeId) -> TypeId {
        self.definition.borrow().body.types[node]
    }

    pub fn new_local(&self, ty: TypeId) -> LocalId {
        self.definition.borrow_mut().body.locals.push(LocalRow::new(Span { start: 0, len: 0 }, ty, LocalKind::Let))
    }

    pub fn local(&self, local: LocalId) -> NodeId {
        let ty = self.definition.borrow().body.locals[local].ty;
        self.node(View::Local(local), ty)
    }

    pub fn parameter(&self, index: usize) -> NodeId {
        self.local(LocalId::new(index))
    }

    pub fn literal(&self, ty: TypeId, bits: u64) -> NodeId {
        self.node(View::Literal(bits.into()), ty)
    }

    pub fn null(&self) -> NodeId {
        self.literal(TypeId::PTR, 0)
    }

    pub fn text(&self, text: &str) -> NodeId {
        self.node(View::Text(text.as_bytes()), TypeId::STR)
    }

    fn item(&self, item: ItemId, uses: Uses) -> NodeId {
        self.definition.borrow_mut().references.push(Reference { item, uses, count: 1 });
        self.node(View::Item(item), self.module.head(item).ty)
    }

    pub fn global(&self, global: ItemId) -> NodeId {
        self.item(global, Uses::READ | Uses::WRITTEN)
    }

    pub fn address(&self, global: ItemId) -> NodeId {
        self.node(View::Unary(UnaryOp::AddressOf, self.item(global, Uses::ADDRESSED)), TypeId::PTR)
    }

    pub fn moved(&self, pointer: NodeId, bytes: NodeId) -> NodeId {
        self.node(View::Builtin(Builtin::Offset, &[pointer, bytes]), TypeId::PTR)
    }

    pub fn offset(&self, pointer: NodeId, bytes: u64) -> NodeId {
        self.moved(pointer, self.literal(TypeId::U64, bytes))
    }

    /// The `ty` that is so many bytes past a pointer.
    pub fn place(&self, pointer: NodeId, bytes: u64, ty: TypeId) -> NodeId {
        self.node(View::Unary(UnaryOp::Dereference, self.offset(pointer, bytes)), ty)
    }

    pub fn unaligned(&self, place: NodeId) -> NodeId {
        let tables = self.module.tables;
        let traits: TraitSetId = tables.traits.encode(&tables.names, &[Trait::new(TraitKind::Align).integer(1)]);
        self.definition.borrow_mut().body.traits.set(place, traits);
        place
    }

    pub fn cast(&self, value: NodeId, ty: TypeId) -> NodeId {
        self.node(View::Cast(value), ty)
    }

    pub fn binary(&self, op: BinaryOp, left: NodeId, right: NodeId) -> NodeId {
        self.node(View::Binary(op, left, right), self.type_of(left))
    }

    pub fn is_zero(&self, value: NodeId) -> NodeId {
        self.node(View::Binary(BinaryOp::Equal, value, self.literal(self.type_of(value), 0)), TypeId::BOOL)
    }

    pub fn is_negative(&self, value: NodeId) -> NodeId {
        self.node(View::Binary(BinaryOp::Less, value, self.literal(self.type_of(value), 0)), TypeId::BOOL)
    }

    pub fn call(&self, function: ItemId, arguments: &[NodeId]) -> NodeId {
        let result = self.module.tables.types.members(self.module.head(function).signature)[0].ty;
        self.node(View::Call { callee: self.item(function, Uses::CALLED), arguments }, result)
    }

    /// A call as a statement.
    pub fn run(&self, function: ItemId, arguments: &[NodeId]) -> NodeId {
        self.statement(View::Evaluate(self.call(function, arguments)))
    }

    pub fn copy(&self, to: NodeId, from: NodeId, bytes: u64) -> NodeId {
        let copy = self.statement(View::Builtin(Builtin::Memcpy, &[to, from, self.literal(TypeId::U64, bytes)]));
        self.statement(View::Evaluate(copy))
    }

    pub fn bind(&self, local: LocalId, value: NodeId) -> NodeId {
        self.statement(View::Declare { local, value: Some(value) })
    }

    pub fn assign(&self, place: NodeId, value: NodeId) -> NodeId {
        self.statement(View::Assign { place, value })
    }

    pub fn give(&self, value: impl Into<Option<NodeId>>) -> NodeId {
        self.statement(View::Return(value.into()))
    }

    pub fn block(&self, statements: &[NodeId]) -> NodeId {
        self.statement(View::Block(statements))
    }

    pub fn when(&self, condition: NodeId, statements: &[NodeId]) -> NodeId {
        self.statement(View::If { condition, then: self.block(statements), otherwise: None })
    }

    /// `recover` is given the panic's message.
    pub fn attempt(&self, statements: &[NodeId], recover: impl FnOnce(NodeId) -> Vec<NodeId>) -> NodeId {
        self.definition.borrow_mut().contents |= Contents::TRY;
        let message = self.new_local(TypeId::STR);
        let handler = self.block(&recover(self.local(message)));
        self.statement(View::Try { body: self.block(statements), message, handler })
    }
}
