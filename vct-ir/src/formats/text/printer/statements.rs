//! Prints statements, and names locals as they come into scope.

use super::BodyPrinter;
use super::names::write_name;
use crate::hir::SpellTypes;
use crate::hir::tables::{CasePattern, ItemId, LocalId, LocalKind, NodeId, TypeId, TypeKind, View};
use crate::support::table::{Id, descend};

impl BodyPrinter<'_, '_> {
    pub(super) fn name_local(&mut self, local: LocalId) {
        self.local_names[local.index()] = self.scope.claim(self.body.name(self.body.locals[local].name), "v", None);
        self.in_scope.push(local.index());
    }

    pub(super) fn local(&mut self, local: LocalId) {
        write_name(&mut self.outer.out, &self.local_names[local.index()]);
    }

    fn new_local(&mut self, local: LocalId, shows_type: bool) {
        self.name_local(local);
        self.local(local);
        if shows_type {
            self.text(": ");
            self.outer.ty(self.body.locals[local].ty);
        }
    }

    fn scoped(&mut self, print: impl FnOnce(&mut Self)) {
        let outer = self.in_scope.len();
        print(self);
        self.in_scope.drain(outer..).for_each(|local| self.scope.release(&self.local_names[local]));
    }

    /// `text`, and then a block.
    pub(super) fn block(&mut self, text: &str, block: NodeId) {
        self.text(text);
        self.block_with_statics(block, &[]);
    }

    pub(super) fn block_with_statics(&mut self, block: NodeId, statics: &[ItemId]) {
        let statements = match self.body.view(block) {
            View::Block(statements) => {
                self.outer.traits_before(self.body.traits_of(block));
                statements
            }
            // A system may have put any statement in a block's place.
            _ => &[block],
        };
        self.text("{");
        self.outer.indent += 1;
        for &item in statics {
            self.outer.line();
            self.outer.item(item, &self.label_names);
        }
        self.scoped(|this| {
            for &statement in statements {
                this.outer.line();
                this.statement(statement);
            }
        });
        self.outer.indent -= 1;
        if !statements.is_empty() || !statics.is_empty() {
            self.outer.line();
        }
        self.text("}");
    }

    fn statement(&mut self, node: NodeId) {
        descend(|| match self.body.view(node) {
            View::Block(_) => self.block("", node),
            view => {
                if !matches!(view, View::Labeled { .. }) {
                    self.outer.traits_before(self.body.traits_of(node));
                }
                self.compound_statement(view);
            }
        });
    }

    fn compound_statement(&mut self, view: View<'_>) {
        match view {
            View::Labeled { label, statement } => {
                self.label(label);
                self.text(": ");
                self.statement(statement);
            }
            View::If { condition, then, otherwise } => {
                self.after("if (", condition, TypeId::BOOL);
                self.block(") ", then);
                match otherwise {
                    Some(chained) if matches!(self.body.view(chained), View::If { .. }) => {
                        self.text(" else ");
                        self.statement(chained);
                    }
                    Some(block) => self.block(" else ", block),
                    None => {}
                }
            }
            View::While { condition, body, step } => {
                self.after("while (", condition, TypeId::BOOL);
                self.block(") ", body);
                if let Some(step) = step {
                    self.block(" step ", step);
                }
            }
            View::For { counter, low, high, body } => self.scoped(|this| {
                this.text("for (");
                this.new_local(counter, true);
                this.after(" in ", low, this.body.locals[counter].ty);
                this.after("..", high, this.body.locals[counter].ty);
                this.block(") ", body);
            }),
            View::Switch { value, patterns, default } => self.switch(value, patterns, default),
            View::Defer(block) => self.block("defer ", block),
            View::Try { body, message, handler } => self.scoped(|this| {
                this.block("try ", body);
                this.text(" catch ");
                this.new_local(message, false);
                this.block(" ", handler);
            }),
            _ => {
                self.simple_statement(view);
                self.text(";");
            }
        }
    }

    fn simple_statement(&mut self, view: View<'_>) {
        match view {
            View::Declare { local, value } => self.declaration(local, value),
            View::Evaluate(first) | View::Assign { place: first, .. } => {
                self.statement_start = self.outer.out.len();
                self.whole(first, TypeId::NONE);
                if let View::Assign { place, value } = view {
                    self.after(" = ", value, self.body.types[place]);
                }
            }
            View::Break { label: Some(label), value } => {
                self.text("break ");
                self.label(label);
                let wanted = self.label_types.get(&label).copied().unwrap_or(TypeId::NONE);
                if let Some(value) = value {
                    self.after(" ", value, wanted);
                }
            }
            View::Break { label: None, .. } => self.text("break"),
            View::Continue(None) => self.text("continue"),
            View::Continue(Some(label)) | View::Goto(label) => {
                self.text(if matches!(view, View::Goto(_)) { "goto " } else { "continue " });
                self.label(label);
            }
            View::GotoIndirect(address) => self.after("goto *", address, TypeId::NONE),
            View::Return(None) => self.text("return"),
            View::Return(Some(value)) => self.after("return ", value, self.result),
            View::Panic(message) => {
                self.after("panic(", message, TypeId::STR);
                self.text(")");
            }
            View::Unreachable => self.text("unreachable"),
            _ => unreachable!("a statement"),
        }
    }

    fn declaration(&mut self, local: LocalId, value: Option<NodeId>) {
        let (body, row) = (self.body, &self.body.locals[local]);
        let kind = self.outer.tables.types.kind(row.ty);
        let says_its_type = |value| {
            let needs_destination = match body.view(value) {
                View::Literal(bits) => kind.is_pointer() && bits == 0,
                View::Elements(_) => !matches!(kind, TypeKind::Tuple(_)),
                _ => false,
            };
            body.types[value] == row.ty && !needs_destination
        };
        let shows_type = row.kind() == LocalKind::Var || !value.is_some_and(says_its_type);
        self.text(if row.kind() == LocalKind::Var { "var " } else { "let " });
        self.new_local(local, shows_type);
        if let Some(value) = value {
            self.after(" = ", value, if shows_type { row.ty } else { TypeId::NONE });
        }
    }

    fn switch(&mut self, value: NodeId, patterns: &[CasePattern], default: Option<NodeId>) {
        let ty = self.body.types[value];
        self.after("switch (", value, TypeId::NONE);
        self.text(") {");
        self.outer.indent += 1;
        for case in patterns.chunk_by(|one, next| one.body == next.body) {
            self.outer.line();
            let outer = std::mem::replace(&mut self.is_in_case, true);
            for (index, pattern) in case.iter().enumerate() {
                self.after(if index == 0 { "case " } else { ", " }, pattern.low, ty);
                if let Some(high) = pattern.high.some() {
                    self.after("..=", high, ty);
                }
            }
            self.is_in_case = outer;
            self.block(" ", case[0].body);
        }
        if let Some(default) = default {
            self.outer.line();
            self.block("default ", default);
        }
        self.outer.indent -= 1;
        self.outer.line();
        self.text("}");
    }

    /// `text`, and then an expression.
    fn after(&mut self, text: &str, value: NodeId, hint: TypeId) {
        self.text(text);
        self.whole(value, hint);
    }
}
