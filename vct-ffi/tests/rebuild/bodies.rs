//! Rebuilds bodies, node by node.

use std::collections::HashMap;
use std::mem;

use vct::*;
use vct_codegen::diag::Location;
use vct_codegen::hir::ItemKind;
use vct_codegen::hir::tables::{Body, ItemId, LabelId, LocalId, LocalKind, NodeId, TraitSetId, TypeKind, View};
use vct_ir::support::table::Id;

use crate::items::{Rebuilder, none};

struct BodyRebuilder<'a, 'b> {
    outer: &'b mut Rebuilder<'a>,
    body: &'a Body,
    builder: *mut vct_builder,
    locals: Vec<vct_local>,
    labels: &'b [vct_label],
    /// Those whose addresses can be taken: in a static, its function's.
    addressable: &'b [vct_label],
}

impl Rebuilder<'_> {
    pub fn define(&mut self, item: ItemId, function_labels: &[vct_label]) {
        let source = self.source;
        let Some(body) = source.definition(item).map(|definition| &definition.body) else { return };
        let builder = vct_builder_create(self.module, self.items[item.index()]);
        // SAFETY: the builder is alive until it is finished below, and each borrow lasts for one call.
        let borrow = || unsafe { builder.as_mut() };
        let local = |local: LocalId| {
            let row = &body.locals[local];
            let (name, ty) = (vct_string::new(body.name(row.name)), self.ty(row.ty));
            match row.kind() {
                LocalKind::Parameter => vct_builder_parameter(borrow(), local.index()),
                LocalKind::Let => vct_builder_let(borrow(), name, ty),
                LocalKind::Var => vct_builder_var(borrow(), name, ty),
            }
        };
        let locals = LocalId::range(body.locals.len()).map(local).collect();
        let label = |label| vct_builder_label(borrow(), vct_string::new(body.name(body.labels[label].name)));
        let labels: Vec<_> = LabelId::range(body.labels.len()).map(label).collect();
        if source.head(item).kind == ItemKind::Function {
            source
                .items()
                .filter(|&inner| source.head(inner).parent == item && !source.head(inner).is_linked())
                .for_each(|inner| self.define(inner, &labels));
        }
        let addressable = if function_labels.is_empty() { &labels } else { function_labels };
        let around = source.tables.front_end_location(source.head(item).traits);
        let root = BodyRebuilder { outer: self, body, builder, locals, labels: &labels, addressable }
            .node(body.root, around.as_ref());
        // SAFETY: this is the builder's last use.
        unsafe { vct_builder_finish(builder, root) };
    }
}

impl BodyRebuilder<'_, '_> {
    /// `around` is the `loc` of the nearest enclosing node that has one.
    fn node(&mut self, node: NodeId, around: Option<&Location>) -> vct_node {
        let (body, source, builder) = (self.body, self.outer.source, self.builder);
        let (view, traits) = (body.view(node), body.traits_of(node));
        let own = source.tables.front_end_location(traits);
        let around = own.as_ref().or(around);
        let mut children = HashMap::new();
        view.for_each_child(|child| children.extend([(child, self.node(child, around))]));
        let place = around.cloned().or_else(|| source.sources.locate(body.positions[node]));
        // SAFETY: the builder outlives `self`, and each borrow lasts for one call.
        let borrow = || unsafe { builder.as_mut() };
        if let Some(at) = place.filter(|_| self.outer.is_located) {
            vct_builder_locate(borrow(), vct_string::new(at.file()), at.line(), at.column());
        }
        // SAFETY: a discriminant does not depend on lifetimes.
        let construct = unsafe {
            mem::transmute::<mem::Discriminant<View>, mem::Discriminant<View<'static>>>(mem::discriminant(&view))
        };
        self.outer.coverage.constructs.insert(construct);
        let made = self.make(node, |child| children[&child]);
        if traits == TraitSetId::EMPTY { made } else { vct_builder_annotate(borrow(), made, self.outer.traits(traits)) }
    }

