//! Builds statements.

use super::Body;
use crate::diag::{Code, Diagnostic};
use crate::formats::text::syntax::{Slot, Syntax, SyntaxId};
use crate::hir::{Case, Local, Node, Type};
use crate::support::table::{Id, Span, descend};

impl Body<'_, '_> {
    pub(super) fn statement(&mut self, row: SyntaxId) -> Node {
        descend(|| self.annotated(row, Self::bare_statement))
    }

    fn bare_statement(&mut self, row: SyntaxId) -> Node {
        match self.tree[row].syntax {
            Syntax::Declare { slot, is_var, ty, value } => {
                let ty = ty.some().map(|ty| self.outer.complete_type(ty));
                let value = value.some().map(|value| self.expression(value, ty));
                let ty = ty.unwrap_or_else(|| self.builder.type_of(value.unwrap_or(Node::INVALID)));
                let local = self.new_local(row, slot, ty, is_var);
                self.builder.declare(local, value)
            }
            // Only a label needs this to be a statement.
            Syntax::Static => self.at(row).block(&[]),
            Syntax::Evaluate(value) => {
                let value = self.expression(value, None);
                self.at(row).evaluate(value)
            }
            Syntax::Assign { place, value } => {
                let place = self.expression(place, None);
                let ty = self.builder.type_of(place);
                let value = self.expression(value, Some(ty));
                self.at(row).assign(place, value)
            }
            Syntax::Block(statements) => self.block(row, statements),
            Syntax::Labeled(label, statement) => {
                let (label, statement) = (self.label(label), self.statement(statement));
                self.at(row).labeled(label, statement)
            }
            Syntax::If { condition, then, otherwise } => {
                let (condition, then) = (self.expression(condition, None), self.statement(then));
                let otherwise = otherwise.some().map(|otherwise| self.statement(otherwise));
                self.at(row).if_else(condition, then, otherwise)
            }
            Syntax::While { condition, body, step } => {
                let (condition, body) = (self.expression(condition, None), self.statement(body));
                let step = step.some().map(|step| self.statement(step));
                self.at(row).while_loop(condition, body, step)
            }
            Syntax::For { counter, ty, low, high, body } => {
                let ty = self.outer.complete_type(ty);
                let [low, high] = [low, high].map(|bound| self.expression(bound, Some(ty)));
                let (counter, body) = (self.new_local(row, counter, ty, false), self.statement(body));
                self.at(row).for_loop(counter, low, high, body)
            }
            Syntax::Switch { value, cases, default } => self.switch(row, value, cases, default),
            Syntax::Defer(block) => {
                let block = self.statement(block);
                self.at(row).defer(block)
            }
            Syntax::Try { body, message, handler } => {
                let (body, message) =
                    (self.statement(body), self.new_local(row, message, self.module.str_type(), false));
                let handler = self.statement(handler);
                self.at(row).try_catch(body, message, handler)
            }
            _ => self.jump(row),
        }
    }

    fn jump(&mut self, row: SyntaxId) -> Node {
        match self.tree[row].syntax {
            Syntax::Break { label, value } => {
                let hint = self.outer.labels.get(&(self.owner, label)).and_then(|&(_, ty)| ty);
                let value = value.some().map(|value| self.expression(value, hint));
                let label = label.some().map(|label| self.label(label));
                self.at(row).break_to(label, value)
            }
            Syntax::Continue(label) => {
                let label = label.some().map(|label| self.label(label));
                self.at(row).continue_to(label)
            }
            Syntax::Goto(label) => {
                let label = self.label(label);
                self.at(row).goto(label)
            }
            Syntax::GotoIndirect(address) => {
                let address = self.expression(address, None);
                self.at(row).goto_indirect(address)
            }
            Syntax::Return(value) => {
                let value = value.some().map(|value| self.expression(value, self.result));
                self.at(row).return_value(value)
            }
            Syntax::Panic(message) => {
                let message = self.expression(message, Some(self.module.str_type()));
                self.at(row).panic(message)
            }
            Syntax::Unreachable => self.at(row).unreachable(),
            _ => unreachable!("a statement"),
        }
    }

    fn new_local(&mut self, row: SyntaxId, slot: Slot, ty: Type, is_var: bool) -> Local {
        let name = self.tree.spelling(self.tree.slots[slot.index()]);
        let local = if is_var { self.at(row).new_var(name, ty) } else { self.at(row).new_let(name, ty) };
        self.bind(slot, local)
    }

    fn block(&mut self, row: SyntaxId, statements: Span) -> Node {
        self.builder.open_block();
        for &statement in self.tree.list(statements) {
            if !matches!(self.tree[statement].syntax, Syntax::Static) {
                let statement = self.statement(statement);
                self.builder.append(statement);
            }
        }
        self.at(row).close_block()
    }

    fn switch(&mut self, row: SyntaxId, value: SyntaxId, cases: Span, default: SyntaxId) -> Node {
        let value = self.expression(value, None);
        let ty = self.builder.type_of(value);
        let cases: Vec<_> = self.tree.list(cases).iter().map(|&case| self.case(case, Some(ty))).collect();
        let default = default.some().map(|default| self.statement(default));
        self.at(row).switch(value, &cases, default)
    }

    fn case(&mut self, row: SyntaxId, hint: Option<Type>) -> Case {
        let Syntax::Case { patterns, body } = self.tree[row].syntax else { unreachable!("a case") };
        let case = Case::new(self.statement(body));
        if patterns.len == 0 {
            return case.value(self.fail(row, Diagnostic::error(Code::InvalidSwitch, "this case has no values")));
        }
        self.tree.list(patterns).iter().fold(case, |case, &pattern| match self.tree[pattern].syntax {
            Syntax::Range { low, high } => case.range(self.expression(low, hint), self.expression(high, hint)),
            _ => case.value(self.expression(pattern, hint)),
        })
    }
}
