//! The state of one thread, and the values that operands stand for.
//!
//! A [`Value`] becomes a node only when it is used, with the signedness that the use needs, so that a literal or a
//! value that already has it takes no cast.

use rustc_hash::FxHashMap;

use super::attributes::Prototype;
use super::cursor::{Cursor, Parsed};
use super::declare::{FunctionId, Initialiser, Job, Unit};
use super::function::Body;
use super::memory::Access;
use super::metadata::AliasTypes;
use super::types::{Kind, Sign, Ty, Types};
use crate::config::Config;
use crate::hir::{BinaryOp, Builder, Builtin, Item, Local, Node, TraitSet, Type, UnaryOp};
use crate::support::timing::Stage;
use crate::traits::{Trait, TraitKind};

#[derive(Clone, Copy)]
pub(super) enum Source {
    Local(Local),
    /// The address of a variable, and the type that can be read from it or assigned to it directly.
    Variable(Local, Ty),
    Global(Item),
    Function(FunctionId),
    /// The low and high bits of a scalar, or of every lane. For an aggregate they are zero.
    Literal([u64; 2]),
    Undefined,
    /// An expression, which can be used once.
    Node(Node),
}

#[derive(Clone, Copy)]
pub(super) struct Value {
    pub source: Source,
    pub ty: Ty,
    pub sign: Sign,
    /// What `llvm.expect` says that it nearly always is.
    pub expected: Option<i8>,
}

impl Value {
    #[inline]
    pub fn new(source: Source, ty: Ty) -> Value {
        Value { source, ty, sign: Sign::Signed, expected: None }
    }

    #[inline]
    pub fn of(node: Node, ty: Ty, sign: Sign) -> Value {
        Value { source: Source::Node(node), ty, sign, expected: None }
    }

    #[inline]
    pub fn literal(ty: Ty, bits: u128) -> Value {
        Value::new(Source::Literal([bits as u64, (bits >> 64) as u64]), ty)
    }

    /// A literal's value, read as signed.
    #[inline]
    pub fn constant(&self) -> Option<i128> {
        let Source::Literal([low, high]) = self.source else { return None };
        let spare = 128 - self.ty.lane_bits().max(1);
        Some((i128::from(high) << 64 | i128::from(low)) << spare >> spare)
    }
}

bitflags::bitflags! {
    /// The traits without arguments that go on nodes.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Notes: u16 {
        const NO_WRAP = 1;
        const IN_RANGE = 1 << 1;
        const EXACT = 1 << 2;
        const UNCHECKED = 1 << 3;
        const FAST_MATH = 1 << 4;
        const VOLATILE = 1 << 5;
        const UNINIT = 1 << 6;
        const LIKELY = 1 << 7;
        const UNLIKELY = 1 << 8;
    }
}

const NOTE_KINDS: [TraitKind; 9] = {
    use TraitKind::*;
    [NoWrap, InRange, Exact, Unchecked, FastMath, Volatile, Uninit, Likely, Unlikely]
};

/// Spares a thread the module's locks.
pub(super) struct Caches {
    notes: [TraitSet; 1 << NOTE_KINDS.len()],
    pub accesses: FxHashMap<Access, Option<TraitSet>>,
    pub alias_types: AliasTypes,
    pub function_types: FxHashMap<Prototype, Type>,
}

pub(super) struct Worker<'a> {
    unit: &'a Unit<'a>,
    types: Types<'a>,
    caches: Caches,
    body: Body<'a>,
}

impl<'a> Worker<'a> {
    pub fn new(unit: &'a Unit<'a>) -> Self {
        let caches = Caches {
            notes: [TraitSet::INVALID; 1 << NOTE_KINDS.len()],
            accesses: FxHashMap::default(),
            alias_types: AliasTypes::default(),
            function_types: FxHashMap::default(),
        };
        Worker { unit, types: unit.types.clone(), caches, body: Body::default() }
    }

    pub fn define(&mut self, job: &Job<'a>, config: &Config) {
        let outcome = match *job {
            Job::Body { function, text, length } => {
                let tables = self.unit.module.tables();
                let name = &tables.names[tables.items[self.unit.function(function).item.id()].name];
                crate::support::fault::on_function(config, Stage::Parse, name, || {
                    self.define_function(function, text, length)
                })
            }
            Job::Initialiser(ref initialiser) => {
                self.body.reset(None, 0);
                self.define_global(initialiser)
            }
        };
        outcome.unwrap_or_else(|fault| fault.report(self.unit.module));
    }

