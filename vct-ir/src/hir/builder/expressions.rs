//! The builder calls that make expressions, and the typing rules of operators.

use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};
use smallvec::SmallVec;

use super::Builder;
use super::operands::Operand;
use crate::diag::{Code, Diagnostic};
use crate::hir::module::{Outcome, bad_handle, fail};
use crate::hir::tables::{FieldValue, LocalKind, NodeId, TypeId, TypeKind, Types, View};
use crate::hir::{BinaryOp, FloatType, Item, ItemKind, Label, Local, Node, Type, UnaryOp};
use crate::support::table::{Id, IdSet};
use crate::traits::TraitKind;

/// Whether an expression names storage, and whether that can be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    None,
    ReadOnly,
    Writable,
}

impl Builder<'_> {
    /// `true` or `false`.
    #[inline]
    pub fn boolean(&mut self, value: bool) -> Node {
        self.make(|this| this.push(View::Literal(value.into()), TypeId::BOOL))
    }

    /// A literal of an integer type, which it must fit.
    pub fn integer(&mut self, ty: Type, value: i128) -> Node {
        self.make(|this| {
            let ty = this.module.type_id(ty)?;
            let TypeKind::Integer { signed, bits } = this.literal_kind(ty) else {
                return fail(Code::TypeMismatch, format!("an integer literal cannot be `{}`", this.describe(ty)));
            };
            let spare = 128 - bits;
            let fits =
                if signed { value << spare >> spare == value } else { value >= 0 && value.leading_zeros() >= spare };
            if !fits {
                return fail(Code::LiteralOutOfRange, format!("{value} does not fit in `{}`", this.describe(ty)));
            }
            this.push(View::Literal(value as u128 & u128::MAX >> spare), ty)
        })
    }

    /// A literal of a float type, rounded to nearest.
    pub fn float(&mut self, ty: Type, value: f64) -> Node {
        fn convert<T: Float>(value: f64) -> u128
        where
            Double: FloatConvert<T>,
        {
            Double::from_bits(value.to_bits().into()).convert(&mut false).value.to_bits()
        }
        self.make(|this| {
            let ty = this.module.type_id(ty)?;
            let bits = match this.literal_kind(ty) {
                TypeKind::Float(FloatType::F32) => convert::<Single>(value),
                TypeKind::Float(FloatType::F64) => value.to_bits().into(),
                TypeKind::Float(FloatType::F80) => convert::<X87DoubleExtended>(value),
                TypeKind::Float(FloatType::F128) => convert::<Quad>(value),
                _ => return fail(Code::TypeMismatch, format!("a float literal cannot be `{}`", this.describe(ty))),
            };
            this.push(View::Literal(bits), ty)
        })
    }

    /// The integer or float whose representation is the low bits of `bits`.
    #[inline]
    pub fn from_bits(&mut self, ty: Type, bits: u128) -> Node {
        self.make(|this| {
            let ty = this.module.type_id(ty)?;
            let width = match this.literal_kind(ty) {
                TypeKind::Integer { bits, .. } => bits,
                TypeKind::Float(format) => format.bits(),
                _ => return fail(Code::TypeMismatch, format!("a number cannot be `{}`", this.describe(ty))),
            };
            this.push(View::Literal(bits & u128::MAX >> (128 - width)), ty)
        })
    }

    #[inline]
    fn literal_kind(&self, ty: TypeId) -> TypeKind {
        self.types().kind(self.types().holder_of_literals(ty))
    }

    /// The null value of `ptr`, `str`, a pointer type or a function type.
    #[inline]
    pub fn null(&mut self, ty: Type) -> Node {
        self.make(|this| match this.module.type_id(ty)? {
            ty if this.types().kind(ty).is_pointer() => this.push(View::Literal(0), ty),
            ty => fail(Code::TypeMismatch, format!("`null` cannot be `{}`", this.describe(ty))),
        })
    }

    /// A `str` literal. A NUL is added after the bytes.
    pub fn string(&mut self, bytes: impl AsRef<[u8]>) -> Node {
        self.make(|this| this.push(View::Text(bytes.as_ref()), TypeId::STR))
    }

    /// Names a local.
    #[inline]
    pub fn local(&mut self, local: Local) -> Node {
        self.make(|this| {
            let local = this.local_id(local)?;
            this.push(View::Local(local), this.body().locals[local].ty)
        })
    }

    /// Names a function, global, constant, option or enum member.
    #[inline]
    pub fn item(&mut self, item: Item) -> Node {
        self.make(|this| {
            let head = this.module.item_head(item)?;
            if matches!(head.kind, ItemKind::Struct | ItemKind::Union | ItemKind::Enum) {
                return fail(Code::InvalidOperand, format!("`{}` is a type, not a value", this.describe(head.ty)));
            }
            if head.kind == ItemKind::Library {
                return fail(
                    Code::InvalidOperand,
                    format!("`{}` is a library, not a value", &this.module.tables.names[head.name]),
                );
            }
            this.push(View::Item(this.module.first_twin(head).unwrap_or(item.id)), this.module.complete(head.ty)?)
        })
    }

    /// `&'label`, a `ptr`. In the initialiser of a function's static, the label is one of that function's.
    pub fn label_address(&mut self, label: Label) -> Node {
        self.make(|this| {
            let head = &this.module.tables.items[this.item];
            if head.kind == ItemKind::Function {
                return this.push(View::LabelAddress(this.label_id(label)?), TypeId::PTR);
            }
            let mut state = this.module.state();
            if label.owner != this.owner || state.bodies.get(label.body.key()) != Some(&head.parent) {
                return bad_handle(label.owner, "label");
            }
            state.static_labels.push((head.parent, label.id));
            drop(state);
            this.push(View::LabelAddress(label.id), TypeId::PTR)
        })
    }

    /// Applies a prefix operator.
    #[inline]
    pub fn unary(&mut self, op: UnaryOp, operand: Node) -> Node {
        self.make(|this| {
            let Operand { node, ty } = this.take(operand)?;
            let types = this.types();
            let result = match (op, types.kind(ty)) {
                (UnaryOp::Dereference, TypeKind::Pointer { to, .. }) => this.module.complete(to)?,
                (UnaryOp::AddressOf, _) => match this.storage(node) {
                    Storage::None => return Err(no_address().into()),
                    storage => types.intern(TypeKind::Pointer { to: ty, is_const: storage == Storage::ReadOnly }),
                },
                (UnaryOp::Negate, _) if types.lane_kind(ty).is_number() => ty,
                (UnaryOp::Complement, _) if types.lane_kind(ty).is_integer() => ty,
                (UnaryOp::Not, _) if types.lane_kind(ty) == TypeKind::Bool => ty,
                _ => return this.inapplicable(op.spelling(), ty),
            };
            this.push(View::Unary(op, node), result)
        })
    }

    /// Applies an infix operator.
    #[inline]
    pub fn binary(&mut self, op: BinaryOp, left: Node, right: Node) -> Node {
        use BinaryOp::*;
        self.make(|this| {
            let (left, right) = (this.take(left)?, this.take(right)?);
            let types = this.types();
            let is_shift = matches!(op, ShiftLeft | ShiftRight);
            let ty = if left.ty == right.ty || is_shift && types.kind(right.ty).is_integer() {
                left.ty
            } else {
                this.common_type(left, right, &format!("the right operand of `{}`", op.spelling()))?
            };
            let (kind, lane) = (types.kind(ty), types.lane_kind(ty));
            let applies = match op {
                Add | Subtract | Multiply | Divide => lane.is_number(),
                Remainder | ShiftLeft | ShiftRight => lane.is_integer(),
                BitAnd | BitOr | BitXor => lane.is_integer() || lane == TypeKind::Bool,
                Equal | NotEqual => kind.is_scalar(),
                Less | LessEqual | Greater | GreaterEqual => kind.is_scalar() && kind != TypeKind::Bool,
                And | Or => kind == TypeKind::Bool,
            };
            if !applies {
                return this.inapplicable(op.spelling(), ty);
            }
            this.push(View::Binary(op, left.node, right.node), if op.is_comparison() { TypeId::BOOL } else { ty })
        })
    }

    /// `condition ? then : otherwise`.
    pub fn conditional(&mut self, condition: Node, then: Node, otherwise: Node) -> Node {
        self.make(|this| {
            let condition = this.take_as(condition, TypeId::BOOL, "a condition")?;
            let (then, otherwise) = (this.take(then)?, this.take(otherwise)?);
            let ty = this.common_type(then, otherwise, "the other arm")?;
            this.push(View::Conditional { condition, then: then.node, otherwise: otherwise.node }, ty)
        })
    }

    /// `operand as ty`.
    #[inline]
    pub fn cast(&mut self, operand: Node, ty: Type) -> Node {
        self.make(|this| {
            let (operand, ty) = (this.take(operand)?, this.module.type_id(ty)?);
            if !can_cast(this.types(), operand.ty, ty) {
                let message = format!("`{}` cannot be converted to `{}`", this.describe(operand.ty), this.describe(ty));
                let remedy = if ty == TypeId::BOOL { "compare it instead" } else { "`@bitcast` reinterprets the bits" };
                return Err(Diagnostic::error(Code::InvalidCast, message).with_remedy(remedy).into());
            }
            this.push(View::Cast(operand.node), ty)
        })
    }

    /// The field with this index of a record or a tuple, or of one that `base` points to.
    pub fn field(&mut self, base: Node, index: u32) -> Node {
        self.make(|this| {
            let base = this.take(base)?;
            let ty = this.field_type(this.holder_of_fields(base.ty)?, index)?;
            this.push(View::Field { base: base.node, field: index }, ty)
        })
    }

    /// The field with this name of a record, or of one that `base` points to. It searches the fields in order.
    pub fn field_named(&mut self, base: Node, name: &str) -> Node {
        let index = self.attempt(|this| {
            let holder = this.holder_of_fields(this.body().types[this.node_id(base)?])?;
            let wanted = this.module.tables.names.find(name).filter(|_| !name.is_empty());
            match this.types().fields(holder).iter().position(|field| Some(field.name) == wanted) {
                Some(index) => Ok(index as u32),
                None => fail(Code::UnknownField, format!("`{}` has no field `{name}`", this.describe(holder))),
            }
        });
        index.map_or(Node::INVALID, |index| self.field(base, index))
    }

    #[inline]
    fn holder_of_fields(&self, base: TypeId) -> Outcome<TypeId> {
        match self.types().kind(base) {
            TypeKind::Pointer { to, .. } => self.module.complete(to),
            _ => Ok(base),
        }
    }

    /// `base[index]`, of an array, a vector or a `*T`.
    pub fn index(&mut self, base: Node, index: Node) -> Node {
        self.make(|this| {
            let (base, index) = (this.take(base)?, this.take(index)?);
            let element = match this.types().kind(base.ty) {
                TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => element,
                TypeKind::Pointer { to, .. } => this.module.complete(to)?,
                _ => return this.inapplicable("[]", base.ty),
            };
            if !this.types().kind(index.ty).is_integer() {
                let found = this.describe(index.ty);
                return fail(Code::TypeMismatch, format!("an index must be an integer, but this is `{found}`"));
            }
            this.push(View::Index { base: base.node, index: index.node }, element)
        })
    }

    /// Calls a function or a pointer to one.
    #[inline]
    pub fn call(&mut self, callee: Node, arguments: &[Node]) -> Node {
        self.make(|this| {
            let callee = this.take(callee)?;
            let TypeKind::Function { members, is_variadic, .. } = this.types().kind(callee.ty) else {
                return fail(Code::InvalidOperand, format!("`{}` cannot be called", this.describe(callee.ty)));
            };
            let members = this.types().members(members);
            let (wanted, given) = (members.len() - 1, arguments.len());
            if given < wanted || given > wanted && !is_variadic {
                return wrong_count("this function", wanted, is_variadic, given);
            }
            this.scratch.children.clear();
            for (index, &argument) in arguments.iter().enumerate() {
                let argument = match members.get(index + 1) {
                    Some(parameter) => this.take_as(argument, parameter.ty, "the argument")?,
                    None => this.take(argument)?.node,
                };
                this.scratch.children.push(argument);
            }
            let result = this.module.complete(members[0].ty)?;
            this.push_with_children(|arguments| View::Call { callee: callee.node, arguments }, result)
        })
    }

    /// An array or a vector of type `ty`. Missing trailing elements are zero.
    pub fn array(&mut self, ty: Type, elements: &[Node]) -> Node {
        self.make(|this| {
            let ty = this.module.complete(this.module.type_id(ty)?)?;
            let (TypeKind::Array { element, length } | TypeKind::Vector { element, lanes: length }) =
                this.types().kind(ty)
            else {
                return fail(
                    Code::TypeMismatch,
                    format!("`[..]` builds an array or a vector, not `{}`", this.describe(ty)),
                );
            };
            if elements.len() > length as usize {
                let message = format!("{} elements do not fit in `{}`", elements.len(), this.describe(ty));
                return fail(Code::ArgumentCount, message);
            }
            this.scratch.children.clear();
            for &value in elements {
                let value = this.take_as(value, element, "the element")?;
                this.scratch.children.push(value);
            }
            this.push_with_children(|elements| View::Elements(elements), ty)
        })
    }

    /// A tuple of these values.
    pub fn tuple(&mut self, elements: &[Node]) -> Node {
        self.make(|this| {
            let elements: SmallVec<[Operand; 8]> =
                elements.iter().map(|&node| this.take(node)).collect::<Outcome<_>>()?;
            let ty = this.module.within_limits(this.types().tuple(elements.iter().map(|element| element.ty)))?;
            let nodes: SmallVec<[NodeId; 8]> = elements.iter().map(|element| element.node).collect();
            this.push(View::Elements(&nodes), ty)
        })
    }

    /// A record, from field indices and values, which are evaluated in the order given. Missing fields are zero.
    pub fn record(&mut self, ty: Type, fields: &[(u32, Node)]) -> Node {
        self.make(|this| {
            let ty = this.module.complete(this.module.type_id(ty)?)?;
            let TypeKind::Record { is_union, .. } = this.types().kind(ty) else {
                return fail(Code::TypeMismatch, format!("`{}` is not a record", this.describe(ty)));
            };
            if is_union && fields.len() > 1 {
                return fail(Code::ArgumentCount, "a union is built from one field");
            }
            crate::id! { struct FieldId; }
            let mut given = IdSet::new(&this.module.tables.arena);
            let mut values = SmallVec::<[FieldValue; 8]>::new();
            for &(field, value) in fields {
                let wanted = this.field_type(ty, field)?;
                if !given.insert(FieldId::new(field as usize)) {
                    let name = &this.module.tables.names[this.types().fields(ty)[field as usize].name];
                    return fail(Code::DuplicateName, format!("the field `{name}` is given twice"));
                }
                values.push(FieldValue { field, value: this.take_as(value, wanted, "the field")? });
            }
            this.push(View::Record(&values), ty)
        })
    }

    /// `'label: ty { .. }`: a block that is left by a [`break_to`](Self::break_to) with a value.
    pub fn block_value(&mut self, label: Label, ty: Type, body: Node) -> Node {
        self.make(|this| {
            let view = View::BlockValue { label: this.label_id(label)?, body: this.take_block(body)? };
            this.push(view, this.module.complete(this.module.type_id(ty)?)?)
        })
    }

    pub(super) fn field_type(&self, holder: TypeId, index: u32) -> Outcome<TypeId> {
        match self.types().fields(holder).get(index as usize) {
            Some(field) => Ok(field.ty),
            None => fail(Code::UnknownField, format!("`{}` has no field {index}", self.describe(holder))),
        }
    }

    #[inline]
    pub(super) fn storage(&self, mut node: NodeId) -> Storage {
        let body = self.body();
        loop {
            if self.has_trait(node, TraitKind::Fold) {
                return Storage::None;
            }
            let base = match body.view_inlined(node) {
                View::Local(local) if body.locals[local].kind() == LocalKind::Var => return Storage::Writable,
                View::Item(item) => {
                    return match self.module.tables.items[item].kind {
                        ItemKind::Global => Storage::Writable,
                        ItemKind::Constant | ItemKind::Option => Storage::ReadOnly,
                        _ => Storage::None,
                    };
                }
                View::Unary(UnaryOp::Dereference, base) | View::Field { base, .. } | View::Index { base, .. } => base,
                _ => return Storage::None,
            };
            match self.types().kind(body.types[base]) {
                TypeKind::Pointer { is_const: true, .. } => return Storage::ReadOnly,
                TypeKind::Pointer { is_const: false, .. } => return Storage::Writable,
                _ => node = base,
            }
        }
    }

    fn common_type(&mut self, first: Operand, second: Operand, role: &str) -> Outcome<TypeId> {
        if self.types().converts_implicitly(second.ty, first.ty) {
            Ok(first.ty)
        } else if self.types().converts_implicitly(first.ty, second.ty) {
            Ok(second.ty)
        } else {
            self.mismatch(role, first.ty, second)
        }
    }

    #[cold]
    pub(super) fn inapplicable<T>(&self, operation: &str, ty: TypeId) -> Outcome<T> {
        fail(Code::InvalidOperand, format!("`{operation}` does not apply to `{}`", self.describe(ty)))
    }
}

