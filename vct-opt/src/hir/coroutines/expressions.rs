//! Takes apart the expressions that hold a `@suspend`. What is evaluated before one is kept in a variable of its own,
//! so that everything still happens in the order written.

use vct_ir::hir::tables::{LocalId, LocalKind, NodeId, TypeId, TypeKind, View};
use vct_ir::hir::{BinaryOp, Builtin, ItemKind, UnaryOp};
use vct_ir::support::table::descend;
use vct_ir::traits::TraitKind;

use super::statements::Flattener;
use crate::hir::copy::{Lists, with_children};

impl Flattener<'_, '_> {
    /// Writes the statements up to its last suspension, and returns what is left, which must be evaluated next.
    pub fn expression(&mut self, node: NodeId) -> NodeId {
        if !self.suspending.contains(node) {
            return node;
        }
        self.beneath(node, |this| match this.edit.body.view(node) {
            View::Builtin(Builtin::Suspend, _) => {
                this.suspend();
                this.edit.node(View::Elements(&[]), TypeId::UNIT)
            }
            View::BlockValue { body, .. } => {
                let exits = this.exits[&node];
                let result = exits.result.expect("a block expression has a value");
                this.declare_result(result);
                this.statement(body);
                this.place_label(exits.after);
                this.stand_in(node, result)
            }
            View::Conditional { condition, then, otherwise } => this.either(node, condition, [then, otherwise]),
            View::Binary(BinaryOp::And, left, right) => {
                let no = this.edit.literal(TypeId::BOOL, false);
                this.either(node, left, [right, no])
            }
            View::Binary(BinaryOp::Or, left, right) => {
                let yes = this.edit.literal(TypeId::BOOL, true);
                this.either(node, left, [yes, right])
            }
            View::Index { .. } => this.place(node, false),
            _ => {
                this.operands(node);
                node
            }
        })
    }

    /// Does the same for the children of a node that evaluates them all, in order.
    pub fn operands(&mut self, node: NodeId) {
        let mut children = self.edit.children(node);
        let last = children.iter().rposition(|&child| self.suspending.contains(child)).expect("the node suspends");
        for child in &mut children[..last] {
            *child = self.held(*child);
        }
        children[last] = self.expression(children[last]);
        self.set_children(node, &children);
    }

    pub fn set_children(&mut self, node: NodeId, children: &[NodeId]) {
        let mut lists = Lists::default();
        let view = with_children(self.edit.body.view(node), children, &mut lists).expect("a text has no children");
        self.edit.body.replace(node, view);
    }

    /// Evaluates it now, and returns something that has that value at any later time.
    pub fn held(&mut self, node: NodeId) -> NodeId {
        let is_fixed = match self.edit.body.view(node) {
            View::Literal(_) | View::Text(_) | View::TypeArgument | View::Ordering(_) => true,
            View::Local(local) => self.edit.body.locals[local].kind() != LocalKind::Var,
            // The constants that `comptime` has become are the snapshot's alone.
            View::Item(item) => self.edit.tables.items.get(item).is_none_or(|head| head.kind != ItemKind::Global),
            _ => false,
        };
        if is_fixed {
            return node;
        }
        let value = Some(self.expression(node));
        let local = self.edit.new_local(self.edit.body.types[node], LocalKind::Let);
        self.emit_new(View::Declare { local, value });
        self.extents.variables.push(local);
        self.stand_in(node, local)
    }

    /// Evaluates it as far as naming storage. `must_last` says that a suspension comes before the storage is used.
    pub fn place(&mut self, node: NodeId, must_last: bool) -> NodeId {
        if !must_last && !self.suspending.contains(node) {
            return node;
        }
        let value = |this: &mut Self, node, must_last| if must_last { this.held(node) } else { this.expression(node) };
        let base_of = |this: &mut Self, base: NodeId, must_last| {
            let is_pointer = this.edit.tables.types.kind(this.edit.body.types[base]).is_pointer();
            if is_pointer { value(this, base, must_last) } else { this.place(base, must_last) }
        };
        let children = descend(|| match self.edit.body.view(node) {
            View::Local(_) | View::Item(_) => Err(node),
            View::Unary(UnaryOp::Dereference, pointer) => Ok(vec![value(self, pointer, must_last)]),
            View::Field { base, .. } => Ok(vec![base_of(self, base, must_last)]),
            View::Index { base, index } => {
                let is_base_early = must_last || self.suspending.contains(index);
                let (base, index) = (base_of(self, base, is_base_early), value(self, index, must_last));
                if must_last {
                    self.check_index(node, base, index);
                }
                Ok(vec![base, index])
            }
            _ => Err(value(self, node, must_last)),
        });
        match children {
            Ok(children) => {
                self.set_children(node, &children);
                node
            }
            Err(whole) => whole,
        }
    }

    /// A bad index panics before the suspension that follows it. `index` is a leaf.
    fn check_index(&mut self, node: NodeId, base: NodeId, index: NodeId) {
        let edit = &mut *self.edit;
        let (TypeKind::Array { length, .. } | TypeKind::Vector { lanes: length, .. }) =
            edit.tables.types.kind(edit.body.types[base])
        else {
            return;
        };
        let (widest, copy) = (TypeId::integer(false, 128), edit.block(&[]));
        edit.body.overwrite(copy, index);
        let (index, length) = (edit.node(View::Cast(copy), widest), edit.literal(widest, length));
        let is_inside = edit.node(View::Binary(BinaryOp::Less, index, length), TypeId::BOOL);
        let message = edit.node(View::Text(b"index out of bounds"), TypeId::STR);
        let position = edit.body.positions[node];
        let check = edit.body.push(View::Builtin(Builtin::Check, &[is_inside, message]), TypeId::UNIT, position);
        let is_kept = |kind| matches!(kind, TraitKind::Unchecked | TraitKind::Loc);
        edit.body.traits.set(check, edit.tables.traits.filter(edit.body.traits_of(node), is_kept));
        self.emit_new(View::Evaluate(check));
    }

    fn either(&mut self, node: NodeId, condition: NodeId, arms: [NodeId; 2]) -> NodeId {
        let result = self.edit.new_local(self.edit.body.types[node], LocalKind::Var);
        let (otherwise, after) = (self.edit.new_label(), self.edit.new_label());
        self.declare_result(result);
        let condition = self.expression(condition);
        self.jump_unless(condition, otherwise);
        for (arm, next) in arms.into_iter().zip([otherwise, after]) {
            let value = self.expression(arm);
            let delivery = self.edit.assign(result, value);
            self.emit(delivery);
            self.emit_new(View::Goto(after));
            self.place_label(next);
        }
        self.stand_in(node, result)
    }

    /// No suspension comes between writing a result and reading it, so it is never in the frame.
    fn declare_result(&mut self, local: LocalId) {
        let declaration = self.emit_new(View::Declare { local, value: None });
        self.edit.annotate(declaration, TraitKind::Uninit);
    }

    /// The local in place of `node`, passed to a call as that would have been.
    fn stand_in(&mut self, node: NodeId, local: LocalId) -> NodeId {
        let traits = self.edit.tables.traits.filter(self.edit.body.traits_of(node), TraitKind::shapes_calls);
        let read = self.edit.local(local);
        self.edit.body.traits.set(read, traits);
        read
    }
}
