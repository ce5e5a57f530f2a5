//! The built-ins that concern memory, the stack and the machine. Numbers, atomics and `@print` have their own files.

use vct_ir::hir::tables::{NodeId, TypeId, View};
use vct_ir::hir::{Builtin, Class, FloatType, UnaryOp};
use vct_ir::vir::{BranchHint, Op, Predicate, Prefetch, Row, Ty, Value};

use super::Lowering;
use super::places::has_padded_lanes;
use super::places::{Home, Memory, Sharing};
use crate::lower::abi::storage_type;

impl Lowering<'_> {
    /// An aggregate result goes to `into`, which is fresh. Any other is returned.
    #[inline(never)]
    pub(super) fn builtin(&mut self, node: NodeId, builtin: Builtin, arguments: &[NodeId], into: Memory) -> Value {
        use Builtin::*;
        let ty = self.ty(node);
        match builtin {
            Offset | Stride => {
                let base = self.value(arguments[0]);
                // The offset of a field needs no constant row.
                if let (Some(View::Literal(bytes)), Offset, Ty::I64) =
                    (self.body.leaf(arguments[1]), builtin, self.ty(arguments[1]))
                {
                    self.at(node);
                    return self.offset(base, bytes as i64, self.bounds_promise(node));
                }
                let index = self.steps(arguments[1]);
                let stride = arguments.get(2).map_or(1, |&stride| self.natural(stride));
                self.at(node);
                return self.step(base, index, stride.into(), self.bounds_promise(node));
            }
            SizeOf => return self.constant(ty, self.size_of(arguments[0]).into()),
            AlignOf => return self.constant(ty, self.types.layout(self.body.types[arguments[0]]).align.into()),
            OffsetOf => {
                let offsets = self.types.offsets(self.body.types[arguments[0]]);
                return self.constant(ty, offsets[self.natural(arguments[1]) as usize].into());
            }
            Zero if ty != Ty::VOID => return self.constant(ty, 0),
            Zero => self.clear(into, self.size_of(node)),
            Undefined if ty != Ty::VOID => return self.graph.undef(ty),
            Undefined => {}
            Bytes => {
                let text = Memory::new(self.value(arguments[0]), 1, Sharing::Constant);
                self.copy(into, text, self.size_of(node));
            }
            Bitcast => return self.bitcast(node, arguments[1], into),
            Print => self.print(node, arguments),
            Check => self.check(node, arguments[0], arguments[1]),
            Throw | PanicPayload | PanicPosition | Rethrow => {
                return self.panic_builtin(node, builtin, arguments, into);
            }
            Memcpy => self.bulk_builtin(node, Op::Copy, arguments),
            Memmove => self.bulk_builtin(node, Op::Move, arguments),
            Memset => self.bulk_builtin(node, Op::Fill, arguments),
            LifetimeStart => self.lifetime_marker(Op::LifetimeStart, arguments[0]),
            LifetimeEnd => self.lifetime_marker(Op::LifetimeEnd, arguments[0]),
            VaArg => return self.next_variadic(node, arguments[1], into),
            VaCopy => {
                let [to, from] = self.values(arguments);
                self.copy_va_list(to, from);
            }
            VaEnd => self.discard(arguments[0]),
            Asm => return self.assembly(node, arguments, into),
            IsConstant | ObjectSize => return self.question(node, builtin, arguments),
            Fence => self.fence(Op::Fence, arguments[0]),
            SignalFence => self.fence(Op::SignalFence, arguments[0]),
            VaStart | Alloca | StackSave | StackRestore | Prefetch | Trap | DebugTrap | FrameAddress
            | ReturnAddress | KeepAlive => {
                return self.machine_builtin(node, builtin, arguments);
            }
            _ if builtin.typing().class == Class::Atomic => return self.atomic(node, builtin, arguments, into),
            _ if matches!(builtin.typing().class, Class::Vector | Class::Mask) => {
                return self.vector_builtin(node, builtin, arguments);
            }
            _ => return self.number_builtin(node, builtin, arguments, into),
        }
        Value::NONE
    }

    /// Evaluates the first `N` arguments.
    #[inline]
    pub(super) fn values<const N: usize>(&mut self, arguments: &[NodeId]) -> [Value; N] {
        std::array::from_fn(|index| self.value(arguments[index]))
    }

    pub(super) fn natural(&self, literal: NodeId) -> u32 {
        self.literal(literal).expect("the builder checked the literal") as u32
    }

    /// Stores a `(T, bool)`.
    pub(super) fn store_with_flag(&mut self, node: NodeId, into: Memory, value: Value, flag: Value) {
        let ty = self.body.types[node];
        self.store(into, value, self.types.is_signed(self.types.fields(ty)[0].ty));
        let second = self.part(into, self.types.offsets(ty)[1]);
        self.store(second, flag, false);
    }

    fn machine_builtin(&mut self, node: NodeId, builtin: Builtin, arguments: &[NodeId]) -> Value {
        let ty = self.ty(node);
        let row = match builtin {
            Builtin::VaStart => Row::new(Op::VaStart, ty, self.values::<1>(arguments)),
            Builtin::Alloca => {
                let align = self.accessed_by(Memory::new(Value::NONE, 16, Sharing::Unknown), node).align;
                let size = self.value(arguments[0]);
                self.check_room_for_alloca(node, size, align.into());
                if self.graph.pointer == Ty::PTR32 {
                    // The stack pointer would wrap round, and seem to have room.
                    let is_too_large = self.compare_constant(Predicate::UGT, size, i32::MAX as u128);
                    self.rarely(is_too_large, |this| {
                        this.emit(Row::new(Op::Trap, Ty::VOID, []));
                        this.unreachable();
                    });
                }
                Row::stack_allocate(self.graph.pointer, size, align)
            }
            Builtin::KeepAlive => Row::new(Op::KeepAlive, ty, self.values::<1>(arguments)),
            Builtin::StackSave => Row::new(Op::StackSave, ty, []),
            Builtin::StackRestore => Row::new(Op::StackRestore, ty, self.values::<1>(arguments)),
            Builtin::Prefetch => {
                let (is_for_writing, locality) = (self.natural(arguments[1]) == 1, self.natural(arguments[2]));
                Row::prefetch(self.value(arguments[0]), Prefetch { is_for_writing, locality })
            }
            Builtin::FrameAddress => Row::frame_address(self.graph.pointer, self.natural(arguments[0])),
            Builtin::ReturnAddress => Row::return_address(self.graph.pointer, self.natural(arguments[0])),
            Builtin::DebugTrap => Row::new(Op::DebugTrap, ty, []),
            _ => Row::new(Op::Trap, ty, []),
        };
        self.at(node);
        let value = self.emit(row);
        if builtin == Builtin::Trap {
            self.unreachable();
            self.open_dead_block();
        }
        value
    }

    fn check(&mut self, node: NodeId, condition: NodeId, message: NodeId) {
        let (holds, message) = (self.value(condition), self.value(message));
        if self.is_checked(node) {
            let (rest, failure) = (self.graph.add_block(), self.graph.add_block());
            self.branch(holds, BranchHint::LIKELY, rest, failure);
            self.block = failure;
            self.panic(node, message);
            self.block = rest;
        }
    }

    fn bulk_builtin(&mut self, node: NodeId, op: Op, arguments: &[NodeId]) {
        let operands = self.values::<3>(arguments);
        let memory = self.accessed_by(Memory::NOWHERE, node);
        self.at(node);
        self.emit(Row::new(op, Ty::VOID, operands).with_flags(memory.flags().with_alignment(memory.align.into())));
    }

    /// A marker on anything but a whole variable says nothing.
    fn lifetime_marker(&mut self, op: Op, pointer: NodeId) {
        if let View::Unary(UnaryOp::AddressOf, place) = self.body.view(pointer)
            && let View::Local(local) = self.body.view(place)
        {
            match self.homes[local] {
                Home::Memory(memory) => _ = self.emit(Row::new(op, Ty::VOID, [memory.address])),
                Home::Variable(variable) => {
                    let unspecified = self.graph.undef(self.variables.ty(variable));
                    self.write(variable, unspecified);
                }
                Home::Undeclared | Home::Value(_) => unreachable!("a `var` has storage"),
            }
        } else {
            self.discard(pointer);
        }
    }

    fn bitcast(&mut self, node: NodeId, operand: NodeId, into: Memory) -> Value {
        let (from, to) = (self.ty(operand), self.ty(node));
        let total_bits = |ty: Ty| ty.bits() * ty.lanes().max(1);
        let has_gaps = |ty: Ty| ty == Ty::VOID || ty.is_vector() && storage_type(ty) != ty || has_padded_lanes(ty);
        if !has_gaps(from) && !has_gaps(to) && total_bits(from) == total_bits(to) {
            let value = self.value(operand);
            return self.reinterpret(value, to);
        }
        let layout = self.types.layout(self.body.types[operand]);
        let image = if to == Ty::VOID { into } else { self.temporary(layout) };
        if from != Ty::VOID && u64::from(from.store_size()) < layout.size {
            self.clear(image, layout.size);
        }
        self.initialize(image, operand);
        if to == Ty::VOID { Value::NONE } else { self.load(image, to) }
    }

    /// The same bits as another type of the same width. Pointers go through integers.
    pub(super) fn reinterpret(&mut self, value: Value, to: Ty) -> Value {
        let from = self.graph.ty(value);
        if from == to {
            return value;
        }
        let without_pointers = |ty: Ty| if ty.lane().is_pointer() { ty.as_integers() } else { ty };
        let value = self.convert(Op::PtrToInt, value, without_pointers(from));
        let value = self.convert(Op::Bitcast, value, without_pointers(to));
        self.convert(Op::IntToPtr, value, to)
    }

    fn next_variadic(&mut self, node: NodeId, list: NodeId, into: Memory) -> Value {
        let (list, ty) = (self.value(list), self.ty(node));
        self.at(node);
        if ty == Ty::VOID {
            let argument = self.take_variadic(list, self.body.types[node]);
            self.copy(into, argument, self.size_of(node));
            return Value::NONE;
        }
        // A narrow integer is the low bytes of its promotion, but an `f32` was converted.
        let (passed, loaded) = match ty {
            Ty::F32 => (TypeId::float(FloatType::F64), Ty::F64),
            _ => (self.body.types[node], ty),
        };
        let argument = self.take_variadic(list, passed);
        let value = self.load(argument, loaded);
        self.convert(Op::FResize, value, ty)
    }
}
