//! Prints the rows that touch memory or the stack, or have some other effect, apart from calls.

use vct_ir::hir::Ordering;
use vct_ir::vir::library::{Bulk, BulkRoute};
use vct_ir::vir::{Op, Row, Ty, Update, Value};

use super::function::Function;
use super::operands::{Binding, Form, Typed, Want};
use super::types::{Held, has_spare_bits, in_prototype};
use super::{library, steering};
use crate::put;

/// What `__builtin_alloca` aligns to.
const STACK_ALIGNMENT: u64 = 16;
/// The longest copy that is printed as an assignment.
const LONGEST_ASSIGNED: u64 = 1 << 24;

impl Function<'_> {
    /// Prints a row's statement, without its semicolon.
    pub(super) fn effect(&mut self, value: Value) -> Result<(), String> {
        let row = self.body.row(value);
        if row.ty() != Ty::VOID {
            self.assign(value);
        }
        match row.op() {
            Op::Store => {
                self.store(row);
                self.out.put(steering::meets_other_round(self.body, value).then_some("; KEEP_SCALAR"));
            }
            Op::Copy | Op::Move | Op::Fill => self.bulk(row),
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicUpdate | Op::CompareExchange => self.atomic(row),
            Op::Fence => put!(self.out, "__atomic_thread_fence(", ordering_name(row.memory_flags().ordering()), ")"),
            Op::SignalFence => {
                put!(self.out, "__atomic_signal_fence(", ordering_name(row.memory_flags().ordering()), ")")
            }
            Op::StackAllocate if row.slot_align() <= STACK_ALIGNMENT => {
                self.expand("__builtin_alloca(PROBED($a))", row)
            }
            Op::StackAllocate => {
                let (spare, address) = (row.slot_align() - 1, Held(self.address_type()));
                self.expand("({ ptr _area = __builtin_alloca(PROBED($a + ", row);
                put!(self.out, spare, ")); _area + (-(", address, ")_area & ", spare, "); })");
            }
            Op::StackSave => self.out.put("stack_save()"),
            Op::StackRestore => self.expand("stack_restore($a)", row),
            Op::VaStart => {
                self.expand("__builtin_va_start(*(__builtin_va_list *)$a, ", row);
                match self.signature.fixed.ok_or("`va_start` outside a variadic function")? {
                    _ if in_prototype(self.signature).is_empty() => self.out.put("_nothing)"),
                    fixed => {
                        self.parameter(fixed as usize - 1);
                        self.out.byte(b')');
                    }
                }
            }
            Op::Prefetch => {
                self.expand("__builtin_prefetch($a, ", row);
                let kind = row.prefetch_kind();
                put!(self.out, u32::from(kind.is_for_writing), ", ", kind.locality, ")");
            }
            Op::KeepAlive => self.expand("__asm__ volatile(\"\" : : \"r\"($a) : \"memory\")", row),
            Op::FrameAddress => put!(self.out, "__builtin_frame_address(", row.number(), ")"),
            Op::ReturnAddress => put!(self.out, "__builtin_return_address(", row.number(), ")"),
            Op::Trap => self.out.put("__builtin_trap()"),
            Op::DebugTrap => self.out.put("__asm__ volatile(BREAKPOINT : : : \"memory\")"),
            op => return Err(format!("`{}`", op.name())),
        }
        Ok(())
    }

    /// Keeps an access that C has no volatile form of from being moved or removed.
    fn expose_if_volatile(&mut self, row: Row, template: &str) {
        if row.is_volatile() {
            self.expand(template, row);
        }
    }

    /// With `is_signed`, the user would rather have a signed type.
    pub(super) fn load(&mut self, row: Row, is_signed: bool) -> Form {
        let (start, ty) = (self.out.len(), row.ty());
        let form = if fills_its_variable(ty) {
            self.accessed(row, ty, is_signed)
        } else {
            put!(self.out, "({ ", Held(ty), " _part = {0}; ");
            self.expose_if_volatile(row, "EXPOSE($a); ");
            self.expand("__builtin_memcpy(&_part, $a, ", row);
            put!(self.out, ty.store_size(), "); _part; })");
            Form(Binding::Unary, Typed::Held)
        };
        if has_spare_bits(ty) { self.masked(start, form, ty.lane()) } else { form }
    }

    fn store(&mut self, row: Row) {
        let ty = self.body.ty(row.operand(1));
        if fills_its_variable(ty) {
            let want = match self.accessed(row, ty, self.is_spelt_signed(row.operand(1))).1 {
                Typed::Record(record) => Want::Record(record),
                Typed::Signed => Want::AssignedToSigned,
                _ => Want::Assigned,
            };
            self.out.put(" = ");
            self.operand_as(row.operand(1), want, Binding::Choice);
        } else {
            put!(self.out, "({ ", Held(ty));
            self.expand(" _part = $y; __builtin_memcpy($a, &_part, ", row);
            put!(self.out, ty.store_size(), "); })");
            self.expose_if_volatile(row, "; EXPOSE($a)");
        }
    }

    /// Whether a copy or a fill names each operand once.
    pub(super) fn is_plain_bulk(&self, row: Row) -> bool {
        let route =
            self.module.program.library.route(self.symbol, Bulk::of(row.op()).expect("an operation on many bytes"));
        let longest = if row.op() == Op::Copy { LONGEST_ASSIGNED } else { u64::MAX };
        !row.is_volatile()
            && route != BulkRoute::ItsFunction
            && self.body.constant(row.operand(2)).is_some_and(|length| (1..=longest).contains(&length))
    }

    /// C's functions allow no null pointer even with no length, and `memcpy` no equal pointers.
    fn bulk(&mut self, row: Row) {
        self.expose_if_volatile(row, "EXPOSE($a); EXPOSE($b); ");
        let bulk = Bulk::of(row.op()).expect("an operation on many bytes");
        let route = self.module.program.library.route(self.symbol, bulk);
        let template = match (row.op(), self.body.constant(row.operand(2))) {
            (Op::Fill, _) if route == BulkRoute::Loop => "FILL_LOOP($x, $y, $z)",
            _ if route == BulkRoute::Loop => "MOVE_LOOP($x, $y, $z)",
            _ if route == BulkRoute::ItsFunction => {
                self.out.put("({ ");
                library::declare_bulk_function(bulk, self.module.program.target, self.out);
                self.expand(if bulk == Bulk::Copy { " if ($c && $a != $b) " } else { " if ($c) " }, row);
                put!(self.out, "library_", bulk.function());
                "($a, $b, $c); })"
            }
            (Op::Copy, Some(1..=LONGEST_ASSIGNED)) => "COPY($x, $y, $z)",
            (Op::Fill, Some(1..)) => "__builtin_memset($x, $y, $z)",
            (Op::Fill, _) => "if ($c) __builtin_memset($x, $y, $z)",
            // It may be a helper of another module's `memmove`.
            (Op::Copy, _) if self.forbids_builtins => "if ($c && $a != $b) __builtin_memcpy($x, $y, $z)",
            (_, Some(1..)) => "__builtin_memmove($x, $y, $z)",
            _ => "if ($c) __builtin_memmove($x, $y, $z)",
        };
        self.expand(template, row);
        self.expose_if_volatile(row, "; EXPOSE($a)");
    }

    fn atomic(&mut self, row: Row) {
        let ty = if row.op() == Op::AtomicStore { self.body.ty(row.operand(1)) } else { row.ty() };
        if ty.bits() == 128 {
            return self.expand(wide_atomic(row), row);
        }
        let (ordering, on_failure) = (row.memory_flags().ordering(), row.memory_flags().failure_ordering());
        let (before, operands) = match row.op() {
            Op::AtomicLoad => ("__atomic_load_n", "$a, "),
            Op::AtomicStore => ("__atomic_store_n", "$a, $b, "),
            Op::AtomicUpdate => (update_spellings(row.update()).0, "$a, $b, "),
            _ => ("({ $U _old = $b; __atomic_compare_exchange_n", "$a, &_old, $c, 0, "),
        };
        self.expand(before, row);
        put!(self.out, "((volatile ", Held(ty), " *)");
        self.expand(operands, row);
        if row.op() == Op::CompareExchange {
            put!(
                self.out,
                ordering_name(at_least(ordering, on_failure)),
                ", ",
                ordering_name(on_failure),
                "); _old; })"
            );
        } else {
            put!(self.out, ordering_name(ordering), ")");
        }
    }
}

