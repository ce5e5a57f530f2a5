//! Types a use of a built-in against its row in the table.

use super::Builder;
use super::expressions::wrong_count;
use super::operands::Operand;
use crate::diag::Code;
use crate::hir::module::{Outcome, fail};
use crate::hir::tables::{Member, NodeId, TypeId, TypeKind, Types, View};
use crate::hir::{Builtin, Class, Node, Ordering, Parameter, Type, Yields};

impl Builder<'_> {
    /// A type, as an argument of a built-in.
    pub fn type_argument(&mut self, ty: Type) -> Node {
        self.make(|this| this.push(View::TypeArgument, this.module.complete(this.module.type_id(ty)?)?))
    }

    /// A memory ordering, as an argument of a built-in.
    pub fn ordering(&mut self, ordering: Ordering) -> Node {
        self.make(|this| this.push(View::Ordering(ordering), TypeId::UNIT))
    }

    /// `@builtin(arguments)`. A field, as `@offset_of` takes, is an integer literal of its index.
    pub fn builtin(&mut self, builtin: Builtin, arguments: &[Node]) -> Node {
        self.make(|this| {
            let typing = builtin.typing();
            let (wanted, given) = (typing.parameters.len(), arguments.len());
            if given < wanted || given > wanted && typing.rest.is_none() {
                return wrong_count(&format!("`@{}`", builtin.name()), wanted, typing.rest.is_some(), given);
            }
            let mut generic = None;
            this.scratch.children.clear();
            for (&parameter, &argument) in typing.parameters.iter().chain(typing.rest.iter().cycle()).zip(arguments) {
                let argument = match this.scratch.children[..] {
                    [_, coroutine, ..] if builtin == Builtin::CoroutineStart => {
                        this.coroutine_argument(coroutine, argument)?
                    }
                    _ => this.builtin_argument(builtin, parameter, argument, &mut generic)?,
                };
                this.scratch.children.push(argument);
            }
            let generic = generic.unwrap_or(TypeId::UNIT);
            if !admits(this.types(), typing.class, generic) {
                return this.inapplicable(&format!("@{}", builtin.name()), generic);
            }
            this.check_particulars(builtin, generic)?;
            let result = this.builtin_result(typing.yields, generic)?;
            this.push_with_children(|arguments| View::Builtin(builtin, arguments), result)
        })
    }

    /// Adopts one argument. The first that mentions `T` decides it.
    #[inline]
    fn builtin_argument(
        &mut self,
        builtin: Builtin,
        parameter: Parameter,
        argument: Node,
        generic: &mut Option<TypeId>,
    ) -> Outcome<NodeId> {
        const ROLE: &str = "the argument";
        let types = self.types();
        let wanted = match (parameter, *generic) {
            (Parameter::T, Some(ty)) => Some(ty),
            (Parameter::Lane, Some(ty)) => Some(lanes_of(types, ty).0),
            _ => parameter.fixed_type(),
        };
        if let Some(ty) = wanted {
            return self.take_as(argument, ty, ROLE);
        }
        let Operand { node, ty } = match parameter {
            Parameter::TypeT | Parameter::Ordering => {
                let node = self.adopt(argument)?;
                Operand { node, ty: self.body().types[node] }
            }
            _ => self.take(argument)?,
        };
        let (view, kind) = (self.body().view_inlined(node), types.kind(ty));
        let needed = match parameter {
            Parameter::TypeT if !matches!(view, View::TypeArgument) => "a type",
            Parameter::T | Parameter::TypeT => {
                *generic = Some(ty);
                return Ok(node);
            }
            Parameter::PointerToT => match kind {
                TypeKind::Pointer { to, is_const } if !is_const || builtin == Builtin::AtomicLoad => {
                    *generic = Some(to);
                    return Ok(node);
                }
                _ => "a `*T`",
            },
            Parameter::Ordering if !matches!(view, View::Ordering(_)) => "a memory ordering",
            Parameter::TextLiteral if !matches!(view, View::Text(_)) => "a string literal",
            Parameter::Field | Parameter::IntegerLiteral if self.natural(node).is_none() => {
                "an integer literal from 0 to 2147483647"
            }
            Parameter::Condition if types.lane_kind(ty) != TypeKind::Bool => "a `bool` or a vector of them",
            Parameter::Coroutine if !matches!(view, View::Item(item) if self.module.tables.is_coroutine(item)) => {
                "the name of a `#[coroutine]` function"
            }
            Parameter::AnyInteger if !kind.is_integer() => "an integer",
            _ => return Ok(node),
        };
        let number = self.scratch.children.len() + 1;
        fail(Code::TypeMismatch, format!("argument {number} of `@{}` must be {needed}", builtin.name()))
    }

    /// The parameters of the function that a node names.
    fn parameters_of(&self, function: NodeId) -> &[Member] {
        match self.types().kind(self.body().types[function]) {
            TypeKind::Function { members, .. } => &self.types().members(members)[1..],
            _ => unreachable!("a coroutine is a function"),
        }
    }

    /// Adopts the next argument that `@coroutine_start` passes on.
    fn coroutine_argument(&mut self, coroutine: NodeId, argument: Node) -> Outcome<NodeId> {
        match self.parameters_of(coroutine).get(self.scratch.children.len() - 2).map(|parameter| parameter.ty) {
            Some(ty) => self.take_as(argument, ty, "the argument"),
            None => Ok(self.take(argument)?.node),
        }
    }

    /// The value of a small integer literal that is not negative.
    fn natural(&self, node: NodeId) -> Option<u32> {
        i32::try_from(self.body().natural(self.types(), node)?).ok().map(i32::cast_unsigned)
    }

    /// The rules that the table cannot state.
    #[inline]
    fn check_particulars(&self, builtin: Builtin, generic: TypeId) -> Outcome<()> {
        use Builtin::*;
        let (types, body, arguments) = (self.types(), self.body(), &*self.scratch.children);
        let type_of = |index: usize| body.types[arguments[index]];
        let natural = |&node: &NodeId| self.natural(node).unwrap_or(u32::MAX);
        let has_ordering = |index: usize, refused: Ordering| matches!(body.view(arguments[index]), View::Ordering(given) if given == refused || given == Ordering::AcquireRelease);
        let lane = || types.lane_kind(generic);
        let refuse = |ty| self.inapplicable(&format!("@{}", builtin.name()), ty);
        let broken = match builtin {
            Print => {
                let prints = |ty| ty == TypeId::BOOL || ty == TypeId::STR || types.kind(ty).is_number();
                return (0..arguments.len()).map(type_of).find(|&ty| !prints(ty)).map_or(Ok(()), refuse);
            }
            OffsetOf => return self.field_type(generic, natural(&arguments[1])).map(drop),
            AtomicAdd | AtomicSub | AtomicMin | AtomicMax | ReduceAdd | ReduceMul | ReduceMin | ReduceMax
                if !lane().is_number() =>
            {
                return refuse(generic);
            }
            AtomicAnd | AtomicOr | AtomicXor | AtomicNand | ReduceAnd | ReduceOr | ReduceXor
                if !lane().is_integer() && (lane() != TypeKind::Bool || builtin == AtomicNand) =>
            {
                return refuse(generic);
            }
            // Each instance is checked again, with its sizes.
            Bitcast if types.is_dependent(generic) || types.is_dependent(type_of(1)) => return Ok(()),
            Bitcast if types.layout(generic).size != types.layout(type_of(1)).size => {
                "needs two types of the same size"
            }
            Bswap if !matches!(lane(), TypeKind::Integer { bits, .. } if bits % 8 == 0) => {
                "needs a whole number of bytes"
            }
            Select if type_of(0) != TypeId::BOOL && lanes_of(types, type_of(0)).1 != lanes_of(types, generic).1 => {
                "needs as many conditions as lanes"
            }
            Shuffle if arguments[2..].iter().any(|index| natural(index) >= 2 * lanes_of(types, generic).1) => {
                "names a lane that neither vector has"
            }
            Prefetch if natural(&arguments[1]) > 1 || natural(&arguments[2]) > 3 => "takes 0 or 1, then 0 to 3",
            ObjectSize if arguments[1..].iter().any(|choice| natural(choice) > 1) => "takes 0 or 1, twice",
            AtomicLoad if has_ordering(1, Ordering::Release) => "cannot release",
            AtomicStore if has_ordering(2, Ordering::Acquire) => "cannot acquire",
            AtomicCompareExchange if has_ordering(4, Ordering::Release) => "cannot release on failure",
            CoroutineStart if self.parameters_of(arguments[1]).len() != arguments.len() - 2 => {
                let wanted = self.parameters_of(arguments[1]).len();
                return wrong_count("this coroutine", wanted, false, arguments.len() - 2);
            }
            VaStart if !self.is_variadic() => "can only be used in a variadic function",
            Asm => {
                return self
                    .check_assembly(generic)
                    .or_else(|fault| fail(Code::InvalidOperand, format!("`@asm` {fault}")));
            }
            _ => return Ok(()),
        };
        fail(Code::InvalidOperand, format!("`@{}` {broken}", builtin.name()))
    }

    /// Whether the node calls an `extern` function or a pointer.
    pub(in crate::hir) fn is_unknown_call(&self, node: Node) -> bool {
        let Ok(View::Call { callee, .. }) = self.node_id(node).map(|node| self.body().view(node)) else { return false };
        let View::Item(item) = self.body().view(callee) else { return true };
        let head = &self.module.tables.items[item];
        head.is_extern || head.kind != crate::hir::ItemKind::Function
    }

    fn is_variadic(&self) -> bool {
        let Some(head) = self.module.tables.items.get(self.item) else { return false };
        head.kind == crate::hir::ItemKind::Function
            && matches!(self.types().kind(head.ty), TypeKind::Function { is_variadic: true, .. })
    }

    #[inline]
    fn builtin_result(&self, yields: Yields, generic: TypeId) -> Outcome<TypeId> {
        let types = self.types();
        Ok(match yields {
            Yields::Nothing => TypeId::UNIT,
            Yields::T => generic,
            Yields::TAndBool => types.tuple([generic, TypeId::BOOL]),
            Yields::Lane => lanes_of(types, generic).0,
            Yields::Mask => self.module.vector_of(TypeId::BOOL, lanes_of(types, generic).1)?,
            Yields::MaskBits => TypeId::integer(false, lanes_of(types, generic).1),
            Yields::Shuffled => {
                self.module.vector_of(lanes_of(types, generic).0, self.scratch.children.len() as u32 - 2)?
            }
            Yields::Bytes => {
                let View::Text(bytes) = self.body().view(self.scratch.children[0]) else {
                    unreachable!("a checked literal")
                };
                self.module.compound(TypeKind::Array { element: TypeId::U8, length: bytes.len() as u32 })?
            }
            Yields::U64 => TypeId::U64,
            Yields::Ptr => TypeId::PTR,
            Yields::Bool => TypeId::BOOL,
            Yields::Position => types.tuple([TypeId::STR, TypeId::integer(false, 32), TypeId::integer(false, 32)]),
        })
    }
}

