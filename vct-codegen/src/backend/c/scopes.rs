//! Finds where each variable is declared: in the innermost scope that has all its mentions, at the first of them.
//!
//! C forgets a variable when control leaves its scope or passes its declaration again. If every `goto` goes forward and
//! enters no scope, no value is lost so: it would be alive at the start of a scope that has all the assignments to it,
//! and so be unset on the first arrival. In any other function, all the variables are declared at the top.

use vct_ir::support::table::{Id, Span};
use vct_ir::vir::{Op, Value};

use super::flow::edges::{Term, Test};
use super::flow::statement::{Kind, StatementId};
use super::function::Function;
use super::values::folding::Role;
use super::values::variables::VariableId;

/// Times count the statements that have been started, in the order of the text.
#[derive(Clone, Copy)]
pub(super) struct Declaration {
    /// The statement that it comes before, or is part of.
    pub site: StatementId,
    /// Whether that statement is an assignment that can declare it.
    pub is_initialised: bool,
    pub last_mention: u32,
    /// The next that comes before the same statement.
    pub next: VariableId,
    first_mention: u32,
    depth: u32,
}

impl Declaration {
    pub(super) const UNSEEN: Declaration = Declaration {
        site: StatementId::NONE,
        is_initialised: false,
        last_mention: 0,
        next: VariableId::NONE,
        first_mention: 0,
        depth: 0,
    };
}

#[derive(Clone, Copy)]
pub(super) struct Site {
    /// The first of the variables that are declared before the statement.
    pub declared: VariableId,
    /// The variable that the statement itself declares.
    pub initialised: VariableId,
    pub end: u32,
    parent: StatementId,
}

#[derive(Default)]
pub(super) struct Scopes {
    /// By statement.
    pub sites: Vec<Site>,
    /// When each open scope started, outermost first.
    starts: Vec<u32>,
    now: u32,
    /// By block: when the first `goto` to it came, or zero.
    first_gotos: Vec<u32>,
}

