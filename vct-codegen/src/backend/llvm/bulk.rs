//! Copies and fills in a module that has its own `memcpy`, `memmove` or `memset`, which LLVM's intrinsics would call.

use vct_ir::vir::Row;
use vct_ir::vir::library::{Bulk, BulkRoute};

use super::Module;
use super::function::Printer;
use super::operands::Size;
use super::syntax::Type;
use crate::backend::text::Buffer;
use crate::put;

/// It goes downwards if the destination starts inside the source. Whole words come first, and then single bytes.
const MOVE_LOOP: &str = r#"
define internal void @vct.move(ptr %to, ptr %from, i64 %size) "no-builtins" #0 {
start:
 %to.bits = ptrtoint ptr %to to i64
 %from.bits = ptrtoint ptr %from to i64
 %gap = sub i64 %to.bits, %from.bits
 %is.down = icmp ult i64 %gap, %size
 br label %words
words:
 %left = phi i64 [%size, %start], [%word.rest, %word]
 %has.word = icmp uge i64 %left, 8
 br i1 %has.word, label %word, label %bytes
word:
 %word.rest = sub i64 %left, 8
 %word.done = sub i64 %size, %left
 %word.at = select i1 %is.down, i64 %word.rest, i64 %word.done
 %word.from = getelementptr i8, ptr %from, i64 %word.at
 %word.to = getelementptr i8, ptr %to, i64 %word.at
 %word.value = load i64, ptr %word.from, align 1
 store i64 %word.value, ptr %word.to, align 1
 br label %words
bytes:
 %few = phi i64 [%left, %words], [%byte.rest, %byte]
 %has.byte = icmp ne i64 %few, 0
 br i1 %has.byte, label %byte, label %end
byte:
 %byte.rest = sub i64 %few, 1
 %byte.done = sub i64 %size, %few
 %byte.at = select i1 %is.down, i64 %byte.rest, i64 %byte.done
 %byte.from = getelementptr i8, ptr %from, i64 %byte.at
 %byte.to = getelementptr i8, ptr %to, i64 %byte.at
 %byte.value = load i8, ptr %byte.from, align 1
 store i8 %byte.value, ptr %byte.to, align 1
 br label %bytes
end:
 ret void
}
"#;

const FILL_LOOP: &str = r#"
define internal void @vct.fill(ptr %to, i32 %value, i64 %size) "no-builtins" #0 {
start:
 %byte.value = trunc i32 %value to i8
 %wide = zext i8 %byte.value to i64
 %word.value = mul i64 %wide, 72340172838076673
 br label %words
words:
 %left = phi i64 [%size, %start], [%word.at, %word]
 %has.word = icmp uge i64 %left, 8
 br i1 %has.word, label %word, label %bytes
word:
 %word.at = sub i64 %left, 8
 %word.to = getelementptr i8, ptr %to, i64 %word.at
 store i64 %word.value, ptr %word.to, align 1
 br label %words
bytes:
 %few = phi i64 [%left, %words], [%byte.at, %byte]
 %has.byte = icmp ne i64 %few, 0
 br i1 %has.byte, label %byte, label %end
byte:
 %byte.at = sub i64 %few, 1
 %byte.to = getelementptr i8, ptr %to, i64 %byte.at
 store i8 %byte.value, ptr %byte.to, align 1
 br label %bytes
end:
 ret void
}
"#;

impl Module<'_> {
    /// Defines or declares what [`Printer::routed_bulk_memory`] calls.
    pub(super) fn bulk_functions(&self, out: &mut Buffer) {
        let own = &self.program.library.own_bulk;
        if own.is_empty() {
            return;
        }
        put!(out, own.iter().any(|&bulk| bulk != Bulk::Fill).then_some(MOVE_LOOP));
        put!(out, own.contains(&Bulk::Fill).then_some(FILL_LOOP));
        let size = Type(self.program.pointer().as_integers());
        for bulk in Bulk::ALL.into_iter().filter(|bulk| !own.contains(bulk) && self.find(bulk.function()).is_none()) {
            let source = if bulk == Bulk::Fill { "i32" } else { "ptr" };
            put!(out, "declare ptr @", bulk.function(), "(ptr, ", source, ", ", size, ") nounwind\n");
        }
    }
}

impl Printer<'_> {
    /// Prints a `Copy`, `Move` or `Fill`.
    pub(super) fn routed_bulk_memory(&mut self, row: Row) {
        let bulk = Bulk::of(row.op()).expect("an operation on many bytes");
        let route = self.module.program.library.route(self.symbol, bulk);
        let (call, name) = match (route, bulk) {
            (BulkRoute::Any, _) => return self.bulk_memory(row),
            (BulkRoute::ItsFunction, _) => (" call ptr @", bulk.function()),
            (BulkRoute::Loop, Bulk::Fill) => (" call void @", "vct.fill"),
            (BulkRoute::Loop, Bulk::Copy | Bulk::Move) => (" call void @", "vct.move"),
        };
        let [to, source, size] = [0, 1, 2].map(|index| self.values.name(row.operand(index)));
        let byte = (bulk == Bulk::Fill).then(|| {
            let byte = self.assign_temporary();
            put!(self.out, "zext i8 ", source, " to i32\n");
            byte
        });
        let size = if route == BulkRoute::ItsFunction { self.pointer_wide(row.operand(2)) } else { Size::Wide(size) };
        // A call has no volatile form, so its operands are exposed on both sides of it.
        let expose = |this: &mut Self| {
            if row.is_volatile() {
                put!(this.out, " call void asm sideeffect \"\", \"r,r,~{memory}\"(ptr ", to, ", ");
                put!(this.out, this.values.typed(row.operand(1)), ")\n");
            }
        };
        expose(self);
        put!(self.out, call, name, "(ptr ", to);
        match byte {
            Some(byte) => put!(self.out, ", i32 ", byte),
            None => put!(self.out, ", ptr ", source),
        }
        put!(self.out, ", ", size, ") nobuiltin\n");
        expose(self);
    }
}