/// Whether the C type that holds a value touches just the value's own bytes.
pub(super) fn fills_its_variable(ty: Ty) -> bool {
    ty.store_size().is_power_of_two() || ty == Ty::F80
}

fn wide_atomic(row: Row) -> &'static str {
    match row.op() {
        Op::AtomicLoad => "EXCHANGE_IF128($a, (u128)0, (u128)0)",
        Op::AtomicStore => update_spellings(Update::Exchange).1,
        Op::AtomicUpdate => update_spellings(row.update()).1,
        _ => "EXCHANGE_IF128($a, $b, $c)",
    }
}

/// The built-in, and the template for 128 bits.
fn update_spellings(update: Update) -> (&'static str, &'static str) {
    match update {
        Update::Exchange => ("__atomic_exchange_n", "UPDATE128($a, $b)"),
        Update::Add => ("__atomic_fetch_add", "UPDATE128($a, _old + $b)"),
        Update::Sub => ("__atomic_fetch_sub", "UPDATE128($a, _old - $b)"),
        Update::And => ("__atomic_fetch_and", "UPDATE128($a, _old & $b)"),
        Update::Or => ("__atomic_fetch_or", "UPDATE128($a, _old | $b)"),
        Update::Xor => ("__atomic_fetch_xor", "UPDATE128($a, _old ^ $b)"),
        Update::Nand => ("__atomic_fetch_nand", "UPDATE128($a, ~(_old & $b))"),
    }
}

/// C11 wants the ordering for success to be no weaker than that for failure.
fn at_least(success: Ordering, failure: Ordering) -> Ordering {
    match (success, failure) {
        (_, Ordering::Sequential) | (Ordering::Relaxed, _) => failure,
        (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
        _ => success,
    }
}

fn ordering_name(ordering: Ordering) -> &'static str {
    match ordering {
        Ordering::Relaxed => "__ATOMIC_RELAXED",
        Ordering::Acquire => "__ATOMIC_ACQUIRE",
        Ordering::Release => "__ATOMIC_RELEASE",
        Ordering::AcquireRelease => "__ATOMIC_ACQ_REL",
        _ => "__ATOMIC_SEQ_CST",
    }
}
