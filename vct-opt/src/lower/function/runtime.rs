//! The bodies of the run-time functions that have one.

use vct_ir::vir::{Op, Predicate, Promises, Row, Ty, Value};

use super::Lowering;
use super::places::{Memory, Sharing};
use crate::lower::plan::runtime::{MESSAGE_OFFSET, Runtime};

const UNCAUGHT_STATUS: u128 = 101;
const STANDARD_ERROR: u128 = 2;

impl Lowering<'_> {
    pub(super) fn runtime_body(&mut self, function: Runtime) {
        let [position, message] = [0, 1].map(|index| self.parameter(index, Ty::PTR));
        match function {
            Runtime::NewPanic => self.new_panic_body(position, message),
            Runtime::Abort => self.abort_body(position, message),
            other => unreachable!("{other:?} has no body"),
        }
    }

    fn new_panic_body(&mut self, position: Value, message: Value) {
        let length = self.call_runtime(Runtime::Strlen, &[message], &[]);
        let with_terminator = self.apply_constant(Op::Add, length, 1);
        let size = self.apply_constant(Op::Add, with_terminator, MESSAGE_OFFSET as u128);
        let record = self.call_runtime(Runtime::Malloc, &[size], &[]);
        let has_failed = self.compare_constant(Predicate::EQ, record, 0);
        self.rarely(has_failed, |this| this.abort(position, message));
        self.store(Memory::new(record, 8, Sharing::Unknown), position, false);
        let copy = self.offset(record, MESSAGE_OFFSET, Promises::IN_BOUNDS);
        self.emit(Row::new(Op::Copy, Ty::VOID, [copy, message, with_terminator]));
        self.scratch.operands.push(record);
        self.return_operands(0);
    }

    /// It does not run `finalize` functions or C's exit handlers: the program's state is not to be trusted.
    fn abort_body(&mut self, position: Value, message: Value) {
        let every_stream = self.constant(Ty::PTR, 0);
        self.call_runtime(Runtime::Fflush, &[every_stream], &[]);
        let fixed = [self.constant(Ty::I32, STANDARD_ERROR), self.text(b"%s: panic: %s\n")];
        self.call_runtime(Runtime::Dprintf, &fixed, &[position, message]);
        let status = self.constant(Ty::I32, UNCAUGHT_STATUS);
        self.call_runtime(Runtime::Exit, &[status], &[]);
        self.unreachable();
    }
}