#[cold]
pub(super) fn wrong_count<T>(callee: &str, wanted: usize, takes_more: bool, given: usize) -> Outcome<T> {
    let (least, plural) = (if takes_more { "at least " } else { "" }, if wanted == 1 { "" } else { "s" });
    fail(Code::ArgumentCount, format!("{callee} takes {least}{wanted} argument{plural}, but is given {given}"))
}

#[cold]
fn no_address() -> Diagnostic {
    Diagnostic::error(Code::NoAddress, "this has no address: it is a temporary value, a `let` or a parameter")
        .with_remedy("copy it into a `var` first")
}

#[inline]
pub(super) fn can_cast(types: &Types, from: TypeId, to: TypeId) -> bool {
    use TypeKind::{Bool, Enum, Vector};
    match (types.kind(from), types.kind(to)) {
        (one, other) if one.is_number() && other.is_number() => true,
        (Bool | Enum { .. }, other) | (other, Enum { .. }) if other.is_integer() => true,
        (Vector { element: from, lanes }, Vector { element: to, lanes: new_lanes }) => {
            lanes == new_lanes && can_cast(types, from, to)
        }
        (one, other) if one.is_pointer() || other.is_pointer() => {
            [one, other].iter().all(|kind| kind.is_pointer() || kind.is_integer())
        }
        _ => from == to,
    }
}
