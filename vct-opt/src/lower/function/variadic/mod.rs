//! Reads arguments from a `va_list`, whose layout each C ABI decides.

mod aarch64;
mod x86_64;

use vct_ir::hir::tables::{Layout, TypeId};
use vct_ir::target::CAbi;
use vct_ir::vir::{Op, Promises, Ty, Value};

use super::Lowering;
use super::places::{Memory, Sharing};

fn untyped(address: Value) -> Memory {
    Memory::new(address, 8, Sharing::Unknown)
}

impl Lowering<'_> {
    pub(super) fn copy_va_list(&mut self, to: Value, from: Value) {
        self.copy(untyped(to), untyped(from), self.plan.program.target.c_abi().va_list_size());
    }

    /// Moves a `va_list` past an argument of type `ty`, and gives its image.
    pub(super) fn take_variadic(&mut self, list: Value, ty: TypeId) -> Memory {
        match self.plan.program.target.c_abi() {
            CAbi::Aapcs64 => self.take_aarch64_variadic(untyped(list), ty),
            CAbi::SystemV => self.take_x86_64_variadic(untyped(list), ty),
        }
    }

    /// `cursor` holds the address of the next argument on the stack.
    fn take_from_stack(&mut self, cursor: Memory, Layout { size, align }: Layout) -> Value {
        let mut address = self.load(cursor, Ty::PTR);
        if align > 8 {
            let operands = [self.constant(Ty::I64, 0), self.convert(Op::PtrToInt, address, Ty::I64)];
            let negated = self.apply(Op::Sub, operands);
            let padding = self.apply_constant(Op::And, negated, u128::from(align - 1));
            address = self.step(address, padding, 1, Promises::empty());
        }
        let next = self.offset(address, size.next_multiple_of(8) as i64, Promises::empty());
        self.store(cursor, next, false);
        address
    }
}
