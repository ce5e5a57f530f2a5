//! Loops and variables, for what is one instruction in LLVM and several steps in HIR.

use super::cursor::Parsed;
use super::reader::{Reader, Value};
use super::types::Sign::Signed;
use super::types::Ty;
use crate::hir::Local;

impl Reader<'_, '_> {
    /// Runs the statements that `body` makes, at first if `is_entered`, and again for as long as it gives true.
    pub fn repeat_while(&mut self, is_entered: Value, body: impl FnOnce(&mut Self) -> Parsed<Value>) -> Parsed<()> {
        let goes_on = self.temporary(Ty::BOOL);
        self.set_variable(goes_on, is_entered);
        let first = self.body.statements.len();
        let again = body(self)?;
        self.set_variable(goes_on, again);
        let statements = self.body.statements.split_off(first);
        let (condition, block) = (self.build.local(goes_on), self.build.block(&statements));
        let statement = self.build.while_loop(condition, block, None);
        self.body.statements.push(statement);
        Ok(())
    }

    /// What the variable holds now.
    pub fn read_variable(&mut self, variable: Local, ty: Ty) -> Value {
        let node = self.build.local(variable);
        self.bind(Value::of(node, ty, Signed))
    }

    pub fn set_variable(&mut self, variable: Local, value: Value) {
        let place = self.build.local(variable);
        self.assign(place, value, Signed);
    }
}
