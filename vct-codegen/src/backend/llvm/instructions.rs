//! Chooses how each opcode is printed, and prints those that are one plain LLVM instruction.

use vct_ir::target::Architecture;
use vct_ir::vir::{Block, Op, Promises, Row, Ty, Value};

use super::function::Printer;
use super::intrinsics::Intrinsic;
use super::operands::Typed;
use super::syntax::{Element, Type};
use super::vectors::is_odd_mask;
use crate::put;

impl Printer<'_> {
    #[inline(always)]
    pub(super) fn instruction(&mut self, block: Block, value: Value, row: Row) {
        use Op::*;
        match row.op() {
            Nop | Forward | Const | WideConst | Undef | Address | Text | LabelAddress | Parameter | Slot => {
                unreachable!("`{}` is in no block of a finished body", row.op().name())
            }
            Phi => self.phi(block, value),

            Add | Sub | Mul if self.take_from_overflow_test(value, row) => {}
            Add | Sub | Mul | Shl => {
                let wrapping = ["", " nsw", " nuw", " nuw nsw"];
                let promises = row.promises() & (Promises::NO_SIGNED_WRAP | Promises::NO_UNSIGNED_WRAP);
                self.binary(value, row, wrapping[usize::from(promises.bits())]);
            }
            UDiv | SDiv | LShr | AShr => self.binary(value, row, word_if(row, Promises::EXACT, " exact")),
            URem | SRem | And | Or | Xor => self.binary(value, row, ""),
            FMin | FMax if !row.promises().contains(Promises::FAST_MATH) || row.ty().bits() == 128 => {
                self.float_extreme(value, row);
            }
            FRem | Sqrt | Floor | Ceil | FTrunc | Round | RoundEven | Fma | Sin | Cos | Exp | Exp2 | Log | Log2
            | Log10 | Pow
                if row.ty().bits() == 128
                    || self.module.program.library.leaves_to_library(row, self.module.program.target) =>
            {
                self.maths_function(value, row);
            }
            FAdd | FSub | FMul | FDiv | FRem => self.binary(value, row, fast_math(row)),
            FNeg => self.unary(value, row, fast_math(row)),
            Freeze => self.unary(value, row, ""),
            Compare => self.compare(value, row, "icmp", row.predicate().integer_name()),
            FCompare => {
                let keyword = if row.promises().contains(Promises::FAST_MATH) { "fcmp fast" } else { "fcmp" };
                self.compare(value, row, keyword, row.predicate().float_name());
            }
            Bswap if !row.ty().bits().is_multiple_of(16) => self.swap_odd_bytes(value, row),
            vct_ir::intrinsic_opcodes!() | FToSSat | FToUSat => self.pure_intrinsic(value, row, fast_math(row)),
            SAddOverflows | UAddOverflows | SSubOverflows | USubOverflows | SMulOverflows | UMulOverflows => {
                self.overflow_test(value, row);
            }

            Bitcast if is_odd_mask(row.ty()) || is_odd_mask(self.body.ty(row.operand(0))) => {
                self.bitcast_odd_mask(value, row)
            }
            ZExt | SExt | Trunc | SToF | UToF | FToS | FToU | Bitcast | PtrToInt | IntToPtr => {
                self.convert(value, row, row.op().name());
            }
            FResize => {
                let widens = row.ty().bits() > self.body.ty(row.operand(0)).bits();
                self.convert(value, row, if widens { "fpext" } else { "fptrunc" });
            }
            Select => self.with_typed_operands(value, "select "),
            Offset | Index => self.address(value, row),

            BuildVector => self.build_vector(value),
            Extract if self.chooses_odd_lane(value) => self.extract_odd_lane(value, row),
            Insert if self.chooses_odd_lane(value) => self.insert_odd_lane(value, row),
            Extract => self.with_typed_operands(value, "extractelement "),
            Insert => self.with_typed_operands(value, "insertelement "),
            Shuffle => self.shuffle(value, row),

            Load => self.load(value, row),
            Store => self.store(row),
            Copy | Move | Fill => self.routed_bulk_memory(row),
            AtomicLoad => self.atomic_load(value, row),
            AtomicStore => self.atomic_store(row),
            AtomicUpdate => self.atomic_update(value, row),
            CompareExchange => self.compare_exchange(value, row),
            Fence | SignalFence => self.fence(row),
            StackAllocate => self.stack_allocate(value, row),
            LifetimeStart | LifetimeEnd => self.lifetime_marker(value, row),
            StackSave | StackRestore | VaStart | Prefetch | FrameAddress | ReturnAddress | Trap | DebugTrap => {
                self.machine_intrinsic(value, row)
            }

            Call => self.call(value, row),
            KeepAlive => {
                let pointer = self.values.typed(row.operand(0));
                put!(self.out, "call void asm sideeffect \"\", \"r,~{memory}\"(", pointer, ")\n");
            }
            Asm => self.inline_assembly(value, row),
            Result => self.result(value, row),

            Jump => self.jump(block),
            Branch => self.branch(block, row),
            Switch => self.switch(block, value),
            IndirectJump => self.indirect_jump(block, row),
            Return => self.leave(value),
            Unreachable => self.out.put(" unreachable\n"),
            IsConstant | ObjectSize | Assume => unreachable!("only the optimiser sees these"),
            UMulHigh | SMulHigh | SignBits | Average | NarrowSigned | NarrowUnsigned => {
                unreachable!("only the native back end makes these")
            }
        }
    }

    fn unary(&mut self, value: Value, row: Row, flags: &str) {
        self.assign(value);
        put!(self.out, row.op().name(), flags, " ", self.values.typed(row.operand(0)), "\n");
    }

    fn binary(&mut self, value: Value, row: Row, flags: &str) {
        self.assign(value);
        put!(self.out, row.op().name(), flags);
        self.operand_pair(row);
    }

    fn compare(&mut self, value: Value, row: Row, keyword: &str, predicate: &str) {
        self.assign(value);
        put!(self.out, keyword, " ", predicate);
        self.operand_pair(row);
    }

    /// `minnum` and `maxnum` may become calls of the C library, which does not ignore a signalling NaN.
    fn float_extreme(&mut self, value: Value, row: Row) {
        let (first, second) = (row.operand(0), row.operand(1));
        let mask = Ty::BOOL.with_lanes(row.ty().lanes());
        let is_nan = self.assign_temporary();
        put!(self.out, "fcmp uno ", self.values.typed(first), ", ", self.values.name(first), "\n");
        // Nor do AArch64's `fminnm` and `fmaxnm`, which LLVM picks if it sees that what is compared is also chosen.
        let needs_fence = match self.module.program.target.architecture() {
            Architecture::X86_64 | Architecture::Wasm32 => false,
            Architecture::Aarch64 => row.ty().bits() <= 64,
        };
        let fenced = needs_fence.then(|| {
            let fenced = self.assign_temporary();
            self.open_intrinsic(Intrinsic::Fence(row.ty()), "");
            put!(self.out, self.values.typed(second), ")\n");
            fenced
        });
        let is_beaten = self.assign_temporary();
        put!(self.out, if row.op() == Op::FMin { "fcmp ogt " } else { "fcmp olt " }, self.values.typed(first), ", ");
        put!(self.out, fenced, fenced.is_none().then(|| self.values.name(second)), "\n");
        let takes_second = self.assign_temporary();
        put!(self.out, "or ", Typed(mask, is_nan), ", ", is_beaten, "\n");
        self.assign(value);
        put!(self.out, "select ", Typed(mask, takes_second), ", ", self.values.typed(second));
        put!(self.out, ", ", self.values.typed(first), "\n");
    }

    fn operand_pair(&mut self, row: Row) {
        put!(self.out, " ", self.values.typed(row.operand(0)), ", ", self.values.name(row.operand(1)), "\n");
    }

    pub(super) fn convert(&mut self, value: Value, row: Row, keyword: &str) {
        self.assign(value);
        put!(self.out, keyword, " ", self.values.typed(row.operand(0)), " to ", Type(row.ty()), "\n");
    }

    fn with_typed_operands(&mut self, value: Value, keyword: &str) {
        self.assign(value);
        self.out.put(keyword);
        self.typed_operands(value);
        self.out.put("\n");
    }

    pub(super) fn typed_operands(&mut self, value: Value) {
        let values = self.values;
        self.out.list(self.body.operands(value), |out, &operand| out.put(values.typed(operand)));
    }

    fn address(&mut self, value: Value, row: Row) {
        let index = (row.op() == Op::Index).then(|| self.pointer_wide(row.operand(1)));
        self.assign(value);
        if row.promises().contains(Promises::IN_BOUNDS) {
            self.out.put("getelementptr inbounds ");
        } else {
            self.out.put("getelementptr ");
        }
        let base = self.values.name(row.operand(0));
        match index {
            Some(index) => put!(self.out, Element(row.stride().into()), ", ptr ", base, ", ", index, "\n"),
            None => put!(self.out, "i8, ptr ", base, ", i64 ", row.displacement(), "\n"),
        }
    }
}

fn word_if(row: Row, flag: Promises, word: &'static str) -> &'static str {
    if row.promises().contains(flag) { word } else { "" }
}

fn fast_math(row: Row) -> &'static str {
    word_if(row, Promises::FAST_MATH, " fast")
}
