//! Checks the handles that a call is given, and gives each node its one parent.

use super::{Builder, expressions};
use crate::diag::{Code, Diagnostic};
use crate::hir::module::{Blame, Failure, Outcome, bad_handle, fail};
use crate::hir::tables::{LabelId, LocalId, NodeId, TypeId, View};
use crate::hir::{Label, Local, Node};
use crate::support::table::Id;

/// An expression that has been given a parent.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) node: NodeId,
    pub(super) ty: TypeId,
}

impl Builder<'_> {
    #[inline(always)]
    pub(super) fn node_id(&self, node: Node) -> Outcome<NodeId> {
        let is_ours = node.owner == self.owner && node.body == self.key && node.id.index() < self.body().node_count();
        if is_ours { Ok(node.id) } else { bad_handle(node.owner, "node") }
    }

    #[inline(always)]
    pub(super) fn local_id(&self, local: Local) -> Outcome<LocalId> {
        let is_ours =
            local.owner == self.owner && local.body == self.key && local.id.index() < self.body().locals.len();
        if is_ours { Ok(local.id) } else { bad_handle(local.owner, "local") }
    }

    #[inline(always)]
    pub(super) fn label_id(&self, label: Label) -> Outcome<LabelId> {
        let is_ours =
            label.owner == self.owner && label.body == self.key && label.id.index() < self.body().labels.len();
        if is_ours { Ok(label.id) } else { bad_handle(label.owner, "label") }
    }

    /// Becomes the parent of `node`.
    #[inline(always)]
    pub(super) fn adopt(&mut self, node: Node) -> Outcome<NodeId> {
        let id = self.node_id(node)?;
        if self.scratch.has_parent.insert(id) { Ok(id) } else { Err(reused()) }
    }

    /// Becomes the parent of an expression.
    #[inline(always)]
    pub(super) fn take(&mut self, node: Node) -> Outcome<Operand> {
        let node = self.adopt(node)?;
        if !self.body().is_expression(node) {
            return fail(Code::InvalidOperand, "a value is needed here, not a statement or a built-in's argument");
        }
        Ok(Operand { node, ty: self.body().types[node] })
    }

    /// Becomes the parent of an expression that must convert implicitly to `ty`.
    #[inline(always)]
    pub(super) fn take_as(&mut self, node: Node, ty: TypeId, role: &str) -> Outcome<NodeId> {
        let operand = self.take(node)?;
        if self.types().converts_implicitly(operand.ty, ty) {
            Ok(operand.node)
        } else {
            self.mismatch(role, ty, operand)
        }
    }

    #[cold]
    pub(super) fn mismatch<T>(&mut self, role: &str, wanted: TypeId, found: Operand) -> Outcome<T> {
        let (wanted_name, found_name) = (self.describe(wanted), self.describe(found.ty));
        let mut error = Diagnostic::error(
            Code::TypeMismatch,
            format!("{role} must be `{wanted_name}`, but this is `{found_name}`"),
        );
        if expressions::can_cast(self.types(), found.ty, wanted) {
            error = error.with_remedy(format!("convert it with `as {wanted_name}`"));
        }
        self.module.report(Blame { position: self.body().positions[found.node], ..self.blame }, error);
        Err(Failure::Inherited)
    }

    pub(super) fn take_block(&mut self, node: Node) -> Outcome<NodeId> {
        let node = self.adopt(node)?;
        match self.body().view_inlined(node) {
            View::Block(_) => Ok(node),
            _ => fail(Code::InvalidOperand, "a block is needed here"),
        }
    }
}

#[cold]
fn reused() -> Failure {
    let error = Diagnostic::error(Code::NodeReused, "this node already has a parent");
    error.with_remedy("to use a value twice, bind it with `let` and name the local each time").into()
}
