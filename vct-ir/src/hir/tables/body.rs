//! The nodes of one function body or one initialiser.
//!
//! A node is sixteen bytes: a tag, a type and two operands, with longer operand lists in a pool. [`Body::view`]
//! decodes one and [`Body::push`] encodes one, so nothing else knows the encoding. Rows never move. A row that
//! cannot be reached from the root means nothing.

use bytemuck::{Pod, Zeroable};

use super::{ItemId, SparseColumn, TraitSetId, TypeId, TypeKind, Types, View};
use crate::diag::source::Position;
use crate::hir::{BinaryOp, Builtin, Ordering, UnaryOp};
use crate::support::arena::Arena;
use crate::support::table::{Column, List, Span};

crate::id! {
    pub struct NodeId;
    pub struct LocalId;
    pub struct LabelId;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct NodeHead {
    tag: u16,
    /// An operator, a built-in or an ordering.
    detail: u16,
}

impl NodeHead {
    #[inline(always)]
    fn is_one_of<const N: usize>(self, tags: [Tag; N]) -> bool {
        tags.iter().fold(false, |found, &tag| found | (self.tag == tag as u16))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Contiguous)]
#[repr(u32)]
pub enum LocalKind {
    Parameter,
    /// A `let`, a `for` counter or the message of a `catch`.
    Let,
    Var,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LocalRow {
    /// In [`Body::text`]. It may be empty, and need not be unique.
    pub name: Span,
    pub ty: TypeId,
    kind: u32,
    /// How often `&` is applied to it or to a part of it, other than in a lifetime marker.
    pub address_uses: u32,
}

impl LocalRow {
    pub fn new(name: Span, ty: TypeId, kind: LocalKind) -> LocalRow {
        LocalRow { name, ty, kind: kind as u32, address_uses: 0 }
    }

    #[inline]
    pub fn kind(&self) -> LocalKind {
        bytemuck::Contiguous::from_integer(self.kind).expect("written by `new`")
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LabelRow {
    /// In [`Body::text`]. It may be empty, and need not be unique.
    pub name: Span,
    /// How often its address is taken, in this body or in a static of this function.
    pub address_uses: u32,
    /// One if it is on a statement outside any block expression, and otherwise zero.
    pub is_addressable: u32,
}

/// Expressions come first, and statements last.
#[derive(Clone, Copy, bytemuck::Contiguous)]
#[repr(u16)]
#[rustfmt::skip]
enum Tag {
    Literal, WideLiteral, Text, Local, Item, LabelAddress, Unary, Binary, Conditional, Cast, Field, Index, Call,
    Elements, Record, Builtin, BlockValue, TypeArgument, Ordering, Declare, Evaluate, Assign, Block,
    Labeled, If, While, For, Switch, Break, Continue, Goto, GotoIndirect, Return, Defer, Try, Panic, Unreachable,
}

#[derive(Clone)]
pub struct Body {
    heads: Column<NodeId, NodeHead>,
    operands: Column<NodeId, [u32; 2]>,
    pub types: Column<NodeId, TypeId>,
    pub positions: Column<NodeId, Position>,
    pub traits: SparseColumn<NodeId, TraitSetId>,
    pool: List<u32>,
    /// The bytes of strings and of the names of locals and labels.
    pub text: List<u8>,
    /// A function's parameters come first.
    pub locals: Column<LocalId, LocalRow>,
    pub labels: Column<LabelId, LabelRow>,
    /// The first statement of each stretch that control cannot reach.
    pub unreachable: List<NodeId>,
    /// A function's block, or an initialiser's expression.
    pub root: NodeId,
}

impl Body {
    pub fn new(arena: &Arena) -> Body {
        Body {
            heads: Column::new(arena),
            operands: Column::new(arena),
            types: Column::new(arena),
            positions: Column::new(arena),
            traits: SparseColumn::new(arena),
            pool: List::new(arena),
            text: List::new(arena),
            locals: Column::new(arena),
            labels: Column::new(arena),
            unreachable: List::new(arena),
            root: NodeId::NONE,
        }
    }

    pub fn clear(&mut self) {
        self.heads.clear();
        self.operands.clear();
        self.types.clear();
        self.positions.clear();
        self.traits.clear();
        self.pool.clear();
        self.text.clear();
        self.locals.clear();
        self.labels.clear();
        self.unreachable.clear();
        self.root = NodeId::NONE;
    }

    pub fn node_count(&self) -> usize {
        self.heads.len()
    }

    /// The type of every node and then of every local, with repeats.
    pub fn mentioned_types(&self) -> impl Iterator<Item = TypeId> {
        self.types.rows().iter().copied().chain(self.locals.rows().iter().map(|local| local.ty))
    }

    #[inline]
    pub fn traits_of(&self, node: NodeId) -> TraitSetId {
        self.traits.get(node).unwrap_or(TraitSetId::EMPTY)
    }

    #[inline]
    pub fn is_expression(&self, node: NodeId) -> bool {
        self.heads[node].tag <= Tag::BlockValue as u16
    }

    #[inline]
    pub fn is_statement(&self, node: NodeId) -> bool {
        self.heads[node].tag >= Tag::Declare as u16
    }

    /// The view of a narrow literal or a local. Half of all nodes are one, and this takes no jump through a table.
    #[inline(always)]
    pub fn leaf(&self, node: NodeId) -> Option<View<'_>> {
        match (self.heads[node].tag, self.operands[node]) {
            (tag, [local, _]) if tag == Tag::Local as u16 => Some(View::Local(LocalId(local))),
            (tag, bits) if tag == Tag::Literal as u16 => Some(View::Literal(bytemuck::cast::<_, u64>(bits).into())),
            _ => None,
        }
    }

    /// Every call, whether or not the root leads to it.
    pub fn calls(&self) -> impl Iterator<Item = NodeId> {
        self.with_head(|head| head.is_one_of([Tag::Call]))
    }

    /// Every use of one of `builtins`, whether or not the root leads to it.
    pub fn uses_of<const N: usize>(&self, builtins: [Builtin; N]) -> impl Iterator<Item = NodeId> {
        let details = builtins.map(|builtin| builtin as u16);
        self.with_head(move |head| head.is_one_of([Tag::Builtin]) & details.contains(&head.detail))
    }

    /// Every `let` and `var`, whether or not the root leads to it.
    pub fn declarations(&self) -> impl Iterator<Item = NodeId> {
        self.with_head(|head| head.is_one_of([Tag::Declare]))
    }

    /// Every `if`, `while` and `switch`, whether or not the root leads to it.
    pub fn branches(&self) -> impl Iterator<Item = NodeId> {
        self.with_head(|head| head.is_one_of([Tag::If, Tag::While, Tag::Switch]))
    }

    /// Every `?:`, `&&` and `||`, whether or not the root leads to it.
    pub fn lazy_operations(&self) -> impl Iterator<Item = NodeId> {
        let is_lazy = |detail| (detail == BinaryOp::And as u16) | (detail == BinaryOp::Or as u16);
        self.with_head(move |head| {
            head.is_one_of([Tag::Conditional]) | head.is_one_of([Tag::Binary]) & is_lazy(head.detail)
        })
    }

    fn with_head(&self, is_wanted: impl Fn(NodeHead) -> bool) -> impl Iterator<Item = NodeId> {
        self.heads.ids().zip(self.heads.rows()).filter(move |(_, head)| is_wanted(**head)).map(|(node, _)| node)
    }

    /// The value of an integer literal that is not negative.
    #[inline]
    pub fn natural(&self, types: &Types, node: NodeId) -> Option<u128> {
        match (self.view_inlined(node), types.kind(self.types[node])) {
            (View::Literal(value), TypeKind::Integer { signed, bits }) if !signed || value >> (bits - 1) == 0 => {
                Some(value)
            }
            _ => None,
        }
    }

    /// The name of a local or a label.
    pub fn name(&self, name: Span) -> &str {
        std::str::from_utf8(&self.text[name.range()]).expect("names are stored from `str`s")
    }

    /// Adds a node without checking it.
    #[inline(always)]
    pub fn push(&mut self, view: View<'_>, ty: TypeId, position: Position) -> NodeId {
        let (head, operands) = self.encode(view);
        self.operands.push(operands);
        self.types.push(ty);
        self.positions.push(position);
        self.heads.push(head)
    }

    /// Makes `node` something else, keeping its type, position and traits.
    pub fn replace(&mut self, node: NodeId, view: View<'_>) {
        (self.heads[node], self.operands[node]) = self.encode(view);
    }

    /// Makes `node` the same as `other`, children and all.
    pub fn overwrite(&mut self, node: NodeId, other: NodeId) {
        (self.heads[node], self.operands[node]) = (self.heads[other], self.operands[other]);
        (self.types[node], self.positions[node]) = (self.types[other], self.positions[other]);
        if let Some(traits) = self.traits.get(other).or(self.traits.get(node).map(|_| TraitSetId::EMPTY)) {
            self.traits.set(node, traits);
        }
    }

    #[inline(always)]
    fn encode(&mut self, view: View<'_>) -> (NodeHead, [u32; 2]) {
        let node = |node: Option<NodeId>| node.unwrap_or(NodeId::NONE).0;
        let label = |label: Option<LabelId>| label.unwrap_or(LabelId::NONE).0;
        let mut pooled = |fixed: &[u32], list: &[u32]| {
            [self.pool.extend_from_slice(fixed).start, self.pool.extend_from_slice(list).len]
        };
        let (tag, detail, operands) = match view {
            View::Literal(bits) => match u64::try_from(bits) {
                Ok(narrow) => (Tag::Literal, 0, bytemuck::cast(narrow)),
                Err(_) => (Tag::WideLiteral, 0, pooled(&bytemuck::cast::<u128, [u32; 4]>(bits), &[])),
            },
            View::Text(bytes) => (Tag::Text, 0, bytemuck::cast(self.text.extend_from_slice(bytes))),
            View::Local(local) => (Tag::Local, 0, [local.0, 0]),
            View::Item(item) => (Tag::Item, 0, [item.word(), 0]),
            View::LabelAddress(target) => (Tag::LabelAddress, 0, [target.0, 0]),
            View::Unary(op, operand) => (Tag::Unary, op as u16, [operand.0, 0]),
            View::Binary(op, left, right) => (Tag::Binary, op as u16, [left.0, right.0]),
            View::Conditional { condition, then, otherwise } => {
                (Tag::Conditional, 0, pooled(&[condition.0, then.0, otherwise.0], &[]))
            }
            View::Cast(operand) => (Tag::Cast, 0, [operand.0, 0]),
            View::Field { base, field } => (Tag::Field, 0, [base.0, field]),
            View::Index { base, index } => (Tag::Index, 0, [base.0, index.0]),
            View::Call { callee, arguments } => (Tag::Call, 0, pooled(&[callee.0], bytemuck::cast_slice(arguments))),
            View::Elements(elements) => (Tag::Elements, 0, pooled(&[], bytemuck::cast_slice(elements))),
            View::Record(fields) => (Tag::Record, 0, pooled(&[], bytemuck::cast_slice(fields))),
            View::Builtin(builtin, arguments) => {
                (Tag::Builtin, builtin as u16, pooled(&[], bytemuck::cast_slice(arguments)))
            }
            View::TypeArgument => (Tag::TypeArgument, 0, [0, 0]),
            View::Ordering(ordering) => (Tag::Ordering, ordering as u16, [0, 0]),
            View::BlockValue { label, body } => (Tag::BlockValue, 0, [label.0, body.0]),
            View::Declare { local, value } => (Tag::Declare, 0, [local.0, node(value)]),
            View::Evaluate(value) => (Tag::Evaluate, 0, [value.0, 0]),
            View::Assign { place, value } => (Tag::Assign, 0, [place.0, value.0]),
            View::Block(statements) => (Tag::Block, 0, pooled(&[], bytemuck::cast_slice(statements))),
            View::Labeled { label, statement } => (Tag::Labeled, 0, [label.0, statement.0]),
            View::If { condition, then, otherwise } => {
                (Tag::If, 0, pooled(&[condition.0, then.0, node(otherwise)], &[]))
            }
            View::While { condition, body, step } => (Tag::While, 0, pooled(&[condition.0, body.0, node(step)], &[])),
            View::For { counter, low, high, body } => (Tag::For, 0, pooled(&[counter.0, low.0, high.0, body.0], &[])),
            View::Switch { value, patterns, default } => {
                (Tag::Switch, 0, pooled(&[value.0, node(default)], bytemuck::cast_slice(patterns)))
            }
            View::Break { label: target, value } => (Tag::Break, 0, [label(target), node(value)]),
            View::Continue(target) => (Tag::Continue, 0, [label(target), 0]),
            View::Goto(target) => (Tag::Goto, 0, [target.0, 0]),
            View::GotoIndirect(address) => (Tag::GotoIndirect, 0, [address.0, 0]),
            View::Return(value) => (Tag::Return, 0, [node(value), 0]),
            View::Defer(block) => (Tag::Defer, 0, [block.0, 0]),
            View::Try { body, message, handler } => (Tag::Try, 0, pooled(&[body.0, message.0, handler.0], &[])),
            View::Panic(message) => (Tag::Panic, 0, [message.0, 0]),
            View::Unreachable => (Tag::Unreachable, 0, [0, 0]),
        };
        (NodeHead { tag: tag as u16, detail }, operands)
    }

    #[inline(never)]
    pub fn view(&self, node: NodeId) -> View<'_> {
        self.view_inlined(node)
    }

    /// For the walks that every node goes through. The caller's `match` fuses with this one, for up to 2 kB of code.
    #[inline(always)]
    pub fn view_inlined(&self, node: NodeId) -> View<'_> {
        let (head, [first, second]) = (self.heads[node], self.operands[node]);
        let detail = usize::from(head.detail);
        let word = |index: usize| self.pool[first as usize + index];
        let child = |index: usize| NodeId(word(index));
        let list = |fixed: usize| &self.pool[first as usize + fixed..][..second as usize];
        match bytemuck::Contiguous::from_integer(head.tag).expect("written by `encode`") {
            Tag::Literal => View::Literal(bytemuck::cast::<_, u64>([first, second]).into()),
            Tag::WideLiteral => View::Literal(bytemuck::cast([word(0), word(1), word(2), word(3)])),
            Tag::Text => View::Text(&self.text[Span { start: first, len: second }.range()]),
            Tag::Local => View::Local(LocalId(first)),
            Tag::Item => View::Item(ItemId::from_word(first)),
            Tag::LabelAddress => View::LabelAddress(LabelId(first)),
            Tag::Unary => View::Unary(UnaryOp::ALL[detail], NodeId(first)),
            Tag::Binary => View::Binary(BinaryOp::ALL[detail], NodeId(first), NodeId(second)),
            Tag::Conditional => View::Conditional { condition: child(0), then: child(1), otherwise: child(2) },
            Tag::Cast => View::Cast(NodeId(first)),
            Tag::Field => View::Field { base: NodeId(first), field: second },
            Tag::Index => View::Index { base: NodeId(first), index: NodeId(second) },
            Tag::Call => View::Call { callee: child(0), arguments: bytemuck::cast_slice(list(1)) },
            Tag::Elements => View::Elements(bytemuck::cast_slice(list(0))),
            Tag::Record => View::Record(bytemuck::cast_slice(list(0))),
            Tag::Builtin => View::Builtin(Builtin::ALL[detail], bytemuck::cast_slice(list(0))),
            Tag::TypeArgument => View::TypeArgument,
            Tag::Ordering => View::Ordering(Ordering::ALL[detail]),
            Tag::BlockValue => View::BlockValue { label: LabelId(first), body: NodeId(second) },
            Tag::Declare => View::Declare { local: LocalId(first), value: NodeId(second).some() },
            Tag::Evaluate => View::Evaluate(NodeId(first)),
            Tag::Assign => View::Assign { place: NodeId(first), value: NodeId(second) },
            Tag::Block => View::Block(bytemuck::cast_slice(list(0))),
            Tag::Labeled => View::Labeled { label: LabelId(first), statement: NodeId(second) },
            Tag::If => View::If { condition: child(0), then: child(1), otherwise: child(2).some() },
            Tag::While => View::While { condition: child(0), body: child(1), step: child(2).some() },
            Tag::For => View::For { counter: LocalId(word(0)), low: child(1), high: child(2), body: child(3) },
            Tag::Switch => {
                View::Switch { value: child(0), patterns: bytemuck::cast_slice(list(2)), default: child(1).some() }
            }
            Tag::Break => View::Break { label: LabelId(first).some(), value: NodeId(second).some() },
            Tag::Continue => View::Continue(LabelId(first).some()),
            Tag::Goto => View::Goto(LabelId(first)),
            Tag::GotoIndirect => View::GotoIndirect(NodeId(first)),
            Tag::Return => View::Return(NodeId(first).some()),
            Tag::Defer => View::Defer(NodeId(first)),
            Tag::Try => View::Try { body: child(0), message: LocalId(word(1)), handler: child(2) },
            Tag::Panic => View::Panic(NodeId(first)),
            Tag::Unreachable => View::Unreachable,
        }
    }
}