impl Function<'_> {
    pub(super) fn place_declarations(&mut self, body: Span) {
        let (scopes, tree) = (&mut self.scratch.scopes, &self.scratch.tree);
        let empty =
            Site { declared: VariableId::NONE, initialised: VariableId::NONE, end: 0, parent: StatementId::NONE };
        scopes.sites.clear();
        scopes.sites.resize(tree.statements.len(), empty);
        scopes.first_gotos.clear();
        scopes.first_gotos.resize(self.body.blocks.len(), 0);
        scopes.starts.clear();
        scopes.now = 1;
        self.is_tangled |= self.calls_returning_twice;
        self.survey_scope(body, StatementId::NONE);
        for id in VariableId::range(self.scratch.variables.count()).rev() {
            let variable = &mut self.scratch.variables[id];
            let declaration = &mut variable.declaration;
            if declaration.site == StatementId::NONE || variable.is_parameter {
                continue;
            }
            if self.is_tangled {
                (declaration.site, declaration.is_initialised) = (StatementId::from_word(body.start), false);
            }
            let site = &mut self.scratch.scopes.sites[declaration.site.index()];
            match declaration.is_initialised {
                true => site.initialised = id,
                false => declaration.next = std::mem::replace(&mut site.declared, id),
            }
        }
    }

    fn survey_scope(&mut self, statements: Span, parent: StatementId) {
        let scopes = &mut self.scratch.scopes;
        scopes.now += 1;
        scopes.starts.push(scopes.now);
        for id in statements.range().map(StatementId::new) {
            self.scratch.scopes.now += 1;
            self.scratch.scopes.sites[id.index()].parent = parent;
            self.survey(id, id);
            self.scratch.scopes.sites[id.index()].end = self.scratch.scopes.now;
        }
        self.scratch.scopes.starts.pop();
    }

    /// `site` is the statement itself, or the loop whose step it is.
    fn survey(&mut self, id: StatementId, site: StatementId) {
        let (body, statement) = (self.body, self.scratch.tree[id]);
        match statement.kind {
            Kind::Row => {
                let value = statement.row;
                self.mention_operands(value, site);
                self.mention(self.scratch.variables.of(value), site, id == site && self.is_expression(value));
                for result in self.results_of(value).filter(|_| body.op(value) == Op::Asm) {
                    self.mention(self.scratch.variables.of(result), site, false);
                }
                if body.op(value) == Op::IndirectJump {
                    self.labels.iter().for_each(|label| self.note_goto(label.block.index()));
                }
            }
            Kind::Copy { to, from } => {
                self.mention_value(from, site);
                self.mention(to, site, true);
            }
            Kind::Restore { to, from } => {
                self.mention(from, site, false);
                self.mention(to, site, false);
            }
            Kind::Return(value) => self.mention_value(value, site),
            Kind::Goto(block) => self.note_goto(block.index()),
            Kind::Label(block) => {
                let scopes = &self.scratch.scopes;
                let first = scopes.first_gotos[block.index()];
                self.is_tangled |= first < scopes.starts.last().copied().unwrap_or_default();
                self.scratch.scopes.first_gotos[block.index()] = u32::MAX;
            }
            Kind::Break | Kind::Continue | Kind::GotoNextRound(_) | Kind::NextRound(_) => {}
            Kind::If { test, then, otherwise } => {
                self.mention_test(test, site);
                self.survey_scope(then, site);
                self.survey_scope(otherwise, site);
            }
            Kind::Loop { test, step, body, .. } => {
                if let Some(test) = test {
                    self.mention_test(test, site);
                }
                step.range().for_each(|step| self.survey(StatementId::new(step), site));
                self.survey_scope(body, site);
            }
            Kind::Switch { cases } => {
                self.mention_operands(statement.row, site);
                cases.range().for_each(|case| self.survey(StatementId::new(case), site));
            }
            Kind::Case { body, .. } => self.survey_scope(body, site),
        }
    }

    fn note_goto(&mut self, block: usize) {
        let scopes = &mut self.scratch.scopes;
        match scopes.first_gotos[block] {
            0 => scopes.first_gotos[block] = scopes.now,
            u32::MAX => self.is_tangled = true,
            _ => {}
        }
    }

    fn mention_test(&mut self, test: Test, site: StatementId) {
        match self.scratch.edges.term(test) {
            Term::Bit(branch) => self.mention_operands(branch, site),
            Term::Both(first, second) => [first, second].into_iter().for_each(|test| self.mention_test(test, site)),
        }
    }

    fn mention_operands(&mut self, value: Value, site: StatementId) {
        self.body.operands(value).iter().for_each(|&operand| self.mention_value(operand, site));
        if let Some(outcome) = self.scratch.folds[value].partner.some() {
            self.mention(self.scratch.variables.of(outcome), site, false);
        }
    }

    fn mention_value(&mut self, value: Value, site: StatementId) {
        match self.scratch.folds[value].role {
            Role::Folded | Role::Member => self.mention_operands(value, site),
            Role::Variable | Role::Outcome => self.mention(self.scratch.variables.of(value), site, false),
            Role::Omitted | Role::Effect => {}
        }
    }

    fn mention(&mut self, variable: VariableId, site: StatementId, can_declare: bool) {
        let Some(variable) = variable.some() else { return };
        let (scopes, declaration) = (&self.scratch.scopes, &mut self.scratch.variables[variable].declaration);
        declaration.last_mention = scopes.now;
        if declaration.site == StatementId::NONE {
            (declaration.site, declaration.is_initialised) = (site, can_declare);
            (declaration.first_mention, declaration.depth) = (scopes.now, scopes.starts.len() as u32 - 1);
        }
        while scopes.starts.get(declaration.depth as usize).is_none_or(|&start| start > declaration.first_mention) {
            (declaration.site, declaration.is_initialised) = (scopes.sites[declaration.site.index()].parent, false);
            declaration.depth -= 1;
        }
    }
}
