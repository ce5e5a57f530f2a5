//! Calls that take over the frame of the function that makes them.
//!
//! The epilogue comes first. Whatever the callee gives, a panic included, is then the function's own result.

use vct_ir::hir::tables::{Contents, NodeId};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{CallFlags, Op, Ty, Value};

use super::Lowering;
use crate::lower::abi::FunctionAbi;

impl Lowering<'_> {
    /// A call that is being evaluated alone, at compile time, has no frame to take.
    #[inline]
    pub(super) fn is_handover(&self, call: NodeId) -> bool {
        let request = || self.plan.module.tables.traits.find(self.body.traits_of(call), TraitKind::TailCall);
        self.contents.contains(Contents::HANDOVER)
            && self.returns.abi().is_some()
            && request().is_some_and(|request| request.is_must())
    }

    /// Calls the scratch operands from `start` on. The value is for the code that follows, which never runs.
    pub(super) fn hand_over(&mut self, call: NodeId, abi: &FunctionAbi, start: usize) -> Value {
        self.at(call);
        self.leave_instance();
        self.leave_frame_to(self.scratch.operands[start]);
        self.emit_with_results(Op::Call, start, abi.signature, |row| {
            row.with_signature(abi.signature).with_flags(CallFlags::MUST_TAIL | CallFlags::NO_BUILTIN)
        });
        let row = self.take_operands(Op::Return, Ty::VOID, start);
        self.end_block(row);
        self.open_dead_block();
        match self.ty(call) {
            Ty::VOID => Value::NONE,
            ty => self.graph.undef(ty),
        }
    }
}