/// The lane type and the lane count. Anything but a vector has no lanes.
fn lanes_of(types: &Types, ty: TypeId) -> (TypeId, u32) {
    match types.kind(ty) {
        TypeKind::Vector { element, lanes } => (element, lanes),
        _ => (ty, 0),
    }
}

#[inline]
fn admits(types: &Types, class: Class, ty: TypeId) -> bool {
    let kind = types.kind(ty);
    match class {
        Class::Any => true,
        Class::ScalarInteger => kind.is_integer(),
        Class::Integer => types.lane_kind(ty).is_integer(),
        Class::Float => types.lane_kind(ty).is_float(),
        Class::Number => types.lane_kind(ty).is_number(),
        Class::Simple => !kind.is_aggregate(),
        Class::Atomic => match kind {
            TypeKind::Integer { bits, .. } => bits >= 8 && bits.is_power_of_two(),
            TypeKind::Float(format) => format.bits().is_power_of_two(),
            TypeKind::Enum { base, .. } => admits(types, class, base),
            TypeKind::Parameter { .. } => false,
            _ => kind.is_scalar(),
        },
        Class::Vector => matches!(kind, TypeKind::Vector { .. }),
        Class::Mask => matches!(kind, TypeKind::Vector { element: TypeId::BOOL, .. }),
        Class::Pointer => kind.is_pointer(),
    }
}
