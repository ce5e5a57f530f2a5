//! The syntax of one file, as flat tables whose rows refer to each other by index.

use std::borrow::Cow;
use std::ops::Index;

use super::number::Number;
use crate::hir::tables::TypeId;
use crate::hir::{BinaryOp, Builtin, ItemKind, TypeClass, UnaryOp};
use crate::support::table::{Id, Span};

crate::id! {
    pub(super) struct SyntaxId;
    /// An item, in the order written.
    pub(super) struct ItemIndex;
    /// One declaration of a parameter or a variable.
    pub(super) struct Slot;
    /// A name. Equal names have equal symbols.
    pub(super) struct Symbol;
    pub(super) struct NumberId;
    pub(super) struct TextId;
}

/// What a name means because of the blocks around it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Binding {
    Free,
    Local(Slot),
    Static(ItemIndex),
}

/// How far an expression decides its own type. Of two operands, the firmer one gives its type to the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Firmness {
    Null,
    Integer,
    Float,
    /// An array literal, or a tuple with an element that is not typed.
    Aggregate,
    Typed,
}

/// A [`Span`] is a list of rows, and a row that may be left out is `NONE` when it is.
#[derive(Clone, Copy, Debug)]
#[rustfmt::skip]
pub(super) enum Syntax {
    /// A name that is not looked up in any scope: a field, an ordering, or a later segment of a path.
    Word(Symbol),
    /// A type or a value.
    Name(Symbol, Binding),
    /// A type or a value, named by a word and then words and type arguments.
    Path(Span),
    TypeArguments(Span),
    TypeParameter(Symbol, TypeClass),
    Trait { name: Symbol, arguments: Span },
    /// A `loc` trait in its usual form. `file` is a part of the source.
    Location { file: Span, line: u32, column: u32 },
    /// An expression or a statement with traits.
    Annotated { traits: Span, subject: SyntaxId },
    /// A field, a parameter or a result. `name` may be `NONE`.
    Member { traits: Span, name: Symbol, ty: SyntaxId },

    Primitive(TypeId),
    PointerType { to: SyntaxId, is_const: bool },
    ArrayType { length: SyntaxId, element: SyntaxId },
    VectorType { lanes: NumberId, element: SyntaxId },
    TupleType(Span),
    /// A function type, or the signature of a function.
    Signature { traits: Span, parameters: Span, result: SyntaxId, is_variadic: bool },

    Number { number: NumberId, is_negative: bool },
    Text(TextId),
    Boolean(bool),
    Null,
    LabelAddress(Symbol),
    Unary(UnaryOp, SyntaxId),
    Comptime(SyntaxId),
    Binary(BinaryOp, SyntaxId, SyntaxId),
    Conditional { condition: SyntaxId, then: SyntaxId, otherwise: SyntaxId },
    Cast { operand: SyntaxId, ty: SyntaxId },
    /// `field` is a word or a number.
    Field { base: SyntaxId, field: SyntaxId },
    Index { base: SyntaxId, index: SyntaxId },
    Call { callee: SyntaxId, arguments: Span },
    Array(Span),
    Tuple(Span),
    Record { ty: SyntaxId, fields: Span },
    FieldValue { field: SyntaxId, value: SyntaxId },
    Builtin(Builtin, Span),
    UnknownBuiltin(Symbol),
    BlockValue { label: Symbol, ty: SyntaxId, body: SyntaxId },

    Declare { slot: Slot, is_var: bool, ty: SyntaxId, value: SyntaxId },
    /// Where a function's constant or global is written.
    Static,
    Evaluate(SyntaxId),
    Assign { place: SyntaxId, value: SyntaxId },
    Block(Span),
    Labeled(Symbol, SyntaxId),
    If { condition: SyntaxId, then: SyntaxId, otherwise: SyntaxId },
    While { condition: SyntaxId, body: SyntaxId, step: SyntaxId },
    For { counter: Slot, ty: SyntaxId, low: SyntaxId, high: SyntaxId, body: SyntaxId },
    Switch { value: SyntaxId, cases: Span, default: SyntaxId },
    Case { patterns: Span, body: SyntaxId },
    Range { low: SyntaxId, high: SyntaxId },
    Break { label: Symbol, value: SyntaxId },
    Continue(Symbol),
    Goto(Symbol),
    GotoIndirect(SyntaxId),
    Return(SyntaxId),
    Defer(SyntaxId),
    Try { body: SyntaxId, message: Slot, handler: SyntaxId },
    Panic(SyntaxId),
    Unreachable,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub syntax: Syntax,
    /// The byte that an error about the row points to.
    pub offset: u32,
    pub firmness: Firmness,
}

