//! The built-ins that ask the optimiser what it knows. `passes/questions` answers them.

use vct_ir::hir::Builtin;
use vct_ir::hir::tables::NodeId;
use vct_ir::vir::{Op, Row, SizeQuery, Ty, Value};

use super::Lowering;

impl Lowering<'_> {
    pub(super) fn question(&mut self, node: NodeId, builtin: Builtin, arguments: &[NodeId]) -> Value {
        let subject = self.value(arguments[0]);
        self.at(node);
        if builtin == Builtin::ObjectSize {
            let mut query = SizeQuery::empty();
            query.set(SizeQuery::LEAST, self.natural(arguments[1]) == 1);
            query.set(SizeQuery::COMPUTED, self.natural(arguments[2]) == 1);
            self.emit(Row::object_size(subject, query))
        } else if matches!(self.graph.op(subject), Op::Const | Op::WideConst) {
            // The compile-time engine, which runs no pass, needs this answer too.
            self.constant(Ty::BOOL, 1)
        } else {
            self.emit(Row::new(Op::IsConstant, Ty::BOOL, [subject]))
        }
    }
}