    fn make(&mut self, node: NodeId, child: impl Fn(NodeId) -> vct_node) -> vct_node {
        let (body, outer, locals, labels) = (self.body, &mut *self.outer, &self.locals, self.labels);
        let types = &outer.source.tables.types;
        let (kind, mut ty) = (|| types.kind(body.types[node]), || outer.ty(body.types[node]));
        let optional = |node: Option<NodeId>| node.map_or(none(), &child);
        let list = |nodes: &[NodeId]| nodes.iter().copied().map(&child).collect::<Vec<_>>();
        let target = |label: Option<LabelId>| label.map_or(none(), |label| labels[label.index()]);
        // SAFETY: the builder outlives `self`, and each array has the length that is given with it.
        unsafe {
            let builder = self.builder.as_mut();
            match body.view(node) {
                View::Literal(bits) => match kind() {
                    TypeKind::Bool => vct_expr_bool(builder, bits != 0),
                    kind if kind.is_pointer() && bits == 0 => vct_expr_null(builder, ty()),
                    _ => vct_expr_bits(builder, ty(), bits as u64, (bits >> 64) as u64),
                },
                View::Text(bytes) => vct_expr_string(builder, vct_string::new(bytes)),
                View::Local(local) => vct_expr_local(builder, locals[local.index()]),
                View::Item(item) => vct_expr_item(builder, outer.items[item.index()]),
                View::LabelAddress(label) => vct_expr_label_address(builder, self.addressable[label.index()]),
                View::Unary(op, operand) => vct_expr_unary(builder, op.into(), child(operand)),
                View::Binary(op, left, right) => vct_expr_binary(builder, op.into(), child(left), child(right)),
                View::Conditional { condition, then, otherwise } => {
                    vct_expr_conditional(builder, child(condition), child(then), child(otherwise))
                }
                View::Cast(operand) => vct_expr_cast(builder, child(operand), ty()),
                View::Field { base, field } => vct_expr_field(builder, child(base), field),
                View::Index { base, index } => vct_expr_index(builder, child(base), child(index)),
                View::Call { callee, arguments } => {
                    vct_expr_call(builder, child(callee), list(arguments).as_ptr(), arguments.len())
                }
                View::Elements(elements) => match kind() {
                    TypeKind::Tuple(_) => vct_expr_tuple(builder, list(elements).as_ptr(), elements.len()),
                    _ => vct_expr_array(builder, ty(), list(elements).as_ptr(), elements.len()),
                },
                View::Record(fields) => {
                    let fields: Vec<_> =
                        fields.iter().map(|it| vct_field_value { index: it.field, value: child(it.value) }).collect();
                    vct_expr_record(builder, ty(), fields.as_ptr(), fields.len())
                }
                View::Builtin(builtin, arguments) => {
                    outer.coverage.builtins.insert(builtin);
                    vct_expr_builtin(builder, builtin.into(), list(arguments).as_ptr(), arguments.len())
                }
                View::TypeArgument => vct_expr_type(builder, ty()),
                View::Ordering(ordering) => vct_expr_ordering(builder, ordering.into()),
                View::BlockValue { label, body } => vct_expr_block(builder, labels[label.index()], ty(), child(body)),
                View::Declare { local, value } => vct_stmt_declare(builder, locals[local.index()], optional(value)),
                View::Evaluate(value) => vct_stmt_evaluate(builder, child(value)),
                View::Assign { place, value } => vct_stmt_assign(builder, child(place), child(value)),
                View::Block(statements) => vct_stmt_block(builder, list(statements).as_ptr(), statements.len()),
                View::Labeled { label, statement } => {
                    vct_stmt_labeled(builder, labels[label.index()], child(statement))
                }
                View::If { condition, then, otherwise } => {
                    vct_stmt_if(builder, child(condition), child(then), optional(otherwise))
                }
                View::While { condition, body, step } => {
                    vct_stmt_while(builder, child(condition), child(body), optional(step))
                }
                View::For { counter, low, high, body } => {
                    vct_stmt_for(builder, locals[counter.index()], child(low), child(high), child(body))
                }
                View::Switch { value, patterns, default } => {
                    let bounds: Vec<_> = patterns
                        .iter()
                        .map(|it| vct_pattern { low: child(it.low), high: optional(it.high.some()) })
                        .collect();
                    let (mut cases, mut first) = (Vec::new(), 0);
                    for case in patterns.chunk_by(|one, next| one.body == next.body) {
                        let patterns = bounds[first..].as_ptr();
                        cases.push(vct_case { patterns, pattern_count: case.len(), body: child(case[0].body) });
                        first += case.len();
                    }
                    vct_stmt_switch(builder, child(value), cases.as_ptr(), cases.len(), optional(default))
                }
                View::Break { label, value } => vct_stmt_break(builder, target(label), optional(value)),
                View::Continue(label) => vct_stmt_continue(builder, target(label)),
                View::Goto(label) => vct_stmt_goto(builder, labels[label.index()]),
                View::GotoIndirect(address) => vct_stmt_goto_indirect(builder, child(address)),
                View::Return(value) => vct_stmt_return(builder, optional(value)),
                View::Defer(block) => vct_stmt_defer(builder, child(block)),
                View::Try { body, message, handler } => {
                    vct_stmt_try(builder, child(body), locals[message.index()], child(handler))
                }
                View::Panic(message) => vct_stmt_panic(builder, child(message)),
                View::Unreachable => vct_stmt_unreachable(builder),
            }
        }
    }
}
