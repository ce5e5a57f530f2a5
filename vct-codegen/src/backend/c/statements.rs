//! Prints the tree of a function's statements.

use vct_ir::support::table::{Id, Span, descend};
use vct_ir::vir::{BranchHint, Op, Predicate, Ty, Value};

use super::flow::edges::{Term, Test};
use super::flow::statement::{Kind, Statement, StatementId};
use super::function::Function;
use super::operands::{Binding, Want};
use super::types::{Returned, gap};
use super::values::folding::Role;
use super::values::variables::VariableId;
use crate::put;

impl Function<'_> {
    /// Prints the statements of a scope, one level deeper.
    pub(super) fn scope(&mut self, list: Span) {
        let names = self.scratch.spellings.open_scope();
        self.depth += 1;
        let mut ids = list.range().map(StatementId::new).peekable();
        while let Some(id) = ids.next() {
            self.declare_before(id);
            match ids.next_if(|&next| self.starts_loop(id, next)) {
                Some(next) => {
                    self.declare_before(next);
                    self.statement(next, Some(id));
                }
                None => self.statement(id, None),
            }
            // C wants a statement after a label.
            if matches!(self.scratch.tree[id].kind, Kind::Label(_) | Kind::NextRound(_))
                && self.out.ends_with(b":")
                && ids
                    .peek()
                    .is_none_or(|&next| self.declares(next) || matches!(self.scratch.tree[next].kind, Kind::Label(_)))
            {
                self.out.byte(b';');
            }
        }
        self.depth -= 1;
        self.scratch.spellings.close_scope(names);
    }

    fn braced(&mut self, list: Span) {
        self.out.put(" {");
        descend(|| self.scope(list));
        self.start_line(Value::NONE);
        self.out.byte(b'}');
    }

    fn declares(&self, id: StatementId) -> bool {
        let site = self.scratch.scopes.sites[id.index()];
        site.declared != VariableId::NONE || site.initialised != VariableId::NONE
    }

    fn declare_before(&mut self, id: StatementId) {
        let mut variable = self.scratch.scopes.sites[id.index()].declared;
        while variable != VariableId::NONE {
            self.start_line(Value::NONE);
            self.declare(variable);
            // A vector is filled a lane at a time, and may have lanes to spare.
            let is_vector = self.body.ty(self.scratch.variables[variable].value).is_vector();
            self.out.put(if is_vector { " = {0};" } else { ";" });
            variable = self.scratch.variables[variable].declaration.next;
        }
    }

    fn declare(&mut self, id: VariableId) {
        let variable = self.scratch.variables[id];
        let row = self.body.row(variable.value);
        match row.ty() {
            Ty::VOID => self.out.put(Returned(self.module.program.pools.signature(row.signature()))),
            ty => self.type_name(ty, variable.typed),
        }
        self.out.put(gap(self.out));
        self.name_variable(id);
        self.variable(id);
    }

    /// Starts an assignment, which declares the variable if this is the place for that.
    pub(super) fn assign_to(&mut self, id: VariableId) {
        let variable = self.scratch.variables[id];
        if variable.spelling.len == 0 {
            self.declare(id)
        } else {
            self.variable(id)
        }
        self.out.put(" = ");
    }

    /// Whether a statement sets the counter of the `for` that comes next, and can be part of it.
    fn starts_loop(&self, id: StatementId, next: StatementId) -> bool {
        let (tree, variables, sites) = (&self.scratch.tree, &self.scratch.variables, &self.scratch.scopes.sites);
        let Kind::Loop { step: step @ Span { len: 1.., .. }, .. } = tree[next].kind else { return false };
        let variable = match tree[id] {
            Statement { kind: Kind::Copy { to, .. }, .. } => to,
            Statement { kind: Kind::Row, row } if self.is_expression(row) => variables.of(row),
            _ => return false,
        };
        variable == variables.of(tree.statements[step.start as usize].row)
            && (sites[id.index()].initialised != variable
                || variables[variable].declaration.last_mention <= sites[next.index()].end)
    }

    fn statement(&mut self, id: StatementId, start: Option<StatementId>) {
        let Statement { kind, row } = self.scratch.tree[id];
        match kind {
            Kind::Label(block) if !self.scratch.tree.has_goto(block) => return,
            Kind::Label(block) | Kind::NextRound(block) => {
                self.depth -= 1;
                self.start_line(row);
                self.depth += 1;
                return put!(self.out, if matches!(kind, Kind::Label(_)) { "b" } else { "next" }, block.word(), ":");
            }
            _ => self.start_line(row),
        }
        match kind {
            Kind::If { test, then, otherwise } => self.if_else(test, then, otherwise),
            Kind::Loop { test, is_tested_last, step, body } => self.repetition(start, test, is_tested_last, step, body),
            Kind::Switch { cases } => self.cases(row, cases),
            _ => {
                self.clause(id);
                self.out.byte(b';');
            }
        }
    }

    /// Prints a statement that holds no other, without its semicolon.
    fn clause(&mut self, id: StatementId) {
        let Statement { kind, row } = self.scratch.tree[id];
        match kind {
            Kind::Row => self.row(row),
            Kind::Copy { to, from } => {
                self.assign_to(to);
                self.operand_as(from, self.scratch.variables[to].want(), Binding::Choice);
            }
            Kind::Restore { to, from } => {
                self.assign_to(to);
                self.variable(from);
            }
            Kind::Return(result) => self.return_results(&[result]),
            Kind::Goto(block) => put!(self.out, "goto b", block.word()),
            Kind::GotoNextRound(header) => put!(self.out, "goto next", header.word()),
            Kind::Break => self.out.put("break"),
            Kind::Continue => self.out.put("continue"),
            Kind::Label(_)
            | Kind::NextRound(_)
            | Kind::If { .. }
            | Kind::Loop { .. }
            | Kind::Switch { .. }
            | Kind::Case { .. } => {
                unreachable!("it is no clause")
            }
        }
    }

    fn if_else(&mut self, mut test: Test, mut then: Span, mut otherwise: Span) {
        loop {
            self.out.put("if (");
            self.test(test, Binding::Choice);
            self.out.byte(b')');
            let is_exit =
                |it: Statement| it.kind.is_jump() || matches!(it.kind, Kind::Row) && self.body.op(it.row) == Op::Return;
            if otherwise.len == 0 && self.module.debug.is_none() && self.scratch.tree.only(then).is_some_and(is_exit) {
                self.out.byte(b' ');
                self.clause(StatementId::from_word(then.start));
                return self.out.byte(b';');
            }
            self.braced(then);
            if otherwise.len == 0 {
                return;
            }
            self.out.put(" else");
            match self.scratch.tree.only(otherwise).map(|statement| statement.kind) {
                Some(Kind::If { test: next, then: first, otherwise: second })
                    if self.module.debug.is_none() && !self.declares(StatementId::from_word(otherwise.start)) =>
                {
                    (test, then, otherwise) = (next, first, second)
                }
                _ => return self.braced(otherwise),
            }
            self.out.byte(b' ');
        }
    }

    fn test(&mut self, test: Test, least: Binding) {
        let start = self.out.len();
        let binding = match self.scratch.edges.term(test) {
            Term::Bit(branch) => self.hinted(branch, test.is_negated),
            Term::Both(first, second) => {
                for (term, after) in [(first, if test.is_negated { " || " } else { " && " }), (second, "")] {
                    let term = term.negated_if(test.is_negated);
                    let is_alike =
                        matches!(self.scratch.edges.term(term), Term::Both(..)) && term.is_negated == test.is_negated;
                    self.test(term, if is_alike { Binding::Choice } else { Binding::Comparison });
                    self.out.put(after);
                }
                if test.is_negated { Binding::Or } else { Binding::And }
            }
        };
        self.bind(start, binding, least);
    }

    fn hinted(&mut self, branch: Value, is_negated: bool) -> Binding {
        let (row, body) = (self.body.row(branch), self.body);
        let hint = match (row.hint(), is_negated) {
            (BranchHint::LIKELY, false) | (BranchHint::UNLIKELY, true) => Some("LIKELY("),
            (BranchHint::UNLIKELY, false) | (BranchHint::LIKELY, true) => Some("UNLIKELY("),
            _ => None,
        };
        self.out.put(hint);
        let (bit, test) = (row.operand(0), body.row(row.operand(0)));
        let is_null_test = self.scratch.folds[bit].role == Role::Folded
            && test.op() == Op::Compare
            && test.predicate().is_equality()
            && body.ty(test.operand(0)).is_pointer()
            && body.constant(test.operand(1)) == Some(0)
            && matches!(body.op(test.operand(0)), Op::Parameter | Op::Phi | Op::Load | Op::Call | Op::Result);
        let binding = if is_null_test {
            self.out.put(((test.predicate() == Predicate::EQ) != is_negated).then_some("!"));
            self.operand_as(test.operand(0), Want::Pointer, Binding::Unary);
            Binding::Sign
        } else {
            self.truth(bit, is_negated).0
        };
        self.out.put(hint.map(|_| ")"));
        if hint.is_some() { Binding::Unary } else { binding }
    }

    fn repetition(
        &mut self,
        start: Option<StatementId>,
        test: Option<Test>,
        is_tested_last: bool,
        step: Span,
        body: Span,
    ) {
        let names = self.scratch.spellings.open_scope();
        match test.filter(|_| step.len == 0) {
            Some(test) => {
                if is_tested_last {
                    self.out.put("do");
                    self.braced(body);
                    self.out.byte(b' ');
                }
                self.out.put("while (");
                self.test(test, Binding::Choice);
                self.out.byte(b')');
                if is_tested_last {
                    return self.out.byte(b';');
                }
            }
            None => {
                self.out.put("for (");
                if let Some(start) = start {
                    self.clause(start);
                }
                self.out.put(if test.is_some() { "; " } else { ";" });
                if let Some(test) = test {
                    self.test(test, Binding::Choice);
                }
                for (index, id) in step.range().enumerate() {
                    self.out.put(if index == 0 { "; " } else { ", " });
                    self.clause(StatementId::new(id));
                }
                self.out.put(if step.len == 0 { ";)" } else { ")" });
            }
        }
        self.braced(body);
        self.scratch.spellings.close_scope(names);
    }

    fn cases(&mut self, switch: Value, cases: Span) {
        let subject = self.body.operand(switch, 0);
        // The compilers warn of a switch on a bit.
        let is_bit = self.body.ty(subject) == Ty::BOOL;
        put!(self.out, "switch (", is_bit.then_some("(u32)"));
        self.operand_as(subject, Want::Held, if is_bit { Binding::Unary } else { Binding::Choice });
        self.out.put(") {");
        for id in cases.range() {
            let Kind::Case { values, is_default, body } = self.scratch.tree.statements[id].kind else { continue };
            for index in values.range() {
                let value = self.scratch.tree.case_values[index];
                self.start_line(Value::NONE);
                put!(self.out, "case ", value, (value > i32::MAX as u64).then_some("u"), ":");
            }
            if is_default {
                self.start_line(Value::NONE);
                self.out.put("default:");
            }
            match body.range().any(|id| self.declares(StatementId::new(id))) {
                true => self.braced(body),
                false => descend(|| self.scope(body)),
            }
        }
        self.start_line(Value::NONE);
        self.out.byte(b'}');
    }
}