    fn define_function(&mut self, id: FunctionId, text: Cursor<'a>, length: usize) -> Parsed<()> {
        let function = self.unit.function(id);
        self.body.reset(Some(id), length);
        self.reader(function.item, text, true).function_body(function)?;
        function.statics.iter().try_for_each(|initialiser| self.define_global(initialiser))
    }

    fn define_global(&mut self, initialiser: &Initialiser<'a>) -> Parsed<()> {
        let mut reader = self.reader(initialiser.item, initialiser.text, false);
        let root = reader.initialiser(initialiser.ty)?;
        reader.build.finish(root);
        Ok(())
    }

    fn reader(&mut self, item: Item, text: Cursor<'a>, has_statements: bool) -> Reader<'a, '_> {
        let Worker { unit, types, caches, body } = self;
        let mut build = unit.module.builder(item);
        build.at(text.position());
        Reader { text, instruction: text.offset(), build, unit, types, caches, body, has_statements, depth: 0 }
    }
}

/// Reads one body or one initialiser.
pub(super) struct Reader<'a, 'w> {
    pub text: Cursor<'a>,
    /// The offset of the instruction being read.
    pub instruction: usize,
    pub build: Builder<'a>,
    pub unit: &'a Unit<'a>,
    pub types: &'w mut Types<'a>,
    pub caches: &'w mut Caches,
    pub body: &'w mut Body<'a>,
    pub has_statements: bool,
    depth: u32,
}

