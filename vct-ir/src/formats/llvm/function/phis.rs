//! Turns each phi into a variable that the tails of its predecessors assign.

use super::{Body, Meaning, Phi};
use crate::formats::llvm::cursor::Parsed;
use crate::formats::llvm::names::Name;
use crate::formats::llvm::reader::{Reader, Source, Value};
use crate::formats::llvm::types::Sign::Signed;
use crate::formats::llvm::types::Ty;
use crate::hir::Local;

impl Reader<'_, '_> {
    /// Leaves the operands for later, when every value and block is known.
    pub fn phi(&mut self) -> Parsed<Value> {
        self.flags();
        let ty = self.value_type()?;
        let incoming = self.tail_variable(ty);
        self.body.phis.push(Phi { incoming, ty, operands: self.text.offset() });
        self.text.skip_line();
        Ok(Value::of(self.build.local(incoming), ty, Signed))
    }

    pub(super) fn assign_phis(&mut self) -> Parsed<()> {
        for index in 0..self.body.phis.len() {
            let Phi { incoming, ty, operands } = self.body.phis[index];
            (self.text, self.instruction) = (self.text.moved_to(operands), operands);
            self.build.at(self.text.position());
            self.assign_incoming(incoming, ty)?;
            while self.has_operand() {
                self.assign_incoming(incoming, ty)?;
            }
            self.end_instruction()?;
        }
        self.check_names()
    }

    /// Reads `[ value, %predecessor ]`.
    fn assign_incoming(&mut self, incoming: Local, ty: Ty) -> Parsed<()> {
        self.text.expect(b'[')?;
        if !self.body.skipped.is_empty() {
            let mut after = self.text;
            after.skip_item()?;
            after.expect(b',')?;
            if self.body.skipped.contains_key(&Name::read_local(&mut after)?) {
                self.text = after;
                return self.text.expect(b']');
            }
        }
        let (mut start, first_statement) = (self.text, self.body.statements.len());
        let mut value = self.operand(ty)?;
        self.text.expect(b',')?;
        let name = Name::read_local(&mut self.text)?;
        let predecessor = self.block_named(name).map(|block| self.body.blocks[block.word() as usize].order)?;
        if start.eat(b'%')
            && let Meaning::Value(_, defined) = *self.body.meaning(Name::read(&mut start)?)
            && defined > predecessor
        {
            let variable = self.tail_variable(ty);
            self.assign_in_tail(defined, variable, value);
            value = Value::new(Source::Local(variable), ty);
        }
        let Body { statements, tails, .. } = &mut *self.body;
        tails.extend(statements.drain(first_statement..).map(|statement| (predecessor, statement)));
        self.assign_in_tail(predecessor, incoming, value);
        self.text.expect(b']')
    }
}
