//! Loads, stores, bulk memory and atomics.

use vct_ir::config::Level;
use vct_ir::hir::Ordering;
use vct_ir::target::PointerWidth;
use vct_ir::vir::{Access, AliasClass, Op, Row, Ty, Update, Value};

use super::function::Printer;
use super::intrinsics::Intrinsic;
use super::operands::Size;
use super::syntax::Type;
use crate::backend::text::Short;
use crate::put;

fn volatile(row: Row) -> Option<&'static str> {
    row.is_volatile().then_some("volatile ")
}

fn ordering_name(ordering: Ordering) -> &'static str {
    match ordering {
        Ordering::Relaxed => "monotonic",
        Ordering::Acquire => "acquire",
        Ordering::Release => "release",
        Ordering::AcquireRelease => "acq_rel",
        _ => "seq_cst",
    }
}

impl<'a> Printer<'a> {
    pub(super) fn load(&mut self, value: Value, row: Row) {
        self.assign(value);
        put!(self.out, "load ", volatile(row), Type(row.ty()), ", ptr ", self.values.name(row.operand(0)));
        self.end_access(row.access());
    }

    pub(super) fn store(&mut self, row: Row) {
        let (address, stored) = (self.values.name(row.operand(0)), self.values.typed(row.operand(1)));
        put!(self.out, " store ", volatile(row), stored, ", ptr ", address);
        self.end_access(row.access());
    }

    #[inline]
    fn end_access(&mut self, access: Access) {
        put!(self.out, ", align ", access.align());
        // At `-O0` slots of any class share storage, with no marker between them.
        if access.class() != AliasClass::ANY && self.module.config.level() != Level::O0 {
            put!(self.out, ", !tbaa ", Short::numbered(b"!", self.needs.alias_class(access.class())));
        }
        self.out.put("\n");
    }

    pub(super) fn bulk_memory(&mut self, row: Row) {
        let (values, align) = (self.values, row.memory_flags().alignment());
        let (size_type, size) = (self.module.program.pointer().as_integers(), self.pointer_wide(row.operand(2)));
        self.out.put(" ");
        self.open_intrinsic(Intrinsic::Bulk(row.op(), size_type), "");
        put!(self.out, "ptr align ", align, " ", values.name(row.operand(0)), ", ");
        if row.op() == Op::Fill {
            self.out.put("i8 ");
        } else {
            put!(self.out, "ptr align ", align, " ");
        }
        put!(self.out, values.name(row.operand(1)), ", ", size);
        self.out.put(if row.is_volatile() { ", i1 true)\n" } else { ", i1 false)\n" });
    }

    /// A size or an index as wide as a pointer. LLVM's quick selector for WebAssembly misreads a wider index.
    pub(super) fn pointer_wide(&mut self, value: Value) -> Size<'a> {
        match self.module.program.target.pointer_width() {
            PointerWidth::Bits64 => Size::Wide(self.values.name(value)),
            PointerWidth::Bits32 => Size::Narrowed(match self.body.constant(value) {
                Some(bits) => Short::numbered(b"", bits as u32),
                None => {
                    let narrow = self.assign_temporary();
                    put!(self.out, "trunc ", self.values.typed(value), " to i32\n");
                    narrow
                }
            }),
        }
    }

    pub(super) fn atomic_load(&mut self, value: Value, row: Row) {
        self.assign(value);
        put!(self.out, "load atomic ", volatile(row), Type(row.ty()), ", ptr ", self.values.name(row.operand(0)));
        self.end_atomic(row.memory_flags().ordering(), row.ty());
    }

    pub(super) fn atomic_store(&mut self, row: Row) {
        let (address, stored) = (self.values.name(row.operand(0)), self.values.typed(row.operand(1)));
        put!(self.out, " store atomic ", volatile(row), stored, ", ptr ", address);
        self.end_atomic(row.memory_flags().ordering(), self.body.ty(row.operand(1)));
    }

    pub(super) fn atomic_update(&mut self, value: Value, row: Row) {
        let update = match row.update() {
            Update::Exchange => "xchg ",
            Update::Add => "add ",
            Update::Sub => "sub ",
            Update::And => "and ",
            Update::Or => "or ",
            Update::Xor => "xor ",
            Update::Nand => "nand ",
        };
        self.assign(value);
        put!(self.out, "atomicrmw ", volatile(row), update);
        self.typed_operands(value);
        self.end_atomic(row.memory_flags().ordering(), row.ty());
    }

    pub(super) fn compare_exchange(&mut self, value: Value, row: Row) {
        let pair = self.assign_temporary();
        put!(self.out, "cmpxchg ", volatile(row));
        self.typed_operands(value);
        put!(self.out, " ", ordering_name(row.memory_flags().ordering()));
        self.end_atomic(row.memory_flags().failure_ordering(), row.ty());
        self.assign(value);
        put!(self.out, "extractvalue { ", Type(row.ty()), ", i1 } ", pair, ", 0\n");
    }

    fn end_atomic(&mut self, ordering: Ordering, ty: Ty) {
        put!(self.out, " ", ordering_name(ordering), ", align ", ty.store_size(), "\n");
    }

    pub(super) fn fence(&mut self, row: Row) {
        let scope = (row.op() == Op::SignalFence).then_some("syncscope(\"singlethread\") ");
        put!(self.out, " fence ", scope, ordering_name(row.memory_flags().ordering()), "\n");
    }
}