impl<'a> Reader<'a, '_> {
    /// The start of the instruction being read, to report a fault at.
    pub fn here(&self) -> Cursor<'a> {
        self.text.moved_to(self.instruction)
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        let result = self.text.nested(self.depth - 1, || read(self));
        self.depth -= 1;
        result
    }

    #[inline]
    pub fn value_type(&mut self) -> Parsed<Ty> {
        self.types.read_value_type(&mut self.text)
    }

    #[inline]
    pub fn operand(&mut self, ty: Ty) -> Parsed<Value> {
        if self.text.peek() == b'%' && self.has_statements {
            return self.local_operand(ty);
        }
        if matches!(ty, Ty { kind: Kind::Integer(_), lanes: 0 })
            && let Some(number) = self.text.short_number()
        {
            return Ok(Value::literal(ty, number.into()));
        }
        self.constant(ty)
    }

    /// Reads `i32 %x`.
    #[inline]
    pub fn typed_operand(&mut self) -> Parsed<Value> {
        let ty = self.value_type()?;
        self.operand(ty)
    }

    /// Reads `, i32 %x`.
    #[inline]
    pub fn next_operand(&mut self) -> Parsed<Value> {
        self.text.expect(b',')?;
        self.typed_operand()
    }

    /// Steps over a comma, unless what follows it is not an operand.
    #[inline]
    pub fn has_operand(&mut self) -> bool {
        let mut after = self.text;
        let has_operand = after.eat(b',') && !matches!(after.peek(), b'!' | b'a');
        if has_operand {
            self.text = after;
        }
        has_operand
    }

    #[inline]
    pub fn note(&mut self, node: Node, notes: Notes) -> Node {
        if notes.is_empty() {
            return node;
        }
        let set = &mut self.caches.notes[usize::from(notes.bits())];
        if !set.is_valid() {
            let kind = |note: Notes| Trait::new(NOTE_KINDS[note.bits().trailing_zeros() as usize]);
            *set = self.unit.module.traits(&notes.iter().map(kind).collect::<Vec<_>>());
        }
        self.build.annotate(node, *set)
    }

    /// A node of exactly the type [`Types::hir`] gives.
    #[inline]
    pub fn node(&mut self, value: Value, sign: Sign) -> Node {
        let node = match value.source {
            Source::Local(local) => self.build.local(local),
            Source::Node(node) => node,
            _ => return self.constant_node(value, sign),
        };
        if value.sign != sign && matches!(value.ty.kind, Kind::Integer(2..)) {
            return self.build.cast(node, self.types.hir(value.ty, sign));
        }
        node
    }

    fn constant_node(&mut self, value: Value, sign: Sign) -> Node {
        let ty = self.types.hir(value.ty, sign);
        if let (Source::Literal([low, _]), Ty { kind: Kind::Integer(2..=64), lanes: 0 }) = (value.source, value.ty) {
            return self.build.from_bits(ty, low.into());
        }
        match (value.source, value.constant()) {
            (Source::Undefined, _) => self.typed_builtin(Builtin::Undefined, ty, &[]),
            (_, Some(0)) if value.ty.is_aggregate() || value.ty.is_vector() => {
                self.typed_builtin(Builtin::Zero, ty, &[])
            }
            (_, Some(_)) if value.ty.is_vector() => {
                let lane = self.constant_node(Value { ty: value.ty.lane(), ..value }, sign);
                self.typed_builtin(Builtin::Splat, ty, &[lane])
            }
            (_, Some(bits)) if value.ty == Ty::BOOL => self.build.boolean(bits != 0),
            (_, Some(0)) if value.ty == Ty::POINTER => self.build.null(ty),
            (_, Some(bits)) => self.build.from_bits(ty, bits as u128),
            (_, None) => {
                let address = self.address(value);
                self.build.cast(address, ty)
            }
        }
    }

    /// A pointer, of whichever pointer type takes the fewest nodes.
    #[inline]
    pub fn address(&mut self, value: Value) -> Node {
        let place = match value.source {
            Source::Variable(variable, _) => {
                self.body.addressed.insert(variable);
                self.build.local(variable)
            }
            Source::Global(item) => self.build.item(item),
            Source::Function(function) => {
                let function = self.build.item(self.unit.function(function).item);
                return self.build.cast(function, self.unit.module.ptr_type());
            }
            _ => return self.node(value, Sign::Signed),
        };
        self.build.unary(UnaryOp::AddressOf, place)
    }

    /// A node for a place where any pointer converts to `ptr`.
    #[inline]
    pub fn convertible(&mut self, value: Value, sign: Sign) -> Node {
        if value.ty == Ty::POINTER { self.address(value) } else { self.node(value, sign) }
    }

    /// A node for arithmetic, in which `i1` is an integer.
    #[inline]
    pub fn number(&mut self, value: Value, sign: Sign) -> Node {
        let node = self.node(value, sign);
        if !value.ty.is_boolean() {
            return node;
        }
        let bit = self.build.cast(node, self.types.hir_number(value.ty, Sign::Unsigned));
        if sign == Sign::Signed { self.build.cast(bit, self.types.hir_number(value.ty, sign)) } else { bit }
    }

    /// The value of a node that arithmetic made.
    #[inline]
    pub fn number_value(&mut self, node: Node, ty: Ty, sign: Sign) -> Value {
        if !ty.is_boolean() {
            return Value::of(node, ty, sign);
        }
        let number = self.types.hir_number(ty, sign);
        let zero = if ty.is_vector() {
            self.typed_builtin(Builtin::Zero, number, &[])
        } else {
            self.build.from_bits(number, 0)
        };
        self.comparison(BinaryOp::NotEqual, node, zero, ty)
    }

    /// A built-in whose first argument is a type.
    pub fn typed_builtin(&mut self, builtin: Builtin, ty: Type, arguments: &[Node]) -> Node {
        let mut all = smallvec::SmallVec::<[Node; 4]>::from_slice(&[self.build.type_argument(ty)]);
        all.extend_from_slice(arguments);
        self.build.builtin(builtin, &all)
    }

    pub fn small_literal(&mut self, value: u64) -> Node {
        self.build.from_bits(self.unit.module.signed_type(32), value.into())
    }

    /// Evaluates a value here, so that it can be used any number of times.
    #[inline]
    pub fn bind(&mut self, value: Value) -> Value {
        match value.source {
            Source::Node(node) if self.has_statements => {
                let local = self.bind_node(node, self.types.hir(value.ty, value.sign));
                Value { source: Source::Local(local), ..value }
            }
            _ => value,
        }
    }

    #[inline]
    pub fn bind_node(&mut self, node: Node, ty: Type) -> Local {
        let local = self.build.new_let("", ty);
        let declaration = self.build.declare(local, Some(node));
        self.body.statements.push(declaration);
        local
    }

    /// A new variable, which starts as zero.
    pub fn temporary(&mut self, ty: Ty) -> Local {
        let variable = self.build.new_var("", self.types.hir(ty, Sign::Signed));
        let declaration = self.build.declare(variable, None);
        self.body.statements.push(declaration);
        variable
    }

    #[inline]
    pub fn evaluate(&mut self, node: Node) {
        let statement = self.build.evaluate(node);
        self.body.statements.push(statement);
    }
}