#[derive(Clone, Copy)]
pub(super) struct ItemRow {
    pub kind: ItemKind,
    pub name: Symbol,
    pub offset: u32,
    pub parent: ItemIndex,
    /// The items inside it are those after it and before this one.
    pub end: ItemIndex,
    pub traits: Span,
    pub is_pub: bool,
    pub is_extern: bool,
    pub type_parameters: Span,
    /// A value's type, an enum's base or a function's signature.
    pub ty: SyntaxId,
    /// An initialiser, or a function's block.
    pub value: SyntaxId,
    /// `None` unless it is a record with braces.
    pub fields: Option<Span>,
    /// The slots of a function's parameters follow each other from here.
    pub first_parameter: Slot,
}

pub(super) struct Tree<'source> {
    pub source: &'source str,
    pub module_name: Symbol,
    /// With their offsets.
    pub imports: Vec<(Symbol, u32)>,
    pub rows: Vec<Row>,
    pub lists: Vec<SyntaxId>,
    pub items: Vec<ItemRow>,
    /// The name of each slot.
    pub slots: Vec<Symbol>,
    /// The names that are declared a second time in one block, with their offsets.
    pub redeclarations: Vec<(Symbol, u32)>,
    pub symbols: Vec<Cow<'source, str>>,
    pub numbers: Vec<Number<'source>>,
    pub texts: Vec<Cow<'source, [u8]>>,
}

impl<'source> Tree<'source> {
    pub fn with_room_for(source: &'source str) -> Self {
        let rows = (source.len() / 5).min(1 << 16);
        Tree {
            source,
            module_name: Symbol::NONE,
            imports: Vec::new(),
            rows: Vec::with_capacity(rows),
            lists: Vec::with_capacity(rows / 2),
            items: Vec::new(),
            slots: Vec::new(),
            redeclarations: Vec::new(),
            symbols: Vec::with_capacity(rows / 8),
            numbers: Vec::with_capacity(rows / 8),
            texts: Vec::new(),
        }
    }

    pub fn list(&self, list: Span) -> &[SyntaxId] {
        &self.lists[list.range()]
    }

    /// `NONE` is the empty name.
    pub fn spelling(&self, symbol: Symbol) -> &str {
        symbol.some().map_or("", |symbol| &self.symbols[symbol.index()])
    }

    /// The row beneath any traits and `comptime`s.
    pub fn bare(&self, mut row: SyntaxId) -> SyntaxId {
        while let Syntax::Annotated { subject, .. } | Syntax::Comptime(subject) = self[row].syntax {
            row = subject;
        }
        row
    }
}

impl Index<SyntaxId> for Tree<'_> {
    type Output = Row;

    fn index(&self, row: SyntaxId) -> &Row {
        &self.rows[row.index()]
    }
}

impl Index<ItemIndex> for Tree<'_> {
    type Output = ItemRow;

    fn index(&self, item: ItemIndex) -> &ItemRow {
        &self.items[item.index()]
    }
}

impl<'source> Index<NumberId> for Tree<'source> {
    type Output = Number<'source>;

    fn index(&self, number: NumberId) -> &Number<'source> {
        &self.numbers[number.index()]
    }
}

impl Syntax {
    pub fn is_statement(self) -> bool {
        use Syntax::*;
        matches!(self, Declare { .. } | Static | Evaluate(_) | Assign { .. } | Block(_) | Labeled(..) | If { .. })
            || matches!(self, While { .. } | For { .. } | Switch { .. } | Break { .. } | Continue(_) | Goto(_))
            || matches!(self, GotoIndirect(_) | Return(_) | Defer(_) | Try { .. } | Panic(_) | Unreachable)
    }
}
